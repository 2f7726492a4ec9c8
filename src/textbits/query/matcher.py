"""Finding a phrase among the tokens of texts, or of an index that keeps its texts.

Each pattern is compared once with each distinct token. From there on it is a set of ids.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from textbits.core.arrays import I32, I64, Bools, Grid, Out, offsets_of
from textbits.core.conditions import Condition, Where, parse_conditions
from textbits.core.conditions import matching as meeting
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.executor import PerThread
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.rows import Rows, add_occurrences
from textbits.core.string_ops import character_counts, count_characters, gather, take
from textbits.core.strings import Strings
from textbits.corpus.batch import Batch
from textbits.corpus.request import match
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts
from textbits.query.patterns import ANY_CASE, matching
from textbits.query.syntax import REGEX, WORD, Pattern, Phrase, Reading, Slot, parse_phrase
from textbits.tokens.encoder import Encoded, Encoder, passages
from textbits.tokens.scanner import scan
from textbits.tokens.sentences import split_sentences
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT, Vocabulary

Result = TypeVar("Result")

DAMAGED = "The index's texts are damaged. Build it again."

_SLOTS_REMEMBERED = 256
_PASSAGE = 1 << 9  # bytes that are scanned again for the span of one match
_TOKENS_AT_ONCE = 1 << 20


def checked_phrase(query: object, tokenizer: Tokenizer, syntax: bool = True) -> Phrase:
    """The phrase that a user asked for."""
    if not isinstance(query, str):
        raise UsageError(f"The term must be a str, not {type(query).__name__}. It goes second.")
    if not (phrase := parse_phrase(query, tokenizer.rules, syntax)):
        raise UsageError(
            f"{query!r} has no {tokenizer.unit}s to look for. "
            "For punctuation, use the chars tokenizer."
        )
    return phrase


class Layout(NamedTuple):
    """How some documents are cut. Each array has where each part starts among the tokens, then
    where the last one ends."""

    texts: Strings  # of the passages
    passages: I64
    sentences: I64
    fields: I64  # no match leaves one
    documents: I64


class Matcher:
    """Numbers tokens as they are scanned, stop words included, and knows which fit a slot.

    A word fits the tokens that have its stem. Any other pattern looks at the token itself.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._encoder = Encoder(tokenizer.rules)
        self._symbols = Vocabulary() if tokenizer.refines else None
        self.symbol_of_token: I32 = np.zeros(0, np.int32)  # ABSENT for a stop word
        self._fitting: dict[Slot, Bools] = {}

    @property
    def tokens(self) -> Strings:
        """The token of each id."""
        return self._encoder.symbols

    @property
    def symbols(self) -> Strings:
        """What the tokenizer makes of the tokens that it keeps."""
        return self.tokens if self._symbols is None else self._symbols.strings

    def find_symbols(self, symbols: Strings) -> I32:
        """The id of each symbol, or ABSENT."""
        return (self._encoder if self._symbols is None else self._symbols).find(symbols)

    def encode(self, texts: Strings, spans: bool = False) -> Encoded:
        """The ids of the texts' tokens."""
        rows = self._encoder.encode(texts, spans)
        known, size = len(self.symbol_of_token), len(self.tokens)
        symbols = np.arange(known, size, dtype=np.int32)
        if self._symbols is not None:
            fresh = Strings.of(self.tokenizer.refine(self.tokens.slice(known, size).tolist()))
            symbols[:], kept = ABSENT, np.flatnonzero(fresh.lengths)
            symbols[kept] = self._symbols.add(take(fresh, kept))
        self.symbol_of_token = np.concatenate([self.symbol_of_token, symbols])
        return rows

    def read(self, batch: Batch, sentences: bool = False) -> "Tokenised":
        """A batch's tokens. The spans of the matches are worked out when they are asked for."""
        return _OfBatch(self, batch, *self.cut(batch.texts, batch.texts, sentences))

    def cut(
        self, texts: Strings, fields: Strings, sentences: bool, spans: bool = False
    ) -> tuple[Layout, Encoded]:
        """The tokens of texts. `fields` are the same bytes, cut wherever a field ends.

        Without `sentences`, each field counts as one.
        """
        rules = self.tokenizer.rules
        cut = split_sentences(fields).texts if sentences and not rules.by_character else fields
        pieces = passages(cut, rules, _PASSAGE)
        rows = self.encode(pieces, spans)
        edges = (
            rows.offsets[pieces.offsets.searchsorted(own.offsets)]
            if len(own) < len(pieces)
            else rows.offsets
            for own in (cut, fields, texts)
        )
        return Layout(pieces, rows.offsets, *edges), rows

    def fitting(self, slot: Slot) -> Bools:
        """Which tokens fit. Only those that are new since the last call are looked at."""
        known = self._fitting.get(slot, np.zeros(0, np.bool_))
        if len(known) < len(self.tokens):
            fresh = np.logical_or.reduce([self._fits(pattern, len(known)) for pattern in slot])
            if len(self._fitting) > _SLOTS_REMEMBERED:
                self._fitting = {}
            self._fitting[slot] = known = np.concatenate([known, fresh])
        return known

    def _fits(self, pattern: Pattern, first: int) -> Bools:
        if pattern.kind == WORD and (symbol := self.tokenizer.refine([pattern.text])[0]):
            (wanted,) = self.find_symbols(Strings.of([symbol]))
            fits: Bools = (self.symbol_of_token[first:] == wanted) & (wanted != ABSENT)
            return fits
        if pattern.kind == REGEX and self.tokenizer.lowercase:
            pattern = pattern._replace(text=ANY_CASE + pattern.text)
        return matching(pattern, self.tokens.slice(first, len(self.tokens)))


