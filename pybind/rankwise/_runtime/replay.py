"""Functions that every rank runs, even under the launcher.

There rank 0 runs the package's Python alone, and the others repeat only its calls of `_core`. So
code that works on a rank's own block, or makes a Ufunc, must be in a function that is `@replayed`.
The other ranks get copies of its arguments. Every Array that it makes must be in its result, bare
or in tuples and lists. The program's own code, if it calls any, cannot use split arrays.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Generic, TypeVar, cast

from rankwise import _core
from rankwise._runtime.errors import Unsupported

Function = TypeVar("Function", bound=Callable[..., object])
Value = TypeVar("Value")

WITHOUT_ARRAYS = 1  # it is replayed even if no argument is split
DISPATCHES = 2  # it hands operands that it cannot take to a hook, which rank 0 runs alone
BROADCASTS = 4  # a rank needs only the part of each operand that meets its block
ON_COPIES = 8  # rank 0, too, gets copies of the arguments


class CannotSend(Unsupported):
    """An argument cannot be pickled. Nothing has been sent."""


class OnRankZero(Generic[Value]):
    """An argument whose `value` is None on the other ranks."""

    def __init__(self, value: Value | None = None) -> None:
        self.value = value

    def __reduce__(self) -> tuple[object, ...]:
        return OnRankZero, ()


def replayed(function: Function, traits: int = 0, path: str | None = None) -> Function:
    """For a function at the top of its module, or else one that is found at `path`."""
    made = functools.update_wrapper(_core.Replayed(function, traits), function)
    vars(made)["path"] = path or f"{function.__module__}:{function.__qualname__}"
    return cast(Function, made)


def replayed_without_arrays(function: Function) -> Function:
    """For one that makes an array, and may have none among its arguments."""
    return replayed(function, WITHOUT_ARRAYS)


def _replicate(copy: Value) -> Value:
    _core.remember(copy)
    if _core.world.rank == 0:
        weakref.finalize(copy, _core.forget, id(copy))
    return copy


# A copy on every rank. As an argument, rank 0's then stands for each rank's own.
replicate = replayed(_replicate, WITHOUT_ARRAYS | ON_COPIES, f"{__name__}:replicate")
