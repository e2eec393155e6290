"""Ufunc calls over every way of laying operands out, and their keywords, warnings and errors."""

import numpy as np
import pytest

import rankwise as rw
from shown import shown_warnings
from support import assert_same

UFUNCS = [np.add, np.subtract, np.multiply, np.maximum, np.less, np.logical_xor, np.copysign]
UFUNCS += [np.divmod, np.absolute, np.sqrt, np.modf, np.frexp]
DTYPES = ["?", "i1", "u2", "i4", "i8", "f2", "f4", "f8"]


class Cases:
    """Random operands. Every rank draws the same ones, and so does every rank count."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.block_rng = np.random.default_rng([seed, 1])

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, probability):
        return self.rng.random() < probability

    def shape(self, most_axes=3):
        shape = [
            self.pick([0, 1, 2, 3, 3, 4, 5, 5, 8, 9])
            for _ in range(self.rng.integers(most_axes + 1))
        ]
        if shape and self.chance(0.15):
            shape[self.rng.integers(len(shape))] = 700  # several tiles
        return tuple(shape)

    def broadcastable(self, shape):
        if self.chance(0.5):
            return shape
        tail = shape[self.rng.integers(len(shape) + 1) :]
        return tuple(1 if self.chance(0.3) else extent for extent in tail)

    def values(self, shape, dtype=None):
        dtype = np.dtype(dtype or self.pick(DTYPES))
        values = self.rng.integers(0, 2 if dtype.kind == "b" else 40, shape)
        return np.asarray(values / 4 if dtype.kind == "f" else values).astype(dtype)

    def split(self, array):
        """A copy on any axis, in blocks that are often uneven or empty."""
        axis = int(self.rng.integers(array.ndim))
        x = rw.asarray(array, split=axis)
        if self.chance(0.4):
            return x
        weights = self.block_rng.dirichlet(np.full(rw.world.size, 0.4))
        return x.redistribute(
            counts=self.block_rng.multinomial(array.shape[axis], weights).tolist()
        )

    def place(self, array, replicated=0.25):
        """The same values in a new array, or in a strided, reversed and transposed view of one."""
        if array.ndim == 0:
            return array.copy()
        make = np.array if self.chance(replicated) else self.split
        if self.chance(0.5):
            return make(array)
        order = self.rng.permutation(array.ndim)
        steps = [self.pick([1, 1, -1, 2, -3]) for _ in order]
        index = tuple(slice(None, None, step) for step in steps)
        base = np.zeros(np.abs(steps) * np.take(array.shape, order), array.dtype)
        base[index] = array.transpose(order)
        return make(base)[index].transpose(np.argsort(order).tolist())


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def ours(ufunc):
    return getattr(rw, ufunc.__name__)


def draw_keywords(cases, ufunc, shape):
    keywords = {"casting": cases.pick(["same_kind", "same_kind", "unsafe", "unsafe", "safe"])}
    if cases.chance(0.2):
        keywords["dtype"] = cases.pick(DTYPES)
    elif cases.chance(0.15):
        keywords["signature"] = cases.pick([t for t in ufunc.types if set(t) <= set("?ilfd->")])
    if cases.chance(0.6):
        masked = cases.chance(0.5)
        # A division by zero has no integer to be cast to.
        dtypes = ["f4", "f8"] if ufunc is np.divmod else ["i8", "f4", "f8", "f8"]
        keywords["out"] = tuple(
            cases.values(shape, cases.pick(dtypes)) if masked or cases.chance(0.8) else None
            for _ in range(ufunc.nout)
        )
        if masked:
            keywords["where"] = cases.values(cases.broadcastable(shape), "?")
    return keywords


def place_keywords(cases, keywords):
    placed = dict(keywords)
    if "out" in placed:
        placed["out"] = tuple(x if x is None else cases.place(x) for x in placed["out"])
    if "where" in placed:
        placed["where"] = cases.place(placed["where"])
    return placed


def check_random_call(seed):
    cases = Cases(seed)
    ufunc, shape = cases.pick(UFUNCS), cases.shape()
    inputs = [cases.values(cases.broadcastable(shape)) for _ in range(ufunc.nin)]
    operands = [cases.place(x) for x in inputs]
    if ufunc.nin == 2 and cases.chance(0.2):
        side = cases.pick([0, 1])
        inputs[side] = operands[side] = cases.pick([3, 1.5, True])
    keywords = draw_keywords(cases, ufunc, shape)
    if any(type(x) is float for x in inputs):
        keywords.pop("signature", None)  # see docs/numerics.md, and test_differential.py
    placed = place_keywords(cases, keywords)
    try:
        expected = ufunc(*inputs, **keywords)
    except TypeError:
        with pytest.raises(TypeError):
            ours(ufunc)(*operands, **placed)
        return False
    got = ours(ufunc)(*operands, **placed)
    assert_same(got, expected, (seed, ufunc, shape))
    for result, out in zip(as_tuple(got), placed.get("out", ()), strict=False):
        assert out is None or result is out
    assert_same(tuple(operands), tuple(inputs), f"{seed}: an input changed")
    return True


def test_random_calls_match_numpy_in_every_layout():
    with np.errstate(all="ignore"):
        assert sum(check_random_call(seed) for seed in range(700)) > 450


def test_out_may_overlap_the_inputs_and_the_mask():
    views = [np.s_[:-2], np.s_[1:-1], np.s_[2:], np.s_[:1:-1], np.s_[-3::-1]]
    for seed in range(120):
        cases = Cases(seed)
        shape = cases.pick([(9,), (1500,), (7, 5), (6, 6)])
        ufunc, dtype = cases.pick([(np.subtract, "i8"), (np.add, "f4"), (np.logical_xor, "?")])
        expected = cases.values(shape, dtype)
        x = cases.place(expected, replicated=0.1)
        first, second, target, mask = (cases.pick(views) for _ in range(4))
        if cases.chance(0.2):
            second = np.s_[3:4]
        for function, a in ((ufunc, expected), (ours(ufunc), x)):
            function(a[first], a[second], out=a[target], where=a[mask] if dtype == "?" else True)
            if shape == (6, 6):
                function(a, a.T, out=a)
        assert_same(x, expected, seed)


def test_two_outputs_may_swap_places_with_the_inputs():
    a, b = np.arange(5, 905), np.arange(900) % 7 + 1
    x, y = rw.asarray(a), rw.asarray(b)
    np.divmod(x, y, out=(y, x))
    assert_same((y, x), np.divmod(a, b))


def test_a_new_result_is_zero_where_the_mask_is_false():
    result = np.add(rw.arange(1, 6), 10, where=np.array([1, 0, 1, 0, 0], bool), out=None)
    assert_same(result, np.array([11, 0, 13, 0, 0]))


def test_outer_matches_numpy_in_every_layout():
    for seed in range(80):
        cases = Cases(seed)
        ufunc = cases.pick([np.add, np.less, np.copysign, np.divmod])
        a = cases.values(cases.shape(2))
        b = cases.values(tuple(min(extent, 9) for extent in cases.shape(2)))
        with np.errstate(all="ignore"):
            assert_same(ours(ufunc).outer(cases.place(a), cases.place(b)), ufunc.outer(a, b), seed)
    out, small = rw.zeros((3, 2), split=1), np.arange(3, dtype="i1")
    assert np.multiply.outer(rw.asarray(small), [2, 5], out=out, where=[True, False]) is out
    assert_same(out, np.array([[0.0, 0], [2, 0], [4, 0]]))
    assert_same(np.add.outer(rw.asarray(small), 300), np.add.outer(small, 300))


def test_where_matches_numpy_in_every_layout():
    for seed in range(80):
        cases = Cases(seed)
        shape = cases.shape()
        inputs = [cases.values(cases.broadcastable(shape), dtype) for dtype in ("?", None, None)]
        assert_same(np.where(*map(cases.place, inputs)), np.where(*inputs), seed)


def test_python_numbers_are_weak_and_numpy_scalars_are_not():
    small = rw.asarray(np.ones(2, "i1"))
    with pytest.raises(OverflowError, match="300 out of bounds for int8"):
        small + 300
    assert_same(small < 300, np.array([True, True]))
    assert_same(small + np.int64(300), np.array([301, 301]))
    assert_same(rw.asarray([1.0]) * 1e-50, np.array([1e-50]))
    assert_same(rw.asarray(np.ones(2, "f4")) + rw.asarray(np.ones(2, "i4")), np.full(2, 2.0))


@pytest.fixture(scope="module", params=[5, 300_000], ids=["one_thread", "worker_threads"])
def ends_in_zero(request):
    """The zero lies in the last tile of the last rank."""
    counts = [1] * (rw.world.size - 1) + [request.param]
    return rw.arange(sum(counts) - 1, -1, -1.0).redistribute(counts=counts)


def test_errstate_raise_fails_on_every_rank(ends_in_zero):
    with np.errstate(divide="raise"):
        with pytest.raises(FloatingPointError, match="divide by zero encountered in divide"):
            1 / ends_in_zero
        assert (1 / (ends_in_zero + 1))[-1] == 1


def test_errstate_call_runs_the_handler_on_every_rank(ends_in_zero):
    calls = []
    with np.errstate(all="call", call=lambda *arguments: calls.append(arguments)):
        np.sqrt(ends_in_zero - 0.5)
    assert calls == [("invalid value", 8)]


def test_a_warning_comes_once_on_the_rank_that_meets_it(ends_in_zero):
    with shown_warnings() as shown:
        with np.errstate(divide="ignore"):
            quiet = 1 / ends_in_zero
        loud = np.log(ends_in_zero)
        assert (quiet.gather()[-1], loud.gather()[-1]) == (np.inf, -np.inf)
    expected = ["divide by zero encountered in log"]
    last = rw.world.rank == rw.world.size - 1
    assert shown == (expected if last else [])


def test_masked_elements_raise_nothing(ends_in_zero):
    out = ends_in_zero + 7
    with np.errstate(all="raise"):
        np.divide(1, ends_in_zero, out=out, where=ends_in_zero != 0)
    assert (out[-2], out[-1]) == (1, 7)


def test_a_negative_power_in_one_tile_fails_on_every_rank(ends_in_zero):
    exponents = ends_in_zero.astype("i8") - 1
    with pytest.raises(ValueError, match="negative integer powers"):
        np.power(2, exponents)
    assert np.power(2, exponents + 1)[-3] == 4


def test_overflow_in_a_scalar_or_an_output_cast_follows_errstate():
    x = rw.asarray(np.ones(3, "f4"))
    with np.errstate(over="raise"):
        with pytest.raises(FloatingPointError, match="overflow"):
            x * 1e300
        with pytest.raises(FloatingPointError, match="overflow"):
            np.multiply(rw.ones(3), 1e300, out=x)


def test_a_bad_call_fails_on_every_rank_and_changes_nothing():
    x, ints = rw.arange(6.0), rw.arange(6)
    cases = [
        (TypeError, "bitwise_and.*float64", lambda: np.bitwise_and(x, x, out=x)),
        (TypeError, "subtract.*bool", lambda: (x > 0) - (x > 1)),
        (TypeError, "float64 to int64.*same_kind", lambda: np.add(ints, x, out=ints)),
        (TypeError, "casting rule 'no'", lambda: np.add(ints, x, out=x, casting="no")),
        (TypeError, "signature", lambda: rw.add(x, x, signature="dd->d", dtype="f8")),
        (TypeError, "bool", lambda: np.add(x, x, out=x, where=ints)),
        (ValueError, r"\(6,\).*\(5,\)", lambda: np.add(x, x[1:], out=x)),
        (ValueError, r"\(5,\)", lambda: np.add(x, x, out=x[1:])),
        (ValueError, r"\(2, 6\)", lambda: np.add(x, np.ones((2, 6)), out=x)),
        (ValueError, r"\(4,\)", lambda: np.add(x, x, out=x, where=np.ones(4, bool))),
        (ValueError, "read-only", lambda: np.add(x, x, out=np.broadcast_to(0.0, 6))),
        (ValueError, "casting", lambda: rw.add(x, x, casting="any")),
        (ValueError, "binary", lambda: rw.sin.outer(x, x)),
        (OverflowError, "out of bounds for int64", lambda: np.add(ints, 2**63, out=ints)),
    ]
    for kind, message, call in cases:
        with pytest.raises(kind, match=message):
            call()
        assert_same(x + ints, np.arange(0.0, 12, 2), message)
