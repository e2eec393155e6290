"""Other libraries' ufuncs on split arrays."""

import numba
import numpy as np
import pytest
from numpy._core import _umath_tests
from scipy import special

import rankwise as rw
from support import assert_close, assert_same, counted, distribute, fuses, layouts

LONG = 5000 * rw.world.size  # every block is large enough to be left pending


def test_special_functions_give_scipys_bits_and_dtypes():
    rng = np.random.default_rng(0)
    a, n = rng.random((13, 70)), rng.integers(0, 6, (13, 70))
    expressions = [
        lambda A: special.erf(A(a)),
        lambda A: special.erf(A(a.astype("f4"))[:, ::-3]),
        lambda A: special.gamma(A(a) + 1j),
        lambda A: special.gammaln(A(n.astype("i1"))),
        lambda A: special.jv(2, A(a.astype("f4"))),
        lambda A: special.eval_legendre(A(n), a[0]),
        lambda A: special.betainc(A(a), 2.0, A(a[:, :1])),
        lambda A: special.hyp2f1(0.5, A(a), 3, A(a) / 2),
        lambda A: special.airy(A(a)),
        lambda A: special.expit(A(a.astype("g"))),
        lambda A: special.erf(A(a), dtype="f4"),
        lambda A: special.xlogy.outer(A(a[0]), a[:, 0]),
    ]
    for number, expression in enumerate(expressions):
        assert_same(expression(lambda b: distribute(b, rng)), expression(np.array), number)
    # On NumPy's arrays, SciPy 1.17 mishandles `where`.
    masked = special.erf(distribute(a, rng), out=rw.zeros(a.shape, "f4"), where=n > 2)
    assert_same(masked, np.where(n > 2, special.erf(a), 0).astype("f4"))
    with pytest.raises(TypeError):
        special.erf(rw.ones(2), out=rw.ones(2, int))


@pytest.mark.kernels
def test_every_special_function_gives_scipys_values():
    rng = np.random.default_rng(1)
    ufuncs = {f for f in vars(special).values() if isinstance(f, np.ufunc)}
    assert len(ufuncs) > 200
    for ufunc in sorted(ufuncs, key=lambda f: f.__name__):
        codes = max(ufunc.types, key=lambda t: (t.count("l") + t.count("p"), t.count("d")))
        inputs = [rng.integers(1, 4, 8).astype(code) for code in codes[: ufunc.nin]]
        inputs[-1] = inputs[-1] / 4 if codes[ufunc.nin - 1] == "d" else inputs[-1]
        actual = ufunc(*(rw.asarray(each)[::2] for each in inputs))
        assert_same(actual, ufunc(*(each[::2].copy() for each in inputs)), ufunc.__name__)


def test_special_functions_fold_from_the_left():
    rng = np.random.default_rng(2)
    a, places = rng.random((40, 3)) + 1, rng.integers(0, 3, 40)
    for x in layouts(a):
        assert_same(special.agm.reduce(x, initial=2), special.agm.reduce(a, initial=2))
        assert_same(special.kl_div.reduce(x), special.kl_div.reduce(a))
        assert_same(special.agm.accumulate(x, 1), special.agm.accumulate(a, 1))
        assert_same(special.agm.reduceat(x, [0, 9, 4]), special.agm.reduceat(a, [0, 9, 4]))
    for line in layouts(a[:, 0]):
        assert_same(special.agm.accumulate(line), special.agm.accumulate(a[:, 0]))
        assert_same(special.agm.reduce(line, initial=2), special.agm.reduce(a[:, 0], initial=2))
    table, expected = rw.ones(3), np.ones(3)
    for target, A in ((table, rw.asarray), (expected, np.array)):
        special.agm.at(target, A(places), A(a[:, 0]))
        special.erf.at(target, A(places))
    assert_same(table, expected)


@fuses
def test_special_functions_fuse_and_keep_the_warnings_of_earlier_steps():
    x = rw.asarray(a := np.linspace(0, 1, LONG))
    results = []
    assert counted("agreements", lambda: results.append(special.erf(x / 2) * x + 1)) == 0
    assert counted("passes", lambda: results[0].local) == 1
    assert_same(results[0], special.erf(a / 2) * a + 1)
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log"):
        special.erf(np.log(x * 0)).local  # noqa: B018


