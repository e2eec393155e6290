"""How the results of NumPy's functions lie in memory, where their recipes here would differ.

The order of the axes decides whether a later `ravel` or `reshape` is a view, and the byte order
what a `view` shows. A result that already lies right is not copied.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from rankwise import _core
from rankwise._array.byte_order import is_swapped
from rankwise._array.dispatch import implementations, method
from rankwise._array.dtypes import native
from rankwise._array.order import axes_by_stride, axes_in_order, miniature, packed, restored
from rankwise._core import Array
from rankwise._types import AnyArray

Arguments = Mapping[str, Any]
# The axes of a result from slowest to fastest, given the result and all arguments by name.
Rule = Callable[[AnyArray, Arguments], list[int]]


def _first(given: Arguments) -> Any:
    return next(iter(given.values()))


def _strides(a: AnyArray) -> Sequence[int]:
    return _core.whole_strides(a) if isinstance(a, Array) else a.strides


def _c_order(result: AnyArray, _given: Arguments) -> list[int]:
    return list(range(result.ndim))


def _fortran_order(result: AnyArray, _given: Arguments) -> list[int]:
    return list(range(result.ndim))[::-1]


def _as_input(result: AnyArray, given: Arguments) -> list[int]:
    """Less the axes that were reduced, if the result lacks them."""
    if not isinstance(a := _first(given), Array):
        return axes_by_stride(_strides(result))
    reduced = () if a.ndim == result.ndim else normalize_axis_tuple(given["axis"], a.ndim)
    return axes_by_stride([s for axis, s in enumerate(_strides(a)) if axis not in reduced])


def _as_masked_median(result: AnyArray, given: Arguments) -> list[int]:
    """NumPy takes lanes of fewer than 600 elements all at once, and longer ones in turn."""
    if not isinstance(a := _first(given), Array) or given.get("axis") is None:
        return axes_by_stride(_strides(result))
    if not 0 < a.size < 600 * result.size:
        return _c_order(result, given)
    model = np.nanmedian(miniature(a), given["axis"], keepdims=result.ndim == a.ndim)
    return axes_by_stride(model.strides)


def _quantiles_fastest(result: AnyArray, given: Arguments) -> list[int]:
    leading = np.ndim(given["q"]) if given.get("weights") is None else 0
    return sorted(range(result.ndim), key=lambda axis: axis < leading)


def _rounded(result: AnyArray, given: Arguments) -> list[int]:
    a, decimals = _first(given), given.get("decimals", 0)
    scaled = decimals < 0 if result.dtype.kind in "iu" else decimals and result.dtype.kind == "f"
    if scaled and isinstance(a, Array):
        return axes_in_order(a, "A")
    return axes_by_stride(_strides(result))


def _axis_slowest(result: AnyArray, given: Arguments) -> list[int]:
    first = (given.get("axis") or 0) % result.ndim
    return sorted(range(result.ndim), key=lambda axis: axis != first)


def _components_fastest(result: AnyArray, given: Arguments) -> list[int]:
    last = given.get("axisc", -1) if given.get("axis") is None else given["axis"]
    return sorted(range(result.ndim), key=lambda axis: axis == last % result.ndim)


def _lanes_fastest(result: AnyArray, given: Arguments) -> list[int]:
    outer = np.ndim(given["arr"]) - 1
    first = given["axis"] % (outer + 1)
    return sorted(range(result.ndim), key=lambda axis: 0 <= axis - first < result.ndim - outer)


def _in_order(result: AnyArray, axes: list[int]) -> AnyArray:
    if isinstance(result, Array):
        return packed(result, axes)
    return restored(np.ascontiguousarray(result.transpose(axes)), axes)


def _arranging(
    compute: Callable[..., object], rule: Rule | None, keeps_byte_order: bool
) -> Callable[..., object]:
    signature = functools.cache(lambda: inspect.signature(compute))

    def conform(result: object, given: Arguments) -> object:
        a = _first(given)
        if not isinstance(result, Array | np.ndarray) or any(result is x for x in given.values()):
            return result
        if keeps_byte_order and isinstance(a, Array) and result.dtype == native(a.dtype):
            result = result.astype(a.dtype, copy=False)
        return _in_order(result, rule(result, given)) if rule and result.ndim > 1 else result

    @functools.wraps(compute)
    def arranged(*args: object, **keywords: object) -> object:
        result = compute(*args, **keywords)
        first = result[0] if isinstance(result, tuple) and result else result
        swapped = keeps_byte_order and (not args or is_swapped(args[0]))
        if getattr(first, "ndim", 0) < 2 and not swapped:
            return result
        given = signature().bind(*args, **keywords).arguments | keywords
        if type(result) is tuple:
            return (conform(first, given), *result[1:])
        return conform(result, given)

    return arranged


_TRANSFORMS = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"
_RULES: dict[Rule, list[object]] = {
    _c_order: [
        np.choose,
        np.inner,
        np.nanargmax,
        np.nanargmin,
        np.percentile,
        np.quantile,
        np.select,
    ],
    _fortran_order: [np.argwhere],
    _rounded: [np.round, np.around],
    _as_input: [np.median, *(getattr(np.fft, name) for name in _TRANSFORMS.split())],
    _as_masked_median: [np.nanmedian],
    _quantiles_fastest: [np.nanpercentile, np.nanquantile],
    _axis_slowest: [np.unique],
    _components_fastest: [np.cross, np.linalg.cross],
    _lanes_fastest: [np.apply_along_axis],
}
_KEEP_BYTE_ORDER: list[object] = [
    np.gradient,
    np.nan_to_num,
    np.partition,
    np.piecewise,
    np.setdiff1d,
    np.sort,
    np.unique,
]

_RULE_OF = {function: rule for rule, functions in _RULES.items() for function in functions}
for _function in {*_RULE_OF, *_KEEP_BYTE_ORDER} & implementations.keys():
    implementations[_function] = _arranging(
        implementations[_function], _RULE_OF.get(_function), _function in _KEEP_BYTE_ORDER
    )
method(_arranging(inspect.unwrap(Array.choose), _c_order, keeps_byte_order=False))
method(_arranging(inspect.unwrap(Array.round), _rounded, keeps_byte_order=False))
