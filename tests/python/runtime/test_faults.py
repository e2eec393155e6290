"""Signals, timeouts, forks and threads: each ends the job, or raises, within seconds."""

import signal
import subprocess
import sys

import pytest

from support import MPIEXEC, launch

pytestmark = pytest.mark.launches

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, rankwise as rw
def soon(action, *args):
    threading.Timer(0.3, action, args).start()
"""

# Each rank waits for the other, in a context of its own.
DEADLOCK = """
x, y = rw.ones(4), rw.ones(4, ctx=rw.Context())
{before}
x.max() if rw.world.rank else y.sum()
"""

# Python sets no handler if it starts with the signal ignored, as under `nohup` or `&`.
USUAL_CTRL_C = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"


def run(script, ranks=2, **keywords):
    return launch(PRELUDE + script, ranks, timeout=30, **keywords)


def test_a_killed_rank_ends_the_job():
    job = run("x = rw.ones(4)\nif rw.world.rank: os.kill(os.getpid(), signal.SIGKILL)\nx.sum()")
    assert job.returncode != 0
    assert "signal 9" in job.stdout + job.stderr


@pytest.mark.parametrize(
    ("script", "call"),
    [
        (DEADLOCK.format(before="rw.world.rank and time.sleep(600)"), "add.reduce"),
        ("rw.world.rank and time.sleep(600)\nrw.Context()", "context"),
        ("rw.world.rank and time.sleep(600)", "the end of the program"),
    ],
    ids=["a call", "a new context", "the end"],
)
def test_a_rank_that_waits_past_rw_timeout_names_its_call_and_ends_the_job(script, call):
    # Set late, so that a slow start does not count.
    opening = "from mpi4py import MPI\nMPI.COMM_WORLD.Barrier()\nos.environ['RW_TIMEOUT'] = '1'\n"
    job = run(opening + script)
    assert job.returncode != 0
    assert f"rank 0 of 2 has waited for other ranks in {call}" in job.stderr


def test_rw_timeout_covers_a_rank_that_never_starts_mpi():
    script = """
if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
    time.sleep(600)
rw.ones(3)
"""
    job = run(script, env={"RW_TIMEOUT": "0.5"})
    assert job.returncode != 0
    assert "rank 0 has waited for other ranks in MPI_Init" in job.stderr


def test_rw_timeout_counts_each_wait_alone_and_not_the_work():
    script = """
rw.ones(1)
os.environ["RW_TIMEOUT"] = "1"
x = rw.ones(4, ctx=rw.Context())
for step in range(12):
    time.sleep(0.1 * rw.world.rank)
    assert x.sum() == 4
"""
    job = run(script)
    assert job.returncode == 0, job.stderr


INTERRUPT = "soon(os.kill, os.getpid(), signal.SIGINT)"
ENDLESS = "rw.subtract.reduce(np.broadcast_to(1.0, 10**14))"


@pytest.mark.parametrize(
    "script",
    [DEADLOCK.format(before=INTERRUPT), f"rw.ones(3)\n{INTERRUPT}\n{ENDLESS}"],
    ids=["waiting", "computing"],
)
def test_ctrl_c_ends_a_job_whose_ranks_are_all_in_a_call(script):
    job = run(USUAL_CTRL_C + script)
    assert job.returncode != 0
    assert "is still in a call 2 seconds after Ctrl-C" in job.stderr


def test_a_job_that_gives_up_after_the_launchers_ctrl_c_does_not_report_success():
    script = f"""{PRELUDE}{USUAL_CTRL_C}
try:
    rw.ones(4).sum()
    print("ready", flush=True)
    time.sleep(30)
except KeyboardInterrupt:
    sys.exit(1)
"""
    command = [*MPIEXEC, "-n", "2", sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as job:
        job.stdout.readline(), job.stdout.readline()
        job.send_signal(signal.SIGINT)
        assert job.wait(timeout=30) != 0


def test_ctrl_c_between_calls_is_a_keyboard_interrupt_that_a_program_may_survive():
    script = f"""
