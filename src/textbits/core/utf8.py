"""Stepping through UTF-8 inside a kernel."""

from textbits.core.arrays import U8
from textbits.core.intrinsics import at
from textbits.core.jit import inline

MALFORMED = 0xD800  # stands for bytes that are not UTF-8


@inline
def decode(data: U8, i: int, end: int) -> tuple[int, int]:
    """The code point at `i` and its size in bytes."""
    lead = data[at(i)] + 0
    if lead < 0x80:
        return lead, 1
    if lead < 0xE0:
        if lead >= 0xC2 and i + 2 <= end:
            return (lead & 0x1F) << 6 | data[at(i + 1)] & 0x3F, 2
    elif lead < 0xF0:
        if i + 3 <= end:
            return (lead & 0xF) << 12 | (data[at(i + 1)] & 0x3F) << 6 | data[at(i + 2)] & 0x3F, 3
    elif i + 4 <= end:
        high = (lead & 7) << 18 | (data[at(i + 1)] & 0x3F) << 12
        return min(high | (data[at(i + 2)] & 0x3F) << 6 | data[at(i + 3)] & 0x3F, 0x10FFFF), 4
    return MALFORMED, 1


@inline
def encode(point: int, out: U8, w: int) -> int:
    """Write a code point at `w` and return its size in bytes."""
    if point < 0x80:
        out[at(w)] = point
        return 1
    if point < 0x800:
        out[at(w)], out[at(w + 1)] = 0xC0 | point >> 6, 0x80 | point & 0x3F
        return 2
    if point < 0x10000:
        out[at(w)], out[at(w + 1)] = 0xE0 | point >> 12, 0x80 | point >> 6 & 0x3F
        out[at(w + 2)] = 0x80 | point & 0x3F
        return 3
    out[at(w)], out[at(w + 1)] = 0xF0 | point >> 18, 0x80 | point >> 12 & 0x3F
    out[at(w + 2)], out[at(w + 3)] = 0x80 | point >> 6 & 0x3F, 0x80 | point & 0x3F
    return 4


@inline
def step_back(data: U8, start: int, i: int) -> int:
    """Where the character before `i` begins."""
    i -= 1
    while i > start and data[at(i)] & 0xC0 == 0x80:
        i -= 1
    return i
