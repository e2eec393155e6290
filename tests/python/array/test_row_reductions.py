"""Reductions along axes that are not split are left pending, and fuse on both sides."""

import gc

import numpy as np
import pytest

import rankwise as rw
import support
from shown import shown_warnings
from support import assert_same

ROWS, COLUMNS = 2048, 128
BLOCK = 8 * ROWS * COLUMNS


def split(ctx, plain, axis):
    array = rw.asarray(plain, split=axis, ctx=ctx).copy()
    rw.sync(ctx)
    return array


def cost_of(step, *plain, axis=0):
    """Checks a step against the unfused bits. Gives its passes, agreements and added bytes."""
    ctx, unfused = support.context("1", threads=2), support.context("0")
    arrays = [split(ctx, a, axis) for a in plain]
    before = ctx.stats()
    results = step(*(arrays.pop(0) for _ in plain))
    for result in results:
        result.local if isinstance(result, rw.Array) else None
    after = ctx.stats()
    for got, expected in zip(results, step(*(split(unfused, a, axis) for a in plain)), strict=True):
        assert support.whole(got).tobytes() == support.whole(expected).tobytes()
    passes, agreements = (after[name] - before[name] for name in ("passes", "agreements"))
    return passes, agreements, after["bytes_peak"] - before["bytes_live"]


def matrix(rows=ROWS, columns=COLUMNS):
    return np.random.default_rng(0).uniform(1, 2, (rows * rw.world.size, columns))


def softmax(x):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return (weights / weights.sum(axis=1, keepdims=True),)


def standardise(x):
    return ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True),)


def one_hot(x):
    return ((x.argmax(axis=1)[:, None] > 50 * x) & (x > 1.01).all(1, keepdims=True),)


def four_softmaxes(x):
    for _ in range(4):
        (x,) = softmax(x)
    return (x,)


@pytest.mark.parametrize("step", [softmax, standardise, one_hot, four_softmaxes])
def test_a_step_along_rows_is_one_pass_without_a_global_call_or_a_temporary(step):
    passes, agreements, added = cost_of(step, matrix())
    assert (passes, agreements) == (1, 0)
    assert added < 1.15 * BLOCK


def test_a_softmax_in_place_takes_no_second_block():
    def step(x):
        x -= x.max(axis=1, keepdims=True)
        np.exp(x, out=x)
        x /= x.sum(axis=1, keepdims=True)
        return (x,)

    passes, _, added = cost_of(step, matrix())
    assert passes == 1
    assert added < 0.15 * BLOCK


@pytest.mark.parametrize("shape", [(2, 1024, 128), (2, 3, 400, 110)])
def test_a_short_batch_of_large_matrices_fuses_row_by_row(shape):
    def step(x, bias):
        x = x + np.cos(bias[:, :1])
        x -= x.max(axis=-1, keepdims=True)
        weights = np.exp(x)
        return (weights / weights.sum(axis=-1, keepdims=True),)

    plain = matrix(np.prod(shape[:-1]), shape[-1]).reshape(-1, *shape[1:])
    passes, agreements, added = cost_of(step, plain, 2 * plain)
    assert (passes, agreements) == (2, 0)  # one is for the cosines
    assert added < 1.5 * BLOCK


