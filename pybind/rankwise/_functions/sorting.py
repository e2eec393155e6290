"""Sorting. Every `kind` is the same stable sort."""

import operator
from collections.abc import Sequence
from typing import Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._array.dispatch import implements, method, unsupported
from rankwise._array.dtypes import native
from rankwise._array.order import axes_in_order, packed
from rankwise._core import Array
from rankwise._functions.blockwise import on_matching_blocks
from rankwise._functions.common import context_of, sortable
from rankwise._functions.pieces import permuted
from rankwise._types import ArrayLike, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

SortKind: TypeAlias = Literal["quicksort", "mergesort", "heapsort", "stable"]
# The fields of a record to compare first.
Fields: TypeAlias = str | Sequence[str] | None


def _check_options(a: Array, kind: SortKind | None, order: Fields, stable: bool | None) -> None:
    np.empty(0, a.dtype).sort(kind=kind, order=order, stable=stable)


def _along(a: Array, axis: SupportsIndex | None, values: bool, fields: Fields = None) -> Array:
    """The sorted values or their indices, with the order in memory that NumPy gives each."""
    if axis is None:
        a, axis = a.ravel(), 0
    if a.dtype.names and a.ndim == 1:
        first = [fields] if isinstance(fields, str) else list(fields or ())
        names = first + [name for name in a.dtype.names if name not in first]
        if any(a.dtype[name].shape for name in names):
            raise unsupported(f"a sort of {a.dtype}, which has an array as a field,")
        order = lexsort([a[name] for name in reversed(names)], axis)
        return a[order] if values else order
    result = _core.sort(sortable(a), axis, values, not values)[0 if values else 1]
    return packed(result, axes_in_order(a, "K" if values else "C"))


def _mirrored(a: Array) -> Array:
    """Values in the opposite order, with NaN and NaT's integer last. It is its own inverse."""
    if a.dtype.kind not in "biufc":
        raise unsupported(f"a descending sort of {a.dtype}")
    return -a if a.dtype.kind in "fc" else ~a


def _descending(a: Array, axis: SupportsIndex | None, values: bool, fields: Fields = None) -> Array:
    keys = a.astype(native(a.dtype), copy=False)
    timed = a.dtype.kind in "mM"
    result = _along(_mirrored(keys.view(np.int64) if timed else keys), axis, values, fields)
    return _mirrored(result).view(keys.dtype) if values else result


@implements(np.sort)
def _sorted(
    a: Array,
    axis: SupportsIndex | None = -1,
    kind: SortKind | None = None,
    order: Fields = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> Array:
    _check_options(a, kind, order, stable)
    return (_descending if descending else _along)(a, axis, values=True, fields=order)


@method
def sort(
    self: Array,
    axis: SupportsIndex = -1,
    kind: SortKind | None = None,
    order: Fields = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> None:
    """Sorts in place, like `ndarray.sort`. The blocks keep their sizes."""
    _check_options(self, kind, order, stable)
    along = _descending if descending else _along
    _core.assign(self, along(self, operator.index(axis), values=True, fields=order))


@method
@implements(np.argsort)
def argsort(
    a: Array,
    axis: SupportsIndex | None = -1,
    kind: SortKind | None = None,
    order: Fields = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
) -> Array:
    """The indices that sort the array, like `ndarray.argsort`. Equal elements keep their order."""
    _check_options(a, kind, order, stable)
    return (_descending if descending else _along)(a, axis, values=False, fields=order)


def _check_partition(
    a: Array,
    kth: ArrayLike,
    axis: int | None,
    kind: Literal["introselect"],
    order: Fields,
) -> None:
    length = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    np.empty(1, a.dtype).partition(0, kind=kind, order=order)
    kth = operand(kth)
    if kth.dtype.kind not in "iu":
        raise TypeError(f"partition: kth must be integers, not {kth.dtype}")
    if a.size and ((kth < -length) | (kth >= length)).any():
        raise ValueError(f"partition: kth is out of bounds for an axis of length {length}")


@implements(np.partition)
def _partitioned(
    a: Array,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: Fields = None,
) -> Array:
    """A sorted array is partitioned at every place."""
    _check_partition(a, kth, axis, kind, order)
    return _along(a, axis, values=True, fields=order)


@method
def partition(
    self: Array,
    kth: ArrayLike,
    axis: SupportsIndex = -1,
    kind: Literal["introselect"] = "introselect",
    order: Fields = None,
) -> None:
    """Partitions in place, like `ndarray.partition`, by sorting."""
    _core.assign(self, _partitioned(self, kth, operator.index(axis), kind, order))


@method
@implements(np.argpartition)
def argpartition(
    a: Array,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: Literal["introselect"] = "introselect",
    order: Fields = None,
) -> Array:
    """The indices that partition the array, like `ndarray.argpartition`, by sorting."""
    _check_partition(a, kth, axis, kind, order)
    return _along(a, axis, values=False, fields=order)


def _lexsort_blocks(*keys: NumpyArray, axis: int) -> NumpyArray:
    order: NumpyArray = np.lexsort(keys, axis)
    return order


@implements(np.lexsort)
def lexsort(keys: Array | Sequence[ArrayLike], axis: SupportsIndex = -1) -> Array:
    """One stable sort for each key, the least significant first."""
    if isinstance(keys, Array):
        if keys.ndim != 2 or not len(keys):
            raise unsupported(f"numpy.lexsort with keys of shape {keys.shape}")
        rows = keys if keys.split == 1 else keys.redistribute(1)
        keys = [rows[k] for k in range(len(rows))]
    keys = [operand(key) for key in keys]
    if any(key.shape != keys[0].shape for key in keys):
        raise ValueError("lexsort: all keys need to be the same shape")
    if keys[0].ndim != 1:
        model = next(key for key in keys if isinstance(key, Array))
        if (axis := normalize_axis_index(operator.index(axis), model.ndim)) == model.split:
            raise unsupported("numpy.lexsort with keys that are not vectors")
        return on_matching_blocks("lexsort", _lexsort_blocks, False, model, keys, axis=axis)
    ctx = context_of(*keys)
    keys = [key if isinstance(key, Array) else _core.redistribute(ctx, key, 0) for key in keys]
    order = _along(keys[0], axis, values=False)
    for key in keys[1:]:
        order = permuted(order, _along(permuted(key, order), 0, values=False))
    return order


@implements(np.sort_complex)
def sort_complex(a: Array) -> Array:
    return _along(a, -1, values=True).astype(
        np.sort_complex(np.zeros(1, a.dtype)).dtype, copy=False
    )
