"""Calling NumPy on whole copies of split arrays, for whatever has no distributed form."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.arguments import compare_arguments
from rankwise._array.creation import asarray, from_local, long_axis
from rankwise._array.elements import refresh_all
from rankwise._array.gathering import check_limit, count_fallback
from rankwise._array.order import gather_in_order
from rankwise._core import Array, Context
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.collective import agreeing
from rankwise._types import NumpyArray

_CONTAINERS = (list, tuple, dict)


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to the arrays in it. A container without any is not copied."""
    if isinstance(value, Array | np.ndarray):
        return change(value)
    if not isinstance(value, _CONTAINERS):
        return value
    parts = value.values() if isinstance(value, dict) else value
    # The set of types is quick to make, even of a long list of numbers.
    if not any(issubclass(t, (Array, np.ndarray, *_CONTAINERS)) for t in set(map(type, parts))):
        return value
    changed = [_mapped(change, part) for part in parts]
    if all(new is old for new, old in zip(changed, parts)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, changed))
    if isinstance(value, list):
        return changed
    return type(value)(*changed) if hasattr(value, "_fields") else tuple(changed)


def _own_rows(whole: NumpyArray, array: Array) -> NumpyArray:
    first, count = array.offsets[array.ctx.rank], array.counts[array.ctx.rank]
    return whole[(*[slice(None)] * array.split, slice(first, first + count))]


class _Copy:
    """A split argument, gathered. Each rank looks for writes in its own rows only."""

    def __init__(self, array: Array) -> None:
        self.array, self.whole = array, gather_in_order(array)
        self._rows = _own_rows(self.whole, array).view(f"V{array.itemsize}")
        self._before = self._rows.tobytes("A")

    def was_written(self) -> bool:
        return self._rows.tobytes("A") != self._before


def _write_back(ctx: Context, copies: list[_Copy]) -> None:
    if not copies:
        return
    written = from_local(np.array([[copy.was_written() for copy in copies]]), ctx=ctx).any(axis=0)
    for copy, changed in zip(copies, written):
        if changed:
            _core.assign(copy.array, copy.whole)


def _can_split(value: NumpyArray) -> bool:
    holdable = value.itemsize and not value.dtype.hasobject and value.dtype.kind in "biufcmMSUV"
    return type(value) is np.ndarray and bool(value.ndim and holdable)


def _standing_for_view(view: NumpyArray, copy: _Copy) -> Array | NumpyArray:
    """A watched copy, which takes no write and goes out of date aloud; or else a read-only one."""
    if not _can_split(view):
        view.flags.writeable = False
        return view
    result = asarray(view, split=long_axis(view.shape), ctx=copy.array.ctx)
    _core.watch(result, copy.array)
    return result


def _fewest_threads(ctx: Context) -> int:
    """The bits of LAPACK's results change with its thread count, so all ranks take the same."""
    return int(from_local(np.array([ctx.threads]), ctx=ctx).min())


def call_numpy(
    function: Callable[..., Any],
    args: Sequence[object],
    kwargs: Mapping[str, object],
    name: str | None = None,
) -> Any:
    """`function(*args, **kwargs)` on every rank, with whole copies of the split arrays. Collective.

    What it writes to a copy is written back, even if it then fails. A large result is split. One
    that is an argument is the caller's own object, and a view of a split one is a watched copy.
    """
    name = name or f"{function.__module__}.{function.__name__}"
    given = (tuple(args), dict(kwargs))
    found: dict[int, Any] = {}
    _mapped(lambda array: found.setdefault(id(array), array), given)
    split = [array for array in found.values() if isinstance(array, Array)]
    others = [array for array in found.values() if not isinstance(array, Array)]
    ctx = split[0].ctx if split else _core.world
    if split:
        check_limit(split, name)
    refresh_all([*args, *kwargs.values()])
    if ctx.size > 1 and hasattr(function, "__name__"):
        compare_arguments(ctx, function, args, kwargs)

    if split:
        count_fallback(ctx, name)
    copies = [_Copy(array) for array in split]
    passed = {id(copy.array): copy.whole for copy in copies}
    originals = {id(passed.get(key, array)): array for key, array in found.items()}
    args, kwargs = _mapped(lambda array: passed.get(id(array), array), given)
    # Dispatching again would never end, if an Array lies in a container of another kind.
    if not others or all(type(array) is np.ndarray for array in others):
        function = getattr(function, "_implementation", function)
    threads = _fewest_threads(ctx)
    with agreeing(ctx, name):
        try:
            with blas_threads(threads):
                result = function(*args, **kwargs)
        finally:
            _write_back(ctx, copies)

    def finish(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        if isinstance(value, Array):
            return value
        for copy in copies:
            if np.may_share_memory(value, copy.whole):
                return _standing_for_view(value, copy)
        shared = any(np.may_share_memory(value, other) for other in others)
        if shared or not _can_split(value) or value.size < 65536:
            return value
        return asarray(value, split=long_axis(value.shape), ctx=ctx)

    return _mapped(finish, result)
