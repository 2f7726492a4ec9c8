"""Gathering and sorting `Strings`."""

import numpy as np

from textbits.core.arrays import I64, U8, U64, Array, Grid, Out, offsets_of
from textbits.core.intrinsics import at, load64, swap_bytes
from textbits.core.jit import inline, kernel
from textbits.core.sorting import row_order
from textbits.core.strings import Strings

_FEW = 100
_DEEPEST = 256


def gather(data: U8, starts: I64, ends: I64) -> Strings:
    """Copy out the byte ranges `data[starts[i]:ends[i]]`."""
    offsets = offsets_of(ends - starts)
    copied = np.empty(offsets[-1], np.uint8)
    _copy_ranges(data, np.ascontiguousarray(starts), offsets, copied)
    return Strings(copied, offsets)


def take(strings: Strings, places: Array) -> Strings:
    """The strings at `places`."""
    return gather(strings.data, strings.offsets[:-1][places], strings.offsets[1:][places])


def code_point_order(strings: Strings) -> I64:
    """The places of the strings in sorted order; UTF-8 sorts as its code points do.

    >>> code_point_order(Strings.of(["é", "z", "", "za"])).tolist()
    [2, 1, 3, 0]
    """
    order = np.arange(len(strings))
    tied = np.arange(len(strings))  # places in `order` that the bytes so far have not settled
    groups = np.zeros(len(strings), np.int64)
    depth = 0
    while len(tied) > _FEW and depth < _DEEPEST:
        members = order[tied]
        rows = np.empty((len(tied), 3), np.uint64)
        _sort_keys(strings.data, strings.offsets, members, groups, depth, rows)
        ranked = row_order(rows, [int(groups[-1]).bit_length(), 64, 64])
        order[tied] = members[ranked]
        left = _keep_ties(rows, ranked, tied, groups)
        tied, groups, depth = tied[:left], groups[:left], depth + 15
    order[tied] = sorted(order[tied].tolist(), key=strings.__getitem__)
    return order


@inline
def head(data: U8, start: int, size: int) -> tuple[np.uint64, np.uint64]:
    """The first 15 of `size` bytes, zero-padded, then min(size, 16): two little-endian words."""
    kept = min(size, 15)
    if start + 16 <= len(data):
        low = load64(data, start) & ~(
            np.uint64(-1) << np.uint64(4 * min(kept, 8)) << np.uint64(4 * min(kept, 8))
        )
        high = load64(data, start + 8) & ~(np.uint64(-1) << np.uint64(8 * max(kept - 8, 0)))
    else:
        low = high = np.uint64(0)
        for i in range(kept):
            shifted = np.uint64(data[at(start + i)]) << np.uint64(8 * (i & 7))
            if i < 8:
                low |= shifted
            else:
                high |= shifted
    return low, high | np.uint64(min(size, 16)) << np.uint64(56)


@kernel
def _copy_ranges(data: U8, starts: I64, offsets: I64, copied: Out[U8]) -> None:
    for i in range(len(starts)):
        source, target = starts[i], offsets[i]
        for j in range(offsets[i + 1] - target):
            copied[at(target + j)] = data[at(source + j)]


@kernel
def _sort_keys(
    data: U8, offsets: I64, members: I64, groups: I64, depth: int, rows: Out[Grid[U64]]
) -> None:
    for i in range(len(members)):
        start = offsets[at(members[i])] + depth
        low, high = head(data, start, offsets[at(members[i] + 1)] - start)
        rows[i, 0], rows[i, 1], rows[i, 2] = groups[i], swap_bytes(low), swap_bytes(high)


@inline
def _still_tied(rows: U64, a: int, b: int) -> bool:
    same = rows[a, 0] == rows[b, 0] and rows[a, 1] == rows[b, 1] and rows[a, 2] == rows[b, 2]
    return bool(same and rows[a, 2] & np.uint64(0xFF) == 16)


@kernel
def _keep_ties(rows: Grid[U64], ranked: I64, tied: Out[I64], groups: Out[I64]) -> int:
    """Keep in `tied` the strings that share a key and go on past it; return how many."""
    left, group, with_previous = 0, 0, False
    for i in range(len(ranked)):
        with_next = i + 1 < len(ranked) and _still_tied(rows, ranked[i], ranked[i + 1])
        if with_previous or with_next:
            group += not with_previous
            tied[left], groups[left] = tied[i], group
            left += 1
        with_previous = with_next
    return left
