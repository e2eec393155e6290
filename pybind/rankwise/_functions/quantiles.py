"""Medians and quantiles: a sort, a few elements of each lane, and NumPy's arithmetic on those."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise import _core
from rankwise._array.creation import asarray
from rankwise._array.dispatch import ABSENT, check_out, implements, unsupported
from rankwise._core import Array
from rankwise._functions.common import context_of, raise_if_any, sortable, warn_if_any
from rankwise._functions.statistics import spread_weights
from rankwise._runtime.numpy_errors import running_numpy
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

# From positions within the lanes, shaped (positions, lanes), to the elements there.
Pick = Callable[[NumpyArray], NumpyArray]
# From that and each lane's length to the statistics, shaped (statistics, lanes).
Statistic = Callable[[Pick, NumpyArray], NumpyArray]
# From an array, the axes to reduce and whether to skip NaN, to its sorted lanes and the statistic.
Sorting = Callable[[Array, tuple[int, ...], bool], tuple[Array, Statistic]]

# Hyndman and Fan's (alpha, beta) for the methods that are continuous in q.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS: dict[str, np.ufunc] = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


def _position(method: str, n: NumpyArray, q: NumpyArray) -> tuple[NumpyArray, bool]:
    """Where the quantile lies in a lane of `n`, and whether that is exactly on an element."""
    dtype = q.dtype if q.dtype.kind == "f" else np.intp
    of_all, of_gaps = n.astype(dtype) * q, (n - 1).astype(dtype) * q
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return of_all + (alpha + q * (1 - alpha - beta)) - 1, False
    if method in _ROUNDINGS:
        return _ROUNDINGS[method](of_gaps), True
    if method == "inverted_cdf":
        return np.ceil(of_all - 1), True
    if method == "closest_observation":
        place = of_all - 1 - 0.5
        return np.floor(place) + (place % 2 != 1), True
    if method == "averaged_inverted_cdf":
        return of_all - 1, False
    if method == "midpoint":
        return 0.5 * (np.floor(of_gaps) + np.ceil(of_gaps)), False
    return of_gaps, q.dtype.kind != "f"


def _quantiles(method: str, q: NumpyArray, weak: bool, pick: Pick, n: NumpyArray) -> NumpyArray:
    position, exact = _position(method, n, q.reshape(-1, 1))
    floor = np.floor(position).astype(np.intp)
    low = pick(np.clip(floor, 0, n - 1))
    if exact:
        return low
    high = pick(np.clip(floor + 1, 0, n - 1))
    weight = position - floor
    if method == "averaged_inverted_cdf":
        weight = np.where(weight == 0, 0.5, 1.0)
    weight = weight.astype(np.float64 if weak else position.dtype)
    # A Python number as `q` leaves floats in their own precision.
    dtype = low.dtype if weak and low.dtype.kind == "f" else weight.dtype
    rise = high - low
    from_low, from_high = rise * weight.astype(dtype), rise * (1 - weight).astype(dtype)
    result: NumpyArray = np.where(weight < 0.5, low + from_low, high - from_high)
    return result


def _medians(pick: Pick, n: NumpyArray) -> NumpyArray:
    middle = pick(np.stack([(n - 1) // 2, n // 2]))
    medians: NumpyArray = middle[:1].mean(axis=0, keepdims=True)
    even = np.broadcast_to(n % 2 == 0, middle.shape[1:])
    medians[0, even] = middle[:, even].mean(axis=0)
    return medians


def _pick(lanes: Array, positions: NumpyArray) -> NumpyArray:
    """Of this rank's lanes; or of all of them, on every rank, if they cross the ranks."""
    local = lanes.local
    block = local.reshape(math.prod(local.shape[:-1]), local.shape[-1])
    each = np.arange(len(block))
    if lanes.split < lanes.ndim - 1:
        return block[each, positions]
    positions, each = np.broadcast_arrays(positions - lanes.offsets[lanes.ctx.rank], each)
    own = (positions >= 0) & (positions < block.shape[1])
    found = np.zeros((1, *positions.shape), lanes.dtype)
    found[0, own] = block[each[own], positions[own]]
    # One rank has each element, and the others have zeros in its place.
    parts = _core.from_local(lanes.ctx, found.view(np.uint8), 0, False)
    merged: NumpyArray = np.bitwise_or.reduce(parts, axis=0).view(lanes.dtype)
    return merged


def _own(counts: ArrayOrScalar) -> NumpyArray:
    """One number for each lane, as `_pick` lists them."""
    return np.ravel(counts.local if isinstance(counts, Array) else counts)


