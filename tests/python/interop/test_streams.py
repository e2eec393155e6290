"""Split arrays to and from archives, text, raw data and open files, with no gather allowed."""

import gzip
import io
import os
import sys
import zipfile

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise._interop import npy
from samples import RECORDS, filled
from support import assert_same, barrier, distribute, several_ranks, whole

RANK, SIZE = rw.world.rank, rw.world.size
A = np.arange(35.0).reshape(5, 7) / 3


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch, gather_limit, split_from):
    gather_limit(0)
    monkeypatch.setattr(npy, "PIECE_BYTES", 100)
    split_from(30)


def written(write, *args, **keywords):
    write(stream := io.BytesIO(), *args, **keywords)
    return stream.getvalue()


def members(file):
    with zipfile.ZipFile(file) as archive:
        return [(e.filename, e.compress_type, e.extra, archive.read(e)) for e in archive.filelist]


def pairs():
    cube = np.arange(120, dtype=">i2").reshape(2, 3, 20)
    for split in (0, 1):
        x = distribute(A, split=split)
        yield from [(x, A), (x.T, A.T), (x[::-2, 1::2], A[::-2, 1::2]), (x[:0], A[:0])]
    yield distribute(cube, split=2).transpose(1, 0, 2), cube.transpose(1, 0, 2)
    yield rw.asarray(A[:1]), A[:1]
    for dtype in (RECORDS[1], [("ř", "u1"), ("é", "S200")]):
        records = rw.bcast(filled(np.random.default_rng(0), (4,), np.dtype(dtype)))
        yield rw.asarray(records), records


@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_binary_files_are_numpys(shared_tmp):
    split, plain = map(list, zip(*pairs()))
    for x, a in zip(split, plain):
        assert written(np.save, x) == written(np.save, a), (a.shape, a.dtype)
        x.tofile(shared_tmp / "raw")
        assert (shared_tmp / "raw").read_bytes() == a.tobytes()
    for name, module in (("savez", np), ("savez_compressed", rnp)):
        getattr(module, name)(shared_tmp / "a", *split, t=1.5, notes={"a": 1}, small=A)
        expected = written(getattr(np, name), *plain, t=1.5, notes={"a": 1}, small=A)
        assert members(shared_tmp / "a.npz") == members(io.BytesIO(expected))
    lists = written(rnp.savez, u=[split[1]], v=(split[0], A))
    assert lists == written(np.savez, u=[A.T], v=(A, A))
    assert written(rnp.save, arr=[split[1]]) == written(np.save, [A.T])


def test_text_is_numpys(shared_tmp):
    long, records = np.arange(30.0) / 7, np.array([(1, 2.5)] * 20, "i4,f8")
    notes = {"header": "a\nb", "footer": "é", "comments": "% ", "newline": "\r\n"}
    for a, options in [
        (A, {}),
        (A[:0], notes),
        (A[:, :0], notes),
        (long, {"fmt": "%.3f", "encoding": "utf-16", **notes}),
        (long.reshape(2, 15), {"delimiter": "%%,", **notes}),
        (long.reshape(2, 15), {"fmt": ["%d", "%g", "%s"] * 5}),
        (long.reshape(2, 15), {"fmt": "%d|" * 15}),
        (A * (1 - 2j), {"fmt": "%g"}),
        (records, {"fmt": "%d %.1f"}),
    ]:
        np.savetxt(shared_tmp / f"{RANK}.txt", a, **options)
        x = distribute(a, split=a.ndim - 1)
        np.savetxt(shared_tmp / "a.txt", x, **options)
        assert (shared_tmp / "a.txt").read_bytes() == (shared_tmp / f"{RANK}.txt").read_bytes()
    x = rw.asarray(long)
    rnp.savetxt(shared_tmp / "a.gz", (x, -x))
    assert gzip.decompress((shared_tmp / "a.gz").read_bytes()) == written(np.savetxt, (long, -long))
    for options in ({"sep": ", "}, {"sep": "\n", "format": "%.2f"}):
        x.astype("f4").tofile(shared_tmp / "a.txt", **options)
        long.astype("f4").tofile(shared_tmp / f"{RANK}.txt", **options)
        assert (shared_tmp / "a.txt").read_bytes() == (shared_tmp / f"{RANK}.txt").read_bytes()


