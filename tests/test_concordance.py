import json
import math
import pickle
import random
from collections import Counter
from functools import partial

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import textbits as tb
from textbits.core.errors import UsageError
from textbits.search.store import CompressedTexts

corpora = st.lists(st.lists(st.sampled_from("abcé日"), max_size=15), max_size=6)
phrases = st.lists(st.sampled_from("ab日"), min_size=1, max_size=2)


def matches(words, phrase):
    return [i for i in range(len(words)) if words[i : i + len(phrase)] == phrase]


@given(corpora, phrases, st.integers(0, 9))
def test_every_match_is_found_in_its_own_context(documents, phrase, width):
    texts = [", ".join(words).upper() for words in documents]
    table = tb.concordance(texts, " ".join(phrase), width=width)
    expected = [(d, 3 * i) for d, words in enumerate(documents) for i in matches(words, phrase)]
    assert [(row.id, row.start) for row in table] == expected
    for row in table:
        text = texts[row.id]
        assert row.match == text[row.start : row.end] == ", ".join(phrase).upper()
        assert row.left == text[max(row.start - width, 0) : row.start]
        assert row.right == text[row.end : row.end + width]


def test_matches_are_shown_as_written():
    assert tb.concordance("\ud800 L’E\u0301te\u0301, l'été", "l'été").match == [
        "L’E\u0301te\u0301",
        "l'été",
    ]
    stems = tb.Tokenizer(stem="en")
    assert tb.concordance("He runs; running.", "run", stems).match == ["runs", "running"]


def test_batches_threads_and_limits(small_batches):
    texts = [f"w{i} x y" for i in range(500)]
    expected = tb.concordance(texts, "x y", threads=1), tb.collocations(texts, "x", threads=1)
    small_batches(100)
    assert tb.concordance(texts, "x y", threads=3) == expected[0]
    assert tb.collocations(texts, "x", threads=3) == expected[1]
    assert tb.concordance(texts, "x y", limit=33) == expected[0][:33]
    assert len(tb.concordance(texts, "x y", limit=0)) == 0


def check_row(row, chances, overall, total):
    assert row.pmi == pytest.approx(math.log2(row.count * total / chances / overall))
    rest = total - chances - overall + row.count
    cells = [[row.count, chances - row.count], [overall - row.count, rest]]
    assert row.g2 == pytest.approx(chi2_contingency(cells, False, "log-likelihood")[0], abs=1e-9)


@given(corpora, st.sampled_from(["g2", "pmi"]))
def test_pairs(documents, measure):
    pairs = oracles.ngrams(documents, 2)
    firsts, seconds = (Counter(pair[i] for pair in pairs.elements()) for i in (0, 1))
    table = tb.collocations(map(" ".join, documents), measure=measure, min_count=1)
    drawn = {p: n for p, n in pairs.items() if n * pairs.total() > firsts[p[0]] * seconds[p[1]]}
    assert dict(zip(table.term, table["count"], strict=True)) == drawn
    assert list(table[measure]) == sorted(table[measure], reverse=True)
    for row in table:
        check_row(row, firsts[row.term[0]], seconds[row.term[1]], pairs.total())


@given(corpora, phrases, st.integers(1, 3))
def test_collocates_in_a_window(documents, phrase, window):
    near, anywhere = Counter(), Counter()
    for words in documents:
        inside = {i + j for i in matches(words, phrase) for j in range(len(phrase))}
        for i in set(range(len(words))) - inside:
            anywhere[words[i]] += 1
            near[words[i]] += any(abs(i - j) <= window for j in inside)
    table = tb.collocations(map(" ".join, documents), " ".join(phrase), window=window, min_count=1)
    drawn = {w: n for w, n in near.items() if n * anywhere.total() > near.total() * anywhere[w]}
    assert dict(zip(table.term, table["count"], strict=True)) == drawn
    for row in table:
        check_row(row, near.total(), anywhere[row.term], anywhere.total())


NOVEL = [
    "Il ne dit pas un mot. Elle ne voit pas la mer. Océan, amour et amours.",
    "Ne va pas à l'école ; ne crois pas Zola, ne ris pas en été.",
    "Rien.",
]


