"""Counting features into SciPy matrices, and turning counts into TF-IDF."""

from typing import Any

import numpy as np
import sklearn
from scipy import sparse

from textbits.core.arrays import I64, Array
from textbits.core.executor import PerThread
from textbits.core.rows import Rows, count_sorted, stack, stacked_offsets
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts
from textbits.counts.encoded import count_terms
from textbits.counts.sklearn_analyzer import Analyzer, Settings, weigh_rows
from textbits.sklearn.columns import Columns


def count_new(texts: Texts, settings: Settings) -> tuple[Strings, Rows, I64]:
    """The features in code point order, their counts, and their document frequency."""
    found = count_terms(texts, lambda: Analyzer(settings), None)
    return found.terms, stack(found.blocks, found.new_ids, None), found.document_frequency


def count_known(texts: Texts, settings: Settings, features: Columns) -> list[Rows]:
    """The counts of these features, a batch at a time, by rising column in each row."""
    find = features.numbering()
    analyzers = PerThread(lambda: Analyzer(settings, find))

    def count(batch: Batch) -> Rows:
        return count_sorted(analyzers.mine().encode(batch.texts), len(features))

    return list(map_batches(count, texts, None))


def as_matrix(parts: list[Rows], columns: int, dtype: Any, binary: bool) -> Any:
    """Blocks of rows, as the kind of CSR matrix that scikit-learn is set to return."""
    none = np.zeros(0, np.int32)
    offsets = parts[0].offsets if len(parts) == 1 else stacked_offsets(parts)[0]
    index = np.int32 if offsets[-1] < 1 << 31 else np.int64
    held = [part.ids for part in parts]
    indices = held[0] if len(held) == 1 else np.concatenate([none, *held])
    counts = [none, *(part.counts for part in parts)]
    values = np.concatenate(counts, dtype=dtype, casting="unsafe")
    if binary:
        values.fill(1)
    arrays = sklearn.get_config().get("sparse_interface") == "sparray"
    kind = sparse.csr_array if arrays else sparse.csr_matrix
    structure = indices.astype(index, copy=False), offsets.astype(index)
    return kind((values, *structure), shape=(len(offsets) - 1, columns))


def apply_tfidf(matrix: Any, idf: Array | None, norm: str | None, sublinear: bool) -> None:
    """Turn a matrix of float64 counts with 32-bit indices into TF-IDF, in place."""
    weights = np.zeros(0) if idf is None else np.ascontiguousarray(idf, np.float64)
    if sublinear:
        np.log(matrix.data, out=matrix.data)
        matrix.data += 1
    weigh_rows(matrix.indptr, matrix.indices, weights, (None, "l1", "l2").index(norm), matrix.data)