@pytest.mark.parametrize("opener", [open, gzip.open])
@pytest.mark.parametrize("name", ["same", "own", "first"])
def test_an_open_file_takes_several_arrays_between_the_scripts_own_writes(shared_tmp, opener, name):
    def fill(file, x):
        file.write(b"start")
        np.save(file, x)
        np.save(file, np.arange(3))
        np.save(file, x.T)
        np.savetxt(file, x)
        file.write(b"end")

    path = shared_tmp / f"a{RANK * (name == 'own')}"
    x = rw.asarray(A)
    if name == "first" and RANK:
        np.save(None, x), np.save(None, x.T), np.savetxt(None, x)
    else:
        with opener(path, "wb") as file:
            fill(file, x)
    if name == "first":
        barrier()
    with opener(path, "rb") as file:
        assert file.read() == written(fill, A)
        file.seek(5)
        for expected in (A, np.arange(3), A.T):
            loaded = rnp.load(file)
            assert isinstance(loaded, rw.Array) == (expected.ndim == 2)
            assert_same(loaded if expected.ndim == 2 else np.asarray(loaded), expected)
        assert file.read() == written(np.savetxt, A) + b"end"


def test_a_file_that_all_ranks_append_to_gets_the_data_once(shared_tmp):
    path, x = shared_tmp / "log", rw.asarray(A)
    for _ in range(2):
        with open(path, "a") as file:
            np.savetxt(file, x)
            x.tofile(file, " ")
            assert file.tell() == path.stat().st_size
    text = written(np.savetxt, A).decode() + " ".join(map(str, A.flat))
    assert path.read_text() == 2 * text
    with open(shared_tmp / "a.npz", "wb") as file:
        np.savez(file, u=x)
    assert (shared_tmp / "a.npz").read_bytes() == written(np.savez, u=A)


@several_ranks
def test_ranks_may_not_append_to_one_compressed_file(shared_tmp):
    with gzip.open(shared_tmp / "a.gz", "ab") as file, pytest.raises(ValueError, match="rank 0"):
        np.save(file, rw.asarray(A))


def test_the_console_gets_the_data_once():
    reader, writer = os.pipe()
    sys.__stdout__.flush()
    kept = os.dup(1)
    os.dup2(writer, 1)
    try:
        with open(1, "w", closefd=False) as console:
            np.savetxt(console, rw.arange(2), "%d")
        np.savetxt("/dev/stdout", rw.arange(2, 3), "%d")
    finally:
        os.dup2(kept, 1)
        os.close(kept)
        os.close(writer)
    with open(reader) as received:
        assert received.read() == ("" if RANK else "0\n1\n2\n")


def test_each_rank_may_have_its_own_name(shared_tmp):
    x, path = rw.asarray(A), str(shared_tmp / str(RANK))
    np.save(path, x)
    np.savez(path, u=x)
    x.tofile(path)
    assert_same(np.fromfile(path), A.ravel())
    assert_same(np.load(f"{path}.npy"), A)
    assert_same(rnp.load(f"{path}.npy"), A)
    assert_same(rnp.load(f"{path}.npz")["u"], A)


def test_a_pickle_reaches_each_file_once(shared_tmp, gather_limit):
    gather_limit(2 * A.nbytes)
    x = rw.asarray(A)
    x.dump(shared_tmp / str(RANK))
    with open(shared_tmp / "all", "ab") as file:
        x.dump(file)
    assert (shared_tmp / str(RANK)).read_bytes() == (shared_tmp / "all").read_bytes() == A.dumps()
    rnp.save(shared_tmp / "ragged", rnp.array([x[:, 0], x[:2, 1]], object))
    rows = rnp.load(shared_tmp / "ragged.npy", allow_pickle=True)
    assert [row.tolist() for row in rows] == [A[:, 0].tolist(), A[:2, 1].tolist()]


