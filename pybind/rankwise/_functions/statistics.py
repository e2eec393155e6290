"""Means and variances, with NumPy's choice of dtypes."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dispatch import ABSENT, implements, method
from rankwise._core import Array
from rankwise._functions.common import raise_if_any, squared_magnitude, warn_if_any
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand


def _sum(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None,
    dtype: DTypeLike | None,
    out: AnyArray | None,
    keepdims: bool,
    where: ArrayLike,
) -> Any:
    return _core.ufuncs["add"].reduce(a, axis, dtype, out, keepdims, where=where)


def _count(
    a: AnyArray, axis: int | tuple[int, ...] | None, keepdims: bool, where: ArrayLike
) -> Any:
    """How many elements go into each result."""
    if where is True or where is ABSENT:
        axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
        return np.intp(math.prod(a.shape[k] for k in axes))
    mask = _core.empty_like(a, bool) if isinstance(a, Array) else None
    if mask is None:
        return _sum(_core.broadcast_to(where, a.shape), axis, np.intp, None, keepdims, True)
    # With the array's own blocks, the counts lie where the totals do.
    mask[...] = where
    return _sum(mask, axis, np.intp, None, keepdims, True)


def divide(total: Any, count: ArrayOrScalar) -> ArrayOrScalar:
    """The quotient in the total's dtype, and in its place if it is an array."""
    if isinstance(total, np.generic):
        scalar: ArrayOrScalar = (total / count).astype(total.dtype)  # type: ignore[operator]
        return scalar
    array: AnyArray = np.divide(total, count, out=total, casting="unsafe")
    return array


def root(variance: Any) -> ArrayOrScalar:
    """The square root, kept as `divide` keeps a quotient."""
    if isinstance(variance, np.generic):
        scalar: ArrayOrScalar = np.sqrt(variance).astype(variance.dtype)
        return scalar
    array: AnyArray = np.sqrt(variance, out=variance)
    return array


def lost_degrees(ddof: float, correction: float) -> float:
    if correction is not ABSENT and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return ddof if correction is ABSENT else correction


@method
@implements(np.mean)
def mean(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ArrayOrScalar:
    """The arithmetic mean, like `ndarray.mean`."""
    a = operand(a)
    half = dtype is None and a.dtype == np.float16
    if dtype is None and (half or a.dtype.kind in "biu"):
        dtype = np.float32 if half else np.float64
    total = _sum(a, axis, dtype, out, keepdims, where)
    count = _count(a, axis, keepdims, where)
    warn_if_any(count == 0, "Mean of empty slice")
    result = divide(total, count)
    return result.astype(np.float16) if half and out is None else result


@method
@implements(np.var)
def var(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float = ABSENT,
) -> ArrayOrScalar:
    """The variance, like `ndarray.var`. Two passes, so that a large mean costs no accuracy."""
    a, ddof = operand(a), lost_degrees(ddof, correction)
    if dtype is None and a.dtype.kind in "biu":
        dtype = np.float64
    count = _count(a, axis, keepdims, where)
    warn_if_any(count <= ddof, "Degrees of freedom <= 0 for slice")
    if mean is None or mean is ABSENT:
        mean = divide(_sum(a, axis, dtype, None, True, where), _count(a, axis, True, where))
    squares = squared_magnitude(a - mean)
    return divide(_sum(squares, axis, dtype, out, keepdims, where), np.maximum(count - ddof, 0))


@method
@implements(np.std)
def std(a: ArrayLike, *args: Any, **keywords: Any) -> ArrayOrScalar:
    """The standard deviation, with the arguments of `var`."""
    return root(var(a, *args, **keywords))


def spread_weights(
    weights: AnyArray, shape: tuple[int, ...], axes: tuple[int, ...] | None
) -> AnyArray:
    """Weights for the axes `axes`, in that order, as a view that broadcasts to `shape`."""
    if weights.shape == shape:
        return weights
    if axes is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple(shape[k] for k in axes):
        raise ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )
    key = tuple(slice(None) if k in axes else None for k in range(len(shape)))
    return weights.transpose(np.argsort(axes))[key]


@implements(np.average)
def average(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> ArrayOrScalar | tuple[ArrayOrScalar, ArrayOrScalar]:
    a = operand(a)
    axes = None if axis is None else normalize_axis_tuple(axis, a.ndim, "axis")
    if weights is None:
        result = mean(a, axes, keepdims=keepdims)
        total = result.dtype.type(_count(a, axes, keepdims, True))
    else:
        weights = spread_weights(operand(weights), a.shape, axes)
        dtype = np.result_type(a.dtype, weights.dtype, *["f8"] * (a.dtype.kind in "biu"))
        total = _sum(weights, axes, dtype, None, keepdims, True)
        raise_if_any(total == 0, ZeroDivisionError, "Weights sum to zero, can't be normalized")
        result = np.multiply(a, weights, dtype=dtype).sum(axes, keepdims=keepdims) / total
    if not returned:
        return result
    if total.shape != result.shape:
        totals = np.empty_like(result, total.dtype)
        _core.assign(totals, total)
        total = totals
    return result, total
