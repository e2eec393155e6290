"""The namespace of the Python array API standard, which `x.__array_namespace__()` gives.

It is `rankwise.numpy`, but for the functions below, where NumPy mostly departs from the standard.
"""

import importlib as _importlib
import sys as _sys
from typing import Any

import numpy as _np

from rankwise._array import small as _small
from rankwise._core import Array as _Array
from rankwise._core import world as _world

_ours: Any = _importlib.import_module("rankwise.numpy")

__array_api_version__ = _np.__array_api_version__
__array_namespace_info__ = _np.__array_namespace_info__


def sort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """The standard's `sort`."""
    if not descending:
        return _ours.sort(x, axis=axis, stable=stable)
    return _ours.flip(_ours.sort(_ours.flip(x, axis), axis=axis, stable=stable), axis)


def argsort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """The standard's `argsort`. Equal elements keep their order, also when descending."""
    if not descending:
        return _ours.argsort(x, axis=axis, stable=stable)
    from_end = _ours.argsort(_ours.flip(x, axis), axis=axis, stable=stable)
    return x.shape[axis] - 1 - _ours.flip(from_end, axis)


def clip(x: Any, /, min: Any = None, max: Any = None, **options: Any) -> Any:
    """The standard's `clip`, whose result has the dtype of `x`."""
    clipped = _ours.clip(x, min, max, **options)
    keeps_dtype = hasattr(x, "dtype") and options.get("out") is None
    return clipped.astype(x.dtype, copy=False) if keeps_dtype else clipped


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    """The standard's `from_dlpack`. A split array stays split."""
    if type(x) is _Array:
        return _ours.asarray(x, device=device, copy=copy)
    return _ours.from_dlpack(x, device=device, copy=copy)


def _whole_if_small(x: Any) -> Any:
    """Libraries loop over distinct values, such as classes, and make small matrices from them."""
    is_small = type(x) is _Array and x.ctx is _world and not _small.is_large(x.shape)
    return _small.wrap_array(x.gather(), split=False) if is_small else x


def _of_distinct(result: Any) -> Any:
    names = set(result._fields) - {"inverse_indices"}
    return result._replace(**{k: _whole_if_small(getattr(result, k)) for k in sorted(names)})


def unique_values(x: Any, /) -> Any:
    """The standard's `unique_values`. Here and below, few values are whole on every rank."""
    # NumPy's `unique_values` does not sort them, but scikit-learn counts on that.
    return _whole_if_small(_ours.unique(x, equal_nan=False))


def unique_counts(x: Any, /) -> Any:
    """The standard's `unique_counts`."""
    return _of_distinct(_ours.unique_counts(x))


def unique_inverse(x: Any, /) -> Any:
    """The standard's `unique_inverse`."""
    return _of_distinct(_ours.unique_inverse(x))


def unique_all(x: Any, /) -> Any:
    """The standard's `unique_all`."""
    return _of_distinct(_ours.unique_all(x))


def finfo(type: Any, /) -> Any:
    """The standard's `finfo`, of a dtype or an array."""
    return _np.finfo(type.dtype if isinstance(type, _ours.ndarray) else type)


def iinfo(type: Any, /) -> Any:
    """The standard's `iinfo`, of a dtype or an array."""
    return _np.iinfo(type.dtype if isinstance(type, _ours.ndarray) else type)


def __getattr__(name: str) -> Any:
    # SciPy looks here before it converts. Its bare ufuncs take split arrays.
    if name == "special" and "scipy.special._ufuncs" in _sys.modules:
        return _sys.modules["scipy.special._ufuncs"]
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, getattr(_ours, name))


def __dir__() -> list[str]:
    return dir(_np)
