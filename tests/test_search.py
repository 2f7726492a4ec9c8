import itertools
import math
import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core import container
from textbits.search.ranking import RANKINGS

STOPPING = tb.Tokenizer(stop_words=["the", "of"])
PETS = ["The cat sat on the mat", "Dogs chase cats", "To be or not to be", "A willing dog"]
SAVED = Path(__file__).parent / "saved/v1/Index.tb"

words = st.sampled_from(["a", "b", "c", "d", "the", "of", "猫", "犬"])
text = st.lists(words, max_size=12).map(" ".join)


def followers(tokens, left, right, reach):
    free, found = [i for i, token in enumerate(tokens) if token == right], 0
    for i in (i for i, token in enumerate(tokens) if token == left):
        if near := [j for j in free if 0 < j - i <= reach]:
            free.remove(near[0])
            found += 1
    return found


def oracle(texts, query, ranking, stop=("the", "of"), k1=1.2, b=0.75, mu=300):
    """Every matching document's score, straight from the formulas."""
    documents, asked, n = [t.split() for t in texts], query.split(), len(texts)
    stop = () if set(asked) <= set(stop) else stop
    bags = [Counter(word for word in document if word not in stop) for document in documents]
    content = [word for word in asked if word not in stop]
    total = max(sum(bag.total() for bag in bags), 1)
    features = Counter(content) + Counter(p for p in itertools.pairwise(asked) if min(p) > "z")
    counts = {
        f: [followers(d, *f, 1) if isinstance(f, tuple) else d.count(f) for d in documents]
        for f in features
    }
    df = {f: sum(map(bool, c)) for f, c in counts.items() if any(c)}
    bits = {f: math.log2(n / df[f]) for f in df}
    idf = {f: math.log(1 + (n - df[f] + 0.5) / (df[f] + 0.5)) for f in df}
    if ranking == "proximity":
        idf = {f: idf[f] * min(math.sqrt(sum(counts[f]) / df[f]), 2) for f in df}
    scores = {}
    for d in (d for d in range(n) if any(counts[f][d] for f in df)):
        length = bags[d].total()
        norm = k1 * (1 - b + b * length * n / total)
        if ranking == "kl":
            p = {f: sum(counts[f]) / total for f in df}
            ratios = {f: (counts[f][d] + mu * p[f]) / (length + mu) / p[f] for f in df}
            scores[d] = sum(features[f] * math.log2(ratios[f]) for f in df)
            scores[d] /= sum(features[f] for f in df)
        elif ranking == "tfidf":
            own = [c * math.log2(n / sum(w in bag for bag in bags)) for w, c in bags[d].items()]
            norms = math.hypot(*own) * math.hypot(*(features[f] * bits[f] for f in df))
            dot = sum(features[f] * counts[f][d] * bits[f] ** 2 for f in df)
            scores[d] = dot / (norms or math.hypot(*(features[f] * bits[f] for f in df)) or 1)
        else:
            parts = [(features[f] * idf[f], counts[f][d]) for f in df]
            for x, y in itertools.pairwise(content if ranking == "proximity" else ()):
                if x != y and max(x, y) < "{" and x in df and y in df:
                    parts.append((0.1 * (idf[x] + idf[y]), followers(documents[d], x, y, 3)))
            for x, y in itertools.pairwise(
                asked if ranking == "proximity" and len(content) < 4 else ()
            ):
                word = y if x in stop else x
                if (x in stop) != (y in stop) and word < "{" and word in df:
                    own = [document.count(x if x in stop else y) for document in documents]
                    held = max(sum(map(bool, own)), 1)
                    weight = math.log(1 + (n - held + 0.5) / (held + 0.5))
                    weight = min(weight * min(math.sqrt(sum(own) / held), 2), idf[word])
                    emphasis = 0.4 / len(content) if len(asked) <= 5 else 0.001
                    parts.append((emphasis * weight, followers(documents[d], x, y, 3)))
            scores[d] = sum(weight * tf * (k1 + 1) / (tf + norm) for weight, tf in parts if tf)
    return scores


