"""The whole distribution of the next symbol."""

import numpy as np

from textbits.core.arrays import F64, I32
from textbits.counts.windows import END, START
from textbits.models.lm.trie import ROOT, UNIGRAMS, Trie, find_children


def contexts_after(trie: Trie, history: I32) -> tuple[int, ...]:
    """The nodes of the history's suffixes, shortest first. An END in it starts a new document."""
    contexts: tuple[int, ...] = ()
    for symbol in history[max(len(history) - trie.order + 1, 0) :].tolist():
        nodes = np.array((ROOT,) if symbol == END else (ROOT, *contexts), np.int32)
        wanted = np.full_like(nodes, START if symbol == END else symbol)
        find_children(*trie.structure, nodes, wanted)
        contexts = tuple(filter(None, nodes.tolist()))
    return contexts


def next_bits(trie: Trie, contexts: tuple[int, ...]) -> F64:
    """-log2 p(symbol | history) for every id, given the `contexts_after` that history."""
    bits = trie.bits[UNIGRAMS : trie.levels[2]].astype(np.float64)
    for context in contexts:
        nodes = slice(*trie.children[context : context + 2])
        bits += trie.backoffs[context]
        bits[trie.symbols[nodes]] = trie.bits[nodes]
    return bits
