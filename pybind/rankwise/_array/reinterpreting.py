"""Reading an Array's memory as another dtype or shape, and changing those in place."""

import itertools
import math
import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.creation import asarray, long_axis, zeros
from rankwise._array.dispatch import ABSENT, method
from rankwise._array.followers import hand_over
from rankwise._array.gathering import gathered
from rankwise._array.order import is_packed
from rankwise._array.snapshot import snapshot
from rankwise._core import Array
from rankwise._runtime.collective import on_any_rank
from rankwise._types import DType


def _resized_items(array: Array, dtype: DType) -> Array:
    """For a dtype of another size. Where the last axis is split, an axis is added to hold it."""
    *leading, length = array.shape
    if length != 1 and array.size and array.strides[-1] != array.itemsize:
        raise ValueError(
            "To change to a dtype of a different size, the last axis must be contiguous"
        )
    # NumPy's checks of the sizes, with no memory.
    count = np.empty((0, length), array.dtype).view(dtype).shape[1]
    if array.split != array.ndim - 1:
        return _core.reinterpret(array, dtype)
    group = max(dtype.itemsize // math.gcd(dtype.itemsize, array.itemsize), 1)
    rows = array[..., None] if group == 1 else array.reshape(*leading, length // group, group)
    if rows.split == rows.ndim - 1 and array.ctx.size == 1:
        steps = np.eye(rows.ndim + 1, rows.ndim, -1, np.int64)
        rows = _core.affine_view(rows, rows.shape, 0, steps, True)
    elif rows.split == rows.ndim - 1:  # the new axis is of length 1, or the array is empty
        moved = rows.redistribute(0)
        _core.mirror(moved, rows)
        rows = moved
    view: Array = _core.reinterpret(rows, dtype).reshape(*leading, count)
    return view


def _bytes_in_fields(dtype: DType) -> set[int]:
    fields = (dtype.fields or {}).values()
    return {offset + k for member, offset, *_ in fields for k in range(member.itemsize)}


def _as_dtype(array: Array, dtype: DType) -> Array:
    if dtype.hasobject:
        raise TypeError("Cannot change data-type for array of references.")
    if dtype.subdtype:
        if dtype.itemsize != array.itemsize:
            raise ValueError(
                "Changing the dtype to a subarray type is only supported if the total itemsize is "
                "unchanged"
            )
        return array.getfield(dtype)
    if dtype == np.dtype("V") or dtype.itemsize == array.itemsize:
        view = _core.field(array, dtype if dtype.itemsize else np.dtype(f"V{array.itemsize}"), 0)
        # Elements are written whole, so a gap over one of the source's fields would destroy it.
        if dtype.names and _bytes_in_fields(array.dtype) - _bytes_in_fields(dtype):
            _core.protect(view, True)
        return view
    return _resized_items(array, dtype)


@method
def view(self: Array, dtype: Any = ABSENT, type: Any = None) -> Any:
    """Like `ndarray.view`. A subclass of `ndarray` gets a read-only copy that follows the array."""
    if type is None and np.ndarray in getattr(dtype, "__mro__", ()):
        dtype, type = ABSENT, dtype
    result = _as_dtype(self, self.dtype if dtype is ABSENT else np.dtype(dtype))
    if type in (None, np.ndarray, Array):
        return result
    return snapshot(gathered(result, "view"), result, follows=True).view(type=type)


@method
def getfield(self: Array, dtype: DTypeLike, offset: SupportsIndex = 0) -> Array:
    """A view of the bytes at `offset` in each element, read as `dtype`."""
    np.empty(0, self.dtype).getfield(dtype, offset)
    field = np.dtype({"names": ["f"], "formats": [dtype]})
    return _core.member(_core.field(self, field, operator.index(offset)), "f")


@method
def setfield(self: Array, val: object, /, dtype: DTypeLike, offset: SupportsIndex = 0) -> None:
    """Assigns to `getfield(dtype, offset)`."""
    self.getfield(dtype, offset)[...] = val


def _become(array: Array, new: object) -> None:
    """Makes the object `array` stand for `new`, which nothing else holds."""
    if not isinstance(new, Array):
        raise ValueError("a rankwise.Array has at least one axis; use reshape(()) instead")
    readonly = not array.flags.writeable
    _core.exchange(array, new)
    hand_over(array, new)
    if readonly:
        _core.protect(array, True)


def _reshapes_without_copy(array: Array, shape: tuple[int, ...]) -> bool:
    """In NumPy: wherever two axes cannot be merged, the new shape must have a boundary too."""
    axes = [(n, step) for n, step in zip(array.shape, array.strides) if n != 1]
    ends = itertools.accumulate((n for n, _ in axes), operator.mul)
    gaps = {end for end, (_, slow), (n, fast) in zip(ends, axes, axes[1:]) if slow != n * fast}
    return not array.size or gaps <= set(itertools.accumulate(shape, operator.mul))


def set_shape(array: Array, shape: Any) -> None:
    """`array.shape = shape`."""
    shape = np.broadcast_to(np.False_, array.shape).reshape(shape).shape
    if not _reshapes_without_copy(array, shape):
        raise AttributeError(
            "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with "
            "the desired shape."
        )
    if shape != array.shape:
        _become(array, array.reshape(shape))


def set_dtype(array: Array, dtype: DTypeLike) -> None:
    """`array.dtype = dtype`."""
    _become(array, _as_dtype(array, np.dtype(dtype)))


@method
def resize(self: Array, *new_shape: Any, refcheck: bool = True) -> None:
    """Changes the shape and size in place, and fills with zeros, like `ndarray.resize`."""
    given = new_shape[0] if len(new_shape) == 1 else new_shape
    if given is None or not new_shape:
        return
    shape = np.broadcast_to(np.False_, given).shape
    if not self.flags.forc:
        raise ValueError("resize only works on single-segment arrays")
    order, size = "C" if is_packed(self) else "F", math.prod(shape)
    if size == self.size:
        _become(self, self.reshape(shape, order=order))
        return
    if self.base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    if refcheck and _is_viewed(self):
        raise ValueError(
            "cannot resize an array that references or is referenced by another array in this "
            "way. Use the np.resize function or refcheck=False"
        )
    flat, kept = zeros(size, self.dtype, ctx=self.ctx), min(size, self.size)
    flat[:kept] = self.ravel(order)[:kept]
    _become(self, flat.reshape(shape, order=order))


def _is_viewed(array: Array) -> bool:
    """On any rank, since one of them alone may hold a `.local`."""
    return on_any_rank(array.ctx, len(_core.sharers(array)) > 1)


@method
def __setstate__(self: Array, state: Any, /) -> None:
    whole = np.empty(0)
    whole.__setstate__(state)
    _become(self, asarray(whole, split=long_axis(whole.shape), ctx=self.ctx))