x = rw.ones(4)
try:
    {INTERRUPT}
    time.sleep(600)
except KeyboardInterrupt:
    time.sleep(2.3 * rw.world.rank)
    print(x.sum())
signal.raise_signal(signal.SIGINT) if rw.world.rank else x.sum()
"""
    job = run(USUAL_CTRL_C + script)
    assert job.returncode != 0
    assert "4.0" in job.stdout
    assert "rank 1 has an uncaught KeyboardInterrupt" in job.stderr


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_stops_an_endless_reduction_of_one_rank_and_the_program_goes_on(threads):
    script = f"""
x = rw.arange(2e6)
m = np.broadcast_to(x[:, None], (x.size, x.size))
endless = [
    lambda: (m * m).sum(),
    lambda: np.sin(m).max(axis=1),
    lambda: (m - 1).argmax(),
    lambda: {ENDLESS},
]
for call in endless:
    try:
        {INTERRUPT}
        call()
    except KeyboardInterrupt:
        print(x.sum())
"""
    job = run(USUAL_CTRL_C + script, None, env={"OMP_NUM_THREADS": threads, "RW_FUSE": "1"})
    assert (job.returncode, job.stdout.split()) == (0, ["1999999000000.0"] * 4), job.stderr


def test_a_programs_own_handler_of_ctrl_c_runs_after_a_reduction_and_does_not_stop_it():
    script = """
signal.signal(signal.SIGINT, lambda *_: print("handled", rw.ones(3).sum()))
ones = np.broadcast_to(1.0, 10**7)
rw.ones(1)
while True:
    start = time.monotonic()
    assert rw.subtract.reduce(ones) == 2 - ones.size
    if time.monotonic() - start > 0.3:
        break
    ones = np.broadcast_to(1.0, 4 * ones.size)
threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
print(rw.subtract.reduce(ones) == 2 - ones.size)
"""
    job = run(script, None)
    assert (job.returncode, job.stdout.split()) == (0, ["handled", "3.0", "True"]), job.stderr


FORK = """
def in_child(action):
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            print(action())
        except RuntimeError as error:
            print(error)
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_forked_child_reads_its_parents_arrays_and_cannot_send_them(tmp_path):
    script = """
x = rw.ones(10**6)
assert np.sin(x).sum() > 0
in_child(lambda: (rw.add.reduce(rw.multiply(np.ones(10**6), 3)), (x + 1).local.max()))
in_child(x.sum)
held = threading.Thread(target=lambda: print("total", x.sum()))
# Rank 0's thread stays in its call until rank 1 joins it.
while rw.world.rank == 1 and not os.path.exists(sys.argv[1]):
    time.sleep(0.01)
held.start()
if rw.world.rank == 0:
    time.sleep(0.3)
    in_child(lambda: x + 1)
    os.mkdir(sys.argv[1])
held.join()
"""
    job = run(FORK + script, args=[tmp_path / "forked"], env={"OMP_NUM_THREADS": "2"})
    assert job.returncode == 0, job.stderr
    expected = {
        "(np.float64(3000000.0), np.float64(2.0))": 2,
        "cannot use its parent's MPI": 2,
        "forked while another thread was in a call": 1,
        "1000000.0": 2,
    }
    assert {text: job.stdout.count(text) for text in expected} == expected, job.stdout


def test_without_a_launcher_a_forked_child_can_use_its_parents_arrays():
    job = run(FORK + "x = rw.arange(9)\nin_child(lambda: np.sort(x[x > 6]).gather())", None)
    assert (job.returncode, job.stdout.strip()) == (0, "[7 8]"), job.stderr


