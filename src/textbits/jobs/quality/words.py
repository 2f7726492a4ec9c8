"""Words as the published rules count them: in the Penn Treebank's manner, with punctuation.

The thresholds were tuned on such words, so no `Tokenizer` will do. Text is cut at white space into
chunks. A chunk sheds punctuation from both ends, and English clitics; what is left is cut at inner
hyphens, slashes and the like, unless it is an address. Chinese, Japanese and Thai are cut as
`tokenize` cuts them.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from textbits.core import masks
from textbits.core.arrays import I32, I64, U8, U16, U64, Out
from textbits.core.errors import TextbitsError
from textbits.core.hashing import hash_bytes
from textbits.core.intrinsics import BLOCK, at, at_least, first_bit, load64, mix
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, step_back
from textbits.tokens import unicode
from textbits.tokens.scanner import scan
from textbits.tokens.tokenizer import Tokenizer

# The classes of a character. A word has those of all its characters.
LETTER, DIGIT, UPPER, SPACE, UNSPACED, FULL_STOP, HASH, BRACE, QUOTE = (1 << i for i in range(9))
_OUTER = 1 << 9  # leaves either end of a chunk
_INNER = 1 << 10  # stands alone between a letter or digit and a letter
_ALONE = 1 << 11  # stands alone anywhere
# What comes before a word.
AFTER_SPACE, OPENS_LINE, OPENS_PARAGRAPH = (1 << i for i in range(12, 15))
DOTS = 1 << 15  # a word that starts with an ellipsis

PADDING = BLOCK  # zeros after the text, so that a block can be read from anywhere
_MOST_BYTES = 2**31 - 1
_EACH_BYTE = 0x0101010101010101
LOWER_CASE = np.uint64(0x20 * _EACH_BYTE)
_LOW_BITS, _HIGH_BITS = np.uint64(0x7F * _EACH_BYTE), np.uint64(0x80 * _EACH_BYTE)
_FROM_A, _PAST_Z = np.uint64(0x1F * _EACH_BYTE), np.uint64(0x05 * _EACH_BYTE)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_SEED, _ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1B54A32D192ED03)
_DOT, _SLASH, _COLON, _AT, _COMMA, _MINUS, _PLUS, _PERCENT, _NEWLINE, _BLANK = b"./:@,-+%\n "
_APOSTROPHE, _CURLY_APOSTROPHE, _N, _T = map(ord, "'\u2019nt")
_NO_LEXICON = 0xE80, 0x1800  # Lao, Burmese and Khmer, where a word is taken to be four letters
_ONE = np.uint64(1)


def packed(words: str) -> U64:
    """Each word of up to eight bytes, as `load64` reads it."""
    return np.array([int.from_bytes(word.encode(), "little") for word in words.split()], np.uint64)


THREE_DOTS, _ELLIPSIS = packed("... …")
_CLITICS = packed("s m d ll re ve")
_ELIDED = packed("c d j l m n s t qu")
_ABBREVIATIONS = packed(
    "Mr Mrs Ms Dr Prof St Mt Jr Gen Gov Sen Rep Rev Inc Ltd Co Corp Bros vs "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
)


class Words(NamedTuple):
    """Word `i` is `data[starts[i]:ends[i]]`. Document `d` has those from `firsts[d]` on.

    The words before `i` have `characters[i]` characters. Document `d` has `breaks[d]` line breaks.
    """

    data: U8
    starts: Out[I32]
    ends: Out[I32]
    characters: Out[I32]
    classes: Out[U16]
    hashes: Out[U64]
    firsts: Out[I64]
    breaks: Out[I64]


def cut_words(texts: Strings) -> Words:
    """The words of each text.

    >>> words = cut_words(Strings.of(["Don't (re-)read www.a-b.org/c, Mr. X..."]))
    >>> print(*(bytes(words.data[a:b]).decode() for a, b in zip(words.starts, words.ends)))
    Do n't ( re-)read www.a-b.org/c , Mr. X ...
    """
    if (size := len(texts.data)) > _MOST_BYTES:
        raise TextbitsError("A text is longer than the limit of 2 GiB. Cut it into documents.")
    data, table = np.concatenate([texts.data, np.zeros(PADDING, np.uint8)]), classes_of_characters()
    cuts = _segmented(data, texts.offsets, table)
    # Room for a word per byte is seldom needed, and so large that it is mapped anew each time.
    for room in (size // 3 + int(texts.lengths.max(initial=0)), size):
        columns = [np.empty(room + 1, kind) for kind in (*[np.int32] * 3, np.uint16, np.uint64)]
        totals = np.empty(len(texts) + 1, np.int64), np.empty(len(texts), np.int64)
        words = Words._make([data, *columns, *totals])
        if (count := _cut(texts.offsets, table, cuts, words)) >= 0:
            break
    return words._replace(
        starts=words.starts[:count],
        ends=words.ends[:count],
        characters=words.characters[: count + 1],
        classes=words.classes[:count],
        hashes=words.hashes[:count],
    )


def _segmented(data: U8, offsets: I64, table: U16) -> U8:
    """A mark at each byte where a word of Chinese, Japanese or Thai starts."""
    cuts, (starts, ends) = np.zeros(len(data), np.uint8), np.empty((2, len(data) // 3), np.int64)
    if n := _find_unspaced(data, offsets, table, starts, ends):
        runs = gather(data, starts[:n], ends[:n])
        words = scan(runs, Tokenizer.of("words").rules, spans=True)
        cuts[words.starts + (starts[:n] - runs.offsets[:-1]).repeat(np.diff(words.offsets))] = 1
    return cuts


@cache
def classes_of_characters() -> U16:
    """The classes of each code point."""
    names = ("letter", "mark", "number", "space", "unspaced", "punctuation")
    runs = np.sort(np.concatenate([[0, 0x80, 0x2190, 0x3000], *map(unicode.edges, names)]))
    letter, mark, number, space, unspaced, symbol = (unicode.within(name, runs) for name in names)
    classes = LETTER * (letter | mark) + DIGIT * number + SPACE * space + UNSPACED * unspaced
    classes += _OUTER * (symbol & (runs >= 0x80)) + _ALONE * (symbol & (runs >= 0x2190))
    table = np.repeat(classes.astype(np.uint16), np.diff(runs, append=unicode.CODE_POINTS))
    table[list(unicode.mapping("lower"))] |= UPPER
    table[0xE01:0xE4F] |= UNSPACED * (table[0xE01:0xE4F] & LETTER)  # Thai's marks too
    for flag, characters in (
        (_OUTER, "!\"#$&'()*,:;<>?[]_`{}"),
        (_INNER, "-~:<>=/\u2013\u2014"),
        (_ALONE, "…©®°™"),
        (FULL_STOP, ".!?։؟۔।॥።။。！？｡"),
        (QUOTE, "\"'\u2018\u2019“”«»"),
        (HASH, "#"),
        (BRACE, "{"),
    ):
        table[list(map(ord, characters))] |= flag
    return table


@inline
def chained(first: np.uint64, second: np.uint64) -> np.uint64:
    """The hash of one thing followed by another."""
    return np.uint64(mix(first ^ _SEED, second ^ _ODD))


@inline
def leading(data: U8, start: int, end: int) -> np.uint64:
    """The first eight bytes of a range, or all if it has fewer."""
    return np.uint64(load64(data, start) & _MASKS[at(min(end - start, 8))])


@inline
def _has_lexicon(point: int, classes: int) -> bool:
    return classes & UNSPACED != 0 and not _NO_LEXICON[0] <= point < _NO_LEXICON[1]


@kernel
def _find_unspaced(data: U8, offsets: I64, table: U16, starts: Out[I64], ends: Out[I64]) -> int:
    """The runs of Chinese, Japanese and Thai. Each of their characters has three bytes or four."""
    n = 0
    for document in range(len(offsets) - 1):
        i, end, after_run = offsets[document], offsets[document + 1], -1
        while i < end:
            if data[at(i)] < 0xE0:
                i += first_bit(at_least(data, i, 0xE0))
                continue
            point, width = decode(data, i, end)
            if _has_lexicon(point, table[at(point)]):
                if i != after_run:
                    starts[at(n)], n = i, n + 1
                ends[at(n - 1)] = after_run = i + width
            i += width
    return n


@inline
def _is_among(word: np.uint64, listed: U64) -> bool:
    found = False
    for i in range(len(listed)):
        found |= listed[i] == word
    return found


@inline
def _after_letters(data: U8, i: int, end: int) -> int:
    """Where a run of ASCII letters ends. Eight bytes are tested at once."""
    while i < end:
        block = load64(data, i)
        folded = (block | LOWER_CASE) & _LOW_BITS
        letters = (folded + _FROM_A) & ~(folded + _PAST_Z) & ~block
        run = first_bit(~letters & _HIGH_BITS) >> 3
        i += run
        if run < 8:
            break
    return min(i, end)


@inline
def _class_at(data: U8, table: U16, i: int, end: int) -> int:
    return int(table[at(decode(data, i, end)[0])] + 0) if i < end else 0


@inline
def _class_before(data: U8, table: U16, start: int, i: int) -> int:
    return _class_at(data, table, step_back(data, start, i), i) if i > start else 0


@inline
def _after_dots(data: U8, i: int, end: int) -> int:
    while i < end and data[at(i)] == _DOT:
        i += 1
    return i


@inline
def _after_prefix(data: U8, table: U16, start: int, end: int) -> int:
    """Where the punctuation that opens a chunk ends: at `start`, if there is none."""
    point, width = decode(data, start, end)
    if table[at(point)] & _OUTER:
        return start + width
    if point == _PLUS and not _class_at(data, table, start + 1, end) & DIGIT:
        return start + 1
    dots = _after_dots(data, start, end)
    return dots if dots > start + 1 else start


@inline
def _before_suffix(data: U8, table: U16, start: int, end: int) -> int:
    """Where the punctuation that closes a chunk starts: at `end`, if there is none."""
    last = step_back(data, start, end)
    point = decode(data, last, end)[0]
    before = _class_before(data, table, start, last)
    if table[at(point)] & _OUTER or (before & DIGIT and (point == _PERCENT or point == _PLUS)):  # noqa: SIM109
        return last
    if point != _DOT:
        return end
    while last > start and data[at(last - 1)] == _DOT:
        last -= 1
    if last == end - 1 and before & LETTER:
        is_initial = last == start + 1 or data[at(last - 2)] == _DOT
        if is_initial or _is_among(leading(data, start, last), _ABBREVIATIONS):
            return end
    return last


@inline
def _is_address(data: U8, start: int, end: int) -> bool:
    """Has it a scheme or an @, or a domain's ending before any slash?"""
    for i in range(start + 1, end - 2):
        byte = data[at(i)]
        if byte == _SLASH:
            return bool(data[at(i - 1)] == _COLON and data[at(i + 1)] == _SLASH)
        if byte == _AT or (byte == _DOT and min(data[at(i + 1)], data[at(i + 2)]) >= ord("a")):
            return True
    return False


