"""`concordance`: each match of a word, pattern or phrase, in the words around it."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, U32, Array, Grid, Out
from textbits.core.conditions import Where
from textbits.core.display import NO_TEX, Part, printable, show
from textbits.core.display import width as places_taken
from textbits.core.errors import check_choice, check_whole
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.string_ops import gather, take
from textbits.core.strings import Strings
from textbits.core.table import Table, beside_fields
from textbits.core.utf8 import decode, step_back
from textbits.corpus.texts import Texts
from textbits.query.matcher import KeepsTexts, Tokenised, checked_phrase, map_tokenised, narrowed
from textbits.query.syntax import WORD as PLAIN_WORD
from textbits.search.folding import folded
from textbits.tokens import unicode
from textbits.tokens.rules import APOSTROPHE, SPECIAL, WORD
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT, Vocabulary

WIDEST = 10_000
SORTS = ("left", "right", "match")

_SORTED_WORDS = 5
_ROWS_AT_ONCE = 1 << 15
_ROWS_SHOWN = 20
_LONGEST_CHARACTER = 4  # bytes
_OWN_COLUMNS = ("id", "left", "match", "right", "start", "end")
_ODD_SPACES = re.compile(r"\s\s+|[^\S ]")
_UNUSUAL = re.compile("[^ -~¡-¬®-˿‐-‧]")  # any other character takes one place, and is printable


def concordance(
    texts: Texts | KeepsTexts,
    term: str,
    tokenizer: str | Tokenizer = "words",
    *,
    width: int = 40,
    limit: int | None = None,
    sort: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    fields: str | Sequence[str] = (),
    where: Where = None,
    syntax: bool = True,
    threads: int | None = None,
) -> "Concordance":
    """Find a word, pattern or phrase, with the whole words within `width` characters of it.

    A row per match: the document's `id`, then `left`, `match` and `right` as they were written,
    `start` and `end`, such that `document[start:end]` is the match, and the document's `fields`.
    The rows are all the matches or a random `sample`, in reading order unless `sort` is "left",
    "right" or "match", up to `limit`. `texts` may be an `Index` that keeps its texts.

    >>> concordance("Le chat dort. Chat noir, chaton gris.", "chat*", sort="right").match
    ['chat', 'chaton', 'Chat']
    """
    search = Search(
        term, tokenizer, width, limit, sort, sample, seed, fields=fields, where=where, syntax=syntax
    )
    table = Concordance.concatenate(list(search.tables(texts, threads, per_document=True)))
    table.total, table._counted = search.total, search.counted
    return table


class Concordance(Table):
    """Matches in context, which print under one another. It is a `Table`."""

    total: int | None = None  # of the matches; None if `limit` stopped the reading
    _counted: Sequence[Table] = ()

    @cached_property
    def per_document(self) -> Table:
        """Each document with a match: its `id`, `hits`, `words` and hits `per_million` words."""
        return Table.concatenate(self._counted)

    def _parts(self) -> list[Part]:
        if self.total is None:
            summary = f"The first {len(self):,} matches"
        else:
            summary = totals_note(self.total, len(self.per_document))
        rest = [f"… {len(self):,} rows in all"] if len(self) > _ROWS_SHOWN else []
        return [summary, _Aligned(self[:_ROWS_SHOWN]), *rest] if len(self) else [summary]


def totals_note(matches: int, documents: int) -> str:
    """How much was found."""
    found = f"{matches:,} match{'es' * (matches != 1)}"
    return f"{found} in {documents:,} document{'s' * (documents != 1)}"


class _Aligned(NamedTuple):
    """Rows of a concordance, aligned on the match."""

    table: Table

    def to_text(self) -> str:
        width = max(map(places_taken, _on_one_line(self.table.left)))
        return aligned(self.table, width).to_text()

    def to_html(self) -> str:
        names = ["left", "match", "right", "id", *list(self.table.columns)[len(_OWN_COLUMNS) :]]
        styles = ["text-align:right", "text-align:center;font-weight:bold"]
        styles += ["text-align:left"] * len(names)

        def line(tag: str, values: Sequence[Any]) -> str:
            texts = _on_one_line([v if isinstance(v, str) else _label(v) for v in values])
            cells = (
                f'<{tag} style="{style};white-space:pre"><bdi>{html.escape(text)}</bdi></{tag}>'
                for text, style in zip(texts, styles, strict=False)
            )
            return f"<tr>{''.join(cells)}</tr>"

        rows = (line("td", row) for row in zip(*(self.table[n] for n in names), strict=True))
        return f"<table {NO_TEX}>{line('th', names)}{''.join(rows)}</table>"


def aligned(table: Table, width: int) -> Table:
    """A concordance for a terminal: one line per match, with the matches under one another."""

    def fitted(text: str) -> str:
        text = text[max(len(text) - width, 0) :]
        while (excess := places_taken(text) - width) > 0:  # a Chinese character takes two places
            text = text[(excess + 1) // 2 :]
        return " " * -excess + text

    lefts, matches, rights = map(_on_one_line, (table.left, table.match, table.right))
    plain = max(map(len, lefts), default=0) <= width and not _is_unusual("".join(lefts))
    lefts = [left.rjust(width) for left in lefts] if plain else list(map(fitted, lefts))
    lines = [f"{a}[{b}]{c}" for a, b, c in zip(lefts, matches, rights, strict=True)]
    others = list(table.columns)[len(_OWN_COLUMNS) :]
    fields = {name: list(map(_label, table[name])) for name in others}
    return beside_fields({"context": lines, "id": table.id}, fields)


def _label(value: object) -> str:
    return str(value) if type(value) is int else show(value)  # a year has no comma


def _is_unusual(text: str) -> bool:
    return not (text.isascii() and text.isprintable()) and bool(_UNUSUAL.search(text))


def _on_one_line(texts: Sequence[str]) -> list[str]:
    """The texts with single spaces, and with controls spelled out."""
    if "  " not in (joined := "|".join(texts)) and not _is_unusual(joined):
        return list(texts)
    return [printable(_ODD_SPACES.sub(" ", text)) for text in texts]


@dataclass(frozen=True, eq=False)
class _Lines:
    """Rows of a concordance, with no Python object per row."""

    parts: list[Strings]  # left, match and right
    spans: Grid[I64]
    documents: I64  # each row's, as an index into `labels`
    labels: Table  # the id and the fields of some documents
    words: Strings
    keys: Grid[I32]  # the `words` by which each row is sorted; ABSENT outside its document

    def __len__(self) -> int:
        return len(self.documents)

    @classmethod
    def join(cls, some: Sequence["_Lines"]) -> "_Lines":
        if len(some) == 1:
            return some[0]
        words, firsts = Vocabulary(), np.cumsum([0, *(len(lines.labels) for lines in some)])
        return cls(
            [Strings.concatenate(each) for each in zip(*(s.parts for s in some), strict=True)],
            np.concatenate([lines.spans for lines in some]),
            np.concatenate([s.documents + first for s, first in zip(some, firsts, strict=False)]),
            Table.concatenate([lines.labels for lines in some]),
            keys=np.concatenate([np.append(words.add(s.words), ABSENT)[s.keys] for s in some]),
            words=words.strings,
        )

    def take(self, rows: Array) -> "_Lines":
        used, documents = np.unique(self.documents[rows], return_inverse=True)
        parts, labels = [take(part, rows) for part in self.parts], self.labels.take(used)
        return _Lines(parts, self.spans[rows], documents, labels, self.words, self.keys[rows])

    def order(self) -> I64:
        """By their words, whatever the accents; ties stay in reading order."""
        return np.lexsort(_ranks(self.words)[self.keys].T[::-1])

    def table(self) -> Table:
        labels = self.labels.take(self.documents).columns
        starts, ends = np.ascontiguousarray(self.spans.T)
        own = labels.pop("id"), *(part.tolist() for part in self.parts), starts, ends
        return beside_fields(dict(zip(_OWN_COLUMNS, own, strict=True)), labels)


def _ranks(tokens: Strings) -> I32:
    """Each token's place in the order of a dictionary, then -1, which ABSENT indexes."""
    words = tokens.tolist()
    spelled = [
        f"{bare.lower()} {word}"
        for bare, word in zip(folded([w.replace("\0", " ") for w in words]), words, strict=True)
    ]
    ranks = np.full(len(words) + 1, -1, np.int32)
    ranks[sorted(range(len(words)), key=spelled.__getitem__)] = np.arange(len(words))
    return ranks