def test_patterns_and_plain_words():
    assert tb.concordance(NOVEL, "amour*").match == ["amour", "amours"]
    assert tb.concordance(NOVEL, "mer|océan").match == ["mer", "Océan"]
    assert tb.concordance(NOVEL, "/(di|voi)t/").match == ["dit", "voit"]
    assert tb.concordance(NOVEL, "amour*", syntax=False).match == ["amour"]
    assert tb.concordance("a*b ab", "a*", "chars").match == ["a*"]
    assert tb.concordance("我在图书馆看书", "图书").match == ["图书"]


def test_contexts_end_with_whole_words():
    (row,) = tb.concordance("aujourd'hui le chat n'aboie jamais", "chat", width=7)
    assert (row.left, row.right) == (" le ", " ")
    (row,) = tb.concordance("aujourd'hui le chat n'aboie jamais", "chat", width=10)
    assert (row.left, row.right) == (" le ", " n'aboie ")


@pytest.mark.parametrize(
    ("sort", "verbs"),
    [
        ("right", ["va", "ris", "voit", "dit", "crois"]),
        ("left", ["va", "crois", "voit", "dit", "ris"]),
        ("match", ["crois", "dit", "ris", "va", "voit"]),
    ],
)
def test_sorting_goes_by_words_whatever_their_accents(sort, verbs, small_batches):
    small_batches(50)
    found = tb.concordance(NOVEL, "ne * pas", sort=sort, width=0, threads=2)
    assert [match.split()[1] for match in found.match] == verbs
    first = tb.concordance(NOVEL, "ne * pas", sort=sort, width=0, limit=2)
    assert (first, first.total) == (found[:2], 5)


def test_a_sample_is_even_and_the_same_in_any_batches(small_batches):
    texts = [f"w{i} x" for i in range(600)]
    sample = tb.concordance(texts, "x", sample=100, seed=3)
    assert (len(sample), sample.total, sample.id) == (100, 600, sorted(set(sample.id)))
    assert 30 < sum(id < 300 for id in sample.id) < 70
    assert sample != tb.concordance(texts, "x", sample=100, seed=4)
    assert tb.concordance(texts, "x", sample=1000) == tb.concordance(texts, "x")
    assert len(tb.concordance(texts, "x", sample=0, sort="left")) == 0
    small_batches(100)
    assert tb.concordance(texts, "x", sample=100, seed=3, threads=3) == sample


def test_a_long_document_is_taken_a_piece_at_a_time(monkeypatch):
    text = "Un e\u0301te\u0301 l'été. " * 700
    monkeypatch.setattr("textbits.jobs.concordance._ROWS_AT_ONCE", 50)
    monkeypatch.setattr("textbits.query.matcher._TOKENS_AT_ONCE", 99)
    found = tb.concordance(["", text], "été l été", width=3)
    assert found.start.tolist() == list(range(3, len(text), 16))
    assert set(found.match) == {text[3:14]}
    assert tb.concordance(["", text], "été l été", width=3, limit=70) == found[:70]


