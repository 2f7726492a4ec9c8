"""Python to LLVM's intermediate form, unoptimised and for no processor in particular.

This is the only module that imports Numba. It relies on private names, so Numba's version is
pinned, and it changes Numba for the whole process, so the compiler has processes of its own.
"""

import math
from collections.abc import Callable
from functools import cache
from inspect import signature, unwrap
from types import FunctionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen
from numba.core.registry import cpu_target

from textbits.core.arrays import Array
from textbits.core.jit import Kernel
from textbits.core.simd import LANES, Vector

_OPTIONS = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "_nrt": False,  # no allocation, and so no reference counts
}
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class ArrayType(NamedTuple):
    """What an array's annotation asks for."""

    dtype: np.dtype[Any]
    dimensions: int
    writable: bool

    @classmethod
    def of(cls, hint: Any) -> "ArrayType":
        """Read an annotation such as `Out[Grid[I64]]`."""
        array, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        (scalar,) = get_args(get_args(array)[-1]) or get_args(array)[-1:]
        return cls(np.dtype(scalar), 2 if "two-dimensional" in marks else 1, "writable" in marks)


def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations of a function's parameters or a NamedTuple's fields, in order."""
    hints = get_type_hints(owner, include_extras=True)
    return {name: hints[name] for name in signature(owner).parameters}


class Builder:
    """llvmlite's IRBuilder, with Numba's arrays, tuples and calls.

    An intrinsic's array has a `data` pointer, and `read` and `write` reach its elements.
    """

    integer = ir.IntType

    def __init__(self, builder: Any, context: Any = None) -> None:
        self._builder, self._context = builder, context or cpu_target.target_context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._builder, name)

    @staticmethod
    def vector(bits: int, lanes: int) -> Any:
        """The type of so many integers."""
        return ir.VectorType(ir.IntType(bits), lanes)

    def repeated(self, value: Any, vector: Any) -> Any:
        """A vector of this type with the value in every lane."""
        first = self.insert_element(vector(None), self.trunc(value, vector.element), _I32(0))
        return self.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))

    def mask(self, truths: Any) -> Any:
        """An int64 with a bit for each lane of a comparison."""
        return self.zext(self.bitcast(truths, ir.IntType(truths.type.count)), _I64)

    def read(self, array: Any, index: Any, kind: Any) -> Any:
        """A value of any type from the memory at `array[index]`."""
        return self.load(self._address(array, index, kind), align=1)

    def write(self, array: Any, index: Any, value: Any) -> None:
        """The inverse of `read`."""
        self.store(value, self._address(array, index, value.type), align=1)

    def _address(self, array: Any, index: Any, kind: Any) -> Any:
        if self._context.enable_boundscheck:
            size = self._context.get_abi_sizeof
            elements = math.ceil(size(kind) / size(array.data.type.pointee))
            for place in (index, self.add(index, _I64(elements - 1))):
                cgutils.do_boundscheck(self._context, self._builder, place, array.nitems)
        return self.bitcast(self.gep(array.data, [index]), kind.as_pointer())

    def call_named(self, name: str, returns: Any, *arguments: Any) -> Any:
        """Call a function of LLVM, Python or the C library. `returns` is a type, or None."""
        kind = ir.FunctionType(returns or ir.VoidType(), [each.type for each in arguments])
        return self.call(cgutils.get_or_insert_function(self.module, kind, name), arguments)

    def stack_array(self, dtype: np.dtype[Any], size: int) -> Any:
        """An array of `size` bytes that lasts until the kernel returns."""
        length = size // dtype.itemsize
        with self.goto_entry_block():
            data = self.alloca(self._context.get_data_type(numba.from_dtype(dtype)), length)
        return self.array(ArrayType(dtype, 1, True), data, [_I64(length)])

    def array_at(self, dtype: np.dtype[Any], address: Any, length: Any) -> Any:
        """An array over the memory at an address that is given as an integer."""
        data = self.inttoptr(address, ir.IntType(8).as_pointer())
        return self.array(ArrayType(dtype, 1, True), data, [length])

    def array(self, kind: ArrayType, data: Any, shape: list[Any]) -> Any:
        """A contiguous array over the memory at `data`."""
        array = self._context.make_array(_array_type(kind))(self._context, self._builder)
        size = _I64(kind.dtype.itemsize)
        self._context.populate_array(
            array,
            data=self.bitcast(data, array.data.type),
            shape=shape,
            strides=[*(self.mul(size, width) for width in shape[1:]), size],
            itemsize=size,
            meminfo=None,
        )
        return array._getvalue()

    def named_tuple(self, kind: type, fields: list[Any]) -> Any:
        """An instance of a NamedTuple."""
        return self._context.make_tuple(self._builder, _numba_type(kind), fields)

    def call_kernel(self, function: Callable[..., Any], arguments: list[Any]) -> "Outcome":
        """Call the kernel of which `lower` gives the modules."""
        compiled, convention = _compiled(function), self._context.call_conv
        returns, takes = compiled.signature.return_type, compiled.signature.args
        callee = self._context.declare_function(self.module, compiled.fndesc)
        status, value = convention.call_function(self._builder, callee, returns, takes, arguments)
        if isinstance(returns, types.BaseTuple):
            values = cgutils.unpack_tuple(self._builder, value)
            result: Any = [(_dtype(kind), each) for kind, each in zip(returns, values, strict=True)]
        else:
            result = None if returns == types.none else (_dtype(returns), value)
        return Outcome(result, status.is_error, status.excinfoptr)


class Outcome(NamedTuple):
    """What a kernel's call gave."""

    result: Any  # None, a number as a dtype and an LLVM value, or a list of numbers
    failed: Any
    exception: Any  # points to the address and the length of a pickle


