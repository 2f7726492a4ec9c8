"""Writing some of a file's records back, unaltered and in the file's own format."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from textbits.core.arrays import Bools
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus import formats
from textbits.corpus.batch import Batch
from textbits.corpus.compression import extensions, wrap
from textbits.corpus.source import Source

Write = Callable[[Batch, Bools], None]

_MARKS = {"utf-8": ["utf-8"], **{f"utf-{n}": [f"utf-{n}-le", f"utf-{n}-be"] for n in (16, 32)}}


@contextmanager
def record_writer(source: Source, stream: Any, *, compressed: bool = True) -> Iterator[Write]:
    """Give `write(batch, chosen)`, which copies the records where the mask `chosen` holds.

    The batches come from `Corpus([source]).batches(records=True)`. The binary `stream` becomes a
    whole file like the source, with its header, byte-order mark, line ends, encoding, schema and,
    if `compressed`, compression. It is left open.
    """
    source = formats.settled(source)
    compression = source.compression if compressed else ""
    with (
        wrap(stream, compression, "wb") if compression else nullcontext(stream) as target,
        formats.module(source).writer(source, target) as write,
    ):
        yield write


def output_name(source: Source, *, compressed: bool = True) -> str:
    """A relative path for what `record_writer` writes; a file's parts sort in their order.

    >>> from textbits.corpus.source import Span
    >>> output_name(Source("in/2024/a.jsonl", name="2024/a.jsonl", span=Span(3, 0, 9)))
    '2024/a-00003.jsonl'
    """
    kind, packing = extensions(source.name)
    stem = source.name[: len(source.name) - len(kind) - len(packing)]
    kind = source.name[len(stem) : len(stem) + len(kind)]
    if source.spool is not None and not kind:
        name = formats.settled(source).format
        kind = next(suffix for suffix, known in formats.EXTENSIONS.items() if known == name)
    part = f"-{source.span.number:05}" if source.span else ""
    return stem + part + kind + (source.compression if compressed else "")


def encoder(source: Source, stream: Any) -> Callable[[Any], object]:
    """Start a text file as the source starts, and give a function that writes UTF-8 into it."""
    encoding = source.encoding
    with source.open() as original:
        start = original.read(4)
    for marked in _MARKS.get(encoding, [encoding]):
        if start.startswith(mark := "\ufeff".encode(marked, "ignore")) and mark:
            encoding = marked
            stream.write(mark)
            break
    if encoding == "utf-8":
        return stream.write  # type: ignore[no-any-return]
    encode = codecs.getincrementalencoder(encoding)().encode
    return lambda data: stream.write(encode(str(data, "utf-8")))


def chosen_records(batch: Batch, chosen: Bools) -> Strings:
    """The records of a text format where the mask holds."""
    return take(batch.records, np.flatnonzero(chosen))


def copier(put: Callable[[Any], object]) -> AbstractContextManager[Write]:
    """The writer of a format whose records simply follow one another."""

    def write(batch: Batch, chosen: Bools) -> None:
        put(chosen_records(batch, chosen).data.data)

    return nullcontext(write)