@pytest.fixture
def novels(tmp_path):
    rows = ({"id": f"n{i}", "text": text, "year": 1869 + i} for i, text in enumerate(NOVEL))
    (tmp_path / "novels.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tb.read(tmp_path / "novels.jsonl")


def test_totals_fields_and_display(novels):
    found = tb.concordance(novels, "ne * pas", width=9, fields="year")
    assert found.year == [1869, 1869, 1870, 1870, 1870]
    assert list(found.per_document.rows()) == [
        ("n0", 2, 16, 125_000, 1869),
        ("n1", 3, 15, 200_000, 1870),
    ]
    lines = repr(found).splitlines()
    assert lines[0] == "5 matches in 2 documents"
    assert {line.index("[") for line in lines[2:]} == {7}
    assert lines[2].endswith("n0  1869")
    assert "&lt;i&gt;" in tb.concordance("<i> ne", "ne")._repr_html_()
    assert repr(tb.concordance(novels, "zèbre", sort="left")) == "0 matches in 0 documents"


@pytest.mark.parametrize("where", [None, "year >= 1870"])
def test_an_index_answers_as_its_texts_do(novels, where, tmp_path):
    tb.Index.build(novels, keep_texts=True, keep_fields="year").save(tmp_path / "novels.tb")
    index = tb.load(tmp_path / "novels.tb")
    for call in [
        lambda texts: tb.concordance(texts, "ne * pas", sort="left", fields=["year"], where=where),
        lambda texts: tb.concordance(texts, "pas", where=where).per_document,
        lambda texts: tb.collocations(texts, "ne", min_count=1, where=where),
        lambda texts: tb.collocations(texts, min_count=1, where=where),
        lambda texts: tb.trends(texts, ["pas", "amour*"], by="year", where=where),
    ]:
        assert call(index) == call(novels)
        assert len(call(index))
    index.remove("n1")
    assert tb.concordance(index, "ne").id == ["n0", "n0"]
    with pytest.raises(tb.TextbitsError, match="keep_texts"):
        tb.concordance(tb.Index.build(NOVEL), "ne")


PIECES = [
    "la",
    "mer",
    "Mers",
    "l'été",
    "e\u0301te\u0301",
    "peut-être",
    "C++",
    "C#17",
    "İ",
    "ΟΔΟΣ",
    "🙂",
]
PIECES += [". ", "! Il", "\n\n", " - ", "\x01", "x" * 300]


@pytest.mark.parametrize("rare", ["de", "de 图书馆", "de。", "de 한국", "de c++'s"])
@pytest.mark.parametrize("tokenizer", ["words", tb.Tokenizer(stem="fr", stop_words="fr"), "chars"])
def test_an_index_answers_random_queries_as_its_texts_do(rare, tokenizer, monkeypatch):
    monkeypatch.setattr("textbits.search.store._PAGE", 64)
    monkeypatch.setattr("textbits.search.store._PASSAGE", 20)
    rng = random.Random(0)
    texts = [" ".join(rng.choices(PIECES, k=rng.randrange(40))) for _ in range(30)] + ["", rare]
    built = tb.Index.build(texts[:20], language="fr", keep_texts=True)
    built.add([*texts[20:], "gone"])
    built.remove(len(texts))
    for term in ["mer", "la m*", "* être *", "c", "été|l été", "peutêtre", "*", "/m.r/ * la", rare]:
        for call in [
            partial(tb.concordance, width=rng.randrange(30)),
            partial(tb.concordance, sort="left", limit=5),
            partial(tb.concordance, sample=5),
            partial(tb.collocations, min_count=1),
            tb.trends,
        ]:
            index = pickle.loads(pickle.dumps(built))
            assert call(index, term, tokenizer) == call(texts, term, tokenizer), term


def test_a_first_call_on_an_index_reads_only_the_pages_that_it_shows(monkeypatch):
    index = tb.Index.build(["Le chat dort. " * 20_000 + "Un phare."], keep_texts=True)
    read, sizes = CompressedTexts.read, []
    monkeypatch.setattr(
        CompressedTexts, "read", lambda own, a, b: sizes.append(b - a) or read(own, a, b)
    )
    assert tb.concordance(index, "un phare").start.tolist() == [280_000]
    assert tb.trends(index, "chat").count.sum() == 20_000
    assert tb.collocations(index, "chat").count.tolist() == [20_000] * 2
    assert 0 < sum(sizes) < 40_000


@pytest.mark.parametrize("literal", [False, True])
def test_nothing_runs_from_one_field_into_the_next(literal):
    records = [{"a": "well-known new", "b": "york"}, {"a": "", "b": "New York"}]
    index = tb.Index.build(records, fields=["a", "b"], keep_texts=True, literal=literal)
    assert tb.concordance(index, "new york").id == tb.concordance(index, "new *").id == [1]
    assert tb.concordance(index, "york").start.tolist() == [15, 5]
    assert tb.trends(index, "new york").count.sum() == 1
    assert tb.collocations(index, "york", min_count=1).count.tolist() == [1]
    assert set(tb.collocations(index, min_count=1).count) == {1}


@pytest.mark.parametrize("sort", ["left", "right", "match"])
def test_a_limit_gives_the_head_of_the_sorted_rows(sort):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(["a", "é", "E", "b"], k=rng.randrange(30))) for _ in range(40)]
    whole = tb.concordance(texts, "a|b", sort=sort)
    for limit in (0, 1, 7, 100, 10_000):
        assert tb.concordance(texts, "a|b", sort=sort, limit=limit) == whole[:limit]


