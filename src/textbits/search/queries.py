"""A query as the features that score a document: terms, bigrams and near pairs.

A feature is one int64: its kind, then two numbers of 31 bits. Sorted, a query's features come in
the order in which they are scored: bigrams, then terms from the rarest on, then near pairs.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I64, Bools, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.search.postings import Postings
from textbits.search.ranking import SHORT_QUERY, emphasis
from textbits.tokens.vocabulary import ABSENT

# The roles of a query's tokens. Ideographs and phonograms are characters of scripts without spaces.
# A token that stands for several terms has no code of its own, and is left to `exhaustive`.
PUNCTUATION, STOP_WORD, CONTENT_WORD, IDEOGRAPH, PHONOGRAM, SEVERAL_TERMS = range(6)
ROLE = 7  # the mask of a code's role

BIGRAM = -1  # two characters of a script without spaces, side by side
TERM = 0  # its numbers are the term's document frequency, and the term
NEAR = 1  # two words, the second soon after the first; one may be a stop word

# In a longer query, a word that the index lacks is more often rare than mistyped, and less missed.
MOST_WORDS_CORRECTED = 4

# What stands between a query's codes and its hits: nothing, a word that may be mistyped, or a token
# that has several terms.
READY, MISTYPED, AMBIGUOUS = 0, -1, -2

_NUMBER = (1 << 31) - 1
_VARIANT_SHIFT, _TERM_SHIFT = 3, 32


@inline
def code(term: int, variant: int, role: int) -> int:
    """A token as `parse` takes it. The term, and the variant that was typed, may be ABSENT."""
    return term << _TERM_SHIFT | variant + 1 << _VARIANT_SHIFT | role


def term_of(token: int) -> int:
    """The term in a code."""
    return token >> _TERM_SHIFT


class Queries(NamedTuple):
    """Query `q` has the features from `offsets[q]` to `offsets[q + 1]`."""

    offsets: Out[I64]
    only_stop_words: Out[Bools]  # such a query is scored as if there were no stop list
    emphasis: Out[F64]  # 0 in a literal index
    features: Out[I64]
    repeats: Out[I64]  # how many times the query has each feature
    variants: Out[Grid[I64]]  # those in which each feature's two terms were first typed

    @classmethod
    def empty(cls, queries: int, tokens: int) -> "Queries":
        """Room for `parse` to write in."""
        features, repeats = np.empty((2, 3 * tokens), np.int64)
        each = np.empty(queries, np.bool_), np.empty(queries)
        variants = np.empty((3 * tokens, 2), np.int64)
        return cls(np.empty(queries + 1, np.int64), *each, features, repeats, variants)

    @classmethod
    def of(cls, codes: I64, offsets: I64, term_offsets: I64, literal: bool) -> "Queries":
        """The features of each run of codes."""
        queries = cls.empty(len(offsets) - 1, len(codes))
        parse(codes, offsets, term_offsets, literal, queries)
        return queries

    @classmethod
    def of_document(cls, document: int, postings: Postings) -> "Queries":
        """One query made of an indexed document's terms."""
        terms, counts = postings.terms_in(document)
        only_stop_words = np.array([postings.is_stop_word[terms].all()])
        kept = only_stop_words | ~postings.is_stop_word[terms]
        features = ((postings.offsets[terms + 1] - postings.offsets[terms]) << 31 | terms)[kept]
        order = features.argsort()
        each = np.array([0, len(order)]), only_stop_words, np.zeros(1)
        return cls(*each, features[order], counts[kept][order], np.full((len(order), 2), ABSENT))

    def slice(self, start: int, stop: int) -> "Queries":
        """The queries from `start` up to `stop`."""
        offsets, only_stop_words = self.offsets[start : stop + 1], self.only_stop_words[start:stop]
        return Queries(offsets, only_stop_words, self.emphasis[start:stop], *self[3:])

    def with_bigrams(self) -> int:
        """How many of the queries have a bigram."""
        firsts = self.offsets[:-1][np.diff(self.offsets) > 0]
        return int(np.count_nonzero(self.features[firsts] >> 62 == BIGRAM))

    def unpacked(self) -> list[tuple[int, int, int]]:
        """The kind and the two numbers of each feature of the first query."""
        features = self.features[self.offsets[0] : self.offsets[1]].tolist()
        return [(f >> 62, f >> 31 & _NUMBER, f & _NUMBER) for f in features]


@inline
def unpack(feature: int) -> tuple[int, int, int]:
    """A feature's kind and its two numbers."""
    return feature >> 62, feature >> 31 & _NUMBER, feature & _NUMBER


@inline
def term_feature(term_offsets: I64, term: int) -> int:
    """The feature of one term."""
    return int(term_offsets[term + 1] - term_offsets[term]) << 31 | term