def zipf_texts(n, longest, seed=0, word="w{}"):
    draw, vocabulary = random.Random(seed), [word.format(0x4E00 + i) for i in range(300)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, 301)))
    sizes = [draw.randint(1, longest) for _ in range(n)]
    return [" ".join(draw.choices(vocabulary, cum_weights=weights, k=size)) for size in sizes]


def saved_bytes(index, folder):
    index.save(folder / "index.tb")
    return (folder / "index.tb").read_bytes()


@pytest.mark.parametrize("ranking", RANKINGS)
@given(st.lists(text, max_size=8), text)
def test_scores_follow_the_formulas_and_are_explained(ranking, texts, query):
    hits = tb.Index.build(texts, tokenizer=STOPPING, ranking=ranking).search(query, 100)
    assert dict(hits) == pytest.approx(oracle(texts, query, ranking))
    assert list(hits) == sorted(hits, key=lambda hit: (-hit.score, hit.id))
    assert [hit.explain().score.sum() for hit in hits] == pytest.approx(hits.scores)


@pytest.mark.parametrize("size", [255, 256, 70_000])
def test_counts_and_places_outgrow_a_byte(size):
    texts = ["c " * (size - 2) + "a b", "b c c c c a", "a"]
    index = tb.Index.build(texts, language=None, k1=900, b=0.3)
    assert dict(index.search("c")) == pytest.approx(oracle(texts, "c", "proximity", k1=900, b=0.3))
    index.remove(2)
    assert index.explain("a b", 0).to_dict()["term"] == ["a", "b", "a ~ b"]


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("word", ["w{}", "{:c}"])
def test_the_top_k_is_the_head_of_the_whole_ranking(ranking, word):
    index = tb.Index.build(zipf_texts(3000, 25, word=word), language=None, ranking=ranking)
    queries = zipf_texts(100, 9, seed=1, word=word)
    whole = index.search_many(queries, 3000)  # so many that nothing can be pruned
    for k in (1, 10, 40):
        assert index.search_many(queries, k) == [hits[:k] for hits in whole]
    odd = [[hit for hit in hits if hit.id % 2][:5] for hits in whole]
    assert [hits[::-2].ids for hits in whole] == [hits.ids[::-2] for hits in whole]
    assert index.search_many(queries, 5, within=range(1, 3000, 2)) == odd
    assert [index.search(query) for query in queries] == [hits[:10] for hits in whole]


@pytest.mark.parametrize("tokens", [127, 128, 129])
def test_one_query_is_answered_as_among_many_whatever_its_size(tokens):
    ids = [n if n % 3 else f"é{n}" for n in range(300)]
    index = tb.Index.build(zipf_texts(300, 25, word="{:c}"), ids, None)
    query = "".join(chr(0x4E00 + i) for i in range(tokens))
    for k in (1, 128, 129):
        assert [index.search(query, k)] == index.search_many([query], k)


def test_threads_and_batches_change_nothing(tmp_path, monkeypatch, small_batches):
    texts, queries = zipf_texts(500, 40), zipf_texts(99, 5, seed=1)
    index = tb.Index.build(texts, language="en", threads=1)
    expected = index.search_many(queries, threads=1)
    small_batches(700)
    monkeypatch.setattr("textbits.search.postings._STEP", 100)
    monkeypatch.setattr("textbits.search.postings._TOKENS_PER_THREAD", 100)
    monkeypatch.setattr("textbits.search.searcher._HITS_AT_ONCE", 70)
    other = tb.Index.build(texts, language="en", threads=3)
    assert saved_bytes(other, tmp_path) == saved_bytes(index, tmp_path)
    other.add([])
    assert other.search_many(iter(queries), threads=3) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(other.search, queries)) == expected


@given(st.lists(st.lists(text, max_size=3) | st.integers(0, 9) | st.none(), max_size=10), text)
def test_changes_equal_a_fresh_build(steps, query):
    index, held = tb.Index.build(["a b"], tokenizer=STOPPING, keep_texts=True), {0: "a b"}
    rows = itertools.count(1)
    for step in steps:
        if isinstance(step, list):
            index.add(step)
            held |= {next(rows): added for added in step}
        elif step in held:
            index.remove([step])
            del held[step]
        else:
            index.search(query)
        assert len(index) == len(held)
    fresh = tb.Index.build(held.values(), held, tokenizer=index.tokenizer)
    assert (index.ids, repr(index)) == (list(held), repr(fresh))
    for ranking in RANKINGS:
        assert index.search(query, ranking=ranking) == fresh.search(query, ranking=ranking)
    assert all(hit.snippet().document == held[hit.id] for hit in index.search(query))


