"""Finding symbols in a fixed vocabulary: those of documents, and those that a user names."""

import threading
from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core.arrays import I32, I64, U8, U32, Out, grown
from textbits.core.errors import TextbitsError
from textbits.core.jit import kernel
from textbits.core.rows import renumber
from textbits.core.strings import Strings
from textbits.tokens.encoder import Encoded, by_passage
from textbits.tokens.scanner import scan
from textbits.tokens.tokenizer import LONGEST_SHORT, Tokenizer, scan_short, short_buffers
from textbits.tokens.vocabulary import ABSENT, HashTable, Vocabulary, find_ids

_MOST_REMEMBERED = 1 << 20  # distinct tokens per thread


class Lookup:
    """Gives each symbol its index in `symbols`, or ABSENT. Threads can share one.

    >>> lookup = Lookup(Tokenizer(stem="en"), Strings.of(["cat", "run"]))
    >>> lookup.encode(Strings.of(["Cats are running"])).ids.tolist()
    [0, -1, 1]
    """

    def __init__(self, tokenizer: Tokenizer, symbols: Strings | Vocabulary) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = symbols if isinstance(symbols, Vocabulary) else Vocabulary(symbols)
        letters = self.vocabulary.strings.tolist() if tokenizer.by_character else []
        self._id_of_point = _by_code_point(letters)
        self._own = threading.local()
        self._plain_words = not (tokenizer.by_character or tokenizer.refines)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookup, (self.tokenizer, self.vocabulary)

    def encode(self, texts: Strings, spans: bool = False) -> Encoded:
        """The ids of the texts' symbols. Stop words have none."""
        if self.tokenizer.refines:
            return self._refined(texts, spans)
        return by_passage(self._encode, texts, self.tokenizer.rules, spans)

    def encode_one(self, text: str) -> I32:
        """The ids of one text's symbols: for a short one, several times as quick as `encode`.

        >>> Lookup(Tokenizer(), Strings.of(["cat", "run"])).encode_one("Run, dog!").tolist()
        [1, -1]
        """
        encoded = str.encode(text, "utf-8", "surrogatepass")
        if (size := len(encoded)) <= LONGEST_SHORT and self._plain_words:
            view, data, numbers = short_buffers.buffers
            view[:size] = encoded
            rules, ids = self.tokenizer.rules, np.empty(size, np.int32)
            known = self.vocabulary.table
            found = _find_words(data, numbers, rules.table, rules.pairs, rules.elisions, ids, known)
            if found >= 0:
                return ids[:found]
        return self.encode(Strings.one(encoded)).ids

    def _refined(self, texts: Strings, spans: bool) -> Encoded:
        """Each thread keeps an encoder, so that a word is not stemmed again in every batch."""
        own = vars(self._own)
        if not own or len(own["encoder"]) > _MOST_REMEMBERED:
            own.update(encoder=self.tokenizer.encoder(), ids=np.zeros(0, np.int32))
        encoder, ids = own.pop("encoder"), own.pop("ids")  # put back only if all goes well
        known = len(encoder.symbols)
        encoded: Encoded = encoder.encode(texts, spans)
        if (size := len(encoder.symbols)) > known:
            ids = grown(ids, size)
            ids[known:size] = self.vocabulary.find(encoder.symbols.slice(known, size))
        own.update(encoder=encoder, ids=ids)
        renumber(encoded.ids, ids, encoded.ids)
        return encoded

    def _encode(self, texts: Strings, spans: bool) -> Encoded:
        scanned = scan(texts, self.tokenizer.rules, spans)
        if isinstance(scanned.tokens, Strings):
            ids = self.vocabulary.find(scanned.tokens)
        else:
            ids = self._id_of_point.take(scanned.tokens, mode="clip")
        return Encoded.of(ids, scanned)


@kernel
def _find_words(
    data: Out[U8],
    numbers: Out[I64],
    table: U32,
    pairs: U32,
    elisions: I64,
    ids: Out[I32],
    known: HashTable,
) -> int:
    """Look up the words of the first `len(ids)` bytes, and return their number as `scan_short`."""
    found, text, offsets = scan_short(data, len(ids), table, pairs, elisions, numbers)
    if found > 0:
        find_ids(text, offsets, ids[:found], known)
    return found


def _by_code_point(symbols: list[str]) -> I32:
    """The id of each code point up to the highest, then one ABSENT for all those above."""
    ids = {ord(symbol): i for i, symbol in enumerate(symbols) if len(symbol) == 1}
    table = np.full(max(ids, default=0) + 2, ABSENT, np.int32)
    table[list(ids)] = list(ids.values())
    return table


class Alphabet:
    """Symbols in code point order, with the tokenizer that made them."""

    def __init__(self, tokenizer: Tokenizer, strings: Strings) -> None:
        self.tokenizer = tokenizer
        self.strings = strings

    def __len__(self) -> int:
        return len(self.strings)

    @cached_property
    def symbols(self) -> list[str]:
        """The symbols as Python strings."""
        return self.strings.tolist()

    def id_of(self, key: str) -> int:
        """A key's id, or ABSENT. A key that is no symbol as it stands is tokenised first."""
        if not isinstance(key, str):
            raise TextbitsError(f"A symbol is a str, not {type(key).__name__} ({key!r}).")
        if (found := self._find(key)) != ABSENT:  # a stem need not be its own stem
            return found
        symbols = self.tokenizer.tokenize(key)
        if len(symbols) > 1:
            raise TextbitsError(
                f"{key!r} is {len(symbols)} symbols to this tokenizer, not one. "
                f"Give them apart: {', '.join(map(repr, symbols[:10]))}."
            )
        return self._find(symbols[0]) if symbols else ABSENT

    def _find(self, symbol: str) -> int:
        found = bisect_left(self.strings, symbol)
        return found if found < len(self) and self.strings[found] == symbol else ABSENT
