"""Read-only copies that stand for an array, so that a write to one is not lost in silence."""

import warnings
import weakref
import zlib

import numpy as np

from rankwise._array.followers import Following, Lender, bytes_of
from rankwise._array.gathering import gathered
from rankwise._array.order import axes_by_stride
from rankwise._core import Array
from rankwise._types import NumpyArray


class _Memory:
    """Lends the bytes read-only, for good. Compiled code can ignore that, hence the checksum."""

    def __init__(self, whole: NumpyArray, source: Array) -> None:
        self.shape, self.source = whole.shape, weakref.ref(source)
        self.bytes = whole.transpose(axes_by_stride(whole.strides)).reshape(-1).view(np.uint8)
        self.checksum = zlib.crc32(self.bytes.data)
        self.__array_interface__ = self.bytes.__array_interface__ | {
            "data": (self.bytes.ctypes.data, True)
        }

    def __del__(self) -> None:
        if zlib.crc32(self.bytes.data) != self.checksum:
            warnings.warn(
                f"compiled code wrote to the read-only copy of a rankwise.Array of shape "
                f"{self.shape}, and the array has not changed; pass it a = rw.gather(x), and then "
                "assign x[...] = a",
                RuntimeWarning,
                stacklevel=2,
            )


class FollowingCopy(Following):
    """Keeps `whole` equal to `source`."""

    def __init__(self, whole: NumpyArray, source: Array) -> None:
        Following.__init__(self, source)
        self.whole = whole

    def take(self, values: NumpyArray) -> None:
        bytes_of(self.whole)[...] = values

    @classmethod
    def fetch(cls, group: list["FollowingCopy"]) -> None:
        values = bytes_of(gathered(group[0].array, "a copy that follows"))
        for copy in group:
            copy.take(values)


class _FollowingMemory(_Memory, FollowingCopy):
    def __init__(self, whole: NumpyArray, source: Array) -> None:
        _Memory.__init__(self, whole, source)
        FollowingCopy.__init__(self, whole, source)

    def take(self, values: NumpyArray) -> None:
        super().take(values)
        self.checksum = zlib.crc32(self.bytes.data)


def snapshot(whole: NumpyArray, source: Array, *, follows: bool = False) -> NumpyArray:
    """Takes over the gathered `source`, which is packed in some order of its axes.

    One that `follows` is gathered again after each write to `source`, for as long as it is held.
    """
    if not whole.nbytes:
        whole.flags.writeable = False
        return whole
    if follows and source.ctx.size == 1:
        return Lender(source.local.view(whole.dtype)).lend()
    memory = np.asarray((_FollowingMemory if follows else _Memory)(whole, source))
    return np.ndarray(whole.shape, whole.dtype, memory.data, 0, whole.strides)


def stood_for(value: object) -> object:
    """The Array of which `value` is a snapshot, or a view of one; or else `value`."""
    owner = value
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    source = owner.source() if isinstance(owner, _Memory) else None
    return value if source is None else source
