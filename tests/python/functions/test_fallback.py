"""What falls back to NumPy: its writes, views, results and errors."""

import collections
import warnings

import numpy as np
import pytest
from numpy.lib import recfunctions

import rankwise as rw
import rankwise.numpy as rnp
from parity import check
from rankwise._array.fallback import call_numpy
from support import assert_same, layouts, several_ranks

M = np.random.default_rng(0).random((5, 4))


def test_writes_arrive_and_the_argument_itself_is_returned():
    for x in layouts(M[0] + 1j):
        assert call_numpy(np.fft.fft, [x], {"out": x}) is x
        assert_same(x, np.fft.fft(M[0] + 1j))
    out = rnp.zeros(4, complex)
    assert call_numpy(np.fft.fft, [rw.asarray(M[0])], {"out": out}) is out
    assert_same(out, np.fft.fft(M[0]))
    for x in layouts(M):
        call_numpy(lambda parts: parts["a"][0].__setitem__((4, 3), -0.0), [{"a": [x]}], {})
        assert np.signbit(x.gather()).sum() == 1


def test_a_write_before_a_failure_arrives():
    def write_and_fail(a):
        a[0] = 7
        raise KeyError("late")

    x = rw.zeros(4)
    with pytest.raises(KeyError, match="late"):
        call_numpy(write_and_fail, [x], {})
    assert_same(x, np.array([7.0, 0, 0, 0]))


def test_what_was_not_written_is_not_written_back():
    x = rw.asarray([np.nan, 1, 2, 3, 4, 5])
    x.flags.writeable = False
    np.polyadd(x, x)
    x.flags.writeable = True
    call_numpy(np.negative, [x[:3]], {"out": x[1:4]})
    assert_same(x, np.array([np.nan, np.nan, -1, -2, 4, 5]))
    with pytest.raises(ValueError, match="read-only"):
        call_numpy(np.copyto, [np.broadcast_to(x, (2, 6)), 1], {})


def test_an_array_is_gathered_once_and_the_limit_is_on_the_sum(gather_limit):
    x, y = rw.ones(10), rw.ones(10)
    gather_limit(x.nbytes)
    assert call_numpy(lambda a, b: a is b[0], [x, (x,)], {})
    with pytest.raises(TypeError, match="numpy.polyadd.*RW_GATHER_LIMIT"):
        np.polyadd(x, y)


def test_an_array_in_another_container_is_converted():
    x = rw.asarray(M)

    assert_same(call_numpy(np.vstack, [collections.deque([x, x])], {}), np.vstack([M, M]))


def test_large_results_are_split_along_their_long_axis():
    with rw.Context() as ctx:
        values, vectors = result = np.linalg.eigh(rw.asarray(2 * np.eye(256), ctx=ctx))
        assert (type(result).__name__, type(vectors), vectors.ctx) == ("EighResult", rw.Array, ctx)
        assert type(values) is np.ndarray
        assert type(np.linalg.eigh(rw.asarray(np.eye(256)))[0]) is type(rnp.ones(1))
    ends = rw.arange(40000.0)
    assert np.linspace(ends, 0, 2).split == 1
    assert isinstance(np.where(ends[:, None] > 5, [1, 2], None), np.ndarray)


def test_a_view_of_an_argument_is_a_view_of_the_split_array():
    for view_of in (
        lambda a: call_numpy(lambda b: b[::-2, 1:].T, [a], {}),
        lambda a: call_numpy(lambda b: b.T.view("i8")[1:], [a], {}),
        lambda a: call_numpy(lambda b: b[1:3, :, None].view("u2"), [a], {}),
    ):
        for x in layouts(M):
            a = M.copy()
            ours, theirs = view_of(x), view_of(a)
            x += 1
            a += 1
            assert_same(ours, theirs)
            ours[0] = theirs[0] = 7
            assert_same(x, a)
    records = rw.zeros(9, "f8,f8")
    recfunctions.structured_to_unstructured(records)[4, 1] = 2
    assert records[4]["f1"] == 2


def test_a_view_that_cannot_be_split_follows_its_source():
    x = rw.arange(6.0)
    views = call_numpy(lambda a: (a[4, ...], a[4:5].view(np.recarray)), [x], {})
    x += 1
    assert [view.item() for view in views] == [5, 5]
    assert not any(view.flags.writeable for view in views)


