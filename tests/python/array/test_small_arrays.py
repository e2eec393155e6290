"""The paths in C of small arrays give NumPy's values, dtypes, warnings and errors."""

import itertools
import operator
import warnings

import numpy
import pytest

import rankwise as rw
import rankwise.numpy as np
from rankwise._core import SmallArray
from support import assert_same, random_array

DTYPES = ["?", "i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", ">f8", "c16"]
SCALARS = [0, 2, -1, 300, 2**31, 2**63, 2**70, True, 0.5, -0.0, 1e-50, 1e300, numpy.nan, 2j]
SCALARS += [numpy.int64(3), numpy.float32(0.1), numpy.float64(1e300), numpy.complex128(1j)]
OPERATORS = """
    add sub mul truediv floordiv mod lshift and_ or_ xor lt le eq ne gt ge
    iadd isub imul itruediv ifloordiv imod irshift iand
"""


def outcome(action, *args):
    """The result, or the type of what was raised, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = action(*args)
        except Exception as error:
            result = type(error)
    return result, sorted(f"{each.category.__name__}: {each.message}" for each in caught)


def small(value):
    return value.view(SmallArray) if type(value) is numpy.ndarray else value


def assert_alike(ours, theirs, note, rtol=0):
    (result, warned), (expected, expected_warnings) = ours, theirs
    assert warned == expected_warnings, note
    if isinstance(expected, type):
        assert result is expected, note
        return
    assert type(result) is type(small(expected)), note
    if not isinstance(expected, numpy.ndarray | numpy.generic):
        assert result == expected, note
        return
    result = numpy.asarray(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape), note
    assert result.size < 2 or result.strides == expected.strides, note
    if expected.dtype.hasobject:
        assert result.tolist() == expected.tolist(), note
    elif result.tobytes() != expected.tobytes():
        # Complex products and transcendental functions are the library's, and differ in last bits.
        rtol = rtol or (1e-6 if expected.dtype.kind == "c" else 0)
        numpy.testing.assert_allclose(result, expected, rtol, err_msg=str(note))


def check(action, *operands, rtol=0):
    def copies():
        return [x.copy() if type(x) is numpy.ndarray else x for x in operands]

    ours = outcome(action, *map(small, copies()))
    assert_alike(ours, outcome(action, *copies()), (action, operands), rtol)


def sample(dtype):
    return numpy.array([0, 1, 2, 3, 100]).astype(dtype)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_on_each_pair_of_dtypes(name):
    for one, other in itertools.product(DTYPES, repeat=2):
        check(getattr(operator, name), sample(one), sample(other)[::-1])


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_with_scalars(name):
    for dtype, scalar in itertools.product(DTYPES[:-1], SCALARS):
        if not isinstance(scalar, complex) or name in ("add", "isub", "eq"):
            check(getattr(operator, name), sample(dtype), scalar)
            check(getattr(operator, name), scalar, sample(dtype))


@pytest.mark.parametrize("action", [operator.neg, operator.abs, operator.invert, numpy.sqrt])
def test_unary_operators(action):
    for dtype in DTYPES:
        check(action, sample(dtype))


@pytest.mark.parametrize("exponent", [2, -1, 0, 3, 0.5, 2.0, numpy.int64(2)], ids=repr)
def test_powers(exponent):
    for dtype in ("i1", "i8", "f4", "f8"):
        check(operator.pow, sample(dtype), exponent, rtol=1e-6)
        check(operator.ipow, sample(dtype), exponent, rtol=1e-6)


VIEWS = [
    lambda m: m,
    lambda m: m.T,
    lambda m: m[::-1, ::-1],
    lambda m: m[3],
    lambda m: m[:, 3],
    lambda m: m[:, 3:4],
    lambda m: m[:1, :1],
    lambda m: m[1:, 1:],
    lambda m: m[:-1, :-1],
    lambda m: m[:0, :1],
    lambda m: m[2, 2, ...],
    lambda m: m[None, :, :],
    lambda m: numpy.broadcast_to(m[0], m.shape, subok=True),
]


@pytest.mark.parametrize("side", [5, 40])
def test_views_that_broadcast_and_overlap(side):
    m = random_array(numpy.random.default_rng(0), (side, side))
    for one, other in itertools.product(VIEWS, repeat=2):

        def update(m, one=one, other=other):
            operator.isub(one(m), other(m))
            return m

        def with_out(m, one=one, other=other):
            np.add(one(m), 1.0, out=other(m))
            return m

        check(lambda m, one=one, other=other: one(m) - other(m), m)
        check(update, m)
        check(with_out, m)


def test_errstate_is_obeyed():
    a = np.zeros(3)
    with numpy.errstate(all="raise"), pytest.raises(FloatingPointError, match="divide by zero"):
        1 / a
    with numpy.errstate(all="ignore"):
        assert outcome(operator.truediv, a, a)[1] == []


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i8"])
def test_elements(dtype):
    m = numpy.arange(6).reshape(2, 3).astype(dtype)
    keys = [(1, 2), (-2, -3), (2, 0), (0, -4), (2**70, 0), (True, 0), (numpy.int64(1), 0), 1, (1,)]
    for key in keys:
        check(operator.getitem, m, key)
        for value in (2.5, numpy.float64(numpy.nan), 7, 1j, "x"):
            check(lambda m, key=key, value=value: (operator.setitem(m, key, value), m)[1], m)


def test_a_read_only_array_takes_no_write():
    a = np.ones(3)
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        a[0] = 2.0
    with pytest.raises(ValueError, match="read-only"):
        a += 1.0


CALLS = """
    np.zeros(3); np.zeros((2, 3), int); np.zeros([2, 0], dtype="f4"); np.zeros(()); np.zeros(-1)
    np.zeros((-1, -1)); np.zeros(2.0); np.zeros(3, "nonsense"); np.zeros(3, "U2"); np.zeros(2**70)
    np.zeros((2, 3), order="F"); np.ones(3, bool); np.ones((2, 2), complex); np.ones(3, ">f8")
    np.full(3, 1.5); np.full((2, 2), 1); np.full(-1, 1.5); np.zeros(3, dtype=None)
    np.arange(5); np.arange(1, 2, 0.25); np.arange(5, 0); np.arange(0, 5, 0)
    np.arange(3, dtype="f4"); np.arange(np.nan); np.arange(2**70, 2**70 + 2)
    np.arange(250, 260, dtype="u1")
    np.array([1, 2.0]); np.array([[1], [2, 3]]); np.array([300], "u1"); np.array(1.5); np.array([])
    np.array(m.T); np.array([a, a]); np.array(a, int); np.array([1j], float); np.array(["a", "bc"])
    np.asarray(a) is a; np.asarray(a, "f4"); np.asarray((1, 2)); np.array(a) is a
    np.empty_like(m.T).strides; np.empty_like(a, int).dtype == int; np.empty(3, "f4").nbytes
    np.zeros_like(m.T); np.zeros_like(a, int); np.ones_like(m); np.linspace(0, 1, 5)
    np.dot(a, a); np.dot(m, a); m.dot(m); np.dot(a, m[:2]); np.dot(a, 2); np.dot(a > 1, a > 0)
    a @ a; m @ a; m.T @ m; a @ m[:2]; np.where(a > 1, a, 0); np.where(a, 1, 2.5); np.where(a > 1)
    np.where(a > 1, a.astype("f4"), 0.1); np.where(a > 1, m[:2, :2], a)
    a.sum(); m.sum(axis=0); m.sum(2); m.mean(1, keepdims=True); a[:0].max(); a[:0].mean()
    np.sum(a); np.sum(m, axis=1); np.argmax(m, 0); m.cumsum(); np.concatenate([a, a]); a[[2, 0]]
    a[a > 1]; a[[3]]; np.linalg.norm(m, axis=0); np.maximum(a, 2); m.sum(0, out=a) is a
