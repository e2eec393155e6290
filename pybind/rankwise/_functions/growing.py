"""NumPy's functions that can make a large result of small arrays.

One operand is split beforehand, so that the distributed function makes the result block by block.
"""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from rankwise._array.creation import asarray, long_axis, shape_tuple
from rankwise._array.small import called_by_user, is_large, plain, wrap_result
from rankwise._core import SmallArray
from rankwise._functions.padding import PadWidth, widths_of
from rankwise._types import NumpyArray, Shape, ShapeLike

# The shape of the result, the operand to split, and its axis. The operand may have gained axes.
Plan: TypeAlias = tuple[Shape, NumpyArray, int]


def _alike(a: NumpyArray, shape: Sequence[int]) -> Plan:
    """For a result whose axes are those of `a`, only longer."""
    return tuple(shape), a, long_axis(shape)


def _with_axes(a: NumpyArray, ndim: int) -> NumpyArray:
    return a[(*[None] * (ndim - a.ndim), ...)]


def _tile(a: NumpyArray, reps: ShapeLike) -> Plan:
    counts = shape_tuple(reps)
    a = _with_axes(a, len(counts))
    return _alike(a, [*map(operator.mul, a.shape, (1,) * (a.ndim - len(counts)) + counts)])


def _repeat(a: NumpyArray, repeats: Any, axis: int | None = None) -> Plan:
    a, axis = (a.ravel(), 0) if axis is None else (_with_axes(a, 1), axis)
    shape, counts = list(a.shape), np.asarray(repeats)
    shape[axis] = int(counts.item() * shape[axis] if counts.size == 1 else counts.sum())
    return _alike(a, shape)


def _pad(a: NumpyArray, pad_width: PadWidth, mode: object = "constant", **_: object) -> Plan:
    widths = widths_of(pad_width, a.ndim)
    return _alike(a, [] if callable(mode) else [n + sum(w) for n, w in zip(a.shape, widths)])


def _kron(a: NumpyArray, b: Any) -> Plan:
    b = _with_axes(np.asarray(b), a.ndim)
    a = _with_axes(a, b.ndim)
    return tuple(map(operator.mul, a.shape, b.shape)), a, long_axis(a.shape)


def _diag(v: NumpyArray, k: int = 0) -> Plan:
    return (len(v) + abs(k),) * 2 if v.ndim == 1 else (), v, 0


def _triangle(m: NumpyArray, k: int = 0) -> Plan:
    return _diag(m)


def _vander(x: NumpyArray, N: int | None = None, increasing: bool = False) -> Plan:
    return (len(x), len(x) if N is None else N), x, 0


def _resize(a: NumpyArray, new_shape: ShapeLike) -> Plan:
    return shape_tuple(new_shape), a.ravel(), 0


def _like(
    a: NumpyArray,
    dtype: Any = None,
    order: object = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    **_: object,
) -> Plan:
    lengths = () if shape is None else shape_tuple(shape)
    if not is_large(lengths, dtype):
        return (), a, 0
    return _alike(a, lengths) if len(lengths) == a.ndim else (lengths, _with_axes(a, 1), 0)


def _full_like(a: NumpyArray, fill_value: object, *args: Any, **keywords: Any) -> Plan:
    return _like(a, *args, **keywords)


def _tensordot(a: NumpyArray, b: Any, axes: Any = 2) -> Plan:
    summed = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    kept, others = (
        {k: n for k, n in enumerate(x.shape) if k not in np.mod(gone, max(x.ndim, 1))}
        for x, gone in zip((a, np.asarray(b)), map(shape_tuple, summed))
    )
    return (*kept.values(), *others.values()), a, max(kept, key=kept.__getitem__)


def _dot(a: NumpyArray, b: Any) -> Plan:
    shape = np.shape(b)
    return a.shape[:-1] + shape[:-2] + shape[1:][-1:], a, long_axis(a.shape[:-1])


def _inner(a: NumpyArray, b: Any) -> Plan:
    return a.shape[:-1] + np.shape(b)[:-1], a, long_axis(a.shape[:-1])


def _matmul(a: NumpyArray, b: Any) -> Plan:
    shape = np.shape(b)
    stack = np.broadcast_shapes(a.shape[:-2], shape[:-2])
    return stack + a.shape[-2:-1] + shape[1:][-1:], a, long_axis(a.shape[:-1])


