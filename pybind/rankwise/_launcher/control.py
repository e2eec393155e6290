"""Running a program on rank 0 alone, while the other ranks repeat its calls on split arrays.

`src/replay/replay.h` has the invariants.
"""

import atexit
import contextlib
import contextvars
import functools
import operator
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from rankwise import _core
from rankwise._launcher import entries, forks, packing, rules
from rankwise._runtime import filters

Result = TypeVar("Result")

_agree = _core.agree


def _settle(call: int) -> None:
    """Follows a call that has raised on any rank. If one is elsewhere, all get CollectiveError."""
    _agree(None, f"the failure of call {call}")


def _end_job(error: BaseException) -> NoReturn:
    text = "".join(traceback.format_exception(error))
    text += f"rankwise: a call has failed on rank {_core.world.rank} alone, which ends the job\n"
    os.write(2, text.encode(errors="replace"))
    os._exit(1)


def _recover(error: BaseException) -> None:
    """On a worker. Rank 0 may be waiting for it in the call, or be sending it the next."""

    def settle(call: int) -> None:
        try:
            _settle(call)
        except _core.CollectiveError:
            if not isinstance(error, _core.CollectiveError):
                _end_job(error)
        except Exception:  # a failure of earlier work, which every rank has now heard of
            return

    context = contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=(settle, _core.call_number()))
    thread.start()
    if not _core.controller_failed():
        _end_job(error)
    thread.join()


def _serve() -> None:
    rules.forward_warnings()
    while True:
        try:
            if not _core.serve(packing.unpack, rules.follow):
                return
        except BaseException as error:
            _recover(error)
        else:
            with contextlib.suppress(Exception):
                _settle(_core.call_number())


class _Deferred(functools.partial[None]):
    """A signal's handler, which may use arrays, and so cannot start in the middle of a call."""


def _defer_signal_handlers() -> None:
    """`signal` calls these two functions of its compiled half by name."""
    compiled: Any = sys.modules["_signal"]
    install, current = compiled.signal, compiled.getsignal

    def original(handler: object) -> object:
        return handler.args[0] if isinstance(handler, _Deferred) else handler

    def set_handler(number: int, handler: object, /) -> object:
        deferred = _Deferred(_core.outside_replay, handler) if callable(handler) else handler
        return original(install(number, deferred))

    compiled.signal = set_handler
    compiled.getsignal = lambda number, /: original(current(number))
    for number in signal.valid_signals():
        if callable(handler := current(number)):
            set_handler(number, handler)


def _begin_exit() -> None:
    _core.begin_exit()
    packing.prepare_for_exit()


def run(main: Callable[[], Result]) -> Result | None:
    """Collective. Calls `main` on rank 0. The other ranks serve it until its process exits.

    So its threads, exit handlers and destructors can use arrays after it has returned.
    """
    if _core.world.size == 1:
        return main()
    entries.install()
    filters.only_users_line = True
    _core.start_replay(
        packing.pack,
        rules.describe,
        _settle,
        rules.show_warnings,
        rules.ERRSTATE,
        operator.getitem,
        operator.setitem,
    )
    if not _core.controls():
        _serve()
        return None
    atexit.register(_begin_exit)
    _defer_signal_handlers()
    forks.follow()
    return main()
