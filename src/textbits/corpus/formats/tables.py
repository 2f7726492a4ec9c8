"""Where a table starts and what its columns are called: what CSV and workbooks share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from textbits.corpus.request import (
    ID_NAMES,
    TEXT_NAMES,
    Fields,
    Request,
    choose_fields,
    match,
    plain,
    rough_word_count,
)
from textbits.corpus.source import Source

Row = Sequence[str]

_TITLE_ROWS = 20
_LONGEST_NAME = 300
_NUMBER = re.compile(r"\s*[-+]?\d[\d\s.,:/T-]*")


@dataclass(frozen=True)
class Heading:
    """`titles` rows come before the table. Without a header, columns are named 1, 2, ..."""

    titles: int
    has_header: bool
    names: list[str]
    named: int  # the columns up to the last that has a name
    is_known: bool = False  # whether the header has a name that we know

    @property
    def rows(self) -> int:
        """The rows that are not documents."""
        return self.titles + self.has_header


def heading(source: Source, rows: Sequence[Row]) -> Heading:
    """Find the heading among a table's first rows, none of them empty."""
    if not rows or source.header is False:
        titles = known = None
    elif (titles := (known := named_header(source, rows))) is None:
        wide = [place for place, row in enumerate(rows) if _filled(row) > 1]
        titles = wide[0] if len(wide) > 1 and wide[0] < _TITLE_ROWS else 0
    first = rows[titles or 0] if rows else []
    if titles is None or not (source.header or known is not None or _differs(rows[titles:])):
        return Heading(titles or 0, False, [str(i + 1) for i in range(len(first))], len(first))
    names: dict[str, None] = {}
    for number, cell in enumerate(first, 1):
        name = cell.strip() or str(number)
        while name in names:
            name += f" ({number})"
        names[name] = None
    named = max((number for number, cell in enumerate(first, 1) if cell.strip()), default=0)
    return Heading(titles, True, list(names), named, known is not None)


def fields_of(source: Source, request: Request, top: Heading, rows: Sequence[Row]) -> Fields:
    """Settle the fields of a table, given its first rows."""
    body = rows[top.rows :]
    sample = {name: [r[i] for r in body if i < len(r)] for i, name in enumerate(top.names)}
    note_heading(source, request, top, rows)
    if top.has_header or len(sample) != 2:
        return choose_fields(source, request, sample)
    # In `label TAB text` the columns need no numbers.
    if source.text_field is not None and match(source.text_field, ["text"]):
        source = replace(source, text_field=None)
    labels = [name for name in request.fields if match(name, ["label"])]
    own = Request([name for name in request.fields if name not in labels])
    found = choose_fields(source, own, sample)
    (other,) = sample.keys() - {found.text}
    return replace(found, others=found.others | dict.fromkeys(labels, other))


def note_heading(source: Source, request: Request, top: Heading, rows: Sequence[Row]) -> None:
    """Say what was guessed about a table's first rows."""
    if top.titles:
        title = f"{_shown(rows[0])}{' and more' * (top.titles > 1)} in {source}"
        request.tally("Tables with a title that was passed over", title)
    if source.header is None and not top.has_header:
        request.tally("Tables read as having no header (see `header`)", str(source))
    elif source.header is None and not top.is_known:
        what = "Tables whose first row was taken for a header (see `header`)"
        request.tally(what, f"{_shown(rows[top.titles])} in {source}")


def named_header(source: Source, rows: Sequence[Row]) -> int | None:
    """The first row with a known name that does not recur below it, if those above can be titles.

    A row of several cells comes before a lone name, which may be a title.
    """
    asked = [source.text_field, source.id_field, *source.text_names, *source.id_names]
    sure = {"text", "label", *ID_NAMES, *(plain(n) for n in asked if n and not n.isdecimal())}
    known, found = TEXT_NAMES | sure, []
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        names = [(i, c) for i, c in enumerate(row) if plain(c[:_LONGEST_NAME]) in known]
        below = [other for other in rows[place + 1 :] if other != row] if names else []
        if not names or _recur(names, below):
            continue
        as_wide = [above for above in rows[:place] if _filled(above) >= _filled(row)]
        recurs = _recur((cell for each in as_wide for cell in enumerate(each)), [row, *below])
        is_data = (
            recurs
            or _recur(enumerate(row), below)
            or any(_NUMBER.fullmatch(c) or rough_word_count(c) > 2 for c in row)
        )
        is_sure = len(row) > 1 and not sure.isdisjoint(map(plain, row))
        under_titles = len(as_wide) <= 1 + is_sure and not is_data
        if not as_wide or under_titles or (is_sure and len(names) > 1):
            found.append(place)
    return min(found, key=lambda place: _filled(rows[place]) < 2, default=None)


def _differs(rows: Sequence[Row]) -> bool:
    """Is the first row unlike those below it? In doubt it is not, as that loses no document."""
    first, *body = rows
    columns = [[row[i] for row in body if i < len(row) and row[i]] for i in range(len(first))]
    for cell, column in zip(first, columns, strict=True):
        if column and all(map(_NUMBER.fullmatch, column)):
            return not _NUMBER.fullmatch(cell)
    if _recur(enumerate(first), body) or any(c.rstrip().endswith((".", "!")) for c in first):
        return False
    prose = [n for n, cells in enumerate(columns) if sum(map(rough_word_count, cells)) > len(cells)]
    has_classes = any(0 < 2 * len({*column}) <= len(column) for column in columns)
    longest = max(rough_word_count(first[n]) for n in prose or range(len(first)))
    return longest <= 1 + (has_classes or not prose) and bool(prose or len(first) > 1 or not body)


def _recur(cells: Iterable[tuple[int, str]], rows: Sequence[Row]) -> bool:
    """Is any of these cells found again in its column?"""
    return any(cell and cell in row[i : i + 1] for i, cell in cells for row in rows)


def _shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:60])


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())
