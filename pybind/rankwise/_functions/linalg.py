"""Products and norms, composed of the generalised ufuncs and reductions.

A result is `Any` where the shapes decide if it is an Array, a NumPy array or a scalar.
"""

import functools
import math
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise import _core
from rankwise._array.dispatch import implements, method
from rankwise._core import Array, Ufunc
from rankwise._types import AnyArray, ArrayLike, DType, Shape
from rankwise._ufunc import numpy_fallback, times
from rankwise._ufunc.numpy_fallback import operand
from rankwise._ufunc.operators import call_on_whole

# How many axes to sum over, or which ones of each operand.
Contracted = int | Sequence[int | Sequence[int]]
NormOrder = float | Literal["fro", "f", "nuc"] | None

_add, _matmul, _vecdot = (_core.ufuncs[name] for name in ("add", "matmul", "vecdot"))
_CORE_DIMS = {"matmul": (2, 2), "vecdot": (1, 1), "matvec": (2, 1), "vecmat": (1, 2)}


def matmul_in_place(a: Array, b: ArrayLike) -> Array:
    """`a @= b`. Without the check, a smaller product would broadcast into `a`."""
    if operand(b).ndim < 2:
        raise ValueError(
            "inplace matrix multiplication requires the first operand to have at least one and "
            "the second at least two dimensions."
        )
    product: Array = _matmul(a, b, out=a)
    return product


def _long_double_product(
    ufunc: np.ufunc, a: ArrayLike, b: ArrayLike, *args: object, **keywords: object
) -> Any:
    """With a vector it is a sum, so that it takes any split. The rest runs NumPy's own loop."""
    a, b = operand(a), operand(b)
    a_core, b_core = _CORE_DIMS[ufunc.__name__]
    if ufunc is np.matmul:
        a_core, b_core = (2 if x.ndim > 1 else 1 for x in (a, b))
    plain = not args and all(value is None for value in keywords.values())
    fits = a.ndim >= a_core and b.ndim >= b_core and a.shape[-1] == b.shape[-b_core]
    if not (plain and fits) or a_core + b_core == 4:
        return numpy_fallback.METHODS["__call__"](ufunc, a, b, *args, **keywords)
    ufunc.resolve_dtypes((a.dtype, b.dtype, None))
    if ufunc.__name__.startswith("vec") and a.dtype.kind == "c":
        a = np.conjugate(a)
    a = a[..., None] if b_core == 2 else a
    b = b[..., None, :] if a_core == 2 else b
    return _add.reduce(np.multiply(a, b), -b_core)


# Only calls with a dtype that the library has no loops for come this way.
for _name in _CORE_DIMS:
    if _ufunc := getattr(np, _name, None):
        implements(_ufunc)(functools.partial(_long_double_product, _ufunc))


def _moved_last(a: AnyArray, axes: tuple[int, ...]) -> AnyArray:
    return a.transpose([k for k in range(a.ndim) if k not in axes] + list(axes))


def _with_new_axes(a: AnyArray, place: int, count: int) -> AnyArray:
    return a[(slice(None),) * place + (None,) * count]


def _are_spans(a: AnyArray, b: AnyArray) -> bool:
    """Whether `dot` takes both as timedelta64, which `matmul` refuses."""
    others = [x.dtype for x in (a, b) if x.dtype.kind != "m"]
    return len(others) < 2 and all(np.can_cast(dtype, np.int64) for dtype in others)


def _product(
    ufunc: Ufunc,
    a: AnyArray,
    b: AnyArray,
    out: AnyArray | EllipsisType | None = None,
    **keywords: Any,
) -> Any:
    """As in NumPy, time spans multiply as their ticks."""
    if not _are_spans(a, b):
        return ufunc(a, b, out=out, **keywords)
    # NumPy 2.5 converts both to their common unit. Earlier versions drop the units.
    dtype = np.dot(np.zeros(1, a.dtype), np.zeros(1, b.dtype)).dtype
    if np.datetime_data(dtype)[0] != "generic":
        a, b = (x.astype(dtype, copy=False) if x.dtype.kind == "m" else x for x in (a, b))
    a, b = (times.ticks(x) if x.dtype.kind == "m" else x for x in (a, b))
    spans = _core.field(ufunc(a, b, out=..., **keywords), dtype, 0)
    if out is None or out is ...:
        return spans if spans.ndim or out is ... else spans[()]
    _core.assign(out, spans)
    return out


