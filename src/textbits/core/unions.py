"""One sorted list of strings from several, such as the vocabularies of several threads."""

from collections.abc import Sequence

import numpy as np

from textbits.core.arrays import I32, I64, U8, Out
from textbits.core.executor import imap
from textbits.core.intrinsics import at, swap_bytes
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import code_point_order, head, take
from textbits.core.strings import Strings


def sorted_union(parts: Sequence[Strings]) -> tuple[Strings, list[I32]]:
    """Merge lists of distinct strings in code point order; give each list's places in the result.

    Each list is sorted on a thread of its own.

    >>> union, places = sorted_union([Strings.of(["le", "chat"]), Strings.of(["le", "chien"])])
    >>> union.tolist(), [p.tolist() for p in places]
    (['chat', 'chien', 'le'], [[2, 0], [2, 1]])
    """
    ranked = list(imap(_sorted, parts, max(len(parts), 1)))
    union, places = merged_union([strings for strings, _ in ranked])
    return union, [own.take(ranks) for own, (_, ranks) in zip(places, ranked, strict=True)]


def merged_union(parts: Sequence[Strings]) -> tuple[Strings, list[I32]]:
    """`sorted_union` of lists that are sorted already."""
    if len(parts) < 2:
        return Strings.concatenate(parts), [np.arange(len(p), dtype=np.int32) for p in parts]
    half = len(parts) // 2
    (first, lower), (second, upper) = merged_union(parts[:half]), merged_union(parts[half:])
    both = Strings.concatenate([first, second])
    places, sources = np.empty(len(both), np.int32), np.empty(len(both), np.int64)
    size = _interleave(both.data, both.offsets, len(first), places, sources)
    moved = [places.take(own) for own in lower] + [places[len(first) :].take(own) for own in upper]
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
def _interleave(data: U8, offsets: I64, middle: int, places: Out[I32], sources: Out[I64]) -> int:
    """Merge the strings before `middle` with those from it on, and return how many are distinct."""
    i, j, n = 0, middle, 0
    while i < middle and j < len(places):
        order = _compare(data, offsets, i, j)
        places[at(i)] = places[at(j)] = n  # the later of the two is placed again in its turn
        sources[at(n)] = i if order <= 0 else j
        i, j, n = i + (order <= 0), j + (order >= 0), n + 1
    for rest in range(i, middle) if i < middle else range(j, len(places)):
        places[at(rest)], sources[at(n)] = n, rest
        n += 1
    return n
