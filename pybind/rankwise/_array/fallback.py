"""Calling NumPy on whole copies of split arrays, for whatever has no distributed form."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.arguments import compare_arguments
from rankwise._array.columns import StringArray, is_text
from rankwise._array.creation import asarray, long_axis
from rankwise._array.elements import refresh_all
from rankwise._array.followers import Lender
from rankwise._array.gathering import check_limit, count_fallback
from rankwise._array.order import gather_in_order
from rankwise._array.small import is_large, plain, wrap_array
from rankwise._array.snapshot import FollowingCopy
from rankwise._array.strided import Strided, strided_view
from rankwise._core import Array, Context
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.collective import agreeing, from_all_ranks, is_alone
from rankwise._types import NumpyArray

_ARRAYS = (Array, StringArray, np.ndarray)
_CONTAINERS = (list, tuple, dict)


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to the arrays in it. A container without any is not copied."""
    if isinstance(value, _ARRAYS):
        return change(value)
    if not isinstance(value, _CONTAINERS):
        return value
    parts = value.values() if isinstance(value, dict) else value
    # The set of types is quick to make, even of a long list of numbers.
    if not any(issubclass(t, _ARRAYS + _CONTAINERS) for t in set(map(type, parts))):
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
    if _core.controls():
        return whole
    first, count = array.offsets[array.ctx.rank], array.counts[array.ctx.rank]
    return whole[(*[slice(None)] * array.split, slice(first, first + count))]


class _Copy:
    """A split argument, gathered. Each rank looks for writes in its own rows only."""

    def __init__(self, array: Array) -> None:
        # A broadcast array stays one, and so is read-only.
        repeats = [n > 1 and not step for n, step in zip(array.shape, _core.whole_strides(array))]
        self.array = self._once = array
        if any(repeats) and array.size:
            self._once = array[tuple(slice(1 if repeated else None) for repeated in repeats)]
        self._memory = Lender(gather_in_order(self._once), writable=True)
        self.whole = self._memory.lend()
        if self._once is array:
            self._rows = _own_rows(self.whole, array).view(f"V{array.itemsize}")
        else:
            self.whole, self._rows = np.broadcast_to(self.whole, array.shape), np.empty(0)
        self._before = self._rows.tobytes("A")

    def was_written(self) -> bool:
        return self._rows.tobytes("A") != self._before

    def standing_for(self, view: NumpyArray) -> Array | NumpyArray:
        """For a view of `whole`: that view of the array, or a read-only one that follows it."""
        if can_split(view):
            own, wanted = (Strided(a.shape, a.strides, a.ctypes.data) for a in (self.whole, view))
            split = strided_view(self.array, own, wanted, view.dtype, view.flags.writeable)
            if split is not None:
                return split
        view.flags.writeable = False
        if self._memory.following is None:
            self._memory.following = FollowingCopy(self._memory.values, self._once)
        return view


def _gathered_column(column: StringArray, caller: str) -> NumpyArray:
    """Read-only, as the column is."""
    whole = column._gathered(caller)
    whole.flags.writeable = False
    return whole


def _write_back(ctx: Context, copies: list[_Copy]) -> list[_Copy]:
    """Gives those that were written."""
    if not copies:
        return []
    written = from_all_ranks(ctx, [copy.was_written() for copy in copies]).T
    changed = [copy for copy, flags in zip(copies, written) if flags.any()]
    for copy in changed:
        _core.assign(copy.array, copy.whole)
    return changed


def _check_overlaps(name: str, copies: list[_Copy], written: list[_Copy]) -> None:
    """After the writing back, a copy that differs from its array has missed another's write."""
    for copy in copies:
        others = {_core.data_id(other.array) for other in written if other is not copy}
        if _core.data_id(copy.array) in others and (
            gather_in_order(copy.array).tobytes() != copy.whole.tobytes()
        ):
            raise ValueError(
                f"{name} wrote to elements that two of its split arguments share, but it had a "
                "separate copy of each, so the values written may be wrong\n"
                "Pass the array once and slice it in the function, or pass a copy() to read from."
            )


def has_no_hook(kind: Any) -> bool:
    """A subclass of ndarray with a hook of its own, such as one with units, must get its turn."""
    return bool(kind.__array_function__ is np.ndarray.__array_function__)


def can_split(value: NumpyArray) -> bool:
    holdable = value.itemsize and not value.dtype.hasobject and value.dtype.kind in "biufcmMSUV"
    return type(value) is np.ndarray and bool(value.ndim and holdable)


def _fewest_threads(ctx: Context) -> int:
    """The bits of LAPACK's results change with its thread count, so all ranks take the same."""
    if _core.controls():  # the other ranks sleep
        return sys.maxsize
    return int(from_all_ranks(ctx, ctx.threads).min())


def call_numpy(
    function: Callable[..., Any],
    args: Sequence[object],
    kwargs: Mapping[str, object],
    name: str | None = None,
    ctx: Context | None = None,
    *,
    sees_overlap: bool = False,
) -> Any:
    """`function(*args, **kwargs)` on every rank, with whole copies of the split arrays. Collective.

    What it writes to a copy is written back, even if it then fails. A large result is split. One
    that is an argument is the caller's own object, and a view of a split one is a view of that.
    `sees_overlap` is for code that, unlike NumPy, may read through one argument what it has
    written through another.
    """
    name = name or f"{getattr(function, '__module__', 'numpy')}.{function.__qualname__}"
    given = (tuple(args), dict(kwargs))
    found: dict[int, Any] = {}
    _mapped(lambda array: found.setdefault(id(array), array), given)
    split = [array for array in found.values() if isinstance(array, Array)]
    columns = [array for array in found.values() if isinstance(array, StringArray)]
    others = [array for array in found.values() if isinstance(array, np.ndarray)]
    ctx = ctx or (split[0].ctx if split else columns[0].ctx if columns else _core.world)
    if split:
        check_limit(split, name)
    refresh_all([*args, *kwargs.values()])
    if not is_alone(ctx) and hasattr(function, "__name__"):
        compare_arguments(ctx, function, tuple(args), dict(kwargs))

    if split or columns:
        count_fallback(ctx, name)
    copies = [_Copy(array) for array in split]
    passed = {id(copy.array): copy.whole for copy in copies}
    passed |= {id(column): _gathered_column(column, name) for column in columns}
    passed |= {id(array): plain(array) for array in others}
    originals = {id(passed[key]): array for key, array in found.items()}
    args, kwargs = _mapped(lambda array: passed[id(array)], given)
    # Dispatching again would never end, if an Array lies in a container of another kind.
    if all(has_no_hook(type(array)) for array in passed.values()):
        function = getattr(function, "_implementation", function)
    threads = _fewest_threads(ctx)
    with agreeing(ctx, name):
        try:
            with blas_threads(threads):
                result = function(*args, **kwargs)
        finally:
            written = _write_back(ctx, copies)
    if sees_overlap:
        _check_overlaps(name, copies, written)

    def finish(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        if not isinstance(value, np.ndarray):
            return value
        if columns and is_text(value) and value.ndim == 1 and not hasattr(value.dtype, "na_object"):
            return asarray(value, ctx=ctx)
        for copy in copies:
            if np.may_share_memory(value, copy.whole):
                return copy.standing_for(value)
        shared = any(np.may_share_memory(value, other) for other in others)
        if shared or not can_split(value) or not is_large(value.shape):
            return wrap_array(value, split=False) if ctx is _core.world else value
        return asarray(value, split=long_axis(value.shape), ctx=ctx)

    return _mapped(finish, result)
