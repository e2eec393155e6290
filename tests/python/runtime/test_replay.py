"""A program on rank 0 alone behaves as one process. These run under launched.py only."""

import gc
import multiprocessing
import os
import signal
import sys
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rankwise as rw
import rankwise.numpy as rnp
from rankwise import _core
from support import assert_same, counted

pytestmark = [
    pytest.mark.skipif("not _core.controls()", reason="every rank runs the tests"),
    pytest.mark.usefixtures("time_limit"),
]

LARGE = 1 << 18


def on_workers(function):
    """The number that it gives on each. Rank 0 calls it too."""
    return rw.map_overlap(
        lambda block: block + (function() or 0), rw.zeros(rw.world.size), 0
    ).gather()[1:]


def live_bytes():
    return rw.world.stats()["bytes_live"]


def traced_peak():
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def calls_sent(action):
    before = _core.call_number()
    action()
    return _core.call_number() - before


@pytest.mark.parametrize(
    "whole",
    [
        np.arange(LARGE) / 7,
        np.arange(LARGE).reshape(8, 64, -1).T,
        np.arange(5, dtype=np.float32),
        np.zeros((0, 3), np.int8),
        np.arange(2000).astype("T"),
        np.array(["a", "bc"], "T"),
    ],
    ids=lambda whole: f"{whole.dtype}{whole.shape}",
)
def test_text_is_numpys_and_fetches_only_what_it_shows(whole):
    x = rw.asarray(whole)
    assert (str(x), repr(x), f"{x}") == (str(whole), repr(whole), f"{whole}")
    assert counted("bytes_gathered", lambda: repr(x)) < 100


def test_calls_on_small_arrays_send_nothing():
    def work():
        a = rnp.linspace(0, 1, 50)
        a[3:] += rnp.random.default_rng().normal(size=47) * rnp.random.rand(47)
        str(rnp.sort(rnp.outer(a, a) @ rnp.sin(a)).sum() + rw.add(a, 1))

    assert calls_sent(work) == 0


def test_an_operator_or_a_slice_is_one_call():
    x = rw.arange(100.0)
    x[1:] = x[1:] * 2
    assert calls_sent(lambda: x.__setitem__(slice(1, None), x[1:] * 2)) == 3


def test_the_workers_free_what_rank_0_has_dropped():
    gc.collect()
    rw.sync()
    before = on_workers(live_bytes)
    parts = np.divmod(rw.arange(LARGE), 3), rw.asarray(np.arange(99).astype("T"))
    rw.sync()
    assert (on_workers(live_bytes) > before).all()
    with pytest.raises(ValueError, match="broadcast"):
        parts[0][0] + parts[0][1][1:]
    del parts
    gc.collect()
    assert (on_workers(live_bytes) == before).all()


@pytest.mark.parametrize(
    "use",
    [
        lambda x, a: rw.asarray(a),
        lambda x, a: a * x,
        lambda x, a: np.where(x > 9, a, x),
        lambda x, a: x.__setitem__(..., a) or x,
        lambda x, a: x.T + a.T,
        lambda x, a: np.concatenate([x, a]),
        lambda x, a: x.__setitem__(x >= 0, a.ravel()) or x,
    ],
)
def test_a_worker_gets_only_its_part_of_a_large_numpy_operand(use):
    a = np.arange(4.0 * LARGE).reshape(-1, 16)
    x = rw.asarray(a[::-1])
    on_workers(tracemalloc.start)
    result = use(x, a)
    assert on_workers(traced_peak).max() < a.nbytes / 8
    assert_same(result, use(a[::-1].copy(), a))


def test_a_gather_goes_to_rank_0_alone():
    x = rw.arange(LARGE)
    rw.sync()
    assert counted("bytes_sent", lambda: np.asarray(x)) < 1000


def test_idle_workers_sleep():
    before = on_workers(time.process_time)
    time.sleep(0.3)
    assert (on_workers(time.process_time) - before).max() < 0.1


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.local,
        lambda x: rw.asarray(np.array(["a"], "T")).local,
        lambda x: rw.from_local(np.zeros(2)),
        lambda x: rw.scatter(np.zeros(2)),
        lambda x: rw.bcast(np.zeros(2)),
        lambda x: rw.to_blockcyclic(x, [rw.world.size], [1]),
        lambda x: rw.Context(),
    ],
)
def test_what_needs_ranks_of_its_own_says_how_to_run_it(use):
    x = rw.arange(9)
    with pytest.raises(RuntimeError, match="mpiexec -n 4 python job.py"):
        use(x)
    assert x.sum() == 36


