"""Which new arrays are split, and the type of those that are not.

A small array stays whole on every rank, where all of NumPy, SciPy and matplotlib can use it. The
choice follows from its size alone, and so never from the rank count.
"""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

import rankwise
from rankwise._array.creation import asarray, long_axis
from rankwise._array.elements import refresh_all
from rankwise._core import Array
from rankwise._types import AnyArray, ArrayLike, NumpyArray
from rankwise._ufunc.operators import ARITHMETIC, COMPARISONS, function_of
from rankwise.numpy import _same_bits


def _read_limit() -> int:
    text = os.environ.get("RW_SPLIT_FROM", "65536")
    if not text.isdecimal() or int(text) < 1:
        raise ValueError(f"RW_SPLIT_FROM must be a positive number of elements, not {text!r}")
    return int(text)


Order: TypeAlias = Literal["K", "A", "C", "F"] | None
TakeMode: TypeAlias = Literal["raise", "wrap", "clip"]

SPLIT_FROM = _read_limit()
# These pass a subclass on to their transcendental ufuncs, which then use the library's loops.
_OF_UFUNCS = (np.angle, np.sinc)


def is_large(shape: Sequence[int], dtype: DTypeLike | None = None) -> bool:
    """Whether a new array is to be split. Python objects cannot be."""
    if not shape or math.prod(shape) < SPLIT_FROM:
        return False
    described = np.dtype(dtype)
    return not (described.hasobject or described.subdtype or described.kind == "T")


def wrap_array(value: AnyArray, sources: Sequence[object] = (), *, split: bool = True) -> AnyArray:
    """A result of NumPy's, split if it may be, is large and shares no memory with `sources`."""
    if type(value) is not np.ndarray:
        return value
    if (
        split
        and is_large(value.shape, value.dtype)
        and not any(
            isinstance(source, np.ndarray) and np.may_share_memory(value, source)
            for source in sources
        )
    ):
        return asarray(value, split=long_axis(value.shape))
    return value.view(SmallArray)


def wrap_result(value: Any, sources: Sequence[object] = (), *, split: bool = True) -> Any:
    """`wrap_array` for any result, such as a scalar or a tuple of arrays."""
    if type(value) in (tuple, list):
        return type(value)(wrap_result(each, sources, split=split) for each in value)
    return wrap_array(value, sources, split=split)


def plain(value: Any) -> Any:
    """`value` with every SmallArray in it viewed as an ndarray."""
    if type(value) in (tuple, list):
        return type(value)(map(plain, value))
    return value.view(np.ndarray) if isinstance(value, SmallArray) else value


def split_if_large(inputs: list[Any]) -> list[Any]:
    """Splits one of some NumPy operands, if they broadcast to a large result."""
    arrays = [x for x in inputs if type(x) is np.ndarray]
    if math.prod([x.size for x in arrays]) < SPLIT_FROM:
        return inputs
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    others_are_scalars = all(type(x) is np.ndarray or np.isscalar(x) for x in inputs)
    if not others_are_scalars or not all(is_large(shape, x.dtype) for x in arrays):
        return inputs
    axis = long_axis(shape) - len(shape)
    chosen = next(x for x in arrays if x.ndim >= -axis and x.shape[axis] == shape[axis])
    return [asarray(x, split=axis) if x is chosen else x for x in inputs]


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


