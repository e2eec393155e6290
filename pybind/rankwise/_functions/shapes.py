"""NumPy's functions that give an array's elements another shape or order of axes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from rankwise import _core
from rankwise._array.callers import caller_converts_by_atleast
from rankwise._array.dispatch import implements, method, unsupported
from rankwise._array.masks import unmasked
from rankwise._array.order import axes_in_order, is_packed, read_order
from rankwise._core import Array
from rankwise._functions.triangles import split_triangle
from rankwise._types import AnyArray, ArrayLike, NumpyArray, ShapeLike
from rankwise._ufunc.numpy_fallback import operand

AxisList: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def _shape_only(a: Array) -> NumpyArray:
    """A NumPy array of the same shape and no memory, on which NumPy can check arguments."""
    return np.broadcast_to(np.False_, a.shape)


def _in_order(a: Array, order: str | None) -> Array:
    """The view of `a` whose C order is the given order of `a`."""
    letter = read_order(order, "C")
    if letter == "K" and any(n > 1 and not s for n, s in zip(a.shape, _core.whole_strides(a))):
        raise unsupported("order='K' of a broadcast array")
    axes = axes_in_order(a, letter)
    return a if axes == sorted(axes) else a.transpose(axes)


@implements(np.reshape)
def _reshape(
    a: Array,
    /,
    shape: Any = None,
    order: str | None = "C",
    *,
    copy: bool | None = None,
    **old: ShapeLike,
) -> Any:
    shape = old.pop("newshape", shape)
    if isinstance(copy, str):
        raise ValueError("strings are not allowed for 'copy' keyword. Use True/False/None instead.")
    if order in ("K", "k"):
        raise ValueError("order 'K' is not permitted for reshaping")
    source = a if order == "C" else _in_order(a, order)
    # A vector is its own transpose, but the new shape is not.
    if source is a and order in ("F", "f"):
        source = a.T
    if a.size == 1 and not copy and np.iterable(shape) and not tuple(shape):
        return a[(0,) * a.ndim + (...,)]
    if source is a:
        return _core.reshape(a, shape, copy)
    return _core.reshape(source, tuple(shape)[::-1] if np.iterable(shape) else shape, copy).T


@method
def reshape(
    self: Array, *shape: ShapeLike, order: str | None = "C", copy: bool | None = None
) -> AnyArray:
    """Like `ndarray.reshape`. Where NumPy has a view but rows must move, it gives a mirror."""
    if not shape:
        raise TypeError("reshape() takes exactly 1 argument (0 given)")
    result: AnyArray = _reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)
    return result


@method
@implements(np.ravel)
def ravel(a: Array, order: str | None = "C") -> Array:
    """The elements as a vector: a view of a C-order array that is split on its first axis."""
    source = a if order == "C" else _in_order(a, order)
    # Unlike reshape, NumPy's ravel copies whatever is not contiguous.
    flat: Array = _core.reshape(source, -1, None if is_packed(source) else True)
    return flat


@method
def flatten(self: Array, order: str | None = "C") -> Array:
    """A copy of the elements as a vector."""
    flat: Array = _core.reshape(_in_order(self, order), -1, True)
    return flat


@method
@implements(np.squeeze)
def squeeze(a: Array, axis: int | tuple[int, ...] | None = None) -> AnyArray:
    """A view without the axes of length 1."""
    _shape_only(a).squeeze(axis)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    key = (0 if n == 1 and i in axes else slice(None) for i, n in enumerate(a.shape))
    view: AnyArray = a[(*key, ...)]
    return view


@implements(np.expand_dims)
def expand_dims(a: Array, axis: AxisList) -> Array:
    axes = axis if isinstance(axis, tuple | list) else (axis,)
    ndim = a.ndim + len(axes)
    axes = normalize_axis_tuple(axes, ndim)
    view: Array = a[tuple(None if i in axes else slice(None) for i in range(ndim))]
    return view


@implements(np.transpose)
def transpose(a: Array, axes: Sequence[SupportsIndex] | None = None) -> Array:
    return a.transpose(axes)


@method
@implements(np.swapaxes)
def swapaxes(a: Array, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """A view with two axes exchanged."""
    first = normalize_axis_index(operator.index(axis1), a.ndim, "axis1")
    second = normalize_axis_index(operator.index(axis2), a.ndim, "axis2")
    order = list(range(a.ndim))
    order[first], order[second] = second, first
    return a.transpose(order)


@implements(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x: Array, /) -> Array:
    if x.ndim < 2:
        raise ValueError(f"matrix transpose needs at least 2 dimensions, not {x.ndim}")
    return swapaxes(x, -1, -2)


def mT(self: Array) -> Array:
    """A view with the last two axes exchanged."""
    return matrix_transpose(self)


method(property(mT))


def _permuted_as(a: Array, function: Callable[..., NumpyArray], *args: AxisList) -> Array:
    """Reads the order of axes off the strides that NumPy's `function` gives an empty array."""
    labelled = np.lib.stride_tricks.as_strided(np.empty(0, "u1"), (0,) * a.ndim, range(a.ndim))
    return a.transpose(function(labelled, *args).strides)


