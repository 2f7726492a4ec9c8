"""An upper bound on each document's score, in 16 bits.

Adding a posting takes no branch and no division, and a common term is added to 32 documents at
once. The bounds lie in square tiles. Each column of a tile has its maximum, its peak, so the high
bounds are found without a look at the others.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, U16, Bools, Grid, Out
from textbits.core.intrinsics import BLOCK, at, first_bit, scratch, set_bits
from textbits.core.jit import inline, kernel
from textbits.core.simd import LANES, add_shares, below, filled, greater, load, reaching, store
from textbits.search.candidates import Candidates, admit
from textbits.search.postings import Postings, count_before, number_at

HIGHEST = (1 << 16) - 1
FULL_SCALE = HIGHEST - 512  # which no score and no weight passes
ROUNDING = 1 + 1e-9  # bounds are loosened by more than sums can be off
STEPS = 256  # in which a shortfall is measured

_TILE = LANES * LANES
_COMMON = 12  # a term is common if one document in so many holds it
_AT_ONCE = 1024  # postings
_FEWEST_ROWS = 4  # of `maxima`, so that no load waits for the store before it


class Shortfalls(NamedTuple):
    """By how many `STEPS` of its term's weight each posting's gain falls short of it, at least.

    A term's are worked out when it is first searched for. Threads share them without a lock, since
    the 0 that one may still see is a bound too.
    """

    of_posting: Out[U8]
    of_term: Out[U8]  # the least of those, plus 1

    @classmethod
    def empty(cls, postings: Postings) -> "Shortfalls":
        """None is known. Only the parts that are written take up memory."""
        return cls(
            *(np.zeros(len(own), np.uint8) for own in (postings.documents, postings.offsets))
        )


class Bounds(NamedTuple):
    """The first three are all 0 between two searches."""

    of_document: Out[U16]
    peaks: Out[U16]
    taken: Out[I64]  # a bit for each document that has been a candidate
    maxima: Out[I32]  # room for `kth_bound`
    common_terms: I64
    shares: Out[Grid[U8]]  # of each one's weight, in 255ths, that each document gains at most
    grades: Out[U8]  # of each row: 0 if unwritten, 1 if written without shortfalls, else 2

    @classmethod
    def empty(cls, postings: Postings) -> "Bounds":
        """For one thread. Only the parts that are written take up memory."""
        size = (postings.size // _TILE + 1) * _TILE
        common = np.flatnonzero(np.diff(postings.offsets) * _COMMON > size)
        shares = np.zeros((len(common), size), np.uint8), np.zeros(len(common), np.uint8)
        summaries = np.zeros(size // LANES, np.uint16), np.zeros(size // BLOCK, np.int64)
        return cls(np.zeros(size, np.uint16), *summaries, np.empty(size, np.int32), common, *shares)


class Ceiling(NamedTuple):
    """The most that each of a term's postings can add to a score, in the units of the bounds."""

    term: int  # ABSENT for a bigram
    documents: I32
    shortfalls: Out[U8]
    variant_bits: U8
    exact_bit: int  # in those, for the form that was typed
    weight: int
    discount: int  # off the weight, for a document that lacks that form


@kernel
def write_shortfalls(documents: I32, counts: U8, width: int, norms: F64, out: Out[U8]) -> int:
    """Those of some postings, under a ranking that saturates. Returns the least."""
    least = STEPS - 2
    for i in range(len(documents)):
        norm = norms[at(documents[i])]
        out[i] = own = int(STEPS / ROUNDING * norm / (number_at(counts, i, width) + norm))
        least = min(least, own)
    return least


@inline
def most_gain(ceiling: Ceiling, posting: int) -> int:
    """It is 1 at least."""
    weight = ceiling.weight
    if ceiling.discount:
        weight -= ceiling.discount * (ceiling.variant_bits[at(posting)] & ceiling.exact_bit == 0)
    return int(np.uint32(weight * (STEPS - ceiling.shortfalls[at(posting)])) >> 8) + 1


@inline
def raise_bound(bounds: Bounds, document: int, gain: int, with_peak: bool) -> None:
    """No score passes HIGHEST, so the bound can stop there."""
    bounds.of_document[at(document)] = bound = min(bounds.of_document[at(document)] + gain, HIGHEST)
    if with_peak:
        peak = at(_peak_of(document))
        bounds.peaks[peak] = max(bounds.peaks[peak] + 0, bound)


@inline
def _peak_of(document: int) -> int:
    return document >> 10 << 5 | document & 31


