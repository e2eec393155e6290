"""Other libraries' arrays as NumPy's, without a copy where they allow it.

Every entry point passes what it does not know through here before NumPy sees it, so that memory on
a device is never read from the host.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from rankwise._array.elements import ElementView, refresh
from rankwise._core import Array
from rankwise._types import NumpyArray

# DLPack's numbers for the CPU, and for host memory that CUDA or ROCm has pinned.
_CPU = 1
_HOST_DEVICES = (_CPU, 3, 11)


class Distributed:
    """The base of the package's other types that lie over the ranks, which are left as they are."""

    __slots__ = ()


_SCALARS = (np.generic, int, float, complex, str, bytes)
_KNOWN = (np.ndarray, Array, Distributed, list, tuple, type, *_SCALARS)


def _name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


def _is_on_device(value: Any) -> bool:
    # Arrow names no device for the dtypes that DLPack lacks, and JAX for an array in shards.
    with suppress(AttributeError, BufferError, TypeError):
        return value.__dlpack_device__()[0] not in _HOST_DEVICES
    return hasattr(value, "__cuda_array_interface__")


class _HostCopy:
    """Asks for a copy on the host, which `numpy.from_dlpack` itself can do only from NumPy 2.1."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0)

    def __dlpack__(self, **request: object) -> Any:
        return self.source.__dlpack__(**request | {"dl_device": (_CPU, 0), "copy": True})


def _copy_to_host(value: object) -> NumpyArray:
    try:
        return np.from_dlpack(_HostCopy(value))
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(
            f"a {_name(value)} lies on a GPU or another device, and DLPack did not copy it to the "
            f"host ({error}); copy it first, as with cupy.asnumpy"
        ) from error


def _from_interface(value: object, interface: dict[str, Any]) -> NumpyArray:
    if interface.get("mask") is not None:
        raise TypeError(f"rankwise would lose the mask of a {_name(value)}")
    data = interface.get("data")
    array = np.asarray(value)
    if isinstance(data, tuple) or data is None or not array.size:
        return array
    # NumPy takes the shape on trust, even where the data is a buffer of known size.
    offset, strides = interface.get("offset", 0), interface.get("strides")
    try:
        np.ndarray(array.shape, f"V{array.itemsize}", data, offset, strides)
    except (TypeError, ValueError):
        raise ValueError(
            f"the shape {array.shape} of a {_name(value)} reaches past its buffer of "
            f"{memoryview(data).nbytes} bytes"
        ) from None
    return array


def _view(value: Any, writing: bool) -> NumpyArray | None:
    """The memory that a host array lends, if it does."""
    with suppress(BufferError, TypeError):
        return np.asarray(memoryview(value))
    if (interface := getattr(value, "__array_interface__", None)) is not None:
        return _from_interface(value, interface)
    # `__array__` knows dtypes that DLPack lacks, but may give a copy.
    if hasattr(value, "__dlpack__") and (writing or not hasattr(value, "__array__")):
        return np.from_dlpack(value)
    return None


def adapt(value: object) -> Any:
    """A NumPy array for another library's array. Anything else is returned as it is."""
    if isinstance(value, _KNOWN):
        if isinstance(value, ElementView):
            refresh(value)
        return value
    if _is_on_device(value):
        return _copy_to_host(value)
    view = _view(value, writing=False)
    if view is not None:
        return view
    return np.asanyarray(value) if hasattr(value, "__array__") else value


def shared_view(value: object) -> NumpyArray | None:
    """A NumPy array on the very memory of `value`; None if it has none to lend on the host."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, _KNOWN) or _is_on_device(value):
        return None
    return _view(value, writing=True)


def adapt_output(value: object) -> NumpyArray:
    """The memory of an `out=` argument. The caller checks that it is writable."""
    view = shared_view(value)
    if view is None:
        raise TypeError(
            "an output must be a rankwise or NumPy array, or lend its memory on the host, "
            f"not {_name(value)}"
        )
    return view
