"""A corpus as ids under one vocabulary: sequences of symbols or n-grams, and terms in documents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from textbits.core.arrays import I32, I64, Array, offsets_of
from textbits.core.errors import check_whole
from textbits.core.executor import PerThread
from textbits.core.rows import RowCounter, Rows, renumber, stack, stacked_offsets, transpose
from textbits.core.sorting import row_order
from textbits.core.string_ops import sorted_union, take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch, Origin, cuts
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts
from textbits.counts.counts import HIGHEST_ORDER
from textbits.counts.ngram_rows import ngram_ids, number_ngrams
from textbits.tokens.encoder import Encoded, Encoder, between_gaps
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import Vocabulary


class NumbersSymbols(Protocol):
    """An `Encoder`, or something built around one."""

    @property
    def symbols(self) -> Strings:
        """The symbol of each id given out so far."""


class Encodes(NumbersSymbols, Protocol):
    """An `Encoder`, or something else that turns texts into ids."""

    def encode(self, texts: Strings) -> Encoded:
        """One row of ids per text."""


Worker = TypeVar("Worker", bound=NumbersSymbols)
Counting = TypeVar("Counting", bound="TermCounter")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Encoding(Generic[Worker, Result]):
    """What `encode_all` found. Each thread had ids of its own; `new_ids` maps them to `symbols`."""

    symbols: Strings
    results: list[Result]  # one per batch
    new_ids: list[I32]  # one per batch
    corpora: I64  # corpus `c` has the batches from `corpora[c]` to `corpora[c + 1]`
    workers: list[tuple[Worker, I32]]  # each with its new ids

    def total(self, of: Callable[[Worker], I64]) -> I64:
        """The sum, by symbol, of an array that each worker keeps by its own ids."""
        total = np.zeros(len(self.symbols), np.int64)
        for worker, new_ids in self.workers:
            total[new_ids] += of(worker)[: len(new_ids)]
        return total


def encode_all(
    make_worker: Callable[[], Worker],
    work: Callable[[Worker, Batch], Result],
    *corpora: Texts,
    threads: int | None,
    in_order: Callable[[Result], Any] = lambda result: result,
    union: Callable[[list[Strings]], tuple[Strings, list[I32]]] = sorted_union,
    fields: Sequence[str] = (),
) -> Encoding[Worker, Result]:
    """Run `work` on each batch with its thread's own worker, then make one vocabulary of theirs.

    `in_order` sees each result on the calling thread, in turn, and gives what to keep.
    The `union` is in code point order, so no id depends on the batches or the threads.
    """
    workers = PerThread(make_worker)

    def run(batch: Batch) -> tuple[Worker, Result]:
        return workers.mine(), work(workers.mine(), batch)

    streams = [map_batches(run, texts, threads, fields=fields) for texts in corpora]
    done = [[(worker, in_order(result)) for worker, result in stream] for stream in streams]
    symbols, new_ids = union([worker.symbols for worker in workers.values()])
    new_ids_of = dict(zip(workers.values(), new_ids, strict=True))
    return Encoding(
        symbols,
        [result for corpus in done for _, result in corpus],
        [new_ids_of[worker] for corpus in done for worker, _ in corpus],
        offsets_of(np.array([len(corpus) for corpus in done])),
        list(new_ids_of.items()),
    )


@dataclass(frozen=True, eq=False)
class Terms:
    """Symbols or n-grams in code point order. Term `t` is the symbols at `grams[t]`."""

    symbols: Strings
    grams: I32

    @classmethod
    def single(cls, symbols: Strings) -> "Terms":
        """Each symbol as a term."""
        return cls(symbols, np.arange(len(symbols), dtype=np.int32).reshape(-1, 1))

    def __len__(self) -> int:
        return len(self.grams)

    def spell(self, ids: Array) -> list[Any]:
        """The terms at `ids`: strings, or tuples of strings above order 1."""
        columns = [take(self.symbols, column).tolist() for column in self.grams[ids].T]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Several corpora, end to end, with one row of ids of `terms` per document.

    Corpus `c` has the documents from `corpora[c]` to `corpora[c + 1]`.
    """

    terms: Terms
    rows: Rows
    corpora: I64
    origins: list[list[Origin]]

    def edges(self, corpus: int) -> I64:
        """Where each document of one corpus starts among the ids, then where the last one ends."""
        return self.rows.offsets[self.corpora[corpus] : self.corpora[corpus + 1] + 1]

    def postings(self, edges: I64) -> Rows:
        """One row per term, which counts it in each part: each run of ids between `edges`."""
        parts, counter = Rows(self.rows.ids, edges), RowCounter()
        blocks = [counter.count(parts.slice(*cut), len(self.terms)) for cut in cuts(edges)]
        return transpose(blocks, len(self.terms))


class KeepsSequences(ABC):
    """A corpus that holds its documents as ids already."""

    @abstractmethod
    def sequences(self, corpora: Sequence[object], tokenizer: Tokenizer) -> Sequences | None:
        """`read_sequences` of order 1, if the corpora are all its subsets, with its tokenizer."""


def read_sequences(
    corpora: Sequence[Texts], tokenizer: Tokenizer, order: int, threads: int | None
) -> Sequences:
    """Number the n-grams of one order in several corpora.

    No n-gram leaves its document, or crosses a stop word that was removed.

    >>> read = read_sequences([["b a b", "a"], "a b"], Tokenizer("words"), 2, threads=1)
    >>> read.terms.spell(read.rows.ids), read.rows.offsets.tolist()
    ([('b', 'a'), ('a', 'b'), ('a', 'b')], [0, 2, 2, 3])
    """
    order = check_whole("order", order, 1, HIGHEST_ORDER)
    runs, firsts = read_runs(corpora, tokenizer, order, threads)
    if order == 1:
        return runs
    ngrams = _as_ngrams(runs, order)
    return replace(ngrams, rows=Rows(ngrams.rows.ids, ngrams.rows.offsets[firsts]))


