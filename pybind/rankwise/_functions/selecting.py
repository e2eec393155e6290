"""NumPy's functions that find elements, or that read and write through masks and index arrays."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from rankwise import _core, _indexing
from rankwise._adapter import adapt
from rankwise._core import Array
from rankwise._creation import asarray, ones
from rankwise._dispatch import implements, method
from rankwise._dtypes import is_opaque
from rankwise._foreign import operand
from rankwise._functions.common import along
from rankwise._ranges import arange


def _testable(a: Array) -> Array:
    """`a`, or its truth values if only NumPy knows them. A record is true if any field is."""
    if a.dtype.names:
        found = _testable(a[a.dtype.names[0]]).astype(bool)
        for name in a.dtype.names[1:]:
            found |= _testable(a[name]).astype(bool)
        return found
    return a.astype(bool) if is_opaque(a.dtype) else a


@implements(np.nonzero)
def _nonzero(a: Array) -> tuple[Array, ...]:
    return _core.nonzero(_testable(a), False)


@method
def nonzero(self: Array) -> tuple[Array, ...]:
    """The indices of the elements that are not zero: one split vector for each axis."""
    return _nonzero(self)


@implements(np.flatnonzero)
def flatnonzero(a: Array) -> Array:
    return _core.nonzero(_testable(a), True)[0]


@implements(np.argwhere)
def argwhere(a: Array) -> Any:
    return np.stack(_nonzero(a), axis=1)


@method
def take(
    self: Array, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Any:
    """The elements at `indices`, which may be split, like `ndarray.take`."""
    return _indexing.take(self, indices, axis, out, mode)


@implements(np.ix_)
def ix_(*args: Any) -> tuple[Any, ...]:
    vectors = [a if isinstance(a, Array) else np.ix_(a)[0] for a in args]
    if any(vector.ndim != 1 for vector in vectors):
        raise ValueError("Cross index must be 1 dimensional")
    indices = [np.flatnonzero(v) if v.dtype == bool else v for v in vectors]
    return tuple(along(index, axis, len(args)) for axis, index in enumerate(indices))


@implements(np.compress)
def _compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = operand(condition), np.atleast_1d(operand(a))
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    if not isinstance(a, Array) or len(condition) > a.shape[axis]:
        return _indexing.take(a, np.flatnonzero(condition), axis, out)
    before = (slice(None),) * axis
    result = a[(*before, slice(len(condition)))][(*before, condition.astype(bool, copy=False))]
    return _indexing.deliver("compress", result, out)


@method
def compress(self: Array, condition: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices along an axis where `condition` is true, like `ndarray.compress`."""
    return _compress(condition, self, axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return _compress(np.ravel(condition), arr)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    arr = np.atleast_1d(operand(arr))
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    length = arr.shape[normalize_axis_index(axis, arr.ndim)]
    if not isinstance(obj, slice | Array):
        obj = np.asarray(obj, None if np.size(obj) else np.int64)
    if not isinstance(obj, slice) and obj.dtype == bool and obj.shape != (length,):
        raise ValueError(f"delete: a mask must be a vector of length {length}, not {obj.shape}")
    keep = ones(length, bool, ctx=(arr if isinstance(arr, Array) else obj).ctx)
    keep[obj] = False
    return _compress(keep, arr, axis)


def _along_axis(arr: Array, indices: Any, axis: int) -> tuple[Any, ...]:
    """The key that takes `indices` along `axis`, and every element along the others."""
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis = normalize_axis_index(axis, arr.ndim)
    if not isinstance(indices, Array):
        indices = asarray(indices, split=arr.split, ctx=arr.ctx)

    def every(k: int) -> Any:
        line = arange(arr.shape[k], ctx=arr.ctx) if k == indices.split else np.arange(arr.shape[k])
        return along(line, k, arr.ndim)

    return tuple(indices if k == axis else every(k) for k in range(arr.ndim))


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if axis is None:
        arr, axis = arr.reshape(-1), 0
    if not isinstance(arr, Array):
        arr = asarray(arr, split=min(indices.split, arr.ndim - 1), ctx=indices.ctx)
    return arr[_along_axis(arr, indices, axis)]


def _writable(name: str, a: Any) -> Array:
    if not isinstance(a, Array):
        raise TypeError(
            f"{name}: a NumPy array cannot be written from split arguments; gather() them, or "
            "split the array"
        )
    return a


def _flat_values(a: Array, values: Any) -> Any:
    return np.ravel(values if isinstance(values, Array) else np.asarray(adapt(values), a.dtype))


def _put_flat(a: Array, places: Any, values: Any) -> None:
    """`a.flat[places] = values`, for places from 0."""
    key = []
    for length in a.shape[:0:-1]:
        places, index = np.divmod(places, length)
        key.append(index)
    a[(places, *key[::-1])] = values


@implements(np.put)
def _put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    a = _writable("put", a)
    np.take([0], 0, mode=mode)  # type: ignore[call-overload]
    places = np.ravel(_indexing.as_integers(ind)).astype(np.int64, copy=False)
    values = _flat_values(a, v)
    if places.size and not a.size:
        raise IndexError("cannot replace elements of an empty array")
    if not (places.size and values.size):
        return
    if mode == "raise" and not -a.size <= places.min() <= places.max() < a.size:
        raise IndexError(f"put: an index is out of bounds for axis 0 with size {a.size}")
    places = np.minimum(np.maximum(places, 0), a.size - 1) if mode == "clip" else places % a.size
    if values.size not in (1, places.size):
        values = _indexing.take(values, arange(places.size, ctx=a.ctx), mode="wrap")
    _put_flat(a, places, values)


@method
def put(self: Array, indices: Any, values: Any, mode: str = "raise") -> None:
    """Writes at flat indices, like `ndarray.put`. The last write wins."""
    _put(self, indices, values, mode)


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    arr = _writable("put_along_axis", arr)
    if axis is None and arr.ndim > 1:
        raise NotImplementedError("put_along_axis with axis=None: use np.put")
    arr[_along_axis(arr, indices, axis or 0)] = values


def _flags(name: str, a: Array, mask: Any) -> Any:
    mask = operand(mask)
    if mask.size != a.size:
        raise ValueError(f"{name}: mask and data must be the same size")
    return mask.astype(bool, copy=False).reshape(a.shape)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    flags = _flags("putmask", _writable("putmask", a), mask)
    if isinstance(values, Array | np.ndarray):
        np.empty(0, values.dtype).astype(a.dtype, casting="safe")
    values = _flat_values(a, values)
    if values.size == 1:
        a[flags] = values
    elif values.size:
        a[flags] = _indexing.take(values, np.flatnonzero(flags), mode="wrap")
