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


def test_a_kernel_that_seeds_itself_gives_numpys_draws():
    @rw.vectorize
    def first_draw(number):
        np.random.seed(number)
        return np.random.random()

    seed(7, 7)
    expected = [np.random.RandomState(number).random() for number in range(5)]
    assert first_draw(rw.arange(5)).gather().tolist() == expected
