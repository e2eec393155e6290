"""NumPy's functions that answer a question about values, shapes or dtypes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._functions.common import stacked, weak_or_array
from rankwise._runtime.filters import warn
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand


@implements(np.shape)
def shape(a: Array) -> tuple[int, ...]:
    return a.shape


@implements(np.ndim)
def ndim(a: Array) -> int:
    return a.ndim


@implements(np.size)
def size(a: Array, axis: int | tuple[int, ...] | None = None) -> int:
    if axis is None:
        return a.size
    return math.prod(a.shape[k] for k in normalize_axis_tuple(axis, a.ndim))


def _register_by_dtype(function: Callable[..., object]) -> None:
    """For a function that looks at nothing but the dtypes of its arrays."""

    def emptied(value: object) -> object:
        return np.empty(0, value.dtype) if isinstance(value, Array) else value

    @implements(function)
    def by_dtype(*args: object, **keywords: object) -> object:
        return function(*map(emptied, args), **{k: emptied(v) for k, v in keywords.items()})


for _function in (
    np.can_cast,
    np.common_type,
    np.iscomplexobj,
    np.isrealobj,
    np.min_scalar_type,
    np.result_type,
):
    _register_by_dtype(_function)


@implements(np.isreal)
def isreal(x: Array) -> Array:
    real: Array = x.imag == 0
    return real


@implements(np.iscomplex)
def iscomplex(x: Array) -> AnyArray:
    return x.imag != 0 if x.dtype.kind == "c" else np.zeros_like(x, bool, "C")


def _is_infinite(x: ArrayLike, negative: bool, out: AnyArray | None) -> ArrayOrScalar:
    x = operand(x)
    if x.dtype.kind == "c":
        raise TypeError(f"the sign of an infinity is ambiguous for {x.dtype} values")
    return np.logical_and(np.isinf(x), np.signbit(x) == negative, out=out)  # type: ignore[arg-type]


@implements(np.isposinf)
def isposinf(x: ArrayLike, out: AnyArray | None = None) -> ArrayOrScalar:
    return _is_infinite(x, False, out)


@implements(np.isneginf)
def isneginf(x: ArrayLike, out: AnyArray | None = None) -> ArrayOrScalar:
    return _is_infinite(x, True, out)


@implements(np.isclose)
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Any:
    a, b, rtol, atol = map(weak_or_array, (a, b, rtol, atol))
    # With a float on one side, the difference cannot wrap.
    if isinstance(b, int):
        b = float(b)
    elif hasattr(b, "dtype") and b.dtype.kind != "m":
        b = b.astype(np.result_type(b.dtype, 1.0), copy=False)  # type: ignore[union-attr]
    if not (np.isfinite(atol).all() and np.isfinite(rtol).all()):
        message = f"One of rtol or atol is not valid, atol: {atol}, rtol: {rtol}"
        if np.geterr()["invalid"] == "raise":
            raise FloatingPointError(message)
        if np.geterr()["invalid"] != "ignore":
            warn(message)
    with np.errstate(invalid="ignore"):
        close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)  # type: ignore[operator]
        return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements(np.allclose)
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def _comparable(*values: ArrayLike) -> list[AnyArray] | None:
    """The values as arrays, or None if one is ragged, and so equals no Array.

    An Array comes first, since NumPy's `==` would try to convert one of an unlike kind.
    """
    try:
        return sorted(
            (operand(stacked(x)) for x in values), key=lambda array: not isinstance(array, Array)
        )
    except ValueError:
        return None


@implements(np.array_equal)
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    arrays = _comparable(a1, a2)
    if arrays is None or arrays[0].shape != arrays[1].shape:
        return False
    a1, a2 = arrays
    same = a1 == a2
    return bool((same | (np.isnan(a1) & np.isnan(a2)) if equal_nan else same).all())


@implements(np.array_equiv)
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    arrays = _comparable(a1, a2)
    if arrays is None:
        return False
    a1, a2 = arrays
    fit = all(m == n or 1 in (m, n) for m, n in zip(a1.shape[::-1], a2.shape[::-1]))
    return fit and bool((a1 == a2).all())
