"""Machine operations that Numba does not offer. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SCRATCH_WORDS = 768

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)


def operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, with a type."""
    return cast(Callable[..., Any], intrinsic(typer))


@operation
def at(_: Any, index: Any) -> Any:
    """`array[at(i)]` promises that `i` is not negative, which saves the wrap-around test."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], index, types.uint64)

    return types.uint64(index), emit


def _word_address(context: Any, builder: Any, data: Any, args: Any) -> Any:
    array = context.make_array(data)(context, builder, args[0])
    if context.enable_boundscheck:
        for place in (args[1], builder.add(args[1], _I64(7))):
            cgutils.do_boundscheck(context, builder, place, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), _I64.as_pointer())


@operation
def load64(_: Any, data: Any, index: Any) -> Any:
    """The eight bytes from `data[index]` on, as a little-endian uint64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_address(context, builder, data, args), align=1)

    return types.uint64(data, types.int64), emit


@operation
def store64(_: Any, data: Any, index: Any, value: Any) -> Any:
    """The inverse of `load64`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _word_address(context, builder, data, args), align=1)
        return context.get_dummy_value()

    return types.none(data, types.int64, types.uint64), emit


@operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching element `index` of the flattened array. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(start, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@operation
def scratch(_: Any) -> Any:
    """An array of SCRATCH_WORDS uint64 on the kernel's stack."""
    kind = types.Array(types.uint64, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            words = builder.alloca(_I64, SCRATCH_WORDS)
        array = context.make_array(kind)(context, builder)
        shape, size = [_I64(SCRATCH_WORDS)], _I64(8)
        context.populate_array(
            array, data=words, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(), emit


@operation
def mix(_: Any, a: Any, b: Any) -> Any:
    """Hash two uint64: the halves of their 128-bit product, XORed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(builder.zext(args[0], _I128), builder.zext(args[1], _I128))
        high = builder.trunc(builder.lshr(product, _I128(64)), _I64)
        return builder.xor(high, builder.trunc(product, _I64))

    return types.uint64(types.uint64, types.uint64), emit


@operation
def swap_bytes(_: Any, value: Any) -> Any:
    """A uint64 with its bytes reversed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bswap(args[0])

    return types.uint64(types.uint64), emit
