import math
import pickle
from collections import Counter

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import textbits as tb
from textbits.core.sorting import row_order


def as_counter(counts, order):
    return Counter({(g,) if order == 1 else g: n for g, n in counts.most_common(order=order)})


def test_worked_values():
    c = tb.count("abracadabra", "letters", order=2)
    assert c.frequency("a") == 5 / 11
    assert c.frequency("a", "b") == 2 / 10
    assert c.conditional("b", given="a") == 2 / 4
    assert c.information("A") == approx(math.log2(11 / 5))
    assert c.entropy() == approx(2.040373, abs=1e-6)
    assert c.conditional_entropy() == approx(0.6)
    assert c.symbols == list("abcdr")
    assert c.vector() == approx(np.array([5, 2, 1, 1, 2]) / 11)
    assert c.joint_matrix()[0, 1] == 2 / 10
    assert c.transition_matrix().toarray()[0] == approx([0, 0.5, 0.25, 0.25, 0])
    assert c.most_common(3) == [("a", 5), ("b", 2), ("r", 2)]
    assert c.most_common(1, order=2) == [(("a", "b"), 2)]


@given(
    texts=oracles.small_corpus | st.lists(oracles.unicode_text, max_size=5),
    preset=st.sampled_from(["words", "chars"]),
    order=st.integers(1, 10),
    threads=st.integers(1, 3),
    batch=st.sampled_from([1, 20, 1 << 20]),
)
def test_counts_equal_the_oracle(monkeypatch, small_batches, texts, preset, order, threads, batch):
    small_batches(batch)
    monkeypatch.setattr("textbits.counts.counter.SORTED_AT_ONCE", batch)
    monkeypatch.setattr("textbits.counts.counter.FEWEST_DENSE", min(batch, 15))
    tokenizer = tb.Tokenizer(segment=False) if preset == "words" else preset
    counts = tb.count(texts, tokenizer, order, threads=threads)
    documents = [getattr(oracles, preset)(text) for text in texts]
    assert counts.documents == len(texts)
    for n in range(1, order + 1):
        expected = oracles.ngrams(documents, n)
        assert as_counter(counts, n) == expected
        assert all(counts[gram] == expected[gram] for gram in list(expected)[:5])


@pytest.mark.parametrize(("words", "order"), [(3, 4), (3000, 3), (3000, 10), (254, 8)])
def test_many_ngrams(words, order):
    rng = np.random.default_rng(order)
    documents = [[f"w{i}" for i in rng.zipf(1.3, n) % words] for n in rng.integers(0, 300, 100)]
    texts = [" ".join(document) for document in documents]
    counts = tb.count(texts, order=order)
    assert as_counter(counts, order) == oracles.ngrams(documents, order)
    assert as_counter(counts, 2) == oracles.ngrams(documents, 2)
    assert sum(tb.count(texts[i::3], order=order) for i in range(3)) == counts


@pytest.mark.parametrize("letters", [30, 200, 600])
def test_a_tally_loses_nothing_as_the_alphabet_grows(letters):
    rng = np.random.default_rng(letters)
    sizes = (letters // 2, letters, letters)
    documents = [list(map(chr, 0x4E00 + rng.integers(0, size, 130_000))) for size in sizes]
    counts = tb.count(map("".join, documents), "chars", 3, threads=1)
    assert as_counter(counts, 3) == oracles.ngrams(documents, 3)


@given(a=oracles.small_corpus, b=oracles.small_corpus, order=st.integers(1, 4))
def test_a_sum_equals_counting_both(a, b, order):
    assert tb.count(a, "chars", order) + tb.count(b, "chars", order) == tb.count(
        a + b, "chars", order
    )


@pytest.mark.parametrize("widths", [[3], [64, 64], [1, 40, 50, 7]])
def test_row_order_is_lexsort(widths):
    rng = np.random.default_rng(0)
    columns = [rng.choice(rng.integers(0, 1 << w, 9, dtype=np.uint64), 999) for w in widths]
    assert (row_order(np.column_stack(columns), widths) == np.lexsort(columns[::-1])).all()


@given(texts=oracles.small_corpus.filter(any))
def test_stationary_is_the_long_run_average(texts):
    counts = tb.count(texts, "chars", 2)
    matrix = counts.transition_matrix().toarray()
    assert matrix.sum(axis=1) == approx(1)
    lazy = np.linalg.matrix_power((matrix + np.eye(len(matrix))) / 2, 1 << 16)
    assert counts.stationary() == approx(counts.vector() @ lazy, abs=1e-8)


def test_stationary_of_a_large_chain():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.2, 20) % 5000) for _ in range(2000)]
    counts = tb.count(texts, order=2)
    p = counts.stationary()
    assert len(p) > 2000
    assert p @ counts.transition_matrix() == approx(p, abs=1e-12)


