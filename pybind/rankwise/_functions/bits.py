"""`packbits` and `unpackbits`, which NumPy does block by block."""

import operator
from collections.abc import Callable
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise._array.creation import from_local
from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._functions.blockwise import on_blocks
from rankwise._functions.common import cut, in_rank_order
from rankwise._runtime.collective import sharing_errors
from rankwise._runtime.replay import replayed
from rankwise._types import NumpyArray

BitOrder = Literal["big", "little"]


def _along(a: Array, axis: SupportsIndex | None) -> tuple[Array, int]:
    if axis is None:
        return a.ravel(), 0
    return a, normalize_axis_index(operator.index(axis), a.ndim)


@replayed
def _resize_blocks(function: Callable[..., NumpyArray], a: Array, *args: object) -> Array:
    """Along the split axis, whose length changes."""
    with sharing_errors(a.ctx):
        block = function(a.local, a.split, *args)
    return from_local(block, split=a.split, ctx=a.ctx)


@implements(np.packbits)
def packbits(a: Array, /, axis: SupportsIndex | None = None, bitorder: BitOrder = "big") -> Any:
    a, axis = _along(a, axis)
    if axis != a.split:
        return on_blocks("packbits", np.packbits, False, a, axis, bitorder)
    a = in_rank_order(a)
    # Each block but the last must fill whole bytes.
    ends = np.minimum(-(-np.cumsum(a.counts) // 8) * 8, a.shape[a.split])
    if (counts := np.diff(ends, prepend=0).tolist()) != list(a.counts):
        a = a.redistribute(axis, counts)
    return _resize_blocks(np.packbits, a, bitorder)


@implements(np.unpackbits)
def unpackbits(
    a: Array,
    /,
    axis: SupportsIndex | None = None,
    count: SupportsIndex | None = None,
    bitorder: BitOrder = "big",
) -> Any:
    a, axis = _along(a, axis)
    if axis != a.split:
        return on_blocks("unpackbits", np.unpackbits, False, a, axis, count, bitorder)
    bits = _resize_blocks(np.unpackbits, in_rank_order(a), None, bitorder)
    if count is None:
        return bits
    length, count = 8 * a.shape[axis], operator.index(count)
    if count < -length:
        raise ValueError("-count larger than number of elements")
    if count <= length:
        return cut(bits, axis, 0, count).copy()
    return np.pad(bits, [(0, (count - length) * (k == axis)) for k in range(a.ndim)])
