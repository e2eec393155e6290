"""rankwise inside `@njit`. What does not depend on the rank count is marked to run once."""

import os

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import rankwise as rw
from rankwise.numba import allreduce, bcast, rank, scan, size
from support import NUMBERS, assert_same, launch

RANK, SIZE = rw.world.rank, rw.world.size
once = pytest.mark.launches


@rw.vectorize
def smooth(state, value):
    return 0.75 * state + value


@numba.njit(nogil=True)
def collectives(send, total, running, shared, root):
    allreduce(np.maximum, send, total)
    scan(smooth, send, running)
    bcast(shared, root)
    return rank(), size()


def values_of(rank):
    return np.random.default_rng(rank).standard_normal((4, 6))


def test_collectives_work_on_strided_arrays_in_compiled_code():
    everyone = np.array([values_of(r)[::-1, ::2] for r in range(SIZE)])
    everyone[-1, 0, 0] = np.nan
    send, total, running, shared = np.zeros((4, 4, 6))[:, :, ::2]
    send[...] = shared[...] = everyone[RANK]
    assert collectives(send, total, running, shared, SIZE - 1) == (RANK, SIZE)
    assert_same(total, everyone.max(0))
    assert_same(running, smooth.accumulate(everyone)[RANK])
    assert_same(shared, everyone[-1])

    with pytest.raises(ValueError, match="shape"):
        collectives(send, total[: 3 if RANK == SIZE - 1 else 4], running, shared, 0)
    with pytest.raises(ValueError, match=f"root {SIZE}"):
        collectives(send, total, running, shared, SIZE)


def test_collectives_take_every_numeric_dtype_and_any_shape():
    for dtype, shape in zip(NUMBERS, [(), (0,), (3,), (2, 3)] * 4):
        everyone = np.array([np.full(shape, 100 * (r + 1)) for r in range(SIZE)]).astype(dtype)
        total, running, shared = (everyone[RANK, ...].copy() for _ in range(3))
        allreduce(rw.add, total, total)
        scan(np.add, running, running)
        bcast(shared, SIZE // 2)
        expected = np.add.accumulate(everyone, dtype=dtype)
        assert_same(total, expected[-1, ...])
        assert_same(running, expected[RANK, ...])
        assert_same(shared, everyone[SIZE // 2, ...])


@once
def test_ranks_that_pass_different_arrays_get_an_error_and_not_a_hang():
    job = launch(
        """
        import numba, numpy as np, rankwise as rw
        from rankwise.numba import bcast, rank
        try:
            numba.njit(lambda a: bcast(a[rank():]))(np.ones(3))
        except rw.CollectiveError:
            print("refused")
        """,
        2,
    )
    assert job.stdout.count("refused") == 2, job.stderr


@once
def test_ufuncs_take_scalars():
    @numba.njit
    def scalars(a, n):
        return rw.hypot(a, 4), smooth(a, n), rw.divmod(n, 2), rw.less(a, n), rw.power(n, n)

    assert scalars(3.0, 7) == (5.0, 9.25, (3, 1), True, 7**7)
    with pytest.raises(ValueError, match="negative"):
        scalars(3.0, -7)


@once
def test_ufuncs_take_arrays_with_or_without_an_output():
    @numba.njit
    def arrays(matrix, row, narrow):
        rw.subtract(matrix[1:], matrix[:-1], matrix[1:])
        return smooth(matrix, row), rw.add(row, 2, out=narrow), rw.modf(matrix.T)

    a, row = values_of(0), np.arange(12)[::2]
    matrix, narrow = a.copy(), np.zeros(6, "i1")
    smoothed, same, parts = arrays(matrix, row, narrow)
    a[1:] -= a[:-1]
    assert_same(matrix, a)
    assert_same(smoothed, 0.75 * a + row)
    assert same is narrow
    assert_same(narrow, (row + 2).astype("i1"))
    assert_same(parts, np.modf(a.T))
    with pytest.raises(ValueError, match="broadcast"):
        arrays(matrix, row[:2], narrow)


@once
def test_arrays_are_cast_to_the_loop_that_numpy_would_take():
    add = numba.njit(lambda a, b: rw.add(a, b))
    a, b = np.arange(6, dtype="f4").reshape(3, 1, 2), np.arange(8).reshape(4, 2)
    assert_same(add(a, b), a + b)
    assert_same(add(a[:0], b), a[:0] + b)


@once
def test_a_kernel_may_call_ufuncs_and_a_ufunc_may_be_an_argument():
    nested = rw.vectorize(lambda a, n: smooth(rw.sqrt(a), rw.power(2, n)))
    n = np.arange(40000) % 5
    assert_same(nested(4.0, rw.asarray(n)), 1.5 + 2**n)
    with pytest.raises(ValueError, match="negative"):
        nested(4.0, rw.asarray(39990 - np.arange(40000)))
    assert numba.njit(lambda f, a: f(a))(rw.negative, 2) == -2


@once
def test_a_collective_inside_a_kernel_is_an_error_and_not_a_hang():
    @rw.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
    def share(row, result):
        allreduce(rw.add, row, result)

    with pytest.raises(RuntimeError, match="inside one of its own loops"):
        share(rw.ones((20000, 2)))


@once
def test_what_is_not_supported_fails_at_compile_time_by_name():
    dates, floats = np.zeros(2, "M8[s]"), np.zeros(2)
    for function, argument, text in [
        (lambda a: bcast(a), dates, r"bcast does not support dtype datetime64\[s\]"),
        (lambda a: allreduce(rw.add, a, a), np.zeros(2, "U3"), "does not support dtype .*unichr"),
        (lambda a: scan(rw.sin, a, a), floats, "scan takes a binary ufunc"),
        (lambda a: rw.sin(a), dates, r"sin: no loop for \(datetime64\[s\]\)"),
        (lambda a: rw.matmul(a, a), floats, "matmul has core dimensions"),
        (lambda a: rw.sqrt(a, a), np.zeros(2, int), "cannot cast the output from float64 to int64"),
    ]:
        with pytest.raises(TypingError, match=text):
            numba.njit(function)(argument)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_a_job_of_one_rank():
    from rankwise.numba import rank, size

    place = numba.njit(lambda: (rank(), size()))
    assert place() == (rw.world.rank, rw.world.size)
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if place() == (rank(), size()) == (0, 1) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
