"""NumPy's functions that make an array `like=` a split one: the result is split, at any size."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array import creation
from rankwise._array.dispatch import made_like
from rankwise._array.fallback import call_numpy, can_split
from rankwise._array.order import arranged
from rankwise._array.ranges import arange
from rankwise._array.small import plain
from rankwise._core import Array, Context
from rankwise._types import AnyArray, ArrayLike, ShapeLike


def _whole_first(
    function: Callable[..., object], ctx: Context, /, *args: Any, **options: Any
) -> Any:
    result = plain(call_numpy(function, args, options, ctx=ctx))
    if not isinstance(result, np.ndarray) or not can_split(result):
        return result
    return creation.asarray(result, split=creation.long_axis(result.shape), ctx=ctx)


def _full(
    ctx: Context,
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Any = "C",
    *,
    device: Any = None,
) -> AnyArray:
    shape = creation.shape_tuple(shape)
    value = fill_value if isinstance(fill_value, Array) else np.asarray(fill_value)
    sample = np.empty(1, value.dtype if dtype is None else dtype, order, device=device)
    if not shape or not can_split(sample):
        return np.full(shape, fill_value, dtype, order)
    split = creation.long_axis(shape)
    return arranged(creation.full(shape, fill_value, dtype, split=split, ctx=ctx), order)


def _constant(
    function: Callable[..., Any], ctx: Context, /, shape: ShapeLike, *args: Any, **options: Any
) -> Any:
    sample = function((2, 2), *args, **options)
    if sample.ndim != 2 or not can_split(sample):
        return _whole_first(function, ctx, shape, *args, **options)
    return _full(ctx, shape, sample[0, 0, ...], order="C" if sample.flags.c_contiguous else "F")


def _arange(ctx: Context, /, *bounds: Any, **options: Any) -> Any:
    simple = all(isinstance(bound, int | float) for bound in bounds) and options.keys() <= {"dtype"}
    if simple and np.dtype(options.get("dtype")).kind in "iuf":
        return arange(*bounds, **options, ctx=ctx)
    return _whole_first(np.arange, ctx, *bounds, **options)


def _converting(
    function: Callable[..., object], ctx: Context, /, *args: Any, **options: Any
) -> Any:
    if function in (np.asarray, np.asanyarray) and not options and [*map(type, args)] == [Array]:
        return args[0]
    return _whole_first(function, ctx, *args, **options)


for _name in (
    "eye",
    "fromfile",
    "fromfunction",
    "fromiter",
    "fromstring",
    "genfromtxt",
    "identity",
    "loadtxt",
    "tri",
):
    made_like[getattr(np, _name)] = functools.partial(_whole_first, getattr(np, _name))
for _name in ("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "require"):
    made_like[getattr(np, _name)] = functools.partial(_converting, getattr(np, _name))
made_like.update(
    {
        np.arange: _arange,
        np.empty: functools.partial(_constant, np.zeros),
        # It shares the buffer's memory, which a split array could not.
        np.frombuffer: lambda _ctx, *args, **options: np.frombuffer(*args, **options),
        np.full: _full,
        np.ones: functools.partial(_constant, np.ones),
        np.zeros: functools.partial(_constant, np.zeros),
    }
)
