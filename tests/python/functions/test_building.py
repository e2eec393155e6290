"""NumPy's functions that make an array after the pattern of others."""

import numpy as np

import rankwise as rw
from parity import check
from support import layouts

RNG = np.random.default_rng(0)
A = RNG.standard_normal((7, 5)) * 30
U, V = A[:, 0], A[0].astype("i2")


def test_the_like_family_keeps_the_blocks():
    for x in layouts(A):
        for made in (np.empty_like(x, "i1"), np.zeros_like(x), np.full_like(x, 2), np.copy(x)):
            assert (made.split, made.counts, made.offsets) == (x.split, x.counts, x.offsets)


def test_the_like_family_takes_dtypes_shapes_and_values():
    for a in (A, V, np.array(["ab", "c"])):
        for options in ({}, {"dtype": "c8"}, {"dtype": str}, {"shape": 4}, {"shape": (2, 40, 3)}):
            check(lambda x, o=options: (np.zeros_like(x, **o), np.ones_like(x, **o)), a)
            check(lambda x, o=options: np.full_like(x, 2.5, **o), a)
    check(lambda x: np.zeros_like(x, shape=()), A)
    check(np.full_like, A, V)
    check(lambda x: np.astype(x, "f4"), A)
    check(np.full_like, A, U, fails=True)
    check(lambda x: np.zeros_like(x, order="Z"), A, fails=True)
    check(lambda x: np.zeros_like(x, shape=-1), A, fails=True)


def test_meshgrid_gives_grids_that_are_cut_alike():
    for indexing in ("xy", "ij"):
        for options in ({}, {"sparse": True}, {"copy": False}):
            options = options | {"indexing": indexing}
            check(lambda u, v, o=options: tuple(np.meshgrid(u, v, [1, 2], **o)), U, V)
    check(lambda a: tuple(np.meshgrid(a)), A)
    check(lambda u: np.meshgrid(u, indexing="yx"), U, fails=True)
    x, y = np.meshgrid(rw.asarray(U), V)
    assert (x.split, x.counts) == (y.split, y.counts)


def test_outer_vander_and_cross():
    check(np.outer, A, V, every_layout=True)
    check(lambda v: (np.outer(U, v), np.outer(v, 2), np.linalg.outer(v, U)), V)
    check(lambda u, out: np.outer(u, V, out) is out, U, A)
    check(np.linalg.outer, A, V, fails=True)
    check(lambda v: (np.vander(v), np.vander(v, 3, True), np.vander(v, 1), np.vander(v, 0)), V)
    check(np.vander, A, fails=True)
    check(np.cross, A[:, :3], A[:, 2:], every_layout=True)
    check(lambda a: (np.cross(a, [0, 0, 1], axisa=0), np.cross(a, a[::-1], axis=0)), A[:3])
    check(np.linalg.cross, U[:3], V[:3])
    check(np.cross, A, A, fails=True)


def test_triangles_and_traces():
    check(lambda a: (np.tril(a), np.triu(a, 1), np.tril(a, -9)), A, every_layout=True)
    cube = RNG.integers(-99, 99, (3, 4, 5), "i1")
    check(
        lambda a: (np.triu(a, -1), a.trace(), np.linalg.trace(a, offset=1)), cube, every_layout=True
    )
    check(lambda a: np.trace(a, -1, 2, 0, "f4"), cube)
    check(np.triu, V)
    check(np.trace, V, fails=True)


def test_a_diagonal_that_is_no_integer_is_rounded_as_numpy_rounds_it():
    for k in (-10.5, -2.5, -0.5, 0.5, 1.5, 2.0, np.float32(2.75), True, 2**62, -(2**62)):
        check(lambda a, k=k: (np.tril(a, k), np.triu(a, k)), A, every_layout=k == 1.5)
    assert np.tril(rw.ones((300, 300)), -10.5).sum() == 42195
    check(lambda a: np.tril(a, np.nan), A, fails=True)
