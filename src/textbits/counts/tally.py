"""Counting short windows of a small alphabet, such as letter trigrams, without sorting them.

Those are few, so a hash table that stays in the processor's cache takes nearly all of them.
What finds no room in it is set aside and sorted.
"""

import numpy as np

from textbits.core.arrays import I32, I64, U64, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.core.sorting import row_order
from textbits.counts.windows import (
    END,
    RESERVED,
    START,
    Packing,
    Windows,
    add_windows,
    count_rows,
)
from textbits.tokens.encoder import Encoded

BITS = 10
LARGEST_ALPHABET = (1 << BITS) - RESERVED
HIGHEST_ORDER = 4

_SLOT_BITS = 18
_PROBES = 4


class Tally:
    """Running counts of windows, under an encoder's ids."""

    def __init__(self, order: int) -> None:
        self._packing = Packing(order, BITS)
        self._slots = np.zeros(2 << _SLOT_BITS, np.uint64)  # a window plus one, then its count
        self._aside: list[U64] = []

    def add(self, encoded: Encoded) -> int:
        """Count more documents, and return how many windows were set aside."""
        aside = np.empty(len(encoded.tokens) + 2 * len(encoded.offsets), np.uint64)
        n = _tally(encoded.tokens, encoded.offsets, self._packing.order, self._slots, aside)
        self._aside.append(aside[:n].copy())
        return n

    def windows(self, ids: I32, packing: Packing) -> Windows:
        """The counts, where the encoder's id `i` has the final id `ids[i]`."""
        new_ids = np.concatenate([np.arange(RESERVED, dtype=np.int32), ids])

        def renumbered(keys: U64) -> U64:
            unsorted = Windows(self._packing, keys.reshape(-1, 1), np.zeros(len(keys), np.int64))
            return unsorted.renumbered(new_ids, packing).keys

        taken = 2 * np.flatnonzero(self._slots[::2] != 0)
        keys = renumbered(self._slots[taken] - 1)
        order = row_order(keys, packing.widths)
        tallied = Windows(packing, keys[order], self._slots[taken[order] + 1].view(np.int64))
        return add_windows(tallied, count_rows(packing, renumbered(np.concatenate(self._aside))))


@kernel
def _tally(tokens: I32, offsets: I64, order: int, slots: Out[U64], aside: Out[U64]) -> int:
    mask = (1 << BITS * order) - 1
    n = 0
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        window = START
        for i in range(start, start + order - 2):
            window = window << BITS | (tokens[at(i)] + RESERVED if i < end else END)
        for i in range(start + order - 2, end + order):
            window = window << BITS | (tokens[at(i)] + RESERVED if i < end else END)
            key = at((window & mask) + 1)
            slot = key * np.uint64(0x9E3779B97F4A7C15) >> at(64 - _SLOT_BITS) << at(1)
            if slots[slot] == key:
                slots[slot + at(1)] += at(1)
                continue
            for probe in range(0, 2 * _PROBES, 2):
                near = slot ^ at(probe)  # in the same cache line
                if slots[near] == key or slots[near] == 0:
                    slots[near] = key
                    slots[near + at(1)] += at(1)
                    break
            else:
                aside[at(n)] = window & mask
                n += 1
    return n
