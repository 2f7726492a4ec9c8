"""Every public call and command, on text that nothing was tuned on.

  --only calls     the time of each call on one thread, from one sentence to 200 MB, and its growth
  --only commands  the same for each command, on every core and with start-up
  --only rivals    a rival's time over ours on one thread, on 1 MB of each kind and on 200 MB

Add a colon and part of a name for fewer rows, as in `--only calls:Index`. LARGEST_MB sets another
size than 200. The text is this machine's: manual pages, change logs, source code, logs, and its
programs' translated messages. Models are trained on other paragraphs than those that they then
read. On the largest input a rival reads a tenth and its time is multiplied by ten, but in search.
"""

import gettext
import gzip
import os
import random
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import baselines
import calls
from calls import Case
from harness import Benchmark, Work, duration, one_thread_for_peers, renew

from textbits import TextbitsError

MB = 10**6
LARGEST = int(os.environ.get("LARGEST_MB", 200)) * MB
SENTENCE = "The committee will publish its report before the end of the year."
# By default bm25s takes a Chinese clause for one word, and so finds next to nothing.
WORDS_AND_BIGRAMS = r"(?=([\u3400-\u9fff]{2}|[^\W\u3400-\u9fff]{2,}))(?:[^\W\u3400-\u9fff]+|.)"
Prepare = Callable[[Case], Work]


