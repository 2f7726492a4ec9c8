"""A classifier's state: what is saved, and what a prediction needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64, Array
from textbits.core.container import Saved
from textbits.models.classifier.calibration import Calibration
from textbits.models.classifier.labels import Label, Labelling
from textbits.models.classifier.linear import Linear
from textbits.models.classifier.markov import Markov
from textbits.models.classifier.method import Model

_READERS: dict[str, Callable[[Saved, int], Model]] = {
    "linear": Linear.from_saved,
    "markov": Markov.from_saved,
}


@dataclass(frozen=True, eq=False)
class Trained:
    """All that a classifier knows.

    With two classes, `positive` is the place of the one to be caught. If there is a `threshold`,
    a text gets that class only when its bits in favour of it are above the threshold.
    """

    labels: list[Label]
    model: Model
    calibration: Calibration
    positive: int | None = None
    threshold: float | None = None

    @classmethod
    def from_saved(cls, saved: Saved) -> "Trained":
        """Read and check what `to_saved` gave."""
        settings = saved.settings
        labels, positive, threshold = (settings[k] for k in ("labels", "positive", "threshold"))
        saved.require(Labelling.of(labels).labels == labels and len(labels) > 1, "labels")
        two = len(labels) == 2
        saved.require(
            type(positive) is int and positive in (0, 1) if two else positive is None,
            "positive class",
        )
        saved.require(threshold is None or (two and math.isfinite(threshold)), "threshold")
        biases, priors = saved.array("calibration", np.float64, 2, len(labels))
        calibration = Calibration(float(settings["temperature"]), biases, priors)
        saved.require(1e-12 < calibration.temperature < math.inf, "temperature")
        saved.require((np.abs([biases, priors]) < 1e12).all(), "calibration")
        model = _READERS[settings["method"]](saved, len(labels))
        return cls(labels, model, calibration, positive, threshold)

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The settings and the arrays to save."""
        ngrams = self.model.ngrams
        settings = {
            "method": self.model.name,
            "labels": self.labels,
            "tokenizer": ngrams.tokenizer.settings(),
            "order": ngrams.order,
            "temperature": self.calibration.temperature,
            "positive": self.positive,
            "threshold": self.threshold,
        }
        constants = np.array([self.calibration.biases, self.calibration.priors])
        return settings, ngrams.to_arrays() | self.model.to_arrays() | {"calibration": constants}

    def decide(self, bits: F64) -> I64:
        """The place of each document's label."""
        if self.threshold is None or self.positive is None:
            return np.asarray(bits.argmax(axis=1))
        caught = odds_for(self.positive, bits) > self.threshold
        return np.where(caught, self.positive, 1 - self.positive)


def odds_for(positive: int, bits: F64) -> F64:
    """log2 of one of two classes' probability over the other's."""
    return bits[:, positive] - bits[:, 1 - positive]
