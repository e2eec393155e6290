"""Arrays whose values follow from their indices. Each repeats NumPy's arithmetic, bit for bit."""

import datetime
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.creation import asarray, empty
from rankwise._array.dtypes import native
from rankwise._core import Array, Context
from rankwise._runtime.replay import replayed_without_arrays
from rankwise._types import ArrayLike, DType, Number, NumpyArray

Bound = Number | NumpyArray | str | datetime.date | datetime.timedelta
Result = TypeVar("Result")

_ROW = 4096


@replayed_without_arrays
def _indices(count: int, dtype: DType, ctx: Context | None) -> Array:
    """0, 1, 2 and so on in any dtype, with no array of integers beside the result."""
    result = empty(count, dtype, ctx=ctx)
    block, first = result.local, result.offsets[result.ctx.rank]
    whole = len(block) - len(block) % _ROW
    starts, rows = np.arange(first, first + whole, _ROW), block[:whole].reshape(-1, _ROW)
    _core.ufuncs["add"](starts[:, None], np.arange(_ROW), out=rows, casting="unsafe")
    block[whole:] = np.arange(first + whole, first + len(block))
    return result


def _length(start: Any, stop: Any, step: Any, dtype: DType) -> int:
    span = stop - start
    steps = span / step
    if dtype.kind == "c" and isinstance(steps, complex):
        steps = min(steps.real, steps.imag)
    elif steps == 0 and span != 0:  # the quotient underflowed
        return int(math.copysign(1, steps) > 0)
    if math.isnan(steps):
        raise ValueError("arange: cannot compute length")
    if abs(steps) >= 2**63:
        raise ValueError("Maximum allowed size exceeded")
    return max(math.ceil(float(steps)), 0)


def _progression(head: NumpyArray, count: int, ctx: Context | None) -> Array:
    """Continues the two real numbers in `head` to `count` elements."""
    work = np.dtype(np.float32) if head.dtype == np.float16 else head.dtype
    with np.errstate(all="ignore"):
        first, step = head[0].astype(work), np.diff(head.astype(work))[0]
        if work == np.int64 and step and abs(int(first)) + count * abs(int(step)) < 2**63:
            return _core.arange(ctx, first, first + count * step, step)
        result = _indices(count, work, ctx)
        result *= step
        result += first
        result = result.astype(head.dtype, copy=False)
    result[:2] = head
    return result


def _duration(value: Any) -> Any:
    """NumPy 2.5 warns of `np.timedelta64(1)`, but not of a range that has a unit elsewhere."""
    return np.int64(value).astype("m8") if isinstance(value, int) else np.timedelta64(value)


def _time_range(start: Any, stop: Any, step: Any, dtype: Any, ctx: Context | None) -> Array:
    if stop is None:
        if np.asarray(start, dtype).dtype.kind == "M":
            raise ValueError("arange requires both a start and a stop for NumPy datetime64 ranges")
        start, stop = 0, start
    dates = np.asarray(start, dtype).dtype.kind == "M" or np.asarray(stop).dtype.kind == "M"
    kind: Any = np.datetime64 if dates else _duration
    start, step = kind(start), _duration(1 if step is None else step)
    relative = dates and np.asarray(stop).dtype.kind in "ium"
    stop = start + stop if relative else kind(stop)
    if dtype is None or np.datetime_data(dtype)[0] == "generic":
        dtype = np.result_type(start, stop, step)
    bounds = np.array([start, stop], dtype)
    step = step.astype(np.dtype(dtype).str.replace("M8", "m8"))
    if np.isnat(bounds).any() or np.isnat(step):
        raise ValueError("arange: cannot use NaT (not-a-time) datetime values")
    if step.astype(np.int64) == 0:
        raise ValueError("arange: step cannot be zero")
    first, end = bounds.astype(np.int64)
    return _core.field(_core.arange(ctx, first, end, step.astype(np.int64)), bounds.dtype, 0)


