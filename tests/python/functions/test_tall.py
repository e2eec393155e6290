"""Factorisations of tall and wide matrices. None of them gathers."""

import numpy as np
import pytest

import rankwise as rw
from rankwise._functions import tall
from support import assert_close, assert_same, distribute, layouts, random_array, whole

la = np.linalg


@pytest.fixture(autouse=True)
def no_gathers(gather_limit):
    gather_limit(0)


@pytest.fixture
def deep_tree(monkeypatch):
    """Runs of 8 rows for each column."""
    monkeypatch.setattr(tall, "_RUN_ELEMENTS", 1)


CALLS = [
    la.qr,
    lambda a: la.qr(a, mode="r"),
    lambda a: la.svd(a, full_matrices=False),
    lambda a: la.svd(a, compute_uv=False),
    la.pinv,
    lambda a: la.pinv(a, rcond=0.9),
    la.matrix_rank,
    lambda a: la.matrix_rank(a, rtol=0.9),
    la.cond,
    lambda a: la.cond(a, -2),
    lambda a: (la.norm(a, 2), la.norm(a, "nuc", keepdims=True), la.matrix_norm(a, ord=-2)),
]


def assert_all_close(ours, theirs, note=""):
    assert type(ours) is type(theirs) or not isinstance(theirs, tuple)
    for one, other in zip(*(x if isinstance(x, tuple) else [x] for x in (ours, theirs))):
        single = np.asarray(other).dtype.char in "fF"
        assert_close(one, other, note, atol=(1e-5 if single else 1e-11) * np.abs(other).max())


@pytest.mark.usefixtures("deep_tree")
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((700, 3), "f8"),
        ((4, 300), "c16"),
        ((90, 4), "c8"),
        ((2, 50), ">f4"),
        ((6, 3), "i2"),
        ((9, 1), "?"),
    ],
)
def test_the_factors_are_numpys_signs_included(shape, dtype):
    rng = np.random.default_rng(0)
    a = random_array(rng, shape, dtype)
    for number, call in enumerate(CALLS):
        x = distribute(a, rng)
        assert_all_close(call(x), call(a), number)
        assert_same(x, a)


def test_the_long_factor_is_split_and_orthogonal_at_a_condition_of_1e12():
    rng = np.random.default_rng(1)
    left, right = la.qr(rng.normal(size=(20_000, 16))).Q, la.qr(rng.normal(size=(16, 16))).Q
    values = np.geomspace(1, 1e-12, 16)
    x = distribute(left * values @ right, rng, split=0)
    (q, r), (u, s, vh) = la.qr(x), la.svd(x, full_matrices=False)
    assert type(q) is type(u) is rw.Array
    for basis, product in ((q, q @ r), (u, u * s @ vh)):
        assert abs(basis.T @ basis - np.eye(16)).max() < 5e-15
        assert abs(product - x).max() < 1e-15  # the norm of x is 1
    assert abs(s - values).max() < 1e-15
    assert la.cond(x) == pytest.approx(1e12, rel=1e-3)
    assert la.matrix_rank(x) == la.matrix_rank(whole(x)) == 15


@pytest.mark.usefixtures("deep_tree")
def test_the_bits_depend_on_neither_the_blocks_nor_the_threads():
    a = np.random.default_rng(2).normal(size=(500, 4))
    with rw.Context(threads=3) as ctx:
        expected = tuple(map(whole, la.svd(rw.asarray(a, ctx=ctx), full_matrices=False)))
    for x in layouts(a):
        assert_same(tuple(la.svd(x, full_matrices=False)), expected)


def test_it_takes_one_copy_of_the_matrix():
    with rw.Context() as ctx:
        x = rw.random.default_rng(0, ctx=ctx).random((40_000 * ctx.size, 8))
        la.svd(x, full_matrices=False)
        assert ctx.stats()["bytes_peak"] < 2.5 * x.local.nbytes


def test_lstsq_of_a_wide_matrix_has_the_least_norm():
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(4, 1500)), rng.normal(size=(4, 2))
    a[3] = a[0]
    for sides in (b, b[:, 0]):
        ours, theirs = la.lstsq(distribute(a, rng), distribute(sides, rng)), la.lstsq(a, sides)
        for one, other in zip(ours, theirs, strict=True):
            assert_close(one, other, atol=1e-12)


def test_errors_are_numpys():
    x = rw.ones((40, 2))
    with pytest.raises(TypeError, match="float16 is unsupported"):
        la.qr(x.astype("f2"))
    with pytest.raises(ValueError, match="can't be both set"):
        la.matrix_rank(x, 1, rtol=1)
    x[30, 1] = np.nan
    with pytest.raises(la.LinAlgError, match="did not converge"):
        la.svdvals(x)
    with pytest.raises(TypeError, match="full_matrices.*RW_GATHER_LIMIT"):
        la.svd(x)


def test_einsum_follows_an_optimised_path():
    rng = np.random.default_rng(4)
    a, b, v = rng.random((3000, 2)), rng.random((2, 3000)), rng.random(3000)
    path = np.einsum_path("ij,jk,k->i", a, b, v)[0]
    with rw.Context() as ctx:
        x, y, z = (rw.asarray(each, ctx=ctx) for each in (a, b.T, v))
        for optimize in (True, "optimal", path):
            product = np.einsum("ij,kj,k->i", x, y, z, optimize=optimize)
            assert_close(product, a @ (b @ v), ulps=64)
        assert ctx.stats()["bytes_peak"] < 2e6  # from the left, 72 MB in all
        with pytest.raises(KeyError, match="fastest"):
            np.einsum("ij,kj,k->i", x, y, z, optimize="fastest")
