"""Halos and new arrays make no global call, and ranks that disagree still get an error."""

import contextlib
import os
import time

import numpy as np
import pytest
from mpi4py import MPI

import rankwise as rw
import rankwise.numpy
from support import assert_same, context, counted, distribute, launch, several_ranks

pytestmark = pytest.mark.usefixtures("time_limit")

# Rows that MPI sends at once, and rows that it sends only when the receiver asks for them.
# The longest are awaited at the call, and only the shortest are not left pending.
widths = pytest.mark.parametrize("width", [3, 6000, 40_000])
SLOW = 0.06  # seconds: several times as long as a rank waits before it checks on the others


def grid(ctx, width):
    a = np.random.default_rng(0).random((4 * ctx.size, width))
    return a, rw.asarray(a, ctx=ctx)


def smooth(u, shift=1):
    u[shift:-shift] = 0.5 * (u[: -2 * shift] + u[2 * shift :])


def long_row(one, length):
    """Takes memory on rank 0 alone, in a step that sends nothing."""
    return (np.broadcast_to(one, (1, length)) + 1).local


def global_calls(ctx):
    stats = ctx.stats()
    return stats["agreements"], stats["collectives"]


def assigned(a, target, source):
    a = a.copy()
    a[target] = a[source]
    return a


LOCAL = {
    "a shift": lambda a: a[2:] - a[:-2],
    "steps": lambda a: a[:-1:2] + a[1::2],
    "a shifted assignment": lambda a: assigned(a, np.s_[1:], np.s_[:-1]),
    "a row from the far end": lambda a: assigned(a, 0, -2),
    "a row that is repeated": lambda a: assigned(a, np.s_[:3], -1),
    "a reversed margin": lambda a: assigned(a, np.s_[:5], np.s_[9:4:-1]),
    "roll": lambda a: np.roll(a, (-2, 1), (0, 1)),
    **{
        f"pad by {mode}": lambda a, mode=mode: np.pad(a, 2, mode)
        for mode in ("constant", "edge", "wrap", "reflect", "symmetric")
    },
    "concatenate": lambda a: np.concatenate([a[-1:], a, a[:1]]),
    "stack": lambda a: np.stack([a[1:], a[:-1]], axis=-1),
    "zeros_like": lambda a: np.zeros_like(a) + a,
}


@pytest.mark.parametrize("call", LOCAL.values(), ids=LOCAL)
def test_work_among_neighbours_makes_no_global_call(call):
    a = np.random.default_rng(0).random((14, 6))
    for rng in (None, *map(np.random.default_rng, range(4))):
        x = distribute(a, rng, split=0)
        before = global_calls(rw.world)
        result = call(x)
        assert global_calls(rw.world) == before
        assert_same(result, call(a))


def test_a_slice_of_one_layout_is_never_taken_for_that_of_another():
    rest = [2] * (rw.world.size - 1)
    for rows in range(1, 40):
        a = np.arange(rows + sum(rest))
        for descending in (False, True):
            x = distribute(a, counts=[rows, *rest], descending=descending)
            assert_same(x[:3], a[:3])


def test_new_arrays_make_no_global_call():
    before = global_calls(rw.world)
    made = [rw.zeros(9), rw.ones(9), rw.arange(9), np.full_like(rw.empty(9), 2)]
    assert global_calls(rw.world) == before
    assert_same(sum(made), np.arange(9) + 3.0)


def test_a_halo_has_what_its_owner_alone_wrote_before_the_call():
    x = rw.zeros(2 * rw.world.size)
    first = x[1:] + x[:-1]
    if rw.world.rank == rw.world.size - 1:
        x.local[:] = 1
    second = x[1:] + x[:-1]
    a = x.gather()
    assert not first.any()
    assert_same(second, a[1:] + a[:-1])


def five_points(u):
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])


def weighted_from_the_left(u):
    u[1:-1] = 0.25 * u[:-2] + 0.5 * u[1:-1] + 0.25 * u[2:]


def fluxes(u):
    flux = u[1:] - u[:-1]
    u[1:-1] += 0.1 * (flux[1:] - flux[:-1])


