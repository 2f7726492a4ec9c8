"""Plain text: a document per file, line or paragraph. Every line end reads as a newline.

The other text formats copy their records as this one does.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from textbits.core.arrays import I64, U8, Bools
from textbits.core.string_ops import gather, take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin, Write, cuts, row_sequence
from textbits.corpus.blocks import (
    LF,
    MAX_TEXT,
    Block,
    Buffer,
    after_last,
    buffers,
    byte_spans,
    head,
    line_edges,
    line_ends,
    line_spans,
    with_newlines,
)
from textbits.corpus.formats import gutenberg
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source, Span

_REMEDIES = {
    "file": 'Cut the file into documents with `per="line"`.',
    "piece": "It has no space or line end to be cut at.",
}
_MARKS = {"utf-8": ["utf-8"], **{f"utf-{n}": [f"utf-{n}-le", f"utf-{n}-be"] for n in (16, 32)}}
_TAIL_BYTES = 1 << 14  # where a block's last blank line is sought first
# Up to the last line end that no kana or Chinese character comes before, so no word crosses it.
_UNWRAPPED = re.compile(r".*[^\u3040-\u9fff\r]\r?\n", re.DOTALL)
_SPACES = [chr(code).encode() for code in range(0x3001) if chr(code).isspace()]
_OPENS_SPACE, _CLOSES_SPACE = (
    np.isin(np.arange(256), [space[end] for space in _SPACES]) for end in (0, -1)
)


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's documents. A row is the number of a document's first line."""
    request.refuse_fields(source, "plain text")
    # A file that may yet be skipped cannot be counted piece by piece.
    per = (
        "file" if source.per is None or (source.per == "piece" and source.skip_bad) else source.per
    )
    stream = buffers(source, MAX_TEXT, remedy=_REMEDIES.get(per, "Break it into shorter ones."))
    buffer = next(stream)
    if _is_gutenberg(source, buffer.data):
        *_, buffer = buffer, *stream
        yield partial(_books, source, Block(buffer.data, 1))
    elif per == "file":
        *_, buffer = buffer, *stream
        yield partial(_one_text, source, Block(buffer.data, 1), [Origin(source.path)])
    elif per == "piece":
        yield from _pieces(source, chain([buffer], stream))
    else:
        for each in chain([buffer], stream):
            size = each.whole_lines() if per == "line" else _whole_paragraphs(each)
            yield partial(documents, source, each.take(size))


def documents(source: Source, block: Block, request: Request) -> Iterator[Batch]:
    """The lines or paragraphs of a block."""
    raw = Lines.of(block.data)
    data = block.data if source.per == "line" else with_newlines(block.data)
    lines = raw if data is block.data else Lines.of(data)
    if source.per == "line":
        first = last = np.flatnonzero(lines.filled)
        after = last + 1
    else:
        changes = np.flatnonzero(np.diff(lines.filled, prepend=False, append=False))
        first, last = changes[::2], changes[1::2] - 1
        after = np.minimum(last + 2, len(lines.filled))  # a record keeps its blank line
    valid = block.decodable(source, request, raw.edges[first], raw.edges[after])
    first, last, after = first[valid], last[valid], after[valid]
    for start, stop in cuts(np.append(lines.edges[first], len(lines.data))):
        part = slice(start, stop)
        yield Batch(
            gather(lines.data, lines.edges[first[part]], lines.ends[last[part]]),
            [Origin(source.path, row_sequence(first[part] + block.line))],
            records=gather(raw.data, raw.edges[first[part]], raw.edges[after[part]])
            if request.records
            else None,
        )


def spans(source: Source, size: int) -> Iterator[Span]:
    """Cut the file between documents."""

    def skip(buffer: Buffer) -> int:
        buffer.take(_whole_paragraphs(buffer))
        return 0

    if _is_gutenberg(source, np.frombuffer(head(source, decode=False), np.uint8)):
        return
    if source.per == "line":
        yield from line_spans(source, size)
    elif source.per == "paragraph":
        yield from byte_spans(source, size, skip)


def writer(source: Source, stream: Any) -> AbstractContextManager[Write]:
    """Records are copied with their line ends."""
    return copier(encoder(source, stream))