_PLANS: dict[object, Callable[..., Plan]] = {
    np.diag: _diag,
    np.diagflat: lambda v, k=0: _diag(v.ravel(), k),
    np.full_like: _full_like,
    np.inner: _inner,
    np.kron: _kron,
    np.linalg.outer: lambda a, b: ((a.size, np.size(b)), a, 0),
    np.pad: _pad,
    np.repeat: _repeat,
    np.resize: _resize,
    np.tile: _tile,
    np.vander: _vander,
    np.dot: _dot,
    **dict.fromkeys((np.matmul, np.linalg.matmul), _matmul),
    **dict.fromkeys((np.tensordot, np.linalg.tensordot), _tensordot),
    **dict.fromkeys((np.tril, np.triu), _triangle),
    **dict.fromkeys((np.empty_like, np.zeros_like, np.ones_like), _like),
}
_BROADCASTING = (
    np.allclose,
    np.choose,
    np.clip,
    np.cross,
    np.isclose,
    np.linalg.cross,
    np.select,
    np.where,
)
# How `src/small/standins.c` bounds the size of the result, so that small calls stay in C.
GROWTH: dict[object, str] = {
    **dict.fromkeys((*_PLANS, np.einsum), "product"),
    **dict.fromkeys(_BROADCASTING, "broadcast"),
    **dict.fromkeys((np.diag, np.diagflat, np.pad, np.tril, np.triu, np.vander), "square"),
    **dict.fromkeys((np.dot, np.inner, np.matmul, np.linalg.matmul), "matrix product"),
    np.repeat: "counts",
}

_OPERANDS = (SmallArray, np.ndarray, list, tuple, range, int, float, complex)


def _is_small(value: object) -> bool:
    """Whether it is no array at all, or a small one of no special kind, and could be split."""
    if not hasattr(value, "__array__") or isinstance(value, np.generic | type):
        return True
    return (
        type(value) in (SmallArray, np.ndarray)
        and not is_large(value.shape)  # type: ignore[attr-defined]
        and value.dtype.kind not in "OT"  # type: ignore[attr-defined]
    )


def _split_by_plan(function: object, args: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    if type(args[0]) in _OPERANDS or isinstance(args[0], np.generic):
        shape, operand, axis = _PLANS[function](np.asarray(args[0]), *args[1:], **keywords)
        if is_large(shape, operand.dtype) and operand.ndim:
            return [asarray(operand, split=axis), *args[1:]]
    return list(args)


def _split_broadcast(function: object, args: Sequence[Any]) -> list[Any]:
    # Two of them take lists of operands.
    lists = {np.select: (0, 1), np.choose: (1,)}.get(function, ())  # type: ignore[call-overload]
    groups = [list(x) if k in lists else [x] for k, x in enumerate(args)]
    arrays = [(group, k, np.asarray(x)) for group in groups for k, x in enumerate(group)]
    shape = np.broadcast_shapes(*(x.shape for *_, x in arrays))
    if all(is_large(shape, x.dtype) for *_, x in arrays if x.ndim):
        axis = long_axis(shape) - len(shape)
        group, k, x = next(
            a for a in arrays if a[2].shape[axis:][:1] == (shape[axis],) and a[2].ndim >= -axis
        )
        group[k] = asarray(x, split=axis)
    return [group if k in lists else group[0] for k, group in enumerate(groups)]


def _split_einsum(subscripts: str, *operands: Any) -> list[Any]:
    """The labels that an ellipsis stands for are numbered from the last."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    places: dict[object, tuple[int, int, int]] = {}
    for k, (text, x) in enumerate(zip(given.split(","), operands, strict=True)):
        before, _, after = text.partition("...")
        labels = [*before, *range(np.ndim(x) - len(before + after), 0, -1), *after]
        for axis, (label, length) in enumerate(zip(labels, np.shape(x))):
            places[label] = max(places.get(label, (0, 0, 0)), (length, k, axis))
    kept = [
        place
        for label, place in places.items()
        if not isinstance(label, str) or (label in wanted if arrow else given.count(label) == 1)
    ]
    args = [subscripts, *operands]
    if is_large([length for length, *_ in kept]):
        _, k, axis = max(kept)
        args[1 + k] = asarray(operands[k], split=axis)
    return args


def with_operand_split(
    function: object, args: Sequence[Any], keywords: dict[str, Any]
) -> list[Any]:
    """The positional arguments, with one of them split if they are small and the result large."""
    if args and "out" not in keywords and all(map(_is_small, (*args, *keywords.values()))):
        # NumPy has the better words for bad arguments.
        with suppress(TypeError, ValueError, IndexError, StopIteration):
            if function in _PLANS:
                return _split_by_plan(function, args, keywords)
            if function is np.einsum:
                return _split_einsum(*args) if isinstance(args[0], str) else list(args)
            return _split_broadcast(function, args)
    return list(args)


def small_matmul(a: NumpyArray, b: NumpyArray) -> Any:
    """`a @ b` with a SmallArray, where the result may be large."""
    by_user = called_by_user()
    factors = with_operand_split(np.matmul, [a, b], {}) if by_user else [a, b]
    return wrap_result(np.matmul(*plain(factors)), split=by_user)
