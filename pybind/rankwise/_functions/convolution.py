"""Convolution as a sum of shifted views of the longer vector, or as dot products for many taps.

Direct sums keep the error of each element relative to its own terms, as NumPy's do. So Fourier
transforms take over only where there are so many taps that direct sums are hopeless.
"""

import operator
from typing import Any, Literal

import numpy as np

from rankwise import _core
from rankwise._array.creation import asarray, empty
from rankwise._array.dispatch import implements, unsupported
from rankwise._core import Array
from rankwise._functions.common import context_of
from rankwise._functions.convolution_fft import convolve_by_fft
from rankwise._functions.fourier_lines import share
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.numpy_errors import running_numpy
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

Mode = Literal["valid", "same", "full"]

_MOST_TAPS = 2**16
_TAPS_IN_A_PASS = 8
_TAPS_FOR_BLAS = 64
_TERMS_IN_A_TASK = 2**22


def _vectors(name: str, a: ArrayLike, v: ArrayLike) -> tuple[AnyArray, AnyArray]:
    a, v = (x if x.ndim else x[None] for x in (operand(a), operand(v)))
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size:
        raise ValueError(f"{name}: needs two vectors with elements, not {a.shape} and {v.shape}")
    if {a.dtype.kind, v.dtype.kind} - set("biufc"):
        raise unsupported(f"numpy.{name} of {a.dtype} and {v.dtype}")
    return a, v


@replayed
def _dot_products(padded: Array, taps: NumpyArray) -> Array:
    """NumPy's own loop on each block with its halo."""
    ctx, reach = padded.ctx, taps.size - 1
    total = empty(padded.size - reach, taps.dtype, ctx=ctx)
    counts = [count and count + reach for count in total.counts]
    rows = _core.fetch_rows(padded, np.array([total.offsets, counts], np.int64))
    # Its threads would change the order of a long sum.
    with running_numpy(ctx, "numpy.convolve", taps), blas_threads(1):
        block, run, weights = total.local, _TERMS_IN_A_TASK // taps.size, taps.conj()

        def work(first: int) -> None:
            block[first : first + run] = np.correlate(rows[first : first + run + reach], weights)

        share(ctx, work, range(0, block.size, run))
    return total


def _shifted_sum(signal: Array, taps: NumpyArray, before: int, after: int) -> Array:
    """The sum of `taps[k] * signal[i + k - before]`, over the `k` that fall within the signal."""
    padded: Any = np.pad(signal, (before, after)) if before or after else signal
    if taps.size >= _TAPS_FOR_BLAS and taps.dtype.kind in "fc" and np.isfinite(taps).all():
        return _dot_products(padded, taps)
    count = padded.size - taps.size + 1
    total = empty(count, taps.dtype, ctx=signal.ctx)
    finite = np.flatnonzero(np.isfinite(taps))
    for first in range(0, finite.size, _TAPS_IN_A_PASS):
        terms = (taps[k] * padded[k : k + count] for k in finite[first : first + _TAPS_IN_A_PASS])
        total[...] = sum(terms, total if first else next(terms))
    if not finite.size:
        total[...] = 0
    # The zeros of the padding would turn these taps into NaN.
    for k in np.flatnonzero(~np.isfinite(taps)).tolist():
        start, stop = max(before - k, 0), min(before - k + signal.size, count)
        total[start:stop] += taps[k] * padded[start + k : stop + k]
    return total


def _convolve(a: AnyArray, v: AnyArray, mode: Mode, late: bool) -> Array:
    """`late` centres the mode "same" one element later, if the shorter length is even."""
    np.convolve([1], [1], mode)  # checks it
    signal, taps = (a, v) if a.size >= v.size else (v, a)
    dtype = np.result_type(a.dtype, v.dtype)
    ctx, reach = context_of(a, v), taps.size - 1
    kind = mode if isinstance(mode, str) else ("valid", "same", "full")[operator.index(mode)]
    after = {"valid": 0, "same": (reach + late) // 2, "full": reach}[kind]
    before = reach - after if kind == "same" else after
    signal = asarray(signal, dtype, ctx=ctx)
    if taps.size > _MOST_TAPS:
        full = convolve_by_fft(signal, asarray(taps, dtype, ctx=ctx))
        total: Array = full[reach - before : signal.size + after].redistribute()
    else:
        # Every rank needs all of the shorter vector.
        taps = (taps.gather() if isinstance(taps, Array) else taps).astype(dtype)
        taps = taps[::-1].astype(np.float32 if dtype == np.float16 else dtype)
        total = _shifted_sum(signal, taps, before, after)
    return total.astype(dtype, copy=False)


@implements(np.convolve)
def convolve(a: ArrayLike, v: ArrayLike, mode: Mode = "full") -> Array:
    return _convolve(*_vectors("convolve", a, v), mode, late=False)


@implements(np.correlate)
def correlate(a: ArrayLike, v: ArrayLike, mode: Mode = "valid") -> Array:
    a, v = _vectors("correlate", a, v)
    return _convolve(a, v[::-1].conj(), mode, late=v.size > a.size)
