"""Sorting. Every `kind` is the same stable sort."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core
from rankwise._core import Array
from rankwise._dispatch import implements, method, unsupported
from rankwise._foreign import operand


def _check_options(a: Any, kind: Any, order: Any, stable: Any) -> None:
    np.empty(0, a.dtype).sort(kind=kind, order=order, stable=stable)


def _along(a: Any, axis: SupportsIndex | None, values: bool) -> Any:
    if axis is None:
        a, axis = a.ravel(), 0
    return _core.sort(a, axis, values, not values)[0 if values else 1]


@implements(np.sort)
def _sorted(
    a: Array,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> Any:
    _check_options(a, kind, order, stable)
    return _along(a, axis, values=True)


@method
def sort(
    self: Array,
    axis: SupportsIndex = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> None:
    """Sorts in place, like `ndarray.sort`. The blocks keep their sizes."""
    _check_options(self, kind, order, stable)
    _core.assign(self, _core.sort(self, axis, True, False)[0])


@method
@implements(np.argsort)
def argsort(
    a: Array,
    axis: SupportsIndex | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> Any:
    """The indices that sort the array, like `ndarray.argsort`. Equal elements keep their order."""
    _check_options(a, kind, order, stable)
    return _along(a, axis, values=False)


def _check_partition(a: Array, kth: Any, axis: Any, kind: Any, order: Any) -> None:
    length = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    np.empty(1, a.dtype).partition(0, kind=kind, order=order)
    kth = operand(kth)
    if kth.dtype.kind not in "iu":
        raise TypeError(f"partition: kth must be integers, not {kth.dtype}")
    if a.size and ((kth < -length) | (kth >= length)).any():
        raise ValueError(f"partition: kth is out of bounds for an axis of length {length}")


@implements(np.partition)
def partition(
    a: Array, kth: Any, axis: Any = -1, kind: str = "introselect", order: Any = None
) -> Any:
    """A sorted array is partitioned at every place."""
    _check_partition(a, kth, axis, kind, order)
    return _along(a, axis, values=True)


@implements(np.argpartition)
def argpartition(
    a: Array, kth: Any, axis: Any = -1, kind: str = "introselect", order: Any = None
) -> Any:
    _check_partition(a, kth, axis, kind, order)
    return _along(a, axis, values=False)


@implements(np.lexsort)
def lexsort(keys: Array | Sequence[Any], axis: SupportsIndex = -1) -> Any:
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
        raise unsupported("numpy.lexsort with keys that are not vectors")
    ctx = next(key.ctx for key in keys if isinstance(key, Array))
    keys = [key if isinstance(key, Array) else _core.redistribute(ctx, key, 0) for key in keys]
    order = _along(keys[0], axis, values=False)
    for key in keys[1:]:
        order = order[_along(key[order], 0, values=False)]
    return order
