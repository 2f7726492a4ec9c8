"""The best documents for a query, exactly, after Turtle and Flood's MaxScore.

The terms are added up roughly, from the rarest on, into an upper bound on each document's score.
The few documents with the highest bounds are scored exactly, which sets a threshold: a score that
`k` documents are known to reach. Then only those whose bounds reach it need be scored. And once the
terms that are left could not lift a document to it alone, their postings are not added up, but only
searched for the documents that are still in the running. A ranking that does not saturate has no
such bounds, and every match is scored.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I32, I64, U8, Bools, Grid, Out
from textbits.core.intrinsics import BLOCK, at, first_bit, prefetch
from textbits.core.jit import inline, kernel
from textbits.search.bigrams import Bigrams, Successors, bigram_postings
from textbits.search.bounds import (
    FULL_SCALE,
    ROUNDING,
    STEPS,
    Bounds,
    Ceiling,
    Shortfalls,
    clear_all,
    clear_some,
    kth_bound,
    most_gain,
    raise_bound,
    raise_bounds,
    settle,
    take_reaching,
    write_shortfalls,
)
from textbits.search.candidates import (
    Best,
    Candidates,
    dismiss,
    empty_heap,
    enters,
    is_member,
    offer,
    prune,
    sort_heap,
)
from textbits.search.postings import (
    SHARED_VARIANT,
    Postings,
    count_before,
    count_pairs,
    first_position,
    frequencies,
    holds_variant,
    number_at,
    prefetch_posting,
    seek_all,
    span_of,
    variant_bit,
)
from textbits.search.queries import BIGRAM, NEAR, Queries, term_feature, unpack
from textbits.search.ranking import (
    NEAR_REACH,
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
from textbits.tokens.vocabulary import ABSENT

_SEEK_COST = 12  # searching for one document takes as long as reading so many postings
_FEW_POSTINGS = 4096  # which are added up sooner than a threshold is found
_USUAL_SHARE = 0.5  # a threshold is seldom above this share of the most that a score can be
_AT_ONCE = 256  # candidates, whose pairs are looked at together
_PASS_OR_VISIT = 48  # a pass over so many bounds takes as long as a visit to one
_FETCHED_AHEAD = 512  # postings of each term
_CELLS = 1 << 16  # for the postings and the counts of so many candidates


class _Features(NamedTuple):
    """What is worked out for each of a query's features."""

    weights: Out[F64]  # a pair's is times its repeats
    ceilings: Out[F64]  # a term's weight, times its repeats, with its part of its pairs' weights
    most: Out[F64]  # the largest share of that which a document gains
    spans: Out[Grid[I64]]  # a term's or a bigram's postings; the features of a pair's two terms
    edges: Out[I64]  # of a term's part of what is `found`
    postings: Out[I64]  # a row per term and a column per candidate; in the end, first positions
    counts: Out[F64]  # likewise

    @classmethod
    def empty(cls, size: int) -> "_Features":
        cells = np.empty(size + _CELLS, np.int64), np.empty(size + _CELLS)
        weights, ceilings, most = np.empty((3, size))
        spans, edges = np.empty((size, 2), np.int64), np.empty(size + 1, np.int64)
        return cls(weights, ceilings, most, spans, edges, *cells)


class Workspace(NamedTuple):
    """The arrays that one search works in."""

    bounds: Bounds
    candidates: Candidates
    shortfalls: Shortfalls
    successors: Successors
    bigrams: Bigrams  # the postings of all the query's, one after another
    features: _Features
    by_candidate: Out[Grid[F64]]  # its norm, and the most that its pairs can make of its score
    found: Out[Grid[I64]]  # four lists: see `_find` and `_add_pairs`
    wanted: Out[I32]  # documents

    @classmethod
    def empty(
        cls, postings: Postings, features: int, shortfalls: Shortfalls, successors: Successors
    ) -> "Workspace":
        """For queries of so many `features`. Only the parts that are written take up memory."""
        size, bigrams = postings.size, Bigrams.empty(postings)
        found = np.empty((4, size + _AT_ONCE + 1), np.int64)
        lists = np.empty((2, size)), found, np.empty(size + 1, np.int32)
        own = Bounds.empty(postings), Candidates.empty(size), shortfalls, successors, bigrams
        return cls(*own, _Features.empty(features), *lists)

    def with_room(self, features: int) -> "Workspace":
        """The same, for a query that may have more features."""
        if features <= len(self.features.weights):
            return self
        return self._replace(features=_Features.empty(features))


