"""`textbits quality`."""

from functools import partial
from typing import Annotated

from textbits.cli.command import Command, Option
from textbits.cli.options import Format, Output, Paths, Reading, Scheduler
from textbits.cli.output import print_batches
from textbits.jobs.quality.rules import checked, quality_columns
from textbits.jobs.quality.thresholds import NAMES

RuleSets = Annotated[
    list[str] | None,
    Option("--rules", metavar="SETS", help=f"Published rules, in order: {', '.join(NAMES)}."),
]
Thresholds = Annotated[
    str | None,
    Option(
        metavar="PATH",
        help="Other thresholds for the rules: TOML, JSON, YAML or FineWeb-2's folder.",
    ),
]


def build() -> Command:
    """The command."""
    return Command(quality)


def quality(
    reading: Reading,
    paths: Paths = None,
    rules: RuleSets = None,
    thresholds: Thresholds = None,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The texts' language, or auto to detect each. [default: en]"),
    ] = None,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Judge web pages by the rules of Gopher, C4 and FineWeb.

    It prints each verdict and every measure. The default is fineweb, which chains all four sets.

    Example: textbits quality pages.jsonl --rules gopher --format csv
    """
    rows = partial(quality_columns, *checked(",".join(rules or ["fineweb"]), thresholds, language))
    print_batches(rows, reading.documents(paths, once=True), output, reading.threads, scheduler)
