"""The long-run behaviour of a Markov chain."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from textbits.core.arrays import F64, Bools

_LARGEST_DIRECT = 2000
_TOLERANCE = 1e-14
_STEPS = 2000


def stationary(transitions: Any, start: F64) -> F64:
    """The long-run average of start, start M, start M², ..., where an empty row of M is `start`.

    That solves p = p M, for periodic and reducible chains too. A walk ends up in a closed class
    of states. Each class gets the share that reaches it, spread by the expected visits between
    two returns to one of its states.

    >>> stationary(sparse.csr_array([[0.0, 1.0], [1.0, 0.0]]), np.array([0.9, 0.1])).tolist()
    [0.5, 0.5]
    """
    if len(start) > _LARGEST_DIRECT and (settled := _by_iteration(transitions, start)) is not None:
        return settled
    # One added state stands between the empty rows and `start`, which keeps M sparse.
    dead_ends = (np.diff(transitions.indptr) == 0).astype(float)
    blocks = [
        [transitions, sparse.csr_array(dead_ends[:, None])],
        [sparse.csr_array(start[None, :]), None],
    ]
    chain = sparse.block_array(blocks, format="csr")
    classes, label = csgraph.connected_components(chain, connection="strong")
    sources, targets = chain.nonzero()
    transient = np.isin(label, label[sources[label[sources] != label[targets]]])

    initial = np.append(start, 0.0)
    arriving = (initial + _visits(chain, transient, initial) @ chain) * ~transient
    anchors = np.zeros(len(initial), bool)
    anchors[np.unique(label, return_index=True)[1]] = True
    anchors &= ~transient
    visits = (anchors + _visits(chain, ~transient & ~anchors, anchors @ chain))[:-1]
    share = np.bincount(label, arriving, classes)[label[:-1]]
    total = np.bincount(label[:-1], visits, classes)[label[:-1]]
    p: F64 = np.divide(visits * share, total, out=np.zeros(len(start)), where=total > 0)
    return p


def _visits(chain: Any, inside: Bools, entering: F64) -> F64:
    """Expected visits to each state of a set before leaving it: v = entering + v M."""
    visits = np.zeros(len(entering))
    if inside.any():
        system = sparse.eye_array(np.count_nonzero(inside)) - chain[inside][:, inside]
        visits[inside] = linalg.spsolve(system.T.tocsc(), entering[inside], "COLAMD")
    return np.maximum(visits, 0.0)


def _by_iteration(transitions: Any, start: F64) -> F64 | None:
    """Walk a chain that stays put a fifth of the time: it has the same limit, and no period.

    The chain of a real vocabulary is too large to factorise but mixes in some dozens of steps.
    """
    dead_ends = np.diff(transitions.indptr) == 0
    forward, p = transitions.T.tocsr(), start
    for _ in range(_STEPS):
        change = forward @ p + p[dead_ends].sum() * start - p
        p = p + 0.8 * change
        if np.abs(change).sum() < _TOLERANCE:
            settled: F64 = p / p.sum()
            return settled
    return None
