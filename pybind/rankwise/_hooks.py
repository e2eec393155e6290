"""The Python functions that `_core` calls, under the names in `src/runtime/hooks.h`.

The table is empty until the end of this file. So the modules imported here must not compute with
rankwise, or make a Ufunc, while they are being imported.
"""

import sys
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from rankwise import _core
from rankwise._array import (
    adapter,
    byte_order,
    dispatch,
    dtypes,
    elements,
    followers,
    indexing,
    order,
    reinterpreting,
    small,
)
from rankwise._functions import common, growing, linalg
from rankwise._launcher import children, job  # noqa: F401  (`children` must run before `job`)
from rankwise._runtime import blas, errors, filters
from rankwise._ufunc import (
    casts,
    indexed,
    loops,
    numpy_fallback,
    operators,
    override,
    same_bits,
    small_arrays,
)


def _blas_threads(most: int) -> AbstractContextManager[None]:
    """Finds the function at each call, so that a test can replace it."""
    return blas.blas_threads(most)


def _numba_type(ufunc: _core.Ufunc) -> object:
    """Numba is optional and slow to import, so this waits until Numba itself asks."""
    from rankwise._jit import calls

    return calls.numba_type(ufunc)


@dispatch.method  # type: ignore[misc, prop-decorator]
@property
def _numba_type_(array: _core.Array) -> object:
    if "numba" not in sys.modules:
        raise AttributeError("_numba_type_ needs Numba to be imported")
    from rankwise._jit import dispatchers

    return dispatchers.SPLIT_ARRAY


_core.set_hooks(
    {
        "adapt": adapter.adapt,
        "adapt_output": adapter.adapt_output,
        "assign_items": elements.assign_items,
        "axis_error": errors.axis_error,
        "bind_add_loop": loops.adder,
        "bind_indexed": indexed.bind,
        "bind_numpy_fallback": numpy_fallback.method,
        "bind_override": override.method,
        "blas_threads": _blas_threads,
        "call_on_whole": operators.call_on_whole,
        "check_casts": casts.check,
        "compare": numpy_fallback.compare,
        "defer_operator": operators.operate,
        "describe_dtype": dtypes.describe,
        "describe_exception": errors.describe,
        "element_view": elements.view_of_copy,
        "get_fields": indexing.get_fields,
        "interrupts_raise": job.interrupts_raise,
        "matmul_in_place": linalg.matmul_in_place,
        "numba_type": _numba_type,
        "numpy_axis_error": np.exceptions.AxisError,
        "numpy_empty": np.empty,
        "numpy_geterr": np.geterr,
        "order_results": order.order_results,
        "read_algebra": loops.read_algebra,
        "read_signature": dtypes.read_signature,
        "rebuild_dtype": dtypes.rebuild,
        "rebuild_exception": errors.rebuild,
        "refresh_element": elements.refresh,
        "refresh_followers": partial(_core.outside_replay, followers.refresh_followers),
        "set_dtype": reinterpreting.set_dtype,
        "set_fields": indexing.set_fields,
        "set_shape": reinterpreting.set_shape,
        "small_bind_ufunc": lambda: small_arrays.call_ufunc,
        "small_function": small_arrays.call_function,
        "small_get_item": small_arrays.get_item,
        "small_large_result": small.large_result,
        "small_matmul": growing.small_matmul,
        "small_plan": same_bits.plan,
        "small_set_item": small_arrays.set_item,
        "small_wanted": small.is_users,
        "stack_sequence": common.stacked,
        "to_native": byte_order.to_native,
        "warning_policy": filters.policy,
    }
)
