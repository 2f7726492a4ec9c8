"""A file as a window of checked UTF-8 that slides over it, a whole number of records at a time."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from textbits.core.arrays import I64, U8
from textbits.core.errors import TextbitsError
from textbits.corpus.batch import BATCH_BYTES
from textbits.corpus.source import Source, Span

MAX_TEXT = 1 << 30  # a text file, or a line or paragraph of one
MAX_RECORD = 1 << 28  # any other record
HEAD_BYTES = 120_000  # what a file's layout is told from; within the csv module's cell limit

LF, CR = 10, 13

_STRIDE = 1 << 18  # bytes compared at a time, so that the masks stay in the cache


@dataclass(slots=True)
class Window:
    """The bytes read and not yet taken. They start at `offset`, on line `line` of the file."""

    offset: int = 0
    line: int = 1
    final: bool = False
    data: bytearray = field(default_factory=bytearray)

    def take(self, size: int, lines: int | None = None) -> bytearray:
        """Remove and return the first `size` bytes. Give their `lines` if counted already."""
        if not size:
            return bytearray()
        taken, self.data = self.data, self.data[size:]
        del taken[size:]
        self.offset += size
        if self.data or not self.final:
            self.line += count_lines(taken) if lines is None else lines
        return taken

    def whole_lines(self) -> int:
        """The size of the lines that are complete. A last CR may be half of a line end."""
        if self.final:
            return len(self.data)
        end = self.data.rfind(LF) + 1
        return max(end, self.data.rfind(CR, end, -1) + 1)


def windows(
    source: Source,
    limit: int = MAX_RECORD,
    *,
    decode: bool = True,
    step: int = BATCH_BYTES,
    remedy: str = "Check its format, and that its quotes are closed.",
) -> Iterator[Window]:
    """Yield one window, each time with more in it; the caller takes the records that are whole.

    What is left over is offered again when it has doubled, so a long record takes linear time.
    """
    span = source.span
    window = Window(span.start, span.line) if span else Window()
    wanted = step
    try:
        for chunk in _utf8(source, step) if decode else _chunks(source, step):
            window.data += chunk
            if window.offset == 0 and window.data.startswith(codecs.BOM_UTF8):
                window.take(len(codecs.BOM_UTF8))
            if len(window.data) > wanted:
                yield window
                if len(window.data) > limit:
                    raise TextbitsError(
                        f"{source}, line {window.line}: a record is longer than the limit of "
                        f"{limit >> 20:,} MiB. {remedy}"
                    )
                wanted = min(2 * len(window.data), limit)
    except UnicodeDecodeError as error:
        valid = error.object[: error.start].decode(source.encoding, "ignore").encode()
        raise source.undecodable(window.line + count_lines(window.data + valid)) from error
    except UnicodeError as error:
        raise source.undecodable() from error
    window.final = True
    yield window


def whole(source: Source, limit: int, remedy: str, *, decode: bool = True) -> bytearray:
    """All of a file that is one record."""
    *_, window = windows(source, limit, decode=decode, remedy=remedy)
    return window.data


def head(source: Source, *, decode: bool = True) -> bytes:
    """The first HEAD_BYTES of the file, after any byte-order mark."""
    return bytes(next(windows(source.whole(), decode=decode, step=HEAD_BYTES)).data[:HEAD_BYTES])


def byte_spans(source: Source, size: int, skip: Callable[[Window], int]) -> Iterator[Span]:
    """Cut a file about every `size` bytes. `skip` takes whole records and says how many rows."""
    if source.compression or source.encoding != "utf-8":
        return
    number, start, line, row, rows = 0, 0, 1, 1, 0
    for window in windows(source, MAX_TEXT, decode=False, step=min(size, BATCH_BYTES)):
        rows += skip(window)
        if window.offset - start >= (1 if window.final else size):
            yield Span(number, start, window.offset, line, row)
            number, start, line, row = number + 1, window.offset, window.line, rows + 1


def line_spans(source: Source, size: int) -> Iterator[Span]:
    """Cut a file between lines."""

    def skip(window: Window) -> int:
        line = window.line
        window.take(window.whole_lines())
        return window.line - line

    return byte_spans(source, size, skip)


def line_edges(block: bytes | bytearray) -> I64:
    r"""Where each line starts, then where the last ends. A line ends with LF, CRLF or CR.

    >>> line_edges(b"a\r\nb\rc").tolist()
    [0, 3, 5, 6]
    """
    data = np.frombuffer(block, np.uint8)
    breaks = _places(data, LF)
    if CR in block:
        returns = _places(data, CR)
        lone = returns[data[np.minimum(returns + 1, len(data) - 1)] != LF]
        breaks = np.sort(np.concatenate([breaks, lone]), kind="stable")
    unfinished = [len(block)] if block and block[-1] not in (LF, CR) else []
    return np.concatenate([[0], breaks + 1, np.array(unfinished, np.int64)])


def count_lines(block: bytes | bytearray) -> int:
    """The number of line ends."""
    data, count = np.frombuffer(block, np.uint8), 0
    for start in range(0, len(data), _STRIDE):
        part, following = data[start : start + _STRIDE], data[start + 1 : start + _STRIDE + 1]
        count += int(np.count_nonzero(part == LF))
        if block.find(CR, start, start + _STRIDE) >= 0:
            lone = part == CR
            lone[: len(following)] &= following != LF
            count += int(np.count_nonzero(lone))
    return count


def _places(data: U8, byte: int) -> I64:
    starts = range(0, max(len(data), 1), _STRIDE)
    return np.concatenate([np.flatnonzero(data[i : i + _STRIDE] == byte) + i for i in starts])


def _chunks(source: Source, step: int) -> Iterator[bytes]:
    with source.open() as stream:
        if source.span is None:
            yield from iter(lambda: stream.read(step), b"")
            return
        stream.seek(source.span.start)
        for start in range(source.span.start, source.span.stop, step):
            size = min(step, source.span.stop - start)
            if len(chunk := stream.read(size)) < size:
                raise TextbitsError(f"{source} shrank while it was being read. Run again.")
            yield chunk


def _utf8(source: Source, step: int) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(source.encoding)()
    for chunk in _chunks(source, step):
        text = decoder.decode(chunk)
        yield chunk if source.encoding == "utf-8" else text.encode()
    yield decoder.decode(b"", final=True).encode()