@kernel
def readiness(codes: I64, typos: bool) -> int:
    """Can `parse` take one query's codes as they are?"""
    words, lacks_one = 0, False
    for token in codes:
        if token & ROLE == SEVERAL_TERMS:
            return AMBIGUOUS
        words += token & ROLE > STOP_WORD
        lacks_one |= token & ROLE == CONTENT_WORD and token >> _TERM_SHIFT == ABSENT
    return MISTYPED if typos and lacks_one and words <= MOST_WORDS_CORRECTED else READY


@kernel
def find_unready(codes: I64, offsets: I64, typos: bool, unready: Out[Bools]) -> None:
    """`readiness` for each run of codes."""
    for query in range(len(unready)):
        unready[query] = readiness(codes[offsets[query] : offsets[query + 1]], typos) != READY


@kernel
def parse(codes: I64, offsets: I64, term_offsets: I64, literal: bool, queries: Queries) -> None:
    """Write the features of each run of codes. Words that the index lacks have none.

    A Han character means something alone, so it is a term as well as half a bigram. A kana or a
    Thai letter is only a sound, and is a term only where it has no neighbour.
    """
    features = queries.features
    queries.offsets[0] = 0
    for query in range(len(offsets) - 1):
        start, stop, n = offsets[query], offsets[query + 1], queries.offsets[query]
        words = 0
        for i in range(start, stop):
            words += codes[i] & ROLE > STOP_WORD
        only_stop_words = words == 0
        queries.emphasis[query] = stressed = 0.0 if literal else emphasis(words, stop - start)
        if stressed and words <= SHORT_QUERY:
            n = _add_stop_pairs(codes[start:stop], features, n)
        before, previous = STOP_WORD, ABSENT  # the role and the term of the last token that counted
        for i in range(start, stop):
            role, term = codes[i] & ROLE, codes[i] >> _TERM_SHIFT
            if role == PUNCTUATION or (role == STOP_WORD and not only_stop_words):
                # Two words are still a near pair across it, but two characters are no bigram.
                before = before if before == CONTENT_WORD else STOP_WORD
                continue
            role = max(role, CONTENT_WORD)
            after = codes[i + 1] & ROLE if i + 1 < stop else STOP_WORD
            if term != ABSENT and (role != PHONOGRAM or max(before, after) <= CONTENT_WORD):
                features[n] = term_feature(term_offsets, term)
                n += 1
            if term != ABSENT and previous != ABSENT:
                kind = BIGRAM if min(before, role) > CONTENT_WORD else NEAR
                features[n] = kind << 62 | previous << 31 | term
                n += kind == BIGRAM or (before == role and term != previous)
            before, previous = role, term
        queries.only_stop_words[query] = only_stop_words
        _shell_sort(features, queries.offsets[query], n)
        queries.offsets[query + 1] = _merge_repeats(queries, queries.offsets[query], n)
        for f in range(queries.offsets[query], queries.offsets[query + 1]):
            kind, left, right = unpack(features[f])
            typed = codes[start : stop if kind != NEAR and stressed else start]
            queries.variants[f, 0] = _variant(typed, left) if kind == BIGRAM else ABSENT
            queries.variants[f, 1] = _variant(typed, right)


@inline
def _add_stop_pairs(codes: I64, features: I64, n: int) -> int:
    """A stop word makes a near pair with each word that it touches."""
    for i in range(1, len(codes)):
        left, right, roles = codes[i - 1] >> _TERM_SHIFT, codes[i] >> _TERM_SHIFT, 0
        for token in codes[i - 1 : i + 1]:
            roles |= 1 << (token & ROLE)
        if roles == 1 << STOP_WORD | 1 << CONTENT_WORD and min(left, right) != ABSENT:
            features[n], n = NEAR << 62 | left << 31 | right, n + 1
    return n


@inline
def _variant(codes: I64, term: int) -> int:
    for token in codes:
        if token >> _TERM_SHIFT == term:
            return int((token & (1 << _TERM_SHIFT) - 1) >> _VARIANT_SHIFT) - 1
    return ABSENT


@inline
def _shell_sort(values: I64, start: int, stop: int) -> None:
    gap = stop - start
    while gap > 1:
        gap = 1 if gap < 16 else gap * 5 // 11
        for i in range(start + gap, stop):
            value, j = values[at(i)], i
            while j - gap >= start and values[at(j - gap)] > value:
                values[at(j)] = values[at(j - gap)]
                j -= gap
            values[at(j)] = value


@inline
def _merge_repeats(queries: Queries, start: int, stop: int) -> int:
    """Keep each of some sorted features once, with its count. Returns where they now end."""
    features, repeats, n = queries.features, queries.repeats, start
    for i in range(start, stop):
        if n == start or features[i] != features[n - 1]:
            features[n], repeats[n] = features[i], 0
            n += 1
        repeats[n - 1] += 1
    return n
