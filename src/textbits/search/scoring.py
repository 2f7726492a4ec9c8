"""The best documents for a query, exactly, a term at a time.

Under BM25 the rarest terms come first. Once all the terms that are left could not lift a new
document into the top k, their postings are no longer read through: only the documents still in
the running are looked up (Turtle and Flood's MaxScore).
"""

import math

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, Bools, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.search.pairs import bigram_postings, times_together
from textbits.search.postings import Lists, number_at, posting_of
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

# Each document's score, how many terms it matched (up to 2), and the documents that matched any.
Tally = tuple[F64, U8, I32]

_ROUNDING = 1 + 1e-9  # bounds are loosened by more than sums can be off
_LOOKUP_COST = 12  # in postings read through


def scratch(documents: int) -> tuple[F64, U8, I32, I32, U8]:
    """One thread's tally, then room for a bigram's postings. Kernels leave it as they found it."""
    matched, holders = np.empty(documents + 1, np.int32), np.empty(documents + 1, np.int32)
    counts = np.empty(4 * documents + 16, np.uint8)
    return np.zeros(documents), np.zeros(documents, np.uint8), matched, holders, counts


@inline
def _term_weight(formula: Formula, firsts: I64, place_firsts: I64, term: int) -> float:
    holders = firsts[at(term + 1)] - firsts[at(term)]
    return weigh(formula, holders, place_firsts[at(term + 1)] - place_firsts[at(term)])


@inline
def _near_gain(
    formula: Formula, lists: Lists, place_firsts: I64, feature: int, document: int, norm: float
) -> tuple[int, float]:
    """How often a pair is near in a document, and its gain. A word is in two pairs at most, so
    all the pairs add at most NEAR_WEIGHT of what the terms do."""
    _, left, right = unpack(feature)
    count = times_together(lists, left, right, NEAR_REACH, document)
    if count == 0:
        return 0, 0.0
    weights = _term_weight(formula, lists[0], place_firsts, left)
    weights += _term_weight(formula, lists[0], place_firsts, right)
    return count, gain(PROXIMITY, NEAR_WEIGHT * weights / 2, count, norm)


@inline
def _worse(score: float, document: int, other_score: float, other: int) -> bool:
    return score < other_score or (score == other_score and document > other)


