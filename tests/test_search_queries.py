"""Operators, variants of spelling, fields and changes, against slow and obvious searches."""

import json
import math
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice, product
from pathlib import Path

import pytest
from test_query import fits, random_chunk, random_word

import textbits as tb
from textbits.core import container
from textbits.core.errors import UsageError
from textbits.query.syntax import may_have_operators, parse_search
from textbits.search.ranking import RANKINGS

SAVED = Path(__file__).parent / "saved/v2/Index.tb"
HELP = [
    {"id": "a", "title": "Wi-Fi at the café", "body": "Ask for the password.", "year": 2019},
    {"id": "b", "title": "Passwords", "body": "The cafe has new wifi.", "year": 2021},
    {"id": "c", "title": "New", "body": "York", "year": None},
]
SCHEMA = {"fields": {"title": 3, "body": 1}, "keep_fields": ["year"], "language": "en"}


def occurrences(chunks, row):
    return sum(all(map(fits, chunks, row[i:])) for i in range(len(row) - len(chunks) + 1))


def random_clause(rng, fields):
    """Its text, its sign, its field and its chunks."""
    chunks = [random_chunk(rng, "abc") for _ in range(rng.choice([1, 1, 2]))]
    chunks[1:1] = ["*"] * (len(chunks) > 1 and rng.random() < 0.4)
    sign, field = rng.choice(["", "", "+", "-"]), rng.choice([None, None, *fields])
    body = f'"{" ".join(chunks)}"' if chunks[1:] else chunks[0]
    text = sign + (f"{field}:" if field else "") + body
    return text, sign or "+" * (len(chunks) > 1), field, chunks


@pytest.mark.parametrize("literal", [False, True])
@pytest.mark.parametrize("weights", [{"title": 2.5, "body": 1}, {"body": 1}])
def test_random_queries_match_and_score_by_the_definitions(literal, weights, monkeypatch):
    monkeypatch.setattr("textbits.search.searcher._SEARCHES_BEFORE_TABLE", 0)
    rng, answered = random.Random(0), 0
    rows = [
        {name: [random_word(rng, "abc") for _ in range(rng.randrange(n))] for name, n in sizes}
        for sizes in [(("title", 4), ("body", 20))[-len(weights) :]] * 80
    ]
    records = [{name: " ".join(row[name]) for name in row} for row in rows]
    index = tb.Index.build(records, None, None, ranking="bm25", fields=weights, literal=literal)
    lengths = [sum(map(len, row.values())) for row in rows]
    for _ in range(200):
        clauses = [random_clause(rng, weights) for _ in range(rng.randint(1, 3))]
        scores, barred = {}, set()
        for _, sign, field, chunks in clauses:
            counts = [
                sum(weights[n] * occurrences(chunks, row[n]) for n in row if field in (None, n))
                for row in rows
            ]
            df = sum(map(bool, counts))
            idf = math.log(1 + (len(rows) - df + 0.5) / (df + 0.5))
            for d, tf in enumerate(counts):
                if sign == ("-" if tf else "+"):
                    barred.add(d)
                elif tf:
                    norm = 1.2 * (0.25 + 0.75 * lengths[d] * len(rows) / sum(lengths))
                    scores[d] = scores.get(d, 0) + idf * tf * 2.2 / (tf + norm)
        query = " ".join(clause[0] for clause in clauses)
        hits = index.search(query, 100, typos=False)
        assert dict(hits) == pytest.approx({d: scores[d] for d in scores.keys() - barred}), query
        assert hits.total == len(hits)
        assert [h.explain().score.sum() for h in hits[:2]] == pytest.approx(hits.scores[:2])
        answered += bool(hits)
    assert answered > 80


