"""From documents to ids in a fixed vocabulary: how a trained model reads."""

import numpy as np

from textbits.core.arrays import I32
from textbits.core.strings import Strings
from textbits.tokens.encoder import Encoded, piecewise
from textbits.tokens.scan import Scanned, scan
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT, Vocabulary


class Lookup:
    """Gives each symbol its place in `symbols`, or ABSENT. Threads can share one.

    >>> lookup = Lookup(Tokenizer(stem="en"), Strings.of(["cat", "run"]))
    >>> lookup.encode(Strings.of(["Cats are running"])).tokens.tolist()
    [0, -1, 1]
    """

    def __init__(self, tokenizer: Tokenizer, symbols: Strings | Vocabulary) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = symbols if isinstance(symbols, Vocabulary) else Vocabulary(symbols)
        letters = self.vocabulary.strings.tolist() if tokenizer.by_character else []
        self._id_of_point = _by_code_point(letters)

    def encode(self, texts: Strings, spans: bool = False) -> Encoded:
        """The ids of the texts' symbols. Stop words have none."""
        if self.tokenizer.stem or self.tokenizer.stop_words:
            encoder = self.tokenizer.encoder()
            local = encoder.encode(texts, spans)
            ids = self.vocabulary.find(encoder.symbols).take(local.tokens)
            return Scanned(ids, local.offsets, local.starts, local.ends)
        return piecewise(self._encode, texts, self.tokenizer.rules, spans)

    def _encode(self, texts: Strings, spans: bool) -> Encoded:
        scanned = scan(texts, self.tokenizer.rules, spans)
        if isinstance(scanned.tokens, Strings):
            ids = self.vocabulary.find(scanned.tokens)
        else:
            ids = self._id_of_point.take(scanned.tokens, mode="clip")
        return Scanned(ids, scanned.offsets, scanned.starts, scanned.ends)


def _by_code_point(symbols: list[str]) -> I32:
    """The id of each code point up to the highest, then one ABSENT for all those above."""
    ids = {ord(symbol): i for i, symbol in enumerate(symbols) if len(symbol) == 1}
    table = np.full(max(ids, default=0) + 2, ABSENT, np.int32)
    table[list(ids)] = list(ids.values())
    return table
