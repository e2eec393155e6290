"""Fourier transforms, one axis at a time while that axis is whole.

The split axis comes as late as it can, and a result stays split as its last step left it. So a
transform moves its data once, and its inverse moves it back.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from rankwise._array.creation import asarray, empty
from rankwise._array.dispatch import implements
from rankwise._array.order import axes_in_order, restored
from rankwise._core import Array
from rankwise._functions.common import along, deliver
from rankwise._functions.fourier_lines import Norm, Step, fit_in_cache, transform_lines
from rankwise._functions.fourier_vector import ON_ONE_RANK, transform_vector
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray, Shape

Transform = Callable[..., NumpyArray]

_OPPOSITE: dict[Norm, Norm] = {None: "forward", "backward": "forward", "forward": "backward"}
_ENOUGH_ROWS = 64


def _is_short(shape: Shape, axis: int) -> bool:
    """Whether a split of that axis would leave ranks idle, where another would not."""
    return shape[axis] < _ENOUGH_ROWS and 16 * shape[axis] < max(shape)


def _next_split(shape: Shape, steps: Sequence[Step]) -> int:
    """The axis that can stay split for the most steps."""
    axes = [step.axis for step in steps]

    def merit(axis: int) -> tuple[bool, int, int]:
        lasts = axes.index(axis) if axis in axes else len(axes)
        return (False, shape[axis], lasts) if _is_short(shape, axis) else (True, lasts, 0)

    return max((axis for axis in range(len(shape)) if axis != axes[0]), key=merit)


def _postponed(steps: list[Step], axis: int) -> list[Step]:
    """Complex steps along different axes may go in any order. Those along `axis` go last."""
    free = list(itertools.takewhile(lambda s: s.function in (np.fft.fft, np.fft.ifft), steps))
    return sorted(free, key=lambda step: step.axis == axis) + steps[len(free) :]


def _plan(shape: Shape, split: int, steps: list[Step]) -> tuple[list[tuple[Step, int]], int]:
    """The steps in order, each with the split axis while it runs, and that of the result."""
    plan, given = [], split
    while steps:
        step, *_ = steps = _postponed(steps, split)
        lines = math.prod(length for axis, length in enumerate(shape) if axis != step.axis)
        # A few long lines would leave ranks idle, and might not fit the others.
        if lines == 1 or (split == step.axis and lines < _ENOUGH_ROWS and step.n > ON_ONE_RANK):
            split = step.axis
        elif split == step.axis:
            split = _next_split(shape, steps)
        plan.append((step, split))
        shape, steps = step.shape_after(shape), steps[1:]
    return plan, given if _is_short(shape, split) else split


def _line_by_line(x: Array, step: Step) -> Array:
    """Along the split axis, which stays split."""
    shape, on_vector = step.shape_after(x.shape), step._replace(axis=0)
    if math.prod(shape) == shape[x.split]:
        return along(transform_vector(x.ravel(), on_vector), x.split, x.ndim)
    result = empty(shape, step.dtype_after(x.dtype), split=x.split, ctx=x.ctx)
    for index in np.ndindex(shape[: x.split] + shape[x.split + 1 :]):
        line = (*index[: x.split], slice(None), *index[x.split :])
        result[line] = transform_vector(x[line], on_vector)
    return result


@replayed
def _run(x: Array, steps: list[Step], order: list[int]) -> Array:
    """`order` has the axes from slowest to fastest in memory, which the result keeps."""
    plan, final = _plan(x.shape, x.split, steps)
    x, final, ours = x.transpose(order), order.index(final), False
    plan = [(step._replace(axis=order.index(step.axis)), order.index(k)) for step, k in plan]
    while plan:
        step, split = plan.pop(0)
        if split == step.axis:
            x, ours = _line_by_line(asarray(x, split=split), step), True
            continue
        steps = [step]
        while plan and plan[0][1] == split != plan[0][0].axis:
            if not fit_in_cache(x.shape, [*steps, plan[0][0]]):
                break
            steps.append(plan.pop(0)[0])
        if x.ctx.size == 1:
            split = final
        elif split != x.split:
            x, ours = x.redistribute(split), True
        x, ours = transform_lines(x, steps, split, overwrite=ours), True
    x = asarray(x, split=final)
    return restored(x, order)


def _transform(
    a: ArrayLike, calls: Sequence[tuple[Transform, int | None, int]], norm: Norm, out: Any
) -> AnyArray:
    """Each call has NumPy's function for one axis, the length and the axis."""
    a = a if isinstance(a, Array) else asarray(a, ctx=out.ctx)
    steps, dtype = [], a.dtype
    for function, n, axis in calls:
        axis = normalize_axis_index(axis, a.ndim)
        if n is None:
            n = 2 * (a.shape[axis] - 1) if function is np.fft.irfft else a.shape[axis]
        if n < 1:
            raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
        steps.append(Step(function, operator.index(n), axis, norm))
        dtype = steps[-1].dtype_after(dtype)
    return deliver("fft", _run(a, steps, axes_in_order(a, "K")) if steps else a, out)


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
    function: Transform, default: Sequence[int] | None, last: Transform, others: Transform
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
        calls = [
            (others, np.shape(a)[axis] if n == -1 else n, axis) for n, axis in zip(lengths, axes)
        ]
        if last is not others:
            calls[-1] = (last, *calls[-1][1:])
        # The step between real and complex values must be next to the real ones.
        return _transform(a, calls if last is np.fft.irfft else calls[::-1], norm, out)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _register_one_axis(_last := getattr(np.fft, _name))
    _others = np.fft.ifft if _name.startswith("i") else np.fft.fft
    _register_many_axes(getattr(np.fft, _name + "2"), (-2, -1), _last, _others)
    _register_many_axes(getattr(np.fft, _name + "n"), None, _last, _others)


@implements(np.fft.hfft)
def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray | None = None,
) -> AnyArray:
    return _transform(np.conjugate(a), [(np.fft.irfft, n, axis)], _OPPOSITE.get(norm, norm), out)


@implements(np.fft.ihfft)
def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray | None = None,
) -> AnyArray:
    result: Any = _transform(a, [(np.fft.rfft, n, axis)], _OPPOSITE.get(norm, norm), out)
    return result.conj(result)  # type: ignore[no-any-return]


def _shift(x: Array, axes: Sequence[int] | int | None, sign: int) -> AnyArray:
    chosen = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim, None, True)
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen)


@implements(np.fft.fftshift)
def fftshift(x: Array, axes: Sequence[int] | int | None = None) -> AnyArray:
    return _shift(x, axes, 1)


@implements(np.fft.ifftshift)
def ifftshift(x: Array, axes: Sequence[int] | int | None = None) -> AnyArray:
    return _shift(x, axes, -1)
