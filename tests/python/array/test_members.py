"""Every method and attribute of ndarray, on a split array."""

import ctypes
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rankwise as rw
from listing import check_page, divided
from members import ABSENT, NOT_SAMPLED, SAMPLES, A
from support import assert_close, assert_same, distribute, layouts

NAMES = sorted(SAMPLES.keys() & set(dir(np.ndarray)))


def assert_equal(actual, expected, note):
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected), note
        for one, other in zip(actual, expected, strict=True):
            assert_equal(one, other, note)
    elif isinstance(expected, np.ndarray | np.generic):
        assert_close(actual, expected, note)
    else:
        assert actual == expected, note


def test_every_member_has_a_sample():
    removed = {"itemset", "newbyteorder", "ptp", "tostring"}  # early NumPy 2 still lists them
    assert set(dir(np.ndarray)) - {"__buffer__"} - removed - ABSENT - NOT_SAMPLED == set(NAMES)
    assert not any(hasattr(rw.asarray(A), name) for name in ABSENT)


@pytest.mark.filterwarnings("ignore:Setting the:DeprecationWarning")
def test_members_give_numpys_values_and_are_listed(gather_limit):
    gathering = set()
    for name in NAMES:
        expected = SAMPLES[name](A.copy())
        gather_limit(0)
        try:
            SAMPLES[name](rw.asarray(A))
        except TypeError as error:
            if "RW_GATHER_LIMIT" not in str(error):
                raise
            gathering.add(name)
            gather_limit(A.nbytes)
        uneven = distribute(A, np.random.default_rng(1), split=1, descending=False)
        for x in (rw.asarray(A), uneven):
            assert_equal(SAMPLES[name](x), expected, name)
    special = [name for name in NAMES if name.startswith("_")]
    kinds = {"Methods and attributes": sorted(set(NAMES) - set(special)), "Special": special}
    rows = [
        [kind, *divided(*([n for n in names if (n in gathering) == way] for way in (False, True)))]
        for kind, names in kinds.items()
    ]
    check_page("Members of ndarray", ["Kind", "Distributed", "Gathers"], rows)


def test_a_probe_does_not_gather(gather_limit):
    gather_limit(0)
    x = rw.asarray(A)
    assert {name for name in dir(np.ndarray) if not hasattr(x, name)} - {"__buffer__"} >= ABSENT
    assert not hasattr(x.data, "dtype")


def test_flags_are_numpys():
    names = [name for name in dir(A.flags) if not name.startswith("_")]
    for take in (lambda a: a, lambda a: a.T, lambda a: a[:, ::2], lambda a: a[1:], np.diagonal):
        x, a = rw.asarray(A), A.copy()
        ours, numpys = take(x).flags, take(a).flags
        assert [getattr(ours, n) for n in names] == [getattr(numpys, n) for n in names]
        assert [ours[key] for key in "CFOWAB"] == [numpys[key] for key in "CFOWAB"]


def test_a_read_only_array_takes_no_write_until_it_is_writable_again():
    x = rw.asarray(A)
    earlier = x[1:]
    x.flags.writeable = False
    for target in (x, x[1:], x.local):
        with pytest.raises(ValueError, match="read-only"):
            target += 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        x[1:].setflags(write=True)
    earlier[...] = 0
    x.flags["WRITEABLE"] = True
    diagonal = x.diagonal()
    diagonal.setflags(write=True)
    diagonal += 1
    assert_same(x, np.array([[6, 1, 4, 2], [0, 1, 0, 0], [0, 0, 1, 0]]))
    with pytest.raises(ValueError, match="WRITEABLE"):
        np.broadcast_to(x, (2, 3, 4)).setflags(write=True)


def test_setting_the_shape_leaves_an_ordinary_array():
    x = alias = rw.arange(12)
    x.shape = 3, 4
    x[1] = -1
    x += 1
    assert alias.gather().tolist() == [[1, 2, 3, 4], [0] * 4, [9, 10, 11, 12]]
    block, element = x.local, x[0, 1, ...]
    x.shape = -1
    x[1] = 50
    assert (element, block.ndim, x.shape) == (50, 2, (12,))
    with pytest.raises(AttributeError, match="in-place"):
        rw.asarray(A).T.shape = 12
    with pytest.raises(ValueError, match="size 12"):
        x.shape = 5


def test_renaming_the_fields_changes_that_array_alone():
    fields = [("a", "i8"), ("b", [("c", "f4")], 2)]
    x, other = rw.zeros(4, fields), rw.zeros(4, fields)
    x.dtype.names = ("u", "v")
    x["u"] = 3
    for renamed in (x, x[1:], x[0], x.copy(), x.local, x.gather()):
        assert renamed.dtype.names == ("u", "v")
    assert x["u"].sum() == 12
    whole = other.gather()
    whole.dtype.names = ("p", "q")
    whole.dtype["q"].base.names = ("r",)
    assert other.gather().dtype == rw.zeros(2, fields).dtype == np.dtype(fields)


