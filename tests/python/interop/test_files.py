"""rw.load and rw.save against np.save and np.load."""

import io
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

import rankwise as rw
from samples import RECORDS, filled
from support import NUMBERS, assert_same, barrier, distribute, launch, layouts, random_array

OTHERS = ["M8[s]", "m8[10ms]", "U5", "S3", "V4", "g", "G"]


def put(path, content):
    barrier()
    if rw.world.rank == 0:
        path.write_bytes(content)
    barrier()
    return path


def as_bytes(a, version=None):
    stream = io.BytesIO()
    npy.write_array(stream, a, version)
    return stream.getvalue()


def header_only(shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def assert_saved_as(path, x, a):
    rw.save(path, x)
    assert path.read_bytes() == as_bytes(a), (a.dtype, a.shape, a.strides)
    barrier()


def io_counters():
    lines = Path("/proc/thread-self/io").read_text().splitlines()
    return {name: int(value) for name, value in (line.split(": ") for line in lines)}


def test_every_dtype_loads_from_either_byte_order_and_saves_as_numpy_does(shared_tmp):
    rng = np.random.default_rng(0)
    arrays = [random_array(rng, (5, 2), dtype) for dtype in NUMBERS]
    arrays += [np.arange(95, 105).reshape(5, 2).astype("i4").astype(name) for name in OTHERS]
    # A long double has padding, which would otherwise differ from rank to rank.
    for a in map(rw.bcast, arrays):
        for stored in (a, a.byteswap().view(a.dtype.newbyteorder())):
            x = rw.load(put(shared_tmp / "a.npy", as_bytes(stored)))
            assert x.dtype == stored.dtype
            np.testing.assert_array_equal(x.gather(), a)
            assert_saved_as(shared_tmp / "b.npy", x, stored)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("dtype", RECORDS, ids=range(len(RECORDS)))
def test_records_load_from_either_byte_order_and_save_as_numpy_does(shared_tmp, dtype):
    a = filled(np.random.default_rng(0), (5, 2), dtype)
    for stored in (a, np.asfortranarray(a), a.astype(a.dtype.newbyteorder())):
        for split in (0, 1):
            x = rw.load(put(shared_tmp / "a.npy", as_bytes(stored)), split=split)
            assert_same(x, stored)
    assert_saved_as(shared_tmp / "b.npy", rw.asarray(a, split=1), a)


def test_a_record_may_mix_byte_orders_and_have_thousands_of_fields(shared_tmp):
    mixed = np.dtype([("a", ">i4", (2,)), ("b", "<f8"), ("c", [("d", ">c8"), ("e", ">U2")], (3,))])
    a = filled(np.random.default_rng(1), (9000,), mixed.newbyteorder("=")).astype(mixed)
    assert_same(rw.load(put(shared_tmp / "a.npy", as_bytes(a))), a)
    assert_saved_as(shared_tmp / "b.npy", rw.asarray(a), a)
    wide = np.arange(8000, dtype="u2").view([(f"field{i}", "u2") for i in range(4000)])
    with pytest.warns(UserWarning, match="format 2.0"):
        assert_saved_as(shared_tmp / "b.npy", rw.asarray(wide), wide)
    assert rw.load(shared_tmp / "b.npy")["field3999"].gather().tolist() == [3999, 7999]


def test_every_version_and_order_loads_on_every_axis(shared_tmp):
    a = np.arange(60, dtype=">i2").reshape(3, 5, 4)
    for version in [(1, 0), (2, 0), (3, 0)]:
        for order in "CF":
            path = put(shared_tmp / "a.npy", as_bytes(np.asarray(a, order=order), version))
            for split in (0, 1, -1):
                x = rw.load(path, split=split)
                assert x.split == split % 3
                assert max(x.counts) - min(x.counts) <= 1
                assert x.local.flags[order]
                assert_same(x, a)


def test_any_view_is_saved_as_numpy_saves_it(shared_tmp):
    path, a = shared_tmp / "a.npy", np.arange(60.0).reshape(3, 5, 4) * (1 + 2j)
    views = [
        lambda x: x,
        lambda x: x.T,
        lambda x: x.transpose(1, 0, 2),
        lambda x: x[::-1, 1::2, ::-3],
        lambda x: x[1],
        lambda x: x[:, None, 2],
        lambda x: x.imag,
        lambda x: np.broadcast_to(x[:1], (2, 2, 5, 4)),
    ]
    for view in views:
        assert_saved_as(path, view(a), view(a))
        for split in range(3):
            assert_saved_as(path, view(distribute(a, split=split)), view(a))
    for x in layouts(a):
        rw.save(path, x[:, ::-2] + 1)
        assert_same(np.load(path), a[:, ::-2] + 1)
        rw.save(path, x)
        assert_same(np.load(path), a)


def test_byte_order_and_memory_order_reach_the_file_together(shared_tmp):
    path, a = shared_tmp / "a.npy", np.arange(35.0).reshape(5, 7)
    for make in (
        lambda x: x.astype(">f4", order="F"),
        lambda x: x.astype(">i2").T,
        lambda x: x.astype(">c8")[::-2, 1::3],
        lambda x: x.copy("F") + 1,
        lambda x: x[:, [0, 2, 3]],
    ):
        for split in (0, 1):
            assert_saved_as(path, make(distribute(a, split=split)), make(a))
            assert_saved_as(shared_tmp / "b.npy", rw.load(path, split=split), np.load(path))


def test_empty_and_zero_dimensional_arrays_survive(shared_tmp):
    path = shared_tmp / "a.npy"
    for shape in [(0,), (0, 3), (3, 0), (2**40, 0, 2), (1,) * 32]:
        a = np.ones(shape, "f4")
        for split in (0, -1):
            assert_saved_as(path, rw.asarray(a, split=split), a)
            x = rw.load(path, split=split)
            assert (x.shape, x.dtype) == (shape, a.dtype)
    assert_saved_as(path, np.array(2.5), np.array(2.5))
    assert_same(np.asarray(rw.load(path)), np.load(path))


def test_any_byte_but_zero_is_a_true_bool(shared_tmp):
    content = as_bytes(np.array([0, 2, 255, 1], "u1").view(bool))
    assert rw.load(put(shared_tmp / "a.npy", content)).sum() == 3


def test_any_path_works(shared_tmp):
    a = np.arange(5)
    for name in ["ufs:a b", "höhe", os.fsdecode(b"\xff%s%n"), "x" * 251]:
        rw.save(str(shared_tmp / name), rw.asarray(a))
        assert_same(rw.load(os.fsencode(shared_tmp / f"{name}.npy")), a)
    assert len(os.listdir(shared_tmp)) == 4


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/io"), reason="no I/O accounting")
@pytest.mark.parametrize("split", [0, 1])
def test_ranks_share_the_bytes_in_few_calls(shared_tmp, split):
    x, path = rw.ones((20000, 7), split=split), shared_tmp / "a.npy"
    share = 8 * x.size * (1 / rw.world.size + 1 / 7)
    before = io_counters()
    rw.save(path, x)
    rw.load(path, split=split)
    used = {name: value - before[name] for name, value in io_counters().items()}
    assert max(used["rchar"], used["wchar"]) < share
    assert used["syscr"] + used["syscw"] < 1000


def test_a_bad_file_names_its_fault_on_every_rank(shared_tmp):
    good, archive = as_bytes(np.arange(100.0)), io.BytesIO()
    np.savez(archive, a=np.arange(3))
    cases = [
        (b"", ValueError, "empty"),
        (b"1,2,3\n4,5,6\n7,8,9\n", ValueError, "not a .npy file"),
        (good[:4], ValueError, "truncated"),
        (good[:50], ValueError, "truncated"),
        (good[:-1], ValueError, "800 bytes, but 799"),
        (good.replace(b"shape", b"shaep"), ValueError, "malformed"),
        (archive.getvalue(), ValueError, ".npz"),
        (pickle.dumps(np.arange(3)), ValueError, "pickled"),
        (as_bytes(np.array([{}, None])), ValueError, "pickled"),
        (header_only((2**50,)), ValueError, "truncated"),
        (header_only((2**40, 2**40)), ValueError, "overflows"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", ValueError, "limit"),
        (header_only((0,) * 33), NotImplementedError, "32 dimensions"),
        (as_bytes(np.zeros(2, "i4,O")), ValueError, "pickled"),
        (as_bytes(np.zeros(2, "i4,f8"))[:-1], ValueError, "24 bytes, but 23"),
    ]
    for content, error, text in cases:
        with pytest.raises(error, match=f"bad.npy': .*{text}"):
            rw.load(put(shared_tmp / "bad.npy", content))
    with pytest.raises(FileNotFoundError, match="missing.npy"):
        rw.load(shared_tmp / "missing.npy")
    with pytest.raises(IsADirectoryError):
        rw.load(shared_tmp)
    with pytest.raises(FileNotFoundError, match="missing/a.npy"):
        rw.save(shared_tmp / "missing" / "a.npy", rw.ones(3))
    with pytest.raises(ValueError, match="out of order"):
        rw.save(shared_tmp / "a.npy", rw.asarray(np.zeros(2, "i4,f8")[["f1", "f0"]]))
    path = put(shared_tmp / "bad.npy", good + b"more arrays may follow")
    with pytest.raises(np.exceptions.AxisError):
        rw.load(path, split=1)
    assert rw.load(path).sum() == 4950


@pytest.mark.launches
def test_a_rank_that_is_killed_while_it_writes_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(3))
    script = """
        import resource, signal, sys
        import rankwise as rw
        x = rw.ones(1000)
        if rw.world.rank == 1:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))
        rw.save(sys.argv[1], x)
    """
    job = launch(script, 2, args=[path])
    assert job.returncode != 0
    assert f"signal {signal.SIGXFSZ.value}" in job.stdout + job.stderr
    assert_same(np.load(path), np.arange(3))
