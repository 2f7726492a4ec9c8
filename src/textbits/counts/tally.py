"""Counting short windows of a small alphabet, such as letter trigrams, without sorting them.

Each window of the symbols seen first, which are the common ones, has a cell of its own. The few
windows that hold a later symbol are set aside and sorted.
"""

import numpy as np

from textbits.core.arrays import I32, I64, U32, U64, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.counts.windows import END, RESERVED, START, Packing, Windows, add_windows, count_rows
from textbits.tokens.encoder import Encoded

BITS = 16

_CELL_BITS = 21


class Tally:
    """Running counts of windows, under an encoder's ids."""

    def __init__(self, order: int) -> None:
        self._dense = Packing(order, _CELL_BITS // order)
        self._cells = np.zeros(1 << self._dense.widths[0], np.uint32)
        self._aside: list[U64] = []
        self._added = 0

    @staticmethod
    def suits(order: int, symbols: int) -> bool:
        """Would most windows have a cell?"""
        return order <= 64 // BITS and symbols <= 4 << _CELL_BITS // order

    @property
    def full(self) -> bool:
        """Might a cell overflow with another batch?"""
        return self._added > 1 << 30

    def add(self, encoded: Encoded) -> int:
        """Count more documents, and return how many windows were set aside."""
        aside = np.empty(len(encoded.tokens) + 2 * len(encoded.offsets), np.uint64)
        shape = self._dense.order, self._dense.bits
        n = _tally(encoded.tokens, encoded.offsets, *shape, self._cells, aside)
        self._aside.append(aside[:n].copy())
        self._added += len(aside)
        return n

    def windows(self, ids: I32, packing: Packing) -> Windows:
        """The counts, where the encoder's id `i` has the final id `ids[i]`."""
        new_ids = np.concatenate([np.arange(RESERVED, dtype=np.int32), ids])

        def renumbered(old: Packing, keys: U64) -> U64:
            unsorted = Windows(old, keys.reshape(-1, 1), np.zeros(len(keys), np.int64))
            return unsorted.renumbered(new_ids, packing).keys

        occupied = np.flatnonzero(self._cells != 0)
        keys = renumbered(self._dense, occupied.view(np.uint64))
        order = keys[:, 0].argsort()
        tallied = Windows(packing, keys[order], self._cells[occupied[order]].astype(np.int64))
        aside = renumbered(Packing(packing.order, BITS), np.concatenate(self._aside))
        return add_windows(tallied, count_rows(packing, aside))


@kernel
def _tally(
    tokens: I32, offsets: I64, order: int, bits: int, cells: Out[U32], aside: Out[U64]
) -> int:
    """Keep each window twice: at `bits` an id to find its cell, and at BITS in case it has none."""
    too_high = n = 0
    for _ in range(order):
        too_high = too_high << BITS | (1 << BITS) - (1 << bits)
    for document in range(len(offsets) - 1):
        start, end = offsets[document], offsets[document + 1]
        window = cell = START
        for i in range(start, end + order):
            symbol = tokens[at(i)] + RESERVED if i < end else END
            window, cell = window << BITS | symbol, cell << bits | symbol
            if i < start + order - 2:
                continue
            if window & too_high:
                aside[at(n)] = at(window) & np.uint64(-1) >> at(64 - BITS * order)
                n += 1
            else:
                cells[at(cell & len(cells) - 1)] += 1
    return n
