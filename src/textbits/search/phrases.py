"""The best documents for a query that is one phrase or one pattern, in one pass.

Only the rarest slot's postings are read. The other slots are looked up beside each of its
occurrences, in the documents' rows of forms. `exhaustive` gives the same scores without those rows.
"""

import math
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U32, Bools, Out
from textbits.core.intrinsics import BLOCK, at, choose, first_bit, prefetch, scratch
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows
from textbits.search.candidates import Best, Candidates, admit, is_member, prune, take_best
from textbits.search.occurrences import ANY_VARIANT, Slots
from textbits.search.postings import Postings, frequencies, number_at
from textbits.search.ranking import (
    PROXIMITY,
    Scorer,
    emphasis,
    finish,
    gain,
    query_mass,
    term_weight,
)

LONGEST_PHRASE = 15

# A form's mark has these two bits for each slot, shifted by the slot's place.
_FITS, _EXACT = 1, 1 << 16
_READ = 1 << 31  # in the mark of a term's first form
_OPEN = -1  # in the place of a slot's size: any word fills it
_AT_ONCE = 4 * BLOCK  # occurrences, whose cache misses overlap


class PhraseRoom(NamedTuple):
    """What a search for a phrase reads besides the postings, and works in."""

    forms: I32  # of each term, as rows
    form_offsets: I64
    tokens: I32  # the forms of each document, as rows; one slot needs none
    token_offsets: I64
    marks: Out[U32]  # by form; all 0 between two searches
    candidates: Candidates

    @classmethod
    def of(cls, forms: Rows, documents: Rows | None, candidates: Candidates) -> "PhraseRoom":
        """For one thread."""
        tokens = (documents.ids, documents.offsets) if documents else (forms.ids[:0], forms.offsets)
        marks = np.zeros(len(forms.ids), np.uint32)
        return cls(forms.ids, forms.offsets, *tokens, marks, candidates)


def packed(slots: Slots) -> I64:
    """A phrase as `top_matches` takes it: for each place, the size of its choices, then those."""
    places = (slots.get(place) for place in range(max(slots) + 1))
    parts = [[[_OPEN]] if own is None else [[len(own[0])], own[0]] for own in places]
    return np.concatenate([array for part in parts for array in part], dtype=np.int64)


@kernel
def top_matches(
    phrase: I64,
    k: int,
    allowed: Bools,
    postings: Postings,
    scorer: Scorer,
    room: PhraseRoom,
    hits: Best,
) -> int:
    """Write the `k` best documents, and return their number. An empty `allowed` allows all."""
    length = open_places = anchor = start = i = 0
    fewest = 1 << 62
    while i < len(phrase):
        choices = phrase[i + 1 : i + 1 + max(phrase[i], 0)]
        size = _mark(choices, length, postings, room)
        if phrase[i] == _OPEN:
            open_places |= 1 << length
        elif size < fewest:
            fewest, anchor, start = size, length, i + 1
        length, i = length + 1, i + 1 + len(choices)

    n = 0
    for c in range(start, start + phrase[start - 1], 3):
        first_form = room.forms[room.form_offsets[phrase[c]]]
        if not room.marks[first_form] & _READ and (length == 1 or length <= len(room.tokens)):
            room.marks[first_form] |= _READ
            n = _count(phrase[c], anchor, length, open_places, postings, room, n)
    _unmark(phrase, room)

    n = _score(room.candidates, n, allowed, postings, scorer)
    take_best(room.candidates, n, -math.inf, Best(hits.documents[:k], hits.scores[:k]))
    return min(n, k)


@inline
def _mark(choices: I64, place: int, postings: Postings, room: PhraseRoom) -> int:
    """Mark the forms that fit a slot. Returns how often their terms occur."""
    size = 0
    for c in range(0, len(choices), 3):
        term, only, exact = choices[c], choices[c + 1], choices[c + 2]
        forms = room.forms[room.form_offsets[term] : room.form_offsets[term + 1]]
        every = only == ANY_VARIANT
        for variant in range(0 if every else only, len(forms) if every else only + 1):
            room.marks[at(forms[variant])] |= (_FITS | _EXACT * (variant == exact)) << place
        size += frequencies(postings, term)[1]
    return size


