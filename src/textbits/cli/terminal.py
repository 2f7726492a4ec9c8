"""Results on standard output; notes, errors and progress on standard error."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from textbits.core import outputs, progress
from textbits.core.display import printable

_PATIENCE = 0.5  # seconds of work before a bar appears

# The library's arguments whose flags have other names.
_RENAMED = {
    "client": "scheduler",
    "format": "input-format",
    "k": "top",
    "limit": "top",
    "priors": "prior",
}
# A quoted string, which is the user's own text, or else an argument between backticks.
_MENTION = r"""
    (?<!\w) (?: '(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" )
    | (?<![^\s(]) ` (?P<name>\w+) (?: = (?P<value>[^`]+) )? ` (?=[.,;:)]*(?:\s|$))
"""

# The running command's flags, each with the flag that switches it off, if there is one.
_flags: dict[str, str | None] = {}
_renamed_now: dict[str, str] = {}  # see `renaming`


class _Bar:
    """A progress bar that starts only once the work has proved long."""

    def __init__(self) -> None:
        self._quiet_since = time.monotonic()
        self._documents = self._size = 0
        self._live: Any = None

    def advance(self, documents: int, size: int) -> None:
        self._documents += documents
        self._size += size
        if self._live is None and time.monotonic() - self._quiet_since > _PATIENCE:
            self._live = self._start()
        if self._live is not None:
            done = f"{self._documents:,} documents, {self._size / 1e6:,.0f} MB"
            self._live.update(self._live.task_ids[0], description=done)

    def clear(self) -> None:
        if self._live is not None:
            self._live.stop()
        self._live, self._quiet_since = None, time.monotonic()

    @staticmethod
    def _start() -> Any:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        live = Progress(
            BarColumn(),
            "{task.description}",
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        live.add_task("", total=None)
        live.start()
        live.console.show_cursor(True)  # Ctrl-C ends the process with no chance to restore it
        return live


_bar = _Bar()


def name_flags(options: Iterable[tuple[Sequence[str], Sequence[str]]]) -> None:
    """Set the flags that messages name: each option's spellings, and those of its opposite."""
    _flags.clear()
    _flags.update({flag: next(iter(off), None) for on, off in options for flag in on})


@contextmanager
def renaming(**flags: str) -> Iterator[None]:
    """Name other flags for some arguments, while a second input is read.

    After an error they stay, since it is yet to be printed.
    """
    _renamed_now.update(flags)
    yield
    _renamed_now.clear()


def say(message: str) -> None:
    """Print a note or an error, with the running command's flags for the library's arguments."""
    _bar.clear()
    worded = re.sub(_MENTION, _as_flag, message, flags=re.VERBOSE)
    try:
        print(f"textbits: {printable(worded)}", file=sys.stderr)
    except OSError:  # a note that nobody reads is no reason to give up the work
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send what is left to print nowhere, or Python would try again on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _as_flag(mention: re.Match[str]) -> str:
    name, value = mention["name"], mention["value"]
    if name is None or any(mention[0] in argument for argument in sys.argv[1:]):
        return mention[0]
    flag = "--" + (_RENAMED | _renamed_now).get(name, name).replace("_", "-")
    if flag not in _flags:
        return mention[0]
    if value == "False":
        return _flags[flag] or f"no {flag}"
    return flag if value in (None, "True") else f"{flag} " + value.strip("\"'")


@contextmanager
def talking() -> Iterator[None]:
    """Show each note once, and on a terminal also progress and the reason for a wait."""
    terminal, said = sys.stderr.isatty(), set()

    def speak(message: str, important: bool) -> None:
        if (important or terminal) and message not in said:
            said.add(message)
            say(message)

    _flags.clear()
    _renamed_now.clear()
    usual, progress.speaker = progress.speaker, speak
    token = progress.listener.set(_bar.advance if terminal else None)
    try:
        yield
    finally:
        _bar.clear()
        progress.listener.reset(token)
        progress.speaker = usual


def write(*pieces: Any) -> None:
    """Send a result to standard output. A piece is a `str`, or UTF-8 in any buffer."""
    if sys.stdout.isatty():
        _bar.clear()
    try:
        _write(pieces)
    except BrokenPipeError:
        if not outputs.has_output():  # else the command must go on, to save it
            raise
        discard(sys.stdout)


def _write(pieces: Iterable[Any]) -> None:
    for piece in pieces:
        encoded = piece.encode("utf-8", "backslashreplace") if isinstance(piece, str) else piece
        rest = memoryview(encoded).cast("B")
        while rest:  # under `python -u`, a write may take only a part, as when the disk fills
            rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
