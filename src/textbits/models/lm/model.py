"""LanguageModel: the public face of the package."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core import cluster, container
from textbits.core.arrays import I32, largest
from textbits.core.atomic import StrPath
from textbits.core.display import Part, Result, show
from textbits.core.errors import TextbitsError, UsageError, check_choice, check_number, check_whole
from textbits.core.progress import note
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.shards import map_batches
from textbits.corpus.source import extension
from textbits.corpus.texts import Batched, Texts, batches, lone_text
from textbits.counts.counter import count_ngrams
from textbits.counts.counts import HIGHEST_ORDER, Counts
from textbits.counts.ngrams import END, RESERVED
from textbits.models.lm import arpa
from textbits.models.lm.arpa import END_NAME, UNKNOWN_NAME, escape
from textbits.models.lm.build import build_trie, too_large, while_room
from textbits.models.lm.detokenize import Detokenizer
from textbits.models.lm.generate import Sampler
from textbits.models.lm.scoring import next_bits, score_documents, state_after, surprisals
from textbits.models.lm.smoothing import SMOOTHINGS, Smoothing, smooth
from textbits.models.lm.trie import Trie
from textbits.tokens.lookup import Lookup
from textbits.tokens.scanner import character_places
from textbits.tokens.tokenizer import WORDS_AND_PUNCTUATION, Tokenizer
from textbits.tokens.vocabulary import ABSENT

LONGEST_GENERATED = 100_000_000

_IMPORTED = "imported"


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Totals over documents. `tokens` includes the `unknown` ones and each end symbol."""

    unit: str
    documents: int
    tokens: int
    unknown: int
    bits: float

    @classmethod
    def of(cls, scores: Iterable[Table], unit: str) -> "Evaluation":
        """Add up tables that `LanguageModel.score` gave."""
        documents, tokens, unknown, bits = 0, 0, 0, 0.0
        for table in scores:
            documents += len(table)
            tokens += int(table.tokens.sum())
            unknown += int(table.unknown.sum())
            bits += float(table.bits.sum())
        if not documents:
            raise TextbitsError("There is no document to measure. Give at least one.")
        return cls(unit, documents, tokens, unknown, bits)

    @property
    def cross_entropy(self) -> float:
        """bits / tokens, in bits per token."""
        return self.bits / self.tokens

    @property
    def perplexity(self) -> float:
        """2 ^ cross-entropy."""
        return 2**self.cross_entropy if self.cross_entropy < 1024 else math.inf

    @property
    def unknown_rate(self) -> float:
        """The share of the text's own tokens, end symbols aside, that the model does not know."""
        return self.unknown / max(self.tokens - self.documents, 1)

    def to_dict(self) -> dict[str, Any]:
        """Every figure, by name."""
        derived = ("cross_entropy", "perplexity", "unknown_rate")
        return asdict(self) | {name: getattr(self, name) for name in derived}

    def _parts(self) -> Iterator[Part]:
        yield (
            f"documents      {self.documents:,}\n"
            f"tokens         {self.tokens:,}, with one end symbol per document\n"
            f"unknown        {self.unknown:,} ({self.unknown_rate:.2%} of the {self.unit}s)\n"
            f"cross-entropy  {show(self.cross_entropy)} bits per {self.unit}\n"
            f"perplexity     {show(self.perplexity)} per {self.unit}"
        )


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
        self._idle: dict[float, Sampler] = {}  # by temperature; a thread takes it out to use it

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
        client: cluster.Client | None = None,
    ) -> "LanguageModel":
        """Estimate a model from texts, or from their Counts.

        By default the symbols are words and punctuation and the order is 3; Counts bring their own
        tokenizer and order. `smoothing` is `kneser-ney`, `witten-bell`, `additive` (with a
        `pseudocount`, 1 by default) or `none`. `prune` drops the n-grams of two or more symbols
        that were seen so many times or fewer; a list gives a count for each order from 1 up.
        With `client`, a Dask Client or a scheduler's address, the workers do the counting.
        """
        if order is None:
            order = texts.order if isinstance(texts, Counts) else 3
        order = check_whole("order", order, 1, HIGHEST_ORDER)
        method = Smoothing.of(smoothing, pseudocount, prune, order)
        try:
            counts = _counts_of(texts, tokenizer, order, threads, client)
            tokenizer, strings = counts.tokenizer, counts.alphabet.strings
            trie, occurrences = build_trie(counts.windows, len(strings), order, threads)
            del counts
            trie, kept = smooth(trie, occurrences, method, threads)
        except MemoryError as error:
            raise too_large(order, "the system refused more") from error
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
        """One row per document: bits, tokens, unknown and perplexity = 2 ^ (bits / tokens).

        bits = -sum of log2 p(token | those before). `bits` and `tokens` include the unknown
        tokens and the end symbol.
        """
        if (text := lone_text(texts, threads)) is not None:
            return score_documents(self._trie, self._lookup.encode_one(text))
        tables = list(self._scores(texts, threads)) or [score_strings(self, Strings.of([]))]
        return Table.concatenate(tables) if len(tables) > 1 else tables[0]

    def evaluate(self, texts: Texts, *, threads: int | None = None) -> Evaluation:
        """The figures of a whole corpus: cross-entropy, perplexity and the unknown-token rate."""
        return Evaluation.of(self._scores(texts, threads), self.tokenizer.unit)

    def cross_entropy(self, texts: Texts, *, threads: int | None = None) -> float:
        """The bits of all documents over their tokens, as `score` counts them: bits per token."""
        return self.evaluate(texts, threads=threads).cross_entropy

    def perplexity(self, texts: Texts, *, threads: int | None = None) -> float:
        """2 ^ cross-entropy: as if each token were one of so many equally likely ones."""
        return self.evaluate(texts, threads=threads).perplexity

    def surprisal(self, text: str) -> Table:
        """One row per token: token, bits = -log2 p(token | those before), and its start and end.

        The token came from `text[start:end]`. The last row is the end symbol, `</s>`.

        >>> LanguageModel.train(["Le chat", "Le chien"], smoothing="none").surprisal("LE CHAT")
        token   bits  start  end
        le     0.000      0    2
        chat   1.000      3    7
        </s>   0.000      7    7
        """
        texts = Strings.of([_one_text("surprisal", text)])
        encoded = self._lookup.encode(texts, spans=True)
        starts, ends = (
            np.append(character_places(texts.data, offsets), len(text))
            for offsets in (encoded.starts, encoded.ends)
        )
        tokens = [*map(escape, self.tokenizer.tokenize(text)), END_NAME]
        bits = surprisals(self._trie, encoded.ids, encoded.offsets)[1:].astype(np.float64)
        return Table({"token": tokens, "bits": bits, "start": starts, "end": ends})

    def predict(self, prompt: str = "", k: int | None = None) -> Table:
        """The distribution of the next symbol, or its `k` likeliest: symbol, probability, bits.

        The prompt is the start of a document. `</s>` is the end symbol and `<unk>` the unknown one.

        >>> LanguageModel.train(["le chat", "le chien"], smoothing="none").predict("le", k=2)
        symbol  probability   bits
        chat          0.500  1.000
        chien         0.500  1.000
        """
        bits = next_bits(self._trie, state_after(self._trie, self._history(prompt)))[END:]
        best = largest(-bits, k if k is None else check_whole("k", k))
        names = Strings.concatenate([Strings.of([""]), self._symbols, Strings.of([""])])
        reserved = {0: END_NAME, len(bits) - 1: UNKNOWN_NAME}
        pairs = zip(best.tolist(), take(names, best).tolist(), strict=True)
        symbols = [reserved.get(i) or escape(name) for i, name in pairs]
        with np.errstate(over="ignore"):  # an imported model may hold any weights
            probabilities = np.exp2(-bits[best])
        return Table({"symbol": symbols, "probability": probabilities, "bits": bits[best]})

    def generate(
        self,
        length: int = 50,
        prompt: str = "",
        seed: int | None = None,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
    ) -> str:
        """`length` new tokens that follow `prompt`. An end symbol starts afresh, on a new line.

        A symbol is drawn with weight p ^ (1 / temperature), among the `top_k` likeliest if that is
        given. Temperature 0 always takes the likeliest. The unknown symbol is never drawn.

        >>> LanguageModel.train("L'eau dort, dit-on.", smoothing="none").generate(6, "L'eau")
        'dort, dit-on.'
        """
        length = check_whole("length", length, 0, LONGEST_GENERATED)
        seed = seed if seed is None else check_whole("seed", seed)
        top_k = top_k if top_k is None else check_whole("top_k", top_k, 1)
        if temperature == 0:
            temperature, top_k = 1.0, 1
        temperature = check_number("temperature", temperature, 1e-6, 1e6)
        history = self._history(prompt)
        sampler = self._idle.pop(temperature, None) or Sampler(self._trie, temperature)
        # Where white space is a symbol, the line break that stands for END is one of the tokens.
        ids = sampler.walk(history, length, top_k, self.tokenizer.keep_spaces, seed)
        self._idle = {temperature: sampler}
        return self._detokenizer.join(ids)

    def to_arpa(
        self, path: StrPath, *, threads: int | None = None, overwrite: bool = False
    ) -> None:
        """Write an ARPA file, compressed if `path` ends in .gz, .bz2, .xz or .zst.

        Only with `overwrite` does it replace a file of another kind.
        """
        arpa.write_arpa(path, self.arpa_blocks(threads=threads), overwrite)

    def arpa_blocks(self, *, threads: int | None = None) -> Iterator[bytes]:
        """The text of the ARPA file, some lines at a time."""
        return arpa.arpa_blocks(self._trie, self.tokenizer, self._symbols, threads)

    @classmethod
    def from_arpa(cls, path: StrPath, tokenizer: str | Tokenizer = "kenlm") -> "LanguageModel":
        """Read an ARPA file, plain or compressed. `tokenizer` cuts the texts to be scored."""
        chosen = Tokenizer.of(tokenizer)
        return cls(chosen, *arpa.read_arpa(path, chosen), _IMPORTED)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, which `textbits.load` opens. See `to_arpa` for `overwrite`."""
        settings = {"tokenizer": self.tokenizer.settings(), "smoothing": self.smoothing}
        arrays = self._symbols.to_arrays("alphabet") | self._trie._asdict()
        container.save(path, "LanguageModel", settings, arrays, overwrite=overwrite)

    @classmethod
    def from_saved(cls, saved: container.Saved) -> "LanguageModel":
        """Check the contents of a file and build the model.

        :meta private:
        """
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
        return map_batches(lambda batch: score_strings(self, batch.texts), texts, threads)

    @cached_property
    def _detokenizer(self) -> Detokenizer:
        return Detokenizer(self.tokenizer, self._symbols)

    def _history(self, prompt: str) -> I32:
        """The ids of a prompt, after the END of an imagined document before it."""
        indices = self._lookup.encode_one(_one_text("prompt", prompt))[-self.order :]
        ids = np.where(indices == ABSENT, self._trie.unknown, indices + RESERVED)
        return np.append(END, ids).astype(np.int32)


def score_strings(model: LanguageModel, texts: Strings) -> Table:
    """`LanguageModel.score` for one batch, on the calling thread. Threads can share the model."""
    encoded = model._lookup.encode(texts)
    return score_documents(model._trie, encoded.ids, encoded.offsets)


def open_model(path: StrPath) -> LanguageModel:
    """Open a saved model, or an ARPA file if its name says so."""
    if has_arpa_name(path) and not container.is_saved(path):
        note("An ARPA file has no tokenizer, so text is cut at spaces and tabs. See lm import.")
        return LanguageModel.from_arpa(path)
    return container.open_saved(path, "LanguageModel").restore(LanguageModel)


def has_arpa_name(path: StrPath) -> bool:
    """Does the name end in .arpa, before any extension of a compression?"""
    return extension(os.fspath(path)) == ".arpa"


def _one_text(name: str, text: str) -> str:
    if not isinstance(text, str):
        raise UsageError(f"{name} takes one str, not {type(text).__name__}.")
    return text


def _counts_of(
    texts: Texts | Counts,
    tokenizer: str | Tokenizer | None,
    order: int,
    threads: int | None,
    client: cluster.Client | None,
) -> Counts:
    chosen = WORDS_AND_PUNCTUATION if tokenizer is None else Tokenizer.of(tokenizer)
    if isinstance(texts, Counts):
        if tokenizer is not None and chosen != texts.tokenizer:
            raise UsageError(f"These counts were made by {texts.tokenizer}. Leave out `tokenizer`.")
        if order > texts.order:
            raise UsageError(f"These counts stop at order {texts.order}. Count to order {order}.")
        if order > 1 and texts.gaps:
            raise UsageError(
                "These counts have no n-gram across a stop word, and a language model needs those. "
                "Train it on the texts, with the same tokenizer."
            )
    elif client is None:
        texts = count_ngrams(
            Batched(while_room(batches(texts), order)), chosen, order, threads, None, gaps=False
        )
    else:
        texts = count_ngrams(texts, chosen, order, None, client, gaps=False)
    if not len(texts):
        raise TextbitsError(f"The text has no {texts.tokenizer.unit}s to train on. Give more text.")
    return texts
