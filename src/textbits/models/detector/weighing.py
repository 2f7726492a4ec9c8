"""Adding up a text's words in each language of one script, and how sure the sums make us.

A word's *regret* in a language is its cost there less its cost in the cheapest language, up to the
language's cap. The answer has the least prior cost plus regret: but for the caps, the fewest bits.
"""

import math
from typing import NamedTuple

import numpy as np

from textbits.core.arrays import I32, I64, U8
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import inline
from textbits.models.detector.layout import (
    BIT,
    CAP,
    COMMON,
    COMMON_ROWS,
    EXCLUDED,
    FIRST_LANE,
    LANE_SHIFT,
    LANGUAGE,
    LISTED,
    PRIOR,
    WIDTH,
)
from textbits.models.detector.pricing import (
    Tables,
    bucket,
    find,
    has_digit,
    listings,
    price,
    word_hash,
)
from textbits.models.detector.vectors import (
    LANES,
    below,
    filled,
    first_bit,
    least,
    lesser,
    load,
    minus,
    plus,
    store,
)

# A glance settles a text if the leader is ahead by this, and by more for each word not found.
SETTLING_LEAD = 16 * BIT
LEAD_A_MISS = 3 * BIT
SETTLED = 0.995  # how often it is then right

_STEPS = 8  # of `_ODDS` to a bit
_ODDS = np.append(np.rint(2.0 ** (24 - np.arange(24 * _STEPS) / _STEPS)), 0).astype(np.int32)


class Words(NamedTuple):
    """The `n` words of a text that are in one script: `text[starts[i]:ends[i]]`."""

    text: U8
    starts: I64
    ends: I64
    n: int


class Fit(NamedTuple):
    """How many words and bytes were weighed, and their cost, each in its cheapest language."""

    words: int
    size: int
    cost: int


@inline
def lowest(values: I32, width: int) -> int:
    """The least of the first `width` values."""
    low = load(values, 0)
    for lane in range(LANES, width, LANES):
        low = lesser(low, load(values, lane))
    return int(least(low))


@inline
def first_below(values: I32, width: int, limit: int) -> int:
    """The first lane whose value is under `limit`, or -1."""
    found = -1
    for lane in range(width - LANES, -1, -LANES):
        bits = below(load(values, lane), limit)
        found = lane + first_bit(bits) if bits else found
    return found


@inline
def _start(tables: Tables, first: int, width: int, sums: I32) -> None:
    for lane in range(0, width, LANES):
        store(sums, lane, load(tables.lanes[PRIOR], first + lane))


@inline
def glance(words: Words, tables: Tables, shelf: I64, places: I64, hashes: I64, sums: I32) -> int:
    """The lane that wins on the words in the tables alone, or -1 if that is in any doubt.

    Most sentences are settled so, with nothing spelled out. Every word's memory is asked for
    before any is read, and the loops do not branch on what kind of word they meet.
    """
    first, width, keys = shelf[FIRST_LANE], shelf[WIDTH], tables.keys
    common = others = 0
    for i in range(words.n):
        hashed = word_hash(words.text, words.starts[at(i)], words.ends[at(i)])
        place = find(keys, shelf, COMMON, hashed)
        places[at(common)], hashes[at(others)] = shelf[COMMON_ROWS] + place * width, hashed
        prefetch(keys, bucket(shelf, LISTED, hashed) if place < 0 else 0)
        common += place >= 0
        others += place < 0
    for lane in range(0, width, LANES):
        total, cap = load(tables.lanes[PRIOR], first + lane), load(tables.lanes[CAP], first + lane)
        for i in range(common):
            total = plus(total, lesser(load(tables.rows, places[at(i)] + lane), cap))
        store(sums, lane, total)
    missed = ideal = 0
    for i in range(others):
        start, hits = listings(keys, shelf, np.uint64(hashes[at(i)]))
        missed += hits == 0
        best = 0
        while hits:
            key = keys[at(start + first_bit(hits))]
            lead = BIT * (key & 0xF)
            sums[at(key >> LANE_SHIFT & 0xFF)] -= lead
            best = max(best, lead)
            hits &= hits - 1
        ideal -= best
    low = lowest(sums, width)
    leader = first_below(sums, width, low + 1)
    sums[leader] = EXCLUDED
    regret = low - ideal - tables.lanes[PRIOR, first + leader]
    clear = lowest(sums, width) - low >= SETTLING_LEAD + LEAD_A_MISS * missed
    typical = regret + 4 * BIT * missed <= 3 * BIT * words.n
    return leader if clear and typical else -1


@inline
def weigh(words: Words, tables: Tables, shelves: I64, found: I64, costs: I32, sums: I32) -> Fit:
    """Write each lane's prior cost plus regret, from every word."""
    first = shelves[0, FIRST_LANE]
    width = shelves[-1, FIRST_LANE] + shelves[-1, WIDTH] - first
    _start(tables, first, width, sums)
    weighed = size = cost = 0
    for i in range(words.n):
        start, end = words.starts[at(i)], words.ends[at(i)]
        if has_digit(words.text, start, end):
            continue
        for shelf in shelves:
            price(words.text, start, end, tables, shelf, found, costs[shelf[FIRST_LANE] - first :])
        low = lowest(costs, width)
        for lane in range(0, width, LANES):
            cap = load(tables.lanes[CAP], first + lane)
            regret = lesser(minus(load(costs, lane), filled(low)), cap)
            store(sums, lane, plus(load(sums, lane), regret))
        weighed, size, cost = weighed + 1, size + end - start, cost + low
    return Fit(weighed, size, cost)


@inline
def decide(tables: Tables, first: int, width: int, fit: Fit, sums: I32) -> tuple[int, float]:
    """The winning lane and its language's probability. The sums become the lanes' odds.

    Words are not independent, so bits are discounted, and more so in a longer text.
    """
    low = lowest(sums, width)
    winner = first_below(sums, width, low + 1)
    regret = (low - tables.lanes[PRIOR, first + winner]) / BIT
    scale = int(256 * _STEPS / BIT / (1.0 + 0.4 * math.sqrt(fit.words)))
    languages = tables.lanes[LANGUAGE, first : first + width]
    own = total = 0
    for lane in range(width):
        sums[lane] = odds = _ODDS[at(min((sums[lane] - low) * scale >> 8, len(_ODDS) - 1))]
        total += odds
        own += odds * (languages[lane] == languages[winner])
    return winner, own / total * _known(fit, regret)


@inline
def _known(fit: Fit, regret: float) -> float:
    """The probability that a text is in any language of the model."""
    return SETTLED / (1 + math.exp(min(regret / (fit.words + 2) * 2 - 9, 50)))
