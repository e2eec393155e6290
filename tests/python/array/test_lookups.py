"""A lookup in a replicated table is left pending, and its indices are checked at the call."""

import numpy as np
import pytest

import rankwise as rw
import support
from support import assert_same

SIZE, CELLS = 60_000, 100
TABLE = np.sin(np.arange(CELLS + 1.0))


def positions(ctx):
    plain = np.random.default_rng(0).uniform(0, CELLS, SIZE * ctx.size)
    x = rw.asarray(plain, ctx=ctx).copy()
    rw.sync(ctx)
    return plain, x


def counts(ctx, action):
    before = ctx.stats()
    result = action()
    result.local if isinstance(result, rw.Array) else None
    after = ctx.stats()
    passes, agreements = (after[name] - before[name] for name in ("passes", "agreements"))
    return result, passes, agreements, after["bytes_peak"] - before["bytes_live"]


def interpolate(take, x):
    cell = np.floor(x).astype(int)
    return take(TABLE, cell) + (x - cell) * take(TABLE, cell + 1)


def test_interpolation_stores_only_its_result_and_reads_the_indices_once_more():
    ctx = support.context("1", threads=2)
    plain, x = positions(ctx)
    got, passes, agreements, added = counts(ctx, lambda: interpolate(rw.take, x))
    assert_same(got.gather(), interpolate(np.take, plain))
    assert passes == 4  # the check, two copies of the table, and the work
    assert agreements <= 2
    assert added < 1.3 * 8 * SIZE


@pytest.mark.parametrize("mode", ["clip", "wrap"])
def test_a_lookup_that_cannot_fail_makes_no_global_call(mode):
    ctx = support.context("1")
    plain, x = positions(ctx)
    got, _, agreements, _ = counts(
        ctx, lambda: rw.take(TABLE, (5 * x).astype(int) - 200, mode=mode)
    )
    assert_same(got.gather(), np.take(TABLE, (5 * plain).astype(int) - 200, mode=mode))
    assert agreements == 0


INDICES = [
    lambda k: k + 2,
    lambda k: -3 - k,
    lambda k: k - 202 + k,
    lambda k: np.minimum(k + 50, CELLS + 1),
    lambda k: np.clip(k * 3, 0, CELLS + 1),
    lambda k: k * 7 % (CELLS + 2),
    lambda k: k * 7 & 127,
    lambda k: (k.astype("i1") + np.int8(100)) - np.int8(0),
    lambda k: k.astype("u1") - np.uint8(1),
    lambda k: np.where(k == 37, 2**40, k),
]


@pytest.mark.parametrize("fusion", ["0", "1"])
def test_an_index_out_of_bounds_is_numpys_error_at_the_call_and_loses_nothing(fusion):
    plain, x = positions(support.context(fusion))
    x += 0.0
    cell, cells = x.astype(int), plain.astype(int)
    first = rw.take(TABLE, cell)  # from here on the range of `cell` is known
    for index in INDICES:
        with pytest.raises(IndexError) as expected:
            TABLE[index(cells)]
        with pytest.raises(IndexError, match=str(expected.value)):
            rw.take(TABLE, index(cell))
    assert_same(first.gather(), TABLE[cells])
    assert_same(x.gather(), plain)


def test_a_write_to_checked_indices_is_checked_again():
    _, x = positions(support.context("1"))
    cell = x.astype(int)
    held = rw.take(TABLE, cell)
    for write in ("pending", "stored"):
        cell[-1] = 5
        if write == "stored":
            held = cell.local, rw.take(TABLE, cell)
        cell[-1] = CELLS + 1
        with pytest.raises(IndexError, match="index 101 is out of bounds"):
            rw.take(TABLE, cell)
    del held


def test_a_pending_lookup_reads_the_table_as_it_was():
    plain, x = positions(support.context("1"))
    table = TABLE.copy()
    got = rw.take(table, x.astype(int))
    table[:] = 0
    del table
    assert_same(got.gather(), TABLE[plain.astype(int)])


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
def test_rows_columns_and_pairs_of_indices_give_numpys_values_and_strides(dtype):
    from rankwise.numpy import array

    rng = np.random.default_rng(0)
    plain = support.random_array(rng, (5, 3, 4), dtype)
    table = array(plain)
    i, j = rng.integers(-3, 3, (2, 90, 120))
    keys = [
        lambda i, j: i,
        lambda i, j: (i, j),
        lambda i, j: (i.T, j.T.astype("i1"), 2),
        lambda i, j: (i, slice(None), j[:, :1]),
        lambda i, j: (slice(None, None, -2), i, np.arange(120) % 4),
        lambda i, j: (1, ..., j.T),
    ]
    for key in keys:
        got, expected = table[key(+rw.asarray(i), rw.asarray(j))], plain[key(i, j)]
        assert_same(got.gather(), expected)
        assert got.strides == expected.strides


def test_weights_may_be_a_column_of_a_split_or_a_replicated_array():
    plain, x = positions(rw.world)
    rows = np.arange(3.0 * len(plain)).reshape(-1, 3)
    for weights in (rows, rw.asarray(rows)):
        for column in (np.s_[:, 1], np.s_[::-1, 2]):
            expected = np.bincount(plain.astype(int), rows[column])
            assert_same(np.bincount(x.astype(int), weights[column]), expected)


@pytest.mark.parametrize(("minlength", "most"), [(CELLS, 3), (0, 4), (7, 5)])
def test_bincount_takes_few_agreements(minlength, most):
    ctx = support.context("1")
    plain, x = positions(ctx)
    got, _, agreements, _ = counts(ctx, lambda: np.bincount(x.astype(int), minlength=minlength))
    assert_same(got, np.bincount(plain.astype(int)))
    assert agreements <= most
    with pytest.raises(ValueError, match="must be from 0"):
        np.bincount(x.astype(int) - 1, minlength=minlength)
