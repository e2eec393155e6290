"""NumPy's `__array_ufunc__` protocol, for ufuncs that NumPy does not know."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from rankwise._core import Array, Ufunc

_USUAL = np.ndarray.__array_ufunc__
_PARAMETERS = {
    "reduce": (1, ("array", "axis", "dtype", "out", "keepdims", "initial", "where")),
    "accumulate": (1, ("array", "axis", "dtype", "out")),
    "reduceat": (2, ("array", "indices", "axis", "dtype", "out")),
}


def flatten(arguments: Iterable[object]) -> list[object]:
    return [x for each in arguments for x in (each if type(each) is tuple else (each,))]


def overriders(operands: Iterable[object]) -> list[Any]:
    """The operands that have an `__array_ufunc__` of some other library's."""
    return [
        x
        for x in operands
        if type(x) is not Array and getattr(type(x), "__array_ufunc__", _USUAL) is not _USUAL
    ]


def normalise(
    ufunc: Ufunc, name: str, args: tuple[object, ...], keywords: Mapping[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """The arguments as `__array_ufunc__` takes them: inputs by position, and `out` in a tuple."""
    keywords = dict(keywords)
    if name in _PARAMETERS:
        count, names = _PARAMETERS[name]
        if len(args) > len(names) or any(key in keywords for key in names[: len(args)]):
            raise TypeError(f"{name}() takes each of {', '.join(names)} at most once")
        keywords.update(zip(names, args))
        if missing := [key for key in names[:count] if key not in keywords]:
            raise TypeError(f"{name}() is missing the argument '{missing[0]}'")
        args = tuple(keywords.pop(key) for key in names[:count])
    elif name != "at":
        most = ufunc.nin + (ufunc.nout if name == "__call__" else 0)
        if not ufunc.nin <= len(args) <= most:
            raise TypeError(
                f"{ufunc.__name__}() takes from {ufunc.nin} to {most} positional arguments but "
                f"{len(args)} were given"
            )
        if len(args) > ufunc.nin:
            if "out" in keywords:
                raise TypeError("cannot specify 'out' as both a positional and keyword argument")
            keywords["out"] = args[ufunc.nin :] + (None,) * (most - len(args))
        args = args[: ufunc.nin]
    out = keywords.pop("out", None)
    if out is not None:
        keywords["out"] = out if out is ... or type(out) is tuple else (out,)
    return args, keywords


def _dispatch(ufunc: Ufunc, name: str, /, *args: object, **keywords: object) -> object:
    args, keywords = normalise(ufunc, name, args, keywords)
    others = overriders(flatten((*args, *keywords.values())))
    for other in others:
        if other.__array_ufunc__ is None:
            raise TypeError(f"operand '{type(other).__name__}' does not support ufuncs")
    # A subclass goes before its bases.
    bases = {base for other in others for base in type(other).__mro__[1:]}
    others.sort(key=lambda other: type(other) in bases)
    for other in others:
        result = other.__array_ufunc__(ufunc, name, *args, **keywords)
        if result is not NotImplemented:
            return result
    names = ", ".join(type(other).__name__ for other in others)
    raise TypeError(f"{ufunc.__name__}.{name}: __array_ufunc__ gave NotImplemented for {names}")


def method(ufunc: Ufunc, name: str) -> Callable[..., object]:
    """What to call, with the user's arguments, when one of them overrides ufuncs."""
    return functools.partial(_dispatch, ufunc, name)
