"""The documents that are in the running for one query, and the choice of the best."""

import math
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, U32, Out
from textbits.core.intrinsics import BLOCK, at, first_bit
from textbits.core.jit import inline, kernel

# Documents are chosen a BLOCK at a time, as the bits of a word. A branch for each would be
# mispredicted, and a store whose address hangs on each choice would hold up the loads behind it.
_FEW_HITS = 24
_ABOVE = 1 + 1e-15  # ties cannot raise a threshold


class Candidates(NamedTuple):
    """The accumulators. Their number, `n`, is passed beside them."""

    documents: Out[I32]
    scores: Out[F64]
    term_bits: Out[U32]  # which terms the candidate may hold
    members: Out[U32]  # a bit per document of the index, so few that they stay in the cache
    slots: Out[U32]  # by document that is a member: its index in the first three arrays

    @classmethod
    def empty(cls, size: int) -> "Candidates":
        """For an index of `size` documents. Only the parts that are written take up memory."""
        lists = np.empty(size, np.int32), np.empty(size), np.empty(size, np.uint32)
        return cls(*lists, np.zeros(size // 32 + 1, np.uint32), np.empty(size, np.uint32))


class Best(NamedTuple):
    """The best documents and their scores: a heap with the worst on top, until it is sorted."""

    documents: Out[I32]
    scores: Out[F64]

    @classmethod
    def empty(cls, size: int) -> "Best":
        """Room for so many."""
        return cls(np.empty(size, np.int32), np.empty(size))


@inline
def is_member(candidates: Candidates, document: int) -> int:
    """1 if the document is a candidate, else 0."""
    return int(candidates.members[at(document >> 5)] >> (document & 31) & 1)


@inline
def admit(candidates: Candidates, n: int, document: int, score: float, term_bits: int) -> None:
    """Make a document candidate number `n`."""
    candidates.members[at(document >> 5)] |= 1 << (document & 31)
    candidates.documents[at(n)], candidates.slots[at(document)] = document, n
    candidates.scores[at(n)], candidates.term_bits[at(n)] = score, term_bits


@kernel
def prune(candidates: Candidates, n: int, least: float) -> int:
    """Drop the candidates that score less than `least`. Returns the new `n`."""
    documents, scores, term_bits, members, _ = candidates
    for i in range(n):
        members[at(documents[i] >> 5)] = 0
    kept = 0
    for first in range(0, n, BLOCK):
        staying = _reaching(scores, first, n, least)
        while staying:
            i, staying = at(first + first_bit(staying)), staying & (staying - 1)
            admit(candidates, kept, documents[i], scores[i], term_bits[i])
            kept += 1
    return kept


@kernel
def take_best(candidates: Candidates, n: int, threshold: float, best: Best) -> None:
    """Write the best candidates, ties by number, and drop them all."""
    threshold = raise_threshold(candidates, n, threshold, best)
    _select(candidates.documents[:n], candidates.scores[:n], threshold, best)
    _sort_heap(best)
    prune(candidates, n, math.inf)


@kernel
def best_of(documents: I32, scores: F64, best: Best) -> None:
    """Write the best of some documents whose scores are known, ties by number."""
    if len(best.scores):
        _select(documents, scores, -math.inf, best)
        _sort_heap(best)


@kernel
def _select(documents: I32, scores: F64, threshold: float, best: Best) -> float:
    """Put the best candidates in the heap. Returns the highest threshold."""
    n, k = len(documents), len(best.scores)
    for i in range(k):
        best.scores[i], best.documents[i] = -math.inf, -1
    for first in range(0, n, BLOCK):
        reaching = _reaching(scores, first, n, threshold)
        while reaching:
            i, reaching = at(first + first_bit(reaching)), reaching & (reaching - 1)
            if _worse(best.scores[0], best.documents[0], scores[i], documents[i]):
                _replace_root(best, k, scores[i], documents[i])
        threshold = max(threshold, best.scores[0])
    return threshold


@kernel
def raise_threshold(candidates: Candidates, n: int, threshold: float, best: Best) -> float:
    """The `k`th best score so far. For a few hits, an insertion sort with no branch finds it."""
    scores, top = candidates.scores, best.scores
    if len(top) > _FEW_HITS:
        return _select(candidates.documents[:n], candidates.scores[:n], threshold, best)
    for j in range(len(top)):
        top[j] = threshold
    for first in range(0, n, BLOCK):
        reaching = _reaching(scores, first, n, threshold * _ABOVE)
        while reaching:
            score, reaching = scores[at(first + first_bit(reaching))], reaching & (reaching - 1)
            for j in range(len(top)):
                held = top[j]
                top[j], score = (score if score > held else held), (score if score < held else held)
        threshold = top[len(top) - 1]
    return threshold


@inline
def _reaching(scores: F64, first: int, n: int, least: float) -> int:
    """A bit for each candidate of a block that scores `least` or more."""
    chosen = 0
    for i in range(min(BLOCK, n - first)):
        chosen |= (scores[at(first + i)] >= least) << i
    return chosen


@inline
def _sort_heap(best: Best) -> None:
    """Turn the heap into a list, best first."""
    documents, scores = best
    for size in range(len(scores) - 1, 0, -1):
        score, document = scores[size], documents[size]
        scores[size], documents[size] = scores[0], documents[0]
        _replace_root(best, size, score, document)


@inline
def _worse(score: float, document: int, other_score: float, other: int) -> bool:
    return (score < other_score) | ((score == other_score) & (document > other))


@inline
def _replace_root(best: Best, size: int, score: float, document: int) -> None:
    """Put a document in place of the worst of the heap's first `size`."""
    documents, scores = best
    node = 0
    while 2 * node + 1 < size:
        child = 2 * node + 1
        other = min(child + 1, size - 1)
        child += _worse(
            scores[at(other)], documents[at(other)], scores[at(child)], documents[at(child)]
        )
        if not _worse(scores[at(child)], documents[at(child)], score, document):
            break
        scores[at(node)], documents[at(node)] = scores[at(child)], documents[at(child)]
        node = child
    scores[at(node)], documents[at(node)] = score, document