def rolled(u):
    u[...] = np.roll(u, 1, 0) - np.roll(u, -1, 0)


def rolled_diagonally(u):
    u[...] = np.roll(u, (1, 1), (0, 1)) - np.roll(u, (-1, 2), (0, 1))


def fourth_order(u):
    u[2:-2] += (8 * (u[3:-1] - u[1:-3]) - (u[4:] - u[:-4])) / 120


def eighth_order(u):
    n = len(u)
    u[4:-4] += sum((u[4 + k : n - 4 + k] - u[4 - k : n - 4 - k]) / k**3 for k in range(1, 5))


def widest_first(u):
    u[3:-3] = u[6:] * u[:-6] - u[5:-1] * u[1:-5] + u[4:-2] * u[2:-4]


def two_fields_by_turns(u):
    v = 1 / (1 + u)
    u[2:-2] = (u[3:-1] + u[1:-3]) * (v[3:-1] + v[1:-3]) / (u[4:] + u[:-4] + (v[4:] + v[:-4]))


def rolled_by_one_and_two(u):
    u[...] = sum(np.roll(u, shift, 0) for shift in (1, -1, 2, -2)) / 4


# The rows that a step needs from each neighbour.
STENCILS = {
    five_points: 1,
    weighted_from_the_left: 1,
    fluxes: 1,
    rolled: 1,
    rolled_diagonally: 1,
    fourth_order: 2,
    eighth_order: 4,
    widest_first: 3,
    two_fields_by_turns: 4,
    rolled_by_one_and_two: 2,
}


def least_sent(ctx, step, turns):
    """A rank that loses its core for a moment has that step's halos sent in parts."""
    sent = []
    for _ in range(turns):
        before = ctx.stats()
        step()
        sent.append([ctx.stats()[name] - before[name] for name in ("messages", "bytes_sent")])
    return min(sent[1:])


@several_ranks
@pytest.mark.parametrize("width", [3, 1100])
@pytest.mark.parametrize("step", STENCILS)
def test_a_stencil_sends_each_neighbour_one_message_with_each_row_once(step, width):
    with context("1") as ctx:
        a = np.random.default_rng(0).uniform(0.5, 1, (12 * ctx.size, width))
        u = rw.asarray(a, ctx=ctx)
        messages, sent = least_sent(ctx, lambda: step(u), 9)
        for _ in range(9):
            step(a)
        assert_same(u, a)
        if step in (rolled, rolled_diagonally, rolled_by_one_and_two):
            sides, neighbours = 2, min(2, ctx.size - 1)
        else:
            sides = neighbours = (ctx.rank > 0) + (ctx.rank < ctx.size - 1)
        row = 8 * (width - 2 * (step is five_points))
        assert (messages, sent) == (neighbours, sides * STENCILS[step] * row)


@several_ranks
def test_an_array_of_a_later_stage_does_not_part_the_halos_of_another():
    def step(u, k):
        w = np.roll(k, 1, 0) + k
        first = np.roll(w, 1, 0)
        return first * np.roll(u, 1, 0) + np.roll(w, 2, 0) * np.roll(u, 2, 0)

    with context("1") as ctx:
        (a, u), (b, k) = grid(ctx, 1100), grid(ctx, 1100)
        assert least_sent(ctx, lambda: step(u, k).local, 9)[0] == 2
        assert_same(step(u, k), step(a, b))


@several_ranks
def test_rows_that_their_owner_alone_changes_between_two_shifts_are_sent_again():
    with context("all") as ctx:
        a, u = grid(ctx, 3)
        near = np.roll(u, 1, 0)
        if ctx.rank == 0:
            u.local[-1, 1] = -1
        far, changed = np.roll(u, 2, 0), u.gather()
        assert changed[3, 1] == -1
        assert_same((near, far), (np.roll(a, 1, 0), np.roll(changed, 2, 0)))


