"""Array types. On a kernel they are also its signature: see `textbits.core.jit`."""

import mmap
from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Scalar = TypeVar("Scalar", bound=np.generic)

Bools = NDArray[np.bool_]
I8 = NDArray[np.int8]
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

_CACHE_LINE = 64  # bytes


def offsets_of(lengths: Array) -> I64:
    """Where each of several consecutive runs starts, then where the last one ends.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def steps(offsets: I32 | I64, size: int, most: int | None = None) -> Iterator[tuple[int, int]]:
    """Ranges of consecutive runs, each of about `size` entries and at `most` so many runs.

    Python answers Ctrl-C only between two kernel calls, so long work goes a step at a time.

    >>> list(steps(np.array([0, 2, 4, 9, 10]), 4))
    [(0, 2), (2, 3), (3, 4)]
    """
    start, runs = 0, len(offsets) - 1
    while start < runs:
        fitting = int(offsets.searchsorted(offsets[start] + size))
        stop = min(max(fitting, start + 1), start + (most or runs), runs)
        yield start, stop
        start = stop


def grown(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """`array` if it has `size` rows, else a zero-padded copy at least twice as long."""
    if len(array) >= size:
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def aligned_zeros(shape: int | tuple[int, ...], dtype: type[Scalar]) -> NDArray[Scalar]:
    """Zeros that start at a cache line. A vector that lies across two is slow to load and store."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def in_own_pages(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A copy whose memory goes back to the system when it is dropped, where the heap would keep it.

    That matters to a job that drops a whole corpus's batches before it reaches its peak.
    """
    if array.nbytes < 8 * mmap.PAGESIZE:
        return array
    copy = np.frombuffer(mmap.mmap(-1, array.nbytes, access=mmap.ACCESS_COPY), array.dtype)
    copy[:] = array
    return copy


def largest(values: Array, k: int | None) -> I64:
    """The indices of the `k` largest values (None: all), largest first, ties by index.

    >>> largest(np.array([1, 5, 3, 5]), 3).tolist()
    [1, 3, 2]
    """
    indices = np.arange(len(values))
    if k is not None and 0 < k < len(values):
        indices = np.flatnonzero(values >= np.partition(values, -k)[-k])
    return indices[np.argsort(-values[indices], kind="stable")][:k]
