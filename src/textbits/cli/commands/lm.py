"""`textbits lm`: train, score, generate and export."""

import sys
from dataclasses import fields
from functools import partial
from typing import Annotated, Any

from textbits.cli.command import Argument, Command, Group, Option, refuse
from textbits.cli.options import (
    TOKEN_FLAGS,
    Format,
    Grouped,
    Output,
    Overwrite,
    Paths,
    Reading,
    Scheduler,
    Tokenizing,
)
from textbits.cli.output import print_batches, print_report, print_table
from textbits.cli.terminal import write
from textbits.core.container import open_saved
from textbits.core.display import printable
from textbits.core.errors import UsageError
from textbits.core.outputs import ARPA, check_output
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.corpus.batch import Batch
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts
from textbits.counts.counter import merged
from textbits.counts.counts import Counts
from textbits.models.files import ModelFile
from textbits.models.lm import LanguageModel, open_model, score_strings
from textbits.models.lm.model import Evaluation, has_arpa_name
from textbits.models.lm.smoothing import SMOOTHINGS
from textbits.tokens.tokenizer import WORDS_AND_PUNCTUATION, Tokenizer

# Backgrounds from yellow to red, in the terminal's 256 colours, and the bits at which each starts.
_SHADES = (229, 221, 208, 196)
_WORD_STEPS, _CHARACTER_STEPS = (6, 10, 14, 18), (3, 5, 7, 9)

Model = Annotated[str, Argument("MODEL", help="A saved model, or an ARPA file named *.arpa[.gz].")]
Destination = Annotated[str, Option("-o", "--output", metavar="MODEL", help="Where to save.")]


def build() -> Group:
    """The commands."""
    return Group(
        "Train language models; score and generate text.",
        Command(train, without=["--id-field"]),
        Command(score),
        Command(generate),
        Command(export),
        Command(import_arpa, "import"),
    )


