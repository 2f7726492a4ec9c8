"""What the library tells the user while it works. The command line decides how it is shown.

A task on another thread or machine holds its notes back, until its result reaches the caller.
"""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TypeVar

from textbits.core.redaction import redact

Item = TypeVar("Item")
Result = TypeVar("Result")

listener: ContextVar[Callable[[int, int], None] | None] = ContextVar("listener", default=None)
_report: ContextVar["Report | None"] = ContextVar("report", default=None)


def _log(message: str, important: bool) -> None:
    import logging  # here, since most runs have nothing to say

    logging.getLogger("textbits").log(logging.WARNING if important else logging.INFO, message)


# Takes each message, from any thread, and whether it is a note. The command line sets its own.
speaker: Callable[[str, bool], None] = _log


def note(message: str) -> None:
    """Say something that the user should know, such as what was skipped."""
    if (report := _report.get()) is None:
        speaker(redact(message), True)
    else:
        report.notes.append(redact(message))


def note_count(what: str, example: str, count: int) -> None:
    """Note how often something happened, with its first example."""
    note(f"{what}: {count:,} ({'first: ' * (count > 1)}{example}).")


def waiting(reason: str) -> None:
    """Explain a pause. Only a terminal shows it."""
    speaker(reason, False)


def advance(documents: int, size: int) -> None:
    """Report that so many more documents, of `size` bytes in all, have been read."""
    if report := listener.get():
        report(documents, size)


class Report:
    """What a task would have told the user, had it run in the calling thread."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.documents = self.size = 0

    def advance(self, documents: int, size: int) -> None:
        """Add to the progress that is held back."""
        self.documents += documents
        self.size += size

    def deliver(self) -> None:
        """Tell the user now."""
        for message in self.notes:
            note(message)
        advance(self.documents, self.size)


def reported(function: Callable[[Item], Result], item: Item) -> tuple[Result, Report]:
    """Call the function, and hold back its notes and progress."""
    report, context = Report(), copy_context()
    context.run(_report.set, report)
    context.run(listener.set, report.advance)
    return context.run(function, item), report
