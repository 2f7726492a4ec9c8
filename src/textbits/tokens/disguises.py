"""Reading disguised words as plain ones: styled letters, look-alikes and invisible characters.

Styled letters always become plain. Invisible characters go if they touch a word of an alphabet that
has no use for them, so Persian, Thai and emoji keep theirs. A look-alike changes only in a text
where some word mixes scripts, so real Russian and Greek stay as they are.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I64, U8, U32, Grid, Out
from textbits.core.intrinsics import BLOCK, at, at_least
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode, encode

# The kinds of disguise, which are bits.
STYLED, LOOK_ALIKE, INVISIBLE = 1, 2, 4
KINDS = {
    STYLED: "styled letters",
    LOOK_ALIKE: "look-alike letters",
    INVISIBLE: "invisible characters",
}

# A character's entry has those bits, its script, the scripts that have a letter like it, and the
# ASCII character that it stands for.
_INNER = 8  # a digit or an accent: part of a word, in no script
_LATIN, _CYRILLIC, _GREEK, _OTHER = 16, 32, 64, 128
_SCRIPT = _LATIN | _CYRILLIC | _GREEK | _OTHER
_IN_WORD = _SCRIPT | _INNER | INVISIBLE
_FITS_SHIFT, _PLAIN_SHIFT = 4, 16

_NO_PLACES = np.zeros(0, np.int64)


class Unmasked(NamedTuple):
    """Plain texts, with the kinds of disguise that each had.

    If asked for, and if any text changed, byte `i` of the data came from the byte `places[i]`.
    """

    texts: Strings
    kinds: U8
    places: I64 = _NO_PLACES


def unmask(texts: Strings, places: bool = False) -> Unmasked:
    r"""The texts without their disguises.

    >>> found = unmask(Strings.of(["𝐖𝐢𝐧 ᴄᴀꜱʜ", "fr\u0435\u0435 pr\u200bize", "сорок"]))
    >>> found.texts.tolist(), found.kinds.tolist()
    (['Win cash', 'free prize', 'сорок'], [1, 6, 0])
    """
    kinds = np.zeros(len(texts), np.uint8)
    if texts.data.max(initial=0) < 0x80:
        return Unmasked(texts, kinds)
    table, twins = _tables()
    if not _suspect(texts.data, texts.offsets, table, kinds):
        return Unmasked(texts, kinds)
    room = 2 * len(texts.data) + 1  # only the part that is written takes up memory
    data, offsets = np.empty(room, np.uint8), np.zeros(len(texts.offsets), np.int64)
    origins = np.empty(room * places, np.int64)
    _rewrite(texts.data, texts.offsets, table, twins, kinds, data, offsets, origins)
    return Unmasked(Strings(data[: offsets[-1]], offsets), kinds, origins[: offsets[-1] + 1])


@cache
def _tables() -> tuple[U32, U32]:
    """Each code point's entry; and each ASCII letter's twin in Latin, Cyrillic and Greek."""
    data = json.loads(Path(__file__).with_suffix(".json").read_bytes())

    def pairs(name: str) -> list[U32]:
        return [np.frombuffer(side.encode("utf-32-le"), np.uint32) for side in data[name]]

    table = np.zeros(0x110000, np.uint32)
    scripts = {"latin": _LATIN, "cyrillic": _CYRILLIC, "greek": _GREEK, "other": _OTHER}
    for name, bit in (scripts | {"inner": _INNER, "invisible": INVISIBLE}).items():
        for start, stop in zip(data[name][::2], data[name][1::2], strict=True):
            table[start:stop] = bit | (bit & _SCRIPT) << _FITS_SHIFT
    twins = np.tile(np.arange(0x80, dtype=np.uint32), (3, 1))
    table[:0x80] |= twins[0] << _PLAIN_SHIFT
    for row, script in enumerate(("cyrillic", "greek"), 1):
        letters, alike = pairs(f"to_{script}")
        twins[row, letters] = alike
        table[letters] |= scripts[script] << _FITS_SHIFT
    foreign, plain = pairs("look_alikes")
    table[foreign] |= table[plain] & ~np.uint32(_SCRIPT)
    styled, plain = pairs("styled")
    table[styled] = table[plain] | STYLED
    return table, twins


@inline
def _past_ascii_words(data: U8, start: int, end: int, table: U32) -> int:
    """The start of the first word that has a character beyond ASCII, or else of the last word."""
    i = start
    while i + BLOCK < end and not at_least(data, i, np.uint8(0x80)):
        i += BLOCK
    while i < end - 1 and data[at(i)] < 0x80:
        i += 1
    while i > start and table[data[at(i - 1)]] & _IN_WORD:
        i -= 1
    return i


@kernel
def _suspect(data: U8, documents: I64, table: U32, kinds: Out[U8]) -> int:
    """Note the kinds of disguise that each text may have, and return how many have any."""
    suspects = 0
    for document in range(len(kinds)):
        i, end = documents[document], documents[document + 1]
        found = word = 0
        while i < end:
            if not word and data[at(i)] < 0x80:
                i = _past_ascii_words(data, i, end, table)
            point, size = decode(data, i, end)
            entry = table[at(point)] + 0
            word = (word | entry) * (entry & _IN_WORD != 0)
            scripts = word & _SCRIPT
            found |= entry & STYLED | LOOK_ALIKE * (scripts & (scripts - 1) != 0)
            found |= word & INVISIBLE * (word & (_SCRIPT | _INNER) != 0)
            i += size
        kinds[document] = found
        suspects += found != 0
    return suspects


@inline
def _scripts_of(data: U8, i: int, end: int, table: U32) -> tuple[int, int]:
    """A text's main script and all its scripts, by the letters that pass for no other's."""
    latin = cyrillic = greek = present = 0
    while i < end:
        point, size = decode(data, i, end)
        fits = table[at(point)] >> _FITS_SHIFT & _SCRIPT
        latin += fits == _LATIN
        cyrillic += fits == _CYRILLIC
        greek += fits == _GREEK
        present |= fits * (fits & (fits - 1) == 0)
        i += size
    main = _LATIN if latin >= max(cyrillic, greek) else _CYRILLIC if cyrillic >= greek else _GREEK
    return main, present


@inline
def _word_at(data: U8, i: int, end: int, table: U32) -> tuple[int, int, int]:
    """A word's end, the union of its entries, and the scripts in which all its letters fit."""
    union, fits = 0, _SCRIPT
    while i < end:
        point, size = decode(data, i, end)
        entry = table[at(point)] + 0
        if not entry & _IN_WORD:
            break
        if entry & _SCRIPT:
            fits &= entry >> _FITS_SHIFT
        union, i = union | entry, i + size
    return i, union, fits


