"""How the detector reads a text, be it to predict, to explain or to train: see `prepare`.

The sections are the character table, which folds words; cleaning; and excerpts of long texts.
"""

import unicodedata
from dataclasses import replace
from functools import cache
from html.entities import html5
from itertools import product
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import BLOCK, at, between, copy, first_bit, load16
from textbits.core.jit import inline, kernel
from textbits.core.masks import (
    PADDING,
    ascii_letters,
    digits,
    equal,
    first_bytes,
    padded,
)
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, encode
from textbits.models.detector.scripts import script_at
from textbits.tokens import unicode
from textbits.tokens.disguises import unmask
from textbits.tokens.normalise import Rewritten, normalise
from textbits.tokens.rules import (
    FLAGS,
    FOLD_SHIFT,
    KIND,
    MARK,
    SOFT_HYPHEN,
    SPECIAL,
    SPELLED,
    UNSTABLE,
    WORD,
    Rules,
    rules_for,
)


class Prepared(NamedTuple):
    """Texts that are ready for the scanner. Only unmasking and normalising move their bytes."""

    texts: Strings
    unmasked: I64  # where each byte was before that step; empty if none moved, or nobody asked
    normalised: Rewritten | None

    def original_spans(self, starts: I64, ends: I64) -> tuple[I64, I64]:
        """Where these ranges of bytes were before the texts were prepared."""
        if self.normalised is not None:
            starts, ends = (
                self.normalised.original_starts(starts),
                self.normalised.original_ends(ends),
            )
        return (
            (self.unmasked[starts], self.unmasked[ends]) if len(self.unmasked) else (starts, ends)
        )


def prepare(texts: Strings, spans: bool = False) -> Prepared:
    r"""Clean the texts, undo look-alike letters, and normalise as the `words` tokenizer does.

    Most texts need only the first step, so the kernel of `predict` calls `clean` by itself, and
    sends the others here.

    >>> page = Strings.of(["<b>Merci</b> @you, www.example.com/a?b=c cafe\u0301"])
    >>> prepare(page).texts[0].split()
    ['Merci', ',', 'café']
    """
    plain, _, places = unmask(cleaned(texts), spans)
    normalised = normalise(plain, rules())
    return Prepared(normalised.texts if normalised else plain, places, normalised)


def cleaned(texts: Strings) -> Strings:
    """The texts after `clean`."""
    data = padded(texts.data)
    _clean_each(data, texts.offsets, rules().table)
    return Strings(data[:-PADDING], texts.offsets)


# The character table: that of the `words` tokenizer, less what writers of one language vary.

_DIGIT = ord("0")  # what every digit becomes
_WORD_JOINER = 0x2060
FILLERS = chr(_WORD_JOINER).encode(), chr(SOFT_HYPHEN).encode()  # see `_resolve_reference`

# Letters that upper case or a keyboard confuses, and the apostrophes that pass for letters.
_ALIKE = dict(zip("ıſςΣşţŞŢʼʻ‘`´", "isσσșțșț'''''", strict=True))
_OPTIONAL = (
    *range(0x591, 0x5BE),  # Hebrew points
    *(0x5BF, 0x5C1, 0x5C2),
    0x640,  # the Arabic stretching stroke, then short vowels
    *range(0x64B, 0x653),
    *(SOFT_HYPHEN, 0x200C, 0x200D, _WORD_JOINER),
    *range(0xFE00, 0xFE10),  # variation selectors
)
_ACCENTS = slice(0x300, 0x370)
_ARABIC_COMPOSING = (0x653, 0x654, 0x655)
# Everyday pairs with no composed form: Yoruba's tones, and the hamza of Persian and Urdu.
_PAIRS = (*product("ẹọẸỌ", "\u0300\u0301\u0304"), *product("هی", "\u0654"))
_NEVER_COMPOSED = np.array([ord(base) << 16 | ord(mark) for base, mark in _PAIRS])
_INDIC = range(0x900, 0xE00)
_STYLED_LETTERS = range(0x1D400, 0x1D6A4)  # mathematical bold and the like
_VANISHES = MARK  # joins the open word, and adds nothing to it


class Characters(NamedTuple):
    """The arrays of `rules()`, for kernels."""

    table: U32
    pairs: U32
    elisions: I64


