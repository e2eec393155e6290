"""An array keeps the byte order of its dtype, and its bytes lie as NumPy's do."""

import numpy as np
import pytest

import rankwise as rw
from parity import check
from samples import filled
from support import assert_same, distribute, layouts, whole

MIXED = np.dtype([("a", ">i4", (2,)), ("b", "<f8"), ("c", [("d", ">c8"), ("e", ">U2")], (3,))])
CODES = ("u2", "i4", "i8", "f2", "f8", "c8", "c16", "M8[s]", "m8[D]", "U3")
DTYPES = [*(np.dtype(f">{code}") for code in CODES), MIXED]


def sample(dtype, shape=(5, 4)):
    return filled(np.random.default_rng(0), shape, dtype.newbyteorder("=")).astype(dtype)


def assert_same_bytes(actual, expected):
    actual = whole(actual)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def test_a_cast_to_the_other_order_shows_in_a_view():
    x = rw.asarray(np.arange(3, dtype="u2")).astype(">u2")
    assert x.dtype == x.local.dtype == ">u2"
    assert_same(x.view("u2"), np.array([0, 256, 512], "u2"))
    x.view("<u2")[0] = 1
    assert x[0] == 256


KEEPING = {
    "copies": lambda a: a.copy(),
    "views": lambda a: a.T[::-1, 1:],
    "reshapes": lambda a: a.reshape(2, 10),
    "index arrays": lambda a: a[[3, 0], 1:],
    "masks": lambda a: a[np.eye(5, 4, dtype=bool)],
    "take": lambda a: np.take(a, [2, 1], 1),
    "roll": lambda a: np.roll(a, 2, 0),
    "tile": lambda a: np.tile(a, 2),
    "repeat": lambda a: np.repeat(a, [1, 0, 2, 1, 1], 0),
    "resize": lambda a: np.resize(a, (3, 9)),
    "delete": lambda a: np.delete(a, 1, 0),
    "pad": lambda a: np.pad(a, 1, "edge"),
    "zeros_like": np.zeros_like,
    "byteswap": lambda a: a.byteswap(),
    "a swapped view": lambda a: a.byteswap().view(a.dtype.newbyteorder()),
    "a cast": lambda a: a.astype(a.dtype.newbyteorder()),
    "a cast to native": lambda a: a.astype(a.dtype.newbyteorder("=")),
    "concatenate": lambda a: np.concatenate([a, a]),
    "concatenate to a dtype": lambda a: np.concatenate([a, a], dtype=a.dtype),
    "==": lambda a: a == a[::-1],
}


@pytest.mark.parametrize("name", KEEPING)
def test_results_have_numpys_dtype_and_bytes(name):
    rng = np.random.default_rng(1)
    for dtype in DTYPES:
        a = sample(dtype)
        assert_same_bytes(KEEPING[name](distribute(a, rng)), KEEPING[name](a))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arrays_are_made_and_moved_in_their_byte_order(dtype):
    a = sample(dtype)
    x = rw.asarray(a)
    root = a if rw.world.rank == 0 else None
    for made in (x.redistribute(1), rw.scatter(root), rw.bcast(root), rw.from_local(x.local)):
        assert_same_bytes(made, a)
    assert_same_bytes(rw.zeros(3, dtype), np.zeros(3, dtype))
    assert_same_bytes(rw.full(3, a[1, 1, ...], dtype), np.full(3, a[1, 1, ...], dtype))
    assert x[2, 1] == a[2, 1]
    assert x.byteswap(inplace=True) is x
    assert_same_bytes(x, a.byteswap())


def test_shared_memory_may_be_in_the_other_order():
    block = np.ones(3, ">i4")
    x = rw.from_local(block, copy=False)
    x += 1
    assert block.tolist() == [2, 2, 2]


def test_fields_and_parts_are_views_in_their_own_order():
    a, z = sample(MIXED, (6,)), sample(np.dtype(">c16"))
    for records in layouts(a):
        expected = a.copy()
        for target in (records, expected):
            target["a"] += 1
            target["c"]["d"].imag = 2
            target[1] = target[4]
        assert_same_bytes(records, expected)
    assert_same_bytes(rw.asarray(z).imag, z.imag)


def updated(update):
    def run(a, b):
        update(a, b)
        return a

    return run


COMPUTING = {
    "arithmetic": lambda a, b: a * b + 1,
    "powers": lambda a, b: (a**2, a % 3),
    "folds": lambda a, b: (a.sum(), a.max(0), a.cumsum(1), a.argmin(0), a.any()),
    "where": lambda a, b: np.where(a > 3, a, b),
    "sorts": lambda a, b: (np.sort(a, 0), np.argsort(a, 1, stable=True), np.unique(a)),
    "products": lambda a, b: a @ b.T,
    "indices": lambda a, b: a[(b % 4).astype(">i2")],
    "casts": lambda a, b: (a.astype("f4"), a.astype(">c8"), a.astype(">U"), a.astype(bool)),
    "in place": updated(lambda a, b: a.__iadd__(b)),
    "out with where": updated(lambda a, b: np.negative(b, out=a, where=b > 3)),
    "two outputs": lambda a, b: np.divmod(b, 3, out=(a, None)),
    "a fold's out": updated(lambda a, b: b.sum(1, out=a[:, 0])),
    "a scan's out": updated(lambda a, b: b.cumsum(0, out=a)),
    "reduceat": updated(lambda a, b: np.add.reduceat(b, [0, 2], 0, out=a[:2])),
    "at": updated(lambda a, b: np.add.at(a, [0, 0, 3], b[:3])),
    "assignment": updated(lambda a, b: a.__setitem__(slice(1, 3), b[:2].astype("i1"))),
    "masked assignment": updated(lambda a, b: a.__setitem__(b > 3, 7)),
    "copyto": updated(lambda a, b: np.copyto(a, b, where=b > 3)),
    "fill": updated(lambda a, b: a.fill(5)),
    "sort in place": updated(lambda a, b: a.sort(0)),
}


@pytest.mark.parametrize("name", COMPUTING)
@pytest.mark.parametrize("dtype", [">i4", ">f8"])
def test_computing_gives_numpys_values(name, dtype):
    a, b = np.random.default_rng(2).integers(9, size=(2, 5, 4)).astype(dtype)
    check(COMPUTING[name], a, b)
    check(COMPUTING[name], a, b.astype(dtype[1:]))


def test_dates_compute_in_the_other_order():
    days = np.array([5, 300, 1, 70000], ">M8[D]")
    check(lambda a: (a.max(), np.sort(a), a - a[::-1], a.astype(">M8[s]"), np.diff(a)), days)


def test_a_large_array_is_swapped_within_its_formula():
    a = np.arange(200_000, dtype=">f8")
    assert_same(rw.asarray(a) * 2 + 1, a * 2 + 1)


def test_raw_bytes_are_in_the_arrays_own_order_or_refused():
    x = rw.arange(4).astype(">u2")
    assert bytes(x) == bytes(np.arange(4).astype(">u2"))
    pytest.importorskip("mpi4py")
    with pytest.raises(ValueError, match="native byte order"):
        rw.mpi_datatype(x, within="C")
