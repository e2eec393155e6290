"""Least squares on tall matrices.

QR factorisations of fixed runs of rows shrink `[a | b]` to a small matrix with the same solutions
and residuals. That is as accurate as one factorisation, and does not depend on the rank count.
"""

from typing import Literal

import numpy as np

from rankwise._array.creation import empty
from rankwise._array.dispatch import implements, unsupported
from rankwise._core import Array
from rankwise._functions.blockwise import joined
from rankwise._functions.common import context_of
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.filters import warn
from rankwise._runtime.replay import replayed
from rankwise._types import ArrayLike, Number, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

_RUN = 4096
_MOST_COLUMNS = _RUN // 4


@replayed
def _shrink(tall: Array, run: int) -> Array:
    """The triangular factors of each run of rows, one above the other."""
    runs, ranks = -(-len(tall) // run), tall.ctx.size
    ends = [min(runs * rank // ranks * run, len(tall)) for rank in range(ranks + 1)]
    block = tall.redistribute(0, np.diff(ends).tolist()).local

    def factorise() -> NumpyArray:
        starts = range(0, len(block), run)
        return np.concatenate([block[:0], *(np.linalg.qr(block[k : k + run], "r") for k in starts)])

    return joined("lstsq", factorise, tall, 0)


@implements(np.linalg.lstsq)
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[NumpyArray, NumpyArray, np.int32, NumpyArray]:
    a, b = operand(a), operand(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError(f"lstsq: incompatible shapes {a.shape} and {b.shape}")
    rows, unknowns = a.shape
    sides = b if b.ndim == 2 else b[:, None]
    if (columns := unknowns + sides.shape[1]) > _MOST_COLUMNS:
        raise unsupported(f"numpy.linalg.lstsq with more than {_MOST_COLUMNS} columns")
    samples = np.linalg.lstsq(np.ones((2, 1), a.dtype), np.ones(2, b.dtype))
    dtype = samples[0].dtype
    # NumPy, too, computes in double precision whatever it returns.
    tall = empty((rows, columns), np.result_type(dtype, float), ctx=context_of(a, b))
    tall[:, :unknowns], tall[:, unknowns:] = a, sides
    while len(tall) > columns:
        tall = _shrink(tall, _RUN)
    small = tall.gather()
    rcond = np.finfo(float).eps * max(rows, unknowns) if rcond is None else rcond
    right = small[:, unknowns:] if b.ndim == 2 else small[:, -1]
    with blas_threads(1):
        solution, residuals, rank, values = np.linalg.lstsq(small[:, :unknowns], right, rcond)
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