@inline
def _cut_at_apostrophe(data: U8, start: int, i: int, after: int, end: int, cuts: U8) -> None:
    rest = leading(data, after, end) | (LOWER_CASE & _MASKS[at(min(end - after, 8))])
    if _is_among(rest, _CLITICS):
        cuts[at(i)] = 1
    elif rest == at(_T) and data[at(i - 1)] | 0x20 == _N:
        cuts[at(i - 1)] = 1
    elif _is_among(leading(data, start, i) | at(0x20), _ELIDED):
        cuts[at(after)] = 1


@inline
def _cut_within(data: U8, table: U16, start: int, end: int, cuts: U8) -> None:
    i, before, run = start, 0, 0
    while i < end:
        point, width = decode(data, i, end)
        own, after = table[at(point)] + 0, i + width
        if own & UNSPACED or before & UNSPACED:
            if not own & before & UNSPACED or (run >= 4 and not _has_lexicon(point, own)):
                cuts[at(i)], run = 1, 0
            run += 1
        if not own & (LETTER | DIGIT):
            following = _class_at(data, table, after, end)
            alone = own & _ALONE != 0
            if point == _DOT:
                after = _after_dots(data, i, end)
                ends_sentence = before & (LETTER | QUOTE) and not before & UPPER
                alone = after > i + 1 or bool(ends_sentence and following & (UPPER | QUOTE))
            elif point == _COMMA:
                alone = before & following & LETTER != 0
            elif point == _APOSTROPHE or point == _CURLY_APOSTROPHE:  # noqa: SIM109
                if i > start:
                    _cut_at_apostrophe(data, start, i, after, end, cuts)
            elif own & _INNER and before & (LETTER | DIGIT):
                is_range = point == _MINUS and before & following & DIGIT != 0
                alone = is_range or following & LETTER != 0
            if alone:
                cuts[at(i)] = cuts[at(after)] = 1
        i, before = after, own


