"""Whole steps fuse, are planned once, and keep to bounded memory."""

import itertools

import numpy as np
import pytest

import rankwise as rw
import support
from shown import shown_warnings
from support import assert_same

ROWS, COLUMNS = 256, 512
BLOCK = 8 * ROWS * COLUMNS
one_rank = pytest.mark.skipif(rw.world.size > 1, reason="each halo adds a small pass")


def context(fusion="1"):
    return support.context(fusion, threads=2)  # each thread adds its scratch to the peak


def fields(ctx, count, shape=(ROWS, COLUMNS)):
    plain = np.random.default_rng(0).uniform(1, 2, (count, shape[0] * ctx.size, *shape[1:]))
    split = [rw.asarray(a, ctx=ctx).copy() for a in plain]
    rw.sync(ctx)
    return list(plain), split


def cost_of(step, count, shape=(ROWS, COLUMNS)):
    """Checks a step against NumPy. Gives its passes, and the bytes that it adds to the peak."""
    ctx = context()
    plain, split = fields(ctx, count, shape)
    before = ctx.stats()
    split = step(*(split.pop(0) for _ in range(count)))
    rw.sync(ctx)
    after = ctx.stats()
    for got, expected in zip(split, step(*plain), strict=True):
        assert_same(got.gather(), expected)
    return after["passes"] - before["passes"], after["bytes_peak"] - before["bytes_live"]


def two_outputs(u, v):
    shared = u * v
    return u - shared, v + shared


def in_place(u, v):
    u += 2 * v
    np.multiply(u, v, out=v)
    v[1:-1, ::2] -= u[1:-1, ::2]
    return u, v


def rolled(u, v):
    return (np.roll(u, 1, 0) + np.roll(u * v, -1, 1) - 2 * u,)


def padded(u, v):
    p = np.pad(u + v, 1, mode="wrap")
    return (p[2:, 1:-1] - p[1:-1, :-2],)


def with_borders(u, v):
    u[1:-1, 1:-1] = u[2:, 1:-1] - u[1:-1, :-2] + v[1:-1, 1:-1]
    u[0] = u[1]
    u[:, -1] = 0
    return (u,)


def sliced_and_broadcast(u, v):
    w = u * v
    return (w[:, 1:] - w[:, :-1] + w[:, :1],)


def masked(u, v):
    np.copyto(u, v * 2, where=u > v)
    return (u + 1,)


@one_rank
@pytest.mark.parametrize(
    "step", [two_outputs, in_place, rolled, padded, with_borders, sliced_and_broadcast, masked]
)
def test_a_step_is_one_pass_with_at_most_one_more_block(step):
    passes, added = cost_of(step, 2)
    assert passes == 1
    assert added < 1.1 * BLOCK


@pytest.mark.parametrize("step", [two_outputs, in_place])
def test_a_step_without_shifts_overwrites_its_inputs(step):
    assert cost_of(step, 2)[1] < 1.1 * BLOCK * (step is two_outputs) + 0.1 * BLOCK


@one_rank
def test_sweeps_along_a_short_axis_are_one_pass():
    def sweep(t, k):
        for j in range(1, 8):
            t[:, j] -= k[:, j] * t[:, j - 1]
        return (t,)

    assert cost_of(sweep, 2, (20_000, 8))[0] == 1


