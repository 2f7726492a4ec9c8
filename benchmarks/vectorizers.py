"""The drop-in TfidfVectorizer beside scikit-learn's, on one thread."""

import os
from functools import partial
from typing import Any

from harness import Benchmark, one_thread_for_peers

SHORT = ["The quick brown fox does not care who wins the hockey game tonight."]
CHARACTERS = {"analyzer": "char", "ngram_range": (2, 5)}


def repeated(work: Any) -> None:
    for _ in range(100):
        work(SHORT)


def fitted(vectorizer: Any, texts: list[str]) -> object:
    """Ours builds `vocabulary_` only on first use, so both sides are asked for it."""
    return vectorizer.fit_transform(texts), vectorizer.vocabulary_


def compare(
    bench: Benchmark, name: str, texts: list[str], target: int | None, **options: Any
) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer as Theirs

    from textbits.sklearn import TfidfVectorizer

    ours, theirs = TfidfVectorizer(**options), Theirs(**options)
    for method in ("fit_transform", "transform"):
        row = f"{name}, {method}"
        if method == "transform" and bench.wants(row) and not hasattr(theirs, "vocabulary_"):
            ours.fit(texts)
            theirs.fit(texts)
        mine, other = getattr(ours, method), getattr(theirs, method)
        if method == "fit_transform":
            mine, other = partial(fitted, ours), partial(fitted, theirs)
            short = [kind(**options).fit_transform for kind in (TfidfVectorizer, Theirs)]
        else:
            short = [mine, other]
        bench.race(row, partial(mine, texts), ("scikit-learn", partial(other, texts), target))
        mine, other = (partial(repeated, work) for work in short)
        bench.race(f"{row}, one short text 100 times", mine, ("scikit-learn", other, 1))


def main() -> None:
    one_thread_for_peers()
    os.environ["TEXTBITS_THREADS"] = "1"
    bench = Benchmark(__doc__)
    news = [record["text"] for record in bench.records("classify/20news/train.jsonl.xz")]
    lines = [line for book in bench.novels("fr") for line in book.splitlines() if line]
    compare(bench, "words, 20news", news, 10)
    compare(bench, "words, French lines", lines, 10)
    compare(bench, "characters 2 to 5, a quarter of 20news", news[::4], 10, **CHARACTERS)
    compare(
        bench,
        "char_wb 2 to 5, 1,000 posts",
        news[:1000],
        10,
        **CHARACTERS | {"analyzer": "char_wb"},
    )
    compare(bench, "words 1 to 2, 1,000 posts", news[:1000], None, ngram_range=(1, 2))


if __name__ == "__main__":
    main()
