"""Compiled kernels that draw random numbers never repeat them from rank to rank."""

import random

import numpy as np
import pytest

import rankwise as rw

numba = pytest.importorskip("numba")


@numba.njit
def seed(for_numpy, for_python):
    np.random.seed(for_numpy)
    random.seed(for_python)


@pytest.fixture(autouse=True)
def leave_other_seeds_on_each_rank():
    yield
    seed(rw.world.rank, rw.world.rank)


@pytest.mark.parametrize("vectorize", [rw.vectorize, numba.vectorize], ids=["ours", "numbas"])
@pytest.mark.parametrize("in_numpy", [True, False])
def test_one_seed_on_several_ranks_is_refused_and_one_for_each_works(vectorize, in_numpy):
    function = (lambda a: a + np.random.random()) if in_numpy else (lambda a: a + random.random())
    noisy, x = vectorize(["f8(f8)"])(function), rw.zeros(60)
    seeds = (rw.world.rank, 7)
    seed(*(seeds if in_numpy else seeds[::-1]))
    assert len(set(noisy(x).gather())) == 60
    seed(7, 7)
    if rw.world.size == 1:
        assert len(set(noisy(x).gather())) == 60
    else:
        with pytest.raises(ValueError, match="same seed on several ranks"):
            noisy(x)


def test_other_kinds_of_kernel_do_not_repeat_their_draws():
    def noisy(row, result):
        result[0] = row[0] + np.random.random()

    doubles, sizes = numba.types.CPointer(numba.float64), numba.types.CPointer(numba.intp)

    @numba.cfunc(numba.void(numba.types.CPointer(doubles), sizes, sizes, doubles))
    def loop(args, dimensions, steps, data):
        for i in range(dimensions[0]):
            args[1][i * steps[1] // 8] = np.random.random()

    by_pointer = rw.vectorize(lambda a: a)
    by_pointer.add_loop("d->d", loop)
    decorators = rw.guvectorize, numba.guvectorize
    kernels = [each(["void(f8[:], f8[:])"], "(n)->()")(noisy) for each in decorators]
    for kernel in (*kernels, by_pointer):
        seed(rw.world.rank, 7)
        assert len(set(kernel(rw.zeros((60, 1))).gather().flat)) == 60
        seed(7, 7)
        if rw.world.size > 1:
            with pytest.raises(ValueError, match="same seed on several ranks"):
                kernel(rw.zeros((60, 1)))
    if rw.world.size > 1:
        with pytest.raises(ValueError, match="draws random numbers"):
            rw.Ufunc("noise", 1, 1).add_loop("d->d", loop)


def test_a_kernel_that_seeds_itself_gives_numpys_draws():
    @rw.vectorize
    def first_draw(number):
        np.random.seed(number)
        return np.random.random()

    seed(7, 7)
    expected = [np.random.RandomState(number).random() for number in range(5)]
    assert first_draw(rw.arange(5)).gather().tolist() == expected
