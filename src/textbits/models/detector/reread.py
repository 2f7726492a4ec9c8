"""A closer reading of a text's words, for when a sample of them has not settled its language.

- A stretched word, such as "thanksss", is shortened to one that the tables hold.
- A digit that stands for a letter, as in Arabic typed in Latin letters, becomes DIGIT_LETTER.
- Two Han characters become one word if the tables hold that.
- A word gets a *discount*, the number of times that its evidence is halved. Names are discounted,
  as they turn up in every language, and so is each kana after the first of a run.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import BLOCK, at, between, copy_block, recurs
from textbits.core.jit import inline, kernel
from textbits.core.masks import ascii_letters, digits, equal, first_bytes
from textbits.core.utf8 import decode, encode
from textbits.models.detector.model import (
    FIRST_GROUP,
    Tables,
    find_common,
    find_listed,
    layout_of,
    word_hash,
)
from textbits.models.detector.prepare import has_digit, is_ascii_letter
from textbits.models.detector.scripts import HAN, NO_SCRIPT, script_at
from textbits.tokens.rules import FOLD_SHIFT

DIGIT_LETTER = "ʕ"
LETTER_DIGITS = "23579"

# Discounts. The last is for a word that is one letter over and over.
_FIRST_OF_NAME, _WITH_DIGIT, _REST_OF_NAME, _REST_OF_KANA, _NO_EVIDENCE = 1, 1, 2, 3, 7
_LONGEST_PARTICLE = 3  # bytes in a word such as "de" or "van", inside a name
_DIGIT_LETTER = ord(DIGIT_LETTER)
_INNER_DIGITS, _OPENING_DIGITS = (sum(1 << int(d) for d in each) for each in (LETTER_DIGITS, "379"))
_LONGEST_NAME = 4  # more capitalised words in a row are a title
_LONGEST_ACRONYM = 5
_KANA = 0x3040, 0x3100
_LOWER_CASE_THAT_FOLDS = np.array(list(map(ord, "ışţſß")))


class Tokens(NamedTuple):
    """What the scanner found: token `i` is `text[offsets[i]:offsets[i + 1]]`, from `starts[i]`."""

    text: Out[U8]
    offsets: Out[I64]
    starts: Out[I64]


class Reread(NamedTuple):
    """Word `i` is `text[offsets[i]:offsets[i + 1]]`, and opens with the token `firsts[i]`."""

    text: Out[U8]
    offsets: Out[I64]
    discounts: Out[I64]
    firsts: Out[I64]


@inline
def may_differ(text: U8, size: int) -> bool:
    """Could `reread` change a padded text? It looks for capitals, digits, runs and Han."""
    found = int(size > 0 and text[0] >= 0xE3) + 0
    for i in range(0, size, BLOCK):
        # The first character has a capital in any case, and may take two bytes.
        capitals = equal(text, i, 0xC3) & between(text, i + 1, 0, 0x9E)
        capitals |= equal(text, i, 0xD0) & between(text, i + 1, 0, 0xAF)
        pairs = capitals & ~first_bytes(1 - i) | between(text, i + 1, ord("A"), ord("Z"))
        pairs |= between(text, i + 1, 0xCE, 0xCF) | between(text, i + 1, 0xD2, 0xD4)
        pairs |= between(text, i + 1, 0xE3, 0xE9) | digits(text, i) & ascii_letters(text, i + 1)
        runs = recurs(text, i, 1) & recurs(text, i, 2) & ascii_letters(text, i)
        cyrillic_runs = recurs(text, i, 2) & recurs(text, i, 4) & between(text, i + 3, 0xD0, 0xD1)
        found |= pairs & first_bytes(size - 1 - i) | runs & first_bytes(size - 2 - i)
        found |= cyrillic_runs & first_bytes(size - 4 - i)
    return found != 0


@kernel
def reread(source: U8, tokens: Tokens, table: U32, tables: Tables, words: Reread) -> int:
    """Write the words of the tokens that were scanned from `source`, and return their number.

    `tokens.text` is padded, and `words.text` needs 1.5 times the tokens' bytes and the padding.
    """
    i = n = written = 0
    size = len(tokens.starts)
    _discount_names(source, tokens, table, words.discounts)
    after_kana = False
    while i < size:
        start, end = tokens.offsets[at(i)], tokens.offsets[at(i + 1)]
        script, discount = script_at(tokens.text, start, end), words.discounts[at(i)]
        words.offsets[at(n)], words.firsts[at(n)] = written, i
        is_kana = _KANA[0] <= decode(tokens.text, start, end)[0] < _KANA[1]
        if is_kana and after_kana:
            discount = _REST_OF_KANA
        if script == HAN and i + 1 < size and _is_pair(tokens, i, tables):
            i, end = i + 1, tokens.offsets[at(i + 2)]
        word, out = tokens.text[start:end], words.text[at(written) :]
        length = len(word)
        is_odd = _copy(tokens.text, start, end, out)
        is_numbered = is_odd and has_digit(tokens.text, start, end)
        if is_numbered and _has_letter_digits(word, source[tokens.starts[at(i)] :]):
            length, discount = _with_digit_letters(word, out), _WITH_DIGIT
        elif is_odd and script not in (HAN, NO_SCRIPT):
            length = _unstretched(word, script, tables, out)
            discount = _NO_EVIDENCE if _is_one_run(word) else discount
        words.discounts[at(n)], written = discount, written + length
        i, n, after_kana = i + 1, n + 1, is_kana
    words.offsets[at(n)], words.firsts[at(n)] = written, size
    return n


@inline
def _copy(text: U8, start: int, end: int, out: U8) -> bool:
    """Copy a word, and return whether it may have a digit, or a letter three times in a row."""
    odd = 0
    for i in range(start, end, BLOCK):
        copy_block(text, i, out, i - start)
        odd |= equal(text, i, ord("0")) & first_bytes(end - i)
        odd |= recurs(text, i, 1) & recurs(text, i, 2) & first_bytes(end - 2 - i)
        wide = recurs(text, i, 2) & recurs(text, i, 4) & recurs(text, i + 1, 2)
        odd |= wide & recurs(text, i + 1, 4) & first_bytes(end - 5 - i)
    return odd != 0


@inline
def _discount_names(source: U8, tokens: Tokens, table: U32, discounts: I64) -> None:
    """Write each token's discount. The first has a capital in any case, so it is no name."""
    run, discounts[0] = 0, 0  # the capitalised words in a row, with any particles between them
    for i in range(1, len(tokens.starts)):
        size = tokens.offsets[at(i + 1)] - tokens.offsets[at(i)]
        if not _is_capitalised(source, tokens.starts[at(i)], size, table, run > 0):
            run, discounts[at(i)] = 0, 0
            continue
        is_short = tokens.offsets[at(i)] - tokens.offsets[at(i - 1)] <= _LONGEST_PARTICLE
        if not run and i > 2 and is_short and discounts[at(i - 2)] == _FIRST_OF_NAME:
            run, discounts[at(i - 1)] = 2, _REST_OF_NAME
        run += 1
        discounts[at(i)] = _REST_OF_NAME if run > 1 else _FIRST_OF_NAME
        if run > _LONGEST_NAME:
            for j in range(i - _LONGEST_NAME, i + 1):
                discounts[at(j)] = 0