def random_text(rng, longest):
    """Words with many forms, stop words, hyphens and characters."""
    endings = ["", "s", "e", "es", "é", "és", "ée", "ées", "er", "ez", "ait", "aient", "ee", "era"]
    stems = ["port", "chant", "annul", "dans", "ferm", "élev", "elev"]
    others = [
        "le",
        "de",
        "très",
        "tres",
        "porte-clé",
        "porteclé",
        "图",
        "圖",
        "书",
        "ね",
        "ネ",
        "portx",
        "。",
    ]
    return " ".join(
        rng.choice(others) if rng.random() < 0.4 else rng.choice(stems) + rng.choice(endings)
        for _ in range(rng.randint(1, longest))
    )


def unpruned(index):
    """A copy that scores every match."""
    copy = pickle.loads(pickle.dumps(index))
    copy._searcher._prunes = False
    return copy


@pytest.mark.parametrize("ranking", RANKINGS)
def test_pruning_gives_what_scoring_every_match_does(ranking):
    rng = random.Random(1)
    index = tb.Index.build([random_text(rng, 12) for _ in range(2000)], None, "fr", None, ranking)
    queries, slow = [random_text(rng, 5) for _ in range(300)], unpruned(index)
    for query, hits in zip(queries, index.search_many(queries, 5), strict=True):
        everything = slow.search(query, 2000)
        assert hits == index.search(query, 5)
        assert hits.scores == pytest.approx(everything.scores[:5]), query
        assert hits.scores == pytest.approx([dict(everything)[id] for id in hits.ids]), query
        assert hits.total == len(everything)


@pytest.mark.parametrize("ranking", ["proximity", "bm25"])
@pytest.mark.parametrize("literal", [False, True])
def test_operators_beside_words_are_answered_as_by_scoring_every_match(ranking, literal):
    rng, answered = random.Random(2), 0
    texts = [random_text(rng, 12).replace(" ", "", rng.choice([0, 0, 5])) for _ in range(2000)]
    index = tb.Index.build(texts, None, "fr", None, ranking, literal=literal)
    slow, shapes = unpruned(index), ["+{}", "-{}", "{}*", "{}|le", '"{} de"', '-"le {}"', "{}~"]
    for _ in range(400):
        parts = random_text(rng, 5).split()
        parts += [shape.format(random_text(rng, 1)) for shape in rng.sample(shapes, 2)]
        query = " ".join(rng.sample(parts, len(parts) - rng.randrange(2)))
        within = rng.choice([None, range(0, 2000, 3)])
        hits, everything = (
            index.search(query, 5, within=within),
            slow.search(query, 2000, within=within),
        )
        assert hits.scores == pytest.approx(everything.scores[:5]), query
        assert hits.scores == pytest.approx([dict(everything)[id] for id in hits.ids]), query
        answered += bool(hits)
    assert answered > 250


@pytest.mark.parametrize("k", [1, 10, 300])
def test_a_large_index_skips_common_words_and_loses_no_hit(k):
    rng, words = random.Random(k), [f"w{i}" for i in range(3000)]
    words[3:40:4] = ["walk", "walks", "the", "walked", "图", "圖", "书", "run", "runs", "of"]
    drawn = iter(rng.choices(words, [1 / rank for rank in range(1, 3001)], k=900_000))
    texts = [" ".join(islice(drawn, rng.randint(1, 12))) for _ in range(120_000)]
    index = tb.Index.build(texts, language="en")
    slow, some = unpruned(index), range(0, len(texts), 7)
    for n in range(120):
        query = rng.choice(["", "", "", "+", "-"]) + " ".join(islice(drawn, rng.randint(1, 7)))
        within = None if n % 10 else some
        hits, everything = (own.search(query, k, within=within) for own in (index, slow))
        assert hits.scores == pytest.approx(everything.scores), query
        last = min(hits.scores, default=0) * (1 + 1e-9)
        assert {h.id for h in hits if h.score > last} <= set(everything.ids), query


def test_bigrams_are_the_same_from_the_postings_and_from_the_sorted_characters(monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices("图圖书書ねネこ。a ", k=rng.randrange(30))) for _ in range(500)]
    queries, answers = [text[:6] for text in texts[:200]], []
    for searches in (0, 10**6):
        monkeypatch.setattr("textbits.search.searcher._SEARCHES_BEFORE_TABLE", searches)
        index = tb.Index.build(texts, language=None)
        answers.append([index.search(query) for query in queries])
        assert index.search_many(queries) == answers[-1]
        assert bool(len(index._searcher._successors.keys)) == (searches == 0)
    assert answers[0] == answers[1]


