"""CSV and TSV: a document per row. Every cell is text.

The dialect is told from the first lines, and a later row that does not fit it is broken. PyArrow
names no line, and lets an unclosed quote swallow the rows after it, so a kernel finds the cells.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I8, I64, U8, Bools, Out, offsets_of
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin, Write, row_sequence
from textbits.corpus.blocks import (
    CR,
    HEAD_BYTES,
    LF,
    Block,
    Buffer,
    buffers,
    byte_spans,
    count_byte,
    count_lines,
    ends_line,
    find,
    head,
)
from textbits.corpus.formats import tables
from textbits.corpus.formats.text import copier, encoder
from textbits.corpus.request import SAMPLE_ROWS, Fields, Parse, Request
from textbits.corpus.source import Source, Span

_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_QUOTED_CELL = re.compile(rb'"(?<![^\t\r\n]")((?:[^"]++|"")*+)(?:"(?![^\t\r\n])|\Z)')

# Do quotes enclose cells? A tab-separated file that has shown neither habit is UNSURE.
UNQUOTED, QUOTED, UNSURE = range(3)

# A record's state. One that is UNCLOSED, or is KEPT_APART from the next row although a quote would
# join them, is its first line alone, with its quotes as text. One that is OPEN needs more data.
EMPTY, FILLED, UNCLOSED, KEPT_APART, OPEN = range(5)

_QUOTE, _SPACE, _TAB = b'" \t'


class Dialect(NamedTuple):
    """`preamble` is the file up to its first record, and `rows` are its first non-empty rows.

    A table is `spaced` if a space follows every delimiter.
    """

    delimiter: str
    quoting: int
    spaced: bool
    line_end: bytes
    preamble: bytes
    heading: tables.Heading
    rows: list[list[str]]

    @property
    def share(self) -> float:
        """The share of the rows that have the commonest number of cells, if that is several."""
        widths = Counter(len(row) for row in self.rows if len(row) > 1)
        return max(widths.values(), default=0) / len(self.rows)


class Records(NamedTuple):
    """Record `i` is `data[edges[i]:edges[i + 1]]`, with the cells from `firsts[i]` to the next.

    Cell `j` is `data[starts[j]:ends[j]]`, which is what lies within its quotes if it is `quoted`.
    """

    edges: Out[I64]
    firsts: Out[I64]
    states: Out[I8]
    starts: Out[I64]
    ends: Out[I64]
    quoted: Out[Bools]


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's documents. Rows count from 1 below the header, leaving out empty ones."""
    dialect, fields = dialect_of(source), None
    row = source.span.row if source.span else 1
    for buffer in buffers(source):
        if dialect is None:  # read on, since the file may only be damaged
            buffer.take(len(buffer.data))
            continue
        block, records = _take(buffer, dialect)
        if filled := int(np.count_nonzero(records.states != EMPTY)):
            fields = fields or tables.fields_of(source, request, dialect.heading, dialect.rows)
            yield partial(_parse, source, dialect, fields, block, records, row)
            row += filled
    if dialect and not (fields or source.span):  # the one row may have been a document
        tables.note_heading(source, request, dialect.heading, dialect.rows)


def spans(source: Source, size: int) -> Iterator[Span]:
    """Cut the file between records, which takes following its quotes from the start."""
    if (dialect := dialect_of(source)) is not None:
        yield from byte_spans(
            source, size, lambda buffer: int((_take(buffer, dialect)[1].states != EMPTY).sum())
        )


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """The title and header, then the records."""
    put = encoder(source, stream)
    if (dialect := dialect_of(source)) is not None:
        put(dialect.preamble)
    return copier(put)


def field_reader(source: Source, field: str) -> Callable[[str], str]:
    """A function from one of the file's records to its cell in this column."""
    dialect = dialect_of(source)

    def cell(record: str) -> str:
        assert dialect is not None
        names, data = dialect.heading.names, np.frombuffer(record.encode(), np.uint8)
        records = frame(data, dialect.delimiter, dialect.quoting, len(names), True)
        place = np.array([own if (own := names.index(field)) < records.firsts[1] else -1])
        return cell_texts(data, records, place, dialect.line_end, dialect.spaced).tolist()[0]

    return cell


def _take(buffer: Buffer, dialect: Dialect) -> tuple[Block, Records]:
    """The whole records below the header."""
    if buffer.line == 1 and (buffer.final or len(buffer.data) > len(dialect.preamble)):
        buffer.take(len(dialect.preamble))
    in_preamble = buffer.line == 1 and dialect.preamble
    data = buffer.data[: 0 if in_preamble else buffer.whole_lines()]
    width = len(dialect.heading.names)
    records = frame(data, dialect.delimiter, dialect.quoting, width, buffer.final)
    return buffer.take(int(records.edges[-1])), records


