"""Classification: accuracy beside rivals, speed on one thread, size and memory."""

import json
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Benchmark, command, one_thread_for_peers, peak_memory

import textbits as tb

ACCURACY = {"sms": 99.2, "spamassassin": 99.0, "20news": 88.18, "clinc150": 91.44}
CAUGHT = {"sms": 96.5, "spamassassin": 99.4}
MEGABYTES = {"20news": 8, "clinc150": 3}
LOWER = "abcdefghijklmnopqrstuvwxyz"
BOLD = {ord(c): 0x1D400 + i for i, c in enumerate(LOWER.upper() + LOWER)}
DISGUISES = {
    "bold": lambda text: text.translate(BOLD),
    "small capitals": lambda text: text.translate(
        str.maketrans(LOWER, "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ")
    ),
    "look-alikes": lambda text: text.translate(
        str.maketrans("aceopxyABEHKMOPT", "асеорхуАВЕНКМОРТ")
    ),
    "invisible": lambda text: " ".join(map("\u200b".join, text.split(" "))),
}


class Collection:
    """Training and test texts, with their labels."""

    def __init__(self, bench: Benchmark, name: str) -> None:
        train, test = (bench.records(f"classify/{name}/{p}.jsonl.xz") for p in ("train", "test"))
        self.name = name
        self.texts, self.labels = [r["text"] for r in train], [r["label"] for r in train]
        self.tests, self.answers = [r["text"] for r in test], [r["label"] for r in test]


class Textbits:
    def __init__(self, data: Collection, method: str) -> None:
        self.data, self.method = data, method

    def train(self) -> None:
        self.model = tb.Classifier.train(self.data.texts, self.data.labels, self.method, threads=1)

    def predict(self) -> object:
        return self.model.predict(self.data.tests, threads=1)


class ScikitLearn:
    def __init__(self, data: Collection, *steps: object) -> None:
        from sklearn.pipeline import make_pipeline

        self.data, self.pipeline = data, make_pipeline(*steps)

    def train(self) -> None:
        self.pipeline.fit(self.data.texts, self.data.labels)

    def predict(self) -> object:
        return self.pipeline.predict(self.data.tests)


class FastText:
    """As its tutorial advises: bigrams, 25 epochs, a rate of 1, lower case, punctuation set apart.

    The time to prepare its lines is not counted.
    """

    def __init__(self, data: Collection) -> None:
        self.labels, self.texts, self.tests = data.labels, lines(data.texts), lines(data.tests)

    def train(self) -> None:
        import fasttext

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            pairs = list(zip(self.labels, self.texts, strict=True))
            random.Random(0).shuffle(pairs)  # it learns in the file's order
            path.write_text("".join(f"__label__{a} {b}\n" for a, b in pairs), encoding="utf-8")
            self.model = fasttext.train_supervised(
                str(path), wordNgrams=2, epoch=25, lr=1.0, thread=1, verbose=0
            )

    def predict(self) -> object:
        labels, _ = self.model.predict(self.tests)
        return [best[0].removeprefix("__label__") for best in labels]


def lines(texts: list[str]) -> list[str]:
    return [" ".join(re.findall(r"\w+|[^\w\s]", text.lower())) for text in texts]


def race(bench: Benchmark, ours: Textbits, *peers: tuple[str, object, float, float]) -> None:
    """Each peer comes with its targets for training and for prediction."""
    name = f"{ours.method}, {ours.data.name}"
    trainers = [(peer, rival.train, target) for peer, rival, target, _ in peers]
    bench.race(f"train, {name}", ours.train, *trainers, texts=ours.data.texts)
    if bench.wants(f"predict, {name}"):
        if not bench.wants(f"train, {name}"):
            for work in (ours.train, *(train for _, train, _ in trainers)):
                work()
        predictors = [(peer, rival.predict, target) for peer, rival, _, target in peers]
        bench.race(f"predict, {name}", ours.predict, *predictors, texts=ours.data.tests)
        for peer, rival, *_ in peers:
            right = np.mean(np.array(rival.predict()) == ours.data.answers)
            bench.figure(f"predict, {name}: accuracy of {peer}", 100 * right, "%")


def race_on_one_text(bench: Benchmark, ours: Textbits, rival: FastText) -> None:
    """Each call takes a list of one text."""
    if bench.wants(name := f"1,000 calls on one text, {ours.data.name}"):
        for each in (ours, rival):
            if not hasattr(each, "model"):
                each.train()
        texts = [[text] for text in rival.tests[:1000]]
        theirs = "fastText", lambda: list(map(rival.model.predict, texts)), 1
        bench.race(name, lambda: list(map(ours.model.predict, texts)), theirs)


def compare_speed(bench: Benchmark, data: Collection) -> None:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.svm import LinearSVC

    tfidf = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    svm = "TF-IDF + LinearSVC", ScikitLearn(data, tfidf, LinearSVC()), 2, 8
    ours, fasttext = Textbits(data, "linear"), FastText(data)
    race(bench, ours, svm, ("fastText", fasttext, 2, 2))
    race_on_one_text(bench, ours, fasttext)
    bayes = ScikitLearn(data, CountVectorizer(), MultinomialNB())
    race(bench, Textbits(data, "markov"), ("CountVectorizer + MultinomialNB", bayes, 10, 10))