class Tokenised(ABC):
    """Documents as one run of token ids, in which stop words keep their places."""

    def __init__(self, matcher: Matcher, texts: Strings, layout: Layout) -> None:
        self.matcher, self.layout, self._texts = matcher, layout, texts
        self.tokens = matcher.tokens  # of each id

    def __len__(self) -> int:
        return len(self._texts)

    @property
    @abstractmethod
    def encoded(self) -> Encoded:
        """The id of each token, and perhaps its span."""

    @abstractmethod
    def labels(self, documents: I64, fields: Sequence[str]) -> list[Sequence[Any]]:
        """The ids of some documents, then their values of each field."""

    @abstractmethod
    def field(self, name: str) -> Sequence[Any]:
        """Each document's value."""

    def passing(self, conditions: Sequence[Condition]) -> Bools:
        """Which documents meet the conditions."""
        return meeting(conditions, self.field, len(self))

    def texts(self, starts: I64, ends: I64) -> Strings:
        """The documents, of whose data only these ranges of bytes may be read."""
        return self._texts

    def fields_of(self, kept: Bools) -> Strings:
        """The text of each field of the documents where the mask holds."""
        return take(self._texts, kept)

    def find(
        self, phrase: Phrase, conditions: Sequence[Condition] = (), limit: int | None = None
    ) -> tuple[I64, I64]:
        """Where each match starts and ends among the tokens, in order, overlapping ones too.

        None leaves its field. Of those that start at one token, the longest is given. Only
        documents that meet the `conditions` count. With a `limit`, later matches may be left out.
        """
        found = [self._starts(reading, None if conditions else limit) for reading in phrase]
        if conditions:
            passing = self.passing(conditions)
            found = [starts[passing[self.documents_of(starts)]] for starts in found]
        if len(found) == 1:
            return found[0], found[0] + len(phrase[0])
        starts = np.concatenate(found)
        ends = starts + np.repeat(list(map(len, phrase)), list(map(len, found)))
        order = np.lexsort((-ends, starts))
        order = order[np.diff(starts[order], prepend=-1) > 0]
        return starts[order], ends[order]

    def take(self, documents: I64, batch: Batch) -> "Tokenised":
        """Some documents, by rising number, which `batch` holds. Nothing is scanned again."""
        pieces, edges, sentences, fields, firsts = self.layout
        rows, is_kept = Rows(self.encoded.ids, firsts).take(documents), np.zeros(len(self), bool)
        is_kept[documents] = True

        def kept(parts: I64, by_document: I64) -> Bools:
            opening = parts.searchsorted(by_document[:-1])
            return is_kept.repeat(np.diff(opening, append=len(parts) - 1))

        own = kept(pieces.offsets, self._texts.offsets)
        texts = Strings(batch.texts.data, offsets_of(pieces.lengths[own]))
        edges = offsets_of(np.diff(edges)[own])
        sentences, fields = (offsets_of(np.diff(p)[kept(p, firsts)]) for p in (sentences, fields))
        layout = Layout(texts, edges, sentences, fields, rows.offsets)
        return _OfBatch(self.matcher, batch, layout, Encoded(rows.ids, edges))

    def documents_of(self, positions: I64) -> I64:
        """The document of the token at each position."""
        return self.layout.documents.searchsorted(positions, "right") - 1

    def spans_of(self, positions: I64) -> tuple[I64, I64, I64]:
        """The bytes where the tokens at some positions start and end, and the passage of each."""
        pieces, edges = self.layout[:2]
        own = edges.searchsorted(positions, "right") - 1
        is_new = np.diff(own, prepend=-1) != 0
        needed, numbers = own[is_new], is_new.cumsum() - 1
        starts, ends = pieces.offsets[needed], pieces.offsets[needed + 1]
        texts = gather(self.texts(starts, ends).data, starts, ends)
        scanned = scan(texts, self.matcher.tokenizer.rules, spans=True)
        if (np.diff(scanned.offsets) != edges[needed + 1] - edges[needed]).any():
            raise TextbitsError(DAMAGED)
        tokens = positions + (scanned.offsets[:-1] - edges[needed])[numbers]
        shifts = (starts - texts.offsets[:-1])[numbers]
        return scanned.starts[tokens] + shifts, scanned.ends[tokens] + shifts, own

    def locate(self, starts: I64, ends: I64, documents: I64) -> tuple[Grid[I64], Grid[I64]]:
        """A row per match of where it starts and ends: in the bytes of `texts`, and in the
        characters of its document."""
        firsts, lasts, pieces = self.spans_of(np.column_stack([starts, ends - 1]).ravel())
        firsts[1::2], edges = lasts[1::2], self.layout.texts.offsets
        counts = np.empty_like(firsts)
        count_characters(self._texts.data, edges[pieces], firsts, counts)
        openings = edges.searchsorted(self._texts.offsets[documents]).repeat(2)
        counts += self._characters[pieces] - self._characters[openings]
        return firsts.reshape(-1, 2), counts.reshape(-1, 2)

    def symbols_before(self, positions: I64) -> I64:
        """How many tokens that are no stop words stand before each position."""
        return positions - self._stop_words.searchsorted(positions)

    @cached_property
    def lengths(self) -> I64:
        """How many symbols each document has."""
        return np.diff(self.symbols_before(self.layout.documents))

    @cached_property
    def occurrences(self) -> I64:
        """How often each token occurs."""
        return self.occurrences_in(np.ones(len(self), np.bool_))

    def occurrences_in(self, kept: Bools) -> I64:
        """How often each token occurs in the documents where the mask holds."""
        occurrences = np.zeros(len(self.tokens), np.int64)
        _add_kept(self.encoded.ids, self.layout.documents, kept, occurrences)
        return occurrences

    @cached_property
    def _stop_words(self) -> I64:
        """Their positions."""
        if not self.matcher.tokenizer.stop_words:
            return np.zeros(0, np.int64)
        return np.flatnonzero((self.matcher.symbol_of_token == ABSENT)[self.encoded.ids])

    @cached_property
    def _characters(self) -> I64:
        """How many stand before each passage."""
        return offsets_of(character_counts(self.layout.texts))

    def _starts(self, reading: Reading, limit: int | None) -> I64:
        """The rarest slot is looked for everywhere, and the others beside it."""
        fitting = [self.matcher.fitting(slot) for slot in reading]
        sizes = [int(self.occurrences.sum(where=fits[: len(self.tokens)])) for fits in fitting]
        rarest, *others = sorted(range(len(reading)), key=sizes.__getitem__)
        ids, starts, n = self.encoded.ids, np.empty(sizes[rarest] + 1, np.int64), 0
        for first in range(0, len(ids) if sizes[rarest] else 0, _TOKENS_AT_ONCE):
            some, own = ids[first : first + _TOKENS_AT_ONCE], starts[n:]
            found = _find_tokens(some, fitting[rarest], first, own)
            if others:
                found = _keep_inside(self.layout.fields, rarest, len(reading), own[:found])
            for slot in others:
                found = _keep_fitting(ids, fitting[slot], slot, own[:found])
            n += found
            if limit is not None and n >= limit:
                break
        return starts[:n]


