"""Search: ranking quality, and building and querying beside bm25s and tantivy on one thread."""

import json
import math
import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean
from timeit import repeat

from harness import Benchmark, command, one_thread_for_peers, peak_memory

import textbits as tb

COLLECTIONS = ("cranfield", "npl", "scifact")

QUERIES = 2000
SINGLE_QUERIES = 300


class Bm25s:
    """bm25s with its Numba back end, Snowball stemming and its stop words."""

    def __init__(self, texts: list[str], language: str) -> None:
        import bm25s
        import Stemmer

        stemmer = Stemmer.Stemmer(language)
        self.tokenize = partial(
            bm25s.tokenize, stopwords=language, stemmer=stemmer, show_progress=False
        )
        self.model = bm25s.BM25(backend="numba")
        self.model.index(self.tokenize(texts), show_progress=False)

    def search_many(self, queries: list[str]) -> object:
        tokens = self.tokenize(queries, return_ids=False)
        tokens = [own or [""] for own in tokens]  # it refuses a query of stop words alone
        return self.model.retrieve(tokens, k=10, n_threads=1, show_progress=False)

    def search(self, query: str) -> object:
        return self.search_many([query])


class Tantivy:
    """tantivy in memory, with Snowball stemming and our stop words. BM25 needs no positions, so it
    keeps none."""

    def __init__(self, texts: list[str], language: str) -> None:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_text_field("text", tokenizer_name="stems", index_option="freq")
        self.index = tantivy.Index(schema.build())
        analyzer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        for step in (
            tantivy.Filter.remove_long(40),
            tantivy.Filter.lowercase(),
            tantivy.Filter.custom_stopword(sorted(tb.Tokenizer(stop_words=language).stop_words)),
            tantivy.Filter.stemmer({"en": "english"}[language]),
        ):
            analyzer = analyzer.filter(step)
        self.index.register_tokenizer("stems", analyzer.build())
        writer = self.index.writer(heap_size=1_000_000_000, num_threads=1)
        for text in texts:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()

    def search(self, query: str) -> object:
        return self.searcher.search(self.index.parse_query(query, ["text"]), 10, count=False).hits


def ndcg(ranked: Sequence[object], grades: dict[object, int]) -> float:
    """nDCG@10 with the grades as gains, as trec_eval computes it."""

    def discounted(gains: list[int]) -> float:
        return sum(gain / math.log2(rank + 2) for rank, gain in enumerate(gains[:10]))

    ideal = discounted(sorted(grades.values(), reverse=True))
    return discounted([grades.get(id, 0) for id in ranked]) / ideal


def quality(bench: Benchmark) -> None:
    results: dict[str, list[float]] = defaultdict(list)
    for name in COLLECTIONS:
        documents, queries = (
            bench.records(f"search/{name}/{part}.jsonl.xz") for part in ("docs", "queries")
        )
        grades: dict[str, dict[object, int]] = defaultdict(dict)
        for line in (bench.data / "search" / name / "qrels.tsv").read_text().splitlines()[1:]:
            query, document, grade = line.split()
            grades[query][document] = int(grade)
        texts, ids = [d["text"] for d in documents], [d["id"] for d in documents]
        asked = [query["text"] for query in queries]
        index = tb.Index.build(texts, ids)
        runs = {
            ranking: [hits.ids for hits in index.search_many(asked, ranking=ranking)]
            for ranking in ("proximity", "bm25", "tfidf", "kl")
        }
        rows = Bm25s(texts, "en").search_many(asked).documents
        runs["bm25s"] = [[ids[row] for row in best] for best in rows]
        for ranking, run in runs.items():
            pairs = zip(run, queries, strict=True)
            results[ranking].append(mean(ndcg(ranked, grades[q["id"]]) for ranked, q in pairs))
    for ranking, figures in results.items():
        each = ", ".join(f"{n} {x:.3f}" for n, x in zip(COLLECTIONS, figures, strict=True))
        target = {"proximity": 0.5075, "bm25": 0.498}.get(ranking)
        bench.figure(f"nDCG@10, {ranking} ({each})", mean(figures), at_least=target)


