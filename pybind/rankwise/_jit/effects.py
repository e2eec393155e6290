"""What compiled code may do besides computing, read from the symbols that it refers to."""

from typing import NamedTuple

from llvmlite import binding
from numba.core.codegen import CodeLibrary

from rankwise._jit.draws import generators_in

WALK = "rankwise_walk"


class Effects(NamedTuple):
    can_fail: bool
    serial: bool
    pure: bool  # it never enters Python
    generators: frozenset[str]


def _is_body(name: str) -> bool:
    """As against the wrappers that Numba adds, which all enter Python."""
    return name.startswith("_ZN") and not name.startswith("_ZN7cpython")


def _module_of(library: CodeLibrary) -> binding.ModuleRef:
    """Numba's public `get_llvm_str` is empty for a library that came from its cache."""
    return library._get_module_for_linking()


def _symbols_of_bodies(library: CodeLibrary) -> set[str]:
    """LLVM's linker takes a module's external definitions, and only what those refer to."""
    module, linked = _module_of(library).clone(), binding.parse_assembly("")
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration:
            is_body = symbol.is_function and _is_body(symbol.name)
            symbol.linkage = "external" if is_body else "internal"
    linked.link_in(module)
    return {symbol.name for symbol in (*linked.functions, *linked.global_variables)}


def effects_of(library: CodeLibrary) -> Effects:
    """The code has been optimised, so a `raise` that cannot be reached does not count."""
    symbols = _symbols_of_bodies(library)
    needs_gil = not symbols or any(name.startswith(("Py", "_Py", "numba_gil")) for name in symbols)
    # Numba keeps a random state for each thread.
    draws = any(name.startswith("numba_get_") and "random_state" in name for name in symbols)
    # An exception is a pickled constant.
    raises = any(name.startswith(".const.pickle") or name == WALK for name in symbols)
    # A pointer from ctypes or cffi may lead to a Python callback.
    calls_out = any(name.startswith("numba.dynamic.globals") for name in symbols)
    can_fail = needs_gil or raises
    serial, pure = needs_gil or draws, not (can_fail or calls_out)
    return Effects(can_fail, serial, pure, generators_in(symbols))
