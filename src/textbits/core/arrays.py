"""Array types. On a kernel they are also its signature: see `textbits.core.jit`."""

from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=np.generic)

Bools = NDArray[np.bool_]
I8 = NDArray[np.int8]
I16 = NDArray[np.int16]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
U32 = NDArray[np.uint32]
U64 = NDArray[np.uint64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Array = NDArray[Any]

Out = Annotated[T, "writable"]
Grid = Annotated[T, "two-dimensional"]


def offsets_of(lengths: Array) -> I64:
    """Where each of several consecutive runs starts, then where the last one ends.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def grown(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """`array` if it has `size` rows, else a zero-padded copy at least twice as long."""
    if len(array) >= size:
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def largest(values: Array, k: int | None) -> I64:
    """The places of the `k` largest values (None: all), largest first, ties by place.

    >>> largest(np.array([1, 5, 3, 5]), 3).tolist()
    [1, 3, 2]
    """
    places = np.arange(len(values))
    if k is not None and 0 < k < len(values):
        places = np.flatnonzero(values >= np.partition(values, -k)[-k])
    return places[np.argsort(-values[places], kind="stable")][:k]
