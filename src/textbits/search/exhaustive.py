"""Any query on any index, by scoring every document that matches.

`maxscore` gives the same scores sooner, but only for plain words that have one term each, in an
index of one segment and one field. The rest of such a query is scored here, as its head start.
Totals and explanations come from here in every case.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, Bools, Out, offsets_of
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.table import Table
from textbits.query.syntax import MUST, MUST_NOT
from textbits.search.occurrences import (
    DocumentCounts,
    Slots,
    count_by_document,
    fields_of,
    followed,
    occurrences,
    phrase_keys,
    union,
)
from textbits.search.plan import Operand, Plan
from textbits.search.queries import BIGRAM, STOP_WORD, TERM
from textbits.search.ranking import (
    NEAR_REACH,
    PROXIMITY,
    Scorers,
    finish,
    gain,
    near_weight,
    query_mass,
    saturates,
    stop_pair_weight,
    term_weight,
)
from textbits.search.segments import Segments
from textbits.search.words import Word

Norms = Callable[[int, I32], F64]  # of some documents, under the first or second of `Scorers`

# Which documents a merge keeps: those only in the first list, in both, and only in the second.
_FIRST, _BOTH, _SECOND = 1, 2, 4
_NO_DOCUMENTS, _NO_SCORES = np.zeros(0, np.int32), np.zeros(0)


class _Feature(NamedTuple):
    """A term, a bigram, a near pair or an operand, with what it adds to each of its documents."""

    name: str
    document_frequency: int | None  # None for a pair
    found: DocumentCounts
    gains: F64
    mass: float
    repeats: int

    @property
    def is_pair(self) -> bool:
        return self.document_frequency is None


class Evaluation:
    """A query's features in an index; or, to `explain` one `document`, only there.

    The words are looked up only in the documents that hold what the query must match. For a
    `head_start`, the features that `maxscore` can score are left out.
    """

    def __init__(
        self,
        plan: Plan,
        segments: Segments,
        scorers: Scorers,
        norms: Norms,
        weights: F64,
        document: int | None = None,
        head_start: bool = False,
    ) -> None:
        self._norms = partial(norms, int(plan.only_stop_words))
        self._plan, self._segments, self._weights = plan, segments, weights
        self._scorer = scorers.for_stop_words if plan.only_stop_words else scorers.usual
        self._emphasis = plan.emphasis * (self._scorer.ranking == PROXIMITY)
        self.filters: list[tuple[str, I32]] = []
        operands, required = [], []
        for operand in plan.operands:
            found = self._count(keys := self._keys_of(operand))
            if operand.sign != MUST_NOT and found.occurrences:
                operands.append(self._feature(operand.text, found, found.frequencies, 1))
            if operand.sign:
                self.filters.append((operand.sign, found.documents))
            required += [keys] * (operand.sign == MUST)
        beside = min(required, key=len, default=None)
        beside = beside if document is None else np.array([document << 32])
        fewest = 2 if head_start else 1  # terms, of a word that is scored here
        scored = {w for w, word in enumerate(plan.distinct_words) if len(word.terms) >= fewest}
        self._features = [*(self._features_of_words(scored, beside) if scored else ()), *operands]

    @cached_property
    def scores(self) -> tuple[I32, F64]:
        """The documents that match, in order, and their scores."""
        documents, scores = _NO_DOCUMENTS, _NO_SCORES
        for feature in sorted(self._features, key=lambda feature: feature.is_pair):
            others, gains = feature.found.documents, feature.gains
            documents, scores = _merged(documents, scores, others, gains, _FIRST | _BOTH | _SECOND)
        for sign, others in self.filters:
            if others is not documents or sign != MUST:
                kept = _BOTH if sign == MUST else _FIRST
                documents, scores = _merged(documents, scores, others, np.zeros(len(others)), kept)
        if saturates(self._scorer.ranking) or not len(documents):
            return documents, scores
        return documents, self._finished(scores, self._norms(documents), self._mass)

    def explain(self, document: int) -> Table:
        """A row per feature, largest part of the score first. `a ~ b` is a near pair."""
        rows = []
        for name, holding, found, gains, _, repeats in self._features:
            i = int(found.documents.searchsorted(document))
            holds = i < len(found.documents) and found.documents[i] == document
            count, part = (found.counts[i], gains[i]) if holds else (0, 0.0)
            if holding is not None and not saturates(self._scorer.ranking):
                part = self._finished(part, self._norms(np.array([document], np.int32))[0], repeats)
            if holds or holding is not None:
                rows.append((name, count, holding, part))
        rows.sort(key=lambda row: -row[3])
        names, counts, documents, parts = ([row[i] for row in rows] for i in range(4))
        counted = np.array(counts, float if len(self._weights) else np.int64)
        return Table(
            {
                "term": names,
                "count": counted,
                "documents": documents,
                "score": np.array(parts, float),
            }
        )

    @property
    def _mass(self) -> float:
        return sum(feature.mass for feature in self._features)

    def _finished(self, gains: Any, norms: Any, own_mass: float) -> Any:
        return finish(self._scorer.ranking, gains, norms, self._mass, own_mass / (self._mass or 1))

    def _features_of_words(self, scored: set[int], beside: I64 | None) -> Iterator[_Feature]:
        """Those in which one of the `scored` words has a part."""
        words, plan, segments = self._plan.distinct_words, self._plan, self._segments
        everywhere = cache(lambda w: occurrences(segments, words[w].choices))
        counted = cache(lambda w: self._count(everywhere(w)))
        frequencies = [self._sizes(own) or counted(w).frequencies for w, own in enumerate(words)]
        keys, found = everywhere, counted
        if beside is not None:
            keys = cache(lambda w: occurrences(segments, words[w].choices, beside))
            found = cache(lambda w: self._count(keys(w)))
        weights = [term_weight(self._scorer, *own) for own in frequencies]
        stopped = [word.role <= STOP_WORD and not plan.only_stop_words for word in words]
        names = ["|".join(term[1] for term in word.terms) for word in words]
        parsed = plan.parsed(offsets_of(np.array([own[0] for own in frequencies], np.int64)))
        for (kind, left, right), repeats in zip(parsed.unpacked(), parsed.repeats, strict=False):
            if right not in scored and (kind == TERM or left not in scored):
                continue
            if kind == TERM:
                yield self._feature(names[right], found(right), frequencies[right], repeats)
            elif kind == BIGRAM:
                pairs = self._count(followed(everywhere(left), everywhere(right), 1, 1))
                if pairs.occurrences:
                    exact = _exact_in(counted(left), pairs) & _exact_in(counted(right), pairs)
                    name, pairs = names[left] + names[right], pairs._replace(exact=exact)
                    yield self._feature(name, pairs, pairs.frequencies, repeats)
            elif self._scorer.ranking == PROXIMITY:
                sides = [  # postings that no term needs are read only beside the other word
                    occurrences(segments, words[w].choices, keys(other))
                    if other in scored and (stopped[w] or w not in scored)
                    else keys(w)
                    for w, other in ((left, right), (right, left))
                ]
                weight = near_weight(weights[left], weights[right])
                if stopped[left] or stopped[right]:
                    weight = stop_pair_weight(self._emphasis, weights[left], weights[right])
                pairs = count_by_document(followed(sides[0], sides[1], 1, NEAR_REACH))
                gains = self._gains(pairs, repeats * weight, 1, 0.0)
                yield _Feature(f"{names[left]} ~ {names[right]}", None, pairs, gains, 0.0, repeats)

    def _sizes(self, word: Word) -> tuple[int, int] | None:
        """A word's frequencies, if the sizes of its postings tell them without a reading."""
        if self._segments.removed or len(word.terms) > 1:
            return None
        each = zip(self._segments.each, word.triples, strict=True)
        sizes = [segment.postings.frequencies(own[0]) for segment, own in each if own]
        return sum(own[0] for own in sizes), sum(own[1] for own in sizes)

    def _feature(
        self, name: str, found: DocumentCounts, frequencies: tuple[int, int], repeats: int
    ) -> _Feature:
        weight = term_weight(self._scorer, *frequencies)
        gains = self._gains(found, weight, repeats, self._emphasis)
        mass = query_mass(self._scorer.ranking, weight, repeats)
        return _Feature(name, frequencies[0], found, gains, mass, repeats)

    def _gains(self, found: DocumentCounts, weight: float, repeats: int, discount: float) -> F64:
        gains = np.empty(len(found.documents))
        _write_gains(
            self._scorer.ranking,
            self._norms(found.documents),
            *found[1:3],
            weight,
            repeats,
            discount,
            gains,
        )
        return gains

    def _count(self, keys: I64) -> DocumentCounts:
        """An occurrence counts for the weight of its field."""
        if not len(self._weights):
            return count_by_document(keys)
        return count_by_document(keys, self._weights[fields_of(self._segments, keys)])

    def _keys_of(self, operand: Operand) -> I64:
        keys = union([self._keys_of_reading(slots) for slots in operand.readings])
        if operand.field is None:
            return keys
        return keys.compress(fields_of(self._segments, keys) == operand.field)

    def _keys_of_reading(self, slots: Slots) -> I64:
        keys = phrase_keys(self._segments, slots)
        if len(slots) == 1 or not len(self._weights):
            return keys
        first, last = (fields_of(self._segments, keys + 2 * place) for place in (0, max(slots)))
        return keys.compress(first == last)


