"""Correcting a linear model: the smallest change that gives some texts their labels, with a lead.

These are passive-aggressive updates. A text's step for a class is spread over its n-grams, each at
the rate 1 / (1 + document frequency). So the change falls on what is peculiar to the text, and the
weights of common words, on which other texts depend, hardly move. A clue that training
did not see, such as a new sender, counts as a new word; any other clue does not move.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xxhash

from textbits.core.arrays import F32, F64, I32, I64, U64, Bools, steps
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
_PRESENCE = 2.0**-14  # the squared scale of a corrected n-gram, which only marks it as known


class _Level(NamedTuple):
    """Some texts' n-grams of one length, or their clues, and how far each one's weights move."""

    rows: Rows  # indices in `ids`
    ids: I64
    rates: F32
    change: F64  # a column per class

    def frequencies(self, start: int, stop: int) -> tuple[I32, F32]:
        """The distinct n-grams of a few texts, and a row of their values per text."""
        rows = self.rows.slice(start, stop)
        held, which = np.unique(rows.ids, return_inverse=True)
        counts = counted(Rows(which.astype(np.int32), rows.offsets), len(held))
        values = np.zeros((stop - start, len(held)), np.float32)
        owners = np.repeat(np.arange(stop - start), counts.lengths)
        values[owners, counts.ids] = TERM_FREQUENCY[counts.counts]
        return held, values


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
    each = (texts.slice(i, i + 1).data.tobytes() for i in range(len(texts)))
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
    scores, norms, known = scorer.margins(reading)
    for start, stop in _parts(texts):
        part = slice(start, stop)
        blocks = [(level, *level.frequencies(start, stop)) for level in levels]
        if members is not None:
            # gram[i, j] is how far a step of 1 by text j moves the margin of text i.
            gram = sum((f * level.rates[held]) @ f.T for level, held, f in blocks) / norms[part]
            moved = sum(f @ level.change[held] for level, held, f in blocks) / norms[part]
            without = scores[part] + moved - gram @ old[part]
            is_known = known[part, 0] & ~old[part].any(axis=1)
            new[part] = _solve(state, without, gram, members[part], is_known)
        for level, held, f in blocks:
            level.change[held] += (f * level.rates[held]).T @ (new[part] - old[part])
    if members is not None:
        rows, classes = np.nonzero((new != 0) | members)
        added = keys[rows], classes, new[rows, classes]
        ledger = Ledger._make(map(np.append, ledger, added))
    if np.array_equal(new, old):
        return replace(state, scorer=replace(scorer, ledger=ledger))
    pairs = zip(weights_of(scorer.extra), levels, [*ngrams.levels, clues], strict=True)
    merged = [_merged(weights, level, len(names)) for weights, level, names in pairs]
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
        found.append(_level(rows, rates, scorer.extra.width))
    return found


def _clue_level(scorer: Corrected, clues: LazyVocabulary, reading: Reading) -> _Level:
    """The texts' clues, which are added to `clues`."""
    rows = Rows(clues.table().add(reading.clues), reading.clue_offsets)
    return _level(
        rows, scorer.trained.clues.names.find(reading.clues) == ABSENT, scorer.extra.width
    )


def _level(rows: Rows, rates: F64 | Bools, width: int) -> _Level:
    """`rates` has a value for each of the rows' ids."""
    ids, first, which = np.unique(rows.ids, return_index=True, return_inverse=True)
    indices, change = Rows(which.astype(np.int32), rows.offsets), np.zeros((len(ids), width))
    return _Level(indices, ids.astype(np.int64), rates[first].astype(np.float32), change)


def _solve(state: State, scores: F64, gram: F64, members: Bools, known: Bools) -> F64:
    """Steps for one text after another, until none is short of its lead."""
    found, calibration = np.zeros_like(scores), state.calibration
    able = np.flatnonzero(gram.diagonal() > 0)
    # A text with no known feature is judged by the priors, so it takes a step in any case.
    found[able] = members[able] * ~known[able, None] * 1e-3
    scores = scores + gram @ found
    for _ in range(_MOST_EPOCHS):
        settled = True
        for i in able:
            moves = _moves(state, scores[i], members[i])
            if np.abs(moves).max() > _SLACK * calibration.temperature:
                found[i] += moves / gram[i, i]
                scores += np.outer(gram[:, i], moves / gram[i, i])
                settled = False
        if settled:
            break
    return found


def _moves(state: State, scores: F64, members: Bools) -> F64:
    """The least change of one text's margins that gives its classes their lead."""
    temperature = state.calibration.temperature
    bits = scores / temperature + state.calibration.biases
    if state.calibration.multilabel:
        signs = np.where(members, 1.0, -1.0)
        short = LEAD / 2 - signs * (bits - (state.threshold or 0.0))
        return np.asarray(signs * np.maximum(short, 0) * temperature)
    own, lead = members.argmax(), LEAD
    if state.threshold is not None:
        lead += max(state.threshold if own == state.positive else -state.threshold, 0)
    # The class rises by as much as its rivals fall in all, as in a projection onto a simplex.
    short = np.where(members, 0, lead + bits - bits[own])
    rise = max((np.sort(short)[::-1].cumsum() / np.arange(2, len(short) + 2)).max(), 0)
    if state.calibration.open_set:
        rise = max(rise, (1 - scores[own]) / temperature)
    return np.where(members, rise, -np.maximum(short - rise, 0)) * temperature


def _merged(weights: Weights, level: _Level, features: int) -> Weights:
    """The weights plus the level's change, less those that cancel."""
    width, (rows, columns) = level.change.shape[1], np.nonzero(level.change)
    cells, added = level.ids[rows] * width + columns, level.change[rows, columns]
    old = np.repeat(np.arange(len(weights.table)) * width, np.diff(weights.offsets))
    old += weights.columns
    places = old.searchsorted(cells)
    present = np.append(old, -1)[places] == cells
    values = weights.values.copy()
    total = values[places[present]] + added[present]
    values[places[present]] = total * (np.abs(total) > 1e-4 * np.abs(added[present]))
    cells = np.insert(old, places[~present], cells[~present])
    values = np.insert(values, places[~present], added[~present])
    rows, columns = np.divmod(cells[values != 0], width)
    lengths = np.bincount(rows, minlength=features)
    return Weights.sparse(_PRESENCE * (lengths > 0), lengths, columns, values[values != 0])
