"""Building NumPy's inner loop around a function that Numba has compiled, in LLVM's IR."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.codegen import CodeLibrary
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import Signature

from rankwise._jit.draws import with_draws
from rankwise._jit.effects import effects_of
from rankwise._ufunc.loops import Loop

Value: TypeAlias = ir.Value
Type: TypeAlias = types.Type

INTP, BYTES = cgutils.intp_t, cgutils.voidptr_t
LOOP_TYPE = ir.FunctionType(
    ir.VoidType(), [BYTES.as_pointer(), INTP.as_pointer(), INTP.as_pointer(), BYTES]
)

# A scalar operand is repeated this often, so that the loop over contiguous operands can take it.
_REPEATS = 64
_numbers = itertools.count()


class Builder:
    """One loop under construction, around the function `name` of `library`."""

    def __init__(self, library: CodeLibrary, name: str, signature: Signature) -> None:
        self.context = cpu_target.target_context
        self.signature, self.effects = signature, effects_of(library)
        self.library = self.context.codegen().create_library(f"rankwise.loop.{next(_numbers)}")
        self.library.add_linking_library(library)
        module = self.library.create_ir_module(self.library.name)
        kind = self.context.call_conv.get_function_type(signature.return_type, signature.args)
        self.kernel = ir.Function(module, kind, name)
        self.function = ir.Function(module, LOOP_TYPE, self.library.name)
        self.code = ir.IRBuilder(self.function.append_basic_block())

    def _entry(self, parameter: int, index: int) -> Value:
        return self.code.load(self.code.gep(self.function.args[parameter], [INTP(index)]))

    def argument(self, index: int) -> Value:
        return self._entry(0, index)

    def dimension(self, index: int) -> Value:
        return self._entry(1, index)

    def step(self, index: int) -> Value:
        return self._entry(2, index)

    def element(self, base: Value, step: Value, index: Value) -> Value:
        return self.code.gep(base, [self.code.mul(step, index)], inbounds=True)

    def load(self, kind: Type, address: Value) -> Value:
        """Numba passes a record by its address, so the kernel gets a copy that it may change."""
        stored = self.context.get_data_type(kind)
        pointer = self.code.bitcast(address, stored.as_pointer())
        if isinstance(kind, types.Record):
            pointer = cgutils.alloca_once(self.code, stored)
            pointer.align = 16
            cgutils.raw_memcpy(self.code, pointer, address, INTP(kind.size), 1)
        return self.context.unpack_value(self.code, kind, pointer)

    def call(self, values: Sequence[Value]) -> Value:
        """An exception ends the loop, and is left set as NumPy's loops leave it."""
        convention, signature = self.context.call_conv, self.signature
        status, result = convention.call_function(
            self.code, self.kernel, signature.return_type, signature.args, values
        )
        if self.effects.can_fail:
            with cgutils.if_unlikely(self.code, status.is_error):
                python = self.context.get_python_api(self.code)
                gil = python.gil_ensure()
                convention.raise_error(self.code, python, status)
                python.gil_release(gil)
                self.code.ret_void()
        return result

    def finish(self, loop: Loop) -> Loop:
        self.code.ret_void()
        self.library.add_ir_module(self.function.module)
        can_fail, serial, pure, generators = self.effects
        finished = replace(
            loop,
            address=self.library.get_pointer_to_function(self.function.name),
            kept=(self.library, loop.kept),
            can_fail=loop.can_fail or can_fail,
            serial=loop.serial or serial,
            pure=loop.pure and pure,
        )
        return with_draws(finished, generators)


def _spread_scalar(builder: Builder, base: Value, step: Value, size: int) -> Value:
    """`base`, or for a step of 0 a buffer that repeats the element."""
    code, item = builder.code, ir.ArrayType(ir.IntType(8), size)
    buffer = cgutils.alloca_once(code, ir.ArrayType(item, _REPEATS))
    buffer.align = 64
    items, is_scalar = code.bitcast(buffer, item.as_pointer()), cgutils.is_null(code, step)
    with code.if_then(is_scalar), cgutils.for_range(code, INTP(_REPEATS)) as each:
        cgutils.raw_memcpy(code, code.gep(items, [each.index]), base, INTP(size), 1)
    return code.select(is_scalar, code.bitcast(buffer, BYTES), base)


Store = Callable[[BaseContext, ir.IRBuilder, Value, Value], None]  # of a result, at an address


