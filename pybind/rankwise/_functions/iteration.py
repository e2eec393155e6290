"""Loops over an Array, without one collective call for each element."""

from collections.abc import Iterator

import numpy as np

from rankwise import _core
from rankwise._array.conversion import gather
from rankwise._array.dispatch import method
from rankwise._array.elements import element_view
from rankwise._core import Array
from rankwise._types import NumpyArray

_FIRST_BATCH = 64
_LARGEST_BATCH_BYTES = 1 << 20


def _fetch(array: Array, start: int, stop: int) -> NumpyArray:
    """The elements between two positions in C order."""
    if array.ndim == 1:
        return array[start:stop].gather()
    return gather(array[np.unravel_index(np.arange(start, stop), array.shape)])


def elements_from(array: Array, start: int) -> Iterator[np.generic]:
    """In C order. Fetches growing batches, and starts again from the next element after a write."""
    batch, shape = _FIRST_BATCH, array.shape
    while start < array.size:
        version = _core.version_of(array)
        stop = min(start + batch, array.size)
        elements = _fetch(array, start, stop)
        axes = np.unravel_index(np.arange(start, stop), shape)
        batch = min(4 * batch, max(1, _LARGEST_BATCH_BYTES // max(array.itemsize, 64)))
        records = elements.dtype.names is not None
        for place, index in enumerate(zip(*(axis.tolist() for axis in axes))):
            copy = elements[place, ...]
            if _core.element_differs(array, index, copy):
                raise ValueError(
                    f"element {start} was written through .local after the loop had fetched it; "
                    "assign to the array itself, or loop over a copy()"
                )
            yield element_view(array, index, copy) if records else elements[place]
            start += 1
            if _core.version_of(array) != version:
                batch = min(batch, _FIRST_BATCH)
                break


@method
def __iter__(self: Array) -> Iterator[Array | np.generic]:
    # Batches save messages and calls of the library. A lone rank's numbers need neither.
    if self.ndim > 1 or (self.ctx.size == 1 and self.dtype.char in "?bhilBHILefdFD"):
        return map(self.__getitem__, range(len(self)))
    return elements_from(self, 0)


@method
def __reversed__(self: Array) -> Iterator[Array | np.generic]:
    return __iter__(self[::-1])


@method
def __contains__(self: Array, value: object) -> bool:
    matches = self == value
    return isinstance(matches, Array) and bool(matches.any())
