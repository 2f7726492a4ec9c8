"""Ragged rows of ids: documents as tokens, as counts of terms, or terms as their documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from textbits.core.arrays import I32, I64, Array, Bools, Out, grown, offsets_of, steps
from textbits.core.executor import each
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import gather

_STEP = 1 << 22
_SORTED_TOGETHER = 32
_NO_COUNTS = np.zeros(0, np.int32)
_NO_TOTALS = np.zeros(0, np.int64)


@dataclass(eq=False, slots=True)
class Rows:
    """Row `r` is `ids[offsets[r]:offsets[r + 1]]`, and the offsets run from 0 to `len(ids)`.

    Rows that were counted hold each id once, with its count at the same index of `counts`. They
    are then a sparse matrix in CSR form.

    >>> counted = RowCounter().count(Rows(np.array([1, 0, 1, 1], np.int32), np.array([0, 3, 4])), 2)
    >>> counted.ids.tolist(), counted.counts.tolist()
    ([1, 0, 1], [2, 1, 1])
    >>> transpose([counted], 2).ids.tolist()
    [0, 0, 1]
    """

    ids: I32
    offsets: I64
    counts: Array = field(default_factory=lambda: _NO_COUNTS)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> I64:
        """The number of ids in each row."""
        return self.offsets[1:] - self.offsets[:-1]

    def slice(self, start: int, stop: int) -> "Rows":
        """A view of the rows from `start` up to `stop`."""
        offsets = self.offsets[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Rows(self.ids[entries], offsets - offsets[0], self.counts[entries])

    def take(self, rows: I64) -> "Rows":
        """A copy of the rows with these numbers."""
        starts, ends = self.offsets[rows], self.offsets[rows + 1]

        def copied(values: Array) -> Array:
            data, size = values.view(np.uint8), values.itemsize
            return gather(data, starts * size, ends * size).data.view(values.dtype)

        counts = copied(self.counts) if len(self.counts) else self.counts
        return Rows(copied(self.ids), offsets_of(ends - starts), counts)

    def keep(self, kept: Bools) -> "Rows":
        """The rows where the mask holds."""
        entries = np.repeat(kept, self.lengths)
        counts = self.counts[entries] if len(self.counts) else self.counts
        return Rows(self.ids[entries], offsets_of(self.lengths[kept]), counts)


class RowCounter:
    """Counts the ids in each row. One thread uses one counter, block after block.

    With `totals`, it also keeps each id's `occurrences` and `document_frequency` so far.
    """

    def __init__(self, totals: bool = False) -> None:
        self.occurrences = self.document_frequency = _NO_TOTALS
        self._totals = totals
        self._seen = _NO_COUNTS

    def count(self, rows: Rows, size: int, compact: bool = True) -> Rows:
        """Each row's distinct ids, in the order in which they first occur, with their counts.

        Ids are below `size`. An id of -1 stands for something unknown, and is left out. Rows that
        will not be kept for long need not be `compact`, which spares a copy.
        """
        self._seen = grown(self._seen, size + 1)
        if self._totals:
            self.occurrences = grown(self.occurrences, size)
            self.document_frequency = grown(self.document_frequency, size)
        offsets = np.zeros(len(rows.offsets), np.int64)
        ids, counts = np.empty(len(rows.ids), np.int32), np.empty(len(rows.ids), np.int32)
        state = self._seen, self.occurrences, self.document_frequency
        for start, stop in steps(rows.offsets, _STEP) if len(ids) > _STEP else [(0, len(rows))]:
            edges = slice(start, stop + 1)
            _count(rows.ids, rows.offsets[edges], *state, ids, offsets[edges], counts)
        ids, counts = ids[: offsets[-1]], counts[: offsets[-1]]
        return Rows(ids.copy(), offsets, counts.copy()) if compact else Rows(ids, offsets, counts)


def count_sorted(rows: Rows, size: int) -> Rows:
    """Like `RowCounter.count`, but by rising id, and with no table of `size`. It spoils `rows`.

    A few rows are sorted at a time, each with its number in the bits that the ids leave free.
    """
    keys, bits = rows.ids, size.bit_length()
    together = min(1 << (31 - bits), _SORTED_TOGETHER)
    keys |= np.repeat((np.arange(len(rows), dtype=np.int32) % together) << bits, rows.lengths)
    for start, stop in pairwise([*rows.offsets[::together].tolist(), len(keys)]):
        keys[start:stop].sort()
    offsets = np.zeros(len(rows.offsets), np.int64)
    ids, counts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    _count_repeats(keys, rows.offsets, (1 << bits) - 1, offsets, ids, counts)
    return Rows(ids[: offsets[-1]], offsets, counts[: offsets[-1]])


def stacked_offsets(blocks: Sequence[Rows]) -> tuple[I64, I64]:
    """Where each row, and each block, starts once the blocks are end to end."""
    lengths = np.concatenate([_NO_TOTALS, *(block.lengths for block in blocks)])
    return offsets_of(lengths), offsets_of(np.array([len(block.ids) for block in blocks], np.int64))


def stack(
    blocks: Sequence[Rows], new_ids: Sequence[I32] | None = None, threads: int | None = 1
) -> Rows:
    """The rows of all the blocks, in order. Id `i` of block `b` becomes `new_ids[b][i]`."""
    if len(blocks) == 1 and new_ids is None:
        return blocks[0]
    offsets, edges = stacked_offsets(blocks)
    counted = [block.counts for block in blocks if len(block.counts)]
    ids = np.empty(edges[-1], np.int32)
    counts = np.empty(edges[-1], counted[0].dtype) if counted else _NO_COUNTS

    def copy(b: int) -> None:
        entries = slice(edges[b], edges[b + 1])
        if new_ids is None:
            ids[entries] = blocks[b].ids
        else:
            renumber(blocks[b].ids, new_ids[b], ids[entries])
        counts[entries] = blocks[b].counts

    each(copy, range(len(blocks)), threads)
    return Rows(ids, offsets, counts)


def transpose(blocks: Sequence[Rows], size: int) -> Rows:
    """From blocks of counted rows, one row per id below `size`: the rows that hold it, rising."""
    lengths = np.zeros(size, np.int64)
    for block in blocks:
        add_occurrences(block.ids, lengths)
    offsets = offsets_of(lengths)
    ids, counts = np.empty((2, offsets[-1]), np.int32)
    free, first = offsets[:-1].copy(), 0
    for block in blocks:
        _transpose(block.ids, block.offsets, block.counts, first, free, ids, counts)
        first += len(block)
    return Rows(ids, offsets, counts)


@kernel
def add_occurrences(ids: I32, occurrences: Out[I64]) -> None:
    """Add one to `occurrences[i]` for each `i` in `ids`."""
    for i in range(len(ids)):
        occurrences[at(ids[i])] += 1


@kernel
def renumber(ids: I32, new_ids: I32, out: Out[I32]) -> None:
    """Write `new_ids[ids]` to `out`, which may be `ids`. It is quicker than NumPy's `take`."""
    for i in range(len(ids)):
        out[i] = new_ids[at(ids[i])]


