"""Other libraries' arrays at every entry point. The GPU array is a mock of DLPack's protocol."""

import array
import ctypes

import numpy as np
import pytest

import rankwise as rw
from support import assert_same

RANK, SIZE = rw.world.rank, rw.world.size


class Interface:
    def __init__(self, a, **changes):
        self.keep = a
        self.__array_interface__ = a.__array_interface__ | changes


class DLPack:
    def __init__(self, a):
        self.a = a

    def __dlpack__(self, **options):
        return self.a.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.a.__dlpack_device__()


class Convertible:
    def __init__(self, a):
        self.a = a

    def __array__(self, dtype=None, copy=None):
        return self.a.copy()


class Sharded(Convertible):
    """As JAX's array over several CPUs, which has no one device and no one buffer."""

    def __dlpack_device__(self):
        raise BufferError("only supported for unsharded arrays")

    __dlpack__ = __dlpack_device__


def test_an_array_in_shards_is_joined_by_its_own_library():
    assert_same(rw.asarray(Sharded(np.arange(5.0))), np.arange(5.0))
    assert_same(rw.ones(5) + Sharded(np.arange(5.0)), np.arange(1.0, 6))


class OnGpu:
    """As CuPy's array from version 14: it is copied to the host only on request."""

    def __init__(self, a, device=2):
        self.a, self.device = a, device

    def __dlpack_device__(self):
        return (self.device, 0)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert (dl_device, copy, stream) == ((1, 0), True, None)
        return self.a.copy().__dlpack__()

    @property
    def __array_interface__(self):
        raise AssertionError("the host asked for a pointer")

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("converted without DLPack")


class OldGpu(OnGpu):
    def __dlpack__(self, stream=None):
        raise AssertionError("a capsule of device memory was asked for")


class CudaOnly:
    @property
    def __cuda_array_interface__(self):
        return {"shape": (3,), "typestr": "<f8", "data": (8, False), "version": 3}


LENDERS = [memoryview, Interface, DLPack]


def entry_points(folder):
    """Functions of one foreign vector of three numbers, whose result equals that vector."""

    def assigned(v):
        x = rw.zeros(3)
        x[...] = v
        return x

    def saved(v):
        rw.save(folder / "a.npy", v)
        return np.load(folder / "a.npy")

    return [
        rw.asarray,
        lambda v: rw.from_local(v)[:3],
        lambda v: rw.scatter(v if RANK == 0 else None),
        lambda v: rw.bcast(v if RANK == 0 else None),
        lambda v: rw.full(3, v),
        lambda v: rw.from_blockcyclic(v, (3 * SIZE,), (SIZE,), ("block",))[:3],
        lambda v: rw.zeros(3) + v,
        lambda v: rw.positive(v),
        lambda v: np.where(rw.ones(3, bool), v, 0),
        lambda v: np.concatenate([rw.empty(0), v]),
        lambda v: (rw.zeros(3, np.longdouble) + v).astype(float),
        assigned,
        saved,
    ]


@pytest.mark.parametrize("kind", [*LENDERS, Convertible, OnGpu, lambda a: OnGpu(a, device=13)])
def test_every_entry_point_takes_every_protocol(shared_tmp, kind):
    a = np.arange(6.0)[::-2]
    for enter in entry_points(shared_tmp):
        assert_same(enter(kind(a)), a)
    rows, x = np.array([2, 0, 1]), rw.arange(3)
    assert_same(x[kind(rows)], rows)
    assert_same(rw.route(x, kind(rows * 0)), np.arange(3))
    mask = np.array([True, False, True])
    assert_same(rw.add(rw.ones(3), 1, out=rw.zeros(3), where=kind(mask)), 2.0 * mask)


@pytest.mark.parametrize("gpu", [OldGpu(None), CudaOnly()], ids=["old DLPack", "no DLPack"])
def test_a_gpu_array_that_cannot_be_copied_is_refused_by_name(shared_tmp, gpu):
    for enter in entry_points(shared_tmp):
        with pytest.raises(TypeError, match=f"{type(gpu).__name__} lies on a GPU"):
            enter(gpu)


@pytest.mark.parametrize("kind", LENDERS)
def test_lent_memory_is_shared_and_written(kind):
    a = np.zeros((4, 6), "i4")[:, ::2]
    x = rw.from_local(kind(a), copy=False)
    assert np.shares_memory(x.local, a)
    if kind is DLPack and not np.from_dlpack(a).flags.writeable:
        with pytest.raises(ValueError, match="read-only"):
            x += 5
        pytest.skip(f"NumPy {np.__version__} takes all DLPack memory as read-only")
    x += 5
    assert (a == 5).all()
    out = kind(whole := np.zeros(5))
    assert rw.add(rw.arange(5), 0.5, out=out) is out
    assert_same(whole, np.arange(5) + 0.5)


def test_the_standard_librarys_buffers_work_and_are_kept_alive():
    x = rw.from_local(array.array("h", [RANK, 7]), copy=False)
    assert_same(x, np.array([[rank, 7] for rank in range(SIZE)], "i2").ravel())
    assert_same(rw.asarray((ctypes.c_double * 2)(1, 2)), np.array([1.0, 2.0]))
    assert_same(rw.asarray(bytearray(b"ab")), np.array([97, 98], "u1"))


def test_memory_that_would_lose_a_write_is_refused():
    frozen = np.zeros(3)
    frozen.flags.writeable = False
    for kind in (memoryview, Interface):
        with pytest.raises(ValueError, match="read-only"):
            rw.negative(rw.ones(3), out=kind(frozen))
        x = rw.from_local(kind(frozen), copy=False)
        with pytest.raises(ValueError, match="read-only"):
            x += 1
    for copied in (Convertible(np.zeros(3)), OnGpu(np.zeros(3)), [0.0] * 3):
        with pytest.raises(TypeError, match=type(copied).__name__):
            rw.negative(rw.ones(3), out=copied)
        with pytest.raises(ValueError, match="copy=False"):
            rw.from_local(copied, copy=False)


def test_dtypes_sizes_and_masks_are_checked():
    a = np.zeros(4)
    assert_same(rw.asarray(Interface(a, data=bytes(32))), a)
    for changes in ({"data": bytes(31)}, {"data": bytes(32), "strides": (16,)}):
        with pytest.raises(ValueError, match="reaches past its buffer"):
            rw.asarray(Interface(a, **changes))
    with pytest.raises(TypeError, match="mask"):
        rw.asarray(Interface(a, mask=np.ones(4, bool)))
    with pytest.raises(TypeError, match="cannot hold dtype object"):
        rw.asarray(Interface(np.array([None, {}])))
    with pytest.raises(TypeError, match="Cannot cast|cannot cast"):
        rw.sqrt(rw.ones(4), out=memoryview(np.zeros(4, "i4")))
    with pytest.raises(ValueError, match="broadcast"):
        rw.sqrt(rw.ones(4), out=memoryview(np.zeros(3)))
