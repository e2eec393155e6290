"""Pending work must show in speed and memory only."""

import ctypes
import platform

import numpy as np
import pytest

import rankwise as rw
from shown import shown_warnings
from support import assert_same, random_counts


def context(fusion, threads=0):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RW_FUSE", fusion)
        return rw.Context(threads=threads)


UNARY = [np.negative, np.sin, np.sqrt, np.square, np.log, np.floor, np.exp, np.positive]
BINARY = [np.add, np.subtract, np.multiply, np.divide, np.maximum, np.arctan2, np.less]


class Program:
    """Random steps on arrays of one shape. The choices never depend on a value."""

    def __init__(self, seed, shape, ctx):
        self.rng, self.shape, self.ctx = np.random.default_rng(seed), shape, ctx
        self.plain = [self.rng.standard_normal(shape[skip:]) for skip in (0, 1)]
        self.arrays = [self.new_array() for _ in range(3)]
        self.views, self.seen = [], []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def new_array(self):
        values = self.rng.standard_normal(self.shape).astype(self.pick(["f8", "f8", "f4"]))
        x = rw.asarray(values, split=self.pick([0, 0, 0, 1]), ctx=self.ctx)
        if self.rng.random() < 0.3:
            x = x.redistribute(counts=random_counts(self.rng, self.shape[x.split]))
        return x

    def window(self, trim):
        """A view that is `trim` rows short, at any shift and in either direction."""
        start = self.rng.integers(trim + 1)
        view = self.pick(self.arrays)
        view = view[start : len(view) - trim + start] if trim else view
        return view[::-1] if self.rng.random() < 0.1 else view

    def expression(self, depth, trim=0):
        if not depth:
            return self.window(trim)
        x, kind = self.expression(depth - 1, trim), self.rng.integers(8)
        if kind == 0:
            return self.pick(UNARY)(x)
        if kind == 1:
            return x.astype(self.pick(["f4", "f8"]))
        if kind == 2:
            other = self.pick([2, 0.5, self.plain[1], self.plain[0][trim:]])
        else:  # the same temporary twice, or another expression
            other = x if kind == 3 else self.expression(self.rng.integers(depth), trim)
        if kind == 4:
            return np.where(x > 0, x, other)
        return self.pick(BINARY)(x, other).astype(x.dtype, copy=False)

    def keep(self):
        self.arrays.append(self.expression(self.rng.integers(1, 5)))

    def drop(self):
        self.arrays[self.rng.integers(len(self.arrays))] = self.expression(1)

    def extend(self):
        place, other = self.rng.integers(len(self.arrays)), self.pick(self.arrays)
        for _ in range(self.rng.integers(70)):
            self.arrays[place] = self.arrays[place] * 0.5 + other

    def assign(self):
        trim = self.rng.integers(3)
        self.window(trim)[...] = self.expression(self.rng.integers(3), trim)

    def update(self):
        target = self.window(0)
        mask = self.pick([True, self.expression(1) > 0])
        np.add(target, self.expression(self.rng.integers(3)), out=target, where=mask)

    def take_local(self):
        self.views.append(self.pick(self.arrays).local)

    def write_local(self):
        if self.views:
            self.pick(self.views)[...] = self.rng.random()
        if self.views and self.rng.random() < 0.6:
            self.views.pop(0)

    def mutate_plain(self):
        self.pick(self.plain)[...] += 1

    def fold(self):
        x = self.expression(self.rng.integers(3), self.rng.integers(3))
        result = self.pick([x.sum, x.cumsum, x.max, x.argmin])(self.pick([0, 1]))
        self.seen.append(result.gather() if isinstance(result, rw.Array) else result)

    def raise_errors(self):
        try:
            with np.errstate(invalid="raise", divide="raise"):
                self.keep()
        except FloatingPointError as error:
            self.seen.append(np.array(str(error)))

    def run(self, count):
        steps = [self.keep, self.keep, self.drop, self.extend, self.assign, self.update, self.fold]
        steps += [self.take_local, self.write_local, self.mutate_plain, self.raise_errors]
        with np.errstate(all="ignore"):
            for _ in range(count):
                self.pick(steps)()
            return self.seen + [x.gather() for x in self.arrays]


@pytest.mark.parametrize("fusion, shape, seeds", [("all", (11, 5), 25), ("1", (700, 48), 3)])
def test_random_programs_give_the_same_bits_fused_or_not(fusion, shape, seeds):
    eager, fused = context("0"), context(fusion)
    for seed in range(seeds):
        expected, got = (Program(seed, shape, ctx).run(25) for ctx in (eager, fused))
        assert [a.tobytes() for a in got] == [a.tobytes() for a in expected], seed
    assert fused.stats()["passes"] < eager.stats()["passes"] or not rw.ones(shape).local.size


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
    return ctx, [rw.full(2**19 * ctx.size, k + 1.0, ctx=ctx) for k in range(count)], 8 * 2**19


def measure(ctx, work):
    """The passes that `work` makes, and what it adds to the peak of memory."""
    before = ctx.stats()
    result = work()
    after = ctx.stats()
    return result, after["passes"] - before["passes"], after["bytes_peak"] - before["bytes_live"]


def test_a_reduction_of_a_chain_stores_nothing():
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
        if fresh:  # an operand that is stored, and that only the chain keeps alive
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


def test_a_chain_still_fits_a_program_after_its_inner_values_are_stored():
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
