"""Masks and index arrays, to read and to assign, and the functions built on them."""

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, distribute, layouts

CUBE = np.arange(7 * 4 * 5).reshape(7, 4, 5)
# Many ranks on few cores are slow, so they try fewer cases.
CASES = 200 if rw.world.size <= 4 else 50
RECORD = np.dtype([("id", "i2"), ("name", "U3"), ("mass", "f8")])


def random_key(rng, shape):
    """At least one array, among slices, integers, None, bools and an ellipsis."""
    grid = tuple(rng.choice([0, 1, 2, 3, 9], rng.integers(1, 3), p=[0.04, 0.16, 0.3, 0.3, 0.2]))
    masked = rng.random() < 0.45
    key, axis, chosen = [], 0, rng.integers(len(shape))
    while axis < len(shape):
        length, kind = shape[axis], 0 if axis == chosen else rng.integers(5)
        if axis == chosen and masked:
            ndim = rng.integers(1, len(shape) - axis + 1)
            key.append(rng.random(shape[axis : axis + ndim]) < rng.choice([0, 0.5, 0.5, 0.9, 1]))
            axis += ndim - 1
        elif kind == 0 and length:
            own = (1,) if masked else [n if rng.random() < 0.8 else 1 for n in grid]
            key.append(rng.integers(-length, length, own).astype(rng.choice(["i8", "i8", "i2"])))
        elif kind == 1 and length:
            key.append(int(rng.integers(-length, length)))
        else:
            key.append([slice(None), slice(1, None), slice(None, None, -2)][rng.integers(3)])
        axis += 1
    while isinstance(key[-1], slice) and len(key) > 1 and rng.random() < 0.5:
        key.pop()
    if len(key) > 1 and isinstance(key[0], slice) and rng.random() < 0.3 and axis == len(key):
        key[0] = ...
    if rng.random() < 0.2:
        key.insert(rng.integers(len(key) + 1), [None, None, True][rng.integers(3)])
    return tuple(key)


def maybe_split(rng, a):
    return distribute(a, rng) if isinstance(a, np.ndarray) and rng.random() < 0.6 else a


def random_source(rng):
    a, x = CUBE.copy(), distribute(CUBE, rng)
    view = [lambda v: v, lambda v: v.T, lambda v: v[::-1, 1:], lambda v: v[:, 2]][rng.integers(4)]
    return a, x, view


def test_random_keys_read_what_numpy_reads():
    rng = np.random.default_rng(0)
    for _ in range(CASES):
        a, x, view = random_source(rng)
        key = random_key(rng, view(a).shape)
        assert_same(view(x)[tuple(maybe_split(rng, entry) for entry in key)], view(a)[key], key)


def test_random_assignments_write_what_numpy_writes():
    rng = np.random.default_rng(1)
    for _ in range(CASES):
        a, x, view = random_source(rng)
        key = random_key(rng, view(a).shape)
        shape = [n if rng.random() < 0.85 else 1 for n in view(a)[key].shape]
        value = -rng.integers(1, 999, shape[rng.choice([0, 0, 1, 9]) :]).astype("i4")
        # NumPy's own order of writes follows memory, so the reference goes by flat indices.
        places = view(CUBE)[key]
        a.ravel()[places.ravel()] = np.broadcast_to(value, places.shape).ravel()
        view(x)[tuple(maybe_split(rng, entry) for entry in key)] = maybe_split(rng, value)
        assert_same(x, a, key)


@pytest.mark.parametrize(
    "key",
    [
        [],
        [[0, 1], [6, -7]],
        ([1, 2], [0, 3], [-1, -1]),
        range(3),
        (slice(None), (1, 0)),
        [True, False] * 3 + [True],
        True,
        (False, 1),
        np.array(2),
        (np.array(2), np.array(1, "u1"), -1),
        (np.array([], bool),),
        np.ix_([1, 6], [0, 0, 3], [4]),
        (0, slice(None), [1, 2]),
        ([0], ..., [1], [2]),
    ],
    ids=str,
)
def test_lists_bools_and_other_odd_keys(key):
    for split in range(3 if rw.world.size <= 4 else 1):
        a, x = CUBE.copy(), rw.asarray(CUBE, split=split)
        assert_same(x[key], a[key])
        a[key] = x[key] = -1
        assert_same(x, a)


def test_updates_through_a_mask_send_no_data():
    a = np.random.default_rng(2).standard_normal((3000, 3))
    for x in layouts(a):
        expected, before = a.copy(), rw.world.stats()["messages"]
        for v in (expected, x):
            v[v > 1] = 0
            if x.split == 0:
                m = v < 0
                v[m] = v[m] ** 2
                v[m] += 1
                v[v[:, 0] > 1] = [[[7, 8, 9]]]
        assert rw.world.stats()["messages"] == before
        assert_same(x, expected)


