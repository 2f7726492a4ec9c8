"""What `analyze` found, and how it reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.display import Part, Result, Section
from textbits.core.table import Column, Table
from textbits.counts.counts import Counts
from textbits.jobs.crawl_profile import CrawlProfile
from textbits.measures.laws import Heaps, Zipf, fit_heaps, fit_zipf

WORDS_LISTED = 15

_COMMONEST = 12
_LANGUAGES = 8


@dataclass(frozen=True, repr=False)
class Profile(Result):
    """The profile of a corpus. Sizes are in bytes of UTF-8, and entropies in bits per symbol."""

    documents: int
    size: int
    language_counts: dict[str, int]  # documents, commonest language first
    language_bytes: dict[str, int]  # in the same order
    detected: int  # the documents that those rest on
    word_counts: Counts
    letter_counts: Counts
    letter_pairs: Counts  # of the sample
    entropy_by_order: Table
    sample_size: int
    documentary_entropy: float  # H(B)
    keywords: Table
    keywords_by_passage: bool
    about: Table  # words that are all through it, and far rarer in its language
    written: dict[str, str]  # the usual case of the words listed, where it is not lower
    highest: Table  # documents, by H(d)
    lowest: Table
    crawl: CrawlProfile  # lengths, copies, commonest lines and domains

    @property
    def words(self) -> int:
        """The number of words."""
        return self.word_counts.total

    @property
    def vocabulary(self) -> int:
        """The number of distinct words."""
        return len(self.word_counts)

    @property
    def entropy(self) -> dict[str, float]:
        """The entropy of single `words` and `letters`; 0 where there are none."""
        units = {"words": self.word_counts, "letters": self.letter_counts}
        return {unit: counts.entropy() if counts.total else 0.0 for unit, counts in units.items()}

    @property
    def held_out(self) -> dict[str, float]:
        """For `words` and `letters`, the fewest bits per symbol of any order on held-out text.

        A unit is absent if the text is too short to hold any out.
        """
        rows = [row for row in self.entropy_by_order if row.held_out is not None]
        return {row.unit: min(r.held_out for r in rows if r.unit == row.unit) for row in rows}

    @property
    def languages(self) -> dict[str, float]:
        """The share of documents in each language found; `und` is for those with none."""
        return {code: count / self.documents for code, count in self.language_counts.items()}

    @cached_property
    def zipf(self) -> Zipf | None:
        """Zipf's law for the words, or None if they are too few."""
        return fit_zipf(self.word_counts.occurrences())

    @cached_property
    def heaps(self) -> Heaps | None:
        """Heaps's law for the words, or None if they are too few."""
        return fit_heaps(self.word_counts.occurrences())

    def as_written(self, terms: Iterable[str]) -> list[str]:
        """Words of this profile in their usual case, such as `Paris` for `paris`."""
        return [self.written.get(term, term) for term in terms]

    def entropy_sentence(self) -> str:
        """What `held_out` means."""
        costs = [f"a {unit[:-1]} costs {bits:.2f} bits" for unit, bits in self.held_out.items()]
        if not costs:
            return "There is too little text to hold any out."
        return f"On text held out from its model, {' and '.join(reversed(costs))}."

    def zipf_sentence(self) -> str:
        """What `zipf` means."""
        if not self.zipf:
            return "There are too few words to fit Zipf's law."
        ratio = 2**-self.zipf.exponent
        return f"By Zipf's law, a word of twice the rank is {ratio:.0%} as frequent."

    def heaps_sentence(self) -> str:
        """What `heaps` means."""
        if not self.heaps:
            return "There are too few words to fit Heaps's law."
        growth = 2**self.heaps.exponent - 1
        return (
            f"By Heaps's law, each doubling of the text brought {growth:.0%} more distinct words."
        )

    def to_dict(self) -> dict[str, Any]:
        """The profile as JSON values."""
        return {
            "documents": self.documents,
            "bytes": self.size,
            "languages": self.languages,
            "language_bytes": self.language_bytes,
            "languages_from": self.detected,
            "words": self.words,
            "letters": self.letter_counts.total,
            "vocabulary": self.vocabulary,
            "entropy": self.entropy,
            "held_out": self.held_out,
            "entropy_by_order": self.entropy_by_order.to_records(),
            "zipf": self.zipf and self.zipf._asdict(),
            "heaps": self.heaps and self.heaps._asdict(),
            "sample_bytes": self.sample_size,
            "documentary_entropy": self.documentary_entropy,
            "commonest": self.word_counts.table(_COMMONEST).to_records(),
            "about": self.about.to_records(),
            "written": self.written,
            "keywords": self.keywords.to_records(),
            "keywords_by_passage": self.keywords_by_passage,
            "highest": self.highest.to_records(),
            "lowest": self.lowest.to_records(),
            **self.crawl.to_dict(),
        }

    def sections(self, beside_charts: bool = False) -> list[Section]:
        """The parts of the printed profile that have something to show, or those with no chart.

        :meta private:
        """
        commonest = Section(
            "Commonest words",
            "A word's bits are -log2 of its frequency: the rarer, the more it tells.",
            self._cased(self.word_counts.table(_COMMONEST), "symbol"),
        )
        charted = [self._about(), self._entropies(), commonest, self._laws(), self._keywords()]
        parts = [self._languages(), *([] if beside_charts else charted), self._documents()]
        parts += self.crawl.sections() if self.documents > 1 else []
        return [part for part in parts if len(part.table)]

    def headline(self) -> str:
        """The corpus's size, in a sentence.

        :meta private:
        """
        once = np.count_nonzero(self.word_counts.occurrences() == 1)
        size = f"{self.size / 1e6:,.1f} MB" if self.size >= 1e6 else f"{self.size:,} bytes"
        return (
            f"{self.documents:,} document{'s' * (self.documents != 1)}, {size}: "
            f"{self.words:,} words, {self.vocabulary:,} of them distinct, {once:,} seen only once."
        )

    def _parts(self) -> list[Part]:
        return [self.headline(), *self.sections()]

    def _cased(self, table: Table, column: str) -> Table:
        return Table(table.columns | {column: self.as_written(table[column])})

    def _about(self) -> Section:
        found = self.about
        columns: dict[str, Column] = {
            "term": self.as_written(found.term),
            "per million": found.per_million.round().astype(int),
            "times as frequent": (found.per_million / found.language_per_million).astype(int),
        }
        meaning = "All through the corpus, and far more frequent than in its language in general."
        return Section("What it is about", meaning, Table(columns))

    def _languages(self) -> Section:
        counts = np.array(list(self.language_counts.values()))
        columns: dict[str, Column] = {
            "language": list(self.language_counts),
            "documents": counts,
            "share": counts / self.documents,
            "bytes": np.array(list(self.language_bytes.values())),
        }
        meaning = "The likeliest language of each document."
        if self.detected < self.documents:
            meaning += f" These are estimates, from {self.detected:,} evenly spaced documents."
        if "und" in self.language_counts:
            meaning += " Those with none are und."
        if len(others := counts[_LANGUAGES:]):
            meaning += f" {len(others)} more languages have {others.sum():,} documents in all."
        return Section("Languages", meaning, Table(columns)[:_LANGUAGES])

    def _entropies(self) -> Section:
        found = self.entropy_by_order
        meaning = (
            "Bits needed to guess the next symbol, knowing the few before it. Held out is what a "
            "Kneser-Ney model spends on a tenth of the text that it has not seen."
        )
        if not found.supported.all():
            meaning += " Plug-in, from the raw counts, is left out where there is too little text."
        if self.sample_size < self.size:
            meaning += (
                f" Models and contexts come from part of {self.sample_size / 1e6:.0f} MB"
                " of evenly spaced passages."
            )
        columns = {"unit": found.unit, "before": found.order - 1, "held out": found.held_out}
        plug_in = [row.bits if row.supported else None for row in found]
        return Section("Entropy", meaning, Table(columns | {"plug-in": plug_in}))

    def _laws(self) -> Section:
        laws = {"Zipf": self.zipf, "Heaps": self.heaps}
        fitted = {name: law for name, law in laws.items() if law}
        columns: dict[str, Column] = {
            "law": list(fitted),
            "exponent": [law.exponent for law in fitted.values()],
            "constant": [law.constant for law in fitted.values()],
        }
        meaning = f"{self.zipf_sentence()} {self.heaps_sentence()}"
        return Section("Vocabulary", meaning, Table(columns))

    def _keywords(self) -> Section:
        where = "passages" if self.keywords_by_passage else "documents"
        meaning = (
            f"Frequent, yet in few {where}. "
            "A term's bits are its IDF, and its weight is bits times frequency."
        )
        if self.keywords_by_passage:
            meaning += " No term tells documents apart (H(B) = 0), so the text was cut up."
        else:
            meaning += (
                f" The weights add up to H(B) = {self.documentary_entropy:.3f} bits:"
                " what an average word tells about which document it is in."
            )
        columns = self._cased(self.keywords, "term").columns.items()
        table = Table({where if name == "documents" else name: column for name, column in columns})
        return Section("Most telling terms", meaning, table)

    def _documents(self) -> Section:
        lowest = [i for i, name in enumerate(self.lowest.id) if name not in self.highest.id]
        both = Table.concatenate([self.highest, self.lowest.take(lowest[::-1])])
        return Section(
            "Most and least distinctive documents",
            "H(d) is the mean IDF of a document's words: high if few other documents use them.",
            Table({"H(d)": both.bits, "words": both.words, "document": both.id})[
                : 0 if self.keywords_by_passage else None
            ],
        )
