"""The reducing methods of Array, and their `np.` forms."""

import numpy as np
import pytest

import rankwise as rw
from parity import check
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array

ANY_AXES = ["sum", "prod", "min", "max", "any", "all", "mean", "var", "std"]
ONE_AXIS = ["cumsum", "cumprod", "argmin", "argmax"]
A = np.random.default_rng(0).uniform(0.5, 1.5, (5, 4, 3))


def test_methods_and_functions_agree_with_numpy_on_every_axis():
    for x in list(layouts(A))[1::2]:
        for name in ANY_AXES + ONE_AXIS:
            for axis in [None, 0, -1] + [(0, 2)] * (name in ANY_AXES):
                expected = getattr(A, name)(axis)
                assert_close(getattr(x, name)(axis), expected, (name, axis), ulps=32)
                if not name.startswith("cum"):
                    kept = getattr(np, name)(x, axis=axis, keepdims=True)
                    assert_close(kept, getattr(A, name)(axis, keepdims=True), name, ulps=32)


def test_results_have_numpys_dtypes():
    rng = np.random.default_rng(1)
    for dtype in NUMBERS:
        a = (rng.random((4, 3)) * 2 + 0.5).astype(dtype)
        x = distribute(a, rng)
        for name in ANY_AXES + ONE_AXIS:
            for axis in (None, 1):
                assert_close(getattr(np, name)(x, axis), getattr(np, name)(a, axis), (name, dtype))


def test_dtype_where_and_initial_are_honoured():
    rng = np.random.default_rng(2)
    x = distribute(A, rng)
    for mask in (A > 0.6, np.array([True, False, True])):
        for where in (mask, distribute(mask, rng)):
            for name in ANY_AXES:
                extra = {"initial": 1} if name in ("sum", "prod", "min", "max") else {}
                expected = getattr(A, name)((1, 2), where=mask, **extra)
                assert_close(
                    getattr(x, name)((1, 2), where=where, **extra), expected, name, ulps=32
                )
    for name in ("sum", "prod", "mean", "var", "std", "cumsum", "cumprod"):
        assert_close(getattr(x, name)(0, "f4"), getattr(A, name)(0, "f4"), name)


def test_out_is_filled_and_returned_whether_split_or_not():
    x = rw.asarray(A)
    for name in ANY_AXES + ONE_AXIS:
        for axis in (0, 1):
            expected = getattr(A, name)(axis)
            for out in (np.empty_like(expected), rw.empty(expected.shape, expected.dtype)):
                assert getattr(np, name)(x, axis=axis, out=out) is out
                assert_close(out, expected, name, ulps=32)


def test_variance_is_stable_for_a_large_mean():
    a = 1e9 + np.arange(1000.0) % 10
    assert rw.asarray(a).var() == 8.25


def test_variance_takes_ddof_correction_and_a_known_mean():
    x = rw.asarray(A)
    assert_close(x.var(ddof=1), A.var(ddof=1))
    assert_close(np.std(x, 1, correction=1), A.std(1, ddof=1))
    assert_close(np.var(x, 0, mean=x.mean(0, keepdims=True)), A.var(0))
    with pytest.raises(ValueError, match="simultaneously"):
        np.var(x, ddof=1, correction=1)


def test_statistics_of_nothing_warn_and_give_nan():
    with np.errstate(invalid="ignore"):
        with pytest.warns(RuntimeWarning, match="Mean of empty slice"):
            assert np.isnan(rw.zeros(0).mean())
        with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
            assert np.isnan(rw.zeros(1).var(ddof=1))
    for name in ("min", "max", "argmin", "argmax"):
        with pytest.raises(ValueError):
            getattr(rw.zeros(0), name)()


def test_the_mean_of_halves_does_not_overflow():
    assert_same(rw.full(1000, 600, "f2").mean(), np.float16(600))


def test_statistics_have_the_bits_that_one_rank_gives():
    a = random_array(np.random.default_rng(3), 3000)
    for x in layouts(a):
        mean = rw.add.reduce(a) / a.size
        assert_same(x.mean(), mean)
        assert_same(x.std(), np.sqrt(rw.add.reduce((a - mean) ** 2) / a.size))


def test_bad_arguments_raise_numpys_exceptions():
    x = rw.asarray(A)
    for name in ANY_AXES + ONE_AXIS:
        cases = [({"axis": 3}, np.exceptions.AxisError), ({"axis": 1.0}, TypeError)]
        cases += [({"axis": (0, 0)}, ValueError if name in ANY_AXES else TypeError)]
        for keywords, error in [*cases, ({"colour": 1}, TypeError)]:
            for target in (A, x):
                with pytest.raises(error):
                    getattr(target, name)(**keywords)


GAPS = np.where(np.random.default_rng(4).random(A.shape) < 0.3, np.nan, A)
GAPS[2] = np.nan
SKIPPING = [getattr(np, "nan" + name) for name in ANY_AXES + ONE_AXIS if name not in ("any", "all")]


