"""`numpy.testing`, whose comparisons also take split arrays and then fail on every rank or none."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._core import Array
from rankwise._functions.common import stacked
from rankwise._runtime.collective import agreeing
from rankwise._runtime.replay import replayed
from rankwise._ufunc.numpy_fallback import operand

__all__ = list(np.testing.__all__)


def _own_block(value: Any, model: Array) -> Any:
    """The part of `value` that matches this rank's block of `model`. A scalar stays as it is."""
    if np.ndim(value) == 0:
        return value
    value = operand(value)
    if value.shape != model.shape:
        raise AssertionError(f"\nArrays differ: shapes {value.shape} and {model.shape} mismatch")
    if value is not model:
        aligned = _core.empty_like(model, value.dtype)
        aligned[...] = value
        value = aligned
    return value.local


@replayed
def _compare_blocks(
    check: Callable[..., None], model: Array, actual: Any, desired: Any, /, *args: Any, **keys: Any
) -> None:
    __tracebackhide__ = True
    blocks = _own_block(actual, model), _own_block(desired, model)
    with agreeing(model.ctx, check.__name__):
        check(*blocks, *args, **keys)


def _has_split_part(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_has_split_part, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Array)


def _compares_parts(actual: object, desired: object) -> bool:
    """`assert_equal` opens containers, and would take the split arrays in them for scalars."""
    alike = any(isinstance(actual, k) and isinstance(desired, k) for k in (dict, list | tuple))
    return alike and _has_split_part([actual, desired])


def _compare_parts(
    compare: Callable[..., None], actual: Any, desired: Any, /, *args: Any, **keywords: Any
) -> None:
    __tracebackhide__ = True
    np.testing.assert_equal(len(actual), len(desired), *args, **keywords)
    if isinstance(desired, dict):
        np.testing.assert_equal(set(actual), set(desired), *args, **keywords)
    for key in desired if isinstance(desired, dict) else range(len(desired)):
        compare(actual[key], desired[key], *args, **keywords)


def _blockwise(check: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(check)
    def compare(*args: object, **keywords: object) -> None:
        __tracebackhide__ = True
        actual, desired, *rest = (bound := inspect.signature(check).bind(*args, **keywords)).args
        if check is np.testing.assert_equal and _compares_parts(actual, desired):
            return _compare_parts(compare, actual, desired, *rest, **bound.kwargs)
        actual, desired = stacked(actual), stacked(desired)
        model = actual if isinstance(actual, Array) else desired
        if not isinstance(model, Array):
            return check(*args, **keywords)
        return _compare_blocks(check, model, actual, desired, *rest, **bound.kwargs)

    return compare


assert_allclose = _blockwise(np.testing.assert_allclose)
assert_almost_equal = _blockwise(np.testing.assert_almost_equal)
assert_array_almost_equal = _blockwise(np.testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _blockwise(np.testing.assert_array_almost_equal_nulp)
assert_array_equal = _blockwise(np.testing.assert_array_equal)
assert_array_less = _blockwise(np.testing.assert_array_less)
assert_equal = _blockwise(np.testing.assert_equal)


def __getattr__(name: str) -> Any:
    return getattr(np.testing, name)
