"""Operands of a ufunc that the library cannot take as they are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise._array.adapter import adapt
from rankwise._array.fallback import call_numpy
from rankwise._array.masks import is_masked, unmasked
from rankwise._core import Array

_ARRAY_KEYWORDS = ("array", "out", "where")


def holds_split(value: object) -> bool:
    """Whether it is an Array, or nested lists and tuples with one in them."""
    if not isinstance(value, list | tuple):
        return isinstance(value, Array)
    # The set of types is quick to make, even of a long list of numbers.
    nested = any(issubclass(kind, list | tuple | Array) for kind in set(map(type, value)))
    return nested and any(map(holds_split, value))


def stack_lists(value: Any) -> Any:
    """One Array for a list that holds some. Anything else as it is."""
    if isinstance(value, list | tuple) and holds_split(value):
        return np.stack([stack_lists(unmasked(part)) for part in value])
    return value


def _is_foreign(value: object) -> bool:
    """Whether it has a mask, or NumPy takes it for Python objects."""
    if type(value) in (Array, int, float, complex) or value is ...:
        return False
    array = np.asanyarray(adapt(value))
    return array.dtype.hasobject or is_masked(array)


def _asks_for_objects(ufunc: np.ufunc, choice: object) -> bool:
    """`choice` is a `dtype=` or a `signature=`. The ufuncs of `frompyfunc` have no other loop."""
    if ufunc.types == [f"{'O' * ufunc.nin}->{'O' * ufunc.nout}"]:
        return True
    if isinstance(choice, str) and "->" in choice:
        return "O" in choice
    choices: Any = choice if isinstance(choice, tuple) else (choice,)
    return any(np.dtype(getattr(each, "type", each)).hasobject for each in choices)


def on_whole(ufunc: Any, name: str, /, *args: object, **keywords: object) -> Any:
    """A method of a ufunc, run by NumPy."""
    label = f"{ufunc.__name__}.{name}".removesuffix(".__call__")
    return call_numpy(ufunc if name == "__call__" else getattr(ufunc, name), args, keywords, label)


def apply(
    ufunc: np.ufunc, name: str, distributed: Callable[..., Any], /, *args: Any, **keywords: Any
) -> Any:
    """Calls `distributed` with lists of split arrays stacked, or NumPy if objects are involved."""
    places = {"__call__": range(ufunc.nin), "outer": (0, 1), "at": (0, 2)}.get(name, (0,))
    given = [stack_lists(x) if k in places else x for k, x in enumerate(args)]
    keywords |= {key: stack_lists(keywords[key]) for key in ("array", "where") if key in keywords}
    arrays = [x for k, x in enumerate(given) if k in places]
    others = [keywords.get(key) for key in _ARRAY_KEYWORDS]
    others += given[ufunc.nin :] if name == "__call__" else []
    arrays += [
        x for each in others for x in (each if type(each) is tuple else (each,)) if x is not None
    ]
    choice = keywords.get("dtype", keywords.get("signature"))
    if _asks_for_objects(ufunc, choice) or any(map(_is_foreign, arrays)):
        return on_whole(ufunc, name, *given, **keywords)
    restacked = any(new is not old for new, old in zip(given, args))
    return (getattr(ufunc, name) if restacked else distributed)(*given, **keywords)