class SmallArray(np.ndarray[Any, Any]):
    """An ndarray that can meet split arrays in the places where NumPy has no hook for them.

    It takes them as indices and as values to assign. And a large result made from small arrays,
    such as `x[:, None] * y`, is split.
    """

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        operands, outs = [plain(x) for x in inputs], keywords.get("out")
        if not outs and "where" not in keywords and not ufunc.signature:
            if method == "outer" and all(type(x) is np.ndarray for x in operands):
                method, operands[0] = "__call__", operands[0][(..., *[None] * operands[1].ndim)]
            # The results of `frompyfunc` are objects, which cannot be split.
            if method == "__call__" and not ufunc.__name__.endswith("(vectorized)"):
                operands = split_if_large(operands)
        keywords = {key: plain(value) for key, value in keywords.items()}
        if method in ("__call__", "outer") and type(keywords.get("where")) is not Array:
            ufunc = _same_bits.for_operands(ufunc, [*operands, *keywords.get("out", ())])
        result = getattr(ufunc, method)(*operands, **keywords)
        if "where" in keywords and method in ("__call__", "outer"):
            result = _zero_skipped(result, keywords["where"], outs or (None,) * ufunc.nout)
        if not outs:
            return wrap_result(result)
        if len(outs) == 1:
            return outs[0]
        return tuple(wrap_result(new) if out is None else out for new, out in zip(result, outs))

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        args: Any,
        kwargs: Mapping[str, object],
    ) -> Any:
        if not all(issubclass(kind, Array | np.ndarray) for kind in types):
            return NotImplemented
        given = [*args, *kwargs.values()]
        unwrapped = plain(given)
        if function in _OF_UFUNCS or any(_hides_small_arrays(value) for value in unwrapped):
            return super().__array_function__(function, types, args, kwargs)
        result = function(*unwrapped[: len(args)], **dict(zip(kwargs, unwrapped[len(args) :])))
        for original, value in zip(given, unwrapped):
            if result is value:
                return original
        return wrap_result(result, unwrapped)

    def __getitem__(self, key: Any) -> Any:
        index = _split_index(key)
        if index is None:
            return super().__getitem__(key)
        if index is key and index.dtype.kind in "iu":
            return rankwise.take(plain(self), index, axis=0)
        return asarray(plain(self), ctx=index.ctx)[plain(key)]

    def __setitem__(self, key: Any, value: object) -> None:
        if (index := _split_index(key)) is not None:
            spread = asarray(plain(self), ctx=index.ctx)
            spread[plain(key)] = plain(value)
            key, value = ..., spread
        if type(value) is Array:
            if value.size > max(room := np.size(self[key]), 1):
                raise ValueError(f"could not broadcast shape {value.shape} into {room} elements")
            value = value.gather()
        elif type(value) not in (int, float):
            refresh_all(value)
        super().__setitem__(key, value)

    def dot(self, b: ArrayLike, out: Any = None) -> Any:
        return np.dot(self, b, out)

    def take(
        self,
        indices: Any,
        axis: Any = None,
        out: Any = None,
        mode: TakeMode = "raise",
    ) -> Any:
        if type(indices) is Array:
            return rankwise.take(plain(self), indices, axis, plain(out), mode)
        return np.take(self, indices, axis, out, mode)

    def repeat(self, repeats: Any, axis: Any = None) -> Any:
        if type(repeats) is Array:
            return asarray(np.atleast_1d(plain(self)), ctx=repeats.ctx).repeat(repeats, axis)
        return np.repeat(self, repeats, axis)

    def searchsorted(
        self, v: Any, side: Literal["left", "right"] = "left", sorter: Any = None
    ) -> Any:
        return np.searchsorted(self, v, side, sorter)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        whole: NumpyArray = self.view(np.ndarray)
        return whole.__reduce_ex__(protocol)


def _forward(name: str) -> Callable[[SmallArray, object], object]:
    """Python tries a subclass's operator first, but only against its base, not a sibling."""
    inherited, function = getattr(np.ndarray, f"__{name}__"), function_of(name)

    def operate(self: SmallArray, other: object, *modulus: object) -> object:
        if type(other) not in (SmallArray, np.ndarray) and isinstance(other, np.ndarray):
            return wrap_result(function(self.view(np.ndarray), other))
        return inherited(self, other, *modulus)

    return operate


for _name in (*ARITHMETIC, *COMPARISONS):
    setattr(SmallArray, f"__{_name}__", _forward(_name))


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
