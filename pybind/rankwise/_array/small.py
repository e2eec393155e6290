"""Which new arrays are split, and which are SmallArrays.

A small array stays whole on every rank, where all of NumPy, SciPy and matplotlib can use it. The
choice follows from its size and from the calling code, and so never from the rank count.
"""

import functools
import math
import os
import site
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from types import FrameType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.creation import asarray, long_axis
from rankwise._core import SmallArray
from rankwise._types import AnyArray, NumpyArray


def _read_limit() -> int:
    text = os.environ.get("RW_SPLIT_FROM", "65536")
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"RW_SPLIT_FROM must be a positive number of elements, not {text!r}")
    return int(text)


_core.set_split_from(_read_limit())


@functools.cache
def is_installed(file: str) -> bool:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    parts = file.split(os.sep)
    return (
        "site-packages" in parts
        or "dist-packages" in parts
        or file.startswith(tuple(folder + os.sep for folder in folders))
    )


def _is_namespace(value: object) -> bool:
    return type(value) is _core.StandIn or (
        issubclass(type(value), ModuleType)
        and vars(value).get("__name__", "").startswith("rankwise.numpy")
    )


def is_users(names: Mapping[str, object]) -> bool:
    """Whether code with these globals expects split arrays.

    An installed library does not, unless its module has itself imported `rankwise.numpy`.
    """
    if str(names.get("__name__")).partition(".")[0] == "rankwise":
        return False
    file = names.get("__file__")
    if not isinstance(file, str) or not is_installed(file):
        return True
    return any(map(_is_namespace, list(names.values())))


_ON_BEHALF = (
    "rankwise.numpy",
    __name__,
    "rankwise._ufunc.small_arrays",
    "rankwise._functions.growing",
)


def called_by_user() -> bool:
    """`is_users` for the code that has called into `rankwise.numpy`, or used a SmallArray."""
    frame: FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).startswith(_ON_BEHALF):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_globals)


def is_large(shape: Sequence[int], dtype: DTypeLike | None = None) -> bool:
    """Whether a new array is to be split. Python objects cannot be."""
    if not shape or math.prod(shape) < _core.split_from():
        return False
    described = np.dtype(dtype)
    return not (described.hasobject or described.subdtype or described.kind == "T")


def wrap_array(value: AnyArray, sources: Sequence[object] = (), *, split: bool = True) -> AnyArray:
    """A result of NumPy's, split if it may be, is large and shares no memory with `sources`."""
    if type(value) is not np.ndarray:
        return value
    if (
        split
        and is_large(value.shape, value.dtype)
        and not any(
            isinstance(source, np.ndarray) and np.may_share_memory(value, source)
            for source in sources
        )
    ):
        return asarray(value, split=long_axis(value.shape))
    return value.view(SmallArray)


def wrap_result(value: Any, sources: Sequence[object] = (), *, split: bool = True) -> Any:
    """`wrap_array` for any result, such as a scalar or a tuple of arrays."""
    if type(value) in (tuple, list):
        return type(value)(wrap_result(each, sources, split=split) for each in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(wrap_result(each, sources, split=split) for each in value)
    return wrap_array(value, sources, split=split)


def large_result(value: NumpyArray, sources: Sequence[object], always: bool) -> AnyArray:
    """What C makes of a large result. Memory that is not NumPy's own may be a caller's buffer."""
    owner: object = value
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    split = isinstance(owner, np.ndarray) and (always or called_by_user())
    return wrap_array(plain(value), sources, split=split)


def plain(value: Any) -> Any:
    """`value` with every SmallArray in it viewed as an ndarray."""
    if type(value) in (tuple, list):
        return type(value)(map(plain, value))
    return value.view(np.ndarray) if isinstance(value, SmallArray) else value


def split_if_large(inputs: list[Any]) -> list[Any]:
    """Splits one of some NumPy operands, if they broadcast to a large result."""
    arrays = [x for x in inputs if type(x) is np.ndarray]
    if math.prod([x.size for x in arrays]) < _core.split_from():
        return inputs
    shape = np.broadcast(*arrays).shape
    others_are_scalars = all(type(x) is np.ndarray or np.isscalar(x) for x in inputs)
    if not others_are_scalars or not all(is_large(shape, x.dtype) for x in arrays):
        return inputs
    axis = long_axis(shape) - len(shape)
    chosen = next(x for x in arrays if x.ndim >= -axis and x.shape[axis] == shape[axis])
    return [asarray(x, split=axis) if x is chosen else x for x in inputs]
