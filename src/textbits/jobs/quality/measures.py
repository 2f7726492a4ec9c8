"""What each set of rules measures of a batch of documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I64, U64, Array, Bools, Grid, Out, offsets_of
from textbits.core.hashing import hash_strings
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import character_counts
from textbits.core.strings import Strings
from textbits.jobs.quality import lines as marks
from textbits.jobs.quality.lines import Lines, lines_of
from textbits.jobs.quality.repeats import (
    LONGEST,
    LONGEST_TOP,
    joined_hashes,
    ngram_characters,
    repeats,
)
from textbits.jobs.quality.words import (
    DIGIT,
    DOTS,
    HASH,
    LETTER,
    Words,
    cut_words,
)

Measures = dict[str, Array]


class StopWords(NamedTuple):
    """A hash table of words for each list. An empty slot holds 0."""

    tables: Grid[U64]

    @classmethod
    def of(cls, lists: Sequence[Sequence[str]]) -> "StopWords":
        """The tables for these lists, in order."""
        size = max(8 << max(map(len, lists)).bit_length(), 1024)  # a probe seldom goes on
        tables = np.zeros((len(lists), size), np.uint64)
        for table, words in zip(tables, lists, strict=True):
            for digest in set(hash_strings(Strings.of(words)).tolist()):
                slot = digest % len(table)
                while table[slot]:
                    slot = (slot + 1) % len(table)
                table[slot] = digest
        return cls(tables)


@dataclass
class Pages:
    """A batch, cut into words and lines once for all the sets. C4 takes some of the `lines` away.

    Document `d` is to have the stop words in list `lists[d]`.
    """

    texts: Strings
    settings: Mapping[str, float]
    stop_words: StopWords
    lists: I64

    @cached_property
    def words(self) -> Words:
        """The words of the texts."""
        return cut_words(self.texts)

    @cached_property
    def lines(self) -> Lines:
        """The lines that are left."""
        return self._all_lines

    @cached_property
    def breaks(self) -> I64:
        """The line breaks that are left in each document."""
        return self.words.breaks

    @property
    def removed_lines(self) -> I64:
        """How many lines each document has lost."""
        return np.diff(self._all_lines.firsts - self.lines.firsts)

    @cached_property
    def _all_lines(self) -> Lines:
        return lines_of(self.words)

    def gopher_repetition(self) -> Measures:
        """Rae et al. (2021), table A1."""
        lines, characters = self._all_lines, character_counts(self.texts)
        edges = np.append(np.flatnonzero(lines.having(marks.FIRST)), len(lines.marks))
        measures: Measures = {"characters": characters}
        for unit, hashes, sizes, firsts in (
            (
                "paragraph",
                joined_hashes(lines.hashes, edges),
                _sums(lines.characters + 1, edges) - 1,
                edges.searchsorted(lines.firsts),
            ),
            ("line", lines.hashes, lines.characters, lines.firsts),
        ):
            repeated = repeats(hashes, firsts)
            measures[f"duplicate_{unit}s"] = _share(repeated, firsts)
            repeated_size = _sums(sizes * repeated, firsts)
            measures[f"duplicate_{unit}_characters"] = _ratio(repeated_size, characters)
        shares = _ratio(ngram_characters(self.words), characters)
        for n in range(2, LONGEST + 1):
            measures[f"top_{n}gram" if n <= LONGEST_TOP else f"duplicate_{n}grams"] = shares[n]
        return measures

    def gopher_quality(self) -> Measures:
        """Rae et al. (2021), appendix A.1.1."""
        lines, counts = self._all_lines, np.empty((6, len(self.texts)), np.int64)
        seen = np.full(self.stop_words.tables.shape[1], -1)
        _count_words(self.words, self.stop_words.tables, self.lists, seen, counts)
        words, characters, hashes, ellipses, alphabetic, stop_words = counts
        every_word, every_line = np.diff(self.words.firsts), self.words.breaks + 1
        return {
            "words": words,
            "word_length": _ratio(characters, words),
            "hashes": _ratio(hashes, every_word),
            "ellipses": _ratio(ellipses, every_word),
            "bullet_lines": _sums(lines.having(marks.BULLET), lines.firsts) / every_line,
            "ellipsis_lines": _sums(lines.having(marks.ELLIPSIS), lines.firsts) / every_line,
            "alphabetic_words": _ratio(alphabetic, every_word),
            "stop_words": stop_words,
        }

    def c4(self) -> Measures:
        """Raffel et al. (2020), section 2.2. Only lines that pass as prose are looked at."""
        lines = self.lines
        prose = (lines.chunks >= self.settings["line_words"]) & ~lines.having(marks.ENDLESS_WORD)
        if self.settings["terminal_punctuation"]:
            prose &= lines.having(marks.STOPPED | marks.QUOTED) & ~lines.having(marks.ELLIPSIS)
        self.lines = left = lines.where(prose & ~lines.having(marks.NOTICE))
        self.breaks = np.maximum(np.diff(left.firsts) - 1, 0)
        return {
            "lorem_ipsum": _sums(prose & lines.having(marks.LOREM_IPSUM), lines.firsts),
            "curly_brackets": _sums(left.having(marks.BRACED), left.firsts),
            "sentences": _sums(left.sentences, left.firsts),
        }

    def fineweb_quality(self) -> Measures:
        """Penedo et al. (2024), section 3.6."""
        lines, firsts = self.lines, self.lines.firsts
        repeated_size = _sums(lines.characters * repeats(lines.hashes, firsts), firsts)
        return {
            "punctuated_lines": _share(lines.having(marks.STOPPED), firsts),
            "short_lines": _share(lines.characters <= self.settings["short_line"], firsts),
            "repeated_characters": _ratio(repeated_size, _sums(lines.characters, firsts)),
            "line_breaks": _ratio(self.breaks, _sums(lines.words, firsts)),
        }


def _sums(values: Array, firsts: I64) -> I64:
    return np.diff(offsets_of(values)[firsts])


def _ratio(part: I64, whole: I64) -> F64:
    return part / np.maximum(whole, 1)


def _share(chosen: Bools, firsts: I64) -> F64:
    return _ratio(_sums(chosen, firsts), np.diff(firsts))


@kernel
def _count_words(
    words: Words, tables: Grid[U64], lists: I64, seen: Out[I64], counts: Out[Grid[I64]]
) -> None:
    """`seen` has the last document in which the stop word of each slot occurred."""
    mask = at(len(seen) - 1)
    for document in range(len(lists)):
        table = tables[lists[document]]
        real = characters = hashes = ellipses = alphabetic = stop_words = 0
        for i in range(words.firsts[document], words.firsts[document + 1]):
            classes, digest = words.classes[at(i)], words.hashes[at(i)]
            size = words.characters[at(i + 1)] - words.characters[at(i)]
            is_real = classes & (LETTER | DIGIT) != 0
            real, characters = real + is_real, characters + size * is_real
            hashes += classes & HASH != 0
            alphabetic += classes & LETTER != 0
            if classes & DOTS:
                ellipses += max(size // 3, 1)
            slot = digest & mask
            while (table[slot] != digest) & (table[slot] != 0):
                slot = (slot + at(1)) & mask
            stop_words += (table[slot] == digest) & (seen[slot] != document)
            seen[slot] = document
        counts[0, document], counts[1, document], counts[2, document] = real, characters, hashes
        counts[3, document], counts[4, document] = ellipses, alphabetic
        counts[5, document] = stop_words
