"""The manual's commands run, its links lead somewhere, and its reference is current.

Its Python examples run as doctests.
"""

import re
import runpy
import subprocess
import sys

import pytest
from manual import ROOT, commands, run_commands, stand_ins  # noqa: F401

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [p for p in PAGES if any(commands(p))], ids=lambda p: p.name)
@pytest.mark.usefixtures("stand_ins")
def test_commands_run_and_print_what_is_shown(page, cli):
    run_commands(page, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current():
    """If not, run tools/build_reference.py."""
    builder = runpy.run_path(str(ROOT / "tools/build_reference.py"))
    assert builder["TARGET"].read_text("utf-8") == builder["reference"]()


def test_the_dask_recipe_keeps_its_http_ports_on_loopback():
    page = (ROOT / "docs/scale.md").read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"(?m)^\$ dask .*", page)
    assert lines
    assert all("--dashboard-address 127.0.0.1:" in line for line in lines)


@pytest.mark.slow
def test_the_demo_finds_what_pythons_documentation_is_about(tmp_path):
    call = [sys.executable, ROOT / "tools/demo.py", tmp_path]
    printed = subprocess.check_output(call, encoding="utf-8")
    about = printed.partition("What it is about")[2].partition("Entropy")[0]
    assert {"object", "string", "method"} <= set(about.split())
    assert "tempfile" in printed
    assert (tmp_path / "report.html").as_uri() in printed