@global_compiler_lock
def elementwise(compiled: CompileResult, loop: Loop, store: Store) -> Loop:
    """Two walks: one that LLVM can vectorise, and one for any steps."""
    builder = Builder(compiled.library, compiled.fndesc.llvm_func_name, compiled.signature)
    code, kinds = builder.code, compiled.signature.args
    sizes = [dtype.itemsize for dtype in loop.dtypes]
    count = builder.dimension(0)
    bases = [builder.argument(k) for k in range(len(sizes))]
    steps = [builder.step(k) for k in range(len(sizes))]

    def walk(bases: list[Value], steps: list[Value], count: Value) -> None:
        with cgutils.for_range(code, count) as each:
            *inputs, output = (builder.element(*pair, each.index) for pair in zip(bases, steps))
            result = builder.call([builder.load(*pair) for pair in zip(kinds, inputs)])
            with builder.context.push_code_library(builder.library):  # a cast may link code
                store(builder.context, code, result, output)

    spreads = [len(kinds) > 1 and isinstance(kind, types.Number | types.Boolean) for kind in kinds]
    is_long, fits, any_scalar = code.icmp_signed(">=", count, INTP(_REPEATS)), [], cgutils.false_bit
    for step, size, spread in zip(steps, sizes, [*spreads, False]):
        scalar = code.and_(is_long, cgutils.is_null(code, step)) if spread else cgutils.false_bit
        fits.append(code.or_(scalar, code.icmp_signed("==", step, INTP(size))))
        any_scalar = code.or_(any_scalar, scalar)
    with code.if_else(functools.reduce(code.and_, fits)) as (contiguous, strided):
        with contiguous:
            starts = [
                _spread_scalar(builder, base, step, size) if spread else base
                for base, step, size, spread in zip(bases, steps, sizes, [*spreads, False])
            ]
            most = code.select(any_scalar, INTP(_REPEATS), count)
            with cgutils.for_range_slice(code, INTP(0), count, most) as (first, _):
                rest = code.sub(count, first)
                walk(
                    [builder.element(*pair, first) for pair in zip(starts, steps)],
                    [INTP(size) for size in sizes],
                    code.select(code.icmp_signed("<", rest, most), rest, most),
                )
        with strided:
            walk(bases, steps, count)
    return builder.finish(loop)


def _core_array(
    builder: Builder, kind: Type, address: Value, shape: list[Value], strides: list[Value]
) -> Value:
    """An operand without core dimensions is a vector of one element, as in Numba."""
    context = builder.context
    array = context.make_array(kind)(context, builder.code)
    itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    context.populate_array(
        array,
        data=builder.code.bitcast(address, array.data.type),
        shape=shape or [INTP(1)],
        strides=strides or [INTP(0)],
        itemsize=INTP(itemsize),
        meminfo=None,
    )
    return array._getvalue()


@global_compiler_lock
def generalised(compiled: CompileResult, loop: Loop, cores: Sequence[Sequence[str]]) -> Loop:
    builder = Builder(compiled.library, compiled.fndesc.llvm_func_name, compiled.signature)
    names = list(dict.fromkeys(itertools.chain(*cores)))
    core_steps = itertools.count(len(cores))
    operands = [
        (
            builder.argument(k),
            builder.step(k),
            [builder.dimension(1 + names.index(name)) for name in core],
            [builder.step(next(core_steps)) for _ in core],
        )
        for k, core in enumerate(cores)
    ]
    with cgutils.for_range(builder.code, builder.dimension(0)) as each:
        values = []
        for kind, (base, step, shape, strides) in zip(compiled.signature.args, operands):
            address = builder.element(base, step, each.index)
            if isinstance(kind, types.Array):
                values.append(_core_array(builder, kind, address, shape, strides))
            else:
                values.append(builder.load(kind, address))
        builder.call(values)
    return builder.finish(loop)


@global_compiler_lock
def wrap_cfunc(cfunc: CFunc, loop: Loop) -> Loop:
    """The cfunc's own entry would print an exception and go on, so its body is called instead."""
    can_fail, serial, _, generators = effects_of(cfunc._library)
    if not can_fail:
        loop = replace(loop, address=cfunc.address, serial=loop.serial or serial)
        return with_draws(loop, generators)
    builder = Builder(cfunc._library, cfunc.native_name.removeprefix("cfunc."), cfunc._sig)
    values = []
    for value, kind in zip(builder.function.args, cfunc._sig.args):
        convert = builder.code.ptrtoint if isinstance(kind, types.Integer) else builder.code.bitcast
        values.append(convert(value, builder.context.get_value_type(kind)))
    builder.call(values)
    return builder.finish(loop)
