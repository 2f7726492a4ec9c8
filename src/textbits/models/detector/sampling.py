"""A long document is judged on passages that are spread evenly over its letters."""

import numpy as np

from textbits.core.arrays import I64, U8, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.models.detector.noise import SPACE, blank, is_letter, may_hold_noise

_WINDOWS, _WINDOW = 64, 64  # so many, of so many bytes
LONGEST_SAMPLE = 2 * _WINDOWS * _WINDOW  # with the rest of the words that the windows end in


def shortened(texts: Strings) -> Strings:
    """The texts, with a sample of its words in place of each that is over LONGEST_SAMPLE bytes."""
    if len(texts.data) <= LONGEST_SAMPLE or texts.lengths.max() <= LONGEST_SAMPLE:
        return texts
    data, offsets = np.empty(len(texts.data), np.uint8), np.zeros(len(texts.offsets), np.int64)
    _shorten_each(texts.data, texts.offsets, np.empty(texts.lengths.max(), np.uint8), data, offsets)
    return Strings(data[: offsets[-1]], offsets)


@inline
def _letters_in(text: U8, start: int) -> int:
    """Roughly, how many bytes of the window at `start` are parts of letters."""
    letters, first = np.uint8(0), min(start, len(text) - _WINDOW)
    for i in range(_WINDOW):
        byte = text[at(first + i)]
        letters = np.uint8(letters + (is_letter(byte) | (byte >= 0x80)))
    return int(letters) + 0


@inline
def _word_edge(text: U8, i: int) -> int:
    """The next space from `i` on if one is near, else the next character's start."""
    for j in range(i, min(i + _WINDOW // 2, len(text))):
        if text[at(j)] <= SPACE:
            return j
    end = min(i + 3, len(text))
    while i < end and text[at(i)] & 0xC0 == 0x80:
        i += 1
    return min(i, end)


@inline
def _thin(text: U8, sample: U8) -> int:
    """Copy evenly spaced windows of a long text's letters to `sample`, and return their size.

    `sample` needs LONGEST_SAMPLE places.
    """
    total = 0
    for start in range(0, len(text), _WINDOW):
        total += _letters_in(text, start)
    step = total // _WINDOWS + 1
    size, seen, due = 0, 0, step // 2
    for start in range(0, len(text), _WINDOW):
        seen += _letters_in(text, start)
        if seen > due:
            due += step
            first = _word_edge(text, start) if start else 0
            for i in range(first, _word_edge(text, start + _WINDOW)):
                sample[at(size)] = text[at(i)]
                size += 1
            sample[at(size)] = SPACE
            size += 1
    return size


@kernel
def _shorten_each(data: U8, offsets: I64, spare: Out[U8], out: Out[U8], ends: Out[I64]) -> None:
    for d in range(len(offsets) - 1):
        text, done = data[offsets[d] : offsets[d + 1]], ends[d]
        size = len(text)
        if size <= LONGEST_SAMPLE:
            for i in range(size):
                out[at(done + i)] = text[at(i)]
        else:
            if may_hold_noise(text):
                blank(text, spare[:size])
                text = spare[:size]
            size = _thin(text, out[done:])
        ends[d + 1] = done + size
