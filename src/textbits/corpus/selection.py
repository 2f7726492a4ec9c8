"""What a corpus adds to a file and asks of it: fields from a table, and conditions on fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from textbits.core.arrays import I64, Bools
from textbits.core.conditions import Tally
from textbits.core.field_values import as_text
from textbits.core.grouping import Grouping


class Test(Protocol):
    """A `Condition`, or `Among`."""

    @property
    def field(self) -> str:
        """The field that it looks at."""

    def holds(self, values: Iterable[Any], tally: Tally | None = None) -> Bools:
        """Whether each value passes."""


@dataclass(frozen=True)
class Among:
    """The test of belonging to one group, which has these keys."""

    grouping: Grouping
    keys: tuple[Any, ...]

    @property
    def field(self) -> str:
        """The field that it looks at."""
        return self.grouping.field

    def holds(self, values: Iterable[Any], tally: Tally | None = None) -> Bools:
        """Whether each value is one of the group's."""
        keys, places = self.grouping.keys(values)
        passed: Bools = np.array([key in self.keys for key in keys], bool)[places]
        return passed


@dataclass(frozen=True)
class Metadata:
    """Columns that each end in None, which row -1 reads. The `digest` stands for their content.

    With `keys`, which gives the row of each id, they belong to the documents of so many `files`.
    Without, they are the row of one file.
    """

    name: str
    digest: str
    columns: Mapping[str, Sequence[Any]] = field(repr=False, compare=False)
    keys: Mapping[str, int] | None = field(default=None, repr=False, compare=False)
    files: int = field(default=1, repr=False, compare=False)

    @cached_property
    def used(self) -> Bools:
        """The rows that a document has claimed so far."""
        return np.zeros(len(next(iter(self.columns.values()))), bool)

    def rows_of(self, ids: Sequence[Any], tally: Tally) -> I64:
        """The row of each id, or -1."""
        keys = self.keys or {}
        rows = np.array([keys.get(as_text(name), -1) for name in ids], np.int64)
        self.used[rows] = True
        if len(lacking := np.flatnonzero(rows < 0)):
            tally(f"Documents with no row in {self.name}", repr(ids[lacking[0]]), len(lacking))
        return rows


@dataclass(frozen=True)
class Selection:
    """A document is read only if it passes every test. `where` put them to so many `files`."""

    metadata: Metadata | None = None
    tests: tuple[Test, ...] = ()
    files: int = field(default=0, repr=False, compare=False)
