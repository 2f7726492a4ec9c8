"""Correcting a linear model: the smallest change that gives some texts their labels, with a lead.

These are passive-aggressive updates. A text's step for a class is spread over its n-grams, each at
the rate 1 / (1 + document frequency). So the change falls on what is peculiar to the text, and the
weights of common words, on which other texts depend, hardly move. A clue that training
did not see, such as a new sender, counts as a new word; any other clue does not move.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xxhash

from textbits.core.arrays import F64, I32, I64, U64, Bools, Grid, Out, offsets_of, steps
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.counts.ngram_rows import PADDING
from textbits.models.classifier.corrected import Corrected, Ledger, extra_weights, weights_of
from textbits.models.classifier.features import LazyVocabulary, NgramVocabulary
from textbits.models.classifier.reading import Reading, read
from textbits.models.classifier.state import State
from textbits.models.classifier.tables import TERM_FREQUENCY, counted
from textbits.models.classifier.weights import Weights
from textbits.tokens.vocabulary import ABSENT

LEAD = 5.0  # bits over every rival: 97% against one

_TEXTS_AT_ONCE, _BYTES_AT_ONCE = 64, 1 << 17  # whose steps are solved together
_CELLS = 1 << 26  # bytes of text times classes, for which the weights are rebuilt once
_MOST_ROUNDS, _MOST_EPOCHS = 3, 100
_SLACK = 0.05  # bits
_FIRST_STEP = 1e-3
_PRESENCE = 2.0**-14  # the squared scale of a corrected n-gram, which only marks it as known


class _Level(NamedTuple):
    """Some texts' n-grams of one length, or their clues, and how fast each one's weights move."""

    rows: Rows  # counted, of indices in `ids`
    ids: I64
    rates: F64


class _Vectors(NamedTuple):
    """The texts' features of all levels, as a sparse matrix, and each feature's rate."""

    ids: I32
    offsets: I64
    values: F64
    rates: F64


class _Goal(NamedTuple):
    """What each text needs: its classes, and their lead. All is in margins, not in bits."""

    members: Grid[Bools]
    leads: F64
    biases: F64
    least: float  # the lowest margin that a text's own class may have
    slack: float  # a smaller move is not made
    multilabel: bool


def correct(state: State, texts: Strings, members: Bools) -> State:
    """The state in which each text has the classes of its row. It replaces earlier corrections."""
    pending = latest = last_of_each(keys_of(texts))
    for _ in range(_MOST_ROUNDS * bool(len(texts))):
        some, wanted = take(texts, pending), members[pending]
        for start, stop in _runs(state, some):
            state = _change(state, some.slice(start, stop), wanted[start:stop])
        if len(_parts(some)) == 1 and pending is latest:
            break
        # A later part may have undone an earlier one.
        given = state.members(state.evidence(take(texts, latest)))
        pending = latest[(given != members[latest]).any(axis=1)]
        if not len(pending):
            break
    return state


def retract(state: State, texts: Strings) -> State:
    """The state without the corrections that these texts brought."""
    texts = take(texts, last_of_each(keys_of(texts)))
    for start, stop in _runs(state, texts):
        state = _change(state, texts.slice(start, stop), None)
    return state


def keys_of(texts: Strings) -> U64:
    """A hash of each text, with its clues."""
    raw = texts.data.data
    each = (raw[start:end] for start, end in pairwise(texts.offsets.tolist()))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, each), np.uint64, len(texts))


def last_of_each(keys: U64) -> I64:
    """Where each key last stands, in order. A text that comes twice has its last labels."""
    return np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])


def ledger_steps(ledger: Ledger, keys: U64, width: int) -> tuple[F64, Bools, Bools]:
    """For distinct keys: each one's steps and own classes, and the ledger's entries for them."""
    order = keys.argsort()
    rows = order[keys.searchsorted(ledger.keys, sorter=order).clip(max=len(keys) - 1)]
    entries = keys[rows] == ledger.keys
    cells, found = (rows[entries], ledger.classes[entries]), np.zeros((len(keys), width))
    own = np.zeros(found.shape, bool)
    found[cells], own[cells] = ledger.steps[entries], ledger.steps[entries] >= 0
    return found, own, entries


def with_classes(scorer: Corrected, columns: I64, width: int) -> Corrected:
    """The same scorer among `width` classes, in which its class `k` becomes `columns[k]`."""
    extra, ledger = scorer.extra, scorer.ledger
    weights = [w._replace(columns=columns[w.columns].astype(np.uint16)) for w in weights_of(extra)]
    return Corrected(
        scorer.trained,
        columns[scorer.columns],
        extra_weights(extra.ngrams, extra.clues.names, weights, width, extra.median_squared_norm),
        ledger._replace(classes=columns[ledger.classes]),
    )


def _runs(state: State, texts: Strings) -> list[tuple[int, int]]:
    size = max(_CELLS // len(state.labels), _BYTES_AT_ONCE)
    return list(steps(texts.offsets, size, size // 8))


def _parts(texts: Strings) -> list[tuple[int, int]]:
    return list(steps(texts.offsets, _BYTES_AT_ONCE, _TEXTS_AT_ONCE))


def _change(state: State, texts: Strings, members: Bools | None) -> State:
    """Replace the steps of some distinct texts: by those that they need, or with None by none."""
    scorer = state.scorer
    assert isinstance(scorer, Corrected)
    reading, keys, width = read(texts, state.unmask), keys_of(texts), len(state.labels)
    old, _, listed = ledger_steps(scorer.ledger, keys, width)
    ngrams, clues = scorer.extra.ngrams.copy(), LazyVocabulary(scorer.extra.clues.names.strings)
    levels = [*_levels(scorer, ngrams, reading.texts), _clue_level(scorer, clues, reading)]
    new, ledger = np.zeros_like(old), scorer.ledger.where(~listed)
    vectors = _joined(levels)
    change = np.zeros((len(vectors.rates), width))
    if members is None:
        _add_steps(vectors, -old, 0, len(texts), change)
    else:
        scores, norms, known = scorer.margins(reading)
        # A text with no known feature is judged by the priors, so it takes a step in any case.
        unknown = ~known[:, 0] | old.any(axis=1)
        able = np.diff(offsets_of(vectors.rates[vectors.ids] > 0)[vectors.offsets]) > 0
        new += members * (unknown & able)[:, None] * _FIRST_STEP
        first, goal, scratch = new - old, _goal(state, members), np.empty(width)
        for part in _parts(texts):
            _add_steps(vectors, first, *part, change)
            for _ in range(_MOST_EPOCHS):
                if not _sweep(vectors, goal, scores, norms[:, 0], *part, new, change, scratch):
                    break
        rows, classes = np.nonzero((new != 0) | members)
        added = keys[rows], classes, new[rows, classes]
        ledger = Ledger._make(map(np.append, ledger, added))
    if np.array_equal(new, old):
        return replace(state, scorer=replace(scorer, ledger=ledger))
    changes = np.split(change, np.cumsum([len(level.ids) for level in levels[:-1]]))
    sizes = map(len, [*ngrams.levels, clues])
    merged = list(map(_merged, weights_of(scorer.extra), levels, changes, sizes))
    kept = [np.diff(weights.offsets) > 0 for weights in merged]
    for m in range(1, ngrams.order):
        kept[0][ngrams.grams(m)[kept[m]]] = True
    kept[0][PADDING] = True
    if not all(map(np.all, kept)):  # a word that is taken back must not stay in the saved file
        ngrams = ngrams.keep(kept[:-1])
        clues = LazyVocabulary(take(clues.strings, np.flatnonzero(kept[-1])))
        merged = [
            w._replace(table=w.table[mask], offsets=w.offsets[np.append(mask, True)])
            for w, mask in zip(merged, kept, strict=True)
        ]
    extra = extra_weights(ngrams, clues, merged, width, scorer.extra.median_squared_norm)
    return replace(state, scorer=replace(scorer, extra=extra, ledger=ledger))


def _levels(scorer: Corrected, ngrams: NgramVocabulary, texts: Strings) -> list[_Level]:
    """The texts' n-grams, which are added to `ngrams`."""
    encoder = ngrams.tokenizer.encoder()
    words = encoder.encode(texts)
    ours = ngrams.levels[0].table().add(encoder.symbols)[words.ids]
    theirs = scorer.ngrams.levels[0].find(encoder.symbols)[words.ids]
    found: list[_Level] = []
    for rows, trained, frequency in zip(
        ngrams.add(Rows(ours, words.offsets)),
        scorer.ngrams.find(Rows(theirs, words.offsets)),
        scorer.trained.document_frequency,
        strict=True,
    ):
        rates, seen = np.ones(len(rows.ids)), trained.ids >= 0
        rates[seen] = 1 / (1.0 + frequency[trained.ids[seen]])
        if not found:
            rates[rows.ids == PADDING] = 0
        found.append(_level(rows, rates))
    return found


