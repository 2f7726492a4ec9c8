"""`textbits classifier`: train, predict, evaluate, explain, features, learn, unlearn and tag."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any, cast

import click
import numpy as np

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
    named_number,
    weights_by_name,
)
from textbits.cli.output import print_batches, print_report, print_table
from textbits.cli.terminal import write
from textbits.core.container import is_saved, open_saved
from textbits.core.display import show
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.outputs import check_output, locked
from textbits.core.progress import note
from textbits.core.strings import Strings
from textbits.core.table import Coded, Table
from textbits.corpus.batch import Batch
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Batched, with_clues
from textbits.models.classifier.classifier import Classifier, predict_batch, top_batch
from textbits.models.classifier.labels import quoted
from textbits.models.classifier.state import SCORERS
from textbits.models.files import ModelFile

if TYPE_CHECKING:
    from textbits.corpus.files import Corpus

ModelPath = Annotated[str, Argument("MODEL", help="A saved classifier.")]
Labels = Annotated[
    list[str], Option("--label", help="The label of all these texts. Repeat it for several.")
]

_MOST_READ = 1 << 24  # bytes of a message that `tag` judges it by


@dataclass(frozen=True)
class LabelSource:
    """The flags that say where labels come from."""

    label_field: Annotated[
        str | None, Option(help="The field that holds the label. [default: label]")
    ] = None
    by_path: Annotated[
        bool,
        Option("--label-by-path", help="Take labels from file or folder names, even for tables."),
    ] = False

    def read(
        self,
        reading: Reading,
        paths: list[str] | None,
        check: Callable[[], None] | None = None,
        kept: Sequence[str] = (),
    ) -> tuple[Batched, list[Any]]:
        """The texts and their labels. `check` is called once the files are found."""
        from textbits.cli.labelled import read_labelled

        if not paths:
            raise UsageError("Give labelled texts: a table, or one folder or mailbox per label.")
        if self.by_path and self.label_field is not None:
            raise UsageError("Labels come from one place. Give --label-field or --label-by-path.")
        corpora = [cast("Corpus", with_clues(corpus)) for corpus in reading.corpora(paths)]
        if check:
            check()
        return read_labelled(paths, corpora, self.label_field, self.by_path, reading.threads, kept)


@dataclass(frozen=True)
class Training:
    """The flags of training, named as the arguments of `Classifier.train`."""

    tokenizing: Tokenizing
    method: Annotated[
        str | None,
        Option(
            choices=SCORERS, help="markov trains faster and is less accurate. [default: linear]"
        ),
    ] = None
    order: Annotated[
        int | None, Option(min=1, help="The longest n-grams. [default: linear 2, markov 1]")
    ] = None
    false_positive_rate: Annotated[
        float | None,
        Option(help="The share of the other class that may be taken for the positive one: 0.01."),
    ] = None
    positive: Annotated[
        str | None,
        Option(help="Of two classes, the one to catch. [default: spam, fraud, 1..., else rarer]"),
    ] = None
    any_labels: Annotated[
        bool, Option("--any-labels", help="Accept labels that look like scores or like lists.")
    ] = False
    class_weight: Annotated[
        str | None,
        Option(
            metavar="WEIGHTS", help="balanced, or factors on some labels' odds: spam=0.5,ham=2."
        ),
    ] = None
    open_set: Annotated[
        bool | None,
        Option(help="Doubt texts that fit no class. [default: from 30 classes on]"),
    ] = None
    unmask: Annotated[
        bool | None, Option(help="Read disguised words as plain ones. [default: yes]")
    ] = None

    def given(self) -> dict[str, Any]:
        """Those that have a value."""
        from textbits.models.classifier.training import METHODS  # slow to import

        options = dict(vars(self))
        usual = METHODS[self.method or "linear"].tokenizer
        options["tokenizer"] = options.pop("tokenizing").if_given(usual)
        if self.class_weight not in (None, "balanced"):
            usage = "--class-weight takes balanced or LABEL=NUMBER"
            pairs = (named_number(pair, usage) for pair in str(self.class_weight).split(","))
            options["class_weight"] = weights_by_name("--class-weight", pairs)
        return {name: value for name, value in options.items() if value is not None}


class _Delivery(Command):
    """A command that mail flows through, so it passes the message on even if called wrongly."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except (click.UsageError, UsageError):
            from textbits.cli.tagging import untagged

            if not sys.stdin.isatty():
                write(untagged(sys.stdin.buffer.read()))
            raise


def build() -> Group:
    """The commands."""
    return Group(
        "Label texts as spam, fraud or a topic, and say why.",
        Command(train, without=["--text", "--id-field"]),
        Command(predict),
        Command(evaluate, without=["--text", "--id-field", "--open-set"]),
        Command(explain),
        Command(features),
        Command(learn, without=["--id-field"]),
        Command(unlearn, without=["--id-field"]),
        _Delivery(tag),
    )