@several_ranks
def test_halos_that_nothing_needs_or_that_only_go_one_way_take_bounded_memory():
    with context("1") as ctx:
        a, u = grid(ctx, 20_000)
        for _ in range(300):
            jump = u[1:] - u[:-1]
        assert global_calls(ctx)[1] == 0
        assert ctx.stats()["bytes_peak"] < 12 << 20
        assert_same(jump, a[1:] - a[:-1])


def two_rolls(u):
    return np.roll(u, 1, 0) + np.roll(u, 2, 0)


@several_ranks
@pytest.mark.parametrize("told_by", ["a halo", "an agreement"])
def test_holding_pauses_where_it_keeps_a_neighbour_waiting(told_by):
    with context("all") as ctx:
        a, u = grid(ctx, 3)
        parted = 0  # turns in a row whose two halos went apart
        for _ in range(200):
            before = ctx.stats()["messages"]
            result = two_rolls(u)
            parted = parted + 1 if ctx.stats()["messages"] - before == 2 else 0
            block = result.local.copy() if ctx.rank == 1 else None
            assert_same(MPI.COMM_WORLD.bcast(block, 1), two_rolls(a)[4:8])
            rw.sync(ctx) if told_by == "an agreement" else np.roll(u, -1, 0).local
            if paused := MPI.COMM_WORLD.bcast(parted == 5):
                break
        assert paused


@several_ranks
def test_holding_goes_on_where_all_ranks_are_busy_elsewhere():
    with context("all") as ctx:
        _, u = grid(ctx, 3)
        for _ in range(8):
            result = two_rolls(u)
            time.sleep(SLOW / 2)
            result.local  # noqa: B018
            rw.sync(ctx)
        assert least_sent(ctx, lambda: two_rolls(u).local, 30)[0] == 1


@several_ranks
def test_all_ranks_flush_at_the_same_call_once_a_step():
    def step(f):
        density = f[0] + f[1] + f[2]
        for k in range(3):
            f[k] = np.roll(f[k] + 0.1 * (density - 3 * f[k]), k - 1, 0)

    with context("1") as ctx:
        a = np.random.default_rng(0).random((3, 64 * ctx.size, 128))
        f, plans = rw.asarray(a, split=1, ctx=ctx).copy(), []
        for _ in range(12):
            before = ctx.stats()
            step(f)
            step(a)
            plans.append(ctx.stats()["plans"] - before["plans"])
        assert not any(plans[4:])
        assert 3 <= ctx.stats()["passes"] - before["passes"] <= 4  # two are the rows sent
        assert_same(f, a)


@several_ranks
def test_the_corners_of_a_padded_array_do_not_count_as_the_next_step():
    def step(u):
        p = np.pad(u, 1, mode="wrap")
        return (p[:-2, 1:-1] + p[2:, 1:-1]) / 4 + (p[:-2, :-2] + p[2:, 2:]) / 4

    with context("1") as ctx:
        a = np.random.default_rng(0).random((256 * ctx.size, 256))
        u = rw.asarray(a, ctx=ctx).copy()
        for _ in range(6):
            before = ctx.stats()
            u, a = step(u), step(a)
        passes, sent = (ctx.stats()[name] - before[name] for name in ("passes", "bytes_sent"))
        assert passes == sent / a[0].nbytes + 1  # each row that is sent takes one
        assert_same(u, a)


@several_ranks
@pytest.mark.parametrize("width", [1, 6000])
def test_a_rank_records_on_until_it_needs_the_rows_of_a_neighbour(width):
    with context("all") as ctx:
        a, u = grid(ctx, width)
        u = u + 0
        if ctx.rank == 1:  # it makes the call only once rank 0 has left it
            MPI.COMM_WORLD.recv(source=0)
        result = 2 * (u[2:] - u[:-2])
        if ctx.rank == 0:
            MPI.COMM_WORLD.send(None, 1)
        assert_same(result, 2 * (a[2:] - a[:-2]))


