"""The end of the program: no rank may be left waiting for one that has gone."""

import atexit
import contextlib
import os
import signal
import sys
from types import TracebackType

from rankwise import _core

_previous_hook = sys.excepthook


def _end_job(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    try:
        _previous_hook(kind, error, traceback)
    finally:
        interactive = hasattr(sys, "ps1") or sys.flags.inspect
        if (rank := _core.rank_among_peers()) is not None and not interactive:
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            with contextlib.suppress(OSError):
                text = f"rankwise: rank {rank} has an uncaught {kind.__name__}, and ends the job\n"
                os.write(2, text.encode())
            # The launcher ends the other ranks. MPI_Abort would too, but can lose the traceback.
            os._exit(1)


def interrupts_raise() -> bool:
    """Whether Ctrl-C has its usual meaning."""
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler


sys.excepthook = _end_job
atexit.register(_core.stop)