def test_a_query_may_have_more_bigrams_than_the_index_has_postings():
    text = "".join(map("".join, product("一二三四五六七八九十", repeat=2))) + " red green"
    index = tb.Index.build([text], language=None)
    assert index.search(text).scores == pytest.approx(unpruned(index).search(text).scores)


@pytest.mark.parametrize("parameters", [{"k1": 0}, {"k1": 1e6, "b": 1}, {"b": 0}])
def test_bounds_hold_for_a_query_of_many_terms_under_extreme_parameters(parameters):
    rng = random.Random(0)
    texts = [" ".join(f"w{int(4000 ** rng.random())}" for _ in range(40)) for _ in range(1500)]
    index = tb.Index.build(texts, language=None, **parameters)
    for query in (texts[0][:12], texts[1], " ".join(texts[:150])):
        everything = unpruned(index).search(query, 30)
        assert index.search(query, 30).scores == pytest.approx(everything.scores)


def test_remembered_tokens_answer_as_new_ones_do_and_are_forgotten_in_time(monkeypatch):
    monkeypatch.setattr("textbits.search.recent._MOST_TOKENS", 32)
    rng = random.Random(0)
    index = tb.Index.build([random_text(rng, 12) for _ in range(300)], language="fr")
    queries = [random_text(rng, 3) for _ in range(200)] + ["porte" * 200, "e\u0301lev", "le " * 200]
    for query, expected in zip(queries, index.search_many(queries), strict=True):
        assert index.search(query) == index.search(query) == expected, query


def test_documents_that_tie_go_by_their_order_whatever_their_pairs_could_add():
    texts = ["red green blue", "blue green red"] * 700
    hits = tb.Index.build(texts, language="en").search("red green blue", 5)
    assert hits.ids == [0, 2, 4, 6, 8]


def test_the_quick_look_for_operators_misses_none():
    rng, found = random.Random(0), 0
    for _ in range(20_000):
        query = "".join(rng.choices('aab1_.  \n"“”„*|~:/+-', k=rng.randint(1, 8)))
        if any(clause.has_operator for clause in parse_search(query)):
            assert may_have_operators(query), query
            found += 1
    assert found > 1000
    assert not may_have_operators('2025-06-24 14:36 a 5" nail - in /usr/bin, or --help')


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("literal", [False, True])
def test_a_lone_phrase_is_answered_as_by_scoring_every_match(ranking, literal, monkeypatch):
    monkeypatch.setattr("textbits.search.searcher._SEARCHES_BEFORE_TABLE", 20)
    rng, answered = random.Random(3), 0
    texts = [random_text(rng, 12) for _ in range(2000)] + ["le " * 600, ""]
    index = tb.Index.build(texts, None, "fr", None, ranking, literal=literal)
    patterns = ["*", "port*", "*es", "le|de", "portx~", "/(élev|dans).*/", "absent", "le le"]
    slow = unpruned(index)
    for _ in range(300):
        words = random_text(rng, 3).split()
        words[rng.randrange(len(words))] = rng.choice([words[0], rng.choice(patterns)])
        query = f'"{" ".join(words)}"' if words[1:] or rng.random() < 0.5 else f"+{words[0]}"
        within = rng.choice([None, range(0, 2000, 3)])
        hits = index.search(query, 8, within=within)
        everything = slow.search(query, 8, within=within)
        assert (hits.ids, hits.scores) == (everything.ids, pytest.approx(everything.scores)), query
        answered += bool(hits)
    assert answered > 120
    assert "forward" in vars(index._searcher.segments.each[0])


