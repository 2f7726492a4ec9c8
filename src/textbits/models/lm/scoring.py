"""The surprisal of every token.

A model is usually walked token by token, each lookup waiting for the last. Here a block of text
is looked up one order at a time: all its bigrams, then the trigrams that extend those found, and
so on. The lookups of one order are independent, so their waits for memory overlap.
"""

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, Array, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.table import Table
from textbits.counts.windows import END, RESERVED, START
from textbits.models.lm.trie import ROOT, UNIGRAMS, Trie, find_children, steps
from textbits.tokens.encoder import Encoded
from textbits.tokens.vocabulary import ABSENT

_BLOCK = 4096


def score_documents(trie: Trie, encoded: Encoded) -> Table:
    """Each document's bits, tokens (with its end symbol), unknown tokens and perplexity."""
    costs, unknown = surprisals(trie, encoded)
    bits, perplexity = np.empty(len(unknown)), np.empty(len(unknown))
    tokens = np.empty(len(unknown), np.int64)
    _add_up(costs, encoded.offsets, bits, tokens, perplexity)
    return Table({"bits": bits, "tokens": tokens, "unknown": unknown, "perplexity": perplexity})


def surprisals(trie: Trie, encoded: Encoded) -> tuple[F32, I64]:
    """The bits of each place in `START tokens END START tokens END ...`, and each document's
    number of unknown tokens. The bits of a START mean nothing."""
    unknown = np.empty(len(encoded.offsets) - 1, np.int64)
    ids = np.empty(len(encoded.tokens) + 2 * len(unknown), np.int32)
    _frame(encoded.tokens, encoded.offsets, trie.unknown, ids, unknown)
    costs = np.empty(len(ids), np.float32)
    room: Array = np.empty((4, min(len(ids), _BLOCK + trie.order)), np.int32)
    for low, high in steps(0, len(ids)):
        _score(*trie.structure, trie.bits, trie.backoffs, trie.order, ids, low, high, room, costs)
    return costs, unknown


@kernel
def _frame(places: I32, offsets: I64, unknown_id: int, ids: Out[I32], unknown: Out[I64]) -> None:
    for document in range(len(unknown)):
        start, end, shift = offsets[document], offsets[document + 1], 2 * document + 1
        ids[start + shift - 1], ids[end + shift] = START, END
        absent = 0
        for i in range(start, end):
            place = places[at(i)]
            ids[at(i + shift)] = unknown_id if place == ABSENT else place + RESERVED
            absent += place == ABSENT
        unknown[document] = absent


@kernel
def _score(
    symbols: I32,
    children: I32,
    slots: I32,
    bits: F32,
    backoffs: F32,
    order: int,
    ids: I32,
    low: int,
    high: int,
    room: Out[Grid[I32]],
    costs: Out[F32],
) -> None:
    """Write the costs from `low` up to `high`."""
    # The n-grams still growing: where each ends, counted from `origin`, and its node.
    ends, nodes, contexts, wanted = room[0], room[1], room[2], room[3]
    for start in range(low, high, _BLOCK):
        origin, stop = max(start - order + 1, 0), min(start + _BLOCK, high)
        for i in range(start, stop):
            costs[at(i)] = bits[at(UNIGRAMS + ids[at(i)])]
        growing = stop - origin
        for k in range(growing):
            ends[k], nodes[k] = k, UNIGRAMS + ids[at(origin + k)]
        for _ in range(order - 1):
            n = 0
            for k in range(growing):
                end, node = ends[k] + 1, nodes[k]
                symbol = ids[at(origin + end)] if origin + end < stop else START
                ends[at(n)], nodes[at(n)], contexts[at(n)], wanted[at(n)] = end, node, node, symbol
                n += (node != ROOT) & (symbol != START)
            growing = n
            find_children(symbols, children, slots, nodes[:n], wanted)
            for k in range(n):
                i = origin + ends[k]
                if i >= start:
                    matched, backed_off = bits[at(nodes[k])], backoffs[at(contexts[k])]
                    backed_off += costs[at(i)]
                    costs[at(i)] = matched if nodes[k] != ROOT else backed_off


@kernel
def _add_up(
    costs: F32, offsets: I64, bits: Out[F64], tokens: Out[I64], perplexity: Out[F64]
) -> None:
    for document in range(len(bits)):
        first, n = offsets[document] + 2 * document + 1, offsets[document + 1] - offsets[document]
        total = 0.0
        for i in range(first, first + n + 1):
            total += costs[at(i)]
        bits[document], tokens[document] = total, n + 1
        perplexity[document] = 2.0 ** (total / (n + 1))
