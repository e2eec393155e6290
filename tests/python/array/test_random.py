"""rankwise.random: the streams against NumPy's Philox, their pinned values, and statistics."""

import copy
import hashlib
import math
import pickle

import numpy as np
import pytest

import rankwise as rw
from rankwise.random import default_rng
from support import INTEGERS, assert_same, distribute, layouts

DRAWS = {
    "random": lambda rng, shape, **where: rng.random(shape, **where),
    "random32": lambda rng, shape, **where: rng.random(shape, np.float32, **where),
    "uniform": lambda rng, shape, **where: rng.uniform(-3, 7, shape, **where),
    "normal": lambda rng, shape, **where: rng.normal(5, 2, shape, **where),
    "normal32": lambda rng, shape, **where: rng.standard_normal(shape, np.float32, **where),
    "dice": lambda rng, shape, **where: rng.integers(1, 7, shape, np.int8, **where),
    "rejected": lambda rng, shape, **where: rng.integers(0, 3 << 62, shape, np.uint64, **where),
}


def philox_words(seed, count, series=0):
    return np.random.Philox(seed, counter=[0, 0, 0, series]).random_raw(count)


def test_floats_are_those_of_numpys_philox():
    for seed in (0, 2**100 + 1, [1, 2, 3], np.random.SeedSequence(5).spawn(2)[1]):
        ours, theirs = default_rng(seed), np.random.Generator(np.random.Philox(seed))
        for shape in (3, (5, 7), 40_001):
            assert_same(ours.random(shape), theirs.random(shape))
            assert_same(ours.uniform(-2.5, 1e3, shape), theirs.uniform(-2.5, 1e3, shape))
            assert ours.random() == theirs.random()


