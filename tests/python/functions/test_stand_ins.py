"""`rankwise.numpy` gives one kind of small array, and its names pass for NumPy's own."""

import functools
import importlib
import inspect
import pickle
import tracemalloc
import warnings

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise._core import SmallArray, StandIn
from support import assert_close, assert_same


@pytest.fixture(autouse=True)
def low_limit(split_from):
    split_from(100)


def arrays_in(result):
    if isinstance(result, list | tuple):
        return [array for part in result for array in arrays_in(part)]
    return [result] if isinstance(result, np.ndarray | rw.Array) else []


MODULES = """
    fft linalg emath strings char lib.stride_tricks polynomial.polynomial polynomial.chebyshev
    polynomial.legendre polynomial.hermite polynomial.laguerre polynomial.hermite_e
"""
# They print, touch files, change settings or make arrays of their own kinds.
SKIPPED = ("info", "show_", "set", "save", "load", "fromfile", "genfromtxt", "fromregex", "test")
SQUARE = [[2.0, 1.0], [1.0, 3.0]]
TRIED = [([1.0, 2.0],), (SQUARE,), (4,), ([1, 0], [1, 1]), (SQUARE, SQUARE), ([1, 2], 1), (["a"],)]


def test_every_function_gives_small_arrays():
    seen = 0
    for path in ["", *MODULES.split()]:
        module = functools.reduce(getattr, path.split(".") if path else [], rnp)
        for name in sorted(module.__all__):
            if name.startswith(SKIPPED) or name in ("core", "f2py", "testing"):
                continue
            if type(function := getattr(module, name)) is not StandIn:
                assert not inspect.isroutine(function), name
                continue
            assert pickle.loads(pickle.dumps(function)) is function
            for args in TRIED:
                with warnings.catch_warnings(), np.errstate(all="ignore"):
                    warnings.simplefilter("ignore")
                    try:
                        function.__wrapped__(*pickle.loads(pickle.dumps(args)))
                    except Exception:
                        continue
                    arrays = arrays_in(function(*pickle.loads(pickle.dumps(args))))
                assert np.ndarray not in {*map(type, arrays)}, (path, name, args)
                seen += bool(arrays)
    assert seen > 1000


def test_results_take_split_indices_without_a_gather(gather_limit):
    gather_limit(0)
    labels = rnp.arange(200) % 2
    for make in (
        lambda m: m.hanning(8),
        lambda m: m.sin([1, 2]),
        lambda m: m.add(np.ones(2), 1),
        lambda m: m.add.reduce(SQUARE),
        lambda m: m.linalg.eigh(SQUARE).eigenvalues,
        lambda m: m.random.default_rng(0).permuted([1, 2]),
        lambda m: m.ndarray(2, buffer=bytes(16)),
    ):
        assert_same(make(rnp)[labels], make(np)[np.arange(200) % 2])


def test_large_plain_arrays_stay_with_numpy():
    block = np.arange(150.0 + rw.world.rank)
    for result in (rnp.sin(block), rnp.cumsum(block), rnp.add.accumulate(block)):
        assert type(result) is np.ndarray
    memory = bytearray(200)
    rnp.frombuffer(memory, "u1")[0] = 1
    assert memory[0] == 1


def wavenumbers(m):
    k = m.fft.fftfreq(40)
    return k[:, None, None] ** 2 + k[:, None] ** 2 + k**2


GROWING = [
    lambda m, v: m.tile(v, (250, 1)),
    lambda m, v: m.tile([1.0, 2.0], 30000),
    lambda m, v: m.diag(v, -1),
    lambda m, v: m.diagflat(v.reshape(2, -1)),
    lambda m, v: m.triu(v),
    lambda m, v: m.kron(m.eye(15), m.ones((16, 17))),
    lambda m, v: m.repeat(v, 250),
    lambda m, v: m.repeat(v[None], 250, axis=0),
    lambda m, v: m.vander(2 ** (v % 3)),
    lambda m, v: m.outer(v, v),
    lambda m, v: m.linalg.outer(v, v),
    lambda m, v: m.add.outer(np.asarray(v), np.asarray(v)),
    lambda m, v: m.hypot(np.asarray(v)[:, None], np.asarray(v)),
    lambda m, v: m.pad(m.eye(2), 125, "edge"),
    lambda m, v: m.resize(v, (250, 251)),
    lambda m, v: m.zeros_like(v, shape=(250, 250)),
    lambda m, v: m.full_like([1.0], 3, shape=60000),
    lambda m, v: m.where(v[:, None] > 9, v, 0),
    lambda m, v: m.clip(v, v[:, None], 200),
    lambda m, v: m.select([v[:, None] > 9], [v]),
    lambda m, v: m.einsum("i,j->ji", v, v + 1),
    lambda m, v: m.tensordot(v, v, 0),
    lambda m, v: m.dot(v[:, None], v[None]),
    lambda m, v: m.matmul(v[:, None], v[None]),
    lambda m, v: v[:, None] @ v[None],
    lambda m, v: v[:, None].dot(v[None]),
    lambda m, v: v.repeat(250),
    lambda m, v: m.inner(v[:, None], v[:, None]),
    lambda m, v: m.fft.fftfreq(60001, 0.1),
    lambda m, v: m.fft.rfftfreq(120000),
    lambda m, v: m.mgrid[1:2:60000j],
    lambda m, v: m.ogrid[3:60000],
    lambda m, v: wavenumbers(m),
]


