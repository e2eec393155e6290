"""NumPy's functions that overwrite the elements chosen by indices or by a mask."""

import numpy as np

from rankwise import _core
from rankwise._array import indexing
from rankwise._array.adapter import adapt
from rankwise._array.creation import asarray
from rankwise._array.dispatch import implements, method, unsupported
from rankwise._array.ranges import arange
from rankwise._core import Array, Context
from rankwise._functions.common import context_of, raise_if_any
from rankwise._functions.elementwise import copyto
from rankwise._functions.repeating import cycled
from rankwise._functions.selecting import key_along_axis
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray
from rankwise._ufunc.numpy_fallback import operand


def places_to_write(places: range, ctx: Context) -> AnyArray:
    bounds = places.start, places.stop, places.step
    is_local = len(places) <= _core.MOST_UNSHARED_INDICES
    return np.arange(*bounds) if is_local else arange(*bounds, ctx=ctx)


def _writable(name: str, a: object) -> Array:
    if not isinstance(a, Array):
        raise unsupported(f"numpy.{name} into a NumPy array")
    return a


def _flat_values(a: AnyArray, values: ArrayLike) -> AnyArray:
    """Python's numbers go straight to the dtype, so that one out of range raises."""
    return np.ravel(values if isinstance(values, Array) else np.asarray(adapt(values), a.dtype))


def _safe_values(a: AnyArray, values: ArrayLike) -> AnyArray:
    if isinstance(values, Array | np.ndarray):
        np.empty(0, values.dtype).astype(a.dtype, casting="safe")
    return _flat_values(a, values)


def _flags(name: str, a: AnyArray, mask: ArrayLike) -> AnyArray:
    mask = operand(mask)
    if mask.size != a.size:
        raise ValueError(f"{name}: mask and data must be the same size")
    return mask.astype(bool, copy=False).reshape(a.shape)


def _put_flat(a: Array, places: AnyArray, values: AnyArray) -> None:
    """`a.flat[places] = values`, for places from 0."""
    key = []
    for length in a.shape[:0:-1]:
        places, index = np.divmod(places, length)
        key.append(index)
    a[(places, *key[::-1])] = values


@implements(np.put)
def _put(a: AnyArray, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    a, mode = _writable("put", a), indexing.read_mode(mode)
    places = np.ravel(indexing.as_integers(ind)).astype(np.int64, copy=False)
    values = _flat_values(a, v)
    if places.size and not a.size:
        raise IndexError("cannot replace elements of an empty array")
    if not (places.size and values.size):
        return
    if mode == "raise":
        complaint = f"put: an index is out of bounds for axis 0 with size {a.size}"
        raise_if_any((places < -a.size) | (places >= a.size), IndexError, complaint)
    places = np.minimum(np.maximum(places, 0), a.size - 1) if mode == "clip" else places % a.size
    _put_flat(a, places, cycled(values, places.size, a.ctx))


@method
def put(self: Array, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
    """Writes at flat indices, like `ndarray.put`. The last write wins."""
    _put(self, indices, values, mode)


@implements(np.put_along_axis)
def put_along_axis(arr: AnyArray, indices: AnyArray, values: ArrayLike, axis: int | None) -> None:
    arr = _writable("put_along_axis", arr)
    if axis is None and arr.ndim > 1:
        raise unsupported("numpy.put_along_axis with axis=None")
    arr[key_along_axis(arr, indices, axis or 0)] = values


@replayed
def _cycled_under(flags: Array, values: NumpyArray) -> Array:
    """The values in a cycle over all elements, filled in only where a flag is set."""
    places = np.nonzero(flags.local)
    spread = _core.empty_beside(flags, flags.shape, values.dtype, flags.split)
    whole = [*places]
    whole[flags.split] = places[flags.split] + flags.offsets[flags.ctx.rank]
    spread.local[places] = values[np.ravel_multi_index(whole, flags.shape) % values.size]
    return spread


@implements(np.putmask)
def putmask(a: AnyArray, /, mask: ArrayLike, values: ArrayLike) -> None:
    a = _writable("putmask", a)
    flags = _flags("putmask", a, mask)
    if isinstance(values, Array) and values.shape == a.shape:
        copyto(a, values, "safe", flags)
        return
    values = _safe_values(a, values)
    if values.size == 1:
        a[flags] = values
    elif values.size == a.size:
        copyto(a, values.reshape(a.shape), where=flags)
    elif values.size and a.size and isinstance(flags, Array) and not isinstance(values, Array):
        copyto(a, _cycled_under(flags, values), where=flags)
    elif values.size:
        a[flags] = indexing.take(values, np.flatnonzero(flags) % values.size)


@implements(np.place)
def place(arr: AnyArray, mask: ArrayLike, vals: ArrayLike) -> None:
    ctx = context_of(arr, mask, vals)
    if not isinstance(arr, Array | np.ndarray):
        raise TypeError("place: the first argument must be an array")
    mask, vals = _flags("place", arr, mask), _safe_values(arr, vals)
    if vals.size == 1 and isinstance(arr, Array):
        arr[mask] = vals
    elif count := int(np.count_nonzero(mask)):
        if not vals.size:
            raise ValueError("Cannot insert from an empty array!")
        target = asarray(arr, ctx=ctx)
        target[mask] = cycled(vals, count, ctx)
        if target is not arr:
            copyto(arr, target)


@implements(np.fill_diagonal)
def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal: an array of shape {a.shape} has no main diagonal")
    rows = places_to_write(range(len(a) if wrap else min(a.shape)), a.ctx)
    if wrap:
        # A tall matrix starts its diagonal again, after one row without.
        rows = rows[rows % (a.shape[1] + 1) < a.shape[1]]
    if np.size(val):
        key = (rows, *[rows % (a.shape[1] + 1)] * (a.ndim - 1))
        a[key] = cycled(_flat_values(a, val), len(rows), a.ctx)
