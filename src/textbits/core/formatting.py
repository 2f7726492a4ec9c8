"""Columns as the lines of JSON Lines, CSV, an aligned table or an HTML table.

A stream may have millions of rows, and a Python object per row would hold the GIL. So each column
becomes `Strings` of cells, and a kernel joins those into lines. The rules for text, such as what to
escape, stay in Python, which applies them once per distinct character and to a few unusual rows.
Arrays of numbers, `Strings` and `Coded` columns go this way from the start; a list is converted.
"""

import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from textbits.core import decimals, utf8
from textbits.core.arrays import I32, I64, U8, Array, Bools, Out, offsets_of
from textbits.core.columns import Coded, Column
from textbits.core.display import (
    LABELS,
    LONG,
    NO_TEX,
    WIDEST,
    as_labels,
    html_cell,
    is_number,
    printable,
    show,
    width,
)
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import replaced, take
from textbits.core.strings import Strings

Columns = Mapping[str, Column | Strings | Coded]
_Values = Array | Strings | list[Any]  # numbers, texts, or anything else

_SPACE, _NEWLINE = b" \n"
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\ud800-\udfff]")  # controls that JSON allows; surrogates
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf", re.ASCII)
_JOINERS = frozenset("\u200d\ufe0f")  # these change the width of the characters beside them


def json_lines(columns: Columns, end: bytes = b"\n") -> U8:
    """An object per row, each followed by `end`. JSON has no infinity, so that becomes null.

    >>> lines = json_lines({"id": ["a", 7], "bits": np.array([0.5, np.inf])})
    >>> print(lines.tobytes().decode())
    {"id":"a","bits":0.5}
    {"id":7,"bits":null}
    """
    pieces: list[bytes | Strings] = []
    for name, column in columns.items():
        key = _json_string(name).encode()
        pieces += [b',"%b":' % key if pieces else b'{"%b":' % key, _cells(column, _json_cells)]
    return _joined([*pieces, b"}" + end]).data


def json_text(value: object, indented: bool = False) -> bytes:
    """Any value as JSON."""
    return _json_safe(_dumps(value, indented).decode()).encode()


def csv_lines(columns: Columns, terminal: bool = False) -> tuple[U8, U8]:
    r"""The header and the rows. Text that a spreadsheet would run gets an apostrophe in front.

    >>> csv_lines({"label": ["=1", "-1", "a,b"], "n": np.array([1, 2, 3])})[1].tobytes()
    b'\'=1,1\r\n-1,2\r\n"a,b",3\r\n'
    """
    how = terminal, len(columns) == 1
    header = ",".join(_csv_names(tuple(columns), *how)) + "\r\n"
    cells = (_cells(column, _csv_cells, *how) for column in columns.values())
    pieces = [piece for column in cells for piece in (column, b",")]
    return Strings.of([header]).data, _joined([*pieces[:-1], b"\r\n"]).data


def aligned_lines(columns: Columns) -> tuple[U8, U8]:
    """The header and the rows, laid out as by `Table.to_text`."""
    names: list[str] = []
    pieces: list[bytes | Strings] = []
    for name, column in columns.items():
        values = column if isinstance(column, Coded) else _values(column)
        cells, title = _shown_column(name, values), printable(name)
        widths = cells.lengths if isinstance(values, np.ndarray) else _widths(cells)
        widest = min(max(int(widths.max(initial=0)), width(title)), WIDEST)
        padding, gap = _repeated(b" ", np.maximum(widest - widths, 0)), widest - width(title)
        if len(cells) and _has_numbers(values):
            names.append(" " * gap + title)
            pieces += [padding, cells, b"  "]
        else:
            names.append(title + " " * gap)
            pieces += [cells, padding, b"  "]
    lines = _joined([*pieces[:-1], b"\n"])
    header = "  ".join(names).rstrip() + "\n"
    return Strings.of([header]).data, lines.data[: _strip_lines(lines.data, lines.offsets)]


