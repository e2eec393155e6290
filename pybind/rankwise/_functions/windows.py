"""Sliding windows, other strided views, and functions that need their neighbours' rows."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.lib import stride_tricks
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise import _core
from rankwise._array.arguments import compare_arguments
from rankwise._array.dispatch import implements
from rankwise._array.order import is_packed
from rankwise._array.strided import Strided, affine_view, strided_view
from rankwise._core import Array
from rankwise._functions.blockwise import beside
from rankwise._functions.common import cut
from rankwise._runtime.collective import sharing_errors
from rankwise._runtime.redirecting import redirect
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray


@implements(stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Array, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    # NumPy's checks and shape, with no memory.
    model = np.broadcast_to(np.False_, x.shape)
    shape = stride_tricks.sliding_window_view(model, window_shape, axis).shape
    own = range(x.ndim)
    axes = own if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    steps = [[int(k == moving) for k in own] for moving in (*own, *axes)]
    return affine_view(x, shape, [0] * x.ndim, steps, bool(writeable))


def in_memory(x: Array) -> Strided:
    """As it would lie on one rank, among the other views of its data."""
    return Strided(x.shape, x.strides, _core.whole_offset(x))


def as_strided(
    x: Array,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Any:
    """Like NumPy's, but it always checks its bounds."""
    shape = x.shape if shape is None else tuple(map(operator.index, shape))
    if strides is None and is_packed(x):
        strides = [x.itemsize * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    strides = x.strides if strides is None else tuple(map(operator.index, strides))
    if len(strides) != len(shape):
        raise ValueError("mismatch in length of strides and shape")
    if min(shape, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    view = Strided(shape or (1,), strides or (0,), _core.whole_offset(x))
    writable = bool(writeable) and x.flags.writeable
    for source in (x, x.base):
        result = (
            source
            if source is None
            else strided_view(source, in_memory(source), view, x.dtype, writable)
        )
        if result is not None:
            return result if shape else result[0, ...]
    raise ValueError(
        f"as_strided: a view of shape {shape} and strides {strides} reaches outside the split "
        f"array of shape {x.shape} and strides {x.strides}; pass the array that it is a view of"
    )


def _as_strided(theirs: Callable[..., object], x: object, *args: Any, **keywords: Any) -> object:
    return as_strided(x, *args, **keywords) if type(x) is Array else theirs(x, *args, **keywords)


# NumPy's does not dispatch. On a packed snapshot, the strides of a view with gaps would reach other
# elements, or none.
redirect(stride_tricks.as_strided, _as_strided)


def _depths(depth: Any, x: AnyArray, axis: int) -> tuple[int, int]:
    """The rows that are needed before and after a block along `axis`."""
    if isinstance(depth, dict):
        by_axis = dict(zip(normalize_axis_tuple(tuple(depth), x.ndim), depth.values()))
        depth = [by_axis.get(k, 0) for k in range(x.ndim)]
    entries = depth if isinstance(depth, list | tuple) else [depth] * x.ndim
    if len(entries) != x.ndim:
        raise ValueError(f"map_overlap: depth has {len(entries)} entries, and x {x.ndim} axes")
    sides = [entry if isinstance(entry, list | tuple) else (entry, entry) for entry in entries]
    pairs = [(operator.index(before), operator.index(after)) for before, after in sides]
    if min(map(min, pairs)) < 0:
        raise ValueError(f"map_overlap: depth must not be negative, not {depth}")
    return pairs[axis]


def _trimmed(
    function: Callable[[NumpyArray], ArrayLike], block: NumpyArray, axis: int, own: slice
) -> NumpyArray:
    # A script's function has `rankwise.numpy` for NumPy, and what it makes is this rank's own.
    usual = _core.split_from()
    _core.set_split_from(np.iinfo(np.intp).max)
    try:
        result = np.asarray(function(block))
    finally:
        _core.set_split_from(usual)
    if result.shape[axis : axis + 1] != (block.shape[axis],):
        raise ValueError(
            f"map_overlap: the function must keep the length of axis {axis}, but it made shape "
            f"{result.shape} from {block.shape}"
        )
    return cut(result, axis, own.start, own.stop)


def _rows_with_halo(x: Array, before: int, after: int) -> NumpyArray:
    """A copy of this rank's block, with as many of those rows around it as the array has."""
    starts, counts = np.array(x.offsets), np.array(x.counts)
    firsts = np.maximum(starts - before, 0)
    ends = np.where(counts, np.minimum(starts + counts + after, x.shape[x.split]), firsts)
    return _core.fetch_rows(x, np.array([firsts, ends - firsts], np.int64))


def map_overlap(
    function: Callable[[NumpyArray], ArrayLike],
    x: ArrayLike,
    depth: SupportsIndex | Sequence[Any] | dict[int, Any],
) -> AnyArray:
    """Calls `function` on each block of `x` with `depth` rows of its neighbours, and trims them.

    The result is `function(x)`, if no element of that depends on rows further away. The array's own
    ends get no extra rows, so the function treats them as it would in a serial program. It gets a
    copy, and must keep the length of the split axis. Collective.

    `depth` is a number, or one for each axis in a sequence or dict, where a pair stands for the
    rows before and after. Only that of the split axis matters.
    """
    if not isinstance(x, Array):
        whole = np.array(x, ndmin=1)
        _depths(depth, whole, 0)
        return _trimmed(function, whole, 0, slice(None))
    ctx, axis, length = x.ctx, x.split, x.shape[x.split]
    before, after = (min(rows, length) for rows in _depths(depth, x, axis))
    if ctx.size > 1:
        compare_arguments(ctx, map_overlap, (x, before, after), {})
    # At an end, a reflecting function reads as many rows inward as it reaches outward.
    return _map_blocks(function, x, max(before, after))


@replayed
def _map_blocks(function: Callable[[NumpyArray], ArrayLike], x: Array, depth: int) -> Array:
    ctx, axis = x.ctx, x.split
    block = _rows_with_halo(x, depth, depth)
    start, count = min(x.offsets[ctx.rank], depth), x.counts[ctx.rank]
    root = next((rank for rank, rows in enumerate(x.counts) if rows), 0)
    with sharing_errors(ctx):
        if count or ctx.rank == root:
            block = _trimmed(function, block, axis, slice(start, start + count))
    if 0 in x.counts:  # a function may refuse an empty block, so those ranks ask another
        none = _core.bcast(ctx, cut(block, axis, 0, 0) if ctx.rank == root else None, root)
        block = block if count else none
    row = block.shape[:axis] + block.shape[axis + 1 :]
    _core.agree(ctx, f"map_overlap with rows of shape {row} and {block.dtype}")
    return beside(block, x)
