"""NumPy's functions that are one reduction or scan.

The array may be NumPy's, since `out=` or `where=` alone can bring a call here.
"""

from typing import Any, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dispatch import ABSENT, implements, method
from rankwise._array.dtypes import is_opaque
from rankwise._core import Array, Ufunc
from rankwise._functions.common import cut, truth_values
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, Axes, NumpyArray
from rankwise._ufunc import numpy_fallback, times


def _register_total(function: object, name: str) -> None:
    @implements(function)
    def total(a: ArrayLike, axis: Axes = None, *args: Any, **keywords: Any) -> Any:
        return _core.ufuncs[name].reduce(a, axis, *args, **keywords)


def _register_without_dtype(functions: list[object], name: str, dtype: DTypeLike | None) -> None:
    @implements(*functions)
    def reduction(a: ArrayLike, axis: Axes = None, *args: Any, **keywords: Any) -> Any:
        return _core.ufuncs[name].reduce(a, axis, dtype, *args, **keywords)


_register_total(np.sum, "add")
_register_total(np.prod, "multiply")
_register_without_dtype([np.min, np.amin], "minimum", None)
_register_without_dtype([np.max, np.amax], "maximum", None)
_register_without_dtype([np.any], "logical_or", bool)
_register_without_dtype([np.all], "logical_and", bool)


@implements(np.ptp)
def ptp(
    a: ArrayLike, axis: Axes = None, out: AnyArray | None = None, keepdims: bool = False
) -> ArrayOrScalar:
    most, least = np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims)
    result: ArrayOrScalar = np.subtract(most, least, out=out)  # type: ignore[arg-type]
    return result


@implements(np.count_nonzero)
def count_nonzero(a: Array, axis: Axes = None, *, keepdims: bool = False) -> ArrayOrScalar:
    count: ArrayOrScalar = truth_values(a).sum(axis, np.intp, keepdims=keepdims)
    return count


@method
@implements(np.trace)
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
) -> ArrayOrScalar:
    """The sum along a diagonal, like `ndarray.trace`."""
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1, dtype, out)  # type: ignore[arg-type]


@implements(np.linalg.trace)
def _trace_of_matrices(
    x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None
) -> ArrayOrScalar:
    return trace(x, offset, -2, -1, dtype)


def _scan(
    ufunc: Ufunc,
    a: ArrayLike,
    axis: SupportsIndex | None,
    dtype: DTypeLike | None,
    out: AnyArray | None,
) -> AnyArray:
    if axis is None:
        a, axis = a if isinstance(a, Array) and a.ndim == 1 else np.ravel(a), 0
    elif isinstance(axis, tuple):
        raise TypeError(f"an axis must be an integer, not {axis!r}")
    result: AnyArray = ufunc.accumulate(a, axis, dtype, out)
    return result


@method
@implements(np.cumsum)
def cumsum(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
) -> AnyArray:
    """Running sums, like `ndarray.cumsum`."""
    return _scan(_core.ufuncs["add"], a, axis, dtype, out)


@method
@implements(np.cumprod)
def cumprod(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike | None = None,
    out: AnyArray | None = None,
) -> AnyArray:
    """Running products, like `ndarray.cumprod`."""
    return _scan(_core.ufuncs["multiply"], a, axis, dtype, out)


def _register_cumulative(function: object, name: str) -> None:
    @implements(function)
    def cumulative(
        x: ArrayLike,
        /,
        *,
        axis: int | None = None,
        dtype: DTypeLike | None = None,
        out: AnyArray | None = None,
        include_initial: bool = False,
    ) -> AnyArray:
        x, ufunc = numpy_fallback.operand(x), _core.ufuncs[name]
        if axis is None and x.ndim > 1:
            raise ValueError("For arrays which have more than one dimension `axis` is required.")
        axis = normalize_axis_index(axis or 0, x.ndim)
        if not include_initial:
            result: AnyArray = ufunc.accumulate(x, axis, dtype, out)
            return result
        if out is None:
            shape = [length + (k == axis) for k, length in enumerate(x.shape)]
            dtype = ufunc.accumulate(np.zeros(1, x.dtype), dtype=dtype).dtype
            out = np.empty_like(x, dtype, shape=shape)
        ufunc.accumulate(x, axis, dtype, cut(out, axis, 1, None))
        cut(out, axis, 0, 1)[...] = ufunc.identity
        return out


if hasattr(np, "cumulative_sum"):  # from NumPy 2.1
    _register_cumulative(np.cumulative_sum, "add")
    _register_cumulative(np.cumulative_prod, "multiply")


@replayed
def _extremes(a: AnyArray, axis: SupportsIndex | None, least: bool) -> Any:
    """Where an array of an opaque dtype has its extreme along `axis`, or else a NaN or NaT."""
    if a.dtype.kind not in "SU":
        extreme = (np.minimum if least else np.maximum).reduce(a, axis, keepdims=True)
        return (a == extreme) | (a != a)

    def choose(x: NumpyArray, y: NumpyArray, result: NumpyArray) -> None:
        result[...] = np.where((x < y) == least, x, y)

    name = "argmin" if least else "argmax"
    chooser = numpy_fallback.temporary_ufunc(name, choose, 2, (a.dtype,) * 3, True)
    return a == chooser.reduce(a, axis, keepdims=True)


def _comparable(a: ArrayLike, nat_is_last: bool) -> AnyArray:
    a = numpy_fallback.operand(a)
    return times.ticks(a, nat_is_last) if isinstance(a, Array) and a.dtype.kind in "mM" else a


@method
@implements(np.argmin)
def argmin(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
) -> ArrayOrScalar:
    """The index of the first minimum, or of the first NaN, like `ndarray.argmin`."""
    if is_opaque((a := _comparable(a, nat_is_last=False)).dtype):
        return argmax(_extremes(a, axis, least=True), axis, out, keepdims=keepdims)
    index: ArrayOrScalar = _core.argmin(a, axis, out, keepdims is not ABSENT and keepdims)
    return index


@method
@implements(np.argmax)
def argmax(
    a: ArrayLike,
    axis: SupportsIndex | None = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
) -> ArrayOrScalar:
    """The index of the first maximum, or of the first NaN, like `ndarray.argmax`."""
    if is_opaque((a := _comparable(a, nat_is_last=True)).dtype):
        a = _extremes(a, axis, least=False)
    index: ArrayOrScalar = _core.argmax(a, axis, out, keepdims is not ABSENT and keepdims)
    return index
