"""NumPy's creation functions. A large result is made block by block, and a small one by NumPy."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array import creation, ranges
from rankwise._array.creation import long_axis, shape_tuple
from rankwise._array.masks import is_masked, unmasked
from rankwise._array.order import arranged
from rankwise._core import Array, with_shortcut
from rankwise._functions import building
from rankwise._functions.common import along, stacked
from rankwise._functions.triangles import split_triangle
from rankwise._types import AnyArray, ArrayLike, ShapeLike
from rankwise.numpy._small import (
    giving_small,
    is_large,
    plain,
    split_if_large,
    wrap_array,
    wrap_result,
)


def _filled(name: str) -> Callable[..., AnyArray]:
    def make(
        shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", **options: object
    ) -> AnyArray:
        theirs = getattr(np, name)
        if not is_large(lengths := shape_tuple(shape), dtype):
            # Every rank must have the same values, even before they are set.
            if name == "empty" and not np.dtype(dtype).hasobject:
                theirs = np.zeros
            small: AnyArray = giving_small(theirs)(lengths, dtype, order, **options)
            return small
        theirs(0, dtype, order, **options)  # checks the other arguments
        ours: Callable[..., Array] = getattr(creation, name)
        axis = long_axis(lengths)
        if order in ("F", "f"):
            return ours(lengths[::-1], dtype, split=-1 - axis).T
        return ours(lengths, dtype, split=axis)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"Like `numpy.{name}`, and split if large."
    return with_shortcut(make)


empty, ones, zeros = _filled("empty"), _filled("ones"), _filled("zeros")


@with_shortcut
def empty_like(prototype: ArrayLike, *args: Any, **options: Any) -> AnyArray:
    """Like `numpy.empty_like`. What is not split is equal on all ranks."""
    result = np.empty_like(plain(stacked(prototype)), *args, **options)
    if type(result) is np.ndarray and not result.dtype.hasobject:
        result[...] = np.zeros((), result.dtype)
    kept = type(prototype) is np.ndarray and is_large(prototype.shape)
    return result if kept else wrap_array(result)


@with_shortcut
def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    **options: Any,
) -> AnyArray:
    """Like `numpy.full`, and split if large."""
    fill_value = stacked(fill_value)
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, Array) else np.asarray(fill_value)).dtype
    result = empty(shape, dtype, order, **options)
    np.copyto(result, fill_value, casting="unsafe")  # type: ignore[arg-type]
    return result


@with_shortcut
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    **options: Any,
) -> AnyArray:
    """Like `numpy.arange`, and split if large."""
    if stop is None:
        given = (start,) if step is None else (0, start, step)
    else:
        given = (0 if start is None else start, stop, step)
    first, end, stride = (0, given[0], 1) if len(given) == 1 else given
    real = int | float | np.integer | np.floating
    if all(
        isinstance(x, real) and not isinstance(x, np.timedelta64) for x in given if x is not None
    ):
        steps = (float(end) - float(first)) / float(stride or 1)
        if math.isfinite(steps) and stride != 0 and is_large([math.ceil(steps)], dtype):
            np.empty(0, **options)
            return ranges.arange(first, end, stride, dtype)
    small: AnyArray = giving_small(np.arange)(*given, dtype=dtype, **options)
    return small


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Literal["cpu"] | None = None,
) -> Any:
    """Like `numpy.linspace`, and split if large."""
    start, stop = stacked(start), stacked(stop)
    arguments = plain(start), plain(stop), num, endpoint, retstep, dtype, axis
    scalars = isinstance(start, int | float) and isinstance(stop, int | float)
    if scalars and not axis and not device:
        shape = [0]
    else:
        shape = list(np.linspace(*arguments[:2], 0, axis=axis, device=device).shape)
    shape[axis] = operator.index(num)
    if is_large(shape, dtype) and not (is_masked(start) or is_masked(stop)):
        return ranges.linspace(*arguments, split=long_axis(shape))
    return giving_small(np.linspace)(*arguments)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> AnyArray:
    """Like `numpy.logspace`, and split if large."""
    if np.ndim(base):
        ndim = np.broadcast(start, stop, base).ndim
        start, stop, base = (np.array(x, ndmin=ndim) for x in (start, stop, base))
        base = np.expand_dims(base, axis)
    exponents = linspace(start, stop, num, endpoint, axis=axis)
    fits = (
        not np.ndim(base) and np.power(base, np.empty(0, exponents.dtype)).dtype == exponents.dtype
    )
    result: AnyArray = np.power(base, exponents, out=exponents if fits else None)
    return result if dtype is None else result.astype(dtype, copy=False)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> AnyArray:
    """Like `numpy.geomspace`, and split if large."""
    np.geomspace(start, stop, 0, axis=axis)  # type: ignore[arg-type]  # checks the ends
    work = np.result_type(np.asarray(start), np.asarray(stop), 1.0, np.zeros((), dtype))
    # As small arrays, they get the library's logarithm.
    ends = wrap_array(np.array(np.broadcast_arrays(start, stop), work), split=False)
    sign = np.sign(ends[:1])
    ends /= sign
    exponents = plain(np.log10(ends))
    result: Any = logspace(exponents[0], exponents[1], num, endpoint, dtype=work)
    result[:1] = ends[:1]
    if endpoint and num > 1:
        result[-1] = ends[1]
    result *= sign
    moved: AnyArray = np.moveaxis(result, 0, axis)
    return moved.astype(work if dtype is None else dtype, copy=False)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Literal["C", "F"] = "C",
    **options: Any,
) -> AnyArray:
    """Like `numpy.eye`, and split if large."""
    shape = operator.index(N), operator.index(N if M is None else M)
    if not is_large(shape, dtype) or np.dtype(dtype).kind not in "biufc":
        small: AnyArray = giving_small(np.eye)(N, M, k, dtype, order, **options)
        return small
    np.empty(0, order=order, **options)
    result = creation.empty(shape, dtype, split=long_axis(shape))
    result[...] = building.positions(result, 0) + operator.index(k) == building.positions(result, 1)
    return arranged(result, order)


def identity(n: int, dtype: DTypeLike | None = None, **options: Any) -> AnyArray:
    """Like `numpy.identity`, and split if large."""
    return eye(n, dtype=dtype, **options)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = float, **options: Any
) -> AnyArray:
    """Like `numpy.tri`, and split if large."""
    shape = operator.index(N), operator.index(N if M is None else M)
    if not is_large(shape, dtype):
        return wrap_array(np.tri(N, M, k, dtype, **options))
    np.empty(0, **options)
    result = creation.empty(shape, dtype, split=long_axis(shape))
    result[...] = building.below_diagonal(result, k)
    return result


def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """Like `numpy.triu_indices`, and split if large."""
    return split_triangle(None, True, n, k, m) or wrap_result(np.triu_indices(n, k, m))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """Like `numpy.tril_indices`, and split if large."""
    return split_triangle(None, False, n, k, m) or wrap_result(np.tril_indices(n, k, m))


def _stacked_grids(vectors: Sequence[AnyArray], dtype: DTypeLike) -> Array:
    shape = [vector.size for vector in vectors]
    result = creation.empty((len(shape), *shape), dtype, split=1 + long_axis(shape))
    for axis, vector in enumerate(vectors):
        result[axis] = along(vector, axis, len(shape))
    return result


def indices(
    dimensions: Iterable[int], dtype: DTypeLike = int, sparse: bool = False
) -> AnyArray | tuple[AnyArray, ...]:
    """Like `numpy.indices`, and split if each grid is large."""
    shape = tuple(dimensions)
    vectors = [arange(length, dtype=dtype) for length in shape]
    if sparse:
        return tuple(along(vector, axis, len(shape)) for axis, vector in enumerate(vectors))
    if is_large(shape, dtype):
        return _stacked_grids(vectors, dtype)
    return wrap_array(np.indices(shape, dtype), split=False)


def fromfunction(
    function: Callable[..., Any],
    shape: Sequence[int],
    *,
    dtype: DTypeLike = float,
    like: object = None,
    **kwargs: Any,
) -> Any:
    """Like `numpy.fromfunction`: `function` is called once, with grids that are split if large."""
    if is_large(shape := tuple(shape), dtype):
        return ranges.fromfunction(function, shape, dtype=dtype, split=long_axis(shape), **kwargs)
    return function(*indices(shape, dtype), **kwargs)


def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> Any:
    """Like `numpy.meshgrid`, and split if large."""
    xi = tuple(x if isinstance(x, Array) else np.asanyarray(plain(x)) for x in map(stacked, xi))
    may_split = copy and not sparse and not any(map(is_masked, xi))
    if may_split and xi and all(is_large([y.size for y in xi], x.dtype) for x in xi):
        return building.meshgrid(*xi, indexing=indexing)
    return wrap_result(np.meshgrid(*xi, copy=copy, sparse=sparse, indexing=indexing), xi)


@with_shortcut
def outer(a: ArrayLike, b: ArrayLike, out: AnyArray | None = None) -> AnyArray:
    """Like `numpy.outer`, and split if large."""
    a, b = unmasked(stacked(a)), unmasked(stacked(b))
    factors = [plain(np.ravel(a))[:, None], plain(np.ravel(b))[None, :]]
    if out is None:
        return wrap_array(np.multiply(*split_if_large(factors)))
    return np.outer(a, b, out)  # type: ignore[type-var]


def fftfreq(n: int, d: Any = 1.0, **options: Any) -> AnyArray:
    """Like `numpy.fft.fftfreq`, and split if large."""
    if not isinstance(n, int | np.integer) or not is_large([n]):
        return wrap_array(np.fft.fftfreq(n, d, **options))
    steps = arange(n, **options)
    steps[(n + 1) // 2 :] -= n
    frequencies: AnyArray = steps * (1.0 / (n * d))
    return frequencies


def rfftfreq(n: int, d: Any = 1.0, **options: Any) -> AnyArray:
    """Like `numpy.fft.rfftfreq`, and split if large."""
    if not isinstance(n, int | np.integer) or not is_large([n // 2 + 1]):
        return wrap_array(np.fft.rfftfreq(n, d, **options))
    frequencies: AnyArray = arange(n // 2 + 1, **options) * (1.0 / (n * d))
    return frequencies


def _along_slice(key: slice) -> AnyArray:
    """A grid of one axis. An imaginary step is a number of points."""
    start = 0 if key.start is None else key.start
    if not np.iscomplexobj(key.step):
        return arange(start, key.stop, key.step)
    count = int(abs(key.step))
    if not is_large([count]) or count == 1:
        return wrap_array(np.mgrid[key])
    dtype = np.result_type(start, key.stop, abs(key.step))
    points: AnyArray = arange(count, dtype=dtype) * ((key.stop - start) / float(count - 1)) + start
    return points


class _OpenGrid:
    """Like `numpy.ogrid`."""

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        return _along_slice(key) if isinstance(key, slice) else wrap_result(np.ogrid[key])


class _DenseGrid:
    """Like `numpy.mgrid`, and split if each grid is large."""

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _along_slice(key)
        vectors = [vector.ravel() for vector in np.ogrid[key]]
        if is_large([vector.size for vector in vectors]):
            return _stacked_grids(vectors, vectors[0].dtype)
        return wrap_array(np.mgrid[key], split=False)


ogrid, mgrid = _OpenGrid(), _DenseGrid()
