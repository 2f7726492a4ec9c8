"""Attribution: the Federalist Papers, books held out among novelists, and outsiders.

Each novelist's first book (by file name) is held out, and those with one book are the outsiders.
docs/authorship.md says on which other splits the method's constants were chosen.
"""

import re
from collections import Counter, defaultdict
from functools import partial

import numpy as np
from harness import Benchmark, one_thread_for_peers

import textbits as tb
from textbits.core.strings import Strings
from textbits.corpus.units import split_chunks

WORD = re.compile(r"\w+")


def passages(books: list[str]) -> list[str]:
    """Those of 2,000 words, less the shorter one that ends each book."""
    return [p for book in books for p in split_chunks(Strings.of([book]), 2000)[0].tolist()[:-1]]


def by_hand(known: dict[str, list[str]], disputed: list[str]) -> list[str]:
    """Plain Cosine Delta against the centroids of 2,000-word samples."""
    words = {name: WORD.findall(" ".join(texts).lower()) for name, texts in known.items()}
    terms = [term for term, _ in sum(map(Counter, words.values()), Counter()).most_common(500)]

    def row(sample: list[str]) -> list[float]:
        counts = Counter(sample)
        return [counts[term] / len(sample) for term in terms]

    samples = [
        np.sqrt([row(own[i : i + 2000]) for i in range(0, len(own) - 1999, 2000)])
        for own in words.values()
    ]
    mean, deviation = np.vstack(samples).mean(axis=0), np.vstack(samples).std(axis=0)
    centroids = (np.array([own.mean(axis=0) for own in samples]) - mean) / deviation
    scores = (np.sqrt([row(WORD.findall(text.lower())) for text in disputed]) - mean) / deviation
    cosines = scores @ centroids.T / np.linalg.norm(centroids, axis=1)
    return [list(known)[best] for best in cosines.argmax(axis=1)]


def share(found: list[object], wanted: list[object]) -> float:
    return 100 * float(np.mean([a == b for a, b in zip(found, wanted, strict=True)]))


def federalist(bench: Benchmark) -> None:
    papers = defaultdict(list)
    for record in bench.records("documents/federalist.jsonl.xz"):
        papers[record["author"]].append(record["text"])
    for names in ("Hamilton", "Madison"), ("Hamilton", "Madison", "Jay"):
        found = tb.attribute({name: papers[name] for name in names}, papers["disputed"]).author
        name = f"disputed papers given to Madison, among {len(names)}"
        bench.figure(name, found.count("Madison"), "of 12", at_least=12)
    found = tb.attribute({name: papers[name] for name in ("Hamilton", "Madison")}, papers["Jay"])
    bench.figure("Jay's papers given to neither", found.author.count(None), "of 5", at_least=3)


def novelists(bench: Benchmark, language: str) -> None:
    paths = sorted((bench.data / "novels" / language).glob("*.txt.xz"))
    books = defaultdict(list)
    for path, book in zip(paths, bench.novels(language), strict=True):
        books[path.name.partition("_")[0]].append(book)
    known = {name: own[1:] for name, own in books.items() if len(own) > 1}
    held = [(name, passage) for name in known for passage in passages(books[name][:1])]
    authors, texts = map(list, zip(*held, strict=True))
    found, where = tb.attribute(known, texts), f"{language}, {len(known)} authors"
    bench.figure(f"{where}: passages named", share(found.author, authors), "%", at_least=85)
    bench.figure(f"{where}: nearest is right", share(found.nearest, authors), "%")
    bench.figure(f"{where}: plain Cosine Delta", share(by_hand(known, texts), authors), "%")
    bench.figure(f"{where}: mean confidence", 100 * found.confidence.mean(), "%")
    whole = tb.attribute(known, [books[name][0] for name in known]).author
    bench.figure(f"{where}: whole books named", share(whole, list(known)), "%")
    others = [own[0] for own in books.values() if len(own) == 1]
    for kind, foreign in ("passages", passages(others)), ("books", others):
        refused = share(tb.attribute(known, foreign).author, [None] * len(foreign))
        bench.figure(f"{where}: outsiders' {kind} given to none", refused, "%", at_least=51)
    rival = "re + Counter + NumPy, plain Cosine Delta", partial(by_hand, known, texts), None
    bench.race(f"{where}: attribute", partial(tb.attribute, known, texts, threads=1), rival)


def main() -> None:
    one_thread_for_peers()
    bench = Benchmark(__doc__)
    federalist(bench)
    novelists(bench, "fr")
    novelists(bench, "en")


if __name__ == "__main__":
    main()