@cache
def rules() -> Rules:
    """The scanner's rules for language identification. Changing them invalidates every model."""
    words = rules_for("words", True, False, False, False)
    table = words.table.copy()
    for first, end in unicode.edges("number").reshape(-1, 2).tolist():
        table[first:end] = table[_DIGIT]
    _settle_marks(table)
    table[list(_OPTIONAL)] = _VANISHES
    table[_ACCENTS] = _VANISHES | UNSTABLE  # those that are left once NFC has composed
    table[list(map(ord, _ALIKE))] = table[list(map(ord, _ALIKE.values()))]
    double_s = (ord("s") << 7 | ord("s")) << FOLD_SHIFT
    table[[ord("ß"), ord("ẞ")]] = double_s | int(table[ord("s")]) & FLAGS | SPELLED
    plain = unicodedata.normalize("NFKC", "".join(map(chr, _STYLED_LETTERS)))
    table[_STYLED_LETTERS] = table[list(map(ord, plain))]
    table.flags.writeable = False
    return replace(words, table=table)


@inline
def needs_normalising(text: U8, table: U32) -> bool:
    """Has the text an UNSTABLE character, other than a mark that NFC would leave alone?"""
    i = previous = 0
    while i < len(text):
        point, size = decode(text, i, len(text))
        if table[at(point)] & UNSTABLE:
            never_composed = False
            for pair in _NEVER_COMPOSED:
                never_composed |= pair == (previous << 16 | point)
            if not never_composed:
                return True
        i, previous = i + size, point
    return False


def _settle_marks(table: U32) -> None:
    """Spare the scripts from Hebrew to Khmer, which are full of marks, the trip through NFC.

    An Indic character that can also be written in two parts becomes the first, and the second
    vanishes, so both spellings give one word. The other marks compose with nothing.
    """
    entries = table[0x590:0x1800]
    for point in (0x590 + np.flatnonzero(entries & UNSTABLE)).tolist():
        settled = unicodedata.is_normalized("NFD", chr(point)) and point not in _ARABIC_COMPOSING
        if settled and table[point] & WORD and unicode.is_mark(chr(point)):
            table[point] ^= UNSTABLE
    spaced = table[0x900:0xE00]  # here a mark can be as any letter, which is quicker to scan
    spaced[spaced & SPECIAL == MARK] ^= MARK
    for point in _INDIC:
        if unicodedata.decomposition(chr(point)):
            first, *rest = map(ord, unicodedata.normalize("NFD", chr(point)))
            table[point], table[rest] = table[first], _VANISHES


@inline
def is_letter_entry(entry: int) -> bool:
    """Is this the table's entry of a character that words are made of, other than a digit?"""
    return entry & KIND != 0 and entry >> FOLD_SHIFT != _DIGIT


@inline
def has_digit(text: U8, start: int, end: int) -> bool:
    """Is a padded text's folded word a code, a hash or a number?"""
    found = 0
    for i in range(start, end, BLOCK):
        found |= equal(text, i, _DIGIT) & first_bytes(end - i)
    return found != 0


# Cleaning. *Noise* is what is in no language: markup, addresses, mentions, terminal colours,
# emoji codes and faces; and hashtags, unless they are all that a text has.

_LONGEST_TAG = 1 << 13
_SPACE, _ESCAPE = 0x20, 0x1B
_LESS, _GREATER, _AT, _SLASH, _AMPERSAND, _DOT, _COLON, _SEMICOLON, _HASH = b"<>@/&.:;#"
_BRACKET, _BACKSLASH, _BANG, _QUESTION = b"[\\!?"
_UNDERSCORE, _CARET, _PARENTHESIS, _CLOSING_BRACE = b"_^(}"
_EARS = "ʕ".encode()[0]
_LONGEST_CODE, _LONGEST_FACE = 40, 64  # bytes in an emoji code, and in a face
_SIGNS_PER_PAIR = 3  # a face has so many more signs for each two letters of one script in a row

# The *signs* that two bytes in a row can give, as bits.
NOISE, CODE_MARK, _REFERENCE, _HASHTAG, _OPENS_NOISE = 1, 2, 4, 8, 16


def _packed(*names: str) -> I64:
    return np.array([int.from_bytes(name.encode(), "big") for name in names], np.int64)


def _members(characters: str) -> U8:
    table = np.zeros(256, np.uint8)
    table[list(characters.encode())] = 1
    return table