def test_segments_answer_as_a_fresh_build_does(monkeypatch):
    monkeypatch.setattr("textbits.search.segments._SMALL", 0)
    rng, options = random.Random(2), {"language": "fr", "keep_fields": "n", "keep_texts": True}
    held = {id: {"id": id, "text": random_text(rng, 6), "n": id % 3} for id in range(90)}
    index, most = tb.Index.build(list(held.values()), **options), 0
    for _ in range(60):
        id = rng.randrange(120)
        if held.pop(id, None) and rng.random() < 0.5:
            index.remove(id)
        else:
            held[id] = {"id": id, "text": random_text(rng, 6), "n": rng.randrange(3)}
            index.upsert([held[id]])
        fresh = tb.Index.build(list(held.values()), **options)
        for shape in ["{} {}", '"{}" {}', "{} -{}", "{}* {}~"] * 2:
            query = shape.format(random_text(rng, 3), random_text(rng, 1))
            how = {"where": rng.choice([None, "n > 0"]), "ranking": rng.choice(["proximity", "kl"])}
            ours, theirs = index.search(query, 200, **how), fresh.search(query, 200, **how)
            assert dict(ours) == pytest.approx(dict(theirs)), query
            assert (ours.total, ours.corrections) == (theirs.total, theirs.corrections)
            for hit in ours[:1]:
                assert hit.snippet().document == held[hit.id]["text"]
                assert hit.fields == {"n": held[hit.id]["n"]}
        assert (index.ids, len(index)) == (list(held), len(held))
        most = max(most, len(index._searcher.segments.each))
    assert most > 2


def test_a_change_leaves_a_large_segment_alone_until_many_searches_pass(monkeypatch):
    monkeypatch.setattr("textbits.search.index._SEARCHES_BEFORE_MERGING", 5)
    index = tb.Index.build([f"w{i} cat" for i in range(9000)], language="en")
    (large,) = index._searcher.segments.each
    index.add("a zebra")
    index.remove(5)
    assert index.search("zebras w5").ids == [9000]
    assert index._searcher.segments.each[0] is large
    assert [index.search("cat").total for _ in range(6)] == [8999] * 6
    assert index._searcher.segments.is_whole


def test_threads_search_while_another_adds():
    index = tb.Index.build([f"w{i} cat" for i in range(9000)], language="en")

    def add_and_find(i):
        index.add(f"x{i}", f"new{i}")
        return index.search(f"x{i}").ids

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_find, range(60))) == [[f"new{i}"] for i in range(60)]


@pytest.mark.parametrize(
    ("language", "query", "worse", "best"),
    [
        ("en", "naive facade", "A plain wall", "A naïve façade"),
        ("en", "résumé", "A letter", "Send your resume"),
        ("en", "résumé", "We resume work", "Your résumé here"),
        ("fr", "trouvee", "Clé perdue", "Clé trouvée"),
        ("fr", "trouver", "Clé perdue", "Clés trouvées"),
        ("fr", "coeur", "La tête", "Le cœur"),
        ("de", "strasse", "Der Weg", "Die Straße"),
        ("tr", "sıcak", "SOĞUK SU", "SICAK SU"),
        ("tr", "izmir", "Ankara", "İZMİR"),
        ("ar", "کتاب", "قلم", "كِتَاب"),
        ("fa", "كيف", "میز", "کیف ۱۲"),
        ("fa", "12", "میز", "کیف ۱۲"),
        ("he", "ספר", "בית", "סֵפֶר"),
        ("ru", "елка", "Дом", "Ё́лка"),
        ("el", "ανθρωπος", "θεός", "ἄνθρωπος"),
        ("uk", "пʼять", "шість", "п’ять"),
        ("zh", "学习", "工作", "學習中文"),
        ("zh", "學習", "学习中文", "學習中文"),
        ("ja", "りんご", "みかん", "リンゴを買う"),
        ("ja", "リンゴ", "りんごを買う", "リンゴを買う"),
        ("en", "email", "A letter", "Two e-mails"),
        ("en", "co-operate", "Cranes", "They cooperate"),
        ("en", "+check-in", "Check the door", "Late checkin"),
        ("en", "obrien", "Ask Smith", "Ask O’Brien"),
        ("en", "C", "Learn C++", "Learn C"),
        ("en", "c++", "Learn C#", "Learn C++17 today"),
        ("en", "university", "The universe", "A guide to the university"),
        ("en", "log off", "Log on", "Log off now"),
        ("en", "vitamin A", "Vitamin C foods", "Foods with vitamin A"),
        ("en", "recieve", "Send a parcel", "Receive a parcel"),
    ],
)
def test_what_a_person_means_comes_first(language, query, worse, best):
    for tokenizer in (None, tb.Tokenizer(fold_accents=True)):
        hits = tb.Index.build([worse, best], None, language, tokenizer).search(query)
        assert hits.ids[0] == 1
        assert len(set(hits.scores)) == len(hits)
        assert hits[0].snippet(best).matches