class _Query(NamedTuple):
    """One query's features: its bigrams and terms, then the near pairs that count."""

    features: Out[I64]
    repeats: Out[I64]
    variants: Out[Grid[I64]]
    terms: int  # how many come before the pairs
    emphasis: float
    head_start: Best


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

    The documents of `head_start`, which are in order and allowed, begin with those scores.
    """
    hit_offsets[0] = 0
    for q in range(len(queries.only_stop_words)):
        scorer = scorers.for_stop_words if queries.only_stop_words[q] else scorers.usual
        query, out = _query(queries, q, scorer, head_start), hit_offsets[q]
        best = Best(hits.documents[out : out + k], hits.scores[out : out + k])
        _weigh_terms(query, postings, scorer, work)
        _weigh_pairs(query, postings, scorer, work.features)
        empty_heap(best)
        _search(query, allowed, postings, scorer, work, best)
        hit_offsets[q + 1] = out + sort_heap(best)


@inline
def _query(queries: Queries, q: int, scorer: Scorer, head_start: Best) -> _Query:
    start = middle = queries.offsets[q]
    while middle < queries.offsets[q + 1] and unpack(queries.features[middle])[0] != NEAR:
        middle += 1
    stop = queries.offsets[q + 1] if scorer.ranking == PROXIMITY else middle
    own = queries.features[start:stop], queries.repeats[start:stop], queries.variants[start:stop]
    stressed = queries.emphasis[q] * (scorer.ranking == PROXIMITY)
    return _Query(*own, middle - start, stressed, head_start)


@inline
def _weigh_terms(query: _Query, postings: Postings, scorer: Scorer, work: Workspace) -> None:
    """Fill in the `_Features` of bigrams and terms."""
    weights, ceilings, most, spans = work.features[:4]
    bigrams, shortfalls, used, width = work.bigrams, work.shortfalls, 0, postings.width
    for f in range(query.terms):
        kind, left, right = unpack(query.features[f])
        first, least = postings.offsets[right], shortfalls.of_term[right] - 1
        size, occurrences = frequencies(postings, right)
        if kind == BIGRAM:
            typed, first, least = query.variants[f], used, -1
            size, occurrences = bigram_postings(
                postings, work.successors, left, right, typed, bigrams, first
            )
            used += size
        else:
            for posting in range(first, first + min(size, _FETCHED_AHEAD), 16):
                prefetch(postings.documents, posting)
                prefetch(shortfalls.of_posting, posting)
        spans[f, 0], spans[f, 1] = first, first + size
        if least < 0 and saturates(scorer.ranking):
            documents, counts, _, own = _postings_of(query, f, postings, work)
            least = write_shortfalls(documents, counts, width, scorer.norms, own)
            if kind != BIGRAM:
                shortfalls.of_term[right] = least + 1
        weights[f] = term_weight(scorer, size, occurrences) if size else 0.0
        ceilings[f], most[f] = query.repeats[f] * weights[f], 1 - least / STEPS


@inline
def _weigh_pairs(query: _Query, postings: Postings, scorer: Scorer, features: _Features) -> None:
    """A pair is no more frequent than either of its terms, so their ceilings can share its weight.

    A stop word beside a word is no feature, and leaves it all to that word.
    """
    weights, ceilings, _, spans = features[:4]
    terms = query.features[: query.terms]
    for f in range(query.terms, len(query.features)):
        _, left, right = unpack(query.features[f])
        a, one = _find_term(terms, left, postings, scorer, weights)
        b, other = _find_term(terms, right, postings, scorer, weights)
        weight = near_weight(one, other)
        if postings.is_stop_word[left] != postings.is_stop_word[right]:
            weight = stop_pair_weight(query.emphasis, one, other)
        weights[f], spans[f, 0], spans[f, 1] = query.repeats[f] * weight, a, b
        share = one / (one + other)
        ceilings[b if a == ABSENT else a] += weights[f] * share
        ceilings[a if b == ABSENT else b] += weights[f] * (1 - share)


@inline
def _find_term(
    terms: I64, term: int, postings: Postings, scorer: Scorer, weights: F64
) -> tuple[int, float]:
    """A term's place among some features, and its weight."""
    feature = term_feature(postings.offsets, term)
    f = count_before(terms, feature)
    if f < len(terms) and terms[f] == feature:
        return f, weights[f]
    return ABSENT, term_weight(scorer, *frequencies(postings, term))


