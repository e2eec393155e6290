"""Gathers that the user did not ask for by name, and their limit."""

import os
from collections import Counter

from rankwise._array.order import gather_in_order
from rankwise._core import Array, Context
from rankwise._types import NumpyArray

_fallbacks: Counter[str] = Counter()


def count_fallback(ctx: Context, name: str) -> None:
    """Notes that NumPy's function `name` ran on gathered arguments. Local."""
    _fallbacks[name] += 1


def gather_limit(ctx: Context) -> int:
    """The bytes that one call may gather unasked. It is the same on all ranks."""
    return int(os.environ.get("RW_GATHER_LIMIT", 1 << 30))


def check_limit(arrays: list[Array], caller: str, way_out: str | None = None) -> None:
    """Raises, on every rank and without a message, if `caller` may not gather all of `arrays`."""
    size = sum(array.nbytes for array in arrays)
    if size > gather_limit(arrays[0].ctx):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise TypeError(
            f"{caller} needs all of shape {shapes}: {size} bytes, which is over RW_GATHER_LIMIT\n"
            + (way_out or "Pass it rw.gather(x), or raise the limit.")
        )


def gathered(array: Array, caller: str, way_out: str | None = None) -> NumpyArray:
    """A writable copy of the whole array on every rank, in NumPy's memory order. Collective."""
    check_limit([array], caller, way_out)
    return gather_in_order(array)