class Search:
    """One run of `concordance`. `total` and `counted` are known once its tables have been read."""

    def __init__(
        self,
        term: str,
        tokenizer: str | Tokenizer,
        width: int,
        limit: int | None,
        sort: str | None,
        sample: int | None,
        seed: int,
        *,
        fields: str | Sequence[str],
        where: Where,
        syntax: bool,
    ) -> None:
        self._tokenizer = Tokenizer.of(tokenizer)
        self._phrase = checked_phrase(term, self._tokenizer, syntax)
        patterns = [pattern for reading in self._phrase for slot in reading for pattern in slot]
        if all(p.kind == PLAIN_WORD for p in patterns) and self._cuts_words_of(term):
            # Characters in a row are found wherever the lexicon happens to cut them.
            self._tokenizer = self._tokenizer.changed(segment=False)
            self._phrase = checked_phrase(term, self._tokenizer, syntax)
        self._width, self._seed = check_whole("width", width, 0, WIDEST), check_whole("seed", seed)
        self._limit = None if limit is None else check_whole("limit", limit)
        self._sort = None if sort is None else check_choice("sort", sort, SORTS)
        self._sample = None if sample is None else check_whole("sample", sample)
        self._fields = [fields] if isinstance(fields, str) else list(dict.fromkeys(fields))
        self._where = where
        self.total: int | None = 0
        self.documents = 0  # that have a match
        self.counted: list[Table] = []

    def tables(
        self, texts: Texts | KeepsTexts, threads: int | None, per_document: bool = False
    ) -> Iterator[Table]:
        """The rows, in one or more tables: as they are found, unless they are sorted or sampled."""
        lines, left = self._lines(texts, threads, per_document), self._limit
        if self._sample is not None:
            lines = iter([_sampled(lines, self._sample, self._seed)])
        if self._sort:
            found = _Lines.join(list(lines))
            order = found.order()[:left]
            starts = range(0, max(len(order), 1), _ROWS_AT_ONCE)
            lines = (found.take(order[start : start + _ROWS_AT_ONCE]) for start in starts)
        for some in lines:
            fits = left is None or len(some) <= left
            yield (some if fits else some.take(np.arange(left or 0))).table()
            left = None if left is None else max(left - len(some), 0)

    def per_document(self, texts: Texts | KeepsTexts, threads: int | None) -> Table:
        """`Concordance.per_document` alone."""
        list(self._lines(texts, threads, per_document=True, in_context=False))
        return Table.concatenate(self.counted)

    def _cuts_words_of(self, term: str) -> bool:
        if not self._tokenizer.segment or term.isascii():
            return False
        return bool(unicode.within("unspaced", np.array(list(map(ord, term)))).any())

    def _lines(
        self,
        texts: Texts | KeepsTexts,
        threads: int | None,
        per_document: bool,
        in_context: bool = True,
    ) -> Iterator[_Lines]:
        """At least one block, so that there are columns."""
        wanted = None if self._sort or self._sample is not None else self._limit
        is_one_batch = isinstance(texts, KeepsTexts)
        texts, conditions = narrowed(texts, self._where, self._fields)

        def search(tokens: Tokenised) -> tuple[Table, Iterator[_Lines]]:
            starts, ends = tokens.find(self._phrase, conditions, None if is_one_batch else wanted)
            documents = tokens.documents_of(starts)
            firsts = np.flatnonzero(np.diff(documents, prepend=-1, append=-1))
            counted = self._counts(tokens, documents[firsts[:-1]], np.diff(firsts), per_document)
            shown = self._shown(tokens, starts, ends, is_one_batch) if in_context else slice(0)
            starts, ends = starts[shown], ends[shown]
            blocks = (
                self._in_context(tokens, starts[i : i + _ROWS_AT_ONCE], ends[i : i + _ROWS_AT_ONCE])
                for i in range(0, len(starts), _ROWS_AT_ONCE)
            )
            # Only a block at a time of a document that matches throughout.
            return counted, blocks if len(starts) > 4 * _ROWS_AT_ONCE else iter(list(blocks))

        found, none = 0, np.zeros(0, np.int64)
        for counted, blocks in map_tokenised(
            search, texts, self._tokenizer, threads, fields=self._fields
        ):
            found, self.documents = found + int(counted.hits.sum()), self.documents + len(counted)
            self.total = found
            self.counted += [counted] * per_document
            yield from blocks
            if wanted is not None and found >= wanted and not is_one_batch:
                self.total = None
                break
        labels, empty = Table({name: [] for name in ["id", *self._names]}), Strings.of([])
        self.counted = self.counted or [_counts(labels, none, none)]
        if not found or 0 in (self._limit, self._sample):
            keys = np.zeros((0, _SORTED_WORDS if self._sort else 0), np.int32)
            yield _Lines([empty] * 3, none.reshape(0, 2), none, labels, empty, keys)

    @property
    def _names(self) -> list[str]:
        return [f"field.{name}" if name == "id" else name for name in self._fields]

    def _shown(self, tokens: Tokenised, starts: I64, ends: I64, is_all: bool) -> I64 | slice:
        """The matches of a batch that can be among the rows, so that no others are spelled out."""
        if self._sample is not None:
            if not is_all or self._sample >= len(starts):
                return slice(None)
            draws = np.random.default_rng(self._seed).random(len(starts))  # as `_sampled` would
            return np.sort(draws.argpartition(self._sample)[: self._sample])
        if not (self._sort and (room := self._limit) and room < len(starts)):
            return slice(self._limit)
        certain, tied = [], np.arange(len(starts))
        for step in range(_SORTED_WORDS):
            words, keys = self._keys(tokens, starts[tied], ends[tied], np.array([step]))
            ranks = _ranks(words)[keys.ravel()]
            last = np.partition(ranks, room - 1)[room - 1]
            certain.append(tied[ranks < last])
            tied, room = tied[ranks == last], room - len(certain[-1])
        return np.sort(np.concatenate([*certain, tied[:room]]))

    def _labels(self, tokens: Tokenised, documents: I64) -> Table:
        columns = tokens.labels(documents, self._fields)
        return Table(dict(zip(["id", *self._names], columns, strict=True)))

    def _counts(self, tokens: Tokenised, documents: I64, hits: I64, in_full: bool) -> Table:
        if not in_full:
            return Table({"hits": hits})
        return _counts(self._labels(tokens, documents), hits, tokens.lengths[documents])

    def _in_context(self, tokens: Tokenised, starts: I64, ends: I64) -> _Lines:
        documents, cuts = tokens.documents_of(starts), np.empty((4, len(starts)), np.int64)
        matches, spans = tokens.locate(starts, ends, documents)
        cuts[1:3], reach = matches.T, _LONGEST_CHARACTER * (self._width + 2)
        texts, table = tokens.texts(cuts[1] - reach, cuts[2] + reach), self._tokenizer.rules.table
        _cut_contexts(texts.data, texts.offsets, documents, self._width, table, cuts)
        parts = [gather(texts.data, cuts[i], cuts[i + 1]) for i in range(3)]
        is_new = np.diff(documents, prepend=-1) > 0
        labels = self._labels(tokens, documents[is_new])
        keys = self._keys(tokens, starts, ends, np.arange(_SORTED_WORDS))
        return _Lines(parts, spans, is_new.cumsum() - 1, labels, *keys)

    def _keys(self, tokens: Tokenised, starts: I64, ends: I64, steps: I64) -> tuple[Strings, I32]:
        """The tokens by which the rows are to be sorted, so many `steps` from the match."""
        if not self._sort:
            return Strings.of([]), np.zeros((len(starts), 0), np.int32)
        edges, documents = tokens.layout.documents, tokens.documents_of(starts)
        places = {"left": starts - 1, "right": ends, "match": starts}[self._sort][:, None]
        places = places - steps if self._sort == "left" else places + steps
        keys = tokens.encoded.ids.take(places, mode="clip")
        keys[(places < edges[documents, None]) | (places >= edges[documents + 1, None])] = ABSENT
        numbers = np.full(len(tokens.tokens) + 1, ABSENT, np.int32)  # ABSENT indexes the last
        numbers[keys] = 0
        used = np.flatnonzero(numbers[:-1] == 0)
        numbers[used], numbers[-1] = np.arange(len(used)), ABSENT
        return take(tokens.tokens, used), numbers.take(keys)


