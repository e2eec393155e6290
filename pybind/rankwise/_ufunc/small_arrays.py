"""The calls on a SmallArray that `src/small` hands over: with split arrays or large results."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.creation import asarray
from rankwise._array.elements import refresh_all
from rankwise._array.fallback import call_numpy
from rankwise._array.indexing import take
from rankwise._array.small import called_by_user, plain, split_if_large, wrap_result
from rankwise._core import Array, SmallArray
from rankwise._types import NumpyArray
from rankwise._ufunc import same_bits

# These pass a subclass on to their transcendental ufuncs, which then use the library's loops.
_OF_UFUNCS = (np.angle, np.sinc)


def _split_index(key: object) -> Array | None:
    for part in key if type(key) is tuple else (key,):
        if type(part) is Array:
            return part
    return None


def _zero_skipped(result: Any, where: Any, outs: Sequence[object]) -> Any:
    """Zeroes what a ufunc skipped in new outputs, so that the ranks' copies are equal."""
    if type(result) is tuple and len(outs) > 1:
        return tuple(_zero_skipped(new, where, [out]) for new, out in zip(result, outs))
    if outs[0] is not None or type(where) is Array:
        return result
    if isinstance(result, np.generic):
        return result if where else np.zeros((), result.dtype)[()]
    if type(result) is np.ndarray and not result.dtype.hasobject:
        np.copyto(result, np.zeros((), result.dtype), where=np.logical_not(where))
    return result


def call_ufunc(ufunc: np.ufunc, method: str, /, *inputs: Any, **keywords: Any) -> Any:
    """`__array_ufunc__` for the methods `__call__` and `outer`."""
    operands, outs = [plain(x) for x in inputs], keywords.get("out")
    split = called_by_user()
    if not outs and "where" not in keywords and not ufunc.signature:
        if method == "outer" and all(type(x) is np.ndarray for x in operands):
            method, operands[0] = "__call__", operands[0][(..., *[None] * operands[1].ndim)]
        # The results of `frompyfunc` are objects, which cannot be split.
        if split and method == "__call__" and not ufunc.__name__.endswith("(vectorized)"):
            operands = split_if_large(operands)
    keywords = {key: plain(value) for key, value in keywords.items()}
    if type(keywords.get("where")) is not Array:
        ufunc = same_bits.for_operands(ufunc, [*operands, *keywords.get("out", ())])
    result = getattr(ufunc, method)(*operands, **keywords)
    if "where" in keywords:
        result = _zero_skipped(result, keywords["where"], outs or (None,) * ufunc.nout)
    if not outs:
        return wrap_result(result, split=split)
    if len(outs) == 1:
        return outs[0]
    return tuple(
        wrap_result(new, split=split) if out is None else out for new, out in zip(result, outs)
    )


def _hides_small_arrays(value: object) -> bool:
    """Whether NumPy might find one in a container that `plain` does not open, and so loop."""
    opened = type(value) in (tuple, list) or isinstance(value, str | bytes | Array)
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(isinstance(x, SmallArray) for x in value.flat)
    return (
        not opened
        and isinstance(value, Collection)
        and any(isinstance(x, SmallArray) for x in value)
    )


def call_function(
    array: SmallArray,
    function: Callable[..., Any],
    types: Iterable[type],
    args: Any,
    kwargs: Mapping[str, object],
) -> Any:
    """`__array_function__`."""
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    given = [*args, *kwargs.values()]
    unwrapped = plain(given)
    if function in _OF_UFUNCS or any(_hides_small_arrays(value) for value in unwrapped):
        return np.ndarray.__array_function__(array, function, types, args, kwargs)
    result = function(*unwrapped[: len(args)], **dict(zip(kwargs, unwrapped[len(args) :])))
    for original, value in zip(given, unwrapped):
        if result is value:
            return original
    return wrap_result(result, unwrapped, split=called_by_user())


def get_item(array: SmallArray, key: Any) -> Any:
    """For a key that holds a split array."""
    index: Any = _split_index(key)
    if array.dtype.hasobject:
        return call_numpy(operator.getitem, (array, key), {}, "an index into Python objects")
    if index is key and index.dtype.kind in "iu":
        return take(plain(array), index, axis=0)
    if index is not key and all(part.dtype.kind in "iu" for part in key if type(part) is Array):
        return _core.select(plain(array), plain(key))
    return wrap_result(asarray(plain(array), ctx=index.ctx)[plain(key)], split=False)


def set_item(array: SmallArray, key: Any, value: object) -> None:
    if (index := _split_index(key)) is not None:
        if array.dtype.hasobject:
            call_numpy(operator.setitem, (array, key, value), {}, "an index into Python objects")
            return
        spread = asarray(plain(array), ctx=index.ctx)
        spread[plain(key)] = plain(value)
        key, value = ..., spread
    if type(value) is Array:
        if value.size > max(room := np.size(plain(array)[key]), 1):
            raise ValueError(f"could not broadcast shape {value.shape} into {room} elements")
        value = value.gather()
    else:
        refresh_all(value)
    plain(array)[key] = value


def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    if type(indices) is Array:
        return take(a, indices, axis, out, mode)
    return np.take(a, indices, axis, out, mode)


def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    if type(repeats) is Array:
        return asarray(np.atleast_1d(a), ctx=repeats.ctx).repeat(repeats, axis)
    return np.repeat(a, repeats, axis)


def _repr(self: SmallArray) -> str:
    return repr(self.view(np.ndarray))


def _reduce_ex(self: SmallArray, protocol: SupportsIndex) -> str | tuple[object, ...]:
    whole: NumpyArray = self.view(np.ndarray)
    return whole.__reduce_ex__(protocol)


# NumPy's own methods would reach `__array_ufunc__` at each step, or give a plain array.
_COMPUTING = """
    all any argmax argmin argpartition argsort cumprod cumsum max mean min nonzero prod std sum
    trace var
"""
_METHODS = {name: _core.small_method(getattr(np.ndarray, name)) for name in _COMPUTING.split()} | {
    "dot": _core.small_method(np.ndarray.dot, np.dot, "dot"),
    "take": _core.small_method(np.ndarray.take, _take),
    "repeat": _core.small_method(np.ndarray.repeat, _repeat),
    "searchsorted": _core.small_method(np.ndarray.searchsorted, np.searchsorted),
    "__repr__": _repr,
    "__reduce_ex__": _reduce_ex,
}
for _name, _method in _METHODS.items():
    setattr(SmallArray, _name, _method)
