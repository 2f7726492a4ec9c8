"""Runs of ids, one run a document: the sparse matrices that both methods count and multiply."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U8, Array, Grid, Out, offsets_of
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import inline, kernel

MOST_CELLS = 1 << 29

MOST_REPEATS = 255
# What a feature that occurs c times in a document is worth: 1 + ln(c) / 2.
VALUES = 1 + np.log(np.arange(MOST_REPEATS + 1).clip(1)) / 2

_STEP = 1 << 22  # ids that a kernel takes on before Python can answer Ctrl-C
_AHEAD = 16


@dataclass(frozen=True, eq=False, slots=True)
class Runs:
    """Run `d` is `ids[offsets[d]:offsets[d + 1]]`. A negative id stands for something unknown.

    Runs that were `condensed` also have each id's number of `repeats`.
    """

    ids: I32
    offsets: I64
    repeats: U8 = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def concatenate(cls, parts: Sequence["Runs"]) -> "Runs":
        """The runs of one or more parts that are not condensed, in order."""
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

    def condensed(self, size: int) -> "Runs":
        """Each run's known ids, which are all below `size`, once each."""
        ids, repeats = np.empty_like(self.ids), np.empty(len(self.ids), np.uint8)
        offsets, seen = np.zeros(len(self.offsets), np.int64), np.zeros(size + 1, np.uint8)
        for step in self.steps(len(self)):
            edges = slice(step.start, step.stop + 1)
            _condense(self.ids, self.offsets[edges], seen, ids, offsets[edges], repeats)
        return Runs(ids[: offsets[-1]], offsets, repeats[: offsets[-1]])

    def sums(self, table: F32, chosen: I64 | None = None) -> F64:
        """For each chosen run (None: all), the sum of the table's rows at its known ids.

        In condensed runs a row is multiplied by the value of its repeats, and its last cell by the
        square of that value.
        """
        chosen = np.arange(len(self)) if chosen is None else chosen
        sums = np.zeros((len(chosen), table.shape[1]))
        for step in self.steps(len(chosen)):
            _sum_rows(self.ids, self.offsets, self.repeats, chosen[step], table, sums[step])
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
def _value(repeats: U8, i: int) -> np.float64:
    return np.float64(VALUES[repeats[at(i)]] if len(repeats) else 1.0)


@inline
def add_rows(table: F32, ids: I32, repeats: U8, start: int, stop: int, sums: F64) -> None:
    """`Runs.sums` of `ids[start:stop]`, added to `sums`."""
    width, first, last = table.shape[1], np.float64(0), np.float64(0)
    for i in range(start, stop if width == 2 else start):  # spam or not: all in registers
        row, value = ids[at(i)], _value(repeats, i)
        if row >= 0:
            first += value * table[at(row), 0]
            last += value * value * table[at(row), 1]
    for i in range(start, stop if width > 2 else start, 4):
        for ahead in range(i + _AHEAD, min(i + _AHEAD + 4, len(ids))):
            prefetch(table, ids[at(ahead)] * width)
            prefetch(table, ids[at(ahead)] * width + width - 1)
        # Four rows at once spare three loads and stores of each sum.
        a, p = _entry(ids, repeats, i, stop)
        b, q = _entry(ids, repeats, i + 1, stop)
        c, r = _entry(ids, repeats, i + 2, stop)
        d, s = _entry(ids, repeats, i + 3, stop)
        if p + q + r + s:
            k = at(width - 1)
            last += p * p * table[a, k] + q * q * table[b, k]
            last += r * r * table[c, k] + s * s * table[d, k]
            for j in range(width - 1):
                sums[j] += p * table[a, j] + q * table[b, j] + (r * table[c, j] + s * table[d, j])
    sums[0] += first
    sums[at(width - 1)] += last


@inline
def _entry(ids: I32, repeats: U8, i: int, stop: int) -> tuple[np.uint64, np.float64]:
    """A row and its value, which is 0 for an unknown id and past the end."""
    place = min(i, stop - 1)
    row = ids[at(place)]
    return at(max(row, 0)), _value(repeats, place) * ((row >= 0) & (i < stop))


@kernel
def _sum_rows(
    ids: I32, offsets: I64, repeats: U8, chosen: I64, table: Grid[F32], sums: Out[Grid[F64]]
) -> None:
    for i in range(len(chosen)):
        add_rows(table, ids, repeats, offsets[at(chosen[i])], offsets[at(chosen[i] + 1)], sums[i])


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
def _condense(
    ids: I32, offsets: I64, seen: Out[U8], kept: Out[I32], edges: Out[I64], repeats: Out[U8]
) -> None:
    """`seen[i + 1]` counts the id `i`. That of the unknown id is never 0, so it is never kept."""
    n, seen[0] = edges[0], 1
    for run in range(len(offsets) - 1):
        for i in range(offsets[run], offsets[run + 1]):
            place = at(ids[at(i)] + 1)
            kept[at(n)] = ids[at(i)]
            n += seen[place] == 0
            seen[place] += seen[place] < MOST_REPEATS
        for i in range(edges[run], n):
            place = at(kept[at(i)] + 1)
            repeats[at(i)], seen[place] = seen[place], 0
        edges[run + 1] = n
