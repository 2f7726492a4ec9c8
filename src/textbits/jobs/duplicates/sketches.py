"""A document's sketch: a few bytes from which its similarity to another can be estimated.

The similarity of two documents is the Jaccard index of their sets of shingles. If a hash puts all
shingles in a random order, the two sets have the same least shingle with just that probability
(Broder's MinHash). A sketch has hundreds of *bins*, each with an order of its own, and keeps a few
bits of each bin's least hash (Li and König's b-bit MinHash). Its 1,024 bits are 32 *bands*: only
documents that agree in a whole band are compared.

Each shingle is hashed once, into one bin, where it goes before all others (one permutation
hashing). Only the bins that this leaves empty look at every shingle, so long documents cost little.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from textbits.core import simd
from textbits.core.arrays import F64, I32, I64, U32, U64, Array, Grid, Out
from textbits.core.errors import UsageError, check_number, check_whole
from textbits.core.field_values import as_text, is_blank
from textbits.core.hashing import hash_strings, scramble, short_hashes
from textbits.core.intrinsics import at, load64, scratch, set_bits
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.corpus.batch import in_batches
from textbits.counts.shingles import LONGEST_SHINGLE, hashed_words, shingles

BANDS = simd.LANES
BAND_BITS = 32

_LEAST_RECALL = 0.85  # of the pairs whose similarity is just the threshold
_MOST_BINS = BANDS * BAND_BITS // 2
_EMPTY = 2**31 - 1


@dataclass(frozen=True)
class Sketcher:
    """Makes sketches, and knows how far two must agree to be duplicates.

    With `exact`, a sketch is a hash of 128 bits of the bytes. With a `threshold` of 1 it is such a
    hash of the set of shingles. Either is compared whole.
    """

    threshold: float = 0.8
    exact: bool = False
    words: int = 5  # in a shingle

    def __post_init__(self) -> None:
        check_whole("words", self.words, 1, LONGEST_SHINGLE)
        if not 0 < check_number("threshold", self.threshold) <= 1:
            raise UsageError(
                f"`threshold` must be above 0 and at most 1, not {self.threshold!r}. "
                "It is the share of their runs of words that two documents have in common."
            )

    @property
    def whole(self) -> bool:
        """Is the sketch one hash, rather than bins?"""
        return self.exact or self.threshold == 1

    @property
    def width(self) -> int:
        """The number of uint32 in a sketch."""
        return 4 if self.whole else BANDS

    @property
    def bands(self) -> int:
        """How many of those, from the first on, can each bring two documents together."""
        return 1 if self.whole else BANDS

    @cached_property
    def bits(self) -> int:
        """The bits kept of each bin.

        Fewer make room for more bins and a closer estimate, but then a band agrees less often.

        >>> [Sketcher(threshold).bits for threshold in (0.9, 0.8, 0.7, 0.5, 0.3)]
        [2, 2, 4, 8, 16]
        """
        for bits in () if self.whole else (2, 4, 8, 16):
            band_agrees = _agreement(self.threshold, bits) ** (BAND_BITS // bits)
            if 1 - (1 - band_agrees) ** BANDS >= _LEAST_RECALL:
                return bits
        return BAND_BITS

    @property
    def bins(self) -> int:
        """The number of bins."""
        return self.width * BAND_BITS // self.bits

    @property
    def tolerance(self) -> int:
        """In how many bins two duplicates may differ."""
        if self.whole:
            return 0
        return math.floor(self.bins * (1 - _agreement(self.threshold, self.bits)))

    def similarity(self, differing: Array) -> F64:
        """The estimate for sketches that differ in so many bins."""
        estimates: F64 = np.maximum(1 - differing / (self.bins * (1 - _agreement(0, self.bits))), 0)
        return estimates

    def sketch(self, texts: Strings) -> U32:
        """A row for each text.

        A text that is shorter than a shingle has one of all its words, or else of its bytes.
        """
        if self.exact:
            return np.column_stack([hash_strings(texts, 1), hash_strings(texts, 2)]).view(np.uint32)
        return np.concatenate([*map(self._of_words, in_batches(texts))] or [self._of_words(texts)])

    def _of_words(self, texts: Strings) -> U32:
        words = hashed_words(texts)
        hashes, offsets = shingles(words, self.words), words.offsets
        if len(wordless := np.flatnonzero(words.lengths == 0)):
            hashes = np.insert(hashes, offsets[wordless], hash_strings(texts)[wordless])
            offsets = offsets + wordless.searchsorted(np.arange(len(offsets)))
        if self.whole:
            sums = np.zeros((len(texts), 2), np.uint64)
            seen = np.empty(4 * int(np.diff(offsets).max(initial=0)), np.uint64)
            _sum_distinct(hashes, offsets, self.words, seen, sums)
            return sums.view(np.uint32)
        sketches = np.empty(len(texts) * BANDS, np.int32)
        _min_hash(hashes, offsets, self.words, self.bits, _multipliers(), sketches)
        return sketches.view(np.uint32).reshape(-1, BANDS)


def sketch_values(values: Sequence[Any]) -> U32:
    """Exact sketches of a field's values. A missing one's is all zeros, and matches nothing."""
    texts = Strings.of(["" if is_blank(value) else as_text(value) for value in values])
    sketches = Sketcher(exact=True).sketch(texts)
    sketches[texts.lengths == 0] = 0
    return sketches


@inline
def differing_bins(a: U32, b: U32, bits: int) -> int:
    """In how many bins two sketches differ."""
    lowest = ~np.uint64(0) // ((np.uint64(1) << at(bits)) - np.uint64(1))  # one bit of each bin
    highest = lowest << at(bits - 1)
    total = 0
    for i in range(0, len(a), 2):
        unlike = load64(a, i) ^ load64(b, i)
        # Any lower bit of a bin carries into its highest one.
        total += set_bits((((unlike & ~highest) + ~highest) | unlike) & highest)
    return total


def _agreement(similarity: float, bits: int) -> float:
    """The chance that a bin agrees: its least shingle is the same, or the bits happen to be."""
    return similarity + (1 - similarity) / (1 << bits)


@cache
def _multipliers() -> I32:
    """An odd number for each bin. Multiplying by it puts the hashes in that bin's order."""
    return hash_strings(Strings.of([str(bin) for bin in range(_MOST_BINS)])).astype(np.int32) | 1


