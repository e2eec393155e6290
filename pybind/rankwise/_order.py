"""The order of axes in memory, as it would be on one rank.

It decides whether `reshape` and `ravel` give views, and so whether a write to their result arrives.
"""

import numpy as np

from rankwise import _core
from rankwise._core import Array


def read_order(order: str | None, default: str) -> str:
    """One of the letters C, F, A and K, or NumPy's error."""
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


def axes_in_order(a: Array, order: str) -> list[int]:
    """The axes from slowest to fastest. "A" and "K" follow those of `a`."""
    axes = list(range(a.ndim))
    if order == "K":
        strides = _core.whole_strides(a)
        return sorted(axes, key=lambda axis: -abs(strides[axis]))
    backwards = order == "F" or (order == "A" and is_packed(a.T) and not is_packed(a))
    return axes[::-1] if backwards else axes


def packed(a: Array, axes: list[int]) -> Array:
    """`a` if it is contiguous with its axes in that order, or else a copy that is."""
    view = a if axes == sorted(axes) else a.transpose(axes)
    if is_packed(view):
        return a
    copy: Array = _core.reshape(view, view.shape, True)
    return copy.transpose([axes.index(axis) for axis in range(a.ndim)])


def arranged(a: Array, order: str | None, model: Array | None = None) -> Array:
    """`a`, or a copy, as the keyword `order=` asks. "A" follows `model`, and "K" asks nothing."""
    letter = read_order(order, "K")
    return a if letter == "K" else packed(a, axes_in_order(a if model is None else model, letter))
