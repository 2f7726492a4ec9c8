"""A corpus study's measures beside plain Python, `analyze` beside `count`, and false alarms."""

import json
import math
import re
import tempfile
from collections import Counter, defaultdict
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from harness import Benchmark, command, run

import textbits as tb

WORD = re.compile(r"\w+")
SENTENCE_END = re.compile(r"[.!?…]+\s")
TERMS = ["gare", "train*", "mer|océan"]
NODE = "mer"


def mattr(words: list[str], window: int = 100) -> float:
    """With a sliding Counter, which is several times as quick as a set for each window."""
    inside = Counter(words[:window])
    total = len(inside)
    for leaving, entering in zip(words, words[window:], strict=False):
        inside[entering] += 1
        inside[leaving] -= 1
        if not inside[leaving]:
            del inside[leaving]
        total += len(inside)
    return total / min(window, len(words)) / max(len(words) - window + 1, 1)


def mtld(words: list[str]) -> float:
    factors, length, seen = 0.0, 0, set()
    for word in words:
        seen.add(word)
        length += 1
        if len(seen) <= 0.72 * length:
            factors, length, seen = factors + 1, 0, set()
    factors += (1 - len(seen) / length) / 0.28 if length else 0
    return len(words) / factors if factors else math.nan


def describe_by_hand(path: Path) -> list[tuple[float, ...]]:
    rows = []
    for record in records_of(path):
        if words := WORD.findall(record["text"].lower()):
            n, counts = len(words), Counter(words).values()
            sentences = len(SENTENCE_END.findall(record["text"])) + 1
            entropy = -sum(c / n * math.log2(c / n) for c in counts)
            yule_k = 1e4 * (sum(c * c for c in counts) - n) / n**2
            lix = n / sentences + 100 * sum(len(word) > 6 for word in words) / n
            variety = mattr(words), (mtld(words) + mtld(words[::-1])) / 2
            rows.append((n, len(counts), sentences, entropy, *variety, yule_k, lix))
    return rows


def counts_by_hand(path: Path, field: str) -> dict[str, Counter[str]]:
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records_of(path):
        groups[record[field]].update(WORD.findall(record["text"].lower()))
    return groups


def trends_by_hand(path: Path) -> list[tuple[str, float]]:
    """Each pattern is tried once per distinct word of a group."""
    patterns = [re.compile(term.replace("*", r"\w*")).fullmatch for term in TERMS]
    return [
        (group, 1e6 * sum(counts[word] for word in filter(fits, counts)) / counts.total())
        for group, counts in counts_by_hand(path, "book").items()
        for fits in patterns
    ]


def keyness_by_hand(path: Path) -> dict[str, list[tuple[float, str]]]:
    groups, everyone, found = counts_by_hand(path, "author"), Counter[str](), {}
    for counts in groups.values():
        everyone.update(counts)
    total = everyone.total()
    for group, counts in groups.items():
        size, scores = counts.total(), []
        for word, a in counts.items():
            b, share = everyone[word] - a, everyone[word] / total
            if a > size * share:
                rest = b * math.log(b / ((total - size) * share)) if b else 0
                scores.append((2 * (a * math.log(a / (size * share)) + rest), word))
        found[group] = sorted(scores, reverse=True)[:20]
    return found


def collocates_by_hand(path: Path) -> list[tuple[float, str]]:
    """By logDice, in the five words after a node and within its sentence."""
    near, everywhere = Counter[str](), Counter[str]()
    for record in records_of(path):
        for words in map(WORD.findall, SENTENCE_END.split(record["text"].lower())):
            everywhere.update(words)
            for place in (
                (i for i, word in enumerate(words) if word == NODE) if NODE in words else ()
            ):
                near.update(words[place + 1 : place + 6])
    dice = (
        (2 * n / (everywhere[NODE] + everywhere[word]), word) for word, n in near.items() if n > 2
    )
    return sorted(((14 + math.log2(share), word) for share, word in dice), reverse=True)[:20]


def records_of(path: Path):
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def write_records(path: Path, books: dict[str, str], lines: int, size: float | None = None) -> Path:
    """Documents of so many lines, with their book and author; over and over, to reach a `size`."""
    encoded = []
    for name, text in books.items():
        own, fields = list(filter(None, text.splitlines())), {"author": name.partition("_")[0]}
        for start in range(0, len(own), lines):
            record = {"book": name, **fields, "text": "\n".join(own[start : start + lines])}
            encoded.append(json.dumps(record, ensure_ascii=False).encode() + b"\n")
    with path.open("wb") as stream:
        for line in cycle(encoded) if size else encoded:
            if stream.write(line) and size and stream.tell() > size:
                break
    return path


def false_alarms(books: dict[str, str], whole_authors: bool, draws: int = 100) -> float:
    """The percentage of draws in which four authors differ from the rest."""
    rng, alarms = np.random.default_rng(0), 0
    authors = np.array([name.partition("_")[0] for name in books])
    texts = np.array(list(books.values()), object)
    for seed in range(draws):
        drawn = np.isin(authors, rng.choice(np.unique(authors), 4, replace=False))
        unit = (authors[drawn], authors[~drawn]) if whole_authors else None
        result = tb.compare(list(texts[drawn]), list(texts[~drawn]), unit=unit, seed=seed)
        alarms += result.baseline.significant
    return 100 * alarms / draws


def books_of(bench: Benchmark, language: str) -> dict[str, str]:
    paths = sorted((bench.data / "novels" / language).glob("*.txt.xz"))
    return dict(zip((path.name for path in paths), bench.novels(language), strict=True))


def main(folder: Path) -> None:
    bench = Benchmark(__doc__)
    french = books_of(bench, "fr")
    for shape, lines in ("books", 10**9), ("paragraphs", 1):
        path = write_records(folder / f"{shape}.jsonl", french, lines)
        corpus = tb.read(path)
        for ours, theirs in [
            (partial(tb.describe, corpus), describe_by_hand),
            (partial(tb.trends, corpus, TERMS, by="book"), trends_by_hand),
            (partial(tb.keyness, corpus, by="author", k=20), keyness_by_hand),
            (
                partial(tb.collocations, corpus, NODE, measure="logdice", window=(0, 5), k=20),
                collocates_by_hand,
            ),
        ]:
            name = f"{ours.func.__name__}, French {shape} in JSON Lines, one thread"
            bench.race(name, partial(ours, threads=1), ("re + Counter", partial(theirs, path), 10))
    for shape, lines in ("paragraphs", 1), ("pages", 20):
        if bench.wants(name := f"analyze, 300 MB of {shape}, one thread"):
            path = write_records(folder / "large.jsonl", french | books_of(bench, "en"), lines, 3e8)
            ours, theirs = (command(job, path, "--threads", 1) for job in ("analyze", "count"))
            bench.race(name, partial(run, ours), ("count", partial(run, theirs), 0.5))
    for unit, limit in ("books", None), ("authors", 10):
        if bench.wants(name := f"false alarms among French authors, permuting {unit}"):
            bench.figure(name, false_alarms(french, unit == "authors"), "%", at_most=limit)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
