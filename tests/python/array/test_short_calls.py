"""Elements and short vectors of split arrays, which have paths of their own on one rank."""

import operator

import numpy as np
import pytest

import rankwise as rw
from support import (
    NUMBERS,
    assert_close,
    assert_same,
    counted,
    distribute,
    layouts,
    outcome,
    random_array,
)

ARITHMETIC = [
    (operator.add, operator.iadd, np.add),
    (operator.sub, operator.isub, np.subtract),
    (operator.mul, operator.imul, np.multiply),
    (operator.truediv, operator.itruediv, np.divide),
]
VALUES = [3, -1, 300, 2**63, 2**70, True, 2.5, 1e300, np.nan, 1 + 2j]
VALUES += [np.float32(0.1), np.float64(-7.5), np.int8(-3), np.complex64(2j), np.bool_(True)]


@pytest.mark.parametrize("dtype", [*NUMBERS, ">f8", "longdouble"], ids=str)
def test_elements_are_numpys_scalars(dtype):
    a = random_array(np.random.default_rng(0), (4, 3), dtype)
    for x in layouts(a):
        for key in [(0, 0), (-1, 1), (np.int64(2), np.int64(-3)), (np.uint8(3), 2)]:
            assert type(x[key]) is type(a[key])
            assert x[key] == a[key]


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_an_assigned_number_is_converted_as_in_numpy(dtype):
    a = np.zeros((4, 3), dtype)
    x = distribute(a, np.random.default_rng(1))
    for value in VALUES:
        expected = outcome(operator.setitem, a, (-1, 1), value)
        assert outcome(operator.setitem, x, (-1, 1), value) == expected, value
        assert_same(x, a, value)


@pytest.mark.parametrize("key", [(4, 0), (0, -4), (2**70, 0), (0, 0, 0), (0.0, 0)], ids=str)
def test_a_bad_element_is_refused(key):
    x = rw.zeros((4, 3))
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1.0
    assert not x.any()


def test_a_read_only_array_takes_no_write():
    x = np.broadcast_to(rw.ones(5), (5,))
    for key in (1, slice(1, 3)):
        with pytest.raises(ValueError, match="read-only"):
            x[key] = 2.0
    with pytest.raises(ValueError, match="read-only"):
        x += 1.0
    assert x.sum() == 5


@pytest.mark.parametrize("key", [np.s_[1:4, 1:3], np.s_[::-2, ::3], np.s_[:0], np.s_[:, None, 2]])
def test_a_block_is_set_to_a_number(key):
    for x in layouts(a := np.arange(20.0).reshape(5, 4)):
        earlier, expected = x * 2, a.copy()
        x[key] = expected[key] = -1.5
        assert_same(x, expected)
        assert_same(earlier, a * 2)


def test_setting_an_element_sends_nothing():
    x = rw.zeros((5, 5))
    assert counted("agreements", lambda: operator.setitem(x, (3, 3), 1.0)) == 0
    assert x[3, 3] == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda x: operator.setitem(x, 3, 9.0),
        lambda x: operator.setitem(x, slice(3, 9), 9.0),
        lambda x: operator.imul(x[3:9], 2.0),
    ],
)
def test_pending_work_keeps_the_values_from_before_a_short_write(write):
    a = np.arange(30_000.0)
    x = distribute(a)
    later, expected = x * 2 + 1, a * 2 + 1
    write(x)
    write(a)
    assert later[4] == expected[4]
    assert_same(later, expected)
    assert_same(x, a)


def test_a_view_of_an_element_follows_short_writes():
    x = rw.zeros(6)
    view = x[2, ...]
    x[2] = 1.0
    assert np.asarray(view) == 1
    x[1:4] = 2.0
    assert np.asarray(view) == 2
    x[1:4] *= 2.0
    assert np.asarray(view) == 4


def test_a_short_read_runs_the_pending_work():
    x = rw.arange(30_000.0)
    assert (x + 1)[7] == 8
    assert_same((x + 1)[7:9] * 2.0, np.array([16.0, 18.0]))


