"""`describe`: the size, variety and readability of each document."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from textbits.core.arrays import I32, I64, U8, Out, grown
from textbits.core.errors import UsageError, check_whole
from textbits.core.executor import PerThread
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import character_counts
from textbits.core.strings import Strings
from textbits.core.table import Table
from textbits.corpus.batch import Batch
from textbits.corpus.groups import as_documents, together, with_fields
from textbits.corpus.shards import map_batches
from textbits.corpus.texts import Texts
from textbits.measures.diversity import MATTR_WINDOW, Diversity, DiversityMeter
from textbits.tokens.sentences import split_sentences
from textbits.tokens.tokenizer import Tokenizer

if TYPE_CHECKING:
    from textbits.core.cluster import Client

LONG_WORD = 7  # characters, from which LIX takes a word for long
COLUMNS = ("id", "words", "vocabulary", "sentences", *Diversity._fields[1:], "lix")

_WORDS = Tokenizer.of("words")


def describe(
    texts: Texts | Mapping[Any, Texts],
    tokenizer: str | Tokenizer = "words",
    *,
    fields: Sequence[str] = (),
    window: int = MATTR_WINDOW,
    threads: int | None = None,
    client: "Client | None" = None,
) -> Table:
    """A row per document: id, words, vocabulary, sentences, entropy, mattr, mtld, yule_k and lix.

    `mattr` is over a `window` of words, and `fields` are added as columns. Groups, such as those of
    `Corpus.by`, get a row each. A measure that a document is too short for is NaN.

    >>> describe(["Le chat dort. Le chien aussi."])
    id  words  vocabulary  sentences  entropy  mattr    mtld   yule_k    lix
     0      6           5          2    2.252  0.833  10.080  555.556  3.000
    """
    describer = Describer(Tokenizer.of(tokenizer), window, fields)

    def table(documents: Texts) -> Table:
        parts = map_batches(describer.table, documents, threads, client, fields=describer.fields)
        return Table.concatenate(list(parts) or [describer.table(None)])

    if not isinstance(texts, Mapping):
        return table(with_fields(texts, "fields") if fields else texts)
    if fields:
        raise UsageError("A group has no `fields`. Leave them out.")
    with together(texts, threads) as groups:
        return Table(table(as_documents(groups, threads)).columns | {"id": list(groups)})


class Describer:
    """Makes the rows of `describe` for a batch, on any thread or worker."""

    def __init__(self, tokenizer: Tokenizer, window: int, fields: Sequence[str]) -> None:
        self.fields = [fields] if isinstance(fields, str) else list(fields)
        if taken := sorted({*self.fields} & {*COLUMNS}):
            raise UsageError(f"The result has a column {taken[0]!r} already. Leave that field out.")
        self._settings = tokenizer, check_whole("window", window, 1, 1 << 30)
        self._readers = PerThread(lambda: _Reader(*self._settings))

    def __reduce__(self) -> tuple[Any, ...]:
        return Describer, (*self._settings, self.fields)

    def columns(self, batch: Batch) -> dict[str, Any]:
        """The columns, with no Python object per document but for its fields."""
        return {"id": batch.id_column, **batch.fields, **self._readers.mine().measure(batch.texts)}

    def table(self, batch: Batch | None) -> Table:
        """The same as a table; with no batch, an empty one."""
        batch = Batch(Strings.of([]), [], {n: [] for n in self.fields}) if batch is None else batch
        return Table({"id": batch.ids, **batch.fields, **self._readers.mine().measure(batch.texts)})


class _Reader:
    """One thread's vocabulary. LIX is of the words as written, whatever the tokenizer."""

    def __init__(self, tokenizer: Tokenizer, window: int) -> None:
        self._encoder, self._meter = tokenizer.encoder(), DiversityMeter(window)
        self._plain = self._encoder if tokenizer == _WORDS else _WORDS.encoder()
        self._is_long, self._known = np.zeros(0, np.uint8), 0

    def measure(self, texts: Strings) -> dict[str, Any]:
        rows = self._encoder.encode(texts)
        words = rows if self._plain is self._encoder else self._plain.encode(texts)
        sentences, long = split_sentences(texts).counts, np.empty(len(texts), np.int64)
        _count_marked(words.ids, words.offsets, self._long_words(), long)
        with np.errstate(invalid="ignore"):
            lix = words.lengths / sentences + 100 * long / words.lengths
        vocabulary, *variety = self._meter.measure(rows, len(self._encoder.symbols))
        figures = rows.lengths, vocabulary, sentences, *variety, lix
        return dict(zip(COLUMNS[1:], figures, strict=True))

    def _long_words(self) -> U8:
        fresh = self._plain.symbols.slice(self._known, known := len(self._plain.symbols))
        characters = character_counts(fresh)
        self._is_long = grown(self._is_long, known)
        self._is_long[self._known : known], self._known = characters >= LONG_WORD, known
        return self._is_long


@kernel
def _count_marked(ids: I32, offsets: I64, marked: U8, counts: Out[I64]) -> None:
    for row in range(len(counts)):
        count = 0
        for i in range(offsets[row], offsets[row + 1]):
            count += marked[at(ids[at(i)])]
        counts[row] = count
