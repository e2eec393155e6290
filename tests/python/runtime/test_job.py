"""Starting MPI, and ending the job without leaving a rank waiting."""

import os
import subprocess

import pytest

from support import launch

pytestmark = pytest.mark.launches

# Asks the MPI that rankwise is linked with, as mpi4py would.
PRELUDE = """
import ctypes, os, sys
import rankwise as rw
mpi = ctypes.CDLL(rw._core.__file__)
def started():
    flag = ctypes.c_int()
    mpi.MPI_Initialized(ctypes.byref(flag))
    return bool(flag.value)
"""


def run(script, ranks=None, **keywords):
    return launch(PRELUDE + script, ranks, timeout=30, **keywords)


def test_mpi_starts_at_first_use_and_not_on_import():
    job = run("repr(rw.world); print(started()); x = rw.ones(3); print(started(), x.sum())")
    assert (job.returncode, job.stdout.split()) == (0, ["False", "True", "3.0"]), job.stderr


def test_mpi_that_someone_else_started_is_theirs_to_finalise():
    script = """
mpi.MPI_Init(None, None)
x = rw.ones(4)
assert x.sum() == 4
mpi.MPI_Finalize()
assert x.local.sum() == 2
try:
    x.sum()
except RuntimeError as error:
    print(error)
"""
    job = run(script, 2)
    assert (job.returncode, job.stdout.count("MPI_Finalize has been called")) == (0, 2), job.stderr


def test_under_someone_elses_mpi_one_rank_may_call_a_ufunc_on_numpy_arrays():
    script = """
mpi.MPI_Init(None, None)
if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
    print(rw.add([1], [2]))
mpi.MPI_Finalize()
"""
    job = run(script, 2)
    assert (job.returncode, job.stdout.strip()) == (0, "[3]"), job.stderr


@pytest.mark.parametrize(
    "script",
    [
        "if rw.world.rank == 0: x.sum()",
        "if rw.world.rank == 1: sys.exit(3)\nx.sum()",
        "y = rw.ones(9, ctx=rw.Context())\nif rw.world.rank == 1: sys.exit(3)\ny.sum()",
        "try:\n    rw.world.rank or x.sum()\nexcept rw.CollectiveError:\n    pass",
    ],
)
def test_a_rank_that_ends_while_others_call_gives_an_error_and_no_hang(script):
    job = run("x = rw.ones(9)\n" + script, 3)
    assert job.returncode != 0
    assert "CollectiveError" in job.stderr
    assert "reached the end of the program" in job.stderr


def test_exit_handlers_and_forked_children_leave_the_job_sound():
    script = """
import atexit
x = rw.ones(4)
atexit.register(lambda: print("total", x.sum()))
if rw.world.rank == 0:
    if (child := os.fork()) == 0:
        atexit._clear()
        atexit.register(rw._core.stop)
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""
    job = run(script, 2)
    assert (job.returncode, job.stdout.count("4.0")) == (0, 2), job.stderr


def test_a_launcher_of_another_mpi_is_refused():
    job = run("rw.ones(3)", env={"OMPI_COMM_WORLD_SIZE": "4"})
    assert job.returncode != 0
    assert "the launcher started 4 ranks" in job.stderr


STEP = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
TERMINAL = {"SLURM_PTY_PORT": "40000"}


@pytest.mark.parametrize("env", [STEP, STEP | TERMINAL | {"SLURM_PROCID": "1"}])
def test_srun_with_the_wrong_mpi_option_is_refused(env):
    job = run("print(rw.ones(3).sum())", env=env)
    assert (job.returncode, job.stdout) == (1, "")
    assert "the launcher started 4 ranks (SLURM_STEP_NUM_TASKS)" in job.stderr
    assert "--mpi=" in job.stderr


@pytest.mark.parametrize(
    ("env", "ranks"),
    [({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, None), (STEP | TERMINAL, None), (STEP, 1)],
    ids=["a batch script", "an interactive step", "mpiexec in a step"],
)
def test_one_rank_inside_a_slurm_allocation_runs(env, ranks):
    job = run("print(rw.ones(3).sum())", ranks, env=env)
    assert (job.returncode, job.stdout.strip()) == (0, "3.0"), job.stderr


def test_threads_may_use_mpi4py_at_once_after_rankwise_has_started_mpi():
    pytest.importorskip("mpi4py")
    script = """
from concurrent.futures import ThreadPoolExecutor
x = rw.ones(4)
from mpi4py import MPI
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
comms = [MPI.COMM_WORLD.Dup() for _ in range(3)]
with ThreadPoolExecutor(3) as pool:
    totals = pool.map(lambda comm: sum(comm.allreduce(1) for _ in range(10)), comms)
    assert x.sum() == 4
assert list(totals) == [20, 20, 20]
"""
    job = run(script, 2)
    assert job.returncode == 0, job.stderr


def test_a_second_mpi_library_is_refused(tmp_path):
    library = tmp_path / "libother_mpi.so"
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=b"int PMPI_Init(void) { return 0; }", check=True, timeout=30)
    job = run(f"ctypes.CDLL({str(library)!r}); rw.ones(3)")
    assert job.returncode != 0
    assert "two MPI libraries are loaded" in job.stderr
    assert library.name in job.stderr


def test_binding_openmps_threads_does_not_hide_cores():
    script = """
os.environ.pop("OMP_NUM_THREADS", None)
print(rw.world.threads)
"""
    job = run(script, env={"OMP_PROC_BIND": "true"})
    assert job.stdout.split() == [str(len(os.sched_getaffinity(0)))], job.stderr


def test_a_context_on_an_mpi4py_communicator_has_its_ranks():
    pytest.importorskip("mpi4py")
    script = """
from mpi4py import MPI
half = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank % 2)
ctx = rw.Context(half)
assert (ctx.rank, ctx.size) == (half.rank, half.size)
assert rw.from_local([MPI.COMM_WORLD.rank], ctx=ctx).sum() == (1 if half.size == 1 else 2)
try:
    rw.Context(MPI.COMM_NULL)
except ValueError:
    print("refused")
"""
    job = run(script, 3)
    assert (job.returncode, job.stdout.count("refused")) == (0, 3), job.stderr
