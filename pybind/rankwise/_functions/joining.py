"""NumPy's functions that join arrays, split and replicated alike, and that cut one into views."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.dispatch import check_out, implements
from rankwise._array.dtypes import is_opaque, native
from rankwise._core import Array
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, Casting, DType
from rankwise._ufunc.numpy_fallback import operand

Arrays = AnyArray | Sequence[ArrayLike]
# A number of sections, or the indices between them.
Cuts = int | Sequence[int] | AnyArray


class _Conversion(TypedDict, total=False):
    dtype: DTypeLike | None
    casting: Casting


def _listed(arrays: Arrays) -> list[ArrayLike]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError('arrays to join must be passed as a "sequence" type such as list or tuple')
    return list(arrays)


def _joined_dtype(
    given: list[ArrayLike],
    flat: bool,
    out: AnyArray | None,
    dtype: DTypeLike | None,
    casting: Casting,
) -> DType:
    """NumPy joins empty arrays of the same dtypes, and so checks the casts too."""
    # With axis=None, Python's numbers are weak.
    models = [
        a if flat and type(a) in (int, float, complex) else np.empty(0, operand(a).dtype)
        for a in given
    ]
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, not both")
    if out is not None and not isinstance(out, Array | np.ndarray):
        raise TypeError("'out' must be an array")
    dtype = dtype if out is None else out.dtype
    return np.concatenate(models, axis=None, dtype=dtype, casting=casting).dtype


def _castable(a: AnyArray, dtype: DType) -> AnyArray:
    """The library casts its own numbers in passing, but has no warning for a lost part."""
    loses_part = a.dtype.kind == "c" and dtype.kind != "c"
    by_numpy = is_opaque(a.dtype) or is_opaque(dtype) or loses_part
    return a.astype(dtype) if by_numpy and a.dtype != dtype else a


@implements(np.concatenate)
def concatenate(
    arrays: Arrays,
    /,
    axis: int | None = 0,
    out: AnyArray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> AnyArray:
    given = _listed(arrays)
    common = _joined_dtype(given, axis is None, out, dtype, casting)
    parts = [_castable(operand(a), native(common)) for a in given]
    if axis is None:
        parts, axis = [a.reshape(-1) for a in parts], 0
    result: AnyArray = _core.concatenate(tuple(parts), axis, common)
    if out is None:
        return result.astype(common, copy=False)
    check_out("concatenate", out, result.shape)
    _core.assign(out, result)
    return out


@implements(np.stack)
def stack(
    arrays: Arrays, axis: int = 0, out: AnyArray | None = None, **options: Unpack[_Conversion]
) -> AnyArray:
    parts = [operand(a) for a in _listed(arrays)]
    if not parts:
        raise ValueError("need at least one array to stack")
    if len({a.shape for a in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    key = (slice(None),) * axis + (None,)
    return concatenate([a[key] for a in parts], axis, out, **options)


@implements(np.hstack)
def hstack(tup: Arrays, **options: Unpack[_Conversion]) -> AnyArray:
    parts = [np.atleast_1d(a) for a in _listed(tup)]
    return concatenate(parts, 0 if parts and parts[0].ndim == 1 else 1, **options)


@implements(np.vstack)
def vstack(tup: Arrays, **options: Unpack[_Conversion]) -> AnyArray:
    return concatenate([np.atleast_2d(a) for a in _listed(tup)], 0, **options)


@implements(np.dstack)
def dstack(tup: Arrays) -> AnyArray:
    return concatenate([np.atleast_3d(a) for a in _listed(tup)], 2)


@implements(np.column_stack)
def column_stack(tup: Arrays) -> AnyArray:
    parts = [np.atleast_1d(a) for a in _listed(tup)]
    return concatenate([a[:, None] if a.ndim == 1 else a for a in parts], 1)


@implements(np.append)
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> AnyArray:
    return concatenate((operand(arr), operand(values)), axis)


def _cuts(length: int, indices_or_sections: Any) -> Sequence[int]:
    if isinstance(indices_or_sections, Array):
        indices_or_sections = indices_or_sections.gather()  # every rank makes a view for each
    if np.ndim(indices_or_sections):
        return [0, *indices_or_sections, length]
    sections = int(indices_or_sections)
    if sections <= 0:
        raise ValueError("number sections must be larger than 0.")
    each, extra = divmod(length, sections)
    return list(accumulate((each + (i < extra) for i in range(sections)), initial=0))


@implements(np.array_split)
def array_split(ary: AnyArray, indices_or_sections: Cuts, axis: int = 0) -> list[AnyArray]:
    cuts = _cuts(ary.shape[axis], indices_or_sections)
    before = (slice(None),) * (axis % ary.ndim)
    return [ary[(*before, slice(start, stop))] for start, stop in pairwise(cuts)]


@implements(np.split)
def split(ary: AnyArray, indices_or_sections: Cuts, axis: int = 0) -> list[AnyArray]:
    if not np.ndim(indices_or_sections) and ary.shape[axis] % indices_or_sections:  # type: ignore[operator]
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _split_on(
    name: str, ary: AnyArray, indices_or_sections: Cuts, axis: int, ndim: int
) -> list[AnyArray]:
    if ary.ndim < ndim:
        raise ValueError(f"{name} only works on arrays of {ndim} or more dimensions")
    return split(ary, indices_or_sections, axis)


@implements(np.hsplit)
def hsplit(ary: AnyArray, indices_or_sections: Cuts) -> list[AnyArray]:
    return _split_on("hsplit", ary, indices_or_sections, min(1, ary.ndim - 1), 1)


@implements(np.vsplit)
def vsplit(ary: AnyArray, indices_or_sections: Cuts) -> list[AnyArray]:
    return _split_on("vsplit", ary, indices_or_sections, 0, 2)


@implements(np.dsplit)
def dsplit(ary: AnyArray, indices_or_sections: Cuts) -> list[AnyArray]:
    return _split_on("dsplit", ary, indices_or_sections, 2, 3)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[ArrayOrScalar, ...]:
    return tuple(np.moveaxis(x, axis, 0))  # type: ignore[type-var]


if hasattr(np, "unstack"):  # from NumPy 2.1
    implements(np.unstack)(unstack)


def _depth(blocks: object) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("block: only lists can be used to arrange blocks, not tuples")
    if not isinstance(blocks, list):
        return 0
    if len(depths := set(map(_depth, blocks))) != 1:
        raise ValueError("block: lists must not be empty, and must all be nested equally deep")
    return depths.pop() + 1


@implements(np.block)
def block(arrays: AnyArray | list[Any]) -> AnyArray:
    def most_axes(blocks: Any) -> int:
        return max(map(most_axes, blocks)) if isinstance(blocks, list) else np.ndim(blocks)

    def join(blocks: Any, depth: int) -> Any:
        if depth:
            return np.concatenate([join(part, depth - 1) for part in blocks], -depth)
        return operand(blocks)[(*[None] * (ndim - np.ndim(blocks)), ...)]

    depth = _depth(arrays)
    ndim = max(depth, most_axes(arrays))
    whole: AnyArray = join(arrays, depth) if depth else arrays.copy()  # type: ignore[assignment]
    return whole
