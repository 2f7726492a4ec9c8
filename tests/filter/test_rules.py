import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textbits as tb
from textbits.core.errors import UsageError
from textbits.core.string_ops import character_counts
from textbits.core.strings import Strings
from textbits.jobs.filter.entropy import entropies_of


def column(rows, name):
    return [row[name] for row in rows]


def test_scores_are_the_models_own_and_the_first_failure_is_the_reason(
    source, out, texts, model, scores
):
    summary = tb.filter(
        source, out, language="fra", model=model, max_perplexity=30, min_length=1, max_length=150
    )
    rows, found = scores(out), tb.detect_many(texts)
    assert column(rows, "id") == list(range(len(texts)))
    assert column(rows, "length") == list(map(len, texts))
    assert column(rows, "language") == found.language.tolist()
    assert column(rows, "confidence") == found.confidence.tolist()
    assert column(rows, "perplexity") == tb.load(model).score(texts).perplexity.tolist()
    for row in rows:
        failures = {
            "length": not 1 <= row["length"] <= 150,
            "language": row["language"] != "fr",
            "entropy": row["entropy"] < 2,
            "perplexity": row["perplexity"] > 30,
        }
        assert row["reason"] == next((name for name in failures if failures[name]), "")
        assert row["kept"] == (row["reason"] == "")
    reasons = Counter(column(rows, "reason"))
    assert summary.kept == reasons.pop("")
    assert summary.reasons == reasons
    assert reasons.keys() == {"length", "language", "perplexity"}
    for name, histogram in summary.histograms.items():
        assert (histogram.kept.sum(), histogram.dropped.sum()) == (summary.kept, summary.dropped)
        low, high, kept, dropped = histogram[0]
        assert len(histogram) == 1 or kept + dropped == sum(low <= r[name] < high for r in rows)
    saved = json.loads((out / "summary.json").read_text())
    assert (saved["documents"], saved["reasons"]) == (len(texts), reasons)
    assert f"Kept {summary.kept} of 600" in repr(summary)
    assert "<table" in summary._repr_html_()


def test_a_language_need_only_be_the_likeliest(out, scores):
    texts = ["table", "Je ne sais pas ce que vous voulez dire.", "12:30"]
    found = tb.detect_many(texts)
    assert found.confidence[0] < 0.9 < found.confidence[1]
    wanted = found.language[:2].tolist()
    assert tb.filter(texts, out, language=wanted).reasons == {"language": 1}
    tb.filter(texts, out, language=wanted, min_confidence=0.9)
    assert column(scores(out), "reason") == ["confidence", "", "language"]
    tb.filter(texts, out, language="und")
    assert column(scores(out), "kept") == [False, False, True]


def test_the_entropy_guard_comes_with_any_perplexity_rule(out, french, model, scores):
    texts = [french[0], "Oui.", "." * 60, (french[0] + " ") * 5]
    tb.filter(texts, out, model=model, max_perplexity=1e9)
    assert column(scores(out), "reason") == ["", "", "entropy", "entropy"]
    assert tb.filter(texts, out, model=model, max_perplexity=1e9, min_entropy=0).kept == 4
    assert tb.filter(texts, out, min_length=1).kept == 4


@pytest.mark.parametrize("percentile", [0.1, 7, 33.3, 50, 100])
def test_a_percentile_is_exact_and_among_those_that_pass(source, out, model, scores, percentile):
    rules = {"language": "fr", "model": model, "percentile": percentile}
    summary = tb.filter(source, out, **rules, shard_size=20_000)
    passing = [row for row in scores(out) if row["reason"] in ("", "perplexity")]
    ranked = sorted(column(passing, "perplexity"))
    limit = ranked[math.ceil(len(ranked) * percentile / 100) - 1]
    assert summary.limits["max_perplexity"] == limit
    assert summary.kept == sum(value <= limit for value in ranked)


def test_a_percentile_of_nothing(source, out, model):
    assert tb.filter(source, out, language="ja", model=model, percentile=50).kept == 0


def test_the_ratio_is_in_bits_a_token(out, french, english, scores):
    target, general = (tb.LanguageModel.train(texts) for texts in (french, french + english))
    texts = [f"{french[0]} Zut", f"{english[0]} Gosh"]  # which neither was trained on
    tb.filter(texts, out, target=target, general=general, min_ratio=-1)
    ours, theirs = target.score(texts), general.score(texts)
    assert column(scores(out), "ratio") == ((theirs.bits - ours.bits) / ours.tokens).tolist()
    assert column(scores(out), "reason") == ["", "ratio"]
    with pytest.raises(UsageError, match="one tokenizer"):
        tb.filter(texts, out, target=target, general=tb.LanguageModel.train(english, "chars"))


