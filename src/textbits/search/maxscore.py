"""The best documents for a query, exactly, a term at a time: Turtle and Flood's MaxScore.

Each document that has matched so far is a candidate, with an accumulator for its score. The rarest
terms come first, and soon set a threshold: a score that `k` documents are known to reach. If the
ranking saturates, each posting's gain has a known bound. So a document that could not reach the
threshold with all the terms that are left is dropped, or never taken up. While the candidates are
few, a term's postings are only searched for them, instead of being read through.
"""

import math
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, Bools, Grid, Out
from textbits.core.intrinsics import BLOCK, at, at_least, first_bit
from textbits.core.jit import inline, kernel
from textbits.search.candidates import (
    Best,
    Candidates,
    admit,
    is_member,
    prune,
    raise_threshold,
    take_best,
)
from textbits.search.postings import (
    SHARED_VARIANT,
    Bigram,
    Forward,
    Postings,
    bigram_postings,
    count_pairs,
    frequencies,
    holds_variant,
    number_at,
    prefetch_positions,
    seek_all,
    variant_bit,
)
from textbits.search.queries import BIGRAM, NEAR, TERM, Queries, term_feature, unpack
from textbits.search.ranking import (
    NEAR_REACH,
    NEAR_WEIGHT,
    PROXIMITY,
    Scorer,
    Scorers,
    finish,
    gain,
    near_weight,
    query_mass,
    saturates,
    stop_pair_weight,
    term_weight,
)

_ROUNDING = 1 + 1e-9  # bounds are loosened by more than sums can be off
_SEEK_COST = 16  # searching for one document takes as long as reading so many postings
_USUAL_SHARE = 0.7  # a threshold is seldom above this share of the weights added so far
_PAIRS_LOOKED_AT = 16  # for a closer bound on what they add
_STEPS = 256  # in which a shortfall is measured


class Shortfalls(NamedTuple):
    """By how many `_STEPS` of its term's weight each posting's gain falls short of it, at least.

    A term's are worked out when it is first searched for. Threads share them without a lock, since
    the 0 that one may still see is a bound too.
    """

    of_posting: Out[U8]
    of_term: Out[U8]  # the least of those, plus 1

    @classmethod
    def empty(cls, postings: Postings) -> "Shortfalls":
        """None is known. Only the parts that are written take up memory."""
        sizes = len(postings.documents) + BLOCK, len(postings.offsets)
        return cls(*(np.zeros(size, np.uint8) for size in sizes))


class Workspace(NamedTuple):
    """The arrays that one search works in."""

    candidates: Candidates
    shortfalls: Shortfalls
    forward: Forward
    found: Out[I64]  # up to two postings per document
    bigram: Bigram  # its arrays also serve a term and a near pair

    @classmethod
    def empty(cls, size: int, shortfalls: Shortfalls, forward: Forward) -> "Workspace":
        """For an index of `size` documents. Only the parts that are written take up memory."""
        found = np.empty(2 * size, np.int64)
        return cls(Candidates.empty(size), shortfalls, forward, found, Bigram.empty(size))


class _Term(NamedTuple):
    """A term or a bigram of the query, with its own postings."""

    documents: I32
    counts: U8
    width: int
    variant_bits: U8
    exact_bit: int  # in those, for the form that was typed
    discount: float  # for a document that lacks that form
    weight: float
    repeats: int
    bit: int


class _Query(NamedTuple):
    """One query's features: its bigrams and terms, then the near pairs that count."""

    features: I64
    repeats: I64
    variants: Grid[I64]
    terms: int  # how many come before the pairs
    emphasis: float
    lone_slack: float  # by which stop words beside its terms may yet multiply a score
    pair_slack: float  # what one pair of words may add to that; all of them add twice as much


