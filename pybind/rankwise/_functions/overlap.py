"""NumPy's functions that are about memory, where a gathered copy would give another answer."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import implements
from rankwise._array.snapshot import stood_for
from rankwise._core import Array
from rankwise._functions.common import context_of
from rankwise._runtime.collective import on_any_rank, sharing_errors
from rankwise._runtime.replay import replayed
from rankwise._types import NumpyArray


def _in_no_memory(x: Array) -> NumpyArray:
    """It has the addresses that `x` would have on one rank, and must never be read."""
    interface = {"shape": x.shape, "strides": x.strides, "typestr": f"|V{x.itemsize}", "version": 3}
    data = (2**62 + _core.whole_offset(x), True)
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"data": data}))


@replayed
def _blocks_share(
    function: Callable[..., bool], a: object, b: object, /, *args: Any, **options: Any
) -> bool:
    with sharing_errors(ctx := context_of(a, b)):
        blocks = (x.local if isinstance(x, Array) else x for x in (a, b))
        shared = function(*blocks, *args, **options)
    return on_any_rank(ctx, shared)


def _register(function: Callable[..., bool]) -> None:
    @implements(function)
    def shares(a: object, b: object, /, *args: Any, **options: Any) -> bool:
        if function is np.may_share_memory:  # scikit-learn asks, to know whether it has a copy
            a, b = stood_for(a), stood_for(b)
        if isinstance(a, Array) and isinstance(b, Array) and _core.data_id(a) == _core.data_id(b):
            return function(_in_no_memory(a), _in_no_memory(b), *args, **options)
        # Under the launcher no other object can have the memory of a block.
        if _core.controls() and not (isinstance(a, Array) and isinstance(b, Array)):
            return False
        return _blocks_share(function, a, b, *args, **options)


_register(np.may_share_memory)
_register(np.shares_memory)
