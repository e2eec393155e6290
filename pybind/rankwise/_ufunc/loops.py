"""Loops as Python holds them, and the arguments of `Ufunc` and `Ufunc.add_loop`."""

import ctypes
import functools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dtypes import native, read_signature
from rankwise._core import Context, Ufunc
from rankwise._types import DType, NumpyArray
from rankwise._ufunc import callbacks

_ALGEBRAS = (None, "sequential", "associative", "commutative")  # in the order of rw_algebra


@dataclass(frozen=True, eq=False)
class Loop:
    dtypes: tuple[DType, ...]
    address: int
    data: int = 0
    kept: object = None  # whatever owns the code and the data
    can_fail: bool = False
    serial: bool = False
    pure: bool = False  # known never to enter Python, so it needs no guard
    contiguous: bool = False  # must be handed contiguous operands
    in_order: bool = False  # as RW_LOOP_IN_ORDER
    at_once: bool = False  # as RW_LOOP_AT_ONCE
    inline: Callable[..., Any] | None = None  # emits its scalar function into Numba's code

    def add_to(self, ufunc: Ufunc) -> None:
        flags = self.can_fail, self.serial, self.pure, self.contiguous, self.in_order
        _core.append_loop(
            ufunc, self.dtypes, self.address, self.data, self.kept, *flags, self.at_once
        )

    def text(self, nin: int) -> str:
        codes = "".join(np.dtype(t.str).char if t.kind in "iu" else t.char for t in self.dtypes)
        return f"{codes[:nin]}->{codes[nin:]}"


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawingLoop(Loop):
    """A loop that draws random numbers."""

    fingerprints: Callable[[], list[int]]  # of the states of Numba's two generators; 0 if unused


def refuse_repeated_draws(name: str, ctx: Context, fingerprints: Iterable[list[int]]) -> None:
    mine = np.zeros((1, 2), np.int64)
    for each in fingerprints:
        mine |= each
    for states in _core.from_local(ctx, mine, 0, True).gather().T:
        if len(set(states) - {0}) < np.count_nonzero(states):
            raise ValueError(
                f"{name} draws random numbers, and Numba's generator has the same seed on several "
                "ranks, so their blocks would repeat the same draws. Pass it an array from "
                "rw.random.default_rng(seed), or add the rank to Numba's seed"
            )


def make_ufunc(
    model: Ufunc | np.ufunc,
    loops: Iterable[Loop],
    identity: object = None,
    algebra: str | None = None,
) -> Ufunc:
    """A frozen Ufunc with the name and the arguments of `model`."""
    ufunc = Ufunc(model.__name__, model.nin, model.nout, identity, algebra, model.signature)
    for loop in loops:
        loop.add_to(ufunc)
    ufunc.disable_compile()
    return ufunc


def read_algebra(identity: object, algebra: str | None) -> tuple[NumpyArray | None, int]:
    """The identity as a 0-d array, and the rw_algebra."""
    if algebra not in _ALGEBRAS:
        raise ValueError(f"algebra must be one of {_ALGEBRAS[1:]}, not {algebra!r}")
    if isinstance(identity, str) and identity == "reorderable":  # Numba's word
        identity, algebra = None, algebra or "commutative"
    if identity is None:
        return None, _ALGEBRAS.index(algebra)
    value = np.asarray(identity)
    if value.ndim or value.dtype.kind in "OSU":
        raise ValueError(
            f"an identity is a number, or one element such as np.array((1, 0), dtype), not "
            f"{identity!r}"
        )
    return value.astype(native(value.dtype)), _ALGEBRAS.index(algebra)


def _not_a_loop(pointer: object, signature: object) -> TypeError:
    return TypeError(
        f"add_loop: {pointer!r} has the signature {signature}, but a loop is "
        "void (char **args, intptr_t *dimensions, intptr_t *steps, void *data); "
        "rankwise.vectorize makes one of a scalar function"
    )


def _is_cffi(pointer: object) -> bool:
    return type(pointer).__module__ == "_cffi_backend"