@inline
def _has_letter_digits(word: U8, source: U8) -> bool:
    """Is it like "7abibi" or "ta3mel": three small letters or more, and one after each digit?"""
    if len(word) > len(source):
        return False
    letters = 0
    for i in range(len(word)):
        byte, allowed = source[at(i)], _INNER_DIGITS if i else _OPENING_DIGITS
        if is_ascii_letter(byte) and (byte >= ord("a") or i == 0):
            letters += 1
        elif (
            not (ord("0") <= byte <= ord("9") and allowed >> (byte - ord("0")) & 1)
            or i + 1 == len(word)
            or not is_ascii_letter(source[at(i + 1)])
        ):
            return False
    return letters >= 3


@inline
def _with_digit_letters(word: U8, out: U8) -> int:
    written = 0
    for byte in word:
        written += encode(byte + 0 if is_ascii_letter(byte) else _DIGIT_LETTER, out, written)
    return written


@inline
def _is_one_run(word: U8) -> bool:
    size = decode(word, 0, len(word))[1]
    i = size
    while i < len(word) and word[at(i)] == word[at(i - size)]:
        i += 1
    return i == len(word) and i >= 3 * size


@inline
def _is_capitalised(source: U8, i: int, size: int, table: U32, in_name: bool) -> bool:
    """Is the word of `size` bytes like Anna or iPhone; or, within a name, like OLED?"""
    first, width = decode(source, i, len(source))
    if size <= width or i + width >= len(source):
        return False
    opens, goes_on = (
        _is_capital(first, table),
        _is_capital(decode(source, i + width, len(source))[0], table),
    )
    return opens != goes_on or (opens and in_name and size <= _LONGEST_ACRONYM)


@inline
def _is_capital(point: int, table: U32) -> bool:
    found = point >= 0x41 and point < 0x530 and table[at(point)] >> FOLD_SHIFT > 0x60
    found &= table[at(point)] >> FOLD_SHIFT != point
    for other in _LOWER_CASE_THAT_FOLDS:
        found &= point != other
    return bool(found)


@inline
def _is_pair(tokens: Tokens, i: int, tables: Tables) -> bool:
    group = tables.scripts[HAN, FIRST_GROUP]
    adjacent = tokens.starts[at(i + 1)] - tokens.starts[at(i)] == 3
    if not adjacent or group < 0 or not layout_of(tables, group).pairs:
        return False
    start, middle, end = tokens.offsets[at(i)], tokens.offsets[at(i + 1)], tokens.offsets[at(i + 2)]
    return script_at(tokens.text, middle, end) == HAN and _is_held(
        tokens.text, start, end, group, tables
    )


@inline
def _is_held(text: U8, start: int, end: int, group: int, tables: Tables) -> bool:
    hashed, layout = word_hash(text, start, end), layout_of(tables, group)
    common = find_common(tables.keys, layout, hashed) >= 0
    return common or find_listed(tables.keys, layout, hashed)[1] != 0


@inline
def _unstretched(word: U8, script: int, tables: Tables, out: U8) -> int:
    """Write the word, with long runs of a letter cut to make a known word, or else to two."""
    group, size = tables.scripts[at(script), FIRST_GROUP], _with_runs_of(word, 2, out)
    if size == len(word):
        return size
    # A last letter that is drawn out was seldom a double one.
    likelier = 1 if word[len(word) - 1] == word[len(word) - 2] else 2
    for longest in (len(word), likelier, 3 - likelier):
        size = _with_runs_of(word, longest, out)
        if group < 0 or _is_held(out, 0, size, group, tables):
            return size
    return _with_runs_of(word, 2, out)


@inline
def _with_runs_of(word: U8, longest: int, out: U8) -> int:
    """Write the word, with each run of three or more of a letter cut to `longest`."""
    i = written = 0
    while i < len(word):
        point, size = decode(word, i, len(word))
        end = i + size
        while end < len(word) and decode(word, end, len(word))[0] == point:
            end += size
        stop = min(end, i + size * longest) if end - i >= 3 * size else end
        for j in range(i, min(stop, len(word))):
            out[at(written)] = word[at(j)]
            written += 1
        i = end
    return written
