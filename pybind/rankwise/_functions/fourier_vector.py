"""The Fourier transform of one split vector. Every choice is made from its length alone.

A length n = n1 * n2 takes Bailey's four steps. The vector is a matrix [j1, j2] of n1 rows. Its
columns are transformed, multiplied by the twiddle factors w ** (k1 * j2), and stored as the rows
of [j2, k1]. The transforms of those columns are [k2, k1], which is the result in C order. Real
values need only half of the columns k1, since the others are their conjugates.

A length without two such factors takes Bluestein's method, a convolution of a length that has them.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from rankwise._array.creation import empty, zeros
from rankwise._core import Array, Context
from rankwise._functions.fourier_lines import (
    TILE,
    Step,
    empty_beside,
    lines_in_a_tile,
    share,
    transform_lines,
    transform_tile,
)
from rankwise._runtime.collective import agreeing
from rankwise._runtime.numpy_errors import running_numpy
from rankwise._types import DType, NumpyArray

ON_ONE_RANK = 2**16  # up to this length, three exchanges cost more than they gain
_MOST_SKEW = 32  # no line is longer than so many times the square root of the length


def _smooth_from(least: int) -> int:
    """The first number without a prime factor above 5."""
    powers = range(least.bit_length())
    odd: list[int] = [3**i * 5**j for i in powers for j in powers]
    return min(k << ((least - 1) // k).bit_length() for k in odd)


def fast_length(least: int) -> int:
    """A slightly greater length that is quick to transform."""
    rows = _smooth_from(math.isqrt(least))
    return rows * _smooth_from(-(-least // rows))


@functools.lru_cache(64)
def _factors(n: int) -> tuple[int, int] | None:
    root = math.isqrt(n)
    return next(((k, n // k) for k in range(root, root // _MOST_SKEW, -1) if n % k == 0), None)


def _powers_of_root(n: int, sign: int, dtype: DType) -> Callable[[NumpyArray], NumpyArray]:
    """Gives `exp(sign * 2j * pi * k / n)` for `0 <= k < n`, from two tables of about `sqrt(n)`."""
    real = np.finfo(np.result_type(dtype, float)).dtype.type

    def exactly(k: NumpyArray) -> NumpyArray:
        # Whole quarter turns are taken out in integers, so the angle has a small error.
        quarters = (8 * k + n) // (2 * n)
        angle = (4 * k - quarters * n).astype(real) / n * np.arccos(real(0))
        turns = np.array([1, sign * 1j, -1, -sign * 1j])[quarters % 4]
        return np.exp(sign * 1j * angle) * turns  # type: ignore[no-any-return]

    bits = n.bit_length() // 2
    fine, coarse = exactly(np.arange(1 << bits)), exactly(np.arange(0, n, 1 << bits))
    return lambda k: (coarse[k >> bits] * fine[k & (fine.size - 1)]).astype(dtype, copy=False)


def _share_runs(x: Array, length: int, work: Callable[[int, slice, slice], None]) -> None:
    """Cuts the split axis into runs, wherever the blocks end, so that a run's values never vary.

    `work` gets a run's start, and the part that this rank holds: within the run, and the block.
    """
    first = x.offsets[x.ctx.rank]
    end = first + x.counts[x.ctx.rank]

    def on_run(start: int) -> None:
        low, high = max(start, first), min(start + length, end)
        work(start, slice(low - start, high - start), slice(low - first, high - first))

    share(x.ctx, on_run, range(first - first % length, end, length) if end > first else ())


def _split_on(x: Array, axis: int) -> Array:
    return x if x.ctx.size == 1 or x.split == axis else x.redistribute(axis)


def _matrix(x: Array, rows: int, columns: int) -> Array:
    """The start of a vector, padded with zeros."""
    if x.size >= rows * columns:
        return x[: rows * columns].reshape(rows, columns)  # type: ignore[no-any-return]
    result = zeros((rows, columns), x.dtype, ctx=x.ctx)
    result.reshape(-1)[: x.size] = x
    return result


def _twiddled(matrix: Array, step: Step, n: int) -> Array:
    """The transforms of the columns, times the twiddle factors of length `n`, as rows."""
    ctx, dtype = matrix.ctx, step.dtype_after(matrix.dtype)
    height, width = step.shape_after(matrix.shape)
    result = empty_beside(matrix, (width, height), dtype, 0)
    with running_numpy(ctx, "numpy.fft", can_fail=True):
        source, target = matrix.local, result.local
        powers = _powers_of_root(n, 1 if step.function is np.fft.ifft else -1, dtype)
        lines, k = min(lines_in_a_tile(step.n), width), np.arange(height)
        within = powers(np.arange(lines)[:, None] * k)

        def work(start: int, part: slice, own: slice) -> None:
            rows = target[own]
            transform_tile(source[:, own], [step], rows.T)
            rows *= within[part]
            rows *= powers(start * k)

        _share_runs(result, lines, work)
    return result


def _four_steps(make: Callable[[], Array], first: Step, second: Step) -> Array:
    """From a matrix to one that is split by columns. It is made here, so it can be freed early."""
    x = _split_on(make(), 1)
    x = _twiddled(x, first, first.n * second.n)
    x = _split_on(x, 1)
    return transform_lines(x, [second], x.split, overwrite=True)


def _complex(x: Array, step: Step, n1: int, n2: int) -> Array:
    result = _four_steps(lambda: _matrix(x, n1, n2), step._replace(n=n1), step._replace(n=n2))
    return _split_on(result, 0).ravel()


def _from_real(x: Array, step: Step, n1: int, n2: int) -> Array:
    second = Step(np.fft.fft, n2, 0, step.norm)
    half = _four_steps(lambda: _matrix(x, n1, n2), step._replace(n=n1), second)
    rows, kept = n2 // 2 + 1, n1 // 2 + 1
    result = empty((rows, n1), half.dtype, ctx=x.ctx)
    result[:, :kept] = half[:rows]
    result[:, kept:] = half[::-1][:rows, n1 - kept : 0 : -1].conj()
    return result.ravel()[: step.n // 2 + 1]


def _to_real(x: Array, step: Step, n1: int, n2: int) -> Array:
    mirrored, kept = n2 // 2, n1 // 2 + 1

    def half() -> Array:
        given = _matrix(x, mirrored + 1, n1)
        result = empty((n2, kept), x.dtype, split=1, ctx=x.ctx)
        result[: n2 - mirrored] = given[: n2 - mirrored, :kept]
        result[::-1][:mirrored, 1:] = given[:mirrored, :-kept:-1].conj()
        result[::-1][:mirrored, :1] = given[1:, :1].conj()
        # The mean and the highest frequency count as real.
        result.imag[0, 0] = 0
        if step.n % 2 == 0:
            result.imag[divmod(step.n // 2, n1)] = 0
        return result

    result = _four_steps(half, Step(np.fft.ifft, n2, 0, step.norm), step._replace(n=n1))
    return _split_on(result, 0).ravel()


def _chirp(ctx: Context, first: int, count: int, n: int, sign: int, dtype: DType) -> Array:
    """`exp(sign * 1j * pi * j**2 / n)` for `count` integers from `first`."""
    result = empty(count, dtype, ctx=ctx)
    with agreeing(ctx, "numpy.fft"):
        target, powers, k = result.local, _powers_of_root(2 * n, sign, dtype), np.arange(TILE)

        def work(start: int, part: slice, own: slice) -> None:
            j = first + start  # its square may not fit 64 bits
            target[own] = powers((j * j % (2 * n) + (2 * j % (2 * n) + k) * k) % (2 * n))[part]

        _share_runs(result, TILE, work)
    return result


def _bluestein(x: Array, step: Step, dtype: DType) -> Array:
    """By `2 * j * k == j**2 + k**2 - (k - j)**2`, the sum over j is a convolution of chirps."""
    ctx, n, (count,) = x.ctx, step.n, step.shape_after(x.shape)
    inverse = step.function in (np.fft.ifft, np.fft.irfft)
    sign = 1 if inverse else -1
    length = fast_length(x.size + count - 1)
    n1, n2 = _factors(length) or (1, length)

    def signal() -> Array:
        terms = x
        if step.function is np.fft.irfft:
            terms = 2 * x  # each stands for its conjugate too
            for k in _real_frequencies(n, x.size):
                terms[k : k + 1] = x[k : k + 1].real
        return _matrix(terms * _chirp(ctx, 0, x.size, n, sign, dtype), n1, n2)

    def kernel() -> Array:
        return _matrix(_chirp(ctx, 1 - x.size, length, n, -sign, dtype), n1, n2)

    def product() -> Array:
        steps = Step(np.fft.fft, n1, 0, "ortho"), Step(np.fft.fft, n2, 0, "ortho")
        spectrum = _four_steps(signal, *steps)
        spectrum *= _four_steps(kernel, *steps)
        return spectrum

    # A spectrum that is split by columns is just what the way back starts from.
    result = _four_steps(
        product, Step(np.fft.ifft, n2, 0, "ortho"), Step(np.fft.ifft, n1, 0, "ortho")
    )
    result = _split_on(result, 0).ravel()[x.size - 1 :][:count]
    real = np.finfo(dtype).dtype.type
    scaled = (step.norm == "forward") != inverse
    divisor = np.sqrt(real(n)) if step.norm == "ortho" else real(n if scaled else 1)
    scale = np.sqrt(real(length)) / divisor
    values: Array = _chirp(ctx, 0, count, n, sign, dtype) * result * scale
    return values.real.copy() if step.function is np.fft.irfft else values


def _real_frequencies(n: int, count: int) -> list[int]:
    """Which of the first `count` values in the spectrum of `n` real ones are real."""
    return [0, n // 2] if n % 2 == 0 and n // 2 < count else [0]


def _on_one_rank(x: Array, step: Step) -> Array:
    line = transform_lines(x[None].redistribute(0), [step._replace(axis=1)], 0, overwrite=True)
    return line.redistribute(1)[0]  # type: ignore[no-any-return]


def _even_counts(x: Array) -> tuple[int, ...]:
    rows, longer = divmod(x.size, x.ctx.size)
    return tuple(rows + (rank < longer) for rank in range(x.ctx.size))


def transform_vector(x: Array, step: Step) -> Array:
    """A new vector in even blocks."""
    n, final = step.n, step.dtype_after(x.dtype)
    x = x[: n // 2 + 1 if step.function is np.fft.irfft else n]
    if n <= ON_ONE_RANK:
        return _on_one_rank(x, step)
    dtype = np.result_type(final, np.complex64)
    if not x.size:
        return zeros(step.shape_after(x.shape), final, ctx=x.ctx)
    if step.function is np.fft.irfft:
        x = x.astype(dtype, copy=False)
    if not (factors := _factors(n)):
        result = _bluestein(x, step, dtype)
    else:
        method = {np.fft.rfft: _from_real, np.fft.irfft: _to_real}.get(step.function, _complex)
        result = method(x, step, *factors)
    if result.counts != _even_counts(result):
        result = result.redistribute()
    if step.function is np.fft.rfft:
        for k in _real_frequencies(n, result.size):
            result.imag[k] = 0
    return result.astype(final, copy=False)
