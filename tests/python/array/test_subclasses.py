"""Operators that meet a subclass of ndarray, or a type with `__array_priority__`."""

import operator

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise._ufunc import operators
from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

A = np.array([[1, 2], [3, 5]])
NAMES = [*operators.ARITHMETIC, *operators.COMPARISONS]
OPERATORS = [operators.function_of(name) for name in NAMES]
MAKERS = pytest.mark.parametrize("make", [rw.asarray, rnp.array])


def answering(base, only=object, **attributes):
    """A type whose operators give their own name, to operands of the type `only`."""
    for name in (*NAMES, *(f"r{name}" for name in operators.ARITHMETIC)):
        attributes[f"__{name}__"] = lambda self, other, name=name: (
            name if isinstance(other, only) else NotImplemented
        )
    kind = type("Answering", (base,), attributes)
    return A.view(kind) if base is np.ndarray else kind()


@MAKERS
def test_the_other_operand_answers_where_it_would_for_numpy(make):
    for other in (
        answering(np.ndarray),
        answering(np.ndarray, np.ndarray),
        answering(np.ndarray, __array_ufunc__=lambda *_: "hook"),
        answering(object, __array_priority__=1),
        answering(object, np.ndarray, __array_priority__=1),
        answering(object, __array_ufunc__=None),
    ):
        for function in OPERATORS:
            assert function(make(A), other) == function(A, other)
            assert function(other, make(A)) == function(other, A)


@MAKERS
def test_priority_counts_in_place_but_only_above_zero(make):
    for function in (operator.iadd, operator.ipow, operator.imatmul):
        other = answering(object, __array_priority__=1)
        assert function(make(A), other) == function(A.copy(), other)
    low = answering(object, __array_priority__=0, __array__=lambda *_, **__: A)
    assert_same(make(A) * low, A * A)


def test_an_array_of_another_library_that_declines_is_read_as_usual():
    lending = {"__dlpack__": lambda _, **request: A.__dlpack__(**request)}
    other = answering(object, str, __array_priority__=100, **lending)
    x = y = rw.asarray(A)
    y += other
    assert y is x
    assert isinstance(x * other, rw.Array)
    assert_same(other * x, 2 * A * A)


@MAKERS
def test_a_matrix_multiplies_as_a_matrix(make):
    m = np.matrix([[1, 2], [3, 4]])
    for compute in (
        *(lambda a: a * m, lambda a: m * a, lambda a: (a + m) * a, lambda a: (m - a) ** 2),
        *(
            lambda a: np.maximum(a, m) * a,
            lambda a: a.dot(m) * a,
            lambda a: operator.imul(m.copy(), a),
        ),
    ):
        assert type(compute(make(A))) is np.matrix
        assert_same(compute(make(A)), compute(A))
    assert_same(operator.imul(make(A), m), A * np.asarray(m))
    assert_same(rnp.eye(300) * np.matrix(np.tri(300)), np.tri(300))


@MAKERS
def test_a_mask_is_kept(make):
    masked = np.ma.array([[0, 1], [2, 3]], mask=[[0, 1], [0, 0]])
    for function in (operator.add, operator.truediv, operator.lt, operator.eq):
        assert function(make(A), masked).tolist() == function(A, masked).tolist()


def test_a_subclass_with_numpys_operators_leaves_the_result_split():
    other = A.view(type("Labelled", (np.ndarray,), {}))
    for result in (rw.asarray(A) * other, other * rw.asarray(A), rw.asarray(A) * rnp.array(A)):
        assert isinstance(result, rw.Array)
        assert_same(result, A * A)


def test_a_large_array_is_not_gathered_for_a_small_subclass(gather_limit):
    gather_limit(64)
    with pytest.raises(TypeError, match="matrix.*RW_GATHER_LIMIT"):
        rw.empty((5, 2)) * np.matrix(A)


@pytest.mark.parametrize("module", [np, rnp], ids=["numpy", "ours"])
def test_a_function_treats_a_mask_as_numpys_does(module):
    a = np.arange(1.0, 7)
    masked = np.ma.array(a[::-1] * 10, mask=[0, 1, 0, 0, 1, 0])
    for compute in (
        lambda module, x: module.average(x, weights=masked),
        lambda module, x: module.polyval(masked, x),
        lambda module, x: module.cov(x, masked),
        lambda module, x: module.append(x, masked),
        lambda module, x: module.clip(x, masked, None),
    ):
        actual, expected = compute(module, rw.asarray(a)), compute(np, a)
        assert_same(np.ma.filled(actual, -1), np.ma.filled(expected, -1))
