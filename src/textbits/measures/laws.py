"""Zipf's and Heaps's laws, fitted to the counts of a vocabulary."""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, Array

RANKED_FROM = 5  # a rarer word's rank is mostly luck
FEWEST_RANKS = 10
FEWEST_WORDS = 100

_STEEPEST = 64.0


class Zipf(NamedTuple):
    """count = constant / rank ** exponent, fitted to the first `ranks` ranks."""

    exponent: float
    constant: float
    ranks: int


class Heaps(NamedTuple):
    """distinct words = constant * words ** exponent, fitted from `shortest` words up."""

    exponent: float
    constant: float
    shortest: int


def fit_zipf(counts: Array) -> Zipf | None:
    """Maximum likelihood over the words seen at least 5 times; None if they are under 10.

    The likelihood is highest where the law's mean log rank equals the text's. A least-squares
    line through the log-log plot would instead be ruled by the many rare words.

    >>> round(fit_zipf(1e6 / np.arange(1, 1000) ** 1.2).exponent, 6)
    1.2
    """
    ranked = np.sort(counts[counts >= RANKED_FROM])[::-1]
    if len(ranked) < FEWEST_RANKS:
        return None
    log_ranks = np.log(np.arange(1, len(ranked) + 1))
    observed = np.average(log_ranks, weights=ranked)
    low, high = 0.0, _STEEPEST
    while high - low > 1e-9:
        middle = (low + high) / 2
        too_flat = np.average(log_ranks, weights=np.exp(-middle * log_ranks)) > observed
        low, high = (middle, high) if too_flat else (low, middle)
    return Zipf(low, float(ranked.sum() / np.exp(-low * log_ranks).sum()), len(ranked))


def expected_vocabulary(counts: Array, sizes: Array) -> F64:
    """The distinct words expected in a random sample of each size: sum(1 - (1 - n / N) ** count).

    It needs only the counts, so the order of the documents does not matter.

    >>> expected_vocabulary(np.array([2, 1, 1]), np.array([2, 4])).tolist()
    [1.75, 3.0]
    """
    values, words = np.unique(counts[counts > 0], return_counts=True)
    missed = (1 - sizes / counts.sum())[:, None] ** values
    distinct: F64 = ((1 - missed) * words).sum(axis=1)
    return distinct


def fit_heaps(counts: Array) -> Heaps | None:
    """Least squares in logs on `expected_vocabulary`, from a hundredth of the text to all of it.

    The sizes are evenly spaced in logs, and at least 10. None for a text of under 100 words.

    >>> round(fit_heaps(np.ones(1000, int)).exponent, 6)
    1.0
    """
    total = int(counts.sum())
    if total < FEWEST_WORDS:
        return None
    shortest = max(total // 100, 10)
    sizes = np.geomspace(shortest, total, 32)
    slope, intercept = np.polyfit(np.log(sizes), np.log(expected_vocabulary(counts, sizes)), 1)
    return Heaps(max(float(slope), 0.0), float(np.exp(intercept)), shortest)
