"""Conditions on a field, such as `year >= 1870`: the one parser, and the one way to test them."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import Bools
from textbits.core.errors import UsageError
from textbits.core.field_values import (
    Date,
    as_date,
    as_number,
    as_text,
    distinct,
    for_arithmetic,
    is_blank,
)
from textbits.core.progress import note_count
from textbits.core.redaction import public_condition

Where = str | Sequence[str] | None  # one condition, or several that must all hold
Tally = Callable[[str, str, int], None]  # what happened, an example, and how often

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^<>=!]*?)\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*", re.DOTALL)
_QUOTED = re.compile(r"""(["'])((?:(?!\1).)*)\1""", re.DOTALL)
_ALTERNATIVE = re.compile(r"""\|(\s*(?:"[^"]*"|'[^']*')\s*(?=\||$)|[^|]*)""")
_SECOND_CONDITION = re.compile(r"^[<>=!]|(?i:\s(and|or)\s|[&|,;]).*[<>=]")
_DAY_OR_MONTH_FIRST = re.compile(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}")
_COMMA_IN_NUMBER = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


class _Bound(NamedTuple):
    """The right side of a condition. What is in quotes is only text."""

    text: str
    number: int | float | None = None
    date: Date | None = None

    @property
    def kind(self) -> str:
        return "number" if self.number is not None else "date" if self.date else "text"


@dataclass(frozen=True)
class Condition:
    """A field, an operator and a value, which says how to compare: as numbers, dates or text.

    Dates compare as far as both are given, so `date = 2024-05` is all of May and `date < 2024` all
    before that year. `a|b` is either. A list passes if one of its members does. A blank equals only
    an empty value, and `!=` holds wherever `=` does not.

    >>> Condition.parse("year >= 1870").holds(["1869", "1870", 10000, "1871-03-18", None]).tolist()
    [False, True, True, True, False]
    """

    field: str
    operator: str
    bounds: tuple[_Bound, ...]

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Read `FIELD OPERATOR VALUE`."""
        found = _CONDITION.fullmatch(public_condition(text)) if isinstance(text, str) else None
        if found is None or not found[1]:
            raise UsageError(
                f"Cannot read the condition {text!r}. Write a field, one of = != < <= > >=, "
                "and a value, all in one string: 'year >= 1870'."
            )
        field, sign, value = found[1].strip("\"'"), found[2].replace("==", "="), found[3]
        if quoted := _QUOTED.fullmatch(value):
            return cls(field, sign, (_Bound(as_text(quoted[2])),))
        parts = _ALTERNATIVE.findall(f"|{value}")
        unquoted = ("" if _QUOTED.fullmatch(part.strip()) else part for part in parts)
        if _SECOND_CONDITION.search("|".join(unquoted)):
            raise UsageError(
                f"Cannot read the condition {text!r}. Give each condition on its own, write a|b "
                "for either of two values, and put in quotes a value that holds <, > or =."
            )
        bounds = tuple(map(_bound, parts))
        if sign in _ORDERS and (len(bounds) > 1 or not value):
            raise UsageError(f"In the condition {text!r}, {sign} takes one value. Give one.")
        if sign in _ORDERS and _DAY_OR_MONTH_FIRST.fullmatch(value):
            raise UsageError(f"In the condition {text!r}, write the date as YEAR-MONTH-DAY.")
        if sign in _ORDERS and _COMMA_IN_NUMBER.fullmatch(value):
            raise UsageError(f"In the condition {text!r}, write the number with no comma.")
        return cls(field, sign, bounds)

    def __str__(self) -> str:
        return f"{self.field} {self.operator} {'|'.join(bound.text for bound in self.bounds)}"

    def holds(self, values: Iterable[Any], tally: Tally | None = None) -> Bools:
        """Whether each value passes. Those that cannot be compared fail, with a note.

        Each distinct value is looked at once. `tally` takes the note in the user's stead.
        """
        kinds, places = distinct(values)
        if numeric := [bound for bound in self.bounds if bound.kind != "text"]:
            # Whoever writes a decimal point in the condition expects one in the values.
            scale = max(abs(b.number or 0) * ("." not in b.text) for b in numeric)
            kinds = for_arithmetic(kinds, self.field, scale, any(b.date for b in numeric))
        verdicts = list(map(self._verdict, kinds))

        def report(what: str, chosen: list[bool]) -> None:
            if any(chosen):
                example = repr(kinds[chosen.index(True)])[:60]
                (tally or note_count)(what, example, int(np.array(chosen)[places].sum()))

        incomparable = [verdict is None for verdict in verdicts]
        report(f"Documents left out as {self} cannot compare their {self.field}", incomparable)
        if self.operator not in _ORDERS:
            wanted, differs = {b.text.casefold() for b in self.bounds}, self.operator == "!="
            near = [isinstance(value, str) and value.casefold() in wanted for value in kinds]
            missed = [alike and met == differs for alike, met in zip(near, verdicts, strict=True)]
            if differs:
                report(f"Documents kept as they meet {self} by their case only", missed)
            else:
                report(f"Documents left out as they meet {self} in another case only", missed)
        passed: Bools = np.array(verdicts, bool)[places]
        return passed

    def _verdict(self, value: Any) -> bool | None:
        members = value if isinstance(value, tuple) else (value,)
        signs = [_compared(member, bound) for member in members for bound in self.bounds]
        if self.operator not in _ORDERS:
            return (0 in signs) == (self.operator == "=")
        if signs and all(sign is None for sign in signs) and not is_blank(value):
            return None
        return any(_ORDERS[self.operator](sign, 0) for sign in signs if sign is not None)


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    """The conditions of a `where` argument."""
    given: Sequence[Any] = (
        () if where is None else where if isinstance(where, list | tuple) else [where]
    )
    return tuple(map(Condition.parse, given))


def matching(
    conditions: Iterable[Condition],
    column: Callable[[str], Iterable[Any]],
    rows: int,
    tally: Tally | None = None,
) -> Bools:
    """Which of so many rows pass every condition. `column` gives the values of a field.

    >>> fields = {"year": [1857, 1872], "author": ["Flaubert", "Sand"]}
    >>> matching(parse_conditions(["year > 1850", "author != Sand"]), fields.get, 2).tolist()
    [True, False]
    """
    passed = np.ones(rows, bool)
    for condition in conditions:
        passed &= condition.holds(column(condition.field), tally)
    return passed


def _bound(text: str) -> _Bound:
    if quoted := _QUOTED.fullmatch(text.strip()):
        return _Bound(as_text(quoted[2]))
    return _Bound(as_text(text), as_number(text), as_date(text))


def _compared(value: object, bound: _Bound) -> int | None:
    """-1, 0 or 1 as the value is below, at or above the bound; None if they do not compare."""
    if is_blank(value) or not bound.text:
        return 0 if is_blank(value) and not bound.text else None
    if bound.kind == "text":
        text, truth = as_text(value), bound.text.lower()
        return (
            0 if truth in ("true", "false") and text.lower() == truth else _sign(text, bound.text)
        )
    number = int(value) if isinstance(value, bool) else as_number(value)
    when = as_date(value) if number is None else None
    if bound.date is None:
        own = when.moment.year if when else number
        return None if own is None else _sign(own, bound.number)
    if when is None:
        is_year = isinstance(number, int) and 0 < number < 10_000
        return _sign(number, bound.date.moment.year) if is_year else None
    if when.moment.tzinfo and bound.date.moment.tzinfo:
        when = when._replace(moment=when.moment.astimezone(bound.date.moment.tzinfo))
    shared = min(when.precision, bound.date.precision)
    return _sign(when.parts[:shared], bound.date.parts[:shared])


def _sign(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)
