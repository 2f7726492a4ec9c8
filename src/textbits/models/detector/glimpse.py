"""A short cut for long texts: a glimpse that is plainly in one language, or none, settles one.

A *glimpse* is a few windows at even steps through the text's characters. It is the same whether
taken from UTF-8 or from a str, where it spares encoding the rest. One that opens with a tag, or
shows a closing one, is not used, since other windows may lie inside a tag or a script.
"""

from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64, U8, Out
from textbits.core.intrinsics import BLOCK, at
from textbits.core.jit import inline, kernel
from textbits.core.masks import characters_in
from textbits.core.strings import Strings

LONG = 2048  # characters
_WINDOWS, _WINDOW = 16, 80
_PLAIN, _HOPELESS = 0.98, 0.05  # confidences


def stands(confidence: F64 | float) -> Any:
    """Which answers for glimpses stand. A mixed text's confidence is at most its share.

    More words would not make code or nonsense fit a language, but a glimpse may have missed the
    few words of a text, and then its confidence is 0.
    """
    return (confidence >= _PLAIN) | ((confidence > 0) & (confidence < _HOPELESS))


def glimpse(text: str) -> str:
    """A long text's glimpse, or else the text."""
    if len(text) <= LONG:
        return text
    step = len(text) // _WINDOWS
    windows = " ".join([text[i : i + _WINDOW] for i in range(0, _WINDOWS * step, step)])
    return text if "<" in windows and ("<" in windows[:_WINDOW] or "</" in windows) else windows


def glimpses(texts: Strings) -> tuple[I64, Strings]:
    """The texts that have a glimpse, and their glimpses."""
    long = np.flatnonzero(texts.lengths > LONG)
    data = np.empty(len(long) * _WINDOWS * (4 * _WINDOW + 1), np.uint8)
    offsets = np.zeros(len(long) + 1, np.int64)
    n = _glimpse_each(texts.data, texts.offsets, long, data, offsets)
    return long[:n], Strings(data[: offsets[n]], offsets[: n + 1])


@kernel
def _glimpse_each(data: U8, offsets: I64, long: Out[I64], out: Out[U8], ends: Out[I64]) -> int:
    """Write the glimpses, keep in `long` the texts that have one, and return their number."""
    n = 0
    for d in long:
        text, written = data[offsets[d] : offsets[d + 1]], ends[n]
        characters, start, has_markup = _advance(text, 0, len(text))[1], 0, False
        if characters <= LONG:
            continue
        for window in range(_WINDOWS):
            end = _advance(text, start, _WINDOW)[0]
            for i in range(end - start):
                out[at(written + i)] = text[at(start + i)]
                if text[at(start + i)] == ord("<"):
                    closes = start + i + 1 < end and text[at(start + i + 1)] == ord("/")
                    has_markup |= closes or window == 0
            out[at(written + end - start)] = ord(" ")
            written += end - start + 1
            start = _advance(text, start, characters // _WINDOWS)[0]
        long[n], ends[n + 1] = d, written - 1
        n += not has_markup
    return n


@inline
def _advance(text: U8, i: int, characters: int) -> tuple[int, int]:
    """The place so many characters after `i`, or the text's end; and how many that passed."""
    passed = 0
    while i + BLOCK <= len(text) and passed + BLOCK <= characters:
        i, passed = i + BLOCK, passed + characters_in(text, i, i + BLOCK)
    while i < len(text) and (passed < characters or text[at(i)] & 0xC0 == 0x80):
        i, passed = i + 1, passed + (text[at(i)] & 0xC0 != 0x80)
    return i, passed
