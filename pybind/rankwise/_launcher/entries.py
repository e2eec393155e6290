"""What becomes of each function of `_core` when the controller calls it.

One that is not named here is replayed if an argument is split. Calls of ufuncs and indexing are
caught in C. Whatever slips through and reaches split data raises, in `rwpy_enter`.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._core import Array, Context, Ufunc
from rankwise._launcher.packing import LARGE_BYTES
from rankwise._runtime.collective import from_all_ranks, sharing_errors
from rankwise._runtime.replay import (
    BROADCASTS,
    DISPATCHES,
    WITHOUT_ARRAYS,
    OnRankZero,
    replayed,
    replayed_without_arrays,
)
from rankwise._types import AnyArray, NumpyArray

# These read or keep what only rank 0 needs, or are the replay's own.
_LOCAL = """
    data_id element_differs follower_number forget_followers protection sharers version_of
    watch whole_offset whole_strides _Column.block _Column.layout intercept_import name_of
    outside_replay remember holds_masks_or_objects
"""
_TRAITS = {
    **dict.fromkeys(("allocate", "arange", "column", "load", "random_start"), WITHOUT_ARRAYS),
    **dict.fromkeys(("redistribute", "set_split_from", "sync"), WITHOUT_ARRAYS),
    **dict.fromkeys(("assign", "where"), BROADCASTS),
    **dict.fromkeys(("Ufunc.accumulate", "Ufunc.outer", "Ufunc.reduce"), DISPATCHES),
}
# These only lead to Python, which makes further calls.
_FORWARDING = "Array.__array_ufunc__ Ufunc.add_loop Ufunc.at Ufunc.reduceat Ufunc.find_loop"
# There is no other rank to compare notes with.
_NEEDLESS = "agree catch_up expect_same expect_same_arguments world_period"
_REFUSED = {
    "bcast": "rw.bcast",
    "from_blockcyclic": "rw.from_blockcyclic",
    "from_local": "rw.from_local",
    "mpi_block": "rw.mpi_datatype",
    "scatter": "rw.scatter",
    "to_blockcyclic": "rw.to_blockcyclic",
    "_Column.join": "rw.from_local",
}


def _needless(function: Callable[..., object], /, *args: object) -> object:
    return None if _core.controls() else function(*args)


def _refused(name: str, function: Callable[..., object], /, *args: object) -> object:
    _core.refuse_on_controller(name)
    return function(*args)


def _gather(function: Callable[..., object], array: object, /, *root: int) -> object:
    return function(array, *(root or ((0,) if _core.controls() else ())))


def _gather_limit(function: Callable[[Context], int], ctx: Context, /) -> int:
    """The program may have set it, on rank 0 alone."""
    with sharing_errors(ctx):
        limit = function(ctx)
    return int(from_all_ranks(ctx, limit)[0])


@replayed_without_arrays
def _scatter(
    ctx: Context | None, whole: OnRankZero[NumpyArray], split: SupportsIndex, counts: Any = None
) -> Any:
    return _core.scatter(ctx, whole.value, 0, split, counts)


def _redistribute(
    function: Callable[..., object], ctx: Context | None, array: AnyArray, /, *layout: Any
) -> object:
    if _core.controls() and isinstance(array, np.ndarray) and array.nbytes >= LARGE_BYTES:
        return _scatter(ctx, OnRankZero(array), *layout)
    return function(ctx, array, *layout)


# Each takes the replayed function first.
_INSTEAD: dict[str, Callable[..., object]] = {
    **dict.fromkeys(_NEEDLESS.split(), _needless),
    **{name: functools.partial(_refused, public) for name, public in _REFUSED.items()},
    "gather": _gather,
    "gather_limit": _gather_limit,
    "redistribute": _redistribute,
    "_Column.gather": _gather,
}

functions = types.SimpleNamespace()  # where a worker finds each by its name


def _replacement(name: str, function: Any) -> Any:
    key = name.replace(".", "_")
    made = replayed(function, _TRAITS.get(name, 0), f"{__name__}:functions.{key}")
    setattr(functions, key, made)
    if name not in _INSTEAD:
        return made
    instead = functools.partial(_INSTEAD[name], made)

    @functools.wraps(function)
    def call(*args: object) -> object:
        return instead(*args)

    return call


def install() -> None:
    """On every rank, before the replay starts."""
    left = {*_LOCAL.split(), *_FORWARDING.split()}
    for name, function in list(vars(_core).items()):
        if isinstance(function, types.BuiltinFunctionType) and name not in left:
            setattr(_core, name, _replacement(name, function))
    for kind in (Array, Ufunc, _core._Column):
        for name, method in list(vars(kind).items()):
            whole = f"{kind.__name__}.{name}"
            if isinstance(method, types.MethodDescriptorType) and whole not in left:
                _core.set_attribute(kind, name, _replacement(whole, method))