@fuses
@pytest.mark.filterwarnings("error")
def test_a_fused_loop_that_raises_on_one_rank_spoils_no_fold():
    orders = np.full(LONG, 3.0)
    orders[-1] = 3.5
    for fold in (np.sum, np.cumsum, np.subtract.reduce, np.all, np.argmax):
        with pytest.raises(RuntimeWarning, match="truncated"):
            fold(special.expn(rw.asarray(orders), 0.5) * 2)
    assert rw.ones(2).sum() == 2


def test_scipys_errstate_is_that_of_the_call():
    x = rw.arange(LONG * 1.0)[::-1]
    earlier = special.gammaln(x)
    with special.errstate(singular="raise"):
        with pytest.raises(special.SpecialFunctionError, match="singular"):
            special.gammaln(x)
        assert earlier.max() == np.inf


@numba.vectorize
def lazy_root(a, b):
    if a < 0:
        raise ArithmeticError("negative")
    return np.sqrt(a) + b


@numba.vectorize(["f8(f8, f8)"], identity=0)
def frozen_sum(a, b):
    return a + b


def test_a_numba_ufunc_compiles_on_first_use_and_raises_on_every_rank():
    a = np.arange(40000.0)
    out = rw.zeros(2 * a.size)[::2]
    assert lazy_root(rw.asarray(a), 1, out=out) is out
    assert_same(out, np.sqrt(a) + 1)
    a[-3] = -1
    with pytest.raises(ArithmeticError, match="negative"):
        lazy_root(rw.asarray(a), 1)
    with pytest.raises(ArithmeticError, match="negative"):
        lazy_root.outer(rw.asarray(a), np.ones(2))


def test_a_numba_ufunc_folds_with_its_identity():
    a = np.random.default_rng(3).standard_normal((300, 5))
    for x in layouts(a):
        assert_same(frozen_sum.reduce(x, axis=None), x.sum())
        assert_same(frozen_sum.accumulate(x), x.cumsum(0))
    assert frozen_sum.reduce(x[:0], axis=None) == 0
    assert_same(frozen_sum(rw.arange(4), True), np.arange(4) + 1.0)


@fuses
def test_a_numba_ufunc_that_cannot_raise_fuses():
    x = rw.ones(LONG)
    frozen_sum(x, x)
    assert counted("passes", lambda: (frozen_sum(x * 2, x) - 1).local) == 1


def test_numpys_generalised_ufuncs_run_on_each_ranks_matrices():
    from numpy.linalg import _umath_linalg as linalg

    a = np.random.default_rng(4).random((9, 3, 3))
    for x in layouts(a):
        assert_close(linalg.det(x), linalg.det(a))
    wide = a.astype("g")
    assert_close(rw.asarray(wide) @ a[0], wide @ a[0])


def test_a_gufunc_of_one_large_core_falls_back(gather_limit):
    a = np.arange(2.0**20 + 1)
    x = rw.asarray(a)
    assert_same(_umath_tests.cumsum(x), np.cumsum(a))
    out = rw.zeros(len(a))
    assert _umath_tests.cumsum(x, out=out) is out
    assert_same(out, np.cumsum(a))
    gather_limit(2**20)
    with pytest.raises(TypeError, match="RW_GATHER_LIMIT"):
        _umath_tests.cumsum(x)


@pytest.mark.launches
def test_the_other_kinds_of_numba_ufunc_are_wrapped():
    @numba.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def spread(row, result):
        if row[0] < 0:
            raise ValueError("negative")
        result[0] = row[-1] - row[0]

    parallel = numba.vectorize(["f8(f8, f8)"], target="parallel", identity=0)(lambda a, b: a + b)
    objects = numba.vectorize(["f8(f8)"], forceobj=True)(lambda a: float(str(int(a))))
    a = np.arange(60000.0).reshape(-1, 3)
    x = rw.asarray(a)
    assert_same(spread(x), np.full(len(a), 2.0))
    with pytest.raises(ValueError, match="negative"):
        spread(59000 - x)
    assert_same(parallel(x, 1), a + 1)
    assert parallel.reduce(x[:100], axis=None) == a[:100].sum()
    assert_same(objects(x[:100] + 0.25), a[:100])
