import numpy as np
import pytest
from classifier_data import HAM, LABELS, SPAM, TEXTS, topics

import textbits as tb
from textbits.models.classifier import corrections
from textbits.models.classifier.weights import Weights


@pytest.mark.parametrize(
    "options", [{}, {"order": 1}, {"order": 3, "tokenizer": "chars"}, {"open_set": True}], ids=str
)
@pytest.mark.parametrize("text", [SPAM[0], HAM[1], "quite unheard", "щщ", "cash " * 400])
def test_a_corrected_text_is_judged_as_told_and_can_be_moved_back(options, text):
    classifier = tb.Classifier.train(TEXTS, LABELS, **options)
    before = classifier.scores(TEXTS)
    for label in ("ham", "spam", "ham"):
        assert classifier.learn(text, label).predict(text, min_probability=0.9).tolist() == [label]
    assert np.array_equal(classifier.unlearn(text, "ham").scores(TEXTS), before)


def test_many_corrections_hold_and_do_not_erode_the_rest():
    classifier, (tests, answers) = tb.Classifier.train(*topics(1500)), topics(1500, seed=1)
    before = classifier.evaluate(tests, answers).accuracy
    texts, labels = topics(300, seed=2)
    classifier.learn(texts[:200], labels[:200])
    for text, label in zip(texts[200:], labels[200:], strict=True):
        classifier.learn(text, label)
    assert classifier.evaluate(texts, labels).accuracy > 0.97
    assert classifier.evaluate(tests, answers).accuracy > before - 0.01


def test_corrections_are_saved_explained_and_taken_back(tmp_path):
    path, tests = tmp_path / "a.tb", [*TEXTS, "your zebra is waiting", "a quokka"]
    only = tb.Classifier.train(TEXTS, LABELS).learn("quokka for lunch", "spam")
    both = tb.Classifier.train(TEXTS, LABELS).learn("quokka for lunch", "spam")
    both.learn("zebra prize", "ham").save(path)
    loaded = tb.load(path)
    assert np.array_equal(loaded.probabilities(tests), both.probabilities(tests))
    why = loaded.explain("zebra prize")
    assert (why.label, why.bits[0] > 1) == ("ham", True)
    assert why.prior == pytest.approx(loaded.explain("see you").prior, abs=1e-5)
    loaded.unlearn("zebra prize", "ham").save(path)
    assert loaded.scores(tests) == pytest.approx(only.scores(tests), abs=1e-5)
    assert b"zebra" not in path.read_bytes()


@pytest.mark.parametrize(("text", "label"), [(HAM[0], "ham"), ("lottery", "ham")])
def test_only_a_correction_can_be_unlearned(text, label):
    classifier = tb.Classifier.train(TEXTS, LABELS).learn("lottery", "spam")
    with pytest.raises(tb.TextbitsError, match="not learned"):
        classifier.unlearn(text, label)


def test_a_correction_may_bring_a_new_class(tmp_path):
    classifier = tb.Classifier.train(TEXTS, LABELS).learn("zebra prize", "ham")
    classifier.learn("the budget meeting", "office", new_class=True).save(tmp_path / "a.tb")
    loaded = tb.load(tmp_path / "a.tb")
    assert loaded.predict([*TEXTS, "zebra prize", "budget meeting"]).tolist() == [
        *LABELS,
        "ham",
        "office",
    ]
    assert loaded.features("spam", 1).feature == ["prize"]


@pytest.mark.parametrize("label", [0, 1])
def test_a_correction_clears_the_threshold(label):
    classifier = tb.Classifier.train(*topics(400, 2), false_positive_rate=0.01)
    texts = topics(20, 2, seed=1)[0]
    assert set(classifier.learn(texts, [label] * 20).predict(texts)) == {label}


def test_markov_moves_a_text_in_one_step():
    moved = tb.Classifier.train(TEXTS, LABELS, "markov").learn(SPAM[0], "ham", instead_of="spam")
    fresh = tb.Classifier.train(TEXTS, ["ham", *LABELS[1:]], "markov")
    assert np.array_equal(moved.scores(TEXTS), fresh.scores(TEXTS))


def test_many_corrections_are_the_same_however_often_the_weights_are_rebuilt(monkeypatch):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.zipf(1.3, 12) % 3000) for _ in range(600)]
    labels = rng.choice(list("abc"), len(texts)).tolist()

    def corrected():
        return tb.Classifier.train(texts[:200], labels[:200]).learn(texts[200:], labels[200:])

    at_once = corrected()
    monkeypatch.setattr(corrections, "_runs", lambda _, texts: corrections._parts(texts))
    assert at_once.scores(texts) == pytest.approx(corrected().scores(texts), abs=0.02)
    assert np.mean(at_once.predict(texts[200:]) == labels[200:]) > 0.99


def test_unlearn_takes_back_a_text_that_was_learned_under_two_labels():
    classifier = tb.Classifier.train(["win cash", "see you"], ["spam", "ham"])
    before = classifier.scores("cash for you")
    twice = ["cash for you", "cash for you"], ["spam", "ham"]
    assert (classifier.learn(*twice).unlearn(*twice).scores("cash for you") == before).all()


def test_rounding_leaves_no_weight_that_was_taken_back():
    weights = Weights.sparse(np.zeros(1), np.zeros(1, int), np.zeros(0, int), np.zeros(0))
    level = corrections._Level(None, np.array([0]), np.array([1.0]))
    for step in (0.001, 9.7, -9.7, -0.001):
        weights = corrections._merged(weights, level, np.array([[step]]), 1)
    assert not len(weights.values)
