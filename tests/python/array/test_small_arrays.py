"""The paths in C of small arrays give NumPy's values, dtypes, warnings and errors."""

import gc
import itertools
import operator
import sys

import numpy
import pytest

import rankwise as rw
import rankwise.numpy as np
from rankwise._core import SmallArray
from support import assert_same, outcome, random_array

DTYPES = ["?", "i1", "u1", "i4", "i8", "u8", "f2", "f4", "f8", ">f8", "c16"]
SCALARS = [0, 2, -1, 300, 2**31, 2**63, 2**70, True, 0.5, -0.0, 1e-50, 1e300, numpy.nan, 2j]
SCALARS += [numpy.int64(3), numpy.float32(0.1), numpy.float64(1e300), numpy.complex128(1j)]
OPERATORS = """
    add sub mul truediv floordiv mod lshift and_ or_ xor lt le eq ne gt ge
    iadd isub imul itruediv ifloordiv imod irshift iand
"""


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
    np.full(2, True); np.full(2, 2**63); np.full(2, 2**70); np.outer(a, a[:2]); np.outer(m, a)
    np.add.outer(a, a[::-1]); np.less.outer(a, a[:0]); np.outer(a > 0, a > 1); np.sqrt.outer(a, a)
    a + [1, 2, 3]; (1, 2.5, 3) * a; a - [1, 2]; a == [0, 1, 1]; a.astype("f4") + [1]; a + [2**70]
    np.add(a, 1, out=a) is a; np.add(a, 1, out=(a,)) is a; np.add(a, 1, out=None)
    np.add(m, 1, out=a)
    np.ascontiguousarray(m) is m; np.ascontiguousarray(m.T); np.ascontiguousarray(a[0, ...])
    np.asanyarray(a) is a; np.asanyarray([1, 2]); m[np.int64(1), ...]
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
        "np.mean(x, axis=0)",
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


DRAWS = """
    random(); random(3); random(size=(2, 3)); random(()); random(-1); random(2.0); random(None)
    normal(); normal(1, 2.0); normal(1, 2, 3); normal(scale=2, size=np.int64(4)); normal(0, -1, 3)
    normal([0, 1], 1); normal(0, 1, 3, 4); normal(width=1); poisson(3.0, (2, 0)); gamma(size=2)
    rand(); rand(2, 3); randn(2); randn(2.0); randint(5); randint(2, 5, 3); integers(5, size=3)
"""


@pytest.mark.parametrize("maker", ["random", "random.RandomState(1)", "random.default_rng(1)"])
def test_small_draws(maker):
    calls = [call.strip() for line in DRAWS.strip().splitlines() for call in line.split(";")]

    def run(module):
        module.random.seed(1)
        names = {"np": module, "stream": eval(maker, {"random": module.random})}
        return [outcome(eval, f"stream.{call}", names) for call in calls * 2]

    for call, ours, theirs in zip(calls * 2, run(np), run(numpy)):
        assert_alike(ours, theirs, call)


def test_a_large_draw_after_small_ones_is_split():
    rng = np.random.default_rng(0)
    kinds = [type(rng.random(size)) for size in (3, 3, 70_000, (300, 300))]
    assert kinds == [SmallArray, SmallArray, rw.Array, rw.Array]


def test_a_result_from_a_ranks_own_block_stays_plain():
    own = numpy.ones(70_000 + rw.world.rank)
    assert type(rw.multiply(own, 2) + 1) is numpy.ndarray


def test_the_librarys_ufuncs_keep_their_tree_for_small_arrays():
    m = random_array(numpy.random.default_rng(0), (200, 30))
    assert_same(rw.add.reduce(small(m)), rw.add.reduce(m))
    assert_same(rw.add.accumulate(small(m)), rw.add.accumulate(m))
    assert_same(rw.matvec(small(m), m[0]), rw.matvec(m, m[0]))


