"""Words in Chinese, Japanese and Thai, which are written without spaces.

The scanner makes a token of each such character, with its marks. Here they are joined into the
words that cost the fewest bits in all, where a word costs -log2 of its frequency: the cheapest path
under a unigram model. A *stretch* is a run of these characters, or several runs with single spaces
between them. Each is read in the language that makes it cheaper, whatever surrounds it.

A walk down the trie misses the cache at each step, and ends when no processor can predict. So the
kernel takes a block of stretches, and advances all their walks a step at a time, with no branch.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, Out
from textbits.core.container import open_packaged
from textbits.core.intrinsics import at, choose, prefetch
from textbits.core.jit import inline, kernel
from textbits.core.utf8 import decode

LEXICON = Path(__file__).parent / "lexicon" / "words.tb"

# The lexicon is a double-array trie. The child of a node by a code point is the node number
# `base + point`, if that one names it as its parent. A node is one int64, with from the top down
# its signed base, its parent, and its cost as a Japanese word and as a Chinese or Thai one.
COST_BITS, PARENT_BITS = 12, 19
PARENT_SHIFT = 2 * COST_BITS
BASE_SHIFT = PARENT_SHIFT + PARENT_BITS
NO_PARENT = (1 << PARENT_BITS) - 1
STEPS_PER_BIT = 8
NO_WORD = (1 << COST_BITS) - 1  # more than the longest word would cost as unknown characters
LONGEST_WORD = 20
UNKNOWN_BITS = 24

# How the scanner links an unspaced token to the one before, in the top bits of its offset.
LINK_SHIFT = 56
OPENS, TOUCHES, AFTER_SPACE = 1, 2, 3
_OFFSET = (1 << LINK_SHIFT) - 1

# A walk is laid out like the node that it has reached, but with that node's own number for its
# parent, and with the place where it started for the costs. An edge is a word that a walk found:
# from the top down its start, its end, and the costs.
_COSTS = (1 << PARENT_SHIFT) - 1
_PLACE_BITS = 16
_PLACE = (1 << _PLACE_BITS) - 1
_START_SHIFT = PARENT_SHIFT + _PLACE_BITS
_UNKNOWN = UNKNOWN_BITS * STEPS_PER_BIT * (1 << COST_BITS | 1)
_NO_PATH = 1 << 62  # a path is its cost, then where its first word ends, so `min` picks the cheaper
_BLOCK, _LONGEST_STRETCH = 1 << 10, 1 << 15  # characters; together they fit in _PLACE_BITS
_NO_CUT = -1
_SPACE = 0x20

# What spelling says of a cut beside a character.
_NOT_BEFORE, _NOT_AFTER, _KATAKANA = 1, 2, 4
_SPELLING = np.zeros(0x3101, np.uint8)  # the last stands for all above
_SPELLING[0x30A1:0x30FB] = _SPELLING[0x30FC] = _KATAKANA
_SPELLING[list(map(ord, "ะาำๅ々ゝゞーぁぃぅぇぉゃゅょ"))] |= _NOT_BEFORE
_SPELLING[list(map(ord, "เแโใไั"))] |= _NOT_AFTER


class _Block(NamedTuple):
    """Room for some stretches, each ended by the code point 0. The first five go by place."""

    points: Out[I32]
    tokens: Out[I32]  # the one that starts there, counting from its stretch's first; or _NO_CUT
    slots: Out[I32]  # for sorting the edges that start there
    chinese: Out[I64]  # the cheapest path from there on
    japanese: Out[I64]
    stretches: Out[I64]  # three numbers each: its end, its spaces, and the token after it
    walks: Out[I64]
    edges: Out[I64]
    sorted_edges: Out[I64]


def join_words(text: U8, offsets: I64, firsts: I64, starts: I64, ends: I64) -> None:
    """Turn the arrays of a `Scanned` into words, in place. Only the cuts between tokens change."""
    room = min(len(text), _BLOCK + _LONGEST_STRETCH) + 8
    places, paths = np.empty((3, room), np.int32), np.empty((2, room), np.int64)
    lists, edges = (
        np.empty((2, 2 * room), np.int64),
        np.empty((2, room * (LONGEST_WORD + 1)), np.int64),
    )
    _join(text, offsets, firsts, starts, ends, _trie(), _Block(*places, *paths, *lists, *edges))


@cache
def _trie() -> I64:
    return open_packaged(LEXICON, "Lexicon").array("trie", np.int64)


@inline
def _read_stretch(
    text: U8, offsets: I64, first: int, block: _Block, start: int, cuts: int
) -> tuple[int, int, int, int]:
    """Put the stretch that opens at token `first` at the place `start`, with a walk from each cut.

    Returns the token after it, the place of its end, the number of cuts so far, and its spaces.
    Whether a mark comes next cannot be predicted, so there is no branch on that.
    """
    points, tokens, walks = block.points, block.tokens, block.walks
    i, t, place, spaces, before = offsets[at(first)] & _OFFSET, first, start, 0, 0
    limit = start + _LONGEST_STRETCH
    while True:
        begins = i == offsets[at(t)] & _OFFSET
        link = choose(begins, offsets[at(t)] >> LINK_SHIFT, TOUCHES)
        opens = (link != TOUCHES) | (place == start)
        if (opens | (begins & (place >= limit))) and place > start:
            ends = link != AFTER_SPACE or place >= limit
            points[at(place)], tokens[at(place)], walks[at(cuts)] = _SPACE * (not ends), 0, place
            if ends:
                block.chinese[at(place)] = block.japanese[at(place)] = 0
                return t, place, cuts + 1, spaces
            place, cuts, spaces = place + 1, cuts + 1, spaces + 1
        point, width = decode(text, i, len(text))
        own = _SPELLING[at(min(point, len(_SPELLING) - 1))] + 0
        bound = (own & _NOT_BEFORE) | (before & _NOT_AFTER) | (own & before & _KATAKANA)
        is_cut = begins & ((bound == 0) | opens)
        points[at(place)], walks[at(cuts)] = point, place
        tokens[at(place)] = choose(is_cut, t - first, _NO_CUT)
        i, t, cuts, before = i + width, t + begins, cuts + is_cut, own
        place += place <= limit


@inline
def _find_words(trie: I64, block: _Block, size: int, cuts: int) -> int:
    """List the edges from cut to cut, count them in `slots`, and return their number."""
    points, walks, edges, slots, found = block.points, block.walks, block.edges, block.slots, 0
    for place in range(size):
        slots[place] = 0
    for cut in range(cuts - 1):  # an unknown word reaches to the next cut
        start = walks[cut]
        prefetch(trie, points[at(start)])
        edges[at(found)] = start << _START_SHIFT | walks[cut + 1] << PARENT_SHIFT | _UNKNOWN
        slots[at(start)] = points[at(start)] != 0
        found += points[at(start)] != 0
    walking = cuts
    for length in range(1, LONGEST_WORD + 1):
        going_on = 0
        for w in range(walking):
            walk = walks[w]
            start = walk & _PLACE
            child = (walk >> BASE_SHIFT) + points[at(start + length - 1)]
            child = choose(at(child) < at(len(trie)), child, 0)
            node = trie[at(child)]
            fits = (node ^ walk) & NO_PARENT << PARENT_SHIFT == 0
            walks[at(going_on)] = node & -1 << BASE_SHIFT | child << PARENT_SHIFT | start
            going_on += fits & (node >> BASE_SHIFT != NO_PARENT)
            end = start + length
            prefetch(trie, choose(fits, (node >> BASE_SHIFT) + points[at(end)], 0))
            is_word = fits & (node & _COSTS != _COSTS) & (block.tokens[at(end)] != _NO_CUT)
            edges[at(found)] = start << _START_SHIFT | end << PARENT_SHIFT | node & _COSTS
            slots[at(start)] += is_word
            found += is_word
        walking = going_on
    return found


@inline
def _cheapest_paths(block: _Block, size: int, edges: int) -> None:
    """Viterbi's algorithm, backwards: the cheapest path from each cut on, in either column."""
    slots, chinese, japanese, total = block.slots, block.chinese, block.japanese, 0
    for place in range(size):  # a counting sort, by falling start
        total += slots[place]
        slots[place] = edges - total
    for edge in block.edges[:edges]:
        start = at(edge >> _START_SHIFT)
        block.sorted_edges[at(slots[start])] = edge
        slots[start] += 1
    first = second = previous = -1
    for edge in block.sorted_edges[:edges]:
        place, end = edge >> _START_SHIFT, edge >> PARENT_SHIFT & _PLACE
        first = min(
            choose(place == previous, first, _NO_PATH),
            (chinese[at(end)] & ~_PLACE) + ((edge & NO_WORD) << _PLACE_BITS | end),
        )
        second = min(
            choose(place == previous, second, _NO_PATH),
            (japanese[at(end)] & ~_PLACE) + ((edge >> COST_BITS & NO_WORD) << _PLACE_BITS | end),
        )
        chinese[at(place)], japanese[at(place)], previous = first, second, place


