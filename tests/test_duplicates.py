"""Duplicates and repeated lines, against exact Jaccard similarity and plain counting."""

import json
import pickle
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from duplicates_oracle import fresh_words, jaccard, pair
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core.strings import Strings
from textbits.jobs.duplicates import groups
from textbits.jobs.duplicates.lines import common_lines, line_hashes, without_lines
from textbits.jobs.duplicates.sketches import Sketcher

SIZES = [10, 20, 60, 200, 600, 2000]


def pairs(seed, n, similarities, sizes=SIZES):
    draw = random.Random(seed)
    found = [pair(draw, draw.choice(sizes), draw.choice(similarities)) for _ in range(n)]
    return [text for both in found for text in both], np.array([jaccard(*p) for p in found])


def joined(table):
    return table.duplicate_of[1::2] == np.arange(0, len(table), 2)


@cache
def crawl():
    """Pages on three templates, with copies, edited copies and chains of those."""
    draw = random.Random(1)
    templates = [fresh_words(draw, n) for n in (0, 30, 70)]
    pages = []
    for _ in range(9000):
        if pages and draw.random() < 0.3:
            page = draw.choice(pages)[draw.choice([0, 0, 2, 6]) :] + fresh_words(
                draw, draw.choice([0, 3])
            )
        else:
            page = draw.choice(templates) + fresh_words(draw, 20)
        pages.append(page)
    return [" ".join(page) for page in pages]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_pairs_at_nine_tenths_are_found():
    texts, exact = pairs(0, 1200, [0.9])
    assert exact.min() == exact.max() == 0.9
    assert joined(tb.duplicates(texts)).mean() >= 0.99


def test_no_pair_under_seven_tenths_is_joined():
    texts, exact = pairs(1, 1200, [0.69], [13, 29, 100, 200, 600, 2000])
    assert 0.68 < exact.min() <= exact.max() < 0.7
    assert (tb.duplicates(texts).duplicate_of == -1).all()


@pytest.mark.parametrize("size", [5, 20, 100, 500, 3000])
def test_the_estimate_is_unbiased_and_as_close_as_theory_says(size):
    """The chance of a false join rests on this."""
    texts, _ = pairs(size, 300, [0.6], [size])
    sketcher = Sketcher()
    sketches = sketcher.sketch(Strings.of(texts))
    estimates = groups._similarities(sketcher, sketches, np.arange(len(texts)) & ~1)[1::2]
    deviation = (0.7 * 0.3 / 512) ** 0.5 / 0.75
    assert estimates.mean() == pytest.approx(0.6, abs=4 * deviation / 300**0.5)
    assert estimates.std() < 1.12 * deviation


@pytest.mark.parametrize(
    ("threshold", "found", "missed"),
    [(0.95, 0.99, 0.88), (0.7, 0.85, 0.55), (0.5, 0.7, 0.3), (0.3, 0.55, 0.1), (0.1, 0.4, 0.005)],
)
def test_other_thresholds(threshold, found, missed):
    assert joined(tb.duplicates(pairs(2, 150, [found], [200])[0], threshold)).mean() >= 0.99
    assert joined(tb.duplicates(pairs(3, 150, [missed], [200])[0], threshold)).mean() <= 0.01


def test_groups_agree_with_every_pair_compared_exactly():
    from duplicates_oracle import shingles
    from scipy import sparse

    texts, numbers = crawl()[:2500], {}
    rows = [[numbers.setdefault(s, len(numbers)) for s in shingles(text)] for text in texts]
    sizes = np.array(list(map(len, rows)))
    sets = sparse.csr_array((np.ones(sizes.sum()), np.concatenate(rows), [0, *sizes.cumsum()]))
    shared = (sets @ sets.T).toarray()
    exact = shared / (sizes[:, None] + sizes - shared)

    table, row = tb.duplicates(texts), np.arange(len(texts))
    repeats = table.duplicate_of >= 0
    root = np.where(repeats, table.duplicate_of, row)
    together = root[:, None] == root
    assert (root <= row).all()
    assert (root[root] == root).all()
    assert together[np.triu(exact >= 0.9, 1)].mean() >= 0.99
    assert together[exact == 1].all()
    _, connected = sparse.csgraph.connected_components(together & (exact >= 0.7))
    assert (connected == connected[root]).all()
    assert table.similarity[repeats] == pytest.approx(exact[row, root][repeats], abs=0.11)
    assert not table.similarity[~repeats].any()


