"""Words with signs in them, such as `C++` and `Wi-Fi`, which a character table cannot tell.

Before a text is scanned, each sign that belongs to its word is replaced by a control character,
which the index's table turns back into that sign. And each hyphenated word is written once more,
joined, after the text. So `Wi-Fi` gives `wi`, `fi` and `-wifi`, and no token of the text moves.
"""

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import BLOCK, at, at_least, first_bit, scratch
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, step_back
from textbits.tokens.rules import FOLD_SHIFT, LETTER, SPELLED, WORD

JOINED = "-"  # starts a hyphenated word that is written joined
SIGNS = r"\x01-\x04+#\u2010\u2011\-"  # as a class of `re`: a text with none is left as it is

_PLUS, _SHARP, _HYPHEN, _SPACE = b"+#- "
_OWN_PLUS, _OWN_SHARP, _OWN_PLUSES, _OWN_HYPHEN = range(1, 5)
_AT_ONCE = 1 << 12  # bytes
_LONGEST, _MOST_HYPHENS = 48, 3  # of a word to join; beyond that it is an address or a code


def add_signs(table: U32) -> None:
    """Make the control characters of a scanner's table stand for the signs."""
    for own, sign in ((_OWN_PLUS, _PLUS), (_OWN_SHARP, _SHARP), (_OWN_HYPHEN, _HYPHEN)):
        table[own] = sign << FOLD_SHIFT | WORD
    table[_OWN_PLUSES] = (_PLUS << 7 | _PLUS) << FOLD_SHIFT | WORD | SPELLED


def with_compounds(texts: Strings, table: U32, join: bool = True) -> Strings:
    """The texts as the index's table is to scan them. Unless `join`, they keep their sizes."""
    signs = np.empty(len(texts.data), np.int64)  # only the part that is written takes up memory
    if not (found := _find_signs(texts.data, signs)):
        return texts
    data, offsets = np.empty(3 * len(texts.data), np.uint8), np.empty_like(texts.offsets)
    _rewrite(texts.data, texts.offsets, signs[:found], table, join, data, offsets)
    return Strings(data[: offsets[-1]], offsets)


@kernel
def _find_signs(data: U8, signs: Out[I64]) -> int:
    """Where a sign may be. The bytes 90 and 91 end Unicode's two hyphens."""
    n, flags = 0, scratch(np.uint8)
    for first in range(0, len(data), _AT_ONCE):
        size = min(_AT_ONCE, len(data) - first)
        for i in range(size):
            byte = data[at(first + i)]
            is_sign = (byte == _HYPHEN) | (byte == _PLUS) | (byte == _SHARP) | (byte & 0xFE == 0x90)
            flags[i] = is_sign | (byte <= _OWN_HYPHEN)
        flags[size : size + BLOCK] = 0
        for block in range(0, size, BLOCK):
            found, start = np.int64(at_least(flags, block, np.uint8(1))), first + block
            while found:
                signs[at(n)], n, found = start + first_bit(found), n + 1, found & (found - 1)
    return n


@kernel
def _rewrite(
    data: U8, offsets: I64, signs: I64, table: U32, join: bool, out: Out[U8], edges: Out[I64]
) -> None:
    s = w = edges[0] = 0
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        shift, done = w - start, start
        for i in range(start, end):
            out[at(i + shift)] = data[at(i)]
        w = end + shift
        while s < len(signs) and signs[s] < end:
            i, s = signs[s], s + 1
            if data[i] <= _OWN_HYPHEN:
                out[i + shift] = _SPACE
            elif data[i] == _PLUS or data[i] == _SHARP:
                _keep_sign(data, start, i, end, table, out[i + shift :])
            elif join and i >= done:
                hyphen = step_back(data, start, i + 1)
                if _hyphen_size(data, hyphen, end, table):
                    done, w = _join(data, start, hyphen, end, table, out, w)
        edges[text + 1] = w


@inline
def _flags(data: U8, start: int, i: int, end: int, table: U32) -> int:
    """Those of the character that starts at `i`, if it is in the text."""
    if not start <= i < end or data[at(i)] <= _OWN_HYPHEN:
        return 0
    return int(table[at(decode(data, i, end)[0])]) + 0


@inline
def _keep_sign(data: U8, start: int, i: int, end: int, table: U32, out: U8) -> None:
    """`++` belongs to any word that it ends, and `+` or `#` to a word of one letter."""
    if i == start or data[i - 1] >= 0x80 or not table[data[i - 1]] & LETTER:
        return
    doubled = data[i] == _PLUS and i + 1 < end and data[i + 1] == _PLUS
    after = _flags(data, start, i + 1 + doubled, end, table)
    if doubled and not after & WORD:
        out[0] = out[1] = _OWN_PLUS
    elif doubled and not after & LETTER:  # C++17 is two words
        out[0], out[1] = _OWN_PLUSES, _SPACE
    elif not doubled and not after & WORD:
        before = step_back(data, start, i - 1) if i - 1 > start else -1
        if not _flags(data, start, before, end, table) & WORD:
            out[0] = _OWN_PLUS if data[i] == _PLUS else _OWN_SHARP


@inline
def _hyphen_size(data: U8, i: int, end: int, table: U32) -> int:
    """The bytes of the hyphen at `i`, if there is one and a word follows it."""
    point, size = decode(data, i, end)
    is_hyphen = point == _HYPHEN or point & -2 == 0x2010
    return size if is_hyphen and _flags(data, i, i + size, end, table) & WORD else 0


@inline
def _join(data: U8, start: int, i: int, end: int, table: U32, out: U8, w: int) -> tuple[int, int]:
    """Write the word whose first hyphen is at `i`. Returns where it ends, and the new `w`."""
    hyphen = i
    while i > start and _flags(data, start, step_back(data, start, i), end, table) & WORD:
        i = step_back(data, start, i)
    if i == hyphen:
        return i, w
    out[at(w)], out[at(w + 1)] = _SPACE, _OWN_HYPHEN
    size, hyphens, seen = 2, 0, 0
    while i < end:
        flags, skipped = _flags(data, start, i, end, table), _hyphen_size(data, i, end, table)
        if flags & WORD:
            for _ in range(decode(data, i, end)[1]):
                out[at(w + size)], size, i = data[at(i)], size + 1, i + 1
            seen |= flags
        elif skipped:
            i, hyphens = i + skipped, hyphens + 1
        else:
            break
    return i, w + size * (seen & LETTER != 0 and size <= _LONGEST and hyphens <= _MOST_HYPHENS)
