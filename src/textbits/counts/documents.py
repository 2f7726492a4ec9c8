"""Counts of terms in documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, Out, grown, offsets_of
from textbits.core.executor import PerThread, imap
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.core.unions import sorted_union
from textbits.corpus.batch import Batch, Origin
from textbits.corpus.texts import Texts, batches
from textbits.tokens.encoder import Encoded
from textbits.tokens.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False)
class Rows:
    """A sparse matrix of counts. Row `d` has the entries from `offsets[d]` to `offsets[d + 1]`,
    in the order in which their terms first occur in the document."""

    offsets: I64
    columns: I32
    counts: I32


@dataclass(frozen=True, eq=False)
class TermTotals:
    """The terms of a corpus of `size` bytes, in code point order."""

    terms: Strings
    occurrences: I64  # of each term
    holders: I64  # documents that hold each term
    documents: int
    size: int


@dataclass(frozen=True, eq=False)
class DocumentTerms(TermTotals):
    """Documents by terms."""

    blocks: list[tuple[Rows, I32]]  # a batch's rows, and the place in `terms` of its columns
    lengths: I64  # tokens in each document
    origins: list[Origin]

    @cached_property
    def rows(self) -> Rows:
        """All the blocks as one matrix."""
        return stack(self.blocks, threads=1)

    @property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return [name for origin in self.origins for name in origin.ids]


class RowCounter:
    """One thread's way from ids to rows, with each id's totals so far."""

    def __init__(self) -> None:
        self.occurrences = np.zeros(0, np.int64)
        self.holders = np.zeros(0, np.int64)
        self._tally = np.zeros(0, np.int32)

    def rows(self, encoded: Encoded, terms: int) -> Rows:
        """Count each document's ids, which are all below `terms`."""
        self._tally = grown(self._tally, terms)
        self.occurrences, self.holders = grown(self.occurrences, terms), grown(self.holders, terms)
        offsets = np.zeros(len(encoded.offsets), np.int64)
        columns, counts = np.empty((2, len(encoded.tokens)), np.int32)
        totals = self._tally, self.occurrences, self.holders
        _count_rows(encoded.tokens, encoded.offsets, *totals, offsets, columns, counts)
        return Rows(offsets, columns[: offsets[-1]].copy(), counts[: offsets[-1]].copy())


class _TermCounter:
    """One thread's running counts, under its own ids."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.encoder = tokenizer.encoder()
        self.counter = RowCounter()
        self.documents = self.size = 0
        self.places = np.zeros(0, np.int32)  # of each id among all threads' terms, at the end

    def add(self, texts: Strings) -> tuple[Rows, I64]:
        self.documents += len(texts)
        self.size += len(texts.data)
        encoded = self.encoder.encode(texts)
        return self.counter.rows(encoded, len(self.encoder.symbols)), np.diff(encoded.offsets)


def count_terms(texts: Texts, tokenizer: Tokenizer, threads: int | None) -> DocumentTerms:
    """Count each term in each document."""
    workers = PerThread(lambda: _TermCounter(tokenizer))

    def count_batch(batch: Batch) -> tuple[_TermCounter, Rows, I64, Sequence[Origin]]:
        return workers.mine(), *workers.mine().add(batch.texts), batch.origins

    parts = list(imap(count_batch, batches(texts), threads))
    return DocumentTerms(
        **vars(_totals(list(workers.values()))),
        blocks=[(rows, worker.places) for worker, rows, _, _ in parts],
        lengths=np.concatenate([np.zeros(0, np.int64), *(lengths for _, _, lengths, _ in parts)]),
        origins=[origin for *_, origins in parts for origin in origins],
    )


def total_terms(stream: Iterable[Batch], tokenizer: Tokenizer, threads: int | None) -> TermTotals:
    """The totals of `count_terms` alone, in memory that grows only with the vocabulary."""
    workers = PerThread(lambda: _TermCounter(tokenizer))
    for _ in imap(lambda batch: workers.mine().add(batch.texts), stream, threads):
        pass
    return _totals(list(workers.values()))


def _totals(workers: list[_TermCounter]) -> TermTotals:
    terms, places = sorted_union([worker.encoder.symbols for worker in workers])
    occurrences, holders = np.zeros((2, len(terms)), np.int64)
    for worker, new in zip(workers, places, strict=True):
        worker.places = new
        occurrences[new] += worker.counter.occurrences[: len(new)]
        holders[new] += worker.counter.holders[: len(new)]
    documents, size = sum(w.documents for w in workers), sum(w.size for w in workers)
    return TermTotals(terms, occurrences, holders, documents, size)


def stacked_offsets(blocks: list[Rows]) -> tuple[I64, I64]:
    """Where each row, and each block, starts once the blocks are one matrix."""
    sizes = np.concatenate([np.zeros(0, np.int64), *(np.diff(rows.offsets) for rows in blocks)])
    return offsets_of(sizes), offsets_of(np.array([rows.offsets[-1] for rows in blocks], np.int64))


def stack(parts: list[tuple[Rows, I32]], threads: int | None) -> Rows:
    """One matrix from blocks of rows, each with the new number of each of its columns."""
    offsets, edges = stacked_offsets([rows for rows, _ in parts])
    columns, counts = np.empty(edges[-1], np.int32), np.empty(edges[-1], np.int32)

    def copy(i: int) -> None:
        rows, new = parts[i]
        block = slice(edges[i], edges[i + 1])
        _copy_entries(rows.columns, rows.counts, new, columns[block], counts[block])

    for _ in imap(copy, range(len(parts)), threads):
        pass
    return Rows(offsets, columns, counts)


@kernel
def _count_rows(
    ids: I32,
    documents: I64,
    tally: Out[I32],
    occurrences: Out[I64],
    holders: Out[I64],
    offsets: Out[I64],
    columns: Out[I32],
    counts: Out[I32],
) -> None:
    n = 0
    for document in range(len(documents) - 1):
        for i in range(documents[document], documents[document + 1]):
            term = at(ids[at(i)])
            columns[at(n)] = term  # kept only if it is new, with no branch to mispredict
            n += tally[term] == 0
            tally[term] += 1
        for entry in range(offsets[document], n):
            term = at(columns[at(entry)])
            counts[at(entry)] = tally[term]
            occurrences[term] += tally[term]
            holders[term] += 1
            tally[term] = 0
        offsets[document + 1] = n


@kernel
def _copy_entries(
    columns: I32, counts: I32, new: I32, to_columns: Out[I32], to_counts: Out[I32]
) -> None:
    for i in range(len(columns)):
        to_columns[i], to_counts[i] = new[at(columns[i])], counts[i]
