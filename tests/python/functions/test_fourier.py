"""Fourier transforms and long convolutions, with gathering forbidden."""

import numpy as np
import pytest

import rankwise as rw
from parity import check
from rankwise._functions import convolution, fourier_vector
from support import assert_same, counted, distribute, layouts, random_array, several_ranks, whole

RNG = np.random.default_rng(0)
CUBE = RNG.standard_normal((5, 4, 6))
CLOSE = {"ulps": 256, "atol": 1e-12}
ONE_AXIS = [getattr(np.fft, name) for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")]


@pytest.fixture(autouse=True)
def no_gathering(gather_limit):
    gather_limit(0)


def assert_near(actual, expected, note="", epsilons=16):
    """The error of a transform is relative to the whole, not to each element."""
    actual = whole(actual)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), note
    bound = epsilons * np.finfo(expected.dtype).eps * abs(expected).max()
    assert abs(actual - expected).max() <= bound, note


def input_for(function, shape, dtype="f8"):
    is_real = function in (np.fft.rfft, np.fft.ihfft, np.fft.rfftn)
    return random_array(RNG, shape, dtype if is_real else np.result_type(dtype, 1j))


def test_transforms_on_every_axis():
    check(np.fft.fft2, CUBE[0], every_layout=True, **CLOSE)
    for function in ONE_AXIS:
        check(lambda a, f=function: (f(a), f(a, 7, 0, "ortho")), CUBE, **CLOSE)
    for name in ("fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"):
        function = getattr(np.fft, name)
        check(lambda a, f=function: (f(a), f(a.T, (3, -1), (2, 0))), CUBE, **CLOSE)
        check(lambda a, f=function: f(a, (3, 8, 7), (0, 1, 0), "forward"), CUBE, **CLOSE)
        check(function, CUBE[:1, :1], **CLOSE)
    check(np.fft.irfftn, CUBE, every_layout=True, **CLOSE)
    check(np.fft.rfftn, CUBE, every_layout=True, **CLOSE)
    check(lambda a: (np.fft.fftshift(a), np.fft.ifftshift(a, 0)), CUBE)
    check(lambda a, out: np.fft.fft(a, out=out) is out, CUBE, CUBE + 0j, **CLOSE)
    check(lambda a: np.fft.fft2(a, out=a) is a, CUBE + 1j, **CLOSE)
    check(lambda a: (np.fft.fft(a[:0]), np.fft.fft(a[:0], 3, 0), np.fft.fft(a[0, 0, :0], 3)), CUBE)


def test_planes_that_fit_in_cache_and_those_that_do_not():
    for shape in [(3, 70, 90), (2, 260, 270), (70, 70, 2)]:
        a = RNG.standard_normal(shape)
        assert_near(np.fft.rfftn(rw.asarray(a)), np.fft.rfftn(a))
        spectrum = rw.asarray(np.fft.rfftn(a), split=1)
        assert_near(np.fft.irfftn(spectrum), np.fft.irfftn(spectrum.gather()))


def test_wrong_arguments_raise_what_numpy_does():
    for options in ({"n": 0}, {"n": 2.5}, {"axis": 3}, {"norm": "other"}):
        check(lambda a, o=options: np.fft.fft(a, **o), CUBE, fails=True)
    check(np.fft.rfft, CUBE + 1j, fails=True)
    check(np.fft.fft, CUBE[0, 0, :0], fails=True)
    check(np.fft.fft2, CUBE[0, 0], fails=True)


def test_a_short_vector_has_the_bits_of_numpy():
    for function in ONE_AXIS:
        check(lambda a, f=function: (f(a), f(a, 1), f(a, 40)), input_for(function, 13))
    check(lambda a: np.fft.fft(a, axis=1), CUBE[:1, :, :1], every_layout=True)


