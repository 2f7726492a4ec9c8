"""Cutting long documents where no token can tell, so that work on them comes in small steps."""

from collections.abc import Iterator

import numpy as np

from textbits.core.arrays import I64, U8, U32, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.strings import Strings
from textbits.core.utf8 import decode
from textbits.corpus.batch import cuts
from textbits.tokens.entries import CASE_IGNORABLE, KIND, SPECIAL, UNSTABLE, WORD
from textbits.tokens.rules import Rules


def passages(texts: Strings, rules: Rules, size: int) -> Strings:
    """The same bytes, with each document cut about every `size` of them. No symbol changes.

    >>> from textbits import Tokenizer
    >>> passages(Strings.of(["le chat dort", "ici"]), Tokenizer().rules, 5).tolist()
    ['le chat', ' dort', 'ici']
    """
    if len(texts.data) <= size or texts.lengths.max() <= size:
        return texts
    edges = np.empty(len(texts.offsets) + len(texts.data) // size, np.int64)
    n = _cut(texts.data, texts.offsets, rules.table, rules.by_character, size, edges)
    return Strings(texts.data, edges[:n])


def in_batches(texts: Strings) -> Iterator[Strings]:
    """The strings, a batch's worth at a time."""
    return (texts.slice(start, stop) for start, stop in cuts(texts.offsets))


@kernel
def _cut(
    data: U8, documents: I64, table: U32, by_character: bool, size: int, edges: Out[I64]
) -> int:
    """Cut between two characters that look at no neighbour and are not in one word."""
    n = 0
    for document in range(len(documents) - 1):
        edges[n], end = documents[document], documents[document + 1]
        i, before = edges[n] + size - 1, SPECIAL
        n += 1
        while i < end:
            point, width = decode(data, i, end)
            after = SPECIAL if data[at(i)] & 0xC0 == 0x80 else table[at(point)] + 0
            apart = before & after & KIND != 0 if by_character else before & after & WORD == 0
            if apart and not (before | after) & (SPECIAL | UNSTABLE | CASE_IGNORABLE):
                edges[n] = i
                n, i, before = n + 1, i + size - 1, SPECIAL
            else:
                i, before = i + width, after
    edges[n] = documents[-1]
    return n + 1
