"""Places where NumPy swallows an error, reads its arguments oddly, or checks more than it seems."""

import datetime
import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy._core import _umath_tests

import rankwise as rw
import rankwise.numpy as rnp
from parity import check
from rankwise._array.order import is_packed
from support import assert_close, assert_same, distribute, launch

M = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("module", [np, rnp])
def test_sequences_of_split_arrays_can_be_compared(module):
    for compare in (module.array_equal, module.array_equiv):
        check(lambda a, f=compare: (f(np.nonzero(a), np.nonzero(a)), f([a], [a + 1])), M)
        check(lambda a, f=compare: (f(list(a), a), f(M, list(a)), f([[a]], rnp.array([[M]]))), M)
        check(lambda a, f=compare: (f([a, a[0]], [a, a[0]]), f([a, a], [a]), f([a], None)), M)


def test_an_object_is_compared_with_each_element():
    for other in (Fraction(3), object(), {}):
        check(lambda a, b=other: (a == b, b != a, b in a, np.array_equiv(a * 0 + 3, b)), M)
    check(lambda days: days == datetime.date(1970, 1, 3), np.arange(5).astype("M8[D]"))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_bmat_takes_split_blocks():
    x = rw.asarray(M)
    for made in (rnp.bmat([[x, M]]), rnp.bmat([x, x]), rnp.bmat("x, M"), rnp.bmat(np.tile(x, 2))):
        assert type(made) is np.matrix
        assert_same(made, np.tile(M, 2))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_plain_bmat_gives_the_matrix():
    assert_same(np.bmat(rw.asarray(M)), np.bmat(M))


def test_polynomials_broadcast_against_a_split_array():
    series = np.array([[1.0, 2.0], [3.0, 4.0]])
    for x in (np.arange(2.0), M):
        check(lambda a: np.polynomial.polynomial.polyvalfromroots(a, [5.0, 7.0]), x)
        check(lambda a: np.polynomial.polynomial.polyval(a, series), x)
        check(lambda a: np.polynomial.chebyshev.chebval(a, series), x)
        check(lambda a: np.polynomial.polynomial.polyval(a, [1.0, 2.0, 3.0]), x)
    assert not isinstance(rw.asarray(M), np.ndarray)


def test_the_method_choose_takes_its_choices_one_by_one():
    labels = M.astype(int) % 2
    check(lambda i, a, b: (i.choose(a, b), i.choose([a, b]), i.choose(1, 2, 3)), labels, M, -M)
    check(lambda i, a, out: i.choose(a, 7, out=out, mode="wrap") is out, labels + 2, M, -M)


def test_digitize_orders_bins_with_nan_as_numpy_does():
    for bins in itertools.product([1, 5, np.nan], repeat=3):
        for right in (False, True):
            function = lambda x, b=bins, r=right: np.digitize(x, b, r)  # noqa: E731
            check(function, np.zeros(5), fails=None, note=bins)
    check(np.digitize, np.arange(7.0), [np.nan, 5, 5, 1])
    check(np.digitize, np.arange(7.0), np.zeros(0))


def test_small_arrays_start_equal_on_every_rank():
    for make in (
        lambda: rnp.empty(12),
        lambda: rnp.empty_like(M),
        lambda: rnp.empty_like(rnp.ones(12)),
    ):
        np.full(12, 7.0)  # NumPy hands this memory out next
        made = make()
        assert type(made) is type(rnp.ones(1))
        assert rw.world.size == 1 or not made.any()  # one rank has no copy to differ from
    assert rnp.empty(2, object).tolist() == [None, None]
    assert isinstance(rnp.empty_like(rw.ones(2)), rw.Array)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("k", [-10.5, -1.5, -0.5, 0.5, 1.5, 2.0, -1])
def test_a_fractional_diagonal_is_truncated_as_numpy_does(k):
    assert_same(rnp.tri(300, k=k), np.tri(300, k=k))


@pytest.mark.skipif(not hasattr(_umath_tests, "conv1d_full"), reason="NumPy 2.1 added the check")
def test_a_gufunc_checks_its_core_sizes():
    convolve = _umath_tests.conv1d_full
    for size in (4, 5, 6):
        check(
            lambda a, out: convolve(a, [1.0, 2], out=out), M, np.zeros((3, size)), fails=size != 5
        )
        check(
            lambda a, out: convolve(a, [1.0, 2], out, axes=[0, 0, (0,)]),
            *(M, np.zeros((size, 4))),
            fails=size != 4,
        )