def _parse(
    source: Source,
    dialect: Dialect,
    fields: Fields,
    block: Block,
    records: Records,
    row: int,
    request: Request,
) -> Iterator[Batch]:
    filled = records.states != EMPTY
    starts, ends = records.edges[:-1], records.edges[1:]
    kept = filled & block.decodable(source, request, starts, ends)
    kept &= _regular(source, request, dialect.heading, block, records, kept)
    firsts, counts = records.firsts[:-1][kept], np.diff(records.firsts)[kept]

    def column(name: str) -> Strings:
        place = dialect.heading.names.index(name)
        cells = np.where(place < counts, firsts + place, -1)
        return cell_texts(block.data, records, cells, dialect.line_end, dialect.spaced)

    if dialect.quoting == UNSURE and (quoted := records.quoted[: records.firsts[-1]].sum()):
        what = "Tab-separated cells whose quotes were taken to enclose them (see `quoting`)"
        request.tally(what, str(source), int(quoted))
    rows = row_sequence((row - 1 + filled.cumsum())[kept])
    yield Batch(
        column(fields.text),
        [
            Origin(
                source.path,
                rows,
                None if fields.id is None else column(fields.id),
                fields.text,
                fields.id,
            )
        ],
        fields.values(lambda name: column(name).tolist(), len(rows)),
        gather(block.data, starts[kept], ends[kept]) if request.records else None,
    )


def _regular(
    source: Source,
    request: Request,
    heading: tables.Heading,
    block: Block,
    records: Records,
    chosen: Bools,
) -> Bools:
    """Which records have the header's cells, but for empty last ones. Report those `chosen`."""
    width, firsts = len(heading.names), records.firsts
    counts = np.diff(firsts)
    regular: Bools = (counts >= heading.named) & (records.states != UNCLOSED)
    if (counts > width).any():
        filled = offsets_of(records.ends[: firsts[-1]] > records.starts[: firsts[-1]])
        regular &= filled[firsts[1:]] == filled[np.minimum(firsts[:-1] + width, firsts[1:])]
    odd = np.flatnonzero(chosen & (~regular | (records.states == KEPT_APART)))
    for i, line in zip(odd, block.lines_at(records.edges[odd]) if len(odd) else (), strict=True):
        if regular[i]:
            what = "Rows whose opening quote was read as text, since a row follows (see `quoting`)"
            request.tally(what, f"{source}, line {line}")
        elif records.states[i] == UNCLOSED:
            fault = "a quote is not closed at the end of its cell (see `quoting`)"
            request.broken(source, f"line {line}", fault)
        else:
            cells = f"{counts[i]} cell{'s' * int(counts[i] > 1)}"
            request.broken(source, f"line {line}", f"{cells} where the table has {width}")
    return regular


def dialect_of(source: Source) -> Dialect | None:
    """The file's dialect, or None if it has no rows.

    The delimiter is one that parts a known header, else one that cuts most rows into equally
    many cells, unless a space always follows it, as in prose. Of several, the most regular wins.
    """
    start = head(source)
    return _remembered(source.whole(), start) if source.span else _dialect(source, start)


def _dialect(source: Source, start: bytes) -> Dialect | None:
    readings = [_reading(source, start, d) for d in _DELIMITERS if ord(d) in start]
    fitting = [each for each in readings if each.heading.is_known and len(each.heading.names) > 1]
    if not fitting:
        single = _reading(source, start, _ONE_COLUMN)
        if not all(each.rows for each in (*readings, single)):
            return None
        regular = [each for each in readings if each.share > 0.5 and not _is_prose(source, each)]
        fitting = regular if regular and not single.heading.is_known else [single]
    dialect = max(fitting, key=lambda each: each.share)
    # No record can be read without the header, so a fault in it is never skipped.
    if len(dialect.preamble) >= HEAD_BYTES:
        raise TextbitsError(
            f"{source}, line 1: the header is longer than the limit of {HEAD_BYTES:,} bytes. "
            "If the table has none, give `header=False`."
        )
    preamble = Block(np.frombuffer(dialect.preamble, np.uint8), 1)
    preamble.is_decodable(replace(source, skip_bad=False), Request())
    if UNCLOSED in frame(preamble.data, dialect.delimiter, dialect.quoting, 0, True).states:
        raise TextbitsError(
            f"{source}, line 1: a quote is not closed in the header or above it. Correct it."
        )
    return dialect


