"""`textbits overlap`."""

from dataclasses import replace
from typing import Annotated

from textbits.cli.command import Argument, Command, Option, refuse
from textbits.cli.options import Format, Output, Reading, Scheduler
from textbits.cli.output import print_tables
from textbits.corpus.files import Corpus
from textbits.jobs.overlap import overlap_blocks


def build() -> Command:
    """The command."""
    return Command(run, "overlap")


def run(
    reading: Reading,
    paths: Annotated[
        list[str] | None, Argument("TEXTS OTHERS", help="Two files, folders or quoted globs.")
    ] = None,
    words: Annotated[int, Option(min=1, help="The fewest words that make a passage.")] = 13,
    passages: Annotated[bool, Option("--passages", help="Print each passage too.")] = False,
    other_text_field: Annotated[
        str | None, Option(help="The field that holds the text in OTHERS, if it is another.")
    ] = None,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Find the passages that two sets of texts share.

    `start` and `end` count characters. OTHERS is held in memory, so make it the smaller side. Each
    --text stands in for a side, after the paths.

    Example: textbits overlap crawl/ benchmark.jsonl --passages
    """
    texts, others = reading.two_sides("overlap", paths or [])
    if not isinstance(others, Corpus):
        refuse("--other-text-field", reason="on --text, only on files")
    elif other_text_field is not None:
        sources = [replace(source, text_field=other_text_field) for source in others.sources]
        others = replace(others, sources=sources)
    blocks = overlap_blocks(texts, others, words, passages, reading.threads, scheduler)
    print_tables(blocks, output)