def train(
    reading: Reading,
    tokenizing: Tokenizing,
    save: Destination,
    paths: Paths = None,
    order: Annotated[int | None, Option(min=1, help="Symbols in an n-gram. [default: 3]")] = None,
    smoothing: Annotated[
        str, Option(choices=SMOOTHINGS, help="How unseen n-grams get a probability.")
    ] = "kneser-ney",
    pseudocount: Annotated[
        float | None, Option(help="What additive smoothing adds. [default: 1]")
    ] = None,
    prune: Annotated[
        str,
        Option(
            metavar="COUNTS",
            help="Drop n-grams (n > 1) seen this often or less. Or a count per order: 0,0,1.",
        ),
    ] = "0",
    counts: Annotated[
        bool, Option("--counts", help="The paths are files saved by `textbits count -o`.")
    ] = False,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model, one document per line. By default, punctuation counts too.

    Example: textbits lm train novels/ --order 5 -o novels.tb
    """
    if not all(part.strip().isdecimal() for part in prune.split(",")):
        raise UsageError(f"--prune takes whole numbers, as in 1 or 0,0,1; not {prune!r}.")
    limits = [int(part) for part in prune.split(",")]
    if order == 1 and len(limits) == 1:
        refuse("--prune", reason="with --order 1, which has no bigrams")
    if counts:
        flags = (f"--{f.name.replace('_', '-')}" for f in fields(Reading) if f.name != "threads")
        refuse(*flags, "--scheduler", reason="with --counts")
        if not paths:
            raise UsageError("--counts takes the paths of saved counts.")
    documents = None if counts else reading.by_line().documents(paths, once=True)
    check_output(save, _kind(save), overwrite=overwrite)
    saved = (open_saved(path, "Counts").restore(Counts) for path in paths or ())
    model = LanguageModel.train(
        merged(saved) if documents is None else documents,
        tokenizing.if_given(WORDS_AND_PUNCTUATION),
        order,
        smoothing,
        prune=limits if len(limits) > 1 else limits[0],
        pseudocount=pseudocount,
        threads=reading.threads,
        client=scheduler,
    )
    _save(model, save, overwrite)


def score(
    reading: Grouped,
    path: Model,
    paths: Paths = None,
    total: Annotated[
        bool, Option("--total", help="Print the figures of the whole corpus instead.")
    ] = False,
    tokens: Annotated[
        bool, Option("--tokens", help="Print the bits and span of each token instead.")
    ] = False,
    color: Annotated[
        bool, Option("--color", "--colour", help="Print the text, coloured by surprisal.")
    ] = False,
    output: Output = Format.TABLE,
    scheduler: Scheduler = None,
) -> None:
    """Print the bits and perplexity of each line.

    `tokens` counts one end symbol per document, and perplexity is 2 ^ (bits / tokens).

    Example: textbits lm score novels.tb --text "Il pleut sur la ville." --color
    """
    if total + tokens + color > 1:
        raise UsageError("Give one of --total, --tokens and --color.")
    if color and output != Format.TABLE:
        refuse("--format", reason="with --color")
    if not total:
        refuse("--by", reason="without --total")
    if total or color:
        refuse("--id-field", reason="with --total or --color")
    documents, file = reading.by_line().documents(paths, once=True), ModelFile(path, open_model)
    tokenizer, workers = file.model.tokenizer, (reading.threads, scheduler)

    def evaluated(texts: Texts) -> Evaluation:
        return Evaluation.of(map_batches(partial(_scores, file), texts, *workers), tokenizer.unit)

    def one_row(texts: Texts) -> Table:
        return Table({name: [value] for name, value in evaluated(texts).to_dict().items()})

    if reading.by is not None:
        print_table(reading.table(documents, one_row), output)
    elif total:
        print_report(evaluated(documents), output)
    elif color:
        steps = _CHARACTER_STEPS if tokenizer.by_character else _WORD_STEPS
        for lines in map_batches(partial(_coloured, file, steps), documents, *workers):
            write(lines)
        legend = " ".join(_shaded(f" {step}+ ", step, steps) for step in steps)
        write(f"\nbits per {tokenizer.unit}: {legend}\n")
    else:
        rows = partial(_token_rows if tokens else _document_rows, file)
        print_batches(rows, documents, output, *workers)


def generate(
    path: Model,
    length: Annotated[int, Option("-n", "--length", min=0, help="Tokens to generate.")] = 50,
    prompt: Annotated[str, Option(help="The text to continue.")] = "",
    seed: Annotated[int | None, Option(min=0, help="Makes the text repeatable.")] = None,
    temperature: Annotated[
        float, Option(help="Below 1 is less random, above 1 more; 0 takes the likeliest.")
    ] = 1.0,
    top_k: Annotated[
        int | None, Option(min=1, help="Choose among the N likeliest symbols.")
    ] = None,
) -> None:
    """Generate text, one document per line.

    Example: textbits lm generate novels.tb --prompt "Il était" -n 100
    """
    if temperature == 0:
        refuse("--top-k", "--seed", reason="with --temperature 0")
    text = open_model(path).generate(length, prompt, seed, temperature=temperature, top_k=top_k)
    write(f"{_safe(text) if sys.stdout.isatty() else text}\n")


def export(
    path: Model,
    save: Annotated[
        str | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Compressed if it ends in .gz, .bz2, .xz or .zst. [default: standard output]",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as an ARPA file, for KenLM or SRILM.

    Example: textbits lm export novels.tb -o novels.arpa.gz
    """
    if save is not None and save != "-":
        open_model(path).to_arpa(save, overwrite=overwrite)
        return
    refuse("--overwrite", reason="on standard output")
    for block in open_model(path).arpa_blocks():
        write(_safe(block.decode()) if sys.stdout.isatty() else block.decode())


def import_arpa(
    tokenizing: Tokenizing,
    path: Annotated[str, Argument("FILE", help="An ARPA file, plain or compressed.")],
    save: Destination,
    overwrite: Overwrite = False,
) -> None:
    """Turn an ARPA file into a model that opens at once. It cuts texts as KenLM does, by default.

    Example: textbits lm import wikipedia.arpa.gz -o wikipedia.tb
    """
    if has_arpa_name(save):
        refuse(*TOKEN_FLAGS[1:], reason="on an ARPA file, which has no tokenizer")
    check_output(save, _kind(save), overwrite=overwrite)
    chosen = tokenizing.chosen("kenlm")
    _save(LanguageModel.from_arpa(path, chosen), save, overwrite)


def _kind(path: str) -> str:
    """The kind of file that `open_model` will expect under this name."""
    return ARPA if has_arpa_name(path) else "LanguageModel"


def _save(model: LanguageModel, path: str, overwrite: bool) -> None:
    as_arpa = has_arpa_name(path)
    (model.to_arpa if as_arpa else model.save)(path, overwrite=overwrite)
    note(f"Saved {path}. {model}.")
    if as_arpa and model.tokenizer not in (Tokenizer("whitespace"), Tokenizer("kenlm")):
        note("An ARPA file has no tokenizer. To score raw text, save the model as NAME.tb instead.")


def _scores(file: ModelFile[LanguageModel], batch: Batch) -> Table:
    return score_strings(file.model, batch.texts)


def _document_rows(file: ModelFile[LanguageModel], batch: Batch) -> dict[str, Any]:
    return {"id": batch.id_column, **_scores(file, batch).columns}


def _token_rows(file: ModelFile[LanguageModel], batch: Batch) -> dict[str, Any]:
    tables = list(map(file.model.surprisal, batch.texts.tolist()))
    ids = [name for name, table in zip(batch.ids, tables, strict=True) for _ in range(len(table))]
    return {"id": ids, **Table.concatenate(tables).columns}


def _coloured(file: ModelFile[LanguageModel], steps: tuple[int, ...], batch: Batch) -> str:
    pieces = []
    for text in batch.texts.tolist():
        done = 0
        for _, bits, start, end in file.model.surprisal(text).rows():
            token = _safe(text[max(start, done) : end])
            pieces += [_safe(text[done:start]), _shaded(token, bits, steps)]
            done = max(done, end)
        pieces.append("\n")
    return "".join(pieces)


def _shaded(text: str, bits: float, steps: tuple[int, ...]) -> str:
    shade = sum(bits >= step for step in steps)
    return f"\x1b[38;5;16;48;5;{_SHADES[shade - 1]}m{text}\x1b[0m" if shade and text else text


def _safe(text: str) -> str:
    """Text that keeps its lines and tabs, but cannot steer a terminal."""
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))
