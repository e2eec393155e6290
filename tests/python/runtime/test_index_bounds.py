"""A lookup makes no global call where the calls that made its indices keep them in range."""

import operator

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy
import support
from support import assert_same, distribute

pytestmark = pytest.mark.usefixtures("time_limit")

EDGES = np.linspace(0, 1, 7)


def updated(function, a, *args):
    function(a, *args)
    return a


def cells(x):
    return np.floor(x * 20 - 5).astype(int)


# Each takes an N x 3 array of values from 0 to 1, and gives indices from -12 to 11.
IN_RANGE = """
np.clip(cells(x), 0, 11)
np.clip(cells(x), 0, 10) + 1
cells(x).clip(-3, 2).astype(np.int32)
cells(x) % 12
(cells(x) + 1) % np.array([12, 5, 7])
np.maximum(np.minimum(cells(x), 11), 0)
cells(x) & 7
cells(x[:, 0]) % 3 * 4 + cells(x[:, 1]) % 4
cells(x) % 24 // 2
(cells(x) % 12)[1:] - (cells(x) % 12)[:-1]
(cells(x) % 12).copy().T
np.where(x > 0.5, cells(x) % 12, -1)
(x > 0.5) * 11
updated(operator.imod, cells(x), 12)
updated(lambda i: np.clip(i, 0, 11, out=i), cells(x))
x.argmin(axis=1)
x.argmax(axis=1, keepdims=True) * 5
np.argsort(x, axis=1)
np.searchsorted(EDGES, x) - 1
np.digitize(x, EDGES)
""".strip().splitlines()

# The last row alone leads out of range.
OUT_OF_RANGE = """
np.clip(cells(x), 0, 12)
np.clip(cells(x), 0, 11) + 1
np.minimum(-cells(x), 11)
(cells(x) + 1) % 13 + (x > 0.9) * 10
cells(x) % 12 * 2 + (x > 0.9) * 9
np.where(x > 0.9, 12, cells(x) % 12)
(cells(x) % 12 + (x > 0.9) * 127).astype(np.int8)
updated(operator.iadd, np.clip(cells(x), 0, 11), 1)
updated(operator.setitem, cells(x) % 12, (-1, 0), 12)
updated(operator.setitem, cells(x) % 12, x > 0.9, 12)
updated(operator.setitem, cells(x) % 12, np.s_[-1:], 12)
updated(operator.setitem, cells(x) % 12, [-1], 12)
updated(lambda i: operator.imod(i[:-1], 12), cells(x))
updated(lambda i: np.remainder(i, 12, out=i, where=x < 0.9), cells(x))
updated(lambda i: np.add.at(i, (-1, 0), 12), cells(x) % 12)
updated(lambda i: operator.setitem(i.reshape(3, -1), (-1, -1), 12), cells(x) % 12)
updated(lambda i: np.multiply(x, 20, out=i.view(float)), cells(x) % 12) * (x > 0.9)
""".strip().splitlines()


def points():
    a = np.random.default_rng(0).uniform(0.25, 0.5, (14, 3))
    a[-1] = 0.99, 0.86, 0.92
    return a


def global_calls(ctx):
    return ctx.stats()["agreements"] + ctx.stats()["collectives"]


@pytest.mark.parametrize("fusion", ["0", "all"])
@pytest.mark.parametrize("row", [1, 40])
def test_indices_that_must_be_in_range_take_no_global_call(row, fusion):
    ctx, a = support.context(fusion), points()
    table = np.arange(12.0 * row).reshape(12, row)
    uneven = [9, *[0] * (ctx.size - 2), 5] if ctx.size > 1 else None
    for counts in (None, uneven):
        x = distribute(a, split=0, counts=counts, ctx=ctx).copy()
        for idiom in IN_RANGE:
            index = eval(f"lambda x: {idiom}")
            before = global_calls(ctx)
            got = rw.take(table, index(x), axis=0)
            assert global_calls(ctx) == before or ctx.size == 1, idiom
            assert_same(got, table[index(a)], idiom)


