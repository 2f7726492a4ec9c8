"""`textbits trends`."""

import re
from typing import Annotated

from textbits.cli.command import Argument, Command, Option
from textbits.cli.indexes import PathsOrIndex, Syntax, texts_or_index
from textbits.cli.options import Format, Grouped, Output, Overwrite, Tokenizing, check_image
from textbits.cli.output import print_table
from textbits.core.errors import UsageError
from textbits.core.redaction import has_secret
from textbits.corpus.urls import is_url
from textbits.jobs.trends import PARTS, trends


def build() -> Command:
    """The command."""
    return Command(run, "trends", without=["--id-field"])


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    term: Annotated[str, Argument("TERMS", help="Words, patterns or phrases: 'gare,train*'.")],
    paths: PathsOrIndex = None,
    parts: Annotated[
        int | None, Option(min=1, help=f"Equal parts of the text, without --by. [default: {PARTS}]")
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the rates: .svg, .png or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
    syntax: Syntax = True,
    output: Output = Format.TABLE,
) -> None:
    """Count terms in each group, or along a text.

    Without --by, the groups are equal parts of the text, from its start to its end.

    Example: textbits trends 'gare,train*' novels/ --metadata metadata.csv --by year:10
    """
    if is_url(term) and has_secret(term):  # each row would show it
        raise UsageError(
            "The terms come before the paths. To follow a URL as a term, put it in double quotes."
        )
    texts, where = texts_or_index(reading, paths)
    check_image(plot, overwrite=overwrite)
    table = trends(
        texts,
        _terms(term),
        tokenizing.chosen(),
        by=reading.by,
        parts=parts,
        where=where,
        syntax=syntax,
        threads=reading.threads,
    )
    if plot is not None:
        from textbits.report import charts
        from textbits.report.images import save_image

        save_image(lambda: charts.trends(table), plot, overwrite)
    print_table(table, output)


def _terms(text: str) -> list[str]:
    """Cut at commas, but for those within a regular expression."""
    return [term.strip() for term in re.findall(r"(?:/[^/\s]+/|[^,])+", text) if term.strip()]
