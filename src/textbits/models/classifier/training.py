"""From labelled texts to a calibrated classifier, and cross-validation."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from textbits.core.arrays import F64, I32, I64
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_number, check_whole
from textbits.core.executor import imap
from textbits.core.progress import note
from textbits.core.rows import Rows, stack
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, in_batches
from textbits.corpus.texts import Batched, Texts, batches, numbered
from textbits.counts.encoded import encode_all
from textbits.models.classifier.calibration import (
    Calibration,
    best_threshold,
    stratified_folds,
    threshold_for,
)
from textbits.models.classifier.evaluation import Evaluation, MultilabelEvaluation, check_rate
from textbits.models.classifier.features import LONGEST_NGRAM, NgramVocabulary
from textbits.models.classifier.labels import (
    ABUSES,
    Label,
    Labelling,
    check_categories,
    class_of,
    key,
    positive_class,
)
from textbits.models.classifier.linear import Linear
from textbits.models.classifier.linear_training import LinearTrainer, suspicious
from textbits.models.classifier.markov import MarkovTrainer
from textbits.models.classifier.reading import read
from textbits.models.classifier.state import Scorer, State, log_odds
from textbits.tokens.encoder import Encoder
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import Vocabulary

MOST_CLASSES = 2000
FEWEST_OPEN_CLASSES = 30  # a list so long seldom covers all that people write
MOST_ODDS = 50
SUSPICION = 2.0  # bits that a disguise speaks for abuse, unless the training texts say otherwise

_FEWEST_OF_A_CLASS = 100


class Method(NamedTuple):
    """A way to train, with its defaults."""

    trainer: type[LinearTrainer | MarkovTrainer]
    tokenizer: Tokenizer
    order: int
    temperature: float  # the likeliest, before any held-out document is seen


# Chinese and Japanese are not cut into words for `linear`, whose pairs of characters cover them.
METHODS = {
    "linear": Method(LinearTrainer, Tokenizer("words", punctuation=True, segment=False), 2, 0.25),
    "markov": Method(MarkovTrainer, Tokenizer("words"), 1, 1.0),
}


def train(
    texts: Texts,
    labelling: Labelling,
    method: str = "linear",
    *,
    tokenizer: str | Tokenizer | None = None,
    order: int | None = None,
    false_positive_rate: float | None = None,
    positive: Label | None = None,
    any_labels: bool = False,
    class_weight: str | Mapping[Any, float] | None = None,
    open_set: bool | None = None,
    unmask: bool = True,
    threads: int | None = None,
) -> State:
    """Fit a scorer to all the texts, and calibrate it on the scores of held-out folds."""
    usual = METHODS[check_choice("method", method, METHODS)]
    ngrams = NgramVocabulary.empty(
        usual.tokenizer if tokenizer is None else Tokenizer.of(tokenizer),
        usual.order if order is None else check_whole("order", order, 1, LONGEST_NGRAM),
    )
    _check_task(labelling, method, any_labels, open_set)
    levels, clues = add_ngrams(ngrams, texts, labelling, bool(unmask), threads)
    labelling.check_trainable()
    caught = _class_to_catch(labelling, positive, false_positive_rate)
    favour = _favour(labelling, class_weight)
    trainer = usual.trainer(ngrams, levels, clues, labelling)
    del levels
    folds = _calibration_folds(labelling, trainer.calibration_size, false_positive_rate)

    def work(held: I64 | None) -> Scorer | F64:
        return trainer.fit() if held is None else trainer.held_out_scores(held)

    scorer, *scored = imap(work, [None, *folds], threads)
    assert not isinstance(scorer, np.ndarray)
    width, held = len(labelling.labels), np.concatenate([np.zeros(0, np.int64), *folds])
    scores = np.concatenate([np.zeros((0, width)), *map(np.asarray, scored)])
    calibration, threshold = _calibrate(labelling, held, scores, usual.temperature)
    if open_set is None:
        open_set = method == "linear" and width >= FEWEST_OPEN_CLASSES and threshold is None
    calibration = replace(
        calibration,
        biases=calibration.biases + favour,
        priors=calibration.priors + favour,
        open_set=bool(open_set),
    )
    if false_positive_rate is not None and caught is not None:
        negatives = calibration.evidence(scores[labelling.classes[held] != caught])
        threshold = threshold_for(log_odds(caught, negatives), false_positive_rate)
    elif caught is not None and class_weight is None and method == "linear":
        threshold = _threshold_for_rarity(log_odds(caught, calibration.priors[None])[0])
    abuses = np.array([key(label) in ABUSES for label in labelling.labels])
    if isinstance(scorer, Linear) and unmask and abuses.any() and not abuses.all():
        scorer = suspicious(scorer, abuses * SUSPICION * calibration.temperature)
    return State(labelling.labels, scorer, calibration, caught, threshold, bool(unmask))


def cross_validate(
    texts: Texts, labelling: Labelling, folds: int, options: dict[str, Any]
) -> Evaluation | MultilabelEvaluation:
    """Label each fold with a classifier trained, and calibrated, on the other folds."""
    documents = Strings.concatenate([batch.texts for batch in batches(texts)])
    labelling.check_matches(len(documents))
    labelling.check_trainable()
    parts = _folds(labelling, check_whole("folds", folds, 2))
    if not parts:
        raise TextbitsError("Cross-validation needs two texts of a class. Add more texts.")
    tested = np.concatenate(parts)
    if alone := np.count_nonzero(labelling.weights) - len(tested):
        note(f"{alone:,} of the texts are alone in their class: trained on, but not tested.")
    positive = options.get("positive")
    if len(labelling.labels) == 2 and not labelling.multilabel:
        # Settled once, or the folds could disagree on the rarer class.
        positive = labelling.labels[positive_class(labelling.labels, labelling.sizes(), positive)]
        options = options | {"positive": positive}
    predicted, odds = [], []
    for held in parts:
        others = take(documents, np.delete(np.arange(len(documents)), held))
        state = train(Batched(numbered(in_batches(others))), labelling.without(held), **options)
        bits = np.concatenate(list(map(state.evidence, in_batches(take(documents, held)))))
        predicted.append(state.decide(bits))
        odds.append(bits[:, 0] if state.positive is None else log_odds(state.positive, bits))
    if labelling.multilabel:
        truth = labelling.members(np.arange(len(labelling.labels)))[tested]
        return MultilabelEvaluation(labelling.labels, truth, np.concatenate(predicted))
    outcome = np.concatenate(predicted), positive, np.concatenate(odds)
    return Evaluation(labelling.labels, labelling.classes[tested], *outcome)


def add_ngrams(
    ngrams: NgramVocabulary, texts: Texts, labelling: Labelling, unmask: bool, threads: int | None
) -> tuple[list[Rows], tuple[Strings, Rows]]:
    """Number the texts' n-grams and clues as they first occur, provided that each has its label.

    That order depends on no thread or batch, and is quicker than sorting the symbols.
    """
    known, clues = ngrams.levels[0].table(), Vocabulary()

    def encode(encoder: Encoder, batch: Batch) -> tuple[Rows, Strings, Strings, I64]:
        seen, reading = len(encoder.symbols), read(batch.texts, unmask)
        rows = encoder.encode(reading.texts)
        fresh = encoder.symbols.slice(seen, len(encoder.symbols))
        return rows, fresh, reading.clues, reading.clue_offsets

    def add_symbols(result: tuple[Rows, Strings, Strings, I64]) -> tuple[Rows, Rows]:
        rows, fresh, own_clues, offsets = result
        known.add(fresh)
        return rows, Rows(clues.add(own_clues), offsets)

    def union(parts: list[Strings]) -> tuple[Strings, list[I32]]:
        return known.strings, list(map(known.find, parts))

    found = encode_all(
        ngrams.tokenizer.encoder, encode, texts, threads=threads, in_order=add_symbols, union=union
    )
    symbols = stack([result[0] for result in found.results], found.new_ids, threads)
    labelling.check_matches(len(symbols))
    owned = stack([cast(Rows, result[1]) for result in found.results])
    return ngrams.add(symbols), (clues.strings, owned)


def _check_task(labelling: Labelling, method: str, any_labels: bool, open_set: bool | None) -> None:
    if not any_labels:
        check_categories(labelling.labels)
    if len(labelling.labels) > MOST_CLASSES:
        raise TextbitsError(
            f"There are {len(labelling.labels):,} distinct labels, and the limit is "
            f"{MOST_CLASSES:,}. Check that the labels are not ids or the texts themselves."
        )
    linear_only = {
        "Several labels per text need": labelling.multilabel,
        "`sample_weight` needs": labelling.given_weights is not None,
        "`open_set=True` needs": open_set,
    }
    for what, asked in linear_only.items():
        if asked and method != "linear":
            raise UsageError(f"{what} the linear method. Leave `method` out.")
    if open_set and labelling.multilabel:
        raise UsageError("With lists of labels, a text may get none already. Leave `open_set` out.")


def _folds(labelling: Labelling, folds: int) -> list[I64]:
    counted = np.flatnonzero(labelling.weights)
    classes = np.zeros(len(labelling), np.int32) if labelling.multilabel else labelling.classes
    return [counted[fold] for fold in stratified_folds(classes[counted], folds)]


def _calibration_folds(labelling: Labelling, enough: int, rate: float | None) -> list[I64]:
    """Three folds; of a large collection only one, unless it would hardly hold a rare class."""
    if rate is not None:  # a threshold lies far out in the tail, so every negative counts
        return _folds(labelling, 5)
    rare = len(labelling.labels) == 2 and labelling.sizes().min() < _FEWEST_OF_A_CLASS
    if len(labelling) < 3 * enough or rare:
        return _folds(labelling, 3)
    return _folds(labelling, len(labelling) // enough)[:1]


def _calibrate(
    labelling: Labelling, held: I64, scores: F64, usual: float
) -> tuple[Calibration, float | None]:
    """The calibration that fits the held-out scores and, for several labels, their threshold."""
    sizes, weights = labelling.sizes(), labelling.weights[held]
    if not labelling.multilabel:
        priors = np.log2(sizes / sizes.sum())
        return Calibration.fit(scores, labelling.classes[held], usual, priors, weights), None
    odds = np.log2((sizes + 0.5) / (np.maximum(labelling.weights.sum() - sizes, 0) + 0.5))
    members = labelling.members(np.arange(len(sizes)))[held]
    calibration = Calibration.fit_labels(scores, members, weights, usual, odds)
    return calibration, best_threshold(calibration.evidence(scores), members)


def _threshold_for_rarity(prior_odds: float) -> float | None:
    """A class that is outnumbered more than MOST_ODDS times is judged as if it were not."""
    excess = abs(prior_odds) - math.log2(MOST_ODDS)
    return math.copysign(excess, prior_odds) if excess > 0 else None


def _favour(labelling: Labelling, class_weight: object) -> F64:
    """log2 of each class's weight. Errors that cost k times as much call for k times the odds."""
    sizes = np.maximum(labelling.sizes(), 1e-9)
    if class_weight is None:
        return np.zeros(len(sizes))
    if not isinstance(class_weight, Mapping):
        if not isinstance(class_weight, str) or class_weight != "balanced":
            raise UsageError('`class_weight` must be "balanced", or give labels their weights.')
        others = np.maximum(len(labelling) - sizes, 1) if labelling.multilabel else sizes.mean()
        return np.asarray(np.log2(others / sizes))
    favour = np.zeros(len(sizes))
    for label, weight in class_weight.items():
        weight = check_number(f"The weight of {label!r}", weight, 1e-9, 1e9)
        favour[class_of(label, labelling.labels)] = math.log2(weight)
    return favour


def _class_to_catch(labelling: Labelling, positive: Label | None, rate: float | None) -> int | None:
    if positive is None and rate is None and (labelling.multilabel or len(labelling.labels) > 2):
        return None
    if labelling.multilabel:
        raise UsageError("A positive class and a false-positive rate need one label per text.")
    if len(labelling.labels) > 2:
        raise UsageError(
            "A positive class and a false-positive rate need two classes, and there are "
            f"{len(labelling.labels):,}. Leave them out, or merge the other classes into one."
        )
    caught = positive_class(labelling.labels, labelling.sizes(), positive)
    if rate is not None:
        needed = max(math.ceil(1 / check_rate(rate) - 1e-9) - 1, 2)
        if (found := np.count_nonzero(labelling.weights[labelling.classes != caught])) < needed:
            raise TextbitsError(
                f"A false-positive rate of {rate:g} can be measured only on {needed:,} or more "
                f"texts labelled {labelling.labels[1 - caught]!r}, and there are {found:,}. "
                "Add texts, or allow a higher rate."
            )
    return caught