@inline
def _cut_chunk(data: U8, table: U16, start: int, end: int, cuts: U8) -> None:
    """Mark in `cuts` each byte of a chunk at which a word starts."""
    while start < end:
        after = _after_prefix(data, table, start, end)
        if after == start:
            break
        start = after
        cuts[at(start)] = 1
    while start < end:
        before = _before_suffix(data, table, start, end)
        if before == end:
            break
        end = before
        cuts[at(end)] = 1
    if _after_letters(data, start, end) < end:
        is_unspaced = _class_at(data, table, start, end) & UNSPACED
        if is_unspaced or not _is_address(data, start, end):
            _cut_within(data, table, start, end, cuts)


@inline
def _add(words: Words, n: int, start: int, end: int, characters: int, classes: int) -> None:
    words.starts[at(n)], words.ends[at(n)] = start, end
    words.characters[at(n + 1)] = words.characters[at(n)] + characters
    words.classes[at(n)] = classes
    words.hashes[at(n)] = hash_bytes(words.data, start, end, 0)


@inline
def _after_gap(place: int, is_break: bool) -> int:
    return place | is_break * (OPENS_LINE | (place & OPENS_LINE != 0) * OPENS_PARAGRAPH)


@inline
def _add_plain(
    words: Words, table: U16, i: int, end: int, n: int, place: int
) -> tuple[int, int, int, int]:
    """Most chunks are ASCII letters and digits, with at most one sign after them.

    Add those that follow in the block from `i` on. Return the new `i`, `n` and `place`, and the
    line breaks that were passed.
    """
    data, base, breaks = words.data, i, 0
    letters, digits = at(masks.ascii_letters(data, i)), at(masks.digits(data, i))
    gaps = at(masks.equal(data, i, _BLANK) | masks.equal(data, i, _NEWLINE))
    signs = ~(letters | digits)
    gaps &= at(masks.first_bytes(end - i))
    while gaps:
        stop = base + first_bit(gaps)
        chunk = (_ONE << at(stop - base)) - (_ONE << at(i - base))
        last = stop
        if signs & chunk:
            last = stop - 1
            if signs & chunk != _ONE << at(last - base) or table[data[at(last)]] & SPACE:
                break
            if last > i and _before_suffix(data, table, i, stop) != last:
                break
        if last > i:
            classes = LETTER * (letters & chunk != 0) | DIGIT * (digits & chunk != 0)
            _add(words, n, i, last, last - i, classes | place)
            n, place = n + 1, 0
        if last < stop:
            _add(words, n, last, stop, 1, table[data[at(last)]] | place)
            n, place = n + 1, 0
        is_break = data[at(stop)] == _NEWLINE
        place, breaks = _after_gap(place | AFTER_SPACE, is_break), breaks + is_break
        i, gaps = stop + 1, gaps & (gaps - _ONE)
    return i, n, place, breaks