def eight_word_queries(texts: list[str]) -> list[str]:
    """Runs of eight words drawn from the documents."""
    draw, queries = random.Random(0), []
    while len(queries) < QUERIES:
        words = re.findall(r"[^\W_]+", draw.choice(texts).lower())
        if len(words) >= 8:
            start = draw.randrange(len(words) - 7)
            queries.append(" ".join(words[start : start + 8]))
    return queries


def one_by_one(search: Callable[[str], object], queries: list[str]) -> list[object]:
    return [search(query) for query in queries[:SINGLE_QUERIES]]


def speed(bench: Benchmark, name: str, texts: list[str], language: str) -> None:
    built = {}

    def build(peer: type) -> object:
        built[peer] = peer(texts, language)
        return built[peer]

    ours = partial(tb.Index.build, texts, threads=1)
    Bm25s(texts[:100], language).search("warm up")
    bm25s, tantivy = partial(build, Bm25s), partial(build, Tantivy)
    bm25 = partial(ours, ranking="bm25")
    bench.race(
        f"{name}, build, bm25", bm25, ("bm25s", bm25s, 5), ("tantivy", tantivy, 2), texts=texts
    )
    bench.race(f"{name}, build, default", ours, ("bm25s", bm25s, 1), texts=texts)
    if not (bench.wants(f"{name}, search_many") or bench.wants(f"{name}, search, ")):
        return
    queries = eight_word_queries(texts)
    peers = built.get(Bm25s) or bm25s(), built.get(Tantivy) or tantivy()
    singly = [partial(one_by_one, peer.search, queries) for peer in peers]
    for label, index in (("bm25", bm25()), ("default", ours())):
        bench.race(
            f"{name}, search_many, {QUERIES} queries, {label}",
            partial(index.search_many, queries, threads=1),
            ("bm25s", partial(peers[0].search_many, queries), 2),
        )
        bench.race(
            f"{name}, search, {SINGLE_QUERIES} calls, {label}",
            partial(one_by_one, index.search, queries),
            ("bm25s", singly[0], 1),
            ("tantivy", singly[1], 1 if label == "bm25" else None),
        )


def short_queries(bench: Benchmark, texts: list[str]) -> None:
    """On a small index, where the cost is that of the call itself."""
    sentence = "The keeper of the lighthouse lit the lamp every evening, as the ships went by."
    for name, query in (("one short query", "annual report"), ("one sentence", sentence)):
        if bench.wants(name := f"{name}, 2,000 lines"):
            search = partial(tb.Index.build(texts[:2000]).search, query)
            seconds = min(repeat(lambda call=search: call().ids, number=1000, repeat=9))
            bench.figure(name, seconds * 1000, "µs")


class TantivyServer:
    """tantivy in memory, with positions, Snowball stemming, and a year to filter by."""

    def __init__(self, records: list[dict]) -> None:
        import tantivy

        builder = tantivy.SchemaBuilder()
        builder.add_text_field("text", tokenizer_name="en_stem")
        builder.add_integer_field("year", indexed=True, fast=True)
        self.schema, self.tantivy = builder.build(), tantivy
        self.index = tantivy.Index(self.schema)
        writer = self.index.writer(heap_size=1_000_000_000, num_threads=1)
        for record in records:
            writer.add_document(tantivy.Document(**record))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()
        self.writer = self.index.writer(heap_size=50_000_000, num_threads=1)

    def search(self, query: str) -> object:
        return self.searcher.search(self.index.parse_query(query, ["text"]), 10, count=False).hits

    def prefix(self, query: str) -> object:
        """Its parser has no prefix of one word. Every match of this query has the same score."""
        regex = self.tantivy.Query.regex_query(self.schema, "text", query.replace("*", ".*"))
        return self.searcher.search(regex, 10, count=False).hits

    def filtered(self, query: str) -> object:
        return self.search(f"+({query}) +year:[2010 TO *]")

    def add_and_search(self, record: dict) -> object:
        self.writer.add_document(self.tantivy.Document(**record))
        self.writer.commit()
        self.index.reload()
        self.searcher = self.index.searcher()
        return self.search("lighthouse keeper")


