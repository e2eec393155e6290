"""What the namespace has in place of each of NumPy's functions and ufuncs.

A stand-in gives small or split arrays for NumPy's. It equals the original, has its attributes, and
has its type in Numba. `src/small/standins.c` keeps the usual calls away from Python.
"""

import pkgutil
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.small import called_by_user, is_large, wrap_result
from rankwise._core import SmallArray, StandIn
from rankwise._functions.common import holds_split, stacked
from rankwise._functions.growing import GROWTH, with_operand_split
from rankwise.numpy._lists import call_with_lists

Function = Callable[..., Any]

_DISPATCHER = type(np.sum)
FUNCTIONS = (_DISPATCHER, types.FunctionType, types.BuiltinFunctionType, np.ufunc)

_made: dict[int, StandIn] = {}


def numba_type(original: object) -> object:
    """Numba is optional and slow to import, so this waits until Numba itself asks."""
    if "numba" not in sys.modules:
        raise AttributeError("_numba_type_")
    from rankwise._jit.dispatchers import type_of_global

    return type_of_global(original)


def _attribute(self: StandIn, name: str) -> Any:
    return numba_type(self._original) if name == "_numba_type_" else getattr(self._original, name)


def _equals(self: StandIn, other: object) -> bool:
    return other is self or other is self._original or NotImplemented


_MEMBERS: dict[str, Callable[..., object]] = {
    "__getattr__": _attribute,
    "__dir__": lambda self: dir(self._original),
    "__eq__": _equals,
    "__hash__": lambda self: hash(self._original),
    "__repr__": lambda self: repr(self._original),
    "__reduce__": lambda self: (pkgutil.resolve_name, (self._path,)),
}
for _name, _member in _MEMBERS.items():
    setattr(StandIn, _name, _member)


def _is_kept_whole(args: Sequence[object], keywords: Mapping[str, object]) -> bool:
    """A large plain array is a rank's own block, a gathered copy or a library's. NumPy keeps it."""
    given = (*args, *keywords.values())
    large = any(type(x) is np.ndarray and x.size >= _core.split_from() for x in given)
    return large and not holds_split(given)


def _careful(original: Function, usual: Function, whole: Function) -> Function:
    """For lists of split arrays, large plain arrays, and results that may be large."""

    def call(*args: Any, **keywords: Any) -> Any:
        if _is_kept_whole(args, keywords):
            return whole(*args, **keywords)
        if holds_split((*args, *keywords.values())):
            return call_with_lists(original, usual, args, keywords)
        if original in GROWTH and called_by_user():
            return usual(*with_operand_split(original, args, keywords), **keywords)
        return usual(*args, **keywords)

    return call


def _as_small(value: Any) -> Any:
    """An operand as a SmallArray, whose hook splits a large result before it is made."""
    if type(value) in (list, tuple, range):
        value = np.asarray(value)
    small = type(value) is np.ndarray and not is_large(value.shape)
    return value.view(SmallArray) if small else value


def _careful_ufunc(method: Function, nin: int) -> Function:
    def call(*args: Any, **keywords: Any) -> Any:
        all_small = method is not np.matmul and all(type(x) is SmallArray for x in args)
        if (all_small and not keywords) or _is_kept_whole(args, keywords):
            return method(*args, **keywords)
        inputs = [stacked(x) for x in args[:nin]]
        if method is np.matmul and len(args) == nin and called_by_user():
            inputs = with_operand_split(method, inputs, keywords)
        return method(*map(_as_small, inputs), *args[nin:], **keywords)

    return call


def _of_converted(original: Function) -> Function:
    """For a function that does not dispatch, and so may convert a split argument."""

    def call(*args: object, **keywords: object) -> Any:
        result = original(*args, **keywords)
        # A read-only result is a view of the converted array, and must go on refusing writes.
        writable = isinstance(result, np.ndarray) and result.flags.writeable
        return wrap_result(result, [*args, *keywords.values()], split=writable and called_by_user())

    return call


def _named(made: StandIn, module: str, name: str) -> StandIn:
    """Pickle finds it by its path. Numba's analysis of aliases needs NumPy's `__module__`."""
    original = made._original
    vars(made).update(
        _path=f"{module}:{name}",
        __module__=getattr(original, "__module__", "numpy"),
        __qualname__=name,
        __doc__=original.__doc__,
        __wrapped__=original,
    )
    return made


def _for_ufunc(ufunc: np.ufunc, module: str, name: str) -> StandIn:
    growth = GROWTH.get(ufunc, "" if ufunc.signature else "broadcast")
    made = StandIn(ufunc, _core.wrapping(ufunc), _careful_ufunc(ufunc, ufunc.nin), growth)
    for kind in ("accumulate", "outer", "reduce", "reduceat"):
        method = getattr(ufunc, kind)
        careful = _careful_ufunc(method, 2 if kind == "outer" else 1)
        usual = careful if kind == "outer" else _core.wrapping(method)
        setattr(made, kind, _named(StandIn(method, usual, careful, ""), module, f"{name}.{kind}"))
    return made


def stand_in(original: Function, module: str, name: str, slow: Function | None = None) -> StandIn:
    """The one for `original`, which is `name` in `module`. `slow` takes calls with split arrays."""
    if id(original) not in _made:
        if isinstance(original, np.ufunc):
            made = _for_ufunc(original, module, name)
        else:
            if slow is None and type(original) is not _DISPATCHER:
                slow = _of_converted(original)
            usual = _core.wrapping(original, slow)
            careful = _careful(original, usual, original)
            made = StandIn(original, usual, careful, GROWTH.get(original, ""))
        _made[id(original)] = _named(made, module, name)
    return _made[id(original)]


def replace(original: Function, ours: Function, module: str, name: str) -> StandIn:
    """A stand-in that calls a function of the package's own."""
    careful = _careful(original, ours, ours) if original in GROWTH else None
    made = StandIn(original, ours, careful, GROWTH.get(original, ""))
    _made[id(original)] = _named(made, module, name)
    return made
