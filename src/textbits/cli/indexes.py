"""Saved indexes on the command line: in the place of texts, and being changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from textbits.cli.command import Argument, Option, refuse
from textbits.cli.options import FILE_FLAGS, Reading
from textbits.core.conditions import Where
from textbits.core.container import is_saved, open_saved
from textbits.core.errors import UsageError
from textbits.core.outputs import locked
from textbits.corpus.texts import Texts

if TYPE_CHECKING:
    from textbits.search.index import Index

IndexPath = Annotated[str, Argument("INDEX", help="What textbits index wrote.")]
PathsOrIndex = Annotated[
    list[str] | None,
    Argument("PATH", help="Files, folders, globs, - for standard input, or one saved index."),
]
Syntax = Annotated[bool, Option(help="Read signs such as * and | as query syntax.")]


def open_index(path: str) -> "Index":
    """Load an index."""
    from textbits.search.index import Index  # a command that is given texts need not import it

    return open_saved(path, "Index").restore(Index)


def texts_or_index(reading: Reading, paths: list[str] | None) -> "tuple[Texts | Index, Where]":
    """What the paths stand for, to be read once, and the conditions that are still to be met."""
    if not paths or reading.text or not is_saved(paths[0]):
        return reading.documents(paths, once=True), None
    if len(paths) > 1:
        raise UsageError(f"{paths[0]} is a saved file. Give one index, or else only texts.")
    refuse(*(flag for flag in FILE_FLAGS if flag != "--where"), reason="on an index")
    return open_index(paths[0]), reading.where


@contextmanager
def updating(path: str) -> Iterator["Index"]:
    """Load an index, then save it. Commands that run at the same time wait for one another."""
    with locked(path):
        yield (index := open_index(path))
        index.save(path)
