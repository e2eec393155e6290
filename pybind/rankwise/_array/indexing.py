"""The indexing that is written in Python: fields of records, and `take`."""

from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.dispatch import check_out, implements
from rankwise._array.fallback import call_numpy
from rankwise._array.masks import is_masked
from rankwise._core import Array
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, DType


def _dtype_of_fields(array: Array, key: list[str]) -> DType:
    return np.empty(0, array.dtype)[key].dtype


def get_fields(array: Array, key: str | list[str]) -> Array:
    """A view of one field, or of several with gaps where the others are."""
    if isinstance(key, str):
        return _core.member(array, key)
    # Read-only, because elements are written whole, gaps and all.
    view: Array = _core.broadcast_to(
        _core.field(array, _dtype_of_fields(array, key), 0), array.shape
    )
    return view


def set_fields(array: Array, key: str | list[str], value: object) -> None:
    if isinstance(key, str):
        get_fields(array, key)[...] = value
        return
    converted = _core.empty_like(array, _dtype_of_fields(array, key))
    converted[...] = value
    for name in key:
        get_fields(array, name)[...] = converted[name]


def deliver_taken(name: str, result: ArrayOrScalar, out: AnyArray | None) -> ArrayOrScalar:
    """`result`, or `out` filled with it under the rule of `numpy.take` for casts."""
    if out is None:
        return result
    check_out(name, out, result.shape)
    if not np.can_cast(out.dtype, result.dtype):  # NumPy works on a copy of out in this dtype
        raise TypeError(f"{name}: cannot cast out from {out.dtype} to {result.dtype} safely")
    _core.assign(out, result)
    return out


def as_integers(indices: ArrayLike) -> AnyArray:
    """The indices of `take` or `put` as an array, converted as NumPy converts them."""
    indices = adapt(indices)
    if not isinstance(indices, Array | np.ndarray):
        return np.asarray(indices, np.int64)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"Cannot cast indices from {indices.dtype!r} to dtype('int64')")
    return indices


def read_mode(mode: Any) -> str:
    """One of "clip", "wrap" and "raise", from any spelling that NumPy takes; or NumPy's error."""
    try:
        return "clip" if np.take([0, 1], 2, mode=mode) else "wrap"
    except IndexError:
        return "raise"


@implements(np.take)
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: AnyArray | None = None,
    mode: str = "raise",
) -> Any:
    """Like `numpy.take`, which never asks its indices: here `a` may be NumPy's and they split."""
    if not any(isinstance(operand, Array) for operand in (a, indices, out)):
        return np.take(a, indices, axis, out, mode)  # type: ignore[call-overload]
    a = a if isinstance(a, Array) else np.atleast_1d(adapt(a))
    if a.dtype.hasobject or is_masked(a):
        return call_numpy(np.take, (a, indices, axis, out, mode), {})
    if axis is None:
        a, axis = a.reshape(-1), 0
    return deliver_taken("take", _core.take(a, as_integers(indices), axis, mode), out)