class _OfBatch(Tokenised):
    """A batch of a corpus, which was asked for every field that is needed.

    >>> from textbits.corpus.texts import batches
    >>> batch = next(batches(["Ne dis pas", "ne pas, ne va pas"]))
    >>> texts = Matcher(Tokenizer()).read(batch)
    >>> starts, ends = texts.find(checked_phrase("ne * pas", Tokenizer()))
    >>> starts.tolist(), ends.tolist(), texts.documents_of(starts).tolist()
    ([0, 5], [3, 8], [0, 1])
    """

    def __init__(self, matcher: Matcher, batch: Batch, layout: Layout, encoded: Encoded) -> None:
        super().__init__(matcher, batch.texts, layout)
        self._batch, self._encoded = batch, encoded

    @property
    def encoded(self) -> Encoded:
        """The id of each token."""
        return self._encoded

    def labels(self, documents: I64, fields: Sequence[str]) -> list[Sequence[Any]]:
        """The ids of some documents, then their values of each field."""
        columns, rows = [self._ids, *map(self.field, fields)], documents.tolist()
        return [list(map(column.__getitem__, rows)) for column in columns]

    def field(self, name: str) -> Sequence[Any]:
        """Each document's value."""
        return self._batch.fields[match(name, self._batch.fields) or name]

    @cached_property
    def _ids(self) -> list[Any]:
        return self._batch.ids


