"""Changing another library's Python function in place, so that all its names get the change."""

import types
from collections.abc import Callable
from typing import Any


def redirect(function: Any, instead: Callable[..., object]) -> None:
    """From now on, `function(...)` is `instead(original, ...)`."""
    original = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__
    )
    original.__kwdefaults__ = function.__kwdefaults__

    def forward(*args: object, _rankwise: Any, **keywords: object) -> object:
        return _rankwise[0](_rankwise[1], *args, **keywords)

    function.__code__ = forward.__code__.replace(co_name=function.__name__)
    function.__defaults__, function.__kwdefaults__ = None, {"_rankwise": (instead, original)}
    function.__wrapped__ = original