@inline
def _is_cut_already(path: I64, start: int, end: int, spaces: int) -> bool:
    """Do the stretch's spaces outnumber two to one the cuts that the path would add?"""
    added = -2 * spaces - 1  # a space is a step too
    while start < end and 2 * added <= spaces:
        start, added = path[at(start)] & _PLACE, added + 1
    return 2 * added <= spaces


@inline
def _keep(token: int, n: int, offsets: I64, starts: I64, ends: I64) -> int:
    """Let word `n` start where this token does."""
    offsets[at(n)] = offsets[at(token)] & _OFFSET
    if len(starts):
        starts[at(n)] = starts[at(token)]
        if n:
            ends[at(n - 1)] = ends[at(token - 1)]
    return n + 1


@inline
def _read_block(text: U8, offsets: I64, t: int, block: _Block) -> tuple[int, int, int]:
    """Read stretches from token `t` on. Returns the next token, and how many places and cuts."""
    size = cuts = listed = 0
    while t < len(offsets) - 1 and size < _BLOCK:
        if offsets[at(t)] >> LINK_SHIFT == 0:
            t += 1
            continue
        t, end, cuts, spaces = _read_stretch(text, offsets, t, block, size, cuts)
        block.stretches[listed], block.stretches[listed + 1] = end, spaces
        block.stretches[listed + 2], listed, size = t, listed + 3, end + 1
    return t, size, cuts


