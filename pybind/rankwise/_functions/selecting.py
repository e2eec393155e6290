"""NumPy's functions that read through masks and index arrays."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array import indexing
from rankwise._array.creation import asarray
from rankwise._array.dispatch import implements, method
from rankwise._array.order import arranged
from rankwise._array.ranges import arange
from rankwise._core import Array
from rankwise._functions.common import along, cut
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand


@method
def take(
    self: Array,
    indices: ArrayLike,
    axis: int | None = None,
    out: AnyArray | None = None,
    mode: str = "raise",
) -> ArrayOrScalar:
    """The elements at `indices`, which may be split, like `ndarray.take`."""
    taken: ArrayOrScalar = indexing.take(self, indices, axis, out, mode)
    return taken


@implements(np.compress)
def _compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: AnyArray | None = None
) -> Any:
    condition, a = operand(condition), np.atleast_1d(operand(a))
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    if not isinstance(a, Array) or len(condition) > a.shape[axis]:
        return indexing.take(a, np.flatnonzero(condition), axis, out)
    key = (*[slice(None)] * axis, condition.astype(bool, copy=False))
    result = cut(a, axis, 0, len(condition))[key]
    return indexing.deliver_taken(
        "compress", result if out is not None else arranged(result, "C"), out
    )


@method
def compress(
    self: Array, condition: ArrayLike, axis: int | None = None, out: AnyArray | None = None
) -> AnyArray:
    """The slices along an axis where `condition` is true, like `ndarray.compress`."""
    kept: AnyArray = _compress(condition, self, axis, out)
    return kept


@implements(np.extract)
def extract(condition: ArrayLike, arr: ArrayLike) -> AnyArray:
    kept: AnyArray = _compress(np.ravel(condition), arr)
    return kept


@replayed
def _own_rows(model: Array) -> Array:
    """The indices along the split axis, each on the rank that has its row."""
    rows = _core.empty_beside(model, model.shape[model.split], np.dtype(np.int64), 0)
    rows.local[...] = model.offsets[model.ctx.rank] + np.arange(len(rows.local))
    return rows


def key_along_axis(arr: Array, indices: AnyArray, axis: int) -> tuple[AnyArray, ...]:
    """The key that takes `indices` along `axis`, and every element along the others."""
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis = normalize_axis_index(axis, arr.ndim)
    if not isinstance(indices, Array):
        indices = asarray(indices, split=arr.split, ctx=arr.ctx)

    def every(k: int) -> AnyArray:
        if k != indices.split:
            return along(np.arange(arr.shape[k]), k, arr.ndim)
        line = arange(arr.shape[k], ctx=arr.ctx)
        if len(line) == indices.shape[k] and line.offsets != indices.offsets:
            line = _own_rows(indices)
        return along(line, k, arr.ndim)

    return tuple(indices if k == axis else every(k) for k in range(arr.ndim))


@implements(np.take_along_axis)
def take_along_axis(arr: AnyArray, indices: AnyArray, axis: int | None = -1) -> AnyArray:
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    if not isinstance(arr, Array):
        arr = asarray(arr, split=min(indices.split, arr.ndim - 1), ctx=indices.ctx)  # type: ignore[union-attr]
    taken: AnyArray = arr[key_along_axis(arr, indices, axis)]
    return taken