@several_ranks
def test_a_pass_that_must_wait_for_its_border_gives_the_same_result_in_place():
    with context("1") as ctx:
        (a, u), (b, v) = grid(ctx, 6000), grid(ctx, 6000)
        u, v = u + 0, v + 0
        rw.sync(ctx)
        time.sleep(SLOW * (ctx.rank == 1))
        v[1:-1] -= u[2:] * u[:-2]
        b[1:-1] -= a[2:] * a[:-2]
        assert_same(v.local, b[4 * ctx.rank : 4 * ctx.rank + 4])


@several_ranks
@pytest.mark.parametrize(("shape", "axis"), [((300, 70), 1), ((300, 40, 9), 1), ((5, 3000), 1)])
@pytest.mark.parametrize("late", [0, 1])
def test_a_reduction_along_rows_that_must_wait_for_its_border_gives_the_same(shape, axis, late):
    def step(u):
        total = u[2:] + u[:-2] + u[1:-1]
        u[1:-1] = total / total.max(axis, keepdims=True)

    with context("all") as ctx:
        a = np.random.default_rng(0).random((shape[0] * ctx.size, *shape[1:]))
        u = rw.asarray(a, ctx=ctx) + 0
        for _ in range(2):
            rw.sync(ctx)
            time.sleep(SLOW * (ctx.rank == late))
            step(u)
            step(a)
        assert_same(u, a)


@several_ranks
@widths
@pytest.mark.parametrize("alone", [0, 1])
def test_one_rank_alone_can_read_its_block_while_the_others_wait_in_their_own_mpi(alone, width):
    with rw.Context() as ctx:
        a, u = grid(ctx, width)
        for _ in range(3):
            smooth(u)
            smooth(a)
        block = u.local.copy() if ctx.rank == alone else None
        assert_same(MPI.COMM_WORLD.bcast(block, alone), a[4 * alone : 4 * alone + 4])
        assert_same(u, a)


@several_ranks
@pytest.mark.parametrize("width", [3000, 30_000])
def test_a_halo_arrives_while_its_sender_waits_outside_mpi(width, tmp_path):
    flag = MPI.COMM_WORLD.bcast(tmp_path / "arrived")
    with context("all") as ctx:
        a, u = grid(ctx, width)
        u = u + 0
        for _ in range(2):  # the second time, after a pause
            time.sleep(SLOW * (ctx.rank == 0))
            result = u[2:] - u[:-2]
            if ctx.rank == 0:
                assert_same(result.local, (a[2:] - a[:-2])[:3])
                flag.touch()
            end = time.monotonic() + 10
            while not flag.exists():
                assert time.monotonic() < end
                time.sleep(0.005)
            rw.sync(ctx)
            flag = flag.with_name("again")
            time.sleep(SLOW)


@several_ranks
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_read_what_needs_rows_that_came_late():
    with context("all") as ctx:
        a, u = grid(ctx, 3)
        time.sleep(SLOW * (ctx.rank == 1))
        result = u[2:] - u[:-2]
        if ctx.rank == 0:
            if not (child := os.fork()):
                try:
                    os._exit(int(not np.array_equal(result.local, (a[2:] - a[:-2])[:3])))
                finally:
                    os._exit(2)
            status = os.waitpid(child, 0)[1]
        assert MPI.COMM_WORLD.bcast(status if ctx.rank == 0 else None) == 0


@several_ranks
@widths
@pytest.mark.parametrize("ending", ["close", "raise"])
def test_a_result_outlives_its_context(ending, width):
    with contextlib.suppress(KeyError), rw.Context() as ctx:
        a, u = grid(ctx, width)
        time.sleep(SLOW * (ctx.rank == 1))
        smooth(u)
        smooth(a)
        if ending == "raise":
            raise KeyError
    assert_same(u.local, a[4 * rw.world.rank : 4 * rw.world.rank + 4])


@several_ranks
def test_a_result_whose_rows_never_came_cannot_be_read_and_earlier_ones_can():
    with context("all") as ctx:
        a, u = grid(ctx, 3)
        earlier = u[2:] + u[:-2]
        lost = None if ctx.rank == 1 else 2 * (u[2:] - u[:-2])
        with pytest.raises(rw.CollectiveError):
            rw.sync(ctx)
        if ctx.rank == 0:
            with pytest.raises(rw.CollectiveError, match="lacks rows"):
                lost.local  # noqa: B018
            assert_same(earlier.local, (a[2:] + a[:-2])[:3])