@pytest.mark.parametrize(
    "use", [memoryview, lambda x: np.asarray(x, copy=False), lambda x: x.__dlpack__(copy=False)]
)
def test_no_error_advises_what_the_launcher_refuses(use):
    with pytest.raises((TypeError, ValueError, BufferError), match="gather|leave out") as error:
        use(rw.arange(9))
    assert "local" not in str(error.value)


def test_a_call_that_bypasses_the_replay_raises_and_does_not_hang():
    x = rw.arange(9)
    with pytest.raises(RuntimeError, match="every rank"):
        _core.sort.__wrapped__(x, 0, True, False)
    with pytest.raises(RuntimeError, match="every rank"):
        _core.sync.__wrapped__(None)
    assert x.sum() == 36


def test_work_goes_on_after_errors():
    x = rw.arange(9.0)
    failing = [
        (IndexError, lambda: x[9]),
        (IndexError, lambda: x[x.astype(int) + 1]),  # on the last rank only
        (ValueError, lambda: x + x[1:]),
        (MemoryError, lambda: rw.zeros(1 << 55).sum()),
        (FileNotFoundError, lambda: rw.load("no such file")),
        (AssertionError, lambda: rnp.testing.assert_array_less(x, 8)),
        (np.linalg.LinAlgError, lambda: np.linalg.inv((8 - x).reshape(9, 1, 1))),
    ]
    for kind, action in failing:
        with pytest.raises(kind):
            action()
        x[1:] += x[:-1] - x[:-1]
        assert x.sum() == 36


def test_errstate_and_filters_reach_the_workers():
    x, seen = 8 - rw.arange(9.0), []  # only the last rank has a zero

    def fail(*details):
        raise KeyError(details)

    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        1 / x
    with np.errstate(divide="call", call=lambda *details: seen.append(details)):
        1 / x
    with np.errstate(divide="call", call=fail), pytest.raises(KeyError):
        1 / x
    with warnings.catch_warnings(action="error"):
        with pytest.raises(RuntimeWarning):
            1 / x
        with pytest.raises(np.exceptions.ComplexWarning):
            x[...] = x * 1j
        with np.errstate(all="ignore"):
            assert (1 / x).max() == np.inf
    with pytest.warns(RuntimeWarning, match="divide by zero") as caught:
        1 / x
    assert (len(caught), seen, x.sum()) == (1, [("divide by zero", 1)], 36)


def test_files_follow_the_working_directory_and_maps_are_writable(tmp_path, monkeypatch):
    whole = np.arange(float(LARGE))
    for folder in "ab":
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        rnp.save("x", rnp.array(whole) + ord(folder))
        mapped = rnp.load("x.npy", mmap_mode="r+")
        mapped += rnp.array(whole)
        mapped.flush()
        assert_same(rnp.load("x.npy"), 2 * whole + ord(folder))


def test_a_file_that_the_workers_cannot_see_goes_through_rank_0(tmp_path, monkeypatch):
    """As in a folder of the first node alone, where the others have a file of their own."""
    first, other, whole = tmp_path / "first", tmp_path / "other", np.arange(float(LARGE))
    for folder, values in ((first, whole), (other, -whole)):
        folder.mkdir()
        np.save(folder / "x.npy", values)
    monkeypatch.chdir(first)
    on_workers(lambda: rw.world.rank and os.chdir(other))
    x = rnp.load("x.npy")
    assert_same(x, whole)
    rnp.save("y.npy", x)
    assert_same(np.load(first / "y.npy"), whole)
    assert (os.listdir(other), len(os.listdir(first))) == (["x.npy"], 2)


def test_a_function_that_is_called_within_a_call_cannot_make_another():
    x = rw.arange(9.0)
    with (
        np.errstate(all="call", call=lambda *_: x.sum()),
        pytest.raises(RuntimeError, match="middle"),
    ):
        1 / x
    with pytest.raises(RuntimeError, match="middle"):
        rw.map_overlap(lambda block: block + x.sum(), x, 0)
    assert x.sum() == 36


def test_an_unseeded_draw_is_one_stream():
    ours = rnp.random.default_rng()
    theirs = np.random.default_rng()
    theirs.bit_generator.state = ours.bit_generator.state
    for name in ("random", "standard_normal", "random"):
        assert_same(getattr(ours, name)(LARGE), getattr(theirs, name)(LARGE))
        assert ours.integers(99) == theirs.integers(99)


def test_callbacks_run_on_rank_0_in_order():
    seen = []
    x = rw.arange(12).reshape(6, 2)
    rnp.vectorize(lambda value: seen.append(value) or 0, [int])(x)
    np.apply_along_axis(lambda row: seen.append(row.sum() + x.sum()) or 0, 1, x)
    assert seen == [*range(12), *range(67, 91, 4)]
    assert_same(rnp.vectorize(lambda _: os.getpid())(x), np.full((6, 2), os.getpid()))


