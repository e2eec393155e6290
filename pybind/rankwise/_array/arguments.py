"""Checking that the ranks pass the same options to a function that is written in Python."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from rankwise import _core
from rankwise._core import Array, Context
from rankwise._runtime.collective import is_alone

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_OUTPUTS = ("out", "dst")  # they may be uninitialised
_COMPILED_OUTPUTS = {"concatenate": 2, "copyto": 0, "dot": 2}


@functools.cache
def _output_position(function: Callable[..., object]) -> int:
    """-1 if it has none."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # before NumPy 2.4, its compiled functions have no signature
        return _COMPILED_OUTPUTS.get(function.__name__, -1)
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            # A method that passes its arguments on takes those of NumPy's function.
            namesake = getattr(np, function.__name__, function)
            return -1 if namesake is function else _output_position(namesake)
        if parameter.name in _OUTPUTS:
            return position
    return -1


def compare_arguments(
    ctx: Context,
    function: Callable[..., object],
    args: tuple[object, ...],
    kwargs: dict[str, Any],
) -> None:
    """Has the next agreement compare the numbers, text and NumPy arrays among the arguments."""
    _core.expect_same_arguments(ctx, function.__name__, _output_position(function), args, kwargs)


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
