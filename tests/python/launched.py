"""Runs pytest on rank 0 alone, while the other ranks replay its calls: `mpiexec launched.py ARGS`.

The `rankwise` command would also give the tests `rankwise.numpy` in place of NumPy. A test that
asks for a rank's own block, or for a context, is skipped.
"""

import sys
import traceback

import pytest

from rankwise._launcher import control

# The public names that are refused, and all that lies between them and the error.
REFUSING = {
    *("bcast", "from_blockcyclic", "from_local", "local", "mpi_datatype", "scatter", "store"),
    *("to_blockcyclic", "from_block", "_offer", "_refused", "call"),
}


def asks_for_own_rank(error):
    """Where the package asks for a block in the course of another function, that is a fault."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    ours = [f.f_code.co_name for f in frames if f.f_globals["__name__"].startswith("rankwise.")]
    return "is for programs that run on every rank" in str(error) and set(ours) <= REFUSING


class Skipping:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        except RuntimeError as error:
            if asks_for_own_rank(error):
                pytest.skip("it needs ranks of its own")
            raise

    pytest_runtest_setup = pytest_runtest_call


if __name__ == "__main__":
    sys.exit(control.run(lambda: pytest.main(sys.argv[1:], [Skipping()])))
