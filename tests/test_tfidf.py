import json
import math

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import textbits as tb

COURSE = ["le chat dort", "le chien dort", "le chat voit le chien", "le soir"]


def test_worked_values():
    w = tb.tfidf(COURSE)
    assert [w.information(term) for term in ("Le", "chat", "soir", "x")] == [0, 1, 2, math.inf]
    assert w.entropy() == approx(10 / 13)
    assert [w.entropy(document=d) for d in range(4)] == approx([2 / 3, 2 / 3, 0.8, 1])
    assert (w.frequency("le"), w.frequency("le", document=2)) == (5 / 13, 2 / 5)
    assert (w.document_frequency("chat"), w.contribution("chat")) == (0.5, 2 / 13)
    assert (w.contribution("voit", document=2), w.contribution("x")) == (0.4, 0)
    assert w.keywords(2) == [("voit", 0.4), ("chat", 0.2), ("chien", 0.2)]
    assert w.keywords(k=1) == [("chat", 2 / 13)]


@given(
    texts=oracles.small_corpus | st.lists(oracles.unicode_text, max_size=6),
    threads=st.integers(1, 3),
    batch=st.sampled_from([1, 20, 1 << 20]),
)
def test_the_matrix_follows_the_formula(small_batches, texts, threads, batch):
    small_batches(batch)
    documents = [oracles.words(text) for text in texts]
    terms = sorted({term for document in documents for term in document})
    idf = {t: -math.log2(sum(t in d for d in documents) / len(documents)) for t in terms}
    expected = [[d.count(t) / max(len(d), 1) * idf[t] for t in terms] for d in documents]
    w = tb.tfidf(texts, threads=threads)
    assert w.terms == terms
    assert w.matrix.toarray() == approx(np.reshape(expected, (len(texts), len(terms))))
    w.matrix.sort_indices()
    listed = [(d, *pair) for d in range(len(texts)) for pair in w.keywords(d, 2)]
    assert list(w.keyword_table(2).rows()) == listed


def test_keywords_are_ranked_some_documents_at_a_time():
    words = np.random.default_rng(0).zipf(1.3, (900, 150)) % 5000
    w = tb.tfidf([" ".join(f"w{n}" for n in row[: 4 * i]) for i, row in enumerate(words)])
    assert w.matrix.nnz > 1 << 15
    listed = [(d, *pair) for d in range(len(words)) for pair in w.keywords(d, 7)]
    assert list(w.keyword_table(7).rows()) == listed


def test_an_empty_document_counts_and_weighs_nothing():
    w = tb.tfidf(["a", ""])
    assert (w.information("a"), w.entropy(document=1), w.keywords(1)) == (1, 0, [])
    with pytest.raises(tb.TextbitsError, match="from 0 to 1"):
        w.keywords(2)


def test_the_command(cli):
    texts = [flag for text in COURSE for flag in ("--text", text)]
    rows = json.loads(cli("keywords", *texts, "--top", 1, "--format", "json").stdout)
    assert [row["term"] for row in rows] == ["chat", "chien", "voit", "soir"]
    assert "every IDF is 0" in cli("keywords", "--text", "seul").stderr
