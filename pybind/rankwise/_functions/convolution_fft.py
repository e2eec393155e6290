"""The full convolution of two long vectors, by Fourier transforms.

A transform spreads each value's error, or its NaN, over the whole result. So integers go in digits
small enough to round exactly, and values that are not finite are counted apart.
"""

import math
from typing import Any

import numpy as np

from rankwise._array.creation import empty, zeros
from rankwise._core import Array
from rankwise._functions.fourier_vector import fast_length

# The error stays below 2**-45 of the product of the two norms, so such sums round to the integer.
_EXACT_BITS = 44


def _by_transforms(a: Array, v: Array) -> Any:
    count = a.size + v.size - 1
    length = fast_length(count)
    there, back = (np.fft.fft, np.fft.ifft) if a.dtype.kind == "c" else (np.fft.rfft, np.fft.irfft)
    spectrum = there(a, length)
    spectrum *= there(v, length)
    return back(spectrum, length)[:count]


def _of_small_integers(a: Any, v: Any) -> Any:
    return np.rint(_by_transforms(a.astype(float), v.astype(float))).astype(np.int64)


def _count_digits(a: Any, bits: int) -> int:
    return max(-(-max(int(a.max()), -int(a.min())).bit_length() // bits), 1)


def _digit(a: Any, place: int, count: int, bits: int) -> Any:
    """The highest has the sign."""
    shifted = a >> place * bits
    return shifted if place == count - 1 else shifted & (1 << bits) - 1


def _of_integers(a: Any, v: Any) -> Any:
    """Wraps around as NumPy's sums do."""
    dtype, width = a.dtype, 8 * a.itemsize
    bits = max((_EXACT_BITS - math.isqrt(a.size * v.size).bit_length()) // 2, 1)
    a, v = a.astype(np.int64, copy=False), v.astype(np.int64, copy=False)
    in_a, in_v = _count_digits(a, bits), _count_digits(v, bits)
    total = zeros(a.size + v.size - 1, np.int64, ctx=a.ctx)
    for i, j in np.ndindex(in_a, in_v):
        if (shift := (i + j) * bits) < width:
            total += _of_small_integers(_digit(a, i, in_a, bits), _digit(v, j, in_v, bits)) << shift
    return total.astype(dtype, copy=False)


def _times_power_of_two(a: Any, exponent: int) -> Any:
    if a.dtype.kind != "c":
        return np.ldexp(a, exponent)
    return _joined(np.ldexp(a.real, exponent), np.ldexp(a.imag, exponent))


def _joined(real: Array, imag: Array) -> Array:
    result = empty(real.shape, np.result_type(real.dtype, 1j), ctx=real.ctx)
    result.real, result.imag = real, imag
    return result


def _exponent(a: Any) -> int:
    parts = (a.real, a.imag) if a.dtype.kind == "c" else (a,)
    return int(np.frexp(max(abs(part).max() for part in parts))[1])


def _of_finite(a: Any, v: Any) -> Any:
    """Scaled, since a spectrum can overflow where the result does not."""
    in_a, in_v = _exponent(a), _exponent(v)
    with np.errstate(under="ignore"):
        scaled = _by_transforms(_times_power_of_two(a, -in_a), _times_power_of_two(v, -in_v))
        return _times_power_of_two(scaled, in_a + in_v)


def _of_floats(a: Any, v: Any) -> Any:
    fine_a, fine_v = np.isfinite(a), np.isfinite(v)
    if fine_a.all() and fine_v.all():
        return _of_finite(a, v)
    if a.dtype.kind == "c":
        real = _of_floats(a.real, v.real) - _of_floats(a.imag, v.imag)
        return _joined(real, _of_floats(a.real, v.imag) + _of_floats(a.imag, v.real))
    # A sum is infinite if all its terms that are not finite are infinities of one sign.
    sign_a, sign_v = ((x > 0).astype(np.int8) - (x < 0) for x in (a, v))
    terms = _of_small_integers(~fine_a, np.ones_like(fine_v)) + _of_small_integers(fine_a, ~fine_v)
    signs = _of_small_integers(sign_a * ~fine_a, sign_v)
    signs += _of_small_integers(sign_a * fine_a, sign_v * ~fine_v)
    spoilt = np.where(signs == terms, np.inf, np.where(signs == -terms, -np.inf, np.nan))
    return np.where(terms, spoilt, _of_finite(np.where(fine_a, a, 0), np.where(fine_v, v, 0)))


def convolve_by_fft(a: Array, v: Array) -> Any:
    """For vectors of one dtype. Short floats are computed, and returned, in double precision."""
    if a.dtype.kind == "b":
        return _of_small_integers(a, v) > 0
    if a.dtype.kind in "iu":
        return _of_integers(a, v)
    wide = np.result_type(a.dtype, float)
    with np.errstate(over="ignore", invalid="ignore"):  # NumPy's convolution never warns
        return _of_floats(a.astype(wide, copy=False), v.astype(wide, copy=False))