def read_runs(
    corpora: Sequence[Texts], tokenizer: Tokenizer, order: int, threads: int | None
) -> tuple[Sequences, I64]:
    """Symbols, with a row per run that an n-gram may not leave; and each document's first run."""
    has_gaps = order > 1 and tokenizer.stop_words
    keeper = None if has_gaps else next(iter(corpora), None)
    if isinstance(keeper, KeepsSequences) and (kept := keeper.sequences(corpora, tokenizer)):
        return kept, np.arange(len(kept.rows) + 1)

    def encode(encoder: Encoder, batch: Batch) -> tuple[Rows, I64, Sequence[Origin]]:
        if has_gaps:
            return *between_gaps(encoder.encode(batch.texts, gaps=True)), batch.origins
        return encoder.encode(batch.texts), np.arange(len(batch) + 1), batch.origins

    found = encode_all(tokenizer.encoder, encode, *corpora, threads=threads)
    parts = found.results
    origins = [
        [origin for *_, some in parts[start:stop] for origin in some]
        for start, stop in zip(found.corpora, found.corpora[1:], strict=False)
    ]
    runs = [np.diff(firsts) for _, firsts, _ in parts]  # how many rows each document has
    documents = offsets_of(np.array(list(map(len, runs)), np.int64))[found.corpora]
    offsets, edges = stacked_offsets([rows for rows, *_ in parts])
    ids = np.empty(edges[-1], np.int32)
    for b in reversed(range(len(parts))):  # unlike `stack`, this frees each batch once it is copied
        renumber(parts.pop()[0].ids, found.new_ids[b], ids[edges[b] :])
    sequences = Sequences(Terms.single(found.symbols), Rows(ids, offsets), documents, origins)
    return sequences, offsets_of(np.concatenate([np.zeros(0, np.int64), *runs]))


def _as_ngrams(sequences: Sequences, order: int) -> Sequences:
    vocabulary, symbols = Vocabulary(), sequences.terms.symbols
    rows = number_ngrams(sequences.rows, order, vocabulary.add)
    grams = ngram_ids(vocabulary.strings, order)
    ranked = row_order(grams.astype(np.uint64), [len(symbols).bit_length()] * order)
    ranks = np.empty(len(grams), np.int32)
    ranks[ranked] = np.arange(len(grams))
    renumber(rows.ids, ranks, rows.ids)
    return replace(sequences, terms=Terms(symbols, grams[ranked]), rows=rows)


@dataclass(frozen=True, eq=False)
class TermTotals:
    """The terms of a corpus of `size` bytes, in code point order."""

    terms: Strings
    occurrences: I64
    document_frequency: I64
    documents: int
    size: int


@dataclass(frozen=True, eq=False)
class DocumentTerms(TermTotals):
    """The count of each term in each document, in one block of rows per batch."""

    blocks: list[Rows]
    new_ids: list[I32]  # from each block's ids to those of `terms`
    lengths: I64  # tokens in each document
    origins: list[Origin]

    @cached_property
    def rows(self) -> Rows:
        """All the blocks as one matrix."""
        return stack(self.blocks, self.new_ids)

    @property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return [name for origin in self.origins for name in origin.ids]


class TermCounter:
    """One thread's way from batches to counted rows, with its running totals."""

    def __init__(self, encoder: Encodes) -> None:
        self.encoder, self.counter = encoder, RowCounter(totals=True)
        self.documents = self.size = 0

    @property
    def symbols(self) -> Strings:
        """The term of each of its ids."""
        return self.encoder.symbols

    def add(self, batch: Batch) -> tuple[Encoded, Rows]:
        """The batch's ids, in the order of the text and then counted."""
        self.documents += len(batch)
        self.size += len(batch.texts.data)
        encoded = self.encoder.encode(batch.texts)
        return encoded, self.counter.count(encoded, len(self.symbols))


def count_terms(
    texts: Texts, make_encoder: Callable[[], Encodes], threads: int | None
) -> DocumentTerms:
    """Count each term in each document."""

    def count(counter: TermCounter, batch: Batch) -> tuple[Rows, I64, Sequence[Origin]]:
        encoded, counted = counter.add(batch)
        return counted, encoded.lengths, batch.origins

    found = encode_all(lambda: TermCounter(make_encoder()), count, texts, threads=threads)
    return DocumentTerms(
        **vars(term_totals(found)),
        blocks=[rows for rows, _, _ in found.results],
        new_ids=found.new_ids,
        lengths=np.concatenate([np.zeros(0, np.int64), *(part[1] for part in found.results)]),
        origins=[origin for *_, origins in found.results for origin in origins],
    )


def total_terms(texts: Texts, tokenizer: Tokenizer, threads: int | None) -> TermTotals:
    """The totals of `count_terms` alone, in memory that grows only with the vocabulary."""

    def add(counter: TermCounter, batch: Batch) -> None:
        counter.add(batch)

    return term_totals(
        encode_all(lambda: TermCounter(tokenizer.encoder()), add, texts, threads=threads)
    )


def term_totals(found: Encoding[Counting, Any]) -> TermTotals:
    """The sum of the threads' running totals."""
    return TermTotals(
        found.symbols,
        found.total(lambda worker: worker.counter.occurrences),
        found.total(lambda worker: worker.counter.document_frequency),
        sum(worker.documents for worker, _ in found.workers),
        sum(worker.size for worker, _ in found.workers),
    )
