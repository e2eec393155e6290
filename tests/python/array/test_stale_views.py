"""What is a view in NumPy and a copy here follows its source, or raises."""

import copy
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_same, launch, layouts, several_ranks

RECORD = np.dtype([("a", "i8"), ("at", "f4", (2,)), ("inner", [("k", "u1")])])

TAKING = {
    "an index": lambda r: r[5],
    "a negative index": lambda r: r[-1],
    "flat": lambda r: r.flat[5],
    "iteration": lambda r: list(r)[5],
    "an ellipsis": lambda r: r[5, ...],
    "a view's element": lambda r: r[::-1][None][0, 2],
}
READING = {
    "a field": lambda p: p["a"],
    "a subarray": lambda p: p["at"].tolist(),
    "item": lambda p: p.item()[0],
    "repr": repr,
    "str": str,
    "a copy": lambda p: p.copy()["a"],
    "the copy module": lambda p: copy.copy(p)["a"],
    "a pickle": lambda p: pickle.loads(pickle.dumps(p))["a"],
    "==": lambda p: p == np.zeros((), RECORD),
}


@pytest.mark.parametrize("take", TAKING)
def test_a_record_follows_its_array(take):
    for name, read in READING.items():
        seen = []
        for records in (rw.zeros(8, RECORD), np.zeros(8, RECORD)):
            p = TAKING[take](records)
            records["a"] += 1
            records["at"] = 2
            seen.append(read(p))
        assert_same(*seen, name)


def test_a_part_of_a_record_follows_too_but_a_number_or_a_copy_does_not():
    records = rw.zeros(8, RECORD)
    p = records[6]
    at, inner, number, kept = p["at"], p["inner"], p["a"], p.copy()
    records[6] = (1, (2, 3), (4,))
    assert (at.tolist(), inner["k"], number, kept["a"]) == ([2, 3], 4, 0, 0)
    assert isinstance(p, np.void)
    assert p.dtype.type is np.void
    assert next(iter(p)) == 1


def test_conversions_and_assignments_see_a_record_as_it_is_by_then():
    records, small, split = rw.zeros(8, RECORD), rnp.zeros(2, RECORD), rw.zeros(2, RECORD)
    pair = [records[1], records[6]]
    records["a"] += 1
    assert rnp.array(pair)["a"].tolist() == [1, 1]
    records["a"] += 1
    small[0] = pair[0]
    split[:] = pair
    assert (small["a"].tolist(), split["a"].gather().tolist()) == ([2, 0], [2, 2])


def test_a_record_is_assigned_as_it_is_by_then():
    a = np.zeros(6, RECORD)
    a["a"] = range(6)
    for records in (*layouts(a), a):
        records[0], records[5] = records[5], records[0]
        assert_same(records["a"], np.array([5, 1, 2, 3, 4, 5]))


@pytest.mark.parametrize(
    "take",
    [lambda x: x[2, ...], lambda x: x[2:3].squeeze(), lambda x: x[2:3].reshape(())],
    ids=["ellipsis", "squeeze", "reshape"],
)
def test_an_array_without_axes_follows_its_source(take):
    readers = [float, int, repr, lambda z: z + 1, lambda z: z[()], np.sum, lambda z: f"{z:.1f}"]
    readers += [lambda z: z.astype("i4"), lambda z: np.stack([z, z]), lambda z: z == 9]
    for read in readers:
        x = rw.arange(4.0)
        z = take(x)
        x[2] = 9
        assert_same(read(z), read(np.array(9.0)))
    derived = [z[None], z.reshape(1), z.T, np.atleast_2d(z)]
    x += 1
    assert [view.item() for view in derived] == [10] * 4
    x += 1
    assert_same(x * z, np.array([2, 3, 11, 5]) * 11.0)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(z)[...] = 0


FOLLOWERS = {
    "a record": lambda r: r[5],
    "a 0-d view": lambda r: r["a"][5, ...],
    "an item of a loop": lambda r: list(r)[5],
    "a mirror's record": lambda r: r.reshape(2, 4)[1, 1],
    "a window's record": lambda r: sliding_window_view(r, 3)[4, 1],
    "a masked array": lambda r: np.ma.array(r["a"])[5:6],
    "a recarray": lambda r: r.view(np.recarray)[5:6],
}


def field_by_numpy(p):
    """NumPy calls no hook here."""
    plain = np.array(p)
    return (plain["a"] if plain.dtype.names else plain).item()


@pytest.mark.parametrize("kind", FOLLOWERS)
@pytest.mark.parametrize("block", ["new", "older", "shared"])
def test_a_write_through_local_reaches_a_held_element_or_raises_on_all(kind, block):
    records = rw.zeros(8, RECORD)
    mine = records.local.copy() if block == "shared" else records.local
    if block == "shared":
        records = rw.from_local(mine, copy=False)
    elif block == "new":
        del mine
    p = FOLLOWERS[kind](records)
    records["a"] += 1
    assert records["a"].sum() == 8
    if block == "new":
        mine = records.local
    if not mine.flags.writeable:  # a mirror is held
        assert rw.world.size > 1
        return
    mine["a"] = 5
    del mine
    if rw.world.size == 1:
        assert field_by_numpy(p) == 5
        return
    for _ in range(2):
        with pytest.raises(ValueError, match=r"written through \.local"):
            rw.sync()
    del p
    assert records["a"].sum() == 40