def _contract_last(a: AnyArray, b: AnyArray, out: AnyArray | EllipsisType | None = None) -> Any:
    """Sums over the last axes of both. The result has the other axes of `a`, then those of `b`."""
    if b.ndim == 1:
        return _product(_matmul, a, b, out)
    b = _moved_last(b, (b.ndim - 2,))
    if a.ndim == 1 or b.ndim == 2:
        return _product(_matmul, a, b, out)
    # The axes of `b` become a stack, which comes between the rows and the columns.
    rows = a.ndim - 2
    stacked = _with_new_axes(a, rows, b.ndim - 2)
    return _product(_matmul, stacked, b, out, axes=[(-2, -1), (-2, -1), (rows, -1)])


def _check_aligned(
    name: str, a: AnyArray, b: AnyArray, a_axes: Sequence[int], b_axes: Sequence[int]
) -> None:
    if [a.shape[k] for k in a_axes] != [b.shape[k] for k in b_axes]:
        raise ValueError(
            f"{name}: shapes {a.shape} and {b.shape} not aligned on axes {a_axes} and {b_axes}"
        )


def _check_exact_output(name: str, out: object, shape: tuple[int, ...], dtype: DType) -> None:
    """Unlike a ufunc, `dot` neither casts nor broadcasts into `out`. Any unit of time will do."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError("'out' must be an array")
    if out.shape != shape or not (out.dtype == dtype or out.dtype.kind == dtype.kind == "m"):
        raise ValueError(
            f"{name}: the output array is not acceptable; it must have shape {shape} and dtype "
            f"{dtype}"
        )


def _dot_shape(a: AnyArray, b: AnyArray) -> Shape:
    if not (a.ndim and b.ndim):
        return a.shape + b.shape
    return a.shape[:-1] + (b.shape[:-2] + b.shape[-1:] if b.ndim > 1 else ())


@method
@implements(np.dot)
def dot(a: ArrayLike, b: ArrayLike, out: AnyArray | None = None) -> Any:
    """The dot product, like `ndarray.dot`."""
    a, b = operand(a), operand(b)
    if out is None and (whole := call_on_whole(np.dot, (a, b))) is not NotImplemented:
        return whole
    if out is not None:
        _check_exact_output("dot", out, _dot_shape(a, b), np.result_type(a.dtype, b.dtype))
    if not (a.ndim and b.ndim):
        return _core.ufuncs["multiply"](a, b, out=out)
    axis = max(b.ndim - 2, 0)
    _check_aligned("dot", a, b, (a.ndim - 1,), (axis,))
    result = _contract_last(a, _moved_last(b, (axis,)), out)
    return result if result.ndim else result[()]


def _cheapest_cuts(sides: list[int]) -> dict[tuple[int, int], int]:
    """Where to cut each run `first:end` of a chain whose matrix `k` is `sides[k : k + 2]`."""
    count = len(sides) - 1
    costs, cuts = {(k, k + 1): 0 for k in range(count)}, {}
    for length in range(2, count + 1):
        for first, end in enumerate(range(length, count + 1)):
            costs[first, end], cuts[first, end] = min(
                (costs[first, k] + costs[k, end] + sides[first] * sides[k] * sides[end], k)
                for k in range(first + 1, end)
            )
    return cuts


@implements(np.linalg.multi_dot)
def multi_dot(arrays: AnyArray | Sequence[ArrayLike], *, out: AnyArray | None = None) -> Any:
    chain = [operand(a) for a in arrays]
    if len(chain) < 2:
        raise ValueError("multi_dot: expecting at least two arrays")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    if any(a.ndim != 2 and (a.ndim != 1 or 0 < k < len(chain) - 1) for k, a in enumerate(chain)):
        raise np.linalg.LinAlgError(
            f"multi_dot: the arrays have shapes {[a.shape for a in chain]}, but must be matrices; "
            "only the first and the last may be vectors"
        )
    from_vector, to_vector = chain[0].ndim == 1, chain[-1].ndim == 1
    sides = [a.shape[0] for a in chain] + [1 if to_vector else chain[-1].shape[1]]
    sides[0] = 1 if from_vector else sides[0]
    cuts = _cheapest_cuts(sides)

    def product(first: int, end: int, out: AnyArray | None = None) -> Any:
        if end == first + 1:
            return chain[first]
        return dot(product(first, cuts[first, end]), product(cuts[first, end], end), out)

    if out is None or not (from_vector or to_vector):
        return product(0, len(chain), out)
    # NumPy wants a matrix for `out` even where the product is a vector.
    result, shape = product(0, len(chain)), (sides[0], sides[-1])
    _check_exact_output("multi_dot", out, shape, result.dtype)
    _core.assign(out, result.reshape(shape))
    return out[0 if from_vector else slice(None), 0 if to_vector else slice(None)]


@implements(np.inner)
def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    a, b = operand(a), operand(b)
    if not (a.ndim and b.ndim):
        return _core.ufuncs["multiply"](a, b)
    _check_aligned("inner", a, b, (a.ndim - 1,), (b.ndim - 1,))
    return _contract_last(a, b)


@implements(np.vdot)
def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    a, b = operand(a), operand(b)
    if a.size != b.size:
        raise ValueError(f"vdot: the arrays have {a.size} and {b.size} elements")
    return _product(_vecdot, *(x if x.ndim == 1 else np.ravel(x) for x in (a, b)))


def _joined_last(a: AnyArray, axes: tuple[int, ...]) -> AnyArray:
    """`a` with those axes, in that order, as one last axis."""
    a, rest = _moved_last(a, axes), a.ndim - len(axes)
    if len(axes) < 2:
        return a if axes else a[..., None]
    return a.reshape((*a.shape[:rest], math.prod(a.shape[rest:])))


@implements(np.tensordot)
def tensordot(a: ArrayLike, b: ArrayLike, axes: Contracted = 2) -> Any:
    a, b = operand(a), operand(b)
    if not np.iterable(axes):
        count = operator.index(axes)
        axes = tuple(range(-count, 0)), tuple(range(count))
    a_axes, b_axes = (normalize_axis_tuple(k, x.ndim) for k, x in zip(axes, (a, b), strict=True))
    _check_aligned("tensordot", a, b, a_axes, b_axes)
    return _contract_last(_joined_last(a, a_axes), _joined_last(b, b_axes), ...)


@implements(np.linalg.tensordot)
def _linalg_tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Contracted = 2) -> Any:
    return tensordot(x1, x2, axes)


@implements(np.linalg.matmul)
def _linalg_matmul(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    return _matmul(x1, x2)


@implements(np.linalg.vecdot)
def _linalg_vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Any:
    return _vecdot(x1, x2, axis=axis)


def _euclidean(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    parts = (x.real, x.imag) if x.dtype.kind == "c" else (x,)
    totals = [_add.reduce(np.square(part), axes, keepdims=keepdims) for part in parts]
    return np.sqrt(sum(totals[1:], totals[0]))


def _vector_norm(x: Array, order: NormOrder, axes: tuple[int, ...], keepdims: bool) -> Any:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        return _euclidean(x, axes, keepdims)
    if order == np.inf:
        return abs(x).max(axes, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return abs(x).min(axes, keepdims=keepdims)
    if order == 0:
        return _add.reduce(x != 0, axes, x.real.dtype, keepdims=keepdims)
    if order == 1:
        return _add.reduce(abs(x), axes, keepdims=keepdims)
    power = x.real.dtype.type(order)
    return _add.reduce(abs(x) ** power, axes, keepdims=keepdims) ** np.reciprocal(power)


def _matrix_norm(x: Array, order: NormOrder, axes: tuple[int, ...], keepdims: bool) -> Any:
    if order in (None, "fro", "f"):
        return _euclidean(x, axes, keepdims)
    if order in (2, -2, "nuc"):
        values = np.linalg.svdvals(_moved_last(x, axes))
        if order == "nuc":
            norms = values.sum(-1)
        else:
            norms = values.max(-1, initial=0) if order == 2 else values.min(-1)
        kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
        return norms.reshape(kept) if keepdims else norms
    if order not in (1, -1, np.inf, -np.inf):
        raise ValueError("Invalid norm order for matrices.")
    sums = _add.reduce(abs(x), axes[0 if abs(order) == 1 else 1], keepdims=True)
    if order > 0:
        return sums.max(axes, keepdims=keepdims, initial=0)
    return sums.min(axes, keepdims=keepdims)


def _inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else x.astype(float)


@implements(np.linalg.norm)
def norm(
    x: Array,
    ord: NormOrder = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _vector_norm(_inexact(x), ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return _matrix_norm(_inexact(x), ord, axes, keepdims)


@implements(np.linalg.vector_norm)
def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return _vector_norm(_inexact(x), ord, axes, keepdims)


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: NormOrder = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)
