"""`describe`, `trends`, `keyness` and `compare` by units, against slow and obvious oracles."""

import json
import math
import random
import re
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import textbits as tb

WORDS = ["le", "la", "chat", "chien", "locomotive", "élégante", "éléphan", "élégie", "train"]
WORDS += ["trains", *(f"mot{i}" for i in range(150))]


def sentences_of(draw, words):
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    drawn = draw.choices(WORDS, weights, k=words)
    return [drawn[start : start + 9] for start in range(0, words, 9)]


def spelled(sentences):
    return " ".join(" ".join(sentence).capitalize() + "!" for sentence in sentences)


draw = random.Random(0)
RECORDS = [
    {
        "id": i,
        "text": spelled(sentences_of(draw, draw.randrange(60))),
        "year": draw.randrange(1855, 1890),
        "author": draw.choice(["Sand", "Verne", "Loti", "Féval"]),
    }
    for i in range(200)
]


def words_of(text):
    return re.findall(r"\w+", text.lower())


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "records.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return tb.read(path)


def mtld(words):
    factors, stretch = 0, []
    for word in words:
        stretch.append(word)
        if len(set(stretch)) / len(stretch) <= 0.72:
            factors, stretch = factors + 1, []
    factors += (1 - len(set(stretch)) / len(stretch)) / 0.28 if stretch else 0
    return len(words) / factors if factors else math.nan


def test_describe_gives_the_textbook_measures(small_batches):
    draw = random.Random(1)
    documents = [sentences_of(draw, size) for size in [1, 2, 25, 99, 100, 101, 700, 3000] * 2]
    small_batches(3000)
    table = tb.describe(list(map(spelled, documents)), threads=2)
    assert " ".join(table.columns) == "id words vocabulary sentences entropy mattr mtld yule_k lix"
    for row, sentences in zip(table, documents, strict=True):
        words = [word for sentence in sentences for word in sentence]
        n, counts = len(words), Counter(words).values()
        windows = [words[i : i + 100] for i in range(max(n - 99, 1))]
        expected = [
            n,
            len(counts),
            len(sentences),
            -sum(c / n * math.log2(c / n) for c in counts),
            np.mean([len(set(window)) / len(window) for window in windows]),
            (mtld(words) + mtld(words[::-1])) / 2,
            1e4 * (sum(c * c for c in counts) - n) / n**2,
            n / len(sentences) + 100 * sum(len(word) > 6 for word in words) / n,
        ]
        assert list(row)[1:] == pytest.approx(expected, nan_ok=True)


def test_describe_takes_empty_texts_and_keeps_lix_to_the_written_words():
    table = tb.describe(["", "?!"])
    assert table.words.tolist() == [0, 0]
    assert np.isnan([table.mattr, table.lix]).all()
    assert len(tb.describe([])) == 0
    text, stems = "The locomotives are running.", tb.Tokenizer(stem="en", stop_words="en")
    assert (tb.describe(text, stems)[0].words, tb.describe(text, stems)[0].lix) == (2, 54)


def test_describe_adds_fields_or_gives_a_row_per_group(corpus):
    assert tb.describe(corpus, fields=["year"]).year == [record["year"] for record in RECORDS]
    table = tb.describe(corpus.by("author"))
    assert table.id == ["Féval", "Loti", "Sand", "Verne"]
    sand = " ".join(record["text"] for record in RECORDS if record["author"] == "Sand")
    assert table[2][1:] == tb.describe(sand)[0][1:]


PATTERNS = {"train*": r"train\w*", "le chat": "le chat", "chat|chien": "chat|chien", "x": "x"}


