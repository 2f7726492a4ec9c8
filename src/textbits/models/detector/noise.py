"""Blanking what is no language in a text: markup, addresses, mentions and terminal colours."""

import numpy as np

from textbits.core.arrays import I64, U8, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings

_STRIDE = 32
_LONGEST_TAG = 1 << 13
SPACE, _ESCAPE = 0x20, 0x1B
_LESS, _GREATER, _AT, _SLASH, _AMPERSAND, _DOT, _COLON, _SEMICOLON, _HASH = b"<>@/&.:;#"
_BRACKET, _BACKSLASH, _BANG, _QUESTION = b"[\\!?"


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
_IN_CODE = _members("0123456789;")
_IN_ADDRESS = _members(_LETTERS + "0123456789_.-+/\\:?#@!$&*,;=%~()[]")
_IN_ADDRESS[0x80:0xE2] = 1  # letters of the scripts that use spaces


def blanked(texts: Strings) -> Strings:
    """The texts with spaces in place of their noise, so that every word keeps its place.

    >>> blanked(Strings.of(["<b>Merci</b> @you, www.example.com/a?b=c !"])).tolist()[0].split()
    ['Merci', ',', '!']
    """
    data = np.empty_like(texts.data)
    _blank_each(texts.data, texts.offsets, data)
    return Strings(data, texts.offsets)


@inline
def is_letter(byte: int) -> bool:
    """Is it an ASCII letter?"""
    return bool(np.uint8((byte | 0x20) - 0x61) < 26)


@inline
def _is_sign(byte: int, following: int) -> bool:
    """Could noise be here? It has no branch, so a loop over it is vectorised."""
    opens = (byte == _LESS) | (byte == _AT) | (byte == _AMPERSAND) | (byte == _ESCAPE)
    joins = (byte == _DOT) | (byte == _SLASH) | (byte == _BACKSLASH)
    return bool(opens | joins & (is_letter(following) | (following == _SLASH)))


@inline
def may_hold_noise(data: U8) -> bool:
    """False for most texts, and quickly."""
    found, end = False, len(data)
    if end <= _STRIDE:
        for i in range(end - 1):
            found |= _is_sign(data[at(i)], data[at(i + 1)])
        return found
    for block in range(0, end - 1, _STRIDE):
        first = min(block, end - 1 - _STRIDE)  # the last block overlaps, to keep its size
        for i in range(_STRIDE):
            found |= _is_sign(data[at(first + i)], data[at(first + i + 1)])
    return found


@inline
def _after(text: U8, i: int, members: U8) -> int:
    while i < len(text) and members[text[at(i)]]:
        i += 1
    return i


@inline
def _before(text: U8, i: int, members: U8) -> int:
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
    if not (is_letter(following) or following in (_SLASH, _BANG, _QUESTION)):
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
    before = text[i - 1] + 0 if i else SPACE
    if text[i] != _DOT:
        end = _after(text, i + 1, _IN_HOST)
        is_path = before <= SPACE and end < len(text) and text[end] == text[i]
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
def _noise_around(text: U8, i: int) -> tuple[int, int]:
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
    if _starts_address(text, i):
        start = _before(text, i - (i > 0 and text[i - 1] == _COLON), _IN_HOST)
        return start, _after(text, i, _IN_ADDRESS)
    return i, i


@kernel
def blank(source: U8, text: Out[U8]) -> None:
    """Copy a text to `text`, which is as long, with spaces in place of its noise."""
    for i in range(len(source)):
        text[at(i)] = source[at(i)]
    for block in range(0, len(source) - 1, _STRIDE):
        stop = min(block + _STRIDE + 1, len(source))
        if may_hold_noise(source[block:stop]):
            for i in range(block, stop - 1):
                if _is_sign(text[at(i)], text[at(i + 1)]):
                    start, end = _noise_around(text, i)
                    for j in range(start, end):
                        text[at(j)] = SPACE


@kernel
def _blank_each(data: U8, offsets: I64, out: Out[U8]) -> None:
    for i in range(len(offsets) - 1):
        blank(data[offsets[i] : offsets[i + 1]], out[offsets[i] : offsets[i + 1]])
