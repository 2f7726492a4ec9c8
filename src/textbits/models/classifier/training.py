"""From labelled texts to a calibrated model."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I64
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.executor import imap
from textbits.core.strings import Strings
from textbits.corpus.texts import Texts, batches
from textbits.models.classifier.calibration import Calibration, stratified_folds, threshold_for
from textbits.models.classifier.evaluation import check_rate
from textbits.models.classifier.labels import Label, Labelling, positive_class
from textbits.models.classifier.linear import LinearTrainer
from textbits.models.classifier.markov import Markov, MarkovTrainer
from textbits.models.classifier.method import Model, Trainer
from textbits.models.classifier.ngrams import HIGHEST_ORDER, Ngrams
from textbits.models.classifier.trained import Trained, odds_for
from textbits.tokens.tokenizer import Tokenizer

MOST_CLASSES = 2000

# A method's trainer, default tokenizer and order, and its temperature when nothing is held out.
METHODS: dict[str, tuple[Callable[..., Trainer], Tokenizer, int, float]] = {
    "linear": (LinearTrainer, Tokenizer("words", punctuation=True), 2, 0.25),
    "markov": (MarkovTrainer, Tokenizer("words"), 1, 1.0),
}


def read_examples(texts: Texts, labelling: Labelling) -> list[Strings]:
    """All the texts, provided that there is one for each label."""
    parts = [batch.texts for batch in batches(texts)]
    labelling.check_matches(sum(map(len, parts)))
    return parts or [Strings.of([])]


def train(
    parts: Sequence[Strings],
    labelling: Labelling,
    method: str = "linear",
    *,
    tokenizer: str | Tokenizer | None = None,
    order: int | None = None,
    false_positive_rate: float | None = None,
    positive: Label | None = None,
    threads: int | None = None,
) -> Trained:
    """Fit the model to all the texts, and calibrate it on the scores of held-out folds."""
    kind, usual_tokenizer, usual_order, temperature = METHODS[
        check_choice("method", method, METHODS)
    ]
    ngrams = Ngrams.empty(
        usual_tokenizer if tokenizer is None else Tokenizer.of(tokenizer),
        usual_order if order is None else check_whole("order", order, 1, HIGHEST_ORDER),
    )
    labelling.check_trainable()
    classes, width = labelling.classes, len(labelling.labels)
    if width > MOST_CLASSES:
        raise TextbitsError(
            f"There are {width:,} distinct labels, and the limit is {MOST_CLASSES:,}. "
            "Check that the labels are not ids or the texts themselves."
        )
    caught = _class_to_catch(labelling, positive, false_positive_rate)
    trainer = kind(ngrams, ngrams.add(parts, threads), classes, width)
    if false_positive_rate is None:
        folds = stratified_folds(classes, max(3, len(classes) // trainer.enough))
        folds = folds[: 1 if len(classes) >= 3 * trainer.enough else 3]
    else:  # a threshold lies far out in the tail, so every negative counts
        folds = stratified_folds(classes, 5)

    def work(held: I64 | None) -> Model | F64:
        return trainer.fit() if held is None else trainer.held_out(held)

    model, *scored = imap(work, [None, *folds], threads)
    assert not isinstance(model, np.ndarray)
    scores = np.concatenate([np.zeros((0, width)), *map(np.asarray, scored)])
    truth = classes[np.concatenate([np.zeros(0, np.int64), *folds])]
    priors = np.log2(np.bincount(classes) / len(classes))
    calibration = Calibration.fit(scores, truth, temperature, priors)
    threshold = None
    if false_positive_rate is not None and caught is not None:
        negatives = odds_for(caught, calibration.bits(scores[truth != caught]))
        threshold = threshold_for(negatives, false_positive_rate)
    return Trained(labelling.labels, model, calibration, caught, threshold)


def changed(
    trained: Trained, texts: Texts, labels: Iterable[Any], sign: int, threads: int | None
) -> Trained:
    """The state with texts added (`sign` 1) or taken away (-1). Classes may come and go."""
    if not isinstance(trained.model, Markov):
        raise UsageError(
            "A linear classifier cannot learn or unlearn single texts. "
            "Train it afresh, or train one with the markov method."
        )
    labelling = Labelling.of(labels, trained.labels)
    columns = np.array([labelling.labels.index(label) for label in trained.labels])
    parts = read_examples(texts, labelling)
    model, left = trained.model.changed(parts, labelling.classes, columns, sign, threads)
    biases = np.zeros(len(left))
    biases[columns] = trained.calibration.biases
    priors = np.log2(model.documents / model.documents.sum())
    calibration = Calibration(trained.calibration.temperature, biases[left], priors)
    remaining = list(compress(labelling.labels, left))
    if remaining == trained.labels:
        return replace(trained, model=model, calibration=calibration)
    if len(remaining) < 2:
        raise TextbitsError("That would leave fewer than two classes, so nothing was unlearned.")
    if trained.threshold is not None:
        raise UsageError(
            "This classifier's false-positive rate holds for its two classes only. "
            "Train it afresh to add a class."
        )
    caught = positive_class(remaining, model.documents, None) if len(remaining) == 2 else None
    return Trained(remaining, model, calibration, caught)


def _class_to_catch(labelling: Labelling, positive: Label | None, rate: float | None) -> int | None:
    if len(labelling.labels) > 2:
        if positive is None and rate is None:
            return None
        raise UsageError(
            "A positive class and a false-positive rate need two classes, and there are "
            f"{len(labelling.labels):,}. Leave them out, or merge the other classes into one."
        )
    caught = positive_class(labelling.labels, np.bincount(labelling.classes), positive)
    if rate is not None:
        needed = max(math.ceil(1 / check_rate(rate) - 1e-9) - 1, 2)
        if (found := np.count_nonzero(labelling.classes != caught)) < needed:
            raise TextbitsError(
                f"A false-positive rate of {rate:g} can be measured only on {needed:,} or more "
                f"texts labelled {labelling.labels[1 - caught]!r}, and there are {found:,}. "
                "Add texts, or allow a higher rate."
            )
    return caught
