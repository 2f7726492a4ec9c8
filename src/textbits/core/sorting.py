"""Sorting by keys wider than a machine word.

NumPy's vectorised `sort` is several times as fast as its `argsort` and `lexsort`, so each pass
of this radix sort packs a digit and a position into one number and sorts those.
"""

import numpy as np

from textbits.core.arrays import I64, U64, Grid, Out
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import kernel


def row_order(rows: U64, widths: list[int]) -> I64:
    """The stable lexicographic order of rows whose columns are `widths` bits wide.

    >>> row_order(np.array([[2, 1], [1, 7], [2, 0]], np.uint64), [2, 3]).tolist()
    [1, 2, 0]
    """
    place_bits = max(len(rows) - 1, 1).bit_length()
    order = np.arange(len(rows))
    digits = np.empty(len(rows), np.uint64)
    bits = np.array(widths, np.int64)
    for low in range(0, sum(widths), 64 - place_bits):
        _digits(rows, bits, order, low, place_bits, digits)
        digits.sort()
        _follow(order, place_bits, digits)
        order, digits = digits.view(np.int64), order.view(np.uint64)
    return order


@kernel
def _digits(
    rows: Grid[U64], widths: I64, order: I64, low: int, place_bits: int, digits: Out[U64]
) -> None:
    """Pack each row's bits from `low` up, as many as fit, above its place in `order`."""
    for i in range(len(order)):
        digits[i] = i
    shift = -low
    for column in range(len(widths) - 1, -1, -1):
        if -widths[column] < shift < 64 - place_bits:
            down, up = np.uint64(max(-shift, 0)), np.uint64(max(shift, 0) + place_bits)
            for i in range(len(order)):
                prefetch(rows, order[at(min(i + 16, len(order) - 1))] * len(widths) + column)
                digits[i] |= rows[at(order[i]), at(column)] >> down << up
        shift += widths[column]


@kernel
def _follow(order: I64, place_bits: int, digits: Out[U64]) -> None:
    """Replace each sorted digit by the row that it came from."""
    mask = np.uint64((1 << place_bits) - 1)
    for i in range(len(digits)):
        digits[i] = order[digits[i] & mask]
