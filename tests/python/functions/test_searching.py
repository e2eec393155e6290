"""searchsorted, digitize, interp and isin, with each operand split or replicated."""

import numpy as np
import pytest

import rankwise as rw
from samples import SOME, awkward_array
from support import assert_same, distribute, random_array


def mixes(rng, table, keys):
    yield distribute(table, rng), distribute(keys, rng)
    yield distribute(table, rng), keys
    yield table, distribute(keys, rng)


@pytest.mark.parametrize("dtype", SOME, ids=str)
def test_searchsorted_of_every_kind(dtype):
    rng = np.random.default_rng(dtype.num)
    table, keys = np.sort(awkward_array(rng, 50, dtype)), awkward_array(rng, (4, 9), dtype)
    for a, v in mixes(rng, table, keys):
        for side in ("left", "right"):
            assert_same(np.searchsorted(a, v, side), np.searchsorted(table, keys, side))


def test_searchsorted_at_any_size_and_between_dtypes():
    rng = np.random.default_rng(0)
    for rows, count in [(0, 5), (5, 0), (1, 1), (3, 500), (9000, 2), (9000, 9000)]:
        table = np.sort(rng.integers(-500, 500, rows, "i2"))
        keys = (rng.integers(-1100, 1100, count) / 2).astype("f4")
        for a, v in mixes(rng, table, keys):
            assert_same(np.searchsorted(a, v, "right"), np.searchsorted(table, keys, "right"))
    for table, key in [
        (np.arange(100, dtype="i1"), 300),
        (np.array([0.1, 0.2], "f4"), 0.1),
        (np.arange(9).astype("M8[D]"), np.datetime64("1970-01-03T01")),
        (np.array(["a", "ab", "b"]), "abc"),
    ]:
        for side in ("left", "right"):
            assert_same(distribute(table).searchsorted(key, side), table.searchsorted(key, side))


def test_the_places_lie_as_the_keys_do():
    keys = distribute(np.zeros((3, 8)), np.random.default_rng(1), split=1)
    places = np.searchsorted(rw.arange(100), keys)
    assert (places.split, places.counts, places.offsets) == (1, keys.counts, keys.offsets)
    assert isinstance(np.searchsorted(rw.arange(100), [1, 2]), np.ndarray)


def test_keys_that_all_fall_in_one_block_do_not_pile_up_there():
    ctx, block, dtype = rw.Context(), 4000, np.complex128
    table = rw.asarray(np.arange(2 * block * ctx.size).astype(dtype), ctx=ctx)
    keys = np.arange(block * ctx.size) % 97
    x = rw.asarray(keys.astype(dtype), ctx=ctx)
    places = np.searchsorted(table, x)
    assert ctx.stats()["bytes_peak"] <= 12.5 * x.local.nbytes
    assert_same(places, keys)


def test_searchsorted_with_a_sorter():
    rng = np.random.default_rng(2)
    table, keys = rng.normal(size=40), rng.normal(size=11)
    order = np.argsort(table)
    for a, sorter in mixes(rng, table, order):
        for v in (keys, distribute(keys)):
            assert_same(
                np.searchsorted(a, v, sorter=sorter), table.searchsorted(keys, sorter=order)
            )


def test_digitize():
    rng = np.random.default_rng(3)
    points = np.r_[rng.integers(-2, 12, 30), np.nan]
    for edges in ([0, 2.5, 3, 3, 10], [9, 9, 4, 1], [3, 3], [5], [], [1, 2, np.nan]):
        for bins, x in mixes(rng, np.array(edges), points):
            for right in (False, True):
                assert_same(np.digitize(x, bins, right), np.digitize(points, edges, right))


@pytest.mark.parametrize(
    ("dtype", "samples"), [("f8", 1), ("i2", 4), ("c16", 4), ("f8", 200), ("c8", 200)]
)
def test_interp(dtype, samples):
    rng = np.random.default_rng(samples)
    xp, fp = np.sort(rng.normal(size=samples)), random_array(rng, samples, dtype)
    points = np.r_[rng.normal(size=40) * 2, xp[0], xp[-1], xp[samples // 2], np.nan].reshape(4, 11)
    for options in ({}, {"left": -7, "right": 0.5}, {"period": -1.5}):
        expected = np.interp(points, xp, fp, **options)
        for table, x in mixes(rng, xp, points):
            values = distribute(fp, rng) if rng.random() < 0.5 else fp
            assert_same(np.interp(x, table, values, **options), expected, options)
    assert_same(np.interp(0.25, distribute(xp), fp), np.interp(0.25, xp, fp))


def test_interp_among_repeated_and_infinite_samples():
    xp = np.array([-np.inf, 0, 1, 1, 2, 3, 4, 5, 6, np.inf])
    fp = np.array([1, 1, 2, 5, np.inf, np.inf, 0, np.nan, 3, 4])
    points = np.r_[-np.inf, np.arange(-1, 8, 0.5), np.inf]
    for table, x in mixes(np.random.default_rng(4), xp, points):
        with np.errstate(all="raise"):
            assert_same(np.interp(x, table, fp), np.interp(points, xp, fp))


def test_isin():
    rng = np.random.default_rng(5)
    pairs = [(awkward_array(rng, 9, t), awkward_array(rng, (5, 6), t)) for t in ("f8", "c8", "U1")]
    pairs.append((np.array([2**62 + 1, -1, 3]), np.array([2**62, 2**64 - 1, 3], "u8")))
    pairs.append((np.array([], int), np.arange(3)))
    for among, elements in pairs:
        listed = among.tolist()
        expected = np.vectorize(lambda e, listed=listed: any(e == t for t in listed), [bool])
        for table, keys in mixes(rng, among, elements):
            assert_same(np.isin(keys, table), expected(elements))
            assert_same(np.isin(keys, table, invert=True), ~expected(elements))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.searchsorted(x, 1, side="middle"),
        lambda x: np.searchsorted(x.reshape(2, 2), 1),
        lambda x: np.searchsorted(x, 1, sorter=[0, 1]),
        lambda x: np.searchsorted(x, 9, sorter=[0, 1, 2, 4]),
        lambda x: np.searchsorted(x, 1, sorter=[0.0, 1, 2, 3]),
        lambda x: np.digitize(x, [1, 3, 2]),
        lambda x: np.digitize(x * 1j, [1, 2]),
        lambda x: np.digitize(x, [[1, 2]]),
        lambda x: np.interp(x, [], []),
        lambda x: np.interp(x, [1, 2], [1]),
        lambda x: np.interp(x * 1j, [1, 2], [1, 2]),
        lambda x: np.interp(x, [1, 2], [1, 2], left=1j),
        lambda x: np.interp(x, [1, 2], [1, 2], period=0),
    ],
)
def test_bad_arguments_raise_as_in_numpy(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call(np.arange(4))
    with pytest.raises(expected.type):
        call(rw.arange(4))
