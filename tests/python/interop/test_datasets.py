"""rw.from_sliceable and Array.store, against h5py, netCDF4, Zarr and memory maps."""

import io
from contextlib import ExitStack, nullcontext

import h5py
import netCDF4
import numpy as np
import pytest
import zarr
from h5netcdf import legacyapi

import rankwise as rw
from rankwise._interop import datasets
from samples import RECORDS, WORDS, T, filled
from support import assert_same, barrier, distribute, layouts

RANK, SIZE = rw.world.rank, rw.world.size
A = np.arange(11 * 6, dtype="f4").reshape(11, 6)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(datasets, "PIECE_BYTES", 100)


class Recorder:
    """A dataset that notes what it is asked."""

    def __init__(self, a, chunks=None):
        self.a, self.shape, self.dtype, self.chunks, self.boxes = a, a.shape, a.dtype, chunks, []

    def __getitem__(self, box):
        self.boxes.append(box)
        return self.a[box]

    def __setitem__(self, box, values):
        self.boxes.append(box)
        self.a[box] = values


def test_hdf5_is_written_through_one_rank_and_read_by_all(shared_tmp):
    path, rng, root = shared_tmp / "a.h5", np.random.default_rng(0), SIZE - 1
    arrays = {
        "plain": A,
        "records": filled(rng, 5, RECORDS[1]),
        "short": A[:1],
        "empty": A[:0],
        "words": np.array([word for word in WORDS if "\0" not in word], T),
    }
    with h5py.File(path, "w") if root == RANK else nullcontext() as file:
        for name, a in arrays.items():
            options = {"chunks": (4, 4), "compression": "gzip"} if name == "plain" else {}
            dtype = {"words": h5py.string_dtype(), "short": ">f8"}.get(name, a.dtype)
            dataset = file.create_dataset(name, a.shape, dtype, **options) if file else None
            (rw.asarray(a) if name == "words" else distribute(a, rng)).store(dataset, root)
        if file:
            file["scalar"] = 2.5
    barrier()
    with h5py.File(path, "r") as file:
        assert_same(file["plain"][...], A)
        assert rw.from_sliceable(file["words"].asstr()).gather().tolist() == list(
            arrays.pop("words")
        )
        for name, a in arrays.items():
            for split in {0, a.ndim - 1}:
                x = rw.from_sliceable(file[name], split=split)
                assert x.split == split
                assert_same(x, a.astype(">f8") if name == "short" else a)
        assert_same(rw.from_sliceable(file["scalar"]), np.array(2.5))
        with pytest.raises(OSError):
            rw.asarray(A).store(file["plain"])


def test_ranks_that_share_zarr_chunks_lose_nothing(shared_tmp):
    if RANK == 0:
        zarr.create_array(shared_tmp / "a", shape=A.shape, dtype=A.dtype, chunks=(7, 4))
        zarr.create_array(shared_tmp / "words", shape=len(WORDS), dtype=T, chunks=5)
    barrier()
    dataset, words = zarr.open_array(shared_tmp / "a"), zarr.open_array(shared_tmp / "words")
    for split in (0, 1):
        distribute(A + split, split=split).store(dataset)
        assert_same(dataset[...], A + split)
        assert_same(rw.from_sliceable(dataset, split=split), A + split)
    rw.asarray(WORDS, T).store(words)
    assert rw.from_sliceable(words).gather().tolist() == words[...].tolist() == WORDS


def test_netcdf_grows_unpacks_and_keeps_its_masks_from_being_lost(shared_tmp):
    path = shared_tmp / "a.nc"
    with netCDF4.Dataset(path, "w") if RANK == 0 else nullcontext() as file:
        if file:
            file.createDimension("time", None)
            file.createDimension("x", 6)
            packed = file.createVariable("packed", "i2", "x")
            packed.scale_factor = 0.5
            packed[:] = np.arange(6) / 2
            file.createVariable("holes", "f8", "x", fill_value=-1)[:5] = 1
        rw.asarray(A).store(file and file.createVariable("a", "f4", ("time", "x")))
    barrier()
    with netCDF4.Dataset(path) as file:
        assert_same(rw.from_sliceable(file["a"], split=1), A)
        assert_same(rw.from_sliceable(file["packed"]), np.arange(6) / 2)
        with pytest.raises(ValueError, match="set_auto_mask"):
            rw.from_sliceable(file["holes"])
        file.set_auto_mask(False)
        assert_same(rw.from_sliceable(file["holes"]), np.array([1.0] * 5 + [-1]))


