"""A job that fails: every rank that raised cleans up, the error prints once, and the job ends."""

import pytest

from support import launch

pytestmark = pytest.mark.launches

# Each rank logs to a file that it never closes. One handler comes before ours, and one after.
PRELUDE = """
import atexit, os, sys, threading, time
rank = int(os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")))
log = open(os.path.join(sys.argv[1], str(rank)), "w")
def note(*words):
    print(*words, file=log)
atexit.register(note, "first")
import rankwise as rw
atexit.register(note, "second")
note("start")
"""
CLEAN = ["start", "second", "first"]
CUT_SHORT = "is cut short"
PATIENT = {"RW_EXIT_TIMEOUT": "25"}
HASTY = {"RW_EXIT_TIMEOUT": "2"}


@pytest.fixture
def run(tmp_path):
    def run(script, ranks=3, env=PATIENT, options=()):
        """The job, and the words in each rank's log."""
        program = tmp_path / "program.py"
        program.write_text(PRELUDE + script)
        job = launch(program, ranks, args=[tmp_path], env=env, options=options, timeout=40)
        return job, [(tmp_path / str(rank)).read_text().split() for rank in range(ranks)]

    return run


@pytest.mark.parametrize("options", [(), ("-m", "mpi4py")], ids=["plain", "under mpi4py"])
def test_an_error_on_all_ranks_prints_once_and_waits_for_the_slowest_cleanup(run, options):
    script = """
x = rw.ones(9)
if "mpi4py" in sys.modules:
    from mpi4py import MPI
atexit.register(time.sleep, 0.3 * rank)
atexit.register(lambda: note(x.sum()))
try:
    x[9]
finally:
    note("finally")
"""
    job, logs = run(script, options=options)
    assert job.returncode == 1
    assert logs == [["start", "finally", "9.0", "second", "first"]] * 3, job.stderr
    assert (job.stderr.count("Traceback"), job.stderr.count("IndexError: ")) == (1, 1), job.stderr
    assert CUT_SHORT not in job.stderr
    assert "was not matched" not in job.stdout + job.stderr  # UCX, of a note left unreceived


def test_an_error_on_all_ranks_before_first_use_prints_once(run):
    job, logs = run("atexit.register(time.sleep, 0.3 * rank)\nopen('/no/such/input')")
    assert (job.returncode, logs) == (1, [CLEAN] * 3), job.stderr
    assert job.stderr.count("Traceback") == 1, job.stderr


def test_errors_that_differ_are_all_printed(run):
    job, logs = run("rw.ones(9)\nraise KeyError(f'part {rank}')")
    assert (job.returncode, logs) == (1, [CLEAN] * 3), job.stderr
    assert all(f"'part {rank}'" in job.stderr for rank in range(3)), job.stderr


# The other ranks start MPI only when the interpreter of the failed one has gone.
LATE = """
gone = os.path.join(sys.argv[1], "gone")
if rank == 1:
    atexit.register(os.mkdir, gone)
while rank != 1 and not os.path.exists(gone):
    time.sleep(0.1)
"""


@pytest.mark.parametrize(
    "opening",
    ["rw.ones(1)", "pass", LATE],
    ids=["in use", "before first use", "long before first use"],
)
def test_ranks_that_wait_for_a_failed_one_clean_up_and_add_no_traceback(run, opening):
    job, logs = run(f"{opening}\nif rank == 1: raise KeyError('only here')\nrw.ones(9).sum()")
    assert (job.returncode, logs) == (1, [CLEAN] * 3), job.stderr
    assert job.stderr.count("Traceback") == 1, job.stderr
    assert "KeyError: 'only here'" in job.stderr
    assert "rank 1 has an uncaught KeyError" in job.stderr
    assert CUT_SHORT not in job.stderr


def test_writes_that_a_failed_rank_skipped_are_not_reported_as_a_second_error(run):
    job, logs = run("x = rw.ones(9)\nif rank == 1: raise KeyError\nx += 2")
    assert (job.returncode, logs) == (1, [CLEAN] * 3), job.stderr
    assert "CollectiveError" not in job.stderr


def test_values_that_turn_out_to_differ_at_the_end_are_reported_once(run):
    job, logs = run("x = rw.ones(9)\nx += rank")
    assert (job.returncode, logs) == (1, [CLEAN] * 3), job.stderr
    assert job.stderr.count("CollectiveError: the ranks passed different values") == 1, job.stderr


@pytest.mark.parametrize(
    ("opening", "others"),
    [
        ("rw.ones(1)", "time.sleep(600)"),
        ("pass", "time.sleep(600)"),
        ("from mpi4py import MPI", "MPI.COMM_WORLD.Barrier()"),
    ],
    ids=["asleep", "before MPI_Init", "in a barrier"],
)
def test_ranks_that_never_notice_a_failure_are_ended(run, opening, others):
    script = f"{opening}\nif rank == 0:\n    print('last words')\n    raise KeyError\n{others}"
    job, logs = run(script, 2, HASTY)
    assert job.returncode != 0
    assert logs[0] == CLEAN
    assert "last words" in job.stdout
    assert "RW_EXIT_TIMEOUT=2 seconds after rank 0 failed" in job.stderr


