"""Gathering, sorting and merging `Strings`."""

from collections.abc import Sequence

import numpy as np

from textbits.core.arrays import I32, I64, U8, U64, Array, Grid, Out, offsets_of
from textbits.core.executor import imap
from textbits.core.intrinsics import at, load64, prefetch, store64, swap_bytes
from textbits.core.jit import inline, kernel
from textbits.core.sorting import row_order
from textbits.core.strings import Strings

_FEW = 100
_DEEPEST = 256
_LOW_MASKS = np.array([(1 << 8 * min(size, 8)) - 1 for size in range(16)], np.uint64)
_HIGH_MASKS = np.array([(1 << 8 * max(size - 8, 0)) - 1 for size in range(16)], np.uint64)


def gather(data: U8, starts: I64, ends: I64) -> Strings:
    """Copy out the byte ranges `data[starts[i]:ends[i]]`."""
    offsets = offsets_of(ends - starts)
    copied = np.empty(offsets[-1], np.uint8)
    _copy_ranges(data, np.ascontiguousarray(starts), offsets, copied)
    return Strings(copied, offsets)


def take(strings: Strings, indices: Array) -> Strings:
    """The strings at `indices`."""
    return gather(strings.data, strings.offsets[:-1][indices], strings.offsets[1:][indices])


def replaced(strings: Strings, rows: Array, others: Strings, codes: Array | None = None) -> Strings:
    """The strings with `others` in some rows: in turn, or as the `codes` choose."""
    places = np.arange(len(strings))
    places[rows] = len(strings) + (np.arange(len(others)) if codes is None else codes)
    return take(Strings.concatenate([strings, others]), places)


def character_counts(texts: Strings) -> I64:
    """The length of each text, in characters."""
    counts = np.empty(len(texts), np.int64)
    count_characters(texts.data, texts.offsets[:-1], texts.offsets[1:], counts)
    return counts


@kernel
def count_characters(data: U8, starts: I64, ends: I64, counts: Out[I64]) -> None:
    """The characters in each range of bytes. One that starts as the last did goes on from there."""
    start = end = characters = 0
    for r in range(len(counts)):
        if starts[r] != start:
            start, end, characters = starts[r], starts[r], 0
        characters += _characters_in(data[end : ends[r]]) - _characters_in(data[ends[r] : end])
        counts[r], end = characters, ends[r]


@inline
def _characters_in(data: U8) -> int:
    characters = 0
    for i in range(len(data)):
        characters += data[i] & 0xC0 != 0x80
    return characters


def code_point_order(strings: Strings) -> I64:
    """The indices of the strings in sorted order; UTF-8 sorts as its code points do.

    >>> code_point_order(Strings.of(["é", "z", "", "za"])).tolist()
    [2, 1, 3, 0]
    """
    order = np.arange(len(strings))
    tied = np.arange(len(strings))  # indices in `order` that the bytes so far have not settled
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
    members = order[tied]
    spelled = (take(strings, members) if depth else strings).tolist()
    order[tied] = members[sorted(range(len(spelled)), key=spelled.__getitem__)]
    return order


@inline
def short_head(data: U8, start: int, size: int) -> tuple[np.uint64, np.uint64]:
    """`head` with no branch, where `size` is under 16 and 16 bytes can be read."""
    low = load64(data, start) & _LOW_MASKS[at(size)]
    return low, load64(data, start + 8) & _HIGH_MASKS[at(size)] | at(size) << at(56)


@inline
def head(data: U8, start: int, size: int) -> tuple[np.uint64, np.uint64]:
    """The first 15 of `size` bytes, zero-padded, then min(size, 16): two little-endian words."""
    if start + 16 <= len(data):
        low, high = short_head(data, start, min(size, 15))
        return low, high + (at(size > 15) << at(56))
    low = high = np.uint64(0)
    for i in range(start + size - 1, start - 1, -1):
        low, high = low << at(8) | data[at(i)], high << at(8) | low >> at(56)
    return low, high | at(size) << at(56)


