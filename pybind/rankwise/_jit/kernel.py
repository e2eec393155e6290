"""A user's Python function, and compiling it for some dtypes."""

import functools
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, sigutils, types
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import as_dtype, from_dtype

from rankwise._jit import loops
from rankwise._jit.loops import Type, Value
from rankwise._types import DType
from rankwise._ufunc.loops import Loop

_OPTIONS = ("cache", "fastmath", "boundscheck", "locals")
_SCALARS = (types.Number, types.Boolean, types.NPDatetime, types.NPTimedelta)
_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def numba_type(name: str, dtype: DType) -> Type:
    try:
        if dtype != _HALF and dtype.char not in "gG":
            return from_dtype(dtype)
    except (NotImplementedError, numba.core.errors.NumbaError):
        pass
    raise TypeError(f"{name}: Numba cannot compile for dtype {dtype}")


def _read_options(options: dict[str, object]) -> dict[str, object]:
    options = dict(options)
    # Every kernel is compiled in nopython mode, and runs on the library's threads.
    harmless = {"target": ("cpu", "parallel"), "nopython": (True,), "forceobj": (False,)}
    for key, value in options.copy().items():
        if value in harmless.get(key, ()):
            del options[key]
        elif key not in _OPTIONS:
            raise TypeError(f"{key}={value!r} is not supported; the options are {_OPTIONS}")
    return options


