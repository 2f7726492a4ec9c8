"""The benchmark of every public call and command leaves none out: each runs on a few paragraphs."""

import importlib

import pytest
from manual import PARAGRAPHS, ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("calls")


def failures(names, prepared, case):
    found = {}
    for name in names:
        try:
            prepared(name, case)()
        except Exception as error:
            found[name] = repr(error)
    return "\n".join(f"{name}: {error}" for name, error in found.items())


def test_every_call_can_be_timed(calls, tmp_path):
    case, names = calls.Case(PARAGRAPHS[::2], PARAGRAPHS * 4, tmp_path), list(calls.public_calls())
    assert set(calls.SPECIAL) <= set(names)
    assert failures(names, calls.prepared, case) == ""


def test_every_command_can_be_timed(calls, tmp_path):
    case = calls.Case(PARAGRAPHS[::2], PARAGRAPHS * 4, tmp_path)
    assert failures(calls.public_commands(), calls.prepared_command, case) == ""
