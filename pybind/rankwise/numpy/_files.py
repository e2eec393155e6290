"""NumPy's file functions. A named file is written once, and is complete when the call returns."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise import _core, _files
from rankwise._collective import agreeing
from rankwise._core import Array
from rankwise._creation import long_axis
from rankwise.numpy._small import adopt, is_large


def _is_path(file: Any) -> bool:
    return isinstance(file, str | bytes | os.PathLike)


def _on_first_rank(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def write(*args: Any, **keywords: Any) -> None:
        if not _is_path(args[0] if args else keywords.get("file", keywords.get("fname"))):
            return function(*args, **keywords)
        # No rank may still be reading what is about to be replaced.
        _core.agree(None, function.__name__)
        with agreeing(None, function.__name__):
            return function(*args, **keywords) if _core.world.rank == 0 else None

    return write


savetxt, savez = _on_first_rank(np.savetxt), _on_first_rank(np.savez)
savez_compressed, _save_whole = _on_first_rank(np.savez_compressed), _on_first_rank(np.save)


def save(file: Any, arr: Any, allow_pickle: bool = True) -> None:
    """Like `numpy.save`. Each rank writes its own block of a split array."""
    (np.save if isinstance(arr, Array) else _save_whole)(file, arr, allow_pickle)


def load(file: Any, mmap_mode: Any = None, *args: Any, **keywords: Any) -> Any:
    """Like `numpy.load`. Each rank reads its own block of a large .npy file."""
    if _is_path(file) and mmap_mode is None:
        shape = None
        # What cannot be mapped, such as an archive or a pickle, is for NumPy to read or refuse.
        with contextlib.suppress(ValueError, EOFError):
            mapped = np.lib.format.open_memmap(file, "r")
            shape = mapped.shape if is_large(mapped.shape, mapped.dtype) else None
        if shape:
            return _files.load(file, split=long_axis(shape))
    return adopt(np.load(file, mmap_mode, *args, **keywords))