def test_operands_may_overlap_the_target():
    start = np.random.default_rng(3).permutation(40)
    for x in layouts(start):
        a = start.copy()
        a[start] = start[::-1]
        x[x] = x[::-1]
        pending = x * 2
        x[x % 3 == 0] = x[:14]
        assert_same(pending, a * 2)
        a[a % 3 == 0] = a[:14].copy()
        assert_same(x, a)
        flags = x > 9
        flags[flags[::-1]] = False
        assert_same(flags, (a > 9) & ~(a > 9)[::-1])


def test_large_selections_take_every_threaded_path():
    rng = np.random.default_rng(4)
    n = 300_000 * min(rw.world.size, 3) if rw.world.threads > 1 else 60_000
    a, places = rng.random(n), rng.integers(-n, n, n // 4)
    mask = a < 0.5
    mask[: n // 4] = True
    mask[n // 4 : n // 3] = False
    x, split_places = rw.asarray(a), rw.asarray(places)
    assert_same(x[split_places], a[places])
    assert_same(x[mask], a[mask])
    assert_same(
        np.nonzero(rw.asarray(mask.reshape(-1, 30, 5))), np.nonzero(mask.reshape(-1, 30, 5))
    )
    a[places] = x[split_places] = np.arange(len(places))
    assert_same(x, a)
    for shape in ((10, -1), (-1, 600)):
        b, y, few = a.reshape(shape), rw.asarray(a.reshape(shape)), rng.integers(0, 10, 12)
        assert_same((y[few], y[:, few], y.T[few]), (b[few], b[:, few], b.T[few]))
        b[few] = y[few] = np.arange(12)[:, None]
        assert_same(y, b)


def test_ranks_that_all_want_one_element_are_served_in_turn():
    n = 20_000 * rw.world.size
    x, zeros, values = rw.arange(1, n + 1), rw.zeros(n, int), rw.arange(n)
    assert_same(x[zeros], np.ones(n, int))
    x[zeros] = values
    assert x[0] == n - 1
    x[zeros[::-1]] = values[::-1]
    assert x[0] == 0


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c16", "U3", "S5", "U10", "M8[s]", RECORD])
def test_any_dtype_can_be_selected(dtype):
    a = (np.arange(30) % 7).astype(dtype)
    a[::4] = np.zeros((), dtype)
    mask, places = np.arange(30) % 3 > 0, np.array([29, 0, 7, 7, -3])
    x = rw.asarray(a)
    assert_same((x[mask], x[rw.asarray(places)]), (a[mask], a[places]))
    assert_same(x.nonzero(), a.nonzero())
    for v in (a, x):
        v[places] = v[1:6].copy()
        v[mask] = a[2]
    assert_same(x, a)


def test_fields_are_views_even_where_they_are_unaligned():
    a = (np.arange(3000) % 100).astype(RECORD)
    x = rw.asarray(a)
    for v in (a, x):
        v[1::2][["name", "id"]] = ("ab", 3)
        v["mass"] *= v["id"]
        v["mass"][[4, 0]] = -1
        np.add(v["mass"], 1, out=v["mass"], where=v["id"] > 50)
        v["mass"].reshape(-1, 1)[v["id"] == 3] += v["mass"].sum()
    assert_same((x, x[["mass", "id"]]), (a, a[["mass", "id"]]))
    with pytest.raises(ValueError, match="read-only"):
        x[["id"]][0] = 1
    with pytest.raises(ValueError, match="no field"):
        x["age"]


@pytest.mark.parametrize(
    "key",
    [
        np.array([0, 1, 2, 7]),
        np.array([-8, 0]),
        np.array([0, 2**63 - 1, -(2**63)]),
        (slice(None), np.array([0, 4])),
        (np.array([0, 1]), np.array([0, 1, 2])),
        (np.array([0]),) * 4,
        np.ones(6, bool),
        np.ones((7, 5), bool),
        np.array([1.0]),
        [0.5],
        ["a"],
    ],
    ids=str,
)
def test_bad_indices_raise_on_every_rank_and_change_nothing(key):
    entries = key if isinstance(key, tuple) else (key,)
    split_key = tuple(rw.asarray(e) if isinstance(e, np.ndarray) else e for e in entries)
    x = rw.asarray(CUBE)
    for target, given in ((CUBE.copy(), key), (x, key), (x, split_key)):
        with pytest.raises(IndexError):
            target[given]
        with pytest.raises(IndexError):
            target[given] = 0
    assert_same(x, CUBE)


def test_bad_values_raise_and_change_nothing():
    x = rw.arange(6, dtype="i1")
    for key in ([1, 2], x > 3):
        for value, error in (([1, 2, 3], ValueError), (x, ValueError), (300, OverflowError)):
            with pytest.raises(error):
                x[key] = value
        with pytest.raises(ValueError, match="read-only"):
            np.broadcast_to(x, 6)[key] = 0
    assert_same(x, np.arange(6, dtype="i1"))


def test_a_replicated_table_is_looked_up_where_the_indices_lie():
    table, labels = np.arange(12.0).reshape(4, 3), np.arange(50).reshape(10, 5) % 4
    for x in layouts(labels):
        before = rw.world.stats()["bytes_sent"]
        found = rw.take(table, x, axis=0)
        assert rw.world.stats()["bytes_sent"] == before
        assert found.split == x.split
        assert_same(found, table[labels])
    assert_same(rw.take(table, [1, 11]), np.array([1.0, 11]))
    with pytest.raises(IndexError, match="index 12 is out of bounds for axis 0 with size 12"):
        rw.take(table, rw.arange(13))


def changed(a, function, *args, **options):
    a = a.copy()
    function(a, *args, **options)
    return a


PLACES = np.array([[3, -1, 0], [2, 2, -4]])
ORDER = np.argsort(np.sin(CUBE), axis=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda a, s: (np.take(a, s(PLACES)), a.take(s(PLACES), 1), np.take(a, 3, 2), a.take(9)),
        lambda a, s: tuple(a.take(s(PLACES * 9), 0, mode=mode) for mode in ("wrap", "clip")),
        lambda a, s: (a.take(s(PLACES > 0), -1), a.take([], 1), a.take(-9, 0, mode="clip")),
        lambda a, s: a.take([1, 2], out=s(np.zeros(2, "i4"))),
        lambda a, s: (*np.nonzero(a % 3), *(a * 0.0).nonzero(), *a[:0].nonzero()),
        lambda a, s: (np.flatnonzero(a % 5 == 1), np.argwhere(a % 7 == 0)),
        lambda a, s: (np.compress(s(PLACES[0]), a, 1), a.compress([0, 1] * 9)),
        lambda a, s: (np.compress(a[:, 0, 0] > 30, CUBE, 0), np.extract(a % 2, a)),
        lambda a, s: (np.take_along_axis(a, s(ORDER), 1), np.take_along_axis(a, ORDER[:1], 0)),
        lambda a, s: np.take_along_axis(CUBE, a[:, :, :2] % 5, 2),
        lambda a, s: np.take_along_axis(a, s(PLACES[0]), None),
        lambda a, s: changed(a, np.put_along_axis, s(ORDER[:, :2]), s(-CUBE[:, :2]), 1),
        lambda a, s: changed(a, np.put, s(PLACES * 30), s(np.arange(4))),
        lambda a, s: changed(a, np.put, s(PLACES * 99), -1, mode="clip"),
        lambda a, s: changed(a, np.putmask, a % 3, s(PLACES)),
        lambda a, s: (np.delete(a, 1, 0), np.delete(a, s(PLACES), -1), np.delete(a, np.s_[::3])),
        lambda a, s: tuple(np.repeat(a, s(np.arange(a.shape[k]) % 3), k) for k in range(3)),
        lambda a, s: (
            np.repeat(a, [0, 0, 2, 0, 1, 0, 0], 0),
            np.repeat(a[:0], s(PLACES[0, :0]), 0),
        ),
    ],
)
def test_selecting_functions_give_numpys_results(call):
    rng = np.random.default_rng(5)
    for split in range(3 if rw.world.size <= 4 else 1):
        actual = call(distribute(CUBE, rng, split=split), lambda a: distribute(a, rng))
        assert_same(actual, call(CUBE, np.asarray), split)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: a.take(np.array([1.0])),
        lambda a: a.take([1], 3),
        lambda a: a.take([1], mode="bounce"),
        lambda a: a[:0].take([0], 0, mode="wrap"),
        lambda a: a.take([1], out=np.zeros(2, int)),
        lambda a: a.compress([1] * 8, 0),
        lambda a: np.take_along_axis(a, ORDER[0], 1),
        lambda a: a.put([140], 1),
        lambda a: a.repeat([-1] * 7, 0),
    ],
)
def test_bad_arguments_raise_numpys_exceptions(call):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        call(CUBE.copy())
    with pytest.raises(expected.type):
        call(rw.asarray(CUBE))


def test_iteration_fetches_many_elements_at_a_time():
    x = rw.arange(20_000)
    before = rw.world.stats()["agreements"]
    assert list(x) == list(range(20_000))
    assert rw.world.stats()["agreements"] - before < 10
    assert list(reversed(x[:3])) == [2, 1, 0]


def test_iteration_sees_writes_to_elements_yet_to_come():
    a, x = np.ones(20), rw.ones(20)
    for v in (a, x):
        for i, value in enumerate(v[:-1]):
            if i % 3 == 0:
                v[i + 1] = value + 1
            elif i % 3 == 1:
                v[[i + 1]] = 2 * value
            else:
                v[i + 1 :] += value
    assert_same(x, a)
