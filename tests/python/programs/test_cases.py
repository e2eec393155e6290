"""Small inputs of the kinds that other array libraries have got wrong."""

import numpy as np
import pytest

import rankwise as rw
from rankwise import asarray as A
from support import assert_same, launch, several_ranks


def test_ranks_with_no_elements():
    assert_same(A([-7, -3]).max(), np.int64(-3))
    assert_same(A([4, 5, 6]).cumsum(), np.array([4, 9, 15]))
    assert A(np.empty((0, 3))).max(axis=1).shape == (0,)


def test_nan_on_one_rank():
    assert np.isnan(A([2.0, np.nan, 9.0]).min())


def test_unsigned_order():
    assert_same(A(np.array([2**63 + 1, 5], "u8")).min(), np.uint64(5))


def test_wrapping():
    assert_same(np.add.reduce(A(np.full(2, 30000, "i2")), dtype="i2"), np.int16(-5536))


def test_widening():
    assert_same(A([True, False, True]).sum(), np.int64(2))


def test_promotion():
    assert (A(np.ones(2, "f4")) + A(np.ones(2, "i4"))).dtype == np.float64


def test_python_scalars():
    assert_same(A([1.0]) * 1e-50, np.array([1e-50]))
    with pytest.raises(OverflowError):
        A(np.ones(2, "i1")) + 300
    assert_same(A(np.ones(2, "i1")) < 300, np.array([True, True]))


def test_half_precision():
    assert_same(A(np.array([2048, 1, 1], "f2")).sum(), np.float16(2050))


def test_long_float32_sums():
    total = A(np.full((2**20, 2), 0.1, "f4")).sum(axis=0)
    assert (total.dtype, total.shape) == (np.float32, (2,))
    assert (abs(total - 104857.6) < 1).all()


def test_byte_order():
    assert_same(A(np.array([1, 256], ">i4")).sum(), np.int64(257))


def test_fortran_order():
    assert_same(A(np.asfortranarray([[1, 2, 3], [4, 5, 6]])).ravel(), np.arange(1, 7))


def test_negative_strides():
    assert_same(A(np.arange(6))[::-2] - 1, np.array([4, 2, 0]))


def test_blocks_cut_differently():
    a = A(np.arange(5) ** 2)
    assert_same(a[2:] - a[:-2], np.array([4, 8, 12]))


def test_overlapping_out():
    a = A([1, 2, 4, 8])
    assert_same(np.add(a[1:], a[:-1], out=a[1:]), np.array([3, 6, 12]))


def test_operators_that_cannot_regroup():
    assert_same(np.subtract.accumulate(A([20, 1, 2, 3])), np.array([20, 19, 17, 14]))


def test_repeated_reduceat_index():
    assert_same(np.add.reduceat(A([3, 4, 5, 6]), [0, 2, 2]), np.array([7, 5, 11]))


def test_negative_and_repeated_at_index():
    a = A([0, 0, 0])
    assert np.add.at(a, [-1, 2, -3], [5, 6, 7]) is None
    assert_same(a, np.array([7, 0, 11]))


def test_order_of_an_index_array():
    assert_same(A(np.arange(12))[[11, 0, 5, 1]], np.array([11, 0, 5, 1]))


def test_keepdims_beside_the_split_axis():
    total = A(np.arange(8).reshape(2, 4), split=1).sum(0, keepdims=True)
    assert_same(total, np.array([[4, 6, 8, 10]]))


def test_error_in_one_thread_of_one_rank():
    with pytest.raises(ValueError):
        np.power(A([2, 2, 2]), A([1, 2, -1]))
    target = A(np.zeros(4))
    with pytest.raises(IndexError):
        np.add.at(target, A([0, 9]), 1)
    assert_same(target, np.zeros(4))


@several_ranks
def test_ranks_disagree():
    # A context takes no more calls after a mismatch, so this one gets its own.
    ctx = rw.Context()
    with pytest.raises(rw.CollectiveError):
        rw.ones(10 + 4 * ctx.rank, ctx=ctx).sum()


@pytest.mark.launches
def test_past_2_to_the_31():
    script = """
        import rankwise as rw
        assert rw.ones(2**31 + 5, dtype="u1").sum() == 2147483653
    """
    job = launch(script, 2)
    assert job.returncode == 0, job.stderr
