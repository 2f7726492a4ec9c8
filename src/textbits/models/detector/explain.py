"""One text word by word: the explanation of its language, and the spans of a mixed text."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, Grid, Out
from textbits.core.display import Part, printable
from textbits.core.jit import kernel
from textbits.core.masks import padded
from textbits.core.string_ops import gather, take
from textbits.core.strings import Strings
from textbits.core.table import Column, Table
from textbits.models.detector.model import BIT, PRIOR
from textbits.models.detector.predict import Predictions, Predictor
from textbits.models.detector.prepare import FILLERS, cleaned, prepare, rules
from textbits.models.detector.reread import Reread, Tokens, reread
from textbits.models.detector.scripts import HAN, SCRIPTS, votes_of
from textbits.models.detector.shares import PER_FOREIGN_VOTE
from textbits.models.detector.text_score import FREQUENT, UNDETERMINED, add_excess_by_word
from textbits.models.detector.word_cost import hashes_and_scripts, word_costs
from textbits.tokens.scanner import character_places, scan
from textbits.tokens.vocabulary import Vocabulary

_SWITCH = 12 * BIT  # what a change of language costs, besides the new language's prior
_AT_PUNCTUATION = 4 * BIT  # it costs so much less where more than a space lies between two words
_BLOCK = 2048  # words whose costs are held at once
_PIECE = 1 << 20  # bytes of a long text whose spans are found at once
_WINDOW = 12  # words: a long text's candidates are the languages of its runs of so many


class Explanation(Table):
    """One row per word in the answer's script: `word`, `bits`, `evidence`, `start`, `end`.

    `bits` is the word's cost in `language`, and `evidence` the bits by which it favours that over
    `runner_up`. With `prior`, the bits of head start, the evidence adds up to the `margin`.
    """

    def __init__(
        self, columns: Mapping[str, Column], language: str, runner_up: str | None, prior: float
    ) -> None:
        super().__init__(columns)
        self.language, self.runner_up, self.prior = language, runner_up, prior

    @property
    def margin(self) -> float:
        """The bits by which the language beats the runner-up."""
        return self.prior + float(sum(self.columns["evidence"]))

    @property
    def headline(self) -> str:
        """The answer in one line."""
        if self.runner_up is None:
            return printable(f"{self.language}, with no runner-up")
        return printable(
            f"{self.language}, {self.margin:g} bits ahead of {self.runner_up} "
            f"({self.prior:g} of them before any word)"
        )

    def _parts(self) -> list[Part]:
        return [self.headline, *super()._parts()]


class _Words(NamedTuple):
    """A text's words, without numbers and noise; their scripts, discounts and spans in bytes."""

    words: Strings
    scripts: U8
    discounts: I64
    starts: I64
    ends: I64


def explain(predictor: Predictor, text: bytes) -> Explanation:
    """Why the text's language beats the next best."""
    model, source = predictor.model, Strings.one(text)
    winner, *rivals = predictor.rank(text)[0].tolist()
    rival = rivals[0] if rivals else winner
    script, words = model.script_of(winner), _read_words(predictor, source)
    own, other = np.array([winner, rival]) - model.script_columns[script].start
    indices = np.flatnonzero((words.scripts == SCRIPTS.index(script)) & (winner != UNDETERMINED))
    blocks = [
        np.stack([costs[:, own], excess[:, own], excess[:, other], cheapest])
        for _, costs, excess, cheapest in _score_words(predictor, words.words, indices, script)
    ]
    costs, for_own, for_other, cheapest = np.hstack([np.empty((4, 0), np.int64), *blocks])
    evidence = (for_other >> words.discounts[indices]) - (for_own >> words.discounts[indices])
    scored = predictor.scores(text)
    if scored.fit.second_look:
        evidence[cheapest < FREQUENT] *= 2
    starts, ends = words.starts[indices], words.ends[indices]
    columns: dict[str, Column] = {
        "word": gather(source.data, starts, ends).tolist(),
        "bits": costs / BIT,
        "evidence": evidence / BIT,
        "start": character_places(source.data, starts),
        "end": character_places(source.data, ends),
    }
    head_start = int(scored.starts[other] - scored.starts[own]) / BIT if rivals else 0.0
    runner_up = model.labels[rival][0] if rivals else None
    return Explanation(columns, model.labels[winner][0], runner_up, head_start)