@kernel
def top_documents(
    queries: Queries,
    k: int,
    head_start: Best,
    allowed: Bools,
    postings: Postings,
    scorers: Scorers,
    work: Workspace,
    hits: Best,
    hit_offsets: Out[I64],
) -> None:
    """Write each query's `k` best documents, ties by number. An empty `allowed` allows all.

    The documents of `head_start` begin as candidates with those scores, allowed or not.
    """
    candidates = work.candidates
    hit_offsets[0] = 0
    for q in range(len(queries.only_stop_words)):
        scorer = scorers.for_stop_words if queries.only_stop_words[q] else scorers.usual
        query, out = _query(queries, q, postings, scorer), hit_offsets[q]
        best = Best(hits.documents[out : out + k], hits.scores[out : out + k])
        n = len(head_start.documents)
        for i in range(n):
            admit(candidates, i, head_start.documents[i], head_start.scores[i], 0)
        n, threshold, mass = _add_terms(query, n, allowed, postings, scorer, work, best)
        # Stop words have long postings and add little, so they are looked at for the fewest.
        for with_stop_words in range(2 * (query.terms < len(query.features))):
            threshold = raise_threshold(candidates, n, threshold, best)
            pairs = 2 * (not with_stop_words)
            n = prune(candidates, n, threshold / (query.lone_slack + pairs * query.pair_slack))
            if not with_stop_words:
                n = _prune_by_pairs(query, threshold, postings, work, n)
            _add_near_pairs(query, with_stop_words > 0, postings, scorer, work, n)
        for i in range(0 if saturates(scorer.ranking) else n):
            norm = scorer.norms[at(candidates.documents[i])]
            candidates.scores[i] = finish(scorer.ranking, candidates.scores[i], norm, mass, 1.0)
        take_best(candidates, n, threshold, best)
        hit_offsets[q + 1] = out + min(n, k)


@inline
def _query(queries: Queries, q: int, postings: Postings, scorer: Scorer) -> _Query:
    start = middle = queries.offsets[q]
    while middle < queries.offsets[q + 1] and unpack(queries.features[middle])[0] != NEAR:
        middle += 1
    stop = queries.offsets[q + 1] if scorer.ranking == PROXIMITY else middle
    stressed = queries.emphasis[q] * (scorer.ranking == PROXIMITY)
    lifts = highest = near = 0.0
    for f in range(middle, stop):
        if _is_stop_pair(postings, queries.features[f]):
            word, stop_word = _weights_of_pair(postings, scorer, queries.features[f])
            lift = stop_pair_weight(stressed, word, stop_word) / word
            lifts, highest = lifts + queries.repeats[f] * lift, max(highest, lift)
        else:
            near = _ROUNDING * NEAR_WEIGHT / 2 / (1 - stressed)
    lone = _ROUNDING * (1 + min(lifts, 2 * highest) / (1 - stressed))  # a word touches two at most
    own = queries.features[start:stop], queries.repeats[start:stop], queries.variants[start:stop]
    return _Query(*own, middle - start, stressed, lone, near)


@inline
def _slack_from(query: _Query, f: int, postings: Postings) -> float:
    """By which pairs may multiply the score of a document that has no term before feature `f`."""
    pairs = 0
    for p in range(query.terms, min(len(query.features), query.terms + _PAIRS_LOOKED_AT)):
        _, left, right = unpack(query.features[p])
        rarer = min(term_feature(postings.offsets, left), term_feature(postings.offsets, right))
        if rarer >= query.features[f] and not _is_stop_pair(postings, query.features[p]):
            pairs += query.repeats[p]
    is_sure = len(query.features) <= query.terms + _PAIRS_LOOKED_AT
    return query.lone_slack + query.pair_slack * (min(pairs, 2) if is_sure else 2)


@inline
def _add_terms(
    query: _Query,
    n: int,
    allowed: Bools,
    postings: Postings,
    scorer: Scorer,
    work: Workspace,
    best: Best,
) -> tuple[int, float, float]:
    """Score bigrams and terms. Returns `n`, the threshold, and the query's mass for `finish`."""
    candidates, k = work.candidates, len(best.scores)
    features, repeats = query.features[: query.terms], query.repeats
    slack = query.lone_slack + 2 * query.pair_slack
    added = left_over = 0.0  # the most that the terms before, and from here on, can add
    for f in range(len(features)):
        kind, _, number = unpack(features[f])
        if kind == TERM:
            most = repeats[f] * term_weight(scorer, *frequencies(postings, number))
            left_over += _ROUNDING * most * _best_share(postings, scorer, number, work.shortfalls)

    threshold, mass = -math.inf, 0.0
    for f in range(len(features)):
        kind, _, number = unpack(features[f])
        term = _term(query, f, postings, scorer, work)
        size, most, least_share = len(term.documents), term.repeats * term.weight, 0.0
        if kind == TERM and saturates(scorer.ranking):
            most *= _best_share(postings, scorer, number, work.shortfalls)
            later = left_over - most
            own_slack = _slack_from(query, f, postings)
            # Finding the threshold takes a pass over the candidates, so it must promise a saving.
            if k <= n < 8 * size and later * own_slack < added * _USUAL_SHARE and size > 16 * k:
                threshold = raise_threshold(candidates, n, threshold, best)
                if left_over * slack < threshold:
                    n = prune(candidates, n, threshold / slack - left_over)
            least_share = (threshold / own_slack - later) / (term.repeats * term.weight)
            left_over = later
        if n * _SEEK_COST < size:
            _seek_candidates(term, scorer, work, n)
        elif n:
            _meet_candidates(term, scorer, candidates)
        if least_share <= 1:
            shortfalls = work.shortfalls.of_posting[postings.offsets[number] :]
            n = _add_candidates(term, shortfalls, least_share, scorer, allowed, candidates, n)
        added += most
        mass += query_mass(scorer.ranking, term.weight, term.repeats) if size else 0.0
    return n, threshold, mass


