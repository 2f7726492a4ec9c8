"""The bits that Kneser-Ney models of each order spend on a part of a text, trained on the rest.

A few n-grams are scored once, so no trie is built, which would take four times as long. The part's
counts are taken from the whole's, and the formula of `smoothing` is applied to the sorted n-grams.
As for the plug-in entropy, only n-grams within a document count, with no start or end symbol.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F64, I64, U64, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.string_ops import merged_union
from textbits.counts.counts import Counts
from textbits.counts.ngrams import END, RESERVED, START, Packing, Windows, count_packed
from textbits.models.lm.smoothing import kneser_ney_discounts


class Grams(NamedTuple):
    """Distinct n-grams of one order, each packed into a number, in rising order."""

    keys: U64
    counts: I64


def grams_by_order(counts: Counts) -> list[Grams]:
    """The n-grams of each order. With millions of symbols, the longer ones fit no number."""
    packing = counts.windows.packing
    return [_grams(counts.windows, n) for n in range(1, packing.widths[0] // packing.bits + 1)]


def plug_in(grams: Grams, bits: int) -> tuple[float, float]:
    """`Counts.conditional_entropy` with so many `bits` per id, and the share seen only once."""
    total, surprisal, once = _sum_surprisals(grams, bits)
    return max(surprisal, 0.0) / total, once / total


def held_out_bits(
    whole: Counts, grams: list[Grams], part: Counts, outcomes: int
) -> list[float | None]:
    """For each order from 1 up, the bits per symbol of `part`; None if either side lacks n-grams.

    This uses up the `grams` of the `whole`. Below the unigrams stands the uniform distribution
    over so many `outcomes`.

    >>> from textbits import count
    >>> whole = count(["ab", "ab"], "letters", 2)
    >>> held_out_bits(whole, grams_by_order(whole), count("ab", "letters", 2), 2)
    [1.0, 0.19264507794239588]
    """
    packing = whole.windows.packing
    _, (_, new_ids) = merged_union([whole.alphabet.strings, part.alphabet.strings])
    new_ids = np.concatenate([np.arange(RESERVED, dtype=np.int32), new_ids + RESERVED])
    held = part.windows.renumbered(new_ids, packing)
    found: list[float | None] = []
    continuations: list[tuple[Grams, F64]] = []  # for each lower order, with its discounts
    for order, seen in enumerate(grams, 1):
        wanted = _grams(held, order)
        _subtract(seen.keys, seen.counts, wanted)
        if not len(wanted.keys) or not seen.counts.any():
            return found + [None] * (whole.order - len(found))
        if order > 1:
            continuations.append(_with_discounts(_suffixes(seen, order - 1, packing.bits)))
        p = _probabilities(wanted.keys, [*continuations, _with_discounts(seen)], packing, outcomes)
        found.append(float(0.0 - (wanted.counts * np.log2(p)).sum() / wanted.counts.sum()))
    return found + found[-1:] * (whole.order - len(found))


def _grams(windows: Windows, order: int) -> Grams:
    first, packing = windows.starting_with([START]).stop, windows.packing
    keys, counts = windows.keys[first:], windows.counts[first:]
    found, totals = np.empty(len(keys) + 1, np.uint64), np.empty(len(keys) + 1, np.int64)
    n = _sum_prefixes(keys, counts, packing.place(order - 1)[1], packing.bits, found, totals)
    return Grams(found[1 : n + 1], totals[1 : n + 1])


def _suffixes(grams: Grams, order: int, bits: int) -> Grams:
    """The n-grams one shorter, each counted once per distinct symbol seen before it."""
    keys = np.empty(len(grams.keys), np.uint64)
    n = _list_suffixes(grams, (1 << order * bits) - 1, keys)
    counted = count_packed(Packing(order, bits), keys[:n].reshape(-1, 1))
    return Grams(counted.keys.reshape(-1), counted.counts)


def _with_discounts(grams: Grams) -> tuple[Grams, F64]:
    return grams, np.array([0, *kneser_ney_discounts(grams.counts)])


def _probabilities(
    keys: U64, levels: list[tuple[Grams, F64]], packing: Packing, outcomes: int
) -> F64:
    """p(last symbol | the others) of distinct, rising n-grams, with a level for each order."""
    if len(levels) == 1:
        p = np.full(len(keys), 1 / outcomes)
    else:
        mask = (1 << (len(levels) - 1) * packing.bits) - 1
        suffixes, places = np.unique(keys & np.uint64(mask), return_inverse=True)
        p = _probabilities(suffixes, levels[:-1], packing, outcomes)[places]
    _interpolate(*levels[-1], packing.bits, keys, p)
    return p


@kernel
def _sum_prefixes(
    keys: Grid[U64], counts: I64, shift: int, bits: int, found: Out[U64], totals: Out[I64]
) -> int:
    """Count the windows' distinct prefixes from place 1 on. Place 0 takes those that reach END."""
    n = total = 0
    previous = np.uint64(0)
    for i in range(len(keys)):
        prefix = keys[i, 0] >> at(shift)
        inside, same = prefix & at((1 << bits) - 1) != END, prefix == previous
        n, total, previous = n + (inside & (not same)), total * same + counts[i], prefix
        found[at(n * inside)], totals[at(n * inside)] = prefix, total
    return n


@kernel
def _sum_surprisals(grams: Grams, bits: int) -> tuple[int, float, int]:
    """The n-grams' total count, their bits given their contexts, and how many occur once."""
    total = once = in_context = 0
    surprisal = 0.0
    for i in range(len(grams.keys)):
        count = grams.counts[i]
        total, once, in_context = total + count, once + (count == 1), in_context + count
        if count > 1:
            surprisal -= count * np.log2(count)
        if i + 1 == len(grams.keys) or (grams.keys[i] ^ grams.keys[at(i + 1)]) >> at(bits):
            surprisal += in_context * np.log2(in_context) if in_context > 1 else 0.0
            in_context = 0
    return total, surprisal, once


@kernel
def _subtract(keys: U64, counts: Out[I64], part: Grams) -> None:
    j = 0
    for i in range(len(keys) * (len(part.keys) > 0)):
        found = keys[i] == part.keys[at(j)]
        counts[i] -= part.counts[at(j)] * found
        j = min(j + found, len(part.keys) - 1)


@kernel
def _list_suffixes(grams: Grams, mask: int, suffixes: Out[U64]) -> int:
    n = 0
    for i in range(len(grams.keys)):
        suffixes[at(n)] = grams.keys[i] & at(mask)
        n += grams.counts[i] > 0
    return n


@kernel
def _interpolate(seen: Grams, discounts: F64, bits: int, keys: U64, p: Out[F64]) -> None:
    """Turn each key's probability under the next lower order into that under this one."""
    row = end = 0
    total = freed = 0.0
    for i in range(len(keys)):
        context = keys[i] >> at(bits)
        if i == 0 or context != keys[at(i - 1)] >> at(bits):
            row, total, freed = end, 0.0, 0.0
            while row < len(seen.keys) and seen.keys[at(row)] >> at(bits) < context:
                row += 1
            end = row
            while end < len(seen.keys) and seen.keys[at(end)] >> at(bits) == context:
                total += seen.counts[at(end)]
                freed += discounts[at(min(seen.counts[at(end)], 3))]
                end += 1
        while row < end and seen.keys[at(row)] < keys[i]:
            row += 1
        count = seen.counts[at(row)] if row < end and seen.keys[at(row)] == keys[i] else 0
        if total:
            p[i] = (count - discounts[at(min(count, 3))] + freed * p[i]) / total
