"""Making arrays: NumPy's values and dtypes, block by block."""

import numpy as np
import pytest

import rankwise as rw
from support import NUMBERS, assert_same, random_array

RANK, SIZE = rw.world.rank, rw.world.size


def test_asarray_copies_each_ranks_block_on_any_axis():
    rng = np.random.default_rng(0)
    for dtype in NUMBERS:
        a = random_array(rng, (3, 5, 2), dtype)
        for split in (0, 1, -1):
            x = rw.asarray(a, split=split)
            assert x.split == split % 3
            assert max(x.counts) - min(x.counts) <= 1
            assert not np.shares_memory(x.local, a)
            assert_same(x, a)


def test_asarray_takes_lists_other_byte_orders_and_a_dtype():
    assert_same(rw.asarray([[1, 2], [3, 4]], "f4"), np.array([[1, 2], [3, 4]], "f4"))
    assert_same(rw.asarray(np.array([1, 256], ">i4")), np.array([1, 256], ">i4"))
    assert_same(rw.asarray(np.array([1.5, 2.5]), "i1"), np.array([1, 2], "i1"))
    assert_same(rw.asarray([]), np.array([]))
    with pytest.raises(OverflowError):
        rw.asarray([300], "i1")


def test_asarray_returns_an_array_itself_unless_asked_for_a_change():
    x = rw.ones((4, 3), split=1)
    assert rw.asarray(x) is rw.asarray(x, float, split=-1) is x
    assert rw.asarray(x, split=0).split == 0
    assert rw.asarray(x, int).dtype == int


def test_an_array_without_axes_is_numpys():
    for result in (rw.asarray(1.0), rw.ones(()), rw.full((), 1.0)):
        assert type(result) is np.ndarray
        assert_same(result, np.ones(()))


def test_from_local_joins_uneven_blocks_in_rank_order():
    blocks = [np.full((2, rank % 3), rank) for rank in range(SIZE)]
    x = rw.from_local(blocks[RANK], split=1)
    assert x.counts == tuple(rank % 3 for rank in range(SIZE))
    assert_same(x, np.concatenate(blocks, axis=1))


def test_from_local_shares_memory_only_without_copy():
    block = np.zeros(6)[::2]
    copied, shared = rw.from_local(block), rw.from_local(block, copy=False)
    shared += 1
    assert_same(block, np.ones(3))
    del block
    assert_same(shared, np.ones(3 * SIZE))
    assert_same(copied, np.zeros(3 * SIZE))


def test_a_bad_block_on_one_rank_raises_on_every_rank():
    cases = [
        ([[1.0], [2.0, 3.0]], True, ValueError),
        (np.array([None]), True, TypeError),
        (np.ma.array([1.0], mask=[True]), True, TypeError),
        ([1.0], False, ValueError),
    ]
    for bad, copy, error in cases:
        with pytest.raises(error):
            rw.from_local(bad if RANK == SIZE - 1 else np.zeros(2), copy)
    assert rw.from_local([1]).sum() == SIZE


def test_filled_arrays_have_numpys_values():
    for dtype in [*NUMBERS, None, "U", "S3", "m8[s]", np.longdouble]:
        assert_same(rw.zeros((2, 5), dtype, split=1), np.zeros((2, 5), dtype))
        assert_same(rw.ones(5, dtype), np.ones(5, dtype))
        assert rw.empty([0, 3], dtype).dtype == np.empty(0, dtype).dtype
    for value in (7, 2.5, True, 1j, "text", np.float16(3), [1, 2, 3], np.arange(4)[:, None]):
        assert_same(rw.full((4, 3), value), np.full((4, 3), value))
    assert_same(rw.full(3, 2.9, "i2"), np.full(3, 2.9, "i2"))
    assert_same(rw.full((2, 3), rw.arange(3)), np.full((2, 3), np.arange(3)))


def test_bad_shapes_and_axes_are_refused():
    for shape, error in ((-1, ValueError), (2.5, TypeError), (None, TypeError)):
        with pytest.raises(error):
            rw.zeros(shape)
    with pytest.raises(ValueError, match="at most 32"):
        rw.zeros((1,) * 33)
    for split in (2, -3, -32768):
        with pytest.raises(np.exceptions.AxisError):
            rw.zeros((2, 2), split=split)
    with pytest.raises(TypeError, match="ctx"):
        rw.zeros(2, ctx="world")


