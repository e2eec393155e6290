"""`bincount` and histograms. Their results are replicated, but for a long one of `bincount`."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import implements, unsupported
from rankwise._array.dtypes import is_opaque
from rankwise._core import Array
from rankwise._runtime.filters import warn
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray
from rankwise._ufunc import indexed
from rankwise._ufunc.numpy_fallback import operand, temporary_ufunc

# A number of bins, the name of a rule for it, or the edges.
Bins = SupportsIndex | str | ArrayLike
Limits = tuple[float, float]


@implements(np.bincount)
def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: SupportsIndex = 0
) -> AnyArray:
    """How often each value from 0 occurs, or the sum of its weights."""
    values = np.zeros(0, np.intp) if isinstance(x, list | tuple) and not x else x
    return _core.bincount(values, weights, operator.index(minlength))


def _replicated(bins: Any) -> Any:
    """Edges are as long as the result, which every rank holds."""
    return bins.gather() if isinstance(bins, Array) else bins


def _extremes(a: AnyArray, needed: bool = True) -> NumpyArray:
    """A stand-in from which NumPy works out the same edges, and the same errors."""
    return np.array([a.min(), a.max()] if needed and a.size else [], a.dtype)


@replayed
def _bin_numbers(sample: AnyArray, edges: NumpyArray) -> AnyArray:
    """With NumPy's comparisons. Samples outside the edges get the number after the last bin's."""

    def find(piece: NumpyArray, numbers: NumpyArray) -> None:
        found = np.searchsorted(edges, piece, "right") - 1 - (piece == edges[-1])
        numbers[...] = np.where(found < 0, len(edges) - 1, found)

    numbers: AnyArray = temporary_ufunc("histogram", find, 1, (sample.dtype, np.dtype(np.intp)))(
        sample
    )
    return numbers


def _totals(
    samples: Sequence[AnyArray], edges: Sequence[NumpyArray], weights: AnyArray | None
) -> NumpyArray:
    unordered = any(is_opaque(x.dtype) or x.dtype.kind == "c" for x in (*samples, *edges))
    if not unordered and (weights is None or not is_opaque(weights.dtype)):
        return _core.histogram(tuple(samples), tuple(edges), weights)
    table = np.zeros([len(each) for each in edges], np.intp if weights is None else weights.dtype)
    numbers = tuple(map(_bin_numbers, samples, edges))
    indexed.at(_core.ufuncs["add"], np.add, table, numbers, 1 if weights is None else weights)
    return table[(slice(-1),) * table.ndim].copy()


def _doane(a: AnyArray, spread: float, _limits: Limits) -> float:
    n, deviation = a.size, np.std(a)
    if n < 3 or not deviation > 0:
        return 0
    skewness = np.mean(((a - np.mean(a)) / deviation) ** 3)
    error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    width: float = spread / (1 + np.log2(n) + np.log2(1 + abs(skewness) / error))
    return width


def _stone(a: AnyArray, spread: float, limits: Limits) -> float:
    """The width with the least cross-validated risk."""
    if a.size < 2 or spread == 0:
        return 0
    most, risks = max(100, math.isqrt(a.size)), []
    for count in range(1, most + 1):
        shares = histogram(a, count, limits)[0] / a.size
        risks.append((2 - (a.size + 1) * (shares @ shares)) / (spread / count))
    best = 1 + int(np.argmin(risks))
    if best == most:
        warn("The number of bins estimated may be suboptimal.")
    return spread / best


def _auto(*arguments: Any) -> float:
    fd, sqrt, sturges = (_WIDTHS[rule](*arguments) for rule in ("fd", "sqrt", "sturges"))
    return min(max(fd, sqrt / 2), sturges)


# Each rule gives a bin's width from the samples, their spread and the limits of the histogram.
_WIDTHS: dict[str, Callable[[AnyArray, float, Limits], float]] = {
    "auto": _auto,
    "doane": _doane,
    "fd": lambda a, *_: 2 * np.subtract(*np.percentile(a, [75, 25])) * a.size ** (-1 / 3),
    "rice": lambda a, spread, _: spread / (2 * a.size ** (1 / 3)),
    "scott": lambda a, *_: (24 * np.pi**0.5 / a.size) ** (1 / 3) * np.std(a),
    "sqrt": lambda a, spread, _: spread / np.sqrt(a.size),
    "stone": _stone,
    "sturges": lambda a, spread, _: spread / (np.log2(a.size) + 1),
}


def _distance(low: Any, high: Any) -> Any:
    """`high - low`, which may not fit an integer's own dtype."""
    return int(high) - int(low) if np.result_type(low, high).kind in "iu" else high - low


