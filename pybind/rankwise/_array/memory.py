"""What an Array tells of its memory: as `ndarray` would, if it lay on one rank."""

import ctypes as c
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rankwise import _core
from rankwise._array.dispatch import method
from rankwise._array.gathering import gathered
from rankwise._array.order import is_packed
from rankwise._array.snapshot import snapshot
from rankwise._core import Array
from rankwise._types import NumpyArray

if TYPE_CHECKING:
    _Buffer = object
else:
    _Buffer = _core.buffer_base()


def strides(self: Array) -> tuple[int, ...]:
    """The strides that the array would have on one rank. The block's are `local.strides`."""
    return _core.whole_strides(self)


def base(self: Array) -> Array | None:
    """The oldest Array that is still held and shares this one's memory; None for that one."""
    oldest = _core.sharers(self)[0]
    return None if oldest is self else oldest


def _may_become_writable(array: Array) -> bool:
    readonly, by_request = _core.protection(array)
    if not readonly or by_request:
        return True
    # A record is written whole, so a view of some of its fields would spoil the others.
    repeats = any(n > 1 and not step for n, step in zip(array.shape, array.strides))
    owner = array.base
    if repeats or owner is None or (array.dtype.names and array.dtype != owner.dtype):
        return False
    return not _core.protection(owner)[0]


@method
def setflags(self: Array, write: object = None, align: object = None, uic: object = None) -> None:
    """Makes this object read-only, or writable again. Views that exist already keep their flag."""
    if uic:
        raise ValueError("cannot set WRITEBACKIFCOPY flag to True")
    if align and not self.flags.aligned:
        raise ValueError("cannot set aligned flag of mis-aligned array to True")
    if write and not _may_become_writable(self):
        raise ValueError("cannot set WRITEABLE flag to True of this array")
    if write is not None:
        _core.protect(self, not write)


_SHOWN = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
_BITS = (0x1, 0x2, 0x4, 0x400, 0x100, 0x2000)
_LETTERS = dict(zip("CFOWAX", _SHOWN), B="BEHAVED", CA="CARRAY", FA="FARRAY")
_SETTABLE = {"writeable": "write", "aligned": "align", "writebackifcopy": "uic"}


class Flags:
    """`x.flags`."""

    __slots__ = ("_array",)
    _array: Array

    def __init__(self, array: Array) -> None:
        object.__setattr__(self, "_array", array)

    def _values(self) -> dict[str, bool]:
        a = self._array
        in_c, in_f, writeable = is_packed(a), is_packed(a.T), not _core.protection(a)[0]
        aligned = not any(n > 1 and s % a.dtype.alignment for n, s in zip(a.shape, a.strides))
        behaved, only_f = aligned and writeable, in_f and not in_c
        shown = zip(_SHOWN, (in_c, in_f, a.base is None, writeable, aligned, False))
        return dict(shown) | {
            "CONTIGUOUS": in_c,
            "FORTRAN": in_f,
            "FNC": only_f,
            "FORC": in_c or in_f,
            "BEHAVED": behaved,
            "CARRAY": behaved and in_c,
            "FARRAY": (aligned or writeable or in_f) and not in_c,
        }

    @property
    def num(self) -> int:
        return sum(bit for bit, value in zip(_BITS, self._values().values()) if value)

    def __getitem__(self, key: str) -> bool:
        return self._values()[_LETTERS.get(key, key)]

    def __getattr__(self, name: str) -> bool:
        if name.startswith("_") or not name.islower() or name.upper() not in self._values():
            raise AttributeError(f"the flags of an array have no attribute {name!r}")
        return self[name.upper()]

    def __setitem__(self, key: str, value: object) -> None:
        self._array.setflags(**{_SETTABLE[_LETTERS.get(key, key).lower()]: bool(value)})

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _SETTABLE:
            raise AttributeError(f"the flag {name!r} cannot be set")
        self[name] = value

    def __eq__(self, other: object) -> bool:
        return self.num == getattr(other, "num", None)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in _SHOWN)


def flags(self: Array) -> Flags:
    """Like `ndarray.flags`."""
    return Flags(self)


class Data(_Buffer):
    """`x.data`. Libraries probe for it, so the array is gathered only when it is read."""

    def __init__(self, array: Array) -> None:
        self._array, self._version = array, -1

    def _memory(self) -> memoryview:
        if self._version != (version := _core.version_of(self._array)):
            whole = snapshot(gathered(self._array, "data"), self._array)
            self._view, self._version = whole.data, version
        return self._view

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(memoryview, name):
            raise AttributeError(f"'memoryview' object has no attribute {name!r}")
        described = name in ("itemsize", "nbytes", "ndim", "shape", "strides")
        return getattr(self._array if described else self._memory(), name)

    def __len__(self) -> int:
        return len(self._array)

    def __iter__(self) -> Iterator[object]:
        return iter(self._memory())

    def __getitem__(self, key: Any) -> Any:
        return self._memory()[key]

    def __eq__(self, other: object) -> bool:
        return self._memory() == other


def data(self: Array) -> Data:
    """A read-only buffer of the whole array. Reading it is collective."""
    return Data(self)


_lent: dict[tuple[int, int], NumpyArray] = {}


class Ctypes:
    """`x.ctypes`. C code may write through an address, so a copy's is never given out."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self.shape, self.strides = self.shape_as(c.c_ssize_t), self.strides_as(c.c_ssize_t)

    def shape_as(self, kind: Any) -> Any:
        return (kind * self._array.ndim)(*self._array.shape)

    def strides_as(self, kind: Any) -> Any:
        return (kind * self._array.ndim)(*self._array.strides)

    def _block(self) -> NumpyArray:
        array = self._array
        if array.ctx.size > 1:
            block = "" if _core.controls() else "x.local.ctypes for this rank's block, or "
            raise TypeError(
                f"an array of shape {array.shape} on {array.ctx.size} ranks has no one address\n"
                f"Use {block}rw.gather(x) for a copy of it all."
            )
        # The address holds as long as the array does, so no work on it may be put off.
        if (key := (id(array), _core.data_id(array))) not in _lent:
            _lent[key] = array.local
            weakref.finalize(array, _lent.pop, key)
        return array.local

    @property
    def data(self) -> int:
        return self._block().ctypes.data

    def data_as(self, kind: Any) -> Any:
        return self._block().ctypes.data_as(kind)

    @property
    def _as_parameter_(self) -> Any:
        return self.data_as(c.c_void_p)


def ctypes(self: Array) -> Ctypes:
    """Like `ndarray.ctypes`. There is an address on one rank only."""
    return Ctypes(self)


for _getter in (strides, base, flags, data, ctypes):
    method(property(_getter))