def test_arange_has_numpys_bits():
    ranges = [(0,), (1,), (2,), (11,), (-4,), (3, 40, 7), (9, -9, -2), (5, 2), (6.0,), (-0.0, 4)]
    ranges += [(0.1, 9.7, 0.3), (1, 1.3, 0.1), (1e16, 1e16 + 40, 3.0), (0, 1e-300, 1e300)]
    ranges += [(np.int8(9),), (np.float32(0.1), 5), (2**63 - 9, 2**63 - 1, 3), (0, 9 + 9j, 1 + 2j)]
    for args in ranges:
        assert_same(rw.arange(*args), np.arange(*args), args)
    for dtype in [*NUMBERS[1:], np.longdouble]:
        for args in ((300,), (0.5, 90, 1.7), (100, 3, -7), (0, 5, 0.5)):
            assert_same(rw.arange(*args, dtype=dtype), np.arange(*args, dtype=dtype), (args, dtype))
    assert_same(rw.arange(stop=5, step=2), np.arange(stop=5, step=2))


def test_arange_counts_dates_and_durations():
    day = np.datetime64("2024-02-27")
    cases = [
        (("2023-11", "2024-03"), "M8[D]"),
        (("2023-11", "2024-03"), "M8"),
        ((day, day + 2, np.timedelta64(5, "h")), None),
        ((day, 6), None),
        ((np.timedelta64(7, "s"),), None),
        ((10, 0, -3), "m8[ms]"),
    ]
    for args, dtype in cases:
        assert_same(rw.arange(*args, dtype=dtype), np.arange(*args, dtype=dtype), args)


def test_arange_refuses_what_numpy_does():
    cases = [((0, 5, 0), ZeroDivisionError), ((0, np.nan), ValueError), ((np.inf,), ValueError)]
    for args, error in [*cases, ((0, 5, 1, bool), TypeError), ((), TypeError)]:
        for module in (np, rw):
            with pytest.raises(error):
                module.arange(*args)


def test_linspace_has_numpys_bits():
    ends = [(0, 1), (-3.3, 7.1), (2, 2), (0, 5e-324), (1j, 3), (np.float32(0.1), 9), ([0, 1], 7)]
    for start, stop in ends:
        for count, endpoint in ((0, True), (1, True), (1, False), (23, True), (23, False)):
            args = (start, stop, count, endpoint)
            ours, theirs = rw.linspace(*args, retstep=True), np.linspace(*args, retstep=True)
            assert_same(ours[0], theirs[0], args)
            assert_same(ours[1], theirs[1], args)
    assert_same(rw.linspace(-5, 5, 8, dtype="i2"), np.linspace(-5, 5, 8, dtype="i2"))
    columns = rw.linspace([0, 1], [[3], [4], [5]], 6, axis=-1, split=1)
    assert columns.split == 1
    assert_same(columns, np.linspace([0, 1], [[3], [4], [5]], 6, axis=-1))
    with pytest.raises(ValueError, match="-1"):
        rw.linspace(0, 1, -1)


def test_fromfunction_passes_global_indices():
    def cell(i, j, scale):
        i *= scale
        return i - j

    for split in (0, 1):
        x = rw.fromfunction(cell, (4, 5), dtype="i2", split=split, scale=10)
        assert x.split == split
        assert_same(x, np.fromfunction(cell, (4, 5), dtype="i2", scale=10))


def test_save_adds_the_suffix_and_takes_paths(shared_tmp):
    rw.save(shared_tmp / "plain", rw.arange(5))
    assert_same(rw.load(shared_tmp / "plain.npy"), np.arange(5))
    assert_same(np.load(shared_tmp / "plain.npy"), np.arange(5))


def test_arrays_stay_in_the_context_that_made_them():
    ctx = rw.Context(threads=2)
    assert (ctx.rank, ctx.size, ctx.threads, ctx.isa) == (RANK, SIZE, 2, rw.world.isa)
    made = [rw.zeros(3, ctx=ctx), rw.arange(3.0, ctx=ctx), rw.linspace(0, 1, 3, ctx=ctx)]
    made += [rw.from_local([1], ctx=ctx), rw.fromfunction(np.sin, (3,), ctx=ctx)]
    assert all((x + 1).ctx is ctx for x in made)
    assert ctx.stats()["agreements"] > 0 or SIZE == 1
    with pytest.raises(ValueError, match="different contexts"):
        made[0] + rw.zeros(3)
