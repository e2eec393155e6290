"""NumPy's .npy files. For a split array, the path must name the same file on every rank."""

import contextlib
import operator
import os
from typing import Any, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.order import arranged
from rankwise._core import Array, Context
from rankwise._functions.common import stacked
from rankwise._interop.npy import read_header
from rankwise._interop.reading import read_data, truncated
from rankwise._interop.writing import Path, checked_writes, replacing
from rankwise._runtime.collective import agreeing, from_all_ranks, sharing_errors
from rankwise._runtime.replay import replayed_without_arrays
from rankwise._types import ArrayLike

_MOST_HEADER_BYTES = 1 << 20  # as in the library


def _encoded(path: Path, suffix: bytes = b"") -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"embedded null byte in the path {path!r}")
    name += b"" if name.endswith(suffix) else suffix
    return name


def joined(value: object) -> Any:
    """One Array in C order for a list that holds some, as NumPy makes. Anything else as it is."""
    array = stacked(value)
    return arranged(array, "C") if isinstance(array, Array) and array is not value else array


def _load_as_numpy_parses(ctx: Context, name: bytes, split: int) -> Any:
    """None if NumPy cannot read the header either, or if no Array can hold the data."""
    with contextlib.ExitStack() as stack:
        with agreeing(ctx, "load"):
            file = stack.enter_context(open(name, "rb"))
            header, consumed = read_header(file, _MOST_HEADER_BYTES)
            present = os.fstat(file.fileno()).st_size - consumed
        if not header or not header.fits_array:
            return None
        if present < header.nbytes:
            raise truncated(os.fsdecode(name), header, present) from None
        if not header.shape:
            return np.fromfile(file, header.dtype, 1).reshape(())
        return read_data(ctx, file, header, split)


@replayed_without_arrays
def _is_one_file(name: bytes) -> bool:
    """On another node the name may be another file's, and so may /dev/stdin on another rank."""
    try:
        # Opening it has an NFS client ask the server.
        with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
        own = np.array([status.st_ino, status.st_size, status.st_mtime_ns % 2**64], np.uint64)
    except OSError:
        own = np.zeros(3, np.uint64)
    table = from_all_ranks(_core.world, own)
    return bool((table == table[0]).all())


def load(path: Path, *, split: SupportsIndex = 0, ctx: Context | None = None) -> Array:
    """Reads a .npy file, each rank its own block. A 0-d array comes back as NumPy's."""
    with sharing_errors(ctx):
        name, split = _encoded(path), operator.index(split)
    if _core.controls() and not _is_one_file(name):
        whole: Array | None = _load_as_numpy_parses(_core.world, name, split)
        return np.load(name) if whole is None else whole
    try:
        return _core.load(ctx, name, split)
    except (ValueError, NotImplementedError):
        # The library parses the headers that NumPy writes. NumPy reads any spelling of a dtype.
        array: Array | None = _load_as_numpy_parses(ctx or _core.world, name, split)
        if array is None:
            raise
        return array


def save(path: Path, x: ArrayLike, *, ctx: Context | None = None) -> None:
    """Writes a .npy file, each rank its own block. Like `numpy.save`, adds a missing ".npy".

    Data that is not split is written by whoever calls, and needs no `ctx`.
    """
    array = joined(adapt(x))
    if not isinstance(array, Array):
        with replacing(path, ".npy") as staged, checked_writes(staged) as file:
            return np.save(file, array, allow_pickle=False)
    ctx = ctx or array.ctx
    with sharing_errors(ctx):
        name = _encoded(path, b".npy")
    return _core.save(ctx, name, array)