def _fields(dtype: DType, offset: int = 0) -> Iterator[tuple[DType, int]]:
    """The scalars in a dtype, in order, with their offsets."""
    if dtype.subdtype:
        for index in range(dtype.itemsize // dtype.base.itemsize):
            yield from _fields(dtype.base, offset + index * dtype.base.itemsize)
    elif dtype.names and dtype.fields:
        for name in dtype.names:
            yield from _fields(dtype.fields[name][0], offset + dtype.fields[name][1])
    else:
        yield dtype, offset


def _scalars(kind: Type, path: tuple[int, ...] = ()) -> Iterator[tuple[Type, tuple[int, ...]]]:
    """The same for nested tuples, with the indices that lead to each."""
    if isinstance(kind, types.BaseTuple):
        for index, member in enumerate(kind):
            yield from _scalars(member, (*path, index))
    else:
        yield kind, path


def _store(
    kind: Type,
    dtype: DType,
    context: BaseContext,
    code: ir.IRBuilder,
    result: Value,
    address: Value,
) -> None:
    """A tuple fills the fields of a record."""
    is_tuple = isinstance(kind, types.BaseTuple)
    places = list(_fields(dtype)) if is_tuple else [(dtype, 0)]
    if is_tuple and sum(field.itemsize for field, _ in places) < dtype.itemsize:
        cgutils.memset(code, address, loops.INTP(dtype.itemsize), 0)
    for (source, path), (field, offset) in zip(_scalars(kind), places):
        target = from_dtype(field)
        value = code.extract_value(result, list(path)) if path else result
        pointer = code.gep(address, [loops.INTP(offset)])
        pointer = code.bitcast(pointer, context.get_data_type(target).as_pointer())
        value = value if source == target else context.cast(code, value, source, target)
        context.pack_value(code, target, value, pointer, align=1 if dtype.names else None)


def _inline(
    compiled: CompileResult, context: BaseContext, code: ir.IRBuilder, values: Sequence[Value]
) -> Value:
    context.add_linking_libs([compiled.library])
    result = context.call_internal(code, compiled.fndesc, compiled.signature, values)
    kind = compiled.signature.return_type
    return context.cast(code, result, kind, types.unliteral(kind))


def _njit(function: Callable[..., object], options: dict[str, object]) -> Dispatcher:
    """A dispatcher has one result type for each list of arguments, so each loop gets its own."""
    return numba.njit(
        error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )(function)


def _compile(
    dispatcher: Dispatcher, arguments: tuple[Type, ...], result: Type | None = None
) -> CompileResult:
    dispatcher.compile(arguments if result is None else result(*arguments))
    return dispatcher.overloads[arguments]


class Kernel:
    def __init__(
        self, function: Callable[..., object], core: str | None, options: dict[str, object]
    ):
        self.function = getattr(function, "py_func", function)
        if not inspect.isfunction(self.function):
            raise TypeError(f"a kernel is a Python function, not {type(function).__name__}")
        self.name = self.function.__name__
        self.options = _read_options(options)
        parameters = inspect.signature(self.function).parameters.values()
        if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters):
            raise TypeError(f"{self.name}: a kernel takes a fixed list of positional arguments")
        self.nin, self.nout, self.cores = len(parameters), 1, None
        if core is not None:
            self.cores = [re.findall(r"\w+", each) for each in re.findall(r"\((.*?)\)", core)]
            self.nin = core.partition("->")[0].count("(")
            self.nout = len(self.cores) - self.nin
            if len(self.cores) != len(parameters):
                raise TypeError(
                    f"{self.name} takes {len(parameters)} arguments, but {core} has "
                    f"{len(self.cores)} inputs and outputs"
                )

    def _on_copies(self, arguments: tuple[Type, ...]) -> CompileResult:
        """For a kernel that writes to its inputs, which may be read-only, shared or fetched."""
        names = [f"a{k}" for k in range(len(arguments))]
        passed = [
            f"{name}.copy()" if k < self.nin and isinstance(kind, types.Array) else name
            for k, (name, kind) in enumerate(zip(names, arguments))
        ]
        scope = {"kernel": _njit(self.function, self.options), "__name__": "rankwise"}
        wrapper = eval(f"lambda {', '.join(names)}: kernel({', '.join(passed)})", scope)
        return _compile(_njit(wrapper, {}), arguments)

    def _result_dtype(self, kind: Type, inputs: tuple[DType, ...], wanted: DType | None) -> DType:
        if isinstance(kind, types.BaseTuple):
            count = len(list(_scalars(kind)))
            for dtype in inputs if wanted is None else (wanted,):
                if dtype.names and len(list(_fields(dtype))) == count:
                    return dtype
        elif isinstance(kind, types.Record):
            for dtype in (*inputs, as_dtype(kind)) if wanted is None else (wanted,):
                if dtype.names and from_dtype(dtype) == kind:
                    return dtype
        elif isinstance(kind, _SCALARS) and (wanted is None or not wanted.names):
            return np.dtype(as_dtype(types.unliteral(kind)).str)
        raise TypeError(
            f"{self.name}: the kernel returns {kind}, but must return a number, a record, or a "
            "tuple of the fields of the output's record dtype, which by default is an input's"
        )

    def _elementwise(self, inputs: tuple[DType, ...], wanted: DType | None) -> Loop:
        result = None if wanted is None or wanted.names else numba_type(self.name, wanted)
        arguments = tuple(numba_type(self.name, dtype) for dtype in inputs)
        compiled = _compile(_njit(self.function, self.options), arguments, result)
        kind = compiled.signature.return_type
        output = self._result_dtype(kind, inputs, wanted)
        inline = None if output.names else functools.partial(_inline, compiled)
        loop = Loop((*inputs, output), 0, kept=compiled, pure=True, in_order=True, inline=inline)
        return loops.elementwise(compiled, loop, functools.partial(_store, kind, output))

    def _generalised(self, dtypes: Sequence[DType], as_arrays: Sequence[bool]) -> Loop:
        assert self.cores is not None
        arguments = []
        for k, (dtype, core, as_array) in enumerate(zip(dtypes, self.cores, as_arrays)):
            kind = numba_type(self.name, dtype)
            array = types.Array(kind, len(core) or 1, "A", readonly=k < self.nin)
            arguments.append(array if core or as_array else kind)
        compiled = None
        with suppress(numba.core.errors.NumbaError):  # any other fault comes up again
            compiled = _compile(_njit(self.function, self.options), tuple(arguments))
        compiled = compiled or self._on_copies(tuple(arguments))
        if compiled.signature.return_type != types.none:
            raise TypeError(f"{self.name}: the kernel must fill its outputs, and return nothing")
        loop = Loop(tuple(dtypes), 0, kept=compiled, pure=True)
        return loops.generalised(compiled, loop, self.cores)

    def compile(self, inputs: tuple[DType, ...], outputs: tuple[DType | None, ...]) -> Loop:
        """The loop for a call. Numba has no float16, so that is computed in float32."""
        inputs = tuple(_SINGLE if dtype == _HALF else dtype for dtype in inputs)
        if self.cores is None:
            return self._elementwise(inputs, outputs[0])
        known = [dtype for dtype in outputs if dtype is not None]
        if len(known) != self.nout:
            raise TypeError(
                f"{self.name}: give out= or dtype=, since guvectorize had no signatures to tell "
                "the dtypes of the outputs"
            )
        return self._generalised((*inputs, *known), [False] * self.nin + [True] * self.nout)

    def compile_signature(self, signature: object) -> Loop:
        """The loop for one of Numba's signatures."""
        arguments, result = sigutils.normalize_signature(signature)
        count = self.nin if self.cores is None else len(self.cores)
        if len(arguments) != count:
            raise TypeError(
                f"{self.name} takes {count} arguments, unlike the signature {signature}"
            )
        as_arrays = [isinstance(kind, types.Array) for kind in arguments]
        for k, (kind, core) in enumerate(zip(arguments, self.cores or [[]] * count)):
            allowed = {len(core)} if core or not self.cores else {1} if k >= self.nin else {0, 1}
            if (kind.ndim if as_arrays[k] else 0) not in allowed:
                raise TypeError(
                    f"{self.name}: argument {k} of the signature {signature} must have "
                    f"{max(allowed)} dimensions"
                )
        dtypes = tuple(as_dtype(k.dtype if a else k) for k, a in zip(arguments, as_arrays))
        if self.cores is None:
            return self._elementwise(dtypes, None if result is None else as_dtype(result))
        return self._generalised(dtypes, as_arrays)
