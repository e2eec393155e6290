"""`polynomial` of `rankwise.numpy`, and `linspace`, at split points and without a gather."""

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_close, assert_same, layouts

X = np.random.default_rng(0).uniform(2, 5, 300)


@pytest.fixture(autouse=True)
def no_gathers(gather_limit, split_from):
    gather_limit(0)
    split_from(200)


@pytest.mark.parametrize("kind", ["Polynomial", "Chebyshev", "Legendre", "Hermite", "Laguerre"])
def test_a_series_is_fitted_to_split_points(kind):
    theirs = getattr(np.polynomial, kind).fit(X, np.sin(X), [0, 1, 3], w=X)
    for x in layouts(X):
        ours = getattr(rnp.polynomial, kind).fit(x, np.sin(x), [0, 1, 3], w=x)
        assert_same(ours.domain, theirs.domain)
        assert_close(ours.coef, theirs.coef, atol=1e-10)
        assert_close(ours(x), theirs(X), atol=1e-10)


def test_matrices_and_values_in_several_variables_are_split():
    c = np.arange(6.0).reshape(2, 3)
    for x in layouts(X):
        for name, rest in (("chebvander2d", [2, 1]), ("chebval2d", c), ("chebgrid2d", c)):
            ours = getattr(rnp.polynomial.chebyshev, name)(x, x[::-1], rest)
            assert isinstance(ours, rw.Array)
            assert_close(ours, getattr(np.polynomial.chebyshev, name)(X, X[::-1], rest))


@pytest.mark.parametrize("namespace", [np, rnp])
def test_linspace_takes_split_ends(namespace):
    a = X.reshape(100, 3).astype("f4")
    for x in layouts(a):
        for call in (
            lambda np, b: np.linspace(b, 7, 5),
            lambda np, b: np.linspace([1, 2, 3], b, 4, endpoint=False, axis=-1, retstep=True),
            lambda np, b: np.linspace(b, b[:, :1], 3, dtype=int),
            lambda np, b: np.linspace(b[0], b[1], 1000),
            lambda np, b: np.linspace(b, 0, 1),
            lambda np, b: np.linspace(b, 0, 0),
        ):
            assert_same(call(namespace, x), call(np, a))
