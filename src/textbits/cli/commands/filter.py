"""`textbits filter`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.commands.quality import RuleSets, Thresholds
from textbits.cli.options import Format, Html, Output, Paths, Reading, Scheduler
from textbits.cli.output import print_report
from textbits.cli.terminal import renaming
from textbits.core.errors import UsageError
from textbits.core.outputs import REPORT, check_output
from textbits.corpus.files import read
from textbits.corpus.texts import Batched, batches
from textbits.jobs.filter import filter
from textbits.jobs.filter.arguments import GROUPS
from textbits.jobs.filter.plan import by_line


def build() -> Command:
    """The command."""
    return Command(filter_corpus, "filter", without=["--sheet"])


def filter_corpus(
    reading: Reading,
    folder: Annotated[
        str,
        Option("-o", "--output", metavar="FOLDER", help="For kept/, dropped/ and scores/."),
    ],
    paths: Paths = None,
    language: Annotated[
        list[str] | None,
        Option(
            "--language", "--languages", metavar="CODES", help="Keep these languages: fr,zh-Hant."
        ),
    ] = None,
    min_confidence: Annotated[
        float | None, Option(help="The least confidence in the language, 0 to 1. [default: 0.2]")
    ] = None,
    min_share: Annotated[
        float | None, Option(help="The least part of a document that is in that language, 0 to 1.")
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="FILE", help="A Detector in place of the built-in one.")
    ] = None,
    rules: RuleSets = None,
    thresholds: Thresholds = None,
    dedup: Annotated[
        bool, Option("--dedup", help="Keep only the first of each group of near duplicates.")
    ] = False,
    dedup_threshold: Annotated[
        float | None, Option(help="The similarity that makes a duplicate. [default: 0.8]")
    ] = None,
    dedup_exact: Annotated[
        bool, Option("--dedup-exact", help="With --dedup, only exact copies are duplicates.")
    ] = False,
    dedup_field: Annotated[
        str | None,
        Option(metavar="FIELD", help="Keep one document per value of a field, such as url."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Drop what shares a passage with these texts. Repeatable."),
    ] = None,
    exclude_field: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="The field that holds the text in --exclude. Repeatable."),
    ] = None,
    exclude_words: Annotated[
        int | None, Option(help="The fewest words that make a passage. [default: 13]")
    ] = None,
    max_overlap: Annotated[
        int | None, Option(help="The most words allowed in such passages. [default: 0]")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FILE", help="The language model that gives perplexity.")
    ] = None,
    max_perplexity: Annotated[float | None, Option(help="The highest perplexity.")] = None,
    percentile: Annotated[
        float | None,
        Option(help="Short for --keep-top X --by perplexity."),
    ] = None,
    max_unknown: Annotated[
        float | None, Option(help="The highest share of tokens new to the model, 0 to 1.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="FILE", help="A language model of the text wanted.")
    ] = None,
    general: Annotated[
        str | None, Option(metavar="FILE", help="The language model that --target must beat.")
    ] = None,
    min_ratio: Annotated[
        float | None,
        Option(help="Bits per token by which --target must beat --general. [default: 0]"),
    ] = None,
    whole: Annotated[
        bool, Option("--whole", help="Language models read a document whole, not line by line.")
    ] = False,
    classifier: Annotated[
        list[str] | None, Option(metavar="FILE", help="A classifier that gives labels. Repeatable.")
    ] = None,
    label: Annotated[
        list[str] | None, Option(help="Keep this label; NAME=LABEL is that of NAME.tb. Repeatable.")
    ] = None,
    min_probability: Annotated[
        list[str] | None,
        Option(
            metavar="X",
            help="Keep by the label's probability instead: 0 to 1, or NAME=X. Repeatable.",
        ),
    ] = None,
    min_length: Annotated[int | None, Option(help="The fewest characters.")] = None,
    max_length: Annotated[int | None, Option(help="The most characters.")] = None,
    min_entropy: Annotated[
        float | None,
        Option(
            help="The fewest bits per character; 0 is off. [default: 2 with --model or --target]"
        ),
    ] = None,
    keep_top: Annotated[
        float | None,
        Option(metavar="PERCENT", help="Of what passes the other rules, keep the best PERCENT."),
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="SCORE", help="Best by perplexity, ratio, probability or any other score."),
    ] = None,
    within: Annotated[
        str | None, Option(choices=GROUPS, help="Keep that percentage of each language.")
    ] = None,
    edit: Annotated[
        list[str] | None,
        Option(
            metavar="EDITS", help="Change what is kept: c4 removes lines; mail, ip mask addresses."
        ),
    ] = None,
    common_lines: Annotated[
        int | None, Option(help="Remove each line that N or more kept documents have.")
    ] = None,
    split_by: Annotated[
        str | None, Option(choices=GROUPS, help="Make a folder in kept/ for each language.")
    ] = None,
    dropped: Annotated[bool, Option(help="Whether to write the records that are dropped.")] = True,
    scores_only: Annotated[
        bool, Option("--scores-only", help="Write the scores and the summary, but no record.")
    ] = False,
    html: Html = None,
    shard_size: Annotated[
        float, Option(min=1e-6, max=1e9, metavar="MIB", help="The size of a unit of work.")
    ] = 64,
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Delete the results in FOLDER of inputs that are not named."),
    ] = False,
    mmap: Annotated[
        bool, Option("--mmap", help="Map the models' files, so that workers share one copy.")
    ] = False,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Keep the documents that pass every rule.

    A text file has one document per line. Run it again to resume.

    Example: textbits filter crawl/ -o clean --language en,fr --rules fineweb --dedup
    """
    if not exclude:
        refuse("--exclude-field", reason="without --exclude")
    documents = reading.documents(paths)
    if html is None or not _is_in_new_folder(html, folder):
        # Here --overwrite would delete results too, so it is not advised.
        check_output(html, REPORT, overwrite=overwrite, remedy="Choose another page, or delete it.")
    summary = filter(
        documents if isinstance(documents, list) else by_line(documents),
        folder,
        language=",".join(language) if language else None,
        min_confidence=min_confidence,
        min_share=min_share,
        detector=detector,
        model=model,
        max_perplexity=max_perplexity,
        percentile=percentile,
        max_unknown=max_unknown,
        target=target,
        general=general,
        min_ratio=min_ratio,
        classifier=classifier,
        label=label or None,
        min_probability=_probabilities(min_probability) if min_probability else None,
        rules=rules,
        thresholds=thresholds,
        dedup=dedup,
        dedup_threshold=dedup_threshold,
        dedup_exact=dedup_exact,
        dedup_field=dedup_field,
        exclude=_excluded(exclude, exclude_field) if exclude else None,
        exclude_words=exclude_words,
        max_overlap=max_overlap,
        whole=whole,
        keep_top=keep_top,
        by=by,
        within=within,
        edit=",".join(edit) if edit else None,
        common_lines=common_lines,
        split_by=split_by,
        dropped=dropped,
        scores_only=scores_only,
        min_length=min_length,
        max_length=max_length,
        min_entropy=min_entropy,
        shard_size=round(shard_size * 2**20) if shard_size > 0 else 0,  # NaN passes Click's range
        overwrite=overwrite,
        mmap=mmap,
        threads=reading.threads,
        client=scheduler,
    )
    if html is not None:
        from textbits.report.page import report

        report(summary, html, overwrite=overwrite)
    print_report(summary, output)


def _excluded(paths: list[str], fields: list[str] | None) -> Batched:
    """Read these texts now, so that a message about their fields names the flag for them."""
    with renaming(text_field="exclude-field"):
        return Batched(list(batches(read(*paths, text_field=fields, per="line"))))


def _is_in_new_folder(page: str | Path, folder: str) -> bool:
    """Is the page to lie in the output folder, which this run will make?"""
    parent, made = (Path(os.path.expanduser(p)).resolve() for p in (Path(page).parent, folder))  # noqa: PTH111
    return parent == made and not made.exists()


def _probabilities(given: list[str]) -> float | dict[str, float]:
    """One for all the classifiers, or one for each that is named."""
    pairs = [each.rpartition("=") for each in given]
    with suppress(ValueError):
        found = {name: float(number) for name, _, number in pairs}
        if len(found) == len(given) and (len(found) == 1 or "" not in found):
            return found.get("", found)
    raise UsageError("--min-probability takes one number, or NAME=NUMBER once for each classifier.")
