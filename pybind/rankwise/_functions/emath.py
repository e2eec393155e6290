"""`numpy.emath`: ufuncs whose whole result turns complex if one element is outside their domain."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise._array.dispatch import implements
from rankwise._types import AnyArray, ArrayLike
from rankwise._ufunc.numpy_fallback import operand


def _any_real(x: AnyArray, test: Callable[[Any], Any]) -> bool:
    return bool(np.any(np.isreal(x) & test(x)))


def _complex_if(value: ArrayLike, test: Callable[[Any], Any]) -> AnyArray:
    x = operand(value)
    if x.dtype.char in "FD" or not _any_real(x, test):
        return x
    return x.astype(np.complex64 if x.dtype.char in "bBhHfF" else np.complex128)


def _negative(x: Any) -> Any:
    return x < 0


def _past_one(x: Any) -> Any:
    return abs(x) > 1


def _register(name: str, test: Callable[[Any], Any]) -> None:
    @implements(getattr(np.emath, name))
    def widened(x: ArrayLike) -> Any:
        return getattr(np, name)(_complex_if(x, test))


for _name in ("log", "log2", "log10", "sqrt"):
    _register(_name, _negative)
for _name in ("arccos", "arcsin", "arctanh"):
    _register(_name, _past_one)


@implements(np.emath.logn)
def logn(n: ArrayLike, x: ArrayLike) -> Any:
    return np.log(_complex_if(x, _negative)) / np.log(_complex_if(n, _negative))


@implements(np.emath.power)
def power(x: ArrayLike, p: ArrayLike) -> Any:
    p = operand(p)
    return np.power(_complex_if(x, _negative), p * 1.0 if _any_real(p, _negative) else p)
