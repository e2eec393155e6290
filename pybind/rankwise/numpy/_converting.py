"""NumPy's functions that make arrays of other data, and that NumPy would not dispatch."""

import functools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

import rankwise
from rankwise._array.elements import refresh_all
from rankwise._array.order import arranged, gather_in_order
from rankwise._core import Array, with_shortcut
from rankwise._functions import predicates
from rankwise._functions.common import holds_split, stacked
from rankwise._types import AnyArray, ArrayLike
from rankwise.numpy._small import Order, SmallArray, TakeMode, plain, wrap_array, wrap_result

Result = TypeVar("Result")


@with_shortcut
def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    **options: Any,
) -> AnyArray:
    """Like `numpy.array`. A split array stays split, and a large new one is split."""
    refresh_all(object)
    if not holds_split(object):
        source = plain(object) if isinstance(object, SmallArray) else object
        result = np.array(source, dtype, copy=copy, ndmin=ndmin, **options)
        if result is source:
            return object  # type: ignore[return-value]  # an array, since NumPy returned it
        # What is not a copy may share the memory of a buffer or of another library's array.
        return wrap_array(result, split=bool(copy) or isinstance(object, list | tuple | range))
    np.array(0, **options)  # checks them
    split: Any = stacked(object)
    dtype = split.dtype if dtype is None else dtype
    split = arranged(split, options.get("order"))
    split = split.astype(dtype, copy=bool(copy) and split is object)
    if copy is False and split is not object:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    padded: Array = split[(None,) * (ndmin - split.ndim)] if ndmin > split.ndim else split
    return padded


@with_shortcut
def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: Literal["cpu"] | None = None,
    copy: bool | None = None,
    **options: Any,
) -> AnyArray:
    """Like `numpy.asarray`. An array of the right dtype, split or not, is returned as it is."""
    np.empty(0, device=device)
    return array(a, dtype, copy=copy, order=order or "K", **options)


def asanyarray(
    a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None, **options: Any
) -> AnyArray:
    """Like `numpy.asanyarray`."""
    return asarray(a, dtype, order, subok=True, **options)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, **options: Any) -> AnyArray:
    """Like `numpy.ascontiguousarray`."""
    return asarray(a, dtype, "C", ndmin=1, **options)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, **options: Any) -> AnyArray:
    """Like `numpy.asfortranarray`."""
    return asarray(a, dtype, "F", ndmin=1, **options)


def _reading_whole(function: Callable[..., object]) -> Callable[..., Any]:
    """Every rank reads all of the data, and keeps its block if there is much."""

    @functools.wraps(function)
    def read(*args: object, **keywords: object) -> Any:
        return wrap_result(function(*args, **keywords))

    return read


fromfile, fromiter = _reading_whole(np.fromfile), _reading_whole(np.fromiter)
genfromtxt, loadtxt = _reading_whole(np.genfromtxt), _reading_whole(np.loadtxt)


def _giving_tables(function: Callable[..., object]) -> Callable[..., Any]:
    """Counts are often looked up by the very labels that were counted, which may be split."""

    @functools.wraps(function)
    def count(*args: object, **keywords: object) -> Any:
        return wrap_result(function(*args, **keywords), split=False)

    return count


bincount, histogram = _giving_tables(np.bincount), _giving_tables(np.histogram)
histogram2d, histogramdd = _giving_tables(np.histogram2d), _giving_tables(np.histogramdd)


def taking_lists(function: Callable[..., Result]) -> Callable[..., Result]:
    """NumPy does not look for split arrays inside a list, as in `mean([u, v], axis=0)`."""

    @functools.wraps(function)
    def call(*args: object, **keywords: object) -> Result:
        if args and isinstance(args[0], list | tuple):
            args = stacked(args[0]), *args[1:]
        return function(*args, **keywords)

    return call


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Like `numpy.array_equal`, and also for lists of split arrays."""
    if holds_split((a1, a2)):
        return predicates.array_equal(plain(a1), plain(a2), equal_nan)
    return np.array_equal(a1, a2, equal_nan)


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Like `numpy.array_equiv`, and also for lists of split arrays."""
    if holds_split((a1, a2)):
        return predicates.array_equiv(plain(a1), plain(a2))
    return np.array_equiv(a1, a2)


def _gathered(value: object) -> Any:
    if isinstance(value, list | tuple):
        return [_gathered(part) for part in value]
    return gather_in_order(value) if isinstance(value, Array) else value


def bmat(
    obj: str | ArrayLike | Sequence[ArrayLike],
    ldict: Mapping[str, object] | None = None,
    gdict: Mapping[str, object] | None = None,
) -> np.matrix[Any, Any]:
    """Like `numpy.bmat`. A matrix cannot be split, so every rank gets all of it."""
    if not isinstance(obj, str):
        return np.bmat(_gathered(obj))
    if gdict is None:
        caller = sys._getframe(1)
        ldict, gdict = caller.f_locals, caller.f_globals
    known = {**gdict, **(ldict or {})}
    blocks = {name: _gathered(known[name]) for name in re.split(r"[\s,;]+", obj) if name in known}
    return np.bmat(obj, blocks, blocks)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> AnyArray:
    """Like `numpy.repeat`, which does not itself dispatch on split counts."""
    if isinstance(repeats, Array) and not isinstance(a, Array):
        a = rankwise.asarray(np.atleast_1d(plain(a)), ctx=repeats.ctx)
    return np.repeat(a, repeats, axis)  # type: ignore[arg-type]


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: AnyArray | None = None,
    mode: TakeMode = "raise",
) -> Any:
    """Like `numpy.take`, which does not itself dispatch on split indices."""
    if isinstance(indices, Array):
        return rankwise.take(plain(a), indices, axis, plain(out), mode)
    return np.take(a, indices, axis, out, mode)  # type: ignore[arg-type]
