"""rw.mpi_datatype and block-cyclic layouts, against what MPI itself makes of them."""

import gc
import itertools
import math

import numpy as np
import pytest

import rankwise as rw
from samples import RECORDS, filled
from support import NUMBERS, assert_same, distribute, layouts

RANK, SIZE = rw.world.rank, rw.world.size
DTYPES = [*NUMBERS, *map(np.dtype, ["M8[s]", "m8[D]", "S3", "U2", "V5", "g", "G"]), *RECORDS]


@pytest.fixture(scope="module")
def MPI():
    from mpi4py import MPI

    return MPI


def memory_of(MPI, a):
    return MPI.buffer.fromaddress(a.__array_interface__["data"][0], 0)


def pack(MPI, a, datatype):
    """The bytes of one `datatype` from the first element of `a`."""
    packed = bytearray(datatype.size + 64)
    # mpi4py takes the count from the buffer's length, and a view's extent is not its size.
    single = datatype.Create_resized(0, 1).Commit()
    start = MPI.buffer.fromaddress(a.__array_interface__["data"][0], 1)
    used = single.Pack(start, packed, 0, MPI.COMM_SELF)
    single.Free()
    return bytes(packed[:used])


def without_padding(dtype):
    if dtype.names is None:
        return dtype
    return np.dtype([(n, without_padding(dtype[n].base), dtype[n].shape) for n in dtype.names])


@pytest.mark.parametrize("dtype", DTYPES, ids=range(len(DTYPES)))
def test_every_dtype_has_its_size_and_extent_and_survives_packing(MPI, dtype):
    a, tight = filled(np.random.default_rng(0), 5, dtype), without_padding(dtype)
    datatype = rw.mpi_datatype(dtype)
    assert (datatype.size, datatype.lb, datatype.extent) == (tight.itemsize, 0, dtype.itemsize)
    packed, back = bytearray(datatype.Pack_size(5, MPI.COMM_SELF)), np.zeros_like(a)
    used = datatype.Pack(a.view("u1"), packed, 0, MPI.COMM_SELF)
    assert_same(np.frombuffer(packed[:used], tight), a.astype(tight))
    datatype.Unpack(packed, 0, back.view("u1"), MPI.COMM_SELF)
    assert_same(back, a)


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8", "c16", "M8[s]", "S3", "U2"])
def test_external32_is_big_endian(MPI, dtype):
    a = filled(np.random.default_rng(1), 4, dtype)
    datatype, packed, back = rw.mpi_datatype(dtype), bytearray(a.nbytes), np.zeros_like(a)
    datatype.Pack_external("external32", a.view("u1"), packed, 0)
    assert packed == a.astype(a.dtype.newbyteorder(">")).tobytes()
    datatype.Unpack_external("external32", packed, 0, back.view("u1"))
    assert_same(back, a)


def test_external32_takes_a_nested_padded_record(MPI):
    # MPICH 4.0 crashes on external32 for any struct of several basic types.
    point = np.dtype({"names": ["x", "y"], "formats": ["f4", "f4"], "offsets": [0, 8]})
    dtype = np.dtype({"names": ["at", "m"], "formats": [(point, 2), "f4"], "offsets": [4, 32]})
    a, tight = filled(np.random.default_rng(1), 3, dtype), without_padding(dtype)
    datatype, packed, back = rw.mpi_datatype(dtype), bytearray(3 * tight.itemsize), np.zeros_like(a)
    datatype.Pack_external("external32", a.view("u1"), packed, 0)
    assert packed == a.astype(tight.newbyteorder(">")).tobytes()
    datatype.Unpack_external("external32", packed, 0, back.view("u1"))
    assert_same(back, a)


def test_any_strided_view_packs_in_c_order(MPI):
    a = np.arange(120.0).reshape(4, 5, 6)
    records = filled(np.random.default_rng(2), 6, RECORDS[0])
    views = [a, a.T, a[::-1, 1::2, ::-4], a[:, :0], a[1, 2, 3, ...], records["mass"][::-1]]
    for view in [*views, np.broadcast_to(a[0, 0], (3, 6))]:
        assert pack(MPI, view, rw.mpi_datatype(view)) == view.tobytes()
    for x in layouts(a):
        x = x[::2, :, ::-1]
        assert pack(MPI, x.local, rw.mpi_datatype(x)) == x.local.tobytes()
    assert rw.mpi_datatype(("i4", (2, 3))).size == 24


def test_a_view_travels_between_ranks_without_a_copy(MPI):
    sent, received = np.arange(24).reshape(4, 6) + 100 * RANK, np.zeros((4, 6), int)
    source, target = sent[:, ::-2], received.T[:3].T
    outgoing, incoming = rw.mpi_datatype(source), rw.mpi_datatype(target)
    left = (RANK - 1) % SIZE
    MPI.COMM_WORLD.Sendrecv(
        [memory_of(MPI, source), 1, outgoing],
        (RANK + 1) % SIZE,
        recvbuf=[memory_of(MPI, target), 1, incoming],
        source=left,
    )
    assert_same(target, source + 100 * (left - RANK))
    assert not received[:, 3:].any()


@pytest.mark.parametrize("order", "CF")
def test_a_block_has_its_place_in_the_whole_array(MPI, order):
    a = np.arange(60, dtype="i2").reshape(3, 5, 4)
    for x in layouts(a):
        place = rw.mpi_datatype(x, within=order)
        assert (place.lb, place.extent, place.size) == (0, a.nbytes, x.local.nbytes)
        assert pack(MPI, np.asarray(a, order=order), place) == x.local.tobytes(order)


