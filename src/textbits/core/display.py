"""Values as a person reads them. Users' text stays text: it can steer no terminal or page."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

# Controls, surrogates, line separators, and the characters that reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
WIDEST = 100  # places that a column or a paragraph takes
LONG = 1000  # characters from which a word is cut
# Columns whose numbers are names: 1870, and not 1,870.
LABELS = ("group", "year", "date", "id", "original_id", "other_id", "neighbour", "duplicate_of")
_SECTION_WIDTH = 88
_FIRST_MARK = "\u0300"  # each letter before it takes one place
NO_TEX = 'class="tex2jax_ignore mathjax_ignore"'  # or a notebook would typeset $...$
_ENDLESS_WORD = re.compile(r"(?<!\S)(\S{60})\S{940,}")


class Block(Protocol):
    """A part of a result that lays itself out, such as a table."""

    def to_text(self) -> str:
        """For a terminal."""

    def to_html(self) -> str:
        """For a notebook."""


Part = str | Block  # a str is a paragraph, whose line breaks are kept


class Result:
    """The base of whatever is shown to a person: give `_parts`, and it prints in both places.

    >>> class Greeting(Result):
    ...     def _parts(self):
    ...         return ["a < b", Cells(["word", "bits"], [["le", 1.5]])]
    >>> Greeting()
    a < b
    <BLANKLINE>
    word   bits
    le    1.500
    """

    __slots__ = ()
    _gap: ClassVar[str] = "\n\n"  # between parts, in a terminal

    def _parts(self) -> Iterable[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._parts(), self._gap)

    def _repr_html_(self) -> str:
        return "".join(map(_as_html, self._parts()))


class Cells(NamedTuple):
    """Rows under column names which, unlike a table's, need not be distinct."""

    names: Sequence[str]
    rows: Sequence[Sequence[object]]

    def to_text(self) -> str:
        """Text to the left and numbers to the right, under their names."""
        return text_grid(*self)

    def to_html(self) -> str:
        """The same as an HTML table."""
        return html_grid(*self)


class Section(NamedTuple):
    """A heading, a few words on what the figures mean, and the figures."""

    title: str
    meaning: str
    table: Any

    def to_text(self) -> str:
        """The title, with the rest indented under it."""
        body = f"{textwrap.fill(self.meaning, _SECTION_WIDTH)}\n\n{self.table.to_text()}"
        return f"{self.title}\n{textwrap.indent(body, '  ')}"

    def to_html(self) -> str:
        """A heading, a paragraph and a table."""
        return f"<h4>{html.escape(self.title)}</h4>{_as_html(self.meaning)}{self.table.to_html()}"


def as_text(parts: Iterable[Part], gap: str = "\n\n") -> str:
    """The parts of a result, for a terminal."""
    return gap.join(
        "\n".join(textwrap.fill(printable(line), WIDEST) for line in part.split("\n"))
        if isinstance(part, str)
        else part.to_text()
        for part in parts
    )


def _as_html(part: Part) -> str:
    if not isinstance(part, str):
        return part.to_html()
    lines = (html.escape(printable(line)) for line in part.split("\n"))
    return f"<p {NO_TEX}>{'<br>'.join(lines)}</p>"


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(printable("é\x1b[2J\n"))
    é\x1b[2J\n
    """
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(value: object) -> str:
    """One cell of a table. Only the start of a word of 1,000 characters or more is shown.

    >>> show(12345), show(0.000123456), show(3.14159), show((" ", "a"))
    ('12,345', '0.000123', '3.142', '␣ a')
    """
    if isinstance(value, str):
        text = _ENDLESS_WORD.sub(r"\1…", value) if len(value) >= LONG else value
        return _blanks(text) if text.isspace() else printable(text)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, tuple | list):
        return " ".join(map(show, value))
    return "" if value is None else printable(str(value))


def text_grid(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Align rows under their column names: text to the left, numbers to the right."""
    return text_columns(names, list(zip(*rows, strict=True)) or [()] * len(names))


def text_columns(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> str:
    """`text_grid`, given the columns."""
    aligned = [_aligned(name, column) for name, column in zip(names, columns, strict=True)]
    return "\n".join(map(str.rstrip, map("  ".join, zip(*aligned, strict=True))))


def width(text: str) -> int:
    """The places that printable text takes in a terminal."""
    if max(text, default="") < _FIRST_MARK and "\N{SOFT HYPHEN}" not in text:
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _aligned(name: str, values: Sequence[Any]) -> list[str]:
    """A column's cells, padded."""
    cells = [printable(name), *map(show, as_labels(values) if name in LABELS else values)]
    pad = str.rjust if any(map(is_number, values)) else str.ljust
    widths = list(map(width, cells))
    widest = min(max(widths), WIDEST)
    return [pad(cell, len(cell) + widest - own) for cell, own in zip(cells, widths, strict=True)]


def as_labels(values: Iterable[Any]) -> list[Any]:
    """Numbers as they would be typed."""
    return [str(value) if is_number(value) else value for value in values]


def _number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:#.3g}" if 0 < abs(value) < 0.1 else f"{value + 0.0:,.3f}"


def html_grid(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The same as an HTML table."""

    def cell(tag: str, value: object, numeric: bool) -> str:
        return html_cell(tag, numeric).format(html.escape(show(value)))

    numeric = [any(is_number(row[column]) for row in rows) for column in range(len(names))]
    columns = zip(names, zip(*rows, strict=True), strict=False)
    rows = list(zip(*(as_labels(c) if name in LABELS else c for name, c in columns), strict=True))
    lines = [
        "<tr>" + "".join(cell(tag, *pair) for pair in zip(row, numeric, strict=True)) + "</tr>"
        for tag, row in [("th", names), *(("td", row) for row in rows)]
    ]
    return f"<table {NO_TEX}>{''.join(lines)}</table>"


def html_cell(tag: str, numeric: bool) -> str:
    """A cell, with `{}` in place of its content."""
    return f'<{tag} style="text-align:{"right" if numeric else "left"}"><bdi>{{}}</bdi></{tag}>'


def _blanks(text: str) -> str:
    """White space, made visible."""
    return text.encode("unicode_escape").decode().replace(" ", "␣")


def is_number(value: object) -> bool:
    """Is it aligned to the right?"""
    return isinstance(value, int | float) and not isinstance(value, bool)