@pytest.mark.kernels
def test_normal_numbers_are_the_box_muller_transform_of_their_own_series():
    words = (philox_words(7, 20_000, series=1) >> np.uint64(10)).astype(np.longdouble)
    pi = 4 * np.arctan(np.longdouble(1))
    radius = np.sqrt(-2 * np.log((words[::2] // 4 + 0.5) / 2**52))
    angle = 2 * pi * words[1::2] / 2**54 - pi / 4
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()
    np.testing.assert_allclose(default_rng(7).standard_normal(20_000).gather(), expected, 0, 4e-15)


@pytest.mark.kernels
def test_integers_follow_lemires_method_with_retries_in_place():
    span, count = 3 << 62, 300
    series = [philox_words(11, count, k).tolist() for k in (0, *range(2, 20))]
    products = [[word * span for word in tries] for tries in zip(*series)]
    kept = [next(p for p in tries if p % 2**64 >= 2**64 % span) for tries in products]
    assert sum(p != tries[0] for p, tries in zip(kept, products)) > 50
    drawn = default_rng(11).integers(span, size=count, dtype=np.uint64)
    assert drawn.gather().tolist() == [p >> 64 for p in kept]


def test_the_streams_never_change():
    rng = default_rng(42)
    assert rng.random(2).gather().tolist() == [0.08607763073528474, 0.14155732377913233]
    assert rng.standard_normal(2).gather().tolist() == [0.4636682428471855, 2.0329774433888925]
    assert rng.integers(1000, size=4).gather().tolist() == [170, 506, 331, 836]
    rng = default_rng(2024)
    draws = [rng.random(5001), rng.standard_normal(70001), rng.random(999, np.float32)]
    draws += [rng.standard_normal(999, np.float32), rng.normal(1, 3, 99)]
    draws += [rng.integers(-5, 1000, 5000)]
    digest = hashlib.sha256(b"".join(x.gather().tobytes() for x in draws))
    assert digest.hexdigest()[:16] == "eda3644f82f51114"


@pytest.mark.kernels
def test_the_streams_are_the_same_on_every_instruction_set():
    test_the_streams_never_change()


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_numbers_do_not_depend_on_the_split_or_on_how_draws_are_cut(draw):
    for shape in ((5, 3, 11), (2, 9001)):
        flat = draw(default_rng(1), math.prod(shape) + 3).gather()
        for split in range(len(shape)):
            rng = default_rng(1)
            assert_same(draw(rng, 3), flat[:3])
            x = draw(rng, shape, split=split)
            assert x.split == split
            assert_same(x, flat[3:].reshape(shape))


def test_out_may_lie_in_any_way():
    expected = default_rng(3).standard_normal((9, 8)).gather()
    others = (rw.zeros((8, 9)).T, rw.zeros((18, 8))[::2], np.zeros((9, 8)), np.zeros((8, 9)).T)
    for out in (*layouts(np.zeros((9, 8))), *others):
        pending = out + 1
        assert default_rng(3).standard_normal(out=out) is out
        assert_same(out, expected)
        assert_same(pending, np.ones((9, 8)))


def test_parameters_broadcast():
    low, high = np.arange(6.0).reshape(6, 1), np.array([6, 8, 30])
    uniform = np.random.Generator(np.random.Philox(4)).uniform(low, high)
    normal = low + high * default_rng(4).standard_normal((2, 6, 3)).gather()
    whole = [
        [default_rng(4).integers(a, b, (6, 3)).gather()[a, k] for k, b in enumerate(high)]
        for a in range(6)
    ]
    for lows in (low, *layouts(low)):
        assert_same(default_rng(4).uniform(lows, distribute(high)), uniform)
        assert_same(default_rng(4).normal(lows, high, (2, 6, 3), split=2), normal)
        assert_same(default_rng(4).integers(lows.astype("i2"), high), np.array(whole))
    model = distribute(np.zeros((4, 9)), np.random.default_rng(0), split=1)
    result = default_rng(0).normal(model)
    assert (result.split, result.counts) == (1, model.counts)


def test_results_without_axes_have_numpys_types():
    ours, theirs = default_rng(0), np.random.default_rng(0)
    for draw in (
        lambda rng: rng.random(dtype=np.float32),
        lambda rng: rng.random(()),
        lambda rng: rng.normal(1, 2),
        lambda rng: rng.uniform(),
        lambda rng: rng.integers(5),
        lambda rng: rng.integers(5, dtype=int),
        lambda rng: rng.integers(2, dtype=bool),
        lambda rng: rng.integers(5.5, dtype="u1"),
    ):
        assert type(draw(ours)) is type(draw(theirs))
    assert ours.integers(5, 5, size=(0, 2)).shape == (0, 2)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_reach_both_ends_of_every_dtype(dtype):
    rng, limits = default_rng(5), np.iinfo(dtype)
    for low in (limits.min, limits.max - 2):
        for x in (
            rng.integers(low, low + 3, 200, dtype),
            rng.integers([low], [low + 3], 200, dtype),
            rng.integers(low, low + 2, 200, dtype, endpoint=True),
        ):
            assert x.dtype == dtype
            assert set(x.gather().tolist()) == {low, low + 1, low + 2}
    words = philox_words(6, 50) >> np.uint64(64 - limits.bits)
    full = default_rng(6).integers(limits.min, limits.max + 1, 50, dtype)
    assert full.gather().tolist() == [word + limits.min for word in words.tolist()]


def assert_uniform(cells, count):
    """Pearson's statistic is within four standard deviations of its mean."""
    observed, expected = np.bincount(cells, minlength=count), len(cells) / count
    assert len(observed) == count
    statistic = ((observed - expected) ** 2 / expected).sum()
    assert abs(statistic - (count - 1)) < 4 * math.sqrt(2 * (count - 1))


@pytest.mark.kernels
def test_the_distributions_fit():
    rng, count = default_rng(8), 200_000
    for dtype in (np.float64, np.float32):
        u = rng.random(count, dtype).gather()
        assert_uniform((u * 256).astype(int), 256)
        assert_uniform((u[::2] * 16).astype(int) * 16 + (u[1::2] * 16).astype(int), 256)
    assert_uniform(rng.integers(1000, size=count).gather(), 1000)
    # A remainder, or a product without rejection, would favour a third of these twofold.
    wide = rng.integers(3 << 62, size=count, dtype=np.uint64).gather()
    assert_uniform((wide // (3 << 56)).astype(int) * 3 + (wide % 3).astype(int), 192)
    assert_uniform(rng.integers(2, size=count, dtype=bool).gather().astype(int), 2)

    z = rng.standard_normal(count).gather()
    u = 0.5 + 0.5 * np.array([math.erf(value) for value in z[:50_000] / math.sqrt(2)])
    assert_uniform((u * 200).astype(int), 200)
    assert_uniform((u[::2] * 12).astype(int) * 12 + (u[1::2] * 12).astype(int), 144)
    for power, mean, variance in ((1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96)):
        assert abs((z**power).mean() - mean) < 4 * math.sqrt(variance / count)
    tail = count * math.erfc(3.5 / math.sqrt(2))
    assert abs((abs(z) > 3.5).sum() - tail) < 4 * math.sqrt(tail)


def test_a_fresh_seed_is_shared_by_the_ranks_and_differs_each_time():
    mine = [default_rng().random(), default_rng().random()]
    assert (rw.from_local([mine]).gather() == mine).all()
    assert mine[0] != mine[1]


def test_a_generator_can_be_copied_and_saved():
    rng = default_rng(9)
    rng.random(5)
    assert default_rng(rng) is rng
    copies = copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))
    expected = rng.normal(size=7)
    for duplicate in copies:
        assert_same(duplicate.normal(size=7), expected)


def test_drawing_sends_nothing_and_holds_one_block():
    rng, before = default_rng(0), rw.world.stats()
    x = rng.normal(size=100_000)
    after = rw.world.stats()
    assert after["bytes_sent"] == before["bytes_sent"]
    assert after["bytes_live"] - before["bytes_live"] <= 1.2 * x.local.nbytes


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(3, np.float16),
        lambda rng: rng.random(-1),
        lambda rng: rng.random(2.5),
        lambda rng: rng.random(3, out=np.zeros(4)),
        lambda rng: rng.standard_normal(out=np.zeros(4, "f4")),
        lambda rng: rng.uniform(0, np.inf, 3),
        lambda rng: rng.uniform([0, np.nan], 1),
        lambda rng: rng.uniform(2, 1, 3),
        lambda rng: rng.uniform([0, 2], 1),
        lambda rng: rng.normal(0, -1, 3),
        lambda rng: rng.normal(0, [1, -1]),
        lambda rng: rng.normal(1j, 1, 3),
        lambda rng: rng.normal([0, 1], 1, 3),
        lambda rng: rng.normal(np.zeros((2, 3)), 1, 3),
        lambda rng: rng.integers(0, size=3),
        lambda rng: rng.integers(5, 5, 3),
        lambda rng: rng.integers([1, 5], 4, endpoint=True),
        lambda rng: rng.integers(0, 0, 3, "u1"),
        lambda rng: rng.integers(-1, 5, 3, "u1"),
        lambda rng: rng.integers(0, 257, 3, "u1"),
        lambda rng: rng.integers(0, 256, 3, "u1", endpoint=True),
        lambda rng: rng.integers(0, 2**64 + 1, 3, "u8"),
        lambda rng: rng.integers(0, 5, 3, float),
    ],
)
def test_a_bad_draw_raises_as_in_numpy_and_takes_no_numbers(draw):
    with pytest.raises((TypeError, ValueError, OverflowError)) as expected:
        draw(np.random.default_rng(0))
    rng = default_rng(0)
    with pytest.raises(expected.type):
        draw(rng)
    assert rng.random() == default_rng(0).random()


def test_a_seed_that_is_bad_on_one_rank_raises_on_all():
    with pytest.raises(ValueError):
        default_rng(-1 if rw.world.rank == 0 else 1)


@pytest.mark.skipif("rw.world.size == 1")
def test_ranks_with_different_seeds_or_positions_get_an_error():
    with pytest.raises(rw.CollectiveError, match="default_rng"):
        default_rng(rw.world.rank, ctx=rw.Context())
    rng = default_rng(0, ctx=rw.Context())
    if rw.world.rank == 0:
        rng.random()
    with pytest.raises(rw.CollectiveError):
        rng.random(10)
