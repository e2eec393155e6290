"""NumPy's functions that are about memory, where a gathered copy would give another answer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.creation import from_local
from rankwise._array.dispatch import implements
from rankwise._array.fallback import standing_for_view
from rankwise._array.gathering import count_fallback, gathered
from rankwise._array.order import is_packed
from rankwise._array.snapshot import stood_for
from rankwise._core import Array
from rankwise._functions.common import context_of
from rankwise._runtime.collective import sharing_errors
from rankwise._types import AnyArray, ArrayLike


def _register(function: Callable[..., bool]) -> None:
    @implements(function)
    def on_any_rank(a: object, b: object, /, *args: Any, **options: Any) -> bool:
        ctx = context_of(a, b)
        if function is np.may_share_memory:  # scikit-learn asks, to know whether it has a copy
            a, b = stood_for(a), stood_for(b)
        with sharing_errors(ctx):
            blocks = (x.local if isinstance(x, Array) else x for x in (a, b))
            shared = function(*blocks, *args, **options)
        return bool(from_local(np.array([shared]), ctx=ctx).any())


_register(np.may_share_memory)
_register(np.shares_memory)


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> AnyArray:
    """Like NumPy's, which does not dispatch. Of a split array it gives a watched copy."""
    if not isinstance(x, Array):
        return np.lib.stride_tricks.as_strided(x, shape, strides, subok, writeable)
    name, own = "numpy.lib.stride_tricks.as_strided", _core.whole_strides(x)
    shape = x.shape if shape is None else tuple(shape)
    if strides is None and not is_packed(x):
        strides = own
    whole = gathered(x, name)
    count_fallback(x.ctx, name)
    # The strides count bytes of the memory that `x` would have on one rank, gaps and all.
    reaches = [max(n - 1, 0) * stride for n, stride in zip(x.shape, own)]
    start, length = -sum(min(r, 0) for r in reaches), sum(map(abs, reaches)) + x.itemsize
    memory = np.zeros(length, np.uint8)
    np.ndarray(x.shape, x.dtype, memory, start, own)[...] = whole
    outside = f"as_strided: the view reaches outside the split array of shape {x.shape}"
    try:
        view = np.ndarray(shape, x.dtype, memory, start, strides)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{outside}, or is malformed: {error}") from None
    if length > x.nbytes:
        known = np.zeros(length, bool)
        np.ndarray((*x.shape, x.itemsize), bool, known, start, (*own, 1))[...] = True
        if not np.ndarray((*shape, x.itemsize), bool, known, start, (*view.strides, 1)).all():
            raise ValueError(f"{outside}; pass the array that it is a view of")
    return standing_for_view(view, x)
