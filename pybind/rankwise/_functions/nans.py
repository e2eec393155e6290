"""The reductions that skip NaN. The replacement fuses into the reduction, so nothing is copied."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dispatch import ABSENT, implements
from rankwise._array.order import packed_like
from rankwise._functions import statistics
from rankwise._functions.common import raise_if_any, squared_magnitude, warn_if_any
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand

# NumPy's stubs take no Array as `out` or `where`.
_sum: Callable[..., Any] = np.sum


def _like_a_copy(result: AnyArray, a: AnyArray) -> AnyArray:
    """NumPy works on a copy, in which the axes of a broadcast array have another order."""
    return packed_like(result, a) if isinstance(a, _core.Array) else result  # type: ignore[arg-type]


def _replace(a: ArrayLike, value: float) -> AnyArray:
    a = operand(a)
    return _like_a_copy(np.where(np.isnan(a), value, a), a) if a.dtype.kind in "fc" else a


def _register_replacing(function: object, plain: Callable[..., ArrayOrScalar], value: int) -> None:
    @implements(function)
    def replacing(a: ArrayLike, *args: Any, **keywords: Any) -> ArrayOrScalar:
        return plain(_replace(a, value), *args, **keywords)


_register_replacing(np.nansum, np.sum, 0)
_register_replacing(np.nanprod, np.prod, 1)
_register_replacing(np.nancumsum, np.cumsum, 0)
_register_replacing(np.nancumprod, np.cumprod, 1)


def _register_extreme(function: object, name: str) -> None:
    @implements(function)
    def extreme(
        a: ArrayLike, axis: int | tuple[int, ...] | None = None, *args: Any, **keywords: Any
    ) -> ArrayOrScalar:
        result: ArrayOrScalar = _core.ufuncs[name].reduce(a, axis, None, *args, **keywords)
        if result.dtype.kind in "fcmM":
            warn_if_any(np.isnan(result), "All-NaN slice encountered")
        return result


_register_extreme(np.nanmin, "fmin")
_register_extreme(np.nanmax, "fmax")


def _register_position(function: object, plain: Callable[..., ArrayOrScalar], worst: float) -> None:
    @implements(function)
    def position(
        a: ArrayLike,
        axis: int | None = None,
        out: AnyArray | None = None,
        *,
        keepdims: bool = False,
    ) -> ArrayOrScalar:
        a = operand(a)
        if a.dtype.kind in "fc" and a.size:
            raise_if_any(np.isnan(a).all(axis), ValueError, "All-NaN slice encountered")
        return plain(_replace(a, worst), axis, out, keepdims=keepdims)


_register_position(np.nanargmin, np.argmin, np.inf)
_register_position(np.nanargmax, np.argmax, -np.inf)


def _check_inexact(dtype: DTypeLike | None, out: AnyArray | None) -> None:
    if dtype is not None and np.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    if out is not None and out.dtype.kind not in "fc":
        raise TypeError("If a is inexact, then out must be inexact")


def _count(
    a: AnyArray, axis: int | tuple[int, ...] | None, keepdims: bool, where: ArrayLike
) -> Any:
    return _sum(~np.isnan(a), axis, np.intp, keepdims=keepdims, where=where)


def _divide(total: ArrayOrScalar, count: ArrayOrScalar) -> ArrayOrScalar:
    with np.errstate(invalid="ignore", divide="ignore"):
        return statistics.divide(total, count)


@implements(np.nanmean)
def nanmean(
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> ArrayOrScalar:
    a = operand(a)
    if a.dtype.kind not in "fc":
        return statistics.mean(a, axis, dtype, out, keepdims, where=where)
    _check_inexact(dtype, out)
    count = _count(a, axis, keepdims, where)
    warn_if_any(count == 0, "Mean of empty slice")
    return _divide(_sum(_replace(a, 0), axis, dtype, out, keepdims, where=where), count)


@implements(np.nanvar)
def nanvar(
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
    a, ddof = operand(a), statistics.lost_degrees(ddof, correction)
    if a.dtype.kind not in "fc":
        return statistics.var(a, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    _check_inexact(dtype, out)
    count = _count(a, axis, True, where)
    if mean is None or mean is ABSENT:
        mean = _divide(_sum(_replace(a, 0), axis, dtype, keepdims=True, where=where), count)
    squares = squared_magnitude(np.where(np.isnan(a), 0, (a - mean).astype(a.dtype, copy=False)))
    total = _sum(_like_a_copy(squares, a), axis, dtype, out, keepdims, where=where)
    # A sum over axes of length 1 drops them, and leaves the counts where the totals lie.
    degrees = _sum(count, axis, keepdims=keepdims) - ddof
    warn_if_any(degrees <= 0, "Degrees of freedom <= 0 for slice.")
    return _divide(total, np.where(degrees <= 0, np.nan, degrees)[()])


@implements(np.nanstd)
def nanstd(a: ArrayLike, *args: Any, **keywords: Any) -> ArrayOrScalar:
    return statistics.root(nanvar(a, *args, **keywords))
