"""What a word's spelling says about it, even if the word itself was never seen."""

import numpy as np

from textbits.core.arrays import I64, U8, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings

SHORTEST, LONGEST = 3, 4  # characters in a piece
CHARACTERS_READ = 24  # of a word

_SPACE, _TAB, _ZERO, _NINE, _LETTER = b" \t09a"


def pieces_of(words: Strings) -> tuple[Strings, I64]:
    r"""The pieces of all the words, and where each word's pieces start.

    They are the character n-grams of the word between two spaces, and for a word with digits its
    shape, in which any digit is `0` and any run of other characters is `a`. A word of one
    character has none.

    >>> pieces_of(Strings.of(["été", "!", "25p"]))[0].tolist()
    [' ét', 'été', 'té ', ' été', 'été ', ' 25', '25p', '5p ', ' 25p', '25p ', '\t00a']
    """
    room = int(np.minimum(words.lengths, 4 * CHARACTERS_READ).sum()) + 2 * len(words)
    data = np.empty(room * (sum(range(SHORTEST, LONGEST + 1)) + 1), np.uint8)
    offsets = np.empty(room * (LONGEST - SHORTEST + 1) + 1, np.int64)
    firsts = np.empty(len(words.offsets), np.int64)
    scratch = np.empty(4 * CHARACTERS_READ + 2, np.uint8), np.empty(CHARACTERS_READ + 3, np.int64)
    _cut(words.data, words.offsets, *scratch, data, offsets, firsts)
    return Strings(data[: offsets[firsts[-1]]], offsets[: firsts[-1] + 1]), firsts


@kernel
def _cut(
    text: U8,
    words: I64,
    padded: Out[U8],
    edges: Out[I64],
    data: Out[U8],
    offsets: Out[I64],
    firsts: Out[I64],
) -> None:
    """`padded` receives one word between spaces, and `edges` where its characters start."""
    n = w = offsets[0] = firsts[0] = edges[0] = 0
    padded[0] = _SPACE
    for word in range(len(words) - 1):
        size = characters = 1
        digits = False
        for i in range(words[word], min(words[word + 1], words[word] + 4 * CHARACTERS_READ)):
            byte = text[at(i)]
            if byte & 0xC0 != 0x80:
                if characters > CHARACTERS_READ:
                    break
                edges[at(characters)] = size
                characters += 1
            digits |= _ZERO <= byte <= _NINE
            padded[at(size)] = byte
            size += 1
        padded[at(size)] = _SPACE
        edges[at(characters)], edges[at(characters + 1)] = size, size + 1
        for length in range(SHORTEST, LONGEST + 1 if characters > 2 else 0):
            for first in range(characters + 2 - length):
                for i in range(edges[at(first)], edges[at(first + length)]):
                    data[at(w)] = padded[at(i)]
                    w += 1
                n += 1
                offsets[at(n)] = w
        if digits:
            data[at(w)] = _TAB
            for i in range(1, size):
                shape = _ZERO if _ZERO <= padded[at(i)] <= _NINE else _LETTER
                if shape == _ZERO or data[at(w)] != _LETTER:
                    w += 1
                    data[at(w)] = shape
            n, w = n + 1, w + 1
            offsets[at(n)] = w
        firsts[word + 1] = n