@kernel
def raise_bounds(bounds: Bounds, ceiling: Ceiling, allowed: Bools, are_many: bool) -> None:
    """Add a term to the bounds of its documents. An empty `allowed` allows all.

    Once the postings `are_many`, it is quicker to leave the peaks and `allowed` to `settle`.
    """
    is_common = ceiling.term >= 0 and len(ceiling.documents) * _COMMON > len(bounds.of_document)
    if are_many and is_common and not ceiling.discount:  # `shares` know nothing of forms
        _raise_all(bounds, ceiling)
        return
    gains = scratch(np.int32)
    for first in range(0, len(ceiling.documents), _AT_ONCE):
        documents = ceiling.documents[first : first + _AT_ONCE]
        for i in range(len(documents)):
            gains[i] = most_gain(ceiling, first + i)
        for i in range(len(documents) if len(allowed) and not are_many else 0):
            gains[i] *= allowed[at(documents[i])]
        for i in range(len(documents)):
            raise_bound(bounds, documents[i], gains[i], not are_many)


@inline
def _raise_all(bounds: Bounds, ceiling: Ceiling) -> None:
    row = count_before(bounds.common_terms, ceiling.term)
    # A ranking that does not saturate works out no shortfalls, and has only weights of 1.
    shares, grade = bounds.shares[row], 1 + (ceiling.weight > 1)
    if bounds.grades[row] < grade:
        for i in range(len(ceiling.documents)):
            shares[at(ceiling.documents[i])] = min(STEPS - ceiling.shortfalls[i], 255)
        bounds.grades[row] = grade
    weight = ceiling.weight + ceiling.weight // 255 + 1
    for first in range(0, len(shares), LANES):
        add_shares(bounds.of_document, shares, first, weight)


@kernel
def settle(bounds: Bounds, allowed: Bools) -> None:
    """Drop the documents that are not allowed, and find the peaks."""
    for document in range(len(allowed)):
        bounds.of_document[document] *= allowed[document]
    for tile in range(0, len(bounds.peaks), LANES):
        peaks = filled(0)
        for row in range(LANES):
            peaks = greater(peaks, load(bounds.of_document, (tile + row) * LANES))
        store(bounds.peaks, tile, peaks)


@kernel
def kth_bound(bounds: Bounds, k: int) -> int:
    """A bound that `k` documents reach, and as a rule few more; or else 0.

    The documents are dealt into many more than `k` hands, and it is the `k`th of their maxima.
    """
    size = min(max(k // 4, _FEWEST_ROWS) * LANES, len(bounds.maxima))
    dealt = bounds.peaks if size <= len(bounds.peaks) else bounds.of_document
    maxima, row = bounds.maxima[:size], 0
    for i in range(size):
        maxima[i] = 0
    for first in range(0, len(dealt), LANES):
        store(maxima, row, greater(load(maxima, row), load(dealt, first)))
        row = row + LANES if row + LANES < size else 0
    bound = 0
    for bit in range(15, -1, -1):
        count = size
        for first in range(0, size, LANES):
            count -= set_bits(below(load(maxima, first), bound | 1 << bit))
        bound |= (count >= k) << bit
    return bound


@kernel
def take_reaching(bounds: Bounds, least: int, most: int, candidates: Candidates) -> int:
    """Make candidates of the first `most` documents whose bounds reach `least`, and that have not
    been candidates yet. Their bounds stand as their scores. Returns their number."""
    n, least = 0, min(max(least, 1), HIGHEST)
    for tile in range(len(bounds.of_document) // _TILE):
        if below(load(bounds.peaks, tile * LANES), least) == (1 << LANES) - 1:
            continue
        first, blocks = tile * _TILE // BLOCK, 0
        for i in range(_TILE // BLOCK):
            blocks |= (reaching(bounds.of_document, (first + i) * BLOCK, least) != 0) << i
        while blocks:
            block, blocks = first + first_bit(blocks), blocks & (blocks - 1)
            fresh = reaching(bounds.of_document, block * BLOCK, least) & ~bounds.taken[at(block)]
            while fresh:
                bounds.taken[at(block)] |= fresh & -fresh
                document, fresh = block * BLOCK + first_bit(fresh), fresh & (fresh - 1)
                admit(candidates, n, document, float(bounds.of_document[at(document)]))
                if (n := n + 1) == most:
                    return n
    return n


@inline
def clear_some(bounds: Bounds, documents: I32) -> None:
    """Make some documents ready for the next search."""
    for document in documents:
        bounds.of_document[at(document)] = bounds.peaks[at(_peak_of(document))] = 0
        bounds.taken[at(document >> 6)] = 0


@inline
def clear_all(bounds: Bounds) -> None:
    """The same for all."""
    for document in range(len(bounds.of_document)):
        bounds.of_document[document] = 0
    for row in range(len(bounds.peaks)):
        bounds.peaks[row] = 0
    for block in range(len(bounds.taken)):
        bounds.taken[block] = 0
