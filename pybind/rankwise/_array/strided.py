"""Views that are given by strides in bytes, as NumPy describes them.

A split array has no one memory, so the strides are turned into steps along its axes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankwise import _core
from rankwise._array.order import axes_by_stride
from rankwise._core import Array
from rankwise._types import DType

Steps = list[list[int]]


class Strided(NamedTuple):
    """Elements in some memory. `offset` is that of the first."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def with_bytes(self, itemsize: int) -> "Strided":
        return Strided((*self.shape, itemsize), (*self.strides, 1), self.offset)

    def lowest(self) -> int:
        return self.offset + sum(min(0, (n - 1) * s) for n, s in zip(self.shape, self.strides))

    def index_at(self, offset: int) -> list[int] | None:
        index, rest = [0] * len(self.shape), offset - self.lowest()
        for axis in axes_by_stride(self.strides):
            last, stride = self.shape[axis] - 1, self.strides[axis]
            if stride:
                count = min(max(rest // abs(stride), 0), last)
                index[axis] = count if stride > 0 else last - count
                rest -= count * abs(stride)
        return None if rest else index

    def merged(self) -> "Strided":
        """By rising address, with axes joined wherever there is no gap between them."""
        shape: list[int] = []
        strides: list[int] = []
        for axis in axes_by_stride(self.strides):
            extent, stride = self.shape[axis], abs(self.strides[axis])
            if shape and strides[-1] == extent * stride:
                shape[-1], strides[-1] = shape[-1] * extent, stride
            elif extent > 1:
                shape.append(extent)
                strides.append(stride)
        return Strided(tuple(shape or [1]), tuple(strides or [0]), self.lowest())


def _steps(source: Strided, view: Strided) -> tuple[list[int], Steps] | None:
    """The index in `source` of the view's first element, and what each of its axes adds to it."""
    seconds = [view.offset + (n > 1) * stride for n, stride in zip(view.shape, view.strides)]
    start, *others = indices = [source.index_at(at) for at in (view.offset, *seconds)]
    if start is None or None in indices:
        return None
    steps = [[to - first for to, first in zip(other or (), start)] for other in others]
    for axis, (first, extent) in enumerate(zip(start, source.shape)):
        reaches = [(n - 1) * step[axis] for n, step in zip(view.shape, steps)]
        low, high = (first + sum(bound(0, reach) for reach in reaches) for bound in (min, max))
        if low < 0 or high >= extent:
            return None
    return start, steps


def affine_view(
    array: Array,
    shape: Sequence[int],
    start: Sequence[int],
    steps: Steps,
    writable: bool,
    *,
    axes: int | None = None,
) -> Array:
    """It is split on whichever of its first `axes` axes moves furthest along the split one."""
    moves = [abs(step[array.split]) for step in steps[:axes]]
    split = max(range(len(moves)), key=lambda k: ((shape[k] - 1) * moves[k], moves[k] > 0))
    table = np.array([start, *steps], np.int64)
    return _core.affine_view(array, tuple(shape), split, table, writable)


def _merged(array: Array, source: Strided) -> Array:
    rising: Any = array[tuple(slice(None, None, -1 if s < 0 else 1) for s in source.strides)]
    merged: Array = rising.transpose(axes_by_stride(source.strides)).reshape(source.merged().shape)
    return merged


def strided_view(
    array: Array, source: Strided, view: Strided, dtype: DType, writable: bool
) -> Array | None:
    """The `view`, with axes, of an array that lies as `source`. None if it reaches outside."""
    ndim = len(view.shape)
    if 0 in view.shape:
        zeros = [0] * array.ndim
        empty = affine_view(array, view.shape, zeros, [zeros] * ndim, writable)
        return empty if dtype == array.dtype else empty.astype(dtype)
    if not array.size:
        return None
    for in_bytes in (False, True)[dtype.itemsize != array.itemsize :]:
        if in_bytes:
            source, view = source.with_bytes(array.itemsize), view.with_bytes(dtype.itemsize)
            array = array[..., None].view(np.uint8)
        for merges in (False, True):
            if found := _steps(source.merged() if merges else source, view):
                rows = _merged(array, source) if merges else array
                result = affine_view(rows, view.shape, *found, writable, axes=ndim)
                typed: Array = result if result.dtype == dtype else result.view(dtype)
                return typed[..., 0] if in_bytes else typed
    return None
