"""`ufunc.reduceat` against NumPy."""

from itertools import pairwise

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, assert_close, assert_same, distribute, layouts, random_array


def random_indices(rng, extent, most=12):
    indices = rng.integers(extent, size=rng.integers(most))
    return np.sort(indices) if rng.random() < 0.6 else indices


def anywhere(a, rng):
    return a if rng.random() < 0.4 else distribute(a, rng)


def test_a_repeated_index_gives_one_element():
    assert_same(np.add.reduceat(rw.asarray([3, 4, 5, 6]), [0, 2, 2]), np.array([7, 5, 11]))


def test_random_calls_match_numpy():
    rng = np.random.default_rng(1)
    for _ in range(100):
        shape = list(rng.choice([0, 1, 2, 3, 5, 20], rng.integers(1, 4)))
        axis = int(rng.integers(-len(shape), len(shape)))
        shape[axis] = rng.choice([1, 4, 30, 150])
        name, dtype = [("add", "i1"), ("multiply", "u8"), ("subtract", "f8"), ("fmax", "f4")][
            rng.integers(4)
        ]
        a, indices = random_array(rng, shape, dtype), random_indices(rng, shape[axis])
        x = a if rng.random() < 0.1 else distribute(a, rng)
        if rng.random() < 0.3:
            x = np.positive(x)
        ours = anywhere(indices.astype(rng.choice(["i8", "u1"])), rng)
        result = getattr(rw, name).reduceat(x, ours, axis)
        assert_same(result, getattr(np, name).reduceat(a, indices, axis), (name, shape, indices))
        if isinstance(x, rw.Array):
            assert result.split == x.split
        elif isinstance(ours, rw.Array):
            assert result.split == axis % a.ndim


@pytest.mark.parametrize("shape", [(90_000,), (30_000, 3), (3_000, 20)])
def test_each_segment_has_the_bits_of_its_reduction(shape):
    rng = np.random.default_rng(2)
    a, n = random_array(rng, shape, "f4"), shape[0]
    edges = np.array([*np.cumsum(np.arange(1, 56)), n // 3 + 1000, n - 40, n - 3, n])
    expected = np.array([rw.add.reduce(a[i:j]) for i, j in pairwise(edges)])
    for x in layouts(a):
        assert_same(np.add.reduceat(x, anywhere(edges[:-1], rng)), expected)
    assert_same(np.add.reduceat(rw.asarray(a) * 1, edges[:-1]), expected)
    assert_same(np.add.reduceat(rw.asarray(a.T, split=-1), edges[:-1], -1), expected.T)


@pytest.mark.parametrize("ufunc", [np.add, np.subtract])
def test_many_short_and_overlapping_long_segments(ufunc):
    rng = np.random.default_rng(3)
    a = random_array(rng, 50_000, "i4")
    for indices in (np.flatnonzero(rng.random(a.size) < 0.2), np.array([5, 49_000] * 3 + [0])):
        for x in layouts(a):
            assert_same(ufunc.reduceat(x, anywhere(indices, rng)), ufunc.reduceat(a, indices))


def test_only_partial_results_travel():
    x = rw.ones(200_000)
    before = rw.world.stats()["bytes_sent"]
    result = np.add.reduceat(x, [0, 70_001])
    assert rw.world.stats()["bytes_sent"] - before < 2000
    assert_same(result, np.array([70_001.0, 129_999.0]))


def test_dtypes_and_out_are_numpys():
    rng = np.random.default_rng(4)
    for dtype in NUMBERS:
        a = rng.integers(9, size=11).astype(dtype)
        for choice in (None, "c8"):
            expected = np.add.reduceat(a, [0, 4, 9], dtype=choice)
            assert_same(np.add.reduceat(distribute(a, rng), [0, 4, 9], dtype=choice), expected)
    a = rng.standard_normal(11)
    for out in (np.zeros(2, "f4"), distribute(np.zeros(2, "f4"), rng)):
        assert np.add.reduceat(rw.asarray(a), [0, 4], out=out) is out
        assert_close(out, np.add.reduceat(a, [0, 4]).astype("f4"))
    x = rw.arange(4)
    np.add.reduceat(x, [0, 2, 1, 3], out=x)
    assert_same(x, np.array([1, 2, 3, 3]))
    assert np.add.reduceat(rw.asarray(np.array([2048, 1, 1], "f2")), [0])[0] == 2050


def test_dtypes_that_numpy_computes_on():
    rng = np.random.default_rng(5)
    numbers, indices = rng.integers(100, size=200), [0, 3, 150, 7, 190]
    for ufunc, dtype in ((np.add, "m8[s]"), (np.minimum, "M8[D]"), (np.subtract, np.longdouble)):
        a = numbers.astype(dtype)
        assert_same(ufunc.reduceat(distribute(a, rng), indices), ufunc.reduceat(a, indices))
    expected = np.add.reduceat(numbers, indices, dtype=np.longdouble)
    assert_same(np.add.reduceat(rw.asarray(numbers), indices, dtype=np.longdouble), expected)


def test_failures_reach_every_rank():
    for x in layouts(np.array([2, 1, 1, 1, -1, 1, 1, 1])):
        with pytest.raises(ValueError, match="negative"):
            np.power.reduceat(x, [0, 6])
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="reduceat"):
        np.add.reduceat(rw.full(2, 1e308), [0])


@pytest.mark.parametrize(
    ("ufunc", "indices", "keywords", "error"),
    [
        (np.add, [0, -1], {}, IndexError),
        (np.add, [0, 1, 6], {}, IndexError),
        (np.add, [[0]], {}, ValueError),
        (np.add, 0, {}, ValueError),
        (np.add, np.array([0.0]), {}, TypeError),
        (np.add, [0], {"axis": 2}, np.exceptions.AxisError),
        (np.add, [0], {"axis": None}, ValueError),
        (np.add, [0], {"out": np.zeros((1, 3))}, ValueError),
        (np.negative, [0], {}, ValueError),
    ],
)
def test_errors_are_numpys(ufunc, indices, keywords, error):
    for a in (np.zeros((6, 2)), rw.zeros((6, 2)), rw.zeros((6, 2), split=1)):
        with pytest.raises(error):
            ufunc.reduceat(a, indices, **keywords)


@pytest.mark.parametrize("dtype", ["f8", "m8[s]"])
def test_the_array_and_the_indices_may_be_given_by_name(dtype):
    a = np.arange(6).astype(dtype)
    x = rw.asarray(a)
    assert_same(np.add.reduceat(x, indices=[0, 2]), np.add.reduceat(a, [0, 2]))
    assert_same(np.add.reduceat(array=x, indices=[1], axis=0), np.add.reduceat(a, [1]))
    assert_same(np.add.reduce(array=x), a.sum())
    assert_same(np.add.accumulate(array=x), a.cumsum())


def test_strings_are_folded_as_the_numbers_that_dtype_asks_for():
    x = rw.asarray(["1", "22", "3"])
    assert_same(np.maximum.reduce(x, dtype="f8"), np.float64(22))
    assert_same(np.maximum.reduceat(x, [0, 2], dtype="i4"), np.array([22, 3], "i4"))
