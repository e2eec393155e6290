"""Memory maps. The ranks would share a writable one, and each would apply every update to it."""

import functools
from os import PathLike
from typing import IO, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._interop.versions import before_reading
from rankwise._interop.writing import Path, is_path
from rankwise._runtime.collective import is_alone

Mode: TypeAlias = Literal["r", "c", "r+", "w+", "readonly", "copyonwrite", "readwrite", "write"]


def check_mode(function: str, mode: object) -> None:
    """Refuses a mode that writes to the file, on several ranks."""
    if mode in ("r+", "w+", "readwrite", "write") and not is_alone(_core.world):
        raise ValueError(
            f"{function}: mode {mode!r} would let each of the {_core.world.size} ranks apply every "
            "update to the one file; use np.load and np.save, or mode 'r' or 'c'. For a map that "
            "one rank alone writes, as x.store does, open it with NumPy itself"
        )


class _LikeMemmap(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, np.memmap) if cls is memmap else cls in type(instance).__mro__

    def __subclasscheck__(cls, subclass: type) -> bool:
        return (np.memmap if cls is memmap else cls) in subclass.__mro__


class memmap(np.memmap[Any, Any], metaclass=_LikeMemmap):
    """Makes a `numpy.memmap`, but not a writable one on several ranks."""

    def __new__(
        cls,
        filename: Path | IO[bytes],
        dtype: DTypeLike = np.uint8,
        mode: Mode = "r+",
        *args: Any,
        **keywords: Any,
    ) -> Any:
        check_mode("memmap", mode)
        if is_path(filename):
            before_reading(filename)
        kind = np.memmap if cls is memmap else cls
        return np.memmap.__new__(kind, filename, dtype, mode, *args, **keywords)


@functools.wraps(np.lib.format.open_memmap)
def open_memmap(
    filename: str | PathLike[Any], mode: Mode = "r+", *args: Any, **keywords: Any
) -> np.memmap[Any, Any]:
    check_mode("open_memmap", mode)
    if is_path(filename):
        before_reading(filename)
    return np.lib.format.open_memmap(filename, mode, *args, **keywords)
