"""From texts to verdicts: clean, scan, choose the script, then the language."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, U32, Grid, Out, largest
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather, take
from textbits.core.strings import Strings
from textbits.models.detector.folding import rules
from textbits.models.detector.layout import (
    EXCLUDED,
    FIRST_LANE,
    LANGUAGE,
    PRIOR,
    SCRIPT,
    WIDEST_SHELF,
    WIDTH,
    Model,
)
from textbits.models.detector.noise import SAMPLE_BYTES, blank, may_hold_noise, thin
from textbits.models.detector.pricing import LONGEST_WORD, PADDING, Tables
from textbits.models.detector.scripts import SCRIPT_COUNT, script_at, vote
from textbits.models.detector.weighing import SETTLED, Words, decide, glance, lowest, weigh
from textbits.tokens.normalise import normalise
from textbits.tokens.scanner import UNSTABLE, scan_words

UNDETERMINED = -1  # in place of a lane
_NEEDS_NORMALISING = -2
_NORMALISED, _THOROUGH = 1, 2  # options of the kernel

_LONGEST = 2 * SAMPLE_BYTES  # bytes that the kernel reads of one text


class Verdicts(NamedTuple):
    """For each text, the winning lane or UNDETERMINED, and the confidence."""

    lanes: I64
    confidence: F64


class _Scratch(threading.local):
    """A thread's working memory, kept between calls so that a short text costs no allocation."""

    def __init__(self, lanes: int) -> None:
        self.sums = np.zeros((2, lanes + WIDEST_SHELF), np.int32)
        text = np.zeros((2, 2 * _LONGEST + PADDING), np.uint8)
        self.arrays = text, np.zeros((6, _LONGEST + LONGEST_WORD), np.int64), self.sums
        data, bounds, verdict = np.zeros(_LONGEST, np.uint8), np.zeros(2, np.int64), np.zeros(2)
        self.single = data.data, bounds.data, verdict.data, (data, bounds, verdict, *self.arrays)


class Judge:
    """Runs a model over texts. `lanes` is always the model's, perhaps with other priors."""

    def __init__(self, model: Model) -> None:
        self.model, self._rules = model, rules()
        scanner = self._rules.table, self._rules.elisions
        self._fixed = (*scanner, model.directory, model.keys, model.rows)
        self._scratch = _Scratch(len(model.varieties))
        self._kernel: Callable[..., None] = _judge.compile()

    def many(self, texts: Strings, lanes: I32, options: int = 0) -> Verdicts:
        """The verdict on each text."""
        texts = _shortened(texts)
        out = np.empty(2 * len(texts))
        self._kernel(
            texts.data, texts.offsets, out, *self._scratch.arrays, *self._fixed, lanes, options
        )
        verdicts = Verdicts(out[::2].astype(np.int64), out[1::2].copy())
        again = np.flatnonzero(verdicts.lanes == _NEEDS_NORMALISING)
        if len(again):
            redone = self.many(self._normalised(take(texts, again)), lanes, options | _NORMALISED)
            verdicts.lanes[again], verdicts.confidence[again] = redone
        return verdicts

    def one(self, text: bytes, lanes: I32) -> tuple[int, float]:
        """The verdict on one text, with as little Python as can be."""
        size = len(text)
        if size <= _LONGEST:
            data, bounds, verdict, arrays = self._scratch.single
            data[:size], bounds[1] = text, size
            self._kernel(*arrays, *self._fixed, lanes, 0)
            if verdict[0] != _NEEDS_NORMALISING:
                return int(verdict[0]), verdict[1]
        verdicts = self.many(Strings.of_bytes([text]), lanes)
        return int(verdicts.lanes[0]), float(verdicts.confidence[0])

    def ranking(self, text: bytes, lanes: I32) -> Verdicts:
        """The verdict on one text, then the best lane of each other language with any chance."""
        winner, confidence = self.one(text, lanes)
        if winner == UNDETERMINED:
            return Verdicts(np.array([winner]), np.zeros(1))
        self.many(Strings.of_bytes([text]), lanes, _THOROUGH)
        script = self.model.script_lanes[self.model.script_of(winner)]
        odds, languages = (
            self._scratch.sums[0, : script.stop - script.start],
            lanes[LANGUAGE, script],
        )
        best: dict[int, int] = {lanes[LANGUAGE, winner]: winner}
        for lane in largest(odds, int(np.count_nonzero(odds))).tolist():
            best.setdefault(languages[lane], script.start + lane)
        others = np.array([odds[languages == language].sum() for language in best][1:], np.float64)
        # They stand to the winner as their odds do, within what its confidence leaves.
        others *= min(
            confidence / max(odds.sum() - others.sum(), 1), (1 - confidence) / max(others.sum(), 1)
        )
        shares = np.append(confidence, np.minimum(others, confidence))
        order = largest(shares, None)
        return Verdicts(np.array(list(best.values()))[order], shares[order])

    def _normalised(self, texts: Strings) -> Strings:
        rewritten = normalise(texts, self._rules)
        return rewritten.texts if rewritten else texts


