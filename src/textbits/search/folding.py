"""The differences of spelling that should not hide a match.

A token is respelled, then stemmed, then folded. Respelling takes out only what a stemmer does not
expect, such as vowel points. Accents go last, as a stemmer's endings need them.

Saved indexes hold folded terms, so a change here needs a new format version.
"""

import json
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from textbits.tokens import unicode

_APOSTROPHES = dict.fromkeys("ʼʻʹʽ", "'")
_ARABIC_KEYBOARD = {"ک": "ك", "ی": "ي", "ڪ": "ك"}
_PERSIAN_KEYBOARD = {"ك": "ک", "ي": "ی", "ى": "ی"}
_FOLDED = {"'": "", "-": "", "ς": "σ", "ı": "i", "ё": "е", "ى": "ي", "ة": "ه", "ٱ": "ا", "ہ": "ه"}
_FOLDED |= {"\N{ZERO WIDTH NON-JOINER}": "", "\N{ZERO WIDTH JOINER}": "", "\N{WORD JOINER}": ""}
_LETTERS_IN_THEIR_OWN_RIGHT = "йЙїЇўЎ"
_ACCENTS = "\u0300", "\u036f"
_ARABIC_HAMZAS = "\u0653", "\u0655"
# Stress that is left over after composing, the dot of a small İ, Hebrew and Arabic points, and the
# stroke that stretches an Arabic word.
_OPTIONAL = (
    *(("\u0300", "\u0301"), ("\u0307", "\u0307"), ("\u0591", "\u05bd"), ("\u05bf", "\u05c7")),
    *(("\u0610", "\u061a"), ("\u0640", "\u0640"), ("\u064b", "\u065f"), ("\u0670", "\u0670")),
    ("\u06d6", "\u06ed"),
)
_KATAKANA, _TO_HIRAGANA = ("ァ", "ヶ"), ord("ぁ") - ord("ァ")
_MANY = 256
_FIRST_HAN = "\u3400"


class _Translation(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, point: int) -> str:
        self[point] = self._rule(chr(point)) if unicode.is_known(chr(point)) else chr(point)
        return self[point]


def respelled(tokens: list[str], language: str | None) -> list[str]:
    """The tokens as the stemmer and the stop list of a language spell them.

    >>> respelled(["теа́тр", "мʼясо", "۴۵۶", "été"], None)
    ['театр', "м'ясо", '456', 'été']
    """
    table = _RESPELLING[language == "fa"]
    return _rewritten(
        tokens, lambda t: (t if t.isascii() else t.translate(table)).removeprefix("-")
    )


def folded(tokens: list[str]) -> list[str]:
    """What is left of each token when all its variants are one.

    >>> folded(["brûlée", "o'neill", "ışık", "ネコ", "c++"])
    ['brulee', 'oneill', 'isik', 'ねこ', 'c++']
    """
    return _rewritten(tokens, _folded)


def _folded(token: str) -> str:
    return token.replace("'", "").replace("-", "") if token.isascii() else token.translate(_FOLDING)


def _rewritten(tokens: list[str], rewrite: Callable[[str], str]) -> list[str]:
    """Most tokens are ASCII letters and digits, which stay. None is rewritten to nothing."""
    if len(tokens) < _MANY:
        return [t if t.isascii() and t.isalnum() else rewrite(t) or t for t in tokens]
    data = np.frombuffer("\0".join(tokens).encode("utf-8", "surrogatepass"), np.uint8)
    signs = np.flatnonzero((data >= 0x80) | (data == ord("'")) | (data == ord("-")))
    others, tokens = np.flatnonzero(data == 0).searchsorted(signs), tokens.copy()
    for i in others[np.diff(others, prepend=-1) > 0].tolist():
        tokens[i] = rewrite(tokens[i]) or tokens[i]
    return tokens


def _respell(character: str, keyboard: dict[str, str]) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if any(first <= character <= last for first, last in _OPTIONAL):
        return ""
    return (_APOSTROPHES | keyboard).get(character, character)


def _fold(character: str) -> str:
    if not (character := _respell(character, _ARABIC_KEYBOARD)) or character in _FOLDED:
        return _FOLDED.get(character, "")
    if character >= _FIRST_HAN:
        return _han_variants().get(character, character)
    if _KATAKANA[0] <= character <= _KATAKANA[1]:
        return chr(ord(character) + _TO_HIRAGANA)
    if plain := unicode.mapping("plain").get(ord(character)):
        return plain
    parts = unicodedata.normalize("NFD", character)
    marks = _ACCENTS, _ARABIC_HAMZAS
    bare = "".join(c for c in parts if not any(first <= c <= last for first, last in marks))
    return character if bare == parts or character in _LETTERS_IN_THEIR_OWN_RIGHT else bare


@cache
def _han_variants() -> dict[str, str]:
    data = json.loads(Path(__file__).with_name("han_variants.json").read_bytes())
    return dict(zip(data["from"], data["to"], strict=True))


_FOLDING = _Translation(_fold)
_RESPELLING = (
    _Translation(lambda character: _respell(character, _ARABIC_KEYBOARD)),
    _Translation(lambda character: _respell(character, _PERSIAN_KEYBOARD)),
)
