"""Stopping the progress thread before a program's own `MPI.Finalize()`.

MPI's own notice, through an attribute of `MPI_COMM_SELF`, comes too late: see core/comm/progress.h.
"""

import functools
import sys
from types import ModuleType

from rankwise import _core


def wrap_finalize(mpi: ModuleType) -> None:
    """In `mpi4py.MPI`, and in the modules that have imported the name already."""
    if (original := vars(mpi).get("Finalize")) is None:
        return

    @functools.wraps(original)
    def finalize() -> None:
        _core.prepare_to_finalize()
        original()

    # A lazy module is of another type, and would load at a look.
    for module in [mpi, *sys.modules.values()]:
        if type(module) is ModuleType and vars(module).get("Finalize") is original:
            vars(module)["Finalize"] = finalize
