"""Machine operations that Numba does not offer. Only kernels can call them, and without `code`."""

# The annotations are the types that a kernel sees. The bodies handle LLVM values instead.
# mypy: disable-error-code="attr-defined, no-any-return, return-value"

from typing import Any

import numpy as np

from textbits.core.arrays import Array
from textbits.core.jit import intrinsic

SCRATCH_WORDS = 768
BLOCK = 64
WIDTH = 8

Builder = Any  # `compiler.lowering.Builder`, which only compiling may import


@intrinsic
def at(code: Builder, index: int) -> np.uint64:
    """`array[at(i)]` promises that `i` is not negative, which saves the wrap-around test."""
    return index


@intrinsic
def load16(code: Builder, data: Array, index: int) -> np.uint16:
    """The two bytes from `data[index]` on, as a little-endian uint16."""
    return code.read(data, index, code.integer(16))


@intrinsic
def load64(code: Builder, data: Array, index: int) -> np.uint64:
    """The eight bytes from `data[index]` on, as a little-endian uint64."""
    return code.read(data, index, code.integer(64))


@intrinsic
def store32(code: Builder, data: Array, index: int, value: np.uint32) -> None:
    """Write four bytes from `data[index]` on, the lowest first."""
    code.write(data, index, value)


@intrinsic
def store64(code: Builder, data: Array, index: int, value: np.uint64) -> None:
    """The inverse of `load64`."""
    code.write(data, index, value)


@intrinsic
def copy(code: Builder, source: Array, target: Array) -> None:
    """Fill one array of bytes from the start of another, with the C library's `memcpy`."""
    shorter = code.icmp_signed("<", source.nitems, target.nitems)
    size = code.select(shorter, source.nitems, target.nitems)
    code.call_named("memcpy", target.data.type, target.data, source.data, size)


@intrinsic
def copy_block(code: Builder, source: Array, start: int, target: Array, place: int) -> None:
    """Copy the BLOCK bytes from `source[start]` on to `target[place]` on."""
    code.write(target, place, code.read(source, start, code.vector(8, BLOCK)))


@intrinsic
def at_least(code: Builder, data: Array, index: int, bound: np.uint8) -> np.uint64:
    """A uint64 whose bit `j` says whether `data[index + j] >= bound`."""
    block = code.read(data, index, code.vector(8, BLOCK))
    return code.mask(code.icmp_unsigned(">=", block, code.repeated(bound, block.type)))


@intrinsic
def between(code: Builder, data: Array, index: int, first: np.uint8, last: np.uint8) -> int:
    """An int64 whose bit `j` says whether `first <= data[index + j] <= last`."""
    block = code.read(data, index, code.vector(8, BLOCK))
    above = code.sub(block, code.repeated(first, block.type))
    span = code.repeated(code.sub(last, first), block.type)
    return code.mask(code.icmp_unsigned("<=", above, span))


@intrinsic
def recurs(code: Builder, data: Array, index: int, distance: int) -> int:
    """An int64 whose bit `j` says whether `data[index + j]` comes again `distance` bytes on."""
    starts = index, code.add(index, distance)
    blocks = (code.read(data, start, code.vector(8, BLOCK)) for start in starts)
    return code.mask(code.icmp_unsigned("==", *blocks))


@intrinsic
def overwrite(code: Builder, data: Array, index: int, mask: int, byte: np.uint8) -> None:
    """Write `byte` to `data[index + j]` for each bit `j` of the mask."""
    block = code.read(data, index, code.vector(8, BLOCK))
    chosen = code.bitcast(mask, code.vector(1, BLOCK))
    code.write(data, index, code.select(chosen, code.repeated(byte, block.type), block))


@intrinsic
def first_bit(code: Builder, mask: np.uint64) -> int:
    """The place of the lowest bit that is set, or 64 if none is."""
    return code.cttz(mask, code.integer(1)(0))


@intrinsic
def set_bits(code: Builder, mask: np.uint64) -> int:
    """The number of bits that are set."""
    return code.ctpop(mask)


@intrinsic
def prefetch(code: Builder, array: Array, index: int) -> None:
    """Start fetching element `index` of the flattened array. Any index is safe."""
    read, keep, data = map(code.integer(32), (0, 3, 1))
    address = code.bitcast(code.gep(array.data, [index]), code.integer(8).as_pointer())
    code.call_named("llvm.prefetch.p0", None, address, read, keep, data)


@intrinsic
def scratch(code: Builder, dtype: type) -> Array:
    """An array of `dtype` on the kernel's stack, as large as SCRATCH_WORDS uint64."""
    return code.stack_array(dtype, 8 * SCRATCH_WORDS)


@intrinsic
def memory(code: Builder, dtype: type, address: int, length: int) -> Array:
    """The memory at an address as an array. The caller answers for its being there."""
    return code.array_at(dtype, address, length)


@intrinsic
def mix(code: Builder, a: np.uint64, b: np.uint64) -> np.uint64:
    """Hash two uint64: the halves of their 128-bit product, XORed."""
    word, wide = code.integer(64), code.integer(128)
    product = code.mul(code.zext(a, wide), code.zext(b, wide))
    return code.xor(code.trunc(code.lshr(product, wide(64)), word), code.trunc(product, word))


@intrinsic
def swap_bytes(code: Builder, value: np.uint64) -> np.uint64:
    """A uint64 with its bytes reversed."""
    return code.bswap(value)


@intrinsic
def first_within(code: Builder, array: Array, start: int, low: np.int32, size: np.int32) -> int:
    """The first `j` with `low <= array[start + j] < low + size`, or WIDTH if none below it has.

    The array is of int32, and all WIDTH numbers are read.
    """
    vector = code.vector(32, WIDTH)
    offsets = code.sub(code.read(array, start, vector), code.repeated(low, vector))
    mask = code.mask(code.icmp_unsigned("<", offsets, code.repeated(size, vector)))
    return code.cttz(code.or_(mask, mask.type(1 << WIDTH)), code.integer(1)(1))


@intrinsic
def choose(code: Builder, condition: bool, if_true: int, if_false: int) -> int:
    """One of two integers. From `a if c else b`, the compiler would often make a branch."""
    chosen = code.select(condition, if_true, if_false)
    chosen.set_metadata("unpredictable", code.module.add_metadata([]))
    return chosen