@pytest.mark.parametrize(
    "obstacle",
    [
        "atexit.register(time.sleep, 600)",
        "atexit.register(x.sum)",
        "threading.Thread(target=time.sleep, args=[600]).start()",
    ],
    ids=["a handler that hangs", "a collective handler", "a thread"],
)
def test_cleanup_that_never_ends_is_cut_short_with_the_files_flushed(run, obstacle):
    script = f"x = rw.ones(9)\nif rank == 0:\n    {obstacle}\n    raise KeyError\ntime.sleep(600)"
    job, logs = run(script, 2, HASTY)
    assert job.returncode != 0
    assert logs[0] == ["start"]
    assert CUT_SHORT in job.stderr


def test_ranks_that_all_exit_before_first_use_wait_for_the_slowest_cleanup(run):
    job, logs = run("atexit.register(time.sleep, 0.3 * rank)\nsys.exit(2)")
    assert (job.returncode, logs) == (2, [CLEAN] * 3), job.stderr


def test_a_rank_that_exits_before_first_use_is_an_error_on_the_others(run):
    job, logs = run("if rank == 1: sys.exit(3)\nrw.ones(9).sum()", 2)
    assert job.returncode != 0
    assert logs == [CLEAN] * 2
    assert "rank 1 reached the end of the program" in job.stderr


def test_a_rank_that_exits_before_first_use_ends_those_that_never_start(run):
    job, logs = run("if rank == 1: sys.exit(3)\ntime.sleep(600)", 2, HASTY)
    assert job.returncode != 0
    assert logs[1] == CLEAN
    assert "seconds after rank 1 failed" in job.stderr


def test_a_rank_that_cannot_load_the_extension_ends_those_that_can():
    script = """
    import os, sys
    if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
        sys.modules["rankwise._core"] = None
    import rankwise as rw
    rw.ones(9)
    """
    job = launch(script, 2, timeout=20)
    assert job.returncode != 0
    assert "import of rankwise._core halted" in job.stderr


def test_a_rank_that_calls_exit_cleans_up_before_it_waits_for_the_others(run):
    script = """
x = rw.ones(9)
if rank == 1:
    sys.exit(3)
while "first" not in open(os.path.join(sys.argv[1], "1")).read():
    time.sleep(0.01)
x.sum()
"""
    job, logs = run(script, 2)
    assert job.returncode != 0
    assert logs == [CLEAN] * 2
    assert "rank 1 reached the end of the program" in job.stderr


@pytest.mark.parametrize(
    "opening",
    ["from mpi4py import MPI\nrw.ones(9)", "rw.ones(9)\nfrom mpi4py import MPI"],
    ids=["mpi4py starts MPI", "rankwise starts MPI"],
)
def test_under_mpi4py_a_rank_that_calls_exit_ends_those_in_a_barrier(run, opening):
    script = f"{opening}\nif rank == 1: sys.exit(3)\nMPI.COMM_WORLD.Barrier()"
    job, logs = run(script, 2, options=["-m", "mpi4py"])
    assert (job.returncode, logs[1]) == (3, CLEAN), job.stderr


def test_a_rank_that_exits_with_an_error_ends_those_in_a_barrier(run):
    script = """
from mpi4py import MPI
rw.ones(9)
if rank == 1:
    sys.exit(3)
MPI.COMM_WORLD.Barrier()
"""
    job, logs = run(script, 2, {"RW_EXIT_TIMEOUT": "0.3"})
    assert job.returncode != 0
    assert logs[1] == CLEAN
    assert "seconds after rank 1 failed" in job.stderr


def test_an_exception_in_a_thread_leaves_the_job_running(run):
    script = """
x = rw.ones(9)
thread = threading.Thread(target=lambda: 1 / rank)
thread.start()
thread.join()
try:
    sys.exit(1)  # which must not start the deadline for the wait at the end
except SystemExit:
    note(x.sum())
time.sleep(2.2 * rank)
"""
    job, logs = run(script, 2, HASTY)
    assert (job.returncode, logs) == (0, [["start", "9.0", "second", "first"]] * 2), job.stderr
    assert job.stderr.count("ZeroDivisionError") == 1


def test_a_handler_from_before_the_import_may_make_collective_calls():
    script = """
    import atexit
    atexit.register(lambda: print(x.sum(), end=" "))
    import rankwise as rw
    x = rw.ones(9)
    """
    job = launch(script, 2)
    assert (job.returncode, job.stdout.count("9.0")) == (0, 2), job.stderr


@pytest.mark.parametrize("text", ["soon", "0"])
def test_a_bad_exit_timeout_is_refused(text):
    job = launch("import rankwise", env={"RW_EXIT_TIMEOUT": text})
    assert f"ValueError: RW_EXIT_TIMEOUT={text} is not a number of seconds" in job.stderr
