"""`textbits analyze`."""

import typer

from textbits.cli.options import (
    Format,
    Output,
    Paths,
    Preset,
    Reading,
    TokenizerName,
    reads_documents,
)
from textbits.cli.output import print_report


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(analyze)


@reads_documents
def analyze(
    reading: Reading,
    paths: Paths = None,
    tokenizer: TokenizerName = Preset.WORDS,
    output: Output = Format.TABLE,
) -> None:
    """Profile a corpus: languages, entropy, vocabulary and keywords.

    Example: textbits analyze novels/
    """
    import textbits

    profile = textbits.analyze(reading.documents(paths), tokenizer.value, threads=reading.threads)
    print_report(profile, output)
