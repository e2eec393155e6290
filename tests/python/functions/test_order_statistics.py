"""unique, medians and quantiles against NumPy."""

import functools
import warnings

import numpy as np
import pytest

import rankwise as rw
from parity import check
from samples import SOME, awkward_array
from support import NUMPY, assert_same, distribute, layouts, whole

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


@pytest.mark.parametrize("dtype", SOME, ids=str)
def test_unique_of_every_kind(dtype):
    rng = np.random.default_rng(dtype.num)
    a = awkward_array(rng, (6, 11), dtype)
    for equal_nan in (True, False) if dtype.kind in "fcmM" else (True,):
        expected = np.unique(a, True, True, True, equal_nan=equal_nan)
        assert_same(np.unique(distribute(a, rng), True, True, True, equal_nan=equal_nan), expected)


def test_the_forms_of_unique():
    for a in (np.array([3, np.nan, 1, 3, np.nan]), np.zeros(0), np.ones(9, int), np.array([5])):
        x = distribute(a)
        assert_same(np.unique(x), np.unique(a))
        assert_same(np.unique(x, return_counts=True), np.unique(a, return_counts=True))
        assert_same(np.unique_values(x), np.sort(np.unique_values(a)))
        for function in (np.unique_counts, np.unique_inverse, np.unique_all):
            result, expected = function(x), function(a)
            assert type(result) is type(expected)
            assert_same(result, expected)


def test_unique_along_an_axis():
    rng = np.random.default_rng(0)
    for shape, axis in [((30, 2), 0), ((3, 20), -1), ((2, 25, 2), 1), ((0, 2), 0), ((3, 0), 0)]:
        a = rng.integers(-1, 1, shape)
        expected = np.unique(a, True, True, True, axis)
        assert_same(np.unique(distribute(a, rng), True, True, True, axis), expected)


@pytest.mark.kernels
@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_numpys_bits(method):
    rng = np.random.default_rng(1)
    q = np.r_[np.arange(17) / 16, rng.random(9)]
    for length, dtype in [(1, "f8"), (8, "i2"), (33, "f4"), (100, "f8")]:
        a = (rng.normal(size=length) * 1000).astype(dtype)
        assert_same(
            np.quantile(distribute(a, rng), q, method=method), np.quantile(a, q, method=method)
        )
    a = np.where(rng.random((9, 12)) < 0.3, np.nan, rng.normal(size=(9, 12)))
    expected = np.nanpercentile(a, q * 100, 0, method=method)
    assert_same(np.nanpercentile(distribute(a, rng), q * 100, 0, method=method), expected)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f4", "m8[s]", "M8[s]"])
def test_dtypes_of_data_and_of_q(dtype):
    a = np.random.default_rng(2).integers(1, 200, 14).astype(dtype)
    x = distribute(a)
    for q in (0.3, 1, np.float32(0.7), np.float64(0.1), [0, 1], [[0.2], [0.9]]):
        if type(q) is np.float64 and np.lib.NumpyVersion(np.__version__) < "2.4.0":
            continue  # NumPy took it for a Python float, and kept the dtype of the data
        assert_same(np.quantile(x, q), np.quantile(a, q), q)
    assert_same(np.percentile(x, 35), np.percentile(a, 35))
    assert_same(np.quantile(x, rw.linspace(0, 1, 4)), np.quantile(a, np.linspace(0, 1, 4)))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", "c16", "m8[s]"])
def test_medians_of_every_dtype(dtype):
    rng = np.random.default_rng(3)
    for length in (1, 2, 9, 10):
        a = rng.integers(100, 127, length).astype(dtype)
        assert_same(np.median(distribute(a, rng)), np.median(a))
    assert_same(np.median(distribute([1.7e308] * 3)), np.float64(1.7e308))


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1), ()])
def test_axes_and_keepdims(axis):
    rng = np.random.default_rng(4)
    a = rng.normal(size=(5, 3, 8))
    a[1, 2, 3] = a[4, 0, 0] = np.nan
    for split in range(3):
        x, keepdims = distribute(a, rng, split=split), split == 1
        for function, q in [(np.median, ()), (np.nanmedian, ()), (np.nanquantile, ([0.1, 0.6],))]:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore" if axis == () else "error")
                result = function(x, *q, axis=axis, keepdims=keepdims)
                assert_same(result, function(a, *q, axis=axis, keepdims=keepdims))
            reduced = range(3) if axis is None else np.atleast_1d(axis) % 3
            assert isinstance(result, rw.Array) == (split not in reduced)