def test_results_have_numpys_order_in_memory():
    def in_c_order(result):
        return is_packed(result) if isinstance(result, rw.Array) else result.flags.c_contiguous

    for compute in (
        *(lambda a: np.vecdot(a.T, a.T), lambda a: a.T @ a.T.mT, lambda a: np.vecdot(a.T, a.T).T),
        *(lambda a: np.add(a.T, 1, order="C"), lambda a: np.divmod(a, 2, order="F")[1].T),
        # A layout may be a reversed view, which is contiguous in neither order.
        lambda a: np.add(a.copy().T, 1, order="A"),
        lambda a: np.add(a, 1, order="F", out=a.copy()),
        *(lambda a: rnp.vectorize(abs)(a.T), lambda a: rnp.vectorize(abs)(a.T).T),
    ):
        whole = np.arange(48).reshape(2, 3, 4, 2)
        check(lambda a, f=compute: (f(a) + 0, in_c_order(f(a))), whole, every_layout=True)


def test_new_arrays_keep_their_byte_order():
    for make in (
        lambda m: m.arange(70_000, dtype=">i4"),
        lambda m: m.linspace(0, 1, 70_000, dtype=">f8"),
        lambda m: m.array(m.arange(70_000), ">f8"),
    ):
        assert_same(make(rnp), make(np))


def test_a_weighted_quantile_at_a_step_picks_numpys_element():
    weights = np.random.default_rng(0).random(200)
    steps = np.cumsum(weights) / np.cumsum(weights)[-1]
    function = lambda a, w: np.quantile(a, steps, method="inverted_cdf", weights=w)  # noqa: E731
    check(function, np.arange(200.0), weights)


def test_small_arrays_have_the_bits_of_split_ones():
    real = np.random.default_rng(0).uniform(0.1, 0.9, 500)
    for a in (real, real.astype("f4"), real + 1j * real[::-1], (real * 50).astype(int)):
        small, split = rnp.array(a), distribute(a)
        for compute in (
            *(np.exp, np.log, np.tan, np.arcsinh, np.tanh, np.log1p, np.sinc, np.angle, np.abs),
            *(lambda x: x**1.7, lambda x: 2.5**x, lambda x: x * x[::-1], lambda x: np.sin(x[::3])),
            lambda x: np.power.outer(x[:9], x[:9] / 7),
            lambda x: np.cos(x, out=x * 0.0, where=real > 0.5),
        ):
            assert_same(compute(small), compute(split), (a.dtype, compute))


def test_small_arrays_keep_numpys_rules_around_the_loop():
    a = rnp.array(M)
    assert np.exp(a.T).flags.f_contiguous
    assert_same(a.astype("i1") ** a.astype("i1"), M.astype("i1") ** M.astype("i1"))
    assert_close(np.exp(a, dtype="f4"), np.exp(M, dtype="f4"))
    assert_same(np.power(a.astype("f4"), 3), M.astype("f4") ** 3)
    assert_same(np.hypot(a, a.astype("g")), np.hypot(M, M.astype("g")))
    assert_close(np.exp(a, where=rw.ones(4, bool), out=rw.zeros((3, 4))), np.exp(M))
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log"):
        np.log(a)
    with pytest.raises(ValueError, match="negative integer powers"):
        a.astype(int) ** -1


@pytest.mark.parametrize("count", [0, 1, 7, 70_000])
def test_geometric_sequences_take_numpys_arguments(count):
    for make in (
        lambda m: m.geomspace([1, -2], [[9, -5]], count, axis=-1),
        lambda m: m.geomspace(1j, 1000j, count, endpoint=False),
        lambda m: m.geomspace(np.float32(2), 9, count, dtype="f4"),
        lambda m: m.logspace(0, [1, 2], count, base=[[2], [3]], axis=1),
        lambda m: m.logspace(np.float32(0), 2, count, base=np.float64(3)),
    ):
        assert_close(make(rnp), make(np), make.__code__.co_firstlineno, ulps=16)


@pytest.mark.launches
def test_a_range_needs_no_more_memory_than_its_result():
    job = launch(
        """
        import re, rankwise.numpy as np
        def peak():
            return int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) << 10
        n, kept = 2**23, [np.geomspace(1, 2, 10**5).sum()]
        singles = lambda *_: np.arange(2 * n, dtype="f4")
        for make in (np.linspace, np.logspace, np.geomspace, singles):
            before = peak()
            kept.append(make(1, 2, n))
            kept[-1].local
            assert 0.7 * 8 * n < peak() - before < 1.3 * 8 * n, (make, (peak() - before) / (8 * n))
        """
    )
    assert job.returncode == 0, job.stderr