@dataclass(frozen=True)
class Lines:
    """Line `i` is `data[edges[i]:ends[i]]`, and is `filled` unless it is all white space."""

    data: U8
    edges: I64
    ends: I64
    filled: Bools

    @classmethod
    def of(cls, data: U8) -> "Lines":
        edges = line_edges(data)
        starts, ends = edges[:-1], line_ends(data, edges)
        filled = ends > starts
        doubtful = filled & _OPENS_SPACE[data[starts]] & _CLOSES_SPACE[data[ends - 1]]
        places = zip(starts[doubtful].tolist(), ends[doubtful].tolist(), strict=True)
        filled[doubtful] = [
            not str(data[a:b].data, "utf-8", "replace").isspace() for a, b in places
        ]
        return cls(data, edges, ends, filled)


def _is_gutenberg(source: Source, start: U8) -> bool:
    return source.main_text is not False and source.span is None and gutenberg.opens(start)


def _books(source: Source, file: Block, request: Request) -> Iterator[Batch]:
    request.tally(gutenberg.NOTE, str(source))
    places = np.array(list(gutenberg.books(file.data.tobytes())))
    lines = file.lines_at(places[:, 0]).tolist()
    blocks = [Block(file.data[a:b], line) for (a, b), line in zip(places, lines, strict=True)]
    if source.per in ("line", "paragraph"):
        yield from (batch for block in blocks for batch in documents(source, block, request))
    elif file.is_decodable(source, request):
        texts = (with_newlines(block.data).tobytes().strip(b"\n") for block in blocks)
        text = Strings.one(b"\n\n".join(filter(None, texts)) + b"\n")
        records = Strings.one(file.data) if request.records else None
        yield Batch(text, [Origin(source.path)], records=records)


def _pieces(source: Source, stream: Iterator[Buffer]) -> Iterator[Parse]:
    """One document in several batches, of which only the first has an origin."""
    origins = [Origin(source.path)]
    for buffer in stream:
        size = _whole_words(buffer) or max(after_last(buffer.data, ord(" "), ord(" ")) - 1, 0)
        if size or buffer.final:
            yield partial(_one_text, source, buffer.take(size), origins)
            origins = []


def _one_text(
    source: Source, block: Block, origins: list[Origin], request: Request
) -> Iterator[Batch]:
    if block.is_decodable(source, request):
        records = Strings.one(block.data) if request.records else None
        yield Batch(Strings.one(with_newlines(block.data)), origins, records=records)


def _whole_words(buffer: Buffer) -> int:
    """The size of the whole lines, less the last few if a word may be wrapped at their ends."""
    size = buffer.whole_lines()
    tail = str(buffer.data[max(size - _TAIL_BYTES, 0) : size].data, "utf-8", "surrogateescape")
    if buffer.final or not (safe := _UNWRAPPED.match(tail)):
        return size
    return size - len(tail[safe.end() :].encode("utf-8", "surrogateescape"))


def _whole_paragraphs(buffer: Buffer) -> int:
    size = buffer.whole_lines()
    if buffer.final:
        return size
    for start in (after_last(buffer.data[: max(size - _TAIL_BYTES, 0)], LF, LF), 0):
        lines = Lines.of(buffer.data[start:size])
        if len(blanks := lines.edges[1:][~lines.filled]):
            return start + int(blanks[-1])
    return 0


# What the writers of text formats share: copying records as they came.


def encoder(source: Source, stream: Any) -> Callable[[Any], object]:
    """Start a text file as the source starts, and give a function that writes UTF-8 into it."""
    encoding, start = source.encoding, source.first_bytes(4)
    for marked in _MARKS.get(encoding, [encoding]):
        if start.startswith(mark := "\ufeff".encode(marked, "ignore")) and mark:
            encoding = marked
            stream.write(mark)
            break
    if encoding == "utf-8":
        return stream.write  # type: ignore[no-any-return]
    encode = codecs.getincrementalencoder(encoding)().encode
    # Final, or a character that could combine with the next would be held back for good.
    return lambda data: stream.write(encode(str(data, "utf-8"), final=True))


def chosen_records(batch: Batch, chosen: Bools) -> Strings:
    """The records of a text format where the mask holds."""
    rows = chosen.nonzero()[0]
    return batch.records if len(rows) == len(batch.records) else take(batch.records, rows)


def copier(put: Callable[[Any], object]) -> AbstractContextManager[Write]:
    """The writer of a format whose records simply follow one another."""

    def write(batch: Batch, chosen: Bools) -> None:
        put(chosen_records(batch, chosen).data.data)

    return nullcontext(write)
