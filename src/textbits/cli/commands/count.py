"""`textbits count`."""

from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import (
    Format,
    Grouped,
    Order,
    Output,
    Overwrite,
    Paths,
    Scheduler,
    Tokenizing,
    Top,
    check_file,
    rows_to_print,
)
from textbits.cli.output import print_table
from textbits.core.table import Table
from textbits.corpus.texts import Texts
from textbits.counts.counter import count


def build() -> Command:
    """The command."""
    return Command(run, "count", without=["--id-field"])


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    order: Order = 1,
    top: Top = None,
    save: Annotated[
        str | None, Option("-o", "--output", metavar="FILE", help="Also save the counts.")
    ] = None,
    overwrite: Overwrite = False,
    output: Output = Format.TABLE,
    scheduler: Scheduler = None,
) -> None:
    """Count words, letters or their n-grams, commonest first.

    A symbol's `bits` are its information, -log2 of its frequency: the rarer, the more.

    Example: textbits count novels/ --tokenizer letters --order 2
    """
    if reading.by is not None:
        refuse("--output", reason="with --by")
    documents, tokenizer = reading.documents(paths, once=True), tokenizing.chosen()
    check_file(save, "Counts", overwrite=overwrite)

    def commonest(texts: Texts) -> Table:
        counts = count(texts, tokenizer, order, threads=reading.threads, client=scheduler)
        if save is not None:
            counts.save(save, overwrite=overwrite)
        return counts.table(rows_to_print(top, output), order)

    print_table(reading.table(documents, commonest), output)
