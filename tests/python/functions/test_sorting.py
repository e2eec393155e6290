"""Sorting against NumPy's stable sort, bit for bit; and its balance, memory and messages."""

import numpy as np
import pytest

import rankwise as rw
from parity import check
from samples import SOME, awkward_array
from support import NUMBERS, NUMPY, assert_same, distribute, layouts, random_array, several_ranks

ORDERED = [*NUMBERS, *map(np.dtype, ("M8[s]", "m8[ms]", "S3", "S11", "U1", "U5"))]


def assert_sorts(x, a, axis=-1):
    values = np.sort(x, axis)
    assert values.gather().tobytes() == np.sort(a, axis, kind="stable").tobytes()
    assert (values.dtype, values.shape) == (a.dtype, np.sort(a, axis).shape)
    assert_same(np.argsort(x, axis), np.argsort(a, axis, kind="stable"))


@pytest.mark.parametrize("dtype", ORDERED, ids=str)
def test_vectors_of_every_dtype(dtype):
    rng = np.random.default_rng(dtype.num)
    for length in (0, 45, 700):
        a = awkward_array(rng, length, dtype)
        assert_sorts(distribute(a, rng), a)
    if dtype in NUMBERS:
        a = random_array(rng, 900, dtype)
        assert_sorts(distribute(a, rng)[::-2], a[::-2])


def test_every_axis_and_split():
    rng = np.random.default_rng(0)
    for k, shape in enumerate([(23, 2), (9, 15), (3, 8, 4), (2, 1, 11), (4, 0), (1, 1)]):
        a = awkward_array(rng, shape, ["f8", "i2", "c8", "U2", "f4"][k % 5])
        for split in range(a.ndim):
            x = distribute(a, rng, split=split)
            for axis in (*range(a.ndim), None):
                assert_sorts(x, a, axis)
            assert_sorts(x.T, a.T, 0)
            assert np.sort(x, 0).split == np.argsort(x, -1).split == split


def large_arrays():
    rng, n = np.random.default_rng(1), 70_000
    yield rng.normal(size=n)
    yield np.r_[rng.integers(1000, size=n), 2**62]
    yield rng.normal(size=n).round(1).astype("f4")
    yield np.r_[np.zeros(n, "u1"), 1]
    yield rng.integers(3, size=n) + 1j * rng.integers(99, size=n)


@pytest.mark.parametrize("a", list(large_arrays()), ids=lambda a: str(a.dtype))
def test_blocks_beyond_the_cache(a):
    order = np.argsort(a, kind="stable")
    x = distribute(a, counts=[0] * (rw.world.size - 1) + [len(a)])
    assert np.sort(x).gather().tobytes() == a[order].tobytes()
    assert_same(distribute(a).argsort(), order)


def test_a_sort_in_place_writes_through_views_and_keeps_the_blocks():
    a = np.random.default_rng(2).normal(size=(12, 5))
    expected = a.copy()
    expected[::-2].sort(axis=0)
    for x in layouts(a):
        counts, pending = x.counts, x * 2
        assert x[::-2].sort(axis=0) is None
        assert_same(x, expected)
        assert_same(pending, a * 2)
        assert x.counts == counts


def test_the_result_is_balanced_and_little_else_is_held_or_sent():
    ctx, block = rw.Context(), 20_000
    x = rw.random.default_rng(0, ctx=ctx).integers(2**62, size=block * ctx.size)
    rising = np.arange(block) + block * ctx.rank
    for keys, moved in [
        (x.local, block),
        (0, 0),
        (rising, 0),
        (-rising, block),
        (rising % 2, block),
    ]:
        x.local[:] = keys
        before = ctx.stats()["bytes_sent"]
        assert np.sort(x).counts == x.counts
        assert ctx.stats()["bytes_peak"] <= 4.1 * 8 * block
        assert ctx.stats()["bytes_sent"] - before <= 8 * moved + 2000 * (ctx.size - 1)


def test_a_vector_on_one_rank_is_spread_out():
    x = rw.asarray(np.ones((2, 70)))[1]
    assert np.sort(x).counts == np.argsort(x).counts == rw.zeros(70).counts


def test_a_vector_of_records_sorts_by_its_fields():
    people = np.array([(3, 1.5), (1, 2.5), (3, 0.5), (2, 1.5)], [("age", "i2"), ("height", "f8")])
    for order in (None, "height", ["height", "age"]):
        check(lambda a, k=order: (np.sort(a, order=k), a.argsort(order=k), a.sort(order=k)), people)
    check(lambda a: np.sort(a, order="weight"), people, fails=True)


def test_the_partition_methods():
    check(lambda a: (a.argpartition(1), a.partition(1)), [3, 1, 2])


def test_partitions():
    a = np.random.default_rng(3).permutation(30).reshape(3, 10)
    x = distribute(a)
    assert_same(np.partition(x, 4)[:, 4], np.partition(a, 4)[:, 4])
    assert_same(np.argpartition(x, [-1, 2], None)[2], np.argpartition(a, 2, None)[2])
    with pytest.raises(ValueError, match="kth"):
        np.partition(x, 10)


def test_lexsort():
    rng = np.random.default_rng(4)
    keys = rng.integers(3, size=(3, 50))
    assert_same(np.lexsort(distribute(keys)), np.lexsort(keys))
    mixed = (keys[0] / 2, keys[1].astype("U1"), keys[2])
    given = (distribute(mixed[0], rng), distribute(mixed[1], rng), mixed[2])
    assert_same(np.lexsort(given), np.lexsort(mixed))


def test_bad_arguments():
    x = rw.zeros((4, 3))
    for call, error in [
        (lambda: np.sort(x, 2), np.exceptions.AxisError),
        (lambda: x.argsort(1.0), TypeError),
        (lambda: x.sort(None), TypeError),
        (lambda: np.sort(x, kind="bogus"), ValueError),
        (lambda: np.sort(x, order="name"), ValueError),
        (lambda: np.broadcast_to(x, (2, 4, 3)).sort(), ValueError),
    ]:
        with pytest.raises(error):
            call()


def test_dtypes_that_the_library_cannot_order_fall_back():
    numbers = np.array([[5, 1], [2, 9], [3, 0]], "u1")
    check(np.sort, numbers.view("V1"))
    check(lambda a: np.argsort(a, 0, order="age"), numbers.view([("age", "u1")]))
    for function in (
        np.unique,
        np.median,
        lambda a: np.isin(a, a[0]),
        lambda a: np.setdiff1d(a, 1),
    ):
        check(function, numbers.astype(np.longdouble))


@several_ranks
def test_ranks_that_sort_along_different_axes_get_an_error():
    with rw.Context() as ctx, pytest.raises(rw.CollectiveError, match="sort"):
        np.sort(rw.zeros((9, 9), ctx=ctx), axis=rw.world.rank % 2)
        rw.sync(ctx)


@pytest.mark.parametrize("dtype", SOME[:-1], ids=str)
def test_descending_sorts_are_stable_and_keep_nan_last(dtype):
    a = awkward_array(np.random.default_rng(5), 40, dtype)
    if NUMPY >= "2.5.0":
        order = np.argsort(a, stable=True, descending=True)
    else:  # NumPy lacks the keyword
        key = -a if dtype.kind in "fc" else ~(a.view("i8") if dtype.kind == "M" else a)
        order = np.argsort(key, stable=True)
    x = rw.asarray(a)
    assert_same(x.argsort(descending=True), order)
    x.sort(descending=True)
    assert_same(x, a[order])
