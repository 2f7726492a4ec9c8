"""`textbits remove`."""

from typing import Annotated

from textbits.cli.command import Argument, Command
from textbits.cli.indexes import IndexPath, updating
from textbits.core.progress import note
from textbits.core.redaction import public_url
from textbits.search.ids import other_spelling


def build() -> Command:
    """The command."""
    return Command(remove)


def remove(
    path: IndexPath, ids: Annotated[list[str], Argument("ID", help="As textbits search prints it.")]
) -> None:
    """Remove documents from an index.

    If one cannot be removed, none is.

    Example: textbits remove help.tb 17 old/refunds.txt
    """
    with updating(path) as index:
        index.remove([id if id in index else other_spelling(public_url(id)) for id in ids])
    note(f"Saved {path}. Documents: {len(index):,}.")