def _sort_weighted(
    lanes: Array, weights: AnyArray, q: NumpyArray, skip_nan: bool
) -> tuple[Array, NumpyArray]:
    """The sorted lanes, and where the running share of each lane's weight reaches each `q`."""
    lanes, order = _core.sort(sortable(lanes), -1, True, True)
    shares: Any = _core.empty_like(lanes, np.dtype(float))
    shares[...] = np.take_along_axis(weights, order, -1)
    counted: Any = lanes == lanes if skip_nan else True
    # `subtract` folds from the left, so every step rounds as that of NumPy's `cumsum` does.
    shares = np.where(counted, -shares, 0)
    shares[..., :1] *= -1
    shares = np.subtract.accumulate(shares, -1)
    total = shares[..., -1:]
    useless = ~np.isfinite(total) | (total == 0) & (counted[..., :1] if skip_nan else True)
    raise_if_any(useless, ValueError, "Weights included NaN, inf or were all zero.")
    shares = shares / np.where(total == 0, 1, total)
    # As in NumPy, shares have the precision of `q`, and elements of no weight never come first.
    shares = shares.astype(q.dtype if q.dtype.kind == "f" else float, copy=False)
    shares = np.where(shares == 0, -1, shares)
    if lanes.ndim == 1:
        return lanes, np.searchsorted(shares, q.reshape(-1, 1))
    return lanes, np.stack([_own((shares < each).sum(-1)) for each in q.flat])


def _at(positions: NumpyArray, pick: Pick, n: NumpyArray) -> NumpyArray:
    return pick(np.minimum(positions, n - 1))


def _lengths(lanes: Array, skip_nan: bool) -> NumpyArray:
    """How many elements count in each lane, or in all alike."""
    if not skip_nan or lanes.dtype.kind not in "fcmM":
        return np.array([lanes.shape[-1]])
    valid = (lanes == lanes).sum(axis=-1)
    warn_if_any(valid == 0, "All-NaN slice encountered")
    lengths: NumpyArray = np.maximum(_own(valid), 1)
    return lengths


def _of_lanes(lanes: Array, statistic: Statistic, n: NumpyArray) -> NumpyArray:
    pick = functools.partial(_pick, lanes)
    if lanes.dtype.kind not in "fcmM":
        return statistic(pick, n)
    last = pick(n[None] - 1)
    result = statistic(pick, n)
    np.copyto(result, last, where=np.isnan(last))
    return result


def _as_lanes(a: Array, axes: tuple[int, ...]) -> Array:
    """`axes` merged into a last one. The split axis goes first among them, and so sends nothing."""
    kept = [k for k in range(a.ndim) if k not in axes]
    lanes = a.transpose(*kept, *sorted(axes, key=lambda k: k != a.split))
    return lanes if len(axes) == 1 else lanes.reshape(*lanes.shape[: len(kept)], -1)


def _plain(
    statistic: Statistic, a: Array, axes: tuple[int, ...], skip_nan: bool
) -> tuple[Array, Statistic]:
    return _core.sort(_as_lanes(sortable(a), axes), -1, True, False)[0], statistic


def _weighted(
    weights: AnyArray, q: NumpyArray, a: Array, axes: tuple[int, ...], skip_nan: bool
) -> tuple[Array, Statistic]:
    spread = _core.empty_like(a, np.dtype(float))
    spread[...] = weights
    lanes, positions = _sort_weighted(_as_lanes(a, axes), _as_lanes(spread, axes), q, skip_nan)
    return lanes, functools.partial(_at, positions)


@replayed
def _over_axes(
    a: Array,
    axes: tuple[int, ...],
    name: str,
    q: tuple[ArrayLike, ...],
    options: dict[str, object],
    sorting: Sorting,
) -> Any:
    """`name`, `q` and `options` are those of NumPy's function."""
    leading, skip_nan = np.shape(q[0]) if q else (), name.startswith("nan")
    kept = [k for k in range(a.ndim) if k not in axes]
    shape = tuple(a.shape[k] for k in kept)
    lanes, statistic = sorting(a, axes, skip_nan)
    n = _lengths(lanes, skip_nan)
    if lanes.split == len(kept):
        result: Any = _of_lanes(lanes, statistic, n).reshape(leading + shape)
        if a.split in axes:
            return result
        return _core.redistribute(a.ctx, result, len(leading) + kept.index(a.split))
    with running_numpy(a.ctx, name, q, options):
        block = _of_lanes(lanes, statistic, n)
    result = _core.empty_like(_core.broadcast_to(lanes[..., 0], leading + shape), block.dtype)
    result.local[...] = block.reshape(result.local.shape)
    return result.gather() if a.split in axes else result


