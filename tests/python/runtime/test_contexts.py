"""Closing and dropping contexts, and ranks that disagree in one."""

import threading

import numpy as np
import pytest

import rankwise as rw
from support import several_ranks

pytestmark = pytest.mark.usefixtures("time_limit")


def test_a_closed_context_refuses_collectives_and_its_arrays_stay_readable():
    with rw.Context() as ctx:
        x = rw.ones(2 * ctx.size, ctx=ctx)
        assert x.sum() == x.size
    ctx.close()
    assert (x + 1).local.tolist() == [2, 2]
    for attempt in (x.sum, x.gather, lambda: rw.ones(3, ctx=ctx)):
        with pytest.raises(ValueError, match="context has been closed"):
            attempt()


def test_the_world_cannot_be_closed():
    for attempt in (rw.world.close, rw.world.__enter__):
        with pytest.raises(ValueError, match="stays open"):
            attempt()


def test_arrays_keep_their_context_open():
    x, words = rw.ones(5, ctx=rw.Context()), rw.asarray(["a", "bc"], "T", ctx=rw.Context())
    rw.Context().close()
    assert (x.sum(), np.strings.str_len(words).sum()) == (5, 3)


def test_ranks_may_drop_contexts_in_different_orders_and_at_different_times():
    contexts = [rw.Context() for _ in range(4)]
    order = np.random.default_rng(rw.world.rank).permutation(4)
    for k in order:
        contexts[k] = None
        assert rw.ones(3).sum() == 3
    ctx = rw.Context()
    if ctx.rank == 0:
        ctx.close()
    del ctx
    assert rw.ones(3).sum() == 3


@several_ranks
def test_a_call_in_a_context_that_another_rank_has_dropped_is_an_error():
    x = rw.ones(9, ctx=rw.Context())
    if rw.world.rank == 1:
        del x
    else:
        with pytest.raises(rw.CollectiveError, match="add.reduce while rank 1 reached the end"):
            x.sum()
    assert rw.ones(3).sum() == 3


@several_ranks
def test_an_exception_on_one_rank_leaves_a_with_block_without_waiting():
    with pytest.raises(KeyError if rw.world.rank == 0 else rw.CollectiveError), rw.Context() as ctx:
        if ctx.rank == 0:
            raise KeyError("only here")
        rw.ones(3, ctx=ctx).sum()
    assert rw.ones(3).sum() == 3


@several_ranks
def test_closing_while_others_call_is_an_error_on_every_rank():
    ctx = rw.Context()
    with pytest.raises(rw.CollectiveError, match="rank 0 reached the end"):
        ctx.close() if ctx.rank == 0 else rw.ones(3, ctx=ctx).sum()


MISMATCHES = {
    "shape": lambda x, y, odd: (rw.ones(4 + odd, ctx=x.ctx), rw.sync(x.ctx)),
    "dtype": lambda x, y, odd: (rw.ones(4, "f4" if odd else "f8", ctx=x.ctx), rw.sync(x.ctx)),
    "split": lambda x, y, odd: (rw.ones((4, 4), split=odd, ctx=x.ctx), rw.sync(x.ctx)),
    "axes": lambda x, y, odd: x.sum(axis=None if odd else 0),
    "operator": lambda x, y, odd: x.max() if odd else x.min(),
    "method": lambda x, y, odd: x.cumsum(0) if odd else x.sum(0),
    "array": lambda x, y, odd: (y if odd else x).sum(),
    "slice": lambda x, y, odd: x[odd : 7 + odd].gather(),
}


@several_ranks
@pytest.mark.parametrize("call", MISMATCHES.values(), ids=MISMATCHES)
def test_ranks_that_differ_get_an_error_that_names_them(call):
    with rw.Context() as ctx:
        x, y = rw.ones((8, 8), ctx=ctx), rw.ones((8, 8), ctx=ctx)
        with pytest.raises(rw.CollectiveError, match="ranks 0 and 1 called|while rank 1 reached"):
            call(x, y, ctx.rank % 2)


WRITES = {
    "element": lambda x, y, odd: odd and x.__setitem__((7, 7), 5),
    "rows": lambda x, y, odd: x[odd:].fill(5),
    "in place": lambda x, y, odd: odd or x.__iadd__(1),
    "operator": lambda x, y, odd: (np.add if odd else np.multiply)(x, y, out=x),
    "source": lambda x, y, odd: np.copyto(x, y if odd else 2 * x),
    "target": lambda x, y, odd: (y if odd else x).fill(5),
}


@several_ranks
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_ranks_that_write_differently_get_an_error_at_the_next_collective(write):
    with rw.Context() as ctx:
        x, y = rw.ones((8, 8), ctx=ctx), rw.ones((8, 8), ctx=ctx)
        write(x, y, ctx.rank % 2)
        with pytest.raises(rw.CollectiveError, match="ranks 0 and 1 made different writes"):
            x.sum()


def test_another_thread_may_write_at_a_different_moment_on_each_rank():
    with rw.Context() as ctx:
        x, y = rw.ones(8, ctx=ctx), rw.ones(8, ctx=ctx)
        writer = threading.Thread(target=y.fill, args=(2,))
        for turn in (0, 1):
            if turn == ctx.rank % 2:
                writer.start()
                writer.join()
            assert x.sum() == 8
        assert y.sum() == 16


@several_ranks
def test_rw_debug_compares_the_values_of_replicated_operands(monkeypatch):
    monkeypatch.setenv("RW_DEBUG", "1")
    with rw.Context() as ctx:
        x = rw.ones(8, ctx=ctx)
        assert (x * np.arange(8)).sum() == 28
        with pytest.raises(rw.CollectiveError):
            (x * np.arange(ctx.rank, ctx.rank + 8)).sum()


@pytest.mark.parametrize("seconds", ["soon", "-1", "5 min"])
def test_a_timeout_that_is_not_a_number_is_refused_on_every_rank(monkeypatch, seconds):
    if rw.world.rank == 0:
        monkeypatch.setenv("RW_TIMEOUT", seconds)
    with pytest.raises(ValueError, match=f"RW_TIMEOUT={seconds} is not"):
        rw.Context()


def test_a_size_that_overflows_or_cannot_be_allocated_raises_on_every_rank():
    for shape in (2**63, (2**40, 2**40), 2**61):
        with pytest.raises((ValueError, OverflowError)):
            rw.empty(shape)
    rows = [0] * (rw.world.size - 1) + [2**55]
    with pytest.raises(MemoryError):
        np.broadcast_to(rw.ones((1, 1)), (2**55, 1)).redistribute(counts=rows)
    assert rw.ones(3).sum() == 3


@several_ranks
def test_a_rank_without_memory_in_a_step_that_sends_nothing_brings_the_others_back_in_step():
    row = rw.ones((1, 1)).redistribute(counts=[0] * (rw.world.size - 1) + [1])
    huge, x = np.broadcast_to(row, (1, 2**55)), rw.ones(9)
    with pytest.raises(MemoryError):
        total = huge + 1
        total.local  # noqa: B018
        x += 1
        total.sum()
    with pytest.raises(MemoryError, match="only in part"):
        x.sum()
    x = rw.full(9, 2.0)
    assert x.sum() == 18
