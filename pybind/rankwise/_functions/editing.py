"""NumPy's functions that add or drop chosen elements."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array.creation import asarray, empty_as, ones
from rankwise._array.dispatch import implements, unsupported
from rankwise._array.order import arranged
from rankwise._core import Array, Context
from rankwise._functions.common import context_of, cut, truth_values
from rankwise._types import AnyArray, ArrayLike
from rankwise._ufunc.numpy_fallback import operand


def _with_axis(arr: ArrayLike, axis: int | None, ctx: Context) -> tuple[Array, int]:
    array = asarray(np.ravel(arr) if axis is None else arr, ctx=ctx)
    return array, normalize_axis_index(axis or 0, array.ndim)


def _as_index(obj: ArrayLike) -> AnyArray:
    """An empty list counts as integers."""
    index = operand(obj)
    return index.astype(np.intp) if not index.size and not hasattr(obj, "dtype") else index


def _spliced(array: Array, axis: int, start: int, stop: int, count: int) -> Array:
    """A copy that has `count` undefined rows in place of those from `start` to `stop`."""
    change = count - (stop - start)
    result = empty_as(array, [n + change * (k == axis) for k, n in enumerate(array.shape)])
    cut(result, axis, 0, start)[...] = cut(array, axis, 0, start)
    cut(result, axis, start + count, None)[...] = cut(array, axis, stop, None)
    return result


def _all_rows(array: AnyArray, axis: int, index: AnyArray | slice) -> AnyArray:
    """A true mask for an axis, to be edited through `index`.

    It is split if that is, or if the axis is split and long. A NumPy mask needs no global call.
    """
    is_long = array.shape[axis] > _core.MOST_UNSHARED_INDICES
    if isinstance(index, Array) or (isinstance(array, Array) and array.split == axis and is_long):
        return ones(array.shape[axis], bool, ctx=context_of(array, index))
    return np.ones(array.shape[axis], bool)


@implements(np.insert)
def insert(
    arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None
) -> Array:
    array, axis = _with_axis(arr, axis, context_of(arr, obj, values))
    length = array.shape[axis]
    index = np.arange(*obj.indices(length)) if isinstance(obj, slice) else _as_index(obj)
    if index.ndim > 1:
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    places = np.flatnonzero(index) if index.dtype == bool else np.ravel(index)
    if places.dtype.kind not in "iu":
        raise TypeError(f"insert: indices must be integers, not {places.dtype}")
    if ((places < -length) | (places > length)).any():
        raise IndexError(f"insert: an index is out of bounds for axis {axis} with size {length}")
    places = places.astype(np.intp) + length * (places < 0)
    values = values if isinstance(values, Array) else np.asarray(values, array.dtype)
    if places.size == 1:
        # All of the values go in at the one place.
        values = values[(*[None] * (array.ndim - values.ndim), ...)]
        values = np.moveaxis(values, 0, axis) if index.ndim == 0 else values  # type: ignore[type-var]
        start, count = int(places[0]), values.shape[axis]
        result = _spliced(array, axis, start, start, count)
        cut(result, axis, start, start + count)[...] = values
        return result
    places = places + np.argsort(np.argsort(places, kind="stable"))
    shape = [n + places.size * (k == axis) for k, n in enumerate(array.shape)]
    result = empty_as(array, shape)
    old, before = _all_rows(result, axis, places), [slice(None)] * axis
    old[places] = False
    result[(*before, places)], result[(*before, old)] = values, array
    return result


@implements(np.delete)
def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None) -> AnyArray:
    arr = np.atleast_1d(operand(arr))
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    axis = normalize_axis_index(axis, arr.ndim)
    length = arr.shape[axis]
    obj = obj if isinstance(obj, slice) else _as_index(obj)
    if not isinstance(obj, slice) and obj.dtype == bool and obj.shape != (length,):
        raise ValueError(f"delete: a mask must be a vector of length {length}, not {obj.shape}")
    one_row = isinstance(obj, np.ndarray) and obj.size == 1 and obj.dtype.kind in "iu"
    if one_row and isinstance(arr, Array) and -length <= (row := np.asarray(obj).item()) < length:
        return _spliced(arr, axis, row % length, row % length + 1, 0)
    keep = _all_rows(arr, axis, obj)
    keep[obj] = False
    if not isinstance(arr, Array):
        return np.compress(keep, arr, axis)
    result = arr[(*[slice(None)] * axis, keep)]
    # NumPy indexes too, unless it can copy slices into a new array.
    by_slices = isinstance(obj, slice) or (obj.size == 1 and obj.dtype != bool)
    return arranged(result, "A", arr) if by_slices else result


@implements(np.trim_zeros)
def trim_zeros(
    filt: Array, trim: Literal["f", "b", "fb", "bf"] = "fb", axis: int | Sequence[int] | None = None
) -> Array:
    if filt.ndim > 1:
        raise unsupported("numpy.trim_zeros of more than one axis")
    np.trim_zeros(np.ones(1), trim, *[axis] * (axis is not None))  # checks them
    kept = truth_values(filt)
    if not kept.any():
        return filt[:0]
    start = int(kept.argmax()) if "f" in trim.lower() else 0
    return cut(filt, 0, start, len(filt) - int(kept[::-1].argmax() if "b" in trim.lower() else 0))
