"""Has split arrays give their replicated results, such as `x.sum(axis=0)`, as SmallArrays.

A program that does not import `rankwise.numpy` keeps plain arrays, which one rank may use alone.
"""

import functools
from types import FunctionType
from typing import Literal, TypeAlias

from rankwise import _core
from rankwise._array.small import is_large, plain, split_if_large, wrap_array, wrap_result
from rankwise._core import Array, SmallArray

__all__ = ["SmallArray", "is_large", "plain", "split_if_large", "wrap_array", "wrap_result"]

# NumPy's function with a small result. Unlike a view, that owns its memory, as `resize` requires.
giving_small = functools.cache(_core.wrapping)

Order: TypeAlias = Literal["K", "A", "C", "F"] | None
TakeMode: TypeAlias = Literal["raise", "wrap", "clip"]

# What these give is asked for as NumPy's own, often for one rank alone.
_PLAIN = {"gather", "tolist"}

_core.give_small_results()
for _name, _value in list(vars(Array).items()):
    _public = _name == "__array_function__" or not (_name.startswith("_") or _name in _PLAIN)
    if _public and isinstance(_value, FunctionType):
        setattr(Array, _name, _core.replicating(_value))
