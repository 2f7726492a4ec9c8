"""A task's notes and progress, held back until its result reaches the calling thread."""

import logging
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TypeVar

from textbits.core import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Report:
    """What a task would have told the user, had it run in the calling thread."""

    notes: list[str] = field(default_factory=list)
    documents: int = 0
    size: int = 0

    def advance(self, documents: int, size: int) -> None:
        """Record progress."""
        self.documents += documents
        self.size += size

    def deliver(self) -> None:
        """Tell the user now."""
        for message in self.notes:
            progress.note(message)
        progress.advance(self.documents, self.size)


def reported(function: Callable[[Item], Result], item: Item) -> tuple[Result, Report]:
    """Call the function, and hold back its notes and progress."""
    report, context = Report(), copy_context()
    context.run(_report.set, report)
    context.run(progress.listener.set, report.advance)
    return context.run(function, item), report


def _hold_back(record: logging.LogRecord) -> bool:
    if (report := _report.get()) is None or record.levelno < logging.WARNING:
        return True
    report.notes.append(record.getMessage())
    return False


_report: ContextVar[Report | None] = ContextVar("report", default=None)
progress.log.addFilter(_hold_back)
