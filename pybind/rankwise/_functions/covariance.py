"""Covariance and correlation matrices: the data is centred, and then multiplied by itself."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array.dispatch import implements
from rankwise._core import Array
from rankwise._runtime.filters import warn
from rankwise._types import AnyArray, ArrayLike
from rankwise._ufunc.numpy_fallback import operand


def _variables(name: str, data: ArrayLike, rowvar: bool) -> AnyArray:
    """One row for each variable."""
    data = operand(data)
    if data.ndim > 2:
        raise ValueError(f"{name} has more than 2 dimensions")
    if data.ndim < 2:
        return data[(None,) * (2 - data.ndim)]
    return data if rowvar or (name == "y" and len(data) == 1) else data.T


def _weights(name: str, given: ArrayLike, count: int) -> AnyArray:
    weights = operand(given).astype(float, copy=False)
    if name == "fweights" and (weights != np.rint(weights)).any():
        raise TypeError("fweights must be integer")
    if weights.shape != (count,):
        raise RuntimeError(f"{name} must have one weight for each of the {count} samples")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


@implements(np.cov)
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> AnyArray:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else ddof
    parts = [_variables(name, x, rowvar) for name, x in (("m", m), ("y", y)) if x is not None]
    if len(parts[0]) == 0:
        return np.empty((0, 0))
    dtype = np.result_type(*parts, np.float64) if dtype is None else dtype
    data = (parts[0] if y is None else np.concatenate(parts)).astype(dtype, copy=False)
    count = data.shape[1]
    weights: Any = None if fweights is None else _weights("fweights", fweights, count)
    if aweights is not None:
        aweights = _weights("aweights", aweights, count)
        weights = aweights if weights is None else weights * aweights

    centre, totals = np.average(data, 1, weights, returned=True)
    degrees = count - ddof if weights is None else totals[0] - ddof
    if aweights is not None:
        degrees = totals[0] - ddof * (weights * aweights).sum() / totals[0]
    if degrees <= 0:
        warn("Degrees of freedom <= 0 for slice")
        degrees = 0.0
    centred = (data - centre[:, None]).astype(dtype, copy=False)
    products = centred @ (centred if weights is None else centred * weights).T.conj()
    products *= np.divide(1, degrees)
    squeezed: AnyArray = products.squeeze()
    return squeezed


@implements(np.corrcoef)
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Any:
    result = cov(x, y, rowvar, dtype=dtype)
    if result.ndim == 0:
        return result / result
    spread = np.sqrt(np.diagonal(result).real)
    if isinstance(spread, Array):
        spread = spread.gather()  # broadcasting makes every rank need it
    result /= spread[:, None]
    result /= spread
    # Rounding can leave a coefficient just outside its range.
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        np.clip(part, -1, 1, out=part)
    return result