"""


@pytest.mark.parametrize(
    "call", [call.strip() for line in CALLS.strip().splitlines() for call in line.split(";")]
)
def test_functions(call):
    def run(module):
        a, m = module.arange(3.0), module.arange(9.0).reshape(3, 3)
        return eval(call, {"np": module, "a": a, "m": m})

    ours, theirs = outcome(run, np), outcome(run, numpy)
    if isinstance(theirs[0], tuple):
        assert_same(ours[0], theirs[0])
    else:
        assert_alike(ours, theirs, call)


@pytest.mark.parametrize(
    "call",
    [
        "x.sum(axis=0)",
        "np.linalg.norm(x, axis=0)",
        "np.add.reduce(x)",
        "x.argmax(0)",
        "x[:, 0] @ x",
    ],
)
def test_replicated_results_are_small_arrays(call):
    x = np.ones((30_000, 3))
    result = eval(call, {"np": np, "x": x})
    assert type(result) is SmallArray
    assert result[np.zeros(70_000, int)].shape == (70_000,)


LIBRARY = """
import numpy
def table(a):
    return [a[:, None] * a, numpy.add.outer(a, a), a[:, None] @ a[None], numpy.tile(a, 300),
            a[numpy.zeros(70_000, int)], a.repeat(300), numpy.hypot(a[:, None], a)]
def totals(x):
    return x.sum(axis=0)
"""


def test_an_installed_library_splits_nothing_and_gets_plain_totals():
    library = {"__name__": "library", "__file__": "/any/site-packages/library.py"}
    exec(LIBRARY, library)
    a = np.arange(300.0)
    assert isinstance(a[:, None] * a, rw.Array)
    assert not any(isinstance(result, rw.Array) for result in library["table"](a))
    assert type(library["totals"](np.ones((30_000, 3)))) is numpy.ndarray
