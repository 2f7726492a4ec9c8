import operator
import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from textbits import TextbitsError
from textbits.core.conditions import Condition, matching, parse_conditions

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def passing(condition, values):
    held = Condition.parse(condition).holds(values)
    return [value for value, passed in zip(values, held, strict=True) if passed]


@pytest.mark.parametrize("sign", OPERATORS)
def test_numbers_compare_as_numbers_however_they_are_stored(sign):
    numbers = random.Random(0).choices(range(-20, 200), k=300)
    expected = [OPERATORS[sign](number, 20) for number in numbers]
    forms = [numbers, np.array(numbers), [str(n) for n in numbers], [f"{n}.0" for n in numbers]]
    for stored in forms:
        assert Condition.parse(f"n{sign}20").holds(stored).tolist() == expected


@pytest.mark.parametrize("sign", OPERATORS)
def test_dates_compare_as_dates_however_they_are_stored(sign):
    days = [date(2023, 12, 1) + timedelta(n) for n in range(120)]
    expected = [OPERATORS[sign](day, date(2024, 2, 9)) for day in days]
    for spell in [
        lambda day: day,
        lambda day: datetime(day.year, day.month, day.day, 23),
        lambda day: f"{day.year}/{day.month}/{day.day}",
        lambda day: f"{day}T10:00:00Z",
        lambda day: day.strftime("%a, %d %b %Y 08:00:00 -0500"),
    ]:
        assert Condition.parse(f"d {sign} 2024-02-09").holds(map(spell, days)).tolist() == expected


@pytest.mark.parametrize(
    ("condition", "values", "expected"),
    [
        ("d = 2024-05", ["2024-05-31", "2024-06-01"], ["2024-05-31"]),
        ("d <= 2023", ["2023-12-31", "2024-01-01"], ["2023-12-31"]),
        ("d > 2024-05-01T10:30Z", ["2024-05-01T12:00+02:00", "2024-05-02"], ["2024-05-02"]),
        ("author = George Sand", ["George Sand ", "Sand"], ["George Sand "]),
        ("author == Féval", ["Fe\u0301val", "Feval"], ["Fe\u0301val"]),
        ("author = Sand | Verne", ["Sand", "Loti", "Verne"], ["Sand", "Verne"]),
        ('user = ann|"<b>"|"=a|b"', ["ann", "<b>", "=a|b", "b"], ["ann", "<b>", "=a|b"]),
        ("author != Sand", ["Sand", "Loti", None], ["Loti", None]),
        ("author =", ["Sand", "", None], ["", None]),
        ("title = Night and Day", ["Night and Day", "Night"], ["Night and Day"]),
        ("code = '007'", ["007", "7"], ["007"]),
        ("sign = 'a|b'", ["a|b", "a"], ["a|b"]),
        ("id = 9007199254740993", [2**53, 2**53 + 1], [2**53 + 1]),
        ("tags = b", [["a", "b"], ["a"], []], [["a", "b"]]),
        ("spam = true", [True, "TRUE", False], [True, "TRUE"]),
    ],
)
def test_examples(condition, values, expected):
    assert passing(condition, values) == expected


def test_values_that_do_not_compare_are_counted_and_blanks_are_not():
    told = []
    values = ["1880", "1851-1853", None, "", "c. 1900"]
    held = Condition.parse("year > 1800").holds(values, lambda *note: told.append(note))
    assert held.tolist() == [True, False, False, False, False]
    assert [note[1:] for note in told] == [("'1851-1853'", 2)]


@pytest.mark.parametrize(
    "text",
    ["year", "= 3", "year => 3", "year >", "a < 1|2", "a > 1 and a < 5", "d > 03/04/2020", 1870],
)
def test_a_condition_that_cannot_be_read_is_refused(text):
    with pytest.raises(TextbitsError, match="condition"):
        parse_conditions(text)


def test_all_conditions_must_hold():
    column = {"n": [1, 2, 3]}.get
    assert matching(parse_conditions(["n > 1", "n < 3"]), column, 3).tolist() == [0, 1, 0]
    assert matching(parse_conditions(None), column, 3).all()


def test_a_value_that_differs_only_in_case_fails_and_is_counted():
    notes = []
    holds = Condition.parse("author = Sand").holds(
        ["SAND", "Sand", "SAND", "Zola"], lambda *n: notes.append(n)
    )
    assert holds.tolist() == [False, True, False, False]
    assert notes == [
        ("Documents left out as they meet author = Sand in another case only", "'SAND'", 2)
    ]


def test_a_value_that_differs_only_in_case_is_noted_for_either_operator(caplog):
    assert Condition.parse("s != draft").holds(["draft", "Draft", "x"]).tolist() == [0, 1, 1]
    assert "by their case only" in caplog.text


@pytest.mark.parametrize("values", [[True, 1], [1, True], [False, 0, True, 1.0]])
def test_a_truth_value_and_a_number_are_judged_apart(values):
    for condition in map(Condition.parse, ["y = 1", "y = true", "y = 0"]):
        assert condition.holds(values).tolist() == [condition.holds([v])[0] for v in values]


def test_true_is_one():
    assert Condition.parse("private != 1").holds([True, False]).tolist() == [False, True]
