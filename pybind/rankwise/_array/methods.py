"""Array's methods that copy, move, view or convert it."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.byte_order import byteswapped
from rankwise._array.dispatch import method
from rankwise._array.fallback import call_numpy
from rankwise._array.order import arranged, packed_like
from rankwise._core import Array
from rankwise._runtime.collective import checked_root, counts_array, sharing_errors
from rankwise._types import NumpyArray
from rankwise._ufunc import numpy_fallback

Casting = Literal["no", "equiv", "safe", "same_kind", "same_value", "unsafe"]


@method
def gather(self: Array, root: SupportsIndex | None = None) -> NumpyArray | None:
    """The whole array as a NumPy array: on every rank, or on `root` alone and None elsewhere."""
    if root is None:
        return _core.gather(self)
    with sharing_errors(self.ctx):
        root = checked_root("gather", root, self.ctx)
    return _core.gather(self, root)


@method
def redistribute(
    self: Array, split: SupportsIndex | None = None, counts: Sequence[int] | None = None
) -> Array:
    """A copy split on another axis, or with `counts[r]` rows on rank r instead of even blocks."""
    with sharing_errors(self.ctx):
        split = self.split if split is None else operator.index(split)
        rows = () if counts is None else (counts_array(counts),)
        if counts is not None and len(counts) != self.ctx.size:
            raise ValueError(
                f"redistribute: counts must be {self.ctx.size} integers, one per rank, not {counts}"
            )
    result: Array = _core.redistribute(self.ctx, self, split, *rows)
    return result


@method
def astype(
    self: Array,
    dtype: DTypeLike,
    order: str = "K",
    casting: Casting = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    """A copy of another dtype with the same blocks, like `ndarray.astype`.

    Python objects cannot be split, so every rank gets all of those.
    """
    target = np.dtype(dtype)
    unit_from_values = self.dtype.kind in "SU" and target.newbyteorder("=") == np.dtype("M8")
    if target.hasobject or target.subdtype or unit_from_values or casting == "same_value":
        return call_numpy(np.ndarray.astype, (self, dtype, order, casting), {}, "ndarray.astype")
    if not np.can_cast(self.dtype, np.dtype(dtype), casting):
        raise TypeError(
            f"Cannot cast array data from {self.dtype!r} to {np.dtype(dtype)!r} "
            f"according to the rule {casting!r}"
        )
    if not copy and np.dtype(dtype) == self.dtype:
        return arranged(self, order)
    return packed_like(numpy_fallback.cast(self, dtype), self, order)


@method
def copy(self: Array, order: str = "C") -> Array:
    """A copy with the same blocks."""
    result = packed_like(self, self, order or "C")
    return _core.astype(self) if result is self else result


@method
def byteswap(self: Array, inplace: bool = False) -> Array:
    """With the bytes of every number reversed and the dtype kept, like `ndarray.byteswap`."""
    if not inplace:
        return packed_like(byteswapped(self), self, "A")
    self[...] = byteswapped(self)
    return self


@method
def __copy__(self: Array) -> Array:
    return self.copy("K")


@method
def __deepcopy__(self: Array, memo: object) -> Array:
    return self.copy("K")


@method
def fill(self: Array, value: object) -> None:
    """Sets every element to one value."""
    element = np.empty((), self.dtype)
    element.fill(value)
    self[...] = element


@method
def transpose(self: Array, *axes: Any) -> Array:
    """A view with the axes in another order, like `ndarray.transpose`. It sends nothing."""
    if not axes or (len(axes) == 1 and axes[0] is None):
        return _core.transpose(self)
    listed = len(axes) == 1 and np.iterable(axes[0])
    return _core.transpose(self, tuple(axes[0]) if listed else axes)


def _part(array: Array, index: int) -> Array:
    dtype = np.empty(0, array.dtype).real.dtype
    return _core.field(array, dtype, index * dtype.itemsize)


def real(self: Array) -> Array:
    """The real part, as a view."""
    return _part(self, 0) if self.dtype.kind == "c" else self


def imag(self: Array) -> Array:
    """The imaginary part: a view of a complex array, and otherwise read-only zeros."""
    if self.dtype.kind == "c":
        return _part(self, 1)
    zeros = arranged(_core.empty_like(self), "A", self)
    zeros[...] = np.zeros((), self.dtype)
    read_only: Array = _core.broadcast_to(zeros, self.shape)
    return read_only


def _set_real(self: Array, value: object) -> None:
    self.real[...] = value


def _set_imag(self: Array, value: object) -> None:
    if self.dtype.kind != "c":
        raise TypeError("array does not have imaginary part to set")
    self.imag[...] = value


def T(self: Array) -> Array:
    """A view with the axes reversed."""
    return _core.transpose(self)


method(property(real, _set_real))
method(property(imag, _set_imag))
method(property(T))


@method
def item(self: Array, *index: Any) -> Any:
    """One element as a Python value, on every rank, like `ndarray.item`."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if not index and self.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    place = tuple(operator.index(i) for i in index) or (0,)
    if len(place) == 1:
        if not -self.size <= place[0] < self.size:
            raise IndexError(f"index {place[0]} is out of bounds for size {self.size}")
        return self[np.unravel_index(place[0] % self.size, self.shape)].item()
    if len(place) != self.ndim:
        raise ValueError("incorrect number of indices for array")
    return self[place].item()


@method
def __bool__(self: Array) -> bool:
    if self.size != 1:
        raise ValueError(
            f"The truth value of an array with {self.size} elements is ambiguous. "
            "Use a.any() or a.all()"
        )
    return bool(self.gather())


def _only_element(array: Array) -> NumpyArray:
    """Still an array, so that NumPy's own rule for converting one applies."""
    if array.size != 1:
        raise TypeError("only length-1 arrays can be converted to Python scalars")
    return array.gather()


@method
def __int__(self: Array) -> int:
    return int(_only_element(self))


@method
def __float__(self: Array) -> float:
    return float(_only_element(self))


@method
def __complex__(self: Array) -> complex:
    return complex(_only_element(self))
