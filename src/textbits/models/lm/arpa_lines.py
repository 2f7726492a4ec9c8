"""The lines of an ARPA file: its headings one by one, and its n-grams a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from textbits.core.arrays import F32, I64, U8, Grid, Out
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.models.lm.arpa_writer import LOG10_A_BIT

LONGEST_LINE = 1 << 26

_BLOCK = 1 << 21
_ROWS = 1 << 15
_ROUNDING = 1e-4  # some tools print a certainty as a tiny positive logarithm
_TAB, _NEWLINE, _RETURN, _SPACE = b"\t\n\r "
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _I, _N, _F = b"+-.09einf"
_LOWER_CASE = 0x20


@dataclass(frozen=True)
class Entries:
    """Consecutive n-grams: their words end to end, their numbers in bits, and their lines."""

    words: Strings
    bits: F32
    backoffs: F32
    lines: I64


class ArpaLines:
    """Reads a stream, and knows the number of the last line that it took."""

    def __init__(self, stream: BinaryIO, path: str) -> None:
        self.number = 0
        self._stream = stream
        self._path = path
        self._block = b""  # whole lines
        self._place = 0

    def error(self, problem: str, line: int | None = None) -> TextbitsError:
        """What to raise about a line; by default, the last one taken."""
        return TextbitsError(
            f"{self._path}, line {line or max(self.number, 1)}: {problem}. "
            "Give a whole ARPA file, in UTF-8."
        )

    def next_line(self) -> bytes:
        """The next line that is not blank, stripped; empty at the end of the file."""
        while self._refill():
            start, self._place = self._place, self._block.index(b"\n", self._place) + 1
            self.number += 1
            if line := self._block[start : self._place].strip():
                return line
        return b""

    def entries(self, order: int) -> Iterator[Entries]:
        """The n-grams up to the next heading or the end of the file."""
        while self._refill():
            data = np.frombuffer(self._block, np.uint8)
            spans = np.empty((2, _ROWS * order), np.int64)
            numbers, lines = np.empty((2, _ROWS), np.float32), np.empty(_ROWS, np.int64)
            rows, self._place, self.number = _parse(
                data, self._place, self.number, order, spans, numbers, lines
            )
            words = gather(data, *spans[:, : rows * order])
            yield Entries(words, numbers[0, :rows], numbers[1, :rows], lines[:rows])
            if rows < _ROWS and self._place < len(data):
                if self._block[self._place :].lstrip().startswith(b"\\"):
                    return
                found = shown(self.next_line())
                raise self.error(
                    f"expected a log10 probability, {order} word{'s' * (order > 1)} and perhaps "
                    f"a back-off weight, not {found}"
                )

    def _refill(self) -> bool:
        if self._place == len(self._block):
            try:
                block, rest = self._stream.read(_BLOCK), self._stream.readline(LONGEST_LINE)
            except EOFError:
                problem = "the compressed data is cut short after this line"
                raise self.error(problem) from None
            if len(rest) == LONGEST_LINE:
                line = self.number + block.count(b"\n") + 1
                raise self.error(f"the line is longer than {LONGEST_LINE:,} bytes", line)
            ending = b"\n" if block and not (rest or block).endswith(b"\n") else b""
            self._block, self._place = b"".join([block, rest, ending]), 0
        return bool(self._block)


def shown(line: bytes) -> str:
    """The start of a line, for a message."""
    return repr(line[:60].decode(errors="replace")).replace("\\\\", "\\")


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def _digits(data: U8, i: int, value: float) -> tuple[int, float]:
    while _ZERO <= data[at(i)] <= _NINE:
        i, value = i + 1, 10 * value + (data[at(i)] - _ZERO)
    return i, value


@inline
def _signed(data: U8, i: int) -> tuple[int, float]:
    byte = data[at(i)]
    return i + ((byte == _MINUS) | (byte == _PLUS)), -1.0 if byte == _MINUS else 1.0


@inline
def _number(data: U8, start: int, end: int) -> float:
    """The value of a field that is a decimal number or -inf, else NaN."""
    start, sign = _signed(data, start)
    if end - start == 3 and data[start] | _LOWER_CASE == _I:
        spelled = data[start + 1] | _LOWER_CASE == _N and data[start + 2] | _LOWER_CASE == _F
        return -np.inf if spelled and sign < 0 else np.nan
    i, value = _digits(data, start, 0.0)
    whole, decimals = i - start, 0
    if data[at(i)] == _POINT:
        i, value = _digits(data, i + 1, value)
        decimals = i - start - whole - 1
    value /= 10.0**decimals
    if data[at(i)] | _LOWER_CASE == _E:
        first, direction = _signed(data, i + 1)
        i, exponent = _digits(data, first, 0.0)
        value *= 10.0 ** (direction * exponent) if i > first else np.nan
    return sign * value if i == end and whole + decimals and value < 1e30 else np.nan


@kernel
def _parse(
    data: U8,
    place: int,
    line: int,
    order: int,
    spans: Out[Grid[I64]],
    numbers: Out[Grid[F32]],
    lines: Out[I64],
) -> tuple[int, int, int]:
    """Read n-grams until room runs out or a line is something else. `data` ends with a newline.

    Return how many were read, where the next line starts, and the number of the last one taken.
    """
    rows = 0
    while place < len(data) and rows < len(lines):
        i, fields, probability, backoff = place, 0, 0.0, 0.0
        while True:
            while _is_blank(data[at(i)]):
                i += 1
            if data[at(i)] == _NEWLINE:
                break
            start = i
            while data[at(i)] > _SPACE or not (data[at(i)] == _NEWLINE or _is_blank(data[at(i)])):
                i += 1
            if fields == 0:
                probability = _number(data, start, i)
            elif fields <= order:
                word = at(rows * order + fields - 1)
                spans[0, word], spans[1, word] = start, i
            else:
                backoff = _number(data, start, i)
            fields += 1
        if fields:
            if not (order < fields <= order + 2 and probability < _ROUNDING) or np.isnan(backoff):
                break
            numbers[0, rows] = abs(min(probability, 0.0) / LOG10_A_BIT)
            numbers[1, rows], lines[rows] = backoff / LOG10_A_BIT, line + 1
            rows += 1
        place, line = i + 1, line + 1
    return rows, place, line