@inline
def _first_shingle(start: int, end: int, words: int) -> int:
    return min(start + words, end) - 1


@kernel
def _min_hash(
    hashes: U64, offsets: I64, words: int, bits: int, multipliers: I32, sketches: Out[I32]
) -> None:
    bins = BANDS * BAND_BITS // bits
    least, empty, found = scratch(np.int32), scratch(np.int32), scratch(np.int32)
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        own = hashes[_first_shingle(start, end, words) : end]
        for bin in range(0, bins, BANDS):
            simd.store(least, bin, simd.filled(_EMPTY))
        for i in range(len(own)):
            bin = own[i] & at(bins - 1)
            least[bin] = min(least[bin], np.int32(own[i] >> at(32)))
        _fill_empty(own, bins, multipliers, least, empty, found)
        bands = simd.filled(0)
        for bin in range(0, bins, BANDS):
            kept = short_hashes(simd.load(least, bin), bits)
            bands = simd.plus(simd.times(bands, simd.filled(1 << bits)), kept)
        simd.store(sketches, document * BANDS, bands)


@inline
def _fill_empty(own: U64, bins: int, multipliers: I32, least: I32, empty: I32, found: I32) -> None:
    """Give each empty bin the least of all the hashes in its own order, 32 bins at a time."""
    n = 0
    for bin in range(bins):
        empty[at(n)], found[at(n)] = bin, multipliers[at(bin)]
        n += least[at(bin)] == _EMPTY
    for first in range(0, n, BANDS):
        orders, lowest = simd.load(found, first), simd.filled(_EMPTY)
        for i in range(len(own)):
            lowest = simd.lesser(lowest, simd.times(orders, simd.filled(own[i] >> at(16) | at(1))))
        simd.store(found, first, lowest)
    for i in range(n):
        least[at(empty[i])] = found[i]


@kernel
def _sum_distinct(
    hashes: U64, offsets: I64, words: int, seen: Out[U64], sums: Out[Grid[U64]]
) -> None:
    """Two sums over each document's distinct shingles, which no order or repeat can change."""
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        slots = 2
        while slots < 2 * (end - start):
            slots *= 2
        seen[:slots] = 0
        for i in range(_first_shingle(start, end, words), end):
            slot = hashes[i] & at(slots - 1)
            while seen[slot] != 0 and seen[slot] != hashes[i]:
                slot = (slot + at(1)) & at(slots - 1)
            if seen[slot] == 0:
                seen[slot] = hashes[i]
                sums[document, 0] += hashes[i]
                sums[document, 1] += scramble(hashes[i])