def _counts(labels: Table, hits: I64, words: I64) -> Table:
    fields = dict(labels.columns)
    own = {"id": fields.pop("id"), "hits": hits, "words": words}
    return beside_fields(own | {"per_million": 1e6 * hits / np.maximum(words, 1)}, fields)


def _sampled(blocks: Iterator[_Lines], size: int, seed: int) -> _Lines:
    """The rows that draw the lowest numbers, in order. Each draws in turn, whatever its block."""
    rng, draws, highest = np.random.default_rng(seed), np.zeros(0), 1.0
    held: list[_Lines] = []

    def lowest() -> tuple[list[_Lines], Array]:
        rows = np.sort(draws.argsort()[:size])
        return [_Lines.join(held).take(rows)], draws[rows]

    for lines in blocks:
        drawn = rng.random(len(lines))
        rows = np.flatnonzero(drawn < highest)
        held, draws = [*held, lines.take(rows)], np.append(draws, drawn[rows])
        if len(draws) > 2 * size or len(held) > 256:
            held, draws = lowest()
            highest = draws.max(initial=0) if len(draws) == size else 1.0
    return lowest()[0][0]


@kernel
def _cut_contexts(
    data: U8, offsets: I64, documents: I64, width: int, table: U32, cuts: Out[Grid[I64]]
) -> None:
    """From the bytes where matches start and end, in rows 1 and 2, to those of their contexts."""
    for m in range(len(documents)):
        first, last = offsets[documents[m]], offsets[documents[m] + 1]
        left, right = cuts[1, m], cuts[2, m]
        characters = 0
        while left > first and characters < width:
            left -= 1
            characters += data[at(left)] & 0xC0 != 0x80
        characters = 0
        while right < last and (characters < width or data[at(right)] & 0xC0 == 0x80):
            characters += data[at(right)] & 0xC0 != 0x80
            right += 1
        while left < cuts[1, m] and _is_inside_word(data, first, left, last, table):
            left += decode(data, left, last)[1]
        while right > cuts[2, m] and _is_inside_word(data, first, right, last, table):
            right = step_back(data, first, right)
        cuts[0, m], cuts[3, m] = left, right


@inline
def _is_inside_word(data: U8, first: int, i: int, last: int, table: U32) -> bool:
    """Would a cut before byte `i` part two letters, or a letter from its apostrophe?"""
    if not first < i < last:
        return False
    before = table[at(decode(data, step_back(data, first, i), last)[0])]
    after = table[at(decode(data, i, last)[0])]
    has_apostrophe = before & SPECIAL == APOSTROPHE or after & SPECIAL == APOSTROPHE
    return bool(before & after & WORD or ((before | after) & WORD and has_apostrophe))
