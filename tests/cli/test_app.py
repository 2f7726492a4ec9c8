"""What holds for the command line as a whole."""

import ast
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import click
import pytest

import textbits
from textbits.cli import app, commands, terminal
from textbits.cli.command import Command, Option
from textbits.cli.options import Reading, Scheduler, Top
from textbits.core.progress import note

SOURCE = Path(textbits.__file__).parent
LIBRARY = [path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] != "cli"]


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("message", "printed"),
    [
        ("Name one with `text_field`.", "Name one with --text-field."),
        ("Add `skip_bad=True`, or `header=False`", "Add --skip-bad, or --no-header"),
        ('Cut it (see `per="line"`).', "Cut it (see --per line)."),
        ("`k`, `client` and `format`", "--top, --scheduler and --input-format"),
        ("A table's `k` is the workers' `k`.", "A table's --top is the workers' --top."),
        ("`ids` has no flag here, nor `languages()`.", None),
        ("The label 'a `k` b' and \"it's `k` too\" stay.", None),
        ("Cannot read notes/`k`.txt or `k`.csv.", None),
        ("Cannot read my `sheet` notes.txt.", None),
    ],
)
def test_a_message_names_the_flags_of_the_running_command(capsys, monkeypatch, message, printed):
    def speak(
        reading: Reading,
        top: Top = None,
        scheduler: Scheduler = None,
        output: Annotated[str, Option("--format")] = "",
    ):
        note(message)

    monkeypatch.setattr(sys, "argv", ["textbits", "my `sheet` notes.txt"])
    with terminal.talking():
        Command(speak).main([], standalone_mode=False)
    assert capsys.readouterr().err == f"textbits: {printed or message}\n"


def test_an_error_names_the_flag_only_on_the_command_line(cli, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "a"}\n{\n')
    assert "--skip-bad" in cli("count", path).stderr
    with pytest.raises(textbits.TextbitsError, match="`skip_bad=True`"):
        textbits.count(path)


def test_the_library_names_no_flag():
    options = [option for command in app.all_commands().values() for option in command.options]
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}

    def flags_in(node):
        if isinstance(node, ast.JoinedStr):
            return re.findall(r"(?<![\w-])--\{", ast.unparse(node))
        text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
        return flags.intersection(re.findall(r"(?<![\w-])--[a-z-]+(?![\w=-])", text))

    named = [f"{path}:{node.lineno}" for path in LIBRARY for node in nodes(path) if flags_in(node)]
    assert named == []


def test_no_module_reaches_another_through_the_public_names():
    """They are looked up at run time, where the check of the layers cannot see them."""
    public = {*textbits.__all__, "plot", "sklearn"}

    def reaches(node):
        if isinstance(node, ast.ImportFrom):
            return node.module == "textbits" and any(a.name in public for a in node.names)
        return isinstance(node, ast.Import) and any(a.name == "textbits" for a in node.names)

    # The explorer's panels lie above every public name, and are shown to users as their own code.
    reaching = [path.name for path in SOURCE.rglob("*.py") if any(map(reaches, nodes(path)))]
    assert reaching == ["panels.py"]


def test_editors_see_the_same_public_names():
    imports = [node for node in nodes(SOURCE / "__init__.py") if isinstance(node, ast.ImportFrom)]
    seen = {alias.name: node.module for node in imports for alias in node.names if alias.asname}
    assert set(seen) == set(textbits.__all__) - {"load"}
    for name, module in seen.items():
        assert getattr(import_module(module), name) is getattr(textbits, name)


def test_the_list_of_commands_is_whole_and_true():
    assert list(app.COMMANDS) == [module.name for module in pkgutil.iter_modules(commands.__path__)]
    root = app.build()
    for name, summary in app.COMMANDS.items():
        command = root.get_command(click.Context(root), name)
        assert command.help.startswith(summary.removesuffix(".")), name


@pytest.mark.parametrize("name", app.all_commands())
def test_each_command_has_help_with_an_example(cli, name):
    result = cli(*name.split(), "-h")
    assert result.returncode == 0
    assert f"textbits {name}" in result.stdout.partition("Example:")[2]


def test_help_keeps_an_example_on_one_line_and_shared_options_apart(cli):
    own, _, shared = cli("keyness", "--help").stdout.partition("Reading options:")
    assert "--by author --min-documents 2\n" in own
    assert "--by FIELD" in own
    assert "--stem" in shared.partition("Tokenizer options:")[2]


def test_a_number_out_of_bounds_is_refused_in_words(cli):
    done = cli("count", "--text", "a", "--order", "0")
    assert (done.returncode, done.stderr) == (2, "textbits: --order must be at least 1, not 0.\n")
    assert "--port must be at most 65535" in cli("explore", "--text", "a", "--port", 70000).stderr


def test_keyness_refuses_a_path_that_is_given_twice(cli, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    assert "given twice" in cli("keyness", *(tmp_path / name for name in "aab")).stderr


def test_arguments_are_not_expanded_on_windows(cli, monkeypatch):
    class Windows:
        name, environ, path = "nt", os.environ, os.path

    monkeypatch.setattr(click.core, "os", Windows)
    monkeypatch.setenv("PRICE", "ten")
    assert "$PRICE" in cli("count", "--tokenizer", "whitespace", "--text", "$PRICE").stdout


def test_a_value_may_start_with_a_dash_and_options_may_stand_anywhere(cli):
    result = cli("concordance", "--text", "-a b", "a", "--format=csv", "--text", "--a")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "pyarrow", "scipy"}),
        (["detect", "--text", "à tous"], {"pyarrow", "scipy", "rich", "textbits.models.lm"}),
        (["count", "--text", "à tous"], {"pyarrow", "scipy", "rich", "textbits.models"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from textbits.cli.app import main; main()"
    )
    subprocess.check_output([sys.executable, "-c", code, *arguments])  # a first run may compile
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert unwanted & set(printed.splitlines()[-1].split()) == set()