def test_a_removed_document_leaves_no_trace(tmp_path):
    index = tb.Index.build(["zanzibar", "cat"], ["secret", "x"], None, keep_texts=True)
    assert b"zanzibar" in saved_bytes(index, tmp_path)
    index.remove("secret")
    assert b"zanzibar" not in saved_bytes(index, tmp_path)
    assert b"secret" not in saved_bytes(index, tmp_path)


def test_a_failed_change_changes_nothing(tmp_path):
    index = tb.Index.build(PETS, list("abcd"), "en")
    before = saved_bytes(index, tmp_path)
    for change, cause in [
        (lambda: index.add(["eel", "elk"], ["e", "a"]), "Duplicate id 'a'"),
        (lambda: index.add(["eel", "elk"], ["e", "e"]), "Duplicate id 'e'"),
        (lambda: index.add(["eel", "elk"], ["e"]), "1 ids for 2 texts"),
        (lambda: index.add(["eel", 3]), "Document 1 is int"),
        (lambda: index.add(["eel"], [1.5]), "cannot be an id"),
        (lambda: index.add(["eel"], [1 << 70]), "64 bits"),
        (lambda: index.remove(["a", "z"]), "No document has the id 'z'"),
    ]:
        with pytest.raises(tb.TextbitsError, match=cause):
            change()
        assert saved_bytes(index, tmp_path) == before


def test_ids_keep_their_type_and_default_to_the_corpus(tmp_path):
    assert tb.Index.build(["a"] * 4, [-1, "-1", np.int8(3), ""], None).ids == [-1, "-1", 3, ""]
    path = tmp_path / "lines.txt"
    path.write_text("cat\n\ndog\n")
    index = tb.Index.build(tb.read(path, per="line"), language=None)
    assert index.search("dog").ids == [f"{path}:3"]
    assert f"{path}:1" in index
    for ids in ([1, 2, 1], ["a", 1, "a"]):
        with pytest.raises(tb.TextbitsError, match=f"Duplicate id {ids[0]!r}"):
            tb.Index.build(["x"] * 3, ids, None)
    with pytest.raises(tb.TextbitsError, match="Duplicate"):
        index.add(tb.read(path, per="line"))


def test_odd_queries_return_the_real_matches():
    index = tb.Index.build(PETS, language="en")
    for query in ["", " ?! ", "zebra", "the zebra", "\ud800", "will"]:
        assert index.search(query) == []
    assert index.search("to be or not to be").ids == [2]
    assert index.search("cat", 10**30).ids == [0, 1]
    assert index.search("cats", 0) == index.search("cats", within=[]) == []
    assert index.search_many([None, "mat"])[1].ids == [0]
    assert tb.Index.build([]).search("cat") == tb.Index.build(["", "!"]).search("cat") == []
    for ranking in RANKINGS:
        assert len(tb.Index.build(["cat", "cat dog"], ranking=ranking).search("cat")) == 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: tb.Index.build(PETS, ranking="best"), "proximity, bm25"),
        (lambda: tb.Index.build(PETS, language="english"), "Unknown language"),
        (lambda: tb.Index.build(PETS, b=math.nan), "`b` must be"),
        (lambda: tb.Index.build(PETS, ids=1.0), "list of ids"),
        (lambda: tb.Index.build(PETS).search(["cat"]), "search_many"),
        (lambda: tb.Index.build(PETS).search("cat", -1), "`k` must be"),
        (lambda: tb.Index.build(PETS).similar(9), "No document"),
        (lambda: tb.Index.build(PETS).search("cat")[0].snippet(), "keep_texts"),
    ],
)
def test_wrong_calls_are_refused(call, cause):
    with pytest.raises(tb.TextbitsError, match=cause):
        call()