@pytest.mark.parametrize("loop", ["ha " * 9, "to fro " * 9999 + "w1", "ha " * 9 + "| ho ho"])
def test_stationary_of_a_large_chain_with_a_loop_is_that_of_the_direct_solution(loop, monkeypatch):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.2, 20) % 400) for _ in range(500)]
    counts = tb.count(texts + [f"w2 {part}" for part in loop.split("|")], order=2)
    direct = counts.stationary()
    monkeypatch.setattr("textbits.measures.chain._LARGEST_DIRECT", 10)
    monkeypatch.setattr(
        "scipy.sparse.linalg.spsolve",
        lambda a, b, _: np.linalg.solve(a.toarray(), b) if len(b) <= 10 else None,
    )
    assert counts.stationary() == approx(direct, abs=1e-9)


def test_stationary_of_a_long_cycle():
    p = tb.count(" ".join(f"w{i % 3000}" for i in range(3001)), order=2).stationary()
    assert p == approx(np.full(3000, 1 / 3000), abs=1e-12)


def test_a_symbol_only_at_the_end_is_followed_by_the_frequency_vector(monkeypatch):
    counts = tb.count("aab", "chars", 2)
    assert counts.transition_matrix().toarray()[1] == approx([2 / 3, 1 / 3])
    assert counts.conditional("a", given="b") == approx(2 / 3)
    monkeypatch.setattr("textbits.counts.counts.MOST_FILLED_CELLS", 1)
    with pytest.raises(tb.TextbitsError, match="fill_ends=False"):
        counts.transition_matrix()
    assert counts.transition_matrix(fill_ends=False).toarray()[1].tolist() == [0, 0]


def test_keys_go_through_the_tokenizer():
    counts = tb.count("The cat, the hat", order=2)
    assert (counts["The"], counts["THE", "Cat"], counts["dog"], counts["!"]) == (2, 1, 0, 0)
    assert counts.information("dog") == math.inf
    assert "cat" in counts


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c["a b"], "2 symbols"),
        (lambda c: c["a", "b", "a"], "order=3"),
        (lambda c: c.conditional("a", given="z"), "never occurs"),
        (lambda c: c + tb.count("a"), "order=2"),
        (lambda c: c + tb.count("a", "chars", 2), "different tokenizers"),
        (lambda c: tb.count([]).entropy(), "no symbols"),
        (lambda c: tb.count("").frequency("a"), "No 1-gram"),
        (lambda c: tb.count("a", order=0), "from 1 to 32"),
        (lambda c: tb.count("a", threads=0), "threads"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(tb.TextbitsError, match=message):
        call(tb.count("a b", order=2))


@pytest.mark.parametrize("texts", [[], [""], ["Les chats dorment", "日本"]])
@pytest.mark.parametrize("order", [1, 3])
def test_saved_counts_are_the_same(tmp_path, texts, order):
    counts = tb.count(texts, tb.Tokenizer(stem="fr", stop_words=["les"]), order)
    counts.save(tmp_path / "counts")
    loaded = tb.load(tmp_path / "counts")
    assert loaded == counts == pickle.loads(pickle.dumps(loaded))
    assert loaded + loaded == counts + counts
    assert repr(loaded) == repr(counts)


@given(
    st.text("ab é'日\ud800", max_size=30), st.sampled_from(["words", "chars"]), st.integers(1, 3)
)
def test_one_short_text_is_counted_as_in_a_list(text, preset, order):
    assert tb.count(text, preset, order) == tb.count([text], preset, order)
