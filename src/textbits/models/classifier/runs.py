"""Runs of ids, one run a document: the sparse matrices that both methods count and multiply."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U8, Array, Grid, Out, offsets_of
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import inline, kernel

MOST_CELLS = 1 << 29

_STEP = 1 << 22  # ids that a kernel takes on before Python can answer Ctrl-C
_AHEAD = 16


@dataclass(frozen=True, eq=False, slots=True)
class Runs:
    """Run `d` is `ids[offsets[d]:offsets[d + 1]]`. A negative id stands for something unknown."""

    ids: I32
    offsets: I64

    @classmethod
    def concatenate(cls, parts: Sequence["Runs"]) -> "Runs":
        """The runs of one or more parts, in order."""
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.ids for part in parts]), offsets_of(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> I64:
        """The number of ids in each run."""
        return self.offsets[1:] - self.offsets[:-1]

    def distinct(self, size: int) -> "Runs":
        """Each run's known ids, once each. They are all below `size`."""
        ids, offsets = np.empty_like(self.ids), np.zeros_like(self.offsets)
        _distinct(self.ids, self.offsets, np.zeros(size // 8 + 1, np.uint8), ids, offsets)
        return Runs(ids[: offsets[-1]], offsets)

    def sums(self, table: F32, chosen: I64 | None = None) -> F64:
        """For each chosen run (None: all), the sum of the table's rows at its known ids."""
        chosen = np.arange(len(self)) if chosen is None else chosen
        sums = np.zeros((len(chosen), table.shape[1]))
        for step in self.steps(len(chosen)):
            _sum_rows(self.ids, self.offsets, chosen[step], table, sums[step])
        return sums

    def tally(self, classes: I32, counts: I32, chosen: I64 | None = None, sign: int = 1) -> None:
        """Add `sign` to `counts[i, c]` for each id `i` in a chosen run of class `c`."""
        chosen = np.arange(len(self)) if chosen is None else chosen
        for step in self.steps(len(chosen)):
            _tally(self.ids, self.offsets, chosen[step], classes, sign, counts)

    def steps(self, runs: int) -> list[slice]:
        """Cut so many runs into stretches that are each a moment's work."""
        size = max(_STEP * len(self) // max(len(self.ids), 1), 1)
        return [slice(start, start + size) for start in range(0, runs, size)]


def by_class(rows: int, classes: int, dtype: type[np.generic]) -> Array:
    """Zeros, with a column a class: the only arrays that grow faster than the text."""
    if rows * classes > MOST_CELLS:
        raise TextbitsError(
            f"{classes:,} classes need a table of {rows * classes:,} numbers, and the limit is "
            f"{MOST_CELLS:,}. Check that the labels are not ids, or use fewer classes or less text."
        )
    return np.zeros((rows, classes), dtype)


@inline
def add_rows(table: F32, ids: I32, start: int, stop: int, sums: F64) -> None:
    """Add the table's rows at the known ones of `ids[start:stop]` to `sums`."""
    width = table.shape[1]
    if width == 2:  # spam or not: both sums stay in registers
        first = second = 0.0
        for i in range(start, stop):
            row = ids[at(i)]
            if row >= 0:
                first += table[at(row), 0]
                second += table[at(row), 1]
        sums[0] += first
        sums[1] += second
        return
    for i in range(start, stop, 4):
        for ahead in range(i + _AHEAD, min(i + _AHEAD + 4, stop)):
            prefetch(table, ids[at(ahead)] * width)
            prefetch(table, ids[at(ahead)] * width + width - 1)
        if i + 4 <= stop:  # four rows at once spare three loads and stores of each sum
            a, b, c, d = ids[at(i)], ids[at(i + 1)], ids[at(i + 2)], ids[at(i + 3)]
            if a | b | c | d >= 0:
                for k in range(width):
                    front = np.float64(table[at(a), k]) + table[at(b), k]
                    sums[k] += front + (np.float64(table[at(c), k]) + table[at(d), k])
                continue
        for j in range(i, min(i + 4, stop)):
            row = ids[at(j)]
            if row >= 0:
                for k in range(width):
                    sums[k] += table[at(row), k]


@kernel
def _sum_rows(ids: I32, offsets: I64, chosen: I64, table: Grid[F32], sums: Out[Grid[F64]]) -> None:
    for i in range(len(chosen)):
        add_rows(table, ids, offsets[at(chosen[i])], offsets[at(chosen[i] + 1)], sums[i])


@kernel
def _tally(
    ids: I32, offsets: I64, chosen: I64, classes: I32, sign: int, counts: Out[Grid[I32]]
) -> None:
    for run in chosen:
        column = at(classes[at(run)])
        for i in range(offsets[at(run)], offsets[at(run + 1)]):
            if ids[at(i)] >= 0:
                counts[at(ids[at(i)]), column] += sign


@kernel
def _distinct(ids: I32, offsets: I64, seen: Out[U8], kept: Out[I32], edges: Out[I64]) -> None:
    """`seen` has a bit for each id + 1. That of the unknown id stays set, so it is never kept."""
    n = 0
    for run in range(len(offsets) - 1):
        seen[0] = 1
        for i in range(offsets[run], offsets[run + 1]):
            place = at(ids[at(i)] + 1)
            byte, bit = place >> at(3), at(1) << (place & at(7))
            kept[at(n)] = ids[at(i)]
            n += seen[byte] & bit == 0
            seen[byte] |= bit
        for i in range(edges[run], n):
            seen[at(kept[at(i)] + 1 >> 3)] = 0
        edges[run + 1] = n