def as_sentences(sentences):
    return " ".join(f"{' '.join(words).capitalize()}!" for words in sentences)


stories = st.lists(st.lists(st.sampled_from(["an", "be", "ce", "le"]), min_size=1), max_size=6)
STOPPING = tb.Tokenizer(stop_words=["le"])


@given(stories)
def test_no_pair_crosses_a_sentence_or_a_stop_word(sentences):
    pairs = Counter({p: n for p, n in oracles.ngrams(sentences, 2).items() if "le" not in p})
    words = Counter(word for sentence in sentences for word in sentence)
    firsts, seconds = (Counter(pair[i] for pair in pairs.elements()) for i in (0, 1))
    table = tb.collocations(as_sentences(sentences), None, STOPPING, measure="logdice", min_count=1)
    assert {row.term: row.logdice for row in table} == {
        (a, b): pytest.approx(14 + math.log2(2 * n / (words[a] + words[b])))
        for (a, b), n in pairs.items()
        if n * pairs.total() > firsts[a] * seconds[b]
    }


@given(stories, st.sampled_from([(0, 1), (2, 0), (1, 3), (0, 4)]))
def test_one_sided_windows_stay_in_their_sentence(sentences, window):
    words = Counter(word for sentence in sentences for word in sentence)
    near = Counter(
        word
        for sentence in sentences
        for i, word in enumerate(sentence)
        if word in ("be", "ce") and "an" in sentence[max(i - window[1], 0) : i + window[0] + 1]
    )
    table = tb.collocations(as_sentences(sentences), "a*", STOPPING, window=window, min_count=1)
    total = words["be"] + words["ce"]
    assert {row.term: (row.count, row.logdice) for row in table} == {
        word: (n, pytest.approx(14 + math.log2(2 * n / (words["an"] + words[word]))))
        for word, n in near.items()
        if n * total > near.total() * words[word]
    }


def test_the_commands_take_an_index(cli, novels, tmp_path):
    index = tmp_path / "novels.tb"
    cli("index", tmp_path / "novels.jsonl", "-o", index, "--keep-field", "year")
    for command in [
        ("concordance", "ne * pas", "--sort", "right", "--field", "year", "--where", "year > 1869"),
        ("concordance", "pas", "--per-document"),
        ("collocations", "--term", "ne", "--side", "right", "--window", 2),
    ]:
        said = cli(*command, index).stdout
        assert said == cli(*command, tmp_path / "novels.jsonl").stdout
        assert len(said.splitlines()) > 1


def test_wrong_arguments():
    with pytest.raises(UsageError, match="no words to look for"):
        tb.concordance("a!", "!")
    with pytest.raises(UsageError, match="Give the term"):
        tb.collocations("a b", window=2)


def test_the_commands(cli):
    texts = "--text", "日本語の\x1b[2J\ncat sat", "--text", "Cat sat [red]"
    lines = cli("concordance", "cat", *texts, "--width", 14).stdout.splitlines()
    assert lines[1:] == [r"本語の\x1b[2J [cat] sat         0", f"{'':14}[Cat] sat [red]   1"]
    rows = json.loads(cli("concordance", "cat sat", *texts, "--format", "json").stdout)
    assert [row["match"] for row in rows] == ["cat sat", "Cat sat"]
    assert json.loads(cli("concordance", "dog", *texts, "--format", "json").stdout) == []
    rows = json.loads(cli("collocations", *texts, "--min-count", 2, "--format", "json").stdout)
    assert [row["term"] for row in rows] == [["cat", "sat"]]