# Endings that make `name.ending` a host or a file, and are not words that follow a full stop.
_ENDINGS = _packed(
    *("com", "org", "net", "edu", "gov", "info", "io", "co", "uk", "ru", "fr", "cn", "jp", "ly"),
    *("html", "htm", "php", "pdf", "txt", "jpg", "jpeg", "png", "gif", "js", "css", "py", "exe"),
)
_WWW, _SCRIPT, _STYLE = _packed("www", "script", "style").tolist()
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_IN_NAME = _members(_LETTERS + "0123456789_")
_IN_HOST = _members(_LETTERS + "0123456789_.-+")
_IN_EMOJI_CODE = _members(_LETTERS[:26] + "0123456789_+-")
_IN_HASHTAG = _IN_NAME.copy()
_IN_HASHTAG[0x80:0xE2] = 1
_IN_CODE = _members("0123456789;")
_IN_ADDRESS = _members(_LETTERS + "0123456789_.-+/\\:?#@!$&*,;=%~()[]")
_IN_ADDRESS[0x80:0xE2] = 1  # letters of the scripts that use spaces

_LONGEST_REFERENCE = 8  # characters in the name of an HTML reference, or after its #
_REFERENCES = sorted(
    (int.from_bytes(name[:-1].encode(), "big"), ord(text))
    for name, text in html5.items()
    if name[-1] == ";" and len(name) <= _LONGEST_REFERENCE + 1 and len(text) == 1
)
_REFERENCE_NAMES, _REFERENCE_POINTS = np.array(_REFERENCES, np.int64).T.copy()
# In HTML, the numbers from 128 to 159 mean the characters of Windows-1252.
_WINDOWS_1252 = np.array(list(map(ord, bytes(range(0x80, 0xA0)).decode("cp1252", "replace"))))


@inline
def is_ascii_letter(byte: int) -> bool:
    """Is the byte from A to Z, in either case?"""
    return bool(np.uint8((byte | 0x20) - 0x61) < 26)


def _signs_of_pairs() -> U8:
    """The signs of each two bytes, by their value as `load16` reads it."""
    anything, letters = bytes(range(256)), _LETTERS.encode()
    signs = np.zeros((256, 256), np.uint8)
    for firsts, seconds, bits in (
        (b"&", anything, _REFERENCE),
        (b"#", anything, NOISE | _HASHTAG),
        (b"<@&\x1b^_", anything, NOISE | _OPENS_NOISE),
        (b"./\\:", letters + b"/", NOISE | _OPENS_NOISE),
        (b"(", anything[0x80:] + b"\"'}", NOISE | _OPENS_NOISE),
        ("ʕ".encode()[:1], "ʕ".encode()[1:], NOISE | _OPENS_NOISE),
        # Marks that are common in programs, and rare in prose.
        (letters, b"([", NOISE | CODE_MARK),
        (b";", anything[:_SPACE], NOISE | CODE_MARK),
        (b")", b";", NOISE | CODE_MARK),
        (b"(", b"\"'", NOISE | CODE_MARK),
        (b"={_", anything, NOISE | CODE_MARK),
        (anything, b"}", NOISE | CODE_MARK),
    ):
        signs[np.frombuffer(seconds, np.uint8)[:, None], np.frombuffer(firsts, np.uint8)] |= bits
    repeats = np.arange(256)  # a run of one mark, as in a rule, counts once
    signs[repeats, repeats] &= 0xFF ^ CODE_MARK
    return signs.ravel()


_SIGNS = _signs_of_pairs()


@inline
def _signs_at(text: U8, i: int) -> int:
    """The signs of bytes `i` and `i + 1`."""
    return int(_SIGNS[at(load16(text, i))]) + 0


@inline
def _may_give_signs(text: U8, i: int, size: int) -> int:
    """A mask of the places in a padded text at which `_signs_at` is worth asking."""
    marks = between(text, i, ord("#"), ord("{")) & ~(ascii_letters(text, i) | digits(text, i))
    marks |= equal(text, i, _ESCAPE) | equal(text, i, _EARS) | equal(text, i + 1, _CLOSING_BRACE)
    marks |= equal(text, i + 1, _PARENTHESIS) | equal(text, i + 1, _BRACKET)
    return int(marks & first_bytes(size - 1 - i))


@inline
def survey(text: U8, size: int) -> int:
    """One quick pass over a padded text, for all the signs that it gives."""
    found = 0
    for i in range(0, size, BLOCK):
        places = _may_give_signs(text, i, size)
        while places:
            found, places = found | _signs_at(text, i + first_bit(places)), places & (places - 1)
    return found


