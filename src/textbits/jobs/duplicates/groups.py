"""From sketches to groups of duplicates: in memory, or beyond it a partition at a time.

Documents that agree in a band share a *bucket*. Each is compared with those just before it in the
bucket, and two that are close enough are joined. A group is all that such joins connect, and its
first document is its root. Which pairs are compared depends only on the sketches and their order,
so the groups depend neither on threads nor on partitions.
"""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from textbits.core.arrays import F64, I64, U32, U64, Array, Grid, Out, offsets_of
from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError
from textbits.core.executor import each, imap, thread_count
from textbits.core.hashing import scramble
from textbits.core.intrinsics import at, load64, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.sorting import row_order
from textbits.jobs.duplicates.sketches import Sketcher, differing_bins

if TYPE_CHECKING:
    from textbits.core.cluster import Client

Part = Callable[[], U32]  # reads the sketches of some consecutive documents

MEMORY = 1500  # megabytes of sketches
MOST_DOCUMENTS = 1 << 32  # an entry of a bucket is a band's 32 bits, and under them a row's

_WINDOW = 32  # with so many others of its bucket is a document compared, which keeps time linear
# Pairs of a bucket's size and a narrower window that holds beyond it. As they come, a crowd's
# documents are only tried for copies. Sorted by likeness, a large crowd's have theirs close by.
_UNSORTED, _BY_LIKENESS = (_WINDOW, 1), (256, 8)
_CACHE_LINE = 16  # uint32
_AHEAD = 16  # entries, whose rows are prefetched
_ROW = np.uint64(MOST_DOCUMENTS - 1)
_SORTED_AT_ONCE = 1 << 24  # entries
_BANDS_AT_ONCE = 4  # on disk, each on a thread


def join(
    sketcher: Sketcher,
    parts: Sequence[Part],
    documents: int,
    *,
    threads: int | None = None,
    client: "Client | None" = None,
    memory: float = MEMORY,
    scratch: StrPath | None = None,
) -> tuple[I64, F64]:
    """The first row of each document's group and their similarity, or -1 and 0 for that row itself.

    If the sketches of all the `documents` take more than `memory` megabytes, they are partitioned
    in temporary files under `scratch`. With a `client`, its workers then do that, a band each.
    """
    if documents > MOST_DOCUMENTS:
        raise TextbitsError(f"{documents:,} documents are too many. Compare up to 4 billion.")
    size = 4 * sketcher.width * documents
    if size > memory * 10**6:
        partitions = math.ceil(size * 4 * _BANDS_AT_ONCE / (memory * 10**6))
        return _Partitioned(sketcher, parts, partitions, scratch).join(documents, threads, client)
    sketches, row = np.empty((documents, sketcher.width), np.uint32), 0
    for part in imap(lambda part: part(), parts, threads):
        sketches[row : row + len(part)] = part
        row += len(part)
    return join_in_memory(sketcher, sketches, threads)


def join_in_memory(sketcher: Sketcher, sketches: U32, threads: int | None) -> tuple[I64, F64]:
    """`join`, for sketches that are one array already."""
    roots = _roots(sketcher, sketches, range(sketcher.bands), threads)
    return _answer(roots, _similarities(sketcher, sketches, roots))


