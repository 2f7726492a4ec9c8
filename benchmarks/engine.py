"""Counting and TF-IDF, from a list of Python strings to the finished result."""

from functools import partial

import baselines
from harness import Benchmark, command, one_thread_for_peers, peak_memory

import textbits as tb


def tfidf(texts: list[str], threads: int, tokenizer: str | tb.Tokenizer = "words") -> object:
    weights = tb.tfidf(texts, tokenizer, threads=threads)
    return weights.matrix, weights.terms


def compare_on(bench: Benchmark, name: str, texts: list[str]) -> None:
    from lenlp.sparse import TfidfVectorizer as Lenlp
    from sklearn.feature_extraction.text import TfidfVectorizer

    bench.race(
        f"tfidf, {name}",
        partial(tfidf, texts, 1),
        ("scikit-learn", lambda: TfidfVectorizer().fit_transform(texts), 12),
        ("lenlp", lambda: Lenlp().fit_transform(texts), 4),
        texts=texts,
    )
    bench.race(
        f"word counts, {name}",
        partial(tb.count, texts, threads=1),
        ("re + Counter", lambda: baselines.count(baselines.words(texts)), 10),
        texts=texts,
    )
    bench.race(
        f"character trigrams, {name}",
        partial(tb.count, texts, "chars", 3, threads=1),
        ("Counter over zip", partial(baselines.trigrams, texts), 30),
        texts=texts,
    )


def compare_unsegmented(bench: Benchmark, name: str, texts: list[str]) -> None:
    """The rivals find no Chinese words, so here both sides take a character for a token."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    tokenizer, pattern = tb.Tokenizer(segment=False), baselines.HAN_WORD.pattern
    bench.race(
        f"tfidf, {name}, not segmented",
        partial(tfidf, texts, 1, tokenizer),
        ("scikit-learn", lambda: TfidfVectorizer(token_pattern=pattern).fit_transform(texts), 12),
        texts=texts,
    )
    bench.race(
        f"word counts, {name}, not segmented",
        partial(tb.count, texts, tokenizer, threads=1),
        ("re + Counter", lambda: baselines.count(baselines.words(texts)), 10),
        texts=texts,
    )


def compare_threads(bench: Benchmark, name: str, texts: list[str]) -> None:
    works = {
        "tfidf": partial(tfidf, texts),
        "word counts": partial(tb.count, texts),
        "character trigrams": partial(tb.count, texts, "chars", 3),
    }
    for work, call in works.items():
        alone = ("one thread", partial(call, threads=1), 1.6)
        bench.race(f"{work}, two threads, {name}", partial(call, threads=2), alone, texts=texts)


def main() -> None:
    one_thread_for_peers()
    bench = Benchmark(__doc__)
    corpora = {}
    for language in ("fr", "ru", "zh"):
        books = corpora[f"{language} by book"] = bench.novels(language)
        corpora[f"{language} by line"] = [s for book in books for s in book.splitlines() if s]
    parts = (bench.records(f"classify/20news/{part}.jsonl.xz") for part in ("train", "test"))
    corpora["20news"] = [record["text"] for part in parts for record in part]
    for name, texts in corpora.items():
        compare_on(bench, name, texts)
    for name in ("zh by book", "zh by line"):
        compare_unsegmented(bench, name, corpora[name])
    for name in ("fr by book", "fr by line", "20news"):
        compare_threads(bench, name, corpora[name])
    if bench.wants("analyze"):
        peak = peak_memory(command("analyze", bench.data / "novels/fr"))
        bench.figure("analyze, French novels, peak memory", peak, "MiB", at_most=500)


if __name__ == "__main__":
    main()
