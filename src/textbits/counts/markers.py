"""Markers of style, and their frequencies in samples of text.

Beside each token they are its pair with the next, its *frame*, and its runs of four letters. A
frame is three tokens in which all but the commonest words are masked, as in `de * ,`. Frames and
runs such as `*ment` show an author's grammar, whatever the subject.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, Array, Bools, Grid, Out, largest, offsets_of
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import Rows
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.counts.encoded import Sequences, Terms
from textbits.counts.ngram_rows import character_ngrams, ngram_ids, number_ngrams
from textbits.tokens.vocabulary import Vocabulary

UNMASKED = 150  # words
RUN = 4  # letters, with a space at either end of a word
ONE_WORDS_SHARE = 0.75  # of a run's uses, from which the run only repeats that word

_MASK = -1


@dataclass(frozen=True, eq=False)
class Markers:
    """Some corpora as `streams`: the id of the token at each place, then those of longer markers.

    Marks do not count towards a length: word `w` has the places from `words[w]` to `words[w + 1]`,
    and document `d` the words from `documents[d]` on. A sample is a first and an end word. The ids
    go to `terms`, then to each of `phrases`, then to `runs`. One more stands for no marker.

    >>> from textbits import Tokenizer
    >>> from textbits.counts.encoded import read_sequences
    >>> markers = Markers.of(read_sequences(["Oh, go", []], Tokenizer(punctuation=True), 1, 1))
    >>> markers.spell(markers.streams[:, 0]), markers.words.tolist()
    (['oh', 'oh ,', 'oh , go'], [0, 2, 3])
    """

    streams: I32
    words: I64
    documents: I64
    terms: Terms
    phrases: list[I32]  # the tokens of each pair, and of each frame
    runs: Strings
    runs_of: Rows  # by token

    @classmethod
    def plain(cls, read: Sequences) -> "Markers":
        """The terms alone, each taken for a word."""
        ids, none = (
            read.rows.ids,
            Rows(np.zeros(0, np.int32), np.zeros(len(read.terms) + 1, np.int64)),
        )
        words, runs = np.arange(len(ids) + 1), Strings.of([])
        return cls(ids[None], words, read.rows.offsets, read.terms, [], runs, none)

    @classmethod
    def of(cls, read: Sequences) -> "Markers":
        """All the markers of words and marks. The last corpus has no say in what they are."""
        ids, offsets, symbols = read.rows.ids, read.rows.offsets, read.terms.symbols
        is_word = np.array([symbol[0].isalnum() for symbol in symbols.tolist()], bool)
        words = np.flatnonzero(is_word[ids])
        documents = words.searchsorted(offsets)
        if not (filled := np.diff(documents) > 0).all():  # marks alone would fall to a neighbour
            kept = read.rows.lengths * filled
            bare = Rows(ids[np.repeat(filled, read.rows.lengths)], offsets_of(kept))
            if len(bare.ids) < len(ids):
                return cls.of(replace(read, rows=bare))
        words[documents[:-1][filled]] = offsets[:-1][filled]  # a first word has the marks before it
        uses = np.bincount(ids[: offsets[read.corpora[-2]]], minlength=len(symbols)) * is_word
        masked = np.where(is_word, _MASK, np.arange(len(symbols))).astype(np.int32)
        commonest = largest(uses, min(UNMASKED, int(np.count_nonzero(uses))))
        masked[commonest] = commonest
        streams, phrases, first = np.full((3, len(ids)), -1, np.int32), [], len(symbols)
        streams[0], fits = ids, np.ones(len(ids), bool)
        for order, tokens in (2, ids), (3, masked[ids]):
            fits[(offsets[1:] - order + 1)[read.rows.lengths >= order - 1]] = False
            numbers = Vocabulary()
            numbered = number_ngrams(Rows(tokens, offsets), order, numbers.add)
            streams[order - 1, fits] = numbered.ids + first
            phrases.append(ngram_ids(numbers.strings, order))
            first += len(phrases[-1])
        runs, runs_of = _shared_runs(symbols, uses, is_word)
        streams[streams < 0] = first + len(runs)
        runs_of = Rows(runs_of.ids + np.int32(first), runs_of.offsets)
        return cls(
            streams, np.append(words, len(ids)), documents, read.terms, phrases, runs, runs_of
        )

    def __len__(self) -> int:
        return len(self.terms) + sum(map(len, self.phrases)) + len(self.runs)

    def widespread(self, samples: I64, weights: F64, k: int, least: float) -> I64:
        """The `k` markers in the most samples. Unlike the commonest, they hold no hero's name.

        The samples that hold each weigh more than `least`, or than half of what the first's do.
        """
        spread, last_seen = np.zeros(len(self) + 1), np.full(len(self) + 1, -1, np.int32)
        runs, places = self.runs_of, self.words[samples]
        _add_spread(self.streams, runs.ids, runs.offsets, places, weights, last_seen, spread)
        found = np.flatnonzero(spread[:-1] > min(least, spread[:-1].max() / 2))
        return found[largest(spread[found], k)]

    def frequencies(self, samples: I64, markers: I64) -> F32:
        """One row per sample, with the frequency of each of these markers in it, per word."""
        columns = np.full(len(self) + 1, len(markers), np.int32)
        columns[markers] = np.arange(len(markers))
        counts = np.zeros((len(samples), len(markers) + 1), np.float32)
        runs = self.runs_of
        _count(self.streams, runs.ids, runs.offsets, self.words[samples], columns, counts)
        return np.divide(counts[:, :-1], np.diff(samples), dtype=np.float32)

    def spell(self, ids: Array) -> list[Any]:
        """The markers at `ids`, with `*` for any word or any letters, as in a query."""
        return [self._spelled(i) for i in ids.tolist()]

    def _spelled(self, i: int) -> Any:
        if i < len(self.terms):
            return self.terms.spell(np.array([i]))[0]
        i -= len(self.terms)
        for phrases in self.phrases:
            if i < len(phrases):
                return " ".join("*" if t == _MASK else self.terms.symbols[t] for t in phrases[i])
            i -= len(phrases)
        return f"*{self.runs[i]}*".replace("* ", "").replace(" *", "")


def _shared_runs(symbols: Strings, uses: I64, is_word: Bools) -> tuple[Strings, Rows]:
    """The runs of letters that several of the words in use share, and those of each symbol."""
    used, seen, shared = np.flatnonzero(uses), Vocabulary(), Vocabulary()
    runs = character_ngrams(take(symbols, used), RUN, RUN, seen.add)
    each, most = np.repeat(uses[used], runs.lengths), np.zeros(len(seen.strings), np.int64)
    np.maximum.at(most, runs.ids, each)
    shared.add(
        take(seen.strings, np.flatnonzero(most < ONE_WORDS_SHARE * np.bincount(runs.ids, each)))
    )
    runs = character_ngrams(symbols, RUN, RUN, shared.find)
    kept = (runs.ids >= 0) & np.repeat(is_word, runs.lengths)
    return shared.strings, Rows(runs.ids[kept], offsets_of(kept)[runs.offsets])


@kernel
def _add_spread(
    streams: Grid[I32],
    runs: I32,
    first_runs: I64,
    samples: Grid[I64],
    weights: F64,
    last_seen: Out[I32],
    spread: Out[F64],
) -> None:
    for sample in range(len(samples)):
        for stream in range(len(streams)):
            for i in range(samples[sample, 0], samples[sample, 1]):
                marker = at(streams[stream, at(i)])
                if stream == 0 and last_seen[marker] != sample:
                    for r in range(first_runs[marker], first_runs[marker + at(1)]):
                        run = at(runs[at(r)])
                        spread[run] += weights[sample] * (last_seen[run] != sample)
                        last_seen[run] = sample
                spread[marker] += weights[sample] * (last_seen[marker] != sample)
                last_seen[marker] = sample


@kernel
def _count(
    streams: Grid[I32],
    runs: I32,
    first_runs: I64,
    samples: Grid[I64],
    columns: I32,
    counts: Out[Grid[F32]],
) -> None:
    for sample in range(len(samples)):
        for i in range(samples[sample, 0], samples[sample, 1]):
            for stream in range(len(streams)):
                counts[sample, at(columns[at(streams[stream, at(i)])])] += 1
            token = streams[0, at(i)]
            for r in range(first_runs[at(token)], first_runs[at(token + 1)]):
                counts[sample, at(columns[at(runs[at(r)])])] += 1
