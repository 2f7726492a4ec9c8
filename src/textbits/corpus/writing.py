"""Writing some of a file's records back, unaltered and in the file's own format."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from textbits.core.compression import Members, extensions, wrap
from textbits.core.errors import TextbitsError
from textbits.corpus import formats
from textbits.corpus.batch import Write
from textbits.corpus.source import Source


@contextmanager
def record_writer(source: Source, stream: Any, *, compressed: bool = True) -> Iterator[Write]:
    """Give `write(batch, chosen)`, which copies the records where the mask `chosen` holds.

    The batches come from `Corpus([source]).batches(records=True)`. The binary `stream` becomes a
    whole file like the source, with its header, byte-order mark, line ends, encoding, schema and,
    if `compressed`, compression. It is left open.
    """
    source = formats.settled(source)
    if not hasattr(module := formats.module(source), "writer"):
        raise TextbitsError(
            f"The records of {source} cannot be written back as {source.format}. "
            "Save it as CSV or JSON Lines."
        )
    compression = source.compression if compressed else ""
    if compression and source.format == "warc":  # as its standard advises
        stream, compression = Members(stream, compression), ""
    with (
        wrap(stream, compression, "wb") if compression else nullcontext(stream) as target,
        module.writer(source, target) as write,
    ):
        yield write


def output_name(source: Source, *, compressed: bool = True) -> str:
    """A relative path for what `record_writer` writes; a file's parts sort in their order.

    >>> from textbits.corpus.source import Span
    >>> output_name(Source("in/2024/a.jsonl", name="2024/a.jsonl", span=Span(3, 0, 9)))
    '2024/a-00003.jsonl'
    """
    name = source.name_in_table
    kind, packing = extensions(name)
    stem = name[: len(name) - len(kind) - len(packing)]
    kind = name[len(stem) : len(stem) + len(kind)]
    if source.spool is not None and not kind:
        kind = formats.FORMATS[str(formats.settled(source).format)].extensions[0]
    part = f"-{source.span.number:05}" if source.span else ""
    return stem + part + kind + (source.compression if compressed else "")
