"""What a rank holds during calls that move every element, and their results at such sizes."""

import tracemalloc

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as drop_in
from support import assert_same, distribute, layouts, several_ranks, whole

SHARE = 2**18


def in_place(shuffle, x):
    shuffle(x)
    return ()


def spread(rng, count):
    return rng.random(count)


def few(rng, count):
    return rng.integers(100, size=count)


def rounded(rng, count):
    """With -0.0, which a sort must carry beside its key."""
    return np.round(rng.normal(0, 9, count))


def rising(rng, count):
    return np.linspace(0, 1, count)


def crowded(rng, count):
    """All fall in one block of a table."""
    return rng.random(count) / 100


def bins(rng, count):
    return rng.integers(max(count, 300_000), size=count)


def chances(rng, count):
    """Their running sums are exact, in NumPy's order and in ours."""
    possible = 2 ** (count.bit_length() - 1)
    return (rng.permutation(count) < possible) / possible


def weighted_choice(p):
    return rw.random.default_rng(0, ctx=getattr(p, "ctx", None)).choice(len(p), len(p), p=p)


def with_inverse(x):
    if isinstance(x, np.ndarray):  # only with indices is its sort stable, and its zero the first
        return np.unique(x, return_index=True, return_inverse=True)[::2]
    return np.unique(x, return_inverse=True)


# Each has the makers of its arguments, and how many of those count as the input.
CALLS = {
    "unique": (with_inverse, [spread], 1),
    "unique_few": (with_inverse, [few], 1),
    "unique_zeros": (with_inverse, [rounded], 1),
    "interp": (np.interp, [spread, rising, spread], 1),
    "interp_crowded": (np.interp, [crowded, rising, spread], 1),
    "searchsorted": (np.searchsorted, [rising, spread], 1),
    "weighted_choice": (weighted_choice, [chances], 1),
    "isin": (np.isin, [bins, bins], 1),
    "isin_zeros": (np.isin, [rounded, rounded], 2),
    "lexsort": (lambda *keys: np.lexsort(keys), [spread, few], 2),
    "bincount": (np.bincount, [bins], 1),
    "bincount_weights": (np.bincount, [bins, spread], 1),
    "shuffle": (lambda x: in_place(rw.random.default_rng(0).shuffle, x), [spread], 1),
    "numpys_shuffle": (lambda x: in_place(drop_in.random.default_rng(0).shuffle, x), [spread], 1),
}


def measure(ctx, call, *arguments):
    """The result, and the most bytes beside it: the library's, and NumPy's on top of those."""
    before = ctx.stats()["bytes_live"]
    tracemalloc.start()
    try:
        result = call(*arguments)
        results = result if isinstance(result, tuple) else [result]
        kept = sum(x.local.nbytes for x in results)
        rw.sync(ctx=ctx)
        traced = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return result, ctx.stats()["bytes_peak"] - before - kept + traced


@pytest.mark.parametrize(("call", "makers", "inputs"), CALLS.values(), ids=CALLS)
def test_a_rank_holds_at_most_four_shares_beside_the_results(call, makers, inputs):
    ctx, rng = rw.Context(threads=1), np.random.default_rng(0)
    arrays = [make(rng, SHARE * ctx.size) for make in makers]
    result, extra = measure(ctx, call, *(rw.asarray(a, ctx=ctx) for a in arrays))
    assert extra <= 4 * inputs * SHARE * 8
    assert_same(result, call(*arrays))


def test_calls_in_pieces_take_any_layout(monkeypatch):
    monkeypatch.setattr("rankwise._functions.pieces._SMALLEST_PIECE", 1000)
    rng, count = np.random.default_rng(1), 20_001
    for call, makers, _ in CALLS.values():
        arrays = [make(rng, count) for make in makers]
        split = [distribute(a, rng) for a in arrays]
        assert_same(call(*split), call(*arrays))
        assert_same(split[0], arrays[0])
    a, table = rng.random((3, 11_000)).round(4), np.linspace(0, 1, 10_001).round(4)
    for x in (*layouts(a), distribute(a.T).T, distribute(a).copy("F")):
        for call in (
            lambda x, t: np.interp(x, t, t * 1j),
            lambda x, t: np.isin(x, t[::2]),
            lambda x, t: np.searchsorted(t, x),
        ):
            result = call(x, distribute(table, rng))
            assert_same(result, call(a, table))
            assert result.flags.c_contiguous


def test_a_long_result_of_bincount_is_split():
    x = rw.asarray([3, 2**18 - 1, 3])
    assert isinstance(np.bincount(x), np.ndarray)
    for counts in (np.bincount(x + 1, minlength=5), np.bincount(x, minlength=2**18 + 1)):
        assert counts.shape == (2**18 + 1,)
        assert max(counts.counts) <= 2**18 // rw.world.size + 1
        assert counts.sum() == 3


@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_a_large_permutation_is_numpys(make):
    ours, theirs = (getattr(module.random, make)(2) for module in (drop_in, np))
    assert_same(ours.permutation(70_001), theirs.permutation(70_001))
    a = np.arange(80_002).reshape(-1, 2)
    for x in layouts(a):
        assert_same(ours.permutation(x), theirs.permutation(a))
    assert ours.random() == theirs.random()


@pytest.mark.parametrize("make", ["default_rng", "RandomState"])
def test_a_sample_of_a_large_range_is_numpys(make, gather_limit):
    gather_limit(0)
    ours, theirs = (getattr(module.random, make)(2) for module in (drop_in, np))
    # A Generator changes its method at a 50th of the range, or without `shuffle` at a 20th.
    for options in ({}, {"shuffle": False}) if make == "default_rng" else ({},):
        for size in (100_000, (3, 22_000), 5001, 5000, 2001, 2000, 1, 0):
            sample = ours.choice(100_000, size, False, **options)
            assert isinstance(sample, rw.Array) == (sample.size >= 2**16)
            assert_same(whole(sample), theirs.choice(100_000, size, False, **options), size)
    assert ours.random() == theirs.random()
    with pytest.raises(ValueError, match="larger sample"):
        ours.choice(100_000, 100_001, False)


@several_ranks
@pytest.mark.parametrize(
    "make",
    [
        lambda: drop_in.random.default_rng(0).permutation(2**20),
        lambda: drop_in.random.default_rng(0).choice(2**21, 2**20, replace=False),
        lambda: drop_in.random.RandomState(0).choice(2**21, 2**20, replace=False),
        lambda: drop_in.triu_indices(1500)[0],
        lambda: np.tril_indices_from(rw.empty((1500, 1500), bool))[1],
    ],
)
def test_no_rank_makes_a_large_result_whole(make):
    tracemalloc.start()
    result = make()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(result, rw.Array)
    assert peak < result.nbytes / 2


@pytest.mark.parametrize("name", ["triu_indices", "tril_indices"])
def test_triangles_have_numpys_indices(name):
    shapes = [(400, None), (300, 700), (700, 300), (70_000, 2), (2, 70_000), (5, 4), (0, 9)]
    for (n, m), k in ((shape, k) for shape in shapes for k in (0, 3, -20, 10**6, -(10**6))):
        expected = getattr(np, name)(n, k, m)
        actual = getattr(drop_in, name)(n, k, m)
        assert isinstance(actual[0], rw.Array) == (len(expected[0]) >= 2**16)
        assert_same(tuple(map(whole, actual)), expected, (n, m, k))
