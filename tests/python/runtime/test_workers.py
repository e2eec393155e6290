"""The worker threads: how many there are, and where they run."""

import json
import os

import pytest

from support import launch

pytestmark = pytest.mark.launches
CPUS = sorted(os.sched_getaffinity(0))
several_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")

PRELUDE = """
import json, os, time
import numpy as np, rankwise as rw

rw.world.size  # MPI may start threads
others = set(os.listdir("/proc/self/task"))

def workers():
    return sorted(map(int, set(os.listdir("/proc/self/task")) - others))

def until(condition):
    # Threads end in their own time.
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)

def say(value):
    os.write(1, f"{json.dumps(value)}\\n".encode())
"""


def run(script, ranks=None, **env):
    job = launch(PRELUDE + script, ranks, env={"OMP_DYNAMIC": "false", **env})
    assert job.returncode == 0, job.stderr
    return [json.loads(line) for line in job.stdout.splitlines()]


def test_calls_of_any_size_share_one_team_and_ended_threads_leave_no_python_state():
    script = """
import ctypes
api = ctypes.pythonapi
api.PyInterpreterState_Get.restype = ctypes.c_void_p
for step in (api.PyInterpreterState_ThreadHead, api.PyThreadState_Next):
    step.restype, step.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

def states():
    count, state = 0, api.PyInterpreterState_ThreadHead(api.PyInterpreterState_Get())
    while state:
        count, state = count + 1, api.PyThreadState_Next(state)
    return count

large, small = rw.ones(200_000, np.longdouble), rw.ones(40_000, np.longdouble)
before, seen = states(), set()
for _ in range(20):
    for x in (large, small):
        np.negative(x, out=x).sum()
        seen.update(workers())
say(len(seen))

pair = rw.ones(200_000, np.longdouble, ctx=rw.Context(threads=2))
for _ in range(3):
    for x, count in ((large, 7), (pair, 1)):
        np.negative(x, out=x).sum()
        until(lambda: len(workers()) == states() - before == count)
        say(states() - before)
"""
    assert run(script, OMP_NUM_THREADS="8") == [7] + [7, 1] * 3


def test_threadpool_limits_is_obeyed_also_around_the_first_call():
    script = """
from threadpoolctl import threadpool_limits
for limit in (1, 3, None):
    with threadpool_limits(limit, "openmp"):
        assert rw.ones(1_000_000).sum() == 1_000_000
    say(len(workers()))
"""
    assert run(script, OMP_NUM_THREADS="6") == [0, 2, 5]


PLACES = """
rw.ones(1_000_000).sum()
say([sorted(os.sched_getaffinity(thread)) for thread in (0, *workers())])
"""


@several_cpus
def test_omp_proc_bind_pins_a_rank_that_has_its_cpus_to_itself():
    places = f"{{{CPUS[0]}}},{{{CPUS[1]}}}"
    found = run(PLACES, OMP_NUM_THREADS="2", OMP_PROC_BIND="close", OMP_PLACES=places)
    assert found == [[CPUS[:1], CPUS[1:2]]]


@several_cpus
def test_omp_proc_bind_does_not_put_unbound_ranks_on_one_cpu():
    unbound = {
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "PRTE_MCA_hwloc_default_binding_policy": "none",
    }
    found = run(PLACES, 2, OMP_NUM_THREADS="2", OMP_PROC_BIND="close", **unbound)
    assert found == [[CPUS, CPUS]] * 2
