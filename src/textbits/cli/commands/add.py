"""`textbits add`."""

from typing import Annotated

from textbits.cli.command import Command, Option
from textbits.cli.indexes import IndexPath, updating
from textbits.cli.options import Paths, Reading
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.progress import note
from textbits.corpus.files import Corpus


def build() -> Command:
    """The command."""
    return Command(add)


def add(
    reading: Reading,
    path: IndexPath,
    paths: Paths = None,
    upsert: Annotated[
        bool, Option("--upsert", help="Replace each document that has the same id.")
    ] = False,
) -> None:
    """Add documents to an index.

    If one cannot be added, none is.

    Example: textbits add help.tb changed.jsonl --upsert
    """
    documents = reading.documents(paths, once=not upsert)
    for source in documents.sources if isinstance(documents, Corpus) else ():
        if source.spool and not source.spool.read(0, 1):  # it would count as one document
            raise TextbitsError("The piped input was empty. Check the command before the pipe.")
    with updating(path) as index:
        if index.fields and reading.text_field:
            raise UsageError(
                f"{path} searches the fields {', '.join(index.fields)}, so `text_field` would have "
                "no effect. Leave it out."
            )
        before = len(index)
        (index.upsert if upsert else index.add)(documents, threads=reading.threads)
        if len(index) == before and not upsert:
            raise TextbitsError("There are no documents to add. Check the paths.")
    note(f"Saved {path}. Documents: {len(index):,}, of which new: {len(index) - before:,}.")