def _number_range(start: Any, stop: Any, step: Any, dtype: DType, ctx: Context | None) -> Array:
    if stop is None or start is None:
        start, stop = 0, start if stop is None else stop
    step = 1 if step is None else step
    count = _length(start, stop, step, dtype)
    if count <= 2:
        return asarray(np.arange(start, stop, step, dtype=dtype), ctx=ctx)
    if dtype.kind not in "iufc":
        raise TypeError(f"arange: cannot make {count} elements of dtype {dtype}")
    head = np.empty(2, dtype)
    head[0], head[1] = start, start + step
    if dtype.kind != "c":
        return _progression(head, count, ctx)
    result = empty(count, dtype, ctx=ctx)
    result.real = _progression(head.real, count, ctx)
    result.imag = _progression(head.imag, count, ctx)
    return result


def arange(
    start: Bound | None = None,
    stop: Bound | None = None,
    step: Bound | None = None,
    dtype: DTypeLike | None = None,
    *,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Like `numpy.arange`."""
    normalize_axis_index(operator.index(split), 1, "arange")
    if start is None and stop is None:
        raise TypeError("arange() requires stop to be specified")
    if dtype is not None and native(dtype) != dtype:
        return arange(start, stop, step, native(dtype), ctx=ctx).astype(dtype)
    given = [np.asarray(value).dtype for value in (start, stop, step) if value is not None]
    dtype = None if dtype is None else np.dtype(dtype)
    if any(each.kind in "mM" for each in (given if dtype is None else [dtype])):
        return _time_range(0 if start is None else start, stop, step, dtype, ctx)
    return _number_range(
        start, stop, step, np.result_type(np.intp, *given) if dtype is None else dtype, ctx
    )


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    split: SupportsIndex | None = 0,
    ctx: Context | None = None,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    split: SupportsIndex | None = 0,
    ctx: Context | None = None,
) -> Any: ...
def linspace(
    start: Any,
    stop: Any,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    split: SupportsIndex | None = 0,
    ctx: Context | None = None,
) -> Any:
    """Like `numpy.linspace`. With `retstep` it gives the step too."""
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"Number of samples, {count}, must be non-negative.")
    ends = [end for end in (start, stop) if isinstance(end, Array)]
    samples_of_ends = (np.zeros((), x.dtype) if isinstance(x, Array) else x for x in (start, stop))
    work = np.linspace(*samples_of_ends, 0).dtype  # type: ignore[call-overload]
    start, stop = (
        x.astype(work, copy=False) if isinstance(x, Array) else np.asarray(x, work)
        for x in (start, stop)
    )
    ctx = ends[0].ctx if ends else ctx
    span = stop - start
    intervals = count - 1 if endpoint else count
    step = span / intervals if intervals > 0 else np.nan

    # NumPy's stubs do not know that its ufuncs take and give an Array.
    samples: Any = _indices(count, work, ctx)
    if ends and span.size >= count:  # the result is split as its ends are
        samples = samples.gather()
    samples = samples[(..., *[None] * span.ndim)]
    factor = step if intervals > 0 else span
    if intervals > 0 and np.any(step == 0):  # too small a step to multiply by
        samples /= intervals
        factor = span
    samples = np.multiply(samples, factor, out=None if span.ndim else samples)
    samples += start
    if endpoint and count > 1:
        samples[-1] = stop

    order = list(range(1, samples.ndim))
    order.insert(normalize_axis_index(axis, samples.ndim, "linspace"), 0)
    if dtype is not None and np.issubdtype(dtype, np.integer):
        np.floor(samples, out=samples)
    result = asarray(samples.transpose(order), dtype, split=split, ctx=ctx)
    return (result, step) if retstep else result


def fromfunction(
    function: Callable[..., Result],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    split: SupportsIndex = 0,
    ctx: Context | None = None,
    **kwargs: object,
) -> Result:
    """Like `numpy.fromfunction`: calls `function` once, with one Array of indices per axis."""
    shape = tuple(shape)
    grids = [empty(shape, dtype, split=split, ctx=ctx) for _ in shape]
    for axis, grid in enumerate(grids):
        along = arange(shape[axis], ctx=ctx) if axis == grid.split else np.arange(shape[axis])
        grid[...] = along[(..., *[None] * (len(shape) - 1 - axis))]
    return function(*grids, **kwargs)
