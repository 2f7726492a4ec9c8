"""What a user would run without textbits: the best rival, or plain Python."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

# Han has no spaces, so where there is some the baseline too takes one token a character.
WORD, HAN_WORD = re.compile(r"\w+"), re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
HAN = re.compile(r"[\u3400-\u9fff]")


def word_pattern(texts: list[str]) -> re.Pattern[str]:
    return HAN_WORD if any(HAN.search(text, 0, 1000) for text in texts[:100]) else WORD


def words(texts: list[str]) -> Iterable[list[str]]:
    find = word_pattern(texts).findall
    return (find(text.lower()) for text in texts)


def count(groups: Iterable[Iterable[object]]) -> Counter[object]:
    counts: Counter[object] = Counter()
    for group in groups:
        counts.update(group)
    return counts


def trigrams(sequences: Iterable[str | list[str]]) -> Counter[object]:
    return count(zip(s, s[1:], s[2:], strict=False) for s in sequences)


def bigrams(texts: list[str]) -> Counter[object]:
    return count(map(pairwise, words(texts)))


def tfidf(texts: list[str]) -> object:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer().fit_transform(texts)


def profile(texts: list[str]) -> object:
    """Less than `analyze` does: no languages, and one table for each unit."""
    return tfidf(texts), trigrams(words(texts)), trigrams(texts)


def divergence(a: list[str], b: list[str]) -> float:
    """The bare divergence, with no baseline."""
    from scipy.spatial.distance import jensenshannon

    first, second = count(words(a)), count(words(b))
    terms = first.keys() | second.keys()
    return jensenshannon([first[t] for t in terms], [second[t] for t in terms], 2) ** 2


def cosine_delta(texts: list[str]) -> object:
    from scipy.spatial.distance import pdist
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer(max_features=500).fit_transform(texts).toarray()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return pdist((shares - shares.mean(axis=0)) / (shares.std(axis=0) + 1e-12), "cosine")


def concordance(texts: list[str], term: str) -> list[str]:
    pattern = re.compile(term if HAN.match(term) else rf"\b{term}\b", re.IGNORECASE)
    return [t[max(m.start() - 40, 0) : m.end() + 40] for t in texts for m in pattern.finditer(t)]


def kenlm_model(arpa: Path) -> object:
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    return kenlm.Model(str(arpa), config)


def linear_svc(texts: list[str], labels: list[int]) -> object:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    features = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(features, LinearSVC()).fit(texts, labels)


def bm25_tokens(texts: list[str], **options: object) -> object:
    import bm25s
    import Stemmer

    return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("en"), show_progress=False, **options)


def bm25_index(texts: list[str], **options: object) -> object:
    import bm25s

    index = bm25s.BM25(backend="numba")
    index.index(bm25_tokens(texts, **options), show_progress=False)
    return index