def test_a_dtype_that_is_renamed_is_not_taken_for_its_former_self():
    dtype = np.dtype([("a", "i8"), ("b", "i8")])
    for k in range(500):  # until some name hashes to the place of an earlier one
        dtype.names = (f"name{k}", "b")
        assert rw.empty(1, dtype).dtype == dtype


def test_renaming_the_fields_reaches_the_views_that_share_the_dtype():
    fields = [("a", "i8"), ("b", "i8")]
    a = np.arange(48).view(fields).reshape(4, 6)
    x = rw.asarray(a)

    def views(m):
        older = [m[1:], m[2], m.T, m.reshape(8, 3), m.view(), m.diagonal(), m[::-1][:, :2]]
        older += [np.broadcast_to(m, (2, 4, 6)), sliding_window_view(m, 2, axis=0)]
        return [m, *older, m.view(fields)]

    ours, numpys = views(x), views(a)
    for renamed, names in ((0, ("b", "a")), (1, ("a", "c")), (-1, ("d", "a"))):
        ours[renamed].dtype.names = numpys[renamed].dtype.names = names
        for actual, expected in zip(ours, numpys, strict=True):
            assert_same(actual["a"], expected["a"])
            assert actual.gather().dtype == actual.dtype == expected.dtype


def test_views_of_another_size():
    a = np.arange(24.0).reshape(2, 12)
    for x in (*layouts(a), rw.asarray(a[0]), rw.asarray(a[0, :2]), rw.asarray(a[:0], split=1)):
        whole = x.gather()
        if x.strides[-1] < 0:
            with pytest.raises(ValueError, match="contiguous"):
                x.view("u1")
            continue
        for dtype in ("c16", "u1", ">i4", "f8,f8", "(2,)f4", "V"):
            assert x.view(dtype).tobytes() == whole.tobytes()
            assert (x.view(dtype).shape, x.view(dtype).dtype) == (
                whole.view(dtype).shape,
                whole.view(dtype).dtype,
            )
    pairs = rw.zeros((5, 2))
    pairs.view("c16")[...] = 1 + 2j
    assert_same(pairs, np.tile([1.0, 2.0], (5, 1)))
    with pytest.raises(ValueError, match="divisor"):
        rw.zeros(3).view("c16")


def test_what_gets_a_whole_copy_cannot_write_to_it():
    x = rw.asarray(A)
    assert type(x.view(np.recarray)) is np.recarray
    for whole in (x.view(np.recarray), np.frombuffer(x.data, A.dtype), np.from_dlpack(x)):
        with pytest.raises(ValueError, match="read-only"):
            whole[0] = 1


def test_an_address_is_the_arrays_own_or_is_refused():
    x = rw.zeros(100_000)
    if rw.world.size > 1:
        advice = r"Use rw\.gather" if rw._core.controls() else r"local\.ctypes"
        with pytest.raises(TypeError, match=advice):
            x.ctypes.data_as(ctypes.c_void_p)
        return
    address = x.ctypes.data
    before = x + 1
    ctypes.c_double.from_address(address).value = 5
    assert (x[0], before[0]) == (5, 1)


def test_resize():
    for order in "CF":
        for shape in ((2, 2), (4, 5), (6, 2), 0):
            x, a = rw.asarray(A).copy(order), A.copy(order)
            x.resize(shape)
            a.resize(shape, refcheck=False)
            x += 1
            assert_same(x, a + 1)
    x = rw.asarray(A)
    view = x[1:]
    for refused, reason in ((x, "referenced"), (view, "own its data"), (x[:, ::2], "segment")):
        with pytest.raises(ValueError, match=reason):
            refused.resize(2)


def test_casts_that_cannot_be_split(shared_tmp):
    x = rw.asarray(A)
    for dtype in (object, np.dtypes.StringDType(), "(2,)f4"):
        assert_same(x.astype(dtype), A.astype(dtype))
    days = np.array(["2020-01-02", "2021-03-04T05"])
    assert_same(rw.asarray(days).astype("M8"), days.astype("M8"))
    x.dump(shared_tmp / "x")
    assert_same(pickle.loads((shared_tmp / "x").read_bytes()), A)


def test_a_view_with_a_gap_over_a_field_cannot_destroy_it():
    x = rw.ones(9, "f8,f8,f8")
    partial = np.dtype({"names": ["a", "b"], "formats": ["f8", "f8"], "itemsize": 24})
    with pytest.raises(ValueError, match="read-only"):
        x.view(partial)[5:] = np.zeros((), partial)
    x.view("i8,f8,f8")[5:] = (0, 0, 2)
    assert x["f2"].gather().tolist() == [1] * 5 + [2] * 4