@pytest.mark.parametrize(
    ("language", "texts", "query"),
    [
        ("en", ["The ships were sailing at dawn", "Nobody stayed in the harbour"], "the sails"),
        ("fr", ["Les chevaux dorment dans le pré", "Le train arrive à la gare"], "le cheval"),
        ("ru", ["Мы читали старые книги весь вечер", "Завтра будет хорошая погода"], "книга"),
        ("zh", ["我明天要去上海看朋友", "海上的风很大，船不能出发"], "上海"),
        ("ja", ["京都のお寺を見に行きました", "東京都に住んでいます"], "お寺"),
        ("th", ["ฉันชอบกินข้าวผัดมาก", "วันนี้อากาศร้อนมาก"], "ข้าวผัด"),
        ("ko", ["나는 매일 학교에서 공부합니다", "오늘은 날씨가 정말 좋습니다"], "학교"),
    ],
)
def test_the_language_is_detected_and_searchable(language, texts, query):
    index = tb.Index.build(texts)
    assert index.language == language
    assert all(index.search(query, ranking=ranking)[0].id == 0 for ranking in RANKINGS)


FRENCH = "Les chevaux dorment dans le pré, et le train arrive à la gare avant la nuit. "
ENGLISH = "The ships were sailing at dawn, and nobody stayed in the harbour that day. "


def test_the_language_is_that_of_most_text_however_it_comes(small_batches):
    texts = [FRENCH * 4] * 130 + [ENGLISH * 4] * 1500
    assert tb.Index.build(texts).language == tb.Index.build(iter(texts)).language == "en"
    small_batches(900)
    assert tb.Index.build(texts, threads=2).language == "en"
    assert tb.Index.build(texts[:200]).language == "fr"


@pytest.mark.parametrize("start", [[], ["", "1 2 3"]])
def test_an_index_with_no_language_yet_finds_it_as_a_fresh_build_does(start, tmp_path):
    tb.Index.build(start).save(tmp_path / "empty.tb")
    fresh = tb.Index.build([*start, "Bonjour", ENGLISH, *PETS])
    for index in (tb.Index.build(start), tb.load(tmp_path / "empty.tb")):
        assert index.language is None
        for text in ["Bonjour", ENGLISH, *PETS]:
            index.add(text)
        assert (index.language, index.tokenizer) == ("en", fresh.tokenizer)
        assert index.search("sails").ids == [len(start) + 1]
        assert saved_bytes(index, tmp_path) == saved_bytes(fresh, tmp_path)
    plain = tb.Index.build(start, language=None)
    plain.add(PETS)
    assert plain.tokenizer == tb.Tokenizer()


def test_a_stop_word_is_no_stem_and_no_space(tmp_path):
    tokenizer = tb.Tokenizer("chars", stop_words=["a"])
    tb.Index.build(["a", " ", "\x01b"], tokenizer=tokenizer).save(tmp_path / "chars.tb")
    index = tb.load(tmp_path / "chars.tb")
    index.add("\x02")
    assert [index.search(query).ids for query in "a \x01\x02"] == [[0], [1], [2], [3]]


def test_a_tokenizer_is_used_as_it_is_unless_a_language_is_named():
    assert tb.Index.build(PETS, tokenizer="words").tokenizer == tb.Tokenizer()
    assert tb.Index.build(PETS, language=None).search("cats").ids == [1]
    index = tb.Index.build(["les éléphants"], None, "fr-CA", tb.Tokenizer(fold_accents=True))
    assert (index.language, index.search("elephant").ids) == ("fr", [0])
    assert tb.Index.build(["a b", "ba"], tokenizer="chars").search("a ").ids == [0, 1]


def test_similar_is_a_search_for_the_documents_words():
    texts = zipf_texts(50, 20)
    index = tb.Index.build(texts, language=None, ranking="tfidf")
    assert index.similar(7) == [hit for hit in index.search(texts[7], 11) if hit.id != 7]
    assert index.similar(7, within=[7]) == []
    assert tb.Index.build(["", "a"]).similar(0) == []


