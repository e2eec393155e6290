"""The library's failures as Python's exceptions, and np.errstate."""

import errno
import warnings

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, several_ranks


def test_failures_have_numpys_types_and_the_program_goes_on():
    frozen = np.zeros(4)
    frozen.flags.writeable = False
    cases = [
        (ValueError, lambda A: A(np.ones(3)) + A(np.ones(4))),
        (TypeError, lambda A: A(np.ones(3)) << 1),
        (OverflowError, lambda A: A(np.ones(3, "i1")) + 300),
        (ValueError, lambda A: np.power(A([2, 2, 2]), A([1, 2, -1]))),
        (ValueError, lambda A: np.sin(A(np.ones(4)), out=frozen)),
        (IndexError, lambda A: A([1, 2])[2]),
    ]
    for error, attempt in cases:
        for make in (np.array, rw.asarray):
            with pytest.raises(error):
                attempt(make)
    assert rw.ones(5).sum() == 5


def test_bad_ufunc_arguments_raise_what_numpy_raises():
    cases = [
        (TypeError, lambda m, a: m.add(a)),
        (TypeError, lambda m, a: m.add(a, a, a, a)),
        (TypeError, lambda m, a: m.add(a, a, a, out=a)),
        (TypeError, lambda m, a: m.add(a, a, out=[0, 0, 0])),
        (ValueError, lambda m, a: m.add(a, a, out=(a, a))),
        (TypeError, lambda m, a: m.divmod(a, a, out=a)),
        (TypeError, lambda m, a: m.add(a, a, colour=1)),
        (TypeError, lambda m, a: m.add(a, a, out=a, where=a)),
        (ValueError, lambda m, a: m.add(a, a, casting="rough")),
        (ValueError, lambda m, a: m.add(a, a, order="Z")),
        (TypeError, lambda m, a: m.add(a, a, subok=1)),
        (TypeError, lambda m, a: m.add(a, a, dtype="f8", signature="dd->d")),
        (ValueError, lambda m, a: m.add(a, a, signature="d->d")),
        (ValueError, lambda m, a: m.add(a, a, signature=(float, float))),
        (ValueError, lambda m, a: m.sin.reduce(a)),
        (ValueError, lambda m, a: m.sin.outer(a, a)),
        (TypeError, lambda m, a: m.add.reduce()),
        (TypeError, lambda m, a: m.add.reduce(a, 0, axis=0)),
        (TypeError, lambda m, a: m.add.reduce(a, [0])),
        (TypeError, lambda m, a: m.add.accumulate(1.0)),
        (ValueError, lambda m, a: m.add.accumulate(a[None], axis=None)),
    ]
    for error, attempt in cases:
        for module in (np, rw):
            with pytest.raises(error):
                attempt(module, module.ones(3))


def test_an_axis_error_carries_the_axis_and_the_dimensions():
    with pytest.raises(np.exceptions.AxisError) as caught:
        rw.ones((2, 2)).sum(axis=-3)
    assert (caught.value.axis, caught.value.ndim) == (-3, 2)


def test_a_file_error_carries_its_errno(shared_tmp):
    with pytest.raises(FileNotFoundError, match="absent.npy") as caught:
        rw.load(shared_tmp / "absent.npy")
    assert caught.value.errno == errno.ENOENT


def test_an_impossible_allocation_is_a_memory_error():
    with pytest.raises(MemoryError):
        rw.empty(2**56)


def test_a_masked_array_is_kept_or_refused_rather_than_unmasked():
    masked = np.ma.array([1, 2], mask=[True, False])
    assert rw.add(rw.ones(2), masked).tolist() == [None, 3]
    with pytest.raises(TypeError, match="mask"):
        rw.asarray(masked)


@several_ranks
def test_ranks_that_disagree_get_a_collective_error_and_only_that_context_stops():
    ctx = rw.Context()
    with pytest.raises(rw.CollectiveError):
        rw.ones(10 + 4 * ctx.rank, ctx=ctx).sum()
    with pytest.raises(rw.CollectiveError):
        rw.ones(10, ctx=ctx)
    assert rw.ones(10).sum() == 10


def one_zero():
    """Only rank 0 has a zero to divide by."""
    return rw.arange(2.0 * rw.world.size)


def test_a_warning_has_numpys_words_and_is_recorded_on_every_rank():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (1 / one_zero()).gather()
        with np.errstate(divide="ignore"):
            (1 / one_zero()).gather()
    expected = [(RuntimeWarning, "divide by zero encountered in divide", __file__)]
    found = [(each.category, str(each.message), each.filename) for each in caught]
    assert found == expected


def test_errstate_raise_raises_on_every_rank_and_ends_with_its_block():
    x = one_zero()
    with np.errstate(divide="raise"):
        assert_same(x * 2, x.gather() * 2)
        with pytest.raises(FloatingPointError, match="divide by zero encountered in divide"):
            1 / x
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match="overflow"):
        rw.full(9, 1e308).sum()
    with np.errstate(all="ignore"):
        assert (1 / x).max() == np.inf


def test_errstate_call_reaches_the_handler_on_every_rank():
    calls = []

    def handler(kind, flags):
        calls.append((kind, flags, rw.ones(3).sum()))

    with np.errstate(invalid="call", call=handler):
        np.sqrt(one_zero() - 1)
    assert calls == [("invalid value", 8, 3)]