# Both factors odd, one of each in either order, and twice a prime.
@pytest.mark.parametrize("n", [255 * 259, 256 * 259, 255 * 258, 2 * 32771])
def test_a_long_vector(n):
    for function, norm in zip(ONE_AXIS[:4], RNG.permutation([None, "ortho", "forward", None])):
        a = input_for(function, n // 2 + 1 if function is np.fft.irfft else n)
        x = distribute(a, RNG)
        result = function(x, n, norm=norm)
        assert_near(result, function(a, n, norm=norm), function)
        assert result.counts == rw.empty(result.size).counts
        assert_same(x, a)


@pytest.mark.parametrize("n", [70000, 70001])
def test_a_long_vector_is_cut_padded_and_cast(n):
    cases = [(999, "f4"), (80000, "i2"), (9, "g"), (50000, ">f8"), (1, "f8"), (999, "f4")]
    for function, (size, dtype) in zip(ONE_AXIS, cases[n % 2 :] + cases):
        a = (9 * RNG.standard_normal(size)).astype(dtype)
        assert_near(function(distribute(a, RNG), n), function(a, n), (function, dtype))
    assert_same(np.fft.fft(rw.zeros(0), n), np.zeros(n, complex))
    assert np.fft.rfft(distribute(RNG.random(n))).gather()[0].imag == 0


def test_a_few_long_lines_are_each_split():
    a = RNG.standard_normal((70000, 2))
    x = distribute(a, RNG, split=0)
    assert_near(np.fft.rfft(x, axis=0), np.fft.rfft(a, axis=0))
    assert_near(np.fft.fft2(x.T), np.fft.fft2(a.T))
    assert np.fft.fft(x[:, :0], axis=0).shape == (70000, 0)


def test_the_bits_depend_on_neither_ranks_nor_threads():
    from mpi4py import MPI

    cases = [(np.fft.fft, 65537), (np.fft.rfft, 3**11), (np.fft.irfft, 2**16 + 1)]
    cases += [(np.fft.ifft, 301 * 303), (np.fft.rfftn, (45, 70, 99)), (np.fft.ifftn, (301, 515))]
    with rw.Context(MPI.COMM_SELF, threads=1) as alone, rw.Context(threads=3) as shared:
        for function, shape in cases:
            a = input_for(function, shape)
            x = distribute(a, RNG, split=0, ctx=shared)
            expected = function(rw.asarray(a, ctx=alone))
            assert_near(expected, function(a), function)
            assert_same(function(x), expected, function)
            assert function(x).split == expected.split


def test_a_floating_point_error_in_one_thread_reaches_every_rank():
    a = np.ones((64, 8192))
    a[-1] = np.inf
    raises = pytest.raises(FloatingPointError, match="invalid")
    with rw.Context(threads=2) as ctx, np.errstate(invalid="raise"), raises:
        np.fft.fft(rw.asarray(a, ctx=ctx))


@several_ranks
def test_a_transform_moves_its_data_once_and_the_inverse_moves_it_back():
    for shape, there, back in [
        ((120, 120), np.fft.fft2, np.fft.ifft2),
        ((120, 118), np.fft.rfft2, np.fft.irfft2),
        ((24, 24, 24), np.fft.fftn, np.fft.ifftn),
        ((24, 24, 24), np.fft.rfftn, np.fft.irfftn),
    ]:
        x = rw.ones(shape)
        spectrum = there(x)
        once = counted("bytes_sent", lambda s=spectrum: s.redistribute(0))
        assert counted("bytes_sent", lambda f=there, x=x: f(x)) < 1.25 * once
        assert counted("bytes_sent", lambda f=back, s=spectrum: f(s)) < 1.25 * once
        assert (spectrum.split, back(spectrum).split) == (1, 0)


def test_a_result_is_not_left_split_on_a_short_axis():
    assert np.fft.fft(rw.ones((1000, 2)), axis=0).split == 0


def test_lines_that_are_whole_stay_where_they_lie():
    x = distribute(CUBE, RNG, split=1, descending=False)
    assert np.fft.rfft2(x, axes=(0, 2)).counts == x.counts


@pytest.mark.parametrize(
    ("function", "shapes", "most"),
    [
        (np.fft.fft2, [(120, 600), (1200, 600)], 3),
        (np.fft.fft, [72000, 720000], 3.1),
        (lambda x: np.fft.fft(x, axis=0), [(72000, 2)], 3),
        (np.fft.irfft, [36001, 360001], 4),
        (np.fft.fft, [65537], 9),
    ],
)
def test_the_peak_of_memory_is_a_few_shares_at_any_size(function, shapes, most):
    for shape in shapes:
        with rw.Context() as ctx:
            x = rw.ones(shape, complex, ctx=ctx)
            function(x).sum()
            assert ctx.stats()["bytes_peak"] * ctx.size / x.nbytes - 1 < most


def test_no_line_of_a_long_vector_is_long():
    for n in (2**40, 10**12 + 39, 3 * (2**31 - 1), 2**33 + 1):
        factors = fourier_vector._factors(n)
        length = n if factors else fourier_vector.fast_length(2 * n - 1)
        assert length < 2.2 * n
        assert max(factors or fourier_vector._factors(length)) < 33 * length**0.5


@pytest.fixture
def few_taps(monkeypatch):
    monkeypatch.setattr(convolution, "_MOST_TAPS", 2)


def test_convolution_by_transforms_in_every_mode(few_taps):
    a, v = RNG.standard_normal(23), random_array(RNG, 6, complex)
    for mode in ("full", "same", "valid"):
        check(lambda a, v, m=mode: (np.convolve(a, v, m), np.correlate(v, a, m)), a, v, **CLOSE)
    check(lambda a: np.correlate(a, a[:5], "same"), a.astype("f4"), ulps=8, atol=1e-6)


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "u8"])
def test_convolution_of_integers_is_exact_and_wraps(few_taps, dtype):
    check(np.convolve, random_array(RNG, 30, dtype), random_array(RNG, 9, dtype))


