"""Notes and progress on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textbits.core import progress
from textbits.core.display import printable

_PATIENCE = 0.5  # seconds of work before a bar appears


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


class _Notes(logging.Handler):
    """Prints each note once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            _bar.clear()
            print(f"textbits: {printable(message)}", file=sys.stderr)


@contextmanager
def talking() -> Iterator[None]:
    """Show notes, and on a terminal also progress and the reason for a wait."""
    handler, terminal = _Notes(), sys.stderr.isatty()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO if terminal else logging.WARNING)
    token = progress.listener.set(_bar.advance if terminal else None)
    try:
        yield
    finally:
        _bar.clear()
        progress.listener.reset(token)
        progress.log.removeHandler(handler)


def write(text: str) -> None:
    """Send a result to standard output, as UTF-8."""
    if sys.stdout.isatty():
        _bar.clear()
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()
