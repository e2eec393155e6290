"""Operators whose other operand has operators of its own.

Such code is written for `ndarray`, and often tests for it. So a subclass of `ndarray` gets the
whole array, and any other type gets it if it declines the split one.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise._array.gathering import gathered
from rankwise._core import Array

ARITHMETIC = "add sub mul truediv floordiv mod divmod pow matmul lshift rshift and or xor".split()  # noqa: SIM905
COMPARISONS = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}
_REFLECTED = {name: f"r{name}" for name in ARITHMETIC} | COMPARISONS


def function_of(name: str) -> Callable[[Any, Any], object]:
    return divmod if name == "divmod" else getattr(operator, f"__{name}__")


@functools.lru_cache(256)
def _changes_operators(kind: type) -> bool:
    """Whether a subclass of ndarray does, and has no `__array_ufunc__` that keeps arrays split."""
    methods = [f"__{name}__" for pair in _REFLECTED.items() for name in pair]
    return getattr(kind, "__array_ufunc__", None) is np.ndarray.__array_ufunc__ and any(
        getattr(kind, name) is not getattr(np.ndarray, name) for name in methods
    )


def _has_own_operators(value: object) -> bool:
    """For a subclass of ndarray, such as `numpy.matrix`. Its results cannot be split."""
    return isinstance(value, np.ndarray) and _changes_operators(type(value))  # type: ignore[arg-type]


def _whole(value: object, other: object) -> object:
    if type(value) is not Array:
        return value
    kind = type(other).__name__
    way_out = f"Use rw.gather(x), or convert the {kind} with numpy.asarray."
    return gathered(value, f"the operator of a {kind}", way_out)


def _reflected(kind: type, name: str) -> Callable[[object, object], object] | None:
    """The type's method for standing on the right, unless that only calls the ufunc."""
    name = f"__{_REFLECTED[name]}__"
    method = getattr(kind, name, None)
    usual = method is getattr(np.ndarray, name) or kind.__module__.startswith("rankwise.")
    return None if usual else method


def operate(name: str, a: object, b: object) -> object:
    """`a <name> b`, where one is an Array. NotImplemented leaves it to the ufunc."""
    other = b if type(a) is Array else a
    if not _has_own_operators(other):
        reflected = _reflected(type(b), name) if other is b else None
        if reflected and (result := reflected(b, a)) is not NotImplemented:
            return result
        # An array, such as JAX's, whose operators mean what NumPy's do.
        if hasattr(other, "__dlpack__"):
            return NotImplemented
    return function_of(name)(_whole(a, other), _whole(b, other))


def call_on_whole(function: Callable[..., Any], inputs: tuple[object, ...]) -> Any:
    """For `dot`, and ufuncs as in `matrix + x`. NotImplemented if the result may be split."""
    for other in filter(_has_own_operators, inputs):
        return function(*(_whole(value, other) for value in inputs))
    return NotImplemented