@implements(np.moveaxis)
def moveaxis(a: Array, source: AxisList, destination: AxisList) -> Array:
    return _permuted_as(a, np.moveaxis, source, destination)


@implements(np.rollaxis)
def rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    return _permuted_as(a, np.rollaxis, axis, start)


@implements(np.flip)
def flip(m: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    view: Array = m[tuple(slice(None, None, -1 if i in axes else 1) for i in range(m.ndim))]
    return view


@implements(np.flipud)
def flipud(m: Array) -> Array:
    return m[::-1]


@implements(np.fliplr)
def fliplr(m: Array) -> Array:
    if m.ndim < 2:
        raise ValueError("Input must be >= 2-d.")
    return m[:, ::-1]


@implements(np.rot90)
def rot90(m: Array, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    np.rot90(_shape_only(m), k, axes)
    first, second = axes
    turns: list[int | tuple[int, ...]] = [(), second, (first, second), first]
    flipped = flip(m, turns[k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped


@implements(np.broadcast_to)
def broadcast_to(array: Array, shape: ShapeLike, subok: bool = False) -> Array:
    view: Array = _core.broadcast_to(array, shape)
    return view


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[AnyArray, ...]:
    arrays = [operand(a if subok else unmasked(a)) for a in args]
    shape = np.broadcast_shapes(*(a.shape for a in arrays))
    return tuple(a if a.shape == shape else np.broadcast_to(a, shape, subok) for a in arrays)


def _one_or_all(arrays: list[AnyArray]) -> AnyArray | tuple[AnyArray, ...]:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def _for_caller(a: Array) -> AnyArray:
    return np.array(a) if caller_converts_by_atleast() else a


@implements(np.atleast_1d)
def atleast_1d(*arys: ArrayLike) -> AnyArray | tuple[AnyArray, ...]:
    return _one_or_all([_for_caller(a) if isinstance(a, Array) else np.atleast_1d(a) for a in arys])


@implements(np.atleast_2d)
def atleast_2d(*arys: ArrayLike) -> AnyArray | tuple[AnyArray, ...]:
    def widen(a: Array) -> AnyArray:
        return _for_caller(a[None] if a.ndim == 1 else a)

    return _one_or_all([widen(a) if isinstance(a, Array) else np.atleast_2d(a) for a in arys])


@implements(np.atleast_3d)
def atleast_3d(*arys: ArrayLike) -> AnyArray | tuple[AnyArray, ...]:
    def widen(a: Array) -> Array:
        return a[None, :, None] if a.ndim == 1 else a[..., None] if a.ndim == 2 else a

    return _one_or_all([widen(a) if isinstance(a, Array) else np.atleast_3d(a) for a in arys])


@implements(np.diag_indices_from)
def diag_indices_from(arr: Array) -> tuple[NumpyArray, ...]:
    return np.diag_indices_from(_shape_only(arr))


@implements(np.triu_indices_from)
def triu_indices_from(arr: Array, k: int = 0) -> tuple[AnyArray, ...]:
    split = arr.ndim == 2 and split_triangle(arr.ctx, True, arr.shape[0], k, arr.shape[1])
    return split or np.triu_indices_from(_shape_only(arr), k)


@implements(np.tril_indices_from)
def tril_indices_from(arr: Array, k: int = 0) -> tuple[AnyArray, ...]:
    split = arr.ndim == 2 and split_triangle(arr.ctx, False, arr.shape[0], k, arr.shape[1])
    return split or np.tril_indices_from(_shape_only(arr), k)


@method
@implements(np.diagonal)
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""
    return _core.diagonal(a, offset, axis1, axis2)


@implements(np.linalg.diagonal)
def last_diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return _core.diagonal(x, offset, -2, -1)
