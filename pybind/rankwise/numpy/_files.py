"""NumPy's file functions. Whoever calls writes data that is not split, by rename."""

import functools
import os
from collections.abc import Callable
from typing import IO, Any, Literal, ParamSpec, TypeVar

import numpy as np

from rankwise._array.creation import long_axis
from rankwise._functions.common import holds_split, stacked
from rankwise._interop import files
from rankwise._interop.versions import before_reading
from rankwise._interop.writing import Path, is_path, replacing
from rankwise._types import ArrayLike
from rankwise.numpy import _converting
from rankwise.numpy._maps import check_mode
from rankwise.numpy._small import SmallArray, is_large, plain, wrap_result

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _by_rename(function: Callable[..., None], key: str, suffix: str = "") -> Callable[..., None]:
    """`key` is the name of the function's first parameter, the file."""

    @functools.wraps(function)
    def write(*args: object, **keywords: object) -> None:
        if not args and key in keywords:
            args = (keywords.pop(key),)
        if not args or not is_path(args[0]):
            return function(*args, **keywords)
        with replacing(args[0], suffix) as staged:
            return function(staged, *args[1:], **keywords)

    return write


def _in_step(function: Callable[Parameters, Result], key: str) -> Callable[Parameters, Result]:
    @functools.wraps(function)
    def read(*args: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        file = args[0] if args else keywords.get(key)
        if is_path(file):
            before_reading(file)
        return function(*args, **keywords)

    return read


savetxt = _by_rename(np.savetxt, "fname")
savez = _by_rename(np.savez, "file", ".npz")
savez_compressed = _by_rename(np.savez_compressed, "file", ".npz")
_save_whole = _by_rename(np.save, "file", ".npy")

fromfile = _in_step(_converting.fromfile, "file")
genfromtxt = _in_step(_converting.genfromtxt, "fname")
loadtxt = _in_step(_converting.loadtxt, "fname")


def _method_by_rename(name: str) -> Callable[..., None]:
    @functools.wraps(getattr(np.ndarray, name))
    def write(self: SmallArray, *args: object, **keywords: object) -> None:
        _by_rename(getattr(plain(self), name), "file")(*args, **keywords)

    return write


for _name in ("dump", "tofile"):
    setattr(SmallArray, _name, _method_by_rename(_name))


def save(
    file: str | os.PathLike[str] | IO[bytes], arr: ArrayLike, allow_pickle: bool = True
) -> None:
    """Like `numpy.save`. Each rank writes its own block of a split array."""
    (np.save if holds_split(arr) else _save_whole)(file, stacked(arr), allow_pickle)


def _shape_if_large(path: Path, max_header_size: int) -> tuple[int, ...] | None:
    """From the header alone. An archive, a pickle or a pipe is for NumPy to read or refuse."""
    if not os.path.isfile(path):
        return None
    npy = np.lib.format
    with open(path, "rb") as file:
        try:
            # Version 3.0 differs from 2.0 only in how the names of fields are encoded.
            first = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            shape, _, dtype = read(file, max_header_size)
        except ValueError:
            return None
    return shape if is_large(shape, dtype) else None


def load(
    file: str | os.PathLike[str] | IO[bytes],
    mmap_mode: Literal["r", "r+", "w+", "c"] | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Literal["ASCII", "latin1", "bytes"] = "ASCII",
    *,
    max_header_size: int = 10000,
) -> Any:
    """Like `numpy.load`. Each rank reads its own block of a large .npy file."""
    check_mode("load", mmap_mode)
    if is_path(file):
        before_reading(file)
        limit = 2**64 if allow_pickle else max_header_size
        if mmap_mode is None and (shape := _shape_if_large(file, limit)):
            return files.load(file, split=long_axis(shape))
    return wrap_result(
        np.load(
            file, mmap_mode, allow_pickle, fix_imports, encoding, max_header_size=max_header_size
        )
    )
