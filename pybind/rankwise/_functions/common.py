"""What the composed functions share."""

import functools
from typing import Any, Literal, TypeVar

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import check_out, unsupported
from rankwise._array.elements import refresh_all
from rankwise._core import Array, Context
from rankwise._runtime import filters
from rankwise._runtime.collective import agreeing
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, ArrayT
from rankwise._ufunc.numpy_fallback import operand
from rankwise._ufunc.operands import holds_split as holds_split
from rankwise._ufunc.operands import stack_lists

Value = TypeVar("Value")
Result = TypeVar("Result", bound=ArrayOrScalar)


def context_of(*values: object) -> Context:
    """That of the first Array among them, or else the world."""
    return next((value.ctx for value in values if isinstance(value, Array)), _core.world)


def weak_or_array(value: ArrayLike) -> AnyArray | complex:
    """An array, unless it is a Python number, which must stay weak in promotion."""
    return value if type(value) in (int, float, complex) else operand(value)  # type: ignore[return-value]


def stacked(value: Value) -> Value | AnyArray:
    """One Array for a list that holds some, which NumPy cannot convert. Anything else as it is."""
    refresh_all(value)
    return stack_lists(value)  # type: ignore[no-any-return]


def deliver(
    name: str,
    result: Result,
    out: AnyArray | None,
    casting: Literal["same_kind", "unsafe"] = "same_kind",
) -> Result | AnyArray:
    """`result`, or `out` filled with it. `out` must have its shape."""
    if out is None:
        return result
    check_out(name, out, result.shape)
    _core.assign(out, result.astype(out.dtype, casting=casting, copy=False))
    return out


@replayed
def _warn_from_blocks(found: Array, text: str) -> None:
    if found.local.any():
        filters.warn_alone(text)


def warn_if_any(found: Any, text: str) -> None:
    """As with a floating-point warning, all ranks hear of it only if it is raised or recorded."""
    if not isinstance(found, Array):
        if found.any():
            filters.warn(text)
    elif (action := filters.action_for(text, *filters.users_place())) in filters.urgent_actions():
        warn_if_any(found.any(), text)
    elif action != "ignore":
        _warn_from_blocks(found, text)


@replayed
def _raise_from_blocks(found: Array, kind: type[Exception], text: str) -> None:
    with agreeing(found.ctx, text):
        if found.local.any():
            raise kind(text)


def raise_if_any(found: Any, kind: type[Exception], text: str) -> None:
    """On every rank. It takes one global call, where `any` takes two."""
    if isinstance(found, Array) and found.ctx.size > 1:
        _raise_from_blocks(found, kind, text)
    elif found.any():
        raise kind(text)


def cut(array: ArrayT, axis: int, start: int | None, stop: int | None, step: int = 1) -> ArrayT:
    """The view `start:stop:step` along an axis, which is not negative."""
    return array[(*[slice(None)] * axis, slice(start, stop, step))]  # type: ignore[return-value]


def along(vector: ArrayT, axis: int, ndim: int) -> ArrayT:
    """A view of a vector that lies along `axis` of `ndim` axes."""
    return vector[tuple(slice(None) if k == axis else None for k in range(ndim))]  # type: ignore[return-value]


def squared_magnitude(a: ArrayOrScalar) -> Any:
    return np.square(a.real) + np.square(a.imag) if a.dtype.kind == "c" else np.square(a)


def truth_values(a: AnyArray) -> AnyArray:
    """As bool. A record is true if any part of it is."""
    if not a.dtype.names:
        return a.astype(bool, copy=False)
    fields = [truth_values(a[name]) for name in a.dtype.names]
    wholes: list[Any] = [
        x.any(tuple(range(a.ndim, x.ndim))) if x.ndim > a.ndim else x for x in fields
    ]
    truths: AnyArray = functools.reduce(np.logical_or, wholes)
    return truths


def in_rank_order(a: Array) -> Array:
    """`a`, or a copy if its blocks descend, as `from_local` could not join them again."""
    starts = [offset for offset, count in zip(a.offsets, a.counts) if count]
    return a if starts == sorted(starts) else a.redistribute()


def sortable(a: ArrayT) -> ArrayT:
    """`a`, if the library can order its elements."""
    if a.dtype.char in "gGV":
        raise unsupported(f"ordering elements of dtype {a.dtype}")
    return a
