"""bcast, scatter, gather, redistribute and route, for numbers and records."""

import numpy as np
import pytest

import rankwise as rw
from samples import RECORDS, filled
from support import assert_same, distribute, layouts, random_counts

RANK, SIZE = rw.world.rank, rw.world.size
DTYPES = ["?", "i1", "f2", "f4", "f8", "c16", "M8[ms]", "U3", "g", *RECORDS]
VIEWS = [lambda a: a, lambda a: a.T, lambda a: a[::-2, :, 1:], lambda a: a[:, :0]]


def on(root, a):
    return a if root == RANK else None


@pytest.mark.parametrize("dtype", DTYPES, ids=range(len(DTYPES)))
def test_any_view_goes_out_from_any_root_and_comes_back(dtype):
    rng = np.random.default_rng(0)
    for view in VIEWS:
        a, root = view(filled(rng, (9, 2, 3), dtype)), int(rng.integers(100)) % SIZE
        copy = rw.bcast(on(root, a), root)
        assert type(copy) is np.ndarray and not np.shares_memory(copy, a)
        assert_same(copy, a)
        split = int(rng.integers(3))
        counts = random_counts(rng, a.shape[split])
        x = rw.scatter(on(root, a), root, split=split, counts=counts)
        assert (x.split, list(x.counts)) == (split, counts)
        first = x.offsets[RANK]
        assert_same(x.local, a.take(range(first, first + counts[RANK]), split))
        back = x[::-1].redistribute((split + 1) % 3).gather(root)
        assert (back is None) == (root != RANK)
        if root == RANK:
            assert_same(back, a[::-1])


def test_the_root_may_pass_any_array_like_and_the_others_anything():
    assert_same(rw.scatter([1, 2, 3] if RANK == 0 else object()), np.array([1, 2, 3]))
    assert_same(rw.scatter(on(0, np.array([1, 256], ">i4"))), np.array([1, 256], ">i4"))
    assert_same(rw.bcast(on(0, 2.5)), np.array(2.5))
    assert_same(rw.scatter(on(0, np.array(7))), np.array(7))
    x = rw.scatter(on(0, np.broadcast_to(np.arange(3), (8, 3))))
    assert x.counts == rw.empty(8).counts
    x += 1
    assert_same(x, np.tile([1, 2, 3], (8, 1)))


def test_only_the_root_need_know_the_dtype():
    def make():
        return np.ones(3, [(f"known only to the root {i}", "i2", (2,)) for i in range(30)])

    got = rw.bcast(make() if RANK == SIZE - 1 else None, SIZE - 1)
    assert_same(got, make())


def test_a_bad_argument_on_the_root_alone_raises_on_every_rank():
    for function in (rw.bcast, rw.scatter):
        for bad, text in [(None, "must pass"), (rw.ones(3), "must pass"), ([{}], "object")]:
            with pytest.raises(TypeError, match=text):
                function(on(0, bad))
        with pytest.raises(ValueError, match="inhomogeneous"):
            function(on(0, [[1], [1, 2]]))
        with pytest.raises(ValueError, match=f"root {SIZE} is not"):
            function(np.ones(2), SIZE)
    with pytest.raises(np.exceptions.AxisError):
        rw.scatter(on(0, np.ones(2)), split=1)
    with pytest.raises(ValueError, match="add up to 2"):
        rw.scatter(on(0, np.ones(2)), counts=[3] * SIZE)
    with pytest.raises(ValueError, match="one per rank"):
        rw.scatter(on(0, np.ones(2)), counts=[0] * SIZE + [2])
    assert rw.scatter(on(0, np.ones(2))).sum() == 2