@pytest.mark.parametrize("function", SKIPPING)
def test_nan_forms_skip_and_warn_as_numpys_do(function):
    for axis in (None, 0, 1, -1):
        check(lambda a, k=axis: function(a, k), GAPS, ulps=32, fails=None, note=axis)
    for a in (GAPS[0].astype("f2"), GAPS[0].astype("f4"), GAPS[0] * (1 + 2j), (A * 2).astype("i1")):
        check(function, a, ulps=32, note=a.dtype)
    check(function, GAPS[:0], fails=None)
    check(lambda a: function(a, 3), GAPS, fails=True)
    shape = function(A, 0).shape
    dtype = function(A, 0).dtype
    check(lambda a, out: function(a, 0, out=out) is out, GAPS, np.zeros(shape, dtype), ulps=32)
    if "cum" not in function.__name__:
        check(lambda a: function(a, 0, keepdims=True), GAPS, ulps=32)


def test_nan_forms_take_where_ddof_and_dtype():
    for function in (np.nansum, np.nanmean, np.nanvar):
        check(lambda a, m, f=function: f(a, (0, 2), where=m), GAPS, A > 0.7, ulps=32)
        check(lambda a, f=function: f(a, 0, "f4"), GAPS, ulps=2**32)
    check(lambda a: np.nanmax(a, 1, initial=1, where=A > 0.7), GAPS)
    check(lambda a: np.nanstd(a, 2, ddof=2), GAPS, ulps=32, every_layout=True)
    check(lambda a: np.nanvar(a, 0, mean=np.nanmean(a, 0, keepdims=True)), GAPS, ulps=32)
    check(lambda a: np.nanmean(a, dtype=int), GAPS, fails=True)
    check(np.nanmin, np.array(["NaT", "2020-01-01", "2019-01-01"], "M8[D]"))
    assert np.nanvar(rw.asarray(np.append(1e9 + np.arange(1000.0) % 10, np.nan))) == 8.25


def test_ptp_and_count_nonzero():
    a = (A * 200).astype("i2").astype("i1") // 64
    for axis in (None, 1, (0, 2)):
        check(lambda x, k=axis: (np.ptp(x, k), np.ptp(x, k, keepdims=True)), a)
        check(lambda x, k=axis: np.count_nonzero(x, k, keepdims=True), a)
    assert np.count_nonzero(rw.asarray(["a", "", "b"])) == 2
    check(np.ptp, A[:0], fails=True)


def test_average_takes_weights_for_any_axes():
    check(lambda a, w: np.average(a, 1, w, True), A, A[0, :, 0], ulps=8, every_layout=True)
    check(lambda a, w: np.average(a, (2, 0), w, keepdims=True), A, A[:, 0].T, ulps=8)
    check(lambda w: np.average(A, None, w, True), A**2, ulps=8)
    check(lambda a: (np.average(a, 0, returned=True), np.average(a)), A.astype("f4"), ulps=8)
    check(lambda a: np.average(a, weights=a), np.arange(100, dtype="i1"), ulps=8)
    for axis, weights in ((None, [1, 2, 3]), (0, [1, 2, 3]), (2, [1, -1, 0])):
        check(lambda a, k=axis, w=weights: np.average(a, k, w), A, fails=True)


@pytest.mark.skipif(not hasattr(np, "cumulative_sum"), reason="from NumPy 2.1")
def test_cumulative_sum_and_prod_can_include_the_start():
    a = (A * 3).astype("i1")
    for function in (np.cumulative_sum, np.cumulative_prod):
        for axis in (0, -1):
            check(lambda x, f=function, k=axis: f(x, axis=k, include_initial=True), a)
        check(function, a[:, 0, 0])
        check(function, a, fails=True)


def test_covariance_and_correlation():
    data, close = A.reshape(3, 20), {"ulps": 64, "atol": 1e-14}
    counts, weights = np.arange(20) % 3, data[0]
    check(
        lambda m: (np.cov(m), np.corrcoef(m), np.cov(m, rowvar=False)),
        data,
        every_layout=True,
        **close,
    )
    check(lambda x, y: (np.cov(x, y, bias=True), np.corrcoef(x, y), np.cov(x)), *data[:2], **close)
    check(lambda m, f: np.cov(m, fweights=f, ddof=2), data, counts, **close)
    check(lambda m, w: np.cov(m, fweights=counts, aweights=w), data, weights, **close)
    check(lambda m: (np.corrcoef(m), np.corrcoef(m[0])), data + 1j * data[::-1] ** 2, **close)
    check(np.cov, data[:, :1])
    for options in (
        {"ddof": 0.5},
        {"fweights": weights},
        {"aweights": -weights},
        {"aweights": [1]},
    ):
        check(lambda m, o=options: np.cov(m, **o), data, fails=True)
    check(np.cov, A, fails=True)
