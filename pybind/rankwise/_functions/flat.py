"""`Array.flat`: indexing by position in C order, which writes through whatever the strides."""

from collections.abc import Iterator
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np

from rankwise._array.dispatch import method
from rankwise._array.ranges import arange
from rankwise._core import Array
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand

Key = ArrayLike | slice | EllipsisType | tuple[ArrayLike | slice | EllipsisType]


class Flat:
    """Like `numpy.flatiter`, for indexing and for loops."""

    def __init__(self, base: Array) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[np.generic]:
        if self.base.ndim == 1:
            return iter(self.base)
        return (element for row in self.base for element in Flat(row))

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("x.flat of a rankwise.Array is no operand; use x.ravel() or x.gather()")

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return self.copy() != other

    def copy(self) -> Array:
        return self.base.flatten()

    def _places(self, key: Key) -> AnyArray:
        if isinstance(key, tuple):
            if len(key) != 1:
                raise IndexError(f"x.flat has one axis, but {len(key)} were indexed")
            (key,) = key
        key = slice(None) if key is ... else key
        if isinstance(key, slice):
            return arange(*key.indices(len(self)), ctx=self.base.ctx)
        index = operand(key)
        if index.dtype == bool and index.shape == (len(self),):
            return np.flatnonzero(index)
        if index.dtype.kind not in "iu" and index.size:
            raise IndexError("x.flat takes a slice, integers, or a mask with one axis of its size")
        index = index.astype(np.intp, copy=False)
        if ((index < -len(self)) | (index >= len(self))).any():
            raise IndexError(f"an index is out of bounds for size {len(self)}")
        return index + len(self) * (index < 0)

    def __getitem__(self, key: Key) -> ArrayOrScalar:
        places = self._places(key)
        if not places.size:
            return np.empty_like(self.base, shape=places.shape)
        found: ArrayOrScalar = self.base[np.unravel_index(places, self.base.shape)]
        return found

    def __setitem__(self, key: Key, values: ArrayLike) -> None:
        if (places := self._places(key)).size:
            if not places.ndim and np.size(values) != 1:
                raise ValueError("Error setting single item of array.")
            self.base.put(places, values)


def flat(self: Array) -> Flat:
    """The elements in C order, to index, to assign to and to loop over."""
    return Flat(self)


def _set_flat(self: Array, values: ArrayLike) -> None:
    Flat(self)[:] = values


method(property(flat, _set_flat))
