"""`numpy.polynomial` at split points. It does not dispatch, so its code runs on this namespace."""

import functools
import importlib
import re
import types
from collections.abc import Callable
from typing import Any

from numpy.polynomial import polyutils

from rankwise import _core

# Those that take many points. The others take coefficients, and convert them.
_OF_POINTS = re.compile(r".*(fit|vander(\dd)?|(val|grid)\dd)|getdomain|mapdomain")


def _with_globals(function: Any, names: dict[str, Any]) -> Callable[..., Any]:
    copy = types.FunctionType(
        function.__code__, names, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


@functools.cache
def _names_of(module: str) -> dict[str, Any]:
    """The globals of one of NumPy's modules, if its `np` were `rankwise.numpy`."""
    names = dict(vars(importlib.import_module(module)))
    for name, value in names.items():
        if isinstance(value, types.FunctionType) and value.__module__ == module:
            names[name] = _with_globals(value, names)
    names["np"] = importlib.import_module("rankwise.numpy")
    if "pu" in names:
        names["pu"] = types.SimpleNamespace(**_names_of(polyutils.__name__))
    return names


def takes_points(function: Any) -> bool:
    module = getattr(function, "__module__", None) or ""
    return module.startswith("numpy.polynomial.") and bool(_OF_POINTS.fullmatch(function.__name__))


def at_split_points(function: Any) -> Callable[..., Any]:
    """`function`, which keeps the world's split arrays split. The namespace makes no others."""
    code = getattr(function, "_implementation", function)

    @functools.wraps(function)
    def call(*args: object, **keywords: object) -> Any:
        contexts = {x.ctx for x in (*args, *keywords.values()) if type(x) is _core.Array}
        if contexts != {_core.world}:
            return function(*args, **keywords)
        return _with_globals(code, _names_of(code.__globals__["__name__"]))(*args, **keywords)

    return call
