"""The usual calls have a short route, which each rank may take or leave by itself."""

import contextlib
import itertools
import operator
import warnings

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy
import support
from support import assert_same, distribute

NUMBERS = [2, -(2**62) - 1, 2**63, 0.1, 1e-50, 1e300, float("nan"), np.float64(0.1), True]
OPERATORS = [operator.add, operator.truediv, operator.lt, operator.pow, operator.imul]
OPERATORS += [np.logical_and, np.ldexp]


def values(dtype, rows):
    return (np.arange(rows * 6).reshape(rows, 6) % 7 + 1).astype(dtype)


def result_or_error(function, *args):
    try:
        return function(*args)
    except (TypeError, ValueError, OverflowError) as error:
        return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")


@pytest.mark.parametrize("fusion", ["1", "all"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i1", "c16"])
@np.errstate(all="ignore")
def test_ranks_on_different_routes_agree_with_each_other_and_with_numpy(dtype, fusion):
    ctx = support.context(fusion)
    plain = values(dtype, 3 * ctx.size)
    split = distribute(plain, split=0, ctx=ctx)
    for function, number, swap in itertools.product(OPERATORS, [*NUMBERS, None], [1, -1]):
        theirs = (plain.copy(), plain + 1 if number is None else number)
        ours = (split.copy(), split + 1 if number is None else number)
        expected = result_or_error(function, *theirs[::swap])
        # The last of several ranks has a block that the user can reach, and a new errstate.
        apart = ctx.rank == ctx.size - 1 > 0
        held = ours[0].local if apart else None
        with np.errstate(all="ignore") if apart else contextlib.nullcontext():
            got = result_or_error(function, *ours[::swap])
        note = f"{function.__name__} {number!r} {swap}"
        if isinstance(expected, np.ndarray):
            support.assert_close(got.gather(), expected, note)
        else:
            assert got is expected, note
        del held


@pytest.mark.parametrize(
    "view",
    [lambda a: a.T, lambda a: a[::-1, ::2], lambda a: a[:, :1], lambda a: a[1:2], lambda a: a[1]],
)
def test_views_keep_their_values_and_their_order_in_memory(view):
    ctx = support.context("all")
    plain = values("f8", 2 * ctx.size + 1)
    x = distribute(plain, split=0, ctx=ctx).copy()
    got, expected = 2 * view(x) - view(x + 1), 2 * view(plain) - view(plain + 1)
    assert got.flags.f_contiguous == expected.flags.f_contiguous
    for target in (view(x), view(plain)):
        target += target
    assert_same(got.gather(), expected)
    assert_same(x.gather(), plain)


SHAPES = [(2, 3), (1, 3), (2, 1), (1, 1), (0, 1)]


@pytest.mark.parametrize("rows", [1, 7])
def test_inputs_that_are_broadcast_within_their_rows_give_one_result_by_either_route(rows):
    ctx = support.context("all")
    rng = np.random.default_rng(0)
    for shapes in itertools.product(SHAPES, repeat=3):
        plain = [rng.random((rows, *shape)) for shape in shapes]
        split = [distribute(a, split=0, ctx=ctx).copy() for a in plain]
        held = split[0].local if ctx.rank == ctx.size - 1 > 0 else None
        for function in (lambda a, b, c: a - b, lambda a, b, c: np.where(a > 0.5, b, c)):
            got, expected = (result_or_error(function, *each) for each in (split, plain))
            if isinstance(expected, np.ndarray):
                assert_same(got, expected)
            else:
                assert got is expected
        del held


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("source", [lambda a: a, lambda a: a[:, ::-1], lambda a: a + 1])
def test_an_out_that_is_no_input_takes_the_values_and_earlier_readers_keep_theirs(source, order):
    ctx = support.context("all")
    plain = values("f8", 3 * ctx.size)
    out, other = (distribute(plain, split=0, ctx=ctx).copy(order) for _ in range(2))
    earlier = out * 2
    held = out.local if ctx.rank == ctx.size - 1 > 0 else None
    assert np.multiply(source(out), other, out=out) is out
    assert held is None or np.array_equal(held, (source(plain) * plain)[-3:])
    np.subtract(other, 1, out=other[...])
    assert_same((earlier, out, other), (plain * 2, source(plain) * plain, plain - 1))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        np.add(other, other, out=out)


def on_last_rank_the_long_way(ctx):
    """A new errstate sends the next call down the general path."""
    apart = ctx.rank == ctx.size - 1 > 0
    return np.errstate(under="ignore") if apart else contextlib.nullcontext()


KEYS = [..., np.s_[:, 1:], np.s_[1:-1, ::2], np.s_[:, ::5], np.s_[:, ::-1], np.s_[:, 2], 1]
WRITES = {
    "number": lambda xp, a, b, key: operator.setitem(a, key, 3),
    "fraction": lambda xp, a, b, key: operator.setitem(a, key, np.float64(0.1)),
    "large": lambda xp, a, b, key: operator.setitem(a, key, 2**31),
    "other": lambda xp, a, b, key: operator.setitem(a, key, b[key]),
    "own": lambda xp, a, b, key: operator.setitem(a, key, a[:, ::-1][key]),
    "column": lambda xp, a, b, key: operator.setitem(a[:, 1:4], ..., b[:, :1]),
    "in place": lambda xp, a, b, key: operator.imul(a[key], b[key]),
    "overlap": lambda xp, a, b, key: xp.subtract(a[:, 1:], a[:, :-1], out=a[:, 1:]),
    "out": lambda xp, a, b, key: xp.add(b[key], 1, out=(a[key],)),
}


@pytest.mark.parametrize(
    "dtypes", ["f8 f8", "f4 f8", "i4 i4", "i4 f4", "c16 i1", "f8 c16", "c8 c16"]
)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_writes_to_parts_agree_by_either_route(write, dtypes):
    ctx = support.context("all")
    plain = [values(dtype, 2 * ctx.size + 1) for dtype in dtypes.split()]
    for key, pending in itertools.product(KEYS, (False, True)):
        theirs = [a.copy() for a in plain]
        ours = [distribute(a, split=0, ctx=ctx).copy() for a in plain]
        if not pending:
            ours[0].sum()
        earlier = ours[0] * 2
        expected = result_or_error(WRITES[write], np, *theirs, key)
        with on_last_rank_the_long_way(ctx):
            got = result_or_error(WRITES[write], rankwise.numpy, *ours, key)
        assert got is expected or not isinstance(expected, type)
        assert_same((*ours, earlier), (*theirs, plain[0] * 2), key)


COPIES = [
    lambda xp, a: xp.where(a > 3, a, 0),
    lambda xp, a: xp.where(a > 3, 0.5, a),
    lambda xp, a: xp.where(a > 3, np.float64(0.1), a),
    lambda xp, a: xp.where(a > 3, 1, 2.5),
    lambda xp, a: xp.where(a - 1, a[:, :1], a > 2),
    lambda xp, a: a.copy(),
    lambda xp, a: a.astype(np.float32),
    lambda xp, a: a.astype("i2"),
    lambda xp, a: a.astype(bool),
    lambda xp, a: a.astype(np.dtype(">f8")),
    lambda xp, a: a.astype(np.longdouble),
]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4", "u1"])
@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[1:, ::2]])
def test_choices_and_copies_agree_by_either_route(view, dtype):
    ctx = support.context("all")
    plain = values(dtype, 2 * ctx.size + 1)
    split = distribute(plain, split=0, ctx=ctx).copy()
    for number, copy in enumerate(COPIES):
        held = split.local if ctx.rank == ctx.size - 1 > 0 else None
        got, expected = copy(rankwise.numpy, view(split)), copy(np, view(plain))
        assert got.flags.c_contiguous == expected.flags.c_contiguous
        assert_same(got, expected, number)
        del held


def test_dropping_an_imaginary_part_warns():
    z, x = rw.ones((8, 4), complex) * 1j, rw.ones((8, 4))
    with warnings.catch_warnings(), pytest.raises(np.exceptions.ComplexWarning):
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        x[:, 1:] = z[:, 1:]
    with warnings.catch_warnings(), pytest.raises(np.exceptions.ComplexWarning):
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        z.astype(float)


@support.several_ranks
@pytest.mark.parametrize(
    "call",
    [lambda a, r: rankwise.numpy.where(a > 1, a, r), lambda a, r: operator.setitem(a, ..., r) or a],
)
def test_a_number_that_differs_between_ranks_is_noticed(call):
    ctx = support.context("all")
    with pytest.raises(rw.CollectiveError):
        call(rw.ones((8, 4), ctx=ctx) + 1, float(ctx.rank)).sum()


def test_a_change_of_errstate_or_of_the_filters_is_followed():
    x = rw.zeros(8 * rw.world.size).copy()
    with np.errstate(all="ignore"):
        (1 / x).gather()
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            1 / x
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        1 / x
