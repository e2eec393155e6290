"""Calls to a Ufunc from code that Numba compiles.

The loop is chosen at compile time and runs on the calling thread, with no GIL and no context, so
such a call may stand in a `prange` or in another kernel.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.extending import NativeValue, intrinsic, models, overload, register_model, unbox
from numba.np.numpy_support import as_dtype

from rankwise import _core
from rankwise._core import Ufunc
from rankwise._jit.effects import WALK
from rankwise._jit.kernel import numba_type as element_type
from rankwise._jit.loops import BYTES, INTP, LOOP_TYPE, Type, Value
from rankwise._types import DType
from rankwise._ufunc.compiled import Compiled, Request
from rankwise._ufunc.loops import Loop, make_ufunc

_MOST_DIMENSIONS = 32
_kept: list[object] = []  # Numba never frees code, so what the code refers to must stay too

binding.add_symbol(WALK, _core.walk_address())


def dtype_of(name: str, kind: Type) -> DType:
    element = kind.dtype if isinstance(kind, types.Array) else types.unliteral(kind)
    if not isinstance(kind, types.Array):
        if not isinstance(element, types.Number | types.Boolean | types.Record):
            raise TypingError(f"{name} takes numbers and arrays, not {kind}")
    elif kind.ndim > _MOST_DIMENSIONS or not (kind.aligned or isinstance(element, types.Record)):
        raise TypingError(f"{name}: {kind} is unaligned, or has too many dimensions")
    return np.dtype(as_dtype(element))


def _find_loop(ufunc: Ufunc, inputs: tuple[DType, ...]) -> Loop:
    """A compiled loop may need its guard, so the address comes from a table in every case."""
    inline = None
    if isinstance(ufunc, Compiled) and not ufunc._frozen:
        chosen = ufunc.choose(Request(inputs, (None,)))
        ufunc, inline = make_ufunc(ufunc, [chosen]), chosen.inline
    found = _core.describe_loop(ufunc, inputs)
    if not found:
        names = ", ".join(map(str, inputs))
        raise TypingError(f"{ufunc.__name__}: no loop for ({names}); its loops are {ufunc.types}")
    dtypes, address, data, can_fail = found
    if np.dtype(np.float16) in dtypes:  # as for sin(int8)
        single = np.dtype(np.float32)
        return _find_loop(
            ufunc, tuple(single if t == np.float16 else t for t in dtypes[: ufunc.nin])
        )
    if isinstance(ufunc, Compiled):
        inline = next(loop.inline for loop in ufunc._table if loop.dtypes == dtypes)
    _kept.append(ufunc)
    return Loop(dtypes, address, data, can_fail=can_fail, inline=inline)


def _pointers(context: BaseContext, code: ir.IRBuilder, loop: Loop) -> list[Value]:
    """These differ from process to process, which keeps Numba from caching the code."""
    return [context.add_dynamic_addr(code, each, info="loop") for each in (loop.address, loop.data)]


def _stack_slot(context: BaseContext, code: ir.IRBuilder, kind: Type, value: Value | None) -> Value:
    slot = cgutils.alloca_once(code, context.get_data_type(kind))
    if value is not None:
        context.pack_value(code, kind, value, slot)
    return slot


def _on_stack(code: ir.IRBuilder, values: Sequence[Value]) -> Value:
    packed = cgutils.alloca_once_value(code, cgutils.pack_array(code, values))
    return code.bitcast(packed, values[0].type.as_pointer())


def _walk(
    context: BaseContext, code: ir.IRBuilder, loop: Loop, nin: int, numbers: Sequence[Value]
) -> None:
    """Calls rwpy_walk."""
    kind = ir.FunctionType(cgutils.int32_t, [BYTES, BYTES, INTP, INTP, INTP.as_pointer()])
    walk = cgutils.get_or_insert_function(code.module, kind, WALK)
    counts = INTP(nin), INTP(len(loop.dtypes))
    failed = code.call(walk, [*_pointers(context, code, loop), *counts, _on_stack(code, numbers)])
    with cgutils.if_unlikely(code, cgutils.is_not_null(code, failed)):
        context.call_conv.return_exc(code)


def _scalar_call(name: str, loop: Loop, nin: int) -> Callable[..., object]:
    """An intrinsic from a tuple of scalars to a tuple of results."""
    kinds = [element_type(name, dtype) for dtype in loop.dtypes]

    def generate(
        context: BaseContext, code: ir.IRBuilder, signature: Signature, args: Sequence[Value]
    ) -> Value:
        given = zip(cgutils.unpack_tuple(code, args[0]), signature.args[0], kinds)
        values = [context.cast(code, *each) for each in given]
        if loop.inline:
            results = [loop.inline(context, code, values)]
            return context.make_tuple(code, signature.return_type, results)
        slots = [
            _stack_slot(context, code, *each) for each in zip(kinds, values + [None] * len(kinds))
        ]
        sizes = [INTP(dtype.itemsize) for dtype in loop.dtypes]
        if loop.can_fail:
            operands = [(code.ptrtoint(s, INTP), size, INTP(0)) for s, size in zip(slots, sizes)]
            _walk(context, code, loop, nin, [number for each in operands for number in each])
        else:
            function, data = _pointers(context, code, loop)
            lists = [code.bitcast(slot, BYTES) for slot in slots], [INTP(1)], sizes
            arguments = [*(_on_stack(code, each) for each in lists), data]
            code.call(code.bitcast(function, LOOP_TYPE.as_pointer()), arguments)
        results = [context.unpack_value(code, *each) for each in zip(kinds[nin:], slots[nin:])]
        return context.make_tuple(code, signature.return_type, results)

    return intrinsic(lambda typing, inputs: (types.Tuple(kinds[nin:])(inputs), generate))


def _array_call(name: str, loop: Loop, nin: int) -> Callable[..., object]:
    """An intrinsic that runs the loop on a tuple of scalars and of arrays of its own dtypes."""

    def generate(
        context: BaseContext, code: ir.IRBuilder, signature: Signature, args: Sequence[Value]
    ) -> Value:
        numbers = []
        operands = zip(cgutils.unpack_tuple(code, args[0]), signature.args[0], loop.dtypes)
        for value, kind, dtype in operands:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, code, value)
                address, ndim = array.data, kind.ndim
                axes = [
                    n
                    for a in (array.shape, array.strides)
                    for n in cgutils.unpack_tuple(code, a, ndim)
                ]
            else:
                wanted = element_type(name, dtype)
                address = _stack_slot(
                    context, code, wanted, context.cast(code, value, kind, wanted)
                )
                ndim, axes = 0, []
            numbers += [code.ptrtoint(address, INTP), INTP(dtype.itemsize), INTP(ndim), *axes]
        _walk(context, code, loop, nin, numbers)
        return context.get_dummy_value()

    return intrinsic(lambda typing, operands: (types.none(operands), generate))


@intrinsic
def _widest_shape(typing: object, operands: Type) -> tuple[Signature, Callable[..., Value]]:
    """The shape to which the operands broadcast, if they do."""
    ndim = max(getattr(kind, "ndim", 0) for kind in operands)

    def generate(
        context: BaseContext, code: ir.IRBuilder, signature: Signature, args: Sequence[Value]
    ) -> Value:
        shape = [INTP(1)] * ndim
        for value, kind in zip(cgutils.unpack_tuple(code, args[0]), operands):
            if isinstance(kind, types.Array):
                extents = context.make_array(kind)(context, code, value).shape
                own = cgutils.unpack_tuple(code, extents, kind.ndim)
                for axis, extent in enumerate(own, ndim - kind.ndim):
                    is_one = code.icmp_signed("==", extent, INTP(1))
                    shape[axis] = code.select(is_one, shape[axis], extent)
        return context.make_tuple(code, signature.return_type, shape)

    return types.Tuple([types.intp] * ndim)(operands), generate


def _is_given(kind: Type) -> bool:
    return not (kind is None or isinstance(kind, types.NoneType | types.Omitted))


def _check_output(name: str, kind: Type, dtype: DType) -> None:
    if not isinstance(kind, types.Array) or not kind.mutable:
        raise TypingError(f"{name}: an output must be a writable array, not {kind}")
    if not np.can_cast(dtype, dtype_of(name, kind), "same_kind"):
        raise TypingError(f"{name}: cannot cast the output from {dtype} to {kind.dtype}")


def _array_body(
    name: str, loop: Loop, nin: int, kinds: Sequence[Type], names: list[str]
) -> list[str]:
    operands = [n for n, kind in zip(names, kinds) if _is_given(kind)]
    lines, after, results = [f"shape = widest_shape(({', '.join(operands)},))"], [], []
    for k, (given, kind, dtype) in enumerate(zip(names, kinds, loop.dtypes)):
        fits = isinstance(kind, types.Array) and dtype_of(name, kind) == dtype
        if k < nin:
            casts = isinstance(kind, types.Array) and not fits
            lines.append(f"a{k} = {given}.astype(dtype{k})" if casts else f"a{k} = {given}")
        elif _is_given(kind):
            _check_output(name, kind, dtype)
            lines.append(f"a{k} = {given}" if fits else f"a{k} = empty({given}.shape, dtype{k})")
            after += [] if fits else [f"{given}[...] = a{k}"]
            results.append(given)
        else:
            lines.append(f"a{k} = empty(shape, dtype{k})")
            results.append(f"a{k}" if any(getattr(t, "ndim", 0) for t in kinds) else f"a{k}[()]")
    lines.append(f"run(({', '.join(f'a{k}' for k in range(len(kinds)))},))")
    return [*lines, *after, f"return {', '.join(results)}"]


def _define(ufunc: Ufunc, body: Callable[[list[str]], list[str]], scope: dict[str, Any]) -> Any:
    """Numba needs the parameters spelled out, so the function is made from text."""
    inputs = [f"x{k}" for k in range(ufunc.nin)]
    outputs = ["out"] if ufunc.nout == 1 else [f"out{k + 1}" for k in range(ufunc.nout)]
    head = f"def call({', '.join(inputs + [f'{name}=None' for name in outputs])}):"
    exec("\n    ".join([head, *body(inputs + outputs)]), scope)
    scope["call"].__name__ = scope["call"].__qualname__ = ufunc.__name__
    return scope["call"]


def _implement(ufunc: Ufunc, *kinds: Type) -> Callable[..., object]:
    name, nin = ufunc.__name__, ufunc.nin
    if ufunc.signature:
        raise TypingError(f"{name} has core dimensions, so compiled code cannot call it")
    try:
        loop = _find_loop(ufunc, tuple(dtype_of(name, kind) for kind in kinds[:nin]))
        for dtype in loop.dtypes:
            element_type(name, dtype)  # refuses those that Numba lacks
    except TypeError as error:
        raise TypingError(str(error)) from error
    if any(isinstance(kind, types.Array) for kind in kinds) or any(map(_is_given, kinds[nin:])):
        scope: dict[str, object] = {f"dtype{k}": dtype for k, dtype in enumerate(loop.dtypes)}
        scope |= {
            "run": _array_call(name, loop, nin),
            "widest_shape": _widest_shape,
            "empty": np.empty,
        }
        return _define(ufunc, functools.partial(_array_body, name, loop, nin, kinds), scope)
    if any(dtype.names for dtype in loop.dtypes[nin:]):
        raise TypingError(f"{name}: compiled code can take a record only as an element of an array")
    pick = "[0]" if ufunc.nout == 1 else ""
    scope = {"run": _scalar_call(name, loop, nin)}
    return _define(ufunc, lambda names: [f"return run(({', '.join(names[:nin])},)){pick}"], scope)


class UfuncType(types.Function):
    """That of a placeholder function, whose attribute `ufunc` leads back. It can be an argument."""


register_model(UfuncType)(models.OpaqueModel)
unbox(UfuncType)(lambda kind, value, boxer: NativeValue(boxer.context.get_dummy_value()))


@functools.cache
def numba_type(ufunc: Ufunc) -> Type:
    scope = {"implement": functools.partial(_implement, ufunc), "__name__": "rankwise"}
    placeholder = _define(ufunc, lambda names: [f"return implement({', '.join(names)})"], scope)
    placeholder.ufunc = ufunc
    overload(placeholder, jit_options={"error_model": "numpy"})(placeholder)
    cpu_target.typing_context.refresh()
    return UfuncType(cpu_target.typing_context.resolve_value_type(placeholder).templates)
