"""Scalars, NumPy operands and options that differ between ranks are caught by default."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp

pytestmark = [
    pytest.mark.skipif("rw.world.size == 1", reason="needs several ranks"),
    pytest.mark.usefixtures("time_limit"),
]
N = 24


def odd_one():
    return int(rw.world.rank == rw.world.size - 1)


def in_place(x, k):
    x *= 2.0 + k
    return x


def assigned(x, k):
    x[3:9] = k
    return x


def scattered(x, k):
    np.add.at(x, np.array([1, 2 + k]), 1.0)
    return x


CALLS = {
    "a float": ("multiply", lambda x, k: x * (0.5 + k)),
    "an integer": ("add", lambda x, k: x + k),
    "the sign of zero": ("copysign", lambda x, k: np.copysign(x, -0.0 if k else 0.0)),
    "a NumPy scalar": ("subtract", lambda x, k: x - np.float32(k)),
    "one element of a row": ("add", lambda x, k: x + np.eye(N)[17] * k),
    "a strided row": ("add", lambda x, k: x + np.eye(N)[:, 5 + k]),
    "a list": ("add", lambda x, k: x + [k] * N),
    "an early step": ("add", lambda x, k: np.sin(x * 2 + k) * 3),
    "in place": ("multiply", in_place),
    "an assignment": ("assignment", assigned),
    "at": ("add.at", scattered),
    "a mask": ("add", lambda x, k: np.add(x, 1, out=x, where=np.arange(N) > k)),
    "where": ("where", lambda x, k: np.where(x > 1, x, k)),
    "initial": ("add.reduce", lambda x, k: np.add.reduce(x, initial=k)),
    "reduceat": ("add.reduceat", lambda x, k: np.add.reduceat(x, [0, 3 + k])),
    "a product": ("matmul", lambda x, k: x @ np.full(N, 1.0 + k)),
    "asarray": ("", lambda x, k: rw.asarray(np.arange(N) + k, ctx=x.ctx)),
    "full": ("", lambda x, k: rw.full(N, 1.5 + k, ctx=x.ctx)),
    "linspace": ("", lambda x, k: rw.linspace(0, 1 + k, N, ctx=x.ctx)),
    "concatenate": ("concatenate", lambda x, k: np.concatenate([x, np.full(2, 1.0 * k)])),
    "a percentile": ("percentile", lambda x, k: np.percentile(x, 10 + k)),
    "percentiles": ("percentile", lambda x, k: np.percentile(x, np.array([5, 10 + k]))),
    "ddof": ("std", lambda x, k: np.std(x, ddof=k)),
    "ddof of a method": ("var", lambda x, k: x.var(ddof=k)),
    "bins": ("histogram", lambda x, k: np.histogram(x, [0, 5 + k, 30])),
    "a table": ("searchsorted", lambda x, k: np.searchsorted(np.array([1, 5 + k]), x)),
    "interp": ("interp", lambda x, k: np.interp(x, [0, 30], [0, 1 + k])),
    "ddof by position": ("std", lambda x, k: x.std(None, None, None, k)),
    "einsum": ("einsum", lambda x, k: np.einsum("i,i->i", np.full(N, 1.0 + k), x)),
    "members": ("isin", lambda x, k: np.isin(x, [1, 5 + k])),
    "members that are text": ("", lambda x, k: np.isin(x.astype("U4"), ["1.0", f"{5 + k}.0"])),
    "a union": ("union1d", lambda x, k: np.union1d([1, 50 + k], x)),
    "an order that is kept": ("setdiff1d", lambda x, k: np.setdiff1d([50 + k, 51 - k], x, True)),
    "an order that is reported": (
        "intersect1d",
        lambda x, k: np.intersect1d(x, [1 + k, 2 - k], return_indices=True),
    ),
    "a date": ("add", lambda x, k: x.astype("m8[D]") + np.datetime64(k, "D")),
    "a long double": ("add", lambda x, k: x + np.longdouble(k)),
}


@pytest.mark.parametrize("case", CALLS)
def test_the_next_agreement_names_the_call_and_the_likely_cause(case):
    name, call = CALLS[case]
    with rw.Context() as ctx:
        x, other = rw.arange(float(N), ctx=ctx), rw.ones(N, ctx=ctx)
        call(x, 1)
        assert other.sum() == N
        with pytest.raises(rw.CollectiveError, match=f"different.* to {name}.*unseeded.*clock"):
            call(x, odd_one())
            other.sum()


def test_a_large_operand_is_sampled():
    with rw.Context() as ctx, pytest.raises(rw.CollectiveError, match="values to add"):
        large = np.zeros((300, 300))
        large[150:160] = odd_one()
        (rw.ones((300, 300), ctx=ctx) + large).sum()


def test_rw_debug_compares_every_element(monkeypatch):
    monkeypatch.setenv("RW_DEBUG", "1")
    with rw.Context() as ctx, pytest.raises(rw.CollectiveError, match="values to add"):
        large = np.zeros(90000)
        large[12345] = odd_one()
        (rw.ones(90000, ctx=ctx) + large).sum()


def test_closing_is_an_agreement_too():
    with pytest.raises(rw.CollectiveError, match="values to .*multiply"), rw.Context() as ctx:
        rw.ones(N, ctx=ctx) * odd_one()


def test_extra_reads_on_one_rank_do_not_hide_a_difference():
    with rw.Context() as ctx:
        x = rw.ones(N, ctx=ctx)
        if ctx.rank == 0:
            assert (x * 3).local[0] == 3
        assert (x * 2).sum() == 2 * N
        if ctx.rank == 0:
            assert (x * 3).local[0] == 3
        with pytest.raises(rw.CollectiveError, match="unseeded"):
            (x * odd_one()).sum()


def test_what_may_differ_harmlessly_is_not_compared():
    rank = rw.world.rank
    padded = np.dtype([("a", "i1"), ("b", "f8")], align=True)
    records = np.full(N * padded.itemsize, rank, np.uint8).view(padded)
    records["a"], records["b"] = 1, 2
    long_doubles = np.full(N * 16, rank, np.uint8).view(np.longdouble)
    np.add(np.zeros(N, np.longdouble), 1, out=long_doubles)
    with rw.Context() as ctx:
        x = rw.ones((N, 2), ctx=ctx)
        assert rw.asarray(records, ctx=ctx)["b"].sum() == 2 * N
        assert (x[:, 0] * long_doubles).sum() == N
        assert np.sum(x, 0, None, np.full(2, 1.0 * rank)).tolist() == [N, N]
        assert np.add(x, 1, out=np.full((N, 2), 1.0 * rank)).sum() == 4 * N
        rows = np.arange(2.0 * N).reshape(N, 2)
        assert (x * (np.asfortranarray(rows) if odd_one() else rows)).sum() == rows.sum()
        assert rw.add(np.ones(3), rank).tolist() == [1 + rank] * 3
        assert x.sum() == 2 * N


SET_CALLS = {
    "isin": lambda x, members: np.isin(x, members),
    "isin by keyword": lambda x, members: np.isin(x, test_elements=members, invert=True),
    "setdiff1d": lambda x, members: np.setdiff1d(x, members, assume_unique=True),
    "setdiff1d from": lambda x, members: np.setdiff1d(members, x),
    "union1d": lambda x, members: np.union1d(members, x),
    "setxor1d": lambda x, members: np.setxor1d(x, members, assume_unique=True),
    "intersect1d": lambda x, members: np.intersect1d(x, ar2=members, assume_unique=True),
}


@pytest.mark.parametrize("container", [list, np.array])
@pytest.mark.parametrize("dtype", ["i8", "f8", "U3"])
@pytest.mark.parametrize("case", SET_CALLS)
def test_the_members_of_a_set_may_come_in_any_order(case, dtype, container):
    whole, members = np.arange(N).astype(dtype), np.arange(60, 0, -3).astype(dtype)
    mine = container(np.roll(members, 7 * rw.world.rank).tolist())
    with rw.Context() as ctx:
        result = SET_CALLS[case](rw.asarray(whole, ctx=ctx), mine)
        result = result.gather() if isinstance(result, rw.Array) else result
    np.testing.assert_array_equal(result, SET_CALLS[case](whole, members))


@pytest.mark.parametrize("name", ["std", "var", "mean", "sum", "prod"])
def test_an_output_given_by_position_is_not_compared(name):
    whole = np.arange(2.0 * N).reshape(N, 2) % 3
    with rw.Context() as ctx:
        x = rw.asarray(whole, ctx=ctx)
        for call in (getattr(x, name), lambda *args: getattr(np, name)(x, *args)):
            out = np.full(2, 1.0 * ctx.rank)
            call(0, None, out)
            np.testing.assert_allclose(out, getattr(whole, name)(0))


@pytest.mark.filterwarnings("ignore:'where' used without 'out'")
def test_what_a_small_ufunc_skips_is_zero():
    def leave_litter():
        return [np.full(N, 1.0 + rw.world.rank) for _ in range(8)] and None

    k = rnp.arange(float(N))
    mask, kept = k > 2, rnp.full(N, 7.0)
    leave_litter()
    inverse = rnp.divide(1, k, where=mask)
    leave_litter()
    quotient, remainder = rnp.divmod(k, 2, out=(kept, None), where=mask)
    assert inverse[:4].tolist() == [0, 0, 0, 1 / 3]
    assert (quotient[:4].tolist(), remainder[:4].tolist()) == ([7, 7, 7, 1], [0, 0, 0, 1])
    assert rnp.add(k[5, ...], 1, where=False) == 0
    with rw.Context() as ctx:
        assert (rw.ones(N, ctx=ctx) * inverse).sum() == pytest.approx(inverse.sum())


def in_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def test_a_pool_that_takes_tasks_in_another_order_is_caught():
    with rw.Context() as ctx, ThreadPoolExecutor(1) as pool:
        x = rw.ones(N, ctx=ctx)
        scaled = [x * 2, x * 3]
        with pytest.raises(rw.CollectiveError, match="pool of threads"):
            pool.submit(scaled[odd_one()].sum).result()


def test_threads_may_write_in_any_order():
    with rw.Context() as ctx:
        x = rw.zeros(N, ctx=ctx)
        writes = [lambda: x[:5].fill(1), lambda: x[5:].fill(2)]
        for write in writes[::-1] if odd_one() else writes:
            in_a_thread(write)
        assert x.sum() == 5 + 2 * (N - 5)


def test_threads_that_write_different_values_are_caught():
    with rw.Context() as ctx:
        x = rw.zeros(N, ctx=ctx)
        in_a_thread(lambda: x.fill(odd_one()))
        with pytest.raises(rw.CollectiveError, match="different writes"):
            x.sum()


def test_writes_are_compared_again_once_other_threads_have_finished():
    with rw.Context() as ctx:
        x = rw.zeros(N, ctx=ctx)
        in_a_thread(lambda: x.fill(1))
        assert x.sum() == N
        if odd_one():
            x[7] = 5
        with pytest.raises(rw.CollectiveError, match="different writes"):
            x.sum()


def test_a_write_that_one_rank_s_thread_never_makes_is_caught_by_the_end():
    with pytest.raises(rw.CollectiveError, match="different writes"), rw.Context() as ctx:
        x = rw.zeros(N, ctx=ctx)
        in_a_thread(lambda: odd_one() and x.fill(1))


def test_an_argument_whose_dtype_has_no_kind_is_left_uncompared():
    scaled = np._core._multiarray_umath._get_sfloat_dtype()(1.0)
    values = np.full(3, float(rw.world.rank)).view(scaled)
    rw._core.expect_same_arguments(rw.world, "function", -1, (values,), {})
    assert rw.ones(4).sum() == 4