def html_table(columns: Columns) -> str:
    """What `html_grid` gives."""
    header, pieces = "", list[bytes | Strings]([b"<tr>"])
    for name, column in columns.items():
        values = column if isinstance(column, Coded) else _values(column)
        cells = _substituted(_shown_column(name, values), html.escape)
        numeric = len(cells) > 0 and _has_numbers(values)
        header += html_cell("th", numeric).format(html.escape(show(name)))
        before, after = html_cell("td", numeric).encode().split(b"{}")
        pieces += [before, cells, after]
    rows = _joined([*pieces, b"</tr>"]).data.tobytes().decode()
    return f"<table {NO_TEX}><tr>{header}</tr>{rows}</table>"


def _shown_column(name: str, values: _Values | Coded) -> Strings:
    return _cells(values, _name_cells if name in LABELS else _shown_cells)


def _cells(column: Column | Strings | Coded, write: Callable[..., Strings], *how: bool) -> Strings:
    """A column's cells: `write(values, *how)`."""
    if isinstance(column, np.ndarray) and column.dtype == bool:
        column = Coded(column.astype(np.int64), [False, True])
    if not isinstance(column, Coded):
        return write(_values(column), *how)
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return take(_label_cells(values.tobytes(), values.dtype.str, write, how), column.codes)
    return take(write(_values(values), *how), column.codes)


@lru_cache(maxsize=8)
def _label_cells(
    labels: bytes, dtype: str, write: Callable[..., Strings], how: tuple[bool, ...]
) -> Strings:
    """An array of labels is the same in every batch, so its cells are made once."""
    return write(_values(np.frombuffer(labels, dtype)), *how)


def _values(column: Column | Strings) -> _Values:
    """A column as numbers or as `Strings`, if all its values are of that one kind."""
    if isinstance(column, Strings):
        return column
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "iuf" and column.dtype != np.uint64:
            return column
        column = column.tolist()
    kinds = set(map(type, column))
    if kinds == {str}:
        return Strings.of(column)
    if kinds == {float} or (kinds == {int} and max(map(abs, column)) < 1 << 63):
        return np.array(column)
    return list(column)


def _has_numbers(column: Column | Strings | Coded) -> bool:
    values = column.values if isinstance(column, Coded) else column
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.dtype.kind in "iuf"
    return not isinstance(values, Strings) and any(map(is_number, values))


def _json_cells(values: _Values) -> Strings:
    if isinstance(values, Strings):
        return _joined([b'"', _substituted(values, _json_string), b'"'])
    if isinstance(values, list):
        return _substituted(Strings.of_bytes(map(_dumps, values)), _json_safe)
    return _exact_cells(values, lambda _: "null")


@lru_cache(maxsize=64)
def _json_string(text: str) -> str:
    return _json_safe(json.dumps(text, ensure_ascii=False)[1:-1])


def _json_safe(text: str) -> str:
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _dumps(value: object, indented: bool = False) -> bytes:
    import orjson

    option = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_INDENT_2 * indented
    try:
        return orjson.dumps(value, str, option)
    except TypeError:  # a lone surrogate or a huge integer in an id
        finite = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
        return json.dumps(finite).encode()


def _csv_cells(values: _Values, terminal: bool, alone: bool) -> Strings:
    """`alone` says that there is no other column, so that an empty cell needs quotes."""
    if isinstance(values, np.ndarray):
        return _exact_cells(values, repr)
    texts = values if isinstance(values, Strings) else Strings.of(list(map(_csv_text, values)))
    suspects = _starting_with(texts, lambda first: first.isspace() or first in "=+-@")
    texts = _rewritten(texts, suspects, lambda row: _defused(texts[row]))
    texts = _substituted(texts, printable if terminal else _encodable)
    characters = _characters(texts)
    if not alone and not set(characters) & set(',"\r\n'):
        return texts
    special = _sums(texts, characters, [each in ',"\r\n' for each in characters])
    quotes = _repeated(b'"', (special > 0) | (alone & (texts.lengths == 0)))
    return _joined([quotes, _substituted(texts, lambda text: text.replace('"', '""')), quotes])