def train(
    source: LabelSource,
    training: Training,
    reading: Reading,
    save: Annotated[str, Option("-o", "--output", metavar="MODEL", help="Where to save.")],
    paths: Paths = None,
    overwrite: Overwrite = False,
) -> None:
    """Train on labelled texts.

    Give a table with a label field, or one folder or mailbox per label.

    Example: textbits classifier train ham.mbox spam.mbox -o mail.tb
    """
    check = partial(check_output, save, "Classifier", overwrite=overwrite)
    texts, labels = source.read(reading, paths, check)
    classifier = Classifier.train(texts, labels, threads=reading.threads, **training.given())
    classifier.save(save, overwrite=overwrite)
    names = quoted(classifier.labels.tolist())
    note(f"Saved {save}. Trained on {len(labels):,} texts, labelled {names}.")
    if (threshold := classifier.threshold) is not None:
        given = "has a label" if classifier.multilabel else f"is {classifier.positive!r}"
        note(f"A text {given} above a probability of {threshold:.4g}.")


def predict(
    reading: Reading,
    model: ModelPath,
    paths: Paths = None,
    every: Annotated[bool, Option("--all", help="Add each class's probability.")] = False,
    top: Annotated[
        int | None, Option(min=1, help="Print the N likeliest labels, one per row.")
    ] = None,
    min_probability: Annotated[
        float | None, Option(min=0, max=1, help="Give no label that is less likely than this.")
    ] = None,
    scheduler: Scheduler = None,
    output: Output = Format.TABLE,
) -> None:
    """Give each document a label, with its probability.

    Example: textbits classifier predict mail.tb inbox.mbox
    """
    if top is not None:
        refuse("--all", "--min-probability", reason="with --top, which gives a row per label")
    file, documents = ModelFile(model, _load), with_clues(reading.documents(paths, once=True))
    rows = partial(_top, file, top) if top else partial(_verdicts, file, every, min_probability)
    print_batches(rows, documents, output, reading.threads, scheduler)


def evaluate(
    source: LabelSource,
    training: Training,
    reading: Grouped,
    paths: Annotated[list[str], Argument("[MODEL] PATH...", help="Labelled texts, as for train.")],
    folds: Annotated[int, Option(min=2, help="Parts to cross-validate on.")] = 5,
    output: Output = Format.TABLE,
) -> None:
    """Test a classifier; without one, cross-validate.

    Example: textbits classifier evaluate mail.tb test/ham.mbox test/spam.mbox
    """
    if paths[0].endswith(".tb") or is_saved(paths[0]):
        flags = "--folds --method --order --false-positive-rate --any-labels --class-weight"
        flags += " --unmask"
        refuse(
            *flags.split(), *TOKEN_FLAGS, reason="with a model, since it is for cross-validation"
        )
        test = partial(_load(paths[0]).evaluate, positive=training.positive)
        paths = paths[1:]
    else:
        refuse("--by", reason="without a saved classifier")
        test = partial(Classifier.cross_validate, folds=folds, **training.given())
    if reading.by is None:
        print_report(test(*source.read(reading, paths), threads=reading.threads), output)
    else:
        print_table(_by_group(test, source, reading, paths), output)


def explain(
    reading: Reading,
    model: ModelPath,
    paths: Paths = None,
    label: Annotated[
        str | None, Option(help="The label to explain. [default: the likeliest]")
    ] = None,
    output: Output = Format.TABLE,
) -> None:
    """Show the pieces that decide a label, with their bits.

    Here `bits` are evidence for the label, against the runner-up.

    Example: textbits classifier explain mail.tb --text "You have won a prize"
    """
    classifier, documents = _load(model), with_clues(reading.documents(paths, once=True))

    def summaries(batch: Batch) -> str:
        texts = zip(batch.ids, batch.texts.tolist(), strict=True)
        return "".join(
            f"{show(name)}: {classifier.explain(text, label)}\n\n" for name, text in texts
        )

    if output == Format.TABLE:
        for text in map_batches(summaries, documents, reading.threads):
            write(text)
    else:
        print_batches(partial(_evidence, classifier, label), documents, output, reading.threads)


def features(
    model: ModelPath,
    label: Annotated[str | None, Option(help="Only this class.")] = None,
    top: Annotated[int, Option(min=0, help="Rows for each class.")] = 10,
    output: Output = Format.TABLE,
) -> None:
    """List each class's most telling words and phrases.

    Example: textbits classifier features mail.tb --label spam
    """
    print_table(_load(model).features(label, top), output)


def learn(
    reading: Reading,
    model: ModelPath,
    label: Labels,
    paths: Paths = None,
    new_class: Annotated[
        bool, Option("--new-class", help="Add a class if the classifier lacks this label.")
    ] = False,
    instead_of: Annotated[
        str | None, Option(help="The label under which the texts were learned by mistake.")
    ] = None,
) -> None:
    """Correct a saved classifier with more texts.

    Example: textbits classifier learn mail.tb missed.eml --label spam
    """
    change = partial(Classifier.learn, new_class=new_class, instead_of=instead_of)
    _update(change, model, reading, paths, label)


def unlearn(reading: Reading, model: ModelPath, label: Labels, paths: Paths = None) -> None:
    """Take learned texts back out of a saved classifier.

    Example: textbits classifier unlearn mail.tb mistake.eml --label spam
    """
    _update(Classifier.unlearn, model, reading, paths, label)


