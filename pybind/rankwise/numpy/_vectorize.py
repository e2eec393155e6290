"""NumPy's `vectorize`, which is an object and so cannot dispatch to split arrays."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise._array.creation import empty, long_axis
from rankwise._array.fallback import call_numpy
from rankwise._array.masks import is_masked
from rankwise._array.order import axes_in_order, packed, restored
from rankwise._core import Array
from rankwise._functions.blockwise import joined, matching_block
from rankwise._functions.callbacks import batches, can_share_calls
from rankwise._functions.common import stacked
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.collective import agreeing
from rankwise._types import AnyArray, NumpyArray
from rankwise._ufunc.numpy_fallback import operand
from rankwise.numpy._small import plain, wrap_result

Arrays = dict[int | str, Any]  # by position or keyword


def _in_miniature(array: AnyArray) -> NumpyArray:
    """A NumPy array with the same order of axes in memory, and at most 2 along each."""
    if not isinstance(array, Array):
        return np.empty_like(array, bool, shape=[min(length, 2) for length in array.shape])
    axes = axes_in_order(array, "K")
    return restored(np.empty([min(array.shape[k], 2) for k in axes], bool), axes)


def _visiting_order(arrays: Arrays) -> list[int]:
    """The axes from slowest to fastest, as NumPy's iterator takes them."""
    walk = np.nditer([*map(_in_miniature, arrays.values()), None], ["zerosize_ok"])
    strides = walk.operands[-1].strides
    return sorted(range(len(strides)), key=lambda axis: -strides[axis])


def _repeat_calls(
    compute: Callable[[Arrays], Any], arrays: Arrays, model: Array, otypes: Iterable[DTypeLike]
) -> Array | tuple[Array, ...]:
    """Every rank computes all the elements, and keeps its own."""
    ctx, axes = model.ctx, _visiting_order(arrays)
    shape, split = [model.shape[k] for k in axes], axes.index(model.split)
    results = [empty(shape, dtype, split=split, ctx=ctx) for dtype in otypes]
    views: Arrays = {k: np.broadcast_to(x, model.shape).transpose(axes) for k, x in arrays.items()}
    for box in batches(shape) if model.size else ():
        batch = {k: x[box].gather() if isinstance(x, Array) else x[box] for k, x in views.items()}
        with agreeing(ctx, "vectorize"), blas_threads(1):
            values = compute({k: np.ascontiguousarray(x) for k, x in batch.items()})
        for result, part in zip(results, values if len(results) > 1 else [values]):
            result[box] = part
    results = [restored(result, axes) for result in results]
    return tuple(results) if len(results) > 1 else results[0]


def _starting_with(first: object, function: Callable[..., object]) -> Callable[..., object]:
    cache = [first]
    return lambda *args, **kwargs: cache.pop() if cache else function(*args, **kwargs)


class vectorize(np.vectorize):
    """Like `numpy.vectorize`. The ranks share out the calls of a function that has no state."""

    def __call__(self, *args: object, **kwargs: object) -> Any:
        args = tuple(x if k in self.excluded else stacked(x) for k, x in enumerate(args))
        kwargs = {k: x if k in self.excluded else stacked(x) for k, x in kwargs.items()}
        given: Arrays = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
        mapped = {key: x for key, x in given.items() if key not in self.excluded}
        split = [value for value in mapped.values() if isinstance(value, Array)]
        if not split:
            return wrap_result(super().__call__(*map(plain, args), **kwargs))
        if self.signature or any(map(is_masked, mapped.values())):
            return call_numpy(super().__call__, args, kwargs, "numpy.vectorize")
        arrays = {key: operand(plain(x)) for key, x in mapped.items()}
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        model = empty(shape, bool, split=long_axis(shape), ctx=split[0].ctx)
        excluded = [x for key, x in given.items() if key not in mapped]
        scalars = [x[()] for x in arrays.values() if not x.ndim]
        shared = can_share_calls(model.ctx, "vectorize", self.pyfunc, *excluded, *scalars)

        def call(function: Callable[..., object], replaced: Arrays) -> Any:
            values = given | replaced
            return function(*map(values.get, range(len(args))), **{k: values[k] for k in kwargs})

        # As in NumPy, a call for the first element decides the dtypes.
        function, otypes = self.pyfunc, self.otypes
        if otypes is None:
            if not model.size:
                raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
            sample = call(function, {key: x[(0,) * x.ndim] for key, x in arrays.items()})
            samples = sample if isinstance(sample, tuple) else (sample,)
            otypes = "".join(np.asarray(value).dtype.char for value in samples)
            if self.cache and not shared:
                function = _starting_with(sample, function)
        if any(np.dtype(dtype).kind in "OSU" for dtype in otypes):
            # The call for the first element is not made again.
            whole = np.vectorize(function, self.otypes or otypes, excluded=self.excluded)
            return call_numpy(whole.__call__, args, kwargs, "numpy.vectorize")
        typed = np.vectorize(function, otypes, excluded=self.excluded)
        if not shared:
            return _repeat_calls(lambda batch: call(typed, batch), arrays, model, otypes)
        blocks = {k: matching_block(x, model, shape) for k, x in arrays.items() if x.ndim}
        with agreeing(model.ctx, "vectorize"), blas_threads(1):
            values = call(typed, blocks)
        results = joined(values, model)
        axes = _visiting_order(arrays)
        if isinstance(results, tuple):
            return tuple(packed(result, axes) for result in results)
        return packed(results, axes)
