"""NumPy's functions that are one reduction or scan.

The array may be NumPy's, since `out=` or `where=` alone can bring a call here.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rankwise import _core, _foreign
from rankwise._core import Array, Ufunc
from rankwise._creation import from_local
from rankwise._dispatch import ABSENT, implements, method
from rankwise._dtypes import is_opaque


def _register_total(function: object, name: str) -> None:
    @implements(function)
    def total(a: Any, axis: Any = None, *args: Any, **keywords: Any) -> Any:
        return _core.ufuncs[name].reduce(a, axis, *args, **keywords)


def _register_without_dtype(functions: list[object], name: str, dtype: DTypeLike | None) -> None:
    @implements(*functions)
    def reduction(a: Any, axis: Any = None, *args: Any, **keywords: Any) -> Any:
        return _core.ufuncs[name].reduce(a, axis, dtype, *args, **keywords)


_register_total(np.sum, "add")
_register_total(np.prod, "multiply")
_register_without_dtype([np.min, np.amin], "minimum", None)
_register_without_dtype([np.max, np.amax], "maximum", None)
_register_without_dtype([np.any], "logical_or", bool)
_register_without_dtype([np.all], "logical_and", bool)


def _flattened(a: Any) -> Any:
    """The elements in C order, as a vector that may be a copy."""
    if not isinstance(a, Array):
        return np.ravel(a)
    if a.ndim == 1:
        return a
    ascending = a.split == 0 and list(a.offsets) == sorted(a.offsets)
    rows = a if ascending else a.redistribute(0)
    return from_local(rows.local.reshape(-1), copy=False, ctx=a.ctx)


def _scan(ufunc: Ufunc, a: Any, axis: Any, dtype: DTypeLike | None, out: Any) -> Any:
    if axis is None:
        a, axis = _flattened(a), 0
    elif isinstance(axis, tuple):
        raise TypeError(f"an axis must be an integer, not {axis!r}")
    return ufunc.accumulate(a, axis, dtype, out)


@method
@implements(np.cumsum)
def cumsum(a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """Running sums, like `ndarray.cumsum`."""
    return _scan(_core.ufuncs["add"], a, axis, dtype, out)


@method
@implements(np.cumprod)
def cumprod(a: Any, axis: Any = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """Running products, like `ndarray.cumprod`."""
    return _scan(_core.ufuncs["multiply"], a, axis, dtype, out)


def _extremes(a: Any, axis: Any, least: bool) -> Any:
    """Where an array of an opaque dtype has its extreme along `axis`, or else a NaN or NaT."""
    if a.dtype.kind not in "SU":
        extreme = (np.minimum if least else np.maximum).reduce(a, axis, keepdims=True)
        return (a == extreme) | (a != a)

    def choose(x: NDArray[Any], y: NDArray[Any], result: NDArray[Any]) -> None:
        result[...] = np.where((x < y) == least, x, y)

    name = "argmin" if least else "argmax"
    chooser = _foreign.temporary_ufunc(name, choose, 2, (a.dtype,) * 3, True)
    return a == chooser.reduce(a, axis, keepdims=True)


@method
@implements(np.argmin)
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    """The index of the first minimum, or of the first NaN, like `ndarray.argmin`."""
    if is_opaque((a := _foreign.operand(a)).dtype):
        return argmax(_extremes(a, axis, least=True), axis, out, keepdims=keepdims)
    return _core.argmin(a, axis, out, keepdims is not ABSENT and keepdims)


@method
@implements(np.argmax)
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    """The index of the first maximum, or of the first NaN, like `ndarray.argmax`."""
    if is_opaque((a := _foreign.operand(a)).dtype):
        a = _extremes(a, axis, least=False)
    return _core.argmax(a, axis, out, keepdims is not ABSENT and keepdims)
