"""A short query's codes, straight from its bytes, if all its tokens have been asked for before.

Making a str of each token, and finding that in a dict, takes longer than most searches.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8, U32, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.search.words import Words
from textbits.tokens.rules import Rules
from textbits.tokens.tokenizer import LONGEST_SHORT, scan_short, scanned_tokens
from textbits.tokens.vocabulary import ABSENT, HashTable, Vocabulary, add_ids

_MOST_TOKENS = 1 << 15  # that are remembered
_UNKNOWN, _UNREAD = -1, -2


class _Memory(NamedTuple):
    data: Out[U8]  # with `numbers`, the buffers of `scan_short`
    numbers: Out[I64]
    table: U32
    pairs: U32
    elisions: I64
    tokens: HashTable
    size: Out[I64]  # how many it has
    code_of_token: Out[Grid[I64]]  # TYPED or CORRECTED; 0 until it is known
    ids: Out[I32]  # of the latest query
    codes: Out[I64]  # likewise


class RecentTokens:
    """Those of one thread's queries."""

    def __init__(self, words: Words, rules: Rules, codes: I64) -> None:
        self._words, self._rules, self._codes = words, rules, codes.data.cast("B")
        self._memory = _Memory(
            data=np.empty(5 * LONGEST_SHORT, np.uint8),
            numbers=np.empty(LONGEST_SHORT + 5, np.int64),
            table=rules.table,
            pairs=rules.pairs,
            elisions=rules.elisions,
            tokens=Vocabulary.with_room(_MOST_TOKENS).table,
            size=np.zeros(1, np.int64),
            code_of_token=np.zeros((2, _MOST_TOKENS), np.int64),
            ids=np.empty(len(codes), np.int32),
            codes=codes,
        )
        self._text = self._memory.data.data
        self._longest = -1 if rules.by_character else LONGEST_SHORT

    def encode(self, text: str, kind: int) -> int | None:
        """Write a prepared text's codes, and return their number; None if they do not fit."""
        encoded, memory, size = text.encode("utf-8", "surrogatepass"), self._memory, _UNREAD
        if len(encoded) <= self._longest:
            self._text[: len(encoded)] = encoded
            if (size := _recall(memory, len(encoded), kind)) >= 0:
                return size
        if len(tokens := scanned_tokens(text, self._rules)) > len(memory.codes):
            return None
        self._codes[: 8 * len(tokens)] = self._words.packed(tokens, kind)
        if size == _UNKNOWN:
            memory.code_of_token[kind][memory.ids[: len(tokens)]] = memory.codes[: len(tokens)]
        return len(tokens)


@kernel
def _recall(memory: _Memory, size: int, kind: int) -> int:
    """The number of codes; or _UNKNOWN if only the `ids` are written; or _UNREAD if nothing is."""
    n, text, offsets = scan_short(memory.data, size, *memory[2:5], memory.numbers)
    if not 0 <= n <= len(memory.ids):
        return _UNREAD
    done, memory.size[0] = add_ids(text, offsets, 0, memory.size[0], memory.ids[:n], memory.tokens)
    if done < n:  # it is full, and starts afresh
        memory.tokens.slots[:], memory.code_of_token[:], memory.size[0] = ABSENT, 0, 0
        return _UNREAD
    are_known = True
    for i in range(n):
        memory.codes[i] = memory.code_of_token[kind, at(memory.ids[i])]
        are_known &= memory.codes[i] != 0
    return n if are_known else _UNKNOWN
