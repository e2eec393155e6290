"""`Array.flat`: indexing by position in C order, which writes through whatever the strides."""

from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array.dispatch import method
from rankwise._array.ranges import arange
from rankwise._core import Array
from rankwise._functions.iteration import elements_from
from rankwise._functions.putting import places_to_write
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

Key = ArrayLike | slice | EllipsisType | tuple[ArrayLike | slice | EllipsisType]


class Flat:
    """Like `numpy.flatiter`."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, base: Array) -> None:
        self.base = base
        self._rewind()

    def _rewind(self) -> None:
        self.index = 0
        self._elements = elements_from(self.base, 0)

    @property
    def coords(self) -> tuple[int, ...]:
        """The index of the next element along each axis."""
        rest, trailing = self.index, []
        for length in self.base.shape[:0:-1]:
            rest, place = divmod(rest, length or 1)
            trailing.append(place)
        return (rest, *reversed(trailing))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> np.generic:
        element = next(self._elements)
        self.index += 1
        return element

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NumpyArray:
        return self.base.ravel().__array__(dtype, copy)

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return self.copy() != other

    def __lt__(self, other: ArrayLike) -> Array:
        return self.copy() < other

    def __le__(self, other: ArrayLike) -> Array:
        return self.copy() <= other

    def __gt__(self, other: ArrayLike) -> Array:
        return self.copy() > other

    def __ge__(self, other: ArrayLike) -> Array:
        return self.copy() >= other

    def copy(self) -> Array:
        return self.base.flatten()

    def _places(self, key: Key, to_write: bool = False) -> AnyArray:
        self._rewind()  # as NumPy does whenever it is indexed
        if isinstance(key, tuple):
            if len(key) != 1:
                raise IndexError(f"x.flat has one axis, but {len(key)} were indexed")
            (key,) = key
        key = slice(None) if key is ... else key
        if isinstance(key, slice) and to_write:
            return places_to_write(range(len(self))[key], self.base.ctx)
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
        if (places := self._places(key, to_write=True)).size:
            if not places.ndim and np.size(values) != 1:
                raise ValueError("Error setting single item of array.")
            self.base.put(places, values, "clip")  # they need no check


def flat(self: Array) -> Flat:
    """The elements in C order, to index, to assign to and to loop over."""
    return Flat(self)


def _set_flat(self: Array, values: ArrayLike) -> None:
    Flat(self)[:] = values


method(property(flat, _set_flat))