class KeepsTexts(ABC):
    """Something that holds its documents, and so can keep their tokens from call to call."""

    __slots__ = ()

    @abstractmethod
    def tokenised(self, tokenizer: Tokenizer) -> Tokenised:
        """All the documents, with their sentences."""


def narrowed(
    texts: Texts | KeepsTexts, where: Where, fields: Sequence[str] = ()
) -> tuple[Texts | KeepsTexts, Sequence[Condition]]:
    """A corpus that `where` has narrowed, or else an index and the conditions that are left."""
    if isinstance(texts, KeepsTexts) or not (where or fields):
        return texts, parse_conditions(where)
    from textbits.corpus.groups import with_fields

    return with_fields(texts, "where" if where else "fields").where(where or ()), ()


def map_tokenised(
    function: Callable[[Tokenised], Result],
    texts: Texts | KeepsTexts,
    tokenizer: Tokenizer,
    threads: int | None,
    sentences: bool = False,
    fields: Sequence[str] = (),
) -> Iterator[Result]:
    """`map_batches` over tokens. An index is one batch."""
    if isinstance(texts, KeepsTexts):
        return iter([function(texts.tokenised(tokenizer))])
    matchers = PerThread(lambda: Matcher(tokenizer))
    return map_batches(
        lambda batch: function(matchers.mine().read(batch, sentences)),
        texts,
        threads,
        fields=fields,
    )


@kernel
def _add_kept(ids: I32, offsets: I64, kept: Bools, occurrences: Out[I64]) -> None:
    for row in range(len(kept)):
        if kept[row]:
            add_occurrences(ids[offsets[row] : offsets[row + 1]], occurrences)


@kernel
def _find_tokens(ids: I32, fits: Bools, first: int, positions: Out[I64]) -> int:
    """Matches are rare as a rule, so eight tokens share one branch."""
    n, whole = 0, len(ids) & -8
    for block in range(0, whole, 8):
        some = False
        for i in range(8):
            some |= fits[at(ids[at(block + i)])]
        for i in range(8 * some):
            positions[at(n)] = first + block + i
            n += fits[at(ids[at(block + i)])]
    for i in range(whole, len(ids)):
        positions[at(n)] = first + i
        n += fits[at(ids[i])]
    return n


@kernel
def _keep_inside(offsets: I64, slot: int, length: int, starts: Out[I64]) -> int:
    """From the positions of one slot's tokens to the starts of phrases that fit in a field."""
    n = field = 0
    for i in range(len(starts)):
        while offsets[at(field + 1)] <= starts[i]:
            field += 1
        starts[at(n)] = start = starts[i] - slot
        n += (start >= offsets[at(field)]) & (start + length <= offsets[at(field + 1)])
    return n


@kernel
def _keep_fitting(ids: I32, fits: Bools, slot: int, starts: Out[I64]) -> int:
    n = 0
    for i in range(len(starts)):
        starts[at(n)] = start = starts[i]
        n += fits[at(ids[at(start + slot)])]
    return n
