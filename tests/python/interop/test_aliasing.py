"""Code that counts on sharing an array's memory gets NumPy's answer, or an error."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import blas, lapack
from sklearn.utils import check_random_state

import rankwise as rw
import rankwise.numpy as rnp
from support import assert_same, counted, whole

M = np.arange(20.0).reshape(5, 4)
RECORDS = np.array([(i, i / 2) for i in range(5)], [("a", "i4"), ("b", "f8")])


@pytest.mark.parametrize(
    "shuffle",
    [np.random.shuffle, np.random.RandomState(1).shuffle, np.random.default_rng(1).shuffle],
)
@pytest.mark.parametrize("values", [M, RECORDS])
def test_numpys_shuffle_refuses_what_it_would_duplicate(shuffle, values):
    x = rw.asarray(values)
    with pytest.raises(TypeError, match="permutation"):
        shuffle(x)
    assert_same(x, values)


def test_numpys_shuffle_still_takes_vectors_and_lists():
    x, items = rw.arange(9), list(range(9))
    np.random.default_rng(1).shuffle(x)
    np.random.default_rng(1).shuffle(items)
    assert x.tolist() == items == np.random.default_rng(1).permutation(9).tolist()


def test_blas_and_lapack_write_in_place():
    def work(make):
        x, m = make(M[0].copy()), make(np.asfortranarray(M.T @ M + np.eye(4)))
        assert blas.daxpy(make(M[1].copy()), y=x, a=2.0) is x
        blas.dscal(3.0, x[1:])
        lapack.dpotrf(m)
        lapack.dgetrf(m, overwrite_a=True)
        return x, m, blas.get_blas_funcs("gemv", [m])(1.0, m, x)

    for ours, theirs in zip(work(rw.asarray), work(np.asarray)):
        assert_same(whole(ours), theirs)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: pd.Series(x, copy=False),
        lambda x: pd.DataFrame({"x": x}, copy=False).iloc[:, 0].array,
        lambda x: pd.array(x, "f8", copy=False),
    ],
)
def test_pandas_without_a_copy_follows_and_refuses_writes(make):
    x = rw.arange(5.0)
    column = make(x)
    x += 1
    assert list(column) == [1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="read-only"):
        column[0] = 9


@pytest.mark.parametrize(
    "make",
    [
        lambda m: np.ma.array(m, mask=M > 9),
        lambda m: rnp.ma.masked_array(m[1:].T)[::2],
        lambda m: np.ma.masked_where(M > 9, m, copy=False),
        lambda m: np.matrix(m, copy=False),
        lambda m: m.view([("a", "f8"), ("b", "f8")], np.recarray).b,
    ],
)
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_a_subclass_over_an_array_sees_later_writes(make):
    ours, theirs = rw.asarray(M), M.copy()
    views = make(ours), make(theirs)
    for write in ("m += 1", "m[2, 1] = -1", "m[1:3, :2] = 0.5", "m[m > 15] = 7", "m[4] *= 2"):
        exec(write, {"m": ours})
        exec(write, {"m": theirs})
        assert views[0].tolist() == views[1].tolist()


def test_writes_stop_gathering_once_the_subclass_is_gone():
    x = rw.zeros(5)
    masked = np.ma.array(x)
    assert counted("bytes_gathered", lambda: x.fill(1)) == masked.nbytes * (rw.world.size > 1)
    del masked
    gc.collect()
    assert counted("bytes_gathered", lambda: x.fill(2)) == 0


@pytest.mark.parametrize("needs", [None, "W", ["c_contiguous", "A", "E"], "F", "O", "CWO"])
@pytest.mark.parametrize("key", [np.s_[:], np.s_[:, ::2]])
def test_require_copies_only_where_numpy_does(needs, key):
    def written(module, m):
        result = module.require(m[key], requirements=needs)
        result += 1
        return m, result, result.flags.f_contiguous

    for ours, theirs in zip(written(rnp, rw.asarray(M)), written(np, M.copy())):
        assert np.array_equal(whole(ours), theirs)


def test_asarray_chkfinite_gives_the_array_itself():
    x = rw.arange(5.0)
    assert rnp.asarray_chkfinite(x) is x
    x[4] = np.inf
    with pytest.raises(ValueError, match="infs or NaNs"):
        rnp.asarray_chkfinite(x)


def test_compiled_code_cannot_write_to_what_two_arguments_share():
    @pytest.importorskip("numba").njit
    def add(a, b):
        for i in range(len(a)):
            a[i] += b[i]

    m = rw.asarray(M)
    add(m[:, 0], m[:, 1])
    assert_same(m[:, 0], M[:, 0] + M[:, 1])
    with pytest.raises(ValueError, match="two of its split arguments share"):
        add(m[1:, 0], m[:-1, 0])


def test_new_small_arrays_can_be_resized():
    m = rw.asarray(M)
    for make in (lambda: m.sum(axis=0), lambda: rnp.random.default_rng(1).normal(M[0])):
        a = make()
        a.resize(6)
        assert a.tolist() == [*make().tolist(), 0, 0]


def test_the_random_module_serves_as_a_random_state():
    def draws(random):
        random.seed(3)
        return [*stats.norm.rvs(size=2, random_state=random), check_random_state(random).rand()]

    assert draws(rnp.random) == draws(np.random)
    assert not isinstance(rnp.random, np.random.RandomState)
    assert pickle.loads(pickle.dumps(rnp.random.rand)) is rnp.random.rand