def _exact_in(found: DocumentCounts, among: DocumentCounts) -> Bools:
    return found.exact[found.documents.searchsorted(among.documents)]


def _merged(documents: I32, scores: F64, others: I32, gains: F64, kept: int) -> tuple[I32, F64]:
    if kept & _SECOND and not len(documents):
        return others, gains
    size = len(documents) + len(others) + 1
    merged, sums = np.empty(size, np.int32), np.empty(size)
    n = _merge(documents, scores, others, gains, kept, merged, sums)
    return merged[:n], sums[:n]


@kernel
def _write_gains(
    ranking: int,
    norms: F64,
    counts: F64,
    exact: Bools,
    weight: float,
    repeats: int,
    discount: float,
    gains: Out[F64],
) -> None:
    for i in range(len(gains)):
        share = repeats * (1 - discount * (not exact[i]))
        gains[i] = share * gain(ranking, weight, counts[i], norms[i])


@kernel
def _merge(
    documents: I32,
    scores: F64,
    others: I32,
    gains: F64,
    kept: int,
    merged: Out[I32],
    sums: Out[F64],
) -> int:
    i = j = n = 0
    while i < len(documents) and j < len(others):
        first, second = documents[at(i)] <= others[at(j)], others[at(j)] <= documents[at(i)]
        merged[at(n)] = min(documents[at(i)], others[at(j)])
        sums[at(n)] = scores[at(i)] * first + gains[at(j)] * second
        n += kept >> (1 + second - first) & 1
        i, j = i + first, j + second
    for rest in range(i, len(documents) if kept & _FIRST else i):
        merged[at(n)], sums[at(n)], n = documents[rest], scores[rest], n + 1
    for rest in range(j, len(others) if kept & _SECOND else j):
        merged[at(n)], sums[at(n)], n = others[rest], gains[rest], n + 1
    return n