@inline
def _postings_of(
    query: _Query, f: int, postings: Postings, work: Workspace
) -> tuple[I32, U8, U8, U8]:
    """The documents of a term or a bigram, and their counts, variant bits and shortfalls."""
    first, end = work.features.spans[f, 0], work.features.spans[f, 1]
    documents, counts, bits = postings.documents, postings.counts, postings.variant_bits
    shortfalls = work.shortfalls.of_posting
    if unpack(query.features[f])[0] == BIGRAM:
        documents, counts, bits, shortfalls = work.bigrams
    return documents[first:end], counts[first * postings.width :], bits[first:], shortfalls[first:]


@inline
def _exact_bit(query: _Query, f: int) -> int:
    return 1 if unpack(query.features[f])[0] == BIGRAM else variant_bit(query.variants[f, 1])


@inline
def _ceiling(query: _Query, f: int, scale: float, postings: Postings, work: Workspace) -> Ceiling:
    documents, _, bits, shortfalls = _postings_of(query, f, postings, work)
    weight = int(scale * work.features.ceilings[f]) + 1
    discount = int(scale * query.emphasis * query.repeats[f] * work.features.weights[f])
    discount *= discount * 64 > weight  # a small one is not worth a look at the forms
    kind, _, term = unpack(query.features[f])
    term = ABSENT if kind == BIGRAM else term
    return Ceiling(term, documents, shortfalls, bits, _exact_bit(query, f), weight, discount)


