"""Calls that route their elements to other ranks, made in pieces to bound their memory.

Routing holds several numbers for each element. A piece is every n-th element along an axis, so that
every rank has a part of each, and cutting it sends nothing.
"""

from collections.abc import Callable
from typing import Any

from rankwise import _core
from rankwise._array.order import arranged
from rankwise._core import Array
from rankwise._types import AnyArray, DType

_MOST_PIECES = 8
_SMALLEST_PIECE = 2**14  # elements on each rank


def _keys(a: Array, axis: int) -> list[tuple[slice, ...]]:
    count = max(1, min(_MOST_PIECES, a.size // a.ctx.size // _SMALLEST_PIECE, a.shape[axis]))
    return [(*[slice(None)] * axis, slice(first, None, count)) for first in range(count)]


def map_in_pieces(function: Callable[[Array], Any], x: Array, dtype: DType) -> Array:
    """`function(x)`, which works element by element, and gives C order."""
    keys = _keys(x, x.shape.index(max(x.shape)))
    if len(keys) == 1:
        return function(x)  # type: ignore[no-any-return]
    result = arranged(_core.empty_like(x, dtype), "C")
    for key in keys:
        result[key] = function(x[key])
    return result


def permuted(a: Array, order: AnyArray, axis: int = 0) -> Array:
    """`take(a, order, axis)` for a permutation of that axis, which is not negative."""
    keys = _keys(a, axis)
    if len(keys) == 1 or axis != a.split or a.ctx.size == 1:
        return a.take(order, axis)  # type: ignore[no-any-return]
    result = _core.allocate(a.ctx, a.shape, a.dtype, axis, False)
    for key in keys:
        result[key] = a.take(order[key[-1]], axis)
    return result


def unpermuted(a: Array, order: Array) -> Array:
    """The vector whose elements at `order`, a permutation, are those of `a`."""
    result = _core.empty_like(order, a.dtype)
    for key in _keys(a, 0) if a.ctx.size > 1 else [(slice(None),)]:
        result[order[key]] = a[key]
    return result
