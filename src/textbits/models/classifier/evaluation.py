"""How well predicted labels match the true ones."""

import html
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I32, I64
from textbits.core.display import html_grid, printable, show, text_grid
from textbits.core.errors import UsageError
from textbits.core.table import Table
from textbits.models.classifier.labels import Label
from textbits.models.classifier.runs import by_class

RATES = (0.001, 0.01)

_Grid = tuple[list[str], list[tuple[Any, ...]]]


class Evaluation:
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
        self.confusion = by_class(len(labels), len(labels), np.int64)
        np.add.at(self.confusion, (truth, predicted), 1)
        self.documents = len(truth)
        self.accuracy = float(self.confusion.trace() / self.documents)
        self._positives = self._negatives = np.zeros(0)
        if positive is not None and odds is not None:
            wanted = truth == labels.index(positive)
            self._positives, self._negatives = odds[wanted], np.sort(odds[~wanted])

    @property
    def classes(self) -> Table:
        """A row a class. A share of nothing is 0."""
        right, given, true = self.confusion.diagonal(), self.confusion.sum(0), self.confusion.sum(1)
        return Table(
            {
                "label": self.labels,
                "precision": right / np.maximum(given, 1),
                "recall": right / np.maximum(true, 1),
                "f1": 2 * right / np.maximum(given + true, 1),
                "documents": true,
            }
        )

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

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(self._lines()), *(text_grid(*g) for g in self._grids())])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self._lines()))
        heading = f'<p class="tex2jax_ignore mathjax_ignore">{lines}</p>'
        return heading + "".join(html_grid(*grid) for grid in self._grids())

    def _false_positives_allowed(self, rate: float) -> int:
        return int(rate * len(self._negatives) * (1 + 1e-12))

    def _lines(self) -> list[str]:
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
        return lines

    def _grids(self) -> list[_Grid]:
        heads = names = [str(label) for label in self.labels]
        if sum(map(len, names)) > 60:  # too wide for a terminal: number the columns instead
            heads = [str(i) for i in range(1, len(names) + 1)]
            names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
        confusion = [(n, *row) for n, row in zip(names, self.confusion.tolist(), strict=True)]
        classes = [(str(label), *figures) for label, *figures in self.classes.rows()]
        return [(list(self.classes.columns), classes), (["true \\ predicted", *heads], confusion)]


def check_rate(rate: object) -> float:
    """Return `rate` if it is a share between 0 and 1."""
    if not isinstance(rate, float | np.floating) or not 0 < rate < 1:
        raise UsageError(
            f"The false-positive rate must lie between 0 and 1, not {rate!r}. For 1%, give 0.01."
        )
    return float(rate)