def test_trends_by_a_field(corpus, small_batches):
    small_batches(2000)
    table = tb.trends(corpus, list(PATTERNS), by="year:10", where="author != Sand", threads=2)
    assert [row[:2] for row in table] == [(y, t) for y in range(1850, 1890, 10) for t in PATTERNS]
    for row in table:
        own = [r for r in RECORDS if r["year"] // 10 * 10 == row.group and r["author"] != "Sand"]
        texts = [words_of(record["text"]) for record in own]
        count = sum(len(re.findall(rf"\b({PATTERNS[row.term]})\b", " ".join(t))) for t in texts)
        assert (row.count, row.words) == (count, sum(map(len, texts)))
        assert row.per_million == pytest.approx(1e6 * count / row.words)


def test_trends_from_a_saved_index(cli, corpus, tmp_path):
    tb.Index.build(corpus, keep_fields=["year", "author"], keep_texts=True).save(tmp_path / "i.tb")
    index, terms = tb.load(tmp_path / "i.tb"), list(PATTERNS)
    for options in ({"by": "year:10"}, {"parts": 4}):
        expected = tb.trends(corpus, terms, where="author = Sand", **options)
        assert tb.trends(index, terms, where="author = Sand", **options) == expected
    flags = "--parts", 4, "--where", "author = Sand", "--format", "json"
    printed = cli("trends", ",".join(terms), tmp_path / "i.tb", *flags).stdout
    assert json.loads(printed) == expected.to_records()
    with pytest.raises(tb.TextbitsError, match="no field 'title'"):
        tb.trends(index, terms, by="title")


@pytest.mark.parametrize("stop_words", [(), ("le", "la")])
def test_trends_along_the_texts(stop_words, small_batches):
    small_batches(2000)
    texts = [record["text"] for record in RECORDS]
    words = [word for word in words_of(" ".join(texts)) if word not in stop_words]
    tokenizer = tb.Tokenizer(stop_words=stop_words) if stop_words else "words"
    table = tb.trends(texts, "chat", tokenizer, parts=7)
    parts = [words[i * len(words) // 7 : (i + 1) * len(words) // 7] for i in range(7)]
    assert table.count.tolist() == [part.count("chat") for part in parts]
    assert table.words.tolist() == list(map(len, parts))


@pytest.mark.parametrize("avoided", [False, True])
def test_keyness_sets_each_group_against_the_rest(corpus, avoided, small_batches):
    small_batches(2000)
    table = tb.keyness(corpus.by("author"), avoided=avoided)
    assert table == tb.keyness(corpus, by="author", avoided=avoided, threads=1)
    everyone = Counter(word for record in RECORDS for word in words_of(record["text"]))
    for author in ("Féval", "Verne"):
        texts = [words_of(r["text"]) for r in RECORDS if r["author"] == author]
        own = Counter(word for text in texts for word in text)
        rest, rows = everyone - own, [row for row in table if row.group == author]
        lead = {word: own[word] * rest.total() - rest[word] * own.total() for word in everyone}
        assert {row.term for row in rows} == {w for w in lead if lead[w] * (-1) ** avoided > 0}
        assert [row.bits for row in rows] == sorted((row.bits for row in rows), reverse=True)
        for row in rows:
            a, b = own[row.term], rest[row.term]
            p, q = a / own.total(), b / rest.total()
            cells = [[a, own.total() - a], [b, rest.total() - b]]
            g2 = chi2_contingency(cells, False, "log-likelihood")[0]
            bits = sum(f * math.log2(2 * f / (p + q)) / 2 for f in (p, q) if f)
            assert row[2:6] == pytest.approx((a, 1e6 * p, bits, g2), abs=1e-9)
            assert row.documents == sum(row.term in text for text in texts)


def test_keyness_can_leave_out_what_one_document_has():
    groups = {"a": ["Emma Emma Emma dort bien", "il dort"], "b": ["il court bien"], "c": [""]}
    assert tb.keyness(groups, k=1).term == ["emma", "court"]
    assert tb.keyness(groups, min_documents=2).term == ["dort"]
    with pytest.raises(tb.TextbitsError, match="at least 2 groups"):
        tb.keyness({"a": "one group", "b": ""})


def books_by_authors(draw, authors):
    """Three books by each author, who has tastes of their own."""
    tastes = [[draw.random() for _ in WORDS[:30]] for _ in range(authors)]
    return [[" ".join(draw.choices(WORDS[:30], own, k=300)) for _ in range(3)] for own in tastes]


def test_authors_drawn_at_random_differ_only_if_their_books_are_permuted():
    draw, alarms = random.Random(2), Counter()
    labels = [[author for author in side for _ in range(3)] for side in (range(4), range(4, 16))]
    for _ in range(100):
        books = [book for own in books_by_authors(draw, 16) for book in own]
        for name, unit in ("books", None), ("authors", labels):
            alarms[name] += tb.compare(books[:12], books[12:], unit=unit).baseline.significant
    assert alarms["books"] > 50
    assert alarms["authors"] <= 10


def test_a_unit_is_as_one_document_and_is_named(corpus):
    a, b = corpus.where("year < 1870"), corpus.where("year >= 1870")
    result = tb.compare(a, b, unit="year")
    joined = [[" ".join(group) for group in side.by("year").values()] for side in (a, b)]
    assert result.baseline.mean == pytest.approx(tb.compare(*joined).baseline.mean, rel=0.05)
    assert (result.js, result.a.documents) == (tb.compare(a, b).js, len(a))
    assert "35 whole groups by year" in result.baseline.sentence
    assert "on both sides (4)" in tb.compare(a, b, unit="author").baseline.sentence
    assert "too few groups" in tb.compare(a, b, unit="year:10").baseline.sentence
    with pytest.raises(tb.TextbitsError, match="2 documents and 1 labels"):
        tb.compare(["a", "b"], ["c"], unit=([1], [2]))


def test_a_year_is_shown_without_a_comma(cli, corpus):
    table = tb.trends(corpus, "chat", by="year:100")
    printed = cli("trends", "chat", corpus.locations[0], "--by", "year:100").stdout
    assert printed == f"{table}\n"
    assert (printed.splitlines()[1][:5], ">1800<" in table.to_html()) == (" 1800", True)
    assert len(tb.plot.trends(table).lines) == 1


def test_the_commands_print_what_the_calls_return(cli, corpus):
    def printed(*arguments):
        return json.loads(cli(*arguments, corpus.locations[0], "--format", "json").stdout)

    terms = ["/tra.{1,3}/", "le chat"]
    assert printed("trends", ", ".join(terms), "--by", "year") == (
        tb.trends(corpus, terms, by="year").to_records()
    )
    assert printed("keyness", "--by", "author") == tb.keyness(corpus.by("author")).to_records()
    assert printed("describe", "--by", "author") == tb.describe(corpus.by("author")).to_records()
    assert [row["year"] for row in printed("describe", "--field", "year")] == corpus.field("year")
    by = printed("compare", "--by", "author", "--where", "author = Sand|Loti")
    sides = printed("compare", "--where-a", "author = Loti", "--where-b", "author = Sand")
    assert (by["a"]["name"], by["js"]) == ("Loti", sides["js"])


def test_trends_blames_a_condition_that_leaves_no_text(tmp_path):
    (path := tmp_path / "books.csv").write_text("text,year\nla mer est calme,1861\n")
    with pytest.raises(tb.TextbitsError, match="No text with words meets `where`"):
        tb.trends(tb.read(path), ["mer"], where="year = 1900")


def test_lists_of_tokens_are_pointed_to_pretokenized():
    with pytest.raises(tb.TextbitsError, match="see pretokenized"):
        tb.count([["New York", "is", "big"]])


def test_trends_follows_chapters_in_order_and_names_a_term_that_is_absent(cli, tmp_path):
    chapters = ["II. La rose", "V. L'avocat", "IX. Les noces", "X. Fin"]
    records = (json.dumps({"part": name, "text": "le coeur"}) for name in chapters)
    (path := tmp_path / "book.jsonl").write_text("\n".join(records))
    plot = tmp_path / "rates.svg"
    done = cli("trends", "cœur", path, "--by", "part", "--plot", plot, "--format", "json")
    assert [row["group"] for row in json.loads(done.stdout)] == chapters
    assert "Found nowhere: 'cœur'" in done.stderr
    assert ">part</text>" in plot.read_text("utf-8")
    assert tb.plot.trends(tb.trends("la mer", "mer")).get_xlabel() == "part of the text"


def test_a_concordance_takes_so_many_lines_from_each_group(cli, tmp_path):
    records = (json.dumps({"who": who, "text": f"{who} dort, dort"}) for who in ["bo", "al", "bo"])
    (path := tmp_path / "lines.jsonl").write_text("\n".join(records))
    done = cli("concordance", "dort", path, "--by", "who", "--top", "1", "--format", "json")
    assert [(r["group"], r["left"]) for r in json.loads(done.stdout)] == [
        ("al", "al "),
        ("bo", "bo "),
    ]