def bits_in(predictor: Predictor, texts: Strings) -> F64:
    """Each text's cost, with every word in its cheapest candidate; NaN if a word has none."""
    scanned = scan(prepare(texts).texts, rules())
    assert isinstance(scanned.tokens, Strings)
    scripts, bits = hashes_and_scripts(scanned.tokens)[1], np.full(len(scanned.tokens), np.nan)
    for script, columns in predictor.model.script_columns.items():
        if (own := predictor.candidates[columns]).any():
            indices = np.flatnonzero(scripts == SCRIPTS.index(script))
            for block, costs, _, _ in _score_words(predictor, scanned.tokens, indices, script):
                bits[block] = costs[:, own].min(axis=1) / BIT
    lengths = np.diff(scanned.offsets)
    totals = np.bincount(np.repeat(np.arange(len(texts)), lengths), bits, len(texts))
    return np.where(lengths > 0, totals, np.nan)


def find_spans(predictor: Predictor, text: bytes) -> tuple[I64, Predictions]:
    """The edges, in characters, of the text's stretches in one language, and their languages."""
    source = Strings.one(text)
    plain = cleaned(source).data  # as a whole, since a cut may fall inside markup
    cuts: list[int] = []
    for start, end in _pieces(text):
        words = _read_words(predictor, Strings.one(plain[start:end]))
        starts, ends = start + words.starts, start + words.ends
        # An opening quote or bracket goes with the words after it.
        changes = _language_changes(predictor, words, plain[start:end])
        cuts += [
            start,
            *(text.rfind(b" ", ends[i - 1], starts[i]) + 1 or starts[i] for i in changes),
        ]
    edges = np.array([*cuts, len(text)], np.int64)
    while True:  # each stretch is predicted afresh, and neighbours that agree are joined
        found = predictor.predict(Strings(plain, edges))
        languages = predictor.model.language_codes[found.columns]
        repeated = 1 + np.flatnonzero(languages[1:] == languages[:-1])
        if not len(repeated):
            return character_places(source.data, edges), found
        edges = np.delete(edges, repeated)


def _pieces(text: bytes) -> Iterator[tuple[int, int]]:
    """Ranges of about _PIECE bytes that cover the text, cut after a line or a word if possible."""
    start = 0
    while start < len(text):
        end = start + _PIECE
        if end + _PIECE // 2 < len(text):
            near = end - _PIECE // 2, end
            end = text.rfind(b"\n", *near) + 1 or text.rfind(b" ", *near) + 1 or end
            while text[end] >> 6 == 2:
                end += 1
        else:
            end = len(text)
        yield start, end
        start = end


def _read_words(predictor: Predictor, text: Strings) -> _Words:
    prepared = prepare(text, spans=True)
    scanned = scan(prepared.texts, rules(), spans=True)
    assert isinstance(scanned.tokens, Strings)
    tokens = Tokens(padded(scanned.tokens.data), scanned.tokens.offsets, scanned.starts)
    found = Reread(
        np.empty(2 * len(tokens.text), np.uint8), *np.empty((3, len(tokens.offsets)), np.int64)
    )
    size = reread(prepared.texts.data, tokens, rules().table, predictor.tables, found)
    words = Strings(found.text[: found.offsets[size]], found.offsets[: size + 1])
    scripts = hashes_and_scripts(words)[1]
    kept = np.flatnonzero(scripts)
    ends = _past_fillers(prepared.texts.data, scanned.ends[found.firsts[kept + 1] - 1])
    spans = prepared.original_spans(scanned.starts[found.firsts[kept]], ends)
    return _Words(take(words, kept), scripts[kept], found.discounts[kept], *spans)


def _past_fillers(data: U8, ends: I64) -> I64:
    """Words' ends, moved past what is left of an HTML reference."""
    data = padded(data)
    for filler in FILLERS:
        moving = np.arange(len(ends))
        while len(moving):
            for i, byte in enumerate(filler):
                moving = moving[data[ends[moving] + i] == byte]
            ends[moving] += len(filler)
    return ends


