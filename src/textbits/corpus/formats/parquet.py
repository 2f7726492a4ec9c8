"""Parquet: a document per row."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pyarrow
import pyarrow.parquet

from textbits.core.arrays import Bools
from textbits.core.compression import Borrowed
from textbits.core.errors import TextbitsError
from textbits.corpus.batch import BATCH_BYTES, BATCH_DOCUMENTS, Batch, Write
from textbits.corpus.blocks import block_bytes
from textbits.corpus.formats.arrow import Columns, explained
from textbits.corpus.formats.arrow_rows import taken
from textbits.corpus.formats.pandas_index import PandasIndex
from textbits.corpus.request import SAMPLE_ROWS, Parse, Request
from textbits.corpus.source import Source, Span

_GROUP_BYTES = 1 << 24  # of a row group that we write
_TASK_BYTES = 1 << 25  # the largest run of row groups that is one task


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's documents. Rows count from 1.

    Row groups of moderate size are decoded by the workers, each through a stream of its own.
    """
    with _opened(source) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if not any(group.num_rows for group in groups):  # some writers leave the total at 0
            return
        if source.span is None:
            _refuse_joined(source, file.metadata)
        first = partial(next, file.iter_batches(SAMPLE_ROWS, use_threads=False))
        columns = Columns.of(source, request, _index(file), first)
        whole = source.span or Span(0, 0, file.num_row_groups)
        for span, size in _runs(file.metadata, whole, BATCH_BYTES):
            reopens = source.spool is None and not source.compression
            if reopens and size <= _TASK_BYTES and span.stop < whole.stop:
                yield partial(_read_run, columns, file.metadata, span, size)
            else:
                yield from _parses(columns, request, file, span, size)


def _refuse_joined(source: Source, metadata: Any) -> None:
    """Parquet is read from its end, so files that `cat` has joined would pass for one of them."""
    if source.url or source.compression or not metadata.num_row_groups:
        return
    last = metadata.row_group(metadata.num_row_groups - 1)
    chunks = map(last.column, range(last.num_columns))
    end = max(
        (c.dictionary_page_offset or c.data_page_offset) + c.total_compressed_size for c in chunks
    )
    with source.open() as stream:
        stream.seek(end)
        if b"\0PAR1PAR1\x15" in stream.read(metadata.serialized_size + BATCH_BYTES):
            raise TextbitsError(f"{source} is several Parquet files in a row. Name each instead.")


def spans(source: Source, size: int) -> Iterator[Span]:
    """Cut the file between row groups."""
    if not source.compression:
        with _opened(source) as file:
            _refuse_joined(source, file.metadata)
            whole = Span(0, 0, file.num_row_groups)
            yield from (span for span, _ in _runs(file.metadata, whole, size))


def _runs(metadata: Any, whole: Span, size: int) -> Iterator[tuple[Span, int]]:
    """Runs of row groups of at least `size` bytes, each with its size."""
    number, start, row, weight, rows = 0, whole.start, whole.row, 0, 0
    for stop in range(whole.start + 1, whole.stop + 1):
        group = metadata.row_group(stop - 1)
        weight, rows = weight + group.total_byte_size, rows + group.num_rows
        if weight >= size or stop == whole.stop:
            yield Span(number, start, stop, row=row), weight
            number, start, row, weight, rows = number + 1, stop, row + rows, 0, 0


def _read_run(
    columns: Columns, metadata: Any, span: Span, size: int, request: Request
) -> Iterator[Batch]:
    with _opened(columns.source, metadata) as file:
        for parse in _parses(columns, request, file, span, size):
            yield from parse(request)


def _parses(
    columns: Columns, request: Request, file: Any, span: Span, size: int
) -> Iterator[Parse]:
    """Decode a run of row groups, about a batch at a time."""
    groups, row = list(range(span.start, span.stop)), span.row
    rows = sum(file.metadata.row_group(group).num_rows for group in groups)
    before = (span.row - 1) * size // max(rows, 1)  # by estimate
    wanted = block_bytes(columns.source.preceding + before + size // 8)  # one step must suit all
    step = min(max(rows * wanted // max(size, 1), 1), BATCH_DOCUMENTS // 2)
    needed = None if request.records else columns.needed
    for part in file.iter_batches(step, groups, needed, use_threads=False):
        yield from columns.parses(part, row)
        row += len(part)


@contextmanager
def writer(source: Source, stream: Any) -> Iterator[Write]:
    """A file with the same schema, metadata and compression."""
    with _opened(source) as file:
        schema, codec = _index(file).schema, _codec(file.metadata)
    held: list[Any] = []

    def flush() -> None:
        target.write_table(pyarrow.Table.from_batches(held, schema))
        held.clear()

    def write(batch: Batch, chosen: Bools) -> None:
        if chosen.any():
            held.append(taken(batch.records, chosen.nonzero()[0]))
        if sum(part.nbytes for part in held) > _GROUP_BYTES:
            flush()

    with pyarrow.parquet.ParquetWriter(Borrowed(stream), schema, compression=codec) as target:
        yield write
        if held:
            flush()


@contextmanager
def _opened(source: Source, metadata: Any = None) -> Iterator[Any]:
    with source.open() as stream, ExitStack() as stack, explained(source):
        if source.compression:  # Parquet is read from its end
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        elif source.url is None and source.spool is None:  # PyArrow then reads without the GIL
            stream = stack.enter_context(pyarrow.OSFile(os.fsencode(source.location)))
        yield pyarrow.parquet.ParquetFile(
            stream, metadata=metadata, buffer_size=BATCH_BYTES, pre_buffer=False
        )


def _index(file: Any) -> PandasIndex:
    return PandasIndex.of(file.schema_arrow, lambda: file.metadata.num_rows)


def _codec(metadata: Any) -> str:
    """The compression of the largest column, as the writer names it."""
    groups = map(metadata.row_group, range(min(metadata.num_row_groups, 1)))
    columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    largest = max(columns, key=lambda column: column.total_uncompressed_size, default=None)
    codec = "SNAPPY" if largest is None else largest.compression
    return {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}.get(codec, codec)
