"""Finding a phrase among the tokens of texts, or of an index that keeps its texts.

Each pattern is compared once with each distinct token. From there on it is a set of ids.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from textbits.core.arrays import I32, I64, U8, Bools, Out, offsets_of
from textbits.core.conditions import Condition, Where, parse_conditions
from textbits.core.conditions import matching as meeting
from textbits.core.errors import TextbitsError, UsageError
from textbits.core.executor import PerThread
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.rows import add_occurrences
from textbits.core.string_ops import take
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

_SLOTS_REMEMBERED = 256
_PASSAGE = 1 << 9  # bytes that are scanned again for the span of one match
_TOKENS_AT_ONCE = 1 << 20
_BLOCK = 1 << 8  # bytes between two counts of the characters so far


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


class Matcher:
    """Numbers tokens as they are scanned, stop words included, and knows which fit a slot.

    A word fits the tokens that have its stem. Any other pattern looks at the token itself.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._encoder = Encoder(tokenizer.rules)
        self._symbols = Vocabulary()
        self.symbol_of_token: I32 = np.zeros(0, np.int32)  # ABSENT for a stop word
        self._fitting: dict[Slot, Bools] = {}

    @property
    def tokens(self) -> Strings:
        """The token of each id."""
        return self._encoder.symbols

    @property
    def symbols(self) -> Strings:
        """What the tokenizer makes of the tokens that it keeps."""
        return self._symbols.strings

    def find_symbols(self, symbols: Strings) -> I32:
        """The id of each symbol, or ABSENT."""
        return self._symbols.find(symbols)

    def read(self, batch: Batch, spans: bool = False, sentences: bool = False) -> "Tokenised":
        """A batch's tokens. Without `spans`, those of the matches are worked out when asked for."""
        texts, rules = batch.texts, self.tokenizer.rules
        if not sentences:
            cut = passages(texts, rules, _PASSAGE)
        else:
            cut = texts if rules.by_character else split_sentences(texts).texts
        rows = self._encoder.encode(cut, spans)
        pieces = rows.offsets
        if cut is not texts:
            rows.offsets = pieces[cut.offsets.searchsorted(texts.offsets)]
        fresh = self.tokens.slice(len(self.symbol_of_token), len(self.tokens))
        if self.tokenizer.refines:
            fresh = Strings.of(self.tokenizer.refine(fresh.tolist()))
        symbols, kept = np.full(len(fresh), ABSENT, np.int32), np.flatnonzero(fresh.lengths)
        symbols[kept] = self._symbols.add(take(fresh, kept))
        self.symbol_of_token = np.concatenate([self.symbol_of_token, symbols])
        return Tokenised(batch, rows, self, self.tokens, cut, pieces)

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
            (wanted,) = self._symbols.find(Strings.of([symbol]))
            fits: Bools = (self.symbol_of_token[first:] == wanted) & (wanted != ABSENT)
            return fits
        if pattern.kind == REGEX and self.tokenizer.lowercase:
            pattern = pattern._replace(text=ANY_CASE + pattern.text)
        return matching(pattern, self.tokens.slice(first, len(self.tokens)))