def test_copies_are_found_among_thousands_that_nearly_match_them():
    draw = random.Random(4)
    template = fresh_words(draw, 64)
    crowd = [" ".join(template + fresh_words(draw, 30)) for _ in range(20_000)]
    for last in (template, [*template, "more"]):
        table = tb.duplicates([" ".join(template), *crowd, " ".join(last)])
        assert table.duplicate_of[-1] == 0


def test_many_copies_take_no_time_per_pair():
    """Two hundred thousand copies are twenty billion pairs."""
    table = tb.duplicates(["one page and no other, over and over"] * 200_000)
    assert table.duplicate_of.tolist() == [-1] + [0] * 199_999


def test_what_each_kind_of_sameness_ignores():
    refrain = "row row row your boat "
    texts = [
        "Hello, world",
        "hello world!",
        "Hello, world",
        refrain * 2,
        refrain * 3,
        "world hello",
    ]
    assert tb.duplicates(texts).duplicate_of.tolist() == [-1, 0, 0, -1, 3, -1]
    assert tb.duplicates(texts, 1).duplicate_of.tolist() == [-1, 0, 0, -1, 3, -1]
    assert tb.duplicates(texts, exact=True).duplicate_of.tolist() == [-1, -1, 0, -1, -1, -1]
    for threshold in 0.8, 1:
        assert tb.duplicates(texts, threshold, words=1).duplicate_of.tolist() == [
            -1,
            0,
            0,
            -1,
            3,
            0,
        ]
    assert not joined(tb.duplicates(pairs(5, 5, [0.9995], [2000])[0], 1)).any()


@pytest.mark.parametrize("options", [{}, {"threshold": 1}, {"exact": True}])
def test_texts_with_no_words_repeat_only_their_copies(options):
    texts = ["", "?!", "word", "🙂", None, "?!", "🙁", "word", "\ud800"]
    assert tb.duplicates(texts, **options).duplicate_of.tolist() == [
        -1,
        -1,
        -1,
        -1,
        0,
        1,
        -1,
        2,
        -1,
    ]
    assert len(tb.duplicates([], **options)) == 0


@given(st.lists(st.text("a\0é", max_size=40)))
def test_exact_duplicates_are_equal_strings(texts):
    firsts = [texts.index(text) if text in texts[:i] else -1 for i, text in enumerate(texts)]
    assert tb.duplicates(texts, exact=True).duplicate_of.tolist() == firsts


def test_a_text_too_long_to_scan_at_once():
    text = " ".join(map(str, range(700_000)))
    assert tb.duplicates([text, "short", f"{text} end"]).duplicate_of.tolist() == [-1, -1, 0]


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}, {"exact": True}])
def test_files_threads_and_partitions_change_nothing(tmp_path, small_batches, options):
    texts = crawl() * (8 if "exact" in options else 1)  # over a megabyte of sketches
    expected = tb.duplicates(texts, **options, threads=1)
    small_batches(200_000)
    for name, part in {"a": texts[:777], "b": texts[777:]}.items():
        write_lines(tmp_path / f"{name}.jsonl", ({"text": text} for text in part))
    (scratch := tmp_path / ".scratch").mkdir()
    found = tb.duplicates(tb.read(tmp_path), **options, threads=3, memory=1, scratch=scratch)
    assert np.array_equal(found.duplicate_of, expected.duplicate_of)
    assert np.array_equal(found.similarity, expected.similarity)
    assert found.id[777].endswith("b.jsonl:1")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("memory", [1, 100])
def test_parts_of_any_size_are_joined_alike(memory):
    sketcher = pickle.loads(pickle.dumps(Sketcher()))
    cuts = [crawl()[:5], [], crawl()[5:]]
    parts = [sketcher.sketch(Strings.of(texts)).copy for texts in cuts]
    duplicate_of, _ = groups.join(sketcher, parts, len(crawl()), memory=memory)
    assert np.array_equal(duplicate_of, tb.duplicates(crawl()).duplicate_of)


