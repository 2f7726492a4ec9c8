"""Arithmetic on 32 integers at once, in whatever vector instructions the processor has.

A row this short is slow in Numba's own vectorised loops, which spend longer getting ready than
adding. Only kernels can call these, and without `code`.
"""

# The annotations are the types that a kernel sees. The bodies handle LLVM values instead.
# mypy: disable-error-code="attr-defined, no-any-return, return-value"

from textbits.core.arrays import Array
from textbits.core.intrinsics import Builder
from textbits.core.jit import intrinsic

LANES = 32
BUCKET = 16  # keys compared at once: one cache line


class Vector:
    """LANES int32, held in registers."""


@intrinsic
def plus(code: Builder, a: Vector, b: Vector) -> Vector:
    """`a + b` in each lane."""
    return code.add(a, b)


@intrinsic
def minus(code: Builder, a: Vector, b: Vector) -> Vector:
    """`a - b` in each lane."""
    return code.sub(a, b)


@intrinsic
def times(code: Builder, a: Vector, b: Vector) -> Vector:
    """`a * b` in each lane."""
    return code.mul(a, b)


@intrinsic
def shifted_right(code: Builder, a: Vector, b: Vector) -> Vector:
    """`a >> b` in each lane."""
    return code.ashr(a, b)


@intrinsic
def masked(code: Builder, a: Vector, b: Vector) -> Vector:
    """`a & b` in each lane."""
    return code.and_(a, b)


@intrinsic
def same(code: Builder, a: Vector, b: Vector) -> Vector:
    """-1 in each lane where `a == b`, and 0 in the others."""
    return code.sext(code.icmp_signed("==", a, b), a.type)


@intrinsic
def greater(code: Builder, a: Vector, b: Vector) -> Vector:
    """`max(a, b)` in each lane."""
    return code.select(code.icmp_signed(">", a, b), a, b)


@intrinsic
def lesser(code: Builder, a: Vector, b: Vector) -> Vector:
    """`min(a, b)` in each lane."""
    return code.select(code.icmp_signed("<", a, b), a, b)


@intrinsic
def filled(code: Builder, value: int) -> Vector:
    """One number in every lane."""
    return code.repeated(value, code.vector(32, LANES))


@intrinsic
def load(code: Builder, array: Array, index: int) -> Vector:
    """32 elements of an array of int32, or of narrower unsigned numbers."""
    values = code.read(array, index, code.vector(array.data.type.pointee.width, LANES))
    return code.zext(values, code.vector(32, LANES))


@intrinsic
def load_nibbles(code: Builder, array: Array, index: int) -> Vector:
    """The low halves of 16 bytes, then their high halves."""
    half = code.vector(32, LANES // 2)
    packed = code.zext(code.read(array, index, code.vector(8, half.count)), half)
    low = code.and_(packed, half([15] * half.count))
    high = code.lshr(packed, half([4] * half.count))
    return code.shuffle_vector(low, high, code.vector(32, LANES)(list(range(LANES))))


@intrinsic
def store(code: Builder, array: Array, index: int, values: Vector) -> None:
    """Write 32 elements of an array of int32, or of narrower numbers."""
    code.write(array, index, code.trunc(values, code.vector(array.data.type.pointee.width, LANES)))


@intrinsic
def add_shares(code: Builder, sums: Array, shares: Array, index: int, weight: int) -> None:
    """To 32 uint16, add `weight * share // 256 + 1` for each uint8 that is not 0. None wraps."""
    narrow, wide = code.vector(16, LANES), code.vector(32, LANES)
    own = code.zext(code.read(shares, index, code.vector(8, LANES)), narrow)
    high = code.zext(code.shl(own, code.repeated(code.integer(64)(8), narrow)), wide)
    product = code.mul(high, code.zext(code.repeated(weight, narrow), wide))
    gains = code.trunc(code.lshr(product, code.repeated(code.integer(64)(16), wide)), narrow)
    gains = code.add(gains, code.zext(code.icmp_unsigned("!=", own, narrow(None)), narrow))
    held = code.read(sums, index, narrow)
    code.write(sums, index, code.call_named(f"llvm.uadd.sat.v{LANES}i16", narrow, held, gains))


@intrinsic
def least(code: Builder, values: Vector) -> int:
    """The smallest of the lanes."""
    smallest = code.call_named(f"llvm.vector.reduce.smin.v{LANES}i32", code.integer(32), values)
    return code.sext(smallest, code.integer(64))


@intrinsic
def total(code: Builder, values: Vector) -> int:
    """The sum of the lanes."""
    added = code.call_named(f"llvm.vector.reduce.add.v{LANES}i32", code.integer(32), values)
    return code.sext(added, code.integer(64))


@intrinsic
def below(code: Builder, values: Vector, limit: int) -> int:
    """A bit for each lane that is less than `limit`."""
    return code.mask(code.icmp_signed("<", values, code.repeated(limit, values.type)))


@intrinsic
def reaching(code: Builder, array: Array, index: int, limit: int) -> int:
    """A bit for each of the 64 uint16 from `array[index]` on that is at least `limit`."""
    values = code.read(array, index, code.vector(16, 2 * LANES))
    return code.mask(code.icmp_unsigned(">=", values, code.repeated(limit, values.type)))


@intrinsic
def matches(code: Builder, keys: Array, index: int, wanted: int, shift: int) -> int:
    """A bit for each of the 16 uint32 from `keys[index]` on for which `key >> shift == wanted`."""
    bucket = code.vector(32, BUCKET)
    tops = code.lshr(code.read(keys, index, bucket), code.repeated(shift, bucket))
    return code.mask(code.icmp_unsigned("==", tops, code.repeated(wanted, bucket)))