@lru_cache(maxsize=1)
def _csv_names(names: tuple[str, ...], terminal: bool, alone: bool) -> list[str]:
    return _csv_cells(Strings.of(names), terminal, alone).tolist()


def _csv_text(value: object) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


def _defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _encodable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def _exact_cells(numbers: Array, not_finite: Callable[[float], str]) -> Strings:
    if numbers.dtype.kind != "f":
        return decimals.integers(numbers)
    return _completed(*decimals.exact(numbers), numbers, not_finite)


def _shown_cells(values: _Values) -> Strings:
    """What `show` gives for each value."""
    if isinstance(values, list):
        return Strings.of(list(map(show, values)))
    if isinstance(values, Strings):
        unusual = _starting_with(values, str.isspace) | (values.lengths >= LONG)
        return _rewritten(_substituted(values, printable), unusual, lambda row: show(values[row]))
    if values.dtype.kind != "f":
        return decimals.integers(values, grouped=True)
    return _completed(*decimals.rounded(values), values, show)


def _name_cells(values: _Values) -> Strings:
    """The same, where a number is a name."""
    if isinstance(values, np.ndarray):
        return _exact_cells(values, str)
    return _shown_cells(as_labels(values) if isinstance(values, list) else values)


def _widths(cells: Strings) -> I64:
    """How many places of a terminal each cell takes."""
    characters = _characters(cells)
    if characters.isascii():
        return cells.lengths
    if _JOINERS.intersection(characters):
        return np.array(list(map(width, cells.tolist())), np.int64)
    return _sums(cells, characters, list(map(width, characters)))


def _completed(cells: Strings, left: Bools, numbers: Array, text: Callable[[Any], str]) -> Strings:
    """Fill in the cells that a kernel has left. Python sees each distinct number once."""
    if not left.any():
        return cells
    distinct, codes = np.unique(numbers[left], return_inverse=True)
    return replaced(cells, left, Strings.of(list(map(text, distinct.tolist()))), codes)


def _rewritten(cells: Strings, mask: Bools, text: Callable[[int], str]) -> Strings:
    """The cells, with `text(row)` in the rows where the mask is true."""
    if not (rows := mask.nonzero()[0].tolist()):
        return cells
    return replaced(cells, mask, Strings.of(list(map(text, rows))))


def _repeated(byte: bytes, counts: Array) -> Strings:
    offsets = offsets_of(counts)
    return Strings(np.full(offsets[-1], ord(byte), np.uint8), offsets)


def _joined(pieces: Sequence[bytes | Strings]) -> Strings:
    """Concatenate the pieces row by row. Bytes are the same in every row."""
    columns = [piece for piece in pieces if isinstance(piece, Strings)]
    constant = sum(len(piece) for piece in pieces if isinstance(piece, bytes))
    offsets = np.arange(len(columns[0]) + 1 if columns else 1) * constant
    for column in columns:
        offsets += column.offsets
    out, cursors = np.empty(offsets[-1], np.uint8), offsets[:-1].copy()
    for piece in pieces:
        if isinstance(piece, bytes):
            _append_constant(np.frombuffer(piece, np.uint8), cursors, out)
        else:
            _append_column(piece.data, piece.offsets, cursors, out)
    return Strings(out, offsets)


