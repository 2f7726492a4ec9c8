"""`Classifier`: one interface over both methods.

`training` is imported only when it is needed, so that a saved classifier starts quickly.
"""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np

from textbits.core import container
from textbits.core.arrays import F64, Array
from textbits.core.atomic import StrPath
from textbits.core.errors import UsageError, check_number, check_whole
from textbits.core.strings import Strings
from textbits.core.table import Coded, Table
from textbits.corpus.batch import Batch
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts, lone_text, with_clues
from textbits.models.classifier.calibration import logistic
from textbits.models.classifier.evaluation import Evaluation, MultilabelEvaluation, evaluate
from textbits.models.classifier.explanation import Explanation, explain, top_features
from textbits.models.classifier.labels import Label, Labelling, class_of, label_list, quoted
from textbits.models.classifier.state import FORMAT_VERSION, State
from textbits.tokens.tokenizer import Tokenizer


class Classifier:
    """Gives each text one label, or a list of them, with a probability and the reasons.

    >>> texts = ["win cash now", "cash prize", "see you at lunch", "lunch at noon"]
    >>> classifier = Classifier.train(texts, ["spam", "spam", "ham", "ham"])
    >>> classifier.predict(["free cash", "lunch?"]).tolist()
    ['spam', 'ham']
    """

    def __init__(self, state: State) -> None:
        self._state = state  # replaced whole, so a reader in another thread sees one state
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
        any_labels: bool = False,
        class_weight: str | Mapping[Any, float] | None = None,
        sample_weight: Iterable[float] | None = None,
        open_set: bool | None = None,
        unmask: bool = True,
        threads: int | None = None,
    ) -> Self:
        """Learn from a label per text, or a list of them: strings, numbers or booleans.

        `linear` is the more accurate method, and `markov` the faster to train. `order` is the
        length of the longest n-grams. With two classes, `false_positive_rate` is the share of the
        other class that `predict` may mistake for the `positive` one. Labels that look like scores,
        or like several joined in one string, are refused unless `any_labels` is true.

        `class_weight` is "balanced", or maps labels to factors on their odds; `sample_weight` has a
        number per text. In an `open_set`, the default from 30 classes on, a text that fits no class
        gets no high probability. `unmask` reads disguised words as plain ones.
        """
        from textbits.models.classifier.training import train

        state = train(
            with_clues(texts),
            _labelling(labels, sample_weight),
            method,
            tokenizer=tokenizer,
            order=order,
            false_positive_rate=false_positive_rate,
            positive=positive,
            any_labels=any_labels,
            class_weight=class_weight,
            open_set=open_set,
            unmask=unmask,
            threads=threads,
        )
        return cls(state)

    @staticmethod
    def cross_validate(
        texts: Texts,
        labels: Iterable[Any],
        method: str = "linear",
        *,
        folds: int = 5,
        **options: Any,
    ) -> Evaluation | MultilabelEvaluation:
        """Test each of `folds` parts on a classifier of the others. The options are `train`'s."""
        from textbits.models.classifier.training import cross_validate

        labelling = _labelling(labels, options.pop("sample_weight", None))
        return cross_validate(with_clues(texts), labelling, folds, options | {"method": method})

    @property
    def labels(self) -> Array:
        """The labels in sorted order, which is that of the columns of `probabilities`."""
        return self._state.label_array.copy()

    @property
    def multilabel(self) -> bool:
        """Does each text get a list of labels?"""
        return self._state.calibration.multilabel

    @property
    def method(self) -> str:
        """`linear` or `markov`."""
        return self._state.scorer.name

    @property
    def tokenizer(self) -> Tokenizer:
        """What a symbol is."""
        return self._state.scorer.ngrams.tokenizer

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one to be caught."""
        state = self._state
        return None if state.positive is None else state.labels[state.positive]

    @property
    def threshold(self) -> float | None:
        """The probability that `predict` demands of `positive`, or of each of several labels."""
        bits = self._state.threshold
        return None if bits is None else float(logistic(np.array(bits)))

    def scores(self, texts: Texts, *, threads: int | None = None) -> F64:
        """Raw scores, before calibration: log2 P(class) P(text | class), or the SVM's margins."""
        return _of_scores(self._state, lambda scores: scores, texts, threads)

    def bits(self, texts: Texts, *, threads: int | None = None) -> F64:
        """Calibrated scores: the difference of two columns is log2 of their classes' odds.

        With several labels per text, each column is log2 of its own label's odds.
        """
        state = self._state
        return _of_scores(state, state.calibration.bits, texts, threads)

    def probabilities(self, texts: Texts, *, threads: int | None = None) -> F64:
        """P(class | text): one row per text and one column per label."""
        state = self._state
        return _of_scores(state, state.calibration.probabilities, texts, threads)

    def predict(
        self, texts: Texts, *, min_probability: float | None = None, threads: int | None = None
    ) -> Any:
        """An array of each text's label: the likeliest, unless there is a `threshold`.

        A label under `min_probability` becomes None. With several labels per text, the result is a
        list of lists, and `min_probability` takes the place of the classifier's own `threshold`.
        """
        state = self._state
        if min_probability is None:
            given = _of_scores(state, state.verdicts, texts, threads)
        else:
            least = check_number("min_probability", min_probability, 0, 1)
            given = _of_scores(state, lambda s: _judge(state, s, least)[0], texts, threads)
        if state.calibration.multilabel:
            return [list(compress(state.labels, row)) for row in given.tolist()]
        if min_probability is None:
            return state.label_array.take(given)
        return np.array([*state.labels, None], object)[given]

    def top(self, texts: Texts, k: int = 3, *, threads: int | None = None) -> Table:
        """Each text's `k` likeliest labels, a row each: `id`, `rank`, `label` and `probability`."""
        rows = partial(top_batch, Classifier(self._state), check_whole("k", k, 1))
        parts = list(map_batches(rows, with_clues(texts), threads))
        parts = parts or [rows(Batch(Strings.of([]), ()))]
        ids = [name for part in parts for name in part["id"]]
        columns: dict[str, Any] = {
            "rank": np.concatenate([part["rank"] for part in parts]),
            "label": [label for part in parts for label in part["label"].tolist()],
            "probability": np.concatenate([part["probability"] for part in parts]),
        }
        return Table({"id": ids, **columns})

    def explain(self, text: str, label: Label | None = None) -> Explanation:
        """Each token's bits for `label`, by default the likeliest, against its nearest rival."""
        if not isinstance(text, str):
            raise UsageError(f"explain takes one str, not {type(text).__name__}.")
        state = self._state
        return explain(state, text, None if label is None else class_of(label, state.labels))

    def features(self, label: Label | None = None, k: int = 10) -> Table:
        """The `k` most telling n-grams of one class, or of each, with their bits of evidence."""
        state = self._state
        classes = range(len(state.labels)) if label is None else [class_of(label, state.labels)]
        return top_features(state, classes, check_whole("k", k))

    def evaluate(
        self,
        texts: Texts,
        labels: Iterable[Any],
        *,
        positive: Label | None = None,
        threads: int | None = None,
    ) -> Evaluation | MultilabelEvaluation:
        """Compare `predict` with the true labels of texts that were not trained on."""
        state = self._state
        bits = _of_scores(state, state.calibration.evidence, texts, threads)
        return evaluate(state, bits, labels, positive)

    def learn(
        self,
        texts: Texts,
        labels: Iterable[Any],
        *,
        new_class: bool = False,
        instead_of: Label | None = None,
        threads: int | None = None,
    ) -> Self:
        """Add texts, in place. The calibration stays as it was.

        A `linear` classifier then gives each text its label, whatever it learned of it before.
        `markov` adds to its counts, and takes the texts out of those of the class `instead_of`. A
        label that the classifier does not know is refused, unless `new_class` is true.
        """
        from textbits.models.classifier.updates import learn

        strings, labels = self._examples(texts, labels, threads)
        with self._changing:
            self._state = learn(self._state, strings, labels, new_class, instead_of, threads)
        return self

    def unlearn(self, texts: Texts, labels: Iterable[Any], *, threads: int | None = None) -> Self:
        """Take texts back out, in place: those that `learn` added, or from `markov` any."""
        from textbits.models.classifier.updates import unlearn

        strings, labels = self._examples(texts, labels, threads)
        with self._changing:
            self._state = unlearn(self._state, strings, labels, threads)
        return self

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, which `textbits.load` opens. `overwrite` replaces any kind of file."""
        with self._changing:  # or an earlier state could reach the disk after a later
            contents = self._state.to_saved()
            empty = len(self._state.scorer.ngrams.levels[0]) == 1  # only the padding
            container.save(
                path,
                "Classifier",
                *contents,
                overwrite=overwrite,
                empty=empty,
                version=FORMAT_VERSION,
            )

    @classmethod
    def from_saved(cls, saved: container.Saved) -> Self:
        """Check the contents of a file and build the classifier.

        :meta private:
        """
        return cls(State.from_saved(saved))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a saved file does, so it depends on no private class."""
        return self.from_saved, (
            container.Saved("A pickle", "Classifier", *self._state.to_saved()),
        )

    def __repr__(self) -> str:
        ngrams = self._state.scorer.ngrams
        size = f"{sum(map(len, ngrams.levels)) - 1:,} n-grams up to order {ngrams.order}"
        return f"<Classifier: {self.method}, {size}, labels {quoted(self._state.labels)}>"

    def _examples(
        self, texts: Texts, labels: Iterable[Any], threads: int | None
    ) -> tuple[Strings, list[Any]]:
        listed = label_list(labels)
        if self.multilabel and isinstance(texts, str) and all(map(np.isscalar, listed)):
            listed = [listed]  # they are the labels of the one text
        parts = map_batches(lambda batch: batch.texts, with_clues(texts), threads)
        return Strings.concatenate(list(parts)), listed


