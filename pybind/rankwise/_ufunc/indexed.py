"""The arguments of `ufunc.at` and `ufunc.reduceat`."""

import functools
import operator
from collections.abc import Callable
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.byte_order import is_swapped, to_native
from rankwise._array.dtypes import is_opaque, native
from rankwise._array.order import axes_by_stride, is_packed, miniature, packed
from rankwise._core import Array, Ufunc
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, Axes, DType
from rankwise._ufunc import numpy_fallback, operands
from rankwise._ufunc.casts import warn_of_complex
from rankwise._ufunc.numpy_fallback import operand

Entry: TypeAlias = slice | EllipsisType | AnyArray | None

_WHOLE = slice(None)


def _entry(item: object) -> Entry:
    """A slice, None, `...`, or an array of integers or of bool."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if not isinstance(item, Array | np.ndarray | bool | np.bool) and hasattr(item, "__index__"):
        item = operator.index(item)
    array = operand(item)
    if array.size == 0 and not isinstance(item, Array | np.ndarray):
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), None and integer or boolean arrays "
            f"are valid indices, not {array.dtype}"
        )
    return array


def _axes_taken(entry: Entry) -> int:
    if entry is None or entry is ...:
        return 0
    return 1 if isinstance(entry, slice) or entry.dtype.kind != "b" else entry.ndim


def _index_arrays(entry: AnyArray, extents: tuple[int, ...], axis: int) -> tuple[AnyArray, ...]:
    """One for each of the axes from `axis` that an array takes, which have these extents."""
    if entry.dtype.kind != "b":
        # NumPy checks an integer even where it selects nothing.
        if entry.ndim == 0 and not -extents[0] <= int(entry) < extents[0]:
            raise IndexError(
                f"index {entry} is out of bounds for axis {axis} with size {extents[0]}"
            )
        return (entry,)
    if entry.shape != extents:
        raise IndexError(
            f"a boolean index of shape {entry.shape} does not match the extents {extents} "
            f"from axis {axis}"
        )
    return np.nonzero(entry) if entry.ndim else (np.zeros(int(entry), np.intp),)


def _read_key(target: AnyArray, key: object) -> tuple[AnyArray, tuple[AnyArray | None, ...]]:
    """A view with the key's slices applied, and an index array or None for each of its axes."""
    entries = [_entry(item) for item in (key if isinstance(key, tuple) else (key,))]
    rest = target.ndim - sum(map(_axes_taken, entries))
    if sum(entry is ... for entry in entries) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if rest < 0:
        raise IndexError(
            f"too many indices for array: array is {target.ndim}-dimensional, "
            f"but {target.ndim - rest} were indexed"
        )
    basic: list[slice | None] = []
    indices: list[AnyArray | None] = []
    places, axis = [], 0
    for place, entry in enumerate(entries):
        taken = rest if entry is ... else _axes_taken(entry)
        if entry is None or entry is ... or isinstance(entry, slice):
            basic += [_WHOLE] * rest if entry is ... else [entry]
        else:
            places.append(place)
            indices += [None] * (len(basic) - len(indices))
            indices += _index_arrays(entry, target.shape[axis : axis + taken], axis)
            basic += [_WHOLE] * taken if taken else [None]
        axis += taken
    view = target if all(entry is _WHOLE for entry in basic) else target[(*basic, ...)]
    axes = [k for k, index in enumerate(indices) if index is not None]
    if places and places[-1] - places[0] >= len(places) and axes[-1] - axes[0] < len(axes):
        # An ellipsis of no axes still parts the index arrays, whose shape then comes first.
        order = axes + [k for k in range(view.ndim) if k not in axes]
        return view.transpose(order), tuple(indices[k] for k in axes)
    return view, tuple(indices)


def _in_numpy(ufunc: np.ufunc, *dtypes: DType) -> Ufunc:
    """A ufunc that updates elements of the first dtype by way of NumPy's."""
    if ufunc.nout != 1 or ufunc.nin > 2:
        raise ValueError(
            f"{ufunc.__name__}.at: only supported for unary and binary functions with one output"
        )
    if ufunc.nin != len(dtypes):
        problem = "a binary ufunc needs" if ufunc.nin == 2 else "a unary ufunc takes no"
        raise ValueError(f"{ufunc.__name__}.at: {problem} values")
    return numpy_fallback.updating_ufunc(ufunc, *dtypes)


@replayed
def at(
    ours: Any, numpy: np.ufunc | None, a: object, indices: object, b: ArrayLike | None = None, /
) -> None:
    """Either ufunc may be None: ours for another library's, and NumPy's for a user's."""
    if not isinstance(a, Array | np.ndarray):
        raise TypeError(f"at: the first operand must be an array, not {type(a).__name__}")
    values = () if b is None else (operand(b),)
    dtypes = [native(x.dtype) for x in (a, *values)]
    if numpy and (ours is None or any(map(is_opaque, dtypes))):
        ours = _in_numpy(numpy, *dtypes)
    elif numpy and values and dtypes[1].kind == "c" and (numpy.nin, numpy.nout) == (2, 1):
        warn_of_complex([(numpy.resolve_dtypes((*dtypes, None))[-1], dtypes[0])])
    target = to_native(a) if isinstance(a, Array) else a
    _core.at(ours, *_read_key(target, indices), *values)
    if target is not a:
        a[...] = target


def _one_axis(axis: Axes, ndim: int) -> SupportsIndex:
    axes = range(ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if ndim == 0:
        raise TypeError("cannot reduceat on a scalar")
    if len(axes) != 1:
        raise ValueError("reduceat does not allow multiple axes")
    return axes[0]


@replayed
def reduceat(
    ours: Any,
    numpy: np.ufunc | None,
    /,
    array: ArrayLike,
    indices: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Any = None,
) -> Any:
    """The ufuncs are as for `at`."""
    array = operand(array)
    if not isinstance(indices, Array | np.ndarray):
        indices = np.asarray(adapt(indices), np.intp)
    axis = _one_axis(axis, array.ndim)
    outputs = out if type(out) is tuple else (out,)
    dtypes = [array.dtype, np.dtype(dtype), *(x.dtype for x in outputs if hasattr(x, "dtype"))]
    # NumPy takes a class such as np.dtypes.Int8DType for the object dtype; the binding knows it.
    needs_numpy = any(is_opaque(x) and not x.hasobject for x in dtypes) or any(
        map(is_swapped, outputs)
    )
    if numpy and (ours is None or needs_numpy):
        result = numpy_fallback.fold(
            numpy, "reduceat", array, dtype, out, indices=indices, axis=axis
        )
    else:
        result = _core.reduceat(ours, array, indices, axis, dtype, out)
    is_new = isinstance(result, Array) and not any(result is x for x in outputs)
    if not is_new or not isinstance(array, Array) or is_packed(array):
        return result
    model = np.add.reduceat(miniature(array), [0, 0], axis)
    return packed(result, axes_by_stride(model.strides))


def bind(ours: Ufunc, numpy: np.ufunc | None, name: str) -> Callable[..., Any]:
    """What a method of a Ufunc calls with the user's arguments."""
    distributed = functools.partial(at if name == "at" else reduceat, ours, numpy)
    return functools.partial(operands.apply, numpy, name, distributed) if numpy else distributed


numpy_fallback.METHODS["at"] = functools.partial(at, None)
numpy_fallback.METHODS["reduceat"] = functools.partial(reduceat, None)
