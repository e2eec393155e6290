"""Where NumPy's functions and Array's Python-defined attributes are registered.

@implements(np.ptp)     # np.ptp(x) now lands here, with NumPy's arguments
def ptp(a, axis=None): ...

@method                 # x.fill(value); stack it on @property for a property
def fill(self, value): ...

Declare each attribute in `_core.pyi` too.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from rankwise._array.arguments import compare_arguments, comparing_arguments
from rankwise._array.fallback import call_numpy
from rankwise._core import Array

Function = TypeVar("Function", bound=Callable[..., object])
Attribute = TypeVar("Attribute")

implementations: dict[object, Callable[..., Any]] = {}

# For functions whose arguments may rightly differ between ranks: each takes NumPy's arguments, and
# gives positional and keyword ones that mean the same and do not differ.
canonical_forms: dict[object, Callable[..., tuple[tuple[object, ...], dict[str, object]]]] = {}

# These look only at where their arrays lie, or at their shapes and dtypes.
_IGNORE_VALUES = {
    np.broadcast_arrays,
    np.can_cast,
    np.may_share_memory,
    np.result_type,
    np.shares_memory,
}
# Each rank may have its own file, and what is not split is taken from the rank that writes.
_IGNORE_VALUES |= {np.save, np.savetxt, np.savez, np.savez_compressed}

# NumPy's mark for a keyword that was left out. The compiled methods know it too.
ABSENT: Any = vars(np)["_NoValue"]


def implements(*numpy_functions: object) -> Callable[[Function], Function]:
    """Registers a function for NumPy's functions, or for ufuncs that have no table here."""

    def register(function: Function) -> Function:
        if twice := implementations.keys() & set(numpy_functions):
            raise RuntimeError(f"{twice} already registered")
        implementations.update(dict.fromkeys(numpy_functions, function))
        return function

    return register


def method(attribute: Attribute) -> Attribute:
    """Attaches a function or a property to Array, under its own name."""
    function: Any = attribute.fget if isinstance(attribute, property) else attribute
    name = function.__name__
    function.__qualname__ = f"Array.{name}"
    # Ranks may have different datasets or files.
    writes = name in ("store", "tofile")
    takes_options = function is attribute and not name.startswith("_") and not writes
    setattr(Array, name, comparing_arguments(function) if takes_options else attribute)
    return attribute


def unsupported(name: str) -> TypeError:
    """The error for a part of NumPy that would need the whole array."""
    return TypeError(
        f"{name} is not implemented for a rankwise.Array; if the whole array fits on one rank, "
        "apply it to x.gather()"
    )


def check_out(name: str, out: object, shape: tuple[int, ...]) -> None:
    """For an `out=` that takes no broadcasting."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"{name}: the result has shape {shape}, but out has {out.shape}")


def _is_plain(kind: Any) -> bool:
    """A subclass of ndarray with a hook of its own, such as one with units, must get its turn."""
    return bool(kind.__array_function__ is np.ndarray.__array_function__)


@method
def __array_function__(
    self: Array,
    function: Callable[..., object],
    types: Collection[type],
    args: tuple[object, ...],
    kwargs: Mapping[str, object],
) -> object:
    if not all(kind is Array or _is_plain(kind) for kind in types):
        return NotImplemented
    if function not in implementations:
        return call_numpy(function, args, kwargs)
    if self.ctx.size > 1 and function not in _IGNORE_VALUES:
        if function in canonical_forms:
            args, kwargs = canonical_forms[function](*args, **kwargs)
        compare_arguments(self.ctx, function, args, kwargs)
    return implementations[function](*args, **kwargs)
