"""Regrouping a sum or product must not overflow or underflow where NumPy's order does not."""

import functools
import warnings

import numpy as np
import pytest

import rankwise as rw
from support import COMPLEXES, FLOATS, assert_same, counted, distribute, fuses, layouts, whole

WIDE = [np.dtype(code) for code in ("f4", "f8", "c8", "c16")]


@pytest.fixture(autouse=True)
def _warnings_are_errors():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


def factors(dtype, length, sign=1):
    """Powers of two whose running product stays in range, though some pairs' do not."""
    far = 2.0 ** (sign * (np.finfo(dtype).maxexp * 3 // 4))
    return np.resize([1, 1 / far, far, far, 1 / far, 2, 0.5, 1], length).astype(dtype)


def terms(dtype, length):
    """The same for a sum. It ends at the largest power of two, if `length` is 4 modulo 8."""
    far = 2.0 ** (np.finfo(dtype).maxexp - 1)
    return np.resize([0, -far, far, far, -far, 0, 0, 0], length).astype(dtype)


def test_a_product_that_starts_at_zero_is_zero():
    x = rw.arange(70_000.0)
    assert_same(x.prod(), np.float64(0))
    assert_same(np.nanprod(x), np.float64(0))
    assert_same(np.prod(x * 2 + 0, initial=3, where=x != 5), np.float64(0))
    assert_same(x.cumprod(), np.zeros(70_000))
    assert_same(np.nancumprod(x), np.zeros(70_000))
    assert_same(np.multiply.reduceat(x, [0, 69_999]), np.array([0, 69_999.0]))


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble])
def test_long_doubles_stay_in_range(dtype):
    a = np.arange(8000, dtype=dtype).reshape(2, 4000)
    a[1, 0] = 0
    for x in layouts(a):
        assert_same(x.prod(), a.prod())
        assert_same(x.prod(1, where=a != 7), a.prod(1, where=a != 7))
        assert_same(x.cumprod(1), a.cumprod(1))
    a[0, 0] = np.inf
    with np.errstate(invalid="ignore"):
        assert_same(distribute(a).prod(where=np.isinf(a)), a.prod(where=np.isinf(a)))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("sign", [1, -1])
def test_products_stay_in_range(dtype, sign):
    a = factors(dtype, 70_004, sign)
    mask = np.arange(a.size) % 8 != 7
    starts = [0, 8, 16, 40_000, 40_004]
    with np.errstate(all="raise"):
        for x in layouts(a):
            assert_same(x.prod(), a.prod())
            assert_same(x.prod(where=mask, initial=2), a.prod(where=mask, initial=2))
            assert_same(np.multiply.reduceat(x, starts[:-1]), np.multiply.reduceat(a, starts[:-1]))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES, ids=str)
def test_scans_stay_in_range(dtype):
    # Leaves of a scan have 32 values, so that each of these starts with the two large ones.
    for ufunc, a in (np.multiply, factors(dtype, 70_000)), (np.add, terms(dtype, 70_000)):
        a = np.concatenate([a[:2], np.full(30, ufunc.identity, dtype), a[2:]])
        with np.errstate(all="raise"):
            for x in layouts(a):
                assert_same(ufunc.accumulate(x), ufunc.accumulate(a))


def test_a_product_keeps_the_digits_that_a_subnormal_pair_would_lose():
    a = np.array([1e300, 1, 1.2345678e-160, 1.2345678e-160])
    assert_same(distribute(a).prod(), a.prod())
    assert_same(distribute(a[None]).prod(1), a[None].prod(1))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("mode", ["raise", "ignore"])
def test_sums_stay_in_range(dtype, mode):
    a = terms(dtype, 70_004)
    far = a[2]
    with np.errstate(all=mode):
        for x in layouts(a):
            assert_same(x.sum(), far)
            assert_same(np.nansum(x), far)
            assert_same((x * np.ones_like(x)).sum(), far)
            assert_same(x.sum(initial=-far / 2, where=x != 0), far / 2)
            assert_same(x.mean(), (far / np.intp(a.size)).astype(dtype))
            assert_same(np.add.reduceat(x, [0, 4, 8]), np.array([far, 0 - far, far]))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("length", [4, 44, 40_004])
def test_sums_of_products_stay_in_range(dtype, length):
    a, ones = terms(dtype, length), np.ones(length, dtype)
    tiny = np.finfo(dtype).tiny
    rows, totals = np.stack([a, ones * tiny]), np.array([a[2], length * tiny], dtype)
    with np.errstate(all="raise"):
        for x in layouts(a):
            assert_same(x @ ones, a[2])
            assert_same(np.vdot(x, distribute(ones)), a[2])
            assert_same(np.dot(ones, x), a[2])
        for x in layouts(rows):
            assert_same(x @ ones, totals)
            assert_same(ones @ x.T, totals)


def test_a_sum_that_only_numpys_lanes_keep_finite_is_finite():
    a = np.resize(np.repeat([1e308, -1e308], 8), 4096)
    assert_same(distribute(a).sum(), a.sum())


def test_an_overflow_in_one_sum_leaves_tiny_sums_alone():
    a = np.stack([terms("f8", 44), np.full(44, 5e-324), np.full(44, np.inf)])
    expected = np.array([2.0**1023, 44 * 5e-324, np.inf])
    with np.errstate(all="raise"):
        for x in layouts(a):
            assert_same(x.sum(1), expected)
            assert_same(x.T.sum(0), expected)


