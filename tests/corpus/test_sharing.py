"""Every kind of model answers alike from threads, after a fork, and sent to another process."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

import textbits as tb

TEXTS = ["le chat dort ici", "le chien dort", "the cat sleeps here", "the dog sleeps"] * 5
LABELS = ["fr", "fr", "en", "en"] * 5
KINDS = {
    "Counts": (lambda: tb.count(TEXTS, order=2), lambda m: m.most_common(3, 2)),
    "Index": (lambda: tb.Index.build(TEXTS), lambda m: [hit.id for hit in m.search("chat")]),
    "LanguageModel": (lambda: tb.LanguageModel.train(TEXTS), lambda m: m.perplexity(TEXTS)),
    "Classifier": (lambda: tb.Classifier.train(TEXTS, LABELS), lambda m: list(m.predict(TEXTS))),
    "Detector": (lambda: tb.Detector.builtin(), lambda m: list(m.detect_many(TEXTS).language)),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_works_from_threads_forks_and_workers(kind, tmp_path):
    make, ask = KINDS[kind]
    make().save(tmp_path / "model.tb")
    model = tb.load(tmp_path / "model.tb")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, [model] * 16))
    forking = multiprocessing.get_context("fork")
    here, there = forking.Pipe()
    child = forking.Process(target=lambda: there.send([ask(model), ask(there.recv())]), daemon=True)
    child.start()
    here.send(model)
    assert here.poll(120)
    assert [*answers, *here.recv()] == [ask(model)] * 18
    child.join()