def predict_batch(
    classifier: Classifier, texts: Strings, min_probability: float | None = None
) -> tuple[Array, F64]:
    """Each text's index in `labels`, and its `probabilities`. Threads may call it at once.

    The index is -1 under `min_probability`. With several labels per text, each text has a row of
    booleans in its place.
    """
    state = classifier._state
    return _judge(state, state.scores(texts), min_probability)


def top_batch(classifier: Classifier, k: int, batch: Batch) -> dict[str, Any]:
    """The columns of `Classifier.top`."""
    chances = predict_batch(classifier, batch.texts)[1]
    best = np.argsort(-chances, axis=1, kind="stable")[:, :k]
    return {
        "id": [name for name in batch.ids for _ in range(best.shape[1])],
        "rank": np.tile(np.arange(1, best.shape[1] + 1), len(best)),
        "label": Coded(best.ravel(), classifier.labels),
        "probability": np.take_along_axis(chances, best, axis=1).ravel(),
    }


def _judge(state: State, scores: F64, min_probability: float | None) -> tuple[Array, F64]:
    evidence = state.calibration.evidence(scores)
    given, chances = state.decide(evidence), state.calibration.probabilities(scores, evidence)
    if min_probability is None:
        return given, chances
    if state.calibration.multilabel:
        return chances >= min_probability, chances
    return np.where(chances[np.arange(len(given)), given] >= min_probability, given, -1), chances


def _of_scores(
    state: State, function: Callable[[F64], Array], texts: Texts, threads: int | None
) -> Array:
    """The rows that `function` makes of the raw scores, a batch at a time."""
    if (text := lone_text(texts, threads)) is not None:
        return function(state.scores(text))
    parts = list(map_batches(lambda b: function(state.scores(b.texts)), with_clues(texts), threads))
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if parts else function(np.zeros((0, len(state.labels))))


def _labelling(labels: Iterable[Any], weights: Iterable[float] | None) -> Labelling:
    labelling = Labelling.of(labels)
    return labelling if weights is None else labelling.weighted(weights)
