"""Calling a Python function on each row or element.

The ranks share out the calls of a pure function. Any other may count, draw numbers or keep what it
sees, so every rank makes all of its calls, in NumPy's order, on one fetched batch at a time.
Under the launcher rank 0 alone does so, with any function.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array.creation import empty, long_axis
from rankwise._array.dispatch import implements, unsupported
from rankwise._array.gathering import check_limit
from rankwise._core import Array, Context
from rankwise._functions.blockwise import beside, with_whole_axes
from rankwise._functions.purity import constants_of
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.collective import agreeing, on_any_rank
from rankwise._types import AnyArray, ArrayLike, NumpyArray

_BATCH = 1 << 16


def can_share_calls(ctx: Context, name: str, *callback_and_arguments: object) -> bool:
    """Collective. The constants of a pure function are operands too, which the ranks compare."""
    constants = None if _core.controls() else constants_of(*callback_and_arguments)
    if on_any_rank(ctx, constants is None):
        return False
    data = b"".join(sorted(set(map(pickle.dumps, constants or ()))))
    _core.expect_same(ctx, name, data)
    return True


def batches(shape: Sequence[int], item_size: int = 1) -> Iterator[tuple[slice, ...]]:
    """Boxes that cover `shape` in C order, where each place stands for `item_size` elements."""
    axis, size = len(shape) - 1, max(item_size, 1)
    while axis > 0 and 0 < size * shape[axis] <= _BATCH:
        axis, size = axis - 1, size * shape[axis]
    step = max(_BATCH // size, 1)
    for index in np.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*(slice(i, i + 1) for i in index), slice(start, start + step))


class _RowCaller:
    """Calls a function on rows, and notes whether it wrote to one, which NumPy lets it do."""

    def __init__(self, function: Callable[[NumpyArray], ArrayLike]) -> None:
        self.function, self.wrote = function, False

    def __call__(self, row: NumpyArray) -> ArrayLike:
        before = row.tobytes()
        result = self.function(row)
        self.wrote |= row.tobytes() != before
        return result

    def on_block(
        self, rows: NumpyArray, sample: NumpyArray, skip_first: bool = False
    ) -> NumpyArray:
        """The results for rows along the last axis. `sample` is that of the array's first row."""
        result = np.empty(rows.shape[:-1] + sample.shape, sample.dtype)
        for index in np.ndindex(rows.shape[:-1]):
            result[(*index, ...)] = sample if skip_first else self(rows[index])
            skip_first = False
        return result


def _share_rows(call: _RowCaller, rows: Array) -> Array:
    first = rows[(0,) * (rows.ndim - 1)].gather()
    with blas_threads(1):
        sample = np.asarray(call.function(first))
    whole = with_whole_axes("numpy.apply_along_axis", rows, [rows.ndim - 1])
    block = whole.local
    with agreeing(rows.ctx, "apply_along_axis"), blas_threads(1):
        values = call.on_block(block, sample)
    result = beside(values, whole)
    if whole is not rows and on_any_rank(rows.ctx, call.wrote):
        rows[...] = whole
    return result


def _repeat_rows(call: _RowCaller, rows: Array) -> AnyArray:
    stack, sample = rows.shape[:-1], None
    result: AnyArray
    for box in batches(stack, rows.shape[-1]):
        batch, call.wrote, first = rows[box].gather(), False, sample is None
        with agreeing(rows.ctx, "apply_along_axis"), blas_threads(1):
            if sample is None:
                sample = np.array(call(batch[(0,) * len(stack)]))
            values = call.on_block(batch, sample, first)
        if first and sample.dtype.hasobject:
            # Falling back now would repeat the calls, and so their effects.
            check_limit([rows], "numpy.apply_along_axis of a function that gives objects")
            result = np.empty(stack + sample.shape, sample.dtype)
        elif first:
            split = rows.split if rows.split < len(stack) else long_axis(stack)
            result = empty(stack + sample.shape, sample.dtype, split=split, ctx=rows.ctx)
        result[box] = values
        if on_any_rank(rows.ctx, call.wrote):
            rows[box] = batch
    return result


@implements(np.apply_along_axis)
def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: Array, *args: object, **kwargs: object
) -> AnyArray:
    axis = normalize_axis_index(axis, arr.ndim)
    if arr.ndim == 1:
        raise unsupported("numpy.apply_along_axis of a single vector")
    rows = arr.transpose(*(k for k in range(arr.ndim) if k != axis), axis)
    if 0 in rows.shape[:-1]:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    call = _RowCaller(lambda row: func1d(row, *args, **kwargs))
    shared = can_share_calls(arr.ctx, "apply_along_axis", func1d, *args, *kwargs.values())
    result = (_share_rows if shared else _repeat_rows)(call, rows)
    added = range(arr.ndim - 1, result.ndim)
    return np.moveaxis(result, added, range(axis, axis + len(added)))  # type: ignore[type-var]
