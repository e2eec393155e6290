"""The threads of NumPy's BLAS and LAPACK."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import rankwise as rw
from rankwise._runtime import blas
from support import assert_same


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    blas._libraries.cache_clear()  # other tests may have loaded SciPy's BLAS since
    with threadpool_limits(3, "blas"):
        yield


@pytest.mark.parametrize(("most", "expected"), [(1, 1), (2, 2), (8, 3)])
def test_the_count_is_lowered_and_restored_but_never_raised(most, expected):
    with pytest.raises(KeyError), blas.blas_threads(most):
        assert counts() == {expected}
        raise KeyError
    assert counts() == {3}


def test_a_product_of_matrices_holds_the_blas_to_the_ranks_threads(monkeypatch):
    seen, real = [], blas.blas_threads

    class Watched:
        def __init__(self, most):
            self.limit = real(most)

        def __enter__(self):
            self.limit.__enter__()

        def __exit__(self, *error):
            seen.append(counts())
            self.limit.__exit__(*error)

    monkeypatch.setattr(blas, "blas_threads", Watched)
    a = rw.ones((40, 40), ctx=rw.Context(threads=2))
    assert_same(a @ np.ones((40, 40)), np.full((40, 40), 40.0))
    assert seen == [{2}]
    assert counts() == {3}


def test_an_interrupt_while_the_limit_is_set_is_raised_after_the_product(monkeypatch):
    def interrupted(most):
        raise KeyboardInterrupt

    monkeypatch.setattr(blas, "blas_threads", interrupted)
    a, out = rw.ones((40, 40)), rw.zeros((40, 40))
    with pytest.raises(KeyboardInterrupt):
        rw.matmul(a, np.ones((40, 40)), out=out)
        counts()
    assert_same(out, np.full((40, 40), 40.0))