@inline
def _search(
    query: _Query, allowed: Bools, postings: Postings, scorer: Scorer, work: Workspace, best: Best
) -> None:
    """Put the best documents in the heap."""
    bounds, candidates, head_start = work.bounds, work.candidates, query.head_start
    _, ceilings, most, spans = work.features[:4]
    k, prunes, size = len(best.scores), saturates(scorer.ranking), len(bounds.of_document)
    scale, total, left_over = _totals(query, work.features)
    scale *= prunes
    for i in range(len(head_start.scores)):
        raise_bound(bounds, head_start.documents[i], int(scale * head_start.scores[i]) + 1, True)

    f, added, threshold = 0, len(head_start.scores), 0.0  # `added` counts postings
    while True:
        is_done, are_many = f == query.terms, added * _PASS_OR_VISIT > size
        more = 0 if is_done else spans[f, 1] - spans[f, 0]
        may_skip = min(more, size // 16) > _FEW_POSTINGS and left_over < _USUAL_SHARE * total
        if are_many and (is_done or may_skip):
            settle(bounds, allowed)
        if prunes and (is_done or may_skip) and added > (4 * k if is_done else k):
            n = take_reaching(bounds, kth_bound(bounds, k), 2 * k, candidates)
            _score(query, n, postings, scorer, work, best)
            threshold = max(best.scores[0], 0.0) / ROUNDING
        # With little to spare, nearly all the documents so far would stay in the running.
        if is_done or (may_skip and left_over < threshold * (1 if 8 * added < more else 0.7)):
            break
        ceiling, added = _ceiling(query, f, scale, postings, work), added + more
        raise_bounds(bounds, ceiling, allowed, added * _PASS_OR_VISIT > size)
        f, left_over = f + 1, left_over - ceilings[f] * most[f]

    n = take_reaching(bounds, int(scale * (threshold - left_over)), -1, candidates)
    if are_many:
        clear_all(bounds)
    else:
        clear_some(bounds, head_start.documents)
        for earlier in range(f):
            clear_some(bounds, _postings_of(query, earlier, postings, work)[0])
    for later in range(f, query.terms):
        ceiling = _ceiling(query, later, scale, postings, work)
        for j in range(_find(ceiling.documents, 0, n, n, candidates, work.found, 0)):
            candidates.scores[at(work.found[0, j])] += most_gain(ceiling, work.found[1, j])
        left_over -= ceilings[later] * most[later]
        n = prune(candidates, n, scale * (threshold - left_over))
    _score(query, n, postings, scorer, work, best)


@inline
def _totals(query: _Query, features: _Features) -> tuple[float, float, float]:
    """The bounds' units per unit of score, the most that a score can be, and the terms' part."""
    lead = of_terms = largest = 0.0
    for f in range(query.terms):
        of_terms += features.ceilings[f] * features.most[f]
        largest = max(largest, features.ceilings[f])
    for score in query.head_start.scores:
        lead = max(lead, score)
    total = lead + of_terms
    return FULL_SCALE / max(total, largest) if total > 0 else 0.0, total, of_terms


@kernel
def _find(
    documents: I32,
    start: int,
    stop: int,
    n: int,
    candidates: Candidates,
    found: Out[Grid[I64]],
    m: int,
) -> int:
    """Which of the candidates from `start` to `stop`, of `n` in order, are among some documents.

    Writes them and their postings in two rows, from `m` on, and returns the new `m`.
    """
    wanted, low, high = candidates.documents[start:stop], 0, len(documents)
    if len(wanted) < n:
        low, high = count_before(documents, wanted[0]), count_before(documents, wanted[-1] + 1)
    if len(wanted) * _SEEK_COST < high - low:
        seek_all(documents, low, high, wanted, found[2])
        for i in range(len(wanted)):
            found[0, at(m)], found[1, at(m)] = start + i, found[2, i]
            m += documents[at(found[2, i])] == wanted[i]
        return m
    for first in range(low, high, BLOCK):
        met = 0
        for i in range(min(BLOCK, high - first)):
            met |= is_member(candidates, documents[at(first + i)]) << i
        while met:
            posting, met = first + first_bit(met), met & (met - 1)
            found[0, at(m)], found[1, at(m)] = candidates.slots[at(documents[at(posting)])], posting
            m += 1
    return m


@kernel
def _score(
    query: _Query, n: int, postings: Postings, scorer: Scorer, work: Workspace, best: Best
) -> None:
    """Score the candidates exactly, offer them to the heap, and dismiss them."""
    candidates, found, norms = work.candidates, work.found, work.by_candidate[0]
    documents, scores, ranking = candidates.documents, candidates.scores, scorer.ranking
    for i in range(n):
        scores[i], norms[i] = 0.0, scorer.norms[at(documents[i])]
    for j in range(_find(query.head_start.documents, 0, n, n, candidates, found, 0)):
        scores[found[0, j]] = query.head_start.scores[found[1, j]]
    features, has_pairs, mass = work.features, query.terms < len(query.features), 0.0
    for f in range(0 if saturates(ranking) else query.terms):
        if features.spans[f, 0] < features.spans[f, 1]:
            mass += query_mass(ranking, features.weights[f], query.repeats[f])
    step = min(_AT_ONCE, len(features.counts) // query.terms) if has_pairs else max(n, 1)
    for start in range(0, n, step):
        stop = min(start + step, n)
        for cell in range(query.terms * (stop - start) * has_pairs):
            features.counts[cell] = 0
        m = done = 0
        for f in range(query.terms):  # many terms' postings are fetched before any is needed
            own, first = _postings_of(query, f, postings, work)[0], features.spans[f, 0]
            features.edges[f], m = m, _find(own, start, stop, n, candidates, found, m)
            features.edges[f + 1] = m
            for j in range(features.edges[f], min(m, _AT_ONCE)):
                prefetch_posting(postings, first + found[1, at(j)])
            if m > _AT_ONCE or f == query.terms - 1:
                for earlier in range(done, f + 1):
                    _add_term(query, earlier, start, stop, postings, scorer, work)
                m, done = 0, f + 1
        if has_pairs:
            _add_pairs(query, start, stop, postings, work, best)
        for i in range(start, stop):
            offer(best, finish(ranking, scores[at(i)], norms[at(i)], mass, 1.0), documents[at(i)])
    dismiss(candidates, n)


@inline
def _add_term(
    query: _Query,
    f: int,
    start: int,
    stop: int,
    postings: Postings,
    scorer: Scorer,
    work: Workspace,
) -> None:
    """Add its gains to some of the candidates. For the pairs, note their postings and counts."""
    _, counts, bits, _ = _postings_of(query, f, postings, work)
    features, found, exact_bit = work.features, work.found, _exact_bit(query, f)
    first, row, weight = features.spans[f, 0], f * (stop - start) - start, features.weights[f]
    for j in range(features.edges[f], features.edges[f + 1]):
        i, posting, share = found[0, at(j)], found[1, at(j)], float(query.repeats[f])
        count, norm = number_at(counts, posting, postings.width), work.by_candidate[0, at(i)]
        if query.emphasis:
            is_exact = bits[at(posting)] & exact_bit != 0
            if exact_bit >> SHARED_VARIANT:
                is_exact = holds_variant(postings, first + posting, query.variants[f, 1])
            share *= 1 - query.emphasis * (not is_exact)
        work.candidates.scores[at(i)] += share * gain(scorer.ranking, weight, count, norm)
        if query.terms < len(query.features):
            features.postings[at(row + i)], features.counts[at(row + i)] = first + posting, count


@inline
def _add_pairs(
    query: _Query, start: int, stop: int, postings: Postings, work: Workspace, best: Best
) -> None:
    """Add their gains to those of some candidates that they could lift into the heap.

    That bound is summed just as the score is, so it also rules out a document that would only tie.
    """
    features, size = work.features, stop - start
    documents, scores = work.candidates.documents[start:], work.candidates.scores[start:]
    norms, highest = work.by_candidate[0][start:], work.by_candidate[1]
    holding, hopeful = work.found[0], work.found[3]
    for i in range(size):
        highest[i] = scores[i]
    for f in range(query.terms, len(query.features)):
        (one, other), weight = _rows(features, f, size), features.weights[f]
        for i in range(size):
            count = min(features.counts[at(one + i)], features.counts[at(other + i)])
            highest[i] += gain(PROXIMITY, weight, count, norms[i] + (count == 0))
    n = 0
    for i in range(size):
        hopeful[at(n)] = i
        n += enters(best, highest[i], documents[i]) & (highest[i] > scores[i])
    if not n:
        return

    firsts, counts = features.postings, features.counts
    for row in range(count_before(query.features, 0) * size, query.terms * size, size):  # no bigram
        for i in hopeful[:n]:
            if counts[at(row + i)]:
                firsts[at(row + i)] = first = first_position(postings, firsts[at(row + i)])
                prefetch(postings.positions, first * postings.width)
    for f in range(query.terms, len(query.features)):
        (one, other), m = _rows(features, f, size), 0
        for i in hopeful[:n]:
            holding[at(m)], work.wanted[at(m)] = i, documents[at(i)]
            m += min(counts[at(one + i)], counts[at(other + i)]) > 0
        if one == other:
            _find_stop_word(query, f, m, postings, work)
        for j in range(m):
            i = holding[j]
            a, b = firsts[at(one + i)], firsts[at(other + i)]
            a_end, b_end = a + int(counts[at(one + i)]), b + int(counts[at(other + i)])
            if features.spans[f, 0] == ABSENT:
                a, a_end = work.found[1, j], work.found[2, j]
            elif features.spans[f, 1] == ABSENT:
                b, b_end = work.found[1, j], work.found[2, j]
            count = count_pairs(postings, a, a_end, b, b_end, NEAR_REACH)
            norm = norms[at(i)] + (count == 0)
            scores[at(i)] += gain(PROXIMITY, features.weights[f], count, norm)


@inline
def _find_stop_word(query: _Query, pair: int, n: int, postings: Postings, work: Workspace) -> None:
    """Write where its positions start and end in each of the `wanted` documents."""
    _, left, right = unpack(query.features[pair])
    term, found = left if work.features.spans[pair, 0] == ABSENT else right, work.found
    start, stop = postings.offsets[term], postings.offsets[term + 1]
    seek_all(postings.documents, start, stop, work.wanted[:n], found[1])
    for i in range(n):
        prefetch_posting(postings, found[1, i])
    for i in range(n):
        is_held = postings.documents[at(found[1, i])] == work.wanted[i]
        first, end = span_of(postings, found[1, i])
        prefetch(postings.positions, first * postings.width)
        found[1, i], found[2, i] = first, end if is_held else first


@inline
def _rows(features: _Features, pair: int, size: int) -> tuple[int, int]:
    """Where those of a pair's terms start. A stop word, which has none, gets the other's."""
    a, b = features.spans[pair, 0], features.spans[pair, 1]
    return (b if a == ABSENT else a) * size, (a if b == ABSENT else b) * size
