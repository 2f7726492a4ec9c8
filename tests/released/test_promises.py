"""A program that follows a release's manual keeps working, and its saved files answer as they did.

Each release has a folder: what `record.py` wrote, and the examples of its manual, whose Python runs
as doctests. They depart from that manual only by the changelog's upgrade steps, and by `...` for
reworded prose or for an output that the changelog says has changed.
"""

import json
import runpy
from pathlib import Path

import pytest
from manual import commands, run_commands, stand_ins  # noqa: F401

import textbits as tb

HERE = Path(__file__).parent
ASK = runpy.run_path(str(HERE / "record.py"))
RECORDS = {path.parent: json.loads(path.read_text("utf-8")) for path in HERE.glob("*/record.json")}
# Flags that had no effect, and are now refused, as the changelog says.
PRINT_NO_ID = ("collocations", "compare", "count", "lm train")
REFUSED = {
    **{name: {"--id-field"} for name in (*PRINT_NO_ID, "classifier learn", "classifier unlearn")},
    "classifier train": {"--id-field", "--text"},
    "classifier evaluate": {"--id-field", "--text"},
    "filter": {"--sheet"},
}


def recorded(part):
    return [
        pytest.param(folder, name, value, id=f"{folder.name} {name}")
        for folder, record in RECORDS.items()
        for name, value in record[part].items()
    ]


def roughly(value):
    if isinstance(value, list):
        return list(map(roughly, value))
    return pytest.approx(value, rel=1e-6) if isinstance(value, float) else value


@pytest.mark.parametrize(("folder", "name", "expected"), recorded("answers"))
def test_a_saved_file_answers_as_it_did_and_survives_saving_again(folder, name, expected, tmp_path):
    tb.load(folder / name).save(tmp_path / name)
    for path in (folder / name, tmp_path / name):
        found = json.loads(json.dumps(ASK["answers"](tb.load(path))))
        assert found == roughly(expected)


@pytest.mark.parametrize(("folder", "name", "expected"), recorded("calls"))
def test_a_call_takes_the_arguments_that_it_took(folder, name, expected):
    by_position, by_name = ASK["parameters"](name)
    assert by_position[: len(expected[0])] == expected[0]
    assert set(by_name) >= set(expected[1])


@pytest.mark.parametrize(("folder", "name", "expected"), recorded("flags"))
def test_a_command_takes_the_flags_that_it_took(folder, name, expected, cli):
    taken = ASK["flags"](cli(*name.split(), "--help").stdout)
    assert set(expected) - set(taken) <= REFUSED.get(name, set())


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(HERE.glob("*/manual/*.md")) if any(commands(page))],
    ids=lambda page: f"{page.parts[-3]} {page.name}",
)
@pytest.mark.usefixtures("stand_ins")
def test_the_commands_of_its_manual_print_what_it_showed(page, cli):
    run_commands(page, cli)
