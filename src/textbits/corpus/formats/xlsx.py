"""Workbooks: a document a row of one sheet."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.blocks import MAX_RECORD, MAX_TEXT, whole
from textbits.corpus.formats import tables
from textbits.corpus.request import SAMPLE_ROWS, Request, match
from textbits.corpus.source import Source

MAX_CELLS = 50_000_000

_AS_CSV = "Save the sheet as CSV."
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
)
_BATCH_ROWS = 1024
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read(source: Source, request: Request) -> Iterator[Batch]:
    """The sheet's documents. Rows count from 1 below the header, leaving out empty ones."""
    stream = _filled_rows(_sheet(source, request))
    if not (first := list(islice(stream, SAMPLE_ROWS))):
        return
    heading = tables.heading(source, first)
    fields = tables.fields_of(source, request, heading, first)
    places = {name: heading.names.index(name) for name in fields.names}
    body, row = chain(first[heading.rows :], stream), 1
    while rows := list(islice(body, _BATCH_ROWS)):
        columns = {name: [cells[place] for cells in rows] for name, place in places.items()}
        ids = None if fields.id is None else columns[fields.id]
        yield Batch(
            Strings.of(columns[fields.text]),
            [Origin(source.path, range(row, row + len(rows)), ids, fields.text, fields.id)],
            fields.values(columns.__getitem__, len(rows)),
        )
        row += len(rows)


def _sheet(source: Source, request: Request) -> list[list[Any]]:
    """The rows of the named sheet, else of the visible one that looks most like the data."""
    content = io.BytesIO(whole(source, MAX_RECORD, _AS_CSV, decode=False).data.data)
    try:
        _check_size(source, content)
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if source.sheet is not None:
            if (name := match(source.sheet, book.sheet_names)) is None:
                listed = ", ".join(map(repr, book.sheet_names))
                raise TextbitsError(f"{source} has no sheet {source.sheet!r}. It has: {listed}.")
            names = [name]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = [sheet for sheet in loaded if sheet.height]
        if not sheets:
            return []
        sheet = max(sheets, key=lambda sheet: _promise(source, sheet))
        if len(sheets) > 1:
            example = f"{sheet.name!r} in {source}"
            request.tally("Workbooks of which one sheet was read (see `sheet`)", example)
        return sheet.to_python()
    except TextbitsError:
        raise
    except _DAMAGE as error:
        raise TextbitsError(
            f"Cannot read {source} as a workbook: {str(error).rstrip('.')}. Save it again."
        ) from error


def _promise(source: Source, sheet: Any) -> tuple[bool, int]:
    """Whether a sheet has a known header, then its size: a cover sheet often comes first."""
    first = list(_filled_rows(sheet.to_python(nrows=SAMPLE_ROWS)))
    return tables.named_header(source, first) is not None, sheet.height * sheet.width


def _filled_rows(rows: list[list[Any]]) -> Iterator[list[str]]:
    texts = ([_text(value) for value in row] for row in rows)
    return (row for row in texts if any(map(str.strip, row)))


def _check_size(source: Source, content: io.BytesIO) -> None:
    """A sheet is unpacked whole, into a full grid, so a small file could exhaust the memory."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT:
            raise TextbitsError(f"{source} unpacks to more than {MAX_TEXT >> 20:,} MiB. {_AS_CSV}")
        for name in archive.namelist():
            if "worksheets/" in name and _grid_cells(archive.read(name)) > MAX_CELLS:
                raise TextbitsError(f"{source} spans more than {MAX_CELLS:,} cells. {_AS_CSV}")


def _grid_cells(sheet: bytes) -> int:
    last_column, last_row = b"", 0
    for column, row in map(re.Match.groups, _CELL.finditer(sheet)):
        last_column, last_row = max(last_column, column.rjust(3, b"@")), max(last_row, int(row))
    return last_row * sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last_column)))


def _text(value: object) -> str:
    """A workbook holds every number as a float, but shows 7.0 as 7."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
