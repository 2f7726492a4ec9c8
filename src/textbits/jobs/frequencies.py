"""The frequency and dispersion of words or phrases, in any subset of a corpus's documents."""

from collections.abc import Iterable

import numpy as np

from textbits.core.arrays import I32, I64, Bools, Out, offsets_of
from textbits.core.errors import UsageError
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import Rows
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
    """Each term's count in each document. Most phrases occur once, and those are left out."""

    def __init__(self, read: Sequences, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._sizes = tokenizer, read.rows.lengths
        self._terms, self._postings = read.terms, read.postings(read.rows.offsets)
        if read.terms.grams.shape[1] > 1:
            repeated = np.flatnonzero(self.counts(np.ones(len(self._sizes), np.bool_)) > 1)
            self._terms = Terms(read.terms.symbols, read.terms.grams[repeated])
            self._postings = self._postings.take(repeated)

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


@kernel
def _sum_kept(offsets: I64, documents: I32, counts: I32, kept: Bools, totals: Out[I64]) -> None:
    for term in range(len(totals)):
        total = 0
        for entry in range(offsets[term], offsets[term + 1]):
            total += counts[at(entry)] * kept[at(documents[at(entry)])]
        totals[term] = total
