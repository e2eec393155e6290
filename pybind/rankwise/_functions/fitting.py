"""Least squares. The tree of QRs shrinks `[a | b]` to a small matrix with the same solutions."""

from typing import Any, Literal

import numpy as np

from rankwise._array.creation import asarray, empty
from rankwise._array.dispatch import implements, unsupported
from rankwise._core import Array
from rankwise._functions.common import context_of
from rankwise._functions.tall import Tree, fits_tree, svd
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.filters import warn
from rankwise._types import AnyArray, ArrayLike, Number, NumpyArray
from rankwise._ufunc.numpy_fallback import operand


def _of_least_norm(a: Array, b: AnyArray, rcond: float) -> tuple[Any, NumpyArray, np.int32, Any]:
    """For a wide matrix, whose solution is split."""
    u, values, vh = svd(a, full_matrices=False)
    kept = values > values[0] * (rcond if rcond >= 0 else np.finfo(float).eps)
    sides = b.gather() if isinstance(b, Array) else b
    weights = ((u[:, kept].conj().T @ sides).T / values[kept]).T
    rank = np.int32(kept.sum())
    return vh[:rank].conj().T @ weights, np.empty(0), rank, values


@implements(np.linalg.lstsq)
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Any, NumpyArray, np.int32, NumpyArray]:
    a, b = operand(a), operand(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError(f"lstsq: incompatible shapes {a.shape} and {b.shape}")
    rows, unknowns = a.shape
    sides = b if b.ndim == 2 else b[:, None]
    samples = np.linalg.lstsq(np.ones((2, 1), a.dtype), np.ones(2, b.dtype))
    dtype, columns, ctx = samples[0].dtype, unknowns + sides.shape[1], context_of(a, b)
    work = np.result_type(dtype, float)  # NumPy, too, computes in double precision
    rcond = float(np.finfo(float).eps) * max(rows, unknowns) if rcond is None else rcond
    if fits_tree(rows, columns):
        tall = empty((rows, columns), work, ctx=ctx)
        tall[:, :unknowns], tall[:, unknowns:] = a, sides
        small = Tree(tall, keeps_q=False).small
        right = small[:, unknowns:] if b.ndim == 2 else small[:, -1]
        with blas_threads(1):
            solution, residuals, rank, values = np.linalg.lstsq(small[:, :unknowns], right, rcond)
    elif 0 < 2 * rows <= unknowns and fits_tree(unknowns, rows):
        solution, residuals, rank, values = _of_least_norm(asarray(a, work, ctx=ctx), b, rcond)
    else:
        raise unsupported("numpy.linalg.lstsq of a large matrix that is not tall or wide")
    real = samples[3].dtype
    return solution.astype(dtype), residuals.astype(real), rank, values.astype(real)


@implements(np.polyfit)
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> NumpyArray | tuple[NumpyArray | Number, ...]:
    x, y, terms = operand(x) + 0.0, operand(y) + 0.0, int(deg) + 1
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError(f"polyfit: cannot fit y of shape {y.shape} at x of shape {x.shape}")
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    powers = np.vander(x, terms)
    if w is not None:
        w = operand(w) + 0.0
        if w.shape != x.shape:
            raise TypeError("expected w and y to have the same length")
        powers, y = powers * w[:, None], y * (w if y.ndim == 1 else w[:, None])
    # Columns of one length make the problem better conditioned.
    scale = np.sqrt((powers * powers).sum(axis=0))
    powers /= scale
    scaled, residuals, rank, values = np.linalg.lstsq(powers, y, rcond)
    coefficients: NumpyArray = (scaled.T / scale).T
    if full:
        return coefficients, residuals, rank, values, rcond
    if rank != terms:
        warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning)
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= terms:
        raise ValueError("the number of data points must exceed order to scale the covariance")
    products = powers.T @ powers
    with blas_threads(1):
        spread = np.linalg.inv(products) / np.outer(scale, scale)
    factor = 1 if cov == "unscaled" else residuals / (len(x) - terms)
    return coefficients, (spread if y.ndim == 1 else spread[:, :, None]) * factor
