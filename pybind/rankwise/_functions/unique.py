"""Distinct elements: a sort, and then the places where the value changes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._functions.common import sortable
from rankwise._functions.pieces import permuted, unpermuted
from rankwise._functions.sorting import lexsort

# NumPy's stubs take no Array.
_moveaxis: Callable[..., Any] = np.moveaxis


def _sort_slices(a: Array) -> tuple[Array, Array, Array | bool]:
    """The slices along axis 0 in order, their indices, and where each differs from the last."""
    a = a if a.split == 0 else a.redistribute(0)
    if not a.size:
        order = _core.arange(a.ctx, 0, len(a), 1)
        return a, order, False
    rows = a.reshape(len(a), -1)
    order = lexsort([rows[:, k] for k in reversed(range(rows.shape[1]))])
    a = permuted(a, order)
    return a, order, (a[1:] != a[:-1]).any(axis=tuple(range(1, a.ndim)))


def _keys_hold_values(a: Any) -> bool:
    """Whether a sort can rebuild the values, or would need larger records to carry them."""
    if a.dtype.kind == "f":
        return not ((a != a) | ((a == 0) & np.signbit(a))).any()
    return a.dtype.kind in "biumM"


def _sort_elements(a: Array, with_order: bool, equal_nan: bool) -> tuple[Array, Any, Array]:
    a = sortable(a).ravel()
    values, order = _core.sort(a, 0, not with_order or _keys_hold_values(a), with_order)
    if values is None:
        values = permuted(a, order)
    differs = values[1:] != values[:-1]
    if equal_nan and a.dtype.kind in "fcmM":
        differs = differs & (values[:-1] == values[:-1])  # NaNs come last, all together
    return values, order, differs


def _counts(first: Array) -> Array:
    starts: Any = np.nonzero(first)[0]
    ends = _core.empty_like(starts)
    ends[:-1] = starts[1:]
    ends[-1:] = len(first)
    counts: Array = ends - starts
    return counts


@implements(np.unique)
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    if axis is not None:
        axis = normalize_axis_index(axis, ar.ndim)
    by_slices = axis is not None and ar.ndim > 1
    if by_slices:
        values, order, differs = _sort_slices(_moveaxis(ar, axis, 0))
    else:
        values, order, differs = _sort_elements(ar, return_index or return_inverse, equal_nan)
    first = _core.allocate(ar.ctx, len(values), np.dtype(bool), 0, False)
    first[:1] = True
    first[1:] = differs
    results = [_moveaxis(values[first], 0, axis) if by_slices else values[first]]
    del values, differs
    if return_index:
        results.append(order[first])
    if return_inverse:
        inverse: Any = unpermuted(first.cumsum() - 1, order)
        results.append(
            inverse if by_slices else inverse.reshape(ar.shape, copy=ar.ndim > 1 or None)
        )
    if return_counts:
        results.append(_counts(first))
    return tuple(results) if len(results) > 1 else results[0]


def _named(function: Callable[[list[float]], Any], results: tuple[Array, ...]) -> tuple[Array, ...]:
    """The named tuple that NumPy's function gives, whose class is not public."""
    named: tuple[Array, ...] = type(function([]))(*results)
    return named


@implements(np.unique_values)
def unique_values(x: Array, /) -> Array:
    values: Array = unique(x, equal_nan=False)
    return values


@implements(np.unique_counts)
def unique_counts(x: Array, /) -> tuple[Array, ...]:
    return _named(np.unique_counts, unique(x, return_counts=True, equal_nan=False))


@implements(np.unique_inverse)
def unique_inverse(x: Array, /) -> tuple[Array, ...]:
    return _named(np.unique_inverse, unique(x, return_inverse=True, equal_nan=False))


@implements(np.unique_all)
def unique_all(x: Array, /) -> tuple[Array, ...]:
    return _named(np.unique_all, unique(x, True, True, True, equal_nan=False))
