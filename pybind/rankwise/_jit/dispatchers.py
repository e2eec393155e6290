"""Split arrays as arguments of a plain `@njit` function, which runs on whole copies of them."""

import functools
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from rankwise._array.fallback import call_numpy

# Numba quotes the name where it cannot compile for a new type, as with a declared signature.
SPLIT_ARRAY = types.Opaque("rankwise.Array (split over the ranks: pass rw.gather(x))")


def type_of_global(value: object) -> types.Type:
    """Numba's type for one of NumPy's modules or functions."""
    cpu_target.target_context.refresh()
    try:
        return cpu_target.typing_context.resolve_value_type(value)
    except ValueError as error:
        raise AttributeError(f"Numba has no type for {value!r}") from error


def _holds_split(kind: types.Type) -> bool:
    return kind is SPLIT_ARRAY or (
        isinstance(kind, types.BaseTuple) and any(map(_holds_split, kind))
    )


def _on_whole_copies(dispatcher: Dispatcher, *args: object) -> Any:
    name = f"{dispatcher.py_func.__name__}, which Numba compiles,"

    def run(*whole: object) -> object:
        result = _compile_for_args(dispatcher, *whole)(*whole)
        if hasattr(result, "_numba_type_"):
            raise TypeError(
                f"{name} may keep a split array in a {type(result).__name__}, whose later writes "
                "would miss it; pass rw.gather(x)"
            )
        return result

    return call_numpy(run, args, {}, name, sees_overlap=True)


_compile_for_args = Dispatcher._compile_for_args


def _compile_or_gather(dispatcher: Dispatcher, *args: object) -> Callable[..., object]:
    """Numba calls this for arguments that no compiled version takes, and then calls its result."""
    if any(_holds_split(dispatcher.typeof_pyval(value)) for value in args):
        return functools.partial(_on_whole_copies, dispatcher)
    compiled: Callable[..., object] = _compile_for_args(dispatcher, *args)
    return compiled


# Numba has no public hook that runs both before and after a call. This module is imported only
# once Numba has asked for the type of something of ours.
Dispatcher._compile_for_args = _compile_or_gather
