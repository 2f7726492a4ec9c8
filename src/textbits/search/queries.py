"""A query as the features that score a document.

A feature is one int64: its kind, then two numbers of 31 bits. Sorted, a query's features come in
the order in which they are scored: bigrams, then terms from the rarest on, then near pairs.
"""

from dataclasses import dataclass

import numpy as np

from textbits.core.arrays import I64, Bools, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.strings import Strings
from textbits.search.lexicon import BREAK, NATURE_BITS, SOUND, STOP, WORD, Lexicon
from textbits.search.postings import Postings
from textbits.tokens.vocabulary import ABSENT

BIGRAM = -1  # two characters of a script without spaces, side by side
TERM = 0  # the documents that hold it, then the term
NEAR = 1  # two words, the second soon after the first

_LOW = (1 << 31) - 1
_NATURE = (1 << NATURE_BITS) - 1


@dataclass(eq=False, slots=True)
class Queries:
    """Query `q` has the features from `edges[q]` to `edges[q + 1]`, each asked for `repeats` times.

    One that has stop words alone is `stopped`, and is scored as if there were no stop list.
    """

    edges: I64
    stopped: Bools
    features: I64
    repeats: I64

    @classmethod
    def parse(cls, texts: Strings, lexicon: Lexicon, postings: Postings) -> "Queries":
        """The features of each text. Words that the index lacks have none."""
        read, queries = lexicon.read(texts), len(texts)
        room = 2 * len(read.tokens)
        edges, stopped = np.empty(queries + 1, np.int64), np.empty(queries, np.bool_)
        features, repeats = np.empty(room, np.int64), np.empty(room, np.int64)
        _parse(read.tokens, read.offsets, postings.firsts, edges, stopped, features, repeats)
        return cls(edges, stopped, features, repeats)

    @classmethod
    def of_document(cls, document: int, postings: Postings) -> "Queries":
        """One query made of an indexed document's terms."""
        terms, counts = postings.terms_in(document)
        stopped = np.array([postings.stopped[terms].all()])
        kept = stopped | ~postings.stopped[terms]
        features = ((postings.firsts[terms + 1] - postings.firsts[terms]) << 31 | terms)[kept]
        order = features.argsort()
        return cls(np.array([0, len(order)]), stopped, features[order], counts[kept][order])

    def __len__(self) -> int:
        return len(self.stopped)

    def slice(self, start: int, stop: int) -> "Queries":
        """The queries from `start` up to `stop`."""
        edges, stopped = self.edges[start : stop + 1], self.stopped[start:stop]
        return Queries(edges, stopped, self.features, self.repeats)

    def parts(self) -> list[tuple[int, int, int]]:
        """The kind and the two numbers of each feature of the first query."""
        features = self.features[self.edges[0] : self.edges[1]].tolist()
        return [(feature >> 62, feature >> 31 & _LOW, feature & _LOW) for feature in features]


@inline
def unpack(feature: int) -> tuple[int, int, int]:
    """A feature's kind and its two numbers."""
    return feature >> 62, feature >> 31 & _LOW, feature & _LOW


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


@kernel
def _parse(
    codes: I64,
    offsets: I64,
    firsts: I64,
    edges: Out[I64],
    stopped: Out[Bools],
    features: Out[I64],
    repeats: Out[I64],
) -> None:
    """A Han character means something alone, so it is a term as well as half a bigram. A kana or
    a Thai letter is only a sound, and is a term only where it has no neighbour."""
    n = edges[0] = 0
    for query in range(len(stopped)):
        start, stop = offsets[query], offsets[query + 1]
        stopped[query] = True
        for i in range(start, stop):
            stopped[query] &= codes[i] & _NATURE <= STOP
        before, previous = STOP, ABSENT
        for i in range(start, stop):
            nature, term = codes[i] & _NATURE, codes[i] >> NATURE_BITS
            if nature == BREAK or (nature == STOP and not stopped[query]):
                before = before if before == WORD else STOP  # words pair up across it
                continue
            nature = max(nature, WORD)
            after = codes[i + 1] & _NATURE if i + 1 < stop else STOP
            if term != ABSENT and (nature != SOUND or max(before, after) <= WORD):
                features[n] = (firsts[term + 1] - firsts[term]) << 31 | term
                n += 1
            if term != ABSENT and previous != ABSENT:
                kind = BIGRAM if min(before, nature) > WORD else NEAR
                features[n] = kind << 62 | previous << 31 | term
                n += kind == BIGRAM or (before == nature and term != previous)
            before, previous = nature, term
        _shell_sort(features, edges[query], n)
        written, n = n, edges[query]
        for i in range(edges[query], written):
            if n == edges[query] or features[i] != features[n - 1]:
                features[n], repeats[n] = features[i], 0
                n += 1
            repeats[n - 1] += 1
        edges[query + 1] = n