def test_an_impossible_text_is_dropped(out, french, scores):
    strict = tb.LanguageModel.train(french, smoothing="none")
    tb.filter(["Quelque chose de neuf"], out, model=strict, target=strict, general=strict)
    assert [(r["reason"], r["ratio"], r["perplexity"]) for r in scores(out)] == [
        ("ratio", None, None)
    ]


def test_unknown_characters_betray_a_wrong_decoding(out, french, scores):
    good = next(text for text in french if "é" in text)
    characters = tb.LanguageModel.train(french, "chars")
    tb.filter([good, good.encode().decode("latin-1")], out, model=characters, max_unknown=0)
    assert column(scores(out), "reason") == ["", "unknown"]


def test_a_label(out, french, english, scores):
    texts = french + english
    classifier = tb.Classifier.train(texts, [1] * len(french) + [0] * len(english))
    probabilities = classifier.probabilities(texts)[:, 1]
    least = float(np.median(probabilities[: len(french)]))
    tb.filter(texts, out, classifier=classifier, label="1", min_probability=least)
    assert column(scores(out), "label") == classifier.predict(texts).tolist()
    assert column(scores(out), "probability") == probabilities.tolist()
    assert column(scores(out), "kept") == (probabilities >= least).tolist()
    table = tb.filter(texts, classifier=classifier, label=1)
    assert table.kept.tolist() == (classifier.predict(texts) == 1).tolist()
    assert tb.filter(texts, classifier=classifier, label=1, min_probability=0).kept.all()
    with pytest.raises(UsageError, match="Unknown label"):
        tb.filter(texts, out, classifier=classifier, label="spam")


def test_an_arpa_model(source, out, model, tmp_path, texts, scores):
    tb.load(model).to_arpa(arpa := tmp_path / "model.arpa.gz")
    tb.filter(source, out, model=arpa, max_perplexity=50)
    expected = tb.LanguageModel.from_arpa(arpa).score(texts).perplexity
    assert column(scores(out), "perplexity") == expected.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "no rule"),
        ({"max_perplexity": 100}, "needs `model`"),
        ({"target": "a.tb"}, "needs `general`"),
        ({"language": "fr", "min_confidence": 80}, "at least 0 and of at most 1"),
        ({"min_entropy": math.nan}, "must be a number"),
        ({"min_length": "3"}, "must be a number"),
        ({"min_length": 9, "max_length": 3}, "nothing would be kept"),
        ({"language": "klingon"}, "Unknown language"),
        ({"language": []}, "at least one"),
        ({"model": 3}, "Give a LanguageModel"),
        ({"model": "a.tb", "percentile": 0}, "keep nothing"),
        ({"min_length": 1, "shard_size": 0}, "shard_size"),
        ({"min_length": 1, "client": 8786}, "no cluster|extra"),
    ],
)
def test_a_wrong_call_makes_nothing(source, out, arguments, message):
    with pytest.raises(tb.TextbitsError, match=message):
        tb.filter(source, out, **arguments)
    assert not out.exists()


def plain_entropy(text, saved=0):
    bits = -sum(n * math.log2(n / len(text)) for n in Counter(text).values())
    fresh = 1 - saved / max(len(text.encode()), 1)
    return (fresh * bits + 2 * len(set(text))) / max(len(text), 1)


@given(st.lists(st.text(max_size=40)))
def test_without_repeats_entropy_is_that_of_the_characters(texts):
    lengths, entropies = (f(Strings.of(texts + texts)) for f in (character_counts, entropies_of))
    assert lengths.tolist() == [len(text) for text in texts + texts]
    for text, entropy in zip(texts + texts, entropies, strict=True):
        runs = [text.encode()[i : i + 16] for i in range(len(text.encode()) - 15)]
        if len(set(runs)) == len(runs):
            assert entropy == pytest.approx(plain_entropy(text), abs=1e-9)


@pytest.mark.parametrize("times", [2, 3, 50])
def test_a_repeat_costs_four_bytes(times):
    unit = "".join(random.Random(1).sample("abcdefghijklmnopqrstuvwxyzéж語🙂", 30))
    saved = (times - 1) * len(unit.encode()) - 4
    (entropy,) = entropies_of(Strings.of([unit * times]))
    assert entropy == pytest.approx(plain_entropy(unit * times, saved))