def test_threads_that_take_two_contexts_in_opposite_orders_are_refused():
    script = """
def total(x):
    try:
        x.sum()
    except (RuntimeError, rw.CollectiveError) as error:
        print(error)
arrays = [rw.ones(4, ctx=rw.Context()) for _ in range(2)][:: 1 - 2 * rw.world.rank]
soon(total, arrays[1])
total(arrays[0])
assert rw.ones(3).sum() == 3
"""
    job = run(script)
    assert "two threads are calling on different contexts" in job.stdout, job.stderr
    assert job.returncode == 0, job.stderr


def test_other_threads_are_refused_where_mpi_does_not_allow_them():
    script = """
import mpi4py
mpi4py.rc.thread_level = "funneled"
from mpi4py import MPI
from concurrent.futures import ThreadPoolExecutor
x = rw.ones(4)
error = ThreadPoolExecutor().submit(x.sum).exception()
assert ("MPI_THREAD_SERIALIZED" in str(error)) == (MPI.Query_thread() < MPI.THREAD_SERIALIZED)
assert x.sum() == 4
"""
    job = run(script)
    assert job.returncode == 0, job.stderr


def test_running_out_of_communicators_is_an_error_and_not_an_abort():
    script = """
kept = []
try:
    while len(kept) < 2500:  # MPICH has about 2,000
        kept.append(rw.Context())
except RuntimeError as error:
    assert "too many may be open" in str(error)
    kept.pop().close()
assert rw.ones(3, ctx=rw.Context()).sum() == 3
"""
    job = run(script)
    assert job.returncode == 0, job.stderr


def test_many_operations_and_contexts_leave_memory_references_and_handles_flat():
    script = """
import ctypes, gc
from mpi4py import MPI

class Heap(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t),
                ("between", ctypes.c_size_t * 2), ("used", ctypes.c_size_t),
                ("after", ctypes.c_size_t * 2)]
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Heap

x, index = rw.arange(40.0), rw.arange(40)[::-1]
def failing():
    try:
        x[index + 1]
    except IndexError:
        pass
calls = [lambda: x * 2, x.sum, x.cumsum, lambda: x[1:] - x[:-1], x.gather, lambda: x[index],
         lambda: np.add.at(x, index, 0), lambda: np.sort(x), lambda: x[3], failing]

def work(operations, contexts):
    for step in range(operations):
        calls[step % len(calls)]()
    for step in range(contexts):
        ctx = rw.Context()
        assert rw.ones(3, ctx=ctx).sum() == 3
        if step % 2:
            ctx.close()
    del ctx
    for _ in range(3):
        rw.Context().close()
    gc.collect()
    sys._clear_type_cache()
    probe, heap = MPI.COMM_WORLD.Dup(), mallinfo()
    handle = probe.py2f() & 0xFFFF  # the lowest free slot, or near it
    probe.Free()
    exact = [sys.getrefcount(each) for each in (x, index, rw.world, rw.Array, rw.Context)]
    exact.append(rw.world.stats()["bytes_live"])
    return exact, heap.used + heap.mapped, sys.getallocatedblocks(), handle

# MPICH takes 1 MiB when a message first arrives ahead of its receive, so let one do that now.
comm = MPI.COMM_WORLD
early = comm.Isend(bytes(8), 1 - comm.rank)
comm.Barrier()
comm.Recv(bytearray(8))
early.Wait()

before = after = work(1000, 100)
growth = []
for _ in range(10):
    earlier, after = after, work(10_000, 500)
    growth.append(after[1] - earlier[1])
growth.sort()
print(before, after, growth)
assert after[0] == before[0]
# MPI enlarges its pools in rare steps, which depend on timing. A leak shows in every round.
assert sum(growth[:-2]) < 8 * 500 * 16, "less than malloc's least for each context"
assert sum(growth[-2:]) < 2**20
assert after[2] - before[2] < 100
assert after[3] - before[3] < 20
"""
    job = launch(PRELUDE + script, 2, timeout=120)
    assert job.returncode == 0, job.stdout + job.stderr
