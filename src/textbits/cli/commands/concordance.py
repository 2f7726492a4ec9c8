"""`textbits concordance`."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from textbits.cli.command import Argument, Command, Option, refuse
from textbits.cli.indexes import PathsOrIndex, Syntax, texts_or_index
from textbits.cli.options import Format, Grouped, Output, Tokenizing
from textbits.cli.output import print_table, print_tables
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.corpus.texts import Texts
from textbits.jobs.concordance import SORTS, Search, aligned, totals_note
from textbits.query.matcher import KeepsTexts


def build() -> Command:
    """The command."""
    return Command(run, "concordance")


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    term: Annotated[str, Argument("TERM", help="A word, a pattern or a phrase: 'ne * pas'.")],
    paths: PathsOrIndex = None,
    width: Annotated[int, Option(min=0, help="Characters of context on each side.")] = 40,
    sort: Annotated[
        str | None, Option(choices=SORTS, help="Sort by those words. [default: reading order]")
    ] = None,
    sample: Annotated[int | None, Option(min=0, help="Choose N matches at random.")] = None,
    seed: Annotated[int, Option(min=0, help="The seed of --sample.")] = 0,
    field: Annotated[
        list[str] | None, Option(help="Show this field of each document. Repeatable.")
    ] = None,
    per_document: Annotated[
        bool, Option("--per-document", help="Count the matches in each document instead.")
    ] = False,
    top: Annotated[int | None, Option(min=0, help="Stop after N matches.")] = None,
    syntax: Syntax = True,
    output: Output = Format.TABLE,
) -> None:
    """Show each use of a term or phrase in its context.

    With --by, each group is sorted, sampled and cut short on its own.

    Example: textbits concordance "sans doute" novels/ --sort right
    """
    if sample is None:
        refuse("--seed", reason="without --sample")
    if per_document:
        refuse("--width", "--sort", "--sample", "--top", reason="with --per-document")
    if reading.text:
        refuse("--field", reason="on --text, only on files")
    texts, where = texts_or_index(reading, paths)
    new_search = partial(
        Search,
        term,
        tokenizing.chosen(),
        width,
        top,
        sort,
        sample,
        seed,
        fields=field or (),
        where=where,
        syntax=syntax,
    )
    searches: list[Search] = []

    def rows(own: Texts | KeepsTexts) -> Iterator[Table]:
        searches.append(search := new_search())
        if per_document:
            return iter([search.per_document(own, reading.threads)])
        tables = search.tables(own, reading.threads)
        return (aligned(table, width) for table in tables) if output == Format.TABLE else tables

    if isinstance(texts, KeepsTexts) or reading.by is None:
        refuse("--by", reason="on an index")
        print_tables(rows(texts), output)
    else:
        print_table(reading.table(texts, lambda own: Table.concatenate(list(rows(own)))), output)
    if output == Format.TABLE and all(search.total is not None for search in searches):
        total = sum(search.total or 0 for search in searches)
        note(f"{totals_note(total, sum(search.documents for search in searches))}.")
