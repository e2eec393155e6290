"""A Python callback gives NumPy's answer, whether or not it has state."""

import functools
import itertools
import math
import random

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from parity import check
from rankwise._functions import callbacks
from rankwise._functions.purity import constants_of
from support import assert_same, distribute, layouts, several_ranks

CUBE = np.arange(60.0).reshape(3, 4, 5)
SCALE = 3
calls = 0


@pytest.fixture(autouse=True)
def short_batches(monkeypatch, time_limit):
    monkeypatch.setattr(callbacks, "_BATCH", 12)


def count_globally():
    global calls
    calls += 1
    return calls


def sources():
    """Fresh functions of no arguments, which keep their state in different places."""
    global calls
    calls, total, seen = 0, 0, []
    cell, squares = np.zeros(1), (k * k for k in itertools.count())

    def in_closure():
        nonlocal total
        total += 1
        return total

    def in_attribute():
        in_attribute.count += 1
        return in_attribute.count

    def in_default(memory=[]):  # noqa: B006
        memory.append(0)
        return len(memory)

    class Counter:
        count = 0

        def __call__(self):
            self.count += 1
            return self.count

    in_attribute.count = 0
    random.seed(1)
    rnp.random.seed(1)
    return [
        *(count_globally, in_closure, in_attribute, in_default, Counter()),
        lambda: seen.append(0) or len(seen),
        lambda: np.add(cell, 1, out=cell)[0],
        lambda: next(squares),
        functools.partial(next, itertools.count()),
        lambda: random.random(),
        lambda: rnp.random.rand(),
        rnp.random.default_rng(2).random,
        np.random.default_rng(2).normal,
    ]


def assert_as_numpy(apply, a, x, kinds=slice(None)):
    """`apply(module, source, array)` gives NumPy's values, and leaves the state as NumPy does."""
    expected = [(apply(np, source, a), source()) for source in sources()[kinds]]
    for source, (values, following) in zip(sources()[kinds], expected, strict=True):
        assert_same(apply(rnp, source, x), values, source)
        assert source() == following


STATEFUL = [
    lambda m, draw, a: m.vectorize(lambda v: v + draw())(a),
    lambda m, draw, a: m.vectorize(lambda v: v + draw(), cache=True)(a.T),
    lambda m, draw, a: m.vectorize(lambda v, w: (v, w * draw()), "if")(a[:, :1], w=CUBE[0]),
    lambda m, draw, a: m.vectorize(lambda v, f: v + f(), excluded=[1])(a.transpose(1, 2, 0), draw),
    lambda m, draw, a: m.apply_along_axis(lambda row: row + draw(), 1, a),
    lambda m, draw, a: m.apply_along_axis(lambda row, f: row[0] * f(), 0, a, draw),
    lambda m, draw, a: m.apply_along_axis(lambda row, f: np.diag(row) * f(), 2, a, f=draw),
    lambda m, draw, a: m.piecewise(a, [a < 9], [lambda v: v + draw(), lambda v: v * draw()]),
]


def test_state_is_found_wherever_a_callback_keeps_it():
    assert_as_numpy(STATEFUL[0], CUBE[0], distribute(CUBE[0]))
    assert_as_numpy(STATEFUL[5], CUBE[0], distribute(CUBE[0]))


@pytest.mark.parametrize("apply", STATEFUL)
def test_a_callback_with_state_is_called_in_numpys_order(apply):
    for x in list(layouts(CUBE))[1::3]:
        assert_as_numpy(apply, CUBE, x, slice(-1, None))


def test_large_arrays_get_distinct_draws(monkeypatch):
    monkeypatch.undo()
    rng = rnp.random.default_rng(0)
    drawn = rnp.vectorize(lambda v: v + rng.random())(rnp.zeros(70_000))
    assert_same(drawn, np.random.default_rng(0).random(70_001)[1:])
    grid = rnp.fromfunction(lambda i, j: i * 0 + rng.random(i.shape), (300, 300))
    assert np.unique(grid).size == grid.size


def is_pure(*values):
    return constants_of(*values) is not None


def test_functions_of_constants_are_pure():
    offset = (1.5, 2)

    def factorial(n):
        return n * factorial(n - 1) if n else 1

    assert is_pure(
        math.erf, abs, np.sort, rnp.mean, factorial, functools.partial(np.round, decimals=2)
    )
    assert is_pure(lambda v, k=2: math.sin(v) * SCALE + offset[0] + sum(v**i for i in range(k)))
    assert is_pure(lambda row: np.linalg.norm(row - rnp.median(row)) / row.std())
    for impure in (print, np.save, rnp.save, np.frompyfunc(abs, 1, 1), lambda: eval("1")):
        assert not is_pure(impure)


def test_ranks_share_the_calls_of_a_pure_function(monkeypatch):
    seen = []
    monkeypatch.setattr(callbacks, "constants_of", lambda *_: [])
    x = rw.asarray(CUBE)
    rnp.vectorize(lambda v: seen.append(v) or 0, "i")(x)
    assert len(seen) == x.local.size


@several_ranks
def test_a_callback_that_differs_between_ranks_is_caught():
    own = rw.world.rank + 0.5
    for attempt in (
        lambda x: rnp.vectorize(lambda v: v * own)(x),
        lambda x: rnp.vectorize(lambda v, k: v * k)(x, own),
        lambda x: rnp.vectorize(lambda v: v + random.Random(own).random())(x),
        lambda x: np.apply_along_axis(lambda row: row * own, 0, x),
    ):
        x = rw.asarray(CUBE, ctx=rw.Context())
        with pytest.raises(rw.CollectiveError, match="different values"):
            attempt(x).sum()


def test_a_function_may_write_to_its_rows():
    def keeping(row, seen=[]):  # noqa: B006
        row += 1
        return row[0]

    for function in (lambda row: np.negative(row, out=row).sum(), keeping):
        check(lambda a, f=function: np.apply_along_axis(f, 0, a), CUBE[0], every_layout=True)


def test_an_exception_in_a_callback_with_state_reaches_every_rank():
    few = list(range(20))
    with pytest.raises(IndexError):
        rnp.vectorize(lambda v: few.pop())(rw.asarray(CUBE))
    assert_same(rnp.vectorize(lambda v: few.pop(), "i")(rw.zeros((0, 3))), np.zeros((0, 3), "i"))


def test_other_functions_leave_a_callback_to_numpy():
    for attempt in (
        np.vectorize(abs),
        lambda a: np.apply_over_axes(np.sum, a, 0),
        lambda a: np.pad(a, 1, lambda *_: None),
        lambda a: np.apply_along_axis(lambda row: {"sum": row.sum()}, 0, a),
        lambda a: np.apply_along_axis(lambda _, c: [next(c), None], 1, a, itertools.count()),
    ):
        assert_same(attempt(rw.asarray(CUBE)), attempt(CUBE))
    counter = itertools.count()
    table = np.frompyfunc(lambda a, b: next(counter), 2, 1)(rnp.ones((300, 1)), rnp.ones(300))
    assert table[-1, -1] == 300 * 300 - 1
