"""Functions that treat each row or matrix of a stack alone, so that NumPy can do each block."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.creation import long_axis
from rankwise._array.dispatch import implements, unsupported
from rankwise._core import Array
from rankwise._functions.common import context_of, holds_split
from rankwise._runtime.blas import blas_threads
from rankwise._runtime.numpy_errors import running_numpy
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, ArrayLike, NumpyArray
from rankwise._ufunc.numpy_fallback import operand

_STACKED = """
    cholesky cond det eigh eigvalsh inv matrix_power matrix_rank pinv qr slogdet svd svdvals
"""

Blocks = NumpyArray | tuple[NumpyArray, ...]

# By name, those of them that have a distributed form for a single matrix.
of_one_matrix: dict[str, Callable[..., Any]] = {}


def with_whole_axes(name: str, array: Array, axes: Collection[int]) -> Array:
    """`array`, or a copy, whose blocks do not cut any of `axes`.

    `name` says what falls back if the array has no other axis.
    """
    others = [axis for axis in range(array.ndim) if axis not in axes]
    if not others:
        raise unsupported(name)
    if array.split in axes:
        return array.redistribute(others[long_axis([array.shape[axis] for axis in others])])
    return array


def matching_block(value: AnyArray, model: Array, shape: tuple[int, ...]) -> NumpyArray:
    """This rank's block of `value` broadcast to `shape`, cut as `model` is along its split axis."""
    if value is model and shape == model.shape:
        return model.local
    spread = _core.empty_beside(model, shape, value.dtype, model.split)
    spread[...] = value
    return spread.local


def beside(block: NumpyArray, model: Array) -> Array:
    """Joins copies of blocks that have the rows of those of `model`, without a global call."""
    axis = model.split
    shape = (*block.shape[:axis], model.shape[axis], *block.shape[axis + 1 :])
    whole = _core.empty_beside(model, shape, block.dtype, axis)
    whole.local[...] = block
    return whole


def joined(blocks: Blocks, model: Array) -> Any:
    """The ranks' results, or tuples of them, which have the rows of their blocks of `model`."""
    if not isinstance(blocks, tuple):
        return beside(blocks, model)
    parts = tuple(beside(part, model) for part in blocks)
    return type(blocks)(*parts) if hasattr(blocks, "_fields") else parts


def _by_numpy(
    name: str, compute: Callable[[], Blocks], model: Array, *arguments: object, can_fail: bool
) -> Any:
    """`arguments` are what `compute` uses that is not split."""
    # The bits of LAPACK's results change with its thread count.
    with running_numpy(model.ctx, name, *arguments, can_fail=can_fail), blas_threads(1):
        blocks = compute()
    return joined(blocks, model)


@replayed
def on_blocks(
    name: str,
    function: Callable[..., Blocks],
    can_fail: bool,
    array: Array,
    /,
    *args: object,
    **keywords: object,
) -> Any:
    """`function(block, ...)` of each rank's block, as `joined` takes it."""
    compute = functools.partial(function, array.local, *args, **keywords)
    return _by_numpy(name, compute, array, args, keywords, can_fail=can_fail)


