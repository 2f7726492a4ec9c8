"""A file as blocks of whole records, in UTF-8 that is not yet checked.

Cutting blocks is the only serial step of reading, so it does no more than find their ends and count
their lines.
"""

import codecs
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from textbits.core.arrays import I64, U8, Bools, Out
from textbits.core.compression import DamagedError, stream_of
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import BLOCK, at, at_least, first_bit, set_bits
from textbits.core.jit import inline, kernel
from textbits.corpus.batch import BATCH_BYTES
from textbits.corpus.request import Request
from textbits.corpus.source import Source, Span

LF, CR = 10, 13
MAX_TEXT = 1 << 30  # a text file, or a line or paragraph of one
MAX_RECORD = 1 << 28  # any other record
HEAD_BYTES = 120_000  # what a file's layout is told from
_LARGEST_BLOCK = 7  # in batches

# What does not fit another encoding becomes a surrogate, which is not UTF-8 either.
codecs.register_error("textbits.mark", lambda error: ("\udcff", error.end))


@dataclass(slots=True)
class Block:
    """Bytes of a file, which start on its line `line`."""

    data: U8
    line: int

    def lines_at(self, positions: I64) -> I64:
        """The file's line at each of these positions in the block."""
        return line_edges(self.data).searchsorted(positions, "right") + (self.line - 1)

    def decodable(self, source: Source, request: Request, starts: I64, ends: I64) -> Bools:
        """Which of these records are UTF-8. Each other one stops the run, or is counted."""
        valid = np.ones(len(starts), bool)
        if is_utf8(self.data):
            return valid
        faults = []
        for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            try:
                str(self.data[start:end].data, "utf-8")
            except UnicodeDecodeError as error:
                valid[i] = False
                faults.append(start + error.start)
        for line in self.lines_at(np.array(faults, np.int64)).tolist():
            request.undecodable(source, line)
        return valid

    def is_decodable(self, source: Source, request: Request) -> bool:
        """`decodable`, for a block that is one record."""
        edges = np.array([0, len(self.data)])
        return is_utf8(self.data) or bool(self.decodable(source, request, edges[:1], edges[1:])[0])


@dataclass(slots=True)
class Buffer:
    """The bytes read and not yet taken. They start at `offset`, on line `line` of the file."""

    offset: int = 0
    line: int = 1
    final: bool = False
    data: U8 = field(default_factory=lambda: np.empty(0, np.uint8))

    def take(self, size: int) -> Block:
        """Remove the first `size` bytes."""
        block = Block(self.data[:size], self.line)
        self.data, self.offset = self.data[size:], self.offset + size
        self.line += count_lines(block.data)
        return block

    def whole_lines(self) -> int:
        """The size of the lines that are complete. A last CR may be half of a line end."""
        if self.final or not len(self.data):
            return len(self.data)
        return after_last(self.data[:-1] if self.data[-1] == CR else self.data, LF, CR)


def buffers(
    source: Source,
    limit: int = MAX_RECORD,
    *,
    decode: bool = True,
    step: int | None = None,
    remedy: str = "Check its format, and that its quotes are closed.",
) -> Iterator[Buffer]:
    """Yield one buffer, each time with more in it; the caller takes the records that are whole.

    What is left over is offered again when it has doubled, so a long record takes linear time.
    Without `decode`, the bytes need not be text, and stay in their encoding.
    """
    span = source.span
    buffer = Buffer(span.start, span.line) if span else Buffer()
    with source.open() as stream:
        if span:
            stream.seek(span.start)
        elif decode and source.encoding != "utf-8":
            stream = stream_of(_transcoded(source, stream))
        while not buffer.final:
            if (held := len(buffer.data)) > limit:
                raise TextbitsError(
                    f"{source}, line {buffer.line}: a record is longer than the limit of "
                    f"{limit >> 20:,} MiB. {remedy}"
                )
            more = step or block_bytes(source.preceding + buffer.offset)
            wanted = held + max(more, min(held, limit + 1 - held))
            damage = _fill(
                buffer, stream, min(wanted, span.stop - buffer.offset) if span else wanted
            )
            buffer.final = len(buffer.data) < wanted and damage is None
            if span and buffer.final and buffer.offset + len(buffer.data) < span.stop:
                raise TextbitsError(f"{source} shrank while it was being read. Run again.")
            if buffer.offset == 0 and buffer.data[:3].tobytes() == codecs.BOM_UTF8:
                buffer.take(3)
            if decode and buffer.offset == held == 0:
                refuse_binary(source, buffer.data[:HEAD_BYTES])
            yield buffer
            if damage is not None:
                raise damage


