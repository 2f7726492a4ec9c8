"""From documents to the ids of scikit-learn's features.

Text is cut into units: words, or the longest n-gram at each character. A unit's features are
worked out the first time that it is seen, so most of a corpus costs one look-up per unit.

scikit-learn follows the running Python's Unicode data, through `re` and `str.lower`, so the
scanner's tables here do too. This module stands outside `textbits.sklearn` so that a build can
compile its kernels without installing scikit-learn.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from textbits.core.arrays import F64, I32, I64, U32, Bools, Out, grown, offsets_of
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import kernel
from textbits.core.rows import Rows
from textbits.core.string_ops import gather
from textbits.core.strings import Strings
from textbits.counts.ngram_rows import Numbering, character_ngrams, spelled_ngrams, split_characters
from textbits.tokens.encoder import DROPPED, Encoded, Encoder, renumbered
from textbits.tokens.rules import FOLD_SHIFT, SINGLE, WORD, Rules
from textbits.tokens.scanner import characters, scan
from textbits.tokens.unicode import CODE_POINTS
from textbits.tokens.vocabulary import ABSENT, Vocabulary

# The two characters whose lower case no table holds: it has two characters, or depends on context.
_AWKWARD = "İΣ"
_NO_ELISIONS = np.zeros(1, np.int64)
_SPACE = 1 << 10  # a flag that the scanner ignores
_COPIED_AT_ONCE = 4
_CHARACTER_BYTES = np.searchsorted([0, 0xC0, 0xE0, 0xF0], np.arange(256), "right")  # by first byte


@dataclass(frozen=True)
class Settings:
    """The parameters that decide what a feature is."""

    analyzer: str
    lowercase: bool
    low: int
    high: int
    stop_words: Vocabulary | None

    def are_words(self, tokens: Strings) -> Bools:
        """Which tokens are neither stop words nor single characters."""
        kept = tokens.lengths > _CHARACTER_BYTES.take(tokens.data.take(tokens.offsets[:-1]))
        if self.stop_words is not None:
            kept &= self.stop_words.find(tokens) == ABSENT
        return kept

    def refine(self, tokens: Strings) -> Strings:
        """The tokens, with "" for those that are no words."""
        starts, ends = tokens.offsets[:-1], tokens.offsets[1:]
        return gather(tokens.data, starts, np.where(self.are_words(tokens), ends, starts))


class Analyzer:
    """Like an `Encoder`, but its symbols are features. One thread uses one analyzer.

    It numbers new features itself, unless `find` gives their ids, or ABSENT to leave them out.
    """

    def __init__(self, settings: Settings, find: Numbering | None = None) -> None:
        self._settings, self._find = settings, find
        self._rules = _scanner_rules(settings.analyzer, settings.lowercase)
        by_word = settings.analyzer == "word"
        self._single_words = by_word and settings.high == 1
        # Looking up single words drops the other tokens anyway, which spares a pass over the ids.
        refines = by_word and not (self._single_words and find)
        self._words = Encoder(self._rules, settings.refine if refines else None)
        # The first `_known` units have had their features worked out: a single word's id is at its
        # own index in `_ids`, and the ids of any other unit `u` start at `_starts[u]`.
        self._known, self._starts, self._ids = 0, np.zeros(1, np.int64), np.zeros(0, np.int32)

    @cached_property
    def _windows(self) -> Vocabulary:
        return Vocabulary()

    @cached_property
    def _features(self) -> Vocabulary:
        return Vocabulary()

    def _number(self, features: Strings) -> I32:
        return (self._find or self._features.add)(features)

    @property
    def symbols(self) -> Strings:
        """The feature of each id that it has given out."""
        return self._words.symbols if self._single_words else self._features.strings

    def encode(self, texts: Strings) -> Encoded:
        """The features of each document, with repeats."""
        settings = self._settings
        lengths = settings.low, settings.high
        texts = _foldable(texts) if settings.lowercase else texts
        if settings.analyzer == "char":
            windows = self._character_windows(texts)
            fresh = split_characters(self._fresh(self._windows.strings))
            prefixes = spelled_ngrams(*fresh, *lengths, self._number, prefixes=True)
            return self._expanded(windows, prefixes)
        words = self._words.encode(texts)
        if settings.analyzer == "char_wb":
            ngrams = character_ngrams(self._fresh(self._words.symbols), *lengths, self._number)
            return self._expanded(words, ngrams)
        if not self._single_words:
            return _present(_word_ngrams(self._words.symbols, words, *lengths, self._number))
        if self._find is None:
            return words
        tokens = self._fresh(self._words.symbols)
        ids = self._find(tokens)
        ids[(ids == ABSENT) | ~settings.are_words(tokens)] = DROPPED
        self._ids = grown(self._ids, self._known)
        self._ids[self._known - len(ids) : self._known] = ids
        return renumbered(words, self._ids)

    def _fresh(self, units: Strings) -> Strings:
        """The units that are new since the last batch."""
        start, self._known = self._known, len(units)
        return units.slice(start, len(units))

    def _character_windows(self, texts: Strings) -> Rows:
        """For each character of each document, the next `high`, or as many as are left.

        A run of two or more spaces of any kind counts as one plain space.
        """
        scanned = scan(texts, self._rules)
        assert not isinstance(scanned.tokens, Strings)
        n = _squeeze_spaces(scanned.tokens, scanned.offsets, self._rules.table)
        text, ends = characters(scanned.tokens[:n]), np.empty(n, np.int64)
        _window_ends(text.offsets, scanned.offsets, self._settings.high, ends)
        return Rows(self._windows.add(gather(text.data, text.offsets[:-1], ends)), scanned.offsets)

    def _expanded(self, units: Rows, fresh: Rows) -> Encoded:
        """Remember the features of the `fresh` units, then replace each unit by its features."""
        fresh, first = _present(fresh), self._known - len(fresh)
        used = self._starts[first]
        self._starts = grown(self._starts, self._known + 1)
        self._starts[first : self._known + 1] = used + fresh.offsets
        self._ids = grown(self._ids, used + len(fresh.ids) + _COPIED_AT_ONCE)
        self._ids[used : used + len(fresh.ids)] = fresh.ids
        ids = np.empty(len(units.ids) + _COPIED_AT_ONCE, np.int32)
        offsets = np.zeros(len(units.offsets), np.int64)
        while _expand(units.ids, units.offsets, self._starts, self._ids, ids, offsets) > len(ids):
            ids = np.empty(offsets[-1] + _COPIED_AT_ONCE, np.int32)
        return Encoded(ids[: offsets[-1]], offsets)


def _word_ngrams(words: Strings, rows: Rows, low: int, high: int, number: Numbering) -> Rows:
    """Each document's runs of `low` to `high` words, joined by spaces."""
    spaced = np.insert(words.data, words.offsets[1:], ord(" "))
    offsets = words.offsets + np.arange(len(words.offsets))
    text = gather(spaced, offsets[:-1][rows.ids], offsets[1:][rows.ids])
    return spelled_ngrams(text, rows.offsets, low, high, number, separator=1)


