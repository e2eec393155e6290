"""Functions of neighbouring elements. Along the split axis they send only boundary rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from rankwise._array.creation import asarray
from rankwise._array.dispatch import ABSENT, implements
from rankwise._functions.common import along, context_of, cut
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand


def _border(value: ArrayLike, a: AnyArray, axis: int) -> AnyArray:
    value = operand(value)
    one_row = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    return value if value.ndim else np.broadcast_to(value, one_row)


@implements(np.diff)
def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike = ABSENT,
    append: ArrayLike = ABSENT,
) -> AnyArray:
    if n == 0:
        return a  # type: ignore[return-value]
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    a = operand(a)
    axis = normalize_axis_index(axis, a.ndim)
    if prepend is not ABSENT or append is not ABSENT:
        parts = [_border(part, a, axis) for part in (prepend, a, append) if part is not ABSENT]
        a = np.concatenate(parts, axis)
    difference = np.not_equal if a.dtype == bool else np.subtract
    for _ in range(n):
        a = difference(cut(a, axis, 1, None), cut(a, axis, None, -1))
    return a


@implements(np.ediff1d)
def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> AnyArray:
    flat = np.ravel(ary)
    steps = flat[1:] - flat[:-1]
    parts = [np.ravel(part) for part in (to_begin, steps, to_end) if part is not None]
    return np.concatenate(parts, dtype=steps.dtype) if len(parts) > 1 else steps


def _spacing(given: ArrayLike, length: int) -> Any:
    """The one distance between points, or a vector of them if they differ."""
    coordinates = operand(given)
    if coordinates.ndim == 0:
        return given
    if coordinates.ndim != 1:
        raise ValueError("distances must be either scalars or 1d")
    if len(coordinates) != length:
        raise ValueError("when 1d, distances must match the length of the corresponding dimension")
    steps = diff(coordinates.astype(float) if coordinates.dtype.kind in "iu" else coordinates)
    return steps[0] if (steps == steps[0]).all() else steps


def _weighted(
    weights: tuple[Any, Any, Any], f: AnyArray, axis: int, start: int, count: int
) -> AnyArray:
    """The weighted sum of three shifted runs of `count` rows."""
    a, b, c = (w * cut(f, axis, start + k, start + k + count) for k, w in enumerate(weights))
    total: AnyArray = a + b + c
    return total


def _interior(f: AnyArray, axis: int, h: Any) -> Any:
    if np.ndim(h) == 0:
        return (cut(f, axis, 2, None) - cut(f, axis, None, -2)) / (2.0 * h)
    p, q = along(h[:-1], axis, f.ndim), along(h[1:], axis, f.ndim)
    weights = -q / (p * (p + q)), (q - p) / (p * q), p / (q * (p + q))
    return _weighted(weights, f, axis, 0, f.shape[axis] - 2)


def _ends(f: AnyArray, axis: int, h: Any, order: int) -> tuple[AnyArray, AnyArray]:
    """One-sided differences at the first row and the last."""
    even = np.ndim(h) == 0
    if order == 1:
        first, last = (h, h) if even else (h[0], h[-1])
        first_rows, last_rows = cut(f, axis, 0, 2), cut(f, axis, -2, None)
        return diff(first_rows, 1, axis) / first, diff(last_rows, 1, axis) / last
    if even:
        head, tail = (-1.5 / h, 2.0 / h, -0.5 / h), (0.5 / h, -2.0 / h, 1.5 / h)
    else:
        p, q = h[0], h[1]
        head = -(2.0 * p + q) / (p * (p + q)), (p + q) / (p * q), -p / (q * (p + q))
        p, q = h[-2], h[-1]
        tail = q / (p * (p + q)), -(q + p) / (p * q), (2.0 * q + p) / (q * (p + q))
    return _weighted(head, f, axis, 0, 1), _weighted(tail, f, axis, f.shape[axis] - 3, 1)


@implements(np.gradient)
def gradient(
    f: ArrayLike, *varargs: ArrayLike, axis: int | Sequence[int] | None = None, edge_order: int = 1
) -> AnyArray | tuple[AnyArray, ...]:
    f = asarray(f, ctx=context_of(f, *varargs))
    axes = tuple(range(f.ndim)) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if len(varargs) <= 1 and all(np.ndim(h) == 0 for h in varargs):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    if any(f.shape[k] <= edge_order for k in axes):
        raise ValueError(f"gradient: an axis needs at least {edge_order + 1} elements")
    if f.dtype.kind == "M":
        f = f.view(f.dtype.str.replace("M8", "m8"))
    elif f.dtype.kind in "iu":
        f = f.astype(float)
    results = []
    for k, given in zip(axes, varargs):
        h = _spacing(given, f.shape[k])
        result = np.empty_like(f)
        cut(result, k, 1, -1)[...] = _interior(f, k, h)
        cut(result, k, 0, 1)[...], cut(result, k, -1, None)[...] = _ends(f, k, h, edge_order)
        results.append(result)
    return results[0] if len(results) == 1 else tuple(results)


@implements(np.trapezoid)
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> ArrayOrScalar:
    y = operand(y)
    k = normalize_axis_index(axis, y.ndim)
    if x is not None:
        dx = along(diff(x), k, y.ndim) if np.ndim(x) == 1 else diff(x, axis=axis)
    area: ArrayOrScalar = (dx * (cut(y, k, 1, None) + cut(y, k, None, -1)) / 2.0).sum(axis)
    return area


@implements(np.unwrap)
def unwrap(
    p: AnyArray, discont: float | None = None, axis: int = -1, *, period: float = 2 * np.pi
) -> AnyArray:
    axis = normalize_axis_index(axis, p.ndim)
    steps: Any = diff(p, axis=axis)
    dtype = np.result_type(steps.dtype, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if dtype.kind not in "iu" or period % 2 == 0:
        # A step of exactly half a period keeps its sign.
        wrapped = np.where((wrapped == -half) & (steps > 0), half, wrapped)
    small = abs(steps) < (period / 2 if discont is None else discont)
    result = p.astype(dtype)
    cut(result, axis, 1, None)[...] += np.where(small, 0, wrapped - steps).cumsum(axis)
    return result