def block_bytes(done: int) -> int:
    """How much to take next, after `done` bytes of a corpus.

    The first blocks are small, so that every thread has some of a small corpus. Later ones are
    larger, as each costs the same in Python, which holds the GIL.
    """
    return min(max(done // 3, BATCH_BYTES), _LARGEST_BLOCK * BATCH_BYTES)


def whole(source: Source, limit: int, remedy: str, *, decode: bool = True) -> Block:
    """All of a file that is one record."""
    *_, buffer = buffers(source, limit, decode=decode, remedy=remedy)
    return Block(buffer.data, 1)


def head(source: Source, *, decode: bool = True) -> bytes:
    """The first HEAD_BYTES of the file, after any byte-order mark."""
    stream: Any = buffers(source.whole(), decode=decode, step=HEAD_BYTES + 3)
    with closing(stream):
        return bytes(next(stream).data[:HEAD_BYTES])


def byte_spans(source: Source, size: int, skip: Callable[[Buffer], int]) -> Iterator[Span]:
    """Cut a file about every `size` bytes. `skip` takes whole records and says how many rows."""
    if source.compression or source.encoding != "utf-8":
        return
    number, start, line, row, rows = 0, 0, 1, 1, 0
    for buffer in buffers(source, MAX_TEXT, decode=False, step=min(size, BATCH_BYTES)):
        rows += skip(buffer)
        if buffer.offset - start >= (1 if buffer.final else size):
            yield Span(number, start, buffer.offset, line, row)
            number, start, line, row = number + 1, buffer.offset, buffer.line, rows + 1


def line_spans(source: Source, size: int) -> Iterator[Span]:
    """Cut a file between lines."""

    def skip(buffer: Buffer) -> int:
        block = buffer.take(buffer.whole_lines())
        return buffer.line - block.line

    return byte_spans(source, size, skip)


def _fill(buffer: Buffer, stream: Any, size: int) -> DamagedError | None:
    """Read until the buffer has `size` bytes. Damage is returned, to spare what came before it."""
    data, filled = np.empty(size, np.uint8), len(buffer.data)
    data[:filled] = buffer.data
    try:
        while filled < size and (count := stream.readinto1(data[filled:].data)):
            filled += count
    except DamagedError as error:
        return error
    finally:
        buffer.data = data[:filled]
    return None


def _transcoded(source: Source, stream: Any) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(source.encoding)("textbits.mark")
    try:
        while chunk := stream.read(HEAD_BYTES):
            yield decoder.decode(chunk).encode("utf-8", "surrogatepass")
        yield decoder.decode(b"", final=True).encode("utf-8", "surrogatepass")
    except UnicodeError as error:  # as when UTF-16 has no byte-order mark
        raise source.undecodable() from error


def refuse_binary(source: Source, start: U8) -> None:
    """UTF-16 can pass for UTF-8, but it has a NUL in every space. Text has at most a stray one."""
    if count_byte(start, 0) > 1 + len(start) // 50:
        raise TextbitsError(
            f"{source}, line 1, is not valid {source.encoding.upper()} text: it is full of NUL "
            "bytes. If it is text, name its encoding with `encoding`, such as utf-16 or utf-16-le."
        )


# Kernels over raw bytes: where lines end, and whether they are UTF-8.
#
# A line ends with LF, CRLF or CR.


def line_edges(data: U8) -> I64:
    r"""Where each line starts, then where the last ends.

    >>> line_edges(np.frombuffer(b"a\r\nb\rc", np.uint8)).tolist()
    [0, 3, 5, 6]
    """
    unfinished = len(data) > 0 and int(data[-1]) not in (LF, CR)
    edges = np.empty(1 + count_lines(data) + unfinished, np.int64)
    edges[0], edges[-1] = 0, len(data)
    _find_edges(data, edges[1:])
    return edges


def line_ends(data: U8, edges: I64) -> I64:
    """Where each line stops, short of its line end."""
    ends = np.empty(len(edges) - 1, np.int64)
    _find_ends(data, edges, ends)
    return ends


def with_newlines(data: U8) -> U8:
    """The text with LF for every line end."""
    if not count_byte(data, CR):
        return data
    copy = np.empty_like(data)
    return copy[: _copy_with_newlines(data, copy)]


@inline
def matches(data: U8, i: int, byte: int) -> np.uint64:
    """Bit `j` says whether `data[i + j]` is the byte, which is below 255."""
    return np.uint64(at_least(data, i, byte) & ~at_least(data, i, byte + 1))


@inline
def find(data: U8, i: int, a: int, b: int, c: int) -> int:
    """The index of the first of three bytes from `i` on, or `len(data)`."""
    while i + BLOCK <= len(data):
        found = matches(data, i, a) | matches(data, i, b) | matches(data, i, c)
        if found:
            return i + first_bit(found)  # type: ignore[no-any-return]
        i += BLOCK
    while i < len(data) and data[at(i)] != a and data[at(i)] != b and data[at(i)] != c:
        i += 1
    return i


@inline
def ends_line(data: U8, i: int) -> bool:
    """Is byte `i` the last of a line end?"""
    before_lf = i + 1 < len(data) and data[at(i + 1)] == LF
    return bool(data[at(i)] == LF or (data[at(i)] == CR and not before_lf))


@inline
def _line_end_mask(data: U8, i: int) -> np.uint64:
    """Bit `j` says whether `ends_line(data, i + j)`."""
    if i + BLOCK < len(data):
        return matches(data, i, LF) | (matches(data, i, CR) & ~matches(data, i + 1, LF))
    mask = np.uint64(0)
    for j in range(len(data) - i):
        mask |= np.uint64(ends_line(data, i + j)) << np.uint64(j)
    return mask


@kernel
def count_lines(data: U8) -> int:
    """The number of line ends."""
    count = 0
    for i in range(0, len(data), BLOCK):
        count += set_bits(_line_end_mask(data, i))
    return count


@kernel
def count_byte(data: U8, byte: int) -> int:
    """How often a byte below 255 occurs."""
    count, whole = 0, len(data) - len(data) % BLOCK
    for i in range(0, whole, BLOCK):
        count += set_bits(matches(data, i, byte))
    for i in range(whole, len(data)):
        count += data[i] == byte
    return count


@kernel
def after_last(data: U8, a: int, b: int) -> int:
    """The index after the last of two bytes, or 0."""
    i = len(data)
    while i > 0 and data[at(i - 1)] != a and data[at(i - 1)] != b:
        i -= 1
    return i


@kernel
def _find_edges(data: U8, edges: Out[I64]) -> None:
    found = 0
    for i in range(0, len(data), BLOCK):
        mask = _line_end_mask(data, i)
        while mask:
            edges[at(found)] = i + first_bit(mask) + 1
            found += 1
            mask &= mask - np.uint64(1)


@kernel
def _find_ends(data: U8, edges: I64, ends: Out[I64]) -> None:
    for i in range(len(ends)):
        end = edges[i + 1] - (data[edges[i + 1] - 1] == LF)
        ends[i] = end - (end > edges[i] and data[at(end - 1)] == CR)


@kernel
def _copy_with_newlines(data: U8, copy: Out[U8]) -> int:
    size = 0
    for i in range(len(data)):
        copy[at(size)] = LF if data[i] == CR else data[i]
        size += data[i] != CR or ends_line(data, i)
    return size


@inline
def _is_wrong(third: int, second: int, first: int, byte: int) -> bool:
    """May `byte` not follow these three, of which `first` is nearest? See Unicode, table 3-7."""
    continues = (byte >= 0x80) & (byte < 0xC0)
    must_continue = (first >= 0xC0) | (second >= 0xE0) | (third >= 0xF0)
    unused = (byte == 0xC0) | (byte == 0xC1) | (byte >= 0xF5)
    overlong = ((first == 0xE0) & (byte < 0xA0)) | ((first == 0xF0) & (byte < 0x90))
    no_character = ((first == 0xED) & (byte >= 0xA0)) | ((first == 0xF4) & (byte >= 0x90))
    return (continues != must_continue) | unused | overlong | no_character


@inline
def _byte_or_0(data: U8, i: int) -> int:
    return data[at(i)] + 0 if 0 <= i < len(data) else 0


@kernel
def is_utf8(data: U8) -> bool:
    """Would Python decode it? The main loop has no branch, so the compiler vectorises it."""
    wrong = False
    for i in range(len(data) - 3):
        wrong |= _is_wrong(data[at(i)], data[at(i + 1)], data[at(i + 2)], data[at(i + 3)])
    for i in (0, 1, 2, len(data)):
        third, second = _byte_or_0(data, i - 3), _byte_or_0(data, i - 2)
        wrong |= _is_wrong(third, second, _byte_or_0(data, i - 1), _byte_or_0(data, i))
    return not wrong
