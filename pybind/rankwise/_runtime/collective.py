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
from rankwise._runtime import filters
from rankwise._types import ArrayLike, NumpyArray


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


@contextmanager
def working_locally(ctx: Context | None, step: str, *arguments: object) -> Iterator[None]:
    """For local work in which no value of a block can cause an error, but a floating-point one.

    No rank waits for another. They compare `step` and the text of `arguments` later.
    """
    with sharing_errors(ctx):
        yield
    _core.end_local_step(ctx, step, zlib.crc32(repr(arguments).encode()))
    # The launcher's workers know only the filters for the user's line.
    if filters.may_raise(anywhere=not _core.controls()):
        _core.agree(ctx, step)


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
    return bool(facts.any())


def checked_root(function: str, root: SupportsIndex, ctx: Context) -> int:
    root = operator.index(root)
    if not 0 <= root < ctx.size:
        raise ValueError(f"{function}: root {root} is not among the ranks 0 to {ctx.size - 1}")
    return root


def counts_array(counts: Sequence[int] | None) -> NDArray[np.int64] | None:
    return None if counts is None else np.array([operator.index(n) for n in counts], np.int64)
