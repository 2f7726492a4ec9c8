"""Entropy of a distribution given as weights."""

import math

import numpy as np

from textbits.core.arrays import F64, Array
from textbits.core.errors import TextbitsError, check_choice, check_whole

ESTIMATORS = ("plug-in", "miller-madow", "chao-shen")

_ZIPF_TERMS = 1 << 20


def frequencies(weights: Array) -> F64:
    """Weights divided by their sum."""
    total = weights.sum()
    if not total > 0:
        raise TextbitsError("There are no symbols, so no frequencies. Give a text that has some.")
    shares: F64 = weights / total
    return shares


def require_counts(weights: Array, purpose: str) -> None:
    """Refuse weights that are not whole numbers."""
    if weights.dtype.kind == "f" and (weights % 1).any():
        raise TextbitsError(f"{purpose} needs whole counts, not frequencies. Pass the counts.")


def entropy(weights: Array, estimator: str = "plug-in") -> float:
    """H = -sum(p log2 p) in bits, where p = weights / sum(weights).

    That plug-in value is too low on a small sample. For N observations of K symbols,
    `miller-madow` adds (K - 1) / (2 N ln 2). `chao-shen` shrinks p by the sample's coverage, and
    divides each term by the chance of having seen its symbol.

    >>> entropy(np.array([2, 1, 1, 0]))
    1.5
    """
    check_choice("estimator", estimator, ESTIMATORS)
    seen, p = weights, frequencies(weights)
    if not p.all():  # a tiny weight's share can be 0 too
        seen, p = weights[p > 0], p[p > 0]
    total = float(seen.sum())
    if estimator == "plug-in":
        p *= np.log2(p)
        return float(0.0 - p.sum())
    require_counts(seen, f"The {estimator} estimator")
    if estimator == "miller-madow":
        return entropy(seen) + (len(seen) - 1) / (2 * total * math.log(2))
    singletons = min(float((seen == 1).sum()), total - 1)  # or the coverage would be 0
    p *= 1 - singletons / total
    with np.errstate(divide="ignore"):
        chance_seen = -np.expm1(total * np.log1p(-p))
    return float(0.0 - (p * np.log2(p) / chance_seen).sum())


def zipf_entropy(symbols: int) -> float:
    """Entropy in bits of Zipf's law p(k) = C / k, for k from 1 to `symbols`.

    With S = sum(1 / k), it is log2 S + sum(log2(k) / k) / S.

    >>> round(zipf_entropy(26), 6)
    3.92922
    """
    symbols = check_whole("The number of symbols", symbols, 1)
    ranks = np.arange(1, min(symbols, _ZIPF_TERMS) + 1)
    harmonic, weighted = (1 / ranks).sum(), (np.log2(ranks) / ranks).sum()
    if symbols > _ZIPF_TERMS:  # this far out, the midpoint rule is exact to 1e-12
        low, high = math.log(_ZIPF_TERMS + 0.5), math.log(2 * symbols + 1) - math.log(2)
        harmonic += high - low
        weighted += (high**2 - low**2) / (2 * math.log(2))
    return float(math.log2(harmonic) + weighted / harmonic)
