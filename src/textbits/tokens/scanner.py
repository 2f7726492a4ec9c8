"""The scanner: UTF-8 in, folded tokens out, as a character table directs.

Its loops know every rule, and hand each run of ordinary characters to `fast_scan`.
"""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import at, scratch
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import count_characters
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, encode, step_back
from textbits.tokens.fast_scan import Stretch, fold, plain_characters, plain_words
from textbits.tokens.normalise import normalise
from textbits.tokens.rules import (
    APOSTROPHE,
    BEFORE_VOWEL,
    CASE_IGNORABLE,
    CASED,
    FOLD_SHIFT,
    GAP,
    HYPHEN,
    JOINER,
    KIND,
    LETTER,
    MARK,
    SIGMA,
    SPECIAL,
    SPELLED,
    UNSPACED,
    UNSTABLE,
    WORD,
    Rules,
)
from textbits.tokens.segmentation import AFTER_SPACE, LINK_SHIFT, OPENS, TOUCHES, join_words

Tokens = TypeVar("Tokens")

NO_SPANS = np.empty(0, np.int64)

_VOWELS = sum(1 << ord(letter) % 32 for letter in "aehiou")  # a bit for each, in either case
WRAPPED_BYTES = 60  # 20 Chinese characters: more than a word of a list, or a line of verse


@dataclass(slots=True)
class Scanned(Generic[Tokens]):
    """The tokens of some documents: document `d` has those from `offsets[d]` to `offsets[d + 1]`.

    If spans were asked for, token `t` came from the bytes `starts[t]` to `ends[t]` of the
    documents' data; `character_places` turns those into places in a Python string.
    """

    tokens: Tokens
    offsets: I64
    starts: I64
    ends: I64


def scan(
    texts: Strings, rules: Rules, spans: bool = False, spare: I64 = NO_SPANS
) -> Scanned[Strings] | Scanned[U32]:
    """Cut texts into words, or into code points if the rules go by character.

    The words' offsets go into a `spare` array, if it is longer than the texts have bytes.
    """
    scanned, seen = _scan_as_is(texts, rules, spans, spare)
    if rewritten := normalise(texts, rules) if seen & UNSTABLE else None:
        del scanned
        scanned, seen = _scan_as_is(rewritten.texts, rules, spans, spare)
    if seen & UNSPACED and isinstance(scanned.tokens, Strings):
        scanned = _segmented(scanned.tokens, scanned)
    if rewritten and spans:
        starts = rewritten.original_starts(scanned.starts)
        return replace(scanned, starts=starts, ends=rewritten.original_ends(scanned.ends))
    return scanned


def has_unspaced(texts: Strings, rules: Rules) -> bool:
    """Is there a character that these rules would join into words?"""
    return bool(_scan_as_is(texts, rules, spans=False)[1] & UNSPACED)


def character_places(data: U8, places: I64) -> I64:
    """Turn byte offsets into `data` into numbers of characters. It is quickest if they rise."""
    found = np.empty(places.size, np.int64)
    count_characters(data, np.zeros(len(found), np.int64), places.ravel(), found)
    return found.reshape(places.shape)


def characters(points: U32) -> Strings:
    """One string per code point."""
    data, offsets = np.empty(4 * len(points), np.uint8), np.zeros(len(points) + 1, np.int64)
    _encode_each(points, data, offsets)
    return Strings(data[: offsets[-1]], offsets)


def _scan_as_is(
    texts: Strings, rules: Rules, spans: bool, spare: I64 = NO_SPANS
) -> tuple[Scanned[Strings] | Scanned[U32], int]:
    room = len(texts.data) * 3 // 2 + 4  # only the part that is written takes up memory
    firsts = np.empty(len(texts.offsets), np.int64)
    starts, ends = np.empty((2, room), np.int64) if spans else (NO_SPANS, NO_SPANS)
    source = texts.data, texts.offsets, rules.table, rules.pairs
    if rules.by_character:
        points = np.empty(room, np.uint32)
        seen = scan_characters(*source, points, firsts, starts, ends)
        n = firsts[-1]
        return Scanned(points[:n], firsts, starts[:n], ends[1 : n + 1]), seen
    text = np.empty(room, np.uint8)
    offsets = spare if len(spare) > len(texts.data) else np.empty(len(texts.data) + 1, np.int64)
    seen = scan_words(*source, rules.elisions, text, offsets, firsts, starts, ends)
    n = firsts[-1]
    words = Strings(text[: offsets[n]], offsets[: n + 1])
    return Scanned(words, firsts, starts[:n], ends[1 : n + 1]), seen