def measure_accuracy(bench: Benchmark, data: Collection) -> None:
    for method in ("linear", "markov"):
        name = f"accuracy, {method}, {data.name}"
        if not bench.wants(name):
            continue
        classifier = tb.Classifier.train(data.texts, data.labels, method)
        result, default = classifier.evaluate(data.tests, data.answers), method == "linear"
        target = ACCURACY[data.name] if default else None
        bench.figure(name, 100 * result.accuracy, "%", at_least=target)
        if data.name in CAUGHT:
            name = f"spam caught at 1% false positives, {method}, {data.name}"
            target = CAUGHT[data.name] if default else None
            bench.figure(name, 100 * result.caught(0.01), "%", at_least=target)


def measure_deployment(bench: Benchmark, data: Collection) -> None:
    """The default model's size, its doubts, disguises and corrections."""
    if not bench.wants(name := f"deployed, {data.name}"):
        return
    classifier, answers = tb.Classifier.train(data.texts, data.labels), np.array(data.answers)
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(path := Path(folder, "model.tb"))
        size = path.stat().st_size / 1e6
    bench.figure(f"{name}: size", size, "MB", at_most=MEGABYTES.get(data.name))
    if data.name == "clinc150":
        others = [
            record["text"] for record in bench.records("classify/clinc150/out-of-scope.jsonl.xz")
        ]
        for kind, texts, most in (("out of", others, 3), ("in", data.tests, None)):
            sure = 100 * np.mean(classifier.probabilities(texts).max(axis=1) > 0.9)
            bench.figure(f"{name}: over 0.9, {kind} scope", sure, "%", at_most=most)
    if data.name in CAUGHT:
        spam = [text for text, label in zip(data.tests, answers, strict=True) if label == "spam"]
        plain = 100 * np.mean(classifier.predict(spam) == "spam")
        bench.figure(f"{name}: caught, plain", plain, "%")
        for kind, disguise in DISGUISES.items():
            caught = 100 * np.mean(classifier.predict(list(map(disguise, spam))) == "spam")
            bench.figure(f"{name}: caught, {kind}", caught, "%", at_least=plain - 2)
    # The mistakes come first among 1,000 corrections, and other test texts judge the result.
    shuffled = np.random.default_rng(0).permutation(len(answers))
    offered, others = np.split(shuffled, [max(1000, len(answers) // 2)])
    before, times = classifier.predict(data.tests) == answers, []
    for i in offered[before[offered].argsort(kind="stable")[:1000]]:
        start = time.perf_counter()
        classifier.learn(data.tests[i], data.answers[i])
        times.append(time.perf_counter() - start)
    after = classifier.predict(data.tests) == answers
    gain = 100 * (after[others].mean() - before[others].mean())
    bench.figure(f"{name}: one correction, median", 1000 * np.median(times), "ms", at_most=10)
    bench.figure(f"{name}: accuracy gained by 1,000 corrections", gain, "points", at_least=-0.2)


def measure_labels(bench: Benchmark) -> None:
    """Several labels per text, and 20 positives in 10,000."""
    if bench.wants(name := "micro F1, nlupp-banking"):
        data = Collection(bench, "nlupp-banking")
        result = tb.Classifier.train(data.texts, data.labels).evaluate(data.tests, data.answers)
        bench.figure(name, result.micro_f1, at_least=0.89)
    if bench.wants(name := "rare positives"):
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        data, random = Collection(bench, "clinc150"), np.random.default_rng(0)
        texts, labels, found = np.array(data.texts, object), np.array(data.labels), np.zeros((2, 2))
        for label in np.unique(labels)[::10]:
            own, others = (random.permutation(texts[m]) for m in (labels == label, labels != label))
            examples = [*own[:20], *others[:9980]], np.arange(10_000) < 20
            rival = make_pipeline(TfidfVectorizer(), LinearSVC(class_weight="balanced"))
            for row, model in enumerate([tb.Classifier.train(*examples), rival.fit(*examples)]):
                found[row] += [model.predict(list(t)).sum() for t in (own[20:], others[9980:])]
        bench.figure(f"{name}: caught", found[0, 0], at_least=found[1, 0])
        bench.figure(f"{name}: false alarms", found[0, 1])
        bench.figure(f"{name}: false alarms of a balanced LinearSVC", found[1, 1])


def measure_many_classes(bench: Benchmark) -> None:
    """Each text is 20 words of a post, and a class is 20 such texts in a row."""
    if not bench.wants(name := "1,000 classes, 20,000 texts"):
        return
    words = " ".join(Collection(bench, "20news").texts).split()
    texts = (" ".join(words[20 * i : 20 * i + 20]) for i in range(20_000))
    with tempfile.TemporaryDirectory() as folder:
        source, model = Path(folder, "many.jsonl"), Path(folder, "many.tb")
        records = ({"text": text, "label": f"c{i // 20}"} for i, text in enumerate(texts))
        source.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        peak = peak_memory(command("classifier", "train", source, "-o", model))
        bench.figure(f"{name}: peak memory", peak, "MiB", at_most=1e9 / 2**20)
        bench.figure(f"{name}: size", model.stat().st_size / 1e6, "MB", at_most=40)


def main() -> None:
    one_thread_for_peers()
    bench = Benchmark(__doc__)
    for name in ACCURACY:
        data = Collection(bench, name)
        measure_accuracy(bench, data)
        measure_deployment(bench, data)
        compare_speed(bench, data)
    measure_labels(bench)
    measure_many_classes(bench)
    if bench.wants("peak memory"):
        with tempfile.TemporaryDirectory() as folder:
            source = bench.data / "classify/20news/train.jsonl.xz"
            peak = peak_memory(command("classifier", "train", source, "-o", f"{folder}/news.tb"))
        bench.figure("train, 20news, peak memory", peak, "MiB", at_most=1536)


if __name__ == "__main__":
    main()
