"""From documents to the ids of their symbols, a passage at a time if they are long."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, U8, U32, Out, grown, offsets_of, steps
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.core.rows import Rows, renumber
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.tokens.rules import CASE_IGNORABLE, KIND, SPECIAL, UNSPACED, UNSTABLE, WORD, Rules
from textbits.tokens.scanner import NO_SPANS, WRAPPED_BYTES, Scanned, characters, is_wrap, scan
from textbits.tokens.vocabulary import Vocabulary

Refine = Callable[[Strings], Strings]

LARGEST_AT_ONCE = 1 << 23
_MAPPED_AFRESH = 1 << 22  # bytes of text, for whose offsets malloc would map new pages each time

DROPPED = -2  # the id of a stop word, where its gap is kept


@dataclass(eq=False, slots=True)
class Encoded(Rows):
    """One row of symbol ids per document, with the tokens' spans if asked for: see `Scanned`."""

    starts: I64 = field(default_factory=lambda: NO_SPANS, kw_only=True)
    ends: I64 = field(default_factory=lambda: NO_SPANS, kw_only=True)

    @classmethod
    def of(cls, ids: I32, tokens: "Encoded | Scanned[Any]") -> "Encoded":
        """These ids in place of the tokens, one for one."""
        return cls(ids, tokens.offsets, starts=tokens.starts, ends=tokens.ends)


class Encoder:
    """Turns batch after batch into ids, numbering each new symbol. One thread uses one encoder.

    `refine` maps distinct tokens to their symbols, or to "" to drop them. It runs once per distinct
    token, which is what makes stemming and stop words cheap.
    """

    def __init__(self, rules: Rules, refine: Refine | None = None) -> None:
        self._rules = rules
        self._refine = refine
        self._tokens = Vocabulary()
        self._symbols = Vocabulary() if refine else self._tokens
        self._symbol_of_token = np.zeros(0, np.int32)
        self._id_of_point = np.zeros(0, np.int32)  # holds id + 1, so that 0 is "not seen"
        self._spare = NO_SPANS

    def __len__(self) -> int:
        """The number of distinct tokens seen, dropped ones included."""
        return len(self._tokens)

    @property
    def symbols(self) -> Strings:
        """The symbol of each id given out so far."""
        return self._symbols.strings

    def find(self, symbols: Strings) -> I32:
        """The id of each symbol, or ABSENT if it has none yet."""
        return self._symbols.find(symbols)

    def encode(self, texts: Strings, spans: bool = False, gaps: bool = False) -> Encoded:
        """The ids of the texts' symbols. With `gaps`, each stop word leaves the id DROPPED."""
        return by_passage(partial(self._encode, gaps=gaps), texts, self._rules, spans)

    def _encode(self, texts: Strings, spans: bool, gaps: bool) -> Encoded:
        if len(texts.data) >= max(len(self._spare), _MAPPED_AFRESH):
            self._spare = np.empty(max(len(texts.data), LARGEST_AT_ONCE) + 1, np.int64)
        scanned = scan(texts, self._rules, spans, self._spare)
        known = len(self._tokens)
        if isinstance(scanned.tokens, Strings):
            ids = self._tokens.add(scanned.tokens)
        else:
            ids = self._number_characters(scanned.tokens)
        encoded = Encoded.of(ids, scanned)
        if self._refine is None:
            return encoded
        fresh = self._tokens.strings.slice(known, len(self._tokens))
        refined = self._refine(fresh)
        kept = np.flatnonzero(refined.lengths)
        self._symbol_of_token = grown(self._symbol_of_token, len(self._tokens))
        self._symbol_of_token[known : len(self._tokens)] = DROPPED
        self._symbol_of_token[known + kept] = self._symbols.add(take(refined, kept))
        if not gaps:
            return renumbered(encoded, self._symbol_of_token)
        renumber(ids, self._symbol_of_token, ids)
        return encoded

    def _number_characters(self, points: U32) -> I32:
        if len(points):
            self._id_of_point = grown(self._id_of_point, int(points.max()) + 1)
        fresh = np.empty(min(len(points), len(self._id_of_point)), np.uint32)
        found = _number_points(points, len(self._tokens), self._id_of_point, fresh)
        if found:
            self._tokens.add(characters(fresh[:found]))
        return points.view(np.int32)


