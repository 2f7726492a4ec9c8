"""Whole corpora as runs of ids, for the jobs that cut them into parts after reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from textbits.core.arrays import I32, I64, Array, Out, offsets_of
from textbits.core.errors import check_whole
from textbits.core.executor import PerThread, imap
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.sorting import row_order
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.unions import sorted_union
from textbits.corpus.batch import Batch, Origin, cuts
from textbits.corpus.texts import Texts, batches
from textbits.counts.counts import HIGHEST_ORDER
from textbits.counts.documents import RowCounter, Rows
from textbits.tokens.encoder import Encoded, Encoder
from textbits.tokens.scan import Scanned
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import Vocabulary

_NONE = np.zeros(0, np.int64)
_AT_ONCE = 1 << 20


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

    def spell(self, places: Array) -> list[Any]:
        """The terms at `places`: strings, or tuples of strings above order 1."""
        columns = [take(self.symbols, column).tolist() for column in self.grams[places].T]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Several corpora, end to end, as ids of `terms`.

    Document `d` is `ids[offsets[d]:offsets[d + 1]]`, and corpus `c` has the documents from
    `corpora[c]` to `corpora[c + 1]`.
    """

    terms: Terms
    ids: I32
    offsets: I64
    corpora: I64
    origins: list[list[Origin]]

    def edges(self, corpus: int) -> I64:
        """Where each document of one corpus starts in `ids`, then where the last one ends."""
        return self.offsets[self.corpora[corpus] : self.corpora[corpus + 1] + 1]

    def postings(self, edges: I64) -> Rows:
        """Terms by parts: a row a term, which counts it in each run of `ids` between `edges`."""
        counter = RowCounter()
        blocks = []
        for first, last in cuts(edges):
            ids = self.ids[edges[first] : edges[last]]
            encoded = Scanned(ids, edges[first : last + 1] - edges[first], _NONE, _NONE)
            blocks.append((first, counter.rows(encoded, len(self.terms))))
        offsets = offsets_of(counter.holders[: len(self.terms)])
        parts, counts = np.empty((2, offsets[-1]), np.int32)
        free = offsets[:-1].copy()
        for first, rows in blocks:
            _transpose(rows.offsets, rows.columns, rows.counts, first, free, parts, counts)
        return Rows(offsets, parts, counts)


def read_sequences(
    corpora: Sequence[Texts], tokenizer: Tokenizer, order: int, threads: int | None
) -> Sequences:
    """Number the n-grams of one order in several corpora. No n-gram leaves its document.

    >>> read = read_sequences([["b a b", "a"], "a b"], Tokenizer("words"), 2, threads=1)
    >>> read.terms.spell(read.ids), read.offsets.tolist()
    ([('b', 'a'), ('a', 'b'), ('a', 'b')], [0, 2, 2, 3])
    """
    order = check_whole("order", order, 1, HIGHEST_ORDER)
    streams = [batches(texts) for texts in corpora]
    origins: list[list[Origin]] = [[] for _ in corpora]
    documents = np.zeros(len(corpora), np.int64)
    encoders = PerThread(tokenizer.encoder)

    def arriving() -> Iterator[Batch]:
        for corpus, stream in enumerate(streams):
            for batch in stream:
                origins[corpus].extend(batch.origins)
                documents[corpus] += len(batch)
                yield batch

    def encode(batch: Batch) -> tuple[Encoder, Encoded]:
        return encoders.mine(), encoders.mine().encode(batch.texts)

    parts = list(imap(encode, arriving(), threads))
    symbols, places = sorted_union([encoder.symbols for encoder in encoders.values()])
    place_of = dict(zip(encoders.values(), places, strict=True))
    offsets = offsets_of(np.concatenate([_NONE, *(np.diff(part.offsets) for _, part in parts)]))
    ids = np.empty(offsets[-1], np.int32)
    end = len(ids)
    while parts:  # each part is freed as soon as it is copied
        encoder, part = parts.pop()
        ids[end - len(part.tokens) : end] = place_of[encoder].take(part.tokens)
        end -= len(part.tokens)
    sequences = Sequences(Terms.single(symbols), ids, offsets, offsets_of(documents), origins)
    return sequences if order == 1 else _as_ngrams(sequences, order)


def _as_ngrams(sequences: Sequences, order: int) -> Sequences:
    """Number each window of ids, as a string of bytes, in the vocabulary."""
    lengths = np.diff(sequences.offsets)
    offsets = offsets_of(np.maximum(lengths - (order - 1), 0))
    opens = np.ones(len(sequences.ids), bool)
    for back in range(1, order):
        opens[sequences.offsets[1:][lengths >= back] - back] = False
    vocabulary = Vocabulary()
    ids = np.empty(offsets[-1], np.int32)
    done = 0
    for start, stop in pairwise([*range(0, len(opens) - order + 1, _AT_ONCE), len(opens)]):
        windows = sliding_window_view(sequences.ids[start : stop + order - 1], order)
        whole = windows.view(f"V{4 * order}")[:, 0]  # a window as one item is quicker to copy
        data = whole[opens[start : start + len(windows)]].view(np.uint8)
        numbered = vocabulary.add(Strings(data, np.arange(0, len(data) + 1, 4 * order)))
        ids[done : done + len(numbered)] = numbered
        done += len(numbered)
    symbols = sequences.terms.symbols
    grams = vocabulary.strings.data.view(np.int32).reshape(-1, order)
    ranked = row_order(grams.astype(np.uint64), [len(symbols).bit_length()] * order)
    ranks = np.empty(len(grams), np.int32)
    ranks[ranked] = np.arange(len(grams))
    return replace(sequences, terms=Terms(symbols, grams[ranked]), ids=ranks[ids], offsets=offsets)


@kernel
def _transpose(
    offsets: I64,
    terms: I32,
    counts: I32,
    first: int,
    free: Out[I64],
    to_parts: Out[I32],
    to_counts: Out[I32],
) -> None:
    """Append each row's entries to their terms' lists; `free` is where each list goes on."""
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            term = at(terms[at(entry)])
            to_parts[at(free[term])], to_counts[at(free[term])] = first + row, counts[at(entry)]
            free[term] += 1