def rivals() -> dict[str, tuple[str, Prepare]]:
    """For each call that has one, what a user would run instead."""
    import eldc
    from duplicates import with_rensa
    from study import describe_by_hand

    def on_texts(function: Callable[[list[str]], object]) -> Prepare:
        return lambda case: partial(function, case.texts)

    def kenlm(case: Case) -> Work:
        score = baselines.kenlm_model(case.arpa()).score
        return lambda: [score(" ".join(words)) for words in baselines.words(case.texts)]

    def bm25s(case: Case, **options: object) -> Work:
        retrieve, k = baselines.bm25_index(case.texts, **options).retrieve, min(10, len(case.texts))
        tokens = partial(baselines.bm25_tokens, case.queries, return_ids=False, **options)
        # It refuses a query that has no token.
        return lambda: retrieve(list(filter(None, tokens())), k=k, n_threads=1, show_progress=False)

    def trained(case: Case) -> Work:
        return partial(baselines.linear_svc, case.texts + case.others[:2], [*case.labels, "a", "b"])

    def predicted(case: Case) -> Work:
        return partial(baselines.linear_svc(case.others, case.other_labels).predict, case.texts)

    eldc.init()
    python, sklearn = "re + Counter", "scikit-learn"
    trigrams = on_texts(lambda texts: baselines.trigrams(baselines.words(texts)))
    return {
        "tokenize": ("re", lambda c: partial(list, baselines.words([c.text]))),
        "count": (python, on_texts(lambda texts: baselines.count(baselines.words(texts)))),
        "tfidf": (sklearn, on_texts(baselines.tfidf)),
        "sklearn.TfidfVectorizer.fit": (sklearn, on_texts(baselines.tfidf)),
        "analyze": (f"{sklearn} + Counter", on_texts(baselines.profile)),
        "describe": (python, lambda c: partial(describe_by_hand, c.file)),
        "compare": (f"{python} + SciPy", lambda c: partial(baselines.divergence, c.a, c.b)),
        "distances": (sklearn, lambda c: partial(baselines.cosine_delta, c.books + c.others[:2])),
        "concordance": ("re", lambda c: partial(baselines.concordance, c.texts, c.term)),
        "collocations": (python, on_texts(baselines.bigrams)),
        "duplicates": ("rensa", on_texts(with_rensa)),
        "detect_many": ("eldc", on_texts(lambda texts: list(map(eldc.detect, texts)))),
        "LanguageModel.train": (f"{python}, counts alone", trigrams),
        "LanguageModel.score": ("re + KenLM", kenlm),
        "Classifier.train": (sklearn, trained),
        "Classifier.predict": (sklearn, predicted),
        "Index.build": ("bm25s", on_texts(baselines.bm25_index)),
        "Index.search_many": ("bm25s", bm25s),
        "Index.search_many, Han bigrams": (
            "bm25s",
            partial(bm25s, token_pattern=WORDS_AND_BIGRAMS),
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


def files(folder: str, pattern: str) -> Iterator[str]:
    for path in sorted(Path(folder).rglob(pattern)):
        if path.is_file() and not path.is_symlink():
            content = (
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            )
            yield content.decode(errors="replace")


def pieces(texts: Iterable[str], separator: str) -> Iterator[str]:
    return (piece for text in texts for piece in text.split(separator) if piece.strip())


def messages(locale: str) -> Iterator[str]:
    for path in sorted(Path("/usr/share/locale").glob(f"{locale}/LC_MESSAGES/*.mo")):
        with path.open("rb") as file, suppress(ValueError, IndexError):  # a malformed header
            catalogue = gettext.GNUTranslations(file)._catalog
            yield from (text for source, text in catalogue.items() if source and text.strip())


def code() -> Iterator[str]:
    return files(sysconfig.get_path("purelib"), "*.py")


def manuals() -> Iterator[str]:
    return files("/usr/share/man", "*.gz")


def kinds() -> dict[str, Iterable[str]]:
    return {
        "manual pages": manuals(),
        "source files": code(),
        "log lines": pieces(files("/var/log", "*.log"), "\n"),
        "Russian messages": messages("ru"),
        "Chinese messages": messages("zh_CN"),
        "single words": (word for text in messages("de") for word in text.split()),
    }


def mixture() -> list[str]:
    """Shuffled paragraphs of all kinds: enough for the largest input, and 5 MB to train on."""
    logs = files("/usr/share/doc", "changelog*.gz")
    sources = [pieces(texts, "\n\n") for texts in (manuals(), logs)] + [messages("[d-z]*")]
    size = LARGEST + 5 * MB
    texts = [text for source in sources for text in first(source, size // 4)]
    texts = first(chain(texts, pieces(code(), "\n\n")), size)
    random.Random(0).shuffle(texts)
    return texts


def cases_by_size(folder: Path) -> dict[str, Case]:
    texts = mixture()
    others = first(texts, 5 * MB)
    if LARGEST < 20 * MB:
        raise SystemExit("LARGEST_MB must be 20 or more, so that a tenth of it is over 1 MB.")
    sizes = {f"{size // MB} MB": size for size in (MB, LARGEST // 10, LARGEST)}
    inputs = {name: first(texts[len(others) :], size) for name, size in sizes.items()}
    cases = {"one sentence": Case([SENTENCE], first(others, 20_000), made(folder, "sentence"))}
    for name, own in inputs.items():
        cases[name] = Case(own, first(others, sizes[name]), made(folder, name))
    return cases


def made(folder: Path, name: str) -> Path:
    (folder / name).mkdir()
    return folder / name


def once(prepare: Prepare, case: Case, clock: Callable[[], float]) -> float:
    renew(case.texts)
    work = prepare(case)
    start = clock()
    result = work()  # held, so that freeing it is not timed
    elapsed = clock() - start
    del result
    return elapsed


def best(prepare: Prepare, case: Case, clock: Callable[[], float]) -> float:
    """Of up to five runs in half a second, after a warm-up."""
    once(prepare, case, clock)
    end, times = time.perf_counter() + 0.5, []
    while not times or (len(times) < 5 and time.perf_counter() < end):
        times.append(once(prepare, case, clock))
    return min(times)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def times_table(bench: Benchmark, names: list[str], prepared: Callable, folder: Path) -> None:
    """Past one sentence a call is timed once, so that nothing that it caches can help it."""
    cases = cases_by_size(folder)
    sentence, *larger = cases.values()
    print_row("", *cases, "growth")
    print_row("---", *["--:"] * (len(cases) + 1))
    for name in names:
        prepare = partial(prepared, name)
        try:
            times = [best(prepare, sentence, bench.clock)]
            times += [once(prepare, case, bench.clock) for case in larger]
        except (TextbitsError, RuntimeError) as error:
            print_row(f"`{name}`", f"refused: {str(error).strip()}")
        else:
            print_row(f"`{name}`", *map(duration, times), f"{times[-1] / times[-2]:.0f}x")
        for case in larger:
            case.tidy()


def rivals_table(bench: Benchmark, part: str, folder: Path) -> None:
    sentence, _, tenth, whole = cases_by_size(folder).values()
    cases = {"one sentence": sentence}
    for name, stream in kinds().items():
        texts = first(stream, 2 * MB)
        cases[name] = Case(texts[::2], texts[1::2], made(folder, name))
    tenth.others = tenth.b = whole.others
    print_row("call", "beside", *cases, f"{LARGEST // MB} MB")
    print_row("---", "---", *["--:"] * (len(cases) + 1))
    for name, (rival, theirs) in rivals().items():
        if part not in name:
            continue
        call = name.partition(",")[0]
        ours, clock = partial(calls.prepared, call), bench.clock
        ratios = [best(theirs, case, clock) / best(ours, case, clock) for case in cases.values()]
        if call == "Index.search_many":
            ratios.append(best(theirs, whole, clock) / best(ours, whole, clock))
        else:
            ratios.append(10 * once(theirs, tenth, clock) / once(ours, whole, clock))
        print_row(f"`{name}`", rival, *(f"{r:.1f}" if r >= 1 else f"**{r:.2g}**" for r in ratios))


def main(folder: Path) -> None:
    bench = Benchmark(__doc__, header=False)
    table, _, part = bench.only.partition(":")
    warnings.simplefilter("ignore")
    if table == "commands":
        names = [name for name in calls.public_commands() if part in name]
        return times_table(bench, names, calls.prepared_command, folder)
    one_thread_for_peers("TEXTBITS_THREADS")
    if table == "calls":
        names = [name for name in calls.public_calls() if part in name]
        return times_table(bench, names, calls.prepared, folder)
    return rivals_table(bench, part, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