@inline
def mixes_alphabets(text: U8, size: int) -> bool:
    """Does an ASCII letter touch a Greek or a Cyrillic one, in a padded text?"""
    found = 0
    for i in range(0, size, BLOCK):
        touching = ascii_letters(text, i) & between(text, i + 1, 0xCE, 0xD1)
        touching |= between(text, i, 0xCE, 0xD1) & ascii_letters(text, i + 2)
        found |= touching & first_bytes(size - 2 - i)
    return found != 0


@inline
def count_code_marks(text: U8, size: int) -> int:
    """The number of a padded text's marks that are common in programs."""
    marks = int(size > 0 and text[size - 1] == _SEMICOLON) + 0
    for i in range(0, size, BLOCK):
        places = _may_give_signs(text, i, size)
        while places:
            marks += _signs_at(text, i + first_bit(places)) & CODE_MARK != 0
            places &= places - 1
    return marks


@inline
def _after(text: U8, i: int, members: U8) -> int:
    """The end of the run of `members` that starts at `i`."""
    while i < len(text) and members[text[at(i)]]:
        i += 1
    return i


@inline
def _before(text: U8, i: int, members: U8) -> int:
    """The start of the run of `members` that ends at `i`."""
    while i > 0 and members[text[at(i - 1)]]:
        i -= 1
    return i


@inline
def _name_at(text: U8, i: int) -> int:
    """Up to seven letters or digits, lower-cased and packed."""
    name, end = 0, min(i + 7, len(text))
    while i < end and _IN_NAME[text[at(i)]]:
        name, i = name << 8 | text[at(i)] | 0x20, i + 1
    return name


@inline
def _markup_end(text: U8, i: int) -> int:
    """Where the tag at `i` ends, or `i`. A script or a style runs on to its closing tag."""
    following = text[i + 1]
    if not (is_ascii_letter(following) or following in (_SLASH, _BANG, _QUESTION)):
        return i
    name = _name_at(text, i + 1)
    for j in range(i + 1, min(i + _LONGEST_TAG, len(text))):
        if text[j] == _LESS:
            break
        if text[j] == _GREATER:
            if name not in (_SCRIPT, _STYLE) or text[j - 1] == _SLASH:
                return j + 1
            for k in range(j, len(text) - 2):
                if text[k] == _LESS and _name_at(text, k + 1 + (text[k + 1] == _SLASH)) == name:
                    return k if text[k + 1] == _SLASH else j + 1
            return j + 1
    return i


@inline
def _starts_address(text: U8, i: int) -> bool:
    """Does the dot or slash at `i` belong to a URL, a host or a path?"""
    before = text[i - 1] + 0 if i else _SPACE
    if text[i] != _DOT:
        end = _after(text, i + 1, _IN_HOST)
        is_path = before <= _SPACE and end < len(text) and text[end] == text[i]
        return bool(before == _COLON or is_path)
    if not _IN_NAME[before]:
        return False
    ending, end = _name_at(text, i + 1), _after(text, i + 1, _IN_NAME)
    found = i >= 3 and _name_at(text, i - 3) == _WWW
    found |= end - i <= 4 and end < len(text) and text[end] == _SLASH
    for known in _ENDINGS:
        found |= ending == known and (end == len(text) or text[end] < 0x80)
    return bool(found)


@inline
def _face_around(text: U8, i: int, table: U32) -> tuple[int, int]:
    """What lies between the spaces around `i`, if it is drawn with signs and lone letters."""
    if i >= 2 and is_ascii_letter(text[i - 1]) and is_ascii_letter(text[i - 2]):
        return i, i
    start = end = i
    while start > max(i - _LONGEST_FACE, 0) and text[at(start - 1)] > _SPACE:
        start -= 1
    while end < min(i + _LONGEST_FACE, len(text)) and text[at(end)] > _SPACE:
        end += 1
    if end - start >= _LONGEST_FACE:
        return i, i
    j, signs, previous = start, 0, -1
    while j < end:
        point, size = decode(text, j, end)
        script = script_at(text, j, end) if table[at(point)] & KIND else -1
        if table[at(point)] & SPECIAL != MARK:
            signs += 1 if script < 0 else -_SIGNS_PER_PAIR * (script == previous)
            previous = script
        j += size
    return (start, end) if signs > 0 else (i, i)


