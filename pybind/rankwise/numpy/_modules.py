"""NumPy's modules under `rankwise.numpy`, made when they are first used or imported."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rankwise.numpy._polynomials import at_split_points, takes_points
from rankwise.numpy._series import is_series_class, series_class
from rankwise.numpy._standins import FUNCTIONS, numba_type, stand_in

# Those whose functions give arrays. The others, such as `typing`, are NumPy's very modules.
_OF_ARRAYS = ("char", "fft", "lib", "linalg", "ma", "matlib", "polynomial", "rec", "strings")
_WRITTEN_HERE = ("numpy.random", "numpy.testing")


def _is_public(name: str) -> bool:
    return name.startswith("numpy.") and "._" not in name


def _has_overlay(name: str) -> bool:
    return _is_public(name) and name.split(".")[1] in _OF_ARRAYS


def attribute(theirs: ModuleType, name: str) -> Any:
    """`__getattr__` of the module that stands for `theirs`."""
    # Numba compiles calls through it as NumPy's. Its parallel passes know those by the module's
    # name, for which they read `_name` first.
    if name == "_numba_type_":
        return numba_type(theirs)
    if name == "_name":
        return theirs.__name__
    home, value = f"rankwise.{theirs.__name__}", getattr(theirs, name)
    if name.startswith("_"):
        return value
    if isinstance(value, ModuleType):
        if _has_overlay(value.__name__) or value.__name__ in _WRITTEN_HERE:
            value = importlib.import_module(f"rankwise.{value.__name__}")
    elif type(value) in FUNCTIONS:
        value = stand_in(value, home, name, at_split_points(value) if takes_points(value) else None)
    elif is_series_class(value):
        value = series_class(value)
    setattr(sys.modules[home], name, value)
    return value


class Importer:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        theirs = name.removeprefix("rankwise.")
        if theirs == name or not _is_public(theirs) or theirs in _WRITTEN_HERE:
            return None
        found = importlib.util.find_spec(theirs)
        is_package = bool(found and found.submodule_search_locations)
        return found and ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        theirs = importlib.import_module(module.__name__.removeprefix("rankwise."))
        if not _has_overlay(theirs.__name__):
            sys.modules[module.__name__] = theirs
            return
        vars(module).update(
            __all__=getattr(theirs, "__all__", [x for x in vars(theirs) if not x.startswith("_")]),
            __doc__=theirs.__doc__,
            __dir__=functools.partial(dir, theirs),
            __getattr__=functools.partial(attribute, theirs),
        )
