"""Arrow files, as Feather and Hugging Face's datasets save them: a document per row.

Parquet, once decoded, is read by the same `Columns`.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import unquote

import pyarrow

from textbits.core.arrays import Bools, steps
from textbits.core.compression import Borrowed
from textbits.core.errors import TextbitsError
from textbits.core.outputs import scratch_folder
from textbits.core.strings import Strings
from textbits.corpus.batch import (
    BATCH_BYTES,
    BATCH_DOCUMENTS,
    Batch,
    Origin,
    Write,
    given_ids,
)
from textbits.corpus.blocks import is_utf8
from textbits.corpus.formats.arrow_rows import has_categories, taken
from textbits.corpus.formats.pandas_index import PandasIndex
from textbits.corpus.request import SAMPLE_ROWS, Fields, Parse, Request, choose_fields, match
from textbits.corpus.source import Source

_FILE_MARK = b"ARROW1"  # what a stream lacks
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read(source: Source, request: Request) -> Iterator[Parse]:
    """The file's documents. Rows count from 1."""
    with _opened(source) as (index, parts, _):
        if (first := next(filter(len, parts), None)) is None:
            return
        columns, row = Columns.of(source, request, index, lambda: first[:SAMPLE_ROWS]), 1
        for part in _joined(chain([first], parts)):
            for start in range(0, len(part), BATCH_DOCUMENTS):
                yield from columns.parses(part[start : start + BATCH_DOCUMENTS], row + start)
            row += len(part)


def _joined(parts: Iterable[Any]) -> Iterator[Any]:
    """Record batches of a thousand rows, as datasets writes them, are too short to be tasks."""
    held, size = [], 0
    for part in parts:
        part.validate()
        held.append(part)
        if (size := size + part.nbytes) >= BATCH_BYTES // 2:
            yield pyarrow.concat_batches(held) if len(held) > 1 else part
            held, size = [], 0
    if held:
        yield pyarrow.concat_batches(held)


@contextmanager
def writer(source: Source, stream: Any) -> Iterator[Write]:
    """A file or a stream, as the source is, with the same schema."""
    with _opened(source) as (index, _, is_file):
        new = pyarrow.ipc.new_file if is_file else pyarrow.ipc.new_stream
    if is_file and any(map(has_categories, index.schema.types)):
        new = _file_of_categories

    def write(batch: Batch, chosen: Bools) -> None:
        if chosen.any():
            target.write_batch(taken(batch.records, chosen.nonzero()[0]))

    with new(Borrowed(stream), index.schema) as target:
        yield write


@contextmanager
def _file_of_categories(stream: Any, schema: Any) -> Iterator[Any]:
    """A file has one dictionary per column, so its rows wait on disk until all of that is known."""
    with scratch_folder() as folder:
        with pyarrow.ipc.new_stream(waiting := str(folder / "rows"), schema) as target:
            yield target
        with pyarrow.memory_map(waiting) as rows, pyarrow.ipc.new_file(stream, schema) as file:
            file.write_table(pyarrow.ipc.open_stream(rows).read_all().unify_dictionaries())


@contextmanager
def _opened(source: Source) -> Iterator[tuple[PandasIndex, Iterator[Any], bool]]:
    """The schema, the record batches, and whether they are a file rather than a stream."""
    with source.open() as stream, ExitStack() as stack, explained(source):
        if source.url is None and source.spool is None and not source.compression:
            stream = stack.enter_context(pyarrow.OSFile(os.fsencode(source.location)))
        if is_file := source.first_bytes(len(_FILE_MARK)) == _FILE_MARK:
            file = pyarrow.ipc.open_file(
                io.BytesIO(stream.read()) if source.compression else stream
            )
            parts = partial(map, file.get_batch, range(file.num_record_batches))
            yield PandasIndex.of(file.schema, lambda: sum(map(len, parts()))), parts(), is_file
        else:
            reader = pyarrow.ipc.open_stream(stream)
            yield PandasIndex(reader.schema), _streams(source, stream, reader), is_file


def _streams(source: Source, stream: Any, first: Any) -> Iterator[Any]:
    """The record batches of a stream, and of those that follow it, as after `cat`."""
    yield from first
    while start := stream.read(1):
        reader = pyarrow.ipc.open_stream(_Resumed(start, stream))
        if reader.schema != first.schema:
            raise TextbitsError(f"{source} joins unlike tables. Name each file instead.")
        yield from reader


class _Resumed(io.RawIOBase):
    """A stream, with the bytes that were last read from it put back."""

    def __init__(self, start: bytes, stream: Any) -> None:
        self._start, self._stream = start, stream

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        start, self._start = self._start, b""
        return start + bytes(self._stream.read(size - len(start)))


