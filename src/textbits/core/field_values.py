"""The values of a field as numbers, dates or text, however their file happens to store them."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I64
from textbits.core.columns import is_missing
from textbits.core.errors import TextbitsError

_WHOLE = re.compile(r"[-+]?\d{1,100}")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?[0-9]{1,2})?")
# A number as a spreadsheet shows it: with marks between its thousands, or a decimal comma.
_FORMATTED = re.compile(
    r"(?P<whole>[-+]?(\d{1,100}|[1-9]\d{0,2}(?P<gap>[.,'’\s])\d{3}((?P=gap)\d{3}){0,9}))"
    r"((?!(?P=gap))(?P<mark>[.,])(?P<fraction>\d+))?"
)
_EITHER_WAY = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*")  # thousands, or decimals?
_YEAR_FIELD = re.compile(r"(?i)(\b|_)(year|date|année|annee|jahr|jaar|año|anno|ano|rok|год)(\b|_)")
_YEARS = range(1000, 2101)
_SERIAL_DATE = re.compile(r"[2-5][0-9]{4}(\.[0-9]+)?")  # days since 1900, as a spreadsheet counts
_DIGITS = re.compile("[0-9]+")
_CODE = re.compile(r"\s*(\+|0[0-9])")  # such as a postal code, which a number would spoil
_LAST_ZERO = re.compile(r"\s*[0-9]+\.0*[1-9][0-9]*0\s*")  # the version or verse 3.10 is not 3.1
_ISO_DATE = re.compile(r"([0-9]{4})[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2})(?:[T ]([0-9].*))?)?")
_MAIL_DATE = re.compile(r"(\w{3}, +)?[0-9]{1,2} \w{3} [0-9]{4} [0-9]")
_DOTTED_DATE = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})")  # always day first
_NAMED_MONTH = re.compile(r"([0-9]{1,2}[- ])?([A-Za-z]{3,9})\.?[- ]([0-9]{1,2},? )?([0-9]{4})")
_MONTHS = "january february march april may june july august september october november december"
_NO_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "?", "-"})


class Date(NamedTuple):
    """A moment, and how many of its parts were given: 1 for a year, up to 6 with the seconds."""

    moment: datetime
    precision: int

    @property
    def parts(self) -> tuple[int, ...]:
        """The year, month, day, hour, minute and second, as far as they were given."""
        return tuple(self.moment.timetuple()[: self.precision])


def is_blank(value: object) -> bool:
    """Is there no value?"""
    return not value.strip() if isinstance(value, str) else is_missing(value)


def as_number(value: object) -> int | float | None:
    """The number that a value is or spells.

    >>> as_number(" 1870"), as_number(1870.0), as_number("0.5"), as_number("1851-1853")
    (1870, 1870, 0.5, None)
    >>> as_number("1 870"), as_number("1.234,5"), as_number("0,5"), as_number("1,870")
    (1870, 1234.5, 0.5, None)
    """
    if isinstance(value, str):
        if _WHOLE.fullmatch(text := value.strip()):
            return int(text)
        if _DECIMAL.fullmatch(text):
            value = float(text)
        elif (found := _FORMATTED.fullmatch(text)) and not _EITHER_WAY.fullmatch(text):
            whole = found["whole"].replace(found["gap"] or " ", "")
            value = float(f"{whole}.{found['fraction'] or 0}")
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return None
    if isinstance(value, int | np.integer):
        return int(value)
    number = float(value)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() else number


def disambiguated(values: Sequence[Any], field: str = "") -> list[Any]:
    """The values, with each such as `1.853` or `1,853` as its number, if the column shows which.

    Another value may show which mark is the decimal one, and years have none.

    >>> disambiguated(["1,853", "0,5"]), disambiguated(["1,853", "1,200,000"])
    ([1.853, '0,5'], [1853, '1,200,000'])
    >>> disambiguated(["1.853"], "year")
    [1853]
    """
    if not (doubtful := _doubtful(values)):
        return list(values)
    marks = {_decimal_mark(v) for v in values if isinstance(v, str) and v not in doubtful} - {None}
    if not marks and _YEAR_FIELD.search(field) and _could_be_years(doubtful):
        marks = {""}
    if len(marks) != 1:
        return list(values)
    (decimal,) = marks
    plain = {ord(mark): "." if mark == decimal else None for mark in ".,"}
    return [
        as_number(v.translate(plain)) if isinstance(v, str) and v in doubtful else v for v in values
    ]


def for_arithmetic(values: Sequence[Any], field: str, scale: float, years: bool) -> list[Any]:
    """`disambiguated` values, to compare with a number of this `scale` or to take as `years`.

    Where the column does not tell, a point is a decimal one unless something speaks for thousands.
    Then, and for a comma, the values are refused. So are a spreadsheet's day numbers, as years.
    """
    if (years or scale in _YEARS) and _YEAR_FIELD.search(field):
        for text in filter(_SERIAL_DATE.fullmatch, map(str, values)):
            raise TextbitsError(
                f"In the field {field!r}, {text} seems to be a spreadsheet's number for a day. "
                "Format the column as YEAR-MONTH-DAY, and save it again."
            )
    values = disambiguated(values, field)
    if (doubtful := _doubtful(values)) and (
        scale >= 1000
        or (years and _could_be_years(doubtful))
        or any("," in text for text in doubtful)
        or any(isinstance(v, str) and v.isdecimal() and len(v) == 3 for v in values)
    ):
        text = next(iter(doubtful)).strip()
        whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
        raise TextbitsError(
            f"In the field {field!r}, {text!r} may be {whole} with a thousands separator, or the "
            f"decimal {decimal}. Save the column with no separator, or with more decimals."
        )
    return values


def _doubtful(values: Sequence[Any]) -> dict[str, None]:
    return dict.fromkeys(v for v in values if isinstance(v, str) and _EITHER_WAY.fullmatch(v))


def _could_be_years(doubtful: Iterable[str]) -> bool:
    return all(int(re.sub("[.,]", "", text)) in _YEARS for text in doubtful)


def _decimal_mark(text: str) -> str | None:
    """The one that the spelling of a number implies."""
    found = _FORMATTED.fullmatch(text.strip())
    return found and (found["mark"] or {".": ",", ",": "."}.get(found["gap"]))


def as_date(value: object) -> Date | None:
    """The date that a value is or spells: year first, with dots, or with an English month.

    >>> as_date("2024-05").parts, as_date("Tue, 7 May 2024 10:00:00 +0200").parts[:3]
    ((2024, 5), (2024, 5, 7))
    >>> as_date("05/07/2024") is None  # May or July
    True
    """
    if isinstance(value, datetime):
        return Date(value, 6)
    if isinstance(value, date):
        return Date(datetime(value.year, value.month, value.day), 3)
    if not isinstance(value, str):
        return None
    with suppress(ValueError):
        if found := _ISO_DATE.fullmatch(value.strip()):
            year, month, day, time = found.groups()
            whole = f"{year}-{month:0>2}-{day or 1:0>2}T{time or '00'}".replace(" UTC", "Z")
            clock = re.split("[-+Z]", time)[0].count(":") + 1 if time else 0
            return Date(datetime.fromisoformat(whole), 3 + clock if day else 2)
        if found := _DOTTED_DATE.fullmatch(value.strip()):
            return Date(datetime(int(found[3]), int(found[2]), int(found[1])), 3)
        if found := _NAMED_MONTH.fullmatch(value.strip()):
            month = [name.startswith(found[2].lower()) for name in _MONTHS.split()].index(True) + 1
            day = (found[1] or found[3] or "").strip("-, ")
            return Date(datetime(int(found[4]), month, int(day or 1)), 3 if day else 2)
        if _MAIL_DATE.match(value):
            from email.utils import parsedate_to_datetime  # slow to import

            return Date(parsedate_to_datetime(value), 6)
    return None


def as_text(value: object) -> str:
    """The value as it is compared with text: composed, and with no space around it."""
    if isinstance(value, bool):
        return str(value).lower()
    text = value.isoformat() if isinstance(value, date) else str(value)
    return unicodedata.normalize("NFC", text.strip())


def typed(values: Sequence[Any], field: str = "") -> list[Any]:
    """A column of numbers if all its values spell numbers, else as it is. A blank becomes None.

    >>> typed(["1870", "", "NA"]), typed(["1984", "Emma", ""]), typed(["01000", "75001"])
    ([1870, None, None], ['1984', 'Emma', None], ['01000', '75001'])
    >>> typed(["3.9", "3.10"]), typed(["3.9", "4.0"])
    (['3.9', '3.10'], [3.9, 4])
    """
    given = [None if is_blank(value) else value for value in values]
    numbers = [
        None if _stays_text(value) else as_number(value) for value in disambiguated(given, field)
    ]
    rest = (value for value, number in zip(given, numbers, strict=True) if number is None)
    only_gaps = all(value is None or str(value).strip().lower() in _NO_NUMBER for value in rest)
    return numbers if only_gaps and any(number is not None for number in numbers) else given


def _stays_text(value: object) -> bool:
    return isinstance(value, str) and bool(
        _CODE.match(value) or _EITHER_WAY.fullmatch(value) or _LAST_ZERO.fullmatch(value)
    )


def sort_key(value: object) -> tuple[int, Any, str]:
    """Numbers in order, then dates, then text whatever its case and accents, then blanks.

    >>> sorted(["10", "Zola", None, "9", "Éluard"], key=sort_key)
    ['9', '10', 'Éluard', 'Zola', None]
    >>> sorted(["act 10", "Act 9"], key=sort_key)
    ['Act 9', 'act 10']
    """
    if is_blank(value):
        return 3, "", ""
    if (number := as_number(value)) is not None:
        return 0, number, ""
    if (when := as_date(value)) is not None:
        return 1, when.parts, ""
    return 2, _DIGITS.sub(lambda run: run[0].zfill(20), bare_text(value)), as_text(value)


def bare_text(value: object) -> str:
    """The value as text, whatever its case, accents and width."""
    letters = unicodedata.normalize("NFKD", as_text(value).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def distinct(values: Iterable[Any]) -> tuple[list[Any], I64]:
    """The distinct values in order of appearance, and the place among them of each value.

    A list becomes a tuple.

    >>> distinct(["b", ["x"], "b"])
    (['b', ('x',)], array([0, 1, 0]))
    """
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    place_of = defaultdict[Any, int](count().__next__)
    try:
        places = np.fromiter(map(place_of.__getitem__, values), np.int64, len(values))
    except TypeError:
        return distinct(map(_hashable, values))
    if (0 in place_of or 1 in place_of) and {bool} < set(map(type, values)):  # True == 1
        pairs, places = distinct((type(value) is bool, value) for value in values)
        return [value for _, value in pairs], places
    return list(place_of), places


def _hashable(value: object) -> object:
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_hashable, value))
    return value if isinstance(value, Hashable) else str(value)
