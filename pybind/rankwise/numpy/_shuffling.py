"""NumPy's permutations, with no rank holding more than its block.

NumPy swaps each element, from the last down, with one at or before it. Every rank draws all those
places. For a run of steps, the rank that holds their elements makes the swaps within its block, and
then sends the elements to the ranks that hold the other places. What comes back is final, so no
later step of the run waits for it.
"""

import math
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.creation import long_axis, shape_tuple
from rankwise._array.gathering import gather_limit
from rankwise._array.small import is_large, wrap_result
from rankwise._core import Array, Context
from rankwise._functions.pieces import permuted
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, NumpyArray, ShapeLike
from rankwise.numpy._draws import Stream, check_streams_agree

_RUN = 2**15


def _run_steps(order: Array, owner: int, start: int, places: NumpyArray) -> None:
    """The steps of the elements from `start` on, the last one's first."""
    ctx, block = order.ctx, order.local
    first = order.offsets[ctx.rank]
    own = places - first
    if ctx.rank == owner:
        elements = block[start - first :][: len(places)][::-1]
        _core.swap_into(block, own, elements)
    if not order.offsets[owner]:
        return
    values = _core.bcast(ctx, elements if ctx.rank == owner else None, owner)
    steps = np.flatnonzero((own >= 0) & (own < len(block)) & (ctx.rank != owner))
    replaced = values[steps]
    _core.swap_into(block, own[steps], replaced)
    answers = _core.from_local(ctx, np.stack([steps, replaced], 1), 0, True).gather(owner)
    if answers is not None:
        elements[answers[:, 0]] = answers[:, 1]


@replayed
def _shuffle(order: Array, bits: np.random.BitGenerator, lowest: int, lemire: bool) -> None:
    # A Generator bounds its draws by a mask in `shuffle`, and by Lemire's method in `choice`.
    draw: Any = (
        np.random.Generator(bits).integers if lemire else np.random.RandomState(bits).randint
    )
    for owner, (offset, count) in reversed(list(enumerate(zip(order.offsets, order.counts)))):
        first = max(offset, lowest)
        for end in range(offset + count, first, -_RUN):
            start = max(first, end - _RUN)
            _run_steps(order, owner, start, draw(0, np.arange(end, start, -1), dtype=np.int64))


def _split_permutation(
    stream: Stream, count: int, ctx: Context, lowest: int = 0, lemire: bool = False
) -> Array:
    """Makes the steps down to the element `lowest`."""
    check_streams_agree(stream, ctx, "permutation", lowest, lemire)
    order = _core.arange(ctx, 0, count, 1)
    _shuffle(order, stream._bit_generator, lowest, lemire)  # type: ignore[union-attr]
    return order


def _whole_permutation(stream: Stream, count: int) -> NumpyArray:
    base = np.random.Generator if isinstance(stream, np.random.Generator) else np.random.RandomState
    order = np.arange(count)
    base.shuffle(stream, order)  # type: ignore[arg-type]
    return order


def permutation_of_range(stream: Stream, count: int) -> AnyArray:
    """`stream.permutation(count)`, for a large count."""
    if _core.world.size > 1:
        return _split_permutation(stream, count, _core.world)
    return wrap_result(_whole_permutation(stream, count))  # type: ignore[no-any-return]


def permutation_of_array(stream: Stream, x: Array, axis: int) -> Array:
    """NumPy makes the same swaps whatever it shuffles."""
    axis = np.lib.array_utils.normalize_axis_index(axis, x.ndim)
    count = x.shape[axis]
    if axis == x.split and count > _RUN and x.ctx.size > 1:
        return permuted(x, _split_permutation(stream, count, x.ctx), axis)
    return permuted(x, _whole_permutation(stream, count), axis)


def sample_of_range(
    stream: Stream, count: object, size: ShapeLike | None, shuffle: bool = True
) -> AnyArray | None:
    """`stream.choice(count, size, replace=False)`, or None to leave it to NumPy.

    A RandomState takes the start of a permutation. A Generator shuffles only the end of the range,
    and for a small part of that has another method, which does not hold it.
    """
    if size is None or not isinstance(count, int | np.integer) or not is_large([int(count)]):
        return None
    count, shape, world = int(count), shape_tuple(size), _core.world
    wanted = math.prod(shape)
    if world.size == 1 or min(shape, default=0) <= 0 or wanted > count:
        return None
    if not is_large(shape) and 8 * count <= gather_limit(world):
        return None
    if isinstance(stream, np.random.RandomState):
        chosen = _split_permutation(stream, count, world)[:wanted]
    elif count > 10_000 and wanted > count // (50 if shuffle else 20):
        chosen = _split_permutation(stream, count, world, count - wanted, lemire=True)[-wanted:]
    else:
        return None
    if not is_large(shape):
        return wrap_result(chosen.gather().reshape(shape))  # type: ignore[no-any-return]
    return chosen.reshape(shape).redistribute(long_axis(shape))  # type: ignore[no-any-return]
