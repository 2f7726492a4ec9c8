"""Every public call on text that nothing was tuned on, beside a rival or plain Python.

A cell is the rival's time over ours, on one thread. On the large input, which runs only with
--only large, the rival reads a tenth of the documents and its time is multiplied by ten.
--only commands times the command line beside the same call from Python.
Manual pages and logs are this machine's, and source code is that of the installed packages.
"""

import gzip
import json
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain, cycle
from pathlib import Path

import baselines as rival
from harness import Benchmark, Work, command, duration, one_thread_for_peers, renew, run

import textbits as tb

MB = 10**6
SENTENCE = "The committee will publish its report before the end of the year."


class Case:
    """Some texts, and what the calls need besides: labels, queries and trained models."""

    def __init__(self, texts: list[str], folder: Path) -> None:
        self.texts, self.folder = texts, folder
        self.halves = (texts[: len(texts) // 2] or texts), texts[len(texts) // 2 :]
        self.training = first(texts, 5 * MB) if len(texts) > 1 else [*texts, "Some other words."]

    @staticmethod
    def labels(texts: list[str]) -> list[int]:
        return [2 * i // len(texts) for i in range(len(texts))]

    @cached_property
    def books(self) -> list[str]:
        return [" ".join(self.texts[i % len(self.texts) :: 20]) + f" w{i}" for i in range(20)]

    @cached_property
    def term(self) -> str:
        return tb.count(self.training).most_common(100)[-1][0]

    @cached_property
    def queries(self) -> list[str]:
        return [text[:60] for text in self.texts[:: len(self.texts) // 1000 + 1]]

    @cached_property
    def model(self) -> tb.LanguageModel:
        return tb.LanguageModel.train(self.training, "words")

    @cached_property
    def kenlm(self) -> object:
        self.model.to_arpa(self.folder / "model.arpa")
        return rival.kenlm_model(self.folder / "model.arpa")

    @cached_property
    def classifier(self) -> tb.Classifier:
        return tb.Classifier.train(self.training, self.labels(self.training))

    @cached_property
    def svc(self) -> object:
        return rival.linear_svc(self.training, self.labels(self.training))

    @cached_property
    def index(self) -> tb.Index:
        return tb.Index.build(self.texts)

    @cached_property
    def bm25s(self) -> object:
        return rival.bm25_index(self.texts)

    @cached_property
    def labelled(self) -> tuple[list[str], list[int]]:
        texts = self.texts if len(self.texts) > 1 else self.training
        return texts, self.labels(texts)


def calls() -> dict[str, tuple[str, Callable[[Case], object], Callable[[Case], object]]]:
    """Each call's rival, our side and theirs."""
    import eldc

    from textbits.sklearn import TfidfVectorizer

    eldc.init()
    python, sklearn = "re + Counter", "scikit-learn"
    return {
        "tokenize": (
            "re",
            lambda c: sum(len(tb.tokenize(text)) for text in c.texts),
            lambda c: sum(map(len, rival.words(c.texts))),
        ),
        "count": (python, lambda c: tb.count(c.texts), lambda c: rival.count(rival.words(c.texts))),
        "count, order 3": (
            python,
            lambda c: tb.count(c.texts, order=3),
            lambda c: rival.trigrams(rival.words(c.texts)),
        ),
        "tfidf": (sklearn, lambda c: tb.tfidf(c.texts).matrix, lambda c: rival.tfidf(c.texts)),
        "TfidfVectorizer": (
            sklearn,
            lambda c: TfidfVectorizer().fit_transform(c.texts),
            lambda c: rival.tfidf(c.texts),
        ),
        "analyze": (
            sklearn + " + Counter",
            lambda c: tb.analyze(c.texts),
            lambda c: rival.profile(c.texts),
        ),
        "compare": (
            "Counter + SciPy, no baseline",
            lambda c: tb.compare(*c.halves),
            lambda c: rival.divergence(*c.halves),
        ),
        "distances": (
            sklearn,
            lambda c: tb.distances(c.books),
            lambda c: rival.cosine_delta(c.books),
        ),
        "concordance": (
            "re",
            lambda c: tb.concordance(c.texts, c.term),
            lambda c: rival.concordance(c.texts, c.term),
        ),
        "collocations": (
            python,
            lambda c: tb.collocations(c.texts),
            lambda c: rival.bigrams(c.texts),
        ),
        "detect_many": (
            "eldc",
            lambda c: tb.detect_many(c.texts),
            lambda c: list(map(eldc.detect, c.texts)),
        ),
        "LanguageModel.train": (
            python + ", counts alone",
            lambda c: tb.LanguageModel.train(c.texts, "words"),
            lambda c: rival.trigrams(rival.words(c.texts)),
        ),
        "LanguageModel.score": (
            "re + KenLM",
            lambda c: c.model.score(c.texts),
            lambda c: [c.kenlm.score(" ".join(words)) for words in rival.words(c.texts)],
        ),
        "Classifier.train": (
            sklearn,
            lambda c: tb.Classifier.train(*c.labelled),
            lambda c: rival.linear_svc(*c.labelled),
        ),
        "Classifier.predict": (
            sklearn,
            lambda c: c.classifier.predict(c.texts),
            lambda c: c.svc.predict(c.texts),
        ),
        "Index.build": (
            "bm25s",
            lambda c: tb.Index.build(c.texts),
            lambda c: rival.bm25_index(c.texts),
        ),
        "Index.search_many": (
            "bm25s",
            lambda c: c.index.search_many(c.queries, k=1),
            lambda c: c.bm25s.retrieve(
                rival.bm25_tokens(c.queries), k=1, n_threads=1, show_progress=False
            ),
        ),
    }


def first(texts: Iterable[str], size: int) -> list[str]:
    """The first texts that hold `size` bytes."""
    taken = []
    for text in texts:
        if size <= 0:
            break
        taken.append(text)
        size -= len(text.encode())
    return taken


def files(folder: Path, pattern: str) -> Iterable[str]:
    for path in sorted(folder.rglob(pattern)):
        if path.is_file() and not path.is_symlink():
            content = path.read_bytes()
            yield (gzip.decompress(content) if path.suffix == ".gz" else content).decode(
                errors="replace"
            )


def lines(texts: Iterable[str]) -> Iterable[str]:
    return (line for text in texts for line in text.splitlines() if line.strip())


def code() -> Iterable[str]:
    return files(Path(sysconfig.get_path("purelib")), "*.py")


def manuals() -> Iterable[str]:
    return files(Path("/usr/share/man"), "*.gz")


def small_inputs(bench: Benchmark) -> dict[str, list[str]]:
    english = bench.novels("en")
    return {
        "one sentence": [SENTENCE],
        "manual pages": first(manuals(), MB),
        "log lines": first(lines(files(Path("/var/log"), "*.log")), MB),
        "source files": first(code(), MB),
        "Russian lines": first(lines(bench.novels("ru")), MB),
        "Chinese lines": first(lines(bench.novels("zh")), MB),
        "single words": first(english[0].split(), MB // 2),
        "two books": [english[1][: MB // 2], english[7][: MB // 2]],
    }


def large_input(bench: Benchmark) -> list[str]:
    """200 MB of the same kinds, cut at blank lines."""
    novels = lines(book for name in ("ru", "zh", "en") for book in bench.novels(name))
    paragraphs = (
        p for text in chain(first(manuals(), 90 * MB), code()) for p in text.split("\n\n")
    )
    return first(cycle(chain(novels, paragraphs)), 200 * MB)


def seconds(work: Callable[[Case], object], case: Case, budget: float = 0.15) -> float:
    """The best of several runs, after one that also builds what the call needs."""
    work(case)
    best, end = float("inf"), time.perf_counter() + budget
    while best == float("inf") or time.perf_counter() < end:
        renew(case.texts)
        best = min(best, once(partial(work, case)))
    return best


def once(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio(value: float) -> str:
    return f"{value:.1f}" if value >= 1 else f"**{value:.2g}**"


def small_table(bench: Benchmark, folder: Path) -> None:
    cases = {name: Case(texts, folder) for name, texts in small_inputs(bench).items() if texts}
    print_row("call", "beside", *cases, "our time, one sentence")
    print_row("---", "---", *["--:"] * (len(cases) + 1))
    for name, (peer, ours, theirs) in calls().items():
        if bench.wants(name):
            times = [[seconds(f, c) for f in (ours, theirs)] for c in cases.values()]
            cells = (ratio(other / mine) for mine, other in times)
            print_row(f"`{name}`", peer, *cells, duration(times[0][0]))


def large_table(bench: Benchmark, folder: Path) -> None:
    texts = large_input(bench)
    warm, whole, tenth = Case(texts[::2000], folder), Case(texts, folder), Case(texts[::10], folder)
    print_row("call", "beside", "our time, 200 MB", "ratio")
    print_row("---", "---", "--:", "--:")
    for name, (peer, ours, theirs) in calls().items():
        ours(warm), theirs(warm)
        # What a call needs is built before the clock starts; a search is timed on a whole index.
        needs = {"distances": "books", "concordance": "term", "LanguageModel.score": "kenlm"}
        for case in (whole, tenth):
            getattr(case, needs.get(name, "texts"))
        if name == "Classifier.predict":
            whole.classifier, tenth.svc  # noqa: B018
        if name == "Index.search_many":
            mine, other = seconds(ours, whole), seconds(theirs, whole)
        else:
            renew(whole.texts), renew(tenth.texts)
            mine, other = once(partial(ours, whole)), 10 * once(partial(theirs, tenth))
        print_row(f"`{name}`", peer, duration(mine), ratio(other / mine))


def command_table(bench: Benchmark, folder: Path) -> None:
    texts = large_input(bench)
    inputs = {
        "one sentence": [SENTENCE, "Other words.", "More."],
        "1 MB": texts[::200],
        "200 MB": texts,
    }
    model, classifier, index = (folder / name for name in ("model", "classifier", "index"))
    times: dict[str, list[str]] = {}
    for name, documents in [("warm-up", texts[::200]), *inputs.items()]:
        path = folder / "texts.jsonl"
        rows = zip(documents, Case.labels(documents), strict=True)
        path.write_text("".join(json.dumps({"text": t, "label": n}) + "\n" for t, n in rows))
        for label, arguments in {
            "count": [path],
            "keywords": [path, "--corpus"],
            "analyze": [path],
            "compare": [path, path],
            "concordance": ["report", path],
            "collocations": [path],
            "detect": [path],
            "lm train": [path, "-o", model],
            "lm score": [model, path],
            "classifier train": [path, "-o", classifier],
            "classifier predict": [classifier, path],
            "index": [path, "-o", index],
            "search": [index, "annual report"],
            "filter": [path, "-o", folder / name, "--language", "en"],
        }.items():
            call = command(*label.split(), *arguments)
            times.setdefault(label, []).append(duration(once(partial(run, call))))
    print_row("command", *inputs)
    print_row("---", *["--:"] * len(inputs))
    for label, cells in times.items():
        print_row(f"`{label}`", *cells[1:])


def main() -> None:
    bench = Benchmark(__doc__, header=False)
    if bench.only != "commands":
        one_thread_for_peers("TEXTBITS_THREADS")
    warnings.simplefilter("ignore")
    table = {"large": large_table, "commands": command_table}.get(bench.only, small_table)
    with tempfile.TemporaryDirectory() as folder:
        table(bench, Path(folder))


if __name__ == "__main__":
    main()
