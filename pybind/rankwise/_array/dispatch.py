"""Where NumPy's functions and Array's Python-defined attributes are registered.

@implements(np.ptp)     # np.ptp(x) now lands here, with NumPy's arguments
def ptp(a, axis=None): ...

@method                 # x.fill(value); stack it on @property for a property
def fill(self, value): ...

A function that is not registered falls back to NumPy, and so does a case for which the registered
one raises `unsupported(...)`. Declare each attribute in `_core.pyi` too.
"""

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from rankwise import _core
from rankwise._array.arguments import compare_arguments, comparing_arguments
from rankwise._array.fallback import call_numpy, has_no_hook
from rankwise._core import Array
from rankwise._runtime.collective import is_alone
from rankwise._runtime.errors import Unsupported

Function = TypeVar("Function", bound=Callable[..., object])
Attribute = TypeVar("Attribute")

implementations: dict[object, Callable[..., Any]] = {}

# For functions that are dispatched by `like=`: each takes that array's context first.
made_like: dict[object, Callable[..., Any]] = {}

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
WRITERS = {np.save, np.savetxt, np.savez, np.savez_compressed}
_IGNORE_VALUES |= WRITERS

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
    writes = name in ("dump", "store", "tofile")
    takes_options = function is attribute and not name.startswith("_") and not writes
    attached: object = comparing_arguments(function) if takes_options else attribute
    if callable(attached) and takes_options and hasattr(np.ndarray, name):
        attached = _falling_back(attached, getattr(np.ndarray, name))
    setattr(Array, name, attached)
    return attribute


def unsupported(case: str) -> Unsupported:
    """The error for a part of NumPy that needs the whole array."""
    error = Unsupported(
        f"{case} is not implemented for a rankwise.Array; if the whole array fits on one rank, "
        "apply it to x.gather()"
    )
    error.case = case
    return error


def _falling_back(ours: Callable[..., Any], numpys: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(ours)
    def call(*args: object, **kwargs: object) -> Any:
        return _call(ours, numpys, args, kwargs)

    return call


def _needs_numpy(args: tuple[object, ...], kwargs: Mapping[str, object]) -> bool:
    """Whether there are masks or Python objects, which each function treats in its own way."""
    if not kwargs:
        return _core.holds_masks_or_objects(args)
    dtype = kwargs.get("dtype")
    of_objects = dtype is object or (isinstance(dtype, str | np.dtype) and dtype in ("O", "object"))
    return of_objects or _core.holds_masks_or_objects((*args, *kwargs.values()))


def _call(
    ours: Callable[..., object],
    numpys: Callable[..., object],
    args: tuple[object, ...],
    kwargs: Mapping[str, object],
) -> object:
    if numpys not in _IGNORE_VALUES and _needs_numpy(args, kwargs):
        return call_numpy(numpys, args, kwargs)
    try:
        return ours(*args, **kwargs)
    except Unsupported as error:
        case = error.case
    except NotImplementedError:  # the library's word for the same
        case = None
    return call_numpy(numpys, args, kwargs, case)


def check_out(name: str, out: object, shape: tuple[int, ...]) -> None:
    """For an `out=` that takes no broadcasting."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"{name}: the result has shape {shape}, but out has {out.shape}")


@method
def __array_function__(
    self: Array,
    function: Callable[..., object],
    types: Collection[type],
    args: tuple[object, ...],
    kwargs: dict[str, Any],
) -> object:
    mixed = types != (Array,)
    if mixed and not all(kind is Array or has_no_hook(kind) for kind in types):
        return NotImplemented
    if function in made_like:
        return made_like[function](self.ctx, *args, **kwargs)
    # The attribute tells a masked array without importing `numpy.ma`.
    masked = mixed and any(hasattr(kind, "recordmask") for kind in types)
    if masked or function not in implementations:
        return call_numpy(function, args, kwargs)
    # The library compares the operands of `where`, and some ranks may have gone straight there.
    if not is_alone(self.ctx) and function not in _IGNORE_VALUES and function is not np.where:
        if function in canonical_forms:
            args, kwargs = canonical_forms[function](*args, **kwargs)
        compare_arguments(self.ctx, function, args, kwargs)
    return _call(implementations[function], function, args, kwargs)
