"""Tests on 64 bytes at once. Bit `j` of a *mask* taken at `i` is about the byte `text[i + j]`.

A loop over a short text's bytes ends in a branch that the processor mispredicts, and a mask needs
no loop. It reads past the text's end, so a *padded* text is an array that goes on for PADDING
bytes of any value, and comes with its size.
"""

import numpy as np

from textbits.core.arrays import U8
from textbits.core.intrinsics import BLOCK, between, set_bits
from textbits.core.jit import inline

PADDING = 2 * BLOCK
_ZEROS = np.zeros(PADDING, np.uint8)


def padded(data: U8) -> U8:
    """A copy of some bytes, with the padding."""
    return np.concatenate((data, _ZEROS))


@inline
def first_bytes(count: int) -> int:
    """The mask of so many bytes: of none if that is negative, and of all if it is over BLOCK."""
    return ~(-1 << min(max(count, 0), BLOCK - 1)) | -(count >= BLOCK)


@inline
def equal(text: U8, i: int, byte: int) -> int:
    """The mask of one byte."""
    return int(between(text, i, byte, byte))


@inline
def ascii_letters(text: U8, i: int) -> int:
    """The mask of A to Z, in either case."""
    return int(between(text, i, ord("A"), ord("Z")) | between(text, i, ord("a"), ord("z")))


@inline
def digits(text: U8, i: int) -> int:
    """The mask of 0 to 9."""
    return int(between(text, i, ord("0"), ord("9")))


@inline
def characters_in(text: U8, start: int, end: int) -> int:
    """The number of characters in `text[start:end]`."""
    count = end - start
    for i in range(start, end, BLOCK):
        count -= set_bits(between(text, i, 0x80, 0xBF) & first_bytes(end - i))
    return count