@inline
def _unmark(phrase: I64, room: PhraseRoom) -> None:
    i = 0
    while i < len(phrase):
        for c in range(i + 1, i + 1 + phrase[i], 3):
            for form in room.forms[room.form_offsets[phrase[c]] : room.form_offsets[phrase[c] + 1]]:
                room.marks[at(form)] = 0
        i += 1 + max(phrase[i], 0)


@kernel
def _count(
    term: int, anchor: int, length: int, skipped: int, postings: Postings, room: PhraseRoom, n: int
) -> int:
    """Count, as their scores, each document's matches that have this term at the place `anchor`.

    `skipped` has a bit for each place that any word fills. Returns the new `n`.
    """
    work, width, edges = scratch(np.int64), postings.width, room.token_offsets
    documents, starts, found = work[:_AT_ONCE], work[_AT_ONCE:], work[2 * _AT_ONCE :]
    forms = room.forms[room.form_offsets[term] : room.form_offsets[term + 1]]
    posting, end = postings.offsets[term], postings.position_offsets[term + 1]
    left = number_at(postings.counts, posting, width)
    for first in range(postings.position_offsets[term], end, _AT_ONCE):
        size = min(_AT_ONCE, end - first)
        for i in range(size):
            documents[i] = postings.documents[at(posting)]
            posting += left == 1
            left = choose(left == 1, number_at(postings.counts, posting, width), left - 1)
            variant = number_at(postings.variants, first + i, postings.variant_width)
            found[i] = room.marks[at(forms[at(min(variant, len(forms) - 1))])] >> anchor
        for i in range(size * (length > 1)):
            opening = edges[at(documents[i])]
            start = opening + number_at(postings.positions, first + i, width) - anchor
            inside = (start >= opening) & (start + length <= edges[at(documents[i] + 1)])
            starts[i], found[i] = start * inside, found[i] * inside
            prefetch(room.tokens, start)
        for place in range(length):
            for i in range(size * (place != anchor and not skipped >> place & 1)):
                found[i] &= room.marks[at(room.tokens[at(starts[i] + place)])] >> place
        n = _tally(documents[:size], found, room.candidates, n)
    return n


@inline
def _tally(documents: I64, found: I64, candidates: Candidates, n: int) -> int:
    for first in range(0, len(documents), BLOCK):
        matches = 0
        for i in range(min(BLOCK, len(documents) - first)):
            matches |= (found[at(first + i)] & _FITS) << i
        while matches:
            i, matches = at(first + first_bit(matches)), matches & (matches - 1)
            if is_member(candidates, documents[i]):
                candidate = candidates.slots[at(documents[i])]
                candidates.scores[candidate] += 1
                candidates.term_bits[candidate] |= found[i] & _EXACT
            else:
                admit(candidates, n, documents[i], 1.0, found[i] & _EXACT)
                n += 1
    return n


@inline
def _score(
    candidates: Candidates, n: int, allowed: Bools, postings: Postings, scorer: Scorer
) -> int:
    """Turn counts into scores, and drop the documents that are not allowed. Returns the new `n`."""
    documents, scores, exact = candidates[:3]
    occurrences, ranking = 0, scorer.ranking
    for i in range(n):
        occurrences += int(scores[i])
    weight = term_weight(scorer, n, occurrences) if n else 0.0
    mass = query_mass(ranking, weight, 1)
    discount = emphasis(1, 1) * (ranking == PROXIMITY and postings.variant_width > 0)
    for i in range(n):
        norm = scorer.norms[at(documents[i])]
        gains = (1 - discount * (exact[i] == 0)) * gain(ranking, weight, scores[i], norm)
        scores[i] = finish(ranking, gains, norm, mass, 1.0)
    if not len(allowed):
        return n
    for i in range(n):
        scores[i] = scores[i] if allowed[at(documents[i])] else math.nan
    return prune(candidates, n, -math.inf)
