"""Loops over an Array, without one collective call for each element."""

from collections.abc import Iterator

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import method
from rankwise._array.elements import element_view
from rankwise._core import Array

_FIRST_BATCH = 64
_LARGEST_BATCH_BYTES = 1 << 20


def _elements(vector: Array) -> Iterator[np.generic]:
    """Fetches growing batches, and starts again from the next element after any write."""
    start, batch = 0, _FIRST_BATCH
    while start < len(vector):
        version = _core.version_of(vector)
        elements = vector[start : start + batch].gather()
        batch = min(4 * batch, max(1, _LARGEST_BATCH_BYTES // vector.itemsize))
        records = elements.dtype.names is not None
        for place, element in enumerate(elements):
            copy = elements[place, ...]
            if _core.element_differs(vector, (start,), copy):
                raise ValueError(
                    f"element {start} was written through .local after the loop had fetched it; "
                    "assign to the array itself, or loop over a copy()"
                )
            yield element_view(vector, start, copy) if records else element
            start += 1
            if _core.version_of(vector) != version:
                batch = min(batch, _FIRST_BATCH)
                break


@method
def __iter__(self: Array) -> Iterator[Array | np.generic]:
    return _elements(self) if self.ndim == 1 else (self[row] for row in range(len(self)))


@method
def __reversed__(self: Array) -> Iterator[Array | np.generic]:
    return __iter__(self[::-1])


@method
def __contains__(self: Array, value: object) -> bool:
    matches = self == value
    return isinstance(matches, Array) and bool(matches.any())
