"""Sentences, or chunks of so many words, as documents. They are cut from those of any format."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from textbits.core.arrays import I64, U8, Out, offsets_of
from textbits.core.errors import UsageError
from textbits.core.jit import kernel
from textbits.core.string_ops import take
from textbits.core.strings import Strings
from textbits.corpus import formats
from textbits.corpus.batch import Batch, Origin, cuts
from textbits.corpus.request import Parse, Request
from textbits.corpus.source import Source
from textbits.tokens.scanner import scan
from textbits.tokens.sentences import split_sentences, stripped
from textbits.tokens.tokenizer import Tokenizer


def in_units(
    parses: Callable[[Source, Request], Iterator[Parse]], source: Source, request: Request
) -> Iterator[Parse]:
    """The source's documents, cut as its `per` asks. Each part has its document's fields."""
    if request.records and formats.settled(source, bool(request.fields)).format != "text":
        raise UsageError(
            f"A part of a record of {source} cannot be written back. Leave out `per`, or give "
            "plain text."
        )
    for parse in parses(replace(source, per="file"), request):
        yield partial(_cut, parse, str(source.per))


def split_chunks(texts: Strings, size: int) -> tuple[Strings, I64]:
    """The same bytes cut after every `size` words, and where each text's chunks start.

    >>> chunks, firsts = split_chunks(Strings.of(['One, two. "Three', ""]), 2)
    >>> chunks.tolist(), firsts.tolist()
    (['One, two. ', '"Three', ''], [0, 2, 3])
    """
    words = scan(texts, Tokenizer.of("words").rules, spans=True)
    firsts = offsets_of(np.maximum(-(-np.diff(words.offsets) // size), 1))
    edges = np.full(firsts[-1] + 1, len(texts.data), np.int64)
    _chunk_edges(texts.data, texts.offsets, words.offsets, words.starts, words.ends, size, edges)
    return Strings(texts.data, edges), firsts


@kernel
def _chunk_edges(
    data: U8, documents: I64, words: I64, starts: I64, ends: I64, size: int, edges: Out[I64]
) -> None:
    """Cut at the last white space before a word, so that a quote stays with the word it opens."""
    n = 0
    for document in range(len(documents) - 1):
        edges[n], n = documents[document], n + 1
        for word in range(words[document] + size, words[document + 1], size):
            i = starts[word]
            while i > ends[word - 1] and data[i - 1] > 0x20:
                i -= 1
            edges[n], n = i if data[i - 1] <= 0x20 else starts[word], n + 1


def _cut(parse: Parse, per: str, request: Request) -> Iterator[Batch]:
    for batch in parse(request):
        if per == "sentence":
            found = split_sentences(batch.texts)
            parts, firsts = found.texts, found.firsts
        else:
            parts, firsts = split_chunks(batch.texts, int(per))
        texts = stripped(parts)
        kept = np.flatnonzero(texts.lengths)
        for start, stop in cuts(offsets_of(texts.lengths[kept])):
            own = kept[start:stop]
            documents = firsts.searchsorted(own, "right") - 1
            places = documents.tolist() if batch.fields else []
            yield Batch(
                take(texts, own),
                list(_origins(batch, documents, own - firsts[documents] + 1)),
                {name: [values[d] for d in places] for name, values in batch.fields.items()},
                take(parts, own) if request.records else None,
            )


def _origins(batch: Batch, documents: I64, numbers: I64) -> Iterator[Origin]:
    """A part's id is that of its document, a colon, and its number in it."""
    first = 0
    for origin in batch.origins:
        size = 1 if origin.rows is None else len(origin.rows)
        own = slice(*documents.searchsorted([first, first + size]))
        if own.start < own.stop and origin.rows is None:
            yield Origin(origin.path, range(numbers[own.start], numbers[own.stop - 1] + 1))
        elif own.start < own.stop and origin.rows is not None:
            ids, places = origin.ids, (documents[own] - first).tolist()
            named = [f"{ids[d]}:{n}" for d, n in zip(places, numbers[own].tolist(), strict=True)]
            yield replace(origin, rows=[origin.rows[d] for d in places], given_ids=named)
        first += size