def test_a_snippet_marks_the_best_stretch():
    document = (
        "A cat. " + "Nothing here. " * 30 + "Les E\u0301te\u0301s <b>cats</b>\nchase mice. " * 2
    )
    (hit,) = tb.Index.build([document], language="en").search("cat étés")
    snippet = hit.snippet(document, width=40)
    assert str(snippet) == "…Les [E\u0301te\u0301s] <b>[cats]</b> chase mice. Les…"
    assert "&lt;b&gt;<mark>cats</mark>" in snippet._repr_html_()
    (hit,) = tb.Index.build(["すしを食べます。しかし"], keep_texts=True).search("すし")
    assert str(hit.snippet()) == "[すし]を食べます。しかし"


@given(st.text(max_size=60), st.integers(1, 30))
def test_snippets_stay_inside_their_document(document, width):
    for hit in tb.Index.build([document], language=None).search(document):
        found = hit.snippet(document, width)
        edges = [0, found.start, *itertools.chain(*found.matches), found.end, len(document)]
        assert edges == sorted(edges)


def test_saved_and_pickled_indexes_answer_alike(tmp_path):
    index = tb.Index.build(PETS, ["a", 1, "c", 2], "en", ranking="kl", mu=5, keep_texts=True)
    index.save(tmp_path / "pets.tb")
    hits = index.search("cats and dogs")
    assert pickle.loads(pickle.dumps(hits)) == hits
    assert hits.to_arrow()["score"].to_pylist() == hits.scores
    for copy in (tb.load(tmp_path / "pets.tb"), pickle.loads(pickle.dumps(index))):
        assert (repr(copy), copy.search("cats and dogs")) == (repr(index), hits)
        copy.add("a zebra")
        assert str(copy.search("zebra")[0].snippet()) == "a [zebra]"


def test_a_file_of_version_one_still_opens():
    hits = tb.load(SAVED).search("chasing cats")
    assert (hits.ids, hits.scores) == (["b", "a"], pytest.approx([1.732464, 0.575443]))
    assert str(hits[0].snippet()) == "Dogs [chase] [cats]"


def test_a_file_of_version_one_is_saved_again_as_it_was(tmp_path):
    index = tb.load(SAVED)
    index.add([])  # so that the postings are rebuilt
    index.save(tmp_path / "again.tb")
    old, new = (container.open_saved(path, "Index") for path in (SAVED, tmp_path / "again.tb"))
    assert new.settings == old.settings
    assert {n: a.tolist() for n, a in new.arrays.items()} == {
        n: a.tolist() for n, a in old.arrays.items()
    }


def test_a_forged_file_is_refused_or_harmless(tmp_path):
    saved, draw, refused = container.open_saved(SAVED, "Index"), random.Random(0), 0
    for name, _ in itertools.product(saved.arrays, range(12)):
        forged = saved.arrays[name].copy()
        forged[draw.randrange(len(forged))] = np.array(draw.choice([-2, 0, 1, 3, 200, 1 << 40]))
        forged = forged[: len(forged) - (draw.random() < 0.2)]
        container.save(
            tmp_path / "forged.tb", "Index", saved.settings, saved.arrays | {name: forged}
        )
        try:
            index = tb.load(tmp_path / "forged.tb")
            for ranking in RANKINGS:
                for hit in index.search("dogs chase cats", ranking=ranking):
                    hit.explain(), hit.snippet(), index.similar(hit.id)
            index.remove(index.ids[0])
            index.search("the")
        except tb.TextbitsError:
            refused += 1
    assert refused > 50


def test_ids_in_no_order_are_refused():
    texts = {"b": "cat", "a": "dog"}
    index = tb.Index.build(texts.values(), texts.keys(), language=None)
    assert index.search("dog").ids == ["a"]
    for call in (tb.Index.build, index.add):
        with pytest.raises(tb.TextbitsError, match="no order"):
            call(["eel", "fox"], {"c", "d"})


def test_arrow_scores_are_numbers_even_with_no_hit():
    index = tb.Index.build(["cat", "cat"], [1, "a"], language=None)
    assert index.search("cat").to_arrow()["id"].to_pylist() == ["1", "a"]
    assert index.search("dog").to_arrow()["score"].type == "double"
