"""Where something occurs in an index, as a sorted array of keys.

A key is `document << 32 | position << 1 | exact`, where the last bit says that the form there is
the one that was typed. Phrases, alternatives, fields and segments all come down to merging keys.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, Array, Bools, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.search.lexicon import Lexicon
from textbits.search.postings import Postings, first_position, gallop, number_at, variant_bit
from textbits.search.segments import Segments

NOWHERE = np.zeros(0, np.int64)
ANY_VARIANT = -1

_UNWEIGHTED = np.zeros(0)

# Some forms of an index. Each segment has a run of triples: a term, the one variant of it that
# counts or else ANY_VARIANT, and the variant that is exact.
Choices = Sequence[I64]
Slots = dict[int, Choices]  # by place in a phrase; a place that any word fills is left out


class DocumentCounts(NamedTuple):
    """The documents in which something occurs, how often, and whether once in the exact form."""

    documents: I32
    counts: F64
    exact: Bools
    occurrences: int

    @property
    def frequencies(self) -> tuple[int, int]:
        """The document frequency, and the occurrences in all."""
        return len(self.documents), self.occurrences


_NO_COUNTS = DocumentCounts(np.zeros(0, np.int32), np.zeros(0), np.zeros(0, np.bool_), 0)


def most_occurrences(segments: Segments, choices: Choices) -> int:
    """A bound on the number of keys."""
    return sum(map(_total, choices, [s.postings.position_offsets for s in segments.each]))


def occurrences(segments: Segments, choices: Choices, beside: I64 | None = None) -> I64:
    """The keys of some forms; if `beside` other keys, only in the documents of those."""
    if beside is not None and not len(beside):
        return NOWHERE
    keys, n, runs = np.empty(most_occurrences(segments, choices) + 1, np.int64), 0, 0
    wanted = NOWHERE if beside is None else beside
    for segment, first, own in zip(segments.each, segments.firsts, choices, strict=False):
        n = _write_keys(segment.postings, own, first, segments.is_removed, wanted, keys, n)
        runs = max(runs, len(own) // 3)
    return keys[:n] if runs < 2 else _in_order(keys[:n])


def phrase_keys(segments: Segments, slots: Slots) -> I64:
    """Where a phrase starts. Its rarest slot is read whole, and the others only beside that."""
    rarest, *others = slots
    if others:
        rarest, *others = sorted(slots, key=lambda s: most_occurrences(segments, slots[s]))
    keys = occurrences(segments, slots[rarest])
    for s in others:
        keys = followed(keys, occurrences(segments, slots[s], keys), s - rarest, s - rarest)
    return keys - 2 * rarest if rarest else keys


def choices_of(lexicon: Lexicon, forms: Array) -> I64:
    """The triples that choose these forms, each as exact."""
    choices = np.empty(3 * len(forms), np.int64)
    choices[::3] = lexicon.term_of_form[forms]
    choices[2::3] = lexicon.variant_of_form[forms]
    choices[1::3] = ANY_VARIANT if lexicon.keys is None else choices[2::3]
    return choices


def union(parts: Sequence[I64]) -> I64:
    """The keys of all the parts."""
    return parts[0] if len(parts) == 1 else _in_order(np.concatenate([NOWHERE, *parts]))


def followed(keys: I64, others: I64, nearest: int, farthest: int) -> I64:
    """The keys that have one of the others so many positions on. Each is in one pair at most."""
    if not (len(keys) and len(others)):
        return NOWHERE
    found = np.empty(min(len(keys), len(others)) + 1, np.int64)
    return found[: _pair(keys, others, nearest, farthest, found)]


def fields_of(segments: Segments, keys: I64) -> I64:
    """The searched field in which each key lies."""
    positions = (keys & 0xFFFF_FFFF) >> 1
    fields: I64 = (segments.field_starts[keys >> 32] <= positions[:, None]).sum(axis=1)
    return fields


def count_by_document(keys: I64, weights: F64 = _UNWEIGHTED) -> DocumentCounts:
    """Add up keys by document. Each may have a weight."""
    if not (size := len(keys)):
        return _NO_COUNTS
    documents, counts, exact = np.empty(size, np.int32), np.empty(size), np.empty(size, np.bool_)
    n = _count_by_document(keys, weights, documents, counts, exact)
    return DocumentCounts(documents[:n], counts[:n], exact[:n], size)


def _in_order(keys: I64) -> I64:
    keys.sort()
    return keys[: _drop_repeats(keys)]


@kernel
def _total(choices: I64, position_offsets: I64) -> int:
    total = 0
    for c in range(0, len(choices), 3):
        total += position_offsets[choices[c] + 1] - position_offsets[choices[c]]
    return total


@kernel
def _write_keys(
    postings: Postings,
    choices: I64,
    first: int,
    removed: Bools,
    beside: I64,
    keys: Out[I64],
    n: int,
) -> int:
    """Write the keys of one segment, whose `first` document is given, from `keys[n]` on.

    The postings and the keys `beside` leapfrog, and each skips what the other lacks.
    """
    offsets, documents, counts, positions, width, variants, variant_width, bits = postings[:8]
    for c in range(0, len(choices), 3):
        term, only, exact = choices[c], choices[c + 1], choices[c + 2]
        posting, end, b = offsets[term], offsets[term + 1], 0
        position = postings.position_offsets[term]
        while posting < end:
            document = first + documents[at(posting)]
            if len(beside):
                step = 1
                while b < len(beside) and beside[at(b)] >> 32 < document:
                    far = b + step < len(beside) and beside[at(b + step)] >> 32 < document
                    b, step = (b + step, 2 * step) if far else (b + 1, 1)
                if b == len(beside):
                    break
                wanted = beside[at(b)] >> 32
                if wanted > document:
                    later = gallop(documents, posting, end, wanted - first - 1) + 1
                    if later - posting > 8 and later < end:
                        posting, position = later, first_position(postings, later)
                    while posting < later < end:
                        posting, position = (
                            posting + 1,
                            position + number_at(counts, posting, width),
                        )
                    posting = later
                    continue
            count = number_at(counts, posting, width)
            counts_here = only == ANY_VARIANT or bits[at(posting)] & variant_bit(only) != 0
            if counts_here and not (len(removed) and removed[at(document)]):
                for i in range(position, position + count):
                    variant = number_at(variants, i, variant_width)
                    place = number_at(positions, i, width) & 0x7FFF_FFFF
                    keys[at(n)] = document << 32 | place << 1 | (variant == exact)
                    n += (only == ANY_VARIANT) | (variant == only)
            posting, position = posting + 1, position + count
    return n


@kernel
def _drop_repeats(keys: Out[I64]) -> int:
    """Of sorted keys at one position, keep the last."""
    n = 0
    for i in range(len(keys)):
        keys[at(n)] = keys[i]
        n += i + 1 == len(keys) or keys[i] >> 1 != keys[i + 1] >> 1
    return n


@kernel
def _pair(keys: I64, others: I64, nearest: int, farthest: int, found: Out[I64]) -> int:
    i = j = n = 0
    while i < len(keys) and j < len(others):
        distance = (others[at(j)] >> 1) - (keys[at(i)] >> 1)
        found[at(n)] = keys[at(i)] & (others[at(j)] | ~1)
        n += (distance >= nearest) & (distance <= farthest)
        i, j = i + (distance >= nearest), j + (distance <= farthest)
    return n


@kernel
def _count_by_document(
    keys: I64, weights: F64, documents: Out[I32], counts: Out[F64], exact: Out[Bools]
) -> int:
    n, previous, count, found = 0, -1, 0.0, 0
    for i in range(len(keys)):
        same, previous = keys[i] >> 32 == previous, keys[i] >> 32
        count = count * same + (weights[i] if len(weights) else 1.0)
        n, found = n + 1 - same, (found & same) | (keys[i] & 1)
        documents[at(n - 1)], counts[at(n - 1)], exact[at(n - 1)] = previous, count, found
    return n
