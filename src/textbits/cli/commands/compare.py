"""`textbits compare`."""

from enum import StrEnum
from types import SimpleNamespace
from typing import Annotated

import typer

from textbits.cli.options import (
    Format,
    Output,
    Preset,
    Reading,
    TokenizerName,
    reads_documents,
    refuse_overwrite,
)
from textbits.cli.output import print_report, print_table
from textbits.cli.terminal import write
from textbits.core.errors import UsageError
from textbits.core.progress import note

_TABLE_ROWS = 20


class Ranking(StrEnum):
    """What the terms are ranked by."""

    ROBUST_BITS = "robust_bits"
    BITS = "bits"
    G2 = "g2"
    LOG_RATIO = "log_ratio"
    FREQUENCY = "frequency"


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(compare)


@reads_documents
def compare(
    reading: Reading,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="A B", help="Each a file, a folder, a quoted glob, or -."),
    ] = None,
    order: Annotated[int, typer.Option(min=1, help="Symbols in an n-gram.")] = 1,
    top: Annotated[
        int | None,
        typer.Option(min=0, help="Terms to print. [default: 20 in a table, else all]"),
    ] = None,
    rank_by: Annotated[Ranking, typer.Option(help="How to rank the terms.")] = Ranking.ROBUST_BITS,
    permutations: Annotated[int, typer.Option(min=1, help="Random deals in the baseline.")] = 256,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the deals.")] = 0,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write a report with plots.")
    ] = None,
    tokenizer: TokenizerName = Preset.WORDS,
    output: Output = Format.TABLE,
) -> None:
    """Measure how far apart two texts are, against chance, and by which terms.

    A table and json give the figures and the terms; jsonl and csv give a row a term. Each --text
    stands in for a side, after the paths.

    Example: textbits compare may/ june/ --html drift.html
    """
    import textbits
    from textbits.corpus.texts import Texts

    paths, given = paths or [], reading.text or []
    if len(paths) + len(given) != 2:
        raise UsageError(
            f"compare takes two sides, not {len(paths) + len(given)}. "
            "Put a glob in quotes, so that it stays one side: 'novels/sand_*'."
        )
    if paths == ["-", "-"]:
        raise UsageError("Standard input can be only one of the sides. Give a file for the other.")
    sides: list[Texts] = [reading.corpus(path).once() for path in paths]
    sides += [[text] for text in given]
    refuse_overwrite(html, *sides)
    result = textbits.compare(
        sides[0],
        sides[1],
        tokenizer.value,
        order,
        names=[*paths, *"AB"[len(paths) :]],
        permutations=permutations,
        seed=seed,
        threads=reading.threads,
    )
    if html:
        textbits.plot.report(result, html)
    if output == Format.TABLE:
        write(result.summary(_TABLE_ROWS if top is None else top, rank_by.value) + "\n")
    elif output == Format.JSON:
        print_report(SimpleNamespace(to_dict=lambda: result.to_dict(top, rank_by.value)), output)
    else:
        note(result.baseline.sentence)
        print_table(result.top(top, rank_by.value), output)
