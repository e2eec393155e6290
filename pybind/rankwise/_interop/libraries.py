"""Functions of other libraries that misread a split array, and are given a whole copy instead.

Most functions convert their input, and need nothing. Those listed here test for `ndarray` and have
no hook: pandas takes any other mask for row numbers. Each is replaced when its library is imported.
"""

import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from rankwise._array.callers import way_out_for
from rankwise._array.fallback import call_numpy
from rankwise._array.gathering import gathered
from rankwise._array.snapshot import snapshot
from rankwise._core import Array, Guard
from rankwise._interop import namespaces
from rankwise._interop.finalizing import wrap_finalize
from rankwise._interop.undispatched import guard_shuffles

_OPERATORS = "add and divmod floordiv matmul mod mul or pow sub truediv xor"
_OF_PANDAS_OBJECTS = " ".join(
    [
        *(f"__{name}__ __r{name}__ __i{name}__ {name} r{name}" for name in _OPERATORS.split()),
        *(f"__{name}__ {name}" for name in ("eq", "ge", "gt", "le", "lt", "ne")),
        "__array_ufunc__ __getitem__ __setitem__ delete div rdiv groupby join merge",
        # `where` and `mask` count references to find chained assignment, so they are left alone.
        "_where pivot_table set_index",
    ]
)

# For each library: the paths to its modules or classes, and their functions. A method is replaced
# in every base class and subclass that defines it. Names that a version lacks are passed over,
# and "*" is a module's `__all__`.
_FUNCTIONS = {
    "h5py": {"Dataset": "__getitem__ __setitem__ read_direct write_direct"},
    "matplotlib.colors": {"LightSource": "hillshade shade shade_rgb"},
    "pandas": {
        "": "array factorize merge merge_asof pivot_table unique",
        "DataFrame": f"{_OF_PANDAS_OBJECTS} __init__ from_records",
        "Index": _OF_PANDAS_OBJECTS,
        "Series": f"{_OF_PANDAS_OBJECTS} __init__",
        "core.indexing._LocationIndexer": "__getitem__ __setitem__",
    },
    "scipy.linalg.interpolative": {"": "estimate_rank interp_decomp svd"},
    "scipy.ndimage": {"": "*"},
    "scipy.sparse.linalg": {"SuperLU": "solve"},
    "sklearn.feature_extraction.image": {"": "extract_patches_2d"},
    "sklearn.linear_model": {"": "lars_path"},
    "xarray": {"Dataset": "interp"},
}

# The parameter by which a library's functions take an array to fill.
_OUTPUTS = {"h5py": "dest", "scipy.ndimage": "output"}

_IMMUTABLE_TYPE = 1 << 8


def _call_on_whole(library: str, function: Callable[..., Any], /, *args: Any, **keys: Any) -> Any:
    package = library.partition(".")[0]
    if library in _OUTPUTS:
        given = inspect.signature(function).bind(*args, **keys).arguments
        if isinstance(given.get(_OUTPUTS[library]), Array):
            return call_numpy(function, args, keys, f"{library}.{function.__qualname__}")

    def convert(value: Any) -> Any:
        if isinstance(value, Array):
            whole = gathered(value, package, way_out_for(package))
            return snapshot(whole, value, follows=keys.get("copy") is False)
        if type(value) is dict:
            return {key: convert(part) for key, part in value.items()}
        return type(value)(map(convert, value)) if type(value) in (list, tuple) else value

    named = {name: value if name == "out" else convert(value) for name, value in keys.items()}
    return function(*convert(args), **named)


def _guard(library: str, owner: object, function: Any) -> Any:
    if isinstance(function, classmethod):
        return classmethod(_guard(library, owner, function.__func__))
    guard = Guard(function, functools.partial(_call_on_whole, library, function))
    functools.update_wrapper(guard, function)
    if isinstance(owner, ModuleType):  # pickle would find the original in its own module
        guard.__module__ = owner.__name__
    return guard


def _descendants(kind: type) -> list[type]:
    children: list[type] = kind.__subclasses__()
    return [each for child in children for each in (child, *_descendants(child))]


def _guard_library(module: ModuleType) -> None:
    library, package = module.__name__, module.__name__.partition(".")[0]
    for path, listed in _FUNCTIONS[library].items():
        names = module.__all__ if listed == "*" else listed.split()
        found: Any = module
        for step in filter(None, path.split(".")):
            found = getattr(found, step, None)
        family = [*found.__mro__[1:], *_descendants(found)] if isinstance(found, type) else []
        family = [kind for kind in family if kind.__module__.partition(".")[0] == package]
        for owner in [found, *family] if found else []:
            for name in vars(owner).keys() & names:
                function = vars(owner)[name]
                if isinstance(function, Guard):
                    continue
                if getattr(owner, "__flags__", 0) & _IMMUTABLE_TYPE:
                    _guard(library, owner, function).attach(owner, name)
                elif callable(function) or isinstance(function, classmethod):
                    setattr(owner, name, _guard(library, owner, function))


def _call_routine(routine: Any, /, *args: object, **keywords: object) -> Any:
    name = f"scipy.linalg's {routine.__name__.split()[-1]}"
    return call_numpy(lambda *given, **named: routine(*given, **named), args, keywords, name)


def _guard_routines(module: ModuleType) -> None:
    """f2py works in place on an ndarray, and on a copy of all else. Each module has one type."""
    for kind in {type(value) for value in vars(module).values()}:
        if kind.__name__ == "fortran" and not isinstance(call := vars(kind)["__call__"], Guard):
            Guard(call, _call_routine).attach(kind, "__call__")


_STEPS: dict[str, Callable[[ModuleType], None]] = {
    **dict.fromkeys(_FUNCTIONS, _guard_library),
    **dict.fromkeys(("scipy.linalg.blas", "scipy.linalg.lapack"), _guard_routines),
    "mpi4py.MPI": wrap_finalize,
    "numpy.random": guard_shuffles,
    **namespaces.STEPS,
}


class _Loader:
    """Another loader, with a step after it."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _STEPS[module.__name__](module)


class _Finder:
    """For `sys.meta_path`. It leaves the search to the other finders."""

    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _STEPS or name in self._searching or name in sys.modules:
            return None
        self._searching.add(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching.remove(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, _Finder())
for _name, _step in _STEPS.items():
    if sys.modules.get(_name):
        _step(sys.modules[_name])
