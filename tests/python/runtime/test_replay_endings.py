"""How a job ends when rank 0 runs the program alone."""

import textwrap

import pytest

from support import launch

pytestmark = pytest.mark.launches

PROGRAM = """
import atexit, os, signal, threading, time
import numpy as np
import rankwise as rw
from rankwise._launcher import control

def main():
    x = rw.arange(30.0)
{body}

control.run(main)
"""


def run(body, ranks=3):
    return launch(PROGRAM.format(body=textwrap.indent(textwrap.dedent(body), "    ")), ranks)


def test_threads_and_exit_handlers_still_have_the_workers_and_their_warnings_are_shown_once():
    job = run("""
        atexit.register(lambda: print("exit", x.sum()))
        threading.Thread(target=lambda: time.sleep(0.1) or print("thread", x.max())).start()
        np.sqrt(9 - x).sum()  # on ranks 1 and 2
    """)
    assert (job.returncode, job.stdout) == (0, "thread 29.0\nexit 435.0\n"), job.stderr
    assert job.stderr == "<string>:12: RuntimeWarning: invalid value encountered in sqrt\n"


@pytest.mark.parametrize("then", ["x[np.zeros(10**6, int)] = 1; time.sleep(100)", "pass"])
def test_a_call_that_fails_on_one_worker_ends_the_job_with_its_error(then):
    job = run(f"""
        class Fragile:
            def __float__(self):
                return 1 / (rw.world.rank - 2)
        x[:] = Fragile()
        {then}
    """)
    assert job.returncode != 0
    assert "ZeroDivisionError" in job.stderr
    assert "failed on rank 2 alone" in job.stderr


def test_a_worker_that_fails_before_a_collective_leaves_nobody_waiting():
    job = run("""
        class Fragile:
            def __index__(self):
                return 0 // (rw.world.rank - 1)
        x.sum(Fragile())
    """)
    assert job.returncode != 0
    assert "failed on rank 1 alone" in job.stderr


def test_messages_reach_ranks_that_are_not_rank_0s_children():
    job = run("print((x[:, None] + np.ones(9999)).sum(), [x[k] for k in (0, 29)] == [0, 29])", 10)
    assert (job.returncode, job.stdout) == (0, f"{465.0 * 9999} True\n"), job.stderr
