"""`textbits detect`."""

from typing import Annotated, Any

import numpy as np

from textbits.cli.command import Command, Option, given, refuse
from textbits.cli.options import (
    FILE_FLAGS,
    Format,
    Grouped,
    Output,
    Paths,
    Scheduler,
    named_number,
    weights_by_name,
)
from textbits.cli.output import print_batches, print_table
from textbits.core.arrays import largest
from textbits.core.container import open_saved
from textbits.core.errors import UsageError
from textbits.core.formatting import Columns
from textbits.core.table import Coded, Table
from textbits.corpus.batch import Batch
from textbits.corpus.texts import Texts
from textbits.models.detector import Detector, predictor
from textbits.models.detector.candidates import UnknownLanguageError
from textbits.models.detector.model import NO_LANGUAGE


def build() -> Command:
    """The command."""
    return Command(detect)


def detect(
    reading: Grouped,
    paths: Paths = None,
    languages: Annotated[
        list[str] | None,
        Option("--languages", "--language", help="Choose among these only: en,fr,deu. See --list."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        Option(metavar="CODE=WEIGHT", help="Multiply a language's probability. Repeatable."),
    ] = None,
    top: Annotated[
        int | None, Option(min=1, help="Print the N likeliest languages of each document.")
    ] = None,
    spans: Annotated[
        bool, Option("--spans", help="Print each stretch in one language instead.")
    ] = False,
    shares: Annotated[
        bool, Option("--shares", help="Print each language's part of the document instead.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Print each word's bits of evidence instead.")
    ] = False,
    model: Annotated[
        str | None, Option(metavar="FILE", help="A saved Detector, in place of the built-in one.")
    ] = None,
    known: Annotated[bool, Option("--list", help="Print the known languages.")] = False,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Print the language of each document.

    With it come its script, a confidence, and its share of the text. The language is `und` where
    there is none. With --by, print how many documents of each group are in each language.

    Example: textbits detect --text "bonjour à tous"
    """
    if len(modes := given("--top", "--spans", "--shares", "--explain", "--list", "--by")) > 1:
        raise UsageError(f"{' and '.join(modes)} print different tables. Give one.")
    detector = (
        Detector.builtin() if model is None else open_saved(model, "Detector").restore(Detector)
    )
    if known:
        unused = "--text", "--languages", "--prior", "--threads", "--scheduler", *FILE_FLAGS
        refuse(*unused, reason="with --list")
        if paths:
            raise UsageError("--list reads no documents. Leave out the paths.")
        print_table(detector.table(), output)
        return
    choice: dict[str, Any] = {
        "languages": ",".join(languages) if languages else None,
        "priors": _priors(prior) if prior else None,
    }
    try:
        chosen = predictor(detector, **choice)  # a wrong code is refused before anything is read
    except UnknownLanguageError as error:
        raise UsageError(f"{error} --list prints the languages and their scripts.") from None

    def details(text: str) -> Table:
        if top:
            return detector.detect(text, **choice).top(top)
        if shares:
            found = detector.detect(text, **choice).shares or {NO_LANGUAGE: 0.0}
            return Table({"language": list(found), "share": np.array(list(found.values()))})
        return detector.spans(text, **choice) if spans else _explained(detector, text, choice)

    def rows(batch: Batch) -> Columns:
        if (top or spans or shares or explain) and len(batch):
            return _with_ids(batch, list(map(details, batch.texts.tolist())))
        columns, confidence, share = chosen.predict(batch.texts)
        return {
            "id": batch.id_column,
            "language": Coded(columns, chosen.model.language_codes),
            "script": Coded(columns, chosen.model.script_codes),
            "confidence": confidence,
            "share": share,
        }

    def totals(texts: Texts) -> Table:
        found = detector.detect_many(texts, **choice, threads=reading.threads)
        codes, counts = np.unique(found.language, return_counts=True)
        order = largest(counts, None)
        codes, counts = codes[order], counts[order]
        return Table({"language": codes, "documents": counts, "share": counts / counts.sum()})

    if reading.by is None:
        documents = reading.documents(paths, once=True)
        print_batches(rows, documents, output, reading.threads, scheduler)
    else:
        refuse("--scheduler", reason="with --by")
        print_table(reading.table(reading.documents(paths), totals), output)


def _priors(settings: list[str]) -> dict[str, float]:
    usage = "--prior takes CODE=WEIGHT, such as fr=10"
    return weights_by_name("--prior", (named_number(setting, usage) for setting in settings))


def _explained(detector: Detector, text: str, choice: dict[str, Any]) -> Table:
    why = detector.explain(text, **choice)
    verdict: dict[str, list[Any]] = {
        "language": [why.language] * len(why),
        "runner_up": [why.runner_up] * len(why),
    }
    return Table({**verdict, **why.columns})


def _with_ids(batch: Batch, tables: list[Table]) -> Columns:
    """A table for each document, as one."""
    documents = np.repeat(np.arange(len(batch)), list(map(len, tables)))
    return {"id": Coded(documents, batch.ids), **Table.concatenate(tables).columns}