@inline
def _term(query: _Query, f: int, postings: Postings, scorer: Scorer, work: Workspace) -> _Term:
    """A bigram's postings are written in the workspace."""
    kind, left, right = unpack(query.features[f])
    variant, first, bit, exact_bit = query.variants[f, 1], postings.offsets[right], 0, 1
    if kind == BIGRAM:
        found, typed = work.bigram, query.variants[f]
        size, occurrences = bigram_postings(postings, work.forward, left, right, typed, found)
        documents, counts, bits = found.documents[:size], found.counts[:], found.exact[:]
    else:
        (size, occurrences), bit = frequencies(postings, right), _bit_of(right)
        documents = postings.documents[first : first + size]
        counts, bits = postings.counts[first * postings.width :], work.bigram.exact[:]
        if query.emphasis and variant >= SHARED_VARIANT:
            for i in range(size):
                work.bigram.exact[i] = holds_variant(postings, first + i, variant)
        else:
            bits, exact_bit = postings.variant_bits[first:], variant_bit(variant)
    weight = term_weight(scorer, size, occurrences) if size else 0.0
    own = query.emphasis, weight, query.repeats[f], bit
    return _Term(documents, counts, postings.width, bits, exact_bit, *own)


@kernel
def _best_share(postings: Postings, scorer: Scorer, term: int, shortfalls: Shortfalls) -> float:
    """The largest share of its weight that a term adds to a document, if the ranking saturates."""
    if not saturates(scorer.ranking):
        return 1.0
    least = shortfalls.of_term[term] - 1
    if least < 0:
        least = _STEPS - 2
        for posting in range(postings.offsets[term], postings.offsets[term + 1]):
            count = number_at(postings.counts, posting, postings.width)
            norm = scorer.norms[at(postings.documents[at(posting)])]
            own = int(_STEPS / _ROUNDING * norm / (count + norm))
            shortfalls.of_posting[at(posting)], least = own, min(least, own)
        shortfalls.of_term[term] = least + 1
    return float(1 - least / _STEPS)


@inline
def _bit_of(term: int) -> int:
    """Terms share 32 bits, so a set bit says only that a candidate may hold the term."""
    return 1 << (term & 31)


@inline
def _is_stop_pair(postings: Postings, pair: int) -> bool:
    _, left, right = unpack(pair)
    return bool(postings.is_stop_word[left] != postings.is_stop_word[right])


@inline
def _weights_of_pair(postings: Postings, scorer: Scorer, pair: int) -> tuple[float, float]:
    """Those of its two terms, with a stop word's last."""
    _, left, right = unpack(pair)
    first = term_weight(scorer, *frequencies(postings, left))
    second = term_weight(scorer, *frequencies(postings, right))
    return (second, first) if postings.is_stop_word[left] else (first, second)


@inline
def _bits_of_pair(postings: Postings, pair: int) -> int:
    """The bits of a candidate that may hold the pair. A stop word beside a word sets none."""
    _, left, right = unpack(pair)
    if _is_stop_pair(postings, pair):
        return _bit_of(right if postings.is_stop_word[left] else left)
    return _bit_of(left) | _bit_of(right)


@inline
def _gain(term: _Term, posting: int, scorer: Scorer) -> float:
    count, share = number_at(term.counts, posting, term.width), float(term.repeats)
    if term.discount:
        share *= 1 - term.discount * (term.variant_bits[at(posting)] & term.exact_bit == 0)
    norm = scorer.norms[at(term.documents[at(posting)])]
    return share * gain(scorer.ranking, term.weight, count, norm)