@pytest.mark.parametrize("function", [np.quantile, np.nanquantile, np.nanpercentile])
@pytest.mark.parametrize("axis", [None, 1, (0, 1), (3, 0, 1), (3, 2, 1, 0)])
def test_a_matrix_of_q_has_its_axes_where_numpy_puts_them(function, axis):
    a, q = np.random.default_rng(5).normal(size=(5, 4, 6, 1)), [[0.1, 0.2], [0.3, 0.4], [0.5, 0.9]]
    for keepdims in (False, True):
        check(functools.partial(function, q=q, axis=axis, keepdims=keepdims), a)


def test_a_nan_spoils_its_lane_unless_it_is_skipped():
    a = np.array([[1, np.nan, 3], [np.nan] * 3, [4, 6, 5]])
    for x in layouts(a):
        assert_same(np.quantile(x, 0.25, 1), np.array([np.nan, np.nan, 4.5]))
        with pytest.warns(RuntimeWarning, match="All-NaN"):
            assert_same(np.nanmedian(x, 1), np.array([2, np.nan, 5]))
    times = np.array([1, "NaT", 5], "m8[s]")
    assert np.isnat(np.median(distribute(times)))
    assert np.nanmedian(distribute(times)) == np.timedelta64(3, "s")


def test_out_and_empty_arrays():
    a = np.arange(12.0).reshape(3, 4)
    for out in (np.zeros(3), rw.zeros(3)):
        for x in (distribute(a), distribute(a, split=1)):
            out[...] = 0
            assert np.median(x, 1, out) is out
            assert_same(whole(out), np.median(a, 1))
    with pytest.warns(RuntimeWarning):
        assert np.isnan(np.median(rw.zeros(0)))
    assert np.quantile(rw.zeros((0, 3)), [0.5], 1).shape == (1, 0)


def test_a_floating_point_error_in_one_lane_raises_on_every_rank():
    x = rw.asarray([[-1e308, 1e308]] + [[0, 1]] * 8)
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        np.quantile(x, 0.3, axis=1)


def test_bad_arguments():
    x = rw.arange(6)
    for call, error in [
        (lambda: np.quantile(x, 1.5), ValueError),
        (lambda: np.percentile(x, [np.nan]), ValueError),
        (lambda: np.quantile(x, 0.5, method="bogus"), ValueError),
        (lambda: np.quantile(x * 1j, 0.5), TypeError),
        (lambda: np.median(x, 1), np.exceptions.AxisError),
        (lambda: np.median(x, out=np.zeros(2)), ValueError),
        (lambda: np.unique(x, axis=1), np.exceptions.AxisError),
    ]:
        with pytest.raises(error):
            call()
    with pytest.raises(ValueError, match="inverted_cdf"):
        np.quantile(x, 0.5, weights=np.ones(6))
    for weights in (np.zeros(6), -x, x + np.nan, x + np.inf):
        with pytest.raises(ValueError, match="Weights"):
            np.quantile(x, 0.5, method="inverted_cdf", weights=weights)


@pytest.mark.parametrize("function", [np.quantile, np.nanpercentile])
def test_weighted_quantiles(function):
    rng = np.random.default_rng(0)
    a, weights = rng.integers(0, 9, (5, 8)).astype("f4"), rng.integers(0, 4, (5, 8))
    if np.quantile([0, 1], 0, method="inverted_cdf", weights=[0, 1]) == 0:
        weights += 1  # NumPy 2.0 takes an element of no weight for the least
    q = np.array([0, 0.25, 0.5, 1]) * (1 if function is np.quantile else 100)
    if NUMPY < "2.1.3":
        q[0] = 1e-9  # at 0, NumPy gave the least value even if it had no weight

    def weighted(q, axis):
        return lambda a, w: function(a, q, axis, method="inverted_cdf", weights=w)[()]

    check(weighted(q, None), a, weights)
    check(lambda w: weighted(q[2], None)(a, w), weights)
    a[1, 2] = np.nan
    for axis in (0, 1):
        check(weighted(q, axis), a, weights)
    if function is np.quantile:  # NumPy's nan forms fail on weights for one axis
        check(weighted(q[1], 0), a, weights[:, 0] + 1)