def _reduce(
    function: Callable[..., ArrayOrScalar],
    a: ArrayLike,
    q: tuple[ArrayLike, ...],
    sorting: Sorting,
    axis: int | tuple[int, ...] | None,
    out: AnyArray | None,
    keepdims: bool,
    parts_q: bool = False,
) -> ArrayOrScalar:
    """`function(a, *q)` is NumPy's, for what has no split elements to work on."""
    keepdims = keepdims is not ABSENT and keepdims
    if not isinstance(a, Array):
        result = function(a, *q, axis=axis, keepdims=keepdims)
    elif not a.size:
        result = function(np.empty(a.shape, a.dtype), *q, axis=axis, keepdims=keepdims)
    else:
        axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
        name, options = (
            getattr(function, "func", function).__name__,
            getattr(function, "keywords", {}),
        )
        result = _over_axes(a, axes, name, q, options, sorting)
        if parts_q and len(axes) not in (1, a.ndim):
            result = np.moveaxis(result, 0, -1)
        if keepdims:
            result = result[(..., *(None if k in axes else slice(None) for k in range(a.ndim)))]
        result = result if result.ndim else result[()]
    if out is None:
        return result
    check_out("quantile", out, result.shape)
    np.copyto(out, result)  # type: ignore[arg-type]
    return out


def _median(
    function: Callable[..., ArrayOrScalar],
    a: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> ArrayOrScalar:
    if isinstance(out, Array | np.ndarray) and out.dtype.kind in "biu":
        # NumPy truncates at each step of its mean.
        raise unsupported(f"numpy.{function.__name__} with integers as out")
    return _reduce(function, a, (), functools.partial(_plain, _medians), axis, out, keepdims)


def _with_weights(
    a: ArrayLike, weights: AnyArray, axis: int | tuple[int, ...] | None, out: AnyArray | None
) -> tuple[Array, AnyArray]:
    """`a` as an Array, and its weights so that they broadcast to it."""
    a = asarray(a, ctx=context_of(a, weights, out))
    weights = spread_weights(
        weights, a.shape, None if axis is None else normalize_axis_tuple(axis, a.ndim)
    )
    raise_if_any(weights < 0, ValueError, "Weights must be non-negative.")
    return a, weights


def _parts_q(function: Callable[..., ArrayOrScalar]) -> bool:
    """Whether it puts the first of two axes of `q` last, as NumPy's nan forms do over two axes."""
    return bool(function(np.zeros((1, 1, 1)), np.zeros((2, 3)), axis=(0, 1)).shape == (3, 1, 2))


def _quantile(
    function: Callable[..., ArrayOrScalar],
    whole: int,
    a: ArrayLike,
    q: ArrayLike,
    axis: int | tuple[int, ...] | None = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> ArrayOrScalar:
    # Every rank needs all of `q`, which is no larger than its part of the result.
    q = q.gather() if isinstance(q, Array) else q
    function = functools.partial(function, method=method)
    if weights is not None:
        function([0], q, weights=[1])  # NumPy's check of `method`
        a, weights = _with_weights(a, operand(weights), axis, out)
    if isinstance(a, Array):
        function(np.zeros(1, a.dtype), q)  # NumPy's checks of the dtype, `q` and `method`
    fraction = np.asarray(q if whole == 1 else np.true_divide(q, whole))
    statistic = functools.partial(_quantiles, method, fraction, type(q) in (int, float))
    sorting = functools.partial(_plain, statistic)
    if weights is not None and fraction.size:
        sorting = functools.partial(_weighted, weights, fraction)
    parts_q = fraction.ndim == 2 and weights is None and _parts_q(function)
    return _reduce(function, a, (q,), sorting, axis, out, keepdims, parts_q)


implements(np.median)(functools.partial(_median, np.median))
implements(np.nanmedian)(functools.partial(_median, np.nanmedian))
implements(np.quantile)(functools.partial(_quantile, np.quantile, 1))
implements(np.nanquantile)(functools.partial(_quantile, np.nanquantile, 1))
implements(np.percentile)(functools.partial(_quantile, np.percentile, 100))
implements(np.nanpercentile)(functools.partial(_quantile, np.nanpercentile, 100))