@inline
def _sink(scores: F64, documents: I32, size: int, score: float, document: int) -> None:
    """Put a document in place of the root of a heap that has the worst on top."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        other = min(child + 1, size - 1)
        if _worse(scores[at(other)], documents[at(other)], scores[at(child)], documents[at(child)]):
            child = other
        if not _worse(scores[at(child)], documents[at(child)], score, document):
            break
        scores[at(place)], documents[at(place)] = scores[at(child)], documents[at(child)]
        place = child
    scores[at(place)], documents[at(place)] = score, document


@kernel
def _sift(
    scores: Out[F64],
    matches: Out[U8],
    matched: Out[I32],
    n: int,
    allowed: Bools,
    to_come: float,
    slack: float,
    floor: float,
    best_scores: Out[F64],
    best: Out[I32],
) -> tuple[int, float]:
    """Put the best documents in a heap, and drop those that are sure not to end up there.

    No score will rise above (score + to_come) * slack. `floor` is a score that the heap's worth
    of documents are known to reach. Returns how many are kept, and the new floor.
    """
    best_scores[:], best[:] = -math.inf, -1
    kept = 0
    for i in range(n):
        document = matched[at(i)]
        score = scores[at(document)]
        if (score + to_come) * slack < floor or (len(allowed) and not allowed[at(document)]):
            scores[at(document)], matches[at(document)] = 0, 0
            continue
        matched[at(kept)] = document
        kept += 1
        if score >= floor and _worse(best_scores[0], best[0], score, document):
            _sink(best_scores, best, len(best), score, document)
            floor = max(floor, best_scores[0])
    return kept, floor


@kernel
def _add_postings(
    documents: I32,
    counts: U8,
    width: int,
    start: int,
    stop: int,
    ranking: int,
    weight: float,
    repeats: int,
    norms: F64,
    scores: Out[F64],
    matches: Out[U8],
    matched: Out[I32],
    n: int,
) -> int:
    """Add a term's gains to the tally, and return how many documents have matched."""
    for posting in range(start, stop):
        document, count = at(documents[at(posting)]), number_at(counts, posting, width)
        scores[document] += repeats * gain(ranking, weight, count, norms[document])
        matched[at(n)] = document
        n += matches[document] == 0
        matches[document] = 1 + (matches[document] > 0)
    return n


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
    scores: Out[F64],
    matches: Out[U8],
    matched: Out[I32],
    bigram_holders: Out[I32],
    bigram_counts: Out[U8],
    hit_edges: Out[I64],
    hits: Out[I32],
    hit_scores: Out[F64],
) -> None:
    """Write each query's `k` best documents, ties by number. An empty `allowed` allows all."""
    lists, tally = (firsts, documents, counts, places, skips, width), (scores, matches, matched)
    hit_edges[0] = 0
    for query in range(len(stopped)):
        norms = all_norms[int(stopped[query])]
        formula = ranking, len(norms), constants[int(stopped[query])]
        out = hit_edges[query]
        best_scores, best = hit_scores[out : out + k], hits[out : out + k]
        first_near, bound = edges[query], 0.0
        for f in range(edges[query], edges[query + 1]):
            kind, _, term = unpack(features[f])
            first_near += kind != NEAR
            if kind == TERM:
                bound += repeats[f] * _term_weight(formula, firsts, place_firsts, term)
        near = ranking == PROXIMITY and first_near < edges[query + 1]
        slack = _ROUNDING * (1 + NEAR_WEIGHT * near)

        n, mass, floor, done, to_come = 0, 0.0, -math.inf, 0.0, bound * _ROUNDING
        for f in range(edges[query], first_near):
            kind, left, term = unpack(features[f])
            if kind == BIGRAM:
                size, total = bigram_postings(lists, left, term, bigram_holders, bigram_counts)
                if size == 0:
                    continue
                weight = weigh(formula, size, total)
                scoring = ranking, weight, repeats[f], norms
                n = _add_postings(
                    bigram_holders, bigram_counts, width, 0, size, *scoring, *tally, n
                )
            else:
                start, stop = firsts[term], firsts[term + 1]
                weight = _term_weight(formula, firsts, place_firsts, term)
                if ranking <= BM25 and k <= n < stop - start and to_come * slack < done:
                    n, floor = _sift(*tally, n, allowed, to_come, slack, floor, best_scores, best)
                    if to_come * slack < floor and n * _LOOKUP_COST >= stop - start:
                        n, _ = _sift(*tally, n, allowed, to_come, slack, floor, best_scores, best)
                scoring = ranking, weight, repeats[f], norms
                if to_come * slack < floor and n * _LOOKUP_COST < stop - start:
                    _look_up(lists, term, scoring, tally, n)
                else:
                    n = _add_postings(documents, counts, width, start, stop, *scoring, *tally, n)
                to_come -= repeats[f] * weight
            done += repeats[f] * weight
            mass += query_mass(ranking, weight, repeats[f])

        if near:
            for _ in range(2):  # the first pass learns the floor only as it goes
                n, floor = _sift(*tally, n, allowed, 0.0, slack, floor, best_scores, best)
            for document in matched[:n]:
                for f in range(first_near, edges[query + 1] if matches[document] > 1 else 0):
                    pair = features[f], document, norms[document]
                    scores[document] += (
                        repeats[f] * _near_gain(formula, lists, place_firsts, *pair)[1]
                    )
        elif ranking > BM25:
            for document in matched[:n]:
                scores[document] = finish(ranking, scores[document], norms[document], mass, 1.0)
        n, _ = _sift(*tally, n, allowed, 0.0, 1.0, floor, best_scores, best)
        for document in matched[:n]:
            scores[document], matches[document] = 0, 0
        for size in range(k - 1, 0, -1):
            score, last = best_scores[size], best[size]
            best_scores[size], best[size] = best_scores[0], best[0]
            _sink(best_scores, best, size, score, last)
        hit_edges[query + 1] = out + min(n, k)


@inline
def _look_up(
    lists: Lists, term: int, scoring: tuple[int, float, int, F64], tally: Tally, n: int
) -> None:
    """Like `_add_postings`, for the documents that have matched already."""
    ranking, weight, repeats, norms = scoring
    scores, matches, matched = tally
    for document in matched[:n]:
        posting = posting_of(lists, term, document)
        if posting >= 0:
            count = number_at(lists[2], posting, lists[5])
            scores[at(document)] += repeats * gain(ranking, weight, count, norms[at(document)])
            matches[at(document)] = 2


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
            if ranking == PROXIMITY:
                found[f], part = _near_gain(
                    formula, lists, place_firsts, features[f], document, norm
                )
                parts[f] = repeats[f] * part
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
