"""Split arrays as NumPy arrays, bytes, pickles and text; the limit; rw.gather and rw.sync."""

import ctypes
import hashlib
import io
import pickle

import numpy as np
import pytest
from numpy.lib.recfunctions import repack_fields

import rankwise as rw
from rankwise._array import gathering
from rankwise._array.conversion import ConversionError
from support import assert_same, counted, distribute, layouts

M = np.arange(20.0).reshape(4, 5)
RECORDS = np.array([(1, 2.5), (3, 4.5)], np.dtype("i1,f8", align=True))
SAMPLES = [M, M.astype(">i4"), M[:0], M > 3, RECORDS, np.arange(2).astype("M8[D]")]


def called_from(module, code, x):
    """Runs `code` as a function of that module would."""
    return eval(code, {"__name__": module, "np": np, "x": x})


@pytest.mark.parametrize("a", SAMPLES)
def test_a_conversion_is_a_snapshot_that_stays_read_only(a):
    for x in layouts(a):
        for whole in (np.asarray(x), np.asarray(x, a.dtype), x.to_numpy()):
            assert_same(whole, a)
            assert not whole.flags.writeable
        assert np.array(x).flags.writeable
        assert x.tolist() == a.tolist()


def test_a_snapshot_keeps_its_values_and_its_order():
    x = rw.asarray(M)
    whole = np.asarray(x.T)
    x += 1
    assert_same(whole, M.T)
    assert whole.flags.f_contiguous
    with pytest.raises(ValueError, match="WRITEABLE"):
        whole.flags.writeable = True
    with pytest.raises(ValueError, match="only by a copy"):
        np.asarray(x, copy=False)


def test_where_numpy_or_the_caller_would_copy_the_result_is_writable():
    x = rw.asarray(M)
    for whole in (np.asarray(x, "u1"), np.uint8(x)):
        assert_same(whole, M.astype("u1"))
        assert whole.flags.writeable
    assert called_from("scipy.fft._basic", "np.asarray(x)", x).flags.writeable
    assert not called_from("scipy.ndimage", "np.asarray(x)", x).flags.writeable


def test_a_write_that_ignores_the_flag_is_reported():
    whole = np.asarray(rw.asarray(M))
    ctypes.memset(whole.ctypes.data + 8, 1, 1)
    with pytest.warns(RuntimeWarning, match=r"\(4, 5\), and the array has not changed"):
        del whole


def test_bytes_are_numpys():
    x = distribute(M, split=1).copy()
    for view in (lambda a: a, lambda a: a.T, lambda a: a.T[::2]):
        for order in "CFAK":
            assert view(x).tobytes(order) == view(M).tobytes(order)
    file = io.BytesIO()
    file.write(x)
    assert bytes(x) == file.getvalue() == M.tobytes()
    assert hashlib.sha256(x).digest() == hashlib.sha256(M).digest()
    for attempt in (memoryview, file.readinto):
        with pytest.raises(TypeError):
            attempt(x)


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle_holds_a_writable_numpy_array(protocol):
    x = rw.asarray(M)
    data = pickle.dumps([x, x, x.T], protocol)
    assert b"rankwise" not in data
    first, again, transposed = pickle.loads(data)
    assert first is again
    first += x
    assert_same(first, 2 * M)
    assert_same(transposed, M.T)


@pytest.mark.parametrize(
    ("module", "code", "caller", "way_out"),
    [
        ("job", "np.asarray(x)", "numpy.asarray", "rw.gather"),
        ("job", "x.tolist()", "tolist", "slice"),
        ("job", "bytes(x)", "tobytes", "tofile"),
        ("job", "x.__reduce_ex__(5)", "pickle", "np.save"),
        ("matplotlib.image", "np.ma.masked_invalid(np.array(x))", "matplotlib", "Plot a slice"),
        ("h5py._hl.base", "np.asarray(x)", "h5py", "x.store"),
    ],
)
def test_past_the_limit_two_lines_name_the_way_out(gather_limit, module, code, caller, way_out):
    x = rw.asarray(M)
    gather_limit(M.nbytes)
    assert counted("bytes_gathered", lambda: called_from(module, code, x)) == M.nbytes
    gather_limit(M.nbytes - 1)
    before = rw.world.stats()
    with pytest.raises(TypeError) as raised:
        called_from(module, code, x)
    after = rw.world.stats()
    assert after.pop("bytes_live") <= before.pop("bytes_live")  # the collector may have run
    assert after == before
    what, advice = str(raised.value).splitlines()
    where = "one rank" if rw._core.controls() else "each rank"
    assert what.startswith(f"{caller} needs all of shape (4, 5) on {where}: 160 bytes")
    assert way_out in advice


def test_the_limit_does_not_make_equal_arrays_unequal(gather_limit):
    x = rw.asarray(M)
    gather_limit(0)
    for compare in (np.array_equal, np.array_equiv):
        with pytest.raises(ConversionError, match="RW_GATHER_LIMIT"):
            compare([x], [x])


