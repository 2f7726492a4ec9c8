"""Each page of the docs runs in a scratch folder that holds a copy of the examples."""

import shutil
from pathlib import Path

import pytest

from textbits.core import outputs


@pytest.fixture(autouse=True)
def _scratch_folder(request, monkeypatch):
    if request.node.path.suffix == ".md":
        folder = request.getfixturevalue("tmp_path")
        shutil.copytree(Path(__file__).parent / "examples", folder / "examples")
        monkeypatch.chdir(folder)


@pytest.fixture(autouse=True)
def _no_private_input_yet(monkeypatch):
    """A private file that one test reads would make the outputs of all later tests private."""
    monkeypatch.setattr(outputs, "_readers", outputs.Readers())
    monkeypatch.setattr(outputs, "_closed", {})
    monkeypatch.setattr(outputs, "_has_read_a_pipe", False)
