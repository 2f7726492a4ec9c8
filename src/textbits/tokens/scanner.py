"""The scanner: UTF-8 in, folded tokens out, as a character table directs.

These loops know every rule. They hand each run of ordinary characters to `plain`.
"""

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import at, scratch
from textbits.core.jit import inline, kernel
from textbits.core.utf8 import decode, encode, step_back
from textbits.tokens.entries import (
    APOSTROPHE,
    CASE_IGNORABLE,
    CASED,
    FOLD_SHIFT,
    GAP,
    JOINER,
    KIND,
    LETTER,
    MARK,
    NOTED,
    SIGMA,
    SPECIAL,
    SPELLED,
    UNSTABLE,
    WORD,
)
from textbits.tokens.plain import Window, fold, plain_characters, plain_words


@inline
def _entry_at(data: U8, table: U32, i: int, end: int) -> int:
    return int(table[at(decode(data, i, end)[0])]) + 0 if i < end else 0


@inline
def _lower_sigma(data: U8, table: U32, start: int, i: int, end: int) -> int:
    """Unicode's Final_Sigma rule: ς after a cased letter and before none, else σ."""
    before, j = CASE_IGNORABLE, i
    while before & CASE_IGNORABLE and j > start:
        j = step_back(data, start, j)
        before = _entry_at(data, table, j, end)
    after, j = CASE_IGNORABLE, i
    while after & CASE_IGNORABLE:
        j += decode(data, j, end)[1]
        after = _entry_at(data, table, j, end)
    final = before & (CASED | CASE_IGNORABLE) == CASED and not after & CASED
    return 0x3C2 if final else 0x3C3


@inline
def _is_elision(text: U8, start: int, end: int, elisions: I64) -> bool:
    """Is the word so far among the `elisions`, a perfect hash table of packed ASCII?"""
    if end - start > 8:
        return False
    packed = 0
    for i in range(start, end):
        if text[at(i)] >= 0x80:
            return False
        packed = packed << 7 | text[at(i)] | 0x20
    return bool(elisions[at(at(packed) % at(len(elisions)))] == packed)


@kernel
def scan_words(
    data: U8,
    documents: I64,
    table: U32,
    pairs: U32,
    elisions: I64,
    text: Out[U8],
    offsets: Out[I64],
    firsts: Out[I64],
    starts: Out[I64],
    ends: Out[I64],
) -> int:
    """Cut documents into tokens, and return which of UNSTABLE and NOTED any character had.

    Token `t` is `text[offsets[t]:offsets[t + 1]]`, and document `d` has the tokens from
    `firsts[d]` up to `firsts[d + 1]`. Unless `starts` is empty, token `t` came from
    `data[starts[t]:ends[t + 1]]`. With `n` bytes of data, `text` needs 1.5 n + 4 places, and the
    arrays indexed by token n + 1.
    """
    spans = len(starts) > 0
    n = w = seen = last_end = joiners_end = 0
    window, rows, cells = Window(0, 0, False), scratch(np.uint8), scratch(np.uint32)
    for document in range(len(documents) - 1):
        firsts[document] = n
        first, end = documents[document], documents[document + 1]
        i, previous = first, 0
        while i < end:
            if not spans:
                if i >= window.end:
                    window = fold(data, i, pairs, cells, rows)
                i, n, w, previous = plain_words(
                    data, i, end, table, window, rows, text, w, offsets, n, previous
                )
                if i == end:
                    break
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            seen |= entry
            folded, kind, special = entry >> FOLD_SHIFT, entry & KIND, entry & SPECIAL
            begins = kind > previous & WORD
            if special == MARK:
                if previous & KIND:
                    entry, begins = previous, False
            elif special == SIGMA:
                folded = _lower_sigma(data, table, first, i, end)
            elif special == JOINER and previous & WORD:
                joiners_end = max(joiners_end, i)  # a run is measured once
                while _entry_at(data, table, joiners_end, end) & SPECIAL == JOINER:
                    joiners_end += decode(data, joiners_end, end)[1]
                if _entry_at(data, table, joiners_end, end) & WORD:
                    entry, kind, begins = previous, WORD, False
            elif special == APOSTROPHE:
                between = previous & _entry_at(data, table, i + size, end) & LETTER
                if between and not _is_elision(text, offsets[at(n - 1)], w, elisions):
                    entry, kind, begins = WORD, WORD, False
            offsets[at(n)] = w
            if spans:
                starts[at(n)], ends[at(n)] = i, last_end
                last_end = i + size if kind else last_end
            n += begins
            if special == SPELLED:
                while folded:
                    w += encode(folded & 0x7F, text, w)
                    folded >>= 7
            elif kind:
                w += encode(folded, text, w)
            previous = entry
            i += size
    firsts[len(documents) - 1], offsets[n] = n, w
    if spans:
        ends[n] = last_end
    return seen & (UNSTABLE | NOTED)


@kernel
def scan_characters(
    data: U8,
    documents: I64,
    table: U32,
    pairs: U32,
    points: Out[U32],
    firsts: Out[I64],
    starts: Out[I64],
    ends: Out[I64],
) -> int:
    """Like `scan_words` where each symbol is one character: write their folded code points.

    The arrays indexed by symbol need 1.5 n + 2 places.
    """
    spans = len(starts) > 0
    n = seen = 0
    last = step_back(data, 0, len(data))
    for document in range(len(documents) - 1):
        firsts[document] = n
        first, end = documents[document], documents[document + 1]
        i, after_gap = first, 0
        while i < end:
            if not spans:
                i, n = plain_characters(data, i, min(end, last), table, pairs, points, n)
                if i == end:
                    break
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            seen |= entry
            folded, special = entry >> FOLD_SHIFT, entry & SPECIAL
            kept = entry & KIND != 0
            if special:
                if special == SIGMA:
                    folded = _lower_sigma(data, table, first, i, end)
                elif special == GAP:
                    kept = n > firsts[document] and n != after_gap
                    after_gap = n + kept
                while special == SPELLED and folded >= 0x80:
                    points[at(n)] = folded & 0x7F
                    if spans:
                        starts[at(n)], ends[at(n + 1)] = i, i + size
                    n, folded = n + 1, folded >> 7
            points[at(n)] = folded
            if spans:
                starts[at(n)], ends[at(n + 1)] = i, i + size
            n += kept
            i += size
        if n == after_gap and n > firsts[document]:  # a gap at the end is between nothing
            n -= 1
    firsts[len(documents) - 1] = n
    return seen & (UNSTABLE | NOTED)
