"""The postings of two characters that stand side by side, in a script without spaces.

No index stores them. At first they are found by merging the two characters' positions. Once enough
searches have asked, the characters are sorted by the one before, and a bigram is a run of those.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, U16, U32, Bools, Out, offsets_of, steps
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.search.postings import (
    PADDING,
    Postings,
    count_before,
    count_pairs,
    gallop,
    holds_variant,
    number_at,
    set_number,
    span_of,
)
from textbits.tokens.rules import KIND, SINGLE

_STEP = 1 << 24  # postings between two chances for Ctrl-C
_NONE = np.zeros(0, np.int64)
_LAST_VARIANT = 255  # stands for all the later ones too


class Bigrams(NamedTuple):
    """The postings of some bigrams, one after another."""

    documents: Out[I32]
    counts: Out[U8]  # packed
    exact: Out[U8]  # whether the document holds both characters in the forms that were typed
    shortfalls: Out[U8]

    @classmethod
    def empty(cls, postings: Postings) -> "Bigrams":
        """Room for all those of an index. Only the part that is written takes up memory."""
        size = postings.position_offsets.item(-1) + 1
        counts = np.empty(postings.width * size + PADDING, np.uint8)
        return cls(np.empty(size, np.int32), counts, *np.empty((2, size), np.uint8))


class Successors(NamedTuple):
    """What follows each character: term `t` has the entries from `starts[t]` to `ends[t]`."""

    starts: Out[I64]
    ends: Out[I64]
    keys: Out[I64]  # in order: the term that follows, shifted by 32 bits, and the document
    variants: Out[U16]  # a byte for each of the two

    @classmethod
    def of(cls, postings: Postings, spellings: Strings, table: U32) -> "Successors":
        """By a counting sort. The scanner's `table` tells which terms are characters."""
        chosen = np.empty(len(spellings), np.bool_)
        _find_characters(spellings.data, spellings.offsets, table, chosen)
        starts = offsets_of(np.diff(postings.position_offsets) * chosen)
        entries = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.uint16)
        successors, edges = cls(starts, starts.copy(), *entries), offsets_of(postings.lengths[1])
        before = np.zeros(edges[-1] + 1, np.int32), np.zeros(edges[-1] + 1, np.uint8)
        for writes in (False, True):
            for start, stop in steps(postings.offsets, _STEP):
                terms = start + np.flatnonzero(chosen[start:stop])
                _sweep(postings, terms, edges, *before, writes, successors)
        return successors


NO_SUCCESSORS = Successors(_NONE, _NONE, _NONE, np.zeros(0, np.uint16))


@kernel
def bigram_postings(
    postings: Postings,
    successors: Successors,
    left: int,
    right: int,
    typed: I64,
    out: Bigrams,
    n: int,
) -> tuple[int, int]:
    """Write a bigram's postings from `n` on, and return its frequencies. `typed` are variants."""
    offsets, documents, width = postings.offsets, postings.documents, postings.width
    one, other, before, total = offsets[left], offsets[right], n, 0
    if not len(successors.starts):
        rare = left if offsets[left + 1] - one < offsets[right + 1] - other else right
        for posting in range(offsets[rare], offsets[rare + 1]):
            document = documents[at(posting)]
            one = posting if rare == left else gallop(documents, one, offsets[left + 1], document)
            other = (
                posting if rare == right else gallop(documents, other, offsets[right + 1], document)
            )
            if documents[at(one)] == documents[at(other)]:
                (i, i_end), (j, j_end) = span_of(postings, one), span_of(postings, other)
                count = count_pairs(postings, i, i_end, j, j_end, 1)
                out.documents[at(n)], out.exact[at(n)] = (
                    document,
                    _is_exact(postings, one, other, typed),
                )
                set_number(out.counts, n, width, count)
                n, total = n + (count > 0), total + count
        return n - before, total

    first = successors.starts[left]
    keys, variants = successors.keys[first : successors.ends[left]], successors.variants[first:]
    start, stop = count_before(keys, right << 32), count_before(keys, right + 1 << 32)
    previous, count, wanted = -1, 0, typed[0] << 8 | typed[1]
    may_be_exact = min(typed[0], typed[1]) >= 0
    wanted = wanted if max(typed[0], typed[1]) < _LAST_VARIANT else -1
    for i in range(start, stop):
        document, is_exact = keys[at(i)] & 0xFFFF_FFFF, variants[at(i)] == wanted
        if may_be_exact and not is_exact:  # the document may have those forms elsewhere
            one = gallop(documents, one, offsets[left + 1], document)
            other = gallop(documents, other, offsets[right + 1], document)
            is_exact = _is_exact(postings, one, other, typed)
        again, previous = document == previous, document
        n, count = n + 1 - again, count * again + 1
        out.documents[at(n - 1)], out.exact[at(n - 1)] = document, is_exact
        set_number(out.counts, n - 1, width, count)
    return n - before, stop - start


@inline
def _is_exact(postings: Postings, one: int, other: int, typed: I64) -> bool:
    return holds_variant(postings, one, typed[0]) and holds_variant(postings, other, typed[1])


@kernel
def _find_characters(data: U8, offsets: I64, table: U32, chosen: Out[Bools]) -> None:
    for term in range(len(chosen)):
        point, _ = decode(data, offsets[term], offsets[term + 1])
        chosen[term] = table[at(point)] & KIND == SINGLE


@kernel
def _sweep(
    postings: Postings,
    terms: I64,
    edges: I64,
    term_before: Out[I32],
    variant_before: Out[U8],
    writes: bool,
    successors: Successors,
) -> None:
    """The first sweep notes each character, plus 1, at the place after it. The second `writes`."""
    for term in terms:
        i = postings.position_offsets[term]
        for posting in range(postings.offsets[term], postings.offsets[term + 1]):
            document = postings.documents[at(posting)]
            first, end = edges[at(document)], edges[at(document + 1)]
            for _ in range(number_at(postings.counts, posting, postings.width)):
                # Loading checks no position, so a forged one is held in bounds, and used once.
                place = min(first + number_at(postings.positions, i, postings.width), end - 1)
                variant = number_at(postings.variants, i, postings.variant_width)
                variant, i = min(variant, _LAST_VARIANT), i + 1
                if not writes:
                    term_before[at(place + 1)], variant_before[at(place + 1)] = term + 1, variant
                elif place > first and term_before[at(place)]:
                    left = term_before[at(place)] - 1
                    entry, term_before[at(place)] = successors.ends[at(left)], 0
                    successors.keys[at(entry)], successors.ends[at(left)] = (
                        term << 32 | document,
                        entry + 1,
                    )
                    successors.variants[at(entry)] = variant_before[at(place)] << 8 | variant
