"""How a delimited file is written, told from its first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from textbits.core.errors import TextbitsError
from textbits.corpus.fields import SAMPLE_ROWS, words
from textbits.corpus.formats import tables
from textbits.corpus.formats.csv_records import unpadded
from textbits.corpus.source import Source
from textbits.corpus.windows import HEAD_BYTES, head

# "unknown" is for tab-separated files that start with no quote: a cell may or may not be quoted.
Quoting = Literal["yes", "no", "unknown"]

_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"(?:[^"]++|"")*+"(?![^\t\r\n])')
_QUOTE_WITHIN = re.compile(r'[^\t\r\n]"')
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')


@dataclass(frozen=True)
class Dialect:
    """`preamble` is the file up to its first record, and `rows` are its first non-empty rows."""

    delimiter: str
    quoting: Quoting
    line_end: bytes
    preamble: bytes
    heading: tables.Heading
    rows: list[list[str]]


def dialect_of(source: Source) -> Dialect | None:
    """The file's dialect, or None if it has no rows."""
    start = head(source)
    lines = start.splitlines(keepends=True)
    cut_short = len(start) == HEAD_BYTES
    tsv = source.format == "tsv"
    tabbed = tsv or b"\t" in start
    tabs = _tab_quoting(start.decode(errors="ignore"), cut_short) if tabbed else "yes"
    readings = {
        delimiter: _rows(start, delimiter, tabs if delimiter == "\t" else "yes", cut_short)
        for delimiter in _DELIMITERS
        if ord(delimiter) in start
    }
    merits = {d: _merit(source, list(readings.get(d, {}).values())) for d in _DELIMITERS}
    delimiter = max(merits, key=merits.__getitem__)
    if tsv and merits["\t"] and not merits[delimiter] > 2 > merits["\t"]:
        delimiter = "\t"
    quoting = tabs if delimiter == "\t" and (merits[delimiter] or tsv) else "yes"
    if not merits[delimiter]:
        delimiter = _ONE_COLUMN
    numbered = readings.get(delimiter) or _rows(start, delimiter, quoting, cut_short)
    if not numbered:
        return None
    rows = list(numbered.values())
    heading = tables.heading(source, rows)
    preamble = b"".join(lines[: list(numbered)[heading.rows - 1]]) if heading.rows else b""
    _check_heading(source, rows[: heading.rows], preamble, delimiter)
    ended = preamble or lines[0]
    line_end = b"\r\n" if ended.endswith(b"\r\n") else b"\r" if ended.endswith(b"\r") else b"\n"
    return Dialect(delimiter, quoting, line_end, preamble, heading, rows)


def _rows(start: bytes, delimiter: str, quoting: Quoting, cut_short: bool) -> dict[int, list[str]]:
    """The first non-empty rows, by the number of their last line."""
    if quoting != "no" and b' "' in start:
        start = unpadded(start, delimiter)
    lines = _lines(start)
    reader = csv.reader(lines, delimiter=delimiter, quotechar=None if quoting == "no" else '"')
    rows: dict[int, list[str]] = {}
    with suppress(csv.Error):
        for row in islice((row for row in reader if "".join(row).strip()), SAMPLE_ROWS):
            if len(rows) < 2 or not (cut_short and reader.line_num == len(lines)):
                rows[reader.line_num] = row
    return rows


def _lines(start: bytes) -> list[str]:
    """The last may end within a character. Bad bytes are reported when the rows are read."""
    return [line.decode(errors="ignore") for line in start.splitlines(keepends=True)]


def _merit(source: Source, rows: list[list[str]]) -> float:
    """How well a delimiter cuts the rows: 0 for one column, above 2 if it bares a known header."""
    header = tables.named_header(source, rows)
    widths = [len(row) for row in rows]
    if max(widths, default=0) < 2 or (header is not None and widths[header] < 2):
        return 0
    if header is not None:
        return 2 + widths.count(widths[header]) / len(widths)
    ((width, alike),) = Counter(width for width in widths if width > 1).most_common(1)
    first = widths.index(width)
    regular = alike / (len(widths) - first)
    # Commas in prose are followed by a space; those between cells seldom are.
    spaced = [cell.startswith(" ") for row in rows for cell in row[1:]]
    in_prose = max(map(words, rows[first])) > 2 and (
        regular <= 0.5 or sum(spaced) > 0.8 * len(spaced)
    )
    return 0 if first > alike or in_prose else regular


def _check_heading(source: Source, rows: list[list[str]], preamble: bytes, delimiter: str) -> None:
    """A quote left open in the header, or above it, would swallow rows."""
    if any("\n" in cell or "\r" in cell for row in rows for cell in row):
        lines = _lines(unpadded(preamble, delimiter))
        try:
            list(csv.reader(lines, delimiter=delimiter, strict=True))
        except csv.Error:
            raise TextbitsError(
                f"{source}, line 1: a quote is not closed in the header or above it. Correct it."
            ) from None
    if len(preamble) == HEAD_BYTES:
        raise TextbitsError(
            f"{source}, line 1: the header is longer than the limit of {HEAD_BYTES:,} bytes. "
            "If the table has none, add --no-header."
        )


def _tab_quoting(text: str, cut_short: bool) -> Quoting:
    """Spreadsheets quote tab-separated cells; many corpora do not, and leave quotes as they are."""
    if '"' not in text:
        return "unknown"
    rest, quoted = _QUOTED_CELL.subn("", text)
    stray = len(re.findall(r'"[^\r\n]*', rest))
    if cut_short and stray and re.search(r'(?<![^\t\r\n])"(?:[^"]++|"")*+\Z', rest):
        return "yes" if quoted else "unknown"
    if _QUOTE_WITHIN.search(rest) and quoted < len(text.splitlines()) / 2:
        # No exporter that quotes leaves such a one, so cells that had no need of quotes are speech.
        quoted = sum(bool(_NEEDS_QUOTES.search(cell[1:-1])) for cell in _QUOTED_CELL.findall(text))
    return "yes" if quoted >= stray else "no"
