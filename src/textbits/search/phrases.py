"""The best documents for a query that is one phrase or one pattern, in one pass.

Only the rarest slot's postings are read. The other slots are looked up beside each of its
occurrences, in the documents' rows of forms. `exhaustive` gives the same scores without those rows.
"""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U32, Bools, Out
from textbits.core.intrinsics import BLOCK, at, first_bit, prefetch, scratch
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows
from textbits.search.candidates import Best, Candidates, admit, best_of, dismiss, is_member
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
    exact: Out[Bools]  # by candidate

    @classmethod
    def of(cls, forms: Rows, forward: Rows, candidates: Candidates) -> "PhraseRoom":
        """For one thread."""
        marks, exact = np.zeros(len(forms.ids), np.uint32), np.empty(len(candidates.scores), bool)
        return cls(forms.ids, forms.offsets, forward.ids, forward.offsets, marks, candidates, exact)


def packed(slots: Slots) -> I64:
    """A phrase as `top_matches` takes it: for each place, the size of its choices, then those."""
    places = (slots.get(place) for place in range(max(slots) + 1))
    numbers = ([_OPEN] if own is None else [len(own[0]), *own[0].tolist()] for own in places)
    return np.fromiter(chain.from_iterable(numbers), np.int64)


class _Shape(NamedTuple):
    """The places of a phrase."""

    length: int
    places: int  # a bit for each that not every word fills
    rarest: int
    second: int  # rarest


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
    length = places = rarest = second = i = 0
    fewest, next_fewest, anchors = 1 << 62, 1 << 62, phrase[:0]
    while i < len(phrase):
        choices = phrase[i + 1 : i + 1 + max(phrase[i], 0)]
        if phrase[i] != _OPEN:
            size, places = _mark(choices, length, postings, room), places | 1 << length
            if size < fewest:
                next_fewest, second = fewest, rarest
                fewest, rarest, anchors = size, length, choices
            elif size < next_fewest:
                next_fewest, second = size, length
        length, i = length + 1, i + 1 + len(choices)

    n, shape = 0, _Shape(length, places, rarest, second)
    for c in range(0, len(anchors), 3):
        first_form = room.forms[room.form_offsets[anchors[c]]]
        if not room.marks[first_form] & _READ:
            room.marks[first_form] |= _READ
            n = _count(anchors[c], shape, postings, room, n)
    _unmark(phrase, room)

    documents, scores = room.candidates.documents[:n], room.candidates.scores[:n]
    _score(documents, scores, room.exact, allowed, postings, scorer)
    dismiss(room.candidates, n)
    return best_of(documents, scores, Best(hits.documents[:k], hits.scores[:k]))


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
def _count(term: int, shape: _Shape, postings: Postings, room: PhraseRoom, n: int) -> int:
    """Count, as their scores, each document's matches that have this term in the rarest slot.

    Returns the new `n`.
    """
    work, width = scratch(np.int64), postings.width
    documents, starts = work[: _AT_ONCE + 1], work[_AT_ONCE + 1 :]
    posting, left, end = postings.offsets[term] - 1, 0, postings.position_offsets[term + 1]
    for first in range(postings.position_offsets[term], end, _AT_ONCE):
        size, i = min(_AT_ONCE, end - first), 0
        while i < size:
            if not left:
                posting, left = posting + 1, number_at(postings.counts, posting + 1, width)
            own, document = min(left, size - i), postings.documents[at(posting)]
            documents[at(i)] = documents[at(i + 1)] = document  # so the loop seldom runs
            for j in range(2, own):
                documents[at(i + j)] = document
            i, left = i + own, left - own
        if shape.length == 1:
            n = _count_forms(term, first, documents[:size], postings, room, n)
            continue
        for i in range(size):
            start = number_at(postings.positions, first + i, width) - shape.rarest
            starts[i] = start = start + room.token_offsets[at(documents[i])]
            prefetch(room.tokens, start + shape.second)
        n = _count_phrases(documents[:size], starts, shape, room, n)
    return n


@inline
def _count_forms(
    term: int, first: int, documents: I64, postings: Postings, room: PhraseRoom, n: int
) -> int:
    forms = room.forms[room.form_offsets[term] : room.form_offsets[term + 1]]
    for i in range(len(documents)):
        variant = number_at(postings.variants, first + i, postings.variant_width)
        mark = room.marks[at(forms[at(min(variant, len(forms) - 1))])]
        if mark & _FITS:
            n = _tally(room, n, documents[i], mark)
    return n


@inline
def _count_phrases(documents: I64, starts: I64, shape: _Shape, room: PhraseRoom, n: int) -> int:
    """The second rarest slot rules out most starts, with no branch."""
    tokens, edges, marks = room.tokens, room.token_offsets, room.marks
    for first in range(0, len(documents), BLOCK):
        likely = 0
        for i in range(min(BLOCK, len(documents) - first)):
            beside = min(at(starts[at(first + i)] + shape.second), at(len(tokens) - 1))
            likely |= (marks[at(tokens[beside])] >> shape.second & _FITS) << i
        while likely:
            i, likely = at(first + first_bit(likely)), likely & (likely - 1)
            document, start, places, mark = documents[i], starts[i], shape.places, _FITS | _EXACT
            if edges[at(document)] <= start <= edges[at(document + 1)] - shape.length:
                while places:
                    place, places = first_bit(places), places & (places - 1)
                    mark &= marks[at(tokens[at(start + place)])] >> place
                if mark & _FITS:
                    n = _tally(room, n, document, mark)
    return n


@inline
def _tally(room: PhraseRoom, n: int, document: int, mark: int) -> int:
    if not is_member(room.candidates, document):
        admit(room.candidates, n, document, 1.0)
        room.exact[at(n)] = mark & _EXACT != 0
        return n + 1
    candidate = room.candidates.slots[at(document)]
    room.candidates.scores[candidate] += 1
    room.exact[candidate] |= mark & _EXACT != 0
    return n


@inline
def _score(
    documents: I32, scores: F64, exact: Bools, allowed: Bools, postings: Postings, scorer: Scorer
) -> None:
    """Turn counts into scores. A document that is not allowed gets NaN, which beats nothing."""
    n = len(documents)
    occurrences, ranking = 0, scorer.ranking
    for i in range(n):
        occurrences += int(scores[i])
    weight = term_weight(scorer, n, occurrences) if n else 0.0
    mass = query_mass(ranking, weight, 1)
    discount = emphasis(1, 1) * (ranking == PROXIMITY and postings.variant_width > 0)
    for i in range(n):
        norm = scorer.norms[at(documents[i])]
        gains = (1 - discount * (not exact[i])) * gain(ranking, weight, scores[i], norm)
        scores[i] = finish(ranking, gains, norm, mass, 1.0)
    for i in range(n if len(allowed) else 0):
        scores[i] = scores[i] if allowed[at(documents[i])] else math.nan
