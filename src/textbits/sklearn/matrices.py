"""Counting features into SciPy matrices, and weighing them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import sklearn
from scipy import sparse

from textbits.core.arrays import F64, I32, I64, Array, Out, offsets_of
from textbits.core.executor import PerThread, imap
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.corpus.texts import batches
from textbits.counts.documents import RowCounter, Rows, stack
from textbits.sklearn.analyzer import Analyzer, Recipe
from textbits.tokens.encoder import Encoded
from textbits.tokens.vocabulary import Vocabulary, sorted_union


class _Learner:
    """One thread's features so far."""

    def __init__(self, recipe: Recipe) -> None:
        self.features, self.counter = Vocabulary(), RowCounter()
        self._analyzer = Analyzer(recipe, self.features.add)

    def rows(self, texts: Strings) -> tuple["_Learner", Rows]:
        encoded = self._analyzer.encode(texts)
        return self, self.counter.rows(encoded, len(self.features))


def count_new(documents: Iterable[str], recipe: Recipe) -> tuple[Strings, Rows, I64]:
    """The features in code point order, their counts, and how many documents hold each."""
    learners = PerThread(lambda: _Learner(recipe))
    parts = list(imap(lambda batch: learners.mine().rows(batch.texts), batches(documents), None))
    features, places = sorted_union([learner.features.strings for learner in learners.values()])
    place_of = dict(zip(learners.values(), places, strict=True))
    holders = np.zeros(len(features), np.int64)
    for learner, new in place_of.items():
        holders[new] += learner.counter.holders[: len(new)]
    return features, stack([(rows, place_of[learner]) for learner, rows in parts], None), holders


def count_known(documents: Iterable[str], recipe: Recipe, features: Vocabulary) -> Rows:
    """The counts of these features, by rising column in each row."""
    analyzers = PerThread(lambda: Analyzer(recipe, features.find))

    def count(texts: Strings) -> Rows:
        return _sorted_rows(analyzers.mine().encode(texts))

    parts = list(imap(count, (batch.texts for batch in batches(documents)), None))
    if len(parts) == 1:
        return parts[0]
    none = np.zeros(0, np.int32)
    return Rows(
        offsets_of(np.concatenate([none, *(np.diff(part.offsets) for part in parts)])),
        np.concatenate([none, *(part.columns for part in parts)]),
        np.concatenate([none, *(part.counts for part in parts)]),
    )


def as_matrix(rows: Rows, columns: int, dtype: Any, binary: bool) -> Any:
    """The kind of CSR matrix that scikit-learn is set to return."""
    arrays = sklearn.get_config().get("sparse_interface") == "sparray"
    index = np.int32 if len(rows.columns) < 1 << 31 else np.int64
    values = np.ones(len(rows.counts), dtype) if binary else rows.counts.astype(dtype or np.intc)
    structure = rows.columns.astype(index, copy=False), rows.offsets.astype(index)
    kind = sparse.csr_array if arrays else sparse.csr_matrix
    return kind((values, *structure), shape=(len(rows.offsets) - 1, columns))


def weigh(matrix: Any, idf: Array | None, norm: str | None, sublinear: bool) -> None:
    """Turn a matrix of float64 counts with 32-bit indices into TF-IDF, in place."""
    weights = np.zeros(0) if idf is None else np.ascontiguousarray(idf, np.float64)
    if sublinear:
        np.log(matrix.data, out=matrix.data)
        matrix.data += 1
    _weigh(matrix.indptr, matrix.indices, weights, (None, "l1", "l2").index(norm), matrix.data)


def _sorted_rows(encoded: Encoded) -> Rows:
    """Count by sorting, which needs no table the size of the vocabulary."""
    rows = np.arange(len(encoded.offsets) - 1) << 32
    keys = np.repeat(rows, np.diff(encoded.offsets))
    keys |= encoded.tokens
    keys.sort()
    offsets = np.zeros(len(encoded.offsets), np.int64)
    columns, counts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    _count_runs(keys, encoded.offsets, offsets, columns, counts)
    return Rows(offsets, columns[: offsets[-1]], counts[: offsets[-1]])


@kernel
def _count_runs(
    keys: I64, documents: I64, offsets: Out[I64], columns: Out[I32], counts: Out[I32]
) -> None:
    n, run, previous = 0, 0, -1
    for document in range(len(documents) - 1):
        for i in range(documents[document], documents[document + 1]):
            same = keys[at(i)] == previous
            n, run, previous = n + 1 - same, run * same + 1, keys[at(i)]
            columns[at(n - 1)], counts[at(n - 1)] = previous & 0x7FFFFFFF, run
        offsets[document + 1] = n


@kernel
def _weigh(offsets: I32, columns: I32, idf: F64, power: int, values: Out[F64]) -> None:
    for row in range(len(offsets) - 1):
        total = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            value = values[at(entry)] * (idf[at(columns[at(entry)])] if len(idf) else 1.0)
            values[at(entry)] = value
            total += value * value if power == 2 else abs(value)
        if power and total:
            norm = np.sqrt(total) if power == 2 else total
            for entry in range(offsets[row], offsets[row + 1]):
                values[at(entry)] /= norm