def _segmented(tokens: Strings, scanned: Scanned[Any]) -> Scanned[Strings]:
    """The words that the scanned characters make. This uses up their arrays."""
    firsts, starts, ends = scanned.offsets, scanned.starts, scanned.ends
    join_words(tokens.data, tokens.offsets, firsts, starts, ends)
    n = firsts[-1]
    return Scanned(Strings(tokens.data, tokens.offsets[: n + 1]), firsts, starts[:n], ends[:n])


@kernel
def _encode_each(points: U32, data: Out[U8], offsets: Out[I64]) -> None:
    for i in range(len(points)):
        offsets[i + 1] = offsets[i] + encode(points[i] + 0, data, offsets[i])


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
def _is_elision(text: U8, start: int, end: int, following: int, elisions: I64) -> bool:
    """Is the word so far among the `elisions`, a perfect hash table of packed ASCII?

    `following` is the letter after the apostrophe. One that is not ASCII is taken for a vowel.
    """
    if end - start > 8:
        return False
    packed = 0
    for i in range(start, end):
        if text[at(i)] >= 0x80:
            return False
        packed = packed << 7 | text[at(i)] | 0x20
    if elisions[at(at(packed) % at(len(elisions)))] == packed:
        return True
    packed |= BEFORE_VOWEL
    vowel = following >= 0x80 or _VOWELS >> (following & 31) & 1 != 0
    return vowel and bool(elisions[at(at(packed) % at(len(elisions)))] == packed)


@inline
def is_wrap(data: U8, first: int, i: int) -> bool:
    """Is byte `i` the line feed after a long line of Chinese or Japanese with no space?"""
    if i - first < WRAPPED_BYTES or data[at(i)] != 0x0A:
        return False
    stop = i - (data[at(i - 1)] == 0x0D)
    if stop - first < WRAPPED_BYTES:
        return False
    solid = 0x3040 <= decode(data, step_back(data, first, stop), stop)[0] <= 0x9FFF
    for j in range(stop - WRAPPED_BYTES, stop):
        solid &= data[at(j)] > 0x20
    return bool(solid)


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
    """Cut documents into tokens, and return those of UNSTABLE and UNSPACED that a character had.

    Token `t` is `text[offsets[t]:offsets[t + 1]]`, and document `d` has the tokens from
    `firsts[d]` up to `firsts[d + 1]`. Token `t` came from `data[starts[t]:ends[t + 1]]`; either
    array may be empty, and `ends` is slow to fill. With `n` bytes of data, `text` needs 1.5 n + 4
    places, and the arrays indexed by token n + 1. After UNSPACED, the offsets are only fit for
    `join_words`.
    """
    spans = len(ends) > 0
    n = w = seen = last_end = joiners_end = 0
    stretch, rows, cells = Stretch(0, 0, False), scratch(np.uint8), scratch(np.uint32)
    for document in range(len(documents) - 1):
        firsts[document] = n
        first, end = documents[document], documents[document + 1]
        i, previous, unspaced_end = first, 0, first - 2
        while i < end:
            if not spans and i != unspaced_end:
                if i >= stretch.end:
                    stretch = fold(data, i, pairs, cells, rows)
                i, n, w, previous = plain_words(
                    data, i, end, table, stretch, rows, text, w, offsets, starts, n, previous
                )
                if i == end:
                    break
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            seen |= entry
            folded, kind, special = entry >> FOLD_SHIFT, entry & KIND, entry & SPECIAL
            begins = kind > (previous & WORD)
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
                after = _entry_at(data, table, i + size, end)
                if previous & after & LETTER and not _is_elision(
                    text, offsets[at(n - 1)], w, after >> FOLD_SHIFT, elisions
                ):
                    entry, kind, begins = WORD, WORD, False
            elif special == HYPHEN and previous & _entry_at(data, table, i + size, end) & WORD:
                entry, kind, begins = WORD, WORD, False
            offsets[at(n)] = w
            if entry & UNSPACED:
                spaced = i == unspaced_end + 1 and data[at(i - 1)] == 0x20
                gap = i - unspaced_end
                touches = gap == 0 or (gap <= 2 and is_wrap(data, first, i - 1))
                link = TOUCHES if touches else AFTER_SPACE if spaced else OPENS
                offsets[at(n)], unspaced_end = w | link << LINK_SHIFT, i + size
            if len(starts):
                starts[at(n)] = i
            if spans:
                ends[at(n)] = last_end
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
    return seen & (UNSTABLE | UNSPACED)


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
    return seen & UNSTABLE