def _shortened(texts: Strings) -> Strings:
    """The texts, with a sample in place of each that is too long to read whole."""
    if len(texts.data) <= _LONGEST or texts.lengths.max() <= _LONGEST:
        return texts
    long = np.flatnonzero(texts.lengths > _LONGEST).tolist()
    starts, ends = texts.offsets[:-1].copy(), texts.offsets[1:].copy()
    data = np.pad(texts.data, (0, _LONGEST * len(long)))
    for n, i in enumerate(long):
        text = data[starts[i] : ends[i]]
        blank(text)
        starts[i] = len(texts.data) + n * _LONGEST
        ends[i] = starts[i] + thin(text, data[starts[i] :])
    return gather(data, starts, ends)


@inline
def _shelves_of(script: int, directory: I64) -> slice:
    first = 0
    while first < len(directory) and directory[first, SCRIPT] < script:
        first += 1
    end = first
    while end < len(directory) and directory[end, SCRIPT] == script:
        end += 1
    return slice(first, end)


@inline
def _choose_script(votes: I64, tables: Tables) -> tuple[int, float]:
    """The script with most votes that a candidate is written in, and how likely it is right."""
    chosen, most, rival = 0, 0, 0
    for script in range(1, SCRIPT_COUNT):
        if votes[script] > most:
            for shelf in tables.directory[_shelves_of(script, tables.directory)]:
                if lowest(tables.lanes[PRIOR, shelf[FIRST_LANE] :], shelf[WIDTH]) < EXCLUDED:
                    chosen, most = script, votes[script]
    for script in range(1, SCRIPT_COUNT):
        rival = max(rival, votes[script] if script != chosen else 0)
    return chosen, 1 / (1 + (rival / max(most, 1)) ** 4)


@inline
def _verdict(
    text: U8, n: int, tables: Tables, work: I64, sums: I32, thorough: bool
) -> tuple[int, float]:
    """The lane and the confidence for `n` scanned words, whose offsets are `work[0]`."""
    offsets, starts, ends, scripts, votes = work[0], work[1], work[2], work[3], work[4]
    for script in range(SCRIPT_COUNT):
        votes[script] = 0
    for i in range(n):
        scripts[i] = script = script_at(text, offsets[i], offsets[i + 1])
        votes[at(script)] += vote(script, offsets[i + 1] - offsets[i])
    script, share = _choose_script(votes, tables)
    if not script:
        return UNDETERMINED, 0.0
    count = 0
    for i in range(n):
        starts[at(count)], ends[at(count)] = offsets[i], offsets[i + 1]
        count += scripts[i] == script
    words, shelves = (
        Words(text, starts, ends, count),
        tables.directory[_shelves_of(script, tables.directory)],
    )
    first = shelves[0, FIRST_LANE]
    if len(shelves) == 1 and count > 2 and not thorough:
        lane = glance(words, tables, shelves[0], work[3], work[4], sums[0])
        if lane >= 0:
            return first + lane, SETTLED * share
    fit = weigh(words, tables, shelves, work[3], sums[1], sums[0])
    if 4 * fit.size < offsets[n] and fit.size < 2 + 4 * fit.words:  # scraps of a hash or a code
        return UNDETERMINED, 0.0
    width = shelves[-1, FIRST_LANE] + shelves[-1, WIDTH] - first
    lane, confidence = decide(tables, first, width, fit, sums[0])
    return first + lane, confidence * share


@kernel
def _judge(
    data: U8,
    documents: I64,
    out: Out[F64],
    buffers: Out[Grid[U8]],
    work: Out[Grid[I64]],
    sums: Out[Grid[I32]],
    table: U32,
    elisions: I64,
    directory: Grid[I64],
    keys: U32,
    rows: U8,
    lanes: Grid[I32],
    options: int,
) -> None:
    """Write each document's lane and confidence to `out`, in turn."""
    tables, copy, text = Tables(directory, keys, rows, lanes), buffers[0], buffers[1]
    bounds, firsts, no_spans = work[5, :2], work[5, 2:4], work[5, :0]
    for d in range(len(documents) - 1):
        source = data[documents[d] : documents[d + 1]]
        bounds[1] = size = len(source)
        if may_hold_noise(source, 0, size):
            for i in range(size):
                copy[at(i)] = source[at(i)]
            blank(copy[:size])
            source = copy[:size]
        flags = scan_words(
            source, bounds, table, elisions, text, work[0], firsts, no_spans, no_spans
        )
        if flags & UNSTABLE and not options & _NORMALISED:
            out[2 * d] = _NEEDS_NORMALISING
        else:
            thorough = options & _THOROUGH != 0
            out[2 * d], out[2 * d + 1] = _verdict(text, firsts[1], tables, work, sums, thorough)
