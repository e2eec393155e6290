"""A rank on which the extension does not load, and which so cannot join its job to leave it.

MPICH's launcher takes no notice of a rank that exits before MPI_Init, and the others would wait
there for ever. It does notice one that dies of a signal.
"""

import contextlib
import os
import signal
import sys
from types import TracebackType


def end_job_if_uncaught() -> None:
    """A program may catch the error, and go on without rankwise."""
    previous_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        previous_hook(kind, error, trace)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    if os.environ.get("PMI_SIZE", "1") != "1":
        sys.excepthook = hook
