"""A rank's child process is a job of one rank, and leaves its parent's job sound."""

import pytest

from support import MPIEXEC, launch

pytestmark = pytest.mark.launches

PROGRAM = """
import multiprocessing, os, shlex, subprocess, sys
import rankwise as rw

def alone():
    import rankwise.numpy as np
    assert (rw.world.rank, rw.world.size) == (0, 1)
    x = np.arange(100_000)[::-1]
    assert isinstance(x, rw.Array) and x.ctx is rw.world
    assert np.sort(x)[3] == 3 and x.sum() == 4_999_950_000
    with rw.Context() as ctx:
        assert rw.ones(5, ctx=ctx).sum() == 5

def in_process(method):
    child = multiprocessing.get_context(method).Process(target=alone)
    child.start()
    child.join()
    return child.exitcode

itself = [sys.executable, __file__]
children = {
    "system": lambda: os.system(shlex.join([*itself, "child"])),
    "subprocess": lambda: subprocess.call([*itself, "child"], env=os.environ.copy()),
    "spawn": lambda: in_process("spawn"),
    "fork": lambda: in_process("fork"),
    "forkserver": lambda: in_process("forkserver"),
}

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["child"]:
            alone()
        case ["size"]:
            print(f"size {rw.world.size};", flush=True)
        case ["nested", *launcher]:
            if rw.world.rank == 0:
                # Open MPI's launcher does not pass its own settings on to the ranks.
                env = os.environ | {"PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
                subprocess.run([*launcher, "-n", "3", *itself, "size"], env=env, check=True)
        case ["exec"]:
            os.execv(sys.executable, [*itself, "size"])
        case [when]:
            if when == "after":
                rw.ones(1)
            if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) != "0":
                codes = {name: start() for name, start in children.items()}
                assert not any(codes.values()), codes
            print(f"total {rw.from_local([1]).sum()};", flush=True)
"""


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "program.py"
    path.write_text(PROGRAM)
    return path


@pytest.mark.parametrize(("ranks", "when"), [(2, "before"), (2, "after"), (None, "after")])
def test_every_kind_of_child_runs_alone_before_or_after_mpi_starts(program, ranks, when):
    job = launch(program, ranks, args=[when])
    size = ranks or 1
    assert (job.returncode, job.stdout.count(f"total {size};")) == (0, size), job.stderr


def test_a_rank_that_replaces_its_program_is_still_that_rank(program):
    job = launch(program, 2, args=["exec"])
    assert (job.returncode, job.stdout.count("size 2;")) == (0, 2), job.stderr


def test_a_job_that_a_rank_launches_has_all_its_ranks(program):
    job = launch(program, 2, args=["nested", *MPIEXEC])
    if "recursive" in job.stderr:
        pytest.skip("Open MPI's launcher refuses to run inside itself")
    assert (job.returncode, job.stdout.count("size 3;")) == (0, 3), job.stderr