def test_several_axes_are_multiplied_in_memory_order():
    a = factors("f8", 8 * 6 * 5).reshape(6, 5, 8)
    for x in layouts(a):
        for axes in None, (0, 2), (1, 2):
            assert_same(x.prod(axes), a.prod(axes), axes)
    x = rw.asarray(a)
    assert_same(x.T.prod(), a.T.prod())
    assert_same(x.T.prod((0, 1)), a.T.prod((0, 1)))
    for x in layouts(terms("f8", 44).reshape(11, 4)):
        assert_same(x.sum(), np.float64(2.0**1023))


@pytest.mark.parametrize("transposed", [False, True])
def test_only_the_lines_that_leave_the_range_change_their_grouping(transposed):
    a = np.random.default_rng(0).uniform(0.5, 2, (9, 200))
    b = a.copy()
    b[7] = np.concatenate([factors("f8", 2), np.ones(30), factors("f8", 170)[2:]])

    def lines(method, values):
        if transposed:
            return whole(method(distribute(values.T.copy(), split=1), axis=0)).T
        return whole(method(distribute(values), axis=1))

    for method in np.prod, np.cumprod:
        expected = lines(method, a).copy()
        assert not np.array_equal(expected, method(a, axis=1))
        expected[7] = method(b[7])
        assert_same(lines(method, b), expected)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES, ids=str)
def test_indexed_updates_stay_in_range(dtype):
    for ufunc, a in (np.multiply, factors(dtype, 20_000)), (np.add, terms(dtype, 20_000)):
        # A chunk of 4,096 updates then starts with the two large values.
        a = np.concatenate([a[:2], np.full(4094, ufunc.identity, dtype), a[2:]])
        index = np.ones(a.size, int)
        expected = np.full(3, ufunc.identity, dtype)
        targets = expected.copy(), distribute(expected)
        ufunc.at(expected, index, a)
        for target in targets:
            ufunc.at(target, distribute(index), distribute(a))
            assert_same(target, expected)
    if dtype == np.float64:
        assert_same(np.bincount(distribute(index), distribute(a)), np.bincount(index, a))


@pytest.mark.parametrize(
    "fold",
    [np.sum, np.prod, np.cumsum, np.cumprod, lambda x: np.add.reduceat(x, [0])]
    + [lambda x: x @ np.ones(40), lambda x: np.ones(50) @ x]
    + [functools.partial(function, axis=1) for function in (np.sum, np.prod, np.cumsum)],
)
def test_a_true_overflow_is_still_reported(fold):
    a = np.full((50, 40), 1e308)
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="overflow"):
        fold(distribute(a))
    with np.errstate(over="ignore"):
        assert_same(fold(distribute(a)), fold(a))


@fuses
@np.errstate(all="ignore")  # a warning that is an error keeps calls from fusing
def test_nan_and_infinity_in_the_data_cost_no_second_pass():
    a = np.ones(100_000)
    a[[5, 70_000]] = np.inf, np.nan
    x = rw.asarray(a)
    for fold in np.sum, np.prod, np.cumsum, np.cumprod:
        assert counted("passes", lambda fold=fold: fold(x * 1 + 0)) == 1


def test_what_a_fused_input_raises_does_not_change_the_grouping():
    a = np.random.default_rng(0).uniform(0.999, 1.001, 100_000)
    x = rw.asarray(a)
    with np.errstate(all="ignore"):
        assert_same((x + np.exp(x * -1000)).prod(), x.prod())
    assert x.prod() != a.prod()


@pytest.mark.parametrize("dtype", COMPLEXES, ids=str)
@pytest.mark.parametrize("special", [np.inf, complex(0, -np.inf)])
def test_a_complex_product_skips_what_is_masked(dtype, special):
    a = np.full((5, 40), 2, dtype)
    a[:, 33] = special
    with np.errstate(invalid="ignore"):
        for picked in [33], [2, 33], [33, 39]:
            mask = np.isin(np.arange(40), picked)
            assert_same(distribute(a[0]).prod(where=mask), a[0].prod(where=mask))
            for x in layouts(a):
                assert_same(x.prod(1, where=mask), a.prod(1, where=mask))
        assert_same(distribute(a[0, :34]).prod(), a[0, :34].prod())


def test_a_masked_complex_product_keeps_the_signs_of_a_lone_zero():
    for zero in complex(-0.0, -0.0), complex(-0.0, 0.0), complex(0.0, -0.0):
        a, mask = np.full(40, zero), np.arange(40) == 33
        assert_same(distribute(a).prod(where=mask), a.prod(where=mask))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES, ids=str)
def test_a_masked_sum_keeps_the_sign_of_zero(dtype):
    a, mask = -np.zeros(50, dtype), np.arange(50) % 3 == 1
    for start in {}, {"initial": a[0]}:
        assert_same(distribute(a).sum(where=mask, **start), a.sum(where=mask, **start))


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_a_product_of_matrices_stays_in_range_however_the_ranks_divide_it(dtype):
    far = 2.0 ** (np.finfo(dtype).maxexp - 1)
    a, b = np.zeros((4, 96), dtype), np.ones((96, 4), np.int8)
    a[0, [0, 64, 80]], a[1], a[2, 40] = (-far, far, far), 1, np.nan
    expected = np.repeat(np.array([[far], [96], [np.nan], [0]]), 4, 1).astype(dtype)
    if rw.world.size == 1:  # it is NumPy's own call of the BLAS
        with np.errstate(all="ignore"):
            assert_same(distribute(a) @ b, a @ b)
        return
    for x in layouts(a):
        assert_same((x @ b).real, expected.real)
        assert_same((b.T @ x.T).real, expected.real.T)
    a[0, 0] = far
    for x in layouts(a):
        with np.errstate(over="raise", invalid="ignore"), pytest.raises(FloatingPointError):
            x @ b
