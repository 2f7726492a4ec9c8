"""Counts: every n-gram of a corpus, and the frequencies and bits that follow from them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from textbits.core import container
from textbits.core.arrays import F64, I32, I64, Array, largest
from textbits.core.atomic import StrPath
from textbits.core.display import Part, Result
from textbits.core.errors import TextbitsError, UsageError, check_whole
from textbits.core.string_ops import code_point_order, merged_union, take
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.counts.ngrams import END, RESERVED, START, Packing, Windows, add_windows, is_sorted
from textbits.measures.entropy import entropy, frequencies
from textbits.tokens.lookup import Alphabet
from textbits.tokens.scanner import has_unspaced
from textbits.tokens.tokenizer import Tokenizer
from textbits.tokens.vocabulary import ABSENT, Vocabulary

HIGHEST_ORDER = 32
MOST_FILLED_CELLS = 20_000_000


class Vector(np.ndarray[Any, np.dtype[np.float64]]):
    """An array that knows its `alphabet`, so that a divergence never pairs unlike symbols.

    Whatever is computed from it is an ordinary array.
    """

    alphabet: Alphabet | None = None

    @classmethod
    def of(cls, values: F64, alphabet: Alphabet) -> "Vector":
        """The values, one per symbol."""
        vector = values.view(cls)
        vector.alphabet = alphabet
        return vector

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return array[()] if scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Counts(Result):
    """Exact counts of every n-gram up to `order`, made by `count`.

    A key goes through the tokenizer, so `counts["The"]` finds `the`.

    >>> from textbits import count
    >>> counts = count("abracadabra", "letters", order=2)
    >>> counts["a"], counts["a", "b"], counts.total
    (5, 2, 11)
    >>> counts.conditional("b", given="a")
    0.5
    """

    _gap = "\n"

    def __init__(
        self, tokenizer: Tokenizer, symbols: Strings, windows: Windows, gaps: int = 0
    ) -> None:
        self.tokenizer = tokenizer
        self.alphabet = Alphabet(tokenizer, symbols)
        self.windows = windows
        self.gaps = gaps  # places where stop words cut a document, which the windows take for two
        self.order = windows.packing.order
        self._totals: dict[int, int] = {}

    @property
    def symbols(self) -> list[str]:
        """The alphabet, in code point order."""
        return self.alphabet.symbols

    @property
    def total(self) -> int:
        """The number of single symbols counted."""
        return self._total(1)

    @cached_property
    def documents(self) -> int:
        """The number of documents, empty ones included."""
        return self._count_of([START]) - self.gaps

    def __len__(self) -> int:
        return len(self.alphabet)

    def __iter__(self) -> Iterator[str]:
        return iter(self.symbols)

    def __contains__(self, key: str | tuple[str, ...]) -> bool:
        return self[key] > 0

    def __getitem__(self, key: str | tuple[str, ...]) -> int:
        return self._count_of(self._ids(key if isinstance(key, tuple) else (key,)))

    def frequency(self, *symbols: str) -> float:
        """f(a) = count(a) / symbols; f(a, b) = count(ab) / bigrams; and so on."""
        occurrences = self[symbols]
        if not self._total(len(symbols)):
            raise TextbitsError(f"No {len(symbols)}-gram was counted. Count a longer text.")
        return occurrences / self._total(len(symbols))

    def information(self, *symbols: str) -> float:
        """I(a) = -log2 f(a), in bits; inf for what never occurs."""
        frequency = self.frequency(*symbols)
        return 0.0 - math.log2(frequency) if frequency else math.inf

    def conditional(self, symbol: str, given: str | tuple[str, ...] | list[str]) -> float:
        """f(b given a) = count(ab) / sum of count(ax). `given` is a symbol or several.

        After a context seen only at the ends of documents, it is the plain frequency f(b).
        """
        context = given if isinstance(given, tuple | list) else (given,)
        *before, last = self._ids((*context, symbol))
        if before and not self._count_of(before):
            raise TextbitsError(
                f"{given!r} never occurs, so nothing follows it. "
                "For a smoothed answer, train a LanguageModel."
            )
        followed = before and self._count_of(before) - self._count_of([*before, END])
        return self._count_of([*before, last]) / followed if followed else self.frequency(symbol)

    def entropy(self, order: int = 1, estimator: str = "plug-in") -> float:
        """H = sum of f I over the n-grams of one order, in bits per n-gram.

        `estimator` is `plug-in`, or `miller-madow` or `chao-shen`, which correct its bias.
        """
        return entropy(self.occurrences(order), estimator)

    def conditional_entropy(self, order: int | None = None, estimator: str = "plug-in") -> float:
        """Bits per symbol given the `order - 1` before it; by default, as many as were counted."""
        order = self.order if order is None else order
        joint = self.entropy(order, estimator)
        if order == 1:
            return joint
        contexts = self.windows.prefixes(order - 1, inside=order)[1]
        return max(joint - entropy(contexts, estimator), 0.0)

    def vector(self, alphabet: Iterable[str] | None = None) -> F64:
        """The frequency of each symbol of `alphabet`, which is `symbols` by default.

        >>> from textbits import count
        >>> count("abba", "letters").vector("abc").tolist()
        [0.5, 0.5, 0.0]
        """
        shares = frequencies(self.occurrences()) if len(self) else np.zeros(0)
        if alphabet is not None:
            return np.append(shares, 0.0)[self._chosen(alphabet)]
        return Vector.of(shares, self.alphabet)

    def joint_matrix(self, alphabet: Iterable[str] | None = None) -> Any:
        """P[i, j] = f(symbol i, symbol j) over `alphabet` or `symbols`, as a SciPy sparse array."""
        bigrams, counts = self.ngrams(2)
        return self._over(alphabet, _matrix(bigrams, counts / max(counts.sum(), 1), len(self)))

    def transition_matrix(
        self, fill_ends: bool = True, *, alphabet: Iterable[str] | None = None
    ) -> Any:
        """M[i, j] = f(symbol j given symbol i) over `alphabet` or `symbols`, as a sparse array.

        A symbol seen only at the ends of documents gets the frequency vector as its row, or an
        empty row with `fill_ends=False`. A symbol that was never seen has an empty row.
        """
        if not isinstance(fill_ends, int | np.bool_):
            raise UsageError("`fill_ends` is True or False. Give an alphabet by name: alphabet=...")
        bigrams, counts = self.ngrams(2)
        followed = np.bincount(bigrams[:, 0], counts)[bigrams[:, 0]]
        matrix = _matrix(bigrams, counts / followed, len(self))
        filled = _with_empty_rows_as(self.vector(), matrix) if fill_ends else matrix
        return self._over(alphabet, filled)

    def stationary(self, alphabet: Iterable[str] | None = None) -> F64:
        """p = p M: the chain's long-run average, starting from the frequency vector."""
        from textbits.measures.chain import stationary

        p = stationary(self.transition_matrix(False), frequencies(self.occurrences()))
        if alphabet is not None:
            return np.append(p, 0.0)[self._chosen(alphabet)]
        return Vector.of(p, self.alphabet)

    def ngrams(self, order: int = 1) -> tuple[I32, I64]:
        """The sorted n-grams of one order, as rows of indices in `symbols`, and their counts."""
        rows, counts = self._distinct(order)
        return self._symbol_ids(rows, order), counts

    def occurrences(self, order: int = 1) -> I64:
        """The counts of `ngrams` alone."""
        return self._distinct(order)[1]

    def up_to(self, order: int) -> "Counts":
        """The same counts, without the n-grams above `order`."""
        windows = self.windows.shortened(self._checked(order))
        if order > 1 or not self.gaps:
            return Counts(self.tokenizer, self.alphabet.strings, windows, self.gaps)
        windows.counts[:RESERVED] = self.documents
        return Counts(self.tokenizer, self.alphabet.strings, windows)

    def most_common(self, k: int | None = None, order: int = 1) -> list[tuple[Any, int]]:
        """The `k` commonest symbols or n-grams, with their counts; ties go by code point."""
        table = self.table(k, order)
        return list(zip(table.symbol, table["count"].tolist(), strict=True))

    def table(self, k: int | None = None, order: int = 1) -> Table:
        """`most_common` as a table of symbol, count, frequency and bits."""
        rows, counts = self._distinct(order)
        best = largest(counts, k if k is None else check_whole("k", k))
        ids = self._symbol_ids(rows[best], order)
        columns = [take(self.alphabet.strings, column).tolist() for column in ids.T]
        shares = counts[best] / max(self._total(order), 1)
        symbols = columns[0] if order == 1 else list(zip(*columns, strict=True))
        bits = 0.0 - np.log2(shares)
        return Table({"symbol": symbols, "count": counts[best], "frequency": shares, "bits": bits})

    def to_arrow(self, order: int = 1) -> Any:
        """The whole `table` of one order, as a `pyarrow.Table`."""
        return self.table(order=order).to_arrow()

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        tokenizer = self.require_same_tokenizer(other)
        if self.order != other.order:
            raise TextbitsError(
                f"Cannot merge {self.order}-gram counts with {other.order}-gram counts. "
                f"Recount the second corpus with order={self.order}."
            )
        symbols, ids = merged_union([self.alphabet.strings, other.alphabet.strings])
        packing = Packing.of(self.order, len(symbols))
        reserved = np.arange(RESERVED, dtype=np.int32)
        first, second = (
            side.windows
            if len(side) == len(symbols)
            else side.windows.renumbered(np.concatenate([reserved, new + RESERVED]), packing)
            for side, new in zip((self, other), ids, strict=True)
        )
        return Counts(tokenizer, symbols, add_windows(first, second), self.gaps + other.gaps)

    def __radd__(self, other: int) -> "Counts":
        """Lets `sum` add Counts."""
        return self if other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Counts)
            and (self.tokenizer, self.order) == (other.tokenizer, other.order)
            and self.gaps == other.gaps
            and self.alphabet.strings == other.alphabet.strings
            and np.array_equal(self.windows.keys, other.windows.keys)
            and np.array_equal(self.windows.counts, other.windows.counts)
        )

    def require_same_tokenizer(self, other: "Counts") -> Tokenizer:
        """Refuse counts whose symbols mean something else; return a tokenizer that suits both.

        `segment` makes no difference to a text without Chinese, Japanese or Thai.

        :meta private:
        """
        if self.tokenizer == other.tokenizer:
            return self.tokenizer
        plain, segmented = sorted((self, other), key=lambda counts: counts.tokenizer.segment)
        if segmented.tokenizer.changed(segment=False) == plain.tokenizer:
            for indifferent, decisive in (plain, segmented), (segmented, plain):
                if not has_unspaced(indifferent.alphabet.strings, segmented.tokenizer.rules):
                    return decisive.tokenizer
        raise TextbitsError(
            f"These counts come from different tokenizers: {self.tokenizer} and "
            f"{other.tokenizer}. Count both texts with the same one."
        )

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write one file, which `textbits.load` opens."""
        settings = {"tokenizer": self.tokenizer.settings(), "order": self.order}
        if self.gaps:
            settings["gaps"] = self.gaps
        arrays = self.to_arrays()
        container.save(path, "Counts", settings, arrays, overwrite=overwrite, empty=not self.total)

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save.

        :meta private:
        """
        windows = {"keys": self.windows.keys, "counts": self.windows.counts}
        return self.alphabet.strings.to_arrays("symbols") | windows

    @classmethod
    def from_saved(cls, saved: container.Saved) -> "Counts":
        """Check the contents of a file and build the counts.

        :meta private:
        """
        symbols = Strings.from_saved(saved, "symbols")
        saved.require((np.diff(code_point_order(symbols)) == 1).all(), "order of symbols")
        saved.require(Vocabulary().add(symbols).max(initial=-1) == len(symbols) - 1, "alphabet")
        order = check_whole("order", saved.settings["order"], 1, HIGHEST_ORDER)
        packing = Packing.of(order, len(symbols))
        keys = saved.array("keys", np.uint64, None, len(packing.widths))
        windows = Windows(packing, keys, saved.array("counts", np.int64, len(keys), below=1 << 61))
        saved.require(windows.counts.all() and is_sorted(keys), "n-gram table")
        saved.require(windows.counts.sum(dtype=float) < 1 << 61, "counts")
        for column, width in enumerate(packing.widths):
            saved.require(int(keys[:, column].max(initial=0)) < 1 << width, "n-gram table")
        for position in range(order):
            ids = windows.ids(position)
            saved.require(ids.max(initial=0) < len(symbols) + RESERVED, "symbol id")
            saved.require(position == 0 or (ids != START).all(), "symbol id")
        gaps = check_whole("gaps", saved.settings.get("gaps", 0))
        counts = cls(Tokenizer.from_settings(saved.settings["tokenizer"]), symbols, windows, gaps)
        saved.require(not gaps or counts.documents > 0, "gaps")
        saved.require(len(counts.occurrences()) == len(symbols), "alphabet")
        return counts

    def _parts(self) -> list[Part]:
        headline = (
            f"Counts up to order {self.order}: {self.total:,} {self.tokenizer.unit}s, "
            f"{len(self):,} distinct, in {self.documents:,} document{'s' * (self.documents != 1)}"
        )
        return [headline, self.table(10)]

    def _checked(self, order: int) -> int:
        if check_whole("order", order, 1) > self.order:
            raise TextbitsError(
                f"{order}-grams were not counted: these counts stop at order {self.order}. "
                f"Count again with order={order}."
            )
        return order

    def _chosen(self, alphabet: Iterable[str]) -> I64:
        """The id of each symbol. ABSENT is -1, so it picks a zero that is put after the others."""
        return np.array([self.alphabet.id_of(symbol) for symbol in alphabet], np.int64)

    def _over(self, alphabet: Iterable[str] | None, matrix: Any) -> Any:
        if alphabet is None:
            return matrix
        matrix.resize((len(self) + 1, len(self) + 1))
        chosen = self._chosen(alphabet)
        return matrix[chosen][:, chosen]

    def _ids(self, keys: Sequence[str]) -> list[int]:
        self._checked(len(keys))
        ids = map(self.alphabet.id_of, keys)
        return [i if i == ABSENT else i + RESERVED for i in ids]

    def _count_of(self, ids: Sequence[int]) -> int:
        if ABSENT in ids:
            return 0
        return int(self.windows.counts[self.windows.starting_with(ids)].sum())

    def _distinct(self, order: int) -> tuple[I64, I64]:
        """The first window and the count of each n-gram that lies inside a document."""
        return self.windows.prefixes(self._checked(order), inside=order)

    def _symbol_ids(self, rows: I64, order: int) -> I32:
        return np.column_stack([self.windows.ids(i, rows) - RESERVED for i in range(order)])

    def _total(self, order: int) -> int:
        if order not in self._totals:
            self._totals[order] = int(self.occurrences(order).sum())
        return self._totals[order]


def _with_empty_rows_as(row: F64, matrix: Any) -> Any:
    """The matrix with `row` in place of each empty row."""
    from scipy.sparse import csr_array

    empty = np.diff(matrix.indptr) == 0
    if (cells := np.count_nonzero(empty) * len(row)) > MOST_FILLED_CELLS:
        raise TextbitsError(
            f"{np.count_nonzero(empty):,} symbols occur only at the ends of documents, and their "
            f"rows would take {cells:,} cells; the limit is {MOST_FILLED_CELLS:,}. "
            "Pass `fill_ends=False` to leave those rows empty."
        )
    return matrix + csr_array(empty[:, None].astype(float)) @ csr_array(row[None, :])


def _matrix(bigrams: I32, values: F64, size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((values, (bigrams[:, 0], bigrams[:, 1])), shape=(size, size))
