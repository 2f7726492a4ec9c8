"""Each page of the docs runs in a scratch folder that holds a copy of the examples."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _scratch_folder(request, monkeypatch):
    if request.node.path.suffix == ".md":
        folder = request.getfixturevalue("tmp_path")
        shutil.copytree(Path(__file__).parent / "examples", folder / "examples")
        monkeypatch.chdir(folder)