@inline
def _drop_hashtags(data: U8, size: int) -> None:
    """Blank the hashtags, if the text has other letters."""
    text, i, letters = data[:size], 0, 0
    while i < size and letters < 2:
        byte, end = text[at(i)], _hashtag_end(text, i)
        letters += is_ascii_letter(byte) or (0xC3 <= byte < 0xEE and byte != 0xE2)
        i = max(end, i + 1)
    for block in range(0, size * (letters == 2), BLOCK):
        places = equal(data, block, _HASH) & first_bytes(size - block)
        while places:
            i, places = block + first_bit(places), places & (places - 1)
            for j in range(i, _hashtag_end(text, i)):
                text[at(j)] = _SPACE


@inline
def _hashtag_end(text: U8, i: int) -> int:
    """Where the hashtag at `i` ends, or `i`."""
    opens = text[at(i)] == _HASH and (i == 0 or not _IN_HASHTAG[text[at(i - 1)]])
    return _after(text, i + 1, _IN_HASHTAG) if opens else i


@inline
def _noise_around(text: U8, i: int, table: U32) -> tuple[int, int]:
    """The stretch of noise that the sign at `i` is part of; it may be empty."""
    sign = text[i]
    if sign == _LESS:
        return i, _markup_end(text, i)
    if sign == _AT:
        start = _before(text, i, _IN_HOST)
        end = _after(text, i + 1, _IN_HOST if start < i else _IN_NAME)
        return (start, end) if end > i + 2 else (i, i)  # `amig@s` is a word
    if sign == _AMPERSAND:
        end = _after(text, i + 1 + (text[i + 1] == _HASH), _IN_NAME)
        return i, end if end < len(text) and text[end] == _SEMICOLON else i
    if sign == _ESCAPE:
        end = _after(text, i + 2, _IN_CODE) + 1
        return i, min(end, len(text)) if text[i + 1] == _BRACKET else i
    if sign == _COLON:
        end = _after(text[: i + _LONGEST_CODE], i + 1, _IN_EMOJI_CODE)
        closed = (
            i + 2 < end < len(text) and text[end] == _COLON and (i == 0 or text[i - 1] != _COLON)
        )
        return i, end + 1 if closed else i
    if sign in (_UNDERSCORE, _CARET, _PARENTHESIS, _EARS):
        return _face_around(text, i, table)
    if sign in (_DOT, _SLASH, _BACKSLASH) and _starts_address(text, i):
        start = _before(text, i - (i > 0 and text[i - 1] == _COLON), _IN_HOST)
        return start, _after(text, i, _IN_ADDRESS)
    return i, i


@inline
def _reference_point(text: U8, start: int, end: int) -> int:
    """The code point of the HTML reference whose name or number is `text[start:end]`, or 0."""
    value = 0
    if text[start] == _HASH:
        hexadecimal = text[start + 1] | 0x20 == ord("x")
        base = 16 if hexadecimal else 10
        for byte in text[start + 1 + hexadecimal : end]:
            digit = (byte | 0x20) - ord("a") + 10 if byte > ord("9") else byte - ord("0")
            if digit >= base:
                return 0
            value = value * base + digit
        if 0x80 <= value < 0xA0:
            return int(_WINDOWS_1252[value - 0x80])
        return value if value < unicode.CODE_POINTS else 0
    for byte in text[start:end]:
        value = value << 8 | byte
    low, high = 0, len(_REFERENCE_NAMES) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if _REFERENCE_NAMES[middle] < value else (low, middle)
    return int(_REFERENCE_POINTS[low]) if _REFERENCE_NAMES[low] == value else 0


@inline
def _resolve_reference(text: U8, i: int, table: U32) -> None:
    """If a reference to a letter or a mark starts at `i`, write that character over it.

    The bytes left over are filled with characters that vanish in scanning, so no word moves.
    """
    name = i + 1 + (text[i + 1] == _HASH)
    end = _after(text, name, _IN_NAME)
    if not 2 <= end - name <= _LONGEST_REFERENCE or end == len(text) or text[end] != _SEMICOLON:
        return
    point = _reference_point(text, i + 1, end)
    spare = end - i - (point >= 0x80) - (point >= 0x800) - (point >= 0x10000)
    if spare >= 2 and (is_letter_entry(table[point]) or table[point] & SPECIAL == MARK):
        i += encode(point, text, i)
        if spare % 2:
            i += encode(_WORD_JOINER, text, i)  # three bytes
        while i < end:
            i += encode(SOFT_HYPHEN, text, i)  # two


