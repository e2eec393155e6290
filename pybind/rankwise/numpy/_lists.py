"""Lists and tuples of split arrays, as in `mean([u, v], axis=0)`.

NumPy's dispatch looks at an argument that is one array, and into an argument that is a sequence of
arrays. So a list that it asks for `__array_function__` is one array, and is stacked. Whatever is
left to NumPy is converted by it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rankwise._functions.common import holds_split, stacked
from rankwise.numpy._small import plain

# Most of their functions do not dispatch, and none but `as_series` takes a sequence of arrays.
_OF_SINGLE_ARRAYS = ("numpy.polynomial", "numpy.strings")


class _Rows:
    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        keywords: Mapping[str, object],
    ) -> object:
        whole = _stacked_unless_ragged(_unmarked(self))

        def replaced(value: Any) -> object:
            if value is self:
                return whole
            return type(value)(map(replaced, value)) if isinstance(value, _Rows) else value  # type: ignore[call-arg, call-overload]

        return function(*map(replaced, args), **{k: replaced(x) for k, x in keywords.items()})


class _List(_Rows, list[Any]): ...


class _Tuple(_Rows, tuple[Any, ...]): ...


def _shape(value: Any) -> tuple[int, ...] | None:
    """None for ragged rows, of which each function has its own opinion."""
    if not isinstance(value, list | tuple) or not holds_split(value):
        return tuple(np.shape(value))
    first, *others = set(map(_shape, value))
    return None if others or first is None else (len(value), *first)


def _stacked_unless_ragged(value: object) -> object:
    return stacked(value) if holds_split(value) and _shape(value) is not None else value


def _marked(value: Any) -> Any:
    if isinstance(value, list | tuple) and holds_split(value):
        return (_List if isinstance(value, list) else _Tuple)(map(_marked, value))
    return plain(value)


def _unmarked(value: Any) -> Any:
    if isinstance(value, _List | _Tuple):
        return (list if isinstance(value, list) else tuple)(map(_unmarked, value))
    return value


def call_with_lists(
    original: Callable[..., Any],
    function: Callable[..., Any],
    args: Sequence[object],
    keywords: Mapping[str, object],
) -> Any:
    """Calls `function`, which leads to NumPy's `original`, with such lists stacked."""
    # These two look into their argument only if it is exactly a tuple, and exactly a list.
    if original is np.lexsort:
        return function(*(tuple(x) if isinstance(x, list) else x for x in args), **keywords)
    prepared: Callable[[Any], object]
    if original in (np.take, np.repeat, np.lib.stride_tricks.as_strided) or (
        str(original.__module__).startswith(_OF_SINGLE_ARRAYS) and original.__name__ != "as_series"
    ):
        prepared = _stacked_unless_ragged
    elif type(original) is type(np.sum) and original is not np.block:
        prepared = _marked
    else:
        return function(*args, **keywords)
    return function(*map(prepared, args), **{key: prepared(x) for key, x in keywords.items()})
