"""NumPy's functions that make a new array after the pattern of others."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array import ranges
from rankwise._array.creation import empty, long_axis, shape_tuple
from rankwise._array.dispatch import implements, unsupported
from rankwise._array.order import arranged, packed_like
from rankwise._array.ranges import arange
from rankwise._core import Array, Context
from rankwise._functions.common import along, context_of
from rankwise._functions.elementwise import copyto
from rankwise._types import AnyArray, ArrayLike, ShapeLike
from rankwise._ufunc.numpy_fallback import operand


@implements(np.copy)
def copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    return a.copy(order)


@implements(np.astype)
def astype(
    x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: Literal["cpu"] | None = None
) -> Array:
    np.empty(0, device=device)
    return x.astype(dtype, copy=copy)


@implements(np.empty_like)
def empty_like(
    prototype: Array,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Literal["cpu"] | None = None,
) -> Array:
    dtype = np.empty(0, prototype.dtype if dtype is None else dtype, device=device).dtype
    shape = prototype.shape if shape is None else shape_tuple(shape)
    if shape == prototype.shape:
        return arranged(_core.empty_like(prototype, dtype), order, prototype)
    split = prototype.split if len(shape) == prototype.ndim else long_axis(shape)
    result = empty(shape, dtype, split=split, ctx=prototype.ctx)
    if len(shape) == prototype.ndim:
        return packed_like(result, prototype, order)
    return arranged(result, order) if shape else result


@implements(np.zeros_like)
def zeros_like(a: Array, *args: Any, **keywords: Any) -> Array:
    result = empty_like(a, *args, **keywords)
    result[...] = np.zeros((), result.dtype)
    return result


@implements(np.ones_like)
def ones_like(a: Array, *args: Any, **keywords: Any) -> Array:
    return full_like(a, 1, *args, **keywords)


@implements(np.full_like)
def full_like(a: Array, fill_value: ArrayLike, *args: Any, **keywords: Any) -> Array:
    result = empty_like(a, *args, **keywords)
    copyto(result, fill_value, casting="unsafe")
    return result


def grids(vectors: Sequence[AnyArray], axes: list[int], ctx: Context) -> tuple[Array, ...]:
    """Each vector, on its axis, repeated along the others. All are cut alike."""
    shape = [vectors[axes.index(axis)].size for axis in range(len(axes))]
    results = tuple(empty(shape, v.dtype, split=long_axis(shape), ctx=ctx) for v in vectors)
    for result, vector, axis in zip(results, vectors, axes):
        result[...] = along(vector, axis, len(axes))
    return results


@implements(np.meshgrid)
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[AnyArray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    vectors, axes = [np.ravel(x) for x in xi], list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        axes[:2] = 1, 0
    if copy and not sparse:
        return grids(vectors, axes, context_of(*xi))
    views = [along(vector, axis, len(xi)) for vector, axis in zip(vectors, axes)]
    if sparse:
        return tuple(view.copy() if copy else view for view in views)
    shape = np.broadcast_shapes(*(view.shape for view in views))
    return tuple(_core.broadcast_to(view, shape) for view in views)


@implements(np.outer)
def outer(a: ArrayLike, b: ArrayLike, out: AnyArray | None = None) -> AnyArray:
    return np.multiply(np.ravel(a)[:, None], np.ravel(b)[None, :], out=out)  # type: ignore[arg-type]


@implements(np.linalg.outer)
def _outer_of_vectors(x1: ArrayLike, x2: ArrayLike, /) -> AnyArray:
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError(f"outer: needs two vectors, not {np.shape(x1)} and {np.shape(x2)}")
    return outer(x1, x2)


def positions(model: Array, axis: int) -> AnyArray:
    """The indices along an axis of `model`, shaped to broadcast, and split if that axis is."""
    if axis != model.split:
        return along(np.arange(model.shape[axis]), axis, model.ndim)
    indices = arange(model.shape[axis], ctx=model.ctx)
    if indices.counts != model.counts:
        indices = indices.redistribute(counts=model.counts)
    return along(indices, axis, model.ndim)


def below_diagonal(model: Array, k: float) -> AnyArray:
    """The mask of `numpy.tri` for the last two axes of `model`, shaped to broadcast."""
    if isinstance(k, int | np.integer):
        first, step = max(-model.shape[-1], min(-int(k), model.shape[-2])), 1
    else:
        # NumPy numbers the columns by an integer `arange`, which truncates its first two values.
        first, second = np.arange(-k, 2 - k, dtype=np.int64)[:2].tolist()
        step = second - first
    rows, columns = positions(model, model.ndim - 2), positions(model, model.ndim - 1)
    return rows >= columns * step + first


def _square(m: Array) -> Array:
    return grids([m, m], [0, 1], m.ctx)[1] if m.ndim == 1 else m


@implements(np.tril)
def tril(m: Array, k: float = 0) -> AnyArray:
    m = _square(m)
    return np.where(below_diagonal(m, k), m, np.zeros((), m.dtype))


@implements(np.triu)
def triu(m: Array, k: float = 0) -> AnyArray:
    m = _square(m)
    return np.where(below_diagonal(m, k - 1), np.zeros((), m.dtype), m)


@implements(np.vander)
def vander(x: Array, N: int | None = None, increasing: bool = False) -> Array:
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else operator.index(N)
    result = empty((len(x), count), np.promote_types(x.dtype, int), ctx=x.ctx)
    powers: Any = result if increasing else result[:, ::-1]
    powers[:, :1], powers[:, 1:] = 1, x[:, None]
    np.multiply.accumulate(powers[:, 1:], axis=1, out=powers[:, 1:])
    return result


@implements(np.linspace)
def linspace(start: Any, stop: Any, *args: Any, device: Any = None, **options: Any) -> Any:
    np.empty(0, device=device)
    return ranges.linspace(start, stop, *args, split=None, **options)


def _components(vectors: ArrayLike, axis: int) -> list[Any]:
    vectors = operand(vectors)
    axis = normalize_axis_index(axis, vectors.ndim)
    if vectors.shape[axis] == 2:
        raise unsupported("numpy.cross of vectors with two components")
    if vectors.shape[axis] != 3:
        raise ValueError(f"cross: the vectors must have 3 components, not {vectors.shape[axis]}")
    if isinstance(vectors, Array) and vectors.split == axis and vectors.ndim > 1:
        vectors = vectors.redistribute(int(axis == 0))
    return [vectors[(slice(None),) * axis + (k,)] for k in range(3)]


@implements(np.cross)
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> AnyArray:
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = _components(a, axisa), _components(b, axisb)
    return np.stack([u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)], axisc)


@implements(np.linalg.cross)
def _cross_on_one_axis(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> AnyArray:
    return cross(x1, x2, axis=axis)


@implements(np.kron)
def kron(a: ArrayLike, b: ArrayLike) -> AnyArray:
    ndim = max(np.ndim(a), np.ndim(b))
    a, b = (operand(x)[(*[None] * (ndim - np.ndim(x)), ...)] for x in (a, b))
    product = a[(slice(None), None) * ndim] * b[(None, slice(None)) * ndim]
    return product.reshape([m * n for m, n in zip(a.shape, b.shape)])