@pytest.mark.parametrize("make", GROWING)
def test_a_large_result_of_small_arrays_is_never_whole(make, split_from):
    split_from(2000)
    v = rnp.arange(250.0)
    make(rnp, v)  # imports and caches
    tracemalloc.start()  # it sees NumPy's memory, and not the blocks
    result = make(rnp, v)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert type(result) is rw.Array
    assert peak < result.nbytes / 3
    assert_close(result, make(np, np.arange(250.0)))


def test_bad_arguments_of_growing_functions_raise_numpys_errors():
    for bad in (
        lambda m: m.repeat([1, 2], 200, axis=3),
        lambda m: m.tile([1], (-200, -200)),
        lambda m: m.where(m.ones((20, 2)), m.ones(30), 0),
        lambda m: m.dot(m.ones((40, 2)), m.ones((1, 40))),
    ):
        with pytest.raises(ValueError):
            bad(rnp)


def test_lists_of_split_arrays_are_stacked_where_numpy_takes_one_array(gather_limit):
    def calls(m):
        u, v = m.arange(150.0), m.linspace(99, 0, 150)
        return (
            m.diff([u, v], axis=0),
            m.nanvar(a=(u, v), axis=0),
            m.linalg.norm([u, v], axis=0),
            m.where(u > 9, [u, v], [v, u]),
            m.logical_and.reduce([u > 1, u < 5]),
            m.sqrt([u, v]),
            m.concatenate([u, v[:120]]),
            m.concatenate([[u, v], [v, u]]),
            m.concatenate([m.zeros(1), u]),
            m.select([u > 9, u > 3], [m.ones(1), v]),
            m.full((3, 2, 150), [u, v]),
            m.vectorize(abs)([u, v]),
            m.block([[u], [v]]),
            m.lexsort([u, v // 9]),
            m.r_[[u, v], [v, u]],
            m.array_equal([u, v], (u, v)),
            m.array_equiv([u, u], u),
        )

    gather_limit(0)
    for actual, expected in zip(calls(rnp), calls(np), strict=True):
        assert_close(actual, expected)


def test_ragged_lists_and_functions_without_dispatch_are_left_to_numpy():
    u = rnp.arange(150.0)
    assert not rnp.array_equal([u, u[1:]], [u, u[1:]])
    with pytest.raises(ValueError):
        rnp.mean([u, u[1:]])
    whole = u.gather()
    assert_same(rnp.r_["0,2", u, u], np.r_["0,2", whole, whole])
    assert_same(rnp.asarray_chkfinite([u, u]), np.array([whole, whole]))
    assert_same(np.asarray(rnp.bmat([[u[None], u[None]]])), np.tile(whole, (1, 2)))
    assert_same(rnp.vectorize(str)(u), np.vectorize(str)(whole))
    assert rnp.vectorize(np.sum, signature="(n)->()")(u) == whole.sum()


def test_series_give_small_arrays_and_evaluate_without_a_gather(gather_limit):
    def calls(m):
        x = m.linspace(0, 1, 200)
        p = m.polynomial.Chebyshev([1, 2, 3], domain=[0, 2])
        q = (p * p).deriv().convert(kind=m.polynomial.Polynomial)
        return p(x), q([x, x]), q.coef[(x * 3).astype(int)], p([0, 1]), p.roots(), *p.linspace(5)

    gather_limit(0)
    for actual, expected in zip(calls(rnp), calls(np), strict=True):
        assert type(actual) is not np.ndarray
        assert_close(actual, expected)
    ours, theirs = rnp.polynomial.Legendre([1, 2]), np.polynomial.Legendre([1, 2])
    assert (ours + theirs, theirs + ours, repr(ours)) == (2 * theirs, 2 * ours, repr(theirs))
    assert pickle.loads(pickle.dumps(ours)) == ours(ours.identity())
    assert isinstance(theirs, rnp.polynomial.legendre.Legendre)


def test_assertions_take_containers_of_split_arrays(gather_limit):
    gather_limit(0)
    x = rnp.arange(150.0)
    rnp.testing.assert_allclose([x, x], rnp.stack([x, x]))
    rnp.testing.assert_equal({"a": [x, x[1:]], "b": 1}, {"b": 1, "a": (x + 0, x[1:])})
    for wrong in ({"a": [x, x]}, {"a": [x, x[:-1]]}, {"a": [x]}, {"b": [x, x[1:]]}):
        with pytest.raises(AssertionError):
            rnp.testing.assert_equal({"a": [x, x[1:]]}, wrong)


def test_stand_ins_pass_for_numpys_functions():
    assert isinstance(rnp.sin, np.ufunc)
    assert not isinstance(rnp.sum, rnp.ufunc)
    assert (rnp.add.nin, rnp.add.identity, rnp.abs.__name__) == (2, 0, "absolute")
    assert rnp.abs is rnp.absolute
    assert {np.sum: 1, np.add: 2}[rnp.sum] == 1
    assert rnp.add == np.add != rnp.subtract
    assert inspect.signature(rnp.mean) == inspect.signature(np.mean)
    assert rnp.mean.__doc__ == np.mean.__doc__
    assert pickle.loads(pickle.dumps(rnp.add.reduce)) is rnp.add.reduce


def test_every_spelling_of_an_import_works():
    for name in ("fft", "ma", "ma.core", "lib.stride_tricks", "polynomial.chebyshev", "matlib"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PendingDeprecationWarning)
            ours = importlib.import_module(f"rankwise.numpy.{name}")
        assert ours is functools.reduce(getattr, name.split("."), rnp)
        theirs, names, expected = importlib.import_module(f"numpy.{name}"), {}, {}
        exec(f"from {ours.__name__} import *", names)
        exec(f"from {theirs.__name__} import *", expected)
        assert names.keys() == expected.keys()
    assert importlib.import_module("rankwise.numpy.random.mtrand") is np.random.mtrand
    names = {}
    exec("from rankwise.numpy.linalg import *; from rankwise.numpy.typing import NDArray", names)
    assert names["eigh"] is rnp.linalg.eigh
    assert names["LinAlgError"] is np.linalg.LinAlgError
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("rankwise.numpy.nothing")


def test_every_array_is_an_ndarray():
    @functools.singledispatch
    def is_array(value):
        return False

    is_array.register(rnp.ndarray, lambda value: True)
    for x in (rnp.ones(200), rnp.ones(2), np.ones(2), np.ma.ones(2)):
        assert isinstance(x, rnp.ndarray | None)
        assert issubclass(type(x), rnp.ndarray)
        assert is_array(x)
        assert rnp.ndarray.sum(x) == x.size
        assert_same(x.view(rnp.ndarray) + 1, np.full(x.size, 2.0))
        match x:
            case rnp.ndarray():
                continue
        pytest.fail("no match")
    assert [type(rnp.ones(200)), type(rnp.ones(2)), np.ndarray] == [rnp.ndarray] * 3
    assert not isinstance([1], rnp.ndarray)
    assert not is_array([1])
    assert rnp.ndarray[tuple[int], np.dtype[np.float64]].__origin__ is rnp.ndarray


def test_ndarray_makes_arrays_and_subclasses():
    assert type(rnp.ndarray((20, 20), "i2", order="F")) is rw.Array
    small = rnp.ndarray(5)
    assert type(small) is SmallArray
    assert not small.any()
    small.resize(10, refcheck=False)
    memory = bytearray(208)
    rnp.ndarray(200, "u1", memory, 8)[0] = 7
    assert memory[8] == 7

    class Mine(rnp.ndarray):
        def __new__(cls, length):
            return rnp.ndarray.__new__(cls, length)

        def __array_ufunc__(self, ufunc, method, *inputs):
            inputs = [x.view(rnp.ndarray) if isinstance(x, Mine) else x for x in inputs]
            return super().__array_ufunc__(ufunc, method, *inputs).view(Mine)

    assert Mine.__bases__ == (np.ndarray,)
    assert not isinstance(small, Mine)
    assert type(result := rnp.add(Mine(200), 1)) is Mine
    assert result.tolist() == [1] * 200


def test_a_replicated_result_of_another_context_is_never_split_over_the_world():
    with rw.Context() as ctx:
        x = rw.ones((3, 500), ctx=ctx)
        for row in (x.sum(0), np.max(x, 0), rnp.mean(x, 0), x.argmin(0), rnp.add.reduce(x)):
            assert type(row) is np.ndarray
            assert_same(x + (row - 1), np.ones((3, 500)) + (row - 1))
        assert type(np.roots(x[0, :4])) is np.ndarray  # by the fallback


def test_an_interrupt_while_a_stand_in_is_made_reaches_the_caller(monkeypatch):
    original = __import__

    def interrupted(name, *args):
        if name == "numpy":
            raise KeyboardInterrupt
        return original(name, *args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("builtins.__import__", interrupted)
        rw._core.wrapping(len)