def by_passage(
    encode: Callable[[Strings, bool], Encoded], texts: Strings, rules: Rules, spans: bool
) -> Encoded:
    """Encode a very long document a passage at a time: that needs a quarter of the memory,
    stays in the processor's cache, and lets Ctrl-C in."""
    if len(texts.data) <= LARGEST_AT_ONCE:
        return encode(texts, spans)
    cut = passages(texts, rules, LARGEST_AT_ONCE // 16 + 1)
    room = len(texts.data) * 3 // 2  # only the part that is written takes up memory
    ids, (starts, ends) = np.empty(room, np.int32), np.empty((2, room * spans), np.int64)
    lengths, n, position = [], 0, 0
    for start, stop in steps(cut.offsets, LARGEST_AT_ONCE // 8):
        batch = cut.slice(start, stop)
        part = encode(batch, spans)
        own = slice(n, n + len(part.ids))
        ids[own], starts[own], ends[own] = part.ids, part.starts + position, part.ends + position
        lengths.append(part.lengths)
        n, position = own.stop, position + len(batch.data)
    offsets = offsets_of(np.concatenate(lengths))[np.searchsorted(cut.offsets, texts.offsets)]
    return Encoded(ids[:n], offsets, starts=starts[:n], ends=ends[:n])


def renumbered(encoded: Encoded, new_ids: I32) -> Encoded:
    """The same tokens under other ids, less those that map to DROPPED. It works in place."""
    n = _renumber(new_ids, encoded.ids, encoded.offsets, encoded.starts, encoded.ends)
    return Encoded(
        encoded.ids[:n], encoded.offsets, starts=encoded.starts[:n], ends=encoded.ends[:n]
    )


def between_gaps(rows: Rows) -> tuple[Rows, I64]:
    """A row for each run of ids that no DROPPED one breaks, and where each old row's runs start.

    An old row with no symbol left is one empty run.

    >>> runs, firsts = between_gaps(Rows(np.array([5, DROPPED, 6, 7], np.int32), np.array([0, 4])))
    >>> runs.ids.tolist(), runs.offsets.tolist(), firsts.tolist()
    ([5, 6, 7], [0, 1, 3], [0, 2])
    """
    ids, firsts = np.empty_like(rows.ids), np.empty_like(rows.offsets)
    offsets = np.empty(len(ids) // 2 + len(firsts) + 1, np.int64)
    n = _runs(rows.ids, rows.offsets, ids, offsets, firsts)
    return Rows(ids[:n], offsets[: firsts[-1] + 1]), firsts


@kernel
def _runs(ids: I32, rows: I64, kept: Out[I32], offsets: Out[I64], firsts: Out[I64]) -> int:
    n = runs = 0
    for row in range(len(rows) - 1):
        firsts[row], offsets[runs] = runs, n
        runs, start, after_gap = runs + 1, n, False
        for i in range(rows[row], rows[row + 1]):
            gap = ids[at(i)] == DROPPED
            kept[at(n)], offsets[at(runs)] = ids[at(i)], n
            runs += after_gap & (not gap) & (n > start)
            n, after_gap = n + (not gap), gap
    firsts[len(rows) - 1], offsets[runs] = runs, n
    return n


@kernel
def _number_points(points: Out[U32], known: int, id_of_point: Out[I32], fresh: Out[U32]) -> int:
    """Replace code points by ids, list the new ones in `fresh`, and return their number."""
    found = 0
    for i in range(len(points)):
        point = points[i]
        if id_of_point[point] == 0:
            fresh[found] = point
            found += 1
            id_of_point[point] = known + found
        points[i] = id_of_point[point] - 1
    return found


@kernel
def _renumber(
    new_ids: I32, ids: Out[I32], offsets: Out[I64], starts: Out[I64], ends: Out[I64]
) -> int:
    """Map ids in place, closing up over the dropped ones; return how many are left."""
    n = start = 0
    for document in range(1, len(offsets)):
        for i in range(start, offsets[document]):
            symbol = new_ids[at(ids[at(i)])]
            ids[at(n)] = symbol
            if len(starts):
                starts[n], ends[n] = starts[i], ends[i]
            n += symbol != DROPPED
        start, offsets[document] = offsets[document], n
    return n


def passages(texts: Strings, rules: Rules, size: int) -> Strings:
    """The same bytes, with each document cut about every `size` of them. No symbol changes.

    >>> from textbits import Tokenizer
    >>> passages(Strings.of(["le chat dort", "ici"]), Tokenizer().rules, 5).tolist()
    ['le chat', ' dort', 'ici']
    """
    if len(texts.data) <= size or texts.lengths.max() <= size:
        return texts
    edges = np.empty(len(texts.offsets) + len(texts.data) // size, np.int64)
    n = _cut(texts.data, texts.offsets, rules.table, rules.by_character, size, edges)
    return Strings(texts.data, edges[:n])


@inline
def _is_near_wrap(data: U8, first: int, i: int, end: int) -> bool:
    """Would a cut before byte `i` hide from the scanner that a line is wrapped?"""
    near = False
    for j in range(i - 1, min(i + WRAPPED_BYTES + 1, end)):
        near |= is_wrap(data, first, j)
    return near


@kernel
def _cut(
    data: U8, documents: I64, table: U32, by_character: bool, size: int, edges: Out[I64]
) -> int:
    """Cut between two characters that look at no neighbour and are not in one word or stretch."""
    n = 0
    for document in range(len(documents) - 1):
        edges[n], end = documents[document], documents[document + 1]
        i, before, in_stretch = edges[n] + size - 1, SPECIAL, False
        n += 1
        while i < end:
            point, width = decode(data, i, end)
            after = SPECIAL if data[at(i)] & 0xC0 == 0x80 else table[at(point)] + 0
            apart = before & after & KIND != 0 if by_character else before & after & WORD == 0
            was_in_stretch, in_stretch = in_stretch, after & UNSPACED != 0 or point == 0x20
            if was_in_stretch and in_stretch and (before | after) & UNSPACED:
                apart = False
            apart &= (before | after) & (SPECIAL | UNSTABLE | CASE_IGNORABLE) == 0
            if apart and (by_character or not _is_near_wrap(data, documents[document], i, end)):
                edges[n] = i
                n, i, before = n + 1, i + size - 1, SPECIAL
            else:
                i, before = i + width, after
    edges[n] = documents[-1]
    return n + 1
