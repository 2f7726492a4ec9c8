"""Columns of Python, NumPy, pandas, Polars and Arrow, told apart without importing any of them."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from textbits.core.arrays import Array

Column = Array | Sequence[Any]


class Coded:
    """A column of few distinct values, such as labels: row `i` holds `values[codes[i]]`.

    >>> Coded(np.array([1, 1, 0]), ["ham", "spam"]).tolist()
    ['spam', 'spam', 'ham']
    """

    def __init__(self, codes: Array, values: Column) -> None:
        self.codes, self.values = codes, values

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[Any]:
        """The values, row by row."""
        column = take_rows(self.values, self.codes)
        return column.tolist() if isinstance(column, np.ndarray) else list(column)


def take_rows(column: Column, rows: Array) -> Column:
    """The values at some rows."""
    if isinstance(column, np.ndarray):
        return column[rows]
    return [column[row] for row in rows.tolist()]


def is_missing(value: object) -> bool:
    """Is it what Python, NumPy or pandas puts for no value?"""
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return bool(isinstance(value, float | np.floating) and np.isnan(value)) or value is np.ma.masked


def is_table(value: object) -> bool:
    """Is it a data frame, or an array of several dimensions?"""
    return hasattr(type(value), "columns") or len(getattr(value, "shape", ())) > 1


def with_index(value: Any) -> Any:
    """A pandas frame with its index as columns, unless that only numbers the rows."""
    index: Any = getattr(value, "index", None) if is_table(value) else None
    if not hasattr(index, "names"):
        return value
    if index.names == [None] and np.array_equal(index, np.arange(len(index))):
        return value
    return value.reset_index([i for i, name in enumerate(index.names) if name not in value.columns])


def as_list(column: Iterable[Any]) -> list[Any]:
    """The values of a column or any other iterable, as Python's own types.

    >>> as_list(np.array([1, 2]))
    [1, 2]
    """
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)
