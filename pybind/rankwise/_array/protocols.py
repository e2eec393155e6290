"""The members of `ndarray` by which other libraries recognise and take an array.

`__array_interface__` and `__array_struct__` lend no memory: a mere probe for them would gather, and
NumPy would take them in place of `__array__`. `__index__` needs an array without axes.
"""

import importlib
import types
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.callers import caller_is_pillow
from rankwise._array.conversion import without_copy
from rankwise._array.dispatch import method
from rankwise._array.gathering import gathered
from rankwise._array.snapshot import snapshot
from rankwise._core import Array, SmallArray

_NUMPY = np.empty(0)


def device(self: Array) -> str:
    """Always "cpu"."""
    return _NUMPY.device


@method
def to_device(self: Array, device: Any, /, *, stream: Any = None) -> Array:
    """The array itself, for the device "cpu"."""
    _NUMPY.to_device(device, stream=stream)
    return self


def __array_interface__(self: Array) -> dict[str, object]:
    """Only for Pillow, which given strides calls `tobytes`. NumPy would take it for memory."""
    if not caller_is_pillow():
        raise AttributeError("a rankwise.Array has no __array_interface__; np.asarray(x) has one")
    return {"shape": self.shape, "typestr": self.dtype.str, "strides": _core.whole_strides(self)}


@method
def dumps(self: Array) -> bytes:
    """The pickle of the whole array, on every rank."""
    return gathered(self, "dumps").dumps()


@method
def __dlpack_device__(self: Array) -> tuple[int, int]:
    return _NUMPY.__dlpack_device__()


@method
def __dlpack__(
    self: Array,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if copy is False:
        raise BufferError(f"a rankwise.Array is exported only by a copy; {without_copy()}")
    whole = gathered(self, "from_dlpack")
    exported = whole if copy else snapshot(whole, self)
    return exported.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)


def namespace(api_version: Any = None) -> types.ModuleType:
    _NUMPY.__array_namespace__(api_version=api_version)  # checks the version
    return importlib.import_module("rankwise.array_api")


@method
def __array_namespace__(self: Array, /, *, api_version: Any = None) -> types.ModuleType:
    """`rankwise.array_api`."""
    return namespace(api_version)


@method
def __array_wrap__(self: Array, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
    return array if isinstance(array, Array) else _NUMPY.__array_wrap__(array, context, scalar)


@method
def __array_finalize__(self: Array, source: object, /) -> None:
    """Does nothing, as `ndarray`'s does."""


method(property(device))
method(property(__array_interface__))
SmallArray.__array_namespace__ = __array_namespace__  # type: ignore[assignment, method-assign]
Array.__array_priority__ = _NUMPY.__array_priority__
Array.__class_getitem__ = classmethod(types.GenericAlias)  # type: ignore[attr-defined]
