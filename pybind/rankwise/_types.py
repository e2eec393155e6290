"""The types that signatures share."""

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from rankwise._core import Array

NumpyArray: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Number: TypeAlias = int | float | complex | np.generic

# Split over the ranks, or whole on each.
AnyArray: TypeAlias = Array | NumpyArray
# For a function that gives the kind of array that it takes.
ArrayT = TypeVar("ArrayT", bound=AnyArray)
# What a call gives that may drop every axis.
ArrayOrScalar: TypeAlias = AnyArray | np.generic
# What users pass where NumPy takes an array.
ArrayLike: TypeAlias = Array | npt.ArrayLike

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
