"""The order of axes in memory is NumPy's, since it decides which reshapes are views."""

import copy

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise import _core
from rankwise.numpy import _small
from support import assert_same, distribute

A = np.random.default_rng(0).random((4, 5, 6))
CALLS = {
    "copy": lambda np, a: a.copy(),
    "copy in an order": lambda np, a: [a.copy(order) for order in "CFAK"],
    "the copy module": lambda np, a: [copy.copy(a), copy.deepcopy(a), np.copy(a)],
    "astype": lambda np, a: [a.astype("f4", order) for order in "CFAK"],
    "like": lambda np, a: [np.zeros_like(a, order=order) for order in "CFAK"],
    "array": lambda np, a: [np.array(a), np.array(a, order="F"), np.asarray(a, order="C")],
    "contiguous": lambda np, a: [np.ascontiguousarray(a), np.asfortranarray(a)],
    "sort": lambda np, a: [f(a, k) for f in (np.sort, np.argsort) for k in range(3)],
}


def assert_laid_out_alike(actual, expected):
    for x, a in zip(actual, expected) if isinstance(expected, list) else [(actual, expected)]:
        assert _core.whole_strides(x) == a.strides
        assert_same(x, a)


@pytest.mark.parametrize("name", CALLS)
def test_a_copy_has_numpys_strides(name):
    x = distribute(A, split=1, descending=True).copy()
    for view in (lambda a: a, lambda a: a.T, lambda a: a.transpose(1, 2, 0)[::2]):
        assert_laid_out_alike(CALLS[name](rnp, view(x)), CALLS[name](np, view(A)))


def test_new_arrays_can_be_in_fortran_order(monkeypatch):
    monkeypatch.setattr(_small, "SPLIT_FROM", 10)
    for make in (
        lambda np: np.zeros((4, 5), order="F"),
        lambda np: np.full((4, 5), 2, order="F"),
        lambda np: np.eye(4, 5, order="F"),
        lambda np: np.array(A.T),
    ):
        assert_laid_out_alike(make(rnp), make(np))
        assert_same(make(rnp).ravel("K"), make(np).ravel("K"))


def test_a_write_through_the_ravel_of_a_copy_arrives():
    x = rw.zeros((3, 8), split=1).T.copy()
    x.ravel()[4] = 1
    assert x[1, 1] == 1
    assert x.local.flags.c_contiguous


def test_a_copy_keeps_the_blocks_and_the_split_axis():
    for shape in ((1, 1, 3, 2), (3, 9, 2)):
        x = distribute(np.zeros(shape[::-1]), np.random.default_rng(1), split=-2).T
        y = x.copy()
        assert (y.split, y.counts, y.offsets) == (1, x.counts, x.offsets)


def test_a_contiguous_array_is_a_copy_only_where_numpys_is():
    x = rw.zeros(8)
    rnp.ascontiguousarray(x[::2])[0] = 1
    rnp.ascontiguousarray(x[2:])[0] = 2
    assert_same(x[:3], np.array([0.0, 0, 2]))
    with pytest.raises(ValueError, match="avoid copy"):
        rnp.asarray(x[::2], order="C", copy=False)
