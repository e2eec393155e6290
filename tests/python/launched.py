"""Runs pytest on rank 0 alone, while the other ranks replay its calls: `mpiexec launched.py ARGS`.

The `rankwise` command would also give the tests `rankwise.numpy` in place of NumPy. A test that
asks for a rank's own block, or for a context, is skipped.
"""

import sys
import traceback

import pytest

import rankwise as rw
from rankwise._launcher import control

# The public names that are refused, and all that lies between them and the error.
REFUSING = {
    *("bcast", "from_blockcyclic", "from_local", "local", "mpi_datatype", "scatter", "store"),
    *("to_blockcyclic", "from_block", "_offer", "_refused", "call"),
}

# Tests of what must hold when every rank runs the program, and cannot when one does.
FOR_EVERY_RANK = """
    interop/test_datatypes.py interop/test_mpi4py.py runtime/test_contexts.py runtime/test_differing
    runtime/test_faults.py runtime/test_halos.py runtime/test_profile.py
    test_njit.py::test_collectives ufunc/test_add_loop.py ufunc/test_kernel_draws.py
    test_a_call_from_inside_a_loop test_a_failure_to_compile_on_one_rank
    test_a_kernel_that_raises_on_one_rank test_a_read_that_fails_on_one_rank
    test_a_warning_comes_once_on_the_rank_that_meets_it test_a_writable_map_is_refused
    test_a_write_is_made_again test_a_writer_that_fails_raises_on
    test_an_exception_of_the_users_own_type test_damaged_data_raises_on_all_ranks
    test_each_rank_reads_only_its_block test_errstate_call_reaches_the_handler
    test_nothing_gathers_past_the_limit test_one_rank_each_rank_and_all_ranks_may_write
    test_ranks_may_not_append test_repr_shows_this_ranks_values
"""


def asks_for_own_rank(error):
    """Where the package asks for a block in the course of another function, that is a fault."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = [(str(frame.f_globals.get("__name__")), frame.f_code.co_name) for frame in frames]
    ours = [name for module, name in places if module.startswith("rankwise.")]
    return "is for programs that run on every rank" in str(error) and set(ours) <= REFUSING


class Skipping:
    def pytest_collection_modifyitems(self, items):
        for item in items:
            if any(part in item.nodeid for part in FOR_EVERY_RANK.split()):
                item.add_marker(pytest.mark.skip("it is about ranks that each run the program"))

    def pytest_runtest_makereport(self, item, call):
        """After that error every other test would fail too."""
        if call.excinfo and call.excinfo.errisinstance(rw.CollectiveError):
            item.session.shouldstop = "the ranks are out of step"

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