def test_a_writer_that_fails_raises_on_all_ranks_and_leaves_the_old_file(shared_tmp):
    path, x = shared_tmp / "a.npz", rw.asarray(A)
    np.savez(path, u=x)
    old = path.read_bytes()
    late = rw.asarray(np.append(np.ones(40), np.nan))
    for fail, error in [
        (lambda: np.savetxt(path, late, "%d"), ValueError),
        (lambda: np.savetxt(path, x, "%d %d"), ValueError),
        (lambda: np.savetxt(path, x[None]), ValueError),
        (lambda: np.savez(path, x, arr_0=x), ValueError),
        (lambda: np.savez(path, x, [{}], allow_pickle=False), ValueError),
        (lambda: np.savez(shared_tmp / "missing/a", x), FileNotFoundError),
        (lambda: x.tofile(path, " ", "%d %d"), TypeError),
        (lambda: x.tofile("/dev/full"), OSError),
        (lambda: np.save(io.StringIO() if RANK == SIZE - 1 else io.BytesIO(), x), TypeError),
        (lambda: rnp.ones(3).tofile("/dev/full"), OSError),
        (lambda: np.save(3, x), TypeError),
    ]:
        with pytest.raises(error):
            fail()
        assert path.read_bytes() == old
    assert os.listdir(shared_tmp) == ["a.npz"]


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_large_members_of_an_archive_are_split(write):
    large = {"c": A, "f": A.T, "wide": np.arange(80, dtype=">i4").reshape(2, 40), "b": A > 3}
    data = written(write, **large, t=2.5, small=A[0], notes=np.array([{}] * 40))
    with rnp.load(io.BytesIO(data)) as archive:
        assert isinstance(archive, np.lib.npyio.NpzFile) and len(archive) == 7
        for key, a in large.items():
            assert archive[key].local.flags["F" if key == "f" else "C"]
            assert_same(archive[f"{key}.npy"], a)
        assert archive.f.wide.split == 1 and archive.get("missing") is None
        assert archive["t"] == 2.5 and type(archive["small"]) is type(rnp.ones(2))
        with pytest.raises(ValueError, match="allow_pickle"):
            archive["notes"]


def test_damaged_data_raises_on_all_ranks():
    data = written(np.savez, u=A).replace(A[-1, -1].tobytes(), bytes(8))
    with pytest.raises(Exception, match="CRC"):
        rnp.load(io.BytesIO(data))["u"]
    with pytest.raises(ValueError, match="280 bytes, but 279"):
        rnp.load(io.BytesIO(written(np.save, A)[: -1 if RANK == SIZE - 1 else None]))


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize(
    "text",
    [
        "{'descr': '<d', 'fortran_order': False, 'shape': (5, 7)}",
        "{'descr': 'float32', 'fortran_order': True, 'shape': (5L, 7L), }",
        "{'descr': [('a', '<f8', 2)], 'fortran_order': False, 'shape': (35,)}",
        "{'descr': [['a', '>i2'], ('b', 'u1', (2,))], 'fortran_order': False, 'shape': (0x23,)}",
        "{'shape': (1,), 'descr': 'i2,' 'f4', 'fortran_order': False, 'shape': (35,)}  # twice",
        "{'descr': '<d', 'fortran_order': False, 'shape': ()}",
    ],
    ids=range(6),
)
def test_every_header_that_numpy_reads_is_read(shared_tmp, text):
    path = shared_tmp / "a.npy"
    if RANK == 0:
        start = b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little")
        path.write_bytes(start + text.encode() + bytes(range(100)) * 6)
    barrier()
    expected = np.load(path)
    assert_same(rw.load(path, split=-1), expected)
    assert not expected.ndim or type(rnp.load(path)) is rw.Array
    assert whole(rnp.load(path)).tobytes() == expected.tobytes()


def test_save_keeps_the_other_names_of_a_file_and_writes_to_a_device(shared_tmp):
    path, link, x = shared_tmp / "a.npy", shared_tmp / "b.npy", rw.asarray(A)
    np.save(path, x)
    if RANK == 0:
        os.link(path, link)
        os.symlink("/dev/full", shared_tmp / "full.npy")
    barrier()
    np.save(path, -x)
    assert path.read_bytes() == link.read_bytes() == written(np.save, -A)
    with pytest.raises(OSError, match="No space"):
        np.save(shared_tmp / "full.npy", x)


@pytest.mark.filterwarnings("ignore:Custom dtypes")
@pytest.mark.parametrize("module", [np, rnp])
def test_a_column_of_strings_is_written_once(shared_tmp, gather_limit, module):
    words = np.array(["a", "", "çé", "d" * 40] * 5, "T")
    column = rw.asarray(words)
    with open(shared_tmp / "text", "ab") as file:
        module.savetxt(file, column, "%s", encoding="utf-8")
    assert (shared_tmp / "text").read_bytes() == written(np.savetxt, words, "%s", encoding="utf-8")
    gather_limit(10_000)
    module.save(shared_tmp / "a", column)
    module.savez(shared_tmp / "a", words=column)
    module.savez_compressed(shared_tmp / "b", words=column, x=rw.asarray(A))
    with pytest.raises(ValueError, match="allow_pickle"):
        module.save(shared_tmp / "a", column, allow_pickle=False)
    assert np.load(shared_tmp / "a.npy", allow_pickle=True).tolist() == words.tolist()
    for name in ("a.npz", "b.npz"):
        with np.load(shared_tmp / name, allow_pickle=True) as archive:
            assert archive["words"].tolist() == words.tolist()