def test_a_bad_argument_on_the_last_rank_alone_raises_on_every_rank(shared_tmp):
    def last(bad, good=None):
        return bad if RANK == SIZE - 1 else good

    rw.save(path := shared_tmp / "a.npy", np.ones(2))
    words = rw.asarray(["a", "b"], np.dtypes.StringDType())
    for attempt, error in [
        (lambda: rw.scatter(np.ones(2), counts=last([0.5] * SIZE)), TypeError),
        (lambda: rw.scatter(np.ones(2), split=last("rows", 0)), TypeError),
        (lambda: rw.ones(2).gather(last(SIZE, 0)), ValueError),
        (lambda: rw.ones(2).redistribute(counts=last([2] + [0] * SIZE)), ValueError),
        (lambda: words.gather(last(SIZE, 0)), ValueError),
        (lambda: words.redistribute(counts=last([0.5] * SIZE)), TypeError),
        (lambda: rw.load(last(None, path)), TypeError),
        (lambda: rw.save(last("a\0b", path), rw.ones(2)), ValueError),
    ]:
        with pytest.raises(error):
            attempt()
    assert rw.ones(2).sum() == 2


def assert_routed(x, a, dest, given):
    routed = rw.route(x, given)
    assert routed.split == x.split
    assert routed.counts == tuple(np.bincount(dest, minlength=SIZE))
    assert_same(routed, a.take(np.argsort(dest, kind="stable"), x.split))


@pytest.mark.parametrize("dtype", ["i1", "f4", "f8", RECORDS[2]], ids=range(4))
def test_routed_rows_keep_their_order(dtype):
    rng = np.random.default_rng(1)
    for shape in [(23,), (6, 11), (0, 2)]:
        a = filled(rng, shape, dtype)
        for x in layouts(a):
            dest = rng.integers(100, size=a.shape[x.split]) % SIZE
            assert_routed(x, a, dest, distribute(dest.astype("u1"), rng))
    assert_routed(rw.asarray(a := filled(rng, 4, dtype)), a, [SIZE - 1] * 4, [SIZE - 1] * 4)
    assert rw.route(rw.empty(0), []).shape == (0,)


def test_a_long_pending_array_is_routed_by_its_own_values():
    a = np.arange(150_001) ** 2 // 7
    x = rw.arange(150_001) ** 2 // 7
    assert_routed(x, a, a % SIZE, x % SIZE)


def test_a_bad_destination_on_one_rank_raises_on_every_rank():
    x = rw.arange(9)
    for value in (SIZE, -1):
        with pytest.raises(ValueError, match=f"row 8 is {value}, which is not one of the {SIZE}"):
            rw.route(x, np.where(x == 8, value, 0))
    with pytest.raises(ValueError, match="each of the 9 rows"):
        rw.route(x, [0] * 8)
    with pytest.raises(TypeError, match="integers, not float64"):
        rw.route(x, x * 0.0)
    with pytest.raises(TypeError, match="must be split"):
        rw.route(np.arange(9), [0] * 9)


def test_a_field_is_a_view_that_ufuncs_read_and_write_even_if_unaligned():
    rng = np.random.default_rng(2)
    for shape in [(700,), (300, 3)]:
        a = filled(rng, shape, RECORDS[0])
        x = distribute(a, rng)
        for r in (a, x):
            r["mass"] = r["mass"] * r["id"] + np.sqrt(abs(r["mass"]))
            np.negative(r["mass"], out=r["mass"], where=r["alive"])
            r["id"] //= 3
        assert_same(x, a)
        assert_same(x["mass"].max(axis=0), a["mass"].max(axis=0))
        assert_same(x["mass"] - x["mass"][:1], a["mass"] - a["mass"][:1])
        assert x["mass"].argmin() == a["mass"].argmin()


def test_nested_subarray_and_titled_fields_are_views():
    rng = np.random.default_rng(3)
    a = filled(rng, (5, 2), RECORDS[2])
    for x in layouts(a):
        x["at"][..., 1] *= 2
        x["at"][..., 1] /= 2
        assert_same(x["at"] + 1, a["at"] + 1)
        assert_same(x["corners"]["y"], a["corners"]["y"])
        assert x["at"].split == x.split
    a = filled(rng, 4, RECORDS[4])
    for name in ("a title", "höhe", "none"):
        assert_same(rw.asarray(a)[name], a[name])
    with pytest.raises(ValueError, match="no field of name mass"):
        rw.asarray(a)["mass"]