@dataclass(frozen=True)
class Columns:
    """Where a file's fields are: along `paths` in its record batches, or in its `partition`."""

    source: Source
    fields: Fields
    paths: dict[str, tuple[str, ...]]
    partition: dict[str, Any]
    index: PandasIndex

    @classmethod
    def of(
        cls, source: Source, request: Request, index: PandasIndex, first: Callable[[], Any]
    ) -> "Columns":
        """Settle the fields, from the `first` rows if their names do not."""
        paths, partition = _paths(index.schema), _partition(source)
        sample: dict[str, Any] = dict.fromkeys([*paths, *partition], (1,))  # a number is no text
        if source.text_field is None and not match("text", paths):
            part = index.added_to(first(), 1)
            part.validate(full=True)
            columns = {name: _column(part, path) for name, path in paths.items()}
            sample |= {k: v.to_pylist() for k, v in columns.items() if "string" in str(v.type)}
        return cls(source, choose_fields(source, request, sample), paths, partition, index)

    @property
    def needed(self) -> list[str]:
        """The outermost columns that hold the fields."""
        wanted = {self.paths[name][0] for name in self.fields.names if name in self.paths}
        return [name for name in dict.fromkeys(self.index.stored) if name in wanted]

    def parses(self, part: Any, row: int) -> Iterator[Parse]:
        """The batches of a record batch that starts at this row."""
        part = self.index.added_to(part, row)
        for start, stop in _cuts(self._column(part, self.fields.text)):
            yield partial(self._batches, part[start:stop], row + start)

    def _column(self, part: Any, name: str) -> Any:
        if name in self.paths:
            return _column(part, self.paths[name])
        return pyarrow.repeat(self.partition[name], len(part))

    def _batches(self, part: Any, row: int, request: Request) -> Iterator[Batch]:
        source, fields = self.source, self.fields
        with explained(source):
            columns = {name: self._column(part, name) for name in fields.names}
            texts = _texts(source, fields.text, columns[fields.text], row)
            for name in fields.names[1:]:
                columns[name].validate(full=True)
            ids = None if fields.id is None else given_ids(columns[fields.id])
            others = fields.values(lambda name: columns[name].to_pylist(), len(part))
        origin = Origin(source.path, range(row, row + len(part)), ids, fields.text, fields.id)
        yield Batch(texts, [origin], others, part if request.records else None)


def _partition(source: Source) -> dict[str, Any]:
    """The fields that Hive writes as folders, such as `year=2024/`."""
    folders = (name.partition("=") for name in source.name_in_table.split("/")[:-1] if "=" in name)
    return {unquote(key): _partition_value(value) for key, _, value in folders}


def _partition_value(text: str) -> int | str | None:
    if text.isascii() and text.isdecimal() and len(text) < 10:
        return int(text)
    return None if text == _HIVE_NULL else unquote(text)


def _cuts(column: Any) -> Iterable[tuple[int, int]]:
    """Long texts come in runs, so a part can be far larger than the average foretold."""
    if (
        column.nbytes > BATCH_BYTES or "dictionary" in str(column.type)
    ) and not pyarrow.types.is_nested(column.type):
        with suppress(pyarrow.ArrowInvalid):  # reported when the part is parsed
            column.validate()
            if (offsets := Strings.from_arrow(column).offsets)[-1] > 8 * BATCH_BYTES:
                return steps(offsets, 6 * BATCH_BYTES)
    return [(0, len(column))]


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Turn PyArrow's errors into ours."""
    try:
        yield
    except MemoryError:
        raise
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise TextbitsError(
            f"Cannot read {source} as {str(source.format).title()}: {str(error).rstrip('.')}. "
            "Check that it is whole."
        ) from error


def _paths(fields: Any, above: tuple[str, ...] = ()) -> dict[str, tuple[str, ...]]:
    """The way to each column, by its dotted name."""
    paths: dict[str, tuple[str, ...]] = {}
    for field in fields:
        path = (*above, field.name)
        is_struct = pyarrow.types.is_struct(field.type)
        paths.update(_paths(field.type, path) if is_struct else {".".join(path): path})
    return paths


def _column(part: Any, path: tuple[str, ...]) -> Any:
    column = part.column(part.schema.names.index(path[0]))
    for name in path[1:]:
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def _is_valid(texts: Strings) -> bool:
    """Are the strings in order, and UTF-8, with none starting within a character?"""
    if (texts.lengths < 0).any() or not is_utf8(texts.data):
        return False
    starts = texts.offsets[: texts.offsets.searchsorted(len(texts.data))]
    return not (texts.data[starts] >> 6 == 0b10).any()


def _texts(source: Source, name: str, column: Any, row: int) -> Strings:
    if pyarrow.types.is_nested(column.type):
        raise TextbitsError(
            f"The field {name!r} of {source} holds {column.type}, not text. "
            "Name another with `text_field`."
        )
    try:
        if str(column.type) in ("string", "large_string") and not column.null_count:
            column.validate()
            if _is_valid(texts := Strings.from_arrow(column)):  # sooner than PyArrow can tell
                return texts
        column.validate(full=True)
        return Strings.from_arrow(column)
    except pyarrow.ArrowInvalid as error:
        raise TextbitsError(
            f"{source}, rows {row} to {row + len(column) - 1}: the field {name!r} is not valid "
            "UTF-8. Export it again as text."
        ) from error
