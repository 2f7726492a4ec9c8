"""`textbits keyness`."""

from typing import Annotated

from textbits.cli.command import Command, Option
from textbits.cli.options import Format, Grouped, Order, Output, Paths, Tokenizing
from textbits.cli.output import print_table
from textbits.core.errors import UsageError
from textbits.corpus.texts import Texts
from textbits.jobs.keyness import RANKINGS, keyness

_SHOWN = 10


def build() -> Command:
    """The command."""
    return Command(run, "keyness", without=["--id-field"])


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    order: Order = 1,
    top: Annotated[
        int | None, Option(min=0, help="Terms per group. [default: 10 in a table, else all]")
    ] = None,
    rank_by: Annotated[str, Option(choices=RANKINGS, help="How to rank the terms.")] = "bits",
    min_count: Annotated[
        int, Option(min=1, help="Leave out terms that a group uses under N times.")
    ] = 1,
    min_documents: Annotated[
        int, Option(min=1, help="Leave out terms in under N documents of a group.")
    ] = 1,
    avoided: Annotated[
        bool, Option("--avoided", help="List the terms that a group uses less than the rest.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """List the terms that each group uses more than the rest.

    The groups are those of --by, or else each PATH or --text is one. A term's `bits` are its
    part of the divergence between its group and the rest, and `g2` is its log-likelihood.

    Example: textbits keyness novels/ --metadata metadata.csv --by author --min-documents 2
    """
    groups: Texts | dict[str, Texts]
    if reading.by is not None:
        groups = reading.documents(paths, once=True)
    elif paths and not reading.text:
        groups = reading.by_path(paths)
    else:
        groups = {str(n): [text] for n, text in enumerate(reading.documents(paths), 1)}
    if isinstance(groups, dict) and len(groups) < 2:
        raise UsageError("keyness needs groups. Name a field with --by, or give several paths.")
    table = keyness(
        groups,
        tokenizing.chosen(),
        order,
        by=reading.by,
        k=_SHOWN if top is None and output == Format.TABLE else top,
        rank_by=rank_by,
        min_count=min_count,
        min_documents=min_documents,
        avoided=avoided,
        threads=reading.threads,
    )
    print_table(table, output)