@pytest.mark.slow
def test_a_cluster_gives_what_threads_give(tmp_path):
    distributed = pytest.importorskip("distributed")
    corpus = tb.read(write_lines(tmp_path / "a.jsonl", ({"text": text} for text in crawl())))
    expected = tb.duplicates(corpus)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert tb.duplicates(corpus, client=client) == expected
        assert tb.duplicates(corpus, client=client, memory=1) == expected
        assert tb.duplicates(corpus, client=client, memory=1, scratch=tmp_path) == expected
        others = [text[-200:] for text in crawl()[:20]]
        assert tb.overlap(corpus, others, client=client) == tb.overlap(corpus, others)


def test_by_a_field_a_missing_value_repeats_nothing(tmp_path):
    urls = ["a.org/1", "a.org/2", " a.org/1", "", "", None, None, 7, "7"]
    path = write_lines(tmp_path / "a.jsonl", ({"text": "same", "url": url} for url in urls))
    table = tb.duplicates(path, field="url")
    assert table.duplicate_of.tolist() == [-1, -1, 0, -1, -1, -1, -1, -1, 7]
    with pytest.raises(tb.TextbitsError, match="no field 'link'"):
        tb.duplicates(path, field="link")


@pytest.mark.parametrize(
    "options",
    [
        *({"threshold": value} for value in (0, 80, "0.8", float("nan"), True)),
        {"threshold": 0.5, "exact": True},
        {"field": "url"},
        {"field": 3},
        {"words": 0},
        {"words": 2, "exact": True},
        {"memory": 0},
        {"scratch": "no/such/folder"},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(tb.TextbitsError, match=next(iter(options))):
        tb.duplicates(["a"], **options)


PAGES = st.lists(
    st.lists(st.sampled_from(["a", "é", " ", "\r", "\n", "\n", "x" * 70])).map("".join)
)


@given(PAGES, st.integers(2, 3))
def test_repeated_lines_are_counted_and_removed(texts, least):
    counts = Counter(line for text in texts for line in {s.strip() for s in text.split("\n")})
    common = {line: n for line, n in counts.items() if line and n >= least}
    table = tb.repeated_lines(texts, least)
    assert dict(table.rows()) == common
    assert table.documents.tolist() == sorted(common.values(), reverse=True)

    distinct = {frozenset(line.strip() for line in text.split("\n")) - {""} for text in texts}
    common = {line for line in common if sum(line in own for own in distinct) >= least}
    hashes = (line_hashes(Strings.of([text])) for text in texts)
    edited, removed = without_lines(Strings.of(texts), common_lines(hashes, least))
    for text, left, lost in zip(texts, edited.tolist(), removed, strict=True):
        lines = text.replace("\n", "\n|").split("|")
        assert left == "".join(line for line in lines if line.strip() not in common)
        assert lost == sum(line.strip() in common for line in lines)


def test_the_command(cli, tmp_path):
    records = [
        ("a", "Menu\nRain today", "u"),
        ("b", "Menu\nSun", "u"),
        ("c", "menu rain today", "v"),
    ]
    path = write_lines(
        tmp_path / "a.jsonl", ({"id": i, "text": t, "url": u} for i, t, u in records)
    )

    def printed(*flags):
        return cli("duplicates", path, "--format", "csv", *flags).stdout.split()

    assert printed() == ["id,duplicate_of,similarity", "a,-1,0.0", "b,-1,0.0", "c,0,1.0"]
    assert printed("--pairs") == ["id,original_id,similarity", "c,a,1.0"]
    assert printed("--pairs", "--field", "url") == ["id,original_id,similarity", "b,a,1.0"]
    assert printed("--pairs", "--exact") == ["id,original_id,similarity"]
    assert printed("--lines") == ["line,documents", "Menu,2"]
    assert "1 of 3 documents" in cli("duplicates", path).stderr


def test_texts_that_differ_by_two_letters_collide_no_more_than_by_chance():
    rows = np.full((200_000, 100), ord("a"), np.uint8)
    draw = np.random.default_rng(0)
    for _ in range(2):
        rows[np.arange(len(rows)), draw.integers(100, size=len(rows))] = draw.integers(
            98, 123, len(rows)
        )
    texts = Strings.of_bytes(set(map(bytes, rows)))
    for half in Sketcher(exact=True).sketch(texts).T:  # about 4 pairs are expected in 32 bits
        assert len(texts) - len(set(half.tolist())) < 16
