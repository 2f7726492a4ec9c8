"""Groups by the value of a field, or by bins of it, such as decades."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I64
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.field_values import (
    as_date,
    as_number,
    as_text,
    bare_text,
    distinct,
    for_arithmetic,
    is_blank,
    sort_key,
    typed,
)
from textbits.core.progress import note

_YEARS = {"year": 1, "decade": 10, "century": 100}
_ROMAN = re.compile(r"\b(?=[CLXVI])C{0,3}(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})(?![\w'’])(?<=\w)")
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_PERIODS = {"month": (2, "%Y-%m"), "week": (3, "%G-W%V"), "day": (3, "%Y-%m-%d")}


@dataclass(frozen=True)
class Grouping:
    """A field, and how it is binned: by a width, a period of the calendar, or not at all.

    A bin of numbers or years is named by its start.

    >>> Grouping.parse("year:decade").groups(["1857", "1840", "1859"])
    ([1840, 1850], array([1, 0, 1]))
    """

    field: str
    bins: int | float | str | None = None

    @classmethod
    def parse(cls, by: str) -> "Grouping":
        """Read `FIELD` or `FIELD:BIN`. Any other colon is part of the name, as in `dc:date`."""
        if not isinstance(by, str) or not by.strip():
            raise UsageError(f"Cannot group by {by!r}. Name a field, as 'author' or 'year:10'.")
        field, colon, bins = (part.strip() for part in by.rpartition(":"))
        width = _YEARS.get(bins, as_number(bins))
        if not colon or (width is None and bins not in _PERIODS):
            return cls(by.strip())
        if width is not None and width <= 0:
            raise UsageError(f"Cannot group by {by!r}. Give the bins a width above 0.")
        return cls(field, width or bins)

    def groups(self, values: Iterable[Any]) -> tuple[list[Any], I64]:
        """The groups' names in order, and each value's place among them; -1 if it has none."""
        finder = GroupFinder(self)
        keys, places = self.keys(values)
        finder.number(keys, places)
        names, group_of = finder.groups()
        return names, group_of[places]

    def keys(self, values: Iterable[Any]) -> tuple[list[Any], I64]:
        """The distinct keys of some values, and the place of each value's key.

        A key is a bin, or the value itself. It needs no other batch, so a worker finds it.
        """
        kinds, places = distinct(values)
        if isinstance(self.bins, int | float):
            kinds = for_arithmetic(kinds, self.field, self.bins, years=self.bins >= 1)
        keys, key_of_kind = distinct(map(self._key, kinds))
        return keys, key_of_kind[places]

    def labels(self, values: Iterable[Any]) -> list[Any]:
        """Each value's key, or None if it falls in no bin.

        >>> Grouping.parse("year:10").labels(["1857", "1851-1853", ""])
        [1850, None, None]
        """
        keys, places = self.keys(values)
        keys = [None if isinstance(key, _InNoBin) else key for key in keys]
        return [keys[place] for place in places.tolist()]

    def _key(self, value: Any) -> Any:
        if is_blank(value) or value == ():
            return None
        if self.bins is None:
            if isinstance(value, tuple):
                return ", ".join(map(as_text, value))
            return value if isinstance(value, int | float) else as_text(value)
        when = as_date(value)
        if isinstance(self.bins, str):
            precision, pattern = _PERIODS[self.bins]
            fits = when is not None and when.precision >= precision
            return when.moment.strftime(pattern) if when and fits else _InNoBin(value)
        if (number := when.moment.year if when else as_number(value)) is None:
            return _InNoBin(value)
        width = Decimal(str(self.bins))  # in binary, 0.3 would fall in the bin of 0.2
        return as_number(math.floor(Decimal(str(number)) / width) * width)


class _InNoBin(NamedTuple):
    value: Any


class GroupFinder:
    """Numbers keys batch by batch, in order, and at the end puts them into groups.

    Only then is it known whether "1984" is a number among numbers, or a title.
    """

    def __init__(self, grouping: Grouping) -> None:
        self._grouping = grouping
        self._numbers: dict[Any, int] = {}
        self._documents: list[int] = []

    @property
    def keys(self) -> list[Any]:
        """The key of each number."""
        return list(self._numbers)

    def number(self, keys: list[Any], places: I64) -> I64:
        """The number of each key of a batch. Both arguments come from `Grouping.keys`."""
        numbers = [self._numbers.setdefault(key, len(self._numbers)) for key in keys]
        self._documents += [0] * (len(self._numbers) - len(self._documents))
        for number, count in zip(numbers, np.bincount(places).tolist(), strict=True):
            self._documents[number] += count
        return np.array(numbers, np.int64)

    def groups(self) -> tuple[list[Any], I64]:
        """The groups' names in order, and the group of each number; -1, with a note, if none."""
        keys = [None if isinstance(key, _InNoBin) else key for key in self._numbers]
        own_names = typed(keys, self._grouping.field)
        names = _in_order(dict.fromkeys(name for name in own_names if name is not None))
        place_of = {name: place for place, name in enumerate(names)}
        places = np.array([place_of.get(name, -1) for name in own_names], np.int64)
        if None in own_names:
            left_out = int(np.array(self._documents)[places < 0].sum())
            self._report(left_out, self.keys[own_names.index(None)], bool(names))
        _note_near_twins(names, self._grouping.field)
        return names, places

    def _report(self, left_out: int, first: Any, some_remain: bool) -> None:
        bins, field = self._grouping.bins, self._grouping.field
        kind = "date (YEAR-MONTH-DAY)" if bins in _PERIODS else "number or date (YEAR-MONTH-DAY)"
        wanted = f"{kind if bins else 'value'} in {field!r}"
        value = first.value if isinstance(first, _InNoBin) else first
        example = "" if value is None else f" ({'first: ' * (left_out > 1)}{value!r:.60})"
        if not some_remain:
            raise TextbitsError(f"No document has a {wanted}{example}. Group by another field.")
        note(f"Documents left out, with no {wanted}: {left_out:,}{example}.")


def _note_near_twins(names: list[Any], field: str) -> None:
    """Two names that differ only in case, accents or a full stop are likely one, mistyped."""
    seen: dict[str, str] = {}
    for name in (name for name in names if isinstance(name, str)):
        if (twin := seen.setdefault(bare_text(name).rstrip("."), name)) != name:
            note(f"In {field!r}, {twin!r} and {name!r} are two groups. Respell one to join them.")
            return


def _in_order(names: Iterable[Any]) -> list[Any]:
    """By `sort_key`; but first by Roman numeral, if those tell most names apart, as for chapters.

    >>> _in_order(["IX. Noces", "V. L'avocat", "Prologue"]), _in_order(["V", "C", "A", "B"])
    (['Prologue', "V. L'avocat", 'IX. Noces'], ['A', 'B', 'C', 'V'])
    """
    numerals = {name: _roman_numeral(str(name)) for name in sorted(names, key=sort_key)}
    if 2 * len({*numerals.values()} - {0}) <= len(numerals) or len(numerals) < 3:
        return list(numerals)
    return sorted(numerals, key=numerals.__getitem__)


def _roman_numeral(text: str) -> int:
    """The value of the first one, or 0."""
    digits = (
        [_ROMAN_DIGITS[letter] for letter in found[0]] if (found := _ROMAN.search(text)) else []
    )
    return sum(a if a >= b else -a for a, b in pairwise([*digits, 0]))