@several_ranks
def test_a_long_run_of_halos_agrees_only_now_and_then():
    with rw.Context() as ctx:
        x = rw.arange(2.0 * ctx.size, ctx=ctx)
        for _ in range(5000):
            y = x[1:] - x[:-1]
        assert global_calls(ctx) == (1, 0)
        assert y.sum() == y.size


@widths
def test_slow_ranks_cause_no_error(width):
    with rw.Context() as ctx:
        a, u = grid(ctx, width)
        for step in range(6):
            if ctx.rank == step % ctx.size:
                time.sleep(SLOW)
            smooth(u)
            smooth(a)
            if step == 2:
                assert u.max() == a.max()
        assert_same(u, a)
        # The others are closing while this rank's neighbour is stalled.
        time.sleep(SLOW * (ctx.rank == ctx.size - 1))
        smooth(u)


def skipped_call(u, odd):
    if not odd:
        u[1:] - u[:-1]
    u[2:] * u[:-2]


def extra_sum(u, odd):
    if odd:
        u.sum()
    u[1:] - u[:-1]


def other_direction(u, odd):
    u[:-1] - u[1:] if odd else u[1:] - u[:-1]


def extra_array(u, odd):
    if odd:
        np.empty_like(u)
    u[1:] - u[:-1]


FAULTS = {
    "a skipped call": (skipped_call, "reached (subtract|multiply) while rank . reached"),
    "an extra sum": (extra_sum, "reached (subtract|add.reduce) while rank . reached"),
    "an extra array": (extra_array, "reached (subtract|empty_like) while rank . reached"),
    "another shift": (lambda u, odd: smooth(u, 1 + odd), "called add with different arrays"),
    "another direction": (other_direction, "called subtract with different arrays"),
    "another number": (lambda u, odd: smooth(u * odd), "passed different values to .*multiply"),
    "another array": (lambda u, odd: smooth(-u if odd else u), "called add with different arrays"),
}