@inline
def _true_script(scripts: int, fits: int, main: int, present: int) -> int:
    """The script in which to write a word, or 0 to leave its letters alone."""
    if not scripts & (scripts - 1):  # it may be look-alikes throughout
        return main if fits & main and not scripts & present else 0
    choices = fits & (scripts | main) & ~_OTHER
    return main if choices & main else choices & -choices


@kernel
def _rewrite(
    data: U8,
    documents: I64,
    table: U32,
    twins: Grid[U32],
    kinds: Out[U8],
    plain: Out[U8],
    offsets: Out[I64],
    places: Out[I64],
) -> None:
    """Copy the texts, unmasking the suspects, and correct their `kinds`."""
    n = 0
    for document in range(len(kinds)):
        i, end, found = documents[document], documents[document + 1], 0
        if not kinds[document] and not len(places):
            for j in range(end - i):
                plain[at(n + j)] = data[at(i + j)]
            n, i = n + end - i, end
        main, present = _scripts_of(data, i, end, table)
        while i < end:
            stop, union, fits = _word_at(data, i, end, table)
            script = _true_script(union & _SCRIPT, fits, main, present)
            script *= kinds[document] & LOOK_ALIKE != 0
            first, hidden, stop = n, 0, max(stop, i + 1)
            while i < stop:
                point, size = decode(data, i, end)
                entry = table[at(point)] + 0
                if entry & INVISIBLE and union & (_SCRIPT | _INNER):
                    hidden = INVISIBLE * (n > first)  # at a word's edge, it disguises nothing
                else:
                    letter = entry >> _PLAIN_SHIFT
                    if script and entry & _SCRIPT & ~script:
                        point, found = twins[script // _CYRILLIC, letter] + 0, found | LOOK_ALIKE
                    elif entry & STYLED:
                        point = letter
                    found |= hidden | entry & STYLED
                    written = encode(point, plain, n)
                    if len(places):
                        places[n : n + written] = i
                    n += written
                i += size
        kinds[document], offsets[document + 1] = found, n
    if len(places):
        places[n] = documents[-1]