@pytest.mark.parametrize("dtype", ["f8", ">i2", "S7", [("a", "u1"), ("b", "<i4")], "3u2"])
def test_fromfile_splits_raw_data_and_leaves_the_position_after_it(shared_tmp, dtype):
    path = shared_tmp / "raw"
    rw.asarray(np.arange(1, 1004) % 60 + 1).astype("u1").tofile(path)
    for options in ({}, {"count": 33, "offset": 5}, {"count": 5000}, {"count": 3}):
        expected = np.fromfile(path, dtype, **options)
        result = rnp.fromfile(path, dtype, **options)
        assert isinstance(result, rw.Array) == (expected.size >= 30)
        assert_same(result, expected)
    with open(path, "rb") as ours, open(path, "rb") as theirs:
        for count in (2, 40, 1, 31):
            assert_same(
                rnp.fromfile(ours, dtype, count, "", 3), np.fromfile(theirs, dtype, count, "", 3)
            )
            assert ours.read(1) == theirs.read(1)


@pytest.mark.parametrize("rows", [2, 40])
@pytest.mark.parametrize(("name", "opener"), [("a.csv", open), ("a.csv.gz", gzip.open)])
def test_a_table_from_a_spreadsheet_reads_as_the_clean_one(shared_tmp, rows, name, opener):
    path, table = shared_tmp / f"{RANK}{name}", np.arange(2.0 * rows).reshape(rows, 2)

    def save(title):
        with opener(path, "wt", encoding="utf-8-sig", newline="\r\n") as file:
            file.write(title + "".join(f"{a},{b}\n" for a, b in table))

    save("")
    for read in (rnp.loadtxt, rnp.genfromtxt):
        assert_same(read(path, delimiter=",", encoding="UTF8"), table)
        assert_same(read(fname=str(path), delimiter=","), table)
    with pytest.warns(UserWarning, match="'0.0,1.0'.*delimiter="):
        assert np.isnan(rnp.genfromtxt(path, delimiter=";")).all()
    save("\u22122.5,\n")
    with pytest.warns(UserWarning, match="\u22122.5"):
        assert_same(rnp.genfromtxt(path, delimiter=","), np.vstack([[np.nan] * 2, table]))
    for meant in ({"loose": True}, {"missing_values": "\u22122.5"}):
        assert np.isnan(rnp.genfromtxt(path, delimiter=",", **meant)).sum() == 2
    save("t,é\n")
    assert rnp.genfromtxt(path, delimiter=",", names=True).dtype.names == ("t", "é")


@pytest.mark.parametrize("align", [False, True])
def test_joined_records_keep_the_padding_of_a_c_struct(align):
    inner = [("re", "f8"), ("im", "f8")]
    dtype = np.dtype([(("title", "tag"), "u1"), ("z", inner, 2), ("n", "i2")], align=align)
    a = np.ones(5, dtype)
    x = rw.asarray(a)
    assert x.dtype.isalignedstruct == align
    for join in (lambda v: np.concatenate([v, v]), lambda v: np.where(np.arange(5) > 1, v, v)):
        assert join(x).dtype == join(a).dtype
        assert len(written(join(x).tofile)) == join(a).nbytes


def test_load_says_that_a_file_of_another_kind_need_not_be_a_pickle():
    with pytest.raises(ValueError, match="pickled") as raised:
        rnp.load(io.BytesIO(gzip.compress(written(np.save, A))))
    assert "neither .npy nor .npz" in raised.value.__notes__[0]


@pytest.mark.parametrize("write", [np.save, np.savetxt, np.savez, np.savez_compressed])
def test_numpys_own_writers_stream_a_list(write):
    rows = [rw.asarray(A[0]), A[1], rw.asarray(A[2])]
    actual, expected = written(write, rows), written(write, A[:3])
    if "savez" in write.__name__:
        actual, expected = members(io.BytesIO(actual)), members(io.BytesIO(expected))
    assert actual == expected
    with pytest.raises(TypeError, match=rf"{write.__name__}\(\) missing"):
        write()
