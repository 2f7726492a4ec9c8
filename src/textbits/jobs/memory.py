"""`MemoryCorpus`: a corpus that is read and cut into tokens once, for many questions in a row."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from textbits.core.arrays import I64, Array, Bools, largest, offsets_of
from textbits.core.conditions import matching, parse_conditions
from textbits.core.errors import UsageError, check_choice, check_whole
from textbits.core.field_values import is_blank
from textbits.core.grouping import Grouping
from textbits.core.rows import add_occurrences, renumber
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.table import Table, beside_fields
from textbits.corpus.batch import Batch, Origin, cuts, joined
from textbits.corpus.groups import rows_by_place, with_fields
from textbits.corpus.request import OTHER_FIELDS, match
from textbits.corpus.shards import map_batches
from textbits.corpus.subsets import some_of
from textbits.corpus.texts import Batched, Loaded, Texts, as_corpus
from textbits.counts.encoded import KeepsSequences, Sequences, Terms, read_runs, read_sequences
from textbits.jobs.concordance import concordance
from textbits.jobs.describe import describe
from textbits.jobs.frequencies import TermIndex, phrase_indexes
from textbits.jobs.subjects import subjects
from textbits.measures.entropy import entropy
from textbits.models.detector import detect_many
from textbits.query.matcher import KeepsTexts, Matcher, Tokenised
from textbits.tokens.encoder import passages
from textbits.tokens.tokenizer import Tokenizer

Value = TypeVar("Value")

LONGEST_PHRASE = 5
_USUAL_PHRASE = 3  # words; the shorter phrases are found on the way
_EXCERPT_BYTES = 1 << 11
_AFTER_WORDS = " \n\xa0.,;:!?…'’-。．，、！？،"  # what is left of the passage before
_LEAST_SHARE = 0.05  # of the documents, for a language's stop words to count
_BREAKS = re.compile(r"\n\s*"), re.compile(r"[.!?。]\s+"), re.compile(r"\s+")


class Passage(NamedTuple):
    """The characters from `start` to `end` of a document that has `length` in all.

    `pieces` is that text, cut at the matches: start, text and is_match. `matches` has the start of
    each match in the whole document.
    """

    start: int
    end: int
    length: int
    pieces: Table
    matches: list[int]


class MemoryCorpus(Loaded, KeepsTexts, KeepsSequences):
    """Documents and all their fields in memory. It stands for `texts` in any call.

    Tokens and counts are made when first needed, and then serve every subset too. Besides its own
    fields, a document has `@number`, its place in the whole corpus, and `@language`.

    >>> corpus = MemoryCorpus(["le chat dort", "le chien dort", "the cat"])
    >>> corpus.where("@number < 2").frequencies(k=2).term
    ['dort', 'le']
    """

    def __init__(
        self, texts: Texts, tokenizer: str | Tokenizer = "words", *, threads: int | None = None
    ) -> None:
        self.tokenizer, self._threads = Tokenizer.of(tokenizer), threads
        corpus = as_corpus(texts)
        sources = corpus.sources if corpus else ()  # never opened again, so they need no secret
        self.sources = [replace(source, url=None) if source.url else source for source in sources]
        self._all = _read(texts, threads)
        self._whole, self._numbers = self, np.arange(len(self._all))
        self._memo = _Memo()

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return (self._all.texts[number] for number in self._numbers.tolist())

    def __repr__(self) -> str:
        return f"<MemoryCorpus of {len(self):,} document{'s' * (len(self) != 1)}>"

    @property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return self._own(self._whole._memo("ids", lambda: self._all.ids))

    @property
    def fields(self) -> list[str]:
        """The names of the fields."""
        return [*self._all.fields, "@language", "@number"]

    def field(self, name: str) -> list[Any]:
        """Each document's value of a field."""
        name = check_choice("field", match(name, self.fields) or name, self.fields)
        if name == "@number":
            return list(self._numbers.tolist())
        if name != "@language":
            return self._own(self._all.fields[name])
        found = partial(detect_many, self._whole, threads=self._threads)
        return self._own(self._whole._memo(name, lambda: found().language.tolist()))

    def take(self, rows: Array | Sequence[int] | Sequence[bool]) -> "MemoryCorpus":
        """The documents at these places, or those where a mask is true, in the corpus's order."""
        try:
            numbers = np.unique(Table({"number": self._numbers}).take(rows).number)
        except IndexError:
            raise UsageError(f"There is no such document: the corpus has {len(self):,}.") from None
        return self if len(numbers) == len(self) else self._with(numbers)

    def where(self, *conditions: str | Sequence[str]) -> "MemoryCorpus":
        """The documents that meet every condition, as for `Corpus.where`."""
        tests = [each for given in conditions for each in parse_conditions(given)]
        return self.take(matching(tests, self.field, len(self)))

    def by(self, field: str) -> dict[Any, "MemoryCorpus"]:
        """The documents of each value of a field, or of each bin, as for `Corpus.by`."""
        names, places = self._grouped(field)
        rows = rows_by_place(places + 1)[1:]
        return dict(zip(names, map(self.take, rows), strict=True))

    def without(self, other: "MemoryCorpus") -> "MemoryCorpus":
        """The documents that are not in another subset of the same corpus."""
        if not isinstance(other, MemoryCorpus) or other._whole is not self._whole:
            raise UsageError("without takes a subset of the same MemoryCorpus.")
        return self.take(~other._mask[self._numbers])

    def groups(self, field: str) -> Table:
        """A row for each group of `by`: group, documents and words."""
        names, places = self._grouped(field)
        words = np.diff(self._sequences.rows.offsets)[self._numbers]
        sums = (np.bincount(places + 1, w, len(names) + 1)[1:].astype(int) for w in (None, words))
        return Table(dict(zip(("group", "documents", "words"), (names, *sums), strict=True)))

    def describe(self, fields: Sequence[str] = ()) -> Table:
        """The table of `textbits.describe`, which is measured once for all subsets."""
        measure = partial(describe, self._whole, self.tokenizer, threads=self._threads)
        table = self._whole._memo("describe", measure).take(self._numbers)
        return beside_fields(table.columns, {name: self.field(name) for name in fields})

    def summary(self) -> dict[str, Any]:
        """The documents, words, vocabulary, `entropy` of the words and documents per language."""
        counts = self._counts(1)
        return {
            "documents": len(self),
            "words": int(counts.sum()),
            "vocabulary": int(np.count_nonzero(counts)),
            "entropy": entropy(counts) if counts.any() else 0.0,
            "languages": dict(self._languages.most_common()),
        }

    def about(self, k: int = 12) -> Table:
        """What the corpus is about, as in `Profile.about`, but from all of its text."""
        whole = self._sequences
        rows = whole.rows if self is self._whole else whole.rows.take(self._numbers)
        return subjects(whole.terms.symbols, [rows], self._languages, check_whole("k", k))

    def frequencies(
        self,
        order: int = 1,
        k: int | None = None,
        *,
        containing: str | None = None,
        stop_words: bool = True,
    ) -> Table:
        """The `k` commonest terms: term, count, per_million, bits, documents, dispersion.

        `dispersion` is Gries's DP over the documents. A phrase of `order` words is listed only if
        the whole corpus has it twice. `containing` is a word or a pattern. Without `stop_words`,
        no term starts or ends with a function word of the corpus's languages.
        """
        order = check_whole("order", order, 1, LONGEST_PHRASE)
        index, counts = self._index(order), self._counts(order)
        listed = counts > 0
        if containing is not None:
            listed &= index.containing(containing)
        if not stop_words:
            least = _LEAST_SHARE * len(self)
            listed &= ~index.stopped([code for code, n in self._languages.items() if n >= least])
        terms = np.flatnonzero(listed)
        best = largest(counts[terms], k if k is None else check_whole("k", k))
        return index.table(terms[best], self._mask)

    def spellings(self) -> dict[str, str]:
        """The commonest word of each stem or lemma that, as a query, would not find itself.

        >>> MemoryCorpus(["il pense"], Tokenizer("words", stem="fr")).spellings()
        {'pens': 'pense'}
        """
        if not (self.tokenizer.stem or self.tokenizer.lemmas):
            return {}
        tokenised = self._whole.tokenised(self.tokenizer)
        words = take(tokenised.matcher.tokens, np.argsort(tokenised.occurrences)).tolist()
        found = dict(zip(self.tokenizer.refine(words), words, strict=True))  # the last one stays
        again = zip(found, self.tokenizer.refine(list(found)), strict=True)
        return {term: found[term] for term, refined in again if refined != term}

    def passage(
        self, document: int, at: int = 0, term: str | None = None, *, size: int = 4000
    ) -> Passage:
        """The page of about `size` characters that holds character `at`, with a term's matches.

        `document` is a place in this corpus. Pages do not overlap, so the next one is at `end`.
        """
        one, size = self.take([check_whole("document", document)]), check_whole("size", size, 2)
        (text,) = one
        at = min(check_whole("at", at), max(len(text) - 1, 0))
        page = at // size - (at < _page_start(text, at // size, size))
        start, end = _page_start(text, page, size), _page_start(text, page + 1, size)
        marked, matches = np.zeros(end - start, np.bool_), []
        if term is not None:
            found = concordance(one, term, self.tokenizer, width=0)
            matches = found.start.tolist()
            for row in np.flatnonzero((found.start < end) & (found.end > start)):
                marked[max(found.start[row] - start, 0) : found.end[row] - start] = True
        edges = np.flatnonzero(np.diff(marked, prepend=~marked[:1])) + start
        texts = [text[a:b] for a, b in zip(edges, [*edges[1:], end], strict=False)]
        pieces = Table({"start": edges, "text": texts, "is_match": marked[edges - start]})
        return Passage(start, end, len(text), pieces, matches)

    def excerpts(self, size: int) -> list[str]:
        """About `size` bytes in evenly spaced passages; all the documents if they have no more."""
        texts = self._batch.texts
        if len(texts.data) <= check_whole("size", size, 1):
            return texts.tolist()
        cut = passages(texts, Tokenizer.of("words").rules, _EXCERPT_BYTES)
        wanted = -(-len(cut) * size // len(texts.data))
        taken = take(cut, np.arange(wanted) * len(cut) // wanted).tolist()
        return [text.lstrip(_AFTER_WORDS) for text in taken]

    def batches(self, fields: Sequence[str] = ()) -> Iterator[Batch]:
        """The documents, with these fields.

        :meta private:
        """
        for start, stop in cuts(offsets_of(self._all.texts.lengths[self._numbers])):
            if len(some := self._with(self._numbers[start:stop])):
                yield replace(some._batch, fields={name: some.field(name) for name in fields})

    def tokenised(self, tokenizer: Tokenizer) -> Tokenised:
        """See `KeepsTexts`.

        :meta private:
        """

        def make() -> Tokenised:
            twin = self._with(self._numbers)  # with no cycle, a subset is freed at once
            batch = replace(self._batch, fields=_Fields(twin))
            if self is self._whole:
                return Matcher(tokenizer).read(batch, sentences=True)
            return self._whole.tokenised(tokenizer).take(self._numbers, batch)

        return self._memo(tokenizer, make)

    def sequences(self, corpora: Sequence[object], tokenizer: Tokenizer) -> Sequences | None:
        """See `KeepsSequences`.

        :meta private:
        """
        own = [c for c in corpora if isinstance(c, MemoryCorpus) and c._whole is self._whole]
        if len(own) < len(corpora) or tokenizer != self.tokenizer:
            return None
        whole = self._sequences
        rows = whole.rows.take(np.concatenate([corpus._numbers for corpus in own]))
        counts = np.zeros(len(whole.terms), np.int64)
        add_occurrences(rows.ids, counts)
        if not counts.all():  # no measure expects a term that none of its texts has
            renumber(rows.ids, np.cumsum(counts > 0, dtype=np.int32) - 1, rows.ids)
        return Sequences(
            Terms.single(take(whole.terms.symbols, np.flatnonzero(counts))),
            rows,
            offsets_of(np.array(list(map(len, own)))),
            [corpus._origins for corpus in own],
        )

    def _with(self, numbers: I64) -> "MemoryCorpus":
        some = object.__new__(MemoryCorpus)
        vars(some).update(vars(self), _numbers=numbers, _memo=_Memo())
        return some

    def _own(self, column: list[Any]) -> list[Any]:
        return list(map(column.__getitem__, self._numbers.tolist()))

    def _grouped(self, field: str) -> tuple[list[Any], I64]:
        grouping = Grouping.parse(field)
        if all(map(is_blank, values := self.field(grouping.field))):
            return [], np.full(len(self), -1)
        return grouping.groups(values)

    def _index(self, order: int) -> TermIndex:
        longest = _USUAL_PHRASE if order <= _USUAL_PHRASE else LONGEST_PHRASE

        def words() -> TermIndex:
            read = self._sequences
            postings = read.postings(read.rows.offsets)
            return TermIndex(read.terms, postings, read.rows.lengths, self.tokenizer)

        def phrases() -> dict[int, TermIndex]:
            runs, firsts = read_runs([self._whole], self.tokenizer, order, self._threads)
            return phrase_indexes(runs, firsts, longest, self.tokenizer)

        memo = self._whole._memo
        return memo("words", words) if order == 1 else memo(("phrases", longest), phrases)[order]

    def _counts(self, order: int) -> I64:
        return self._memo(("counts", order), lambda: self._index(order).counts(self._mask))

    @property
    def _sequences(self) -> Sequences:
        def make() -> Sequences:
            texts = Batched(self._whole.batches())  # the corpus itself would ask for these again
            return read_sequences([texts], self.tokenizer, 1, self._threads)

        return self._whole._memo("sequences", make)

    @property
    def _languages(self) -> Counter[str]:
        return Counter(self.field("@language"))

    @property
    def _mask(self) -> Bools:
        mask = np.zeros(len(self._all), np.bool_)
        mask[self._numbers] = True
        return mask

    @property
    def _origins(self) -> list[Origin]:
        """Only those that hold one of the documents are looked at, as there may be many."""
        origins = self._all.origins
        sizes = (1 if origin.rows is None else len(origin.rows) for origin in origins)
        edges = self._whole._memo("edges", lambda: offsets_of(np.fromiter(sizes, np.int64)))
        owners = edges.searchsorted(self._numbers, "right") - 1
        used, firsts = np.unique(owners, return_index=True)
        rows = np.split(self._numbers - edges[owners], firsts[1:])
        return [
            origins[i] if len(own) == edges[i + 1] - edges[i] else some_of(origins[i], own)
            for i, own in zip(used.tolist(), rows, strict=False)
        ]

    @property
    def _batch(self) -> Batch:
        if self is self._whole:
            return Batch(self._all.texts, self._all.origins)
        return self._memo(
            "batch", lambda: Batch(take(self._all.texts, self._numbers), self._origins)
        )


class _Memo:
    """Values by key. Each is made once, however many threads ask for it."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = make()
        value: Value = self._values[key]
        return value


class _Fields(dict[str, list[Any]]):
    """A corpus's columns, each of which is made only when it is read."""

    def __init__(self, corpus: MemoryCorpus) -> None:
        super().__init__((name, []) for name in corpus.fields)
        self._field = corpus.field

    def __getitem__(self, name: str) -> list[Any]:
        return self._field(name)


def _read(texts: Texts, threads: int | None) -> Batch:
    """All the documents as one batch, with every field that any of them has."""
    named: list[str] = []
    if (corpus := as_corpus(texts)) is not None:
        tables = (s.selection.metadata for s in corpus.sources if s.selection)
        columns = dict.fromkeys(name for table in tables if table for name in table.columns)
        texts, named = with_fields(corpus, "fields"), [OTHER_FIELDS, *columns, "@file", "@folder"]
    batches = list(map_batches(lambda batch: batch, texts, threads, fields=named))
    whole = joined(batches) if batches else Batch(Strings.of([]), [])
    own: dict[str, list[Any]] = defaultdict(lambda: [None] * len(whole))
    for row, record in enumerate(whole.fields.pop(OTHER_FIELDS, ())):
        for name, value in _flattened(record):
            own[name][row] = value
    return replace(whole, fields={**own, **whole.fields})


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _page_start(text: str, page: int, size: int) -> int:
    """The first paragraph, sentence or word to start in the first half of a page's characters."""
    if page == 0 or page * size >= len(text):
        return min(page * size, len(text))
    found = (each.search(text, page * size, page * size + size // 2) for each in _BREAKS)
    return next((gap.end() for gap in found if gap and gap.end() < len(text)), page * size)