def serving(bench: Benchmark) -> None:
    """Queries drawn from the paragraphs of the English and French novels."""
    if not any(
        map(bench.wants, (f"serving, {name}" for name in ("phrase", "prefix", "filter", "add")))
    ):
        return
    texts = list(tb.read(bench.data / "novels/en", bench.data / "novels/fr", per="line"))
    draw = random.Random(0)
    records = [{"text": text, "year": draw.randrange(2000, 2020)} for text in texts]
    index = tb.Index.build(records, language="en", keep_fields="year", threads=1)
    peer, stop_words = TantivyServer(records), index.tokenizer.stop_words
    runs = [query.split() for query in eight_word_queries(texts)[:SINGLE_QUERIES]]
    words = [[w for w in run if w not in stop_words and len(w) > 3] or run for run in runs]
    filtered = partial(index.search, where="year >= 2010")
    for name, queries, ours, theirs in (
        ("phrase of 2", [f'"{" ".join(run[:2])}"' for run in runs], index.search, peer.search),
        ("phrase of 4", [f'"{" ".join(run[:4])}"' for run in runs], index.search, peer.search),
        ("prefix of 4 letters", [f"{own[0][:4]}*" for own in words], index.search, peer.prefix),
        ("filter, 2 words", [" ".join(own[:2]) for own in words], filtered, peer.filtered),
    ):
        bench.race(
            f"serving, {name}, {len(queries)} calls on {len(texts):,} paragraphs",
            partial(one_by_one, ours, queries),
            ("tantivy", partial(one_by_one, theirs, queries), 2),
        )

    def add_and_search(record: dict) -> object:
        index.add([record])
        return index.search("lighthouse keeper")

    bench.race(
        "serving, add one paragraph and search, 20 times",
        partial(one_by_one, add_and_search, records[1000:1020]),
        ("tantivy", partial(one_by_one, peer.add_and_search, records[1000:1020]), 2),
    )


def studying(bench: Benchmark) -> None:
    """An index in the place of the French novels: the first call after loading, and later ones.

    Modules and kernels are loaded already. A new process pays for those too.
    """
    if not bench.wants("index as texts"):
        return
    calls = {
        "concordance": tb.concordance,
        "concordance of 50 rows": partial(tb.concordance, limit=50),
        "sorted concordance": partial(tb.concordance, sort="right"),
        "collocations": tb.collocations,
        "trends": tb.trends,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "novels.tb")
        tb.Index.build(tb.read(bench.data / "novels/fr"), keep_texts=True).save(path)
        for name, term in product(calls, ("amour*", "mer|océan", "sans doute", "ne * pas")):
            rounds = [
                repeat(partial(calls[name], tb.load(path), term), number=1, repeat=3)
                for _ in range(3)
            ]
            first, *later = map(min, zip(*rounds, strict=True))
            for when, seconds in (("first call", first), ("later", min(later))):
                row = f"index as texts, {name}, {term}, {when}"
                bench.figure(row, seconds * 1000, "ms", at_most=10)


def memory(bench: Benchmark, name: str, texts: list[str], copies: int) -> None:
    if not bench.wants(f"{name}, memory"):
        return
    size = copies * sum(len(text.encode()) for text in texts) / 2**20
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "documents.jsonl")
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        with path.open("w") as stream:
            stream.writelines([lines] * copies)
        peak = peak_memory(command("index", path, "-o", Path(folder, "index.tb")))
    bench.figure(f"{name}, memory, {size:.0f} MiB of text", peak, "MiB", at_most=3 * size + 300)


def main() -> None:
    one_thread_for_peers()
    bench = Benchmark(__doc__)
    if bench.wants("nDCG@10"):
        quality(bench)
    parts = (bench.records(f"classify/20news/{part}.jsonl.xz") for part in ("train", "test"))
    news = [record["text"] for part in parts for record in part]
    lines = [line for text in news for line in text.splitlines() if line.strip()]
    short_queries(bench, lines)
    serving(bench)
    studying(bench)
    for name, texts in (("20news", news), (f"{len(lines):,} lines", lines)):
        speed(bench, name, texts, "en")
        memory(bench, name, texts, copies=10)


if __name__ == "__main__":
    main()
