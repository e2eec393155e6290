"""The reducing methods of Array, and their `np.` forms."""

import numpy as np
import pytest

import rankwise as rw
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