@kernel
def _meet_candidates(term: _Term, scorer: Scorer, candidates: Candidates) -> None:
    """Read through a term's postings, and add its gains to the candidates among them."""
    for first in range(0, len(term.documents), BLOCK):
        met = 0
        for i in range(min(BLOCK, len(term.documents) - first)):
            met |= is_member(candidates, term.documents[at(first + i)]) << i
        while met:
            posting, met = first + first_bit(met), met & (met - 1)
            candidate = candidates.slots[at(term.documents[at(posting)])]
            candidates.scores[candidate] += _gain(term, posting, scorer)
            candidates.term_bits[candidate] |= term.bit


@inline
def _seek_candidates(term: _Term, scorer: Scorer, work: Workspace, n: int) -> None:
    """Search a term's postings for each candidate, and add its gains to those that it finds."""
    wanted, scores, term_bits = work.candidates[:3]
    seek_all(term.documents, 0, len(term.documents), wanted[:n], work.found)
    for i in range(n):
        if term.documents[at(work.found[i])] == wanted[i]:
            scores[i] += _gain(term, work.found[i], scorer)
            term_bits[i] |= term.bit


@kernel
def _add_candidates(
    term: _Term,
    shortfalls: U8,
    least_share: float,
    scorer: Scorer,
    allowed: Bools,
    candidates: Candidates,
    n: int,
) -> int:
    """Take up the documents that may gain this share of the term's weight. Returns the new `n`."""
    too_short = int(_STEPS * (1 - max(least_share, 0.0))) + 1
    for first in range(0, len(term.documents), BLOCK):
        size = len(term.documents) - first
        joining = -1 if size >= BLOCK else (1 << size) - 1
        if too_short < _STEPS:
            joining &= ~int(np.int64(at_least(shortfalls, first, np.uint8(too_short))))
        while joining:
            posting, joining = first + first_bit(joining), joining & (joining - 1)
            document = term.documents[at(posting)]
            if not is_member(candidates, document) and (not len(allowed) or allowed[at(document)]):
                admit(candidates, n, document, _gain(term, posting, scorer), term.bit)
                n += 1
    return n


@inline
def _prune_by_pairs(
    query: _Query, threshold: float, postings: Postings, work: Workspace, n: int
) -> int:
    """Drop the candidates that their near pairs cannot lift to the threshold."""
    pairs, repeats = query.features[query.terms :], query.repeats[query.terms :]
    scores, term_bits, held = work.candidates.scores, work.candidates.term_bits, work.found
    for i in range(n):
        held[i] = 0
    for f in range(len(pairs)):
        both = _bits_of_pair(postings, pairs[f])
        for i in range(0 if _is_stop_pair(postings, pairs[f]) else n):
            held[i] += repeats[f] * ((term_bits[i] & both) == both)
    for i in range(n):
        scores[i] *= (
            scores[i] * (query.lone_slack + query.pair_slack * min(held[i], 2)) >= threshold
        )
    return prune(work.candidates, n, threshold / 4)  # the hopeless ones now score 0


@inline
def _add_near_pairs(
    query: _Query,
    with_stop_words: bool,
    postings: Postings,
    scorer: Scorer,
    work: Workspace,
    n: int,
) -> None:
    """Add the gains of the pairs that have a stop word, or else of the others."""
    pairs, repeats = query.features[query.terms :], query.repeats[query.terms :]
    offsets, documents, found = postings.offsets, postings.documents, work.found
    candidates, scores, term_bits, _, slots = work.candidates
    for f in range(len(pairs)):
        if _is_stop_pair(postings, pairs[f]) != with_stop_words:
            continue
        _, left, right = unpack(pairs[f])
        one, other = _weights_of_pair(postings, scorer, pairs[f])
        weight = repeats[f] * near_weight(one, other)
        if with_stop_words:
            weight = repeats[f] * stop_pair_weight(query.emphasis, one, other)
        both, size = _bits_of_pair(postings, pairs[f]), 0
        for i in range(n):
            work.bigram.documents[at(size)] = candidates[i]
            size += (term_bits[i] & both) == both
        wanted = work.bigram.documents[:size]
        seek_all(documents, offsets[left], offsets[left + 1], wanted, found)
        seek_all(documents, offsets[right], offsets[right + 1], wanted, found[size:])
        prefetch_positions(postings, found[: 2 * size])
        for i in range(size):
            document, first, second = wanted[i], found[i], found[at(size + i)]
            if documents[at(first)] == document and documents[at(second)] == document:
                count = count_pairs(postings, first, second, NEAR_REACH)
                if count:
                    candidate = slots[at(document)]
                    scores[candidate] += gain(PROXIMITY, weight, count, scorer.norms[at(document)])
