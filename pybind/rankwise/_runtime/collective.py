"""What the collective functions that are written in Python share."""

import operator
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from rankwise import _core
from rankwise._core import Context
from rankwise._types import ArrayLike, NumpyArray

_SAMPLES = 4096  # about so many elements of a large array are compared


@contextmanager
def sharing_errors(ctx: Context | None) -> Iterator[None]:
    """For local work before a call that always communicates: if it fails, so does that call."""
    try:
        yield
    except Exception as error:
        _core.agree(ctx, "", error)
        raise


@contextmanager
def agreeing(ctx: Context | None, step: str) -> Iterator[None]:
    """For local work that all ranks must have finished before any goes on."""
    with sharing_errors(ctx):
        yield
    _core.agree(ctx, step)


def _checksum(value: object, start: int) -> int:
    """Of what is the same in every process, which an object's address or a padding byte is not."""
    if isinstance(value, tuple | list):
        for item in value:
            start = _checksum(item, start)
        value = len(value)
    elif isinstance(value, dict):
        return _checksum(sorted(value.items()), start)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufcmM":
        samples = np.asarray(value).flat[:: value.size // _SAMPLES | 1]
        unpadded = list(samples) if value.dtype.char in "gG" else samples.tobytes()
        return _checksum((value.dtype, value.shape, unpadded), start)
    elif isinstance(value, bytes):
        return zlib.crc32(value, start)
    elif not isinstance(value, str | int | float | complex | np.generic | np.dtype):
        value = type(value).__name__
    return zlib.crc32(f"{value!s};".encode(errors="replace"), start)


def number_step(ctx: Context | None, step: str, *arguments: object) -> None:
    """For work that every rank does on its block, unseen by the library.

    The next halo or global call fails unless all ranks have passed the same `step` and `arguments`.
    """
    if not is_alone(ctx or _core.world):
        _core.end_local_step(ctx, step, _checksum(arguments, 0))


def is_alone(ctx: Context) -> bool:
    """Whether no other rank runs this code, as under the launcher. They may still hold blocks."""
    return ctx.size == 1 or _core.controls()


def from_all_ranks(ctx: Context, row: ArrayLike) -> NumpyArray:
    """A table with the row of each rank that runs this code."""
    rows = np.array([row])
    return rows if _core.controls() else _core.from_local(ctx, rows, 0, True).gather()


def on_any_rank(ctx: Context, fact: bool) -> bool:
    if is_alone(ctx):
        return fact
    facts = _core.allocate(ctx, ctx.size, np.dtype(bool), 0, False)
    facts.local[...] = fact
    return len(facts[facts]) > 0  # one global call, where `any` takes two


def checked_root(function: str, root: SupportsIndex, ctx: Context) -> int:
    root = operator.index(root)
    if not 0 <= root < ctx.size:
        raise ValueError(f"{function}: root {root} is not among the ranks 0 to {ctx.size - 1}")
    return root


def counts_array(counts: Sequence[int] | None) -> NDArray[np.int64] | None:
    return None if counts is None else np.array([operator.index(n) for n in counts], np.int64)