def tag(
    model: ModelPath,
    min_probability: Annotated[
        float, Option(min=0, max=1, help="Below this, the label is unsure.")
    ] = 0.9,
) -> None:
    """Copy a message from standard input to output, with a verdict in its header.

    The header is X-Textbits: LABEL; probability=P. On any failure the message is still copied.

    Example: textbits classifier tag mail.tb < message.eml
    """
    from textbits.cli.tagging import tagged, untagged

    message = sys.stdin.buffer.read()
    try:
        message = untagged(message)
        message = tagged(message, *_verdict(_load(model), message, min_probability))
    finally:
        write(message)


def _by_group(
    test: Callable[..., Any], source: LabelSource, reading: Grouped, paths: list[str]
) -> Table:
    """A row of the main figures for each group of `--by`."""
    from textbits.cli.labelled import in_groups
    from textbits.core.grouping import Grouping

    grouping = Grouping.parse(str(reading.by))
    groups = in_groups(*source.read(reading, paths, kept=[grouping.field]), grouping)
    rows = [
        {"group": name, **test(texts, labels, threads=reading.threads).to_dict()}
        for name, texts, labels in groups
    ]
    if not rows:
        raise TextbitsError("There are no documents to group. Check the paths.")
    names = "group", "documents", "accuracy", "micro_f1", "macro_f1"
    return Table({name: [row[name] for row in rows] for name in names if name in rows[0]})


def _verdict(classifier: Classifier, message: bytes, least: float) -> tuple[str, float]:
    """With several labels per text, the probability is that of the least certain yes or no."""
    from textbits.corpus.formats.mail import read_message

    try:
        text = read_message(message[:_MOST_READ])
    except TextbitsError as error:
        note(str(error))
        return "unsure", 0.0
    (given,), (chances,) = predict_batch(classifier, Strings.of([text]))
    if classifier.multilabel:
        label = ", ".join(map(str, classifier.labels[given])) or "none"
        chance = np.where(given, chances, 1 - chances).min()
    else:
        label, chance = str(classifier.labels[given]), chances[given]
    return label if chance >= least else "unsure", chance


def _update(
    change: Callable[..., Classifier],
    model: str,
    reading: Reading,
    paths: list[str] | None,
    labels: list[str],
) -> None:
    """The texts are read first, so that a slow pipe keeps nobody else waiting for the lock."""
    from textbits.cli.labelled import without_subfolders

    documents = with_clues(reading.documents(paths, once=True))
    if paths:
        documents = without_subfolders(cast("Corpus", documents), paths)
    check_output(model, "Classifier", overwrite=True)  # loading checks its kind
    texts = list(map_batches(lambda batch: batch, documents, reading.threads))
    if not any(batch.texts.lengths.any() for batch in texts):
        raise TextbitsError(f"The input was empty, so {model} is left as it is. Check the input.")
    with locked(model):
        classifier = _load(model)
        given: Any = [label for label in labels if label]  # --label "" stands for none
        if not classifier.multilabel:
            if len(labels) > 1:
                raise UsageError("This classifier gives one label per text. Give --label once.")
            given = labels[0]
        each = [given] * sum(map(len, texts))
        change(classifier, Batched(texts), each, threads=reading.threads).save(model)


def _top(file: ModelFile[Classifier], k: int, batch: Batch) -> dict[str, Any]:
    return top_batch(file.model, k, batch)


def _verdicts(
    file: ModelFile[Classifier], every: bool, least: float | None, batch: Batch
) -> dict[str, Any]:
    classifier = file.model
    given, chances = predict_batch(classifier, batch.texts, least)
    labels = classifier.labels.tolist()
    columns: dict[str, Any] = {"id": batch.id_column}
    if classifier.multilabel:
        columns["label"] = [list(compress(labels, row)) for row in given.tolist()]
        columns["probability"] = [
            row[own].tolist() for row, own in zip(chances, given, strict=True)
        ]
    elif least is None:
        columns["label"] = Coded(given, classifier.labels)
        columns["probability"] = chances[np.arange(len(given)), given]
    else:
        columns["label"] = Coded(given % (len(labels) + 1), [*labels, None])
        own = chances[np.arange(len(given)), given]
        columns["probability"] = np.where(given < 0, chances.max(axis=1), own)
    if every:
        columns |= {f"p({label})": chances[:, k] for k, label in enumerate(labels)}
    return columns


def _evidence(classifier: Classifier, label: str | None, batch: Batch) -> dict[str, Any]:
    """One row per token, after one with no piece for each document's prior."""
    rows = []
    for name, text in zip(batch.ids, batch.texts.tolist(), strict=True):
        found = classifier.explain(text, label)
        pieces = [(None, found.prior, None, None), *found.rows()]
        rows += [(name, found.label, found.runner_up, *piece) for piece in pieces]
    names = ("id", "label", "runner_up", "piece", "bits", "start", "end")
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def _load(path: str) -> Classifier:
    return open_saved(path, "Classifier").restore(Classifier)
