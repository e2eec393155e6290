"""`ndarray` as a program names it: in `isinstance`, as a base class, and to make an array."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise._core import Array
from rankwise._types import NumpyArray, ShapeLike
from rankwise.numpy._making import empty
from rankwise.numpy._small import SmallArray


def _of_any_array(member: Callable[..., object]) -> Callable[..., object]:
    """An unbound method of NumPy's, which also takes a split array."""

    @functools.wraps(member)
    def call(self: object, /, *args: object, **keywords: object) -> object:
        if type(self) in (Array, SmallArray):
            return getattr(self, member.__name__)(*args, **keywords)
        return member(self, *args, **keywords)

    return call


_METHODS = {
    name: _of_any_array(member)
    for name, member in vars(np.ndarray).items()
    if isinstance(member, types.MethodDescriptorType | types.WrapperDescriptorType)
    # NumPy knows a class that leaves its protocols alone by the identity of these.
    and not name.startswith("__array")
}


class _EveryArray(type):
    def __new__(
        mcs, name: str, bases: tuple[type, ...], members: dict[str, Any], **keywords: Any
    ) -> Any:
        """A user's subclass derives from NumPy's class, and keeps nothing of this one."""
        if not any(isinstance(base, mcs) for base in bases):
            return super().__new__(mcs, name, bases, members, **keywords)
        bases = tuple(np.ndarray if isinstance(base, mcs) else base for base in bases)
        return type(name, bases, members, **keywords)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, np.ndarray | Array)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, np.ndarray | Array)

    def __eq__(cls, other: object) -> bool:
        """For `type(x) == ndarray`. `singledispatch` would drop this class as Array's double."""
        if other is Array:
            return sys._getframe(1).f_globals is not vars(functools)
        return any(other is kind for kind in (cls, np.ndarray, SmallArray))

    def __hash__(cls) -> int:
        return hash(np.ndarray)

    def __getattribute__(cls, name: str) -> Any:
        return _METHODS.get(name) or super().__getattribute__(name)


class ndarray(np.ndarray[Any, Any], metaclass=_EveryArray):
    """Like `numpy.ndarray`. Split, small and plain arrays all count as its instances.

    Only `a.view(ndarray)` makes a true one, which has no hooks, as callers of that expect.
    """

    def __new__(
        cls,
        shape: ShapeLike,
        dtype: DTypeLike | None = None,
        buffer: Any = None,
        offset: SupportsIndex = 0,
        strides: ShapeLike | None = None,
        order: Literal["C", "F"] | None = None,
    ) -> Any:
        if cls is ndarray and buffer is None and strides is None:
            return empty(shape, dtype, order or "C")
        if isinstance(buffer, Array):
            raise TypeError("ndarray: a split array is not one buffer; use its view and reshape")
        kind = SmallArray if cls is ndarray else cls
        result = np.ndarray.__new__(kind, shape, dtype, buffer, offset, strides, order)
        if buffer is None and not result.dtype.hasobject:
            result[...] = np.zeros((), result.dtype)  # the same on every rank
        return result

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        whole: NumpyArray = np.asarray(self)
        return whole.__reduce_ex__(protocol)
