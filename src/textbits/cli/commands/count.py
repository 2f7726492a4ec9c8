"""`textbits count`."""

from typing import Annotated

import typer

from textbits.cli.cluster import Scheduler
from textbits.cli.options import (
    Format,
    Output,
    Paths,
    Preset,
    Reading,
    TokenizerName,
    reads_documents,
    refuse_overwrite,
)
from textbits.cli.output import print_table

_TABLE_ROWS = 20


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(count)


@reads_documents
def count(
    reading: Reading,
    paths: Paths = None,
    order: Annotated[int, typer.Option(min=1, help="Symbols in an n-gram.")] = 1,
    top: Annotated[
        int | None, typer.Option(min=0, help="Rows to print. [default: 20 in a table, else all]")
    ] = None,
    save: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Also save the counts.")
    ] = None,
    tokenizer: TokenizerName = Preset.WORDS,
    output: Output = Format.TABLE,
    scheduler: Scheduler = None,
) -> None:
    """Count words, letters or their n-grams, commonest first.

    Example: textbits count novels/ --tokenizer letters --order 2
    """
    import textbits

    documents = reading.documents(paths, once=True)
    refuse_overwrite(save, documents)
    counts = textbits.count(
        documents, tokenizer.value, order, threads=reading.threads, client=scheduler
    )
    if save:
        counts.save(save)
    if top is None and output == Format.TABLE:
        top = _TABLE_ROWS
    print_table(counts.table(top, order), output)
