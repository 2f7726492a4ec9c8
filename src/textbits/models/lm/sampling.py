"""Random walks on the chain.

At temperature T, symbol w is drawn with weight p(w | h) ^ (1 / T). That is again a back-off
model, so a draw need not look at the whole alphabet. It chooses between the children of h and
backing off, in proportion to their total weights, and starts over if it reaches a symbol that a
longer context has as a child. What survives has exactly the right distribution, and under
interpolated smoothing at least one try in `order` survives.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U32, U64, Bools, Out, largest
from textbits.core.errors import TextbitsError
from textbits.core.intrinsics import at, mix, prefetch
from textbits.core.jit import inline, kernel
from textbits.counts.windows import END, START
from textbits.models.lm.branchless import choose
from textbits.models.lm.index import ROOT, UNIGRAMS, child
from textbits.models.lm.prediction import next_bits, state_after
from textbits.models.lm.trie import Trie

_CERTAIN = 1 << 31  # probability 1, in the units of the thresholds
_TRIES = 200
_STEP = 1 << 17
_REMEMBERED = 1 << 22  # candidates kept for contexts that recur under top-k


class Sampler:
    """Draws at one temperature, and weighs each context on its first visit. For one thread.

    `masses[context]` is log2 of its total weight, and `thresholds[node]` the share of that which
    belongs to this child and those before it.
    """

    def __init__(self, trie: Trie, temperature: float) -> None:
        self.temperature = temperature
        self._trie = trie
        self._weighed = np.zeros(len(trie.backoffs), bool)
        self._thresholds = np.zeros(len(trie.symbols), np.uint32)
        self._masses = np.zeros(len(trie.backoffs))

    def walk(
        self, history: I32, length: int, top_k: int | None, count_ends: bool, seed: int | None
    ) -> I32:
        """The ids that follow `history`: `length` of them, ENDs aside unless `count_ends`.

        The unknown symbol is never drawn, nor END twice in a row.
        """
        trie, random = self._trie, np.random.default_rng(seed)
        stream = random.integers(1 << 64, size=1, dtype=np.uint64)
        draw_slowly = self._slow_draw(top_k or trie.unknown, random)
        ids = np.empty(len(history) + 2 * length, np.int32)
        ids[: len(history)], filled = history, len(history)
        model = *trie.arrays, trie.bits, trie.backoffs, 1 / self.temperature
        weights = self._weighed, self._thresholds, self._masses
        while length:
            wanted = made = 0
            if top_k is None:
                wanted, state = min(length, _STEP), state_after(trie, ids[:filled])
                filled, made = _walk(
                    *model, *weights, stream, count_ends, ids, filled, state, wanted
                )
            if made < max(wanted, 1):
                symbol = ids[filled] = draw_slowly(ids[:filled])
                filled, made = filled + 1, made + (count_ends or symbol != END)
            length -= made
        return ids[len(history) : filled]

    def _slow_draw(self, k: int, random: np.random.Generator) -> Callable[[I32], int]:
        """A draw among the `k` likeliest of the whole alphabet."""

        @lru_cache(_REMEMBERED // (k + 64))
        def candidates(state: int, fresh: bool) -> tuple[I64, F64]:
            bits = next_bits(self._trie, state)
            bits[[START, self._trie.unknown, END if fresh else START]] = np.inf
            best = largest(-bits, k).copy()  # or it would keep every tied symbol in memory
            if np.isfinite(bits[best[0]]):
                return best, np.exp2((bits[best[0]] - bits[best]) / self.temperature).cumsum()
            if fresh:
                raise TextbitsError("No document of this model starts with a symbol that it knows.")
            return np.array([END]), np.ones(1)

        def draw(history: I32) -> int:
            best, sums = candidates(state_after(self._trie, history), history[-1] == END)
            return int(best[sums.searchsorted(random.random() * sums[-1], "right")])

        return draw


@inline
def _random(stream: U64) -> np.uint64:
    """31 random bits: a Weyl sequence through a multiply-and-fold hash, as in wyrand."""
    stream[0] += np.uint64(0xA0761D6478BD642F)
    return np.uint64(mix(stream[0], stream[0] ^ np.uint64(0xE7037ED1A0B428DB)) >> at(33))


@inline
def _weigh(
    symbols: I32,
    children: I32,
    bits: F32,
    power: float,
    thresholds: U32,
    context: int,
    lower: float,
) -> float:
    """Set the thresholds of a context whose back-off weighs 2 ^ `lower`; return its mass."""
    first, last = children[at(context)], children[at(context + 1)]
    unknown = children[UNIGRAMS] - UNIGRAMS - 1
    heaviest = lower
    for node in range(first, last):
        if START < symbols[at(node)] < unknown:
            heaviest = max(heaviest, -power * bits[at(node)])
    if heaviest == -np.inf:
        return heaviest
    total = so_far = 0
    for node in range(first, last):
        drawable = START < symbols[at(node)] < unknown
        weight = int(np.exp2(-power * bits[at(node)] - heaviest) * _CERTAIN) if drawable else 0
        thresholds[at(node)], total = weight, total + weight
    total += int(np.exp2(lower - heaviest) * _CERTAIN)
    for node in range(first, last):
        so_far += thresholds[at(node)]
        thresholds[at(node)] = so_far / total * _CERTAIN
    return float(heaviest + np.log2(total / _CERTAIN))


@inline
def _try(
    symbols: I32,
    children: I32,
    slots: I32,
    suffixes: I32,
    backoffs: F32,
    thresholds: U32,
    stream: U64,
    state: int,
) -> int:
    """One try at a draw: the node of the symbol, or ROOT if the try failed."""
    context = state
    while True:
        node, last = children[at(context)] + 0, children[at(context + 1)]
        prefetch(suffixes, node)
        prefetch(symbols, node)
        prefetch(thresholds, (node + last) >> 1)
        prefetch(children, suffixes[at(context)])
        chance = _random(stream)
        if node < last and chance < thresholds[at(last - 1)]:
            break
        if context == ROOT or backoffs[at(context)] == np.inf:
            return ROOT
        context = suffixes[at(context)]
    left = last - node
    while left > 1:
        half = left >> 1
        prefetch(thresholds, node + (half >> 1))
        prefetch(thresholds, node + half + (half >> 1))
        node = choose(thresholds[at(node + half - 1)] <= chance, node + half, node)
        left -= half
    prefetch(suffixes, node)
    while state != context:
        if child(symbols, children, slots, state, symbols[at(node)]) != ROOT:
            return ROOT
        state = suffixes[at(state)]
    return int(node)


@kernel
def _walk(
    symbols: I32,
    children: I32,
    slots: I32,
    suffixes: I32,
    bits: F32,
    backoffs: F32,
    power: float,
    weighed: Out[Bools],
    thresholds: Out[U32],
    masses: Out[F64],
    stream: Out[U64],
    count_ends: bool,
    ids: Out[I32],
    filled: int,
    state: int,
    wanted: int,
) -> tuple[int, int]:
    """Append to `ids[:filled]`; return the new `filled`, and how many of the `wanted` were made.

    That is fewer only if a draw kept failing.
    """
    made = 0
    while made < wanted:
        prefetch(children, state)
        prefetch(backoffs, state)
        prefetch(suffixes, state)
        while not weighed[at(state)]:  # a context's mass includes its suffix's: shortest first
            context = state
            while context != ROOT and backoffs[context] < np.inf:
                first = children[context]  # ask at once for what weighing would wait for in turn
                prefetch(symbols, first)
                prefetch(bits, first)
                prefetch(thresholds, first)
                prefetch(masses, context)
                if weighed[suffixes[context]]:
                    break
                context = suffixes[context]
            lower = masses[suffixes[context]] - power * backoffs[context] if context else -np.inf
            masses[context] = _weigh(symbols, children, bits, power, thresholds, context, lower)
            weighed[context] = True
        for _ in range(_TRIES):
            node = _try(symbols, children, slots, suffixes, backoffs, thresholds, stream, state)
            if node != ROOT and (symbols[at(node)] != END or ids[at(filled - 1)] != END):
                break
        else:
            break
        symbol = ids[at(filled)] = symbols[at(node)]
        filled, made = filled + 1, made + (count_ends or symbol != END)
        if symbol == END:
            node = UNIGRAMS + START
        state = node if node < len(backoffs) else suffixes[at(node)]
    return filled, made
