"""An Array as a NumPy array, a list, bytes or a pickle. All are collective, and limited."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array.dispatch import method
from rankwise._array.gathering import gathered
from rankwise._core import Array
from rankwise._types import NumpyArray


@method
def __array__(self: Array, dtype: DTypeLike | None = None, copy: bool | None = None) -> NumpyArray:
    if copy is False:
        raise ValueError(
            "a rankwise.Array becomes a NumPy array only by a copy; x.local is this rank's memory"
        )
    whole = gathered(self, "numpy.asarray")
    result = np.asarray(whole, dtype)
    # Where NumPy would copy too, nobody expects a write to reach the array.
    if not copy and np.may_share_memory(result, whole):
        result.flags.writeable = False
    return result


@method
def tolist(self: Array) -> Any:
    """The whole array as nested lists, on every rank."""
    return gathered(self, "tolist").tolist()


@method
def tobytes(self: Array, order: Any = "C") -> bytes:
    """The bytes of the whole array, on every rank."""
    return gathered(self, "tobytes").tobytes(order)


@method
def __bytes__(self: Array) -> bytes:
    # Without it, Python would iterate, and take each element for one byte.
    return self.tobytes()


@method
def __reduce_ex__(self: Array, protocol: SupportsIndex) -> str | tuple[Any, ...]:
    """As a NumPy array, which loads on any number of ranks and without rankwise."""
    return gathered(self, "pickle").__reduce_ex__(protocol)
