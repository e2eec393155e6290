"""Pending work must show in speed and memory only."""

import ctypes
import platform

import numpy as np
import pytest

import rankwise as rw
from shown import shown_warnings
from support import assert_same, context


@pytest.mark.parametrize("shape", [(70_000,), (9, 333)])
def test_arithmetic_gives_numpys_bits_and_warnings_into_any_destination(shape):
    ctx, rng = context("all"), np.random.default_rng(0)
    plain = [rng.standard_normal(shape) for _ in range(3)]
    plain[0].flat[1000], plain[1].flat[2500] = 0, 1e200
    column = rng.standard_normal((*shape[:-1], 1))

    def results(a, b, c):
        yield 2 * a + 3 * b * c - a * a
        yield (1 - a / 3) / (column - (b + c) ** 2)
        d = c / a
        yield (d + d) * d - d
        del d
        c[..., 1:-1] = 0.25 * (a[..., 2:] + a[..., :-2]) - b[..., 1:-1]
        yield c
        c += b * b / a
        yield c

    def run(arrays):
        with shown_warnings() as shown:
            seen = [x.gather() if isinstance(x, rw.Array) else x.copy() for x in results(*arrays)]
        return seen, set(shown)

    got, said = run([rw.asarray(a, ctx=ctx) for a in plain])
    expected, expected_said = run(plain)
    for pair in zip(got, expected, strict=True):
        assert_same(*pair)
    # A rank warns of its own elements.
    heard = rw.from_local(np.array([[each in said for each in sorted(expected_said)]]))
    assert said <= expected_said
    assert heard.any(axis=0).all()


