"""The best documents for a query, exactly, a term at a time.

Under BM25 the rarest terms come first, and set a floor for the top k. A document that could not
reach it with all the terms that are left is dropped, or never taken up; once no new document can,
a term is only looked up for those in the running. This is Turtle and Flood's MaxScore.
"""

import math

from textbits.core.arrays import F64, I32, I64, U8, U32, Bools, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.search.lists import Lists, number_at, posting_of, prefetch_places
from textbits.search.pairs import bigram_postings, count_followers, times_together
from textbits.search.queries import BIGRAM, NEAR, TERM, unpack
from textbits.search.ranking import (
    BM25,
    NEAR_REACH,
    NEAR_WEIGHT,
    PROXIMITY,
    Formula,
    finish,
    gain,
    query_mass,
    weigh,
)
from textbits.search.tally import (
    Tally,
    add_postings,
    bisect_all,
    bit_of,
    keep,
    raise_floor,
    select,
    sort_heap,
)

_ROUNDING = 1 + 1e-9  # bounds are loosened by more than sums can be off
_BISECTION_COST = 16  # in postings read through
_TYPICAL = 0.7  # of its bound, about the most that a floor comes to


@inline
def _term_weight(formula: Formula, firsts: I64, place_firsts: I64, term: int) -> float:
    holders = firsts[at(term + 1)] - firsts[at(term)]
    return weigh(formula, holders, place_firsts[at(term + 1)] - place_firsts[at(term)])


@inline
def _near_weight(formula: Formula, firsts: I64, place_firsts: I64, left: int, right: int) -> float:
    """A word is in two pairs at most, so all pairs add at most NEAR_WEIGHT of what the terms do."""
    weights = _term_weight(formula, firsts, place_firsts, left)
    return NEAR_WEIGHT * (weights + _term_weight(formula, firsts, place_firsts, right)) / 2


@inline
def _keep_contenders(
    pairs: I64, repeats: I64, floor: float, tally: Tally, n: int, held: I64
) -> int:
    """Drop the documents that their pairs cannot lift to the floor. One pair adds at most half of
    what all can."""
    _, scores, bits, _ = tally
    for i in range(n):
        held[i] = 0
    for f in range(len(pairs)):
        _, left, right = unpack(pairs[f])
        both = bit_of(left) | bit_of(right)
        for i in range(n):
            held[i] += repeats[f] * (bits[i] & both == both)
    for i in range(n):
        scores[i] *= scores[i] * _ROUNDING * (1 + NEAR_WEIGHT / 2 * min(held[i], 2)) >= floor
    return keep(floor / 2, *tally, n)  # the others now score 0


@inline
def _add_near_pair(
    lists: Lists,
    pair: tuple[int, int, float],
    norms: F64,
    tally: Tally,
    n: int,
    room: tuple[I64, I32],
) -> None:
    """Add the gain of two terms, with its weight, to the documents in the running."""
    firsts, documents = lists[:2]
    left, right, weight = pair
    running, scores, bits, slots = tally
    found, holders = room
    both, size = bit_of(left) | bit_of(right), 0
    for i in range(n):
        holders[at(size)] = running[i]
        size += bits[i] & both == both
    bisect_all(documents, firsts[left], firsts[left + 1], holders[:size], found)
    bisect_all(documents, firsts[right], firsts[right + 1], holders[:size], found[size:])
    prefetch_places(lists, found[: 2 * size])
    for i in range(size):
        document, first, second = holders[i], found[i], found[at(size + i)]
        if documents[at(first)] == document and documents[at(second)] == document:
            count = count_followers(lists, first, second, NEAR_REACH)
            if count:
                place = at(slots[at(document)] - slots[len(slots) - 1])
                scores[place] += gain(PROXIMITY, weight, count, norms[at(document)])


