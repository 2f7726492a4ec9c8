"""A MemoryCorpus, and each of its subsets, answers as the files do."""

import json
import math
import random
from collections import Counter

import pytest

import textbits as tb

WORDS = "le la de mer chat chats dort été gare train voit 🙂 l'amour Paris".split()  # noqa: SIM905
TOKENIZERS = ["words", tb.Tokenizer("words", stem="fr", stop_words="fr")]
SUBSETS = [(), ("year >= 1870",), ("author != b", "meta.sex = f")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    draw, path = random.Random(0), tmp_path_factory.mktemp("memory") / "texts.jsonl"

    def text(row):
        words = [*WORDS, f"own{row}"]
        sentences = (draw.choices(words, k=draw.randint(2, 9)) for _ in range(draw.randint(3, 60)))
        return "".join(" ".join(s).capitalize() + draw.choice([". ", ".\n"]) for s in sentences)

    records = [
        {
            "id": f"d{row}",
            "text": "" if row in (0, 13, 29) else text(row),
            "author": "abc"[row % 3],
            "year": 1850 + 2 * row,
            "meta": {"sex": "fm"[row % 2]},
        }
        for row in range(30)
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return tb.read(path)


def filled(corpus):
    return corpus.where("year != 1850|1876|1908")


CALLS = {
    "count": lambda c, t: tb.count(c, t, order=2),
    "concordance": lambda c, t: tb.concordance(c, "cha* *", t, sort="left", fields=["author"]),
    "collocations": lambda c, t: tb.collocations(c, "mer", t, min_count=1),
    "pairs": lambda c, t: tb.collocations(c, None, t),
    "trends by": lambda c, t: tb.trends(c, ["mer", "gare train"], t, by="year:10"),
    "trends along": lambda c, t: tb.trends(c, ["mer"], t, parts=7),
    "describe": lambda c, t: tb.describe(filled(c), t, fields=["year"]),
    "keyness": lambda c, t: tb.keyness(c, t, by="author"),
    "compare": lambda c, t: tb.compare(c.by("author")["a"], c.by("author")["c"], t).to_dict(None),
    "units": lambda c, t: tb.compare(*list(c.by("author").values())[:2], t, unit="year:20").terms,
    "distances": lambda c, t: tb.distances(filled(c), tokenizer=t).table(),
    "their fields": lambda c, t: tb.distances(filled(c), tokenizer=t).field("year:10"),
    "texts": lambda c, t: (list(c), c.ids, c.field("author"), c.field("@file"), len(c)),
}


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=["words", "stems"])
@pytest.mark.parametrize("call", CALLS)
def test_it_answers_as_the_files_do(files, call, tokenizer):
    corpus = tb.MemoryCorpus(files, tokenizer)
    for conditions in SUBSETS:
        in_memory, on_disk = corpus.where(*conditions), files.where(*conditions)
        assert CALLS[call](in_memory, tokenizer) == CALLS[call](on_disk, tokenizer)


def test_the_files_are_read_once(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(f"le chat {name}")
    corpus = tb.MemoryCorpus(tb.read(tmp_path, metadata={"file": ["a", "b", "c"], "n": [1, 2, 3]}))
    for path in tmp_path.iterdir():
        path.unlink()
    assert tb.concordance(corpus.where("n > 1"), "chat", fields="@number")["@number"] == [1, 2]
    assert corpus.fields == ["file", "n", "@file", "@folder", "@language", "@number"]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("conditions", SUBSETS)
def test_frequencies_follow_their_definitions(files, order, conditions):
    def counted(text):
        words = tb.tokenize(text)
        return Counter(" ".join(words[i : i + order]) for i in range(len(words) - order + 1))

    everywhere = sum(map(counted, files), Counter())
    parts = list(map(counted, files.where(*conditions)))
    counts = sum(parts, Counter())
    table, size = tb.MemoryCorpus(files).where(*conditions).frequencies(order), counts.total()
    assert set(table.term) == {term for term in counts if order == 1 or everywhere[term] > 1}
    assert table.count.tolist() == sorted(table.count, reverse=True)
    for row in table[::7]:
        count = counts[row.term]
        gaps = [abs(part[row.term] / count - part.total() / size) for part in parts]
        held = sum(row.term in part for part in parts)
        expected = count, 1e6 * count / size, -math.log2(count / size), held, sum(gaps) / 2
        assert row[1:] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_phrases_are_the_repeated_ngrams_within_runs(seed):
    draw = random.Random(seed)
    words = ["le", "chat", "dort", "mer"][: draw.randint(1, 4)]
    texts = [" ".join(draw.choices(words, k=draw.choice([0, 1, 2, 5, 90]))) for _ in range(seed)]
    tokenizer = tb.Tokenizer("words", stop_words=["le"] if seed % 2 else None)
    corpus = tb.MemoryCorpus(texts, tokenizer)
    for order in range(2, 6):
        runs = [run for text in texts for run in (text.split("le") if seed % 2 else [text])]
        shifted = ([run.split()[i:] for i in range(order)] for run in runs)
        counts = Counter(" ".join(gram) for rows in shifted for gram in zip(*rows, strict=False))
        expected = sorted((-n, phrase) for phrase, n in counts.items() if n > 1)
        table = corpus.frequencies(order)
        assert [(-row.count, row.term) for row in table] == expected
        rates = [-1e6 * n / counts.total() for n, _ in expected]
        assert table.per_million.tolist() == pytest.approx(rates)


def test_frequencies_can_be_narrowed():
    corpus = tb.MemoryCorpus(["Le gardien du phare regarde la mer et les phares de la côte. " * 2])
    assert corpus.frequencies(containing="PHAR*|mer").term == ["mer", "phare", "phares"]
    assert corpus.frequencies(2, containing="mer").term == ["la mer", "mer et"]
    assert corpus.frequencies(2, stop_words=False).term == ["phare regarde"]
    with pytest.raises(tb.TextbitsError, match="several words"):
        corpus.frequencies(containing="la mer")


@pytest.mark.parametrize("size", [2, 37, 4000])
def test_pages_tile_a_document_and_mark_its_matches(files, size):
    corpus, text = tb.MemoryCorpus(files), list(files)[5]
    found = tb.concordance(text, "l'amour")
    at, pieces = 0, []
    while at < len(text):
        page = corpus.passage(5, at, "l'amour", size=size)
        assert (page.start, page.length, page.matches) == (at, len(text), found.start.tolist())
        assert corpus.passage(5, page.end - 1, size=size).start == at
        at, pieces = page.end, [*pieces, *page.pieces]
    assert "".join(piece.text for piece in pieces) == text
    assert "".join(piece.text for piece in pieces if piece.is_match) == "".join(found.match)
    assert all(text.startswith(piece.text, piece.start) for piece in pieces)


def test_summaries_agree_with_analyze():
    files = tb.read("examples")
    profile, corpus = tb.analyze(files), tb.MemoryCorpus(files)
    assert corpus.summary() == {
        "documents": 4,
        "words": profile.words,
        "vocabulary": profile.vocabulary,
        "entropy": pytest.approx(profile.entropy["words"]),
        "languages": {"fr": 3, "en": 1},
    }
    assert corpus.about() == profile.about
    french = corpus.where("@language = fr")
    assert french.describe(["@folder"]).words.tolist() == tb.describe(french).words.tolist()
    assert corpus.groups("@language")[1] == ("fr", 3, french.summary()["words"])
    assert corpus.without(french).ids == ["examples/the-orchard.txt"]


def test_excerpts_are_spread_over_the_corpus():
    corpus = tb.MemoryCorpus(["aa " * 30_000, "bb " * 90_000])
    counts = tb.count(corpus.excerpts(40_000))
    assert set(counts.symbols) == {"aa", "bb"}
    assert (counts["aa"], counts["bb"]) == pytest.approx((3333, 10_000), rel=0.15)
    assert corpus.excerpts(1 << 20) == list(corpus)


def test_no_documents_and_no_such_document(files):
    corpus = tb.MemoryCorpus(files)
    for none in corpus.where("author = z"), tb.MemoryCorpus([]):
        assert (none.summary()["words"], len(none.frequencies()), len(none.about())) == (0, 0, 0)
        assert (tb.concordance(none, "mer").total, none.excerpts(9)) == (0, [])
    assert corpus.passage(0)[:3] == (0, 0, 0)
    with pytest.raises(tb.TextbitsError, match="no such document"):
        corpus.passage(30)
    with pytest.raises(tb.TextbitsError, match="Unknown field 'age'"):
        corpus.where("age > 3")


def test_quoted_alternatives_may_hold_a_bar(tmp_path):
    values = ["x|y", "x", "l'eau", "y", ""]
    (path := tmp_path / "a.jsonl").write_text(
        "\n".join(json.dumps({"text": "a", "tag": value}) for value in values)
    )
    corpus = tb.MemoryCorpus(tb.read(path))
    assert corpus.where("""tag = "x|y"|"l'eau"|""").field("tag") == ["x|y", "l'eau", ""]