def _characters(texts: Strings) -> str:
    """The distinct characters of the texts, in order."""
    points = np.empty(min(len(texts.data), 0x110000), np.int32)
    count = _find_characters(texts.data, np.zeros(0x110000 // 8, np.uint8), points)
    return "".join(map(chr, sorted(points[:count].tolist())))


def _by_point(characters: str, values: Sequence[int]) -> I32:
    """An array that holds each character's value at its code point."""
    table = np.zeros(ord(characters[-1:] or "\0") + 1, np.int32)
    table[list(map(ord, characters))] = values
    return table


def _sums(texts: Strings, characters: str, values: Sequence[int]) -> I64:
    """The sum of its characters' values, for each text. `characters` are as from `_characters`."""
    sums = np.empty(len(texts), np.int64)
    _sum_values(texts.data, texts.offsets, _by_point(characters, values), sums)
    return sums


def _starting_with(texts: Strings, test: Callable[[str], bool]) -> Bools:
    """Which texts have a first character that passes the test."""
    points = np.empty(len(texts), np.int32)
    _first_characters(texts.data, texts.offsets, points)
    present = np.bincount(points).nonzero()[0].tolist()
    passing = [point for point in present if test(chr(point))]
    return np.isin(points, passing) if passing else np.zeros(len(texts), bool)


def _substituted(texts: Strings, rule: Callable[[str], str]) -> Strings:
    """Each text as the rule rewrites it. The rule must treat each character by itself."""
    characters = _characters(texts)
    if rule(characters) == characters:
        return texts
    spelled = Strings.of(list(map(rule, characters)))
    offsets = offsets_of(_sums(texts, characters, spelled.lengths.tolist()))
    out, places = np.empty(offsets[-1], np.uint8), _by_point(characters, range(len(characters)))
    _substitute(texts.data, places, spelled.data, spelled.offsets, out)
    return Strings(out, offsets)


@kernel
def _find_characters(data: U8, seen: Out[U8], points: Out[I32]) -> int:
    """List the distinct code points and return their number. `seen` has a bit for each."""
    i = count = 0
    while i < len(data):
        point, size = utf8.decode(data, i, len(data))
        if not seen[at(point >> 3)] >> (point & 7) & 1:
            seen[at(point >> 3)] |= 1 << (point & 7)
            points[count] = point
            count += 1
        i += size
    return count


@kernel
def _first_characters(data: U8, offsets: I64, points: Out[I32]) -> None:
    for row in range(len(points)):
        start, end = offsets[row], offsets[row + 1]
        points[row] = utf8.decode(data, start, end)[0] if start < end else 0


@kernel
def _sum_values(data: U8, offsets: I64, values: I32, sums: Out[I64]) -> None:
    i = 0
    for row in range(len(sums)):
        total = 0
        while i < offsets[row + 1]:
            point, size = utf8.decode(data, i, len(data))
            total, i = total + values[at(point)], i + size
        sums[row] = total


@kernel
def _substitute(data: U8, places: I32, spelled: U8, offsets: I64, out: Out[U8]) -> None:
    i = w = 0
    while i < len(data):
        point, size = utf8.decode(data, i, len(data))
        for j in range(offsets[places[at(point)]], offsets[places[at(point)] + 1]):
            out[at(w)] = spelled[at(j)]
            w += 1
        i += size


@kernel
def _append_constant(constant: U8, cursors: Out[I64], out: Out[U8]) -> None:
    for row in range(len(cursors)):
        w = cursors[row]
        for j in range(len(constant)):
            out[at(w + j)] = constant[at(j)]
        cursors[row] = w + len(constant)


@kernel
def _append_column(data: U8, offsets: I64, cursors: Out[I64], out: Out[U8]) -> None:
    for row in range(len(cursors)):
        w, start, size = cursors[row], offsets[row], offsets[row + 1] - offsets[row]
        for j in range(size):
            out[at(w + j)] = data[at(start + j)]
        cursors[row] = w + size


@kernel
def _strip_lines(data: Out[U8], offsets: I64) -> int:
    """Remove the spaces that end each line, in place, and return the bytes that remain."""
    w = 0
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1] - 1
        while end > start and data[at(end - 1)] == _SPACE:
            end -= 1
        if w < start:
            for j in range(end - start):
                data[at(w + j)] = data[at(start + j)]
        data[at(w + end - start)] = _NEWLINE
        w += end - start + 1
    return w
