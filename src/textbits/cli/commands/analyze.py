"""`textbits analyze`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

from textbits.cli.command import Command, Option, refuse
from textbits.cli.options import (
    Format,
    Grouped,
    Html,
    Output,
    Overwrite,
    Paths,
    Tokenizing,
    check_file,
)
from textbits.cli.output import print_object, print_report
from textbits.cli.terminal import write
from textbits.core.display import printable
from textbits.core.outputs import REPORT
from textbits.jobs.analyze import analyze
from textbits.jobs.profile import Profile


def build() -> Command:
    """The command."""
    return Command(run, "analyze")


def run(
    reading: Grouped,
    tokenizing: Tokenizing,
    paths: Paths = None,
    html: Html = None,
    overwrite: Overwrite = False,
    exact_languages: Annotated[
        bool, Option("--exact-languages", help="Detect every document, however many they are.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """Profile a corpus: languages, entropy, words and keywords.

    Example: textbits analyze novels/ --html novels.html
    """
    documents = reading.documents(paths)
    work = partial(
        analyze,
        tokenizer=tokenizing.chosen(),
        exact_languages=exact_languages,
        threads=reading.threads,
    )
    if reading.by is not None:
        refuse("--html", "--overwrite", reason="with --by")
        with reading.groups(documents) as groups:
            _print_profiles(((name, work(texts)) for name, texts in groups.items()), output)
        return
    check_file(html, REPORT, overwrite=overwrite)
    profile = work(documents)
    if html is not None:
        from textbits.report.page import report  # Matplotlib is slow to import

        report(profile, html, title=_title(paths), overwrite=overwrite)
    print_report(profile, output)


def _print_profiles(profiles: Iterable[tuple[object, Profile]], output: Format) -> None:
    if output in (Format.JSON, Format.CSV):
        print_object({str(name): profile.to_dict() for name, profile in profiles}, output)
        return
    for name, profile in profiles:
        if output == Format.TABLE:
            write(f"# {printable(str(name))}\n\n{profile}\n\n")
        else:
            print_object({"group": name, **profile.to_dict()}, output)


def _title(paths: list[str] | None) -> str | None:
    """One file or folder gives the report its name."""
    if paths is None or len(paths) > 1 or paths[0] == "-":
        return None
    return f"Profile of {Path(paths[0]).absolute().name}"
