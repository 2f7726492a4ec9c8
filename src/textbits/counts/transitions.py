"""Bigram counts as sparse matrices. SciPy is imported only when one is asked for."""

from typing import Any

import numpy as np

from textbits.core.arrays import F64, I32, I64
from textbits.core.errors import TextbitsError

MOST_FILLED_CELLS = 20_000_000


def joint(bigrams: I32, counts: I64, size: int) -> Any:
    """Each bigram's share of all bigrams."""
    return _matrix(bigrams, counts / max(counts.sum(), 1), size)


def conditional(bigrams: I32, counts: I64, size: int) -> Any:
    """Each bigram's share of those with the same first symbol."""
    return _matrix(bigrams, counts / np.bincount(bigrams[:, 0], counts)[bigrams[:, 0]], size)


def with_empty_rows_as(row: F64, matrix: Any) -> Any:
    """The matrix with `row` in place of each empty row."""
    from scipy.sparse import csr_array

    empty = np.diff(matrix.indptr) == 0
    if (cells := np.count_nonzero(empty) * len(row)) > MOST_FILLED_CELLS:
        raise TextbitsError(
            f"{np.count_nonzero(empty):,} symbols occur only at the ends of documents, and their "
            f"rows would take {cells:,} cells; the limit is {MOST_FILLED_CELLS:,}. "
            "Pass fill_ends=False to leave those rows empty."
        )
    return matrix + csr_array(empty[:, None].astype(float)) @ csr_array(row[None, :])


def _matrix(bigrams: I32, values: F64, size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((values, (bigrams[:, 0], bigrams[:, 1])), shape=(size, size))
