"""An Array as a NumPy array, a list, bytes or a pickle. All are collective."""

from typing import Any, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.callers import (
    caller_hides_errors,
    caller_takes_a_copy,
    converting_caller,
    maker_of_subclass,
)
from rankwise._array.columns import StringArray
from rankwise._array.dispatch import method
from rankwise._array.gathering import gathered
from rankwise._array.order import is_packed
from rankwise._array.small import is_users
from rankwise._array.snapshot import snapshot
from rankwise._core import Array, Context
from rankwise._runtime.collective import checked_root
from rankwise._types import NumpyArray


class ConversionError(BaseException):
    """For a caller that would catch any Exception, and give a wrong answer."""


def _holds_split(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_split, value))
    return isinstance(value, Array | StringArray)


def _parts_gathered(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_parts_gathered(part) for part in value] if _holds_split(value) else value
    return value.gather() if isinstance(value, Array | StringArray) else value


@overload
def gather(x: object, root: None = None) -> NumpyArray: ...
@overload
def gather(x: object, root: SupportsIndex) -> NumpyArray | None: ...
def gather(x: object, root: SupportsIndex | None = None) -> NumpyArray | None:
    """A new, plain NumPy array from anything: on every rank, or on `root` and None elsewhere.

    No limit applies. It is collective if `x` is split, or is a list that holds split arrays.
    """
    if isinstance(x, Array | StringArray):
        return x.gather(root)
    whole = np.array(adapt(_parts_gathered(x)))
    ctx = _core.world
    return whole if root is None or checked_root("gather", root, ctx) == ctx.rank else None


def sync(ctx: Context | None = None) -> None:
    """Runs all pending work, and waits for the other ranks. For timing, and as a barrier."""
    _core.sync(ctx)


def without_copy() -> str:
    """What to do about a refused `copy=False`."""
    return "leave out copy=False" + (
        "" if _core.controls() else ", or pass x.local, this rank's block"
    )


@method
def __array__(self: Array, dtype: DTypeLike | None = None, copy: bool | None = None) -> NumpyArray:
    # A program counts on its masked array being a view. A plot's must not slow every later write.
    follows = bool((maker := maker_of_subclass()) and is_users(maker.f_globals))
    if copy is False and not follows:
        raise ValueError(f"a rankwise.Array becomes a NumPy array only by a copy; {without_copy()}")
    try:
        whole = gathered(self, *converting_caller())
    except Exception as error:
        if caller_hides_errors():
            raise ConversionError(*error.args) from None
        raise
    result = np.asarray(whole, dtype, copy=False if copy is False else None)
    # Where NumPy would copy too, nobody expects a write to reach the array.
    if copy or result.dtype != whole.dtype or caller_takes_a_copy():
        return result
    return snapshot(result, self, follows=follows)


@method
def to_numpy(self: Array) -> NumpyArray:
    """`numpy.asarray(x)`. Without it, matplotlib takes a matrix for a list of data sets."""
    return np.asarray(self)


@method
def tolist(self: Array) -> Any:
    """The whole array as nested lists, on every rank."""
    way_out = "Loop over x, or convert a slice or rw.gather(x)."
    return gathered(self, "tolist", way_out).tolist()


@method
def tobytes(self: Array, order: Literal["K", "A", "C", "F"] | None = "C") -> bytes:
    """The bytes of the whole array, on every rank."""
    if order in ("A", "a"):
        order = "F" if is_packed(self.T) and not is_packed(self) else "C"
    way_out = "Write a file with x.tofile or np.save, or convert a slice or rw.gather(x)."
    return gathered(self, "tobytes", way_out).tobytes(order)


@method
def __bytes__(self: Array) -> bytes:
    return self.tobytes()


@method
def __reduce_ex__(self: Array, protocol: SupportsIndex) -> str | tuple[Any, ...]:
    """As a NumPy array, which loads on any number of ranks and without rankwise."""
    way_out = "Write it with np.save or np.savez, which take any size, or pickle rw.gather(x)."
    return gathered(self, "pickle", way_out).__reduce_ex__(protocol)
