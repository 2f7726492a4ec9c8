"""The one tabular result."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import chain, repeat
from os import PathLike
from typing import Any, Self

import numpy as np

from textbits.core.arrays import Array
from textbits.core.columns import Coded as Coded
from textbits.core.columns import Column as Column
from textbits.core.columns import take_rows
from textbits.core.display import Part, Result, html_grid, text_columns
from textbits.core.errors import MissingExtraError, UsageError, check_choice

_PREVIEW_ROWS = 20
_MANY_ROWS = 1000  # from which kernels lay a table out
_WRITTEN_ROWS = 1 << 16


class Row(tuple[Any, ...]):
    """A row of a table: a tuple whose values also answer to their columns' names."""

    _fields: tuple[str, ...] = ()

    def __getattribute__(self, name: str) -> Any:
        fields = super().__getattribute__("_fields")  # a column named `count` hides tuple.count
        return self[fields.index(name)] if name in fields else super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._fields.index(key) if isinstance(key, str) else key)

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{k}={v!r}' for k, v in zip(self._fields, self, strict=True))})"


class Table(Result):
    """Named columns of one length. A column is an attribute; iterating yields rows.

    >>> table = Table({"term": ["chat", "le"], "bits": np.array([1.0, 0.0])})
    >>> table
    term   bits
    chat  1.000
    le    0.000
    >>> table.term, table[0].bits
    (['chat', 'le'], 1.0)
    """

    _gap = "\n"

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = dict(columns)

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> Self:
        """The rows of one or more tables that have the same columns."""
        return cls({name: _join([t.columns[name] for t in tables]) for name in tables[0].columns})

    def __getattr__(self, name: str) -> Any:
        columns = self.__dict__.get("columns", {})
        if name not in columns:
            raise AttributeError(f"No column {name!r}. The columns are: {', '.join(columns)}.")
        return columns[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.columns]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, key: str | int | slice) -> Any:
        """A column by name, a row by number, or a slice of the rows."""
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, slice):
            return Table({name: column[key] for name, column in self.columns.items()})
        row = range(len(self))[key]
        return next(iter(self[row : row + 1]))

    def __iter__(self) -> Iterator[Row]:
        fields = tuple(self.columns)
        for values in self.rows():
            row = Row(values)
            row._fields = fields
            yield row

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.to_dict() == other.to_dict()

    def take(self, places: Array | Sequence[int] | Sequence[bool]) -> "Table":
        """The rows at these places, or those where a mask is true."""
        chosen = np.asarray(places)
        if chosen.dtype == object:  # a nullable column of pandas
            chosen = np.array(chosen.tolist())
        if chosen.ndim != 1 or (len(chosen) and chosen.dtype.kind not in "biu"):
            raise UsageError("take needs a list of row numbers, or a mask with no missing value.")
        if chosen.dtype == bool and len(chosen) != len(self):
            raise UsageError(f"The mask has {len(chosen):,} values for {len(self):,} rows.")
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)
        return Table({name: take_rows(column, chosen) for name, column in self.columns.items()})

    def sort(self, *columns: str, descending: bool | Sequence[bool] = False) -> "Table":
        """The rows in the order of these columns. Ties keep their order, and blanks come last.

        Text goes by its letters, whatever their case and accents. `descending` is for all the
        columns, or for each.

        >>> Table({"term": ["été", "Zola", "a"], "n": [1, 2, 1]}).sort("n", "term").term
        ['a', 'été', 'Zola']
        """
        downwards = [descending] * len(columns) if isinstance(descending, bool) else descending
        if not columns or len(downwards) != len(columns):
            raise UsageError("sort needs the names of columns, and one `descending` or one each.")
        chosen = [self.columns[check_choice("column", name, self.columns)] for name in columns]
        return self.take(np.lexsort(list(map(_ranks, chosen, downwards))[::-1]))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows, as plain tuples of Python values."""
        return zip(*self.to_dict().values(), strict=True)

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns, as lists of Python values."""
        return {
            name: column.tolist() if isinstance(column, np.ndarray) else list(column)
            for name, column in self.columns.items()
        }

    def to_records(self) -> list[dict[str, Any]]:
        """The rows, as dictionaries."""
        return list(map(dict, map(zip, repeat(tuple(self.columns)), self.rows())))

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, which pandas and Polars take."""
        import pyarrow

        def array(column: Column) -> Any:
            try:
                return pyarrow.array(
                    column, None if len(column) or hasattr(column, "dtype") else "string"
                )
            except (pyarrow.ArrowException, OverflowError, UnicodeError):
                # Arrow holds neither ids of mixed types nor lone surrogates.
                return pyarrow.array(
                    [v if v is None else str(v).encode(errors="replace").decode() for v in column]
                )

        return pyarrow.table({name: array(column) for name, column in self.columns.items()})

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`."""
        if find_spec("pandas") is None:
            raise MissingExtraError("to_pandas needs pandas. Install it: pip install pandas")
        import pandas

        return pandas.DataFrame(self.columns, copy=True)

    def to_csv(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a CSV file in UTF-8, with the byte-order mark by which Excel knows that.

        A name such as `a.csv.gz` has it compressed.
        Text that a spreadsheet would run gets an apostrophe in front. Nothing tells an earlier
        result from your own data, so a file that exists is replaced only with `overwrite`.
        """
        from textbits.core.compression import packed_as
        from textbits.core.formatting import csv_lines
        from textbits.core.outputs import TABLE, write_output

        with (
            write_output(path, TABLE, overwrite=overwrite) as file,
            packed_as(path, file) as stream,
        ):
            for start in range(0, max(len(self), 1), _WRITTEN_ROWS):
                header, lines = csv_lines(self[start : start + _WRITTEN_ROWS].columns)
                stream.write(b"" if start else codecs.BOM_UTF8 + header.tobytes())
                stream.write(lines.data)

    def to_text(self) -> str:
        """Every row, aligned for a terminal."""
        if len(self) < _MANY_ROWS:
            return text_columns(list(self.columns), list(self.to_dict().values()))
        from textbits.core.formatting import aligned_lines

        return np.concatenate(aligned_lines(self.columns))[:-1].tobytes().decode()

    def to_html(self) -> str:
        """Every row, as an HTML table."""
        if len(self) < _MANY_ROWS:
            return html_grid(list(self.columns), list(self.rows()))
        from textbits.core.formatting import html_table

        return html_table(self.columns)

    def _parts(self) -> list[Part]:
        return preview(self)


def beside_fields(columns: Mapping[str, Any], fields: Mapping[str, Any]) -> Table:
    """A result's own columns, then fields. One that has a column's name is called `field.NAME`."""
    return Table({**columns, **{f"field.{n}" if n in columns else n: fields[n] for n in fields}})


def preview(table: Table) -> list[Part]:
    """A table's first rows, and its length if there are more."""
    rest = [f"… {len(table):,} rows in all"] if len(table) > _PREVIEW_ROWS else []
    return [table[:_PREVIEW_ROWS], *rest]


def _ranks(column: Column, descending: bool) -> Array:
    """A number for each row that rises in the order wanted."""
    from textbits.core.field_values import distinct, is_blank, sort_key

    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        ranks = np.unique(column, return_inverse=True)[1]
        return np.where(np.isnan(column), len(column), -ranks if descending else ranks)
    values, places = distinct(column)
    filled = [i for i, value in enumerate(values) if not is_blank(value)]
    ranks = np.full(len(values), len(values))
    ranks[sorted(filled, key=lambda i: sort_key(values[i]), reverse=descending)] = range(
        len(filled)
    )
    return ranks[places]


def _join(parts: Sequence[Column]) -> Column:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return list(chain.from_iterable(parts))