def _estimate(a: AnyArray, rule: str, limits: Limits | None, extremes: NumpyArray) -> int:
    """The number of bins by one of NumPy's named rules."""
    if rule not in _WIDTHS:
        raise ValueError(f"{rule!r} is not a valid estimator for `bins`")
    widened = np.histogram_bin_edges(extremes, 1, limits)
    low, high = limits if limits is not None else extremes if a.size else widened
    if low == high:
        low, high = widened
    if a.size and not (low <= extremes[0] and extremes[1] <= high):
        a = a[(a >= low) & (a <= high)]
        extremes = _extremes(a)
    width = _WIDTHS[rule](a, _distance(*extremes), (low, high)) if a.size else 0
    if not width:
        return 1
    width = max(width, 1) if a.dtype.kind in "iu" else width
    return int(np.ceil(_distance(low, high) / width))


def _samples(a: ArrayLike, weights: ArrayLike | None) -> tuple[AnyArray, AnyArray | None]:
    a = operand(a)
    if a.dtype.kind == "c":
        raise unsupported("numpy.histogram of complex samples")
    if a.dtype == np.bool:
        message = "Converting input from bool to uint8 for compatibility."
        warn(message)
        a = a.astype(np.uint8)
    weights = None if weights is None else operand(weights)
    if weights is not None and weights.shape != a.shape:
        raise ValueError(f"weights of shape {weights.shape} do not match samples of {a.shape}")
    return a, weights


def _edges(a: AnyArray, bins: Bins, limits: Limits | None, weights: AnyArray | None) -> NumpyArray:
    bins, named = _replicated(bins), isinstance(bins, str)
    if named and weights is not None:
        raise TypeError("the number of bins cannot be estimated for weighted data")
    extremes = _extremes(a, named or (limits is None and np.ndim(bins) == 0))
    if named:
        bins = _estimate(a, bins, limits, extremes)
    return np.histogram_bin_edges(extremes, bins, limits)


@implements(np.histogram_bin_edges)
def histogram_bin_edges(
    a: ArrayLike, bins: Bins = 10, range: Limits | None = None, weights: ArrayLike | None = None
) -> NumpyArray:
    """The edges that `histogram` would use."""
    a, weights = _samples(a, weights)
    return _edges(a, bins, range, weights)


@implements(np.histogram)
def histogram(
    a: ArrayLike,
    bins: Bins = 10,
    range: Limits | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NumpyArray, NumpyArray]:
    """The counts or summed weights of each bin, and the edges."""
    a, weights = _samples(a, weights)
    edges = _edges(a, bins, range, weights)
    totals = _totals([a], [edges], weights) if len(edges) else np.zeros(0, np.intp)
    if weights is not None:
        totals = totals.astype(weights.dtype, copy=False)
    if density:
        totals = totals / np.diff(edges).astype(float) / totals.sum()
    return totals, edges


def _columns(sample: AnyArray | Sequence[ArrayLike]) -> list[AnyArray]:
    if not isinstance(sample, Array | np.ndarray):
        columns = [operand(column) for column in sample]
        return columns if all(column.ndim for column in columns) else [np.asarray(sample)]
    if sample.ndim > 2:
        raise ValueError(f"histogramdd: the sample has shape {sample.shape}, not (N, D)")
    return [sample] if sample.ndim < 2 else [sample[:, k] for k in range(sample.shape[1])]


@implements(np.histogramdd)
def histogramdd(
    sample: AnyArray | Sequence[ArrayLike],
    bins: Bins | Sequence[Bins] = 10,
    range: Sequence[Limits | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NumpyArray, list[NumpyArray]]:
    """A histogram of points, given as rows of a matrix or as one vector for each axis."""
    columns, bins = _columns(sample), _replicated(bins)
    common = np.result_type(*(column.dtype for column in columns))
    columns = [column.astype(common, copy=False) for column in columns]
    choices = list(map(_replicated, bins)) if np.iterable(bins) else [bins] * len(columns)
    limits: Any = [None] * len(columns) if range is None else range
    if not len(choices) == len(limits) == len(columns):
        raise ValueError(
            f"histogramdd: bins and range need an entry for each of {len(columns)} axes"
        )
    edges: list[NumpyArray] = []
    for column, choice, limit in zip(columns, choices, limits):
        extremes = _extremes(column, limit is None and np.ndim(choice) == 0)
        edges += np.histogramdd(extremes[:, None], [choice], [limit])[1]
    if weights is not None:
        weights = operand(weights).astype(float, casting="safe", copy=False)
    totals = _totals(columns, edges, weights).astype(float, copy=False)
    if density:
        whole = totals.sum()
        for widths in np.ix_(*map(np.diff, edges)):
            totals = totals / widths
        totals /= whole
    return totals, edges


@implements(np.histogram2d)
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Bins | Sequence[Bins] = 10,
    range: Sequence[Limits | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NumpyArray, ...]:
    """`histogramdd` for two vectors. One vector of edges serves both."""
    bins = _replicated(bins)
    if np.iterable(bins) and len(list(bins)) > 2:
        bins = [bins, bins]  # type: ignore[assignment]
    totals, edges = histogramdd([x, y], bins, range, density, weights)
    return totals, *edges
