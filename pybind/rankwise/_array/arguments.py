"""Checking that the ranks pass the same options to a function that is written in Python.

The library compares what reaches it. An option such as `ddof`, or a percentile, may never do so.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from rankwise import _core
from rankwise._core import Array, Context
from rankwise._runtime.collective import is_alone

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_OUTPUTS = ("out", "dst")  # they may be uninitialised
_COMPILED_OUTPUTS = {"concatenate": 2, "copyto": 0, "dot": 2}
_SCALARS = (int, float, complex, str, bytes, np.generic, slice, range, type(None))
_MOST_ITEMS = 256  # of a list; a longer one is sampled
_MOST_DEPTH = 4


@functools.cache
def _output_position(function: Callable[..., object]) -> int | None:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # before NumPy 2.4, its compiled functions have no signature
        return _COMPILED_OUTPUTS.get(function.__name__)
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            # A method that passes its arguments on takes those of NumPy's function.
            namesake = getattr(np, function.__name__, function)
            return None if namesake is function else _output_position(namesake)
        if parameter.name in _OUTPUTS:
            return position
    return None


def _collect(
    values: Iterable[object], words: list[str], arrays: list[NDArray[np.generic]], depth: int = 0
) -> None:
    for value in values:
        if type(value) is Array:
            continue
        if type(value) is int:
            words.append(hex(value))
        elif isinstance(value, _SCALARS):
            words.append(hex(value) if isinstance(value, int | np.integer) else str(value))
        elif isinstance(value, np.ndarray):
            if value.dtype.kind in "biufcmM" and value.ndim <= 32:
                arrays.append(value.view(np.ndarray))
        elif isinstance(value, list | tuple) and depth < _MOST_DEPTH:
            step = len(value) // max(2, _MOST_ITEMS >> 3 * depth) + 1
            _collect(value[::step], words, arrays, depth + 1)


def compare_arguments(
    ctx: Context,
    function: Callable[..., object],
    args: Sequence[object],
    kwargs: Mapping[str, object],
) -> None:
    """Has the next agreement compare the numbers, text and NumPy arrays among the arguments."""
    words: list[str] = []
    arrays: list[NDArray[np.generic]] = []
    output = _output_position(function)
    _collect(args if output is None else (*args[:output], *args[output + 1 :]), words, arrays)
    if kwargs:
        _collect([kwargs[key] for key in sorted(kwargs) if key not in _OUTPUTS], words, arrays)
    if words:
        text = " ".join(words).encode(errors="backslashreplace")
        _core.expect_same(ctx, function.__name__, text)
    for array in arrays:
        _core.expect_same(ctx, function.__name__, array)


def comparing_arguments(
    method: Callable[Concatenate[Array, Parameters], Result],
) -> Callable[Concatenate[Array, Parameters], Result]:
    """A method of Array that starts with `compare_arguments`."""

    @functools.wraps(method)
    def checked(self: Array, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if (args or kwargs) and not is_alone(self.ctx):
            compare_arguments(self.ctx, method, (self, *args), kwargs)
        return method(self, *args, **kwargs)

    return checked