def test_extents_past_two_to_the_31_are_described(MPI):
    rows = 2**32 + 5
    assert rw.mpi_datatype(np.broadcast_to(np.int16(1), rows)).size == 2 * rows
    x = np.broadcast_to(rw.ones((SIZE, 1), "i2"), (SIZE, rows))
    place = rw.mpi_datatype(x, within="C")
    assert (place.size, place.extent) == (2 * rows, 2 * rows * SIZE)
    assert (place.true_lb, place.true_extent) == (2 * rows * RANK, 2 * rows)


def test_a_handle_is_freed_once_with_or_without_free(MPI):
    handles = set()
    for turn in range(200):
        datatype = rw.mpi_datatype(RECORDS[2])
        handles.add(datatype.py2f())
        if turn % 2:
            datatype.Free()
    del datatype
    gc.collect()
    # MPI reuses the numbers of freed handles.
    assert len(handles) < 50


def test_what_has_no_datatype_is_named(MPI):
    for bad, error, text in [
        (">f8", ValueError, "byte order"),
        (np.dtype(object), TypeError, "object"),
        (np.dtypes.StringDType(), TypeError, "StringDType"),
        (3, TypeError, "dtype or an array"),
    ]:
        with pytest.raises(error, match=text):
            rw.mpi_datatype(bad)
    with pytest.raises(TypeError, match="needs a rankwise.Array"):
        rw.mpi_datatype(np.ones(2), within="C")


def grids(ndim):
    options = itertools.product(range(1, SIZE + 1), repeat=ndim)
    return [grid for grid in options if math.prod(grid) == SIZE]


def darray_part(MPI, a, grid, blocks, order):
    kinds = {None: MPI.DISTRIBUTE_NONE, "block": MPI.DISTRIBUTE_BLOCK}
    darray = MPI.INT64_T.Create_darray(
        SIZE,
        RANK,
        a.shape,
        [kinds.get(block, MPI.DISTRIBUTE_CYCLIC) for block in blocks],
        [block if isinstance(block, int) else MPI.DISTRIBUTE_DFLT_DARG for block in blocks],
        grid,
        MPI.ORDER_C if order == "C" else MPI.ORDER_FORTRAN,
    ).Commit()
    packed = pack(MPI, np.asarray(a, order=order), darray)
    darray.Free()
    return packed


@pytest.mark.parametrize("shape", [(17,), (9, 14), (4, 3), (5, 8, 7)])
def test_block_cyclic_parts_are_those_of_mpis_darray(MPI, shape):
    rng, a = np.random.default_rng(3), np.arange(math.prod(shape)).reshape(shape)
    for grid, order, _ in itertools.product(grids(len(shape)), "CF", range(4)):
        choices = [[1, 2, 3, 20, "block", "cyclic"] + [None] * (n == 1) for n in grid]
        blocks = [each[rng.integers(len(each))] for each in choices]
        part = rw.to_blockcyclic(distribute(a, rng), grid, blocks, order=order)
        assert part.flags[order]
        assert part.tobytes(order) == darray_part(MPI, a, grid, blocks, order), (grid, blocks)
        split = int(rng.integers(a.ndim))
        back = rw.from_blockcyclic(part, shape, grid, blocks, split=split)
        assert back.split == split
        assert_same(back, a)


def test_scalapacks_origins_column_major_grids_and_idle_ranks():
    rng = np.random.default_rng(4)
    rows, columns = min(SIZE, 2), max(1, SIZE // 2)
    for shape, dtype in [((11, 8), RECORDS[2]), ((300, 250), "f4"), ((0, 3), "f8")]:
        a = filled(rng, shape, dtype)
        layout = {"origin": (rows - 1, columns // 2), "grid_order": "F"}
        part = rw.to_blockcyclic(distribute(a, rng), (rows, columns), (3, 2), **layout)
        # ScaLAPACK's INDXG2P.
        own_rows = (np.arange(shape[0]) // 3 + rows - 1) % rows == RANK % rows
        own_columns = (np.arange(shape[1]) // 2 + columns // 2) % columns == RANK // rows
        assert_same(part, a[own_rows][:, own_columns] if rows * columns > RANK else a[:0, :0])
        # A leading dimension that is larger than the part.
        padded = np.zeros((len(part) + 5, part.shape[1]), dtype, "F")[: len(part)]
        padded[...] = part
        assert_same(rw.from_blockcyclic(padded, shape, (rows, columns), (3, 2), **layout), a)


def test_a_bad_layout_or_part_raises_on_every_rank():
    x = rw.ones((4 * SIZE, 3))
    for grid, blocks, text in [
        ((SIZE + 1, 1), (2, 2), "more processes"),
        ((0, 1), (2, 2), "at least one process"),
        ((SIZE,), (2, 2), "each of 2 axes"),
        ((SIZE, 1), (0, 2), "size from 1"),
        ((SIZE, 1), ("blocks", 2), "size from 1"),
        ((2, 1), (None, 2), "undistributed"),
    ]:
        with pytest.raises(ValueError, match=text):
            rw.to_blockcyclic(x, grid, blocks)
    with pytest.raises(ValueError, match="origin"):
        rw.to_blockcyclic(x, (SIZE, 1), (2, 2), origin=(SIZE, 0))
    for wrong, text in [((5, 3), r"needs a local array of shape \(4, 3\)"), (12, "as many axes")]:
        with pytest.raises(ValueError, match=text):
            part = np.ones(wrong if RANK == SIZE - 1 else (4, 3))
            rw.from_blockcyclic(part, x.shape, (SIZE, 1), (2, None))
