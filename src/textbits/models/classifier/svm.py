"""A linear support vector machine for each of several columns.

Each column minimises |w|^2 / 2 + sum of C * weight * max(0, 1 - y (w.x + b))^2 over the documents,
by coordinate descent on the dual. One pass over the documents serves all the columns. `linear`
defines x and the table of weights.
"""

from typing import NamedTuple

import numpy as np

from textbits.core.arrays import F32, F64, I32, I64, U8, Bools, Grid, Out
from textbits.core.intrinsics import at, prefetch
from textbits.core.jit import kernel
from textbits.core.rows import Rows
from textbits.models.classifier.linear import FLOOR
from textbits.models.classifier.tables import add_rows, class_table, document_steps, term_frequency

COST = 4.0  # C
INTERCEPT = 0.1  # the square of the constant feature whose weight is b
TOLERANCE = 0.2  # a closer fit is no more accurate

_MOST_EPOCHS = 30


class Problem(NamedTuple):
    """The `chosen` documents, each with a weight, under the features' squared scales.

    A document is multiplied by its `shrinkage`, and then has the squared length `curvature`.
    """

    features: Rows
    chosen: I64
    weights: F64
    squared_scale: F32
    shrinkage: F64
    curvature: F64

    @classmethod
    def of(
        cls,
        features: Rows,
        chosen: I64,
        weights: F64,
        squared_scale: F32,
        shrinkage: F64 | None = None,
    ) -> "Problem":
        """By default, the shrinkage gives each document about unit length under these scales."""
        listed, merged = np.zeros((2, len(features)))
        seen = np.zeros(len(squared_scale), np.float32)
        rows = features.ids, features.offsets, features.counts
        for step in document_steps(features, len(chosen)):
            _squared_norms(*rows, chosen[step], squared_scale, seen, listed, merged)
        shrinkage = 1 / np.sqrt(listed + FLOOR) if shrinkage is None else shrinkage
        return cls(features, chosen, weights, squared_scale, shrinkage, merged * shrinkage**2)

    def solve(self, members: Bools, tolerance: float = TOLERANCE) -> tuple[F32, F64]:
        """The table of weights and the intercepts that tell each column's members from the rest.

        It stops when an epoch moves the dual variables by under `tolerance` of their sum.
        """
        features, columns = self.features, members.shape[1]
        table = class_table(len(self.squared_scale), columns + 1, np.float32)
        table[:, -1] = self.squared_scale
        duals = class_table(len(features), columns, np.float32)
        intercepts, sums = np.zeros(columns), np.zeros(columns + 1)
        rows = features.ids, features.offsets, features.counts
        fixed = *rows, members, self.weights, self.shrinkage, self.curvature
        random = np.random.default_rng(0)
        for _ in range(_MOST_EPOCHS):
            order, moved = random.permutation(self.chosen), 0.0
            for step in document_steps(features, len(order)):
                moved += _sweep(*fixed, order[step], duals, table, intercepts, sums)
            if moved <= tolerance * duals.sum():
                break
        return table, intercepts


@kernel
def _squared_norms(
    ids: I32,
    offsets: I64,
    counts: U8,
    chosen: I64,
    squared_scale: F32,
    seen: Out[F32],
    listed: Out[F64],
    merged: Out[F64],
) -> None:
    """The sum of (tf * scale)^2: as listed, and with the tf of a feature listed twice added up."""
    for document in chosen:
        plain = extra = 0.0
        for i in range(offsets[at(document)], offsets[at(document + 1)]):
            feature, value = at(ids[at(i)]), term_frequency(counts, i)
            plain += squared_scale[feature] * value * value
            extra += squared_scale[feature] * value * 2 * seen[feature]
            seen[feature] += value
        for i in range(offsets[at(document)], offsets[at(document + 1)]):
            seen[at(ids[at(i)])] = 0
        listed[at(document)], merged[at(document)] = plain, plain + extra


@kernel
def _sweep(
    ids: I32,
    offsets: I64,
    counts: U8,
    members: Grid[Bools],
    weights: F64,
    shrinkage: F64,
    curvatures: F64,
    order: I64,
    duals: Out[Grid[F32]],
    table: Out[Grid[F32]],
    intercepts: Out[F64],
    sums: Out[F64],
) -> float:
    """Give each document's dual variables their best values; return how far they moved."""
    last, moved = len(intercepts), 0.0
    for place, document in enumerate(order):
        # The order is random, so what a later document needs is fetched ahead, in two stages.
        later, soon = order[min(place + 4, len(order) - 1)], order[min(place + 2, len(order) - 1)]
        prefetch(offsets, later)
        prefetch(weights, later)
        prefetch(shrinkage, later)
        prefetch(curvatures, later)
        prefetch(duals, later * last)
        for i in range(offsets[at(soon)], min(offsets[at(soon + 1)], offsets[at(soon)] + 256), 16):
            prefetch(ids, i)
            prefetch(counts, i)
        start, stop = offsets[at(document)], offsets[at(document + 1)]
        for k in range(len(sums)):
            sums[k] = 0.0
        add_rows(table, ids, counts, start, stop, sums)
        scale, softness = shrinkage[at(document)], 0.5 / (COST * weights[at(document)])
        curvature = curvatures[at(document)] + INTERCEPT + softness
        for k in range(last):
            sign, dual = 1.0 if members[at(document), k] else -1.0, duals[at(document), k]
            slope = sign * (sums[k] * scale + intercepts[k]) - 1 + dual * softness
            change = max(-slope / curvature, -dual)
            if change != 0:
                duals[at(document), k] += change
                intercepts[k] += sign * change * INTERCEPT
                moved += abs(change)
                step = sign * change * scale
                for i in range(start, stop):
                    row = at(ids[at(i)])
                    table[row, k] += step * term_frequency(counts, i) * table[row, at(last)]
    return moved
