"""Fourier transforms of arrays with several axes, one axis at a time while that axis is whole."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from rankwise._array.creation import asarray
from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._functions.blockwise import on_blocks, with_whole_axes
from rankwise._functions.common import deliver
from rankwise._types import AnyArray, ArrayLike, NumpyArray

Norm = Literal["backward", "ortho", "forward"] | None
Transform = Callable[[NumpyArray, int | None, int, Norm], NumpyArray]
Step = tuple[Transform, int | None, int]  # NumPy's function for one axis, the length, the axis


def _transform_axis(a: Array, function: Transform, n: int | None, axis: int, norm: Norm) -> Array:
    name = f"numpy.fft.{function.__name__}"
    rows = with_whole_axes(f"{name} of a single vector", a, [normalize_axis_index(axis, a.ndim)])
    return on_blocks(name, function, rows, n, axis, norm)  # type: ignore[no-any-return]


def _transform(a: ArrayLike, steps: list[Step], norm: Norm, out: Any) -> AnyArray:
    result = a = a if isinstance(a, Array) else asarray(a, ctx=out.ctx)
    for step in steps:
        result = _transform_axis(result, *step, norm)
    return deliver("fft", asarray(result, split=a.split), out)


def _register_one_axis(function: Transform) -> None:
    @implements(function)
    def one_axis(
        a: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        out: AnyArray | None = None,
    ) -> AnyArray:
        return _transform(a, [(function, n, axis)], norm, out)


def _register_many_axes(
    function: Callable[..., NumpyArray],
    default: Sequence[int] | None,
    last: Transform,
    others: Transform,
) -> None:
    @implements(function)
    def many_axes(
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = default,
        norm: Norm = None,
        out: AnyArray | None = None,
    ) -> AnyArray:
        if axes is None:
            axes = range(-(np.ndim(a) if s is None else len(s)), 0)
        if s is not None and len(s) != len(axes):
            raise ValueError("Shape and axes have different lengths.")
        lengths = [None] * len(axes) if s is None else s
        steps: list[Step] = [
            (others, np.shape(a)[axis] if n == -1 else n, axis) for n, axis in zip(lengths, axes)
        ]
        if steps:
            steps[-1] = (last, *steps[-1][1:])
        # The step between real and complex values must be next to the real ones.
        return _transform(a, steps if last is np.fft.irfft else steps[::-1], norm, out)


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _register_one_axis(_last := getattr(np.fft, _name))
    if "h" not in _name:
        _others = np.fft.ifft if _name.startswith("i") else np.fft.fft
        _register_many_axes(getattr(np.fft, _name + "2"), (-2, -1), _last, _others)
        _register_many_axes(getattr(np.fft, _name + "n"), None, _last, _others)


def _shift(x: Array, axes: Sequence[int] | int | None, sign: int) -> AnyArray:
    chosen = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim, None, True)
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen)


@implements(np.fft.fftshift)
def fftshift(x: Array, axes: Sequence[int] | int | None = None) -> AnyArray:
    return _shift(x, axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Array, axes: Sequence[int] | int | None = None) -> AnyArray:
    return _shift(x, axes, -1)
