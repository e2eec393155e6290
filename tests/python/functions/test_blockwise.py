"""Stacks of matrices, least squares and einsum."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import rankwise as rw
from parity import check
from rankwise._functions import tall
from support import assert_same, layouts

RNG = np.random.default_rng(0)
CUBE = RNG.standard_normal((5, 4, 6))
STACK = RNG.standard_normal((5, 3, 3))
STACK = STACK @ STACK.mT + np.eye(3)
CLOSE = {"ulps": 256, "atol": 1e-12}


def test_what_needs_the_whole_array_at_once_is_refused_past_the_limit(gather_limit):
    gather_limit(0)
    x = rw.asarray(STACK[0])
    for attempt in (np.linalg.inv, lambda a: np.linalg.solve(a, a)):
        with pytest.raises(TypeError, match="numpy.*single.*RW_GATHER_LIMIT"):
            attempt(x)


def test_apply_along_axis_takes_its_dtype_from_the_first_row():
    check(lambda a: np.apply_along_axis(np.sort, 1, a), CUBE, every_layout=True)
    check(lambda a: np.apply_along_axis(lambda v, k: v[k], 0, a, 2), CUBE)
    check(lambda a: np.apply_along_axis(np.diag, 0, a), CUBE)
    check(lambda a: np.apply_along_axis(lambda v: v[0] / 2 if v[0] else 0, 1, a), np.eye(4)[::-1])
    check(
        lambda a: np.apply_along_axis(lambda v: 1 // int(v[0]), 1, a),
        1 - np.eye(4)[::-1],
        fails=True,
    )


def test_stacks_of_matrices():
    for name in ("cholesky", "det", "eigh", "eigvalsh", "inv", "pinv", "qr", "slogdet", "svd"):
        check(getattr(np.linalg, name), STACK, **CLOSE)
    check(lambda a: np.linalg.matrix_power(a, 2), STACK, every_layout=True, **CLOSE)
    check(np.linalg.solve, STACK, CUBE[:, :3], **CLOSE)
    check(np.linalg.solve, STACK, CUBE[0, 0, :3], **CLOSE)
    check(lambda b: np.linalg.solve(STACK[0], b), CUBE[:, :3], **CLOSE)
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        np.linalg.inv(rw.asarray(STACK * np.arange(5)[:, None, None]))


def test_lapack_gives_the_bits_of_one_thread():
    a = RNG.standard_normal((2, 150, 150))
    with threadpool_limits(1, "blas"):
        expected = np.linalg.inv(a), np.linalg.lstsq(rw.asarray(a[0]), a[1])[0]
    with threadpool_limits(2, "blas"):
        x = rw.asarray(a)
        assert_same((np.linalg.inv(x), np.linalg.lstsq(x[0], a[1])[0]), expected)


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(tall, "_RUN_ELEMENTS", 1)


def test_least_squares(short_runs):
    a, b = RNG.standard_normal((90, 3)), RNG.standard_normal((90, 2))
    check(np.linalg.lstsq, a, b, **CLOSE)
    check(np.linalg.lstsq, a.astype("f4"), b[:, 0].astype("f4"), **CLOSE)
    check(np.linalg.lstsq, a[:, [0, 1, 0]], b[:, 0] * 1j, **CLOSE)
    check(np.linalg.lstsq, a[:2], b[:2], **CLOSE)
    check(np.linalg.lstsq, a, b[1:], fails=True)
    first, *others = (np.linalg.lstsq(x, b) for x in layouts(a))
    for other in others:
        assert_same(other, first)


def test_polyfit(short_runs):
    x, y = np.linspace(-1, 2, 50), RNG.standard_normal((50, 2))
    check(lambda u, v: (np.polyfit(u, v, 2), np.polyfit(u, v[:, 0], 3, full=True)), x, y, **CLOSE)
    check(lambda v, w: np.polyfit(x, v, 1, w=w, cov=True), y, x + 2, **CLOSE)
    check(lambda u: np.polyfit(u, y[:, 0], 1, cov="unscaled"), np.arange(50), **CLOSE)
    check(lambda u: np.polyfit(u, [1, 2, 3], 2), np.ones(3), **CLOSE)
    check(lambda u: np.polyfit(u, y[1:], 1), x, fails=True)


SUBSCRIPTS = """
    ij->ji ii ii->i ij-> iij ij,ij->i ij,jk i,i i,j ij,j bij,bjk->bik ijk,jkl->li ...j,...j
    ...ij,jk->...ik ij,jk,kl ij,ik,i->jk iB,Aj ij,kl->
"""


@pytest.mark.parametrize("text", SUBSCRIPTS.split())
def test_einsum(text):
    lengths = {"i": 4, "j": 3, "k": 2, "l": 5, "b": 2, "A": 2, "B": 3, ".": 2}
    parts = text.split("->")[0].replace("...", "..").split(",")
    arrays = [RNG.integers(-9, 9, [lengths[x] for x in part], "i1") for part in parts]
    check(lambda *operands: np.einsum(text, *operands), *arrays)


def test_einsum_takes_lists_out_and_broadcasts():
    a = CUBE[0]
    check(lambda x: np.einsum(x, [0, ...], a, [1, ...], [1, 0, ...]), a)
    check(lambda x, out: np.einsum("ij,,j->ij", x, 2, a[0], out=out) is out, a, a * 0)
    check(lambda x: np.einsum("ij,jk", x[:, :1], a), a, **CLOSE)
    for text in ("ij,jk", "ii,jk", "i,jk", "ij,ij->k"):
        check(lambda x, t=text: np.einsum(t, x, x), a, fails=True)


def test_einsum_reports_no_exception_as_in_numpy():
    huge = np.full((8, 3), 1e200)
    with np.errstate(all="raise"):
        for a in (huge, rw.asarray(huge)):
            assert np.isposinf(np.einsum("ij,ij->i", a, a)).all()
