"""Whether a Python callback is known to have no state, so that ranks may share out its calls.

The answer errs towards no. A function is pure if all that it can reach, beside its arguments, is
immutable data and other pure functions. It then has nowhere to keep a count or a seed.
"""

import builtins
import dis
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from rankwise._core import StandIn

_IMMUTABLE = (bool, int, float, complex, str, bytes, range, type(None), type(...))
_PURE_MODULES = ("math", "cmath", "_operator")
_PURE_NAMES = {
    builtins: """
        abs all any bool complex dict divmod enumerate filter float int isinstance len list map max
        min pow range reversed round set slice sorted str sum tuple zip
    """,
    np: "arange array asarray eye full ones zeros",
}
_KNOWN = {
    id(getattr(module, name)) for module, text in _PURE_NAMES.items() for name in text.split()
}
_WRITES = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME", "LOAD_NAME")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_UNKNOWN = object()


def _is_numpys(value: object) -> bool:
    """One of NumPy's functions of arrays. Only those that write files have an effect."""
    return (
        type(value) is type(np.sum)
        and value.__module__ in ("numpy", "numpy.linalg", "numpy.fft")
        and not value.__name__.startswith("save")
    )


def _is_constant(value: object) -> bool:
    return type(value) in _IMMUTABLE or isinstance(
        value, np.number | np.bool | np.character | np.datetime64 | np.dtype
    )


def _is_known_function(value: object) -> bool:
    if type(value) is StandIn:
        value = value._original
    if isinstance(value, np.ufunc):
        # One from frompyfunc or Numba runs code that cannot be read here.
        modules = np, sys.modules.get("scipy.special")
        return any(getattr(module, value.__name__, None) is value for module in modules)
    if isinstance(value, type) and value.__module__ in ("builtins", "numpy"):
        return id(value) in _KNOWN or issubclass(value, np.generic | Exception)
    if isinstance(value, types.BuiltinFunctionType) and value.__module__ in _PURE_MODULES:
        return True
    return id(value) in _KNOWN or _is_numpys(value)


def _used_by(
    code: types.CodeType, names: dict[str, object], cells: dict[str, object]
) -> Iterator[object]:
    """The objects that some code takes from outside, with `module.name` looked up."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for k, step in enumerate(steps):
        outer = step.opname.endswith("_DEREF") and step.argval in cells
        if (
            step.opname in _WRITES
            or (outer and step.opname != "LOAD_DEREF")
            or (step.opname in _ATTRIBUTES and step.argval.startswith("_"))
        ):
            yield _UNKNOWN
        elif outer or step.opname == "LOAD_GLOBAL":
            value = (cells if outer else names).get(step.argval, _UNKNOWN)
            while isinstance(value, types.ModuleType) and steps[k + 1].opname in _ATTRIBUTES:
                k += 1
                value = getattr(value, steps[k].argval, _UNKNOWN)
            yield value
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            seen = {name: cells[name] for name in inner.co_freevars if name in cells}
            yield from _used_by(inner, names, seen)


def _reached_from(value: Any) -> Iterator[object]:
    if type(value) in (tuple, frozenset):
        yield from value
    elif type(value) is functools.partial:
        yield from (value.func, *value.args, *value.keywords.values())
    elif type(value) is types.FunctionType:
        yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        yield from vars(value).values()
        try:
            contents = [cell.cell_contents for cell in value.__closure__ or ()]
        except ValueError:  # a variable that has no value yet
            yield _UNKNOWN
            return
        cells = dict(zip(value.__code__.co_freevars, contents))
        yield from _used_by(value.__code__, vars(builtins) | value.__globals__, cells)
    else:
        yield _UNKNOWN


def constants_of(*values: object) -> list[object] | None:
    """The data that these functions and extra arguments refer to. None if they may hold state."""
    pending, seen = list(values), {}
    while pending:
        value = pending.pop()
        if value is _UNKNOWN:
            return None
        if id(value) not in seen:
            seen[id(value)] = value
            if not (_is_constant(value) or _is_known_function(value)):
                pending.extend(_reached_from(value))
    return list(filter(_is_constant, seen.values()))