def test_a_function_for_the_blocks_runs_on_every_rank_without_an_import(tmp_path, monkeypatch):
    log = tmp_path / "imports"
    source = f"import os\nopen({str(log)!r}, 'a').write('x')\nmark = lambda a: a + os.getpid()\n"
    (tmp_path / "marking.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    import marking

    try:
        marks = rw.map_overlap(marking.mark, rw.zeros(30, int), 1)
    finally:
        del sys.modules["marking"]
    assert (len(np.unique(marks)), log.read_text()) == (rw.world.size, "x")


def test_a_kernel_has_one_value_of_each_global_and_one_random_stream(monkeypatch):
    numba = pytest.importorskip("numba")
    scaled = rw.vectorize(lambda value: value * LARGE)
    scaled(np.ones(2))
    monkeypatch.setitem(globals(), "LARGE", 2)
    assert len(np.unique(scaled(rw.ones(9)))) == 1
    noise, seed = rw.vectorize(lambda _: np.random.random()), numba.njit(lambda: np.random.seed(1))
    seed()
    assert_same(noise(rw.ones(9)), np.random.RandomState(1).random(9))


def test_numbas_ufuncs_draw_from_rank_0s_seed_in_every_method():
    numba = pytest.importorskip("numba")
    seed = numba.njit(lambda: np.random.seed(1))
    noisy = numba.vectorize(["f8(f8, f8)"])(lambda a, b: a + b + np.random.random())

    @numba.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def noisy_first(row, out):
        out[0] = row[0] + np.random.random()

    whole = np.arange(18.0).reshape(9, 2)
    for call in (lambda x: noisy.reduce(x, 1), lambda x: noisy.ufunc.outer(x, x), noisy_first):
        seed()
        expected = call(whole)
        seed()
        assert_same(call(rw.asarray(whole)), expected)


def test_a_function_that_cannot_be_sent_is_refused_before_anything_is():
    x, lines = rw.arange(9), (line for line in "ab")
    with pytest.raises(TypeError, match="cannot be pickled"):
        rw.map_overlap(lambda block: block + len(next(lines)), x, 1)
    assert x.sum() == 36


def test_threads_take_turns_each_under_its_own_errstate():
    def work(k):
        x = k - rw.arange(k + 1.0)
        for _ in range(8):
            x[1:] += x[:-1] - x[:-1]
            with np.errstate(divide="raise" if k % 2 else "ignore"):
                try:
                    outcome = np.median(1 / x)
                except FloatingPointError:
                    outcome = None
        return outcome

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4, 10))) == [1 / 2, None, 1 / 3, None, 1 / 4, None]


def test_a_signals_handler_may_use_arrays_and_raise_at_any_moment():
    x, sums = rw.arange(999.0), []

    def handler(number, frame):
        sums.append(x.sum())
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        assert signal.getsignal(signal.SIGALRM) is handler
        for turn in range(20):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 2e-4 * (turn + 1))
                while True:
                    np.median(x[1:] - x[:-1]), np.fft.fft(x.reshape(9, -1))
    finally:
        assert signal.signal(signal.SIGALRM, previous) is handler
    assert sums == [999 * 499] * 20


def test_a_finaliser_may_use_arrays():
    x, sums = rw.arange(99.0), []

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            sums.append(x.sum())

    usual = gc.get_threshold()
    try:
        for count in range(1, 40, 3):
            gc.set_threshold(count, 1 << 30)
            Cycle()
            assert np.median(x) == 49
    finally:
        gc.set_threshold(*usual)
    gc.collect()
    assert sums == [99 * 49] * 13


inherited = {}


def use_inherited(row):
    inherited["own"][row] += 1
    return float(inherited["own"][row].sum() + inherited["view"][row] + rnp.ones(LARGE).sum())


def use_too_large():
    return inherited["large"].sum()


def write_to_view():
    inherited["view"][0] = 1


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_forked_children_have_the_arrays_as_they_were(gather_limit, monkeypatch):
    gather_limit(LARGE)
    whole = np.arange(36.0).reshape(9, 4)
    base = rw.asarray(whole)
    arrays = {"own": rw.asarray(whole), "view": base[:, 1], "large": rw.zeros(LARGE)}
    monkeypatch.setitem(globals(), "inherited", arrays)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        base += 1
        assert pool.map(use_inherited, range(9)) == list(whole.sum(1) + 4 + whole[:, 1] + LARGE)
        assert_same(pool.apply(np.sum, [base, 0]), (whole + 1).sum(0))
        with pytest.raises(ValueError, match="read-only"):
            pool.apply(write_to_view)
        with pytest.raises(RuntimeError, match="forked child"):
            pool.apply(use_too_large)
    assert_same(arrays["own"], whole)
