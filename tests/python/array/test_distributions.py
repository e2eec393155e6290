"""rankwise.random's distributions and permutations: against SciPy's laws and NumPy's errors."""

import hashlib
import itertools
import math

import numpy as np
import pytest
from scipy import stats

import rankwise as rw
from rankwise.random import default_rng
from support import assert_close, assert_same, distribute, layouts, whole

LAWS = {
    "exponential": lambda scale: stats.expon(scale=scale),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "beta": stats.beta,
    "lognormal": lambda mean, sigma: stats.lognorm(sigma, scale=math.exp(mean)),
    "poisson": stats.poisson,
    "binomial": stats.binom,
}
# Each side of every change of method.
CASES = [
    ("exponential", 2.5),
    ("lognormal", 1.0, 0.7),
    *(("gamma", shape, 3.0) for shape in (0.02, 0.6, 1.0, 4.5, 1e9)),
    *(("beta", *ab) for ab in ((0.5, 0.5), (0.03, 2.0), (3.0, 0.8), (1.0, 1.0), (200.0, 7.0))),
    *(("poisson", lam) for lam in (0.05, 3.0, 9.99, 10.0, 17.3, 1234.5)),
    *(("binomial", *np_) for np_ in ((1, 0.3), (19, 0.5), (20, 0.5), (60, 0.9), (100, 0.83))),
    *(("binomial", *np_) for np_ in ((10**6, 0.01), (10**9, 3e-9))),
]


def draw(case, size, seed=0, **where):
    return getattr(default_rng(seed), case[0])(*case[1:], size, **where)


def assert_fits(observed, chances):
    """Pearson's test, over the cells in which enough is expected."""
    observed, expected = np.ravel(observed), np.ravel(chances) * np.sum(observed)
    assert not observed[expected == 0].any()
    kept = expected > 10
    statistic = ((observed - expected)[kept] ** 2 / expected[kept]).sum()
    assert stats.chi2.sf(statistic, kept.sum() - 1) > 1e-4


@pytest.mark.parametrize("case", CASES, ids=str)
def test_samples_follow_their_law(case):
    count = 100_000
    law, x = LAWS[case[0]](*case[1:]), draw(case, count).gather()
    edges = np.unique(law.ppf([2e-4, 1e-3, *np.arange(1, 50) / 50, 1 - 1e-3, 1 - 2e-4]))
    cells = np.searchsorted(edges, x)
    chances = np.diff([0, *law.cdf(edges), 1])
    assert_fits(np.bincount(cells, minlength=len(chances)), chances)
    assert abs(np.corrcoef(cells[1:], cells[:-1])[0, 1]) < 4 / math.sqrt(count)


@pytest.mark.parametrize(
    ("case", "mean", "variance"),
    [
        (("poisson", 9e18), 9 * 10**18, 9e18),
        (("binomial", 2**63 - 1, 0.75), 3 * 2**61, 3 * 2.0**59),
    ],
    ids=str,
)
def test_huge_counts_keep_their_spread_and_their_last_bits(case, mean, variance):
    x = draw(case, 50_000).gather()
    assert stats.kstest((x - mean) / math.sqrt(variance), "norm").pvalue > 1e-4
    assert_fits(np.bincount(x % 64), np.full(64, 1 / 64))


def test_parameters_at_their_limits():
    rng = default_rng(1)
    assert_same(rng.gamma([0, np.inf, np.nan, 1e-320]), np.array([0, np.inf, np.nan, 0]))
    assert_same(rng.exponential([0, np.inf, np.nan]), np.array([0, np.inf, np.nan]))
    assert_same(rng.poisson([0, 1e-300]), np.array([0, 0]))
    assert_same(rng.binomial([0, 7, 7, 2**62], [0.5, 0, 1, 1]), np.array([0, 0, 7, 2**62]))
    assert abs(rng.binomial(2**62, 2.0**-61, 10_000).mean() - 2) < 0.06
    for tiny in (1e-5, 1e-310):
        assert abs(rng.beta(tiny, 3 * tiny, 10_000).mean() - 0.25) < 0.02


