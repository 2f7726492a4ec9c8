"""Stylometric distances between the rows of a table of frequencies."""

import numpy as np

from textbits.core.arrays import F64
from textbits.core.executor import imap

_CELLS_A_CALL = 1 << 26


def z_scores(frequencies: F64) -> F64:
    """(f - mean) / standard deviation down each column, with n - 1; 0 in a constant column.

    >>> z_scores(np.array([[1.0, 5.0], [2.0, 5.0], [3.0, 5.0]])).tolist()
    [[-1.0, 0.0], [0.0, 0.0], [1.0, 0.0]]
    """
    centred = frequencies - frequencies.mean(axis=0)
    varies = np.ptp(frequencies, axis=0) > 0  # a deviation can be rounding error alone
    deviations = frequencies.std(axis=0, ddof=1)
    scores: F64 = np.divide(centred, deviations, out=np.zeros_like(centred), where=varies)
    return scores


def burrows_delta(scores: F64, threads: int | None) -> F64:
    """The mean absolute difference between the z-scores of every two rows."""
    from scipy.spatial.distance import cdist

    matrix = np.zeros((len(scores), len(scores)))
    step = max(_CELLS_A_CALL // scores.size, 1)

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        matrix[rows, start:] = cdist(scores[rows], scores[start:], "cityblock") / scores.shape[1]

    for _ in imap(fill, range(0, len(scores), step), threads):
        pass
    return _mirrored(matrix)


def cosine_delta(scores: F64) -> F64:
    """1 - the cosine between the z-scores of every two rows: from 0 to 2.

    It is half the squared distance between the rows scaled to length 1, which also gives a value
    for a row of zeros.
    """
    lengths = np.linalg.norm(scores, axis=1, keepdims=True)
    units = np.divide(scores, lengths, out=np.zeros_like(scores), where=lengths > 0)
    halves = (lengths > 0) / 2
    return _mirrored((halves + halves.T - units @ units.T).clip(0, 2))


def _mirrored(matrix: F64) -> F64:
    upper = np.triu(matrix, 1)
    return upper + upper.T
