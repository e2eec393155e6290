"""The end of the program: each rank cleans up, and none is left waiting for one that has gone.

A rank with an uncaught exception leaves through Python's ordinary exit, under a deadline. Only
then does it close its contexts, which is an error for the ranks that are still in a call.
"""

import atexit
import contextlib
import gc
import io
import math
import os
import signal
import sys
import threading
import traceback
from types import TracebackType
from typing import NoReturn

from rankwise import _core

# How far apart in time two ranks may raise one error, and still print it once.
_SECONDS_TO_COMPARE = 2.0

_previous_hook, _previous_exit = sys.excepthook, sys.exit
_ending = False  # the exit handlers have started


def _exit_timeout() -> float:
    text = os.environ.get("RW_EXIT_TIMEOUT") or "10"
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    raise ValueError(f"RW_EXIT_TIMEOUT={text} is not a number of seconds above 0")


def _should_report(error: BaseException) -> bool:
    """False if another rank prints this error, or the one that caused it."""
    # The thread may outlive Python, and must not keep the error's frames, and so their files, open.
    text = "".join(traceback.format_exception(error)).encode(errors="replace").replace(b"\0", b"")
    secondary = isinstance(error, _core.CollectiveError)
    answers = []

    def compare() -> None:
        with contextlib.suppress(RuntimeError, ValueError, _core.CollectiveError):
            answers.append(_core.should_report(text, secondary, _SECONDS_TO_COMPARE))

    # In a thread, since it may have to start MPI, or wait for another thread's call.
    thread = threading.Thread(target=compare, daemon=True)
    with contextlib.suppress(RuntimeError, KeyboardInterrupt):
        thread.start()
        thread.join(_SECONDS_TO_COMPARE + 1)
    return all(answers)


def _flush_open_files() -> None:
    """Python would only do so after the exit handlers, one of which may outlast the deadline."""
    buffered = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    files = (each for each in gc.get_objects() if issubclass(type(each), buffered))
    for file in (sys.stdout, sys.stderr, *files):
        with contextlib.suppress(Exception):
            file.flush()


def _end_job(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    rank = _core.rank_among_peers()
    if rank is None or hasattr(sys, "ps1") or sys.flags.inspect:
        _previous_hook(kind, error, trace)
        return
    try:
        report = _should_report(error)
        # Another hook may do more than print.
        if report or _previous_hook is not sys.__excepthook__:
            _previous_hook(kind, error, trace)
        if report:
            with contextlib.suppress(OSError):
                text = f"rankwise: rank {rank} has an uncaught {kind.__name__}, and ends the job\n"
                os.write(2, text.encode())
    finally:
        _core.begin_failure(rank)
        _flush_open_files()


class _FailingExit:
    """Rides on a SystemExit. If nothing catches that, Python drops it with no frame running."""

    def __del__(self) -> None:
        if _ending or sys._getframe().f_back is not None:
            return
        if threading.current_thread() is threading.main_thread():
            _core.note_failing_exit()


def _exit(status: str | int | None = None, /) -> NoReturn:
    """`sys.exit`. Python has no hook for it, and mpi4py waits in MPI_Finalize before C's hooks."""
    try:
        _previous_exit(status)
    except SystemExit as error:
        if error.code not in (None, 0):
            vars(error)["_rankwise"] = _FailingExit()
        raise


def _stop() -> None:
    global _ending
    _ending = True
    _core.stop()


def interrupts_raise() -> bool:
    """Whether Ctrl-C has its usual meaning."""
    return signal.getsignal(signal.SIGINT) is signal.default_int_handler


_core.set_exit_timeout(_exit_timeout())
sys.excepthook = _end_job
if _core.rank_among_peers() is not None:
    sys.exit = _exit
atexit.register(_stop)