def _score_words(
    predictor: Predictor, words: Strings, indices: I64, script: str
) -> Iterator[tuple[I64, I32, I32, I64]]:
    """For blocks of some words of one script: their indices, costs, excess and least costs."""
    first_column = predictor.model.script_columns[script].start
    for first in range(0, len(indices), _BLOCK):
        block = indices[first : first + _BLOCK]
        costs = word_costs(predictor.model, script, take(words, block))
        excess, cheapest = np.zeros_like(costs), np.empty(len(block), np.int64)
        add_excess_by_word(costs, predictor.tables, first_column, excess, cheapest)
        yield block, costs, excess, cheapest


def _language_changes(predictor: Predictor, words: _Words, text: U8) -> list[int]:
    """The words at which the language changes, on the path that costs the fewest bits."""
    candidates = np.flatnonzero(predictor.candidates)
    priors = predictor.tables.columns[PRIOR].astype(np.int64)
    priors -= priors[candidates].min()
    if len(words.scripts) > _BLOCK:
        windows = predictor.predict(Strings(text, np.append(words.starts[::_WINDOW], len(text))))
        candidates = np.unique(windows.columns[(windows.confidence > 0.5)])
    if len(candidates) < 2:
        return []
    vocabulary = Vocabulary()
    ids = vocabulary.add(words.words)
    excess = _candidate_excess(predictor, vocabulary.strings, candidates)
    last_start = np.empty(len(ids), np.int64)
    paths = _Paths(priors[candidates], np.zeros(len(candidates), np.int64), last_start)
    discounts = words.discounts * (words.scripts != HAN)
    rebates = _AT_PUNCTUATION * (words.starts - np.roll(words.ends, 1) > 1).astype(np.int64)
    _viterbi(excess, ids, discounts, rebates, priors[candidates] + _SWITCH, paths)
    starts = [len(last_start)]
    while starts[-1]:
        starts.append(int(last_start[starts[-1] - 1]))
    return starts[-2:0:-1]


def _candidate_excess(predictor: Predictor, words: Strings, candidates: I64) -> Grid[U8]:
    """The excess of each word in each candidate, of whatever script."""
    scripts, script_columns = hashes_and_scripts(words)[1], predictor.model.script_columns
    foreign = np.minimum(PER_FOREIGN_VOTE * votes_of(scripts, words.lengths), 255)[:, None]
    excess = np.repeat(foreign.astype(np.uint8), len(candidates), axis=1)
    for script in {SCRIPTS[s] for s in np.unique(scripts).tolist()} & script_columns.keys():
        columns, indices = script_columns[script], np.flatnonzero(scripts == SCRIPTS.index(script))
        own = slice(*np.searchsorted(candidates, [columns.start, columns.stop]))
        for block, _, in_script, _ in _score_words(predictor, words, indices, script):
            chosen = in_script[:, candidates[own] - columns.start]
            excess[block, own] = np.minimum(chosen, foreign[block])
    return excess


class _Paths(NamedTuple):
    """The state of Viterbi's algorithm.

    A change of language always leaves the cheapest path, so the way back needs one number per word.
    """

    totals: Out[I64]  # by candidate: the cost of the cheapest path that ends in it
    entered: Out[I64]  # by candidate: the word at which that path changed to it
    last_start: Out[I64]  # by word: where the last stretch of the cheapest path up to it starts


@kernel
def _viterbi(
    excess: Grid[U8], ids: I32, discounts: I64, rebates: I64, switch_costs: I64, paths: _Paths
) -> None:
    """Extend the paths over the words, each of which has its id's row of `excess`."""
    totals, entered, last_start = paths
    cheapest = totals[0]
    for total in totals:
        cheapest = min(cheapest, total)
    for word in range(len(ids)):
        row, best, cheapest = excess[ids[word]], 0, cheapest - rebates[word]
        for i in range(len(totals)):
            if cheapest + switch_costs[i] < totals[i]:
                totals[i], entered[i] = cheapest + switch_costs[i], word
            totals[i] += row[i] >> discounts[word]
            if totals[i] < totals[best]:
                best = i
        last_start[word], cheapest = entered[best], totals[best]
