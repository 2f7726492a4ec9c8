"""`textbits describe`."""

from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import Format, Grouped, Output, Paths, Scheduler, Tokenizing
from textbits.cli.output import print_batches, print_table
from textbits.corpus.groups import with_fields
from textbits.jobs.describe import Describer, describe
from textbits.measures.diversity import MATTR_WINDOW


def build() -> Command:
    """The command."""
    return Command(run, "describe")


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    fields: Annotated[
        list[str] | None,
        Option(
            "--field", "--fields", metavar="FIELD", help="Add this field as a column. Repeatable."
        ),
    ] = None,
    window: Annotated[int, Option(min=1, help="Words in a window of mattr.")] = MATTR_WINDOW,
    output: Output = Format.TABLE,
    scheduler: Scheduler = None,
) -> None:
    """Give each document's size, variety of words and readability.

    `entropy`, `mattr` and `mtld` rise with the variety of words, `yule_k` with repetition, and
    `lix` with the length of words and sentences. With --by, each group is one document.

    Example: textbits describe novels/ --metadata metadata.csv --field author --format csv
    """
    documents, tokenizer = reading.documents(paths, once=True), tokenizing.chosen()
    if reading.by is not None:
        refuse("--field", "--id-field", "--scheduler", reason="with --by")
        with reading.groups(documents) as groups:
            print_table(describe(groups, tokenizer, window=window, threads=reading.threads), output)
    elif output == Format.TABLE and scheduler is None:  # as a whole, so that its columns line up
        print_table(
            describe(
                documents, tokenizer, fields=fields or (), window=window, threads=reading.threads
            ),
            output,
        )
    else:
        work = Describer(tokenizer, window, fields or ())
        texts = with_fields(documents, "fields") if fields else documents
        print_batches(work.columns, texts, output, reading.threads, scheduler, work.fields)
