"""Letters that HTML writes as references, such as `&eacute;` and `&#1103;`."""

import html
import re
import unicodedata
from functools import lru_cache

import numpy as np

from textbits.core.strings import Strings

AMPERSAND = ord("&")

_REFERENCE = re.compile(rb"&(?!amp;|[lg]t;|quot;|nbsp;)#?\w{2,8};")  # the commonest are no letters
_SOFT_HYPHEN, _WORD_JOINER = "\xad".encode(), "\u2060".encode()  # two bytes, and three


def with_letters(text: bytes) -> bytes:
    r"""The text with those letters in place, padded by what vanishes, so that no word moves.

    >>> with_letters(b"caf&#233; &amp;").decode()
    'café\xad\xad &amp;'
    """
    return _REFERENCE.sub(lambda found: _padded(found[0]), text)


def each_with_letters(texts: Strings) -> Strings:
    """`with_letters` for a batch, of which few texts have any."""
    data = texts.data
    holders = texts.offsets.searchsorted(np.flatnonzero(data == AMPERSAND), "right")
    for after in set(holders.tolist()):
        place = slice(texts.offsets[after - 1], texts.offsets[after])
        if _REFERENCE.search(text := data[place].tobytes()):
            data = data.copy() if data is texts.data else data
            data[place] = np.frombuffer(with_letters(text), np.uint8)
    return Strings(data, texts.offsets)


@lru_cache(maxsize=1 << 13)
def _padded(reference: bytes) -> bytes:
    letter = html.unescape(reference.decode())
    room = len(reference) - len(letter.encode())
    if len(letter) != 1 or unicodedata.category(letter)[0] not in "LM" or room < 2:
        return reference
    return letter.encode() + _WORD_JOINER * (room % 2) + _SOFT_HYPHEN * (room // 2 - room % 2)
