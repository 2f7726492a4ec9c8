"""Measure text in bits.

Names are imported on first use, so that `import textbits` loads neither NumPy nor Numba.
"""

from importlib import import_module
from os import PathLike
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "TextbitsError": "core.errors",
    "Table": "core.table",
    "Corpus": "corpus.files",
    "read": "corpus.files",
    "Tokenizer": "tokens.tokenizer",
    "tokenize": "tokens.tokenizer",
    "zipf_entropy": "measures.entropy",
    "Counts": "counts.counts",
    "count": "counts.counter",
    "entropy": "counts.distributions",
    "cross_entropy": "counts.distributions",
    "kl_divergence": "counts.distributions",
    "js_divergence": "counts.distributions",
    "log_likelihood_ratio": "counts.distributions",
    "Tfidf": "weights.tfidf",
    "tfidf": "weights.tfidf",
    "LanguageModel": "models.lm",
    "Classifier": "models.classifier",
    "Detector": "models.detector",
    "detect": "models.detector",
    "detect_many": "models.detector",
    "languages": "models.detector",
    "letter_counts": "models.detector",
    "Index": "search.index",
    "Hit": "search.index",
    "Profile": "jobs.profile",
    "analyze": "jobs.analyze",
    "compare": "jobs.compare",
    "distances": "jobs.distances",
    "concordance": "jobs.concordance",
    "collocations": "jobs.collocations",
    "filter": "jobs.filter",
}
_SAVED_KINDS = ("Counts", "Index", "LanguageModel", "Classifier", "Detector")

__all__ = ["load", *_HOMES]


def load(path: str | PathLike[str]) -> Any:
    """Open the Counts, Index, LanguageModel, Classifier or Detector that `save` wrote."""
    from textbits.core.container import open_saved

    saved = open_saved(path, *_SAVED_KINDS)
    return saved.restore(__getattr__(saved.kind))


def __getattr__(name: str) -> Any:
    if name in ("plot", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
