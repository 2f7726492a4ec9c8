"""Where the records of a delimited file begin and end, and which of them are broken.

PyArrow cuts the cells, but it names no line, and lets an unclosed quote swallow the rows after it.
So it is given only records that have been checked here.
"""

import re
from dataclasses import dataclass

import numpy as np

from textbits.core.arrays import I64, U8, Bools, Out
from textbits.core.intrinsics import at, load64
from textbits.core.jit import inline, kernel
from textbits.corpus.windows import CR, LF, Window, count_lines

EMPTY, UNCLOSED = 0, -1  # in place of a number of cells

_QUOTE, _SPACE, _TAB = b'" \t'
_ONES, _HIGHS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@dataclass(frozen=True)
class Records:
    """Record `i` is `block[edges[i]:edges[i + 1]]` and has `cells[i]` cells.

    A record whose quote does not close properly is taken to be its first line alone. One that is
    `padded` has a space before an opening quote.
    """

    block: bytearray
    edges: I64
    cells: I64
    padded: Bools


def take_records(window: Window, delimiter: str, quoted: bool) -> Records:
    """Take the records that are whole."""
    size = window.whole_lines()
    lines = count_lines(window.data)
    edges, cells = np.zeros(lines + 2, np.int64), np.empty(lines + 1, np.int64)
    data = np.frombuffer(window.data, np.uint8)[:size]
    padded = np.zeros(lines + 1, bool)
    quote = _QUOTE if quoted else -1
    found = _frame(data, ord(delimiter), quote, window.final, edges, cells, padded)
    del data  # a buffer cannot shrink while it is viewed
    end = int(edges[found])
    block = window.take(end, lines - count_lines(window.data[end:]))
    return Records(block, edges[: found + 1], cells[:found], padded[:found])


def unpadded(block: bytes, delimiter: str) -> bytes:
    """Without the spaces around quoted cells, which would make parsers take the quotes for text.

    >>> unpadded(b'a, "b, c" , "d" e', ",")
    b'a,"b, c", "d" e'
    """
    inside = rb"[^%s\r\n]" % re.escape(delimiter.encode())
    return re.sub(rb'(?<!%s) *+("(?:[^"]++|"")*+")[ \t]*?(?!%s)' % (inside, inside), rb"\1", block)


@inline
def _holds(word: np.uint64, byte: int) -> np.uint64:
    """Non-zero if one of the word's eight bytes is `byte`."""
    rest = word ^ (_ONES * np.uint64(byte))
    return (rest - _ONES) & ~rest & _HIGHS


@inline
def _next_quote(data: U8, i: int) -> int:
    while i + 8 <= len(data) and not _holds(load64(data, i), _QUOTE):
        i += 8
    while i < len(data) and data[at(i)] != _QUOTE:
        i += 1
    return i


@inline
def _cell_end(data: U8, i: int, delimiter: int) -> int:
    while i + 8 <= len(data):
        word = load64(data, i)
        if _holds(word, delimiter) | _holds(word, LF) | _holds(word, CR):
            break
        i += 8
    while i < len(data) and data[at(i)] != delimiter and data[at(i)] != LF and data[at(i)] != CR:
        i += 1
    return i


@inline
def _is_spaces(data: U8, start: int, stop: int) -> bool:
    while start < stop and (data[at(start)] == _SPACE or data[at(start)] == _TAB):
        start += 1
    return start == stop


@kernel
def _frame(
    data: U8,
    delimiter: int,
    quote: int,
    final: bool,
    edges: Out[I64],
    cells: Out[I64],
    padded: Out[Bools],
) -> int:
    """Fill the arrays of `Records`, and return the number of records."""
    found = i = 0
    while i < len(data):
        start, count, filled, broken = i, 0, False, False
        while True:
            count += 1
            opening = i
            while opening < len(data) and data[at(opening)] == _SPACE:
                opening += 1
            quoted = opening < len(data) and data[at(opening)] == quote
            if quoted:
                close = _next_quote(data, opening + 1)
                while close + 1 < len(data) and data[at(close + 1)] == quote:
                    close = _next_quote(data, close + 2)
                if close == len(data) and not final:
                    return found
                end = _cell_end(data, min(close + 1, len(data)), delimiter)
                closed = close < len(data) and _is_spaces(data, close + 1, end)
                quoted = closed or opening == i  # after a space, a stray quote is text
            if quoted:
                broken = not closed
                padded[at(found)] |= opening > i
                alone = count == 1 and (end == len(data) or data[at(end)] != delimiter)
                filled = filled or close > opening + 1 or alone  # "" alone is a one-column null
            else:
                end = _cell_end(data, i, delimiter)
                filled = filled or not _is_spaces(data, i, end)
            if broken:
                end = _cell_end(data, start, LF)
            i = min(end + 1, len(data))
            if end == len(data) or data[at(end)] != delimiter:
                break
        if i < len(data) and data[at(end)] == CR and data[at(i)] == LF:
            i += 1
        cells[at(found)] = UNCLOSED if broken else count if filled else EMPTY
        found += 1
        edges[at(found)] = i
    return found