def test_a_value_that_is_not_finite_spoils_only_what_it_reaches(few_taps):
    a, v = RNG.standard_normal(40), np.array([1, -2, 0, 3.0])
    a[[3, 12, 13, 30]] = np.nan, np.inf, np.inf, -np.inf
    check(np.convolve, a, v, **CLOSE)
    check(np.convolve, a, [np.inf, 1, 2], **CLOSE)
    spoilt = ~np.isfinite(np.convolve(distribute(a + 1j), v))
    assert_same(spoilt, ~np.isfinite(np.convolve(a + 1j, v)))
    assert_near(np.convolve(rw.full(40, 1e307), v / 8), np.convolve(np.full(40, 1e307), v / 8))


def test_convolution_of_two_long_vectors():
    n, m, value = 90001, 70001, 2**26 - 1  # two digits, both as large as they can be
    terms = np.minimum(np.minimum(np.arange(1, n + m), np.arange(n + m - 1, 0, -1)), m)
    assert_same(np.convolve(rw.full(n, value), np.full(m, value)), terms * value**2)
    a = RNG.standard_normal(n)
    assert_near(np.correlate(distribute(a, RNG), a[:-50]), np.correlate(a, a[:-50]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_sums_of_many_taps_have_the_bits_of_numpy(dtype):
    a, v = random_array(RNG, 700, dtype), random_array(RNG, 301, dtype)
    check(lambda a, v: (np.convolve(a, v, "valid"), np.correlate(a[:302], v)), a, v)
    assert_near(np.convolve(distribute(a, RNG), v), np.convolve(a, v))


def test_empty_lines_are_padded_with_zeros():
    for x in layouts(np.empty((3, 0), complex)):
        for function in (np.fft.irfft, np.fft.hfft):
            assert_same(function(x, 4), np.zeros((3, 4)))