@several_ranks
@pytest.mark.parametrize("then", ["del p", "records['a'] = 0", "del p, records"])
def test_nothing_hides_that_an_element_has_missed_a_write(then):
    names = {"records": rw.zeros(8, RECORD)}
    exec("p = records[5]; records.local['a'] = 1", names)
    with pytest.raises(ValueError, match=r"written through \.local"):
        exec(f"{then}; rw.sync()", {"rw": rw}, names)
    names.clear()


def test_a_write_through_local_beside_an_element_is_no_error():
    x = rw.zeros(8)
    z, first = x[0, ...], int(x.offsets[rw.world.rank] == 0)
    x.local[first:] = 1
    assert (x.sum(), np.array(z)) == (7, 0)


@pytest.mark.launches
def test_an_element_that_missed_a_write_fails_the_job_at_its_end():
    script = """
        import numpy as np, rankwise as rw
        records = rw.zeros(8, [("a", "i8")])
        p = records[5]
        records.local["a"] = 1
        np.array(p)
    """
    job = launch(script, 2)
    assert job.returncode
    assert "written through .local" in job.stderr


def test_rows_parts_diagonals_and_dtype_views_are_true_views():
    a = np.arange(16).reshape(4, 4) * 1j
    takes = [lambda a: a[2], np.diagonal, np.real, np.imag, lambda a: a.real.view("i8"), np.diag]
    for x in layouts(a):
        views = [take(x) for take in takes]
        x += 1 + 1j
        for view, take in zip(views, takes):
            assert_same(view, take(a + (1 + 1j)))


def test_a_loop_does_not_give_an_element_that_was_written_through_local():
    x = rw.zeros(2 * rw.world.size)
    elements = iter(x)
    next(elements)
    x.local[...] = 1
    if rw.world.size == 1:  # it reads each element when it gives it
        assert list(elements) == [1]
        return
    with pytest.raises(ValueError, match=r"written through \.local"):
        list(elements)


def test_numpy_reads_a_current_element_where_it_calls_no_hook():
    writes = [
        lambda r: r["a"].__iadd__(1),
        lambda r: r.__setitem__([5, 0], (2, 3, (4,))),
        lambda r: np.add.at(r["a"], [5, 5], 1),
        lambda r: r[5].__setitem__("a", 9),
        lambda r: r.sort(order="a"),
    ]
    for take in TAKING.values():
        seen = [], []
        for records, values in zip((rw.zeros(8, RECORD), np.zeros(8, RECORD)), seen):
            p, z, plain = take(records), records["a"][5, ...], np.zeros(1, RECORD)
            for write in writes:
                write(records)
                plain[0] = p
                values += [np.array([p, p])["a"].tolist(), plain["a"].item(), np.array(z).item()]
        assert seen[0] == seen[1]


def test_a_plain_view_of_an_element_outlives_it_and_stays_current():
    records = rw.zeros(8, RECORD)
    views = np.asarray(records["a"][5, ...]), np.asarray(records[5])["a"], records[np.array(5)]
    records["a"] += 1
    assert [views[0], views[1], np.array(views[2])["a"]] == [1, 1, 1]


def test_the_short_paths_refresh_an_element_too():
    x = rw.zeros(4)
    z, seen = x[1, ...], []
    for write in ("x[1] = 2.0", "x[:2] = 3.0", "x[:2] = x[2:] + 4", "x += 1.0", "np.add(x, x, x)"):
        exec(write, {"x": x, "np": np})
        seen.append(np.array(z).item())
    assert seen == [2, 3, 4, 5, 10]


def test_ranks_may_drop_an_element_at_different_times():
    x = rw.zeros(4)
    dropped, kept = x[1, ...], x[3, ...]
    if rw.world.rank == 0:
        del dropped
    x += 1
    assert np.array(kept) == 1


def test_a_write_to_an_element_reaches_its_array():
    a = np.zeros(4, RECORD)
    for records in (*layouts(a), a):
        records[1]["a"] = 3
        records[2]["at"][1] = 4
        records[2]["inner"]["k"] += 5
        for p in records:
            p["at"] += 1
        np.put(records[0]["at"], 0, 6)
        records[0]["at"].sort()
        z = records["a"][3, ...]
        z[...] = 9
        z *= 2
        records["a"][0, ...].fill(7)
        assert records["a"].tolist() == [7, 3, 0, 18]
        assert records["at"].tolist() == [[1, 6], [1, 1], [1, 5], [1, 1]]
        assert records["inner"]["k"].tolist() == [0, 0, 5, 0]
    with pytest.raises(ValueError, match="read-only"):
        np.broadcast_to(rw.zeros(4), (2, 4))[1, 1, ...][...] = 1


@pytest.mark.parametrize(
    ("key", "items"),
    [
        (slice(2), lambda m: [m[1], m[0]]),
        (slice(2), lambda m: (m[2], [m[0, 1, ...], 7, m[0, 0]])),
        (0, lambda m: [m[0, 2, ...], m[0, 0, ...], m[0, 1, ...]]),
        ((None, slice(2)), lambda m: [m[1], m[0]]),
        ([0, 1], lambda m: [m[1], m[0]]),
        (..., lambda m: list(m.T)),
    ],
)
def test_the_items_of_a_list_are_written_in_numpys_order(key, items):
    a = np.arange(9).reshape(3, 3)
    arrays = list(layouts(a))
    a[key] = items(a)
    for x in arrays:
        x[key] = items(x)
        assert_same(x, a)
