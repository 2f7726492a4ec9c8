"""LanguageModel: the public face of the package."""

from collections.abc import Iterable, Iterator

import numpy as np

from textbits.core import container
from textbits.core.atomic import StrPath
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_whole
from textbits.core.executor import imap
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.texts import Texts, batches
from textbits.counts.counter import count_strings
from textbits.counts.counts import HIGHEST_ORDER, Counts
from textbits.counts.windows import RESERVED
from textbits.models.lm.memory import watched, within_memory
from textbits.models.lm.ngrams import ngrams_of
from textbits.models.lm.scoring import score_documents
from textbits.models.lm.smoothing import SMOOTHINGS, Smoothing, smooth
from textbits.models.lm.trie import Trie
from textbits.tokens.lookup import Lookup
from textbits.tokens.tokenizer import Tokenizer

_IMPORTED = "imported"


class LanguageModel:
    """A Markov model of text: the probability of each symbol given the `order - 1` before it.

    Each document is read as its tokens and one end symbol. All tokens that training did not see
    are one unknown symbol.

    >>> model = LanguageModel.train(["le chat dort", "le chien dort"], smoothing="none")
    >>> model.score(["le chat dort"])
     bits  tokens  unknown  perplexity
    1.000       4        0       1.189
    """

    def __init__(self, tokenizer: Tokenizer, symbols: Strings, trie: Trie, smoothing: str) -> None:
        self.tokenizer = tokenizer
        self.order = trie.order
        self.smoothing = smoothing
        self._symbols = symbols
        self._trie = trie
        self._lookup = Lookup(tokenizer, symbols)

    def __reduce__(self) -> tuple[object, ...]:
        return LanguageModel, (self.tokenizer, self._symbols, self._trie, self.smoothing)

    @classmethod
    def train(
        cls,
        texts: Texts | Counts,
        tokenizer: str | Tokenizer | None = None,
        order: int | None = None,
        smoothing: str = "kneser-ney",
        *,
        prune: int | Iterable[int] = 0,
        pseudocount: float | None = None,
        threads: int | None = None,
    ) -> "LanguageModel":
        """Estimate a model from texts, or from their Counts.

        By default the symbols are words and punctuation and the order is 3; Counts bring their own
        tokenizer and order. `smoothing` is `kneser-ney`, `witten-bell`, `additive` (with a
        `pseudocount`, 1 by default) or `none`. `prune` drops the n-grams of two or more symbols
        that were seen so many times or fewer; a list gives a count for each order from 1 up.
        """
        if order is None:
            order = texts.order if isinstance(texts, Counts) else 3
        order = check_whole("order", order, 1, HIGHEST_ORDER)
        method = Smoothing.of(smoothing, pseudocount, prune, order)
        with within_memory(order):
            counts = _counts_of(texts, tokenizer, order, threads)
            tokenizer, strings = counts.tokenizer, counts.alphabet.strings
            ngrams = ngrams_of(counts.windows, len(strings), order, threads)
            del counts
            trie, kept = smooth(ngrams, method, threads)
        strings = take(strings, np.flatnonzero(kept[RESERVED:-1]))
        return cls(tokenizer, strings, trie, smoothing)

    @property
    def symbols(self) -> list[str]:
        """The symbols that the model knows."""
        return self._symbols.tolist()

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams of each order. Start, end and unknown are among the unigrams."""
        return [int(size) for size in np.diff(self._trie.levels[1:])]

    def score(self, texts: Texts, *, threads: int | None = None) -> Table:
        """A row a document: bits, tokens, unknown and perplexity = 2 ^ (bits / tokens).

        bits = -sum of log2 p(token | those before). `bits` and `tokens` include the unknown
        tokens and the end symbol.
        """
        tables = list(self._scores(texts, threads)) or [self.score_batch(Strings.of([]))]
        return Table.concatenate(tables) if len(tables) > 1 else tables[0]

    def score_batch(self, texts: Strings) -> Table:
        """`score` for one batch, on the calling thread. Any number of threads may call it."""
        return score_documents(self._trie, self._lookup.encode(texts))

    def save(self, path: StrPath) -> None:
        """Write one file, which `textbits.load` opens."""
        settings = {"tokenizer": self.tokenizer.settings(), "smoothing": self.smoothing}
        arrays = self._symbols.to_arrays("alphabet") | self._trie.to_arrays()
        container.save(path, "LanguageModel", settings, arrays)

    @classmethod
    def from_saved(cls, saved: container.Saved) -> "LanguageModel":
        """Check the contents of a file and build the model."""
        strings = Strings.from_saved(saved, "alphabet")
        tokenizer = Tokenizer.from_settings(saved.settings["tokenizer"])
        smoothing = check_choice("smoothing", saved.settings["smoothing"], (*SMOOTHINGS, _IMPORTED))
        return cls(tokenizer, strings, Trie.from_saved(saved, len(strings)), smoothing)

    def __repr__(self) -> str:
        return (
            f"LanguageModel of order {self.order} ({self.smoothing}): {sum(self.sizes):,} n-grams "
            f"of {len(self._symbols):,} distinct {self.tokenizer.unit}s"
        )

    def _scores(self, texts: Texts, threads: int | None) -> Iterator[Table]:
        return imap(lambda batch: self.score_batch(batch.texts), batches(texts), threads)


def _counts_of(
    texts: Texts | Counts, tokenizer: str | Tokenizer | None, order: int, threads: int | None
) -> Counts:
    if not isinstance(texts, Counts):
        chosen = Tokenizer("words", punctuation=True) if tokenizer is None else tokenizer
        stream = watched((batch.texts for batch in batches(texts)), order)
        texts = count_strings(stream, Tokenizer.of(chosen), order, threads)
    elif tokenizer is not None and Tokenizer.of(tokenizer) != texts.tokenizer:
        raise UsageError(f"These counts were made by {texts.tokenizer}. Leave tokenizer out.")
    elif order > texts.order:
        raise UsageError(f"These counts stop at order {texts.order}. Count with order={order}.")
    if not len(texts):
        raise TextbitsError(f"The text has no {texts.tokenizer.unit}s to train on. Give more text.")
    return texts