_remembered = lru_cache(4)(_dialect)  # each part of a file asks again


def _is_prose(source: Source, reading: Dialect) -> bool:
    """Does a space follow each delimiter? That is no sign if it also parts a stated header."""
    heading = reading.heading
    return reading.spaced and not (source.header and heading.rows == 1 and len(heading.names) > 1)


def _reading(source: Source, start: bytes, delimiter: str) -> Dialect:
    """The start of the file, as it reads with this delimiter."""
    quoting = UNQUOTED if source.quoting is False else QUOTED
    is_tabbed = delimiter == "\t" or (delimiter == _ONE_COLUMN and source.format == "tsv")
    quoting = _tab_quoting(start) if is_tabbed and source.quoting is None else quoting
    widths = [line.count(ord(delimiter)) + 1 for line in start.splitlines()[:SAMPLE_ROWS]]
    cut_short, width = len(start) == HEAD_BYTES, max(widths, key=widths.count, default=1)
    data = np.frombuffer(start, np.uint8)
    records = frame(data, delimiter, quoting, width, not cut_short)
    if records.edges[-1] < len(data):  # the cut fell within a quoted cell
        data = np.frombuffer(start + b'"', np.uint8)
        records = frame(data, delimiter, quoting, width, True)
    filled = np.flatnonzero(records.states != EMPTY)
    filled = filled[: min(SAMPLE_ROWS, max(len(filled) - cut_short, 2))]
    spans = [range(*records.firsts[i : i + 2]) for i in filled]
    cells = cell_texts(data, records, np.arange(spans[-1].stop if spans else 0), b"\n", False)
    raw = bytes(cells.data)
    texts = [raw[a:b].decode(errors="ignore") for a, b in pairwise(cells.offsets.tolist())]
    later = [texts[i] for span in spans for i in span[1:] if texts[i] and not records.quoted[i]]
    spaced = not is_tabbed and bool(later) and all(text[0] == " " for text in later)
    rows = [texts[span.start : span.stop] for span in spans]
    heading, ends = tables.heading(source, rows), [0, *records.edges[filled + 1], 0]
    ended = start[: ends[heading.rows or 1]]
    line_end = b"\r\n" if ended.endswith(b"\r\n") else b"\r" if ended.endswith(b"\r") else b"\n"
    return Dialect(delimiter, quoting, spaced, line_end, start[: ends[heading.rows]], heading, rows)


def _tab_quoting(start: bytes) -> int:
    """Spreadsheets quote tab-separated cells; many corpora do not, and leave quotes as they are.

    A cell shows the first habit if it needed its quotes: it holds a quote, a tab or a line end.
    One with both of the last two shows nothing, since it may be rows that a stray quote joined.
    """
    cells = _QUOTED_CELL.findall(start)
    needed = sum(b'"' in c or (b"\t" in c) != (b"\n" in c or b"\r" in c) for c in cells)
    stray = len(re.findall(rb'"[^\r\n]*', _QUOTED_CELL.sub(b"", start)))
    if stray > needed and len(cells) < len(start.splitlines()) / 2:
        return UNQUOTED
    return QUOTED if needed > stray or len(cells) >= len(start.splitlines()) else UNSURE


def frame(data: U8, delimiter: str, quoting: int, width: int, final: bool) -> Records:
    """The whole records among some whole lines of a table that has `width` columns."""
    lines = count_lines(data) + 1
    cells = lines + count_byte(data, ord(delimiter))
    edges, firsts = np.zeros((2, lines + 1), np.int64)
    starts, ends = np.empty((2, cells + 1), np.int64)
    out = Records(edges, firsts, np.empty(lines, np.int8), starts, ends, np.empty(cells + 1, bool))
    found = _frame(data, ord(delimiter), quoting, width, final, out)
    return out._replace(
        edges=edges[: found + 1], firsts=firsts[: found + 1], states=out.states[:found]
    )


def cell_texts(data: U8, records: Records, cells: I64, line_end: bytes, spaced: bool) -> Strings:
    """These cells, unquoted, with LF for the file's `line_end`. Cell -1 is empty.

    If the file is `spaced`, the spaces before an unquoted cell are dropped.
    """
    texts = Strings(np.empty(len(data), np.uint8), np.zeros(len(cells) + 1, np.int64))
    ends = line_end == b"\r\n", line_end == b"\r"
    _copy_cells(data, records, cells, *ends, spaced, texts.data, texts.offsets)
    texts.data.resize(texts.offsets[-1], refcheck=False)
    return texts


