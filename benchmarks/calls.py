"""Every public call and command, listed from the code, with what each is to be timed on.

A required parameter gets the attribute of `Case` that has its name, and a method runs on the one
that has its class's. `SPECIAL` and `COMMAND_LINES` hold the rest. A test makes each call, so a new
one cannot be left out.
"""

import inspect
import json
import shlex
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import count
from operator import attrgetter
from pathlib import Path
from types import FunctionType

from harness import Work, command

import textbits as tb
from textbits.cli.app import all_commands


class Case:
    """Some texts, and what calls need besides. Models are trained on `others`, never on `texts`."""

    def __init__(self, texts: list[str], others: list[str], folder: Path) -> None:
        self.texts = self.a = texts
        self.others = self.b = others
        self.labels, self.other_labels = halves(texts), halves(others)
        self.language, self.tokenizer = "fr", tb.Tokenizer()
        self.name, self.field, self.document, self.size = "label", "part", 0, 10**5
        self.folder, self._serial = folder, count()

    @property
    def path(self) -> Path:
        return self.folder / f"output-{next(self._serial)}"

    def saved(self, model: object) -> Path:
        model.save(path := self.path)
        return path

    def tidy(self) -> None:
        """Delete what calls wrote."""
        for path in self.folder.glob("output-*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def written(self, name: str, texts: list[str]) -> Path:
        with (path := self.folder / name).open("w", encoding="utf-8") as file:
            for row, (text, label) in enumerate(zip(texts, halves(texts), strict=True)):
                record = {"id": f"{name[0]}{row}", "text": text, "label": label, "part": row % 20}
                file.write(json.dumps(record, ensure_ascii=False) + "\n")
        return path

    text = cached_property(lambda self: "\n\n".join(self.texts))
    data = cached_property(lambda self: f"Subject: Notes\n\n{self.text}".encode())
    documents = cached_property(lambda self: [text.split() for text in self.texts])
    books = cached_property(lambda self: parts(self.texts, 20))
    groups = cached_property(lambda self: dict(enumerate(self.books)))
    known = cached_property(lambda self: {n: parts(self.others[n::2], 4) for n in range(2)})
    term = cached_property(lambda self: commonest_words(self.texts[:1000])[-1])
    terms = cached_property(lambda self: commonest_words(self.texts[:1000])[-3:])
    query = cached_property(lambda self: self.others[0][:60])
    queries = cached_property(
        lambda self: [t[:60] for t in self.others[:: len(self.others) // 1000 + 1]]
    )
    file = cached_property(lambda self: self.written("texts.jsonl", self.texts))
    other_file = cached_property(lambda self: self.written("others.jsonl", self.others))
    corpus = cached_property(lambda self: tb.read(self.file))
    memorycorpus = cached_property(lambda self: tb.MemoryCorpus(self.corpus))
    table = cached_property(lambda self: tb.describe(self.texts))
    counts = cached_property(lambda self: tb.count(self.texts, order=2))
    p = m = property(lambda self: self.counts)
    q = p1 = property(lambda self: self.other_counts)
    p2 = cached_property(lambda self: tb.count(self.others[::2]))
    other_counts = cached_property(lambda self: tb.count(self.others))
    tfidf = cached_property(lambda self: tb.tfidf(self.texts))
    profile = cached_property(lambda self: tb.analyze(self.texts))
    source = cached_property(lambda self: self.profile)
    comparison = cached_property(lambda self: tb.compare(self.texts, self.others))
    result = cached_property(lambda self: tb.distances(self.books + parts(self.others, 2)))
    languagemodel = cached_property(lambda self: tb.LanguageModel.train(self.others, "words"))
    classifier = cached_property(lambda self: tb.Classifier.train(self.others, self.other_labels))
    detector = cached_property(lambda self: tb.Detector.train(self.samples))
    samples = cached_property(lambda self: {"aa": self.others[::2], "bb": self.others[1::2]})
    index = cached_property(lambda self: tb.Index.build(self.texts, keep_texts=True))
    hit = cached_property(lambda self: self.index.search(self.term)[0])
    id = cached_property(lambda self: self.hit.id)

    def copy(self, name: str) -> object:
        """An object for a call to change."""
        return tb.load(self.saved(getattr(self, name)))

    def learned(self) -> tb.Classifier:
        (classifier := self.copy("classifier")).learn(self.texts, self.labels)
        return classifier

    def arpa(self) -> Path:
        self.languagemodel.to_arpa(path := self.path)
        return path


def halves(texts: list[str]) -> list[str]:
    return ["ab"[2 * row // len(texts)] for row in range(len(texts))]


def parts(texts: list[str], n: int) -> list[str]:
    return ["\n\n".join(texts[i::n]) for i in range(min(n, len(texts)))]


def commonest_words(texts: list[str]) -> list[str]:
    return [word for word, _ in tb.count(texts).most_common(100) if word.isalpha()]


def _then_search(change: Callable[..., object], case: Case, *arguments: object) -> Work:
    """An index may put off its work until the next search."""
    index = case.copy("index")
    return lambda: (change(index, *arguments), index.search(case.term))


def _fitted(name: str, method: str, case: Case) -> Work:
    estimator = getattr(tb.sklearn, name)()
    if method == "fit":
        return partial(estimator.fit, case.texts + case.others[:2], [*case.labels, "a", "b"])
    return partial(getattr(estimator.fit(case.others, case.other_labels), method), case.texts)


SPECIAL: dict[str, Callable[[Case], Work]] = {
    "load": lambda c: partial(tb.load, c.saved(c.index)),
    "read": lambda c: partial(list, tb.read(c.file)),
    "locked": lambda c: partial(tb.locked, c.file),
    "zipf_entropy": lambda c: partial(tb.zipf_entropy, len(c.counts)),
    "log_likelihood_ratio": lambda c: partial(tb.log_likelihood_ratio, c.m, c.p1, c.p2, 1),
    "tfidf": lambda c: lambda: tb.tfidf(c.texts).matrix,
    "trends": lambda c: partial(tb.trends, c.corpus, c.terms, by="part"),
    "keyness": lambda c: partial(tb.keyness, c.known | {2: c.texts}, k=20),
    "attribute": lambda c: partial(tb.attribute, c.known, c.books),
    "distances": lambda c: partial(tb.distances, c.books + parts(c.others, 2)),
    "concordance": lambda c: partial(tb.concordance, c.texts, c.term),
    "filter": lambda c: partial(tb.filter, c.corpus, c.path, language="en", rules="fineweb"),
    "Table.concatenate": lambda c: partial(tb.Table.concatenate, [c.table, c.table]),
    "Table.take": lambda c: partial(c.table.take, c.table.words > 10),
    "Table.sort": lambda c: partial(c.table.sort, "words"),
    "Corpus.where": lambda c: partial(list, c.corpus.where("part < 10")),
    "MemoryCorpus": lambda c: partial(tb.MemoryCorpus, c.corpus),
    "MemoryCorpus.where": lambda c: partial(c.memorycorpus.where, "part < 10"),
    "MemoryCorpus.take": lambda c: partial(c.memorycorpus.take, range(0, len(c.texts), 2)),
    "MemoryCorpus.without": lambda c: partial(c.memorycorpus.without, c.memorycorpus.take([0])),
    "Counts.frequency": lambda c: partial(c.counts.frequency, c.term),
    "Counts.information": lambda c: partial(c.counts.information, c.term),
    "Counts.conditional": lambda c: partial(c.counts.conditional, c.term, c.terms[0]),
    "Counts.transition_matrix": lambda c: partial(c.counts.transition_matrix, fill_ends=False),
    "Counts.up_to": lambda c: partial(c.counts.up_to, 1),
    "LanguageModel.train": lambda c: partial(tb.LanguageModel.train, c.texts, "words"),
    "LanguageModel.from_arpa": lambda c: partial(tb.LanguageModel.from_arpa, c.arpa()),
    "Classifier.train": lambda c: partial(
        tb.Classifier.train, c.texts + c.others[:2], [*c.labels, "a", "b"]
    ),
    "Classifier.learn": lambda c: partial(c.copy("classifier").learn, c.texts, c.labels),
    "Classifier.unlearn": lambda c: partial(c.learned().unlearn, c.texts, c.labels),
    "Detector.train": lambda c: partial(tb.Detector.train, {"aa": c.texts, "bb": c.others}),
    "Detector.resolve": lambda c: partial(c.detector.resolve, ["aa"]),
    "Index.add": lambda c: _then_search(tb.Index.add, c, c.texts),
    "Index.upsert": lambda c: _then_search(tb.Index.upsert, c, c.texts, c.index.ids),
    "Index.remove": lambda c: _then_search(tb.Index.remove, c, c.index.ids[::2]),
    "plot.attribution": lambda c: partial(
        tb.plot.attribution, tb.attribute(c.known, [c.others[0] * 20 + c.books[0]], window=100)
    ),
    "plot.subjects": lambda c: partial(tb.plot.subjects, tb.analyze(c.texts + c.others)),
    "plot.entropy_by_order": lambda c: partial(
        tb.plot.entropy_by_order, tb.analyze(c.texts + c.others)
    ),
    "plot.report": lambda c: partial(tb.plot.report, c.profile),
    "plot.trends": lambda c: partial(tb.plot.trends, tb.trends(c.corpus, c.terms, by="part")),
    **{
        f"sklearn.{name}.{method}": partial(_fitted, name, method)
        for name in tb.sklearn.__all__
        for method in ("fit", "predict" if "Classifier" in name else "transform")
    },
}

COMMAND_LINES = {
    "add": "{index} {others}",
    "attribute": "{others} --by label --disputed {book}",
    "classifier evaluate": "{classifier} {texts}",
    "classifier explain": "{classifier} {book}",
    "classifier features": "{classifier}",
    "classifier learn": "{classifier} {texts} --label a",
    "classifier predict": "{classifier} {texts}",
    "classifier tag": "{classifier}",
    "classifier train": "{texts} {others} -o {path}",
    "classifier unlearn": "{learned} {texts} --label a",
    "compare": "{texts} {others}",
    "compile": "",
    "concordance": "{term} {texts}",
    "distances": "{texts} {others} --by part",
    "explore": "{texts} --port 0 --no-browser",
    "filter": "{texts} -o {path} --language en --rules fineweb",
    "index": "{texts} -o {path}",
    "keyness": "{texts} {others} --by label",
    "lm export": "{model} -o {path}",
    "lm generate": "{model}",
    "lm import": "{arpa} -o {path}",
    "lm score": "{model} {texts}",
    "lm train": "{texts} -o {path}",
    "overlap": "{texts} {others}",
    "remove": "{index} 0",
    "search": "{index} {term}",
    "trends": "{term} {texts} --by part",
}


def public_calls() -> Iterator[str]:
    """Each function, method and property of the reference, each plot and each estimator."""
    for name in tb.__all__:
        value = getattr(tb, name)
        if not inspect.isclass(value) or name in SPECIAL:
            yield name
        for member, found in vars(value).items() if inspect.isclass(value) else ():
            is_call = isinstance(found, property | cached_property | classmethod | FunctionType)
            is_private = ":meta private:" in (inspect.getdoc(getattr(value, member, None)) or "")
            if is_call and not is_private and not member.startswith("_"):
                yield f"{name}.{member}"
    yield from (f"plot.{name}" for name in tb.plot.__all__)
    yield from (name for name in SPECIAL if name.startswith("sklearn."))


def prepared(name: str, case: Case) -> Work:
    """One call, with all that it needs built beforehand."""
    if name in SPECIAL:
        return partial(_finished, SPECIAL[name](case))
    owner, _, member = name.rpartition(".")
    function = attrgetter(name)(tb)
    if owner not in ("", "plot") and not inspect.ismethod(function):
        instance = getattr(case, owner.lower())
        if not inspect.isfunction(function):
            return partial(getattr, instance, member)
        function = getattr(instance, member)
    required = [
        getattr(case, p.name)
        for p in inspect.signature(function).parameters.values()
        if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD
    ]
    return partial(_finished, partial(function, *required))


def _finished(work: Work) -> object:
    result = work()
    if isinstance(result, Iterator):
        deque(result, maxlen=0)
    elif isinstance(result, AbstractContextManager):
        with result:
            pass
    elif hasattr(result, "figure"):
        import matplotlib.pyplot as plt

        result.figure.canvas.draw()
        plt.close(result.figure)
    return result


def public_commands() -> list[str]:
    return list(all_commands())


def prepared_command(name: str, case: Case) -> Work:
    """One command, which by default takes the texts alone."""

    def learned() -> Path:
        (classifier := case.copy("classifier")).learn(case.texts, ["a"] * len(case.texts))
        return case.saved(classifier)

    def book() -> Path:
        (path := case.path.with_suffix(".txt")).write_text(case.text, "utf-8")
        return path

    def index() -> Path:
        return case.saved(
            tb.Index.build(case.corpus if name == "add" else case.texts, keep_texts=True)
        )

    needs = {
        "{texts}": lambda: case.file,
        "{others}": lambda: case.other_file,
        "{term}": lambda: case.term,
        "{path}": lambda: case.path,
        "{model}": lambda: case.saved(case.languagemodel),
        "{classifier}": lambda: case.saved(case.classifier),
        "{arpa}": case.arpa,
        "{index}": index,
        "{learned}": learned,
        "{book}": book,
    }
    words = shlex.split(COMMAND_LINES.get(name, "{texts}"))
    call = command(*name.split(), *(needs[word]() if word in needs else word for word in words))
    if name == "explore":
        return partial(_until_first_line, call)
    piped = case.data if name == "classifier tag" else b""
    return partial(_run, call, piped)


def _run(call: list[str], piped: bytes) -> None:
    done = subprocess.run(call, input=piped, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise RuntimeError(done.stderr.decode())


def _until_first_line(call: list[str]) -> None:
    """The explorer's address. `explorer.py` times its views."""
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        server.stdout.readline()
        server.terminate()
