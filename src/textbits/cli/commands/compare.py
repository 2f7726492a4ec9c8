"""`textbits compare`."""

from typing import Annotated

from textbits.cli.command import Argument, Command, Option, refuse
from textbits.cli.options import (
    Format,
    Grouped,
    Html,
    Order,
    Output,
    Overwrite,
    Tokenizing,
    Top,
    check_file,
    rows_to_print,
)
from textbits.cli.output import print_object, print_table
from textbits.cli.terminal import write
from textbits.core.errors import TextbitsError
from textbits.core.outputs import REPORT
from textbits.core.progress import note
from textbits.corpus.groups import with_fields
from textbits.corpus.texts import Texts
from textbits.jobs.compare import RANKINGS, compare


def build() -> Command:
    """The command."""
    return Command(run, "compare", without=["--id-field"])


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Annotated[
        list[str] | None,
        Argument("A B", help="Each a file, a folder, a quoted glob, or -."),
    ] = None,
    order: Order = 1,
    top: Top = None,
    rank_by: Annotated[
        str, Option(choices=RANKINGS, help="How to rank the terms.")
    ] = "robust_bits",
    where_a: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="--where, for side A alone.")
    ] = None,
    where_b: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="--where, for side B alone.")
    ] = None,
    unit: Annotated[
        str | None,
        Option(
            metavar="FIELD",
            help="In the baseline, keep each group whole, such as an author's books.",
        ),
    ] = None,
    permutations: Annotated[
        int, Option(min=1, help="How often the baseline shuffles the two sides.")
    ] = 256,
    seed: Annotated[int, Option(min=0, help="The seed of the permutations.")] = 0,
    html: Html = None,
    overwrite: Overwrite = False,
    output: Output = Format.TABLE,
) -> None:
    """Measure how far apart two texts are, and by which terms.

    A table and json give the figures and the terms; jsonl and csv give a row per term. Each --text
    stands in for a side, after the paths. One corpus gives both sides with --by, if that makes two
    groups, or with --where-a and --where-b.

    A term's `bits` are its part of the divergence. Its `robust_bits` are what remains without the
    one document that adds most to them.

    Example: textbits compare may/ june/ --html drift.html
    """
    names, sides = _sides(reading, paths or [], [where_a or [], where_b or []], unit is None)
    check_file(html, REPORT, overwrite=overwrite)
    result = compare(
        sides[0],
        sides[1],
        tokenizing.chosen(),
        order,
        unit=unit,
        names=names,
        permutations=permutations,
        seed=seed,
        threads=reading.threads,
    )
    if html is not None:
        from textbits.report.page import report  # Matplotlib is slow to import

        report(result, html, overwrite=overwrite)
    if output == Format.TABLE:
        write(result.summary(rows_to_print(top, output), rank_by) + "\n")
    elif output == Format.JSON:
        print_object(result.to_dict(top, rank_by), output)
    else:
        note(result.baseline.sentence)
        print_table(result.top(top, rank_by), output)


def _sides(
    reading: Grouped, paths: list[str], conditions: list[list[str]], once: bool
) -> tuple[list[str], list[Texts]]:
    """The two sides' names and texts."""
    if reading.text:
        refuse("--where-a", "--where-b", reason="on --text, only on files")
    if reading.by is not None:
        refuse("--where-a", "--where-b", reason="with --by")
        groups = with_fields(reading.documents(paths), "by").by(reading.by)
        if len(groups) != 2:
            raise TextbitsError(
                f"--by {reading.by} makes {len(groups):,} groups, and compare takes two. "
                "Choose two with --where 'FIELD = a|b', or use textbits keyness."
            )
        return list(map(str, groups)), list(groups.values())
    if len(paths) == 1 and all(conditions):
        corpus = reading.corpus(*paths)
        return list(map(", ".join, conditions)), [corpus.where(*own) for own in conditions]
    sides = reading.two_sides("compare", paths, once=once)
    for i, own in enumerate(conditions):
        sides[i] = with_fields(sides[i], "where").where(*own) if own else sides[i]
    names = [", ".join([path, *own]) for path, own in zip(paths, conditions, strict=False)]
    return [*names, *"AB"[len(paths) :]], sides
