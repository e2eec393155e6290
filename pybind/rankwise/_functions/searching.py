"""Looking keys up in a sorted table. Either may be split."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import implements, method
from rankwise._array.dtypes import is_opaque
from rankwise._core import Array
from rankwise._functions.common import sortable
from rankwise._functions.pieces import map_in_pieces
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar
from rankwise._ufunc.numpy_fallback import operand


def _comparable(table: ArrayLike, keys: ArrayLike) -> tuple[AnyArray, AnyArray]:
    """The library promotes numbers; times and strings need NumPy's rules."""
    table, keys = operand(table), operand(keys)
    if not (is_opaque(table.dtype) or is_opaque(keys.dtype)):
        return table, keys
    dtype = np.promote_types(table.dtype, keys.dtype)
    return table.astype(dtype, copy=False), keys.astype(dtype, copy=False)


def _in_order(table: AnyArray, sorter: AnyArray) -> AnyArray:
    if sorter.dtype.kind not in "iu" or sorter.ndim != 1:
        raise TypeError("searchsorted: sorter must be a vector of integers")
    if table.shape != sorter.shape:
        raise ValueError("searchsorted: the table must be a vector as long as sorter")
    if ((sorter < 0) | (sorter >= table.size)).any():
        raise ValueError("searchsorted: sorter index out of range")
    if isinstance(sorter, Array) and not isinstance(table, Array):
        table = _core.redistribute(sorter.ctx, table, 0)
    return table[sorter]


def _look_up(function: Callable[[Any], Any], keys: AnyArray, dtype: type, *tables: AnyArray) -> Any:
    """`function(keys)`, in pieces if a table is too long for every rank to get a copy cheaply."""
    if (
        isinstance(keys, Array)
        and keys.ctx.size > 1
        and any(
            isinstance(table, Array) and 2 * table.size * keys.ctx.size > keys.size
            for table in tables
        )
    ):
        return map_in_pieces(function, keys, np.dtype(dtype))
    return function(keys)


@method
@implements(np.searchsorted)
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> Any:
    """Where each of `v` belongs in this sorted vector, like `ndarray.searchsorted`."""
    table, keys = _comparable(a, v)
    if sorter is not None:
        table = _in_order(table, operand(sorter))
    table, keys = sortable(table), sortable(keys)
    return _look_up(lambda keys: _core.searchsorted(table, keys, side), keys, np.intp, table)


def _rises(bins: AnyArray) -> bool:
    """As in NumPy, the first change decides, and one to or from NaN counts as a fall."""
    before, after = bins[:-1], bins[1:]
    changes = before != after
    if not changes.any():
        return True
    first = changes.argmax()
    rising = bool(before[first] < after[first])
    if (before > after if rising else before < after).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    return rising


@implements(np.digitize)
def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Any:
    x, bins = operand(x), operand(bins)
    if x.dtype.kind == "c":
        raise TypeError("x may not be complex")
    if not np.can_cast(bins.dtype, np.float64):
        raise TypeError(f"digitize: bins of {bins.dtype} do not cast safely to float64")
    if bins.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, not of shape {bins.shape}")
    side = "left" if right else "right"
    if _rises(bins.astype(np.float64, copy=False)):
        return searchsorted(bins, x, side)
    return len(bins) - searchsorted(bins[::-1], x, side)


def _one_period(xp: AnyArray, fp: AnyArray, period: float) -> tuple[AnyArray, AnyArray]:
    """The samples in rising order, with one more from the periods before and after."""
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError("interp: xp and fp must be vectors of the same length")
    xp, order = _core.sort(xp.astype(np.float64) % period, 0, True, True)
    fp = _in_order(fp, order)
    return (
        np.concatenate((xp[-1:] - period, xp, xp[:1] + period)),
        np.concatenate((fp[-1:], fp, fp[:1])),
    )


@implements(np.interp)
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: complex | None = None,
    right: complex | None = None,
    period: float | None = None,
) -> ArrayOrScalar:
    x, xp, fp = operand(x), operand(xp), operand(fp)
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        xp, fp = _one_period(xp, fp, abs(period))
        x, left, right = x.astype(np.float64, copy=False) % abs(period), None, None
    number: Any = complex if fp.dtype.kind == "c" else float
    outside = [None if y is None else number(y) for y in (left, right)]
    result: ArrayOrScalar = _look_up(lambda x: _core.interp(x, xp, fp, *outside), x, number, xp, fp)
    return result


@implements(np.isin)
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> AnyArray:
    if kind not in (None, "sort", "table"):
        raise ValueError(f"Invalid kind: '{kind}'. Please use None, 'sort' or 'table'.")
    table: Any = np.ravel(test_elements)
    elements = operand(element)
    # Their common dtype may be a float, which would round. No negative number can match.
    mixed_signs = {table.dtype.kind, elements.dtype.kind} == {"i", "u"}
    if mixed_signs:
        table = table[table >= 0].astype(np.uint64, copy=False)
    elif is_opaque(table.dtype) or is_opaque(elements.dtype):
        table = table.astype(np.promote_types(table.dtype, elements.dtype), copy=False)
    table = _core.sort(sortable(table), 0, True, False)[0]

    def find(given: Any) -> Any:
        keys: Any = _comparable(table, given.astype(np.uint64) if mixed_signs else given)[1]
        found = _core.searchsorted(table, keys, "left") != _core.searchsorted(table, keys, "right")
        if mixed_signs:
            found = found & (given >= 0)
        elif keys.dtype.kind in "fcmM":
            found = found & (keys == keys)
        return ~found if invert else found

    return operand(_look_up(find, elements, bool, table))
