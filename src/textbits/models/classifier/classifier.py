"""`Classifier`: one interface over both methods."""

import threading
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from textbits.core import container
from textbits.core.arrays import F64, Array
from textbits.core.atomic import StrPath
from textbits.core.errors import UsageError, check_whole
from textbits.core.executor import imap
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.texts import Texts, batches
from textbits.models.classifier import validation
from textbits.models.classifier.calibration import probabilities
from textbits.models.classifier.evaluation import Evaluation
from textbits.models.classifier.explanation import Explanation, explain, telling_features
from textbits.models.classifier.labels import Label, Labelling, as_array, listing, place_of
from textbits.models.classifier.trained import Trained
from textbits.models.classifier.training import changed, read_examples, train
from textbits.tokens.tokenizer import Tokenizer


class Classifier:
    """Gives each text one of several labels, with a probability and the reasons.

    >>> texts = ["win cash now", "cash prize", "see you at lunch", "lunch at noon"]
    >>> classifier = Classifier.train(texts, ["spam", "spam", "ham", "ham"])
    >>> classifier.predict(["free cash", "lunch?"]).tolist()
    ['spam', 'ham']
    """

    def __init__(self, trained: Trained) -> None:
        self._trained = trained  # replaced whole, so a reader in another thread sees one state
        self._changing = threading.Lock()

    @classmethod
    def train(
        cls,
        texts: Texts,
        labels: Iterable[Any],
        method: str = "linear",
        *,
        tokenizer: str | Tokenizer | None = None,
        order: int | None = None,
        false_positive_rate: float | None = None,
        positive: Label | None = None,
        threads: int | None = None,
    ) -> Self:
        """Learn from one label a text. Labels are strings, numbers or booleans.

        `linear` is the more accurate method; `markov` is faster and can `learn` and `unlearn`.
        `order` is the length of the longest n-grams. With two classes, `false_positive_rate` is the
        share of the other class that `predict` may mistake for the `positive` one.
        """
        labelling = Labelling.of(labels)
        trained = train(
            read_examples(texts, labelling),
            labelling,
            method,
            tokenizer=tokenizer,
            order=order,
            false_positive_rate=false_positive_rate,
            positive=positive,
            threads=threads,
        )
        return cls(trained)

    @staticmethod
    def cross_validate(
        texts: Texts,
        labels: Iterable[Any],
        method: str = "linear",
        *,
        folds: int = 5,
        **options: Any,
    ) -> Evaluation:
        """Test each of `folds` parts on a classifier of the others. The options are `train`'s."""
        labelling = Labelling.of(labels)
        parts = read_examples(texts, labelling)
        return validation.cross_validate(parts, labelling, folds, options | {"method": method})

    @property
    def labels(self) -> Array:
        """The labels in sorted order, which is that of the columns of `probabilities`."""
        return as_array(self._trained.labels)

    @property
    def method(self) -> str:
        """`linear` or `markov`."""
        return self._trained.model.name

    @property
    def tokenizer(self) -> Tokenizer:
        """What a symbol is."""
        return self._trained.model.ngrams.tokenizer

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one to be caught."""
        trained = self._trained
        return None if trained.positive is None else trained.labels[trained.positive]

    @property
    def threshold(self) -> float | None:
        """With a false-positive rate, the probability of `positive` that `predict` demands."""
        bits = self._trained.threshold
        return None if bits is None else float(probabilities(np.array([[bits, 0.0]]))[0, 0])

    def scores(self, texts: Texts, *, threads: int | None = None) -> F64:
        """Raw scores, before calibration: log2 P(class) P(text | class), or the SVM's margins."""
        return _scores(self._trained, texts, threads)

    def bits(self, texts: Texts, *, threads: int | None = None) -> F64:
        """Calibrated scores: the difference of two columns is log2 of their classes' odds."""
        return _bits(self._trained, texts, threads)

    def probabilities(self, texts: Texts, *, threads: int | None = None) -> F64:
        """P(class | text): a row a text and a column a label."""
        return probabilities(self.bits(texts, threads=threads))

    def predict(self, texts: Texts, *, threads: int | None = None) -> Array:
        """Each text's label: the likeliest, unless a false-positive rate was set."""
        trained = self._trained
        return as_array(trained.labels)[trained.decide(_bits(trained, texts, threads))]

    def predict_batch(self, texts: Strings) -> tuple[Array, F64]:
        """Each text's place in `labels`, and `probabilities`. Many threads may call it at once."""
        trained = self._trained
        bits = trained.calibration.bits(trained.model.scores(texts))
        return trained.decide(bits), probabilities(bits)

    def explain(self, text: str) -> Explanation:
        """The bits that each token brings for the likeliest class against the next."""
        if not isinstance(text, str):
            raise UsageError(f"explain takes one str, not {type(text).__name__}.")
        return explain(self._trained, text)

    def features(self, label: Label | None = None, k: int = 10) -> Table:
        """The `k` most telling n-grams of one class, or of each, with their bits of evidence."""
        trained = self._trained
        places = range(len(trained.labels)) if label is None else [place_of(label, trained.labels)]
        return telling_features(trained, places, check_whole("k", k))

    def evaluate(
        self,
        texts: Texts,
        labels: Iterable[Any],
        *,
        positive: Label | None = None,
        threads: int | None = None,
    ) -> Evaluation:
        """Compare `predict` with the true labels of texts that were not trained on."""
        trained = self._trained
        return validation.evaluate(trained, _bits(trained, texts, threads), labels, positive)

    def learn(self, texts: Texts, labels: Iterable[Any], *, threads: int | None = None) -> Self:
        """Add texts to a `markov` classifier, in place. Its calibration stays as it was."""
        return self._change(texts, labels, 1, threads)

    def unlearn(self, texts: Texts, labels: Iterable[Any], *, threads: int | None = None) -> Self:
        """Take texts that it has learned back out of a `markov` classifier, in place."""
        return self._change(texts, labels, -1, threads)

    def save(self, path: StrPath) -> None:
        """Write one file, which `textbits.load` opens."""
        container.save(path, "Classifier", *self._trained.to_saved())

    @classmethod
    def from_saved(cls, saved: container.Saved) -> Self:
        """Check the contents of a file and build the classifier."""
        return cls(Trained.from_saved(saved))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._trained,)

    def __repr__(self) -> str:
        ngrams = self._trained.model.ngrams
        size = f"{sum(map(len, ngrams.levels)) - 1:,} n-grams up to order {ngrams.order}"
        return f"<Classifier: {self.method}, {size}, labels {listing(self._trained.labels)}>"

    def _change(self, texts: Texts, labels: Iterable[Any], sign: int, threads: int | None) -> Self:
        with self._changing:
            self._trained = changed(self._trained, texts, labels, sign, threads)
        return self


def _scores(trained: Trained, texts: Texts, threads: int | None) -> F64:
    parts = list(imap(lambda batch: trained.model.scores(batch.texts), batches(texts), threads))
    return np.concatenate([np.zeros((0, len(trained.labels))), *parts])


def _bits(trained: Trained, texts: Texts, threads: int | None) -> F64:
    return trained.calibration.bits(_scores(trained, texts, threads))
