"""The order of axes in memory, as it would be on one rank.

It decides whether `reshape` and `ravel` give views, and so whether a write to their result arrives.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from rankwise import _core
from rankwise._core import Array
from rankwise._types import NumpyArray

Transposable = TypeVar("Transposable", Array, NumpyArray)


def read_order(order: str | None, default: str) -> str:
    """One of the letters C, F, A and K, or NumPy's error."""
    if type(order) is str and order in ("C", "K"):
        return order
    np.empty(0).ravel(order)  # type: ignore[arg-type]
    return (order or default).upper()


def is_packed(a: Array) -> bool:
    """Whether it is C-contiguous."""
    expected = a.itemsize
    for extent, stride in zip(reversed(a.shape), reversed(_core.whole_strides(a))):
        if extent != 1 and stride != expected:
            return a.size == 0
        expected *= extent
    return True


def axes_by_stride(strides: Sequence[int]) -> list[int]:
    """From slowest to fastest, as NumPy orders a copy: an axis that repeats comes last."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def restored(a: Transposable, axes: list[int]) -> Transposable:
    """Undoes `transpose(axes)`."""
    return a if axes == sorted(axes) else a.transpose([*map(axes.index, range(a.ndim))])


def axes_in_order(a: Array, order: str) -> list[int]:
    """The axes from slowest to fastest. "A" and "K" follow those of `a`."""
    axes = list(range(a.ndim))
    if order == "K":
        return axes if is_packed(a) else axes_by_stride(_core.whole_strides(a))
    backwards = order == "F" or (order == "A" and not is_packed(a) and is_packed(a.T))
    return axes[::-1] if backwards else axes


def packed(a: Array, axes: list[int]) -> Array:
    """`a` if it is contiguous with its axes in that order, or else a copy that is."""
    view = a if axes == sorted(axes) else a.transpose(axes)
    if is_packed(view):
        return a
    copy: Array = _core.reshape(view, view.shape, True)
    return restored(copy, axes)


def packed_like(a: Array, model: Array, order: str | None = "K") -> Array:
    """`a`, or a copy, in the order of `numpy.empty_like(model, order=order)`."""
    return packed(a, axes_in_order(model, read_order(order, "K")))


def arranged(a: Array, order: str | None, model: Array | None = None) -> Array:
    """`a`, or a copy, as the keyword `order=` asks. "A" follows `model`, and "K" asks nothing."""
    letter = read_order(order, "K")
    return a if letter == "K" else packed(a, axes_in_order(a if model is None else model, letter))


def _is_fortran(value: object) -> bool:
    if isinstance(value, Array):
        return is_packed(value.T)
    return not isinstance(value, np.ndarray) or value.flags.f_contiguous


def order_results(results: object, order: str | None, inputs: tuple[object, ...]) -> object:
    """A ufunc's new result, or a tuple of them, as its keyword `order=` asks."""
    letter = read_order(order, "K")
    if letter == "A":
        letter = "F" if all(map(_is_fortran, inputs)) else "C"
    if isinstance(results, tuple):
        return tuple(order_results(result, letter, inputs) for result in results)
    return arranged(results, letter) if isinstance(results, Array) else results


def miniature(a: Array) -> NumpyArray:
    """Zeros that lie in memory as `a` does, at most two along each axis, for NumPy to work on."""
    shape, strides = [1 if n == 1 else 2 for n in a.shape], _core.whole_strides(a)
    axes = axes_by_stride(strides)
    lengths = [shape[axis] if strides[axis] else 1 for axis in axes]
    return np.broadcast_to(restored(np.zeros(lengths, bool), axes), shape)


def gather_in_order(a: Array) -> NumpyArray:
    """The whole array on every rank, with its axes in the same order in memory."""
    axes = axes_in_order(a, "K")
    return restored(a.transpose(axes).gather(), axes)