def test_signs_belong_only_to_the_words_that_they_end():
    index = tb.Index.build(["C++, F# and A+", "a+b Disney+ issue#4 #tag \x01c"], language=None)
    found = {q: index.search(q).ids for q in ["c++", "f#", "a+", "c", "a", "disney", "tag", "4"]}
    assert found == dict.fromkeys(found, [1]) | dict.fromkeys(["c++", "f#", "a+"], [0])  # noqa: RUF024
    assert index.search("+C++ -/c+/").ids == index.search_many(["f#"])[0].ids == [0]


def test_a_typo_gives_way_to_the_commonest_near_spelling_and_says_so():
    index = tb.Index.build(["a bolt", "a boat", "the boat", "item 1234"], language="en")
    hits = index.search("boxt")
    assert (hits.ids, hits.corrections) == ([1, 2], {"boxt": "boat"})
    assert repr(hits).startswith("Searched for 'boat' instead of 'boxt'.")
    assert index.search_many(["boxt"]) == [hits]
    assert sorted(index.search("boxt~").ids) == [0, 1, 2]
    assert index.search("boat~").ids == [1, 2, 0]
    assert index.search("boxt", typos=False) == index.search("1235") == index.search("+boxt") == []
    assert index.search("bolt").corrections == {}
    assert index.search("boxt", ranking="bm25") == []
    assert index.search("boxt", ranking="bm25", typos=True).ids == [1, 2]
    assert tb.Index.build(["a boat"], language="en", literal=True).search("boxt") == []


def test_operators_and_plain_words():
    texts = ["Python the snake", "Python in New York", "York is new", "pizza in new york"]
    index = tb.Index.build(texts, language="en")
    assert index.search("python -snake").ids == index.search("“new york” -pizza").ids == [1]
    assert index.search("python -snake", syntax=False).ids == [0, 1]
    assert index.search("python - snake: why?") == index.search("python snake")
    assert index.search("-snake") == index.search("*") == []
    assert str(index.search('"new york" pyt*')[0].snippet(texts[1])) == "[Python] in [New] [York]"
    assert index.search_many(["python -snake", "pizza"]) == [
        index.search("python -snake"),
        index.search("pizza"),
    ]


def test_fields_filters_and_pages():
    index = tb.Index.build(HELP, keep_texts=True, **SCHEMA)
    assert (index.search("wi-fi").ids, index.search("passwords").ids) == (["a", "b"], ["b", "a"])
    assert index.search("body:wifi").ids == index.search("wifi", where="year >= 2020").ids == ["b"]
    assert index.search('"new york"') == index.search("wifi", where=["year > 1", "year < 9"]) == []
    page = index.search("café", 1, offset=1)
    assert (page, page.total) == (index.search("café")[1:], 2)
    assert page[0].fields == pickle.loads(pickle.dumps(page))[0].fields == {"year": 2021}
    assert page.table().year == [2021]
    assert str(index.search("wifi")[1].snippet()) == "[Wi]-[Fi] at the café Ask for the password."
    assert index.similar("a", where="year = 2021").ids == ["b"]
    index.add("plain text", "d")
    assert (index.search("body:plain")[0].fields, index.search("title:plain")) == (
        {"year": None},
        [],
    )
    for call, cause in [
        (lambda: index.search("x", where="yaer = 1"), "It keeps: year"),
        (lambda: index.search("x", offset=-1), "`offset`"),
        (lambda: tb.Index.build(HELP), "No record has the field 'text'"),
        (lambda: tb.Index.build(HELP, fields={"title": 0}), "weight of 'title'"),
        (lambda: tb.Index.build(["x"], keep_fields="year"), "no field 'year'"),
    ]:
        with pytest.raises(tb.TextbitsError, match=cause):
            call()


