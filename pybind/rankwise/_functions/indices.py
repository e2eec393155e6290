"""NumPy's functions that give indices: of the elements that are not zero, or from other indices."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from rankwise import _core
from rankwise._array.creation import shape_tuple
from rankwise._array.dispatch import implements, method
from rankwise._array.dtypes import is_opaque
from rankwise._array.indexing import read_mode
from rankwise._array.order import axes_in_order, packed, read_order
from rankwise._core import Array
from rankwise._functions.common import along, raise_if_any, truth_values
from rankwise._types import AnyArray, ArrayLike, ShapeLike
from rankwise._ufunc.numpy_fallback import operand

Mode = Literal["raise", "wrap", "clip"]


def _nonzero(a: Array, flat: bool) -> tuple[Array, ...]:
    return _core.nonzero(truth_values(a) if is_opaque(a.dtype) else a, flat)  # type: ignore[arg-type]


@method
@implements(np.nonzero)
def nonzero(a: Array) -> tuple[Array, ...]:
    """The indices of the elements that are not zero: one split vector for each axis."""
    return _nonzero(a, flat=False)


@implements(np.flatnonzero)
def flatnonzero(a: Array) -> Array:
    return _nonzero(a, flat=True)[0]


@implements(np.argwhere)
def argwhere(a: Array) -> AnyArray:
    return np.stack(nonzero(a), axis=1)


@implements(np.ix_)
def ix_(*args: AnyArray | Sequence[int]) -> tuple[AnyArray, ...]:
    vectors = [a if isinstance(a, Array) else np.ix_(a)[0] for a in args]
    if any(vector.ndim != 1 for vector in vectors):
        raise ValueError("Cross index must be 1 dimensional")
    indices = [np.flatnonzero(v) if v.dtype == bool else v for v in vectors]
    return tuple(along(index, axis, len(args)) for axis, index in enumerate(indices))


def _slowest_first(order: str | None) -> int:
    """The step that takes the axes from the slowest to the fastest."""
    if (letter := read_order(order, "C")) not in "CF":
        raise ValueError("only 'C' or 'F' order is permitted")
    return 1 if letter == "C" else -1


@implements(np.unravel_index)
def unravel_index(indices: Array, shape: ShapeLike, order: str = "C") -> tuple[Array, ...]:
    lengths, direction = shape_tuple(shape), -_slowest_first(order)
    rest: Any = indices.astype(np.intp, casting="same_kind", copy=False)
    complaint = f"unravel_index: an index is out of bounds for shape {lengths}"
    raise_if_any((rest < 0) | (rest >= math.prod(lengths)), ValueError, complaint)
    parts: list[Array] = []
    for length in lengths[::direction]:
        rest, part = np.divmod(rest, length)
        parts.append(part)
    if len(parts) < 2:
        return tuple(parts)
    # NumPy's are columns of one array, so `ravel` copies them.
    stack: Any = np.stack(parts[::direction], axis=-1)
    stack = packed(stack, [*axes_in_order(parts[0], "K"), indices.ndim])
    return tuple(stack[..., k] for k in range(len(parts)))


@implements(np.ravel_multi_index)
def ravel_multi_index(
    multi_index: AnyArray | Sequence[ArrayLike],
    dims: ShapeLike,
    mode: Mode | tuple[Mode, ...] = "raise",
    order: Literal["C", "F"] = "C",
) -> Any:
    lengths, direction = shape_tuple(dims), _slowest_first(order)
    np.ravel_multi_index([0] * len(multi_index), lengths, mode, order)  # checks them
    modes = map(read_mode, mode if isinstance(mode, list | tuple) else [mode] * len(lengths))
    flat: Any = 0
    invalid: Any = np.False_
    for given, length, how in list(zip(multi_index, lengths, modes))[::direction]:
        index = operand(given).astype(np.intp, casting="same_kind", copy=False)
        if how == "raise":
            invalid = invalid | (index < 0) | (index >= length)
        flat = flat * length + (index % length if how == "wrap" else index.clip(0, length - 1))
    raise_if_any(invalid, ValueError, "invalid entry in coordinates array")
    return flat
