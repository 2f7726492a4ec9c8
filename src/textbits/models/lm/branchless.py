"""Operations that keep unpredictable branches out of the lookups. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from textbits.core.intrinsics import operation

WIDTH = 8


@operation
def first_within(_: Any, array: Any, start: Any, low: Any, size: Any) -> Any:
    """The first `j` with `low <= array[start + j] < low + size`, or WIDTH if none below it has.

    The array is of int32, and all WIDTH numbers are read.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        if context.enable_boundscheck:
            for place in (args[1], builder.add(args[1], args[1].type(WIDTH - 1))):
                cgutils.do_boundscheck(context, builder, place, source.nitems)
        vector = ir.VectorType(ir.IntType(32), WIDTH)

        def repeated(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, vector.element(0))
            return builder.shuffle_vector(first, first, vector(None))

        address = builder.bitcast(builder.gep(source.data, [args[1]]), vector.as_pointer())
        offsets = builder.sub(builder.load(address, align=4), repeated(args[2]))
        within = builder.icmp_unsigned("<", offsets, repeated(args[3]))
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
