"""Under the launcher, the user's own code gets `rankwise.numpy` when it imports NumPy.

`sys.modules` is left alone, so installed libraries, and C code that looks there, keep NumPy.
"""

import builtins
import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType, ModuleType

import numpy

import rankwise.numpy
from rankwise import _core
from rankwise._array.small import is_installed

_import, _import_module = builtins.__import__, importlib.import_module
_main_packages = {"__main__"}
# These import a name that the user has given as text, to replace what the user's code sees.
_PATCHERS = ("unittest.mock", "mock.mock", "_pytest.monkeypatch")


def is_users_module(name: object, file: object) -> bool:
    package = str(name).partition(".")[0]
    if package in ("numpy", "rankwise"):
        return False
    return package in _main_packages or not (isinstance(file, str) and is_installed(file))


def _is_users(frame: FrameType | None) -> bool:
    """Code that `exec` runs without a module, and `pkgutil`, act for whoever called them."""
    while frame:
        name = frame.f_globals.get("__name__")
        if name == "__main__" or name in _PATCHERS:
            return True
        if "__file__" in frame.f_globals and name != "pkgutil":
            return is_users_module(name, frame.f_globals["__file__"])
        frame = frame.f_back
    return False


def _ours(name: str, wants_top: bool) -> ModuleType | None:
    """What the caller of the import gets, or None for what it asked for."""
    if not _is_users(sys._getframe(1).f_back):
        return None
    if name.partition(".")[0] == "mpi4py":
        if _core.world.size == 1:
            return None
        raise ImportError(
            "under `rankwise`, only rank 0 runs the script, so it cannot use mpi4py; "
            "run an MPI program as `mpiexec -n 4 python job.py`",
            name=name,
        )
    _import(name)  # for NumPy's own error, if there is no such module
    found = None if "._" in name else _import_module(f"rankwise.{name}")
    return rankwise.numpy if wants_top else found


def _for_statement(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType | None:
    # An empty list marks C's PyImport_Import, which ignores the answer.
    if level or (fromlist == [] and globals is locals is not None):
        return None
    found = _ours(name, wants_top=not fromlist)
    return found and (_import(found.__name__, fromlist=fromlist) if fromlist else found)


def _for_function(name: str, package: str | None = None) -> ModuleType | None:
    return _ours(name, wants_top=False)


class _Hook(functools.partial[object]):
    """Runs in C, because a frame of ours would be blamed for the warnings of imported modules."""

    def __reduce__(self) -> str:
        """By name, as the function that it replaces."""
        return str(vars(self)["__name__"])


def _intercept(original: Callable[..., object], redirect: Callable[..., object]) -> object:
    return functools.update_wrapper(_Hook(_core.intercept_import, original, redirect), original)


def _share_added_names() -> None:
    """A script may set `np.float = float` for the sake of an old library, which has NumPy."""
    ours, missing = vars(rankwise.numpy), vars(numpy)["__getattr__"]
    original = set(ours)

    def attribute(name: str) -> object:
        is_added = name in ours and name not in original and not name.startswith("_")
        return ours[name] if is_added and not isinstance(ours[name], ModuleType) else missing(name)

    vars(numpy)["__getattr__"] = attribute


def redirect_numpy(main_package: str | None) -> None:
    """`main_package`, which `-m` names, is the user's even if it is installed."""
    _main_packages.add(main_package or "__main__")
    _share_added_names()
    vars(builtins)["__import__"] = _intercept(_import, _for_statement)
    vars(importlib)["import_module"] = _intercept(_import_module, _for_function)
