"""The frequency and dispersion of words or phrases, in any subset of a corpus's documents."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from textbits.core.arrays import I32, I64, Bools, Grid, Out, offsets_of
from textbits.core.errors import UsageError
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import RowCounter, Rows, renumber, transpose
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.counts.encoded import Sequences, Terms
from textbits.measures.keyness import spread
from textbits.query.matcher import checked_phrase
from textbits.query.patterns import matching
from textbits.query.syntax import WORD
from textbits.tokens.languages import stop_lists
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import Vocabulary


class TermIndex:
    """Each term's count in each document, as `postings`; and the documents' `sizes`, in terms."""

    def __init__(self, terms: Terms, postings: Rows, sizes: I64, tokenizer: Tokenizer) -> None:
        self._terms, self._postings = terms, postings
        self._sizes, self._tokenizer = sizes, tokenizer

    def counts(self, documents: Bools) -> I64:
        """Each term's count in the documents where the mask holds."""
        postings, totals = self._postings, np.empty(len(self._terms), np.int64)
        _sum_kept(postings.offsets, postings.ids, postings.counts, documents, totals)
        return totals

    def containing(self, query: str) -> Bools:
        """Which terms hold a symbol that fits a word or a pattern."""
        readings = checked_phrase(query, self._tokenizer)
        if any(len(reading) > 1 for reading in readings):
            raise UsageError(f"{query!r} is several words. Give one word or pattern.")
        fits = np.zeros(len(self._terms.symbols), np.bool_)
        for pattern in (pattern for (slot,) in readings for pattern in slot):
            if pattern.kind == WORD:
                pattern = pattern._replace(text=self._tokenizer.refine([pattern.text])[0])
            fits |= matching(pattern, self._terms.symbols)
        holds: Bools = np.logical_or.reduce([fits[column] for column in self._terms.grams.T])
        return holds

    def stopped(self, languages: Iterable[str]) -> Bools:
        """Which terms start or end with a stop word of one of the languages."""
        listed = " ".join(word for code in languages for word in stop_lists().get(code, ()))
        words = Vocabulary()
        words.add(Strings.of(self._tokenizer.tokenize(listed)))
        is_stop = words.find(self._terms.symbols) >= 0
        stopped: Bools = is_stop[self._terms.grams[:, 0]] | is_stop[self._terms.grams[:, -1]]
        return stopped

    def table(self, terms: I64, documents: Bools) -> Table:
        """The figures of some terms, each of which occurs in those documents."""
        rows = self._postings.take(terms)
        kept = documents[rows.ids]
        rows = Rows(rows.ids[kept], offsets_of(kept)[rows.offsets], rows.counts[kept])
        sizes = self._sizes * documents
        counts, dispersion, _ = spread(rows, sizes)
        frequencies, gap = counts / max(sizes.sum(), 1), " " * (not self._tokenizer.by_character)
        return Table(
            {
                "term": [
                    t if isinstance(t, str) else gap.join(t) for t in self._terms.spell(terms)
                ],
                "count": counts,
                "per_million": 1e6 * frequencies,
                "bits": np.log2(1 / frequencies),
                "documents": rows.lengths,
                "dispersion": dispersion,
            }
        )


def phrase_indexes(
    runs: Sequences, firsts: I64, longest: int, tokenizer: Tokenizer
) -> dict[int, TermIndex]:
    """An index per order, from 2, of the repeated phrases in what `read_runs` gave."""
    lengths, indexes = np.diff(runs.rows.offsets[firsts]), {}
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    for order, (grams, places) in enumerate(islice(_repeated_phrases(runs), 1, longest), 2):
        documents = Rows(np.empty_like(places.ids), places.offsets)
        renumber(places.ids, owners, documents.ids)
        postings = RowCounter().count(documents, len(lengths))
        sizes = np.diff(offsets_of(np.maximum(runs.rows.lengths - order + 1, 0))[firsts])
        indexes[order] = TermIndex(Terms(runs.terms.symbols, grams), postings, sizes, tokenizer)
    return indexes


def _repeated_phrases(runs: Sequences) -> Iterator[tuple[I32, Rows]]:
    """For each order from 1, the repeated n-grams, and a row of the places where each starts.

    Such a phrase ends in a shorter one that is repeated too. So the phrases grow leftwards, a word
    at a time, and a stable sort by that word keeps them in order: it is a radix sort.
    """
    ids, size = runs.rows.ids, len(runs.terms)
    before = np.empty(len(ids) + 1, np.int32)
    before[1:], before[runs.rows.offsets] = ids, size  # no word comes before a run
    # At first there is one phrase, the empty one, which comes after every word.
    grams = np.empty((1, 0), np.int32)
    words = Rows(ids, np.array([0, len(ids)]), np.arange(1, len(ids) + 1, dtype=np.int32))
    while True:
        by_word = transpose([words], size + 1).slice(0, size)
        most = len(by_word.ids) // 2
        longer, offsets = np.empty((most, 2), np.int32), np.zeros(most + 1, np.int64)
        n = _keep_repeats(by_word.offsets, by_word.ids, by_word.counts, longer, offsets)
        grams = np.column_stack([longer[:n, 0], grams[longer[:n, 1]]])
        places = Rows(by_word.counts[: offsets[n]], offsets[: n + 1])
        words = Rows(by_word.ids[: offsets[n]], places.offsets, places.ids)
        renumber(places.ids, before, words.ids)
        yield grams, places


@kernel
def _keep_repeats(
    words: I64, phrases: I32, places: Out[I32], longer: Out[Grid[I32]], offsets: Out[I64]
) -> int:
    """List each word and phrase that meet twice, and pack their places, moved back to the word."""
    n = kept = 0
    for word in range(len(words) - 1):
        end = words[word + 1]
        for i in range(words[word], end):
            places[at(kept)] = places[at(i)] - 1
            kept += 1
            if i + 1 == end or phrases[at(i + 1)] != phrases[at(i)]:
                if kept - offsets[at(n)] > 1:
                    longer[at(n), 0], longer[at(n), 1] = word, phrases[at(i)]
                    n += 1
                    offsets[at(n)] = kept
                kept = offsets[at(n)]
    return n


@kernel
def _sum_kept(offsets: I64, documents: I32, counts: I32, kept: Bools, totals: Out[I64]) -> None:
    for term in range(len(totals)):
        total = 0
        for entry in range(offsets[term], offsets[term + 1]):
            total += counts[at(entry)] * kept[at(documents[at(entry)])]
        totals[term] = total