def _cffi_address(pointer: object, function: bool) -> int:
    ffi = sys.modules["_cffi_backend"].FFI()
    kind = ffi.typeof(pointer)
    if function and kind.kind == "function" and (len(kind.args), kind.result.kind) != (4, "void"):
        raise _not_a_loop(pointer, kind.cname)
    if kind.kind not in (("function", "pointer") if function else ("pointer", "array")):
        raise TypeError(f"add_loop: {pointer!r} is not a pointer of the right kind")
    return int(ffi.cast("uintptr_t", pointer))


def _function_address(pointer: Any) -> int:
    if isinstance(pointer, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        if pointer.argtypes is not None and len(pointer.argtypes) != 4:
            raise _not_a_loop(pointer, pointer.argtypes)
        return ctypes.cast(pointer, ctypes.c_void_p).value or 0
    if _is_cffi(pointer):
        return _cffi_address(pointer, function=True)
    if capsule := _core.capsule_address(pointer):
        address, name = capsule
        # Cython and SciPy name a function's capsule by its signature.
        if name and "(" in name and name.count(",") != 3:
            raise _not_a_loop(pointer, name)
        return address
    if isinstance(pointer, ctypes.c_void_p):
        return pointer.value or 0
    if type(pointer) is int:
        return pointer
    raise TypeError(
        "add_loop takes a ctypes or cffi function, a capsule, a Numba cfunc or an address, not "
        f"{type(pointer).__name__}; rankwise.vectorize compiles a Python function"
    )


def _data_address(data: Any) -> int:
    if data is None:
        return 0
    if isinstance(data, np.ndarray):
        if not data.flags.c_contiguous:
            raise ValueError("add_loop: an array given as data= must be contiguous")
        return data.ctypes.data
    if _is_cffi(data):
        return _cffi_address(data, function=False)
    if capsule := _core.capsule_address(data):
        return capsule[0]
    if isinstance(data, ctypes.c_void_p | ctypes._Pointer | ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return ctypes.cast(data, ctypes.c_void_p).value or 0
    if isinstance(data, ctypes._SimpleCData | ctypes.Structure | ctypes.Array):
        return ctypes.addressof(data)
    return operator.index(data)


def read_loop(
    ufunc: Ufunc,
    types: str | Sequence[DTypeLike],
    pointer: Any,
    *,
    data: object = None,
    can_fail: bool = False,
    serial: bool = False,
) -> Loop:
    given = read_signature(types if isinstance(types, str) else tuple(types), ufunc.nin, ufunc.nout)
    if any(dtype is None for dtype in given):
        raise TypeError(f"add_loop needs a dtype for every argument, not {types!r}")
    loop = Loop(
        tuple(map(native, given)), 0, _data_address(data), (pointer, data), can_fail, serial
    )
    loop = replace(loop, at_once=data is not None)  # the program may change it after a call
    if type(pointer).__module__ == "numba.core.ccallback":
        from rankwise._jit.loops import wrap_cfunc

        if len(pointer._sig.args) != 4:
            raise _not_a_loop(pointer, pointer._sig)
        wrapped: Loop = wrap_cfunc(pointer, loop)
        return wrapped
    address = _function_address(pointer)
    if address <= 0:
        raise ValueError(f"add_loop: {address} is not the address of a function")
    loop = replace(loop, address=address)
    callbacks.catch_exceptions()
    if callbacks.is_callback(pointer) or callbacks.is_callback(data):
        entry = callbacks.catching(address)
        address = _function_address(entry)
        return replace(loop, address=address, kept=(loop.kept, entry), can_fail=True)
    return loop


def _add_loop(ufunc: Ufunc, *args: Any, **keywords: Any) -> None:
    loop = read_loop(ufunc, *args, **keywords)
    if isinstance(loop, DrawingLoop) and _core.rank_among_peers() is not None:
        raise ValueError(
            f"{ufunc.__name__}.add_loop: this cfunc draws random numbers, which the ranks may "
            "repeat. Add it to a ufunc from rw.vectorize or rw.guvectorize, which compares their "
            "seeds, or pass it an array from rw.random.default_rng(seed)"
        )
    loop.add_to(ufunc)


def adder(ufunc: Ufunc) -> Callable[..., None]:
    """`ufunc.add_loop`."""
    return functools.partial(_add_loop, ufunc)
