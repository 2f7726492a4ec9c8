"""Classification: accuracy, speed on one thread, and memory."""

import tempfile
from pathlib import Path

from harness import Benchmark, command, one_thread_for_peers, peak_memory

import textbits as tb

ACCURACY = {"sms": 99.1, "spamassassin": 99.0, "20news": 87.8}
CAUGHT = {"sms": 96.5, "spamassassin": 99.4}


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
    """Bigrams and 25 epochs. It reads a line a text, so line breaks become spaces."""

    def __init__(self, data: Collection) -> None:
        self.data = data

    def train(self) -> None:
        import fasttext

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            pairs = zip(self.data.labels, self.lines(self.data.texts), strict=True)
            path.write_text("".join(f"__label__{a} {b}\n" for a, b in pairs), encoding="utf-8")
            self.model = fasttext.train_supervised(
                str(path), wordNgrams=2, epoch=25, thread=1, verbose=0
            )

    def predict(self) -> object:
        labels, _ = self.model.predict(self.lines(self.data.tests))
        return [best[0].removeprefix("__label__") for best in labels]

    @staticmethod
    def lines(texts: list[str]) -> list[str]:
        return [text.replace("\n", " ") for text in texts]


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


def compare_speed(bench: Benchmark, data: Collection) -> None:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.svm import LinearSVC

    tfidf = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    svm = "TF-IDF + LinearSVC", ScikitLearn(data, tfidf, LinearSVC()), 2, 8
    race(bench, Textbits(data, "linear"), svm, ("fastText", FastText(data), 2, 2))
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


def main() -> None:
    one_thread_for_peers()
    bench = Benchmark(__doc__)
    for name in ACCURACY:
        data = Collection(bench, name)
        measure_accuracy(bench, data)
        compare_speed(bench, data)
    if bench.wants("peak memory"):
        with tempfile.TemporaryDirectory() as folder:
            source = bench.data / "classify/20news/train.jsonl.xz"
            peak = peak_memory(command("classifier", "train", source, "-o", f"{folder}/news.tb"))
        bench.figure("train, 20news, peak memory", peak, "MiB", at_most=1536)


if __name__ == "__main__":
    main()