@one_rank
def test_a_sum_over_a_short_axis_fuses_with_both_sides():
    def normalise(f):
        return (f / (f * f).sum(axis=1, keepdims=True),)

    passes, added = cost_of(normalise, 1, (ROWS * COLUMNS // 2, 2))
    assert passes == 1
    assert added < 1.1 * BLOCK


def test_a_small_write_that_overlaps_its_input_does_not_copy_the_array():
    def shift(u):
        u[:, 1:40] = 2 * u[:, :39]
        return (u,)

    assert cost_of(shift, 1)[1] < 0.3 * BLOCK


def test_all_pairs_store_no_array_of_pairs():
    ctx, n = context(), 600
    plain = np.random.default_rng(0).standard_normal((n, 3))

    def forces(x, others):
        offset = others[None, :, :] - x[:, None, :]
        return (offset / ((offset**2).sum(axis=2) + 1)[:, :, None]).sum(axis=1)

    got = forces(rw.asarray(plain, ctx=ctx), plain).gather()
    np.testing.assert_allclose(got, forces(plain, plain), rtol=0, atol=1e-11)
    assert ctx.stats()["bytes_peak"] < 4 * n * n


@pytest.mark.parametrize("forced", [False, True])
def test_a_repeated_step_is_planned_once_whatever_its_scalars(forced):
    ctx = context()
    (expected,), (u,) = fields(ctx, 1, (8, 600))

    def run(u, steps):
        for step in range(steps):
            u[:, 1:-1] += (u[:, 2:] - u[:, :-2]) / (step + 9)
            if forced:
                u.sum()
        return u

    run(u, 1000)
    plans = ctx.stats()["plans"]
    run(u, 3000)
    assert ctx.stats()["plans"] == plans
    assert ctx.stats()["bytes_peak"] < 20 * 8 * 600 * 8 + 2**20
    assert_same(u.gather(), run(run(expected, 1000), 3000))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("terms", [2, 3, 7, 10, 11])
def test_a_short_sum_has_the_bits_and_warnings_of_any_other(dtype, terms):
    huge = np.finfo(dtype).max
    values = [huge, -huge, 1, 1e-3, -0.0, np.inf, np.nan]

    def run(fusion, kinds):
        plain = np.random.default_rng(0).choice(values[:kinds], (3000, terms)).astype(dtype)
        with shown_warnings() as shown:
            total = (+rw.asarray(plain, ctx=context(fusion))).sum(axis=1).gather()
        return total.tobytes(), set(shown)

    for kinds in (5, 7):
        assert run("all", kinds) == run("0", kinds)


def test_a_short_sum_is_finite_where_only_a_subtree_overflows():
    rows = rw.asarray(np.tile([-1e308, -0.5e308, 1e308, 1e308], (2000, 1)), ctx=context("all"))
    with shown_warnings() as shown:
        assert_same((+rows).sum(axis=1).gather(), np.full(2000, 0.5e308))
    assert not shown


def repeat_terms(x, numbers):
    """Terms that are the same wherever the numbers are."""
    a, b, c, d = numbers
    first, second = a * x, b * x
    shifted = np.roll(x, 1, 1) * c + np.roll(c * x, 1, 1)
    chosen = np.where(x > 1.5, c, x) - np.where(x > 1.5, d, x) * (x - c) / (d - x)
    return first, second, np.copysign(shifted, second) + chosen + (x * x + c) * (x * x + d)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("start", [(3, 3, 3, 3), (0.0, 0.0, 4, 5), (0.0, -0.0, 4, 4)])
def test_terms_are_shared_only_while_their_numbers_are_equal(start, dtype):
    ctx = context("all")
    (plain,), (x,) = fields(ctx, 1, (7, 150))
    plain, x = plain.astype(dtype), x.astype(dtype)
    rw.sync(ctx)
    before = ctx.stats()["plans"]
    later = itertools.product([0.0, -0.0, 3], [0.0, -0.0, 3], [3, 4], [3, 4])
    for numbers in [start, start, *later]:
        results = repeat_terms(x, numbers)
        rw.sync(ctx)
        for got, expected in zip(results, repeat_terms(plain, numbers)):
            assert got.local.tobytes() == rw.asarray(expected, ctx=ctx).local.tobytes()
    assert ctx.stats()["plans"] - before == 2


@pytest.mark.parametrize("modes", [("ignore", "warn"), ("warn", "ignore")])
def test_a_repeated_term_warns_if_either_of_its_calls_would(modes):
    x = rw.asarray(np.zeros((50, 50)), ctx=context("all")).copy()
    with shown_warnings() as shown:
        terms = []
        for mode in modes:
            with np.errstate(divide=mode):
                terms.append(1 / x)
        assert_same((terms.pop() + terms.pop()).gather(), np.full((50, 50), np.inf))
    assert len(shown) == 1


def many_shifted_temporaries(u, total):
    for k in range(60):
        w = np.sqrt(u + k) / (u + 1) / (u + 2) / (u + 3)
        total[:, 1:-1] += w[:, 2:] + w[:, :-2] + w[:, 1:-1]
    return u, total


def many_rolls(u, total):
    for k in range(200):
        total += np.roll(u, k, axis=1)
    return u, total


@pytest.mark.parametrize("step", [many_shifted_temporaries, many_rolls])
def test_the_temporaries_of_many_turns_are_not_stored_at_once(step):
    assert cost_of(step, 2)[1] < 2.5 * BLOCK


def diffuse_each(*tracers):
    for c in tracers:
        c[1:-1, 1:-1] += 0.1 * (c[2:, 1:-1] + c[:-2, 1:-1] + c[1:-1, 2:] - 3 * c[1:-1, 1:-1])
    return tracers


def advect_each(wind, *tracers):
    for c in tracers:
        c -= 0.1 * wind * (c - np.roll(c, 1, 1))
    return wind, *tracers


@pytest.mark.parametrize("step", [diffuse_each, advect_each])
def test_stencils_that_update_many_fields_do_not_need_a_copy_of_each(step):
    assert cost_of(step, 6)[1] < 1.3 * BLOCK


def collide_and_stream(f):
    density = f.sum(axis=0)
    for k in range(9):
        f[k] = np.roll(f[k] + 0.1 * (density - 9 * f[k]), (k // 3 - 1, k % 3 - 1), (0, 1))


def stream_and_collide(f):
    for k in range(9):
        f[k] = np.roll(f[k], (k // 3 - 1, k % 3 - 1), (0, 1))
    density = f.sum(axis=0)
    for k in range(9):
        f[k] += 0.1 * (density - 9 * f[k])


@pytest.mark.parametrize("step", [collide_and_stream, stream_and_collide])
def test_populations_that_stream_do_not_need_a_second_block(step):
    ctx = context()
    expected = np.random.default_rng(0).integers(1, 9, (9, 200 * ctx.size, 100)).astype(float)
    f = rw.asarray(expected, split=1, ctx=ctx).copy()
    rw.sync(ctx)
    for _ in range(20):
        step(f)
        step(expected)
    rw.sync(ctx)
    assert ctx.stats()["bytes_peak"] < 1.6 * f.local.nbytes
    np.testing.assert_allclose(f.gather(), expected, rtol=1e-13)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("reach", [0, 1, 3])
@pytest.mark.parametrize("shape", [(70_001,), (9001, 3), (211, 157), (127, 9, 40)])
def test_a_stencil_replaces_its_own_input(shape, reach, threads):
    def step(u, v):
        u += np.roll(u, reach, 0) * np.roll(v, -1, -1) - np.roll(u, -reach, 0)
        v[1:-1] -= v[2:] * np.roll(u, 1, -1)[1:-1]
        v[0] = v[-2]

    ctx = support.context("all", threads=threads)
    plain, split = fields(ctx, 2, shape)
    for _ in range(3):
        step(*plain)
        step(*split)
    for got, expected in zip(split, plain):
        assert_same(got.gather(), expected)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("moved", [(0,), (1, 3), (4, 2, 0), (1, 2, 3, 4)])
def test_planes_that_stream_leave_the_others_as_they_are(moved, threads):
    ctx = support.context("all", threads=threads)
    expected = np.random.default_rng(0).random((5, 83 * ctx.size, 70))
    f = rw.asarray(expected, split=1, ctx=ctx).copy()
    for _ in range(3):
        for a in (f, expected):
            for k in moved:
                a[k] = np.roll(a[k], (k % 3 - 1, 1), (0, 1)) + a[4 - k]
        assert_same(f.gather(), expected)


def test_a_loop_that_adds_new_arrays_holds_one_at_a_time():
    ctx = context()
    (expected,), (x,) = fields(ctx, 1)
    for k in range(10):
        kicks = np.empty_like(x)
        kicks.local[...] = k
        x += 0.5 * kicks
        expected += 0.5 * k
        del kicks
    assert ctx.stats()["bytes_peak"] < 2.2 * BLOCK
    assert_same(x.gather(), expected)


@pytest.mark.parametrize("levels", [16, 40])
def test_a_loop_of_sweeps_keeps_one_array_of_coefficients(levels):
    def sweep(t, k):
        upper = np.zeros_like(t)
        for j in range(1, levels):
            upper[:, j] = k[:, j] / (4 + upper[:, j - 1])
            t[:, j] += upper[:, j] * t[:, j - 1]
        for j in range(levels - 2, -1, -1):
            t[:, j] -= upper[:, j] * t[:, j + 1]

    ctx = context()
    plain, split = fields(ctx, 2, (20_000, levels))
    for _ in range(12):
        sweep(*plain)
        sweep(*split)
    rw.sync(ctx)
    assert ctx.stats()["bytes_peak"] < 3.3 * split[0].local.nbytes
    assert_same(split[0].gather(), plain[0])


def solve_columns(t, k):
    upper = np.zeros_like(t)
    for j in range(1, t.shape[-1]):
        upper[..., j] = k[..., j] / (4 + upper[..., j - 1])
        t[..., j] += upper[..., j] * t[..., j - 1]
    for j in range(t.shape[-1] - 2, -1, -1):
        t[..., j] -= upper[..., j] * t[..., j + 1]
    return t, k


def accumulate_columns(t, k):
    for j in range(1, t.shape[-1]):
        t[..., j] += t[..., j - 1]
    return t / k, k


def mix_columns(t, k):
    for j in range(t.shape[-1] - 1):
        unstable, mean = t[..., j] > t[..., j + 1], 0.5 * (t[..., j] + t[..., j + 1])
        t[..., j] = np.where(unstable, mean, t[..., j])
        t[..., j + 1] = np.where(unstable, mean, t[..., j + 1])
    return t + k * (t.max(axis=-1, keepdims=True) - t) / 4, k


@pytest.mark.parametrize("step", [solve_columns, accumulate_columns, mix_columns])
@pytest.mark.parametrize("shape", [(4100, 33), (41, 100, 64), (4100, 90)])
def test_a_loop_over_some_tens_of_columns_is_a_few_passes(step, shape):
    assert cost_of(step, 2, shape)[0] <= 3


def test_a_loop_over_columns_with_a_fold_in_each_turn_holds_no_further_blocks():
    ctx = context()
    plain, split = fields(ctx, 2, (2100, 64))
    before = ctx.stats()["bytes_live"]
    for a, b in (plain, split):
        for j in range(1, 64):
            a[:, j] = (a * b).max(axis=1) * 0.3
    rw.sync(ctx)
    assert ctx.stats()["bytes_peak"] - before < split[0].local.nbytes / 2
    assert_same(split[0].gather(), plain[0])


@pytest.mark.parametrize("columns", [50, 101, 128])
def test_loops_over_columns_come_to_the_same_plans_wherever_the_tape_fills(columns):
    ctx = context()
    plain, split = fields(ctx, 2, (2100, columns))
    for _ in range(16):
        plain, split = mix_columns(*plain), mix_columns(*split)
    assert ctx.stats()["plans"] <= 8
    assert_same(split[0].gather(), plain[0])


def test_a_version_that_was_read_and_then_wholly_overwritten_is_not_stored():
    ctx = context()
    (expected,), (x,) = fields(ctx, 1, (5000, 4))
    a = x + 1
    assert a.max() == expected.max() + 1
    for j in range(4):
        a[:, j] = j
    b = np.exp(a[:, 0] + x[:, 0])
    del a
    before = ctx.stats()
    rw.sync(ctx)
    assert ctx.stats()["bytes_peak"] - before["bytes_live"] < x.local.nbytes / 2
    np.testing.assert_allclose(b.gather(), np.exp(expected[:, 0]), rtol=1e-15)


@one_rank
def test_many_populations_on_a_small_cube_stream_in_one_pass():
    def step(f):
        for k in range(19):
            moved = (k % 3 - 1, k // 3 % 3 - 1, k // 9 - 1)
            f[k] = np.roll(f[k] + (f[k] - 1.5) * (2 - f[k]) / (k + 9), moved, (0, 1, 2))
        return (f,)

    assert cost_of(step, 1, (19, 32, 32, 32))[0] == 1


def relaxed(f):
    density = f[0] + f[1] + f[2]
    for k, shift in enumerate((1, -1, 2)):
        f[k] = np.roll(f[k] + 0.1 * (density - 3 * f[k]), shift, 1)
    return (f,)


def staggered(h, u):
    u[:, :-1] -= 0.1 * (h[:, 1:] - h[:, :-1])
    h[:, 1:] -= 0.1 * (u[:, 1:] - u[:, :-1])
    h[:, 0] = h[:, 1]
    return h, u


@one_rank
@pytest.mark.parametrize(("step", "count"), [(relaxed, 1), (staggered, 2)])
def test_steps_of_stencils_have_the_same_plans_however_many_are_pending(step, count):
    ctx = context()
    plain, split = fields(ctx, count, (3, 40, 200))
    costs = []
    for steps in (3, 1, 2, 7, 400):
        before = ctx.stats()
        for _ in range(steps):
            plain, split = step(*plain), step(*split)
        rw.sync(ctx)
        costs.append(ctx.stats()["plans"] - before["plans"])
    assert costs[2:] == [0, 0, 0]
    assert_same(split[0].gather(), plain[0])


@one_rank
def test_reading_a_row_each_turn_does_not_go_back_over_all_earlier_turns():
    ctx = context()
    (expected,), (paths,) = fields(ctx, 1, (100, 100))
    for k in range(60):
        expected = np.minimum(expected, expected[:, k, None] + expected[k] - 2)
        paths = np.minimum(paths, paths[:, k, None] + paths[k] - 2)
        assert paths[k].min() == expected[k].min()
    before = ctx.stats()["passes"]
    rw.sync(ctx)
    assert ctx.stats()["passes"] - before <= 2
    assert_same(paths.gather(), expected)


def test_a_thin_write_beside_a_small_pending_reader_does_not_copy_the_array():
    ctx = context()
    (expected,), (a,) = fields(ctx, 1, (100, 5000))
    before = ctx.stats()["bytes_live"]
    row = a[3] * 2
    a[3] = 0
    assert a[3, 0] == 0
    assert ctx.stats()["bytes_peak"] < 1.1 * before
    assert_same(row.gather(), expected[3] * 2)


@one_rank
@pytest.mark.filterwarnings("error")
def test_a_result_whose_loop_failed_does_not_fail_other_calls():
    special = pytest.importorskip("scipy.special")
    with np.errstate(all="ignore"):
        n = rw.full(5000, 1.5)  # SciPy warns of a count that is no integer
        failed = special.bdtr(n, n, 0.5)
        with pytest.raises((DeprecationWarning, SystemError), match="[Dd]eprecat"):  # as in NumPy
            failed.sum()
        u = rw.ones(5000)
        for _ in range(2500):
            u = u + 1
        assert u.max() == 2501


def test_a_number_is_assigned_under_a_mask_without_a_global_call():
    ctx = context()
    (plain,), (x,) = fields(ctx, 1)
    before = ctx.stats()["agreements"]
    for a in (plain, x):
        a[a > 1.5] = 0
        a[:, 1:][a[:, :-1] == 0] = np.float32(0.1)
    assert ctx.stats()["agreements"] == before
    assert_same(x.gather(), plain)
