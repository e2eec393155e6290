"""NumPy's transforms on the lines of one rank's block, a tile at a time, shared among threads."""

import contextvars
import functools
import itertools
import math
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from rankwise import _core
from rankwise._core import Array, Context
from rankwise._runtime.numpy_errors import running_numpy
from rankwise._types import DType, NumpyArray, Shape

Norm = Literal["backward", "ortho", "forward"] | None
Task = TypeVar("Task")

TILE = 2**15  # elements, which stay in the second-level cache
_TASKS_FOR_A_THREAD = 2


class Step(NamedTuple):
    """NumPy's `fft`, `ifft`, `rfft` or `irfft` along an axis, which is not negative."""

    function: Callable[..., NumpyArray]
    n: int
    axis: int
    norm: Norm

    def shape_after(self, shape: Shape) -> Shape:
        length = self.n // 2 + 1 if self.function is np.fft.rfft else self.n
        return (*shape[: self.axis], length, *shape[self.axis + 1 :])

    def dtype_after(self, dtype: DType) -> DType:
        """Raises NumPy's errors for a wrong dtype or norm."""
        return _result_dtype(self.function, self.norm, dtype)


@functools.lru_cache(64)
def _result_dtype(function: Callable[..., NumpyArray], norm: Norm, dtype: DType) -> DType:
    return function(np.zeros(2, dtype), norm=norm).dtype


def transform_tile(tile: NumpyArray, steps: Sequence[Step], out: NumpyArray) -> None:
    if not tile.size:  # NumPy's irfft would read past the end of an empty line
        out[...] = 0
        return
    # pocketfft reads two lines at a time. Where rows lie far apart, each of those reads is a miss,
    # and fetches a cache line for a part of it. A packed copy of the tile avoids that.
    source = tile
    if _is_scattered(tile, steps[0].axis):
        source = _scratch(tile.shape, tile.dtype)
        source[...] = tile
    for left, step in zip(reversed(range(len(steps))), steps):
        form = step.shape_after(source.shape), step.dtype_after(source.dtype)
        if not left and not _is_scattered(out, step.axis):
            target = out
        elif source is not tile and form == (source.shape, source.dtype):
            target = source
        else:
            target = _scratch(*form)
        source = step.function(source, step.n, step.axis, step.norm, target)
    if source is not out:
        out[...] = source


def _is_scattered(tile: NumpyArray, axis: int) -> bool:
    return abs(tile.strides[axis]) >= 512 and tile.size > tile.shape[axis]


def _scratch(shape: Shape, dtype: DType) -> NumpyArray:
    """With rows of odd length, since those of a power of two share a few cache sets."""
    return np.empty((*shape[:-1], shape[-1] | 1), dtype)[..., : shape[-1]]


def _slab_size(shape: Shape, steps: Sequence[Step]) -> int:
    """The most elements that the steps mix with each other."""
    axes = {step.axis for step in steps}
    return math.prod(max(shape[k], *(step.n for step in steps if step.axis == k)) for k in axes)


def fit_in_cache(shape: Shape, steps: Sequence[Step]) -> bool:
    """Whether all the steps can be taken on one tile before the next."""
    axes = {step.axis for step in steps}
    return (
        _slab_size(shape, steps)
        * math.prod(shape[k] for k in range(min(axes), len(shape)) if k not in axes)
        <= 2 * TILE
    )


def lines_in_a_tile(n: int) -> int:
    """NumPy plans anew at each call, so even long lines go several at a time."""
    return max(TILE // n, min(16, 64 * TILE // n), 2)


def _tiles(shape: Shape, axes: Collection[int], lines: int) -> list[tuple[slice, ...]]:
    cuts = [[slice(None)] for _ in shape]
    for other in reversed(range(len(shape))):
        if other not in axes:
            length = shape[other]
            parts = -(-length // lines)
            cuts[other] = [
                slice(k * length // parts, (k + 1) * length // parts) for k in range(parts)
            ]
            lines = max(lines // max(length, 1), 1)
    return list(itertools.product(*cuts))


def share(ctx: Context, work: Callable[[Task], None], tasks: Sequence[Task]) -> None:
    """Runs the tasks on the context's number of threads. NumPy releases the GIL for them."""
    waiting = iter(tasks)
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for task in waiting:
                if not errors:
                    work(task)
        except BaseException as error:
            errors.append(error)

    # A thread of its own has `np.errstate` only from a copy of this context.
    helpers = [
        threading.Thread(target=contextvars.copy_context().run, args=(drain,))
        for _ in range(min(ctx.threads, len(tasks) // _TASKS_FOR_A_THREAD) - 1)
    ]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]


def empty_beside(model: Array, shape: Shape, dtype: DType, split: int) -> Array:
    """Cut as `model` is. On one rank, `split` need not be the model's."""
    if model.ctx.size == 1:
        return _core.allocate(model.ctx, shape, dtype, split, False)
    return _core.empty_beside(model, shape, dtype, split)


def transform_lines(x: Array, steps: Sequence[Step], split: int, overwrite: bool) -> Array:
    """For an `x` whose blocks hold whole lines."""
    shape, dtype = x.shape, x.dtype
    for step in steps:
        shape, dtype = step.shape_after(shape), step.dtype_after(dtype)
    fits = overwrite and (shape, dtype, split) == (x.shape, x.dtype, x.split)
    result = x if fits else empty_beside(x, shape, dtype, split)
    size = _slab_size(x.shape, steps)
    lines = lines_in_a_tile(size) if len(steps) == 1 else max(TILE // size, 1)
    options = [(step.function.__name__, *step[1:]) for step in steps]
    source, target = x.local, result.local
    with running_numpy(x.ctx, "numpy.fft", options):
        tiles = _tiles(target.shape, {step.axis for step in steps}, lines)
        share(x.ctx, lambda tile: transform_tile(source[tile], steps, target[tile]), tiles)
    return result
