"""`textbits extract`."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any, BinaryIO

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import Format, Output, Overwrite, Paths, Reading, check_file
from textbits.cli.output import print_batches
from textbits.cli.terminal import write
from textbits.core.compression import Borrowed, extensions, packed_as
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.formatting import Columns, json_lines, json_text
from textbits.core.outputs import TABLE, write_output
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch
from textbits.corpus.files import Corpus
from textbits.corpus.formats import FORMATS
from textbits.corpus.groups import with_fields
from textbits.corpus.request import OTHER_FIELDS
from textbits.corpus.shards import map_batches

_GROUP_BYTES = 1 << 24  # of a row group


def build() -> Command:
    """The command."""
    return Command(extract)


def extract(
    reading: Reading,
    paths: Paths = None,
    path: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="A .jsonl, .jsonl.gz or .parquet file."),
    ] = None,
    field: Annotated[
        list[str] | None, Option(help="Write this field, and no other. Repeatable. [default: all]")
    ] = None,
    overwrite: Overwrite = False,
    output: Output = Format.JSONL,
) -> None:
    """Write each document as the other commands see it: its id, its text and its fields.

    A table or CSV has only the fields that --field names.

    Example: textbits extract plays/ --per speech -o speeches.parquet
    """
    documents = reading.documents(paths, once=True)
    check_file(path, TABLE, overwrite=overwrite)
    fields: list[str] = []
    if field:
        documents, fields = with_fields(documents, "field"), field
    elif isinstance(documents, Corpus):
        tables = (s.selection and s.selection.metadata for s in documents.sources[:1])
        fields = [OTHER_FIELDS, *(name for table in tables if table for name in table.columns)]
    if path is None and output == Format.JSONL:
        for lines in map_batches(_lines, documents, reading.threads, fields=fields):
            write(lines)
        return
    if path is None:
        rows = _columns if output == Format.JSON else _same_columns
        print_batches(rows, documents, output, reading.threads, fields=fields)
        return
    refuse("--format", reason="with --output, whose extension names the format")
    kind = extensions(path)[0]
    is_parquet = kind in FORMATS["parquet"].extensions
    if not is_parquet and kind not in ("", *FORMATS["jsonl"].extensions):
        raise UsageError(f"extract writes no {kind} file. Name a .jsonl or a .parquet file.")
    has_text = False

    def encoded(batch: Batch) -> Any:
        nonlocal has_text
        has_text = has_text or bool((batch.texts.data > ord(" ")).any())
        return _arrow_table(batch) if is_parquet else _lines(batch)

    parts = map_batches(encoded, documents, reading.threads, fields=fields)
    with (
        write_output(path, TABLE, overwrite=overwrite) as file,
        packed_as(path, file) as stream,
    ):
        if is_parquet:
            _write_parquet(parts, stream)
        else:
            stream.writelines(parts)
        if not has_text and overwrite and os.path.isfile(path):  # noqa: PTH113
            raise TextbitsError(  # each rerun needs --overwrite, so here that is no consent
                f"The input was empty, so {path} is left as it is. Check the input, or delete that."
            )


def _columns(batch: Batch) -> Columns:
    fields = dict(batch.fields)
    others = _own_fields(fields)
    names = dict.fromkeys(name for values in others for name in values)
    fields = {name: [values.get(name) for values in others] for name in names} | fields
    return _named(batch.id_column, batch.texts, fields)


def _own_fields(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Take out each record's own fields. One that the metadata also has gets `_` after its name."""
    others: list[dict[str, Any]] = fields.pop(OTHER_FIELDS, [])

    def free(name: str, own: dict[str, Any]) -> str:
        new = name
        while new in fields or (new != name and new in own):
            new += "_"
        return new

    return [{free(n, own): own[n] for n in own} for own in others] if fields else others