def _clue_level(scorer: Corrected, clues: LazyVocabulary, reading: Reading) -> _Level:
    """The texts' clues, which are added to `clues`."""
    rows = Rows(clues.table().add(reading.clues), reading.clue_offsets)
    return _level(rows, scorer.trained.clues.names.find(reading.clues) == ABSENT)


def _level(rows: Rows, rates: F64 | Bools) -> _Level:
    """`rates` has a value for each of the rows' ids."""
    present = np.bincount(rows.ids) > 0
    ids, which = np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[rows.ids]
    own = np.empty(len(ids))
    own[which] = rates
    return _Level(counted(Rows(which, rows.offsets), len(ids)), ids, own)


def _joined(levels: list[_Level]) -> _Vectors:
    """Number the features of one level after another."""
    offsets = np.sum([level.rows.offsets for level in levels], axis=0)
    ids, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
    free, first = offsets[:-1].copy(), 0
    for rows, own, _ in levels:
        places = np.repeat(free - rows.offsets[:-1], rows.lengths) + np.arange(len(rows.ids))
        ids[places], values[places] = rows.ids + first, TERM_FREQUENCY[rows.counts]
        free, first = free + rows.lengths, first + len(own)
    return _Vectors(ids, offsets, values, np.concatenate([level.rates for level in levels]))


