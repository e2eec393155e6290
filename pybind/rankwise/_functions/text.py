"""NumPy's protocols for a column of strings. What the library lacks falls back."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from rankwise._array.columns import TESTS, StringArray, match
from rankwise._array.dispatch import WRITERS, implementations
from rankwise._array.fallback import call_numpy
from rankwise._core import Array


def __array_ufunc__(
    self: StringArray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    name = ufunc.__name__
    plain = method == "__call__" and options.keys() <= {"out"}
    if plain and name == "str_len" and inputs[0] is self:
        lengths = self._column.length()
        return np.positive(lengths, **options) if options else lengths
    simple = not any(map(np.ndim, inputs[2:])) and not any(isinstance(x, Array) for x in inputs)
    if plain and name in TESTS and simple:
        matches = match(name, *inputs)
        return np.equal(matches, True, **options) if options else matches
    caller = f"numpy.{name}.{method}".removesuffix(".__call__")
    return call_numpy(getattr(ufunc, method), inputs, options, caller)


def __array_function__(
    self: StringArray,
    function: Callable[..., object],
    types: Collection[type],
    args: tuple[object, ...],
    kwargs: Mapping[str, object],
) -> object:
    if not all(issubclass(kind, Array | StringArray | np.ndarray) for kind in types):
        return NotImplemented
    if function in (np.shape, np.ndim, np.size) and len(args) == 1 and not kwargs:
        return getattr(self, function.__name__)
    if function in WRITERS:
        return implementations[function](*args, **kwargs)
    return call_numpy(function, args, kwargs)


for _method in (__array_ufunc__, __array_function__):
    setattr(StringArray, _method.__name__, _method)
