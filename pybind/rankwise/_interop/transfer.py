"""Data that starts on one rank, and rows that go to ranks of the caller's choice."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeVar

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.columns import StringArray, check_split, is_text, local_column
from rankwise._core import Array, Context
from rankwise._runtime.collective import agreeing, checked_root, counts_array, sharing_errors
from rankwise._types import ArrayLike, NumpyArray

Rows = TypeVar("Rows", Array, StringArray)


def _offer(
    function: str, a: ArrayLike | None, root: SupportsIndex, ctx: Context
) -> tuple[int, Any, bool]:
    """The root's number; on the root its array or column; and everywhere, which of those it is."""
    offered, text = None, None
    with sharing_errors(ctx):
        root = checked_root(function, root, ctx)
        if ctx.rank == root:
            if a is None or isinstance(a, Array | StringArray):
                raise TypeError(
                    f"{function}: the root must pass an array that it alone holds, "
                    f"not {type(a).__name__}"
                )
            array = np.asanyarray(adapt(a))
            text = is_text(array)
            offered = local_column(array, ctx) if text else array
    # Either call gives a 0-d array to all; a rank that is elsewhere should hear the right name.
    if function == "bcast":
        return root, offered, bool(_core.bcast(ctx, text, root))
    return root, offered, bool(_core.scatter(ctx, text, root, 0, None))


def bcast(
    a: ArrayLike | None, root: SupportsIndex = 0, *, ctx: Context | None = None
) -> NumpyArray:
    """A NumPy copy, on every rank, of the array that `root` passes. The others may pass None."""
    ctx = ctx or _core.world
    root, offered, text = _offer("bcast", a, root, ctx)
    if not text:
        return _core.bcast(ctx, offered, root)
    column = _core.column_bcast(ctx, offered, root)
    with agreeing(ctx, "bcast of strings"):
        return column.block()


def scatter(
    a: ArrayLike | None,
    root: SupportsIndex = 0,
    *,
    split: SupportsIndex = 0,
    counts: Sequence[int] | None = None,
    ctx: Context | None = None,
) -> Any:
    """Splits the array that `root` passes. The others may pass None.

    Rank r gets `counts[r]` rows, or by default an even share. All ranks pass the same `counts`.
    """
    ctx = ctx or _core.world
    root, offered, text = _offer("scatter", a, root, ctx)
    with sharing_errors(ctx):
        rows, split = counts_array(counts), operator.index(split)
        if text:
            check_split(split)
    if text:
        return StringArray(_core.column_scatter(ctx, offered, root, rows))
    return _core.scatter(ctx, offered, root, split, rows)


def route(x: Rows, dest: ArrayLike) -> Rows:
    """Sends row `i` of the split axis to rank `dest[i]`. Each rank's rows keep their order."""
    if isinstance(x, StringArray):
        return StringArray(x._column.route(dest))
    if not isinstance(x, Array):
        raise TypeError(f"route: x must be split over the ranks, not a {type(x).__name__}")
    return _core.route(x, dest)