@kernel
def _copy_ranges(data: U8, starts: I64, offsets: I64, copied: Out[U8]) -> None:
    for i in range(len(starts)):
        source, target, size = starts[i], offsets[i], offsets[i + 1] - offsets[i]
        if size <= 32 and source + 32 <= len(data) and target + 32 <= len(copied):
            for j in range(0, 32, 8):  # too much, which the next string overwrites
                store64(copied, target + j, load64(data, source + j))
        else:
            for j in range(size):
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
        prefetch(rows, 3 * ranked[at(min(i + 16, len(ranked) - 1))] + 1)
        with_next = i + 1 < len(ranked) and _still_tied(rows, ranked[i], ranked[i + 1])
        if with_previous or with_next:
            group += not with_previous
            tied[left], groups[left] = tied[i], group
            left += 1
        with_previous = with_next
    return left


def sorted_union(parts: Sequence[Strings]) -> tuple[Strings, list[I32]]:
    """Merge lists of distinct strings in code point order; give each string's new id.

    Each list is sorted on a thread of its own.

    >>> union, indices = sorted_union([Strings.of(["le", "chat"]), Strings.of(["le", "chien"])])
    >>> union.tolist(), [p.tolist() for p in indices]
    (['chat', 'chien', 'le'], [[2, 0], [2, 1]])
    """
    ranked = list(imap(_sorted, parts, max(len(parts), 1)))
    union, indices = merged_union([strings for strings, _ in ranked])
    return union, [own.take(ranks) for own, (_, ranks) in zip(indices, ranked, strict=True)]


def merged_union(parts: Sequence[Strings]) -> tuple[Strings, list[I32]]:
    """`sorted_union` of lists that are sorted already."""
    if len(parts) < 2:
        return Strings.concatenate(parts), [np.arange(len(p), dtype=np.int32) for p in parts]
    half = len(parts) // 2
    (first, lower), (second, upper) = merged_union(parts[:half]), merged_union(parts[half:])
    both = Strings.concatenate([first, second])
    indices, sources = np.empty(len(both), np.int32), np.empty(len(both), np.int64)
    size = _interleave(both.data, both.offsets, len(first), indices, sources)
    moved = [indices.take(own) for own in lower] + [
        indices[len(first) :].take(own) for own in upper
    ]
    return take(both, sources[:size]), moved


def _sorted(strings: Strings) -> tuple[Strings, I32]:
    """The strings in order, and the place that each one took."""
    order = code_point_order(strings)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return take(strings, order), ranks


@inline
def _compare(data: U8, offsets: I64, i: int, j: int) -> int:
    """Negative if string `i` comes before string `j`, positive if after, else 0."""
    a, a_end, b, b_end = offsets[at(i)], offsets[at(i + 1)], offsets[at(j)], offsets[at(j + 1)]
    while True:
        (a_low, a_high), (b_low, b_high) = head(data, a, a_end - a), head(data, b, b_end - b)
        if a_low != b_low or a_high != b_high or a_end - a < 16:
            x, y = (a_low, b_low) if a_low != b_low else (a_high, b_high)
            return int(swap_bytes(x) > swap_bytes(y)) - int(swap_bytes(x) < swap_bytes(y))
        a, b = a + 15, b + 15


@kernel
def _interleave(data: U8, offsets: I64, middle: int, indices: Out[I32], sources: Out[I64]) -> int:
    """Merge the strings before `middle` with those from it on, and return how many are distinct."""
    i, j, n = 0, middle, 0
    while i < middle and j < len(indices):
        order = _compare(data, offsets, i, j)
        indices[at(i)] = indices[at(j)] = n  # the later of the two is placed again in its turn
        sources[at(n)] = i if order <= 0 else j
        i, j, n = i + (order <= 0), j + (order >= 0), n + 1
    for rest in range(i, middle) if i < middle else range(j, len(indices)):
        indices[at(rest)], sources[at(n)] = n, rest
        n += 1
    return n
