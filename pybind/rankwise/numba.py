"""Collectives on each rank's own NumPy array, for `@numba.njit` code and for plain Python.

They work on `rankwise.world`, and as every collective they succeed or raise on all ranks together.
A Ufunc can be called from compiled code without this module.
"""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.errors import TypingError
from numba.core.extending import intrinsic, overload
from numba.core.typing import Signature

from rankwise import _core
from rankwise._core import Ufunc
from rankwise._runtime.collective import agreeing, checked_root
from rankwise._types import NumpyArray

__all__ = ["allreduce", "bcast", "rank", "scan", "size"]

_kept: list[object] = []  # what compiled code refers to

# The rank and the size, for compiled code. A forked child is a job of one rank.
_place = np.zeros(2, np.intp)
os.register_at_fork(after_in_child=lambda: _place.put([0, 1], [0, 1]))


def rank() -> int:
    """This process's rank."""
    return _core.world.rank


def size() -> int:
    """The number of ranks."""
    return _core.world.size


def _check(name: str, send: NumpyArray, recv: NumpyArray, written: bool) -> None:
    for array in (send, recv):
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} takes NumPy arrays, not {type(array).__name__}")
    if send.shape != recv.shape:
        raise ValueError(f"{name}: send has shape {send.shape}, but recv has {recv.shape}")
    if written and not recv.flags.writeable:
        raise ValueError(f"{name}: the array to be filled is read-only")


def bcast(array: NumpyArray, root: int = 0) -> None:
    """Fills `array`, which has the same shape and dtype on every rank, with that of `root`."""
    with agreeing(None, f"bcast from rank {root}"):
        root = checked_root("bcast", root, _core.world)
        _check("bcast", array, array, written=_core.world.rank != root)
    rows = array[np.newaxis][: int(_core.world.rank == root)]
    whole = _core.from_local(None, rows, 0, True).gather()
    if _core.world.rank != root:
        array[...] = whole[0]


def _stack(name: str, ufunc: object, send: NumpyArray, recv: NumpyArray) -> _core.Array:
    """The ranks' arrays as the rows of one."""
    step = f"{name} with {getattr(ufunc, '__name__', '')} into {getattr(recv, 'dtype', '')}"
    with agreeing(None, step):
        if not isinstance(ufunc, Ufunc | np.ufunc) and not hasattr(ufunc, "ufunc"):
            raise TypeError(f"{name} takes a ufunc, not {ufunc!r}")
        _check(name, send, recv, written=True)
    return _core.from_local(None, send[np.newaxis], 0, True)


def allreduce(ufunc: Ufunc | np.ufunc, send: NumpyArray, recv: NumpyArray) -> None:
    """Fills `recv` with the reduction, in rank order, of every rank's `send`, element by element.

    The two may be the same array.
    """
    ufunc.reduce(_stack("allreduce", ufunc, send, recv), axis=0, out=recv)


def scan(ufunc: Ufunc | np.ufunc, send: NumpyArray, recv: NumpyArray) -> None:
    """As `allreduce`, but over the ranks from 0 up to and including this one."""
    rows = _stack("scan", ufunc, send, recv)
    totals: Any = _core.empty_like(rows, recv.dtype)
    ufunc.accumulate(rows, axis=0, out=totals)
    recv[...] = totals.local[0]


def _caller(function: Callable[..., None]) -> Callable[..., None]:
    """An intrinsic that takes the GIL and calls `function` with a tuple of arguments."""
    _kept.append(function)

    def generate(
        context: BaseContext, code: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        python = context.get_python_api(code)
        gil = python.gil_ensure()
        context.nrt.incref(code, signature.args[0], args[0])  # boxing takes a reference
        boxed = python.from_native_value(signature.args[0], args[0], context.get_env_manager(code))
        result = cgutils.alloca_once_value(code, python.get_null_object())
        with code.if_then(cgutils.is_not_null(code, boxed)):
            address = context.add_dynamic_addr(code, id(function), info="collective")
            code.store(python.call(code.bitcast(address, python.pyobj), boxed), result)
        python.decref(boxed)
        python.decref(code.load(result))
        python.gil_release(gil)
        with cgutils.if_unlikely(code, cgutils.is_null(code, code.load(result))):
            context.call_conv.return_exc(code)
        return context.get_dummy_value()

    return intrinsic(lambda typing, arguments: (types.none(arguments), generate))


def _read_place(index: int) -> Callable[[], int]:
    """Through an address, which also keeps Numba from caching the code for other ranks to load."""
    _place[:] = rank(), size()

    def generate(
        context: BaseContext, code: ir.IRBuilder, signature: Signature, args: Sequence[ir.Value]
    ) -> ir.Value:
        address = context.add_dynamic_addr(code, _place[index:].ctypes.data, info="rank")
        return code.load(code.bitcast(address, cgutils.intp_t.as_pointer()))

    read = intrinsic(lambda typing: (types.intp(), generate))
    return lambda: read()


def _check_type(name: str, *arrays: types.Type) -> None:
    for array in arrays:
        if not isinstance(array, types.Array):
            raise TypingError(f"{name} takes arrays, not {array}")
        if not isinstance(array.dtype, types.Number | types.Boolean | types.Record):
            raise TypingError(f"{name} does not support dtype {array.dtype}")


@overload(rank)
def _rank() -> Callable[[], int]:
    return _read_place(0)


@overload(size)
def _size() -> Callable[[], int]:
    return _read_place(1)


@overload(bcast)
def _bcast(array, root=0):  # type: ignore[no-untyped-def]
    _check_type("bcast", array)
    call = _caller(bcast)
    return lambda array, root=0: call((array, root))


def _fold(
    function: Callable[..., None], ufunc: types.Type, send: types.Type, recv: types.Type
) -> Callable[..., None]:
    name, key = function.__name__, getattr(ufunc, "typing_key", None)
    given = key if isinstance(key, np.ufunc) else getattr(key, "ufunc", None)
    if given is None or (given.nin, given.nout, given.signature) != (2, 1, None):
        raise TypingError(f"{name} takes a binary ufunc, not {ufunc}")
    _check_type(name, send, recv)
    call = _caller(functools.partial(function, given))
    return lambda ufunc, send, recv: call((send, recv))


@overload(allreduce)
def _allreduce(ufunc, send, recv):  # type: ignore[no-untyped-def]
    return _fold(allreduce, ufunc, send, recv)


@overload(scan)
def _scan(ufunc, send, recv):  # type: ignore[no-untyped-def]
    return _fold(scan, ufunc, send, recv)