def _named(ids: Any, texts: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """A field that is named `id` or `text`, and is neither, gets `_` after its name."""
    columns = {"id": ids, "text": texts}
    for name, values in fields.items():
        while name in columns:
            name += "_"
        columns[name] = values
    return columns


def _same_columns(batch: Batch) -> Columns:
    """Under one header, each batch must have the same columns, so only those that were named."""
    batch.fields.pop(OTHER_FIELDS, None)
    return _columns(batch)


def _lines(batch: Batch) -> memoryview:
    """A document has its own fields, and none of its neighbours'."""
    if len(set(map(tuple, batch.fields.get(OTHER_FIELDS, [])))) < 2:
        return json_lines(_columns(batch)).data
    others = _own_fields(named := dict(batch.fields))
    rows = (
        _named(name, text, {**others[row], **{key: named[key][row] for key in named}})
        for row, (name, text) in enumerate(zip(batch.ids, batch.texts.tolist(), strict=True))
    )
    return memoryview(b"".join(json_text(row) + b"\n" for row in rows))


def _arrow_table(batch: Batch) -> Any:
    import pyarrow

    return pyarrow.table({name: _array(values) for name, values in _columns(batch).items()})


def _array(values: Any) -> Any:
    """A column that has no one type in Parquet becomes text."""
    import pyarrow

    values = values.tolist() if isinstance(values, Strings) else values
    with suppress(pyarrow.ArrowException, OverflowError, UnicodeError):
        kind = (array := pyarrow.array(values)).type
        if pyarrow.types.is_timestamp(kind) and any(getattr(v, "nanosecond", 0) for v in values):
            return pyarrow.array(values, pyarrow.timestamp("ns", kind.tz))
        drops_hours = pyarrow.types.is_date(kind) and any(hasattr(v, "hour") for v in values)
        if "struct<>" not in str(kind) and not drops_hours:
            return array
    return _text_array(values)


def _text_array(values: Iterable[Any]) -> Any:
    import pyarrow

    def text(value: Any) -> bytes:
        return value.encode(errors="replace") if isinstance(value, str) else json_text(value)

    return pyarrow.array([None if value is None else text(value) for value in values], "string")


def _write_parquet(tables: Iterable[Any], stream: BinaryIO) -> None:
    """A later file may bring other fields or types, so the rows wait on disk for the last."""
    import pyarrow.parquet

    kinds: dict[str, set[Any]] = {"id": set(), "text": set()}
    with tempfile.TemporaryFile() as waiting:
        for table in tables:
            pickle.dump(table, waiting)
            for column in table.schema:
                kinds.setdefault(column.name, set()).add(column.type)
        common = {name: _common_type(types) for name, types in kinds.items()}
        mixed = [name for name in kinds if len(kinds[name]) > 1]
        for table in _unpickled(waiting) if mixed else ():
            for name in {*mixed} & {*table.column_names}:
                if not _is_lossless(table[name], common[name]):
                    common[name] = pyarrow.string()
        schema = pyarrow.schema(common)
        with pyarrow.parquet.ParquetWriter(Borrowed(stream), schema, compression="zstd") as file:
            group: list[Any] = []
            for table in _unpickled(waiting):
                group.append(_conformed(table, schema))
                if sum(table.nbytes for table in group) > _GROUP_BYTES or not waiting.peek(1):
                    file.write_table(pyarrow.concat_tables(group))
                    group = []


def _unpickled(file: Any) -> Iterator[Any]:
    file.seek(0)
    while file.peek(1):
        yield pickle.load(file)


def _is_lossless(column: Any, kind: Any) -> bool:
    """Would it keep its values in that type? A float rounds a long id, and a date has no hours."""
    import pyarrow

    if kind in (column.type, pyarrow.string()):
        return True
    with suppress(pyarrow.ArrowException, OverflowError):
        converted = pyarrow.array(values := column.to_pylist(), kind)
        return bool(pyarrow.types.is_nested(kind) or converted.to_pylist() == values)
    return False


def _common_type(types: set[Any]) -> Any:
    import pyarrow

    schemas = [pyarrow.schema({"": kind}) for kind in sorted(types, key=str)]
    with suppress(pyarrow.ArrowException, ValueError):
        return pyarrow.unify_schemas(schemas, promote_options="permissive").types[0]
    return pyarrow.string()


def _conformed(table: Any, schema: Any) -> Any:
    import pyarrow

    def column(name: str, kind: Any) -> Any:
        if name not in table.column_names:
            return pyarrow.nulls(len(table), kind)
        if table[name].type == kind:
            return table[name]
        values = table[name].to_pylist()
        return _text_array(values) if kind == pyarrow.string() else pyarrow.array(values, kind)

    return pyarrow.table(list(map(column, schema.names, schema.types)), schema=schema)
