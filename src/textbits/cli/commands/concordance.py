"""`textbits concordance`."""

from typing import Annotated

import typer

from textbits.cli.options import (
    Format,
    Output,
    Paths,
    Preset,
    Reading,
    TokenizerName,
    reads_documents,
)
from textbits.cli.output import print_tables


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(concordance)


@reads_documents
def concordance(
    reading: Reading,
    term: Annotated[str, typer.Argument(metavar="TERM", help="A word, or a phrase in quotes.")],
    paths: Paths = None,
    width: Annotated[int, typer.Option(min=0, help="Characters of context on each side.")] = 40,
    top: Annotated[int | None, typer.Option(min=0, help="Stop after so many matches.")] = None,
    tokenizer: TokenizerName = Preset.WORDS,
    output: Output = Format.TABLE,
) -> None:
    """Show each use of a term or phrase in its context.

    Example: textbits concordance "sans doute" novels/
    """
    from textbits.jobs.concordance import aligned, concordance_blocks

    blocks = concordance_blocks(
        reading.documents(paths, once=True),
        term,
        tokenizer.value,
        width=width,
        limit=top,
        threads=reading.threads,
    )
    if output == Format.TABLE:
        blocks = (aligned(block, width) for block in blocks)
    print_tables(blocks, output)
