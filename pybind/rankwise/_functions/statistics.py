"""Means and variances, with NumPy's choice of dtypes."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._core import Array
from rankwise._dispatch import ABSENT, implements, method
from rankwise._foreign import operand


def _sum(a: Any, axis: Any, dtype: Any, out: Any, keepdims: Any, where: Any) -> Any:
    return _core.ufuncs["add"].reduce(a, axis, dtype, out, keepdims, where=where)


def _count(a: Any, axis: Any, keepdims: Any, where: Any) -> Any:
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


def _divide(total: Any, count: Any) -> Any:
    """The quotient in the total's dtype, and in its place if it is an array."""
    if isinstance(total, np.generic):
        return (total / count).astype(total.dtype)
    return np.divide(total, count, out=total, casting="unsafe")


@method
@implements(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    """The arithmetic mean, like `ndarray.mean`."""
    a = operand(a)
    half = dtype is None and a.dtype == np.float16
    if dtype is None and (half or a.dtype.kind in "biu"):
        dtype = np.float32 if half else np.float64
    total = _sum(a, axis, dtype, out, keepdims, where)
    count = _count(a, axis, keepdims, where)
    if not count.all():
        warnings.warn("Mean of empty slice", RuntimeWarning, stacklevel=2)
    result = _divide(total, count)
    return result.astype(np.float16) if half and out is None else result


@method
@implements(np.var)
def var(
    a: Any,
    axis: Any = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = ABSENT,
) -> Any:
    """The variance, like `ndarray.var`. Two passes, so that a large mean costs no accuracy."""
    if correction is not ABSENT:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    a = operand(a)
    if dtype is None and a.dtype.kind in "biu":
        dtype = np.float64
    count = _count(a, axis, keepdims, where)
    if (count <= ddof).any():
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)
    if mean is None or mean is ABSENT:
        mean = _divide(_sum(a, axis, dtype, None, True, where), _count(a, axis, True, where))
    deviations = a - mean
    if deviations.dtype.kind == "c":
        squares = np.square(deviations.real) + np.square(deviations.imag)
    else:
        squares = np.square(deviations)
    del deviations
    return _divide(_sum(squares, axis, dtype, out, keepdims, where), np.maximum(count - ddof, 0))


@method
@implements(np.std)
def std(a: Any, *args: Any, **keywords: Any) -> Any:
    """The standard deviation, with the arguments of `var`."""
    variance = var(a, *args, **keywords)
    if isinstance(variance, np.generic):
        return np.sqrt(variance).astype(variance.dtype)
    return np.sqrt(variance, out=variance)
