"""NumPy's functions that copy an array's elements to other places, such as roll and repeat."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.creation import asarray, empty, from_local, shape_tuple, zeros
from rankwise._array.dispatch import implements, method, unsupported
from rankwise._array.dtypes import native
from rankwise._array.ranges import arange
from rankwise._core import Array, Context
from rankwise._functions.common import in_rank_order
from rankwise._runtime.collective import sharing_errors
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, ShapeLike


def _shifts_and_axes(shift: Any, axis: Any) -> Iterable[tuple[int, int]]:
    """Time steps roll often, so the usual spellings avoid NumPy's slow broadcasting."""
    if isinstance(shift, int | np.integer) and type(axis) is int:
        return ((int(shift), axis),)
    tuples = type(shift) is type(axis) is tuple and len(shift) == len(axis)
    if tuples and {*map(type, shift + axis)} == {int}:
        return zip(shift, axis)
    pairs = np.broadcast(shift, axis)
    if pairs.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    return [(int(places), operator.index(along)) for places, along in pairs]


@implements(np.roll)
def roll(a: Array, shift: ArrayLike, axis: int | tuple[int, ...] | None = None) -> Array:
    if not isinstance(a, Array) or isinstance(shift, Array):
        raise unsupported("numpy.roll with split shifts")
    if axis is None and a.ndim > 1:
        rolled: Array = roll(a.reshape(-1), shift, 0).reshape(a.shape)
        return rolled
    shifts = [0] * a.ndim
    for places, along in _shifts_and_axes(shift, 0 if axis is None else axis):
        along = normalize_axis_index(along, len(shifts))
        shifts[along] = (shifts[along] + places) % (a.shape[along] or 1)
    return _core.roll(a, shifts)


def _spread(a: Array, counts: tuple[int, ...], whole: bool) -> Array:
    """Repeats each axis `counts[axis]` times: as a whole, or element by element."""
    if min(counts) < 0:
        raise ValueError("negative dimensions are not allowed")
    shape = tuple(map(operator.mul, a.shape, counts))
    if not math.prod(shape):
        return empty(shape, a.dtype, split=a.split, ctx=a.ctx)
    # Each repeated axis becomes two, which the last step joins.
    extents: list[int] = []
    key: list[slice | None] = []
    for axis, (length, count) in enumerate(zip(a.shape, counts)):
        pair = [(length, slice(None)), (count, None)][: 1 + (count > 1)][:: -1 if whole else 1]
        if axis == a.split:
            split = len(extents) + (pair[-1][0] > pair[0][0])
        extents += [extent for extent, _ in pair]
        key += [entry for _, entry in pair]
    spread = empty(extents, a.dtype, split=split, ctx=a.ctx)
    spread[...] = a[tuple(key)]
    result: Array = spread.reshape(shape)
    return result


@implements(np.tile)
def tile(A: Array, reps: ShapeLike) -> Array:
    if isinstance(reps, Array):
        raise unsupported("numpy.tile with split counts")
    counts = tuple(map(operator.index, reps if np.iterable(reps) else (reps,)))
    a = A[(None,) * (len(counts) - A.ndim)]
    if all(count == 1 for count in counts):
        copy: Array = a.copy("K")
        return copy
    return _spread(a, (1,) * (a.ndim - len(counts)) + counts, whole=True)


def _sources(repeats: Array) -> AnyArray:
    """`np.repeat(np.arange(len(repeats)), repeats)`, in balanced blocks."""
    ends = repeats.cumsum()
    marks = zeros(int(ends[-1] if len(ends) else 0) + 1, np.int64, ctx=repeats.ctx)
    # Elements that repeat no times share an end with the one before, and the last write wins.
    marks[ends] = arange(1, len(ends) + 1, ctx=repeats.ctx)
    return np.maximum.accumulate(marks[:-1])


@replayed
def _repeat_blocks(a: Array, repeats: Array) -> Array | None:
    """Repeats each rank's rows where they lie, unless one would get far more than its share."""
    ctx, a = a.ctx, in_rank_order(a)
    if (repeats.counts, repeats.offsets) != (a.counts, a.offsets):
        repeats = repeats.redistribute(counts=a.counts)
    with sharing_errors(ctx):
        own = repeats.local.sum(dtype=float, keepdims=True)  # a float does not wrap
    rows = from_local(own, ctx=ctx).gather()
    if rows.max() > 2 * rows.mean():
        return None
    with sharing_errors(ctx):
        block = np.repeat(a.local, repeats.local, a.split)
    return from_local(block, False, split=a.split, ctx=ctx).redistribute()


@method
@implements(np.repeat)
def repeat(a: Array, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeats each element, like `ndarray.repeat`. `repeats` may be split."""
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    if not isinstance(repeats, Array | np.ndarray):
        repeats = np.asarray(adapt(repeats), np.int64)
    repeats = repeats.astype(np.int64, casting="safe", copy=False)
    if repeats.ndim > 1 or (repeats.size != 1 and repeats.size != a.shape[axis]):
        raise ValueError(
            f"operands could not be broadcast together with shape ({a.shape[axis]},) "
            f"{repeats.shape}"
        )
    if repeats.size == 1:
        counts = tuple(repeats.item() if i == axis else 1 for i in range(a.ndim))
        return _spread(a, counts, whole=False)
    if repeats.min(initial=0) < 0:
        raise ValueError("repeats may not contain negative values.")
    if axis == a.split:
        repeats = asarray(repeats, ctx=a.ctx)
        if (result := _repeat_blocks(a, repeats)) is not None:
            return result
    if isinstance(repeats, Array):
        sources = _sources(repeats)
    else:
        sources = np.repeat(np.arange(len(repeats)), repeats)
    repeated: Array = _core.take(a, sources, axis, "raise")
    return repeated


@implements(np.diag)
def diag(v: Array, k: int = 0) -> Array:
    if v.ndim == 2:
        return v.diagonal(k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    result: Array = zeros((len(v) + abs(k),) * 2, v.dtype, ctx=v.ctx)
    side = len(result)
    result.ravel()[k if k >= 0 else -k * side :: side + 1][: len(v)] = v
    return result


@implements(np.diagflat)
def diagflat(v: Array, k: int = 0) -> Array:
    return diag(v.reshape(-1), k)


def cycled(flat: AnyArray, count: int, ctx: Context) -> AnyArray:
    """The first `count` elements of a vector that is repeated for ever, or its only one."""
    if flat.size == 1 or flat.size >= count:
        return flat[:count]
    wrapped: Array = _core.take(flat, arange(count, ctx=ctx), 0, "wrap")
    return wrapped


@implements(np.resize)
def resize(a: Array, new_shape: ShapeLike) -> AnyArray:
    shape = shape_tuple(new_shape)
    size = math.prod(shape) if min(shape, default=0) >= 0 else -1
    result: Any = np.zeros_like(a, native(a.dtype) if a.size and size else None, shape=size)
    if a.size:
        result[...] = cycled(a.ravel(), result.size, a.ctx)
    resized: AnyArray = result.reshape(shape)
    return resized
