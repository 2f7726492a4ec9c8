"""Any query on any index, by scoring every document that matches.

`maxscore` gives the same scores sooner, but only for plain words that have one term each, in an
index of one segment and one field. The rest of such a query is scored here, as its head start.
Totals and explanations come from here in every case.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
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
from textbits.search.queries import BIGRAM, NEAR, STOP_WORD, TERM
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
    repeats: int

    @property
    def is_pair(self) -> bool:
        return self.document_frequency is None


class _Weighed(NamedTuple):
    """A term, a bigram or a near pair, apart from any document. It has one or two of the words."""

    name: str
    kind: int
    left: int
    right: int
    repeats: int
    weight: float
    document_frequency: int | None


class Evaluation:
    """A query's features in an index.

    The words are looked up only in the documents that hold what the query must match, or in the one
    that is explained. For a `head_start`, the features that `maxscore` can score are left out.
    """

    def __init__(
        self,
        plan: Plan,
        segments: Segments,
        scorers: Scorers,
        norms: Norms,
        weights: F64,
        head_start: bool = False,
    ) -> None:
        self._norms = partial(norms, int(plan.only_stop_words))
        self._plan, self._segments, self._weights = plan, segments, weights
        self._scorer = scorers.for_stop_words if plan.only_stop_words else scorers.usual
        self._emphasis = plan.emphasis * (self._scorer.ranking == PROXIMITY)
        self.filters: list[tuple[str, I32]] = []
        self._operands, terms, required = [], [], []
        for operand in plan.operands:
            found = self._count(keys := self._keys_of(operand))
            if operand.sign != MUST_NOT and found.occurrences:
                weight = term_weight(self._scorer, *found.frequencies)
                own = _Weighed(operand.text, TERM, 0, 0, 1, weight, len(found.documents))
                terms.append(own)
                self._operands.append(self._feature(own, found))
            if operand.sign:
                self.filters.append((operand.sign, found.documents))
            required += [keys] * (operand.sign == MUST)
        self._required = min(required, key=len, default=None)
        self._words = plan.distinct_words if not head_start or plan.has_several_terms else []
        fewest = 2 if head_start else 1  # terms, of a word that is scored here
        self._scored = {w for w, word in enumerate(self._words) if len(word.terms) >= fewest}
        self._keys: dict[int, I64] = {}
        self._counts: dict[int, DocumentCounts] = {}
        self._bigrams: dict[tuple[int, int], DocumentCounts] = {}
        self._weighed = list(self._weigh()) if self._scored else []
        self._terms = self._weighed + terms

    def scores(self) -> tuple[I32, F64]:
        """The documents that match, in order, and their scores."""
        documents, scores = _NO_DOCUMENTS, _NO_SCORES
        for feature in sorted(self._features(self._required), key=lambda feature: feature.is_pair):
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
        for name, holding, found, gains, repeats in self._features(np.array([document << 32])):
            i = int(found.documents.searchsorted(document)) if len(gains) > 1 else 0
            holds = i < len(gains) and found.documents.item(i) == document
            count, part = (found.counts.item(i), gains.item(i)) if holds else (0, 0.0)
            if holding is not None and not saturates(self._scorer.ranking):
                part = self._finished(part, self._norms(np.array([document], np.int32))[0], repeats)
            if holds or holding is not None:
                rows.append((name, count, holding, part))
        rows.sort(key=lambda row: -row[3])
        names, counts, documents, parts = map(list, zip(*rows, strict=True) if rows else [()] * 4)
        counted = np.array(counts, float if len(self._weights) else np.int64)
        return Table(
            {
                "term": names,
                "count": counted,
                "documents": documents,
                "score": np.array(parts, float),
            }
        )

    @cached_property
    def _mass(self) -> float:
        terms = (own for own in self._terms if own.document_frequency is not None)
        return sum(query_mass(self._scorer.ranking, own.weight, own.repeats) for own in terms)

    def _finished(self, gains: Any, norms: Any, own_mass: float) -> Any:
        return finish(self._scorer.ranking, gains, norms, self._mass, own_mass / (self._mass or 1))

    def _weigh(self) -> Iterator[_Weighed]:
        """The features in which one of the scored words has a part."""
        words, scored = self._words, self._scored
        sizes = [self._sizes(own) or self._counted(w).frequencies for w, own in enumerate(words)]
        weights = [term_weight(self._scorer, *own) for own in sizes]
        names = ["|".join(term[1] for term in word.terms) for word in words]
        parsed = self._plan.parsed(offsets_of(np.array([own[0] for own in sizes], np.int64)))
        for parts, repeats in zip(parsed.unpacked(), parsed.repeats.tolist(), strict=False):
            kind, left, right = parts
            if right not in scored and (kind == TERM or left not in scored):
                continue
            if kind == TERM:
                yield _Weighed(names[right], *parts, repeats, weights[right], sizes[right][0])
            elif kind == BIGRAM:
                if (pairs := self._bigram(left, right)).occurrences:
                    name, weight = (
                        names[left] + names[right],
                        term_weight(self._scorer, *pairs.frequencies),
                    )
                    yield _Weighed(name, *parts, repeats, weight, len(pairs.documents))
            elif self._scorer.ranking == PROXIMITY:
                weight = near_weight(weights[left], weights[right])
                if self._is_stopped(left) or self._is_stopped(right):
                    weight = stop_pair_weight(self._emphasis, weights[left], weights[right])
                yield _Weighed(f"{names[left]} ~ {names[right]}", *parts, repeats, weight, None)

    def _features(self, beside: I64 | None) -> list[_Feature]:
        """All of them; if `beside` some keys, the words are looked up only in those documents."""
        keys = {
            own.right: self._keys_beside(own.right, beside)
            for own in self._weighed
            if own.kind == TERM
        }
        features = []
        for own in self._weighed:
            if own.kind == TERM:
                found = self._counted(own.right) if beside is None else self._count(keys[own.right])
            elif own.kind == BIGRAM:
                found = self._bigram(own.left, own.right)
            else:
                left, right = (  # postings that no term needs are read only beside the other word
                    keys[w] if w in keys else self._keys_beside(w, keys.get(other, beside))
                    for w, other in ((own.left, own.right), (own.right, own.left))
                )
                found = count_by_document(followed(left, right, 1, NEAR_REACH))
            features.append(self._feature(own, found))
        return features + self._operands

    def _is_stopped(self, word: int) -> bool:
        return self._words[word].role <= STOP_WORD and not self._plan.only_stop_words

    def _everywhere(self, word: int) -> I64:
        if word not in self._keys:
            self._keys[word] = occurrences(self._segments, self._words[word].choices)
        return self._keys[word]

    def _keys_beside(self, word: int, beside: I64 | None) -> I64:
        if beside is None:
            return self._everywhere(word)
        return occurrences(self._segments, self._words[word].choices, beside)

    def _counted(self, word: int) -> DocumentCounts:
        if word not in self._counts:
            self._counts[word] = self._count(self._everywhere(word))
        return self._counts[word]

    def _bigram(self, left: int, right: int) -> DocumentCounts:
        if (left, right) not in self._bigrams:
            pairs = self._count(followed(self._everywhere(left), self._everywhere(right), 1, 1))
            exact = _exact_in(self._counted(left), pairs) & _exact_in(self._counted(right), pairs)
            self._bigrams[left, right] = pairs._replace(exact=exact)
        return self._bigrams[left, right]

    def _sizes(self, word: Word) -> tuple[int, int] | None:
        """A word's frequencies, if the sizes of its postings tell them without a reading."""
        if self._segments.removed or len(word.terms) > 1:
            return None
        each = zip(self._segments.each, word.triples, strict=True)
        sizes = [segment.postings.frequencies(own[0]) for segment, own in each if own]
        return sum(own[0] for own in sizes), sum(own[1] for own in sizes)

    def _feature(self, own: _Weighed, found: DocumentCounts) -> _Feature:
        gains = _NO_SCORES
        if found.occurrences:
            weight, repeats, discount = own.weight, own.repeats, self._emphasis
            if own.kind == NEAR:
                weight, repeats, discount = repeats * weight, 1, 0.0
            gains, ranking = np.empty(len(found.documents)), self._scorer.ranking
            norms = self._norms(found.documents)
            _write_gains(
                ranking, norms, found.counts, found.exact, weight, repeats, discount, gains
            )
        return _Feature(own.name, own.document_frequency, found, gains, own.repeats)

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