@pytest.mark.parametrize("length", [0, 1, 7, 100])
@pytest.mark.parametrize(("new", "in_place", "ufunc"), ARITHMETIC)
def test_arithmetic_on_rows_and_columns_is_numpys(length, new, in_place, ufunc):
    a = np.random.default_rng(2).random((101, 101)) + 1
    x, v = distribute(a), a[0, :length].copy()
    row, column = (3, slice(length)), (slice(length, 0, -1), 5)
    others = [v, v[::-1], v.astype("f4"), v.astype(">f8"), a[0, :1].copy(), 2, 0.3, np.float64(3)]
    for ours, theirs in [(x[column], a[column]), *zip(others, others)]:
        assert_same(new(x[row], ours), new(a[row], theirs))
        assert_same(new(ours, x[row]), new(theirs, a[row]))
        assert_same(ufunc(x[row], ours), ufunc(a[row], theirs))
        x[row] = in_place(x[row], ours)
        a[row] = in_place(a[row], theirs)
        assert_same(x, a)


def test_short_writes_may_overlap_what_they_read():
    a = np.arange(20.0)
    x = distribute(a)
    for y in (a, x):
        y[1:] = y[:-1]
        y[:] = y[::-1]
        y[2:] += y[:-2]
        y[:-3] *= y[3:]
    assert_same(x, a)


def test_short_operands_must_broadcast():
    x = rw.ones(6)
    for action in (operator.add, operator.iadd, operator.matmul, np.dot):
        with pytest.raises(ValueError, match=r"broadcast|mismatch|aligned"):
            action(x[:3], x[:4])
    with pytest.raises(ValueError, match="broadcast"):
        x[:3] = x[:4]
    with pytest.raises(ValueError, match="cannot take"):
        x[:1] += x[:4]
    assert x.sum() == 6


@pytest.mark.parametrize(
    ("action", "value", "other"),
    [
        (operator.truediv, 1.0, 0.0),
        (operator.itruediv, 0.0, 0.0),
        (operator.imul, 1e300, 1e300),
        (operator.mul, 1e-300, 1e-300),
        (operator.sub, np.inf, np.inf),
    ],
)
def test_short_arithmetic_obeys_errstate(action, value, other):
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        action(rw.full(8, value), other)
    with np.errstate(all="ignore"):
        assert_same(action(rw.full(8, value), other), action(np.full(8, value), other))


@pytest.mark.parametrize("length", [0, 1, 2, 7, 33, 1000, 4095, 4096])
def test_a_short_product_has_the_bits_of_the_tree(length):
    a, b = np.random.default_rng(3).standard_normal((2, length))
    x, y = distribute(a), distribute(b)
    expected = (x * y).sum()
    assert_close(expected, a @ b, atol=1e-12)
    for result in (x @ y, x @ b, a @ y, np.dot(x, y), np.matmul(x, y, dtype=float)):
        assert_same(result, expected)


def test_a_short_product_that_overflows_midway_is_finite():
    assert rw.asarray([0, -1e308, 1e308, 1e308]) @ np.ones(4) == 1e308


def test_elimination_by_rows_gives_numpys_bits():
    a = np.random.default_rng(4).random((7, 7)) + 7 * np.eye(7)

    def eliminated(m):
        for k in range(7):
            for i in range(k + 1, 7):
                m[i, k] /= m[k, k]
                m[i, k + 1 :] -= m[i, k] * m[k, k + 1 :]
        return m

    for x in layouts(a):
        assert_same(eliminated(x), eliminated(a.copy()))


@pytest.mark.parametrize("dtype", [*NUMBERS, ">f8", "m8[s]"], ids=str)
def test_the_extremes_of_a_short_vector_are_found(dtype):
    a = np.array([3, 0, 7, 1, 7, 0, 2]).astype(dtype)
    if a.dtype.kind == "f":
        a[3] = np.nan
    x = rw.asarray(a)
    for key in (np.s_[:], np.s_[::-2], np.s_[4:5]):
        for name in ("argmax", "argmin"):
            assert repr(getattr(x[key], name)()) == repr(getattr(a[key], name)())
    with pytest.raises(ValueError, match="empty sequence"):
        x[:0].argmax()
