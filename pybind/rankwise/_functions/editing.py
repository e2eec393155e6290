"""NumPy's functions that add, drop or overwrite chosen elements, and that convert indices."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._core import Array, Context
from rankwise._creation import asarray, empty, ones, shape_tuple
from rankwise._dispatch import implements, unsupported
from rankwise._foreign import operand
from rankwise._functions.common import cut
from rankwise._functions.elementwise import copyto
from rankwise._ranges import arange


def _context(*values: Any) -> Context:
    return next(value.ctx for value in values if isinstance(value, Array))


def _with_axis(arr: Any, axis: int | None, ctx: Context) -> tuple[Array, int]:
    array = asarray(np.ravel(arr) if axis is None else arr, ctx=ctx)
    return array, normalize_axis_index(axis or 0, array.ndim)


def _as_index(obj: Any) -> Any:
    """An empty list counts as integers."""
    index = operand(obj)
    return index.astype(np.intp) if not index.size and not hasattr(obj, "dtype") else index


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    array, axis = _with_axis(arr, axis, _context(arr, obj, values))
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
        values = np.moveaxis(values, 0, axis) if index.ndim == 0 else values
        places = places[0] + np.arange(values.shape[axis])
    else:
        places = places + np.argsort(np.argsort(places, kind="stable"))
    shape = [n + places.size * (k == axis) for k, n in enumerate(array.shape)]
    result = empty(shape, array.dtype, split=array.split, ctx=array.ctx)
    old, before = ones(shape[axis], bool, ctx=array.ctx), [slice(None)] * axis
    old[places] = False
    result[(*before, places)], result[(*before, old)] = values, array
    return result


@implements(np.trim_zeros)
def trim_zeros(filt: Array, trim: Any = "fb", axis: Any = None) -> Any:
    if filt.ndim > 1:
        raise unsupported("numpy.trim_zeros of more than one axis")
    np.trim_zeros(np.ones(1), trim, *[axis] * (axis is not None))  # checks them
    kept = filt.astype(bool, copy=False)
    if not kept.any():
        return filt[:0]
    start = int(kept.argmax()) if "f" in trim.lower() else 0
    return cut(filt, 0, start, len(filt) - int(kept[::-1].argmax() if "b" in trim.lower() else 0))


def _cycled(values: Any, count: int, ctx: Context) -> Any:
    """The first `count` elements of `values` repeated for ever, or the only one."""
    flat = np.ravel(values)
    if flat.size == 1 or flat.size >= count:
        return flat[:count]
    return _core.take(flat, arange(count, ctx=ctx), 0, "wrap")


@implements(np.resize)
def resize(a: Array, new_shape: Any) -> Any:
    shape = shape_tuple(new_shape)
    result: Any = np.zeros_like(a, shape=math.prod(shape) if min(shape, default=0) >= 0 else -1)
    if a.size:
        result[...] = _cycled(a, result.size, a.ctx)
    return result.reshape(shape)


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    ctx = _context(arr, mask, vals)
    if not isinstance(arr, Array | np.ndarray):
        raise TypeError("place: the first argument must be an array")
    if np.size(mask) != arr.size:
        raise ValueError("place: mask and data must be the same size")
    if isinstance(vals, Array | np.ndarray):
        vals = vals.astype(arr.dtype, casting="safe", copy=False)
    else:
        vals = np.asarray(vals, arr.dtype)
    mask = operand(mask).astype(bool, copy=False).reshape(arr.shape)
    if count := int(np.count_nonzero(mask)):
        if not vals.size:
            raise ValueError("Cannot insert from an empty array!")
        target = asarray(arr, ctx=ctx)
        target[mask] = _cycled(vals, count, ctx)
        if target is not arr:
            copyto(arr, target)


@implements(np.fill_diagonal)
def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal: an array of shape {a.shape} has no main diagonal")
    rows = arange(len(a) if wrap else min(a.shape), ctx=a.ctx)
    if wrap:
        # A tall matrix starts its diagonal again, after one row without.
        rows = rows[rows % (a.shape[1] + 1) < a.shape[1]]
    if np.size(val):
        a[(rows, *[rows % (a.shape[1] + 1)] * (a.ndim - 1))] = _cycled(val, len(rows), a.ctx)


def _depth(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("block: only lists can be used to arrange blocks, not tuples")
    if not isinstance(blocks, list):
        return 0
    if len(depths := set(map(_depth, blocks))) != 1:
        raise ValueError("block: lists must not be empty, and must all be nested equally deep")
    return depths.pop() + 1


@implements(np.block)
def block(arrays: Any) -> Any:
    def most_axes(blocks: Any) -> int:
        return max(map(most_axes, blocks)) if isinstance(blocks, list) else np.ndim(blocks)

    def join(blocks: Any, depth: int) -> Any:
        if depth:
            return np.concatenate([join(part, depth - 1) for part in blocks], -depth)
        return operand(blocks)[(*[None] * (ndim - np.ndim(blocks)), ...)]

    depth = _depth(arrays)
    ndim = max(depth, most_axes(arrays))
    return join(arrays, depth) if depth else arrays.copy()


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    ndim = max(np.ndim(a), np.ndim(b))
    a, b = (operand(x)[(*[None] * (ndim - np.ndim(x)), ...)] for x in (a, b))
    product = a[(slice(None), None) * ndim] * b[(None, slice(None)) * ndim]
    return product.reshape([m * n for m, n in zip(a.shape, b.shape)])


def _check_order(order: str) -> bool:
    """Whether the last axis varies fastest."""
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return order == "C"


@implements(np.unravel_index)
def unravel_index(indices: Array, shape: Any, order: str = "C") -> tuple[Array, ...]:
    lengths, direction = shape_tuple(shape), -1 if _check_order(order) else 1
    rest: Any = indices.astype(np.intp, casting="same_kind", copy=False)
    if ((rest < 0) | (rest >= math.prod(lengths))).any():
        raise ValueError(f"unravel_index: an index is out of bounds for shape {lengths}")
    parts: list[Any] = []
    for length in lengths[::direction]:
        rest, part = np.divmod(rest, length)
        parts.append(part)
    return tuple(parts[::direction])


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    lengths, direction = shape_tuple(dims), 1 if _check_order(order) else -1
    np.ravel_multi_index([0] * len(multi_index), lengths, mode, order)  # checks them
    modes = [mode] * len(lengths) if isinstance(mode, str) else mode
    flat: Any = 0
    for given, length, how in list(zip(multi_index, lengths, modes))[::direction]:
        index = operand(given).astype(np.intp, casting="same_kind", copy=False)
        if how == "raise" and ((index < 0) | (index >= length)).any():
            raise ValueError("invalid entry in coordinates array")
        flat = flat * length + (index % length if how == "wrap" else index.clip(0, length - 1))
    return flat
