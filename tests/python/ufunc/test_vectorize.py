"""rw.vectorize and rw.guvectorize. Kernels are shared, since every rank compiles each loop."""

import gc
import math
import weakref

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, counted, distribute, fuses, layouts

RANK, LAST = rw.world.rank, rw.world.size - 1
AFFINE = np.dtype([("scale", "f8"), ("shift", "f8")])
LONG = 5000 * rw.world.size  # every block is large enough to be left pending


@rw.vectorize(["f4(f4, f4)", "f8(f8, f8)"])
def smooth(state, value):
    """Neither commutative nor associative."""
    return state * np.float32(0.75) + value


def smooth_reference(state, value):
    return state * np.float32(0.75) + value


@rw.vectorize(identity=(1.0, 0.0), algebra="associative")
def compose(first, then):
    return first.scale * then.scale, first.shift * then.scale + then.shift


@rw.vectorize(["i8(i8, i8)"], identity=0)
def checked_add(a, b):
    if b < 0:
        raise ValueError("negative term", b)
    return a + b


def left_fold(values):
    totals = values.copy()
    for i in range(1, len(values)):
        totals[i] = smooth_reference(totals[i - 1], values[i])
    return totals


def test_a_kernel_is_a_ufunc_with_numpys_arguments():
    assert isinstance(smooth, rw.Ufunc)
    assert (smooth.__name__, smooth.types, smooth.nin) == ("smooth", ["ff->f", "dd->d"], 2)
    assert smooth.__doc__ == "Neither commutative nor associative."
    rng = np.random.default_rng(0)
    a, b = rng.random((9, 200)), rng.random(200)
    for x in layouts(a):
        assert_same(smooth(x, b), smooth_reference(a, b))
        assert_same(smooth(2, x), smooth_reference(np.float64(2), a))
        assert_same(smooth(x[:, ::3], x[:, :1]), smooth_reference(a[:, ::3], a[:, :1]))
    x = rw.asarray(a)
    assert smooth(x, 1.0, x, where=x > 0.5) is x
    assert_same(x, np.where(a > 0.5, smooth_reference(a, 1.0), a))
    assert_same(smooth.outer(rw.asarray(b), b[:3]), smooth_reference(b[:, None], b[:3]))
    assert_same(smooth(4.0, 1.0), np.float64(4))


def test_a_frozen_table_coerces_to_its_best_loop_or_lists_its_loops():
    for codes, result in [("hh", "f4"), ("fl", "f8"), ("e?", "f4"), ("ii", "f8")]:
        x, y = (rw.ones(5, code) for code in codes)
        assert_same(smooth(x, y), np.full(5, 1.75, result))
        assert smooth.find_loop([x.dtype, y.dtype]) == {"f4": "ff->f", "f8": "dd->d"}[result]
    assert smooth(rw.ones(3, "f4"), 0.1).dtype == np.float32
    assert smooth.find_loop(["f4", float]) == "ff->f"
    assert smooth(rw.ones(3), 1, dtype="f4").dtype == np.float32
    assert smooth.find_loop(["c8", "f4"]) is None
    with pytest.raises(TypeError, match=r"complex128.*\(float32, float32 -> float32\), \(float64"):
        smooth(rw.ones(3, complex), 1)
    assert smooth.ntypes == 2


def test_a_sequential_operator_is_a_left_fold_at_any_rank_count():
    a = np.random.default_rng(1).standard_normal((150, 2))
    expected = left_fold(a)
    for x in layouts(a):
        assert_same(smooth.accumulate(x), expected)
        assert_same(smooth.reduce(x), expected[-1])
    for line in layouts(a[:, 0]):
        assert_same(smooth.accumulate(line), expected[:, 0])
        assert_same(smooth.reduce(line), expected[-1, 0])
    with pytest.raises(ValueError, match="not reorderable"):
        smooth.reduce(x, axis=None)


def test_reduceat_and_at_keep_the_order_of_a_sequential_operator():
    rng = np.random.default_rng(2)
    a, places = rng.standard_normal(60), rng.integers(0, 4, 60)
    x = distribute(a, rng)
    parts = [left_fold(part)[-1] for part in np.split(a, [7, 50])]
    assert_same(smooth.reduceat(x, [0, 7, 50]), np.array(parts))
    table = rw.ones(4)
    smooth.at(table, distribute(places, rng), x)
    assert_same(table, np.array([left_fold(np.r_[1, a[places == k]])[-1] for k in range(4)]))


def test_a_linear_recurrence_is_a_scan_with_the_same_bits_at_any_rank_count():
    rng = np.random.default_rng(3)
    steps = np.empty(5000, AFFINE)
    steps["scale"], steps["shift"] = rng.uniform(0.9, 1.05, 5000), rng.standard_normal(5000)
    state, expected = 0.0, []
    for scale, shift in steps.tolist():
        expected.append(state := state * scale + shift)
    alone = compose.accumulate(steps)
    np.testing.assert_allclose(alone["shift"], expected, rtol=1e-9)
    assert not np.array_equal(alone["shift"], expected), "it was regrouped"
    for x in layouts(steps):
        assert compose.accumulate(x).gather().tobytes() == alone.tobytes()
        assert compose.reduce(x).tobytes() == compose.reduce(steps).tobytes()
    assert compose.reduce(x)["shift"] == pytest.approx(state, rel=1e-9)
    assert compose.reduce(x[:0]).item() == compose.identity == (1.0, 0.0)