def _goal(state: State, members: Bools) -> _Goal:
    calibration, threshold = state.calibration, state.threshold or 0.0
    leads, biases = np.full(len(members), LEAD), calibration.biases
    if calibration.multilabel:
        leads, biases = leads / 2, biases - threshold
    elif threshold:
        leads += np.where(members[:, state.positive], threshold, -threshold).clip(0)
    scale, least = calibration.temperature, 1.0 if calibration.open_set else -np.inf
    return _Goal(
        members, leads * scale, biases * scale, least, _SLACK * scale, calibration.multilabel
    )


def _merged(weights: Weights, level: _Level, change: F64, features: int) -> Weights:
    """The weights plus the level's change, less those that cancel."""
    width, (rows, columns) = change.shape[1], np.nonzero(change)
    cells, added = level.ids[rows] * width + columns, change[rows, columns]
    old = np.repeat(np.arange(len(weights.table)) * width, np.diff(weights.offsets))
    old += weights.columns
    places = old.searchsorted(cells)
    present = np.append(old, -1)[places] == cells
    values = weights.values.copy()
    total = values[places[present]] + added[present]
    # Rounding is that of the largest value that a weight has had, so it may exceed a small step's.
    noise = np.maximum(1e-4 * np.abs(added), 1e-5 * level.rates[rows])
    values[places[present]] = total * (np.abs(total) > noise[present])
    cells = np.insert(old, places[~present], cells[~present])
    values = np.insert(values, places[~present], added[~present])
    rows, columns = np.divmod(cells[values != 0], width)
    lengths = np.bincount(rows, minlength=features)
    return Weights.sparse(_PRESENCE * (lengths > 0), lengths, columns, values[values != 0])


@kernel
def _add_steps(
    vectors: _Vectors, steps: Grid[F64], start: int, stop: int, change: Out[Grid[F64]]
) -> None:
    for text in range(start, stop):
        for k in range(change.shape[1]):
            _spread(vectors, text, k, steps[text, k], change)


@kernel
def _sweep(
    vectors: _Vectors,
    goal: _Goal,
    scores: Grid[F64],
    norms: F64,
    start: int,
    stop: int,
    steps: Out[Grid[F64]],
    change: Out[Grid[F64]],
    margins: Out[F64],
) -> int:
    """Give one text after another the steps that it is short of. Return how many took any."""
    moved = 0
    for text in range(start, stop):
        reach = 0.0  # how far a step of 1 moves the text's own margin
        for k in range(len(margins)):
            margins[k] = scores[text, k]
        for i in range(vectors.offsets[text], vectors.offsets[text + 1]):
            feature, value = at(vectors.ids[at(i)]), vectors.values[at(i)] / norms[text]
            reach += value * vectors.values[at(i)] * vectors.rates[feature]
            for k in range(len(margins)):
                margins[k] += value * change[feature, k]
        if reach > 0 and _into_moves(goal, text, margins) > goal.slack:
            moved += 1
            for k in range(len(margins)):
                steps[text, k] += margins[k] / reach
                _spread(vectors, text, k, margins[k] / reach, change)
    return moved


@inline
def _spread(vectors: _Vectors, text: int, k: int, step: float, change: F64) -> None:
    """Spread a text's step for class `k` over its features."""
    if step != 0:
        for i in range(vectors.offsets[text], vectors.offsets[text + 1]):
            feature = at(vectors.ids[at(i)])
            change[feature, k] += step * vectors.values[at(i)] * vectors.rates[feature]


@inline
def _into_moves(goal: _Goal, text: int, margins: F64) -> float:
    """Replace a text's margins by their least change that meets the goal; return the largest."""
    lead, width, own, rise = goal.leads[text], len(margins), 0, 0.0
    if goal.multilabel:
        for k in range(width):
            sign = 1.0 if goal.members[text, k] else -1.0
            short = max(lead - sign * (margins[k] + goal.biases[k]), 0.0)
            margins[k], rise = sign * short, max(rise, short)
        return rise
    for k in range(width):
        own = k if goal.members[text, k] else own
    least, bar = goal.least - margins[own], margins[own] + goal.biases[own] - lead
    for k in range(width):
        margins[k] = 0.0 if k == own else margins[k] + goal.biases[k] - bar
    # The class rises by as much as its rivals fall in all. This is a projection onto a simplex,
    # by Michelot's method: rivals that the rise leaves behind drop out, until none does.
    before = -1.0
    while rise > before:
        total, rivals = 0.0, 0
        for k in range(width):
            if margins[k] > rise:
                total, rivals = total + margins[k], rivals + 1
        before, rise = rise, max(rise, total / (rivals + 1))
    rise = max(rise, least)
    for k in range(width):
        margins[k] = rise if k == own else min(rise - margins[k], 0.0)
    return rise