@pytest.mark.kernels
def test_the_transforms_are_those_of_the_manual():
    words = np.random.Philox(2).random_raw(5000) >> np.uint64(12)
    assert_close(default_rng(2).exponential(3, 5000), -3 * np.log((words + 0.5) / 2**52), ulps=4)
    normal = default_rng(2).normal(1, 100, 5000).gather()
    assert_close(default_rng(2).lognormal(1, 100, 5000), np.exp(normal), ulps=2)
    means = np.array([-np.inf, -1e9, -746, -744, -720, 0, 709.7, 710, 1e9, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_close(default_rng(2).lognormal(means, 0), np.exp(means), ulps=2, atol=5e-324)
    assert_same(
        default_rng(2).standard_gamma(0.7, 99, "f4"),
        draw(("gamma", 0.7, 1), 99, 2).astype("f4").gather(),
    )


@pytest.mark.kernels
def test_the_streams_never_change():
    rng = default_rng(2024)
    draws = [draw(case, 20_001) for case in CASES]
    draws += [rng.permutation(count) for count in (5, 1000, 70_001)]
    draws += [rng.choice(10**15, 99, False), rng.choice(3, 99, p=[0.5, 0.2, 0.3])]
    draws += [rng.choice(64, 20, False, np.full(64, 1 / 64))]
    digest = hashlib.sha256(b"".join(x.gather().tobytes() for x in draws))
    assert digest.hexdigest()[:16] == "315b5e28b61ba6fe"


@pytest.mark.parametrize("case", {case[0]: case for case in CASES}.values(), ids=str)
def test_numbers_do_not_depend_on_the_layout_or_on_how_draws_are_cut(case):
    name, first, *rest = case
    flat = draw(case, 3 + 5 * 701).gather()
    expected = flat[3:].reshape(5, 701)
    for parameter in (first, np.full(701, first), *layouts(np.full((5, 701), first))):
        sample = getattr(default_rng(0), name)
        assert [sample(first, *rest) for _ in range(3)] == flat[:3].tolist()
        assert_same(sample(parameter, *rest, (5, 701)), expected)
    assert_same(draw(case, (5, 701), split=1), flat[:-3].reshape(5, 701))


def test_each_element_has_its_own_parameters():
    rng = np.random.default_rng(0)
    for name in LAWS:
        cases = [case for case in CASES if case[0] == name]
        which = rng.integers(len(cases), size=1500)
        columns = [distribute(np.array(x)[which], rng) for x in list(zip(*cases))[1:]]
        expected = np.choose(which, [draw(case, 1500).gather() for case in cases])
        assert_same(draw((name, *columns), None), expected)


def test_every_order_of_a_few_is_as_likely():
    rng, items, orders = default_rng(3), np.arange(4), list(itertools.permutations(range(4)))
    counts = np.zeros(24, int)
    for _ in range(2400):
        rng.shuffle(shuffled := items.copy())
        counts[orders.index(tuple(shuffled))] += 1
    assert_fits(counts, np.full(24, 1 / 24))


@pytest.mark.parametrize("count", [255, 4096, 2**18 + 1])
def test_a_permutation_shows_no_trace_of_the_order(count):
    rng = default_rng(4)
    orders = np.array([rng.permutation(count).gather() for _ in range(1 + 20_000 // count)])
    assert (np.sort(orders) == np.arange(count)).all()
    cells, even = orders * 8 // count, np.bincount(np.arange(count) * 8 // count) / count
    pairs = [(np.arange(count) * 8 // count, cells), (cells[:, 1:], cells[:, :-1])]
    for one, other in pairs:
        assert_fits(np.bincount((one * 8 + other).ravel()), np.outer(even, even))
    assert_fits(np.bincount((np.diff(orders) % count * 8 // count).ravel()), even)


@pytest.mark.parametrize("shape", [(0,), (1,), (7, 5), (2001,), (9, 150)], ids=str)
def test_whatever_is_shuffled_gets_the_order_of_the_permutation(shape, monkeypatch):
    monkeypatch.setattr("rankwise._functions.pieces._SMALLEST_PIECE", 100)
    a = np.arange(math.prod(shape)).reshape(shape) * 0.5
    for axis in range(-1, len(shape) - 1):
        expected = a.take(default_rng(5).permutation(shape[axis]).gather(), axis)
        for x in (*layouts(a), a.copy()):
            assert_same(default_rng(5).permutation(x, axis), expected)
            assert_same(x, a)
            assert default_rng(5).shuffle(x, axis) is None
            assert_same(x, expected)


def test_lists_strings_and_objects_are_shuffled_and_chosen():
    order, picks = default_rng(6).permutation(4).gather(), default_rng(6).choice(4, 9).gather()
    words = ["a", "bb", "ccc", "d"]
    default_rng(6).shuffle(shuffled := words.copy())
    assert shuffled == [words[k] for k in order]
    for a in (words, *(np.array(words, dtype) for dtype in "OT"), rw.asarray(words)):
        assert whole(default_rng(6).permutation(a)).tolist() == shuffled
        assert whole(default_rng(6).choice(a, 9)).tolist() == [words[k] for k in picks]


def test_choice_follows_its_probabilities():
    p = np.array([0, 0.5, 0.25, 0, 0.125, 0.125, 0])
    drawn = default_rng(7).choice(7, (200, 100), p=p).gather()
    assert_fits(np.bincount(drawn.ravel(), minlength=7), p)
    for weights in layouts(p):
        assert_same(default_rng(7).choice(7, (200, 100), p=weights, split=1), drawn)
        assert set(default_rng(7).choice(7, 4, False, weights).gather()) == {1, 2, 4, 5}
    assert_fits(np.bincount(default_rng(7).choice(10, 20_000).gather()), np.full(10, 0.1))
    # Without replacement, each pick follows the weights of what is left.
    weights = np.tile([1.0, 2.0, 5.0], 20_000) / 160_000
    picks = default_rng(7).choice(60_000, 30_000, False, distribute(weights)).gather()
    assert len(set(picks)) == 30_000
    peer = np.random.default_rng(7).choice(60_000, 30_000, False, weights)
    for part in (slice(3000), slice(-3000, None)):
        table = [np.bincount(x[part] % 3) for x in (picks, peer)]
        assert stats.chi2_contingency(table).pvalue > 1e-4


def test_a_few_of_very_many_are_chosen_at_once():
    picks = default_rng(8).choice(2**63 - 1, 20_000, replace=False).gather()
    assert len(set(picks)) == 20_000
    for cells in (picks >> 58, picks % 32):
        assert_fits(np.bincount(cells), np.full(32, 1 / 32))


TABLE = np.arange(12.0).reshape(4, 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda rng: rng.exponential(),
        lambda rng: rng.standard_exponential(dtype="f4", method="inv"),
        lambda rng: rng.standard_gamma([1, 2], out=np.zeros((3, 2))),
        lambda rng: rng.gamma(2, size=()),
        lambda rng: rng.beta([1, 2], [[1], [2]]),
        lambda rng: rng.lognormal(size=(0, 3)),
        lambda rng: rng.poisson(),
        lambda rng: rng.poisson(np.arange(3, dtype="u1")),
        lambda rng: rng.binomial(5.5, 0.5),
        lambda rng: rng.binomial([5, 6], 1),
        lambda rng: rng.choice(5),
        lambda rng: rng.choice(np.int8(5), ()),
        lambda rng: rng.choice(5, None, False),
        lambda rng: rng.choice(2, None, False, [0.5, 0.5]),
        lambda rng: rng.choice(2, p=[1, 0]),
        lambda rng: rng.choice(3, 2, p=np.full(3, 1 / 3, "f4")),
        lambda rng: rng.choice(0, 0),
        lambda rng: rng.choice([], (0, 2), False),
        lambda rng: rng.choice([1.5, 2.5]),
        lambda rng: rng.choice(TABLE),
        lambda rng: rng.choice(TABLE, (2, 5), axis=1),
        lambda rng: rng.choice(TABLE, (2, 2), False, np.full(4, 0.25), shuffle=False),
        lambda rng: rng.permutation(0),
        lambda rng: rng.permutation(-2),
        lambda rng: rng.permutation(range(5)),
    ],
)
def test_results_have_numpys_types_and_shapes(call):
    ours, theirs = whole(call(default_rng(0))), call(np.random.default_rng(0))
    assert type(ours) is type(theirs)
    assert (np.shape(ours), np.asarray(ours).dtype) == (np.shape(theirs), np.asarray(theirs).dtype)


@pytest.mark.parametrize(
    "call",
    [
        lambda rng, a: rng.exponential(-0.0),
        lambda rng, a: rng.exponential(a([1, 1, -1])),
        lambda rng, a: rng.standard_exponential(3, int),
        lambda rng, a: rng.standard_gamma([1, 2], out=np.zeros(3)),
        lambda rng, a: rng.gamma(-1, size=0),
        lambda rng, a: rng.gamma(1, a([-1, 1, 1])),
        lambda rng, a: rng.gamma(a([1j])),
        lambda rng, a: rng.beta(a([1, 0]), a([1, 1])),
        lambda rng, a: rng.beta(1, 0, 3),
        lambda rng, a: rng.lognormal(0, -1, 3),
        lambda rng, a: rng.lognormal(a([0, 1]), 1, 3),
        lambda rng, a: rng.poisson(-1),
        lambda rng, a: rng.poisson(a([1, np.nan])),
        lambda rng, a: rng.poisson(1e19, 3),
        lambda rng, a: rng.binomial(-1, 0.5, 3),
        lambda rng, a: rng.binomial(2**63, 0.5),
        lambda rng, a: rng.binomial(a([1.5]), 0.5),
        lambda rng, a: rng.binomial(3, a([0, 1.1])),
        lambda rng, a: rng.binomial(3, np.nan),
        lambda rng, a: rng.choice(0),
        lambda rng, a: rng.choice(-1, 3),
        lambda rng, a: rng.choice(2.5),
        lambda rng, a: rng.choice(a([]), 1),
        lambda rng, a: rng.choice(3, 4, False),
        lambda rng, a: rng.choice(3, -1),
        lambda rng, a: rng.choice(a(TABLE), axis=2),
        lambda rng, a: rng.choice(3, p=a([0.5, 0.5])),
        lambda rng, a: rng.choice(2, p=a([0.5, 0.6])),
        lambda rng, a: rng.choice(2, p=a([1.5, -0.5])),
        lambda rng, a: rng.choice(2, p=a([np.nan, 1])),
        lambda rng, a: rng.choice(3, 2, False, a([1, 0, 0])),
        lambda rng, a: rng.permutation(2.5),
        lambda rng, a: rng.permutation(a(TABLE), 2),
        lambda rng, a: rng.shuffle(3),
        lambda rng, a: rng.shuffle((1, 2, 3)),
        lambda rng, a: rng.shuffle([1, 2], 1),
        lambda rng, a: rng.shuffle(np.array(1)),
        lambda rng, a: rng.shuffle(np.broadcast_to(a([1, 2]), (2, 2))),
    ],
)
def test_a_bad_draw_raises_as_in_numpy_and_takes_no_numbers(call):
    with pytest.raises(Exception) as expected:
        call(np.random.default_rng(0), np.array)
    for convert in (np.array, distribute):
        rng = default_rng(0)
        with pytest.raises(IndexError if expected.errisinstance(IndexError) else expected.type):
            call(rng, convert)
        assert rng.random() == default_rng(0).random()


@pytest.mark.skipif("rw.world.size == 1")
def test_ranks_with_different_parameters_get_an_error():
    for call in (lambda rng, k: rng.poisson(k, 9), lambda rng, k: rng.choice(20 + k, 9, False)):
        with pytest.raises(rw.CollectiveError):
            call(default_rng(0, ctx=rw.Context()), rw.world.rank)
