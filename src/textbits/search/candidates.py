"""The documents that are in the running for one query, and the choice of the best."""

import math
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, U32, Out
from textbits.core.intrinsics import BLOCK, at, first_bit
from textbits.core.jit import inline, kernel

# Documents are chosen a BLOCK at a time, as the bits of a word. A branch for each would be
# mispredicted, and a store whose address hangs on each choice would hold up the loads behind it.


class Candidates(NamedTuple):
    """The accumulators. Their number, `n`, is passed beside them."""

    documents: Out[I32]
    scores: Out[F64]
    members: Out[U32]  # a bit per document of the index, so few that they stay in the cache
    slots: Out[U32]  # by document that is a member: its index in the first two arrays

    @classmethod
    def empty(cls, size: int) -> "Candidates":
        """For an index of `size` documents. Only the parts that are written take up memory."""
        lists = np.empty(size, np.int32), np.empty(size)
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
def admit(candidates: Candidates, n: int, document: int, score: float) -> None:
    """Make a document candidate number `n`."""
    candidates.members[at(document >> 5)] |= 1 << (document & 31)
    candidates.documents[at(n)], candidates.slots[at(document)] = document, n
    candidates.scores[at(n)] = score


@inline
def dismiss(candidates: Candidates, n: int) -> None:
    """Drop them all."""
    for i in range(n):
        candidates.members[at(candidates.documents[i] >> 5)] = 0


@kernel
def prune(candidates: Candidates, n: int, least: float) -> int:
    """Drop the candidates that score less than `least`. Returns the new `n`."""
    documents, scores = candidates[:2]
    dismiss(candidates, n)
    kept = 0
    for first in range(0, n, BLOCK):
        staying = _reaching(scores, first, n, least)
        while staying:
            i, staying = at(first + first_bit(staying)), staying & (staying - 1)
            admit(candidates, kept, documents[i], scores[i])
            kept += 1
    return kept


@kernel
def best_of(documents: I32, scores: F64, best: Best) -> int:
    """Write the best of some documents, ties by number. Returns how many there are."""
    empty_heap(best)
    for first in range(0, len(documents) if len(best.scores) else 0, BLOCK):
        reaching = _reaching(scores, first, len(documents), best.scores[0])
        while reaching:
            i, reaching = at(first + first_bit(reaching)), reaching & (reaching - 1)
            offer(best, scores[i], documents[i])
    return sort_heap(best)


@inline
def empty_heap(best: Best) -> None:
    """Fill it with what any document beats."""
    for i in range(len(best.scores)):
        best.scores[i], best.documents[i] = -math.inf, -1


@inline
def enters(best: Best, score: float, document: int) -> bool:
    """Is it better than the worst in the heap?"""
    return _worse(best.scores[0], best.documents[0], score, document)


@inline
def offer(best: Best, score: float, document: int) -> None:
    """Put a document in the heap if it belongs there."""
    if enters(best, score, document):
        _replace_root(best, len(best.scores), score, document)


@inline
def _reaching(scores: F64, first: int, n: int, least: float) -> int:
    """A bit for each candidate of a block that scores `least` or more."""
    chosen = 0
    for i in range(min(BLOCK, n - first)):
        chosen |= (scores[at(first + i)] >= least) << i
    return chosen


@inline
def sort_heap(best: Best) -> int:
    """Turn the heap into a list, best first. Returns how many documents it holds."""
    documents, scores = best
    for size in range(len(scores) - 1, 0, -1):
        score, document = scores[size], documents[size]
        scores[size], documents[size] = scores[0], documents[0]
        _replace_root(best, size, score, document)
    n = 0
    for document in documents:
        n += document >= 0
    return n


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