def _roots(sketcher: Sketcher, sketches: U32, bands: range, threads: int | None) -> I64:
    """The first row of each document's group, as far as these bands tell."""
    parents, alike = np.arange(len(sketches)), (sketcher.bits, sketcher.tolerance)
    at_once = min(max(_SORTED_AT_ONCE // max(len(sketches), 1), 2), len(bands))
    entries = np.empty((at_once, len(sketches)), np.uint64)
    for first in bands[::at_once]:
        sorting = entries[: bands.stop - first]
        _enter(sketches, first, sorting)
        each(np.ndarray.sort, sorting, threads if len(sketches) > 10_000 else 1)
        for band, buckets in enumerate(sorting, first):
            _join_buckets(sketches, buckets, *alike, *_UNSORTED, parents)
            if len(crowds := buckets[: _keep_crowds(buckets, parents)]):
                # A shared template fills a bucket with strangers. Sorted by the rest of their
                # sketches, the duplicates among them come within reach of one another.
                keys = np.empty((len(crowds), 2), np.uint64)
                _likeness_keys(sketches, crowds, band, keys)
                crowds = crowds[row_order(keys, [64, 64])]
                _join_buckets(sketches, crowds, *alike, *_BY_LIKENESS, parents)
    _flatten(parents)
    return parents


def _similarities(sketcher: Sketcher, sketches: U32, others: I64) -> F64:
    """Of each row to the row that `others` names."""
    differing = np.empty(len(others), np.int64)
    _compare(sketches, others, sketcher.bits, differing)
    return sketcher.similarity(np.arange(sketcher.bins + 1))[differing]


def _answer(roots: I64, similarities: F64) -> tuple[I64, F64]:
    first = roots == np.arange(len(roots))
    roots[first], similarities[first] = -1, 0
    return roots, similarities


@dataclass(frozen=True)
class _Partitioned:
    """Sketches that come into memory only one of so many partitions at a time."""

    sketcher: Sketcher
    parts: Sequence[Part]
    partitions: int
    scratch: StrPath | None

    def join(self, documents: int, threads: int | None, client: "Client | None") -> tuple[I64, F64]:
        from textbits.core import cluster

        bands = range(self.sketcher.bands)
        if client is None:
            found = imap(self._pairs, bands, min(thread_count(threads), _BANDS_AT_ONCE))
        else:
            found = cluster.imap(self._pairs, bands, client)
        roots = np.arange(documents)
        for pairs in found:
            _join_pairs(pairs, roots)
        _flatten(roots)
        similarities = np.empty(documents)
        for rows, sketches in self._by(lambda rows, _: roots[rows]):
            others = rows.searchsorted(roots[rows])
            similarities[rows] = _similarities(self.sketcher, sketches, others)
        return _answer(roots, similarities)

    def _pairs(self, band: int) -> U32:
        """Pairs of rows that one band joins. A bucket is never split between partitions."""
        pairs = []
        for rows, sketches in self._by(partial(_band, band)):
            roots = rows[_roots(self.sketcher, sketches, range(band, band + 1), 1)]
            pairs.append(np.column_stack([rows, roots])[rows != roots].astype(np.uint32))
        return np.concatenate(pairs)

    def _by(self, key: Callable[[I64, U32], Array]) -> Iterator[tuple[I64, U32]]:
        """Each partition's rows, in order, and their sketches. Equal keys stay together."""
        record = np.dtype([("row", np.uint32), ("sketch", np.uint32, self.sketcher.width)])
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            edges, first = [], 0  # where each part's records of each partition start in the file
            for part in self.parts:
                sketches = part()
                rows = np.arange(first, first + len(sketches))
                partition = key(rows, sketches).astype(np.int64) % self.partitions
                order = row_order(partition.view(np.uint64)[:, None], [32])
                records = np.empty(len(rows), record)
                records["row"], records["sketch"] = rows[order], sketches.take(order, axis=0)
                file.write(records.view(np.uint8).data)
                edges.append(first + offsets_of(np.bincount(partition, minlength=self.partitions)))
                first += len(rows)
            for starts, ends in zip(np.array(edges).T, np.array(edges).T[1:], strict=False):
                places = offsets_of(ends - starts)
                records = np.empty(places[-1], record)
                for start, place, stop in zip(starts, places, places[1:], strict=False):
                    file.seek(start * record.itemsize)
                    file.readinto(records[place:stop].view(np.uint8).data)
                yield records["row"].astype(np.int64), np.ascontiguousarray(records["sketch"])


def _band(band: int, _: I64, sketches: U32) -> U32:
    return sketches[:, band]


@kernel
def _enter(sketches: Grid[U32], first_band: int, entries: Out[Grid[U64]]) -> None:
    """Each row's entry in each of some bands. Sorted, a band's entries are its buckets."""
    for block in range(0, len(sketches), 64):  # which stays in the cache from band to band
        for i in range(len(entries)):
            for row in range(block, min(block + 64, len(sketches))):
                band = sketches[at(row), at(first_band + i)]
                entries[at(i), at(row)] = at(band) << at(32) | at(row)


@inline
def _row(entry: np.uint64) -> int:
    return int(np.int64(entry & _ROW))


@inline
def _in_one_bucket(a: np.uint64, b: np.uint64) -> bool:
    return bool(a ^ b <= _ROW)


@inline
def _root(parents: I64, row: int) -> int:
    """Union-find, with path halving."""
    while parents[at(row)] != row:
        parents[at(row)] = parents[at(parents[at(row)])]
        row = parents[at(row)]
    return row


@inline
def _unite(parents: I64, a: int, b: int) -> None:
    a, b = _root(parents, a), _root(parents, b)
    parents[at(max(a, b))] = min(a, b)


@inline
def _prefetch_row(sketches: Grid[U32], row: int) -> None:
    width = sketches.shape[1]
    for column in range(0, width + _CACHE_LINE, _CACHE_LINE):
        prefetch(sketches, row * width + min(column, width - 1))


@kernel
def _join_buckets(
    sketches: Grid[U32],
    entries: U64,
    bits: int,
    tolerance: int,
    crowd: int,
    narrow: int,
    parents: Out[I64],
) -> None:
    """Join each entry to the duplicates among the _WINDOW before it, or `narrow` in a `crowd`."""
    start = run = 0  # where the bucket starts; from where on its entries are known to be one group
    window = _WINDOW
    for i in range(1, len(entries)):
        ahead = min(i + _AHEAD, len(entries) - 1)
        is_settled = run == start and i - start > _AHEAD  # a large bucket of one group
        if _in_one_bucket(entries[ahead], entries[ahead - 1]):
            for entry in entries[ahead - 1 : ahead + 1]:
                prefetch(parents, _row(entry))
                if not is_settled:
                    _prefetch_row(sketches, _row(entry))
        if not _in_one_bucket(entries[i], entries[i - 1]):
            start = run = i
            continue
        if i == start + 1:
            is_crowd = i + crowd < len(entries) and _in_one_bucket(entries[i], entries[i + crowd])
            window = narrow if is_crowd else _WINDOW
        row = _row(entries[i])
        j, next_run, root = i - 1, i, _root(parents, row)
        while j >= max(start, i - window):
            other = _row(entries[j])
            joined = root == _root(parents, other)
            if not joined and load64(sketches[row], 0) != 0:  # zeros stand for a missing value
                joined = differing_bins(sketches[row], sketches[other], bits) <= tolerance
                if joined:
                    _unite(parents, row, other)
                    root = _root(parents, row)
            if joined and j == i - 1:
                j = next_run = run
            j -= 1
        run = next_run


@kernel
def _keep_crowds(entries: Out[U64], parents: Out[I64]) -> int:
    """Keep the buckets that are wider than the window, and not yet one group."""
    kept = start = 0
    while start + _WINDOW + 1 < len(entries):
        if not _in_one_bucket(entries[start], entries[start + _WINDOW + 1]):
            start += 1
            continue
        root, end, mixed = _root(parents, _row(entries[start])), start, False
        while end < len(entries) and _in_one_bucket(entries[start], entries[end]):
            mixed = mixed or _root(parents, _row(entries[end])) != root
            end += 1
        for i in range((end - start) * mixed):
            entries[kept] = entries[start + i]
            kept += 1
        start = end
    return kept


@kernel
def _likeness_keys(sketches: Grid[U32], entries: U64, band: int, keys: Out[Grid[U64]]) -> None:
    """This band, the next two, and a hash of them all, which puts equal sketches side by side."""
    width = sketches.shape[1]
    for i in range(len(entries)):
        _prefetch_row(sketches, _row(entries[min(i + _AHEAD, len(entries) - 1)]))
        sketch, whole = sketches[_row(entries[i])], np.uint64(0)
        for j in range(0, width, 2):
            whole += scramble(load64(sketch, j) + at(j))
        keys[i, 0] = at(sketch[band]) << at(32) | at(sketch[(band + 1) % width])
        keys[i, 1] = at(sketch[(band + 2) % width]) << at(32) | whole & _ROW


@kernel
def _join_pairs(pairs: Grid[U32], parents: Out[I64]) -> None:
    for i in range(len(pairs)):
        _unite(parents, pairs[i, 0] + 0, pairs[i, 1] + 0)


@kernel
def _flatten(parents: Out[I64]) -> None:
    """Point each row at its root. A parent comes before its child, so one pass is enough."""
    for row in range(len(parents)):
        parents[row] = parents[at(parents[row])]


@kernel
def _compare(sketches: Grid[U32], others: I64, bits: int, differing: Out[I64]) -> None:
    for row in range(len(others)):
        alone = others[row] == row
        differing[row] = 0 if alone else differing_bins(sketches[row], sketches[others[row]], bits)