def test_the_limit_is_read_as_a_size(gather_limit):
    sizes = {"0": 0, "5e8": 5 * 10**8, "2k": 2048, "1.5 GiB": 3 << 29, "inf": 2**63 - 1}
    for text, size in sizes.items():
        gather_limit(text)
        assert gathering.gather_limit(rw.world) == size
    for text in ("-1", "nan", "lots", "G", "4X", "4Gi"):
        gather_limit(text)
        with pytest.raises(ValueError, match=f"RW_GATHER_LIMIT={text} is not a size"):
            np.asarray(rw.ones(2))


@pytest.mark.skipif("rw.world.size == 1")
def test_ranks_must_be_given_the_same_limit(gather_limit):
    for others, message in (("2", "differs between the ranks"), ("", "differs"), ("x", "not a")):
        gather_limit(others if rw.world.rank else 1)
        with pytest.raises(ValueError, match=message):
            rw.Context()


@pytest.mark.skipif("rw.world.size == 1")
def test_a_conversion_on_one_rank_alone_is_explained():
    ctx = rw.Context()
    x = rw.ones(5, ctx=ctx)
    with pytest.raises(rw.CollectiveError) as raised:
        x.sum() if ctx.rank else np.asarray(x)
    assert ctx.rank or "rw.gather(x, root=0)" in raised.value.__notes__[0]


def test_fallbacks_are_counted():
    x = rw.asarray(np.eye(3))
    assert counted("fallbacks", lambda: np.linalg.det(x)) == 1
    assert counted("bytes_gathered", lambda: np.linalg.det(x)) == 72
    assert counted("bytes_gathered", lambda: (x.gather(), x.sum(axis=0))) == 0


def test_gather_takes_anything_at_any_size(gather_limit):
    gather_limit(0)
    x, last = rw.asarray(M), rw.world.size - 1
    for value in (x, M, M.view(np.recarray), M.tolist(), list(x), [tuple(x[0]), *M[1:]]):
        whole = rw.gather(value)
        assert type(whole) is np.ndarray
        assert whole.flags.writeable
        assert not np.shares_memory(whole, M)
        assert_same(whole, M)
        assert (rw.gather(value, last) is None) == (rw.world.rank != last)
        with pytest.raises(ValueError, match="root"):
            rw.gather(value, last + 1)


def test_sync_leaves_no_work_pending():
    y = rw.ones(300_000) * 2 + 1
    assert counted("agreements", rw.sync) == 1
    assert counted("passes", lambda: y.local) == 0
    assert (y.local == 3).all()


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 5, "edgeitems": 1, "precision": 2}, {"linewidth": 30}]
)
def test_text_is_numpys(options):
    wide = np.arange(1400, dtype="f4").reshape(2, 7, 100) / 7
    wide[1, 3, 50] = 1e30
    with np.printoptions(**options):
        for a in (*SAMPLES, wide):
            a = repack_fields(a)
            x = distribute(a, split=a.ndim - 1)
            for show in (np.array_repr, np.array_str, np.array2string):
                assert show(x) == show(a)
            assert np.array2string(x, 40, 1, edgeitems=2) == np.array2string(a, 40, 1, edgeitems=2)
            if rw.world.size == 1:
                assert (repr(x), str(x), f"{x}") == (repr(a), str(a), f"{a}")


def test_a_summary_needs_no_gather(gather_limit):
    gather_limit(0)
    assert np.array_repr(rw.arange(5000)) == repr(np.arange(5000))


def test_flat_is_an_iterator_and_an_operand():
    a = np.arange(150.0).reshape(5, 3, 10).transpose(1, 0, 2)
    ours, theirs = rw.asarray(a).flat, a.flat
    assert iter(ours) is ours
    for element in ours:
        assert (element, ours.index) == (next(theirs), theirs.index)
        assert ours.coords == theirs.coords or ours.index == a.size
        if ours.index == 3:
            ours.base[0, 0, 5] = a[0, 0, 5] = -1
    assert ours.index == a.size
    assert_same(np.asarray(ours), np.asarray(theirs))
    assert_same(ours < 7, theirs < 7)
    assert (ours[4], next(ours)) == (theirs[4], next(theirs))


def test_an_array_is_a_sequence_to_compiled_code():
    get = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)(
        ("PySequence_GetItem", ctypes.pythonapi)
    )
    x = rw.arange(4)
    assert (get(x, 1), get(x, -1)) == (1, 3)
    for outside in (4, -5):
        with pytest.raises(IndexError):
            get(x, outside)


def test_pillow_makes_an_image_of_a_split_array():
    image = pytest.importorskip("PIL.Image")
    pixels = np.arange(60, dtype="u1").reshape(4, 5, 3)
    x = rw.asarray(pixels)
    for part in (np.s_[...], np.s_[::-1, :, 1]):
        assert_same(np.asarray(image.fromarray(x[part])), pixels[part])
    assert not hasattr(x, "__array_interface__")
