"""A short cut within a batch: a text takes the answer of an earlier *twin*.

Twins differ only in their numbers, and logs and columns of words are full of them. A digit before
a letter may stand for one, so it is no number.
"""

import numpy as np

from textbits.core.arrays import I64, U8
from textbits.core.intrinsics import BLOCK, at, choose, copy_block, overwrite
from textbits.core.jit import inline
from textbits.core.masks import ascii_letters, digits, first_bytes
from textbits.models.detector.model import word_hash

_FEWEST_TEXTS, _LONGEST_TWIN = 64, 160  # the latter in bytes


def twin_table(texts: int) -> I64:
    """An empty hash table for a batch of so many texts."""
    return np.zeros((texts >= _FEWEST_TEXTS) << texts.bit_length(), np.int64)


@inline
def twin_of(text: U8, size: int, index: int, salt: int, table: I64, spare: U8) -> int:
    """The index of a padded text's twin with the same `salt`, or else its own.

    The low bits of a hash choose a slot, which holds the other bits, and an index in their place.
    """
    if not len(table) or not 0 < size <= _LONGEST_TWIN:
        return index
    for i in range(0, size, BLOCK):
        before_letters = ascii_letters(text, i + 1) & first_bytes(size - 1 - i)
        copy_block(text, i, spare, i)
        overwrite(spare, i, digits(text, i) & ~before_letters, ord("0"))
    hashed, low = np.int64(word_hash(spare, 0, size)) ^ salt, len(table) - 1
    slot = at(hashed & low)
    is_new = (table[slot] ^ hashed) & ~low != 0
    table[slot] = entry = choose(is_new, hashed & ~low | index, table[slot])
    return int(entry & low)