@kernel
def _cut(offsets: I64, table: U16, cuts: Out[U8], words: Words) -> int:
    """The number of words, or -1 if there may be no room for them."""
    data, n = words.data, 0
    words.characters[0] = words.firsts[0] = 0
    for document in range(len(offsets) - 1):
        i, end = offsets[document], offsets[document + 1]
        if n + end - i >= len(words.starts):
            return -1
        breaks, place = 0, AFTER_SPACE | OPENS_LINE | OPENS_PARAGRAPH
        while i < end:
            stop, n, place, passed = _add_plain(words, table, i, end, n, place)
            if stop > i:
                i, breaks = stop, breaks + passed
                continue
            stop = _after_letters(data, i, end)
            while stop < end:
                point, width = decode(data, stop, end)
                if table[at(point)] & SPACE:
                    break
                stop += width
            if stop == i:
                i += decode(data, i, end)[1]
                continue
            _cut_chunk(data, table, i, stop, cuts)
            while i < stop:
                start, characters, classes = i, 0, place
                while i == start or (i < stop and not cuts[at(i)]):
                    point, width = decode(data, i, stop)
                    i, characters, classes = i + width, characters + 1, classes | table[at(point)]
                opening = leading(data, start, min(start + 3, i))
                classes |= DOTS * ((opening == THREE_DOTS) | (opening == _ELLIPSIS))
                _add(words, n, start, i, characters, classes)
                n, place = n + 1, 0
            place = AFTER_SPACE
        words.firsts[document + 1], words.breaks[document] = n, breaks
    return n
