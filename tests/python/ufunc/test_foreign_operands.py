"""Lists of split arrays, Python objects and masked arrays as operands."""

import datetime
import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_same, layouts

A = np.array([[1, 2, 7], [4, 0, 6]])
MASKED = np.ma.array(A + 1.0, mask=A > 5)


def at(ufunc, a, *args):
    ufunc.at(a, *args)
    return a


LISTS = [
    lambda a: a * [a[1], a[0]],
    lambda a: (a[1], [1, 2, 3]) - a,
    lambda a: a == [a[1], a[1]],
    lambda a: a @ [a[0], a[1], a[0]],
    lambda a: np.add(a, 1, out=a * 0, where=[a[0] > 1, a[1] > 1]),
    lambda a: np.multiply.outer(a[0], [a[0], a[1]]),
    lambda a: at(np.add, a.copy(), [1, 0], [a[0], a[1]]),
]
OBJECTS = [
    lambda a: np.logical_and.reduce([a > 1, a < 5]),
    lambda a: a.astype("M8[D]") > datetime.date(1970, 1, 5),
    lambda a: datetime.date(1970, 1, 5) <= a.astype("M8[D]"),
    lambda a: a.astype("m8[s]") > datetime.timedelta(seconds=3),
    lambda a: a * Fraction(1, 3),
    lambda a: Decimal("0.1") + a,
    lambda a: a < Fraction(7, 2),
    lambda a: a != A.T.astype(object).T,
    lambda a: a - [2**70, 1, 2],
    lambda a: np.add(a, 1, dtype=object),
    lambda a: np.add(a, 1, out=np.empty(a.shape, object)),
    lambda a: np.add(a, Fraction(2), out=a.copy(), casting="unsafe"),
    lambda a: (a << 60).sum(0, object),
    lambda a: a.cumsum(1, object),
    lambda a: np.add.reduceat(a, [0, 2], 1, object),
    lambda a: np.frompyfunc(divmod, 2, 2)(a, 3),
    lambda a: np.frompyfunc(max, 2, 1).reduce(a),
    lambda a: at(np.add, np.zeros((8, 8)), (a, a), 1),
    lambda a: at(np.add, np.zeros(8, object), a, Fraction(1, 2)),
    lambda a: a.mean(0, dtype=object),
    lambda a: a[0].dot(np.array([Fraction(1, 2), 1, 2])) == Fraction(33, 2) + a[:1, 0] - 1,
    lambda a: a.astype("U1") + np.array("x", np.dtypes.StringDType()),
]
MASKS = [
    lambda a: MASKED * a,
    lambda a: a / MASKED,
    lambda a: a > MASKED,
    lambda a: np.add(a, MASKED, dtype="f4"),
    lambda a: np.add(a, 1, out=MASKED.copy()),
    lambda a: operator.iadd(MASKED.copy(), a),
    lambda a: operator.itruediv(MASKED.copy(), a),
    lambda a: operator.imul(a * 1.0, MASKED),
    lambda a: np.ma.masked_invalid(np.where(a > 5, np.nan, a)).mean(),
    lambda a: np.ma.masked_where(a > 5, a),
    lambda a: np.ma.masked_greater(a, 5),
    lambda a: np.ma.masked_values(a, 4),
    lambda a: np.ma.array(a, mask=a > 1).sum(0),
    lambda a: np.ma.log(a),
    lambda a: np.ma.where(a > 2, a, MASKED),
    lambda a: MASKED[a > 1],
    lambda a: a + np.ma.masked,
    lambda a: np.outer(a, MASKED),
    lambda a: np.average(a, weights=MASKED),
    lambda a: np.where(a > 2, a, MASKED),
    lambda a: np.hstack([0, a[0], MASKED[0]]),
    lambda a: np.histogram(a, 2, weights=MASKED)[0],
    lambda a: a.clip(MASKED, 9),
]


def test_a_list_of_split_arrays_is_stacked_and_not_gathered(gather_limit):
    gather_limit(0)
    for x in layouts(A):
        for number, compute in enumerate(LISTS):
            assert_same(compute(x), compute(A), number)
        assert_same(rw.logical_and.reduce([x > 1, x < 5]), (A > 1) & (A < 5))
        assert_same(rw.add.accumulate([x, x]), np.array([A, 2 * A]))


def test_objects_go_to_numpy():
    for number, compute in enumerate(OBJECTS):
        assert_same(compute(rw.asarray(A, split=1)), compute(A), number)


def test_masks_are_kept():
    for number, compute in enumerate(MASKS):
        actual, expected = compute(rw.asarray(A, split=1)), compute(A)
        assert np.ma.isMA(actual) == np.ma.isMA(expected), number
        assert actual.tolist() == expected.tolist(), number


def test_a_masked_array_that_would_share_the_memory_takes_no_write():
    x = rw.asarray(A)
    shared = np.ma.array(x, mask=x > 1)
    with pytest.raises(ValueError, match="read-only"):
        shared[0, 0] = 9
    with pytest.raises(ValueError, match="read-only"):
        shared += 1
    with pytest.raises(ValueError, match="read-only"):
        np.ma.masked_where(x > 1, x, copy=False)[0, 0] = 9


def test_the_namespace_keeps_and_drops_masks_as_numpy_does():
    long = np.ma.masked_less(np.arange(300), 2)
    calls = [
        lambda n, a: n.outer(a, MASKED),
        lambda n, a: n.sum([a, MASKED], axis=0),
        lambda n, a: n.take(MASKED, a % 3),
        lambda n, a: n.vectorize(max)(a, MASKED),
        lambda n, a: n.broadcast_arrays(a, MASKED)[1],
        lambda n, a: n.meshgrid(long, long)[0],
        lambda n, a: n.linspace(long, 1, 300),
    ]
    for number, call in enumerate(calls):
        actual, expected = call(rnp, rw.asarray(A)), call(np, A)
        assert np.ma.isMA(actual) == np.ma.isMA(expected), number
        assert actual.tolist() == expected.tolist(), number


def test_assignment_takes_the_data_under_a_mask(gather_limit):
    gather_limit(0)
    for key, value in ((..., MASKED), ([1, 0], MASKED), (A > 3, MASKED[0]), ((0, 1), MASKED[0, 1])):
        x, a = rw.asarray(A), A.copy()
        x[key] = a[key] = value
        assert_same(x, a)
    x, a = rw.ones(3), np.ones(3)
    with pytest.warns(UserWarning, match="masked element to nan"):
        x[0] = a[0] = np.ma.masked
    x[1, ...] = a[1, ...] = np.ma.masked
    assert_same(x, a)


def test_a_small_table_of_objects_takes_split_indices():
    names, labels = rnp.array(["even", None]), rw.asarray(A % 2)
    for found in (names[labels], names.take(labels), rnp.take(names, labels)):
        assert found.tolist() == [[None, "even", None], ["even"] * 3]
    names[labels[1]] = 5
    assert names.tolist() == [5, None]


def test_past_the_limit_they_are_refused(gather_limit):
    gather_limit(A.nbytes - 1)
    for other in (Fraction(1), MASKED):
        with pytest.raises(TypeError, match="RW_GATHER_LIMIT"):
            rw.asarray(A) * other
