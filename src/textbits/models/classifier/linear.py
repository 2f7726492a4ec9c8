"""The `linear` method: a text's margins under one support vector machine per class.

A document is the vector x[f] = tf[f] * s[f] / sqrt(FLOOR + sum of (tf * s)^2), where tf is a
feature's term frequency and s its scale. A feature's weights are w[f] * s[f] for each class, then
s[f]^2, so one sum gives both a document's scores and its squared norm. Two exclusive classes need
only one column of w. `svm` fits the weights.

The weights of a known word's subwords are added into the word's own, so only unknown words are
ever cut into subwords.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, Array, Grid, Out, grown
from textbits.core.container import Saved
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import RowCounter, Rows
from textbits.core.strings import Strings
from textbits.models.classifier.features import LazyVocabulary, NgramVocabulary, subwords
from textbits.models.classifier.one_text import OneText
from textbits.models.classifier.reading import Reading
from textbits.models.classifier.tables import HIGHEST_COUNT, TERM_FREQUENCY
from textbits.models.classifier.weights import Weights, narrow_array, narrowed
from textbits.tokens.vocabulary import ABSENT

FLOOR = 0.4  # keeps a few weak features from being blown up to a whole document's length

_MOST_REMEMBERED = 1 << 18  # distinct tokens per thread
_FEATURES_AT_ONCE = 1 << 12


class Features(NamedTuple):
    """One kind of feature in some documents, with its weights."""

    rows: Rows
    weights: Weights


class Lexicon(NamedTuple):
    """Features that are named by strings, with their weights."""

    names: LazyVocabulary
    weights: Weights

    @classmethod
    def empty(cls, columns: int) -> "Lexicon":
        """No features."""
        table = np.zeros((0, columns + 1), np.float32)
        return cls(LazyVocabulary(Strings.of([])), Weights.dense(table))

    @classmethod
    def from_saved(
        cls, saved: Saved, name: str, weights: object, columns: int, expand: bool = True
    ) -> "Lexicon":
        """Read and check the strings and the weights that were saved under these names."""
        names = LazyVocabulary(Strings.from_saved(saved, name))
        found = Weights.from_saved(saved, weights, len(names), columns)
        return cls(names, found.expanded(columns) if expand else found)


@dataclass(frozen=True, eq=False)
class Linear:
    """Weights for each level of n-grams, for subwords and for clues."""

    name: ClassVar[str] = "linear"

    ngrams: NgramVocabulary
    weights: Sequence[Weights]
    document_frequency: Sequence[Array]
    subwords: Lexicon
    clues: Lexicon
    intercepts: F64
    median_squared_norm: float  # of the training documents
    width: int  # the number of classes
    _own: threading.local = field(default_factory=threading.local, init=False)

    @classmethod
    def from_saved(cls, saved: Saved, width: int, expand: bool = True) -> "Linear":
        """Read and check what `to_arrays` wrote. Without `expand`, sparse weights stay so."""
        ngrams = NgramVocabulary.from_saved(saved)
        constants = saved.array("constants", np.float32).astype(np.float64)
        columns = len(constants) - 1
        saved.require(columns == width or (columns, width) == (1, 2), "constants")
        saved.require(np.isfinite(constants).all() and constants[-1] >= 0, "constants")
        sizes = list(enumerate(map(len, ngrams.levels)))
        weights = [Weights.from_saved(saved, m, size, columns) for m, size in sizes]
        return cls(
            ngrams,
            [each.expanded(columns) for each in weights] if expand else weights,
            [narrow_array(saved, f"holders.{m}", "iu", size, below=1 << 31) for m, size in sizes],
            Lexicon.from_saved(saved, "pieces", ngrams.order, columns),
            Lexicon.from_saved(saved, "clues", "clues", columns, expand)
            if "clues.data" in saved.arrays
            else Lexicon.empty(columns),
            constants[:-1],
            constants[-1],
            width,
        )

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save. The file's "holders" are document frequencies, "pieces" subwords."""
        arrays = self.ngrams.to_arrays() | self.subwords.names.strings.to_arrays("pieces")
        for m, weights in enumerate([*self.weights, self.subwords.weights]):
            arrays |= weights.to_arrays(m)
        arrays |= {f"holders.{m}": narrowed(df) for m, df in enumerate(self.document_frequency)}
        arrays |= self.clues.names.strings.to_arrays("clues") | self.clues.weights.to_arrays(
            "clues"
        )
        constants = np.array([*self.intercepts, self.median_squared_norm], np.float32)
        return arrays | {"constants": constants}

    def scores(self, reading: Reading | bytes) -> F64:
        """Each document's margin for each class; zeros if it has no known feature."""
        return margins(self.sums(reading), self.intercepts, self.width)

    def sums(self, reading: Reading | bytes) -> F64:
        """Each document's sum of weights. Bytes stand for one plain text with no clues."""
        if isinstance(reading, bytes):
            one = getattr(self._own, "one_text", None) or self._one_text()
            if one and (sums := one.sums(reading)) is not None:
                return sums
            reading = Reading(Strings.one(reading))
        sums = np.zeros((len(reading.texts), len(self.intercepts) + 1))
        for rows, weights in self._features(reading):
            weights.add_to(sums, rows)
        return sums

    def contributions(
        self, reading: Reading, contrast: F64, squared_norm: float | None = None
    ) -> list[F64]:
        """What each clue of one text adds to scores @ contrast, then the n-gram of each level at
        each position. A feature's occurrences share its weight equally."""
        if squared_norm is None:
            squared_norm = self.sums(reading)[0, -1]
        columns, found = len(self.intercepts), []
        contrast = _mirror(columns, self.width) @ contrast / np.sqrt(squared_norm + FLOOR)
        features = list(self._features(reading))
        for rows, weights in features:
            size = int(rows.ids.max(initial=ABSENT)) + 1
            distinct = RowCounter().count(rows, size, compact=False)
            ids, counts = distinct.ids, distinct.counts
            shares = np.zeros(size + 1)  # the last is that of an unknown feature
            shares[ids] = TERM_FREQUENCY[counts.clip(max=HIGHEST_COUNT)] / counts
            shares[ids] *= weights.rows(ids, columns)[:, :-1] @ contrast
            found.append(shares[rows.ids])
        *levels, unknown, clues = found
        levels[0][features[0].rows.ids == ABSENT] = unknown
        return [clues, *levels]

    def feature_scores(self) -> Iterator[tuple[int, I64, F64, Array]]:
        """Some n-grams at a time: their level, ids, margins in a typical text, and frequency."""
        columns = len(self.intercepts)
        mirror = _mirror(columns, self.width) / np.sqrt(self.median_squared_norm + FLOOR)
        for level, frequency in enumerate(self.document_frequency):
            size = max(_FEATURES_AT_ONCE, (1 << 22) // columns)
            for start in range(0, len(frequency), size):
                ids = np.arange(start, min(start + size, len(frequency)))
                rows = self.weights[level].rows(ids, columns)[:, :-1]
                scores = rows * (mirror[0] if columns == 1 else mirror[0, 0])
                yield level, ids, scores, frequency[ids, None]

    def symbols(self, texts: Strings) -> tuple[Rows, Rows, Rows]:
        """The texts' symbol ids; their unknown words; and each of those words' subwords.

        Each thread keeps an encoder, so that a word is stemmed and looked up once in all.
        """
        encoder, known = vars(self._own).pop("words", (None, None))  # put back if all goes well
        if encoder is None or len(encoder) > _MOST_REMEMBERED:
            encoder, known = self.ngrams.tokenizer.encoder(), np.zeros(0, np.int32)
        seen, words = len(encoder.symbols), encoder.encode(texts)
        distinct = encoder.symbols
        if len(distinct) > seen:
            known = grown(known, len(distinct))
            fresh = distinct.slice(seen, len(distinct))
            known[seen : len(distinct)] = self.ngrams.levels[0].find(fresh)
        ids, offsets = np.empty_like(words.ids), np.zeros_like(words.offsets)
        strangers = np.empty(min(len(ids), len(distinct)), np.int64)
        n = _sort_words(words.ids, words.offsets, known, ids, offsets, strangers)
        spellings = subwords(distinct, strangers[:n], self.subwords.names.find)
        self._own.words = encoder, known
        return words, Rows(ids[: offsets[-1]], offsets), spellings

    def _features(self, reading: Reading) -> Iterator[Features]:
        """Each level of n-grams; the unknown words, weighed by their subwords; and the clues."""
        symbols, unknown, spellings = self.symbols(reading.texts)
        yield Features(symbols, self.weights[0])  # PADDING alone has no weight
        yield from map(Features, self.ngrams.find_longer(symbols), self.weights[1:])
        table = np.zeros((len(spellings), len(self.intercepts) + 1))
        self.subwords.weights.add_to(table, spellings, counted=False)
        yield Features(unknown, Weights.dense(table.astype(np.float32)))
        if len(reading.clues):
            clues = Rows(self.clues.names.find(reading.clues), reading.clue_offsets)
        else:
            clues = Rows(np.zeros(0, np.int32), np.zeros(1, np.int64))
        yield Features(clues, self.clues.weights)

    def _one_text(self) -> OneText | None:
        """The thread's quick way, once the general one has found it worth building hash tables."""
        if not any(level.is_busy for level in self.ngrams.levels):
            return None
        self._own.one_text = found = OneText.of(
            self.ngrams, self.weights, *self.subwords, len(self.intercepts)
        )
        return found


def margins(sums: F64, intercepts: F64, width: int) -> F64:
    """w.x + b for each class, from sums of weights; zeros where there are no features.

    >>> margins(np.array([[2.0, 3.6], [0.0, 0.0]]), np.array([0.5]), 2).tolist()
    [[-1.5, 1.5], [0.0, 0.0]]
    """
    found = np.empty((len(sums), width))
    _margins(sums, intercepts, found)
    return found


def _mirror(columns: int, width: int) -> F64:
    """The matrix that turns columns of weights into classes."""
    return np.eye(width) if columns == width else np.array([[-1.0, 1.0]])


@kernel
def _margins(sums: Grid[F64], intercepts: F64, found: Out[Grid[F64]]) -> None:
    columns = len(intercepts)
    first = found.shape[1] - columns
    for document in range(len(sums)):
        squared_norm = sums[document, columns]
        scale, known = 1 / np.sqrt(squared_norm + FLOOR), squared_norm > 0
        for k in range(columns):
            found[document, at(first + k)] = sums[document, k] * scale + intercepts[k]
            found[document, at(first + k)] *= known
        if first:
            found[document, 0] = 0.0 - found[document, 1]


@kernel
def _sort_words(
    ids: Out[I32],
    documents: I64,
    known: Out[I32],
    unknown: Out[I32],
    offsets: Out[I64],
    strangers: Out[I64],
) -> int:
    """Replace ids by their `known` ones. List the distinct ids that have none as `strangers`,
    return their number, and write each document's as indices into that list."""
    n = found = 0
    for document in range(len(documents) - 1):
        for i in range(documents[document], documents[document + 1]):
            word = at(ids[at(i)])
            if known[word] < 0:
                if known[word] == ABSENT:  # until the end, its entry holds -2 - its index
                    strangers[at(found)], known[word] = word, -2 - found
                    found += 1
                unknown[at(n)] = -2 - known[word]
                n += 1
            ids[at(i)] = max(known[word], ABSENT)
        offsets[document + 1] = n
    for i in range(found):
        known[at(strangers[i])] = ABSENT
    return found