def test_one_record_outside_a_list_is_refused_with_the_remedy():
    with pytest.raises(tb.TextbitsError, match=r"\[record\]"):
        tb.Index.build(HELP, **SCHEMA).upsert(HELP[0])


def test_each_document_may_have_its_own_language():
    records = [{"text": "Les chevaux", "in": "fr"}, {"text": "Running horses", "in": "en-GB"}]
    index = tb.Index.build(records, language_field="in")
    index.add([{"text": "Alte Häuser", "in": "de"}, {"text": "running"}])
    for copy in (index, pickle.loads(pickle.dumps(index))):
        found = [copy.search(query).ids for query in ("le cheval", "run", "Haus", "running")]
        assert found == [[0], [1], [2], [3, 1]]


def test_a_stop_word_of_another_language_does_not_change_later_searches():
    rng = random.Random(0)
    texts = ["hat " + "the " * rng.randrange(40) + "red " * rng.randrange(40) for _ in range(500)]
    records = [{"text": text, "in": "en"} for text in texts] + [{"text": "Hund", "in": "de"}]
    index = tb.Index.build(records, language_field="in")
    shortest = sorted(range(500), key=lambda d: texts[d].count("red"))[:3]
    for query in ("hat", "hat red", "the hat", "hat hats", "hats hat", "hat -hund"):
        hit = index.search(query, 3)[0]
        assert hit.score == pytest.approx(sum(hit.explain()["score"]))
        assert index.search("hats", 3).ids == index.search_many([query, "hats"], 3)[1].ids
        assert index.search("hats", 3).ids == shortest


def test_a_search_by_tfidf_leaves_the_bounds_of_bm25_as_tight():
    texts = ["apple " * (1 + d % 5) + "pear " * (d % 7) for d in range(2000)]
    shares = []
    for rankings in (["bm25"], ["tfidf", "bm25"]):
        index = tb.Index.build(texts, language=None)
        for ranking in rankings:
            index.search("apple", ranking=ranking)
        shares.append(index._searcher._scratch().work.bounds.shares.tolist())
    assert shares[0] == shares[1]
    assert len(set(shares[0][0])) > 2


def test_a_snippet_of_a_long_document_is_found_in_its_best_passage():
    filler = "Rien à voir ici, un chat. " * 3000
    texts = ["a" * 70_000, f"{filler}Le phare et son chat. {filler}", ""]
    (hit,) = tb.Index.build(texts, language="fr", keep_texts=True).search("+phare chats")
    snippet = hit.snippet(width=30)
    assert (snippet.document, str(snippet)) == (texts[1], "…un [chat]. Le [phare] et son [chat]…")


def test_a_file_of_version_two_opens_and_only_what_needs_it_is_one(tmp_path):
    index = tb.load(SAVED)
    assert index.search("wifi cafes") == tb.Index.build(HELP, **SCHEMA).search("wifi cafes")
    assert index.search("title:cafe", where="year < 2020").ids == ["a"]
    for literal in (False, True):
        tb.Index.build(["a"], literal=literal).save(tmp_path / "x.tb")
        assert (tmp_path / "x.tb").read_bytes()[8] == 2 - literal


