"""`reduce`, `accumulate`, `argmin` and `argmax` against NumPy."""

import functools
import warnings

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array, whole

COMMUTATIVE = ["add", "multiply", "minimum", "maximum", "fmax", "logical_and", "logical_xor"]
COMMUTATIVE += ["bitwise_or", "bitwise_and", "gcd"]
SEQUENTIAL = ["subtract", "floor_divide", "copysign", "left_shift", "equal", "heaviside"]
EXTENTS = [0, 1, 1, 2, 3, 5, 8, 9, 17, 40]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def small_values(rng, shape, dtype, name):
    """Values on which every grouping is exact, so that NumPy's bits are the right ones."""
    values = rng.choice([-1, 1], shape) if name == "multiply" else rng.integers(0, 4, shape)
    return np.asarray(values).astype(dtype)


def outcome(function, *args, **keywords):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            return function(*args, **keywords)
        except (TypeError, ValueError) as error:
            return TypeError if isinstance(error, TypeError) else ValueError


def random_reduce_keywords(rng, shape):
    axes = tuple(int(axis) for axis in rng.permutation(len(shape))[: rng.integers(len(shape) + 1)])
    keywords = {"axis": pick(rng, [None, axes, axes, int(rng.integers(-len(shape), len(shape)))])}
    if rng.random() < 0.3:
        keywords["keepdims"] = True
    if rng.random() < 0.3:
        keywords["initial"] = pick(rng, [None, 1, 2, np.int8(3)])
    if rng.random() < 0.3:
        mask_shape = [pick(rng, [extent, extent, 1]) for extent in shape[rng.integers(2) :]]
        keywords["where"] = np.asarray(rng.random(mask_shape) < pick(rng, [0.1, 0.6, 0.9]))
    return keywords


def check_random_fold(seed):
    rng = np.random.default_rng(seed)
    name, method = pick(rng, COMMUTATIVE + SEQUENTIAL), pick(rng, ["reduce"] * 2 + ["accumulate"])
    shape = tuple(pick(rng, EXTENTS) for _ in range(rng.integers(1, 4)))
    dtypes = [dtype for dtype in NUMBERS if dtype != "f2" or np.prod(shape) < 600]
    a = small_values(rng, shape, pick(rng, dtypes), name)
    keywords = {"axis": int(rng.integers(-a.ndim, a.ndim))}
    if method == "reduce":
        keywords = random_reduce_keywords(rng, shape)
    if rng.random() < 0.2:
        keywords["dtype"] = pick(rng, ["i8", "f8", "f4"])
    function = getattr(getattr(np, name), method)
    expected = outcome(function, a, **keywords)
    ours = dict(keywords)
    if "where" in ours and rng.random() < 0.6:
        ours["where"] = distribute(ours["where"], rng)
    if not isinstance(expected, type) and rng.random() < 0.25:
        keywords["out"] = np.zeros(expected.shape, expected.dtype)
        ours["out"] = keywords["out"].copy()
        if rng.random() < 0.7:
            ours["out"] = distribute(ours["out"], rng)
        expected = outcome(function, a, **keywords)
    got = outcome(function, distribute(a, rng), **ours)
    note = f"seed {seed}: {name}.{method} of {a.dtype}{shape} with {keywords}"
    if isinstance(expected, type) or isinstance(got, type):
        assert got is expected, note
        return False
    assert got is ours.get("out", got), note
    if expected.dtype.kind == "c":  # the sign of a zero part depends on the grouping
        got, expected = whole(got) + 0, expected + 0
    assert_same(got, expected, note)
    return True


def test_random_folds_match_numpy_in_every_layout():
    assert sum(check_random_fold(seed) for seed in range(1200)) > 600


def left_fold(ufunc, a, axis=0, initial=()):
    """In single calls, since NumPy's own reduce is wrong for some ufuncs; see docs/numerics.md."""
    return functools.reduce(ufunc, [*initial, *np.moveaxis(a, axis, 0)])


@pytest.mark.parametrize("name", ["hypot", "logaddexp", "divide", "arctan2"])
def test_inexact_folds_are_close_to_numpys(name):
    ufunc, a = getattr(np, name), 1 + np.random.default_rng(0).random((70, 3)) / 8
    for x in layouts(a):
        for axis in (0, 1):
            assert_close(ufunc.reduce(x, axis), left_fold(ufunc, a, axis), ulps=20)
            assert_close(ufunc.accumulate(x, axis), ufunc.accumulate(a, axis), ulps=20)


