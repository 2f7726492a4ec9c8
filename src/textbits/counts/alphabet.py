"""A sorted list of symbols, and how a user's key finds its place in it."""

from bisect import bisect_left
from functools import cached_property

from textbits.core.errors import TextbitsError
from textbits.core.strings import Strings
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT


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

    def place(self, key: str) -> int:
        """Where a key is, or ABSENT. A key that is no symbol as it stands is tokenised first."""
        if not isinstance(key, str):
            raise TextbitsError(f"A symbol is a str, not {type(key).__name__} ({key!r}).")
        if (place := self._find(key)) != ABSENT:  # a stem need not be its own stem
            return place
        symbols = self.tokenizer.tokenize(key)
        if len(symbols) > 1:
            raise TextbitsError(
                f"{key!r} is {len(symbols)} symbols to this tokenizer, not one. "
                f"Give them apart: {', '.join(map(repr, symbols[:10]))}."
            )
        return self._find(symbols[0]) if symbols else ABSENT

    def _find(self, symbol: str) -> int:
        place = bisect_left(self.strings, symbol)
        return place if place < len(self) and self.strings[place] == symbol else ABSENT