def test_a_forged_file_of_version_two_is_refused_or_harmless(tmp_path):
    saved, rng, refused = container.open_saved(SAVED, "Index"), random.Random(0), 0
    for name in list(saved.arrays) * 8:
        forged = saved.arrays[name].copy()
        forged.ravel()[rng.randrange(forged.size)] = rng.choice([0, 1, 3, 32, 127])
        container.save(tmp_path / "f.tb", "Index", saved.settings, saved.arrays | {name: forged})
        try:
            index = tb.load(tmp_path / "f.tb")
            for query in ("cafes pasword", '"new wifi" c* title:/n.*/'):
                for hit in index.search(query, where="year != 1"):
                    hit.explain(), hit.snippet(), hit.fields
            index.remove(index.ids[0])
            index.search("the")
        except tb.TextbitsError:
            refused += 1
    assert refused > 50


def test_the_commands_serve_an_index(cli, tmp_path):
    def lines(name, records):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return tmp_path / name

    def found(*words):
        return json.loads(cli("search", index, "--format", "json", *words).stdout)

    index, fields = tmp_path / "help.tb", ("--field", "title=3", "--field", "body")
    cli("index", lines("help.jsonl", HELP), "-o", index, *fields, "--keep-field", "year")
    (row,) = found("wi-fi", "--offset", 1)
    assert (row["rank"], row["id"], row["year"]) == (2, "b", 2021)
    assert found("wifi", "--where", "year < 2020", "--total") == [{"total": 1}]
    assert "'password' instead of 'pasword'" in cli("search", index, "pasword").stderr
    more = lines("more.jsonl", [HELP[0] | {"title": "Tea"}, HELP[0] | {"id": 7}])
    before = index.read_bytes()
    assert "Duplicate id 'a'" in cli("add", index, more).stderr
    assert "No document" in cli("remove", index, "b", "z").stderr
    assert index.read_bytes() == before
    cli("add", index, more, "--upsert")
    assert [row["id"] for row in found("wi-fi")] == [7, "b"]
    cli("remove", index, 7, "c")
    assert tb.load(index).ids == ["b", "a"]


@pytest.mark.parametrize("texts", [["new"], [{"text": "new"}]])
def test_upsert_never_replaces_a_document_by_a_row_number(texts):
    index = tb.Index.build(["one cat", "two dogs"], ids=[1, 2])
    with pytest.raises(UsageError, match="have no ids"):
        index.upsert(texts)
    assert index.search("dogs").ids == [2]


@pytest.mark.parametrize(("held", "given"), [("7", 7), (7, "7")])
def test_a_number_and_its_spelling_are_one_id(held, given):
    index = tb.Index.build(["old", "agent"], ids=[held, "007"])
    with pytest.raises(tb.TextbitsError, match=f"Duplicate id {given!r}: the index has {held!r}"):
        index.add(["new"], [given])
    index.upsert(["new"], [given])
    assert index.ids == ["007", given]
    both = tb.Index.build(["old", "other"], ids=[given, held])
    both.upsert(["new"], [given])
    assert both.ids == [held, given]


@pytest.mark.parametrize("query", [r"/\bété\b/", r"/\bété\b|\bçà\b/", "/[[:alpha:]]t[[:alnum:]]/"])
def test_word_edges_and_named_classes_hold_beside_accents(query):
    assert tb.concordance(["un été", "les étés"], query).match == ["été"]
    assert tb.Index.build(["un été", "les étés"], language="fr").search(query).ids == [0]


def test_a_bad_regular_expression_is_quoted_as_it_was_typed():
    with pytest.raises(UsageError, match=r"^/a\(/ is no") as error:
        tb.Index.build(["a"]).search("/a(/")
    assert "(?i)" not in str(error.value)


def test_upsert_takes_standard_input_only_with_ids(tmp_path):
    tb.Index.build(["first"], ids=["-"]).save(path := tmp_path / "a.tb")
    command = [sys.executable, "-m", "textbits", "add", path, "-", "--upsert"]
    run = partial(subprocess.run, capture_output=True, text=True, check=False)
    assert "have no ids" in run(command, input="second").stderr
    run([*command, "--input-format", "jsonl"], input='{"id": "b", "text": "second"}')
    assert tb.load(path).search("first second").ids == ["-", "b"]