@pytest.mark.parametrize("fusion", ["0", "all"])
@pytest.mark.parametrize("idiom", OUT_OF_RANGE)
def test_any_other_index_raises_on_every_rank_at_the_call(idiom, fusion):
    ctx, a, table = support.context(fusion), points(), np.arange(12.0)
    index = eval(f"lambda x: {idiom}")
    with pytest.raises(IndexError) as expected:
        table[index(a)]
    indices = index(distribute(a, split=0, ctx=ctx).copy())
    with pytest.raises(IndexError, match=str(expected.value)):
        rw.take(table, indices)
    assert_same(indices, index(a))


STEPS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_]
STEPS += [np.minimum, np.maximum, lambda a, b: np.where(a > b, a, b)]
NUMBERS = [-7, -1, 0, 1, 2, 5, 12, 100, 127]
DTYPES = ["i1", "u1", "i4", "i8", "u8"]


@np.errstate(all="ignore")
def test_random_arithmetic_on_indices_raises_as_numpy_does():
    ctx, rng, table = support.context("all"), np.random.default_rng(0), np.arange(12.0)
    start = np.zeros(4 * ctx.size, int)
    local = 0
    for _ in range(150):
        start[-4:] = rng.integers(-300, 300, 4)
        theirs, ours = [start % 12], [distribute(start, split=0, ctx=ctx) % 12]
        for _ in range(3):
            step, dtype = rng.choice(STEPS), rng.choice(DTYPES)
            first, second = rng.integers(len(ours), size=2)
            number = np.int8(rng.choice(NUMBERS)) if rng.random() < 0.6 else None
            for made in (theirs, ours):
                other = made[second].astype(np.int16) if number is None else number
                made.append(step(made[first].astype(int), other).astype(dtype))
        index = theirs[-1].astype(int)
        before = global_calls(ctx)
        if np.all((index >= -12) & (index < 12)):
            got = rw.take(table, ours[-1].astype(int))
            local += global_calls(ctx) == before
            assert_same(got, table[index])
        else:
            with pytest.raises(IndexError):
                rw.take(table, ours[-1].astype(int))
    assert local > 20 or ctx.size == 1


def test_a_step_of_particles_that_clips_its_cells_makes_no_global_call():
    def step(xp, x, field):
        cell = xp.clip(x.astype(int), 0, len(field) - 2)
        return x + 0.1 * (field[cell] + (x - cell) * (field[cell + 1] - field[cell]))

    a, field = np.random.default_rng(0).uniform(0, 99, 1 << 16), np.sin(np.arange(100.0))
    x, table = rw.asarray(a), rankwise.numpy.array(field)
    before = global_calls(rw.world)
    for _ in range(3):
        a, x = step(np, a, field), step(rankwise.numpy, x, table)
    assert global_calls(rw.world) == before or rw.world.size == 1
    assert_same(x, a)


@pytest.mark.parametrize("row", [1, 40])
def test_a_bad_index_written_to_one_block_reaches_the_others_at_their_next_global_call(row):
    ctx, table = support.context("all"), np.arange(12.0 * row).reshape(12, row)
    index = rw.arange(4 * ctx.size, ctx=ctx) % 12
    writes = ctx.rank == ctx.size - 1
    if writes:
        index.local[-1] = 12
        with pytest.raises(IndexError, match="index 12 is out of bounds"):
            rw.take(table, index, axis=0)
    else:
        rw.take(table, index, axis=0)
    if ctx.size > 1:
        with pytest.raises(IndexError, match="index 12 is out of bounds"):
            index.sum()
    assert index.local.max() == 12 or not writes


@pytest.mark.parametrize("side", [5, 200])
def test_a_small_table_with_several_indices_is_read_where_they_lie(side):
    rng = np.random.default_rng(0)
    plain, (i, j) = rng.random((side, side, 1)), rng.integers(-999, 999, (2, 9000))
    table, split = rankwise.numpy.array(plain), (rw.asarray(i), rw.asarray(j))
    before = global_calls(rw.world)
    got = table[split[0] % side, split[1] % 4 + 1, :]
    assert global_calls(rw.world) == before or rw.world.size == 1
    assert_same(got, plain[i % side, j % 4 + 1, :])
    with pytest.raises(IndexError, match="out of bounds"):
        table[split]
