"""A reshape that moves data between ranks acts as NumPy's view."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rankwise as rw
from support import assert_same, distribute, layouts

FLAT = np.arange(24.0)
LAST = rw.world.rank == rw.world.size - 1
several_ranks = pytest.mark.skipif(rw.world.size == 1, reason="one rank has true views")

WRITES = [
    "a += 1",
    "a[1] = -1",
    "a[(1,) * a.ndim] = -1",
    "a[1:] += a[:-1]",
    "a[::-2] *= 2",
    "a[...] = other.reshape(a.shape)[::-1]",
    "a[a > 7] = 0",
    "a[[3, 0]] = 5",
    "a[[3, 0]] = a[[1, 3]]",
    "a.flat[3:9] = 0",
    "a.fill(3)",
    "a[::-1].sort(axis=0)",
    "a.put([1, 20], [7, 8])",
    "a.view('i8')[2] = 0",
    "a[(2,) * a.ndim + (...,)][...] = 9",
    "np.copyto(a, 1, where=a > 9)",
    "np.putmask(a, a > 9, 0)",
    "np.add.at(a, [0, 0, 3], 1)",
    "np.cumsum(a, axis=0, out=a)",
    "np.add.reduce(np.stack([a, a]), out=a)",
    "np.divmod(a, 5, out=(None, a))",
    "np.matmul(np.ones((len(a), len(a))), a, out=a)",
]


def uneven(a):
    """With blocks that no reshape can keep, at any rank count above 1."""
    others = [len(a) // (2 * rw.world.size)] * (rw.world.size - 1)
    return distribute(a, counts=[len(a) - sum(others), *others])


@pytest.mark.parametrize("write", WRITES)
def test_a_write_to_either_side_reaches_the_other(write):
    for x in layouts(FLAT):
        flat = FLAT.copy()
        ours, theirs = (x, x.reshape(4, 6)), (flat, flat.reshape(4, 6))
        for side in (0, 1):
            for pair in (ours, theirs):
                exec(write, {"np": np, "a": pair[side], "other": pair[1 - side]})
            assert_same(ours[0], theirs[0])
            assert_same(ours[1], theirs[1])


def test_random_draws_reach_the_source():
    x = uneven(np.zeros(24))
    rw.random.default_rng(1).random(out=x.reshape(4, 6))
    assert_same(x, rw.random.default_rng(1).random(24).gather())


def relatives(x):
    y = x[2:].reshape(2, 11)
    return [x, y, y[:, 1:].T.reshape(5, 2, 2), x[::-2].reshape(3, 4), y.reshape(11, 2), y[1]]


@pytest.mark.parametrize("dropped", [(), (0,), (1, 5), (0, 1, 5), (0, 3), (2, 4)])
def test_relatives_stay_tied_whichever_are_dropped(dropped):
    ours, theirs = (
        [a for k, a in enumerate(relatives(module.arange(24))) if k not in dropped]
        for module in (rw, np)
    )
    for k in range(len(ours)):
        ours[k][1:] += 100
        theirs[k][1:] += 100
        for x, a in zip(ours, theirs):
            assert_same(x, a)


def test_many_mirrors_of_one_array():
    x = rw.zeros(40 * 4, int)
    blocks = [x[k : k + 4].reshape(2, 2) for k in range(0, x.size, 4)]
    blocks[37] += 1
    del blocks[:20]
    x *= 2
    assert (x.sum(), blocks[17].sum(), blocks[18].sum()) == (8, 8, 0)


def test_pending_work_keeps_the_values_from_before_a_write():
    x = uneven(np.arange(60_000.0))
    y = x.reshape(200, 300)
    old_x, old_y = x + 1, y + 1
    y *= 2
    x += y.reshape(-1)
    assert_same(old_x, np.arange(60_000.0) + 1)
    assert_same(old_y.ravel(), np.arange(60_000.0) + 1)
    assert_same(y.ravel(), 4 * np.arange(60_000.0))


@pytest.mark.parametrize("kept", [0, 1], ids=["source", "mirror"])
def test_a_block_that_one_rank_alone_still_holds_gets_the_write(kept):
    pair = [rw.zeros(24)]
    pair.append(pair[0].reshape(4, 6))
    block = pair[kept].local if LAST else np.ones(1)
    del pair[kept]
    pair[0] += 1
    assert block.size
    assert (block == 1).all()


def test_elements_follow_a_write_to_the_other_side():
    x = rw.zeros(12, [("a", "i8"), ("b", "u1")])
    early = x[5]
    y = x.reshape(3, 4)
    late = y[1, 1]
    y["a"] += 1
    assert early["a"] == late["a"] == 1
    early["b"] = 7
    assert late["b"] == y["b"].sum() == 7


def test_dtype_views_of_a_split_last_axis():
    for length in (2, 12):
        x, a = rw.zeros(length, "i4"), np.zeros(length, "i4")
        wide = x.view("i8")
        wide[-1] = a.view("i8")[-1] = -2
        assert_same(x, a)
        x[0] = a[0] = 5
        assert_same(wide, a.view("i8"))


def test_setting_the_shape_keeps_older_views():
    x = rw.arange(12)
    tail = x[6:]
    x.shape = (3, 4)
    x[2] = 0
    tail[0] = -1
    assert_same(tail, np.array([-1, 7, 0, 0, 0, 0]))
    assert x[1, 2] == -1


def test_base_and_flags():
    x = rw.arange(12)
    y = x.reshape(3, 4)
    assert y.base is x
    assert (x.flags.owndata, y.flags.owndata, y.flags.writeable) == (True, False, True)
    x.reshape(3, 4, copy=True)[...] = 0
    assert_same(x, np.arange(12))
    with pytest.raises(ValueError, match="avoid a copy"):
        x.reshape(3, 4, copy=False)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x.reshape(4, 3)[0] = 1


def test_a_refused_write_changes_nothing():
    x = uneven(np.arange(12))
    y = x.reshape(3, 4)
    with pytest.raises(IndexError):
        y[rw.asarray([0, 3])] = 1
    with pytest.raises(ValueError, match="negative"):
        np.power(x, x - 1, out=x)
    assert_same(y, np.arange(12).reshape(3, 4))


def test_windows_of_a_dropped_mirror_follow_its_source():
    x, a = rw.arange(12), np.arange(12)
    ours, theirs = (sliding_window_view(b.reshape(3, 4), 2, axis=0) for b in (x, a))
    with pytest.raises(ValueError, match="read-only"):
        ours.reshape(2, 2, 2, 2)[0] = 1
    x[5] = a[5] = -1
    assert_same(ours, theirs)


def random_key(rng, shape):
    """It picks a few elements, or a line of them."""
    key = [int(rng.integers(-n, n)) for n in shape]
    axis, kind = rng.integers(len(shape)), rng.integers(5)
    if kind == 1:
        key[axis] = slice(key[axis], None, int(rng.choice([-3, -1, 1, 2])))
    elif kind == 2:
        key[axis] = slice(key[axis] % shape[axis], key[axis] % shape[axis] + 3)
    elif kind == 3:
        key[axis] = rng.integers(-shape[axis], shape[axis], 3)
    elif kind == 4:
        key = [rng.integers(n, size=4) for n in shape]
    return tuple(key)


def large_relatives(x):
    y = x[7:-23].reshape(30, 7, 7)
    return [
        x,
        y,
        y[::-2, 1:].transpose(2, 0, 1).reshape(7, 3, 5, 6),
        x[::-3].reshape(20, 25),
        x.view("u2")[3:-3].reshape(-1, 9),
        x.view("V16").view("i4"),
        x.reshape(50, 30).T.reshape(5, 6, 50),
    ]


@pytest.mark.parametrize("dropped", [(), (0, 1), (1, 3, 4, 5)])
def test_small_writes_reach_every_relative(dropped):
    rng, a = np.random.default_rng(len(dropped)), np.arange(1500)
    ours, theirs = (
        [b for k, b in enumerate(large_relatives(x)) if k not in dropped]
        for x in (distribute(a, rng, descending=False), a)
    )
    for step in range(40):
        which = rng.integers(len(ours))
        key = random_key(rng, theirs[which].shape)
        for b in (ours[which], theirs[which]):
            if step % 4:
                b[key] = 2000 + step
            else:
                np.add.at(b, key, 3)
        for x, b in zip(ours, theirs):
            assert_same(x, b, (step, key))


def test_two_outputs_in_one_array_both_reach_its_mirror():
    x, a = uneven(np.arange(2400)), np.arange(2400)
    y = x.reshape(40, 60)
    for b in (x, a):
        np.divmod(b[100:104], 7, out=(b[:4], b[-4:]))
    assert_same(y, a.reshape(40, 60))


def test_an_index_that_its_own_assignment_changes():
    x, a = uneven(np.arange(2400)[::-1].copy()), np.arange(2400)[::-1].copy()
    y = x.reshape(40, 60)
    for b in (x, a):
        b[b[-3:]] = 5
        b[2] = 2
        b[b[2:3]] = 9
    assert_same(y, a.reshape(40, 60))


@pytest.mark.parametrize(
    "write",
    [
        "x[5] = 1",
        "y[7, 3] = 1",
        "y[:, 3] += 1",
        "y[9] = 1",
        "x[[3, -2]] = 1",
        "x[rw.asarray([3, -2])] = 1",
        "np.add.at(y, ([1, 2], [0, 0]), 1)",
    ],
)
def test_a_small_write_costs_only_its_size(write):
    x = distribute(np.zeros(10**6), np.random.default_rng(3), descending=False)[::-1]
    y = x.reshape(1000, 1000)
    names = {"np": np, "rw": rw, "x": x, "y": y}
    assert sent_by(lambda: exec(write, names))[1] < 100_000
    assert x.sum() == y.sum() > 0


def test_mirrors_share_memory_as_numpys_views_do():
    x, a = rw.arange(1500), np.arange(1500)
    ours, theirs = (
        [*(b[1:2] for b in large_relatives(whole)), sliding_window_view(whole, 50)[:9], whole + 0]
        for whole in (x, a)
    )
    for function in (np.shares_memory, np.may_share_memory):
        found = [[function(*pair) for pair in itertools.product(b, b)] for b in (ours, theirs)]
        assert found[0] == found[1]


def sent_by(action):
    before = rw.world.stats()
    action()
    after = rw.world.stats()
    return [after[name] - before[name] for name in ("agreements", "bytes_sent")]


def test_a_loop_of_reshapes_does_not_make_writes_dearer():
    x = uneven(np.arange(24))
    y, costs = x, []
    for _ in range(6):
        y = y.reshape(-1).reshape(4, 6)
        costs.append(sent_by(lambda y=y: y.fill(1)))
    assert costs[-1] == costs[1]
    del y
    x += 1
    assert sent_by(lambda: x.fill(0)) == [0, 0]


@pytest.mark.skipif(rw.world.size > 1, reason="several ranks need a mirror")
def test_one_rank_shares_the_memory():
    x = rw.zeros(24)
    y = x.reshape(4, 6)
    y.local[1] = 1
    x.local[0] = 2
    assert np.shares_memory(x, y)
    assert x.sum() == y.sum() == 8


@several_ranks
def test_a_block_takes_no_write_that_the_other_side_would_miss():
    x = uneven(np.arange(12))
    y = x.reshape(3, 4)
    assert not x.local.flags.writeable
    assert not y.local.flags.writeable
    doubled = 2 * y
    del y
    x.local[...] = 0
    assert (x.sum(), doubled.sum()) == (0, 132)
    alone = uneven(np.arange(12)).reshape(3, 4)
    assert alone.local.flags.writeable


@several_ranks
def test_two_outputs_that_mirror_each_other_are_refused():
    x = uneven(np.arange(24))
    with pytest.raises(ValueError, match="two outputs"):
        np.divmod(x[:6], 2, out=(x[:6], x.reshape(4, 6)[3]))


@several_ranks
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[::-2]], ids=["whole", "strided"])
def test_a_write_through_an_earlier_local_is_never_lost(view):
    for use in (
        np.sum,
        rw.Array.gather,
        lambda y: (y + 1).max(),
        lambda y: y.reshape(6, -1).sum(),
        lambda y: y.fill(0),
    ):
        x = uneven(np.zeros(1200))
        block = x.local
        y = view(x).reshape(30, -1)
        use(y)
        block += 1
        with pytest.raises(ValueError, match="reshape again"):
            use(y)
        assert view(x).reshape(30, -1).sum() == y.size
        x += 1
        assert y.sum() == 2 * y.size


@several_ranks
def test_such_a_write_on_one_rank_raises_on_all_even_once_the_source_is_gone():
    x = uneven(np.zeros(1200))
    block = x.local
    y = x.reshape(30, 40)
    if LAST:
        block[-1] = 1
    del block, x
    with pytest.raises(ValueError, match="reshape again"):
        y.sum()


@several_ranks
def test_a_write_to_shared_memory_outdates_a_mirror():
    mine = np.zeros(12 + (rw.world.rank == 0) - LAST)
    x = rw.from_local(mine, copy=False)
    y = x.reshape(-1, 4)
    y += 1
    assert (mine == 1).all()
    mine[3] = 2
    with pytest.raises(ValueError, match="reshape again"):
        y.sum()
