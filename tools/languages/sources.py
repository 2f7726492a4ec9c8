"""Reading the training data: `<source>/<tag>.txt.xz` is sentences, `.tsv.xz` words and counts."""

import csv
import lzma
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textbits.core.strings import Strings
from textbits.models.detector.reread import DIGIT_LETTER, LETTER_DIGITS
from textbits.models.detector.scripts import WRITTEN_IN
from textbits.models.detector.train import WordList

# Their figures are not occurrences.
UNCOUNTED = ("dakshina_words", "gatitos", "ordbank", "persoarabic_words", "tesseract", "wordfreq")
HELD_OUT_LINES, HELD_OUT_SHARE, WORDS_PER_LINE = 60, 0.05, 15

_LETTER_DIGIT = re.compile(f"(?<![0-9])[{LETTER_DIGITS}](?=[a-z])")
_HAN_PAIR = re.compile("(?=([\u4e00-\u9fff]{2}))")


class Sources:
    """The training folder. Word counts are kept in `cache`, if one is given.

    With `hold_out`, the word lists lack the lines of `held_out`.
    """

    def __init__(self, folder: Path, cache: Path | None = None, hold_out: bool = False) -> None:
        self.folder, self._cache, self._hold_out = folder, cache, hold_out
        with (folder / "coverage.tsv").open(encoding="utf-8") as lines:
            self.scripts = {r["code"]: r["script"] for r in csv.DictReader(lines, delimiter="\t")}
        self.tags = sorted(self.scripts)
        self._files = defaultdict(list)
        for path in sorted(folder.glob("*/*.t??.xz")):
            self._files[path.name.partition(".")[0]].append(path)

    def group_script(self, tag: str) -> str:
        """The script of the group that a tag belongs in."""
        return WRITTEN_IN.get(self.scripts[tag], self.scripts[tag])

    def files(self, tag: str, kind: str = "t??") -> list[Path]:
        """A tag's files of one kind, `txt` or `tsv`, or of both."""
        return [path for path in self._files[tag] if path.match(f"*.{kind}.xz")]

    def word_lists(self, tag: str) -> dict[str, WordList]:
        """The words of a tag's own script, by source."""
        lists = {path.parent.name: self._cached(path, tag) for path in self.files(tag)}
        if self._hold_out:
            source, lines = self.held_out(tag)
            taken = WordList.of(Strings.of(lines))
            left = WordList.merge([lists[source], WordList(taken.words, -taken.weights)])
            lists[source] = left.commonest(int(np.sum(left.weights > 0)))
        return lists

    def held_out(self, tag: str) -> tuple[str, list[str]]:
        """A tag's largest source, and lines of it. Those of a word list are drawn by count."""
        path = max(self.files(tag, "txt") or self.files(tag), key=lambda each: each.stat().st_size)
        texts, counts = read(path)
        if counts is None:
            return path.parent.name, texts[: min(HELD_OUT_LINES, int(HELD_OUT_SHARE * len(texts)))]
        rng, counts = np.random.default_rng(0), counts.astype(np.int64)
        size = min(HELD_OUT_LINES * WORDS_PER_LINE, int(HELD_OUT_SHARE * counts.sum()))
        drawn = np.searchsorted(counts.cumsum(), rng.choice(counts.sum(), size, False), "right")
        lines = np.array_split(drawn, max(size // WORDS_PER_LINE, 1))
        return path.parent.name, [" ".join(texts[i] for i in line) for line in lines]

    def han_pairs(self, tag: str) -> dict[str, WordList]:
        """The pairs of Han characters that follow each other, by source."""
        lists = {}
        for path in self.files(tag):
            texts, counts = read(path)
            pairs = Counter[str]()
            for i, text in enumerate(texts):
                for pair in _HAN_PAIR.findall(text):
                    pairs[pair] += 1 if counts is None else counts[i]
            weights = np.array(list(pairs.values()), np.float64)
            lists[path.parent.name] = WordList(Strings.of(list(pairs)), weights)
        return lists

    def _cached(self, path: Path, tag: str) -> WordList:
        if self._cache is None:
            return self._counted(path, tag)
        copy = self._cache / f"{path.parent.name}.{tag}.npz"
        if not copy.exists():
            counted = self._counted(path, tag)
            self._cache.mkdir(parents=True, exist_ok=True)
            np.savez(copy, counted.words.data, counted.words.offsets, counted.weights)
        with np.load(copy) as arrays:
            data, offsets, weights = arrays.values()
        return WordList(Strings(data, offsets), weights)

    def _counted(self, path: Path, tag: str) -> WordList:
        texts, counts = read(path)
        if tag == "ar-Latn":
            texts = [_LETTER_DIGIT.sub(DIGIT_LETTER, text) for text in texts]
        return WordList.of(Strings.of(texts), counts).by_script()[self.group_script(tag)]


def read(path: Path) -> tuple[list[str], np.ndarray | None]:
    """A file's sentences, or its words and their counts."""
    content = lzma.decompress(path.read_bytes()).decode().removesuffix("\n")
    if path.name.endswith(".txt.xz"):
        return content.split("\n"), None
    cells = content.replace("\n", "\t").split("\t")
    return cells[::2], np.array(cells[1::2], np.float64)


class Lines(NamedTuple):
    """Texts, and the tag of each."""

    texts: list[str]
    tags: np.ndarray

    @property
    def languages(self) -> np.ndarray:
        """The tags without their scripts."""
        return np.char.partition(self.tags, "-")[:, 0]

    @classmethod
    def of(cls, by_tag: dict[str, list[str]]) -> "Lines":
        """The texts of each tag in turn."""
        tags = np.repeat(list(by_tag), list(map(len, by_tag.values())))
        return cls([text for texts in by_tag.values() for text in texts], tags)


def halves(folder: Path, name: str) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The first half of each tag's lines in a development set, which is for tuning, and the second.

    FLORES has the same articles in every language, so the halves share none but by the cut.
    """
    content, lines = lzma.decompress((folder / f"{name}.tsv.xz").read_bytes()), defaultdict(list)
    for line in content.decode().removesuffix("\n").split("\n"):
        tag, text = line.split("\t", 1)
        lines[tag].append(text)
    return (
        {tag: own[: len(own) // 2] for tag, own in lines.items()},
        {tag: own[len(own) // 2 :] for tag, own in lines.items()},
    )
