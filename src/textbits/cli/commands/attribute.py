"""`textbits attribute`."""

from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from pathlib import PurePath
from typing import Annotated

import click

from textbits.cli.command import Argument, Command, Option, refuse
from textbits.cli.options import Format, Grouped, Order, Output, Overwrite, Tokenizing, check_image
from textbits.cli.output import print_table
from textbits.core.errors import UsageError, check_choice
from textbits.core.field_values import as_text
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.corpus.files import Corpus
from textbits.corpus.texts import Texts
from textbits.jobs.attribute import SAMPLE, TERMS, Attribution, attribute
from textbits.measures.delta import LEAST_FIT
from textbits.tokens.tokenizer import WORDS_AND_PUNCTUATION


def build() -> Command:
    """The command."""
    return _Command(run, "attribute")


class _Command(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse `--disputed a b`, as a shell's glob gives: `b` would become a known text."""
        for flag, first, second in zip(args, args[1:], args[2:], strict=False):
            if flag == "--disputed" and not second.startswith("-"):
                siblings = PurePath(first).parent == PurePath(second).parent != PurePath()
                if siblings or not args[0].startswith("-"):
                    raise UsageError(
                        "--disputed takes one path, so the next would be read as a known text. "
                        "Repeat it, or give a folder or a quoted glob. Put the known paths first."
                    )
        return super().parse_args(ctx, args)


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Annotated[
        list[str], Argument("KNOWN", help="The known texts: a path per author, or any with --by.")
    ],
    disputed: Annotated[
        list[str] | None, Option(metavar="PATH", help="The texts to attribute. Repeatable.")
    ] = None,
    disputed_group: Annotated[
        str | None, Option(metavar="VALUE", help="Attribute the texts of this group of --by.")
    ] = None,
    min_fit: Annotated[
        float, Option(help="Under this fit, answer none of them. Use -inf to always name one.")
    ] = LEAST_FIT,
    explain: Annotated[
        bool, Option("--explain", help="Print the 20 terms that weigh most in each answer.")
    ] = False,
    window: Annotated[
        int | None,
        Option(min=1, help="Attribute each run of N words along a text. [with --plot: 2000]"),
    ] = None,
    step: Annotated[
        int | None, Option(min=1, help="Words from one window to the next. [default: --window / 4]")
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw one text's windows: .svg, .png or .pdf.")
    ] = None,
    overwrite: Overwrite = False,
    commonest: Annotated[int, Option(min=1, help="Compare the N commonest terms.")] = TERMS,
    order: Order = 1,
    output: Output = Format.TABLE,
) -> None:
    """Name the author of disputed texts, or none. By default, punctuation counts too.

    `fit` is 1 or more for a text that is typical of the `nearest` author. In `deciding`, + marks a
    term that the text uses often, and - one that it uses rarely; * is any word, or any letters.

    Example: textbits attribute hamilton/ madison/ --disputed unsigned/
    """
    if [bool(disputed), bool(reading.text), disputed_group is not None].count(True) != 1:
        raise UsageError(
            "Give the texts to attribute with one of --disputed, --text and --disputed-group."
        )
    if reading.by is None:
        refuse("--disputed-group", reason="without --by")
    if window is None and plot is not None:
        window = SAMPLE
    if window is None:
        refuse("--step", reason="without --window")
    beside = [reading.unselected(*disputed)] if disputed else []
    texts: Texts = beside[0] if beside else reading.text or []
    corpora = (
        {"": reading.corpus(*paths, beside=beside)}
        if reading.by
        else reading.by_path(paths, beside)
    )
    check_image(plot, overwrite=overwrite)
    if isinstance(texts, Corpus):
        _refuse_overlap(texts, corpora.values())
    with reading.groups(corpora[""]) if reading.by else nullcontext(corpora) as groups:
        known: dict[str, Texts] = {as_text(name): own for name, own in groups.items()}
        if disputed_group is not None:
            texts = known.pop(check_choice("value for --disputed-group", disputed_group, known))
        if len(known) < 2:
            raise UsageError("Give two known authors or more: a path for each, or --by FIELD.")
        result = attribute(
            known,
            texts,
            tokenizing.chosen(WORDS_AND_PUNCTUATION),
            order,
            commonest=commonest,
            min_fit=min_fit,
            window=window,
            step=step,
            threads=reading.threads,
        )
    if plot is not None:
        _draw(result, plot, overwrite)
    table = _explained(result) if explain and len(result) else result
    if output == Format.TABLE and not explain:
        authors = ["none of them" if name is None else name for name in result.author]
        table = Table(result.columns | {"author": authors})
    print_table(table, output)


def _refuse_overlap(disputed: Corpus, known: Iterable[Corpus]) -> None:
    """A text that is among the known ones would be given to itself."""
    used = {place for corpus in known for place in corpus.locations}
    for source in disputed.sources:
        if source.location in used:
            raise UsageError(
                f"{source} is both known and disputed. Keep it out of the known paths, or mark "
                "the disputed texts in the field of --by, and give that value as --disputed-group."
            )


def _explained(result: Attribution) -> Table:
    shared = [name for name in ("id", "start", "nearest", "runner_up") if name in result.columns]
    tables = []
    for row in range(len(result)):
        terms = result.explain(row)
        about = {name: [result[row][name]] * len(terms) for name in shared}
        tables.append(Table(about | terms.columns))
    return Table.concatenate(tables)


def _draw(result: Attribution, path: str, overwrite: bool) -> None:
    from textbits.report.images import save_image
    from textbits.report.styles import attribution

    if len(set(result.id)) > 1:
        note(f"The plot shows the first text only: {result.id[0]}")
    save_image(partial(attribution, result), path, overwrite)
