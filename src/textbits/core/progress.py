"""What the library tells the user while it works. The command line decides how it is shown."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

log = logging.getLogger("textbits")

listener: ContextVar[Callable[[int, int], None] | None] = ContextVar("listener", default=None)


def note(message: str) -> None:
    """Say something that the user should know, such as what was skipped."""
    log.warning(message)


def waiting(reason: str) -> None:
    """Explain a pause. Only a terminal shows it."""
    log.info(reason)


def advance(documents: int, size: int) -> None:
    """Report that so many more documents, of `size` bytes in all, have been read."""
    if report := listener.get():
        report(documents, size)