@inline
def _skip_spaces(data: U8, i: int, stop: int, tab: int) -> int:
    while i < stop and (data[at(i)] == _SPACE or data[at(i)] == tab):
        i += 1
    return i


@inline
def _closing_quote(data: U8, i: int) -> int:
    i = find(data, i, _QUOTE, _QUOTE, _QUOTE)
    while i + 1 < len(data) and data[at(i + 1)] == _QUOTE:
        i = find(data, i + 2, _QUOTE, _QUOTE, _QUOTE)
    return i


@inline
def _record(
    data: U8, i: int, delimiter: int, quotes: bool, final: bool, out: Records, first: int
) -> tuple[int, int, int]:
    """Write the cells from `first` on. Give the state, the next cell and the next record."""
    state, cell = EMPTY, first
    while True:
        opening = _skip_spaces(data, i, len(data), _SPACE)
        quoted = quotes and opening < len(data) and data[at(opening)] == _QUOTE
        if quoted:
            close = _closing_quote(data, opening + 1)
            if close == len(data) and not final:
                return OPEN, cell, i
            end = _skip_spaces(data, close + 1, len(data), _SPACE if delimiter == _TAB else _TAB)
            after = data[at(end)] + 0 if end < len(data) else LF
            quoted = close < len(data) and (after == delimiter) | (after == LF) | (after == CR)
            if not quoted and opening == i:  # after a space, a stray quote is text
                return UNCLOSED, cell, i
        if quoted:
            out.starts[at(cell)], out.ends[at(cell)] = opening + 1, close
            if close > opening + 1 or (cell == first and after != delimiter):
                state = FILLED  # "" alone is the null of a table of one column
        else:
            end = find(data, i, delimiter, LF, CR)
            out.starts[at(cell)], out.ends[at(cell)] = i, end
            if _skip_spaces(data, opening, end, _TAB) < end:
                state = FILLED
        out.quoted[at(cell)] = quoted
        cell, i = cell + 1, end + 1
        if end >= len(data):
            return state, cell, len(data)
        if data[at(end)] != delimiter:
            return state, cell, i if ends_line(data, end) else i + 1


@inline
def _line_width(data: U8, i: int, delimiter: int) -> tuple[int, int]:
    """How many cells a line has if its quotes are text, and where the next line starts."""
    width, i = 1, find(data, i, delimiter, LF, CR)
    while i < len(data) and data[at(i)] == delimiter:
        width, i = width + 1, find(data, i + 1, delimiter, LF, CR)
    return width, min(i + 1 if i < len(data) and ends_line(data, i) else i + 2, len(data))


@kernel
def _frame(data: U8, delimiter: int, quoting: int, width: int, final: bool, out: Records) -> int:
    found = start = 0
    while start < len(data):
        first = out.firsts[at(found)]
        state, cell, end = _record(data, start, delimiter, quoting != UNQUOTED, final, out, first)
        as_text = state == UNCLOSED
        if quoting == UNSURE:
            own, second = _line_width(data, start, delimiter)
            if own == width and as_text:
                state = FILLED
            elif own == width > 1 and (state == OPEN or second < end):
                as_text = _line_width(data, second, delimiter)[0] == width
                state = KEPT_APART if as_text else state
        if state == OPEN:
            break
        if as_text:
            _, cell, end = _record(data, start, delimiter, False, final, out, first)
        out.states[at(found)] = state
        found, start = found + 1, end
        out.edges[at(found)], out.firsts[at(found)] = end, cell
    return found


@kernel
def _copy_cells(
    data: U8,
    records: Records,
    cells: I64,
    crlf: bool,
    cr: bool,
    spaced: bool,
    copy: Out[U8],
    offsets: Out[I64],
) -> None:
    size = 0
    for n in range(len(cells)):
        cell = cells[n]
        if cell >= 0:
            i, end, quoted = records.starts[cell], records.ends[cell], records.quoted[cell]
            if spaced and not quoted:
                i = _skip_spaces(data, i, end, _SPACE)
            while i < end:
                stop = min(find(data, i, _QUOTE, CR, CR), end) if quoted else end
                for j in range(stop - i):
                    copy[at(size + j)] = data[at(i + j)]
                size, i = size + stop - i, stop + 1
                if stop < end:
                    is_quote = data[at(stop)] == _QUOTE
                    is_crlf = crlf and not is_quote and data[at(i)] == LF
                    copy[at(size)] = _QUOTE if is_quote else LF if cr or is_crlf else CR
                    size, i = size + 1, i + (is_quote or is_crlf)
        offsets[n + 1] = size
