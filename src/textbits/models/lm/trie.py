"""A back-off model as a trie of n-grams in flat arrays.

Node 0 is the empty n-gram. Then come the unigrams, the bigrams and so on, each order sorted, so
the n-grams that extend one context lie side by side. Every model has the same form:

    bits(w | h) = bits[h w]                                     if the n-gram h w is a node
                = backoffs[h] + bits(w | h less its first symbol)   otherwise

A context with few children is scanned. The children of the others are also in a hash table, which
holds bare node numbers: a node is the right one if it lies among the context's children and has
the wanted symbol. So lookups are exact, and no content of the table can lead out of bounds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from textbits.core.arrays import F32, I32, I64, Array, Out
from textbits.core.container import Saved
from textbits.core.intrinsics import at, mix, prefetch
from textbits.core.jit import inline, kernel
from textbits.counts.counts import HIGHEST_ORDER
from textbits.counts.windows import RESERVED

ROOT = 0  # also what a failed lookup gives, since the root is nobody's child
UNIGRAMS = 1  # the node of the symbol with id 0
MOST_NODES = (1 << 31) - 1

_SCANNED = 8
_AHEAD = 12
_STEP = 1 << 19
_LONGEST_RUN = 4096  # of full slots; in a half-empty table, even a tenth of this never occurs


@dataclass(frozen=True, eq=False)
class Trie:
    """The n-grams of order `n` are the nodes from `levels[n]` up to `levels[n + 1]`.

    `symbols` holds each node's last id, and `bits` its surprisal. Nodes below the highest order
    are contexts: `c` has the children from `children[c]` up to `children[c + 1]`. The ids are
    those of Counts, then one more for the unknown symbol.
    """

    levels: I64
    symbols: I32
    children: I32
    slots: I32
    bits: F32
    backoffs: F32

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.levels) - 2

    @property
    def unknown(self) -> int:
        """The id of the unknown symbol."""
        return int(self.levels[2]) - UNIGRAMS - 1

    @property
    def structure(self) -> tuple[I32, I32, I32]:
        """The first arguments of `child` and `find_children`."""
        return self.symbols, self.children, self.slots

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to save."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_saved(cls, saved: Saved, alphabet: int) -> "Trie":
        """Read and check what `to_arrays` wrote, for a model with so many ordinary symbols."""
        ids = alphabet + RESERVED + 1
        symbols = saved.array("symbols", np.int32, below=ids)
        levels = saved.offsets("levels", len(symbols))
        saved.require(3 <= len(levels) <= HIGHEST_ORDER + 2, "order")
        saved.require(levels[1] == UNIGRAMS and levels[2] == UNIGRAMS + ids, "unigrams")
        saved.require(np.array_equal(symbols[UNIGRAMS : levels[2]], np.arange(ids)), "unigrams")
        children = saved.array("children", np.int32, levels[-2] + 1)
        saved.require(np.array_equal(children[levels[:-1]], levels[1:]), "children")
        saved.require((children[1:] >= children[:-1]).all(), "children")
        slots = saved.array("slots", np.int32)
        runs = slots[: len(slots) // _LONGEST_RUN * _LONGEST_RUN].reshape(-1, _LONGEST_RUN)
        saved.require(not runs.min(axis=1).any() and (len(runs) or not slots.all()), "slots")
        bits = saved.array("bits", np.float32, len(symbols))
        backoffs = saved.array("backoffs", np.float32, levels[-2])
        saved.require(bits.min() >= 0 and backoffs.min() > -np.inf, "probabilities")
        return cls(levels, symbols, children, slots, bits, backoffs)


def steps(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Cut a range into pieces that a kernel finishes soon enough for Ctrl-C."""
    return ((low, min(low + _STEP, int(stop))) for low in range(start, stop, _STEP))


def hash_table(symbols: I32, children: I32) -> I32:
    """The slots for these nodes: half empty, so that probes are short."""
    sizes = np.diff(children[UNIGRAMS:])
    slots = np.zeros(2 * int(sizes[sizes > _SCANNED].sum()) + 1, np.int32)
    for low, high in steps(UNIGRAMS, len(children) - 1):
        _insert(symbols, children, slots, low, high)
    return slots


@inline
def _home(context: int, symbol: int, slots: I32) -> int:
    key = at(context) << at(32) | at(symbol)
    mixed = mix(key ^ np.uint64(0xD6E8FEB86659FD93), np.uint64(0x9E3779B97F4A7C15))
    return np.int64((mixed >> at(32)) * at(len(slots)) >> at(32))  # type: ignore[return-value]


@inline
def child(symbols: I32, children: I32, slots: I32, context: int, symbol: int) -> int:
    """The node that extends `context` by `symbol`, or ROOT."""
    if context == ROOT:
        return UNIGRAMS + symbol
    first, last = children[at(context)], children[at(context + 1)]
    if last - first <= _SCANNED:
        for node in range(first, last):
            if symbols[at(node)] == symbol:
                return node
        return ROOT
    slot = _home(context, symbol, slots)
    while True:
        node = slots[at(slot)]
        if node == ROOT or (first <= node < last and symbols[at(node)] == symbol):
            return node
        slot = slot + 1 if slot + 1 < len(slots) else 0


@kernel
def find_children(symbols: I32, children: I32, slots: I32, nodes: Out[I32], wanted: I32) -> None:
    """Replace each of `nodes` by its `child`. The lookups are independent, so they overlap."""
    for i in range(len(nodes)):
        if i + 2 * _AHEAD < len(nodes):
            prefetch(children, nodes[at(i + 2 * _AHEAD)])
            soon = nodes[at(i + _AHEAD)]
            prefetch(symbols, children[at(soon)])
            prefetch(slots, _home(soon, wanted[at(i + _AHEAD)], slots))
        nodes[i] = child(symbols, children, slots, nodes[i], wanted[i])


@kernel
def _insert(symbols: I32, children: I32, slots: Out[I32], low: int, high: int) -> None:
    for context in range(low, high):
        first, last = children[at(context)], children[at(context + 1)]
        if last - first > _SCANNED:
            for node in range(first, last):
                prefetch(slots, _home(context, symbols[at(node)], slots))
            for node in range(first, last):
                slot = _home(context, symbols[at(node)], slots)
                while slots[at(slot)] != ROOT:
                    slot = slot + 1 if slot + 1 < len(slots) else 0
                slots[at(slot)] = node
