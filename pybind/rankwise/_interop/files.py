"""NumPy's .npy files. For a split array, the path must name the same file on every rank."""

import operator
import os
from typing import SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._core import Array, Context
from rankwise._functions.common import stacked
from rankwise._interop.writing import Path, replacing
from rankwise._runtime.collective import sharing_errors
from rankwise._types import ArrayLike


def _encoded(path: Path, suffix: bytes = b"") -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"embedded null byte in the path {path!r}")
    name += b"" if name.endswith(suffix) else suffix
    return name


def load(path: Path, *, split: SupportsIndex = 0, ctx: Context | None = None) -> Array:
    """Reads a .npy file, each rank its own block. A 0-d array comes back as NumPy's."""
    with sharing_errors(ctx):
        name, split = _encoded(path), operator.index(split)
    return _core.load(ctx, name, split)


def save(path: Path, x: ArrayLike, *, ctx: Context | None = None) -> None:
    """Writes a .npy file, each rank its own block. Like `numpy.save`, adds a missing ".npy".

    Data that is not split is written by whoever calls, and needs no `ctx`.
    """
    array = stacked(adapt(x))
    if not isinstance(array, Array):
        with replacing(path, ".npy") as staged:
            return np.save(staged, array, allow_pickle=False)
    ctx = ctx or array.ctx
    with sharing_errors(ctx):
        name = _encoded(path, b".npy")
    return _core.save(ctx, name, array)
