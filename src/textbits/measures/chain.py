"""The long-run behaviour of a Markov chain."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from textbits.core.arrays import F64, Bools

_LARGEST_DIRECT = 2000
_TOLERANCE, _LARGEST_RESIDUAL = 1e-13, 1e-10
_STEPS = 5000


def stationary(transitions: Any, start: F64) -> F64:
    """The long-run average of start, start M, start M², ..., where an empty row of M is `start`.

    That solves p = p M, for periodic and reducible chains too. A walk ends up in a closed class
    of states. Each class gets the share that reaches it, spread by the expected visits between
    two returns to one of its states.

    >>> stationary(sparse.csr_array([[0.0, 1.0], [1.0, 0.0]]), np.array([0.9, 0.1])).tolist()
    [0.5, 0.5]
    """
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
    by_frequency = np.argsort(-initial, kind="stable")  # short returns make an easier system
    anchors[by_frequency[np.unique(label[by_frequency], return_index=True)[1]]] = True
    anchors &= ~transient
    visits = (anchors + _visits(chain, ~transient & ~anchors, anchors @ chain))[:-1]
    share = np.bincount(label, arriving / arriving.sum(), classes)[label[:-1]]
    total = np.bincount(label[:-1], visits, classes)[label[:-1]]
    p: F64 = np.divide(visits * share, total, out=np.zeros(len(start)), where=total > 0)
    return p


def _visits(chain: Any, inside: Bools, entering: F64) -> F64:
    """Expected visits to each state of a set before leaving it: v = entering + v M."""
    visits = np.zeros(len(entering))
    if inside.any():
        visits[inside] = _solved(chain[inside][:, inside].T.tocsr(), entering[inside])
    return np.maximum(visits, 0.0)


def _solved(steps: Any, entering: F64) -> F64:
    """The v with v = entering + steps v.

    The chain of a real vocabulary is too dense to factorise, but BiCGSTAB solves it in some
    hundreds of steps. That can stall on a long cycle, which factorises easily.
    """
    system, stalled = sparse.eye_array(len(entering)) - steps, True
    if len(entering) > _LARGEST_DIRECT:
        visits, _ = linalg.bicgstab(system, entering, rtol=_TOLERANCE, maxiter=_STEPS)
        residual = np.abs(system @ visits - entering).sum()  # its own estimate can drift from this
        stalled = not residual <= _LARGEST_RESIDUAL * np.abs(visits).sum()
    solution: F64 = linalg.spsolve(system.tocsc(), entering, "COLAMD") if stalled else visits
    return solution
