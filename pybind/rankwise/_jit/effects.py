"""What compiled code may do besides computing, read from the symbols that it refers to."""

import re
from typing import Any, NamedTuple

WALK = "rankwise_walk"


class Effects(NamedTuple):
    can_fail: bool
    serial: bool
    pure: bool  # it never enters Python


def _is_body(name: str) -> bool:
    """As against the wrappers that Numba adds, which all enter Python."""
    return name.startswith("_ZN") and not name.startswith("_ZN7cpython")


def defined_functions(library: Any) -> list[Any]:
    module = library._get_module_for_linking()
    return [function for function in module.functions if not function.is_declaration]


def effects_of(library: Any) -> Effects:
    """The code has been optimised, so a `raise` that cannot be reached does not count."""
    bodies = [str(function) for function in defined_functions(library) if _is_body(function.name)]
    symbols = set(re.findall(r'@"?([\w.]+)', "".join(bodies)))
    needs_gil = not bodies or any(name.startswith(("Py", "_Py", "numba_gil")) for name in symbols)
    # Numba keeps a random state for each thread.
    draws = any(name.startswith("numba_get_") and "random_state" in name for name in symbols)
    # An exception is a pickled constant.
    raises = any(name.startswith(".const.pickle") or name == WALK for name in symbols)
    # A pointer from ctypes or cffi may lead to a Python callback.
    calls_out = any(name.startswith("numba.dynamic.globals") for name in symbols)
    can_fail = needs_gil or raises
    return Effects(can_fail, serial=needs_gil or draws, pure=not (can_fail or calls_out))
