"""Keeping up to date the copies that stand for views: single elements, and whole arrays.

NumPy reads the memory of a record, a 0-d array or a masked array without calling any hook. So a
call that writes to an array ends by fetching those of its copies that the program still holds.
A write through `.local` is no call, and a watch turns it into an error on every rank. A lone rank
needs neither, since it can give a true view.
"""

import weakref
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._core import Array
from rankwise._runtime.collective import is_alone
from rankwise._types import NumpyArray

# For the data of each array, its followers by number. They keep the inner table alive.
_tables: "weakref.WeakValueDictionary[int, weakref.WeakValueDictionary[int, Following]]"
_tables = weakref.WeakValueDictionary()


def bytes_of(element: NumpyArray) -> NumpyArray:
    """A record is copied field by field, which would leave out its padding."""
    return element.view(f"V{element.itemsize}")


class Lender:
    """Lends the memory of `values`. Every NumPy array on it then keeps this object alive."""

    def __init__(self, values: NumpyArray, *, writable: bool = False) -> None:
        self.values = values
        self.following: Following | None = None
        raw = bytes_of(values).__array_interface__
        self.__array_interface__ = raw | {"data": (raw["data"][0], not writable)}

    def lend(self) -> NumpyArray:
        return np.asarray(self).view(self.values.dtype)


class Following:
    """Whatever is fetched again after each write to `array`: all of it, or what is at `index`."""

    __slots__ = ("__weakref__", "array", "table", "watch")

    def __init__(self, array: Array, index: tuple[int, ...] = ()) -> None:
        self.array, self.watch = array, _core.watch(array, index)
        self.table = _tables.setdefault(_core.data_id(array), weakref.WeakValueDictionary())
        self.table[_core.follower_number(array)] = self

    @classmethod
    def fetch(cls, group: list[Any]) -> None:
        """Collective. They are of this class, and follow the same Array."""
        raise NotImplementedError


class Follower(Following):
    """A copy of `array[index]`, in `memory`, which is writable and 0-d."""

    __slots__ = ("index", "memory", "version")

    def __init__(self, array: Array, index: tuple[int, ...], memory: NumpyArray) -> None:
        self.index, self.memory, self.version = index, memory, _core.version_of(array)
        super().__init__(array, index)

    @property
    def __array_interface__(self) -> dict[str, object]:
        """Read-only. Every NumPy array on the memory then keeps this object, and so is current."""
        data = (self.memory.ctypes.data, True)
        return {"data": data, "shape": (), "typestr": f"|V{self.memory.itemsize}", "version": 3}

    def refresh(self) -> None:
        """Collective if a write has passed it by, as one that ended in an error does."""
        if _core.version_of(self.array) != self.version:
            self.fetch([self])
        elif _core.element_differs(self.array, self.index, self.memory):
            raise ValueError(
                f"element {list(self.index)} has been written through .local since it was read, "
                "and NumPy would give a view of it; del it before such a write, or take a copy()"
            )

    @classmethod
    def fetch(cls, group: list["Follower"]) -> None:
        array = group[0].array
        raw = _core.field(array, np.dtype(f"V{array.itemsize}"), 0)
        values = raw[tuple(np.array([each.index for each in group]).T)].gather()
        version = _core.version_of(array)
        for follower, value in zip(group, values):
            bytes_of(follower.memory)[...] = value
            follower.version = version


class Shared(Follower):
    """On one rank: `memory` is the element itself."""

    __slots__ = ()

    def __init__(self, array: Array, index: tuple[int, ...], memory: NumpyArray) -> None:
        # A handle of its own, which `array.shape = ...` leaves alone.
        self.array, self.index = array[...], index
        self.memory = array.local[(*index, ...)].view(memory.dtype)  # type: ignore[arg-type]

    def refresh(self) -> None:
        pass


def _held_everywhere(array: Array) -> list[Following]:
    """The ranks may collect garbage at different times, so they must compare what they hold."""
    held = dict(_tables.get(_core.data_id(array), {}).items())
    if is_alone(array.ctx):
        return list(held.values())
    all_held = _core.from_local(array.ctx, np.array(list(held), np.int64), 0, True).gather()
    numbers, holders = np.unique(all_held, return_counts=True)
    return [held[number] for number in numbers[holders == array.ctx.size].tolist()]


def refresh_followers(written: list[Array]) -> None:
    """Collective."""
    for array in written:
        groups: dict[tuple[int, type], list[Following]] = {}
        for follower in _held_everywhere(array):
            groups.setdefault((id(follower.array), type(follower)), []).append(follower)
        for group in groups.values():
            group[0].fetch(group)
        if not groups:
            _tables.pop(_core.data_id(array), None)
            _core.forget_followers(array)


def hand_over(array: Array, heir: Array) -> None:
    """`heir` is now what `array` was, and takes its followers."""
    for follower in _tables.get(_core.data_id(heir), {}).values():
        if follower.array is array:
            follower.array = heir