def _refuses_some_matrices(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    if name == "matrix_power":
        powers = (*args, *keywords.values())
        return not all(isinstance(n, int | np.integer) and n >= 0 for n in powers)
    return name not in ("det", "qr", "slogdet")


def _register_stacked(function: Callable[..., Blocks]) -> None:
    name = f"numpy.linalg.{function.__name__}"

    @implements(function)
    def stacked(a: ArrayLike, *args: Any, **keywords: Any) -> Array | tuple[Array, ...]:
        if not isinstance(a, Array) or any(map(np.ndim, (*args, *keywords.values()))):
            raise unsupported(f"{name} with an array of options")
        if a.ndim == 2 and function.__name__ in of_one_matrix:
            return of_one_matrix[function.__name__](a, *args, **keywords)  # type: ignore[no-any-return]
        stack = with_whole_axes(f"{name} of a single matrix", a, [a.ndim - 2, a.ndim - 1])
        can_fail = _refuses_some_matrices(function.__name__, args, keywords)
        return on_blocks(name, function, can_fail, stack, *args, **keywords)  # type: ignore[no-any-return]


for _name in _STACKED.split():
    _register_stacked(getattr(np.linalg, _name))


@implements(np.linalg.solve)
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = operand(a), operand(b)
    if a.ndim < 2:
        raise np.linalg.LinAlgError(f"solve: needs a matrix, not shape {a.shape}")
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    fits = a.ndim == 2 and b.shape[-2:-1] == a.shape[:1]
    # Not split columns, since LAPACK's bits depend on how many it is given.
    if fits and not isinstance(a, Array) and isinstance(b, Array) and b.split < b.ndim - 2:
        np.linalg.solve(a, np.zeros(len(a), b.dtype))  # so every rank knows if it is singular
        return _solve_sides(a, b)
    if not stack:
        raise unsupported("numpy.linalg.solve of a single matrix")
    # One element for each matrix, to say where that matrix goes.
    if isinstance(a, Array) and a.shape[:-2] == stack and a.split < len(stack):
        model = _core.empty_beside(a, stack, np.dtype(bool), a.split)
    else:
        model = _core.allocate(context_of(a, b), stack, np.dtype(bool), long_axis(stack), False)
    return _solve_blocks(a, b, model)


@replayed
def _solve_sides(a: NumpyArray, b: Array) -> Array:
    """With one matrix, which every rank has."""
    compute = functools.partial(np.linalg.solve, a, b.local)
    solutions: Array = _by_numpy("solve", compute, b, a, can_fail=False)
    return solutions


@replayed
def _solve_blocks(a: AnyArray, b: AnyArray, model: Array) -> Array:
    matrices = matching_block(a, model, model.shape + a.shape[-2:])
    if b.ndim == 1:
        sides = b.gather() if isinstance(b, Array) else b
    else:
        sides = matching_block(b, model, model.shape + b.shape[-2:])
    compute = functools.partial(np.linalg.solve, matrices, sides)
    solutions: Array = _by_numpy("solve", compute, model, b if b.ndim == 1 else None, can_fail=True)
    return solutions


@replayed
def on_matching_blocks(
    name: str,
    function: Callable[..., NumpyArray],
    can_fail: bool,
    model: Array,
    operands: list[Any],
    /,
    *args: object,
    **options: object,
) -> Array:
    """`function(*blocks, ...)` of the operands, which are broadcast and cut as `model` is."""
    # A scalar stays as it is, since NumPy reads a date from text or from Python's objects.
    blocks = [matching_block(operand(x), model, model.shape) if np.ndim(x) else x for x in operands]
    compute = functools.partial(function, *blocks, *args, **options)
    whole = [x for x in operands if not np.ndim(x)], args, options
    result: Array = _by_numpy(name, compute, model, *whole, can_fail=can_fail)
    return result


def _register_elementwise(function: Callable[..., NumpyArray], *operands: str) -> None:
    """For a function that broadcasts its first arguments, and is no ufunc."""
    name = f"numpy.{function.__name__}"

    @implements(function)
    def elementwise(*args: Any, **options: Any) -> Array:
        count = len(operands)
        given = [*args[:count], *(options.pop(k) for k in operands[len(args) :] if k in options)]
        split = [x for x in given if isinstance(x, Array)]
        others = (*args[count:], *options.values())
        if not split or len(args) > count + 2 or "out" in options or holds_split(others):
            raise unsupported(f"{name} with these options")
        shape = np.broadcast_shapes(*map(np.shape, given))
        model = split[0]
        if model.shape != shape:
            model = _core.allocate(model.ctx, shape, np.dtype(bool), long_axis(shape), False)
        can_fail = function is not np.i0
        return on_matching_blocks(name, function, can_fail, model, given, *args[count:], **options)


_register_elementwise(np.busday_count, "begindates", "enddates")
_register_elementwise(np.busday_offset, "dates", "offsets")
_register_elementwise(np.i0, "x")
_register_elementwise(np.is_busday, "dates")
# The ufunc behind `numpy.strings.slice` takes no `out=`, so it cannot run as other ufuncs do.
if hasattr(np.strings, "slice"):
    _register_elementwise(np.strings.slice.__globals__["_slice"], "a", "start", "stop", "step")
