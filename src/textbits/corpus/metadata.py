"""A table beside the texts, with a row for each file or each document."""

import os
import posixpath
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import xxhash

from textbits.core.columns import as_list
from textbits.core.compression import extensions
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.field_values import as_number, as_text, is_blank, typed
from textbits.core.progress import note
from textbits.corpus import formats
from textbits.corpus.paths import resolver, slashed
from textbits.corpus.request import EVERY_FIELD, ID_NAMES, Request, find, match, plain
from textbits.corpus.selection import Metadata, Selection
from textbits.corpus.source import Source, UndecodableError

_FILE_COLUMNS = ("path", "file", "filename", "file_name", "file name")
_MOST_TABLES_TRIED, _LARGEST_TRIED = 5, 1 << 26


class _Table(NamedTuple):
    """One in memory has no `location`."""

    name: str
    location: str
    columns: dict[str, list[Any]]

    def typed(self) -> dict[str, list[Any]]:
        """The columns as `Metadata` holds them."""
        return {name: [*typed(values, name), None] for name, values in self.columns.items()}


def joined(sources: Sequence[Source], given: Any, key: str | None) -> list[Source]:
    """The sources with their metadata, less the table itself if it lay among them.

    `given` is a file's `Source`, or columns in memory. `key` is the column to join on.
    """
    if isinstance(given, Source):
        try:
            table, resolve = _read(given), resolver()
        except UndecodableError as error:  # its advice would garble texts that are in UTF-8
            raise TextbitsError(
                f"{given} is not valid {given.encoding.upper()}. Save it as a workbook (.xlsx) or, "
                'if the texts are in UTF-8, as "CSV UTF-8". `encoding` applies to the table and '
                "the texts together."
            ) from error
        sources = [s for s in sources if resolve(s.location) != resolve(given.location)]
    else:
        table = _in_memory(given)
    if not sources or not any(table.columns.values()):
        raise TextbitsError(
            f"{table.name} has no rows. Give a table with a header, and a row per text."
            if sources
            else f"{table.name} is the only file, and its fields need no `metadata`. Leave it out."
        )
    names = list(table.columns) if key is None else [_column(table, key)]
    column, rows = _rows_of_files(sources, table, names)
    if max(rows) >= 0:
        return _by_file(sources, table, column, rows)
    asked = [*names[: key is not None], *filter(None, [sources[0].id_field]), *ID_NAMES]
    by_id = next(filter(None, (match(name, names) for name in asked)), None)
    if by_id is None or all(map(is_one_text, sources)):
        raise TextbitsError(
            f"No row of {table.name} names a file, such as {sources[0].name!r}, or a record's id. "
            "Give it a column of file names or of ids, and name that with `metadata_key`."
        )
    keys = _index(table, by_id, [_spelled(value) for value in table.columns[by_id]])
    columns = table.typed()
    selection = Selection(
        Metadata(table.name, _digest([by_id, columns]), columns, keys, len(sources))
    )
    return [replace(s, selection=selection, id_names=(by_id, *s.id_names)) for s in sources]


def without_metadata(sources: Sequence[Source]) -> Sequence[Source]:
    """The sources, less any table that was found among other files and lists those."""
    tables = [s for s in sources if s.incidental and _format(s) in formats.TABLES]
    for candidate in tables if len(tables) <= _MOST_TABLES_TRIED else ():
        others = [source for source in sources if source is not candidate]
        with suppress(TextbitsError):  # reported when the file is read
            if others and candidate.size() <= _LARGEST_TRIED and _lists(candidate, others):
                note(
                    f"{candidate} describes the files beside it, and is not read as text. "
                    "To use its fields, name it with `metadata`."
                )
                sources = others
    return sources


def is_one_text(source: Source) -> bool:
    """Is the file sure to be exactly one document, if it can be read?"""
    whole = source.per in (None, "file") and not source.skip_bad
    is_text = whole and _format(source) == "text" and formats.settled(source).format == "text"
    return is_text and not (source.selection and source.selection.tests)


def _format(source: Source) -> str | None:
    return source.format or formats.format_by_name(source.location)


def _lists(candidate: Source, others: Sequence[Source]) -> bool:
    """Is it a table with no text, which names half of the files or a file in half of its rows?"""
    table = _read(
        replace(
            candidate, text_field=None, id_field=None, per=None, incidental=False, more_texts=()
        )
    )
    if not table.columns or match(candidate.text_field or "text", table.columns):
        return False
    column, rows = _rows_of_files(others, table, list(table.columns))
    return 2 * len({*rows} - {-1}) >= max(min(len(others), len(table.columns[column])), 1)


