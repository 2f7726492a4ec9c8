"""`textbits index`."""

from typing import Annotated

from textbits.cli.command import Command, Option, given, refuse
from textbits.cli.options import TOKEN_FLAGS, Overwrite, Paths, Reading, Tokenizing, weights_by_name
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.field_values import as_number
from textbits.core.outputs import check_output
from textbits.core.progress import note
from textbits.search.index import Index
from textbits.search.ranking import RANKINGS


def build() -> Command:
    """The command."""
    return Command(index)


def index(
    reading: Reading,
    tokenizing: Tokenizing,
    save: Annotated[str, Option("-o", "--output", metavar="INDEX", help="Where to save.")],
    paths: Paths = None,
    language: Annotated[
        str, Option(help="Picks the stemmer and the stop words: a code, auto or none.")
    ] = "auto",
    ranking: Annotated[str, Option(choices=RANKINGS, help="How to score hits.")] = "proximity",
    field: Annotated[
        list[str] | None,
        Option(metavar="NAME[=WEIGHT]", help="Search this field, not the text. Repeatable."),
    ] = None,
    keep_field: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Keep this field, for hits and --where. Repeatable."),
    ] = None,
    language_field: Annotated[
        str | None, Option(metavar="NAME", help="The field that holds each document's language.")
    ] = None,
    literal: Annotated[
        bool, Option("--literal", help="Keep variants of spelling apart, and correct no typos.")
    ] = False,
    keep_texts: Annotated[bool, Option(help="Store the texts, for snippets.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Index documents for textbits search.

    Example: textbits index novels/ --per paragraph -o novels.tb
    """
    if reading.text:
        refuse("--field", "--keep-field", "--language-field", reason="on --text, only on files")
    if field:
        refuse("--text-field", reason="with --field")
    folds_anyway = tokenizing == Tokenizing(fold_accents=True) and not literal
    tokenizer = None if folds_anyway else tokenizing.if_given()
    if tokenizer and tokenizer.by_character and language not in ("auto", "none"):
        refuse("--language", reason=f"with --tokenizer {tokenizer.preset}, which has no words")
    if tokenizer and language == "auto" and not language_field:
        undetected = f"With {given(*TOKEN_FLAGS)[0]}, no language is detected."
        if given("--language"):
            raise UsageError(f"{undetected} Give --language a code.")
        if not tokenizer.by_character:
            note(f"{undetected} For its stems and stop words, give --language a code.")
    documents = reading.documents(paths, once=True)
    check_output(save, "Index", overwrite=overwrite)
    built = Index.build(
        documents,
        language=language,
        tokenizer=tokenizer,
        ranking=ranking,
        fields=weights_by_name("--field", map(_weighted, field or ())),
        keep_fields=keep_field or (),
        language_field=language_field,
        literal=literal,
        keep_texts=keep_texts,
        threads=reading.threads,
    )
    if not len(built):
        raise TextbitsError("There are no documents to index. Check the paths.")
    built.save(save, overwrite=overwrite)
    note(f"Saved {save}. Index of {len(built):,} documents. Language: {built.language or 'none'}.")


def _weighted(field: str) -> tuple[str, float]:
    name, equals, weight = field.rpartition("=")
    if equals and (number := as_number(weight)) is None:
        raise UsageError(f"The weight in --field {field} is not a number. Write it as title=3.")
    return (name, float(number or 0)) if equals else (field, 1.0)