@dataclass(eq=False)
class Tokenised:
    """Documents with a row of token ids for each. Stop words keep their places in the rows.

    >>> from textbits.corpus.texts import batches
    >>> texts = Matcher(Tokenizer()).read(next(batches(["Ne dis pas", "ne pas, ne va pas"])))
    >>> starts, ends = texts.find(checked_phrase("ne * pas", Tokenizer()))
    >>> starts.tolist(), ends.tolist(), texts.documents_of(starts).tolist()
    ([0, 5], [3, 8], [0, 1])
    """

    batch: Batch
    rows: Encoded
    matcher: Matcher
    tokens: Strings  # of each id
    pieces: Strings  # the texts, cut into passages or sentences
    sentences: I64  # where each piece starts in `rows.ids`, then where the last one ends

    def find(
        self, phrase: Phrase, conditions: Sequence[Condition] = (), limit: int | None = None
    ) -> tuple[I64, I64]:
        """Where each match starts and ends in `rows.ids`, in order, overlapping ones too.

        None leaves its document. Of those that start at one token, the longest is given. Only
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
        edges, rows = self.batch.texts.offsets, self.rows.take(documents)
        owners = edges.searchsorted(self.pieces.offsets[:-1], "right") - 1
        kept = np.isin(owners, documents) & (self.pieces.lengths > 0)
        pieces = Strings(batch.texts.data, offsets_of(self.pieces.lengths[kept]))
        sentences = offsets_of(np.diff(self.sentences)[kept])
        own = Encoded(rows.ids, rows.offsets)
        return Tokenised(batch, own, self.matcher, self.tokens, pieces, sentences)

    def documents_of(self, positions: I64) -> I64:
        """The document of the token at each position of `rows.ids`."""
        return self.rows.offsets.searchsorted(positions, "right") - 1

    def bytes_of(self, starts: I64, ends: I64) -> tuple[I64, I64]:
        """Where some matches start and end in the batch's data."""
        if len(self.rows.starts):
            return self.rows.starts[starts], self.rows.ends[ends - 1]
        positions = np.concatenate([starts, ends - 1])
        pieces = self.sentences.searchsorted(positions, "right") - 1
        needed, own = np.unique(pieces, return_inverse=True)
        texts = take(self.pieces, needed)
        scanned = scan(texts, self.matcher.tokenizer.rules, spans=True)
        firsts, lasts = np.split(scanned.offsets[own] + positions - self.sentences[pieces], 2)
        before, after = np.split(self.pieces.offsets[pieces] - texts.offsets[own], 2)
        return scanned.starts[firsts] + before, scanned.ends[lasts] + after

    def characters_before(self, places: I64) -> I64:
        """From bytes of the batch's data to characters."""
        counts = np.empty_like(places)
        _count_characters(self.batch.texts.data, self._characters, places.ravel(), counts.ravel())
        return counts

    def field(self, name: str) -> Sequence[Any]:
        """Each document's value. Only an index can lack the field, as a corpus was asked for it."""
        if (found := match(name, self.batch.fields)) is None:
            kept = ", ".join(map(repr, self.batch.fields)) or "none"
            raise TextbitsError(
                f"The index has no field {name!r}: it keeps {kept}. Build it again with that field."
            )
        return self.batch.fields[found]

    def passing(self, conditions: Sequence[Condition]) -> Bools:
        """Which documents meet the conditions."""
        return meeting(conditions, self.field, len(self.rows))

    @cached_property
    def ids(self) -> list[Any]:
        """Each document's id."""
        return self.batch.ids

    @cached_property
    def lengths(self) -> I64:
        """How many symbols each document has: its tokens, less the stop words."""
        if not self.matcher.tokenizer.stop_words:
            return self.rows.lengths
        stopped = np.flatnonzero((self.matcher.symbol_of_token == ABSENT)[self.rows.ids])
        return self.rows.lengths - np.diff(stopped.searchsorted(self.rows.offsets))

    @cached_property
    def occurrences(self) -> I64:
        """How often each token occurs."""
        occurrences = np.zeros(len(self.tokens), np.int64)
        add_occurrences(self.rows.ids, occurrences)
        return occurrences

    @cached_property
    def _characters(self) -> I64:
        before_block = np.zeros(len(self.batch.texts.data) // _BLOCK + 1, np.int64)
        _count_by_block(self.batch.texts.data, before_block)
        return before_block

    def _starts(self, reading: Reading, limit: int | None) -> I64:
        """The rarest slot is looked for everywhere, and the others beside it."""
        fitting = [self.matcher.fitting(slot) for slot in reading]
        sizes = [int(self.occurrences.sum(where=fits[: len(self.tokens)])) for fits in fitting]
        rarest, *others = sorted(range(len(reading)), key=sizes.__getitem__)
        ids, starts, n = self.rows.ids, np.empty(sizes[rarest] + 1, np.int64), 0
        for first in range(0, len(ids) if sizes[rarest] else 0, _TOKENS_AT_ONCE):
            some, own = ids[first : first + _TOKENS_AT_ONCE], starts[n:]
            found = _find_tokens(some, fitting[rarest], first, own)
            if others:
                found = _keep_inside(self.rows.offsets, rarest, len(reading), own[:found])
            for slot in others:
                found = _keep_fitting(ids, fitting[slot], slot, own[:found])
            n += found
            if limit is not None and n >= limit:
                break
        return starts[:n]


class KeepsTexts(ABC):
    """Something that holds its documents, and so can keep their tokens from call to call."""

    __slots__ = ()

    @abstractmethod
    def tokenised(self, tokenizer: Tokenizer) -> Tokenised:
        """All the documents, with spans, sentences, ids and fields."""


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
    """`map_batches` over tokens. An index is one batch, which is cut into tokens only once."""
    if isinstance(texts, KeepsTexts):
        return iter([function(texts.tokenised(tokenizer))])
    matchers = PerThread(lambda: Matcher(tokenizer))
    return map_batches(
        lambda batch: function(matchers.mine().read(batch, sentences=sentences)),
        texts,
        threads,
        fields=fields,
    )


@kernel
def _count_characters(data: U8, before_block: I64, places: I64, counts: Out[I64]) -> None:
    """The characters before each place, from those before its block."""
    for p in range(len(places)):
        block = places[p] // _BLOCK
        counts[p] = before_block[block] + _characters_in(data[block * _BLOCK : places[p]])


@kernel
def _count_by_block(data: U8, before_block: Out[I64]) -> None:
    for block in range(len(before_block) - 1):
        own = _characters_in(data[block * _BLOCK : (block + 1) * _BLOCK])
        before_block[block + 1] = before_block[block] + own


@inline
def _characters_in(data: U8) -> int:
    characters = 0
    for i in range(len(data)):
        characters += data[i] & 0xC0 != 0x80
    return characters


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
    """From the positions of one slot's tokens to the starts of phrases that fit in a document."""
    n = document = 0
    for i in range(len(starts)):
        while offsets[at(document + 1)] <= starts[i]:
            document += 1
        starts[at(n)] = start = starts[i] - slot
        n += (start >= offsets[at(document)]) & (start + length <= offsets[at(document + 1)])
    return n


@kernel
def _keep_fitting(ids: I32, fits: Bools, slot: int, starts: Out[I64]) -> int:
    n = 0
    for i in range(len(starts)):
        starts[at(n)] = start = starts[i]
        n += fits[at(ids[at(start + slot)])]
    return n
