"""One short text through a linear model in a single kernel call, with no array allocated.

It chains the kernels that serve a batch, and gives the very same sums.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U8, U32, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import inline, kernel
from textbits.counts.ngram_rows import PADDING
from textbits.models.classifier.features import (
    MOST_SUBWORD_BYTES,
    MOST_SUBWORDS,
    LazyVocabulary,
    NgramVocabulary,
    cut_word,
)
from textbits.models.classifier.weights import Bag, Weights, add_weights, bags
from textbits.tokens.tokenizer import LONGEST_SHORT, scan_short, short_buffers
from textbits.tokens.vocabulary import ABSENT, HashTable, find_ids

MOST_UNKNOWN = 256  # distinct words


class _Level(NamedTuple):
    """A vocabulary, and its weights."""

    names: HashTable
    weights: Weights


class _Room(NamedTuple):
    ids: Out[I32]
    found: Out[I32]
    pairs: Out[I32]
    pair_bytes: U8  # the same memory
    pair_offsets: I64
    spelling: Out[U8]
    ends: Out[I64]
    strangers: Out[I64]
    row: Out[Grid[F64]]
    table: Out[Grid[F32]]
    spelled: Weights  # with that table
    span: Out[I64]


class OneText:
    """A model's arrays, with one thread's buffers."""

    def __init__(self, rules: tuple[U32, U32, I64], levels: list[_Level], columns: int) -> None:
        most, self._width = LONGEST_SHORT + 1, columns + 1
        pairs = np.empty(2 * most, np.int32)
        table = np.empty((MOST_UNKNOWN, self._width), np.float32)
        room = _Room(
            ids=np.empty(most, np.int32),
            found=np.empty(most, np.int32),
            pairs=pairs,
            pair_bytes=pairs.view(np.uint8),
            pair_offsets=np.arange(most + 1) * 8,
            spelling=np.empty(MOST_SUBWORD_BYTES, np.uint8),
            ends=np.zeros(MOST_SUBWORDS + 1, np.int64),
            strangers=np.empty(MOST_UNKNOWN, np.int64),
            row=np.empty((1, self._width)),
            table=table,
            spelled=Weights.dense(table),
            span=np.zeros(2, np.int64),
        )
        bag = bags.fitting(max(MOST_UNKNOWN, *(len(each.weights.table) for each in levels)))
        self._view, data, numbers = short_buffers.buffers
        model = levels[0], levels[-2], levels[-1], len(levels) > 2
        self._arguments = data, numbers, *rules, *model, room, bag

    @classmethod
    def of(
        cls,
        ngrams: NgramVocabulary,
        weights: Sequence[Weights],
        subwords: LazyVocabulary,
        subword_weights: Weights,
        columns: int,
    ) -> "OneText | None":
        """None unless the model reads unrefined words and pairs of words."""
        tokenizer = ngrams.tokenizer
        if ngrams.order > 2 or tokenizer.by_character or tokenizer.refines:
            return None
        pairs = zip([*ngrams.levels, subwords], [*weights, subword_weights], strict=True)
        levels = [_Level(names.table().table, each) for names, each in pairs]
        rules = tokenizer.rules
        return cls((rules.table, rules.pairs, rules.elisions), levels, columns)

    def sums(self, text: bytes) -> F64 | None:
        """`Linear.sums`, or None if the text is too long, too strange, or needs normalising."""
        if (size := len(text)) > LONGEST_SHORT:
            return None
        self._view[:size] = text
        sums = np.zeros((1, self._width))
        return sums if _sums(size, sums, *self._arguments) else None


@kernel
def _sums(
    size: int,
    sums: Out[Grid[F64]],
    data: Out[U8],
    numbers: Out[I64],
    table: U32,
    pairs: U32,
    elisions: I64,
    words: _Level,
    bigrams: _Level,
    subwords: _Level,
    has_bigrams: bool,
    room: _Room,
    bag: Bag,
) -> bool:
    n, text, offsets = scan_short(data, size, table, pairs, elisions, numbers)
    if n < 0:
        return False
    ids = room.ids[:n]
    _find_and_add(words, text, offsets, ids, True, room.span, bag, sums)
    if has_bigrams:
        room.pairs[0] = room.pairs[2 * n + 1] = PADDING
        for i in range(n):
            room.pairs[2 * i + 1] = room.pairs[2 * i + 2] = ids[i]
        found = room.found[: n + 1]
        _find_and_add(
            bigrams, room.pair_bytes, room.pair_offsets, found, True, room.span, bag, sums
        )
    unknown = distinct = 0
    for i in range(n):
        if ids[i] != ABSENT:
            continue
        row = 0
        while row < distinct and not _same(text, offsets, i, room.strangers[row]):
            row += 1
        if row == MOST_UNKNOWN:
            return False
        if row == distinct:
            room.strangers[row], distinct = i, distinct + 1
            count = cut_word(text, offsets[i], offsets[i + 1], room.spelling, room.ends, 0)
            room.row[0, :] = 0.0
            found = room.found[:count]
            _find_and_add(
                subwords, room.spelling, room.ends, found, False, room.span, bag, room.row
            )
            for k in range(sums.shape[1]):
                room.table[row, k] = room.row[0, k]
        ids[unknown] = row
        unknown += 1
    room.span[1] = unknown
    add_weights(room.spelled, ids, room.span, True, bag, sums)
    return True


@inline
def _find_and_add(
    level: _Level, data: U8, ends: I64, ids: I32, counted: bool, span: I64, bag: Bag, sums: F64
) -> None:
    find_ids(data, ends, ids, level.names)
    span[1] = len(ids)
    add_weights(level.weights, ids, span, counted, bag, sums)


@inline
def _same(text: U8, offsets: I64, a: int, b: int) -> bool:
    size, i = offsets[a + 1] - offsets[a], 0
    if size != offsets[b + 1] - offsets[b]:
        return False
    while i < size and text[at(offsets[a] + i)] == text[at(offsets[b] + i)]:
        i += 1
    return bool(i == size)