def test_a_memory_map_is_written_and_is_copied_when_read(shared_tmp):
    path = shared_tmp / "a.npy"
    rw.save(path, np.zeros_like(A, order="F"))
    barrier()
    mapped = np.load(path, mmap_mode="r+")
    zeros = rw.from_sliceable(mapped)
    distribute(A, split=1).store(mapped)
    assert_same(np.load(path), A)
    assert not zeros.any()
    rw.save(path, zeros)
    with pytest.raises(ValueError, match="replaced after it was mapped"):
        rw.asarray(A).store(mapped)


def test_each_rank_reads_only_its_block():
    for split in (0, 1):
        source = Recorder(np.ones((2 * SIZE, 2 * SIZE)))
        rw.from_sliceable(source, split=split)
        ((*box,),) = source.boxes
        assert box[split] == slice(2 * RANK, 2 * RANK + 2)


def test_pieces_are_bounded_and_are_whole_chunks():
    for x in layouts(A):
        for chunks in (None, (3, 2)):
            target = Recorder(np.zeros_like(A), chunks)
            x.store(target)
            assert bool(target.boxes) == (RANK == 0)
            assert RANK or (target.a == A).all()
            assert all(A[box].nbytes <= 100 for box in target.boxes)
            assert not chunks or all(r.start % 3 == c.start % 2 == 0 for r, c in target.boxes)
    own = np.zeros_like(A)
    x.store(own)
    assert_same(own, A)
    (-x).store(own if RANK else Recorder(own))
    assert_same(own, -A)


def test_a_store_that_would_lose_values_is_refused_before_it_writes():
    for x, target, error, text in [
        (rw.ones(3), np.zeros(4), ValueError, "shape"),
        (rw.ones(3), np.zeros(3, "f4"), TypeError, "float32 cannot hold"),
        (rw.ones(3, "i8"), np.zeros(3), TypeError, "float64 cannot hold"),
        (rw.ones(3, "M8[D]"), np.zeros(3, "M8[ns]"), TypeError, "cannot hold"),
        (rw.asarray(["abc"] * 3, T), np.zeros(3, "U2"), TypeError, "cannot hold"),
    ]:
        target = Recorder(target)
        with pytest.raises(error, match=text):
            x.store(target)
        assert not target.boxes
    with pytest.raises(TypeError, match="not NoneType"):
        rw.ones(3).store(None)


def test_no_library_changes_a_stored_value_in_silence():
    def variable(kind, **attributes):
        made = nc.createVariable(f"v{len(nc.variables)}", kind, "x")
        made.setncatts(attributes)
        return made

    shorts, words = rw.asarray([1000, -3], "i2"), rw.asarray(["a\0b", "1"], T)
    with (
        netCDF4.Dataset(f"rank{RANK}.nc", "w", diskless=True) as nc,
        h5py.File(io.BytesIO(), "w") as h5,
    ):
        nc.createDimension("x", 2)
        for x, target, error, text in [
            (shorts, variable("i2", _Unsigned="true"), TypeError, "_Unsigned"),
            (shorts, packed := variable("i2", scale_factor=0.01), TypeError, "scale_factor"),
            (words, variable(str), ValueError, "NUL"),
            (words, h5.create_dataset("ragged", 2, h5py.vlen_dtype("i4")), TypeError, "ragged"),
        ]:
            with pytest.raises(error, match=text):
                x.store(target)
        packed.set_auto_scale(False)
        for x, target in [
            (shorts, packed),
            (shorts, h5.create_dataset("complex", 2, "c8")),
            (rw.asarray([b"a\0b", b"c"]), h5.create_dataset("wider", 2, "S5")),
        ]:
            x.store(target)
            assert x.gather().tolist() == rw.bcast(np.asarray(target[:])).tolist()


def test_a_read_that_fails_on_one_rank_raises_on_all():
    class Failing(Recorder):
        def __getitem__(self, box):
            if RANK == SIZE - 1:
                raise OSError("the disk has gone")
            return self.a[box]

    with pytest.raises(OSError, match="the disk has gone"):
        rw.from_sliceable(Failing(A))
    with pytest.raises(np.exceptions.AxisError):
        rw.from_sliceable(A, split=2)
    assert rw.from_sliceable(A).sum() == A.sum()


OTHER_KINDS = ["raw", "long header", "swmr", "h5netcdf"]