def test_a_short_split_operand_reaches_a_small_array():
    x, a, m = np.arange(70_000.0), np.ones(4), np.zeros((2, 4), "f4")
    a += x[:4]
    a[2:] = x[9:7:-1]
    m[1] = x[:4]
    m[0, :2] = x[5:6]
    assert_same(a, numpy.array([1.0, 2, 9, 8]))
    assert_same(m, numpy.array([[5, 5, 0, 0], [0, 1, 2, 3]], "f4"))
    assert_same(np.subtract(a, x[:4]), numpy.array([1.0, 1, 7, 5]))
    with pytest.raises(ValueError, match="broadcast"):
        a[:2] = x[:3]
    a.flags.writeable = False
    for write in (lambda: operator.setitem(a, ..., x[:4]), lambda: operator.iadd(a, x[:4])):
        with pytest.raises(ValueError, match="read-only"):
            write()


@pytest.mark.parametrize("dtype", ["i8", "i4", "u4", "i2", ">i8"])
def test_short_indices_give_split_arrays(dtype):
    a, index = numpy.arange(9.0) * 2, numpy.array([8, 0, 3, 3], dtype)
    x, split = rw.asarray(a), rw.asarray(index)
    for result in (small(a)[split], x[split], x[index], x[small(index)]):
        assert type(result) is rw.Array
        assert_same(result, a[index])
    assert_same(small(a)[rw.asarray([-1, -9])], a[[-1, -9]])
    for source, wrong in itertools.product((x, small(a)), (9, -10)):
        with pytest.raises(IndexError):
            source[rw.asarray([0, wrong])]


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c8", "c16", ">f8"])
def test_a_short_copy_has_its_own_memory(dtype):
    a = numpy.arange(12).astype(dtype)
    x = rw.asarray(a)
    copies = x[::-2].copy(), np.array(x[::-2]), np.copy(x[::-2])
    x[:6] = x[6:]
    assert np.asarray(x) is x
    assert_same(x, numpy.tile(a[6:], 2).astype(dtype))
    for copy in copies:
        assert type(copy) is rw.Array
        assert_same(copy, a[::-2])


@pytest.mark.parametrize("values", [[2, 7, 7, 0, 0], [1.0, numpy.nan, 3, numpy.nan], [False, True]])
def test_the_place_of_a_short_vectors_extreme(values):
    a, x = numpy.array(values), rw.asarray(values)
    assert_same((x.argmax(), np.argmin(x[::-1])), (a.argmax(), a[::-1].argmin()))
    with pytest.raises(ValueError, match="empty"):
        x[:0].argmax()


def test_the_paths_in_c_keep_no_references():
    x, a, index, rng = np.ones(70_000), np.ones(3), np.arange(3), np.random.default_rng(0)
    row, number, pair = x[:3], numpy.float64(2), (1.0, 2.0, 3.0)
    whole = np.arange(70_000)[:3]
    # Not float64's dtype, to which NumPy's own `empty` loses a reference.
    held = [x, a, index, row, whole, number, pair, index.dtype, SmallArray, rng]

    def calls():
        a + pair, a * number, np.add(a, a, out=a), np.outer(a, a), np.full(3, 1), np.asarray(x)
        row * a, row @ a, x[index], row.copy(), whole.argmax(), np.add(row, a), rng.random(3)
        a[:], x[:3], x[0] = row, a, number
        operator.iadd(a, row)

    def counts(repeats):
        for _ in range(repeats):
            calls()
        gc.collect()
        return [sys.getrefcount(each) for each in held]

    assert counts(2) == counts(5)


LIBRARY = """
import numpy
def table(a):
    return [a[:, None] * a, numpy.add.outer(a, a), a[:, None] @ a[None], numpy.tile(a, 300),
            a[numpy.zeros(70_000, int)], a.repeat(300), numpy.hypot(a[:, None], a)]
def draws(rng):
    return [rng.random(3) for _ in range(2)]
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
    assert {type(each) for each in library["draws"](np.random.default_rng(0))} == {numpy.ndarray}