@kernel
def top_documents(
    edges: I64,
    stopped: Bools,
    features: I64,
    repeats: I64,
    k: int,
    allowed: Bools,
    ranking: int,
    constants: F64,
    all_norms: Grid[F64],
    place_firsts: I64,
    firsts: I64,
    documents: I32,
    counts: U8,
    places: U8,
    skips: I64,
    width: int,
    running: Out[I32],
    scores: Out[F64],
    bits: Out[U32],
    slots: Out[U32],
    found: Out[I64],
    holders: Out[I32],
    bigram_counts: Out[U8],
    hit_edges: Out[I64],
    hits: Out[I32],
    hit_scores: Out[F64],
) -> None:
    """Write each query's `k` best documents, ties by number. An empty `allowed` allows all."""
    lists = firsts, documents, counts, places, skips, width
    tally = running, scores, bits, slots
    hit_edges[0] = 0
    for query in range(len(stopped)):
        norms = all_norms[int(stopped[query])]
        formula = ranking, len(norms), constants[int(stopped[query])]
        out = hit_edges[query]
        heap = hit_scores[out : out + k], hits[out : out + k]
        first_near, to_come = edges[query], 0.0
        for f in range(edges[query], edges[query + 1]):
            kind, _, term = unpack(features[f])
            first_near += kind != NEAR
            if kind == TERM:
                to_come += (
                    _ROUNDING * repeats[f] * _term_weight(formula, firsts, place_firsts, term)
                )
        near = ranking == PROXIMITY and first_near < edges[query + 1]
        slack = _ROUNDING * (1 + NEAR_WEIGHT * near)

        n, mass, floor, done = 0, 0.0, -math.inf, 0.0
        for f in range(edges[query], first_near):
            kind, left, term = unpack(features[f])
            if kind == BIGRAM:
                size, total = bigram_postings(lists, left, term, holders, bigram_counts)
                if size == 0:
                    continue
                weight = weigh(formula, size, total)
                pair = holders, bigram_counts, width, 0, size, 0
                n = add_postings(*pair, ranking, weight, repeats[f], norms, 0.0, allowed, *tally, n)
            else:
                start, stop = firsts[term], firsts[term + 1]
                weight = _term_weight(formula, firsts, place_firsts, term)
                later = to_come - repeats[f] * weight
                # A document that starts with the last term has no pair.
                own_slack = slack if f + 1 < first_near else _ROUNDING
                worthwhile = k <= n < 8 * (stop - start) and later * own_slack < done * _TYPICAL
                if ranking <= BM25 and worthwhile and stop - start > 16 * k:
                    floor = raise_floor(running, scores, n, floor, *heap)
                    if to_come * slack < floor:
                        n = keep(floor / slack - to_come, *tally, n)
                entry, to_come = floor / own_slack - later, later
                if entry > repeats[f] * weight and n * _BISECTION_COST < stop - start:
                    bisect_all(documents, start, stop, running[:n], found)
                    for i in range(n):
                        if documents[at(found[i])] == running[i]:
                            count, norm = number_at(counts, found[i], width), norms[at(running[i])]
                            scores[i] += repeats[f] * gain(ranking, weight, count, norm)
                            bits[i] |= bit_of(term)
                else:
                    own = documents, counts, width, start, stop, bit_of(term)
                    n = add_postings(
                        *own, ranking, weight, repeats[f], norms, entry, allowed, *tally, n
                    )
            done += repeats[f] * weight
            mass += query_mass(ranking, weight, repeats[f])

        if near:
            floor = raise_floor(running, scores, n, floor, *heap)
            n = keep(floor / slack, *tally, n)
            pairs = features[first_near : edges[query + 1]], repeats[first_near : edges[query + 1]]
            n = _keep_contenders(*pairs, floor, tally, n, found)
            for f in range(first_near, edges[query + 1]):
                _, left, term = unpack(features[f])
                weight = repeats[f] * _near_weight(formula, firsts, place_firsts, left, term)
                _add_near_pair(lists, (left, term, weight), norms, tally, n, (found, holders))
        elif ranking > BM25:
            for i in range(n):
                scores[i] = finish(ranking, scores[i], norms[at(running[i])], mass, 1.0)
        select(running, scores, n, raise_floor(running, scores, n, floor, *heap), *heap)
        sort_heap(*heap)
        hit_edges[query + 1] = out + min(n, k)
        keep(math.inf, *tally, n)


@kernel
def itemise(
    features: I64,
    repeats: I64,
    document: int,
    ranking: int,
    constant: float,
    norms: F64,
    place_firsts: I64,
    firsts: I64,
    documents: I32,
    counts: U8,
    places: U8,
    skips: I64,
    width: int,
    bigram_holders: Out[I32],
    bigram_counts: Out[U8],
    holders: Out[I64],
    found: Out[I64],
    parts: Out[F64],
) -> None:
    """For each feature: the documents that hold it, its count in one, and its part of that
    one's score. The outputs start as zeros. Near pairs are not counted across the corpus."""
    lists, norm = (firsts, documents, counts, places, skips, width), norms[document]
    formula, mass = (ranking, len(norms), constant), 0.0
    for f in range(len(features)):
        kind, left, term = unpack(features[f])
        if kind == NEAR:
            found[f] = times_together(lists, left, term, NEAR_REACH, document) * (
                ranking == PROXIMITY
            )
            if found[f]:
                weight = repeats[f] * _near_weight(formula, firsts, place_firsts, left, term)
                parts[f] = gain(ranking, weight, found[f], norm)
            continue
        if kind == BIGRAM:
            holders[f], total = bigram_postings(lists, left, term, bigram_holders, bigram_counts)
            found[f] = times_together(lists, left, term, 1, document)
        else:
            holders[f], total = left, place_firsts[term + 1] - place_firsts[term]
            posting = posting_of(lists, term, document)
            found[f] = number_at(counts, posting, width) if posting >= 0 else 0
        if holders[f]:
            weight = weigh(formula, holders[f], total)
            parts[f] = repeats[f] * gain(ranking, weight, found[f], norm) if found[f] else 0.0
            mass += query_mass(ranking, weight, repeats[f])
    for f in range(len(features)):
        if holders[f]:
            parts[f] = finish(ranking, parts[f], norm, mass, repeats[f] / mass)
