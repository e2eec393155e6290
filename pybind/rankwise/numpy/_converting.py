"""NumPy's functions that make arrays of other data, and that NumPy would not dispatch."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

import rankwise
from rankwise._array.elements import refresh_all
from rankwise._array.order import arranged
from rankwise._core import Array, with_shortcut
from rankwise._functions.common import holds_split, stacked
from rankwise._types import AnyArray, ArrayLike
from rankwise.numpy._small import Order, SmallArray, TakeMode, plain, wrap_array, wrap_result


@with_shortcut
def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    **options: Any,
) -> AnyArray:
    """Like `numpy.array`. A split array stays split, and a large new one is split."""
    refresh_all(object)
    # A list of arrays may be ragged as Python objects, which are never split.
    of_objects = isinstance(object, list | tuple) and dtype is not None and np.dtype(dtype) == "O"
    if of_objects or not holds_split(object):
        source = plain(object) if isinstance(object, SmallArray) else object
        result = np.array(source, dtype, copy=copy, ndmin=ndmin, **options)
        if result is source:
            return object  # type: ignore[return-value]  # an array, since NumPy returned it
        # What is not a copy may share the memory of a buffer or of another library's array.
        return wrap_array(result, split=bool(copy) or isinstance(object, list | tuple | range))
    np.array(0, **options)  # checks them
    split: Any = stacked(object)
    dtype = split.dtype if dtype is None else dtype
    split = arranged(split, options.get("order"))
    split = split.astype(dtype, copy=bool(copy) and split is object)
    if copy is False and split is not object:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    padded: Array = split[(None,) * (ndmin - split.ndim)] if ndmin > split.ndim else split
    return padded


@with_shortcut
def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: Literal["cpu"] | None = None,
    copy: bool | None = None,
    **options: Any,
) -> AnyArray:
    """Like `numpy.asarray`. An array of the right dtype, split or not, is returned as it is."""
    np.empty(0, device=device)
    return array(a, dtype, copy=copy, order=order or "K", **options)


@with_shortcut
def asanyarray(
    a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None, **options: Any
) -> AnyArray:
    """Like `numpy.asanyarray`."""
    return asarray(a, dtype, order, subok=True, **options)


@with_shortcut
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, **options: Any) -> AnyArray:
    """Like `numpy.ascontiguousarray`."""
    return asarray(a, dtype, "C", ndmin=1, **options)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, **options: Any) -> AnyArray:
    """Like `numpy.asfortranarray`."""
    return asarray(a, dtype, "F", ndmin=1, **options)


def require(
    a: ArrayLike, dtype: DTypeLike | None = None, requirements: Any = None, **options: Any
) -> AnyArray:
    """Like `numpy.require`, for split arrays. One that meets the requirements is not copied."""
    wanted = [name.upper() for name in requirements or ()]
    np.require(np.empty(0), dtype, wanted, **options)  # checks them
    letters = {name[0] for name in wanted} - {"E"}
    result = asarray(a, dtype, "F" if "F" in letters else "C" if "C" in letters else None)
    if all(result.flags[letter] for letter in letters):
        return result
    return result.copy("F" if "F" in letters else "C" if "C" in letters else "A")


def asarray_chkfinite(
    a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None
) -> AnyArray:
    """Like `numpy.asarray_chkfinite`, for split arrays."""
    result = asarray(a, dtype, order)
    if result.dtype.kind in "fc" and not np.isfinite(result).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


def _reading_whole(function: Callable[..., object]) -> Callable[..., Any]:
    """Every rank reads all of the data, and keeps its block if there is much."""

    @functools.wraps(function)
    def read(*args: object, **keywords: object) -> Any:
        return wrap_result(function(*args, **keywords))

    return read


fromiter = _reading_whole(np.fromiter)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> AnyArray:
    """Like `numpy.repeat`, which does not itself dispatch on split counts."""
    if isinstance(repeats, Array) and not isinstance(a, Array):
        a = rankwise.asarray(np.atleast_1d(plain(a)), ctx=repeats.ctx)
    return np.repeat(a, repeats, axis)  # type: ignore[arg-type]


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: AnyArray | None = None,
    mode: TakeMode = "raise",
) -> Any:
    """Like `numpy.take`, which does not itself dispatch on split indices."""
    if isinstance(indices, Array):
        return rankwise.take(plain(a), indices, axis, plain(out), mode)
    return np.take(a, indices, axis, out, mode)  # type: ignore[arg-type]
