"""Large draws from NumPy's random streams.

A stream is sequential, so every rank draws all of it, a piece at a time, and keeps what falls in
its own block. Uniform doubles take one step of the stream each, so a rank can jump to its own.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from rankwise import _core
from rankwise._array.creation import asarray, empty, long_axis, shape_tuple
from rankwise._core import Array, Context
from rankwise._functions.common import raise_if_any, stacked
from rankwise._runtime.collective import number_step
from rankwise._runtime.replay import replayed
from rankwise._types import NumpyArray, Shape, ShapeLike
from rankwise._ufunc.numpy_fallback import operand
from rankwise.numpy._small import SmallArray, is_large, wrap_result

_PIECE = 2**16

Key = tuple[slice, ...]
Stream: TypeAlias = np.random.Generator | np.random.RandomState
Jumping: TypeAlias = np.random.PCG64 | np.random.PCG64DXSM


def _pieces(shape: Shape, most: int) -> Iterator[Key]:
    """Boxes of at most `most` elements, each a run in C order, that cover the shape in turn."""
    row = math.prod(shape[1:])
    if row > most:
        for index in range(shape[0]):
            yield from ((slice(index, index + 1), *rest) for rest in _pieces(shape[1:], most))
    elif row:
        for first in range(0, shape[0], rows := most // row):
            yield slice(first, min(first + rows, shape[0])), *(slice(0, n) for n in shape[1:])


def _lengths(key: Key) -> Shape:
    return tuple(rows.stop - rows.start for rows in key)


def _part(parameter: Any, key: Key) -> Any:
    """The part of a parameter that broadcasts to one piece."""
    if np.ndim(parameter) == 0:
        return parameter
    own = zip(key[-parameter.ndim :], parameter.shape)
    part = parameter[tuple(rows if length > 1 else slice(None) for rows, length in own)]
    return part.gather() if isinstance(part, Array) else part


def check_streams_agree(stream: Stream, ctx: Context | None, *law: object) -> None:
    """`law` names what is drawn, with its parameters."""
    state = (
        stream.bit_generator.state if hasattr(stream, "bit_generator") else stream.get_state(False)
    )
    number_step(ctx, "a random draw", state, law)


def _skip(bits: Jumping, steps: int) -> None:
    """`advance` drops the spare half of a 64-bit word, which drawing doubles would keep."""
    before = bits.state
    bits.state = before | {"state": bits.advance(steps).state["state"]}


@replayed
def _fill(
    result: Array, shape: Shape, most: int, piece: Callable[[Key], NumpyArray], bits: Any
) -> None:
    """`bits` is the bit generator if it can jump over other ranks' pieces, and otherwise None."""
    axis, block = result.split, result.local
    first = result.offsets[result.ctx.rank]
    for key in _pieces(shape, most):
        low, high = max(key[axis].start, first), min(key[axis].stop, first + block.shape[axis])
        if low >= high and bits:
            _skip(bits, math.prod(_lengths(key)))
            continue
        values = piece(key)
        if low < high:
            wanted = slice(low - key[axis].start, high - key[axis].start)
            target = (*key[:axis], slice(low - first, high - first), *key[axis + 1 :])
            block[target] = values[(*[slice(None)] * axis, wanted)]


def _shape_of_draw(size: ShapeLike | None, parameters: Sequence[Any]) -> Shape:
    shapes = [np.shape(parameter) for parameter in parameters]
    if size is None:
        return np.broadcast_shapes(*shapes)
    shape = shape_tuple(size)
    if any(shapes) and np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"the size {shape} is not compatible with parameters of shapes {shapes}")
    return shape


def _whole_draw(sample: Callable[..., Any], *arguments: object) -> Any:
    """A small one owns its memory, as `resize` requires."""
    result = wrap_result(sample(*arguments))
    return result.copy() if type(result) is SmallArray else result


@functools.cache
def _rounds_twice() -> bool:
    """Whether NumPy's `normal` is `loc + scale * z`, and was not built to fuse the two."""
    shifted, centred = (np.random.default_rng(0).normal(loc, 0.3, 64) for loc in (0.7, -0.0))
    return bool((shifted == 0.7 + centred).all())


def _is_scaled_normal(name: str, parameters: list[Any]) -> bool:
    """Then the stream does not depend on the parameters, so no rank needs those of another."""
    return (
        name == "normal"
        and any(isinstance(p, Array) for p in parameters)
        and all(np.can_cast(operand(p).dtype, float) for p in parameters)
        and _rounds_twice()
    )


def _scaled_normal(
    stream: Stream, sample: Callable[..., Any], loc: Any, scale: Any, shape: Shape
) -> Array:
    model = loc if isinstance(loc, Array) else scale
    loc, scale = (operand(p).astype(float, copy=False) for p in (loc, scale))
    raise_if_any(np.signbit(scale) & ~np.isnan(scale), ValueError, "scale < 0")
    check_streams_agree(stream, None, "normal")
    axis = model.split + len(shape) - model.ndim
    if model.shape[model.split] == shape[axis]:
        result = _core.empty_beside(model, shape, np.dtype(float), axis)
    else:
        result = empty(shape, split=axis)
    # A mean of -0.0 changes no number, not even a zero.
    _fill(result, shape, _PIECE, lambda key: sample(-0.0, 1.0, _lengths(key)), None)
    with np.errstate(all="ignore"):
        result *= scale
        result += loc
    return result


def draw(
    stream: Stream,
    sample: Callable[..., Any],
    parameters: list[Any],
    size: ShapeLike | None,
    name: str,
    *options: object,
) -> Any:
    """`sample(*parameters, size)`, split if it is large or if one of the parameters is.

    The parameters broadcast to `size`. Each sample may be a vector. `name` is that of the
    distribution, and `options` are any other arguments that `sample` gives it.
    """
    if size is None and all(type(p) in (int, float, type(None)) for p in parameters):
        return _whole_draw(sample, *parameters, None)
    parameters = [stacked(p) for p in parameters]
    parameters = [
        p if isinstance(p, Array) or not np.ndim(p) else np.asarray(p) for p in parameters
    ]
    shape = _shape_of_draw(size, parameters)
    split = [p for p in parameters if isinstance(p, Array)]
    if not split and not is_large(shape):
        return _whole_draw(sample, *parameters, size)

    if _is_scaled_normal(name, parameters):
        return _scaled_normal(stream, sample, parameters[0], parameters[1], shape)

    # An empty draw checks the arguments, shows the dtype and leaves the stream where it is.
    nothing = (slice(0, 0),) * len(shape)
    model = sample(*(_part(p, nothing) for p in parameters), (0,) * len(shape))
    if model.dtype.hasobject:
        return _whole_draw(sample, *parameters, size)
    check_streams_agree(stream, None, name, options, parameters)
    axis = split[0].split + len(shape) - split[0].ndim if split else long_axis(shape)
    if model.dtype.kind in "biu" and model.itemsize < 4:
        # Several of these come from one word, and NumPy drops the rest of it between calls.
        return asarray(sample(*parameters, size), split=axis)

    def piece(key: Key) -> Any:
        return sample(*(_part(p, key) for p in parameters), _lengths(key))

    bits = getattr(stream, "bit_generator", None)
    jumps = (
        name in ("random", "uniform")
        and isinstance(bits, np.random.PCG64 | np.random.PCG64DXSM)
        and model.dtype == np.float64
        and not any(map(np.ndim, parameters))
    )
    result = empty(shape + model.shape[len(shape) :], model.dtype, split=axis)
    _fill(result, shape, _PIECE, piece, bits if jumps else None)
    return result