@several_ranks
@widths
@pytest.mark.parametrize("fault", FAULTS)
def test_ranks_that_differ_get_an_error_that_names_the_calls(fault, width):
    call, message = FAULTS[fault]
    for odd_rank in (0, rw.world.size // 2):
        with rw.Context() as ctx:
            _, u = grid(ctx, width)
            smooth(u)
            with pytest.raises(rw.CollectiveError, match=message):
                call(u, ctx.rank == odd_rank)
                for _ in range(2 * ctx.size):
                    smooth(u)
                rw.sync(ctx)
            with pytest.raises(rw.CollectiveError, match="no more collectives"):
                smooth(u)


@several_ranks
def test_rows_of_another_array_are_never_used():
    with rw.Context() as ctx:
        zeros, ones = rw.zeros(4 * ctx.size, ctx=ctx), rw.ones(4 * ctx.size, ctx=ctx)
        x = ones if ctx.rank % 2 else zeros
        with pytest.raises(rw.CollectiveError, match="called subtract with different arrays"):
            assert not (x[1:] - x[:-1]).local.any()
            rw.sync(ctx)


@several_ranks
@widths
@pytest.mark.parametrize("how", ["closes", "raises"])
def test_a_rank_that_ends_early_releases_its_neighbours(how, width):
    leaves = rw.world.rank == 1
    with pytest.raises(KeyError if leaves and how == "raises" else rw.CollectiveError) as raised:  # noqa: SIM117
        with rw.Context() as ctx:
            _, u = grid(ctx, width)
            for _ in range(1 if leaves else 2 * ctx.size):
                smooth(u)
            if leaves and how == "raises":
                raise KeyError("rank 1 reached the end")
    assert "reached the end" in str(raised.value)
    assert rw.ones(3).sum() == 3


@several_ranks
def test_a_difference_in_the_last_calls_shows_when_the_context_closes():
    with pytest.raises(rw.CollectiveError, match="made different arrays"), rw.Context() as ctx:
        rw.empty(9 + ctx.rank, ctx=ctx)


@several_ranks
def test_an_array_that_one_rank_cannot_make_is_an_error_on_all():
    with rw.Context() as ctx, pytest.raises(ValueError, match="out of bounds|negative"):
        try:
            rw.empty(-1 if ctx.rank == 1 else 9, ctx=ctx)
        finally:
            rw.sync(ctx)


@several_ranks
@widths
@pytest.mark.parametrize("next_call", ["a halo", "a new array", "a sum"])
def test_the_ranks_get_back_in_step_after_one_had_no_memory_between_halos(next_call, width):
    with rw.Context() as ctx:
        (a, u), (_, lost) = grid(ctx, width), grid(ctx, width)
        with pytest.raises(MemoryError):
            long_row(rw.ones((1, 1), ctx=ctx), 2**55)
            for _ in range(2 * ctx.size):
                smooth(lost)
            rw.sync(ctx)
        if next_call == "a new array":
            u = np.zeros_like(u) + u
        elif next_call == "a sum":
            assert u.max() == a.max()
        u[1:], a[1:] = u[:-1], a[:-1]
        assert_same(u, a)


@several_ranks
def test_a_write_that_some_ranks_would_repeat_after_a_lack_of_memory_is_refused():
    with rw.Context() as ctx:
        x, one = rw.zeros(9, ctx=ctx), rw.ones((1, 1), ctx=ctx)

        def attempt(length):
            try:
                long_row(one, length)
                np.add(x, 1, out=x)
                np.empty_like(x)
            except MemoryError:
                if length > 1:
                    raise
            return x.sum()

        with pytest.raises(MemoryError):
            attempt(2**55)
        with pytest.raises(MemoryError, match="only in part"):
            attempt(1)


@pytest.mark.launches
@pytest.mark.parametrize(
    ("ending", "message"),
    [("sys.exit(0)", "rank 1 reached the end of the program"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_job_ends_when_a_rank_leaves_a_loop_of_large_halos(ending, message):
    script = f"""
        import sys
        import rankwise as rw
        u = rw.ones((12, 100_000))
        for step in range(10**6):
            if step == 3 and rw.world.rank == 1:
                {ending}
            u[1:-1] = 0.5 * (u[:-2] + u[2:])
    """
    job = launch(script, 4, timeout=30)
    assert job.returncode != 0
    assert message in job.stderr


@pytest.mark.launches
def test_no_message_is_left_for_mpi_to_warn_of_after_the_ranks_differed():
    script = """
        import contextlib
        import rankwise as rw
        for width in (1, 100_000):
            with rw.Context() as ctx, contextlib.suppress(rw.CollectiveError):
                u = rw.ones((9, width), ctx=ctx)
                u[:-1] - u[1:] if ctx.rank == 1 else u[1:] - u[:-1]
                print(u.sum())
    """
    job = launch(script, 3, timeout=30)
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("shape", "split"),
    [
        ((9, 90, 90), 1),
        ((19, 30, 30, 30), 1),
        ((27, 28, 28, 28), 1),
        ((28, 30, 30, 30), 0),
        ((10, 90, 90), 0),
        ((16, 64, 64, 3), 0),
        ((20, 20, 20, 20), 0),
        ((90, 90, 9), 0),
    ],
)
def test_the_components_of_a_field_stay_on_one_rank(shape, split):
    assert rankwise.numpy.ones(shape).split == split


def test_a_lattice_of_few_cells_streams_without_a_global_call():
    def step(xp, f):
        mean = f.mean(axis=0)
        for i in range(len(f)):
            f[i] = xp.roll(f[i] + mean, (i % 3 - 1, i // 3 % 3 - 1, i // 9 - 1), axis=(0, 1, 2))

    plain = np.random.default_rng(0).integers(0, 9, (19, 28, 28, 28)).astype(float)
    split = rankwise.numpy.array(plain)
    step(np, plain)
    assert counted("agreements", lambda: step(rankwise.numpy, split)) == 0 or rw.world.size == 1
    assert_same(split, plain)
