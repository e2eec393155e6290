"""NumPy's permutations, with no rank holding more than its block.

NumPy swaps each element, from the last down, with one at or before it. Every rank draws all those
places. For a run of steps, the rank that holds their elements makes the swaps within its block, and
then sends the elements to the ranks that hold the other places. What comes back is final, so no
later step of the run waits for it.
"""

import numpy as np

from rankwise import _core
from rankwise._array.small import wrap_result
from rankwise._core import Array, Context
from rankwise._functions.pieces import permuted
from rankwise._runtime.replay import replayed
from rankwise._types import AnyArray, NumpyArray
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
def _shuffle(order: Array, bits: np.random.BitGenerator) -> None:
    # This draws bounded integers as `shuffle` does, for a Generator too.
    draw = np.random.RandomState(bits).randint
    for owner, (first, count) in reversed(list(enumerate(zip(order.offsets, order.counts)))):
        for end in range(first + count, first, -_RUN):
            start = max(first, end - _RUN)
            _run_steps(order, owner, start, draw(0, np.arange(end, start, -1), dtype=np.int64))


def _split_permutation(stream: Stream, count: int, ctx: Context) -> Array:
    check_streams_agree(stream, ctx)
    order = _core.arange(ctx, 0, count, 1)
    _shuffle(order, stream._bit_generator)  # type: ignore[union-attr]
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