def test_the_start_value_is_applied_once_and_only_where_numpy_applies_it():
    x = rw.asarray([3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0])
    assert x.sum(initial=100) == 142
    assert_same(rw.asarray([-0.0, -0.0]).sum(), np.float64(0.0))
    assert_same(rw.asarray([-0.0, -0.0]).sum(initial=None), np.float64(-0.0))
    assert np.hypot.reduce(x, initial=-3.0, where=x > 9) == -3
    assert np.subtract.reduce(x, initial=20, where=x % 2 == 0) == 2


def test_a_numpy_scalar_as_the_start_must_fit_a_signed_dtype():
    a = np.arange(5, dtype="i1")
    x = rw.asarray(a)
    for initial, error in [
        (np.int64(300), OverflowError),
        (np.uint8(200), OverflowError),
        (np.float32("-inf"), OverflowError),
        (np.float64("nan"), ValueError),
    ]:
        for array in (a, x):
            with pytest.raises(error):
                array.max(initial=initial)
    for initial in (np.int64(100), np.float32(7.5), np.array(300)):
        assert_same(x.max(initial=initial), a.max(initial=initial))
    assert_same(x.astype("u1").max(initial=np.int64(-1)), a.astype("u1").max(initial=np.int64(-1)))


def test_a_left_fold_may_take_inputs_of_another_dtype():
    a = np.array([3, 1, 2, -4, 1], "i4")
    for x in layouts(a):
        assert_same(np.ldexp.reduce(x, initial=1.5), left_fold(np.ldexp, a, initial=[1.5]))


def test_argmin_and_argmax_find_the_first_extreme_or_the_first_nan():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        shape = tuple(pick(rng, [*EXTENTS[1:], 150]) for _ in range(rng.integers(1, 4)))
        a = rng.integers(-2, pick(rng, [1, 3, 100]), shape).astype(pick(rng, NUMBERS))
        if a.dtype.kind in "fc":
            a[rng.random(shape) < pick(rng, [0, 0.02])] = np.nan
            a[rng.random(shape) < 0.1] *= -1
        axis = pick(rng, [None, *range(-1, a.ndim)])
        function, keepdims = pick(rng, [np.argmin, np.argmax]), bool(rng.integers(2))
        got = function(distribute(a, rng), axis, keepdims=keepdims)
        assert_same(got, function(a, axis, keepdims=keepdims), seed)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_an_extreme_is_found_anywhere_in_a_long_array(dtype):
    rng = np.random.default_rng(1)
    a = random_array(rng, (260, 270), dtype)
    if dtype.kind == "f":
        a[rng.integers(260, size=3), rng.integers(270, size=3)] = [np.inf, -np.inf, np.inf]
    for b in (a, a[:, :3], np.full_like(a, a.max())):
        x = distribute(b, rng)
        for axis in (None, 0, 1):
            assert_same(x.argmin(axis), b.argmin(axis))
            assert_same((+x if dtype.kind != "b" else x).argmax(axis), b.argmax(axis))


def test_a_fold_off_the_split_axis_sends_nothing():
    x = rw.ones((20, 30))
    before = rw.world.stats()
    results = x.sum(1), x.cumsum(1), x.argmax(1), np.subtract.reduce(x, 1)
    after = rw.world.stats()
    assert all(result.counts == x.counts for result in results)
    assert all(after[name] == before[name] for name in ("agreements", "collectives", "messages"))


def test_an_overflow_in_a_fold_raises_on_every_rank_under_errstate():
    x = rw.asarray([1e308, 0, 0, 0, 0, 0, 1e308])
    with np.errstate(over="raise"):
        with pytest.raises(FloatingPointError, match="overflow encountered in reduce"):
            x.sum()
        with pytest.raises(FloatingPointError, match="overflow encountered in accumulate"):
            x.cumsum()
    assert x.max() == 1e308


def test_a_loop_that_fails_in_a_fold_raises_on_every_rank():
    for x in layouts(np.array([[2, 1, 1], [1, 1, -1], [1, 1, 1]])):
        for method in (np.power.reduce, np.power.accumulate):
            for axis in (0, 1):
                with pytest.raises(ValueError, match="negative"):
                    method(x, axis)
        assert x.sum() == 8


@pytest.mark.parametrize("name", ["any", "all"])
def test_the_logical_methods_take_a_dtype_before_out(name):
    plain = np.arange(15).reshape(5, 3)
    for arguments in [(0, bool), (1, None, None, True)]:
        got = getattr(rw.asarray(plain), name)(*arguments)
        assert_same(whole(got), getattr(plain, name)(*arguments))
    with pytest.raises(TypeError):
        getattr(rw.asarray(plain), name)(dtype=int)
