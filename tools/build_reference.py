"""Write docs/reference.md from the docstrings and the commands' options.

python tools/build_reference.py
"""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import click

import textbits
from textbits.cli.app import all_commands
from textbits.cli.command import Command
from textbits.cli.options import Reading, Tokenizing

TARGET = Path(__file__).parents[1] / "docs/reference.md"
PRIVATE = ":meta private:"  # in a docstring, marks a method that only the package's own layers call
SHARED = {kind.HEADING: {field.name for field in fields(kind)} for kind in (Reading, Tokenizing)}


def summary(thing: Any) -> str:
    """The first paragraph of a docstring, as a table cell."""
    return first_paragraph(inspect.getdoc(thing) or "")


def first_paragraph(text: str) -> str:
    return cell(text.partition("\n\n")[0])


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def call(name: str, function: Any) -> str:
    """A signature without its annotations."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def python_part() -> Iterator[str]:
    public = {name: getattr(textbits, name) for name in textbits.__all__}
    yield "## Functions\n\n| call | |\n| --- | --- |"
    for name, function in public.items():
        if not inspect.isclass(function):
            yield f"| {call(name, function)} | {summary(function)} |"
    for name, cls in public.items():
        if inspect.isclass(cls):
            yield f"\n## {name}\n\n{summary(cls)}"
            if rows := list(members(cls)):
                yield from ("\n| member | |\n| --- | --- |", *rows)


def members(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        if name.startswith("_") or PRIVATE in (inspect.getdoc(getattr(cls, name)) or ""):
            continue
        if isinstance(member, property | cached_property):
            yield f"| `{name}` | {summary(member)} |"
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            shown = f"{cls.__name__}.{name}" if isinstance(member, classmethod) else name
            yield f"| {call(shown, getattr(cls, name))} | {summary(getattr(cls, name))} |"


def flags(options: list[click.Option]) -> Iterator[str]:
    if options:
        yield "\n| option | default | |\n| --- | --- | --- |"
    for option in options:
        names = ", ".join(f"`{name}`" for name in (*option.opts, *option.secondary_opts))
        shown = not option.required and option.default is not None and option.default is not False
        meaning = option.help or ""
        if isinstance(option.type, click.Choice) and not option.metavar:
            meaning += f" One of {', '.join(option.type.choices)}."
        yield f"| {names} | {option.default if shown else ''} | {cell(meaning)} |"


def command_part(name: str, command: Command) -> Iterator[str]:
    usage = " ".join(["textbits", name, *(argument.metavar for argument in command.arguments)])
    names = {parameter.name for parameter in command.params}
    shared = {heading.lower(): own for heading, own in SHARED.items() if own <= names}
    links = " and the ".join(f"[{heading}](#{heading.replace(' ', '-')})" for heading in shared)
    hidden = " and ".join(f"`{flag}`" for flag in command.without)
    also = links and f" Takes the {links}{hidden and f', except {hidden}'}."
    yield f"\n### `{usage}`\n\n{first_paragraph(command.help or '')}{also}"
    elsewhere = set().union(*shared.values())
    yield from flags([each for each in command.options if each.name not in elsewhere])


def shared_part(command: Command) -> Iterator[str]:
    for heading, names in SHARED.items():
        yield f"\n### {heading}"
        yield from flags([each for each in command.options if each.name in names])


def reference() -> str:
    commands = all_commands()
    parts = [
        "# Reference\n",
        "Written by `tools/build_reference.py`. `help(...)` and `--help` say more on each entry;",
        "[plots](plots.md) and [scikit-learn estimators](scikit-learn.md) have their own pages.\n",
        *python_part(),
        "\n## Commands",
        *(line for name, command in commands.items() for line in command_part(name, command)),
        *shared_part(commands["index"]),
    ]
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    TARGET.write_text(reference(), encoding="utf-8")
