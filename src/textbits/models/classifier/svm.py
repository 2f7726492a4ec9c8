"""A linear support vector machine a class, against the rest, all fitted in one pass over the data.

A document is x[f] = value(f) * sqrt(energy[f]) / sqrt(FLOOR + sum of value^2 * energy). Each class
minimises |w|^2 / 2 + C * sum max(0, 1 - y (w.x + b))^2, by coordinate descent on the dual. The
table keeps w[f] * sqrt(energy[f]) in a column a class, then energy[f], so one sum of rows gives a
document's scores and its norm. Two classes need one column.
"""

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U8, Array, Grid, Out
from textbits.core.intrinsics import at
from textbits.core.jit import kernel
from textbits.models.classifier.runs import VALUES, Runs, add_rows, by_class

COST = 4.0  # C
INTERCEPT = 0.1  # the square of the constant feature whose weight is b
FLOOR = 0.4  # keeps a few weak features from being blown up to a whole document's length

_MOST_EPOCHS = 30


def fit(
    features: Runs, classes: I32, chosen: I64, energy: F32, width: int, tolerance: float
) -> tuple[F32, F64]:
    """The table and the intercepts, for `width` classes, from the chosen documents.

    It stops when an epoch moves the dual variables by under `tolerance` of their sum.
    """
    columns = 1 if width == 2 else width
    table = by_class(len(energy), columns + 1, np.float32)
    table[:, -1] = energy
    duals = by_class(len(features), columns, np.float32)
    intercepts, sums = np.zeros(columns), np.zeros(columns + 1)
    squares, tally = np.zeros(len(features)), np.zeros(len(energy), np.float32)
    ids, offsets, repeats = features.ids, features.offsets, features.repeats
    steps = features.steps(len(chosen))
    for step in steps:
        _squared_lengths(ids, offsets, repeats, chosen[step], energy, tally, squares)
    random, targets = np.random.default_rng(0), classes - np.int32(width - columns)
    for _ in range(_MOST_EPOCHS):
        order = random.permutation(chosen)
        moved = sum(
            _sweep(
                ids, offsets, repeats, order[step], targets, squares, duals, table, intercepts, sums
            )
            for step in steps
        )
        if moved <= tolerance * duals.sum():
            break
    return table, intercepts


def margins(sums: Array, energy: F64, intercepts: F64) -> F64:
    """w.x + b for each class, from sums of the table's rows and their documents' total energy."""
    found = sums[:, :-1] / np.sqrt(energy + FLOOR).reshape(-1, 1) + intercepts
    return found * (-1.0, 1.0) if found.shape[1] == 1 else found


@kernel
def _squared_lengths(
    ids: I32,
    offsets: I64,
    repeats: U8,
    chosen: I64,
    energy: F32,
    tally: Out[F32],
    squares: Out[F64],
) -> None:
    """The sum of value^2 * energy, where a feature listed twice has the sum of its values."""
    for document in chosen:
        total = 0.0
        for i in range(offsets[at(document)], offsets[at(document + 1)]):
            feature, value = at(ids[at(i)]), VALUES[repeats[at(i)]]
            total += energy[feature] * value * (2 * tally[feature] + value)
            tally[feature] += value
        for i in range(offsets[at(document)], offsets[at(document + 1)]):
            tally[at(ids[at(i)])] = 0
        squares[at(document)] = total


@kernel
def _sweep(
    ids: I32,
    offsets: I64,
    repeats: U8,
    order: I64,
    targets: I32,
    squares: F64,
    duals: Out[Grid[F32]],
    table: Out[Grid[F32]],
    intercepts: Out[F64],
    sums: Out[F64],
) -> float:
    """Give each document's dual variables their best values; return how far they moved."""
    last, moved = len(intercepts), 0.0
    for document in order:
        start, stop = offsets[at(document)], offsets[at(document + 1)]
        for k in range(len(sums)):
            sums[k] = 0.0
        add_rows(table, ids, repeats, start, stop, sums)
        scale = 1 / np.sqrt(sums[last] + FLOOR)
        curvature = squares[at(document)] * scale * scale + INTERCEPT + 0.5 / COST
        for k in range(last):
            sign, dual = 1.0 if targets[at(document)] == k else -1.0, duals[at(document), k]
            slope = sign * (sums[k] * scale + intercepts[k]) - 1 + dual * 0.5 / COST
            change = max(-slope / curvature, -dual)
            if change != 0:
                duals[at(document), k] += change
                intercepts[k] += sign * change * INTERCEPT
                moved += abs(change)
                step = sign * change * scale
                for i in range(start, stop):
                    row = at(ids[at(i)])
                    table[row, k] += step * VALUES[repeats[at(i)]] * table[row, at(last)]
    return moved
