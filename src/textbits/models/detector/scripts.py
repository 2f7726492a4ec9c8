"""Writing systems. A word belongs to the script of its first character."""

import numpy as np

from textbits.core.arrays import I64, U8, Array
from textbits.core.intrinsics import at
from textbits.core.jit import inline
from textbits.core.utf8 import decode

# ISO 15924 codes, with ranges of code points in units of 16. Saved models name scripts by code.
# `Zzzz` is every other script; `Zyyy`, digits and signs, is no evidence of any language.
_BLOCKS = {
    "Zyyy": "0-3 8-B 2B-36 1AB-1AF 1DC-1DF 200-2BF 2E0-2E7 FE0-FE6 1D00-1D7F 1F00-1FFF",
    "Latn": "4-7 C-2A 1D0-1DB 1E0-1EF 2C6-2C7 A72-A7F AB3-AB6",
    "Cyrl": "40-52 1C8-1C8 A64-A69",
    "Arab": "60-6F 75-77 87-8F FB5-FDF FE7-FEF",
    "Deva": "90-97 A8E-A8F",
    "Hani": "2E8-2FD 300-312 31A-31F 340-9FF F90-FAF FF6-FF9 2000-33FF",
    "Hang": "110-11F 313-318 AC0-D7F",
    "Grek": "37-3F 1F0-1FF",
    "Armn": "53-58",
    "Hebr": "59-5F",
    "Syrc": "70-74",
    "Thaa": "78-7B",
    "Nkoo": "7C-7F",
    "Beng": "98-9F",
    "Guru": "A0-A7",
    "Gujr": "A8-AF",
    "Orya": "B0-B7",
    "Taml": "B8-BF",
    "Telu": "C0-C7",
    "Knda": "C8-CF",
    "Mlym": "D0-D7",
    "Sinh": "D8-DF",
    "Thai": "E0-E7",
    "Laoo": "E8-EF",
    "Tibt": "F0-FF",
    "Mymr": "100-109 A9E-A9F AA6-AA7",
    "Geor": "10A-10F 1C9-1CB 2D0-2D2",
    "Ethi": "120-139 2D8-2DD AB0-AB2",
    "Cher": "13A-13F AB7-ABB",
    "Cans": "140-167 18B-18F",
    "Khmr": "178-17F",
    "Mong": "180-18A",
    "Olck": "1C5-1C7",
    "Tfng": "2D3-2D7",
    "Cakm": "1110-1114",
    "Zzzz": "",
}
SCRIPTS = tuple(_BLOCKS)
NO_SCRIPT = 0
LATIN, HAN = SCRIPTS.index("Latn"), SCRIPTS.index("Hani")

# Codes for a language's use of a script that it shares, or for its mix of several.
WRITTEN_IN = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani", "Kore": "Hang"}


def _script_table() -> U8:
    table = np.full(0x11000, SCRIPTS.index("Zzzz"), np.uint8)
    table[0xE000:] = NO_SCRIPT
    for script, blocks in enumerate(_BLOCKS.values()):
        for block in blocks.split():
            first, last = block.split("-")
            table[int(first, 16) : int(last, 16) + 1] = script
    return table


def _vote_table() -> U8:
    """What a token counts for when a text mixes scripts: by script, then by its size in bytes.

    A Latin word counts for less than others, since names and brands are in Latin letters in every
    language. A lone Greek or Cyrillic letter is mostly a symbol. Scripts without spaces come one
    character at a time.
    """
    votes = np.empty((len(SCRIPTS), 8), np.uint8)
    votes[:] = (0, 0, 2, 6, 12, 14, 16, 18)
    votes[NO_SCRIPT] = 0
    votes[LATIN] = (0, 3, 7, 8, 8, 8, 8, 8)
    votes[HAN] = (0, 0, 0, 11, 11, 11, 22, 22)
    votes[SCRIPTS.index("Hang")] = (0, 0, 0, 14, 14, 14, 28, 36)
    votes[[SCRIPTS.index(script) for script in ("Thai", "Laoo", "Khmr", "Mymr")]] = 6
    return votes


def _japanese_table() -> U8:
    """For each common Han character: do Japan's character sets have it, and China's not?"""
    characters = np.arange(*_COMMON_HAN, dtype="<u2").tobytes().decode("utf-16-le")
    table = np.zeros(len(characters), np.uint8)
    characters = characters.encode("shift_jis", "ignore").decode("shift_jis")
    for charset in ("shift_jis", "gb2312", "big5"):
        held = characters.encode(charset, "ignore").decode(charset).encode("utf-16-le")
        table[np.frombuffer(held, "<u2") - _COMMON_HAN[0]] = charset == "shift_jis"
    return table


_COMMON_HAN = 0x4E00, 0xA000
_IS_JAPANESE = _japanese_table()
_SCRIPT_OF_BLOCK = _script_table()
_VOTES = _vote_table()


def scripts_of(points: Array) -> U8:
    """The script of each code point, as an index into `SCRIPTS`."""
    scripts: U8 = _SCRIPT_OF_BLOCK[points >> 4]
    return scripts


def votes_of(scripts: Array | int, sizes: I64) -> I64:
    """`vote`, for many words."""
    votes: I64 = _VOTES[scripts, np.minimum(sizes, 7)].astype(np.int64)
    return votes


@inline
def script_at(text: U8, start: int, end: int) -> int:
    """The script of the word `text[start:end]`."""
    return int(_SCRIPT_OF_BLOCK[at(decode(text, start, end)[0] >> 4)]) + 0


@inline
def has_japanese_kanji(text: U8) -> bool:
    """Is there a Han character that only Japanese writes, such as 峠 or 駅?"""
    i, found = 0, False
    while i < len(text) and not found:
        point, size = decode(text, i, len(text))
        found = (
            _COMMON_HAN[0] <= point < _COMMON_HAN[1] and _IS_JAPANESE[point - _COMMON_HAN[0]] > 0
        )
        i += size
    return found


@inline
def vote(script: int, size: int) -> int:
    """What a word of `size` bytes counts for in the choice of a text's script."""
    return int(_VOTES[at(script), at(min(size, 7))]) + 0
