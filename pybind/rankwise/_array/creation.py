"""Making arrays from NumPy's, or filled with one value. A 0-d result is a NumPy array."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import adapt, shared_view
from rankwise._array.columns import as_column, from_block, is_text, wants_column
from rankwise._array.order import axes_by_stride, axes_in_order, restored
from rankwise._core import Array, Context
from rankwise._runtime.collective import sharing_errors
from rankwise._types import ArrayLike, NumpyArray, Shape, ShapeLike


def shape_tuple(shape: Any) -> Shape:
    return tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))


def _leads_with_components(shape: Sequence[int]) -> bool:
    """A cell has at most one for itself and each neighbour. More are likelier a stack of images."""
    return len(shape) > 2 and shape[0] <= (9 if len(shape) == 3 else 27) and min(shape[1:]) > 27


def long_axis(shape: Sequence[int]) -> int:
    """Where to split when the user has not said: the first axis that is not comparatively short.

    So the coordinates of many points are split by point, whether they are (n, 3) or (3, n). A
    field of several components is split in space, where a step needs all of them in each cell.
    """
    first = int(_leads_with_components(shape))
    return next((axis for axis in range(first, len(shape)) if 16 * shape[axis] >= max(shape)), 0)


def _split_in_order(whole: NumpyArray, split: SupportsIndex, ctx: Context | None) -> Array:
    """Keeps the order of the axes in memory, unless some repeat their elements."""
    axes = [] if whole.flags.c_contiguous else axes_by_stride(whole.strides)
    if (
        axes == sorted(axes)
        or 0 in whole.strides
        or not -whole.ndim <= operator.index(split) < whole.ndim
    ):
        result: Array = _core.redistribute(ctx, whole, split)
        return result
    place = axes.index(operator.index(split) % whole.ndim)
    ordered: Array = _core.redistribute(ctx, whole.transpose(axes), place)
    return restored(ordered, axes)


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    split: SupportsIndex | None = None,
    ctx: Context | None = None,
) -> Array:
    """Splits an array that every rank has, on axis 0 by default. Each rank copies its block.

    An Array is returned as it is, unless `dtype` or `split` ask for a change. A vector of
    `StringDType` gives a `rankwise.strings.StringArray`.
    """
    a = adapt(a)
    if wants_column(a, dtype):
        return cast(Array, as_column(a, dtype, split, ctx))
    if isinstance(a, Array):
        if ctx not in (None, a.ctx):
            raise ValueError("asarray: the array belongs to another context; gather() it first")
        result = a if split in (None, a.split, a.split - a.ndim) else a.redistribute(split)
    else:
        # An array is cast once it is split; other values are parsed straight to the dtype.
        whole = a if isinstance(a, np.ndarray) and not a.dtype.hasobject else np.asarray(a, dtype)
        result = _split_in_order(whole, 0 if split is None else split, ctx)
    return result if dtype is None else result.astype(dtype, copy=False)


def _checked_block(block: ArrayLike, copy: bool) -> NumpyArray:
    if copy:
        return cast(NumpyArray, np.asanyarray(adapt(block)))
    view = shared_view(block)
    if view is None or is_text(view) or not view.flags.aligned:
        raise ValueError(
            "from_local: copy=False needs an array in host memory, of a fixed width and aligned"
        )
    return view


def from_local(
    block: ArrayLike, copy: bool = True, *, split: SupportsIndex = 0, ctx: Context | None = None
) -> Array:
    """Joins one block from each rank, in rank order, along `split`.

    With `copy=False` the result shares the blocks' memory. A bad block raises on every rank.
    """
    with sharing_errors(ctx):
        checked = _checked_block(block, copy)
    if is_text(checked):
        return cast(Array, from_block(checked, split, ctx))
    return _core.from_local(ctx, checked, split, copy)


def _allocate(
    shape: ShapeLike,
    dtype: DTypeLike | None,
    split: SupportsIndex,
    ctx: Context | None,
    zeroed: bool,
) -> Array:
    dtype = np.dtype(dtype)
    if dtype.kind in "SU" and dtype.itemsize == 0:
        dtype = np.dtype((dtype, 1))
    return _core.allocate(ctx, shape, dtype, split, zeroed)


def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = float,
    *,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Like `numpy.empty`, split on the axis `split`."""
    return _allocate(shape, dtype, split, ctx, zeroed=False)


def empty_as(model: Array, shape: Sequence[int]) -> Array:
    """With the dtype and split axis of `model`, and in Fortran order if that is."""
    axes = axes_in_order(model, "A")
    lengths = [shape[axis] for axis in axes]
    return restored(empty(lengths, model.dtype, split=axes.index(model.split), ctx=model.ctx), axes)


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = float,
    *,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Like `numpy.zeros`, split on the axis `split`."""
    return _allocate(shape, dtype, split, ctx, zeroed=True)


def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = float,
    *,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Like `numpy.ones`, split on the axis `split`."""
    return full(shape, 1, np.dtype(dtype), split=split, ctx=ctx)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Like `numpy.full`, split on the axis `split`. The value may be an array that broadcasts."""
    fill_value = adapt(fill_value)
    if isinstance(fill_value, Array):
        ctx = ctx or fill_value.ctx
    elif not isinstance(fill_value, np.ndarray):
        fill_value = np.full(np.shape(fill_value), fill_value, dtype)
    result = empty(shape, fill_value.dtype if dtype is None else dtype, split=split, ctx=ctx)
    _core.assign(result, fill_value)
    return result
