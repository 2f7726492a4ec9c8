"""The scanner's fast way through plain characters: those that need nothing but their entries.

Whether the next character has one byte or two cannot be predicted, so these loops go by byte, and
look each one up together with the next in a table of pairs. Words are then read off bit masks, 64
bytes at a time.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U32
from textbits.core.intrinsics import BLOCK, at, at_least, copy_block, first_bit, load16, set_bits
from textbits.core.jit import inline
from textbits.core.utf8 import decode, step_back
from textbits.tokens.rules import (
    FOLD_SHIFT,
    IN_SINGLE,
    IN_WORD,
    KIND,
    NOT_PLAIN,
    STARTS_SINGLE,
    STOPS,
    WORD,
)

_STRETCH = 15 * BLOCK
_ROW = _STRETCH + 2 * BLOCK  # `rows` has a stretch's folded bytes, then from here their roles
_MOST_WIDE = 5  # characters of three bytes or more, in a stretch's first block
_SHORTEST_RUN = 16  # bytes between stops, on average: under that, blocks gain nothing


class Stretch(NamedTuple):
    """A stretch of the data. If it is `folded`, `rows` has its bytes and roles."""

    start: int
    end: int
    folded: bool


@inline
def plain_characters(
    data: U8, i: int, end: int, table: U32, pairs: U32, points: U32, n: int
) -> tuple[int, int]:
    """`scan_characters` for as long as characters are plain. `data[end]` must exist."""
    while i < end:
        entry, size = pairs[at(load16(data, i))] + 0, 1
        if entry & NOT_PLAIN:
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            if entry & NOT_PLAIN:
                break
        points[at(n)] = entry >> FOLD_SHIFT
        i, n = i + size, n + (entry & KIND != 0)
    return i, n


@inline
def fold(data: U8, start: int, pairs: U32, cells: U32, rows: U8) -> Stretch:
    """The stretch that opens at `start`, folded if its text has long runs of plain letters."""
    end = min(start + _STRETCH, len(data))
    if end - start <= BLOCK or set_bits(at_least(data, start, 0xE0)) > _MOST_WIDE:
        return Stretch(start, end, False)
    size = step_back(data, start, end) - start
    cells[0] = 0
    for i in range(size):
        cells[at(i + 1)] = pairs[at(load16(data, start + i))]
    for i in range((size + BLOCK - 1) & -BLOCK):  # whole vectors
        own = cells[at(i + 1)] | cells[at(i)] >> 16
        rows[at(i)], rows[at(_ROW + i)] = own, own >> 8
    stops = 0
    for i in range(0, size - BLOCK + 1, BLOCK):
        stops += set_bits(at_least(rows, _ROW + i, STOPS))
    if stops * _SHORTEST_RUN > size:
        return Stretch(start, min(start + 4 * _STRETCH, len(data)), False)
    rows[at(_ROW + size)] = STOPS
    return Stretch(start, start + size, True)


@inline
def plain_words(
    data: U8,
    i: int,
    end: int,
    table: U32,
    stretch: Stretch,
    rows: U8,
    text: U8,
    w: int,
    offsets: I64,
    starts: I64,
    n: int,
    previous: int,
) -> tuple[int, int, int, int]:
    """`scan_words` for as long as characters are plain and the stretch lasts."""
    if not stretch.folded or w + stretch.end - i + BLOCK > len(text):
        end = min(end, stretch.end)
        return _by_character(data, i, end, table, text, w, offsets, starts, n, previous)
    rows = rows[i - stretch.start :]
    size, n, w = _by_block(rows, i, end - i, text, w, offsets, starts, n, previous & WORD)
    if 0 < size < end - i:
        previous = table[at(decode(data, step_back(data, i, i + size), end)[0])] + 0
    return i + size, n, w, previous


@inline
def _by_block(
    rows: U8, base: int, end: int, text: U8, w: int, offsets: I64, starts: I64, n: int, in_word: int
) -> tuple[int, int, int]:
    """Each token is copied with a block of what follows it, which the next one overwrites."""
    one, i, carry = np.uint64(1), 0, at(in_word)
    while True:
        size = min(first_bit(at_least(rows, _ROW + i, STOPS)), end - i)
        inside = at(-(size == BLOCK)) | ((one << at(size % BLOCK)) - one)
        kept = at_least(rows, _ROW + i, IN_SINGLE) & inside
        singles = at_least(rows, _ROW + i, STARTS_SINGLE) & inside
        words = at_least(rows, _ROW + i, IN_WORD) & inside & ~singles
        opens = (words & ~((words << one) | carry)) | singles
        copy_block(rows, i, text, w)
        while opens:
            target = w + set_bits(kept & ~opens & (opens - one))  # the kept bytes before it
            offsets[at(n)] = target
            if len(starts):
                starts[at(n)] = base + i + first_bit(opens)
            copy_block(rows, i + first_bit(opens), text, target)
            n, opens = n + 1, opens & (opens - one)
        i, w, carry = i + size, w + set_bits(kept), words >> at(BLOCK - 1)
        if size < BLOCK:
            return i, n, w


@inline
def _by_character(
    data: U8,
    i: int,
    end: int,
    table: U32,
    text: U8,
    w: int,
    offsets: I64,
    starts: I64,
    n: int,
    previous: int,
) -> tuple[int, int, int, int]:
    """`plain_words` a character at a time, for short texts and three-byte scripts.

    Where a token ends cannot be predicted, so there is no branch on it: this always writes, and
    advances only if what it wrote counts.
    """
    while i < end:
        lead = data[at(i)] + 0
        if lead < 0x80:
            entry, size = table[at(lead)] + 0, 1
            if entry & NOT_PLAIN:
                break
            text[at(w)] = entry >> FOLD_SHIFT
        elif 0xC2 <= lead < 0xE0 and i + 2 <= end:
            entry, size = table[at((lead & 0x1F) << 6 | data[at(i + 1)] & 0x3F)] + 0, 2
            folded = entry >> FOLD_SHIFT
            if entry & NOT_PLAIN or not 0x80 <= folded < 0x800:
                break
            text[at(w)], text[at(w + 1)] = 0xC0 | folded >> 6, 0x80 | folded & 0x3F
        else:
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            if (
                entry & NOT_PLAIN
                or size != 3
                or (entry >> FOLD_SHIFT != point) & (entry & KIND > 0)
            ):
                break
            text[at(w)], text[at(w + 1)] = lead, data[at(i + 1)]
            text[at(w + 2)] = data[at(i + 2)]
        kind = entry & KIND
        offsets[at(n)] = w
        if len(starts):
            starts[at(n)] = i
        n += kind > (previous & WORD)
        w += size * (kind != 0)
        i, previous = i + size, entry
    return i, n, w, previous