@kernel
def _count(
    ids: I32,
    offsets: I64,
    seen: Out[I32],
    occurrences: Out[I64],
    document_frequency: Out[I64],
    distinct: Out[I32],
    edges: Out[I64],
    counts: Out[I32],
) -> None:
    """`seen[i + 1]` counts id `i` in the current row. `seen[0]` is never 0, so -1 is never new."""
    n = edges[0]
    for row in range(len(offsets) - 1):
        seen[0] = 1
        for i in range(offsets[row], offsets[row + 1]):
            slot = at(ids[at(i)] + 1)
            distinct[at(n)] = ids[at(i)]  # kept only if it is new, with no branch to mispredict
            n += seen[slot] == 0
            seen[slot] += 1
        for entry in range(edges[row], n):
            term = distinct[at(entry)]
            counts[at(entry)] = count = seen[at(term + 1)]
            seen[at(term + 1)] = 0
            if len(occurrences):
                occurrences[at(term)] += count
                document_frequency[at(term)] += 1
        edges[row + 1] = n


@kernel
def _count_repeats(
    keys: I32, offsets: I64, mask: int, edges: Out[I64], ids: Out[I32], counts: Out[I32]
) -> None:
    """Turn each row's stretches of equal keys into the id under the `mask` and a count."""
    n = count = 0
    for row in range(len(offsets) - 1):
        previous = -1
        for i in range(offsets[row], offsets[row + 1]):
            same = keys[at(i)] == previous
            n, count, previous = n + 1 - same, count * same + 1, keys[at(i)]
            ids[at(n - 1)], counts[at(n - 1)] = previous & mask, count
        edges[row + 1] = n


@kernel
def _transpose(
    ids: I32,
    offsets: I64,
    counts: I32,
    first: int,
    free: Out[I64],
    to_ids: Out[I32],
    to_counts: Out[I32],
) -> None:
    """Append each row's number, from `first` on, to the list of each of its ids, at `free`."""
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            term = at(ids[at(entry)])
            to_ids[at(free[term])], to_counts[at(free[term])] = first + row, counts[at(entry)]
            free[term] += 1
