"""Operations that keep unpredictable branches out of the lookups. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from textbits.core.intrinsics import address, operation, repeated

WIDTH = 8


@operation
def first_within(_: Any, array: Any, start: Any, low: Any, size: Any) -> Any:
    """The first `j` with `low <= array[start + j] < low + size`, or WIDTH if none below it has.

    The array is of int32, and all WIDTH numbers are read.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), WIDTH)
        numbers = builder.load(address(context, builder, array, args, WIDTH, vector), align=4)
        offsets = builder.sub(numbers, repeated(builder, args[2], vector))
        within = builder.icmp_unsigned("<", offsets, repeated(builder, args[3], vector))
        mask = builder.zext(builder.bitcast(within, ir.IntType(WIDTH)), args[1].type)
        return builder.cttz(builder.or_(mask, mask.type(1 << WIDTH)), cgutils.true_bit)

    return types.int64(array, types.int64, types.int32, types.int32), emit


@operation
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two integers. From `a if c else b`, the compiler would often make a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit
