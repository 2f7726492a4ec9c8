"""Measure text in bits.

Names are imported on first use, so that `import textbits` does not even load NumPy.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the same names as in _HOMES, for editors and type checkers
    from textbits.core.errors import TextbitsError as TextbitsError
    from textbits.core.outputs import locked as locked
    from textbits.core.table import Table as Table
    from textbits.corpus.files import Corpus as Corpus
    from textbits.corpus.files import read as read
    from textbits.corpus.formats.mail import read_message as read_message
    from textbits.counts.counter import count as count
    from textbits.counts.counts import Counts as Counts
    from textbits.counts.distributions import cross_entropy as cross_entropy
    from textbits.counts.distributions import entropy as entropy
    from textbits.counts.distributions import js_divergence as js_divergence
    from textbits.counts.distributions import kl_divergence as kl_divergence
    from textbits.counts.distributions import log_likelihood_ratio as log_likelihood_ratio
    from textbits.counts.distributions import unseen_symbols as unseen_symbols
    from textbits.counts.tfidf import Tfidf as Tfidf
    from textbits.counts.tfidf import tfidf as tfidf
    from textbits.jobs.analyze import analyze as analyze
    from textbits.jobs.attribute import attribute as attribute
    from textbits.jobs.collocations import collocations as collocations
    from textbits.jobs.compare import compare as compare
    from textbits.jobs.concordance import concordance as concordance
    from textbits.jobs.describe import describe as describe
    from textbits.jobs.distances import distances as distances
    from textbits.jobs.duplicates.documents import duplicates as duplicates
    from textbits.jobs.duplicates.lines import repeated_lines as repeated_lines
    from textbits.jobs.filter import filter as filter
    from textbits.jobs.keyness import keyness as keyness
    from textbits.jobs.memory import MemoryCorpus as MemoryCorpus
    from textbits.jobs.overlap import overlap as overlap
    from textbits.jobs.profile import Profile as Profile
    from textbits.jobs.quality import quality as quality
    from textbits.jobs.trends import trends as trends
    from textbits.measures.entropy import zipf_entropy as zipf_entropy
    from textbits.models.classifier import Classifier as Classifier
    from textbits.models.detector import Detector as Detector
    from textbits.models.detector import detect as detect
    from textbits.models.detector import detect_many as detect_many
    from textbits.models.detector import languages as languages
    from textbits.models.detector import letter_counts as letter_counts
    from textbits.models.lm import LanguageModel as LanguageModel
    from textbits.search.index import Hit as Hit
    from textbits.search.index import Index as Index
    from textbits.tokens.sentences import sentences as sentences
    from textbits.tokens.tokenizer import Tokenizer as Tokenizer
    from textbits.tokens.tokenizer import pretokenized as pretokenized
    from textbits.tokens.tokenizer import tokenize as tokenize

__version__ = "0.1.0"

_HOMES = {
    "TextbitsError": "core.errors",
    "Table": "core.table",
    "Corpus": "corpus.files",
    "MemoryCorpus": "jobs.memory",
    "read": "corpus.files",
    "read_message": "corpus.formats.mail",
    "Tokenizer": "tokens.tokenizer",
    "pretokenized": "tokens.tokenizer",
    "sentences": "tokens.sentences",
    "tokenize": "tokens.tokenizer",
    "zipf_entropy": "measures.entropy",
    "Counts": "counts.counts",
    "count": "counts.counter",
    "entropy": "counts.distributions",
    "cross_entropy": "counts.distributions",
    "kl_divergence": "counts.distributions",
    "unseen_symbols": "counts.distributions",
    "js_divergence": "counts.distributions",
    "log_likelihood_ratio": "counts.distributions",
    "Tfidf": "counts.tfidf",
    "tfidf": "counts.tfidf",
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
    "describe": "jobs.describe",
    "trends": "jobs.trends",
    "keyness": "jobs.keyness",
    "attribute": "jobs.attribute",
    "compare": "jobs.compare",
    "distances": "jobs.distances",
    "concordance": "jobs.concordance",
    "collocations": "jobs.collocations",
    "duplicates": "jobs.duplicates.documents",
    "repeated_lines": "jobs.duplicates.lines",
    "overlap": "jobs.overlap",
    "filter": "jobs.filter",
    "quality": "jobs.quality",
    "locked": "core.outputs",
}
_SAVED_KINDS = ("Counts", "Index", "LanguageModel", "Classifier", "Detector")

__all__ = ["load", *_HOMES]


def load(path: str | PathLike[str], *, mmap: bool = False) -> Any:
    """Open the Counts, Index, LanguageModel, Classifier or Detector that `save` wrote.

    With `mmap` the file is mapped rather than read, so that processes share one copy. It must then
    not be written over while the object is in use; `save` is safe, as it renames.
    """
    from textbits.core.container import open_saved

    saved = open_saved(path, *_SAVED_KINDS, mmap=mmap)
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