@pytest.mark.parametrize("order", [1, -1])
def test_all_pairs_of_split_points_are_split_by_rows_and_never_stored(order):
    def step(x):
        offset = np.subtract(*(x[None, :, :], x[:, None, :])[::order])
        assert offset.split == 0
        return ((offset / ((offset**2).sum(axis=2) + 1)[:, :, None] ** 1.5).sum(axis=1),)

    points = matrix(700 // rw.world.size, 3)
    assert cost_of(step, points)[2] < 20 * points.nbytes


@pytest.mark.parametrize("levels", [19, 64, 300])
def test_reductions_along_a_leading_axis_share_one_pass_with_what_has_that_axis(levels):
    def step(f):
        density, energy, largest = f.sum(axis=0), (f * f).sum(axis=0), np.sin(f).argmax(axis=0)
        return (f - np.sqrt(energy / density) + largest,)

    plain = matrix(1_500_000 // levels, levels).T.copy()
    passes, agreements, added = cost_of(step, plain, axis=1)
    assert (passes, agreements) == (1, 0)
    assert added < 1.5 * plain.nbytes / rw.world.size


@pytest.mark.parametrize(
    ("shape", "split", "axes"),
    [
        ((40, 150, 250), 1, 0),
        ((8, 5, 150, 250), 2, (0, 1)),
        ((1, 40, 37_500), 2, 1),
        ((3, 40, 50, 250), 0, 1),
    ],
)
def test_a_softmax_in_place_along_slow_axes_is_one_pass_and_takes_no_second_block(
    shape, split, axes
):
    def step(x):
        x -= x.max(axis=axes, keepdims=True)
        np.exp(x, out=x)
        x /= x.sum(axis=axes, keepdims=True)
        return (x,)

    plain = np.concatenate([matrix().flat[:1000]] * 1500).reshape(shape)
    plain = np.concatenate([plain] * rw.world.size, axis=split)
    passes, _, added = cost_of(step, plain, axis=split)
    assert passes == 1
    assert added < 0.3 * plain.nbytes / rw.world.size


@pytest.mark.parametrize("shape", [(40, 30, 70), (2, 40, 30, 70)])
@pytest.mark.parametrize("shifted", [-1, -2, -3])
def test_shifts_before_and_after_a_reduction_along_a_slow_axis_keep_their_bits(shape, shifted):
    def step(f):
        g = np.sin(f) + np.roll(f, 1, shifted)
        total = g.sum(axis=-3, keepdims=True)
        f[..., ::2, :, :] += np.roll(g / total, -1, shifted)[..., 1::2, :, :]
        return f, total

    plain = np.random.default_rng(0).uniform(1, 2, shape)
    cost_of(step, plain, axis=len(shape) - 2)


def in_out(x):
    out = np.empty_like(x[:, :1])
    return np.add.reduce(x, 1, out=out, keepdims=True)


OTHER_REDUCTIONS = {
    "prod": lambda x: x.prod(1, keepdims=True),
    "complex prod": lambda x: (x * 1j).prod(1, keepdims=True).real,
    "from the left": lambda x: np.subtract.reduce(x, 1, keepdims=True, initial=3),
    "logaddexp": lambda x: np.logaddexp.reduce(x, 1, keepdims=True),
    "options": lambda x: x.sum(1, "f4", keepdims=True, initial=2, where=x > 1),
    "out": in_out,
    "norm": lambda x: np.linalg.norm(x, axis=1, keepdims=True),
    "einsum": lambda x: np.einsum("ij,ij->i", x, x)[:, None],
    "vecdot": lambda x: np.vecdot(x, x, keepdims=True),
    "vecdot of two": lambda x: np.vecdot(x * 1j, x + 1)[:, None].imag,
    "matrix times vector": lambda x: (x @ np.arange(COLUMNS))[:, None],
}


@pytest.mark.parametrize("name", OTHER_REDUCTIONS)
def test_reductions_of_every_kind_fuse_on_both_sides(name):
    def step(x):
        return ((x / OTHER_REDUCTIONS[name](np.sqrt(x))).max(axis=1),)

    passes, agreements, added = cost_of(step, matrix())
    assert (passes, agreements) == (1 + ("vector" in name), 0)  # one copies the vector
    assert added < 0.2 * BLOCK


@pytest.mark.parametrize("identity", [0, None])
def test_a_reduction_by_a_users_ufunc_fuses_and_outlives_the_ufunc(identity):
    pytest.importorskip("numba")

    passes = []

    def step(x):
        add = rw.vectorize(["f8(f8, f8)"], identity=identity)(lambda a, b: a + b)
        add.reduce(x[:, 0])  # the ranks compare the function in its first call
        before = x.ctx.stats()["passes"]
        result = (x / add.reduce(np.sqrt(x), 1, keepdims=True)).max(axis=1)
        del add
        gc.collect()
        result.local  # noqa: B018
        passes.append(x.ctx.stats()["passes"] - before)
        return (result,)

    assert cost_of(step, matrix())[2] < 0.2 * BLOCK
    assert passes[0] == 1 + (identity is not None)  # samples show whether it may be regrouped


def test_a_reduction_whose_loop_can_fail_raises_at_its_call():
    exponents = split(support.context("1"), -np.ones((ROWS * rw.world.size, 20), int), 0)
    with pytest.raises(ValueError, match="negative"):
        np.power.reduce(exponents * 2, axis=1)


def test_distances_of_all_pairs_by_vecdot_store_no_offsets():
    def step(x):
        offset = x[:, None, :] - x[None, :, :]
        return (np.sqrt(np.vecdot(offset, offset)).sum(axis=1),)

    points = matrix(700 // rw.world.size, 3)
    assert cost_of(step, points)[2] < 20 * points.nbytes


def test_reductions_of_one_value_share_a_pass_and_leave_it_unstored():
    def step(x):
        y = np.sin(x)
        return y.min(axis=1), y.argmax(axis=1), y.sum(axis=1), (y > 0.9).sum(axis=1)

    passes, agreements, added = cost_of(step, matrix())
    assert (passes, agreements) == (1, 0)
    assert added < 0.15 * BLOCK


@pytest.mark.parametrize("count", [5, 16, 100])
def test_the_nearest_centre_takes_no_array_of_distances(count):
    centres, held = np.random.default_rng(1).uniform(1, 2, (count, 3)), []

    def step(points):
        held.append(np.sqrt(((points[:, None, :] - centres) ** 2).sum(axis=2)))
        return (held[-1].argmin(axis=1),)

    passes, agreements, added = cost_of(step, matrix(40_000, 3))
    assert (passes, agreements) == (2, 0)  # one copies the centres
    assert added < 3 * 8 * 40_000
    assert_same(held[0].gather(), held[1].gather())


def test_the_update_that_feeds_a_sum_over_the_split_axis_shares_its_pass():
    def step(x, r, p):
        x += 0.5 * p
        r -= 0.25 * p
        return x, r, (r * r).sum()

    passes, _, added = cost_of(step, matrix(), 2 * matrix(), 3 * matrix())
    assert passes == 1
    assert added < 0.15 * BLOCK


def test_an_update_is_whole_though_the_reduction_that_needed_it_stopped_early():
    def step(x):
        x += 1
        return (x > 0).any(), x

    cost_of(step, matrix())


def both_ways(function, plain):
    def run(fusion):
        with shown_warnings() as shown:
            result = function(+rw.asarray(plain, ctx=support.context(fusion))).gather()
        return result.tobytes(), set(shown)

    assert run("all") == run("0")


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_sums_of_any_length_have_the_bits_and_warnings_of_the_tree(dtype):
    rng, huge = np.random.default_rng(0), np.finfo(dtype).max
    for length in [11, 16, 17, 33, 64, 100, 128, 257, 1000, 4099]:
        plain = rng.standard_normal((37, length)).astype(dtype)
        for special in [-0.0, huge, -huge, np.inf, -np.inf, np.nan]:
            plain[rng.integers(0, 37, 40), rng.integers(0, length, 40)] = special
            plain[0] = -0.0
            both_ways(lambda x: x.sum(axis=1, initial=-0.0), plain)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("axes", [1, 2, (1, 2)])
def test_products_that_leave_the_range_in_the_tree_are_folded_from_the_left(dtype, axes):
    rng, info = np.random.default_rng(0), np.finfo("f4" if dtype == "f2" else dtype)
    plain = rng.uniform(0.9, 1.1, (9, 37, 20)).astype(dtype)
    for special in [np.finfo(dtype).max, info.tiny, 0, np.inf, np.nan]:
        plain.flat[rng.integers(0, plain.size, 60)] = special
        for order in [(0, 1, 2), (0, 2, 1)]:
            results = []
            for fusion in ["all", "0"]:
                with np.errstate(all="ignore"):
                    x = +rw.asarray(plain, ctx=support.context(fusion))
                    results.append(x.transpose(order).prod(axes, initial=2).gather().tobytes())
            assert results[0] == results[1]


def test_a_pending_product_warns_only_of_what_the_fold_from_the_left_meets():
    rows = np.ones((6 * rw.world.size, 20))
    rows[:, :4] = [1e-200, 1, 1e200, 1e200]
    both_ways(lambda x: x.prod(axis=1), rows)
    both_ways(lambda x: (x * 1e5).prod(axis=1, initial=1e200), rows)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_sums_of_products_have_the_same_bits_and_warnings_when_pending(dtype):
    rng, huge = np.random.default_rng(0), np.finfo(dtype).max
    for length in [2, 3, 11, 100, 257, 4099]:
        plain = rng.standard_normal((37, length)).astype(dtype)
        for special in [-0.0, huge, -huge, np.inf, np.nan]:
            plain[rng.integers(0, 37, 40), rng.integers(0, length, 40)] = special
            both_ways(lambda x: np.vecdot(x, np.full(x.shape[1], 2, dtype)), plain)
            both_ways(lambda x: np.vecdot(x, x[:, ::-1]), plain)


def test_factors_that_differ_only_in_their_step_are_not_taken_for_one():
    plain = np.arange(40.0 * 16).reshape(40, 16)
    x = split(support.context("all"), plain, 0)
    assert_same(np.vecdot(x[:, :8], x[:, ::2]).gather(), np.vecdot(plain[:, :8], plain[:, ::2]))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2", "f4", "f8"])
def test_exact_reductions_along_any_axes_are_numpys(dtype):
    rng, contexts = np.random.default_rng(0), [support.context("all"), support.context("0")]
    for shape, axes in [
        ((9, 70, 37), [0, 1, 2, (1, 2), (0, 2)]),
        ((700, 3), [0, None]),
        ((5, 2100), [1]),
        ((3, 41, 1100), [1]),
    ]:
        plain = support.random_array(rng, shape, dtype)
        names = ["max", "any", "argmin", "argmax"] + ["sum"] * (plain.dtype.kind != "f")
        for x in [
            +rw.asarray(plain, ctx=ctx) if dtype != "?" else rw.asarray(plain, ctx=ctx).copy()
            for ctx in contexts
        ]:
            for axis in axes:
                for name in names:
                    if not (name.startswith("arg") and isinstance(axis, tuple)):
                        got, expected = (getattr(a, name)(axis=axis) for a in (x, plain))
                        assert_same(support.whole(got), expected, f"{name} {shape} {axis}")


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2"])
def test_a_long_sum_of_narrow_integers_does_not_wrap(dtype):
    info = np.iinfo(dtype)
    plain = np.full((140_000, 3), info.min or info.max, dtype)
    for axis in (0, None):
        assert_same(support.whole(rw.asarray(plain).sum(axis=axis)), plain.sum(axis=axis))


@pytest.mark.parametrize("shape", [(700, 150, 3), (41, 37, 323), (5, 3, 1001), (70, 300, 64)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_of_lines_that_interleave_have_the_bits_of_lines_that_do_not(shape, dtype):
    plain = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    plain[3, 1, 2], plain[4, 2, :] = np.nan, np.inf
    for key in [np.s_[:], np.s_[::-1, ::2], np.s_[1:, ::-1, 1:]]:
        lines = plain[key].transpose(1, 0, 2)
        apart = rw.asarray(lines.reshape(len(lines), -1).copy()).sum(axis=1).gather()
        x = split(rw.world, plain, 0)[key]
        assert support.whole(x.sum(axis=(0, 2))).tobytes() == apart.tobytes()


@pytest.mark.parametrize("place", [0, 70_001, -1, None])
def test_any_and_all_find_a_lone_element(place):
    plain = np.zeros(300_000, bool)
    if place is not None:
        plain[place] = True
    x = rw.asarray(plain)
    assert (x.any(), (~x).all(), (x * 2.0).any()) == (plain.any(), not plain.any(), plain.any())
    assert_same(x.reshape(3, -1).any(axis=1).gather(), plain.reshape(3, -1).any(axis=1))


@support.fuses
def test_any_stops_at_the_first_true_element():
    assert (np.broadcast_to(rw.arange(1 << 20)[:, None], (1 << 20, 1 << 22)) > -1).any()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [96, 1000, 1025, 1120, 3333, 70_001])
def test_a_lone_running_sum_has_the_bits_of_one_among_many(dtype, length):
    rng = np.random.default_rng(length)
    plain = rng.standard_normal(length).astype(dtype)
    plain[:40] = -0.0
    for special in [0.0, np.inf, np.nan]:
        plain[rng.integers(length // 2, length)] = special
        many = rw.asarray(np.repeat(plain[:, None], 33, axis=1)).cumsum(axis=0)[:, 0].gather()
        x = support.distribute(plain, counts=support.random_counts(rng, length, rw.world))
        assert x.cumsum().gather().tobytes() == many.tobytes()
