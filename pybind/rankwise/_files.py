"""NumPy's .npy files. The path must name the same file on every rank."""

import os
from typing import SupportsIndex

from numpy.typing import ArrayLike

from rankwise import _core
from rankwise._core import Array, Context

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def load(path: Path, *, split: SupportsIndex = 0, ctx: Context | None = None) -> Array:
    """Reads a .npy file, each rank its own block. A 0-d array comes back as NumPy's."""
    return _core.load(ctx, os.fsencode(path), split)


def save(path: Path, x: Array | ArrayLike, *, ctx: Context | None = None) -> None:
    """Writes a .npy file, each rank its own block. Like `numpy.save`, adds a missing ".npy".

    `ctx` is for a NumPy array, which every rank of the context must then pass.
    """
    name = os.fsencode(path)
    if ctx is None and isinstance(x, Array):
        ctx = x.ctx
    _core.save(ctx, name if name.endswith(b".npy") else name + b".npy", x)
