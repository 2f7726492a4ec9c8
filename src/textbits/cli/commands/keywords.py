"""`textbits keywords`."""

from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import (
    Format,
    Grouped,
    Output,
    Paths,
    Tokenizing,
)
from textbits.cli.output import print_table
from textbits.core.progress import note
from textbits.corpus.groups import as_documents
from textbits.counts.tfidf import tfidf


def build() -> Command:
    """The command."""
    return Command(run, "keywords")


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    top: Annotated[int, Option(min=0, help="Keywords per document.")] = 10,
    corpus: Annotated[
        bool, Option("--corpus", help="List the keywords of the corpus as a whole.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """List the terms that set each document apart, by TF-IDF.

    With --by, each group is one document. With --corpus, a term's `bits` are its IDF.

    Example: textbits keywords novels/ --top 5
    """
    if corpus:
        refuse("--id-field", reason="with --corpus")
    documents, tokenizer = reading.documents(paths), tokenizing.chosen()
    if reading.by is None:
        weights = tfidf(documents, tokenizer, threads=reading.threads)
    else:
        with reading.groups(documents) as groups:
            joined = as_documents(groups, reading.threads)
            weights = tfidf(joined, tokenizer, threads=reading.threads)
    if weights.documents == 1:
        note("One document has no keywords, as every IDF is 0. Cut it up, as with --per 2000.")
    table = weights.table(top) if corpus else weights.keyword_table(top)
    print_table(table[: (table.weight > 0).sum()], output)