@kernel
def _join(
    text: U8,
    offsets: Out[I64],
    firsts: Out[I64],
    starts: Out[I64],
    ends: Out[I64],
    trie: I64,
    block: _Block,
) -> None:
    n = t = document = 0
    points, chinese, japanese = block.points, block.chinese, block.japanese
    while t < len(offsets) - 1:
        last, size, cuts = _read_block(text, offsets, t, block)
        _cheapest_paths(block, size, _find_words(trie, block, size, cuts))
        start = listed = 0
        while t < last:
            while firsts[at(document)] == t:  # no stretch leaves its document
                firsts[at(document)], document = n, document + 1
            if offsets[at(t)] >> LINK_SHIFT == 0:
                n, t = _keep(t, n, offsets, starts, ends), t + 1
                continue
            end, spaces, i = block.stretches[listed], block.stretches[listed + 1], start
            is_japanese = japanese[at(i)] >> _PLACE_BITS < chinese[at(i)] >> _PLACE_BITS
            path = japanese if is_japanese else chinese
            as_given = spaces > 0 and _is_cut_already(path, start, end, spaces)
            while i < end:
                opens = not as_given or i == start or points[at(i - 1)] == _SPACE
                if opens and points[at(i)] != _SPACE:
                    n = _keep(t + block.tokens[at(i)], n, offsets, starts, ends)
                i = path[at(i)] & _PLACE
            t, listed, start = block.stretches[listed + 2], listed + 3, end + 1
    firsts[document:] = n
    offsets[n] = offsets[t]
    if len(starts):
        ends[n - 1] = ends[t - 1]