@pytest.mark.parametrize("kind", ["hdf5", "netcdf", "netcdf3", "zarr", "npy", *OTHER_KINDS])
def test_a_store_that_stops_halfway_does_not_look_whole(shared_tmp, monkeypatch, kind):
    path, stack = shared_tmp / f"{RANK}.{kind}", ExitStack()
    if kind == "hdf5":
        target = stack.enter_context(h5py.File(path, "w")).create_dataset("a", data=-A)
    elif kind == "swmr":
        file = stack.enter_context(h5py.File(path, "w", libver="latest"))
        target = file.create_dataset("a", data=-A, chunks=(4, 6))
        file.swmr_mode = True
    elif kind == "h5netcdf":
        file = stack.enter_context(legacyapi.Dataset(path, "w"))
        file.createDimension("y", None)
        file.createDimension("x", 6)
        target = file.createVariable("a", "f4", ("y", "x"), chunksizes=(4, 6))
        if RANK:
            target[:11] = -A
    elif kind == "raw":
        target = np.memmap(path, A.dtype, "w+", 8, A.shape)
    elif kind == "long header":
        text = repr(np.lib.format.header_data_from_array_1_0(A)).ljust(8182).encode()
        path.write_bytes(b"\x93NUMPY\1\0" + (8182).to_bytes(2, "little") + text + (-A).tobytes())
        target = np.load(path, "r+")
    elif kind == "zarr":
        target = zarr.create_array(path, data=-A, chunks=(4, 6))
    elif kind == "npy":
        target = np.lib.format.open_memmap(path, "w+", A.dtype, A.shape)
    else:
        form = "NETCDF4" if kind == "netcdf" else "NETCDF3_CLASSIC"
        file = stack.enter_context(netCDF4.Dataset(path, "w", format=form))
        axes = [file.createDimension(name, n) for name, n in zip("yx", A.shape)]
        target = file.createVariable("a", "f4", axes)
        target[...] = -A

    def fail_at_the_end(obj, values):
        if values[-1, -1] == A[-1, -1]:
            raise OSError("the disk is full")
        return values

    with stack:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="disk is full"):
            patch.setattr(datasets, "_converted", fail_at_the_end)
            rw.asarray(A).store(target)
        with pytest.raises(ValueError, match="both old and new"):
            rw.from_sliceable(target)
        if (is_npy := kind in ("npy", "long header")) and RANK == 0:
            with pytest.raises(ValueError, match="version"):
                np.load(path)
        if kind == "zarr" and RANK == 0:
            assert "rankwise_incomplete" in zarr.open_array(path).attrs
        rw.asarray(A).store(target)
        assert rw.from_sliceable(target).shape == A.shape
        if RANK == 0:
            assert_same(np.load(path) if is_npy else np.asarray(target[...]), A)
            assert not list(shared_tmp.glob("*incomplete"))


def test_a_raw_map_of_a_replaced_file_is_refused(shared_tmp):
    path = shared_tmp / str(RANK)
    mapped = np.memmap(path, A.dtype, "w+", shape=A.shape)
    A.tofile(newer := path.with_suffix(".new"))
    newer.replace(path)
    with pytest.raises(ValueError, match="replaced after it was mapped"):
        rw.asarray(-A).store(mapped)


def test_a_writable_map_follows_tofile_as_in_numpy(shared_tmp):
    path = shared_tmp / str(RANK)
    mapped = np.memmap(path, A.dtype, "w+", shape=A.shape)
    rw.asarray(A).tofile(path)
    assert_same(np.array(mapped), A)


def test_the_axes_of_an_array_dtype_follow_the_datasets():
    cube = A.reshape(11, 2, 3)
    with h5py.File(io.BytesIO(), "w") as file:
        target = file.create_dataset("a", 11, ("f4", (2, 3)))
        distribute(cube, split=2).store(target)
        if RANK:
            target[:] = cube
        assert_same(target[:], cube)
        for split in range(3):
            x = rw.from_sliceable(target, split=split)
            assert x.split == split
            assert_same(x, cube)


def test_netcdf_characters_with_an_encoding_are_strings(shared_tmp):
    path, names = shared_tmp / "a.nc", np.array([["ab", "é"], ["", "wxyz"]], "U4")
    with netCDF4.Dataset(path, "w") if RANK == 0 else nullcontext() as file:
        text = chars = None
        if file:
            axes = [file.createDimension(name, n) for name, n in zip("yxc", (None, 2, 4))]
            text, chars = (file.createVariable(name, "S1", axes) for name in ("text", "chars"))
            text._Encoding = chars._Encoding = "utf-8"
        with pytest.raises(ValueError, match="takes 5 bytes"):
            rw.asarray([["abcé", ""]]).store(text)
        rw.asarray(names).store(text)
        rw.asarray(np.strings.encode(names)[..., None].view("S1"), split=2).store(chars)
    barrier()
    with netCDF4.Dataset(path) as file:
        for split in (0, 1):
            assert_same(rw.from_sliceable(file["text"], split=split), names)
            assert_same(rw.from_sliceable(file["chars"], split=split), names)