def test_a_large_result_of_arithmetic_is_right_from_any_alignment():
    ctx = context("1", threads=2)
    a = rw.arange(1_100_000.0 * ctx.size, ctx=ctx)
    out = rw.zeros(a.size, ctx=ctx)
    for skip in (0, 3):
        out[skip:] = a[skip:] * 2 + skip
        assert np.array_equal(out[skip:].local, a[skip:].local * 2 + skip)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_large_step_has_the_bits_and_warnings_of_its_loop(dtype):
    """A contiguous result of over 8 MB is written by a formula, and a strided one by the loop."""
    ctx, rng = context("1", threads=2), np.random.default_rng(0)
    count = (8 << 20) // np.dtype(dtype).itemsize + 77
    pair = np.full((2, count), 3, dtype)
    for start in (0, count // 2, count - 5000):  # any bits, with NaNs of many payloads
        pair[:, start : start + 5000].view("u1")[:] = rng.choice(
            [0, 1, 127, 128, 240, 255], (2, 5000 * pair.itemsize)
        )
    a, b = (rw.from_local(row, ctx=ctx) for row in pair)
    strided = rw.empty((a.size, 2), dtype, ctx=ctx)[:, 0]

    def run(ufunc, inputs, out):
        with shown_warnings() as shown, np.errstate(all="warn"):
            bits = ufunc(*inputs, out=out).local.view(f"u{pair.itemsize}")
        return bits, set(shown)

    for ufunc, *inputs in [
        (np.add, a, b),
        (np.subtract, 2, b),
        (np.multiply, b, a),
        (np.divide, a, b),
        (np.square, a),
    ]:
        (got, said), (expected, expected_said) = (run(ufunc, inputs, o) for o in (None, strided))
        assert np.array_equal(got, expected), ufunc
        assert said == expected_said != set(), ufunc


def test_a_large_formula_of_many_arrays_is_right():
    a = rw.arange(140_000.0 * rw.world.size, ctx=context("1", threads=2))
    arrays = [(a + k).copy() for k in range(12)]
    assert np.array_equal(sum(arrays[1:], arrays[0]).local, 12 * a.local + 66)


def operands(count):
    """Arrays with 4 MB on each rank, in a new context, and the bytes of one block."""
    ctx = context("1", threads=2)
    arrays = [rw.full(2**19 * ctx.size, k + 1.0, ctx=ctx) for k in range(count)]
    rw.sync(ctx)
    return ctx, arrays, 8 * 2**19


def measure(ctx, work):
    """The passes that `work` makes, and what it adds to the peak of memory."""
    before = ctx.stats()
    result = work()
    after = ctx.stats()
    return result, after["passes"] - before["passes"], after["bytes_peak"] - before["bytes_live"]


def test_a_reduction_of_an_expression_stores_nothing():
    ctx, (a, b), block = operands(2)
    total, passes, added = measure(ctx, lambda: ((a - b) ** 2).sum())
    assert (total, passes) == (a.size, 1)
    assert added < 0.05 * block


def test_a_polynomial_stores_only_its_result():
    ctx, (a, b, c), block = operands(3)
    values, passes, added = measure(ctx, lambda: (2 * a + 3 * b * c - a * a).local)
    assert np.all(values == 19)
    assert passes == 1
    assert added < 1.05 * block


def test_casts_where_and_clip_fuse_into_a_slice_assignment():
    ctx, (a, b, v), block = operands(3)

    def work():
        v[1:] = np.where(a[1:] < b[1:], np.clip(b[:-1], 0, 1.5).astype("f4"), a[1:]) * 2

    assert measure(ctx, work)[2] < 0.05 * block
    assert v[1:].min() == v[1:].max() == 3


@pytest.mark.parametrize("fresh", [False, True])
def test_a_long_loop_runs_in_bounded_memory(fresh):
    ctx = context("1")
    x, y = (rw.ones(10_000 * ctx.size, ctx=ctx) for _ in range(2))
    for _ in range(10_000):
        if fresh:  # an operand that is stored, and that only the tape keeps alive
            y = +y
            y.local  # noqa: B018
        x = x + y
    assert np.all(x.local == 10_001)
    assert ctx.stats()["bytes_peak"] < 10 * 80_000


def test_a_value_is_stored_when_it_is_read_a_second_time():
    ctx, (a,), block = operands(1)
    y = np.sin(a)
    assert measure(ctx, y.sum)[2] < 0.05 * block
    y.max()
    assert measure(ctx, y.min)[1] == 0


def test_a_late_warning_names_its_ufunc_among_the_fused_ones():
    _, (a,), _ = operands(1)
    with shown_warnings() as shown:
        y = np.sqrt(a) + np.log(a - 1) * 2
        assert not shown
        assert_same(y.max(), np.float64(-np.inf))
    assert shown == ["divide by zero encountered in log"]


def test_loops_of_many_inputs_fuse_after_their_inner_values_are_stored():
    pytest.importorskip("numba")

    @rw.vectorize([f"f8({', '.join(['f8'] * 11)})"])
    def add_up(a, b, c, d, e, f, g, h, i, j, k):
        return a + b + c + d + e + f + g + h + i + j + k

    total = -rw.ones(5000 * rw.world.size)
    terms = [abs(total) for _ in range(30)]
    for first in (0, 10, 20):
        total = add_up(total, *terms[first : first + 10])
    for _ in range(3):
        total = add_up(total, *map(float, range(10)))
    for term in terms:
        assert term.gather().all()
    assert (total.gather() == 164).all()


def test_pending_work_rounds_as_the_thread_did_at_its_call():
    libm = ctypes.CDLL("libm.so.6")
    upward = 0x800 if platform.machine() == "x86_64" else 0x400000
    threes = rw.full(9000 * rw.world.size, 3.0)
    nearest, summed = 1 / threes, 1 / threes
    assert libm.fesetround(upward) == 0
    try:
        raised = 1 / threes
        extremes = nearest.gather().max(), summed.max()
    finally:
        libm.fesetround(0)
    assert extremes == (1 / 3, 1 / 3)
    assert raised.min() == np.nextafter(1 / 3, 1)
