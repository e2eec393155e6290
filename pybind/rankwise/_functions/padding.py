"""`numpy.pad`: the array is copied into a larger one, whose margins are filled axis by axis."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from rankwise._array.creation import empty_as
from rankwise._array.dispatch import implements, unsupported
from rankwise._core import Array
from rankwise._functions.common import along, cut
from rankwise._types import AnyArray, ArrayLike, Number, NumpyArray

# For all axes at once, or by axis.
PadWidth: TypeAlias = ArrayLike | dict[int, int | tuple[int, int]]

_STATISTICS: dict[str, Callable[..., AnyArray]] = {
    "maximum": np.max,
    "minimum": np.min,
    "mean": np.mean,
    "median": np.median,
}


def _pairs(value: ArrayLike | None, ndim: int) -> NumpyArray:
    """A value for before and one for after each axis."""
    values = np.asarray(value)
    if values.ndim:
        return np.broadcast_to(values, (ndim, 2))
    return values.repeat(2 * ndim).reshape(ndim, 2)


def widths_of(pad_width: PadWidth, ndim: int) -> list[list[int]]:
    if type(pad_width) is int and 0 <= pad_width < 2**63:  # time steps pad often
        return [[pad_width, pad_width] for _ in range(ndim)]
    if isinstance(pad_width, dict):
        widths = np.zeros((ndim, 2), np.intp)
        for axis, width in pad_width.items():
            widths[axis] = width
    else:
        widths = _pairs(pad_width, ndim)
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    if (widths < 0).any():
        raise ValueError("index can't contain negative values")
    result: list[list[int]] = widths.tolist()
    return result


def _statistic(inside: Array, axis: int, mode: str, length: float | None) -> AnyArray:
    """Of the first `length` rows."""
    rows = None if length is None else int(np.round(length))
    if rows is not None and (rows < 0 or (rows == 0 and mode in ("maximum", "minimum"))):
        raise ValueError(f"pad: a stat_length of {rows} yields no value for padding")
    value = _STATISTICS[mode](cut(inside, axis, None, rows), axis=axis, keepdims=True)
    return np.round(value) if inside.dtype.kind in "iu" else value


def _ramp(edge: Array, axis: int, width: int, end: Number) -> AnyArray:
    work = np.result_type(end, edge.dtype, 1.0)
    start = np.asarray(end, work)
    steps = along(np.arange(width, dtype=work), axis, edge.ndim)
    span = edge.astype(work) - start
    # As in `linspace`, which guards against a step that underflows.
    ramp: AnyArray = (
        steps / width * span if (span / width == 0).any() else steps * (span / width)
    ) + start
    return np.floor(ramp) if edge.dtype.kind in "iu" else ramp


def _margin(inside: Array, axis: int, width: int, mode: str, setting: Any) -> Any:
    """What goes before `inside`, for the modes that do not repeat it."""
    if mode == "constant":
        return setting
    if mode in _STATISTICS:
        return _statistic(inside, axis, mode, setting)
    edge = cut(inside, axis, 0, 1)
    return _ramp(edge, axis, width, setting) if mode == "linear_ramp" else edge


def _as_slice(rows: range) -> slice:
    return slice(rows.start, None if rows.stop < 0 else rows.stop, rows.step)


@lru_cache(maxsize=256)
def _copies(length: int, before: int, after: int, mode: str) -> list[tuple[slice, slice, slice]]:
    """The target, source and edge of each copy, from a filled part that grows each round."""
    total, gaps, copies = before + length + after, [before, after], []
    skip = int(mode == "reflect")  # the edge itself is not mirrored
    period = length - skip
    while any(gaps):
        usable = (total - sum(gaps) - skip) // period * period
        # The far margin is the near one of the reversed rows.
        for k, side in enumerate((range(total), range(total)[::-1])):
            gap = gaps[k]
            if not (count := min(gap, usable)):
                continue
            if mode == "wrap":
                source = side[gap + usable - count : gap + usable]
            else:
                source = side[gap + skip : gap + skip + count][::-1]
            target, edge = side[gap - count : gap], side[gap : gap + 1]
            copies.append((_as_slice(target), _as_slice(source), _as_slice(edge)))
            gaps[k] -= count
    return copies


def _fill(region: Array, axis: int, widths: list[int], mode: str, settings: NumpyArray) -> None:
    length = region.shape[axis] - sum(widths)
    if mode == "wrap" or (mode in ("reflect", "symmetric") and length > 1):
        leading, odd = (slice(None),) * axis, settings[0] == "odd"
        for target, source, edge in _copies(length, *widths, mode):
            rows = region[(*leading, source)]
            region[(*leading, target)] = 2 * region[(*leading, edge)] - rows if odd else rows
        return
    for step, width, setting in zip((1, -1), widths, settings):
        if width:
            side = region if step == 1 else cut(region, axis, None, None, -1)
            inside = cut(side, axis, width, width + length)
            cut(side, axis, 0, width)[...] = _margin(inside, axis, width, mode, setting)


_SETTINGS: dict[str, tuple[str, int | str | None]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(("edge", "wrap", "empty"), ("", None)),
}


@implements(np.pad)
def pad(
    array: Array,
    pad_width: PadWidth,
    mode: str | Callable[..., object] = "constant",
    **kwargs: ArrayLike | None,
) -> Array:
    if callable(mode):
        raise unsupported("numpy.pad with a function as its mode")
    widths = widths_of(pad_width, array.ndim)
    if mode not in _SETTINGS:
        raise ValueError(f"mode {mode!r} is not supported")
    keyword, default = _SETTINGS[mode]
    if extra := set(kwargs) - {keyword}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {extra}")
    settings = _pairs(kwargs.get(keyword, default), array.ndim)
    for axis, length in enumerate(array.shape):
        if length == 0 and any(widths[axis]) and mode not in ("constant", "empty"):
            raise ValueError(
                f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'"
            )
    shape = [length + sum(pair) for length, pair in zip(array.shape, widths)]
    middle = [slice(before, before + length) for length, (before, _) in zip(array.shape, widths)]
    result = empty_as(array, shape)
    result[tuple(middle)] = array
    if mode != "empty" and result.size:
        for axis in range(array.ndim):
            # Corners come from the axes that are already padded.
            region = result[(..., *middle[axis + 1 :])]
            _fill(region, axis, widths[axis], mode, settings[axis])
    return result
