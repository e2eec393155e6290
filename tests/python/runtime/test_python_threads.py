"""Python threads, and Python code that runs inside the library's loops."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rankwise as rw
from rankwise._ufunc.numpy_fallback import temporary_ufunc
from support import assert_same

pytestmark = pytest.mark.usefixtures("time_limit")


def copying_ufunc(during):
    """A ufunc that calls `during` while the library is in the middle of a call."""

    def compute(source, target):
        during()
        target[...] = source

    return temporary_ufunc("copy", compute, 1, (np.dtype(float),) * 2)


def test_threads_take_turns_and_get_their_own_results():
    x = rw.arange(20_000.0 * rw.world.size)
    block = x.local.copy()

    def work(seed):
        # Only calls that send nothing: the threads' order differs from rank to rank.
        for step in range(20):
            assert_same((x * seed + step).local, block * seed + step)
            assert rw.add.reduce(np.full(10_000, seed)) == 10_000 * seed

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_each_thread_has_its_own_errstate():
    def divide(mode):
        raised = 0
        with np.errstate(divide=mode):
            for _ in range(30):
                try:
                    rw.divide(1, np.zeros(10_000))
                except FloatingPointError:
                    raised += 1
        return raised

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(divide, ["raise", "ignore"])) == [30, 0]


def test_other_threads_run_during_a_long_call():
    a, ticks, done = np.ones(400_000), [0], threading.Event()

    def tick():
        while not done.wait(0.0002):
            ticks[0] += 1

    interval = sys.getswitchinterval()
    thread = threading.Thread(target=tick)
    sys.setswitchinterval(1000)  # so that only a released GIL lets the thread run
    try:
        thread.start()
        before = ticks[0]
        ran = any(rw.sin(a) is not None and ticks[0] > before for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        done.set()
        thread.join()
    assert ran


def test_arrays_may_die_inside_a_loop_or_on_another_thread_during_a_call():
    x = rw.ones(2 * rw.world.size)
    x.local.sum()
    live = rw.world.stats()["bytes_live"]
    here = [rw.ones(500), rw.ones(500).local]
    elsewhere = [rw.ones(500), rw.from_local(np.ones(9), copy=False).local]

    def drop():
        here.clear()
        thread = threading.Thread(target=elsewhere.clear)
        thread.start()
        thread.join()

    assert copying_ufunc(drop)(x).sum() == x.size
    assert rw.world.stats()["bytes_live"] == live


def test_a_call_from_inside_a_loop_is_an_error_and_not_a_deadlock():
    x = rw.ones(2)
    with pytest.raises(RuntimeError, match="inside one of its own loops"):
        copying_ufunc(lambda: x + 1)(x)


class Refusal(LookupError):
    pass


def test_an_exception_of_the_users_own_type_reaches_every_rank():
    def refuse():
        raise Refusal("not {this} one")

    with pytest.raises(Refusal, match="not {this} one"):
        copying_ufunc(refuse)(rw.ones(1))
