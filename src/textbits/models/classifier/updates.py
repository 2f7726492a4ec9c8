"""`learn` and `unlearn`: from one state to the next. Classes may come and go."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from textbits.core.arrays import I64, Bools
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.strings import Strings
from textbits.corpus.batch import in_batches
from textbits.corpus.texts import Batched, numbered
from textbits.models.classifier.corrected import Corrected
from textbits.models.classifier.corrections import (
    correct,
    keys_of,
    last_of_each,
    ledger_steps,
    retract,
    with_classes,
)
from textbits.models.classifier.labels import Label, Labelling, class_of, positive_class, quoted
from textbits.models.classifier.markov import Markov
from textbits.models.classifier.state import Scorer, State
from textbits.models.classifier.training import add_ngrams

_NOT_LEARNED = (
    "These texts were not learned under these labels, so nothing was unlearned. A linear "
    "classifier takes back only what `learn` added; to overrule a text, learn its right label."
)


def learn(
    state: State,
    texts: Strings,
    labels: Iterable[Any],
    new_class: bool,
    instead_of: Label | None,
    threads: int | None,
) -> State:
    """The state with the texts added, and taken out of the class `instead_of`."""
    labelling = _labelling(state, texts, labels, new_class, "add a class with `new_class=True`")
    wrong = None if instead_of is None else state.labels[class_of(instead_of, state.labels)]
    columns = np.array([labelling.labels.index(label) for label in state.labels])
    if isinstance(state.scorer, Markov):
        state = _count(state, texts, labelling, columns, 1, threads)
        return state if wrong is None else unlearn(state, texts, [wrong] * len(texts), threads)
    scorer, width = Corrected.of(state.scorer), len(labelling.labels)
    if width > len(columns):
        priors = np.full(width, state.calibration.priors.min())
        priors[columns] = state.calibration.priors
        scorer = with_classes(scorer, columns, width)
        state = _regrouped(state, scorer, labelling.labels, columns, np.ones(width, bool), priors)
    return correct(replace(state, scorer=scorer), texts, labelling.members(np.arange(width)))


def unlearn(state: State, texts: Strings, labels: Iterable[Any], threads: int | None) -> State:
    """The state without texts that it has learned under these labels."""
    labelling = _labelling(state, texts, labels, False, "it was not learned")
    columns = np.arange(len(state.labels))
    if isinstance(state.scorer, Markov):
        return _count(state, texts, labelling, columns, -1, threads)
    if not len(texts):
        return state
    scorer, keys = Corrected.of(state.scorer), keys_of(texts)
    latest = last_of_each(keys)
    own = ledger_steps(scorer.ledger, keys[latest], len(columns))[1]
    if not np.array_equal(own, labelling.members(columns)[latest]):
        raise TextbitsError(_NOT_LEARNED)
    state = retract(replace(state, scorer=scorer), texts)
    assert isinstance(state.scorer, Corrected)
    if len(state.scorer.ledger.keys) or len(scorer.columns) < len(columns):
        return state
    return replace(state, scorer=scorer.trained)


def _labelling(
    state: State, texts: Strings, labels: Iterable[Any], new_class: bool, remedy: str
) -> Labelling:
    labelling = state.labelling(labels)
    labelling.check_matches(len(texts))
    if (unknown := labelling.beyond(state.labels)) and not new_class:
        raise UsageError(
            f"The classifier has no label {quoted(unknown)}, only {quoted(state.labels)}. "
            f"It may be misspelt; or else {remedy}."
        )
    return labelling


def _count(
    state: State, texts: Strings, labelling: Labelling, columns: I64, sign: int, threads: int | None
) -> State:
    """Add texts to a Markov model (`sign` 1), or take them away (-1)."""
    assert isinstance(state.scorer, Markov)
    ngrams, batched = state.scorer.ngrams.copy(), Batched(numbered(in_batches(texts)))
    levels, _ = add_ngrams(ngrams, batched, labelling, state.unmask, threads)
    scorer, left = state.scorer.updated(ngrams, levels, labelling.classes, columns, sign)
    priors = np.log2(scorer.documents / scorer.documents.sum())
    return _regrouped(state, scorer, labelling.labels, columns, left, priors)


def _regrouped(
    state: State, scorer: Scorer, labels: list[Label], columns: I64, left: Bools, priors: Any
) -> State:
    """The state with those of `labels` that are `left`. Its own had the indices `columns`."""
    multilabel, remaining = state.calibration.multilabel, list(compress(labels, left))
    biases = np.zeros(len(left))
    biases[columns] = state.calibration.biases
    calibration = replace(state.calibration, biases=biases[left], priors=priors)
    changed = replace(state, labels=remaining, scorer=scorer, calibration=calibration)
    if remaining == state.labels or multilabel:
        return changed
    if len(remaining) < 2:
        raise TextbitsError("That would leave fewer than two classes, so nothing was unlearned.")
    if state.threshold is not None:
        raise UsageError(
            "This classifier's threshold holds for its two classes only. "
            "Train it afresh to add a class."
        )
    caught = positive_class(remaining, priors, None) if len(remaining) == 2 else None
    return replace(changed, positive=caught)