def test_errors_and_warnings_are_numpys():
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        np.linalg.inv(rw.zeros((3, 3)))
    with pytest.warns(DeprecationWarning, match="2-dimensional"):
        np.cross(rw.ones((3, 2)), [1, 2])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning):
            call_numpy(np.log, [rw.arange(4.0)], {})


@several_ranks
def test_ranks_that_differ_all_raise():
    with pytest.raises(ZeroDivisionError):
        call_numpy(lambda _: 1 / rw.world.rank, [rw.ones(3)], {})
    with rw.Context() as ctx, pytest.raises(rw.CollectiveError):
        np.polyder(rw.ones(5, ctx=ctx), 1 + rw.world.rank)


def test_functions_of_masked_and_split_arrays_are_numpys():
    masked = np.ma.masked_less(M, 0.5)
    for call in (
        lambda a: np.where(masked > 0.7, a, 0),
        lambda a: np.concatenate([masked, a]),
        lambda a: np.clip(a, masked, 0.8),
    ):
        actual, expected = call(rw.asarray(M)), call(M)
        assert np.ma.isMA(actual) == np.ma.isMA(expected)
        assert actual.tolist() == expected.tolist()


def test_shares_memory_looks_at_the_split_arrays():
    for function in (np.shares_memory, np.may_share_memory):
        check(lambda a, f=function: [f(a, a.T), f(a, a[4:]), f(a, a + 0), f(a, M)], M)
    check(lambda a: np.shares_memory(a[::2], a[1::2]), M)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "f2", "f4", "f8", "c8"])
def test_emath_turns_complex_where_numpy_does(dtype):
    for values in ([0, 1, 1], [-3, 1, 2]):
        for name in ("sqrt", "log", "arccos"):
            check(getattr(np.emath, name), np.array(values).astype(dtype), ulps=8)
        check(lambda a: np.emath.power(a, -2), np.array(values[1:]).astype(dtype), ulps=8)


def test_business_days_broadcast():
    days = np.datetime64("2024-02-26") + np.arange(6)
    check(lambda d, k: np.busday_offset(d[:, None], k, roll="backward"), days, np.arange(3))
    check(lambda d: np.busday_count("2024-01-01", enddates=d, holidays=["2024-02-27"]), days)
    check(lambda d: np.is_busday(d, holidays=d[:2]), days)
    check(lambda d, out: np.is_busday(d, out=out), days, np.zeros(6, bool))
    check(lambda d: np.busday_offset(d, 1), days, fails=True)


def test_creation_like_a_split_array(shared_tmp):
    path = shared_tmp / f"{rw.world.rank}.txt"
    path.write_text("1 2\n3 4\n")
    calls = {
        "zeros ones": [((2, 3),), ((2, 3), "i2", "F"), (3, "U2")],
        "full": [((2, 3), 7), (3, [1.5, 2, 3]), (3, 2.5, int)],
        "arange": [(4,), (1, 2, 0.25), ("2024-01", "2024-04", 1, "M8[M]")],
        "array asarray asanyarray ascontiguousarray asfortranarray require": [([[1, 2], [3, 4]],)],
        "eye identity tri": [(3,)],
        "fromfunction": [(np.hypot, (2, 3))],
        "fromiter": [(range(3), float)],
        "fromfile": [(path, "u1")],
        "genfromtxt loadtxt": [(path,)],
    }
    with rw.Context() as ctx:
        x = rw.ones(2, ctx=ctx)
        for names, samples in calls.items():
            for function in (getattr(np, name) for name in names.split()):
                for args in samples:
                    made = function(*args, like=x)
                    assert made.ctx is ctx
                    assert_same(made, function(*args))
                    assert_same(made.ravel("K"), function(*args).ravel("K"))
        assert np.empty((2, 3), like=x).shape == (2, 3)
        assert np.asarray(x, like=x) is x
        assert np.zeros(2, object, like=x).dtype == object
        assert np.zeros((), like=x).shape == ()
        np.frombuffer(memory := bytearray(2), "u1", like=x)[0] = 1
        assert memory[0] == 1