@kernel
def clean(data: Out[U8], size: int, signs: int, table: U32) -> None:
    """Write letters over a padded text's references, such as `&eacute;`, and spaces over its noise.

    Every word stays at the same byte. `signs` is the text's `survey`.
    """
    text = data[:size]
    for block in range(0, size * (signs & _REFERENCE != 0), BLOCK):
        places = equal(data, block, _AMPERSAND) & first_bytes(size - 1 - block)
        while places:
            _resolve_reference(text, block + first_bit(places), table)
            places &= places - 1
    for block in range(0, size * (signs & _OPENS_NOISE != 0), BLOCK):
        places = _may_give_signs(data, block, size)
        while places:
            i, places = block + first_bit(places), places & (places - 1)
            if _signs_at(text, i) & _OPENS_NOISE:
                start, end = _noise_around(text, i, table)
                for j in range(start, end):
                    text[at(j)] = _SPACE
    if signs & _HASHTAG:
        _drop_hashtags(data, size)


@kernel
def _clean_each(data: Out[U8], offsets: I64, table: U32) -> None:
    for i in range(len(offsets) - 1):
        text, size = data[offsets[i] :], offsets[i + 1] - offsets[i]
        clean(text, size, survey(text, size), table)


# Excerpts: a long text is predicted from passages that are spread evenly over its letters.

_PASSAGES, _PASSAGE_BYTES = 64, 64
LONGEST_TEXT = 2 * _PASSAGES * _PASSAGE_BYTES  # with room to end each passage at a word's end


def excerpts(texts: Strings) -> Strings:
    """The texts, with a cleaned excerpt in place of each that is over LONGEST_TEXT bytes."""
    if len(texts.data) <= LONGEST_TEXT or (longest := texts.lengths.max()) <= LONGEST_TEXT:
        return texts
    data, offsets = np.empty_like(texts.data), np.zeros_like(texts.offsets)
    spare = np.empty(longest + PADDING, np.uint8)
    _excerpt_each(texts.data, texts.offsets, rules().table, spare, data, offsets)
    return Strings(data[: offsets[-1]], offsets)


@inline
def _letters_in(text: U8, start: int) -> int:
    """Roughly, how many bytes of the passage at `start` are parts of letters."""
    letters, first = np.uint8(0), min(start, len(text) - _PASSAGE_BYTES)
    for i in range(_PASSAGE_BYTES):
        byte = text[at(first + i)]
        letters = np.uint8(letters + (is_ascii_letter(byte) | (byte >= 0x80)))
    return int(letters) + 0


@inline
def _word_edge(text: U8, i: int) -> int:
    """The next space from `i` on if one is near, else the next character's start."""
    for j in range(i, min(i + _PASSAGE_BYTES // 2, len(text))):
        if text[at(j)] <= _SPACE:
            return j
    end = min(i + 3, len(text))
    while i < end and text[at(i)] & 0xC0 == 0x80:
        i += 1
    return min(i, end)


@inline
def _write_excerpt(text: U8, excerpt: U8) -> int:
    """Copy evenly spaced passages of a long text's letters to `excerpt`, and return their size.

    `excerpt` needs LONGEST_TEXT elements.
    """
    total = 0
    for start in range(0, len(text), _PASSAGE_BYTES):
        total += _letters_in(text, start)
    step = total // _PASSAGES + 1
    size, seen, due = 0, 0, step // 2
    for start in range(0, len(text), _PASSAGE_BYTES):
        seen += _letters_in(text, start)
        if seen > due:
            due += step
            first = _word_edge(text, start) if start else 0
            for i in range(first, _word_edge(text, start + _PASSAGE_BYTES)):
                excerpt[at(size)] = text[at(i)]
                size += 1
            excerpt[at(size)] = _SPACE
            size += 1
    return size


@kernel
def _excerpt_each(
    data: U8, offsets: I64, table: U32, spare: Out[U8], out: Out[U8], ends: Out[I64]
) -> None:
    for d in range(len(offsets) - 1):
        text, done = data[offsets[d] : offsets[d + 1]], ends[d]
        size = len(text)
        if size <= LONGEST_TEXT:
            copy(text, out[done:])
        else:
            copy(text, spare)
            clean(spare, size, survey(spare, size), table)
            size = _write_excerpt(spare[:size], out[done:])
        ends[d + 1] = done + size
