"""TF-IDF as information: a term's frequency times the bits that it tells about the document."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import F64, I32, I64, Array, Out, largest, offsets_of, steps
from textbits.core.columns import take_rows
from textbits.core.display import Part, Result
from textbits.core.errors import TextbitsError, check_whole
from textbits.core.executor import each, imap
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import stacked_offsets
from textbits.core.sorting import row_order
from textbits.core.string_ops import take
from textbits.core.table import Table
from textbits.corpus.texts import Texts
from textbits.counts.encoded import DocumentTerms, TermTotals, count_terms
from textbits.tokens.lookup import Alphabet
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT

_SORTED_AT_ONCE = 1 << 15  # entries, which then fit in the cache


def tfidf(
    texts: Texts, tokenizer: str | Tokenizer = "words", *, threads: int | None = None
) -> "Tfidf":
    """Weigh each term of each document by h(t given d) = p(t given d) I(t).

    I(t) = -log2(documents holding t / documents). scikit-learn's IDF is another formula.

    >>> tfidf(["le chat dort", "le chien dort", "le chat voit le chien", "le soir"]).keywords(3)
    [('soir', 1.0)]
    """
    chosen = Tokenizer.of(tokenizer)
    return Tfidf(chosen, count_terms(texts, chosen.encoder, threads), threads)


class Tfidf(Result):
    """The terms of a corpus, weighed in bits. Documents are numbered from 0."""

    _gap = "\n"

    def __init__(self, tokenizer: Tokenizer, counted: DocumentTerms, threads: int | None) -> None:
        self.tokenizer = tokenizer
        self.documents = len(counted.lengths)
        self.idf: F64 = documentary_information(counted.document_frequency, self.documents)
        self._counted = counted
        self._threads = threads
        self._alphabet = Alphabet(tokenizer, counted.terms)
        self._words = int(counted.lengths.sum())

    @property
    def terms(self) -> list[str]:
        """The term of each column, in code point order."""
        return self._alphabet.symbols

    @cached_property
    def ids(self) -> list[Any]:
        """The id of each document."""
        return self._counted.ids

    @cached_property
    def matrix(self) -> Any:
        """h(t given d), as a SciPy CSR array of documents by terms."""
        return self._sparse(*self._entries())

    @cached_property
    def counts(self) -> Any:
        """The count of each term in each document, shaped like `matrix`."""
        rows = self._counted.rows  # copied, as SciPy sorts a matrix in place when it sees fit
        return self._sparse(rows.counts.astype(np.int64), rows.ids.copy(), rows.offsets.copy())

    def frequency(self, term: str, document: int | None = None) -> float:
        """p(t) in the corpus, or p(t given d) in a document; 0 where there are no words."""
        column = self._alphabet.id_of(term)
        if document is None:
            found = 0 if column == ABSENT else self._counted.occurrences[column]
            return float(found / max(self._words, 1))
        columns, shares = self._row(document)
        return float(shares[columns == column].sum())

    def document_frequency(self, term: str) -> float:
        """g(t): the share of documents that hold the term."""
        column = self._alphabet.id_of(term)
        return (
            0.0
            if column == ABSENT
            else float(self._counted.document_frequency[column] / self.documents)
        )

    def information(self, term: str) -> float:
        """I(t) = -log2 g(t), in bits: 0 for a term in every document, inf for one in none."""
        column = self._alphabet.id_of(term)
        return math.inf if column == ABSENT else float(self.idf[column])

    def contribution(self, term: str, document: int | None = None) -> float:
        """h(t) = p(t) I(t), or the TF-IDF h(t given d) = p(t given d) I(t)."""
        frequency = self.frequency(term, document)
        return frequency * self.information(term) if frequency else 0.0

    def entropy(self, document: int | None = None) -> float:
        """H(B), or H(d): the sum of the contributions, which is the mean I(t) of a word."""
        return float(self._contributions(document)[1].sum())

    def keywords(self, document: int | None = None, k: int = 10) -> list[tuple[str, float]]:
        """The `k` terms that contribute most to a document, or to the corpus, with their weights.

        A term in every document weighs 0 and is no keyword. Ties go by code point.
        """
        columns, weights = self._contributions(document)
        best = largest(weights, check_whole("k", k))
        best = best[weights[best] > 0]
        terms = take(self._counted.terms, columns[best]).tolist()
        return list(zip(terms, weights[best].tolist(), strict=True))

    def keyword_table(self, k: int = 10) -> Table:
        """Each document's keywords, one row per keyword: id, term and weight."""
        k = min(check_whole("k", k), len(self._alphabet))
        weights, columns, offsets = self._entries()

        def best(documents: tuple[int, int]) -> tuple[I64, I64]:
            """The owners and the entries of some documents' keywords."""
            edges = offsets[documents[0] : documents[1] + 1]
            own, owner = (
                slice(edges[0], edges[-1]),
                np.repeat(np.arange(len(edges) - 1), np.diff(edges)),
            )
            keys = np.empty((len(owner), 3), np.uint64)  # positive floats sort as their bits do
            keys[:, 0], keys[:, 1], keys[:, 2] = owner, ~weights[own].view(np.uint64), columns[own]
            ranked = row_order(keys, [len(edges).bit_length(), 64, len(self.idf).bit_length()])
            places = np.flatnonzero(np.arange(edges[0], edges[-1]) - edges[owner] < k)
            places = places[weights[own][ranked[places]] > 0]
            return documents[0] + owner[places], edges[0] + ranked[places]

        found = list(imap(best, [(0, 0), *steps(offsets, _SORTED_AT_ONCE)], self._threads))
        owners, entries = map(np.concatenate, zip(*found, strict=True))
        return Table(
            {
                "id": take_rows(self.ids, owners),
                "term": take_rows(self.terms, columns[entries]),
                "weight": weights[entries],
            }
        )

    def table(self, k: int | None = None) -> Table:
        """The terms by falling h(t): term, count, documents, bits (that is, I(t)) and weight."""
        return term_table(self._counted, k if k is None else check_whole("k", k))

    def to_arrow(self) -> Any:
        """The whole `table`, as a `pyarrow.Table`."""
        return self.table().to_arrow()

    def _parts(self) -> list[Part]:
        headline = (
            f"TF-IDF of {self.documents:,} documents by {len(self._alphabet):,} terms; "
            f"H(B) = {self.entropy():.3f} bits"
        )
        return [headline, self.table(10)]

    def _row(self, document: int) -> tuple[I32, F64]:
        """A document's terms, in order, and their frequencies in it."""
        if not self.documents:
            raise TextbitsError("The corpus has no documents. Give it at least one.")
        document = check_whole("document", document, 0, self.documents - 1)
        rows = self._counted.rows
        entries = np.arange(rows.offsets[document], rows.offsets[document + 1])
        entries = entries[np.argsort(rows.ids[entries])]
        return rows.ids[entries], rows.counts[entries] / self._counted.lengths[document]

    def _contributions(self, document: int | None) -> tuple[Array, F64]:
        if document is None:
            return np.arange(len(self.idf)), self._counted.occurrences / self._words * self.idf
        columns, shares = self._row(document)
        return columns, shares * self.idf[columns]

    def _entries(self) -> tuple[F64, I32, I64]:
        """Every h(t given d), its column, and where each document's start."""
        blocks = self._counted.blocks
        offsets, edges = stacked_offsets(blocks)
        firsts = offsets_of(np.array([len(rows) for rows in blocks], np.int64))
        weights, columns = np.empty(edges[-1]), np.empty(edges[-1], np.int32)

        def fill(i: int) -> None:
            rows, new_ids = blocks[i], self._counted.new_ids[i]
            lengths = self._counted.lengths[firsts[i] :]
            outputs = weights[edges[i] :], columns[edges[i] :]
            _fill_tfidf(rows.offsets, rows.ids, rows.counts, new_ids, lengths, self.idf, *outputs)

        each(fill, range(len(blocks)), self._threads)
        return weights, columns, offsets

    def _sparse(self, values: Array, columns: I32, offsets: I64) -> Any:
        from scipy.sparse import csr_array

        starts = offsets.astype(np.int32) if len(values) < 1 << 31 else offsets
        return csr_array((values, columns, starts), shape=(self.documents, len(self._alphabet)))


def documentary_information(document_frequency: I64, documents: int) -> F64:
    """I(t) = -log2(documents holding t / documents)."""
    return np.log2(documents / document_frequency)


def term_table(totals: TermTotals, k: int | None) -> Table:
    """The `k` terms with the highest h(t) = p(t) I(t)."""
    idf = documentary_information(totals.document_frequency, totals.documents)
    weights = totals.occurrences / totals.occurrences.sum() * idf
    best = largest(weights, k)
    return Table(
        {
            "term": take(totals.terms, best).tolist(),
            "count": totals.occurrences[best],
            "documents": totals.document_frequency[best],
            "bits": idf[best],
            "weight": weights[best],
        }
    )


@kernel
def _fill_tfidf(
    offsets: I64,
    ids: I32,
    counts: I32,
    new_ids: I32,
    lengths: I64,
    idf: F64,
    weights: Out[F64],
    columns: Out[I32],
) -> None:
    for document in range(len(offsets) - 1):
        length = lengths[document]
        for entry in range(offsets[document], offsets[document + 1]):
            columns[at(entry)] = column = new_ids[at(ids[at(entry)])]
            weights[at(entry)] = counts[at(entry)] / length * idf[at(column)]