@fuses
def test_a_kernel_that_cannot_raise_fuses_and_may_die_before_its_result():
    @rw.vectorize
    def weighted(a, b, c, d, e):
        return a * b + c * d + e

    x = rw.asarray(a := np.linspace(0, 1, LONG))
    smooth(x, x), weighted(x, x, x, 2.0, x)  # the first calls agree on the loops
    before = rw.world.stats()
    y = smooth(weighted(x + 1, x, -x, 2.0, x * x), x) / 2
    del weighted
    gc.collect()
    assert rw.world.stats()["agreements"] == before["agreements"]
    assert rw.world.stats()["passes"] == before["passes"]
    assert counted("passes", lambda: y.local) == 1
    assert_same(y, smooth_reference((a + 1) * a + -a * 2.0 + a * a, a) / 2)


def test_an_exception_in_one_thread_of_one_rank_reaches_every_rank_and_loses_nothing():
    a = np.ones(40000, int)
    a[-5] = -(10**6)
    x, out = rw.asarray(a), rw.zeros(a.size, int)
    attempts = [
        lambda: checked_add(1, x, out=out),
        lambda: checked_add.reduce(x),
        lambda: checked_add.accumulate(x),
        lambda: checked_add.reduceat(x, [0, 5]),
        lambda: checked_add.at(out, rw.arange(a.size), x),
    ]
    for attempt in attempts:
        with pytest.raises(ValueError, match="negative term.*-\\d+"):
            attempt()
    assert not out.any()
    assert checked_add.reduce(x[:-5].reshape(-1, 5), axis=None) == a.size - 5


class OutOfRange(ValueError):
    def __init__(self, value, limit):
        super().__init__(f"{value} is past {limit}")


def test_a_kernel_keeps_no_context_open():
    ctx = rw.Context()
    assert smooth(rw.ones(3, ctx=ctx), 1).sum() == 5.25
    alive = weakref.ref(ctx)
    del ctx
    assert alive() is None


def test_a_kernel_that_raises_on_one_rank_only_raises_on_all():
    @rw.vectorize
    def picky(a):
        if RANK == LAST and a > 0:
            raise OutOfRange(1, 0)
        return a

    with pytest.raises(OutOfRange, match="1 is past 0"):
        picky(rw.ones(LONG))


def test_a_failure_to_compile_on_one_rank_is_raised_on_all():
    from numba.core.errors import TypingError

    term = "text" if RANK == LAST else 1
    broken = rw.vectorize(lambda a: a + term)
    with pytest.raises(TypingError):
        broken(rw.ones(3))
    assert rw.ones(3).sum() == 3


def test_a_loop_that_one_rank_compiled_alone_changes_nothing():
    double = rw.vectorize(lambda a: a + a)
    if RANK == 0:
        double(np.ones(2))
    assert_same(double(rw.ones(4, "f4")), np.full(4, 2, "f4"))
    assert_same(double(rw.ones(4)), np.full(4, 2.0))


@rw.guvectorize(["void(f8[:], f8, f8[:], i8[:])"], "(n),()->(n),()")
def clip_rows(row, limit, clipped, count):
    if limit < 0:
        raise ValueError("negative limit")
    count[0] = 0
    for i in range(row.shape[0]):
        clipped[i] = min(row[i], limit)
        count[0] += row[i] > limit


def test_a_generalised_kernel_takes_any_split():
    rng = np.random.default_rng(4)
    a, limits = rng.random((11, 6)), rng.random(11)
    expected = np.minimum(a, limits[:, None]), (a > limits[:, None]).sum(1)
    for x in layouts(a):
        assert_same(clip_rows(x, limits), expected)
    assert_same(clip_rows(x.T, rw.asarray(limits), axes=[0, (), 0, ()])[0], expected[0].T)
    assert clip_rows.signature == "(n),()->(n),()"
    limits[-1] = -1
    with pytest.raises(ValueError, match="negative limit"):
        clip_rows(rw.asarray(a), limits)


def test_floating_point_exceptions_name_the_kernel():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="in smooth"):
        smooth(rw.asarray([1, 1, 1.7e308]), 1e308)


def test_bad_definitions_are_refused():
    for attempt, error, text in [
        (lambda: rw.vectorize(lambda a: a).disable_compile(), ValueError, "no loops"),
        (lambda: rw.vectorize(lambda *a: 0), TypeError, "fixed list"),
        (lambda: rw.vectorize(["f8(f8)"])(lambda a, b: a), TypeError, "takes 2 arguments"),
        (lambda: rw.vectorize(["f8(f8[:])"])(lambda a: a), TypeError, "0 dimensions"),
        (lambda: rw.vectorize(target="cuda")(lambda a: a), TypeError, "cuda"),
        (lambda: rw.vectorize(algebra="free")(lambda a: a), ValueError, "associative"),
        (lambda: rw.vectorize(["f8(f8)"])(math.sin), TypeError, "Python function"),
        (lambda: rw.vectorize(lambda a: a)(rw.ones(2, "g")), TypeError, "dtype float128"),
        (lambda: rw.guvectorize(["void(f8[:])"]), TypeError, "core signature"),
        (lambda: rw.guvectorize("(n)->()")(lambda a: None), TypeError, "takes 1 arguments"),
        (lambda: rw.guvectorize("(n)->()")(lambda a, b: None)(np.ones(2)), TypeError, "out="),
        (lambda: smooth.add_loop("ll->l", 1), ValueError, "frozen"),
        (lambda: smooth(rw.ones(2)), TypeError, "positional"),
        (lambda: clip_rows.reduce(rw.ones(2)), NotImplementedError, "signature"),
    ]:
        with pytest.raises(error, match=text):
            attempt()
