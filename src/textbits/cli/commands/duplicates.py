"""`textbits duplicates`."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import Format, Output, Paths, Reading, Scheduler, Top, rows_to_print
from textbits.cli.output import print_table, print_tables
from textbits.cli.terminal import say
from textbits.core.arrays import F64, I64
from textbits.core.table import Table
from textbits.jobs.duplicates.documents import Deduplication
from textbits.jobs.duplicates.groups import MEMORY
from textbits.jobs.duplicates.lines import repeated_lines
from textbits.jobs.duplicates.sketches import Sketcher

_OF_DOCUMENTS = (
    "--threshold --words --exact --field --pairs --memory --scratch --scheduler --id-field"
)


def build() -> Command:
    """The command."""
    return Command(run, "duplicates")


def run(
    reading: Reading,
    paths: Paths = None,
    threshold: Annotated[
        float, Option(help="The least share of n-grams that duplicates have in common.")
    ] = 0.8,
    words: Annotated[int, Option(min=1, help="Words in an n-gram. Try 1 for short records.")] = 5,
    exact: Annotated[bool, Option("--exact", help="Only copies, byte for byte.")] = False,
    field: Annotated[
        str | None, Option(help="Compare this field, such as url, not the text.")
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="List only the duplicates, each with the id of the one kept.")
    ] = False,
    lines: Annotated[bool, Option("--lines", help="List the lines that documents repeat.")] = False,
    min_documents: Annotated[
        int, Option(min=2, help="The fewest documents that a line must be in.")
    ] = 2,
    top: Top = None,
    memory: Annotated[
        float, Option(metavar="MB", help="The memory to use. The rest goes to disk.")
    ] = MEMORY,
    scratch: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Where on disk. Workers must see it. [default: TMPDIR]"),
    ] = None,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Find the documents, or the lines, that repeat others.

    duplicate_of is the row that is kept instead, counted from 0, or else -1.

    Example: textbits duplicates crawl/ --pairs
    """
    if lines:
        refuse(*_OF_DOCUMENTS.split(), reason="with --lines")
        documents, rows = reading.documents(paths, once=True), rows_to_print(top, output)
        table = repeated_lines(documents, min_documents, k=rows, threads=reading.threads)
        print_table(table, output)
        return
    refuse("--min-documents", "--top", reason="without --lines")
    if field is not None:
        refuse("--threshold", "--words", "--exact", "--text-field", reason="with --field")
    if exact:
        refuse("--threshold", "--words", reason="with --exact")
    sketcher = Sketcher(threshold, exact or field is not None, words)
    with Deduplication(sketcher, field, memory, scratch) as job:
        columns = job.run(reading.documents(paths, once=True), reading.threads, scheduler)
        print_tables((_pairs if pairs else _rows)(job, *columns), output)
    if output == Format.TABLE:
        repeats = np.count_nonzero(columns[0] >= 0)
        say(f"Duplicates: {repeats:,} of {len(columns[0]):,} documents.")


def _rows(job: Deduplication, duplicate_of: I64, similarity: F64) -> Iterator[Table]:
    for rows, ids in job.ids():
        yield Table({"id": ids, "duplicate_of": duplicate_of[rows], "similarity": similarity[rows]})


def _pairs(job: Deduplication, duplicate_of: I64, similarity: F64) -> Iterator[Table]:
    repeated = np.zeros(len(duplicate_of), np.bool_)
    repeated[duplicate_of[duplicate_of >= 0]] = True
    kept_ids: dict[int, Any] = {}
    for rows, ids in job.ids():
        kept_ids |= {rows.start + i: ids[i] for i in np.flatnonzero(repeated[rows]).tolist()}
        repeats = np.flatnonzero(duplicate_of[rows] >= 0)
        kept = [kept_ids[row] for row in duplicate_of[rows][repeats].tolist()]
        own = [ids[i] for i in repeats.tolist()]
        yield Table({"id": own, "original_id": kept, "similarity": similarity[rows][repeats]})
