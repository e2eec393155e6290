"""NumPy's .npy files. The path must name the same file on every rank."""

import operator
import os
from typing import SupportsIndex

from numpy.typing import ArrayLike

from rankwise import _core
from rankwise._collective import sharing_errors
from rankwise._core import Array, Context

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def _encoded(path: Path) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"embedded null byte in the path {path!r}")
    return name


def load(path: Path, *, split: SupportsIndex = 0, ctx: Context | None = None) -> Array:
    """Reads a .npy file, each rank its own block. A 0-d array comes back as NumPy's."""
    with sharing_errors(ctx):
        name, split = _encoded(path), operator.index(split)
    return _core.load(ctx, name, split)


def save(path: Path, x: Array | ArrayLike, *, ctx: Context | None = None) -> None:
    """Writes a .npy file, each rank its own block. Like `numpy.save`, adds a missing ".npy".

    `ctx` is for a NumPy array, which every rank of the context must then pass.
    """
    if ctx is None and isinstance(x, Array):
        ctx = x.ctx
    with sharing_errors(ctx):
        name = _encoded(path)
    _core.save(ctx, name if name.endswith(b".npy") else name + b".npy", x)
