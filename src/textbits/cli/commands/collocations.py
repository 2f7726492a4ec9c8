"""`textbits collocations`."""

from functools import partial
from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.indexes import PathsOrIndex, Syntax, texts_or_index
from textbits.cli.options import (
    Format,
    Grouped,
    Output,
    Tokenizing,
    Top,
    rows_to_print,
)
from textbits.cli.output import print_table
from textbits.jobs.collocations import MEASURES, WINDOW, collocations
from textbits.query.matcher import KeepsTexts


def build() -> Command:
    """The command."""
    return Command(run, "collocations", without=["--id-field"])


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: PathsOrIndex = None,
    term: Annotated[
        str | None, Option(help="Rank the words near this term or pattern instead of all pairs.")
    ] = None,
    window: Annotated[
        int | None, Option(min=1, help="Words on each side of the term. [default: 5]")
    ] = None,
    side: Annotated[
        str, Option(choices=("both", "left", "right"), help="Where the window lies.")
    ] = "both",
    measure: Annotated[
        str,
        Option(choices=MEASURES, help="Log-likelihood, pointwise mutual information or logDice."),
    ] = "g2",
    min_count: Annotated[int, Option(min=1, help="Leave out pairs seen under N times.")] = 3,
    top: Top = None,
    syntax: Syntax = True,
    output: Output = Format.TABLE,
) -> None:
    """List the words that go together more than by chance.

    Example: textbits collocations novels/ --term porte
    """
    if term is None:
        refuse("--side", "--syntax", reason="without --term")
    texts, where = texts_or_index(reading, paths)
    if isinstance(texts, KeepsTexts):
        refuse("--by", reason="on an index")
    reach = window or WINDOW
    ranked = partial(
        collocations,
        term=term,
        tokenizer=tokenizing.chosen(),
        measure=measure,
        window={"both": window, "left": (reach, 0), "right": (0, reach)}[side],
        min_count=min_count,
        k=rows_to_print(top, output),
        where=where,
        syntax=syntax,
        threads=reading.threads,
    )
    print_table(
        ranked(texts) if isinstance(texts, KeepsTexts) else reading.table(texts, ranked), output
    )
