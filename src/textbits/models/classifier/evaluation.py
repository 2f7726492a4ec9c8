"""How well predicted labels match the true ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I32, I64, Bools
from textbits.core.display import Cells, Part, Result, printable, show
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.progress import note
from textbits.core.table import Table
from textbits.models.classifier.labels import Label, class_of, quoted
from textbits.models.classifier.state import State, log_odds
from textbits.models.classifier.tables import class_table

RATES = (0.001, 0.01)


class Evaluation(Result):
    """Accuracy, precision, recall and F1, and the confusion matrix. All shares run from 0 to 1.

    `confusion[i, j]` counts the texts of `labels[i]` that were given `labels[j]`. With two
    classes, `positive` is the one to be caught and `odds` each text's bits in its favour.
    """

    def __init__(
        self,
        labels: list[Label],
        truth: I32,
        predicted: I64,
        positive: Label | None = None,
        odds: F64 | None = None,
    ) -> None:
        self.labels = labels
        self.positive = positive
        self.confusion = class_table(len(labels), len(labels), np.int64)
        np.add.at(self.confusion, (truth, predicted), 1)
        self.documents = len(truth)
        self.accuracy = float(self.confusion.trace() / self.documents)
        self._positives = self._negatives = np.zeros(0)
        if positive is not None and odds is not None:
            wanted = truth == labels.index(positive)
            self._positives, self._negatives = odds[wanted], np.sort(odds[~wanted])

    @property
    def classes(self) -> Table:
        """One row per class. A share of nothing is 0."""
        confusion = self.confusion
        return _by_label(self.labels, confusion.diagonal(), confusion.sum(0), confusion.sum(1))

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that occur or were predicted."""
        return float(self.classes.f1[self.confusion.sum(0) + self.confusion.sum(1) > 0].mean())

    def caught(self, false_positive_rate: float) -> float | None:
        """The share of the positives that score above all but this share of the negatives.

        None unless there are two classes and both occur.
        """
        check_rate(false_positive_rate)
        if not len(self._positives) or not len(self._negatives):
            return None
        threshold = self._negatives[-1 - self._false_positives_allowed(false_positive_rate)]
        return float((self._positives > threshold).mean())

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as JSON."""
        figures = {
            "documents": self.documents,
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "classes": self.classes.to_records(),
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
        }
        if self.caught(RATES[0]) is not None:
            caught = [{"false_positive_rate": r, "share": self.caught(r)} for r in RATES]
            figures |= {"positive": self.positive, "caught": caught}
        return figures

    def to_arrow(self) -> Any:
        """`classes`, as a `pyarrow.Table`."""
        return self.classes.to_arrow()

    def _false_positives_allowed(self, rate: float) -> int:
        return int(rate * len(self._negatives) * (1 + 1e-12))

    def _parts(self) -> list[Part]:
        lines = [
            f"Accuracy {self.accuracy:.2%} on {self.documents:,} texts; "
            f"macro F1 {show(self.macro_f1)}"
        ]
        for rate in RATES:
            if (share := self.caught(rate)) is not None:
                name = printable(str(self.positive))
                lines.append(f"{share:.2%} of {name} caught at {100 * rate:g}% false positives")
                if not self._false_positives_allowed(rate):
                    others = len(self._negatives)
                    lines[-1] += f" (rough: that is none of only {others:,} other texts)"
        heads = names = [str(label) for label in self.labels]
        if sum(map(len, names)) > 60:  # too wide for a terminal: number the columns instead
            heads = [str(i) for i in range(1, len(names) + 1)]
            names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
        confusion = [(n, *row) for n, row in zip(names, self.confusion.tolist(), strict=True)]
        return [
            "\n".join(lines),
            _as_cells(self.classes),
            Cells(["true \\ predicted", *heads], confusion),
        ]


class MultilabelEvaluation(Result):
    """Precision, recall and F1 over all pairs of text and label, and for each label.

    `accuracy` is the share of the texts whose labels are all right. All shares run from 0 to 1.
    """

    def __init__(self, labels: list[Label], truth: Bools, predicted: Bools) -> None:
        counts = (truth & predicted).sum(0), predicted.sum(0), truth.sum(0)
        right, given, true = (int(each.sum()) for each in counts)
        self.labels, self.documents = labels, len(truth)
        self.classes = _by_label(labels, *counts)
        self.accuracy = float((truth == predicted).all(axis=1).mean())
        self.precision, self.recall = right / max(given, 1), right / max(true, 1)
        self.micro_f1 = 2 * right / max(given + true, 1)
        occurring = max(np.count_nonzero(counts[1] + counts[2]), 1)
        self.macro_f1 = float(self.classes.f1.sum() / occurring)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as JSON."""
        names = "documents", "accuracy", "precision", "recall", "micro_f1", "macro_f1", "labels"
        return {name: vars(self)[name] for name in names} | {"classes": self.classes.to_records()}

    def to_arrow(self) -> Any:
        """`classes`, as a `pyarrow.Table`."""
        return self.classes.to_arrow()

    def _parts(self) -> list[Part]:
        return [
            f"Micro F1 {show(self.micro_f1)} on {self.documents:,} texts; macro F1 "
            f"{show(self.macro_f1)}; all labels right in {self.accuracy:.2%}",
            _as_cells(self.classes),
        ]


def _by_label(labels: list[Label], right: I64, given: I64, true: I64) -> Table:
    return Table(
        {
            "label": labels,
            "precision": right / np.maximum(given, 1),
            "recall": right / np.maximum(true, 1),
            "f1": 2 * right / np.maximum(given + true, 1),
            "documents": true,
        }
    )


def _as_cells(classes: Table) -> Cells:
    rows = [(str(label), *figures) for label, *figures in classes.rows()]
    return Cells(list(classes.columns), rows)


def evaluate(
    state: State, bits: F64, labels: Iterable[Any], positive: Label | None
) -> Evaluation | MultilabelEvaluation:
    """Compare the verdicts that follow from `bits` with the true labels."""
    if positive is not None and state.positive is None:
        raise UsageError("`positive` needs two classes, and one label per text. Leave it out.")
    truth = state.labelling(labels)
    truth.check_matches(len(bits))
    if not len(bits):
        raise TextbitsError("There are no texts to evaluate on. Give some labelled texts.")
    if unknown := truth.beyond(state.labels):
        note(f"Counted as errors: labels that the classifier does not know ({quoted(unknown)}).")
    columns = np.array([truth.labels.index(label) for label in state.labels])
    if truth.multilabel:
        given = np.zeros((len(bits), len(truth.labels)), bool)
        given[:, columns] = state.members(bits)
        return MultilabelEvaluation(truth.labels, truth.members(np.arange(given.shape[1])), given)
    predicted = columns[state.decide(bits)]
    caught = state.positive if positive is None else class_of(positive, state.labels)
    if caught is None:
        return Evaluation(truth.labels, truth.classes, predicted)
    odds = log_odds(caught, bits)
    return Evaluation(truth.labels, truth.classes, predicted, state.labels[caught], odds)


def check_rate(rate: object) -> float:
    """Return `rate` if it is a share between 0 and 1."""
    if not isinstance(rate, float | np.floating) or not 0 < rate < 1:
        raise UsageError(
            f"The false-positive rate must lie between 0 and 1, not {rate!r}. For 1%, give 0.01."
        )
    return float(rate)
