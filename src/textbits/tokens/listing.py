"""One text's tokens as a list. Short texts come by the million, so each call must be cheap."""

import threading

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.tokens.entries import UNSTABLE
from textbits.tokens.rules import Rules
from textbits.tokens.scan import characters, scan
from textbits.tokens.scanner import scan_words

LONGEST_SHORT = 1 << 14

_SPACE = 0x20


class _Scratch(threading.local):
    """A thread's buffers, kept between calls."""

    def __init__(self) -> None:
        data = np.empty(5 * LONGEST_SHORT, np.uint8)
        self.buffers = data.data, data, np.empty(LONGEST_SHORT + 5, np.int64)


_scratch = _Scratch()


def listed(text: str, rules: Rules) -> list[str]:
    """The tokens that the scanner finds."""
    encoded = text.encode("utf-8", "surrogatepass")
    if len(encoded) <= LONGEST_SHORT and not rules.by_character:
        view, data, numbers = _scratch.buffers
        view[: len(encoded)] = encoded
        size = _space_words(data, len(encoded), rules.table, rules.pairs, rules.elisions, numbers)
        if size >= 0:
            return str(view[:size], "utf-8").split()
    tokens = scan(Strings.one(encoded), rules).tokens
    return (tokens if isinstance(tokens, Strings) else characters(tokens)).tolist()


@kernel
def _space_words(
    data: Out[U8], size: int, table: U32, pairs: U32, elisions: I64, numbers: Out[I64]
) -> int:
    """Replace the first `size` bytes by their tokens, each followed by a space.

    Returns the new size, or -1 if the text may need normalising.
    """
    text, offsets, no_spans = data[3 * LONGEST_SHORT :], numbers[4:], numbers[:0]
    numbers[0], numbers[1] = 0, size
    outputs = text, offsets, numbers[2:4], no_spans, no_spans
    if scan_words(data[:size], numbers[:2], table, pairs, elisions, *outputs) & UNSTABLE:
        return -1
    tokens = numbers[3]
    for token in range(tokens):
        for i in range(offsets[token], offsets[token + 1]):
            data[at(i + token)] = text[at(i)]
        data[at(offsets[token + 1] + token)] = _SPACE
    return int(offsets[tokens] + tokens)