def lower(function: Callable[..., Any]) -> list[Any]:
    """The LLVM modules of a kernel and of all that it calls."""
    libraries = [_compiled(function).library]
    for library in libraries:  # the list grows
        for linked in library._linking_libraries:
            if isinstance(linked, _Library) and linked not in libraries:
                libraries.append(linked)
    return [library._final_module for library in libraries]


@cache
def prepare() -> None:
    """Teach Numba our decorators, and stop it from making machine code of its own."""
    context = cpu_target.target_context
    context.refresh()
    context.codegen()._library_class = _Library
    context.codegen().set_env = lambda *_: None
    vector = ir.VectorType(_I32, LANES)
    extending.register_model(_VectorType)(
        lambda manager, kind: extending.models.PrimitiveModel(manager, kind, vector)
    )
    unmarked = extending.typeof_impl.dispatch(FunctionType)

    def type_of(value: Any, where: Any) -> Any:
        if not hasattr(value, "compiled_as"):
            return unmarked(value, where)
        callee = _callee(unwrap(value))
        return cpu_target.typing_context.resolve_value_type(callee)

    for kind in (FunctionType, Kernel):
        extending.typeof_impl.register(kind)(type_of)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Keeps a function as it was lowered. Numba would optimise and assemble every helper."""

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _VectorType(types.Type):  # type: ignore[misc]
    """Numba's type for a `Vector`."""


def _compiled(function: Callable[..., Any]) -> Any:
    prepare()
    (compiled,) = _callee(function).overloads.values()
    return compiled


@cache
def _callee(function: Any) -> Any:
    """What Numba calls in place of a function that one of our decorators has marked."""
    if function.compiled_as == "intrinsic":
        return _intrinsic(function)
    if function.compiled_as == "kernel":
        takes = tuple(map(_numba_type, hints_of(function).values()))
        return numba.njit([takes], **_OPTIONS)(function)
    helper = numba.njit(forceinline=True, **_OPTIONS)(function)
    # Numba would compile it again for each constant passed to it, such as a counter's first 0.
    typed = helper.get_call_template
    helper.get_call_template = lambda args, kws: typed(tuple(map(types.unliteral, args)), kws)
    return helper


def _intrinsic(emit: Callable[..., Any]) -> Any:
    """A parameter annotated `Array` takes any array, and one annotated `type` takes a dtype.

    An intrinsic that returns an `Array` takes its dtype first.
    """
    _, *names = signature(emit).parameters
    hints = get_type_hints(emit)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def argument(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            return _dtype(kind.instance_type) if isinstance(kind, types.NumberClass) else value

        result = emit(Builder(builder, context), *map(argument, call.args, values))
        return context.get_dummy_value() if result is None else result

    def typer(*given: Any) -> Any:
        takes = [
            kind if hints[name] in (Array, type) else _numba_type(hints[name])
            for name, kind in zip(names, given[1:], strict=True)
        ]
        if hints["return"] == Array:
            return types.Array(takes[0].instance_type, 1, "C")(*takes), generate
        return _numba_type(hints["return"])(*takes), generate

    typer.__name__ = emit.__name__
    vars(typer)["__signature__"] = signature(emit)
    operation = extending.intrinsic(typer)
    cpu_target.typing_context.refresh()  # it may be in the midst of typing the caller
    return operation


def _numba_type(hint: Any) -> Any:
    if hint is type(None):
        return types.none
    if hint is Vector:
        return _VectorType("textbits.vector")
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(list(map(_numba_type, hints_of(hint).values())), hint)
    if isinstance(hint, type):
        return numba.from_dtype(np.dtype(hint))
    return _array_type(ArrayType.of(hint))


def _array_type(kind: ArrayType) -> Any:
    element = numba.from_dtype(kind.dtype)
    return types.Array(element, kind.dimensions, "C", readonly=not kind.writable)


def _dtype(kind: Any) -> np.dtype[Any]:
    kind = types.unliteral(kind)
    if not isinstance(kind, types.Integer | types.Float | types.Boolean):
        raise TypeError(f"A kernel returns nothing, a number or a tuple of numbers, not {kind}.")
    return np.dtype(str(kind.name))
