"""`bincount` and histograms against NumPy."""

import numpy as np
import pytest

import rankwise as rw
from support import NUMPY, assert_close, assert_same, distribute, layouts


@pytest.mark.parametrize("size", [0, 30, 20_000])
def test_bincount_matches_numpy(size):
    rng = np.random.default_rng(size)
    for dtype in ("?", "u1", "i2", "i8", "u8"):
        a, weights = rng.integers(50, size=size).astype(dtype), rng.integers(9, size=size) / 4
        x = distribute(a, rng)
        assert_same(np.bincount(x), np.bincount(a.astype(int)))
        expected = np.bincount(a.astype(int), weights, 60).astype(float)
        assert_same(np.bincount(x, distribute(weights, rng), minlength=60), expected)
        assert_same(np.bincount(a, distribute(weights, rng), minlength=60), expected)


@pytest.mark.parametrize(
    ("values", "keywords", "error"),
    [
        ([1, -1], {}, ValueError),
        ([[1]], {}, ValueError),
        ([0.5], {}, TypeError),
        ([1], {"minlength": -1}, ValueError),
        ([1], {"minlength": 1.5}, TypeError),
        ([1, 2], {"weights": [1.0]}, ValueError),
        ([1], {"weights": np.array([1j])}, TypeError),
    ],
)
def test_bincount_errors_are_numpys(values, keywords, error):
    for make in (np.asarray, rw.asarray):
        with pytest.raises(error):
            np.bincount(make(values), **keywords)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8", np.longdouble])
def test_histogram_matches_numpy(dtype):
    rng = np.random.default_rng(1)
    for shape in ((0,), (1,), (7, 9), (3, 4000)):
        a = (rng.integers(100, size=shape) / 10).astype(dtype)
        x = distribute(a, rng)
        for bins in ({}, {"bins": 29, "range": (0.1, 8.8)}, {"bins": [0, 0.3, 0.3, 2, 7, 7]}):
            assert_same(np.histogram(x, **bins), np.histogram(a, **bins), (shape, bins))


def test_samples_on_and_beside_every_edge():
    edges = np.linspace(-0.7, 1.3, 301)
    a = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])
    a = np.append(a, [np.nan, np.inf, -np.inf])
    for x in layouts(a):
        for bins in ((300, (-0.7, 1.3)), (edges**3,), ([-np.inf, 0, np.inf],), ([1.3],)):
            assert_same(np.histogram(x, *bins), np.histogram(a, *bins))
    large = np.arange(2**62, 2**62 + 9)
    assert_same(np.histogram(rw.asarray(large), rw.asarray(large)), np.histogram(large, large))
    days = np.arange(40).astype("M8[D]")
    assert_same(np.histogram(rw.asarray(days), days[3::7]), np.histogram(days, days[3::7]))


def test_complex_samples_are_refused_past_the_limit(gather_limit):
    gather_limit(0)
    with pytest.raises(TypeError, match="complex samples"):
        np.histogram(rw.asarray([1j, 2 + 1j]))


def test_weights_and_density():
    rng = np.random.default_rng(2)
    a = rng.standard_normal(10_000)
    for dtype in ("i4", "f4", "f8", "c16", np.longdouble):
        weights = (rng.integers(40, size=a.size) / 4).astype(dtype)
        for density in (False, True):
            ours = np.histogram(distribute(a, rng), 7, None, density, distribute(weights, rng))
            assert_same(ours, np.histogram(a, 7, None, density, weights))


@pytest.mark.filterwarnings("ignore:The number of bins estimated")
@pytest.mark.parametrize(
    "rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
def test_named_rules_choose_numpys_edges(rule):
    a = np.random.default_rng(3).gamma(3, 9, 500)
    cases = [(a, None), (a.astype("i1"), (5, 40)), (np.ones(4), None), (a[:0], None)]
    if NUMPY < "2.1.0":  # its bins of integers can be narrower than 1
        cases[1] = (a.astype("i1").astype("f8"), (5, 40))
    for data, limits in cases[1:2] if rule == "stone" else cases:
        expected = np.histogram_bin_edges(data, rule, limits)
        assert_same(np.histogram_bin_edges(rw.asarray(data), rule, limits), expected)


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"bins": 0, "range": (0, 1)}, ValueError),
        ({"bins": 1.5}, TypeError),
        ({"bins": [2, 1]}, ValueError),
        ({"bins": [[1, 2]]}, ValueError),
        ({"bins": "best"}, ValueError),
        ({"bins": "sqrt", "weights": [1, 1]}, TypeError),
        ({"range": (2, 1)}, ValueError),
        ({"range": (0, 1), "weights": [1]}, ValueError),
        ({}, ValueError),
    ],
)
def test_histogram_errors_are_numpys(keywords, error):
    for make in (np.asarray, rw.asarray):
        with pytest.raises(error):
            np.histogram(make([1.0, np.nan]), **keywords)


def test_histograms_of_several_axes():
    rng = np.random.default_rng(4)
    points, weights = rng.integers(20, size=(9000, 3)) / 10, rng.random(9000)
    x, y = points[:, 0], points[:, 1]
    for bins in (
        (),
        ([3, 4], [(0, 1), (0.5, 3)]),
        ([0, 0.4, 1.1],),
        ([5, [0, 1, 1.9]], None, True),
    ):
        ours = np.histogram2d(distribute(x, rng), distribute(y, rng), *bins)
        assert_same(ours, np.histogram2d(x, y, *bins))
    totals, edges = np.histogramdd(distribute(points, rng), 4, weights=distribute(weights, rng))
    expected, expected_edges = np.histogramdd(points, 4, weights=weights)
    assert_close(totals, expected, ulps=50)
    assert_same(tuple(edges), tuple(expected_edges))