def _present(rows: Rows) -> Encoded:
    """The rows without their ABSENT ids."""
    if (present := rows.ids != ABSENT).all():
        return Encoded(rows.ids, rows.offsets)
    return Encoded(rows.ids[present], offsets_of(present)[rows.offsets])


@cache
def _scanner_rules(analyzer: str, lowercase: bool) -> Rules:
    r"""Tokens are runs of `\w` for "word", of `\S` for "char_wb", and characters for "char"."""
    points = _lower_cases() if lowercase else np.arange(CODE_POINTS, dtype=np.uint32)
    letters = points.view("<U1")
    if analyzer == "word":
        flags = WORD * (np.strings.isalnum(letters) | (points == ord("_")))
    elif analyzer == "char_wb":
        flags = WORD * ~np.strings.isspace(letters)
    else:
        flags = SINGLE + _SPACE * np.strings.isspace(letters)
    table = points << FOLD_SHIFT | flags.astype(np.uint32)
    return Rules(table, analyzer == "char", _NO_ELISIONS, None)


def _foldable(texts: Strings) -> Strings:
    """The texts, lower-cased already if they hold a character that the tables cannot fold."""
    data = texts.data
    if data.max(initial=0) >= 0xC4:
        for lead, trail in map(str.encode, _AWKWARD):
            if (data.take(np.flatnonzero(data == lead) + 1) == trail).any():
                return Strings.of([text.lower() for text in texts.tolist()])
    return texts


@cache
def _lower_cases() -> U32:
    points = np.arange(CODE_POINTS, dtype="<u4")
    points[list(map(ord, _AWKWARD))] = 0
    lowered = str(points.data, "utf-32-le", "surrogatepass").lower()
    return np.frombuffer(lowered.encode("utf-32-le", "surrogatepass"), np.uint32)


@kernel
def _squeeze_spaces(points: Out[U32], documents: Out[I64], table: U32) -> int:
    n = start = 0
    for document in range(1, len(documents)):
        after_space = False
        for i in range(start, documents[document]):
            point = points[at(i)]
            space = table[point] & _SPACE != 0
            n -= space & after_space
            points[at(n)] = 0x20 if space & after_space else point
            n, after_space = n + 1, space
        start, documents[document] = documents[document], n
    return n


@kernel
def _window_ends(offsets: I64, documents: I64, width: int, ends: Out[I64]) -> None:
    for document in range(len(documents) - 1):
        for i in range(documents[document], documents[document + 1]):
            ends[at(i)] = offsets[at(min(i + width, documents[document + 1]))]


@kernel
def _expand(
    units: I32, documents: I64, starts: I64, ids: I32, expanded: Out[I32], offsets: Out[I64]
) -> int:
    """Write as many of the units' `ids` as fit, and return the room that all of them need."""
    n, last = 0, len(units) - 1
    for document in range(len(documents) - 1):
        for i in range(documents[document], documents[document + 1]):
            prefetch(starts, units[at(min(i + 32, last))] + 0)
            prefetch(ids, starts[at(units[at(min(i + 16, last))])])
            start = starts[at(units[at(i)])]
            size = starts[at(units[at(i)] + 1)] - start
            if n + size + _COPIED_AT_ONCE <= len(expanded):
                for j in range(_COPIED_AT_ONCE):  # too many, rather than a branch on how many
                    expanded[at(n + j)] = ids[at(start + j)]
                for j in range(_COPIED_AT_ONCE, size):
                    expanded[at(n + j)] = ids[at(start + j)]
            n += size
        offsets[document + 1] = n
    return n + _COPIED_AT_ONCE


@kernel
def weigh_rows(offsets: I32, columns: I32, idf: F64, power: int, values: Out[F64]) -> None:
    """Multiply a CSR matrix by any `idf`, and give each row an L1 or L2 norm of 1 by `power`."""
    for row in range(len(offsets) - 1):
        total = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            value = values[at(entry)] * (idf[at(columns[at(entry)])] if len(idf) else 1.0)
            values[at(entry)] = value
            total += value * value if power == 2 else abs(value)
        if power and total:
            norm = np.sqrt(total) if power == 2 else total
            for entry in range(offsets[row], offsets[row + 1]):
                values[at(entry)] /= norm