def _read(source: Source) -> _Table:
    known = formats.settled(replace(source, header=True), wants_fields=True)
    if known.format == "text":
        known = replace(known, format="csv")  # whose reader finds the delimiter
    if known.format not in formats.TABLES:
        raise UsageError(f"{source} is no table. Give `metadata` one, such as a CSV file.")
    columns: dict[str, list[Any]] = {}
    for batch in formats.read(known, Request(EVERY_FIELD, sparse=True)):
        for name, values in batch.fields.items():
            columns.setdefault(name, []).extend(values)
    return _Table(str(source), source.location, columns)


def _in_memory(given: Any) -> _Table:
    if isinstance(given, Mapping):
        names: Any = list(given)
    else:
        names = getattr(given, "column_names", getattr(given, "columns", None))
    columns = {}
    with suppress(TypeError):
        columns = {str(name): as_list(given[name]) for name in names}
    if len({len(values) for values in columns.values()}) != 1:
        raise UsageError(
            "`metadata` takes the path of a table, a data frame, or columns of one length by name."
        )
    return _Table("the metadata", "", columns)


def _column(table: _Table, key: str) -> str:
    return find(Source(table.name), key, table.columns, "metadata_key")


def _rows_of_files(
    sources: Sequence[Source], table: _Table, names: list[str]
) -> tuple[str, list[int]]:
    """The column that names the most files, and each file's row by it, or -1."""
    spellings = [list(_spellings(source)) for source in sources]
    # The id 7 is a record, and not the file 7.jsonl, so as an id such a file needs its extension.
    as_ids = [
        [s for s in own if _format(source) not in formats.TABLES or extensions(s)[0]]
        for source, own in zip(sources, spellings, strict=True)
    ]
    best: tuple[str, list[int]] = names[0], [-1] * len(sources)
    for name in sorted(names, key=lambda name: plain(name) not in (*_FILE_COLUMNS, *ID_NAMES)):
        row_of = {_path(value, table): row for row, value in enumerate(table.columns[name])}
        row_of.pop("", None)
        tried = as_ids if plain(name) in ID_NAMES else spellings
        rows = [next((row_of[s] for s in own if s in row_of), -1) for own in tried]
        if rows.count(-1) < best[1].count(-1):
            best = name, rows
        if -1 not in rows:
            break
    return best


def _by_file(sources: Sequence[Source], table: _Table, key: str, rows: list[int]) -> list[Source]:
    names = table.columns[key]
    _index(table, key, [_path(value, table) for value in names])
    owners: dict[int, Source] = {}
    for source, row in zip(sources, rows, strict=True):
        if row >= 0 and owners.setdefault(row, source) is not source:
            raise TextbitsError(
                f"{names[row]!r} in {table.name} may be {owners[row]} or {source}. "
                "Write it with its folder and extension."
            )
    unmatched = Request()
    for source in (source for source, row in zip(sources, rows, strict=True) if row < 0):
        unmatched.tally(f"Files with no row in {table.name}", str(source))
    for row in (row for row in range(len(names)) if row not in owners):
        unmatched.tally(f"Rows of {table.name} with no file", repr(names[row]))
    unmatched.report()
    columns = table.typed()

    def selection(row: int) -> Selection:
        own = {name: (values[row], None) for name, values in columns.items()}
        return Selection(Metadata(table.name, _digest(own), own))

    return [replace(s, selection=selection(row)) for s, row in zip(sources, rows, strict=True)]


def _index(table: _Table, column: str, keys: list[str]) -> dict[str, int]:
    """The row of each key."""
    rows: dict[str, int] = {}
    for row, key in enumerate(keys):
        if key and rows.setdefault(key, row) != row:
            raise TextbitsError(
                f"{table.name} has two rows for {table.columns[column][row]!r} in {column!r}. "
                "Keep one, or join on another column with `metadata_key`."
            )
    return rows


def _spelled(value: object) -> str:
    """A key as text. A data frame holds the id 7 as 7.0 if another is missing."""
    return "" if is_blank(value) else as_text(as_number(value) if type(value) is float else value)


def _path(value: object, table: _Table) -> str:
    path = _spelled(value).replace("\\", "/")
    if not path.startswith(("./", "../")):
        return path
    folder = posixpath.dirname(slashed(table.location)) or slashed(os.getcwd())  # noqa: PTH109
    return as_text(posixpath.normpath(f"{folder}/{path}"))


def _spellings(source: Source) -> Iterator[str]:
    """Each ending of a file's path, longest first: whole, without `.gz`, and without extension."""
    path = source.location if source.url else posixpath.normpath(slashed(source.location))
    path = unicodedata.normalize("NFC", path)
    kind, packing = extensions(path)
    ends = dict.fromkeys([len(path), len(path) - len(packing), len(path) - len(packing + kind)])
    for start in [0, *(i + 1 for i, letter in enumerate(path) if letter == "/")]:
        yield from (path[start:end] for end in ends)


def _digest(values: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(values).encode())
