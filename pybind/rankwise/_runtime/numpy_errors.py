"""Errors and floating-point warnings of NumPy's own code, when each rank runs it on its block.

They follow the library's rule: one that is only printed stays on the rank that meets it, and one
that is raised or handed over reaches every rank before the call returns.
"""

import pickle
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rankwise import _core
from rankwise._core import Context
from rankwise._runtime import filters
from rankwise._runtime.collective import agreeing, number_step, on_any_rank, sharing_errors

_KEYS = {1: "divide", 2: "over", 4: "under", 8: "invalid"}  # of `errstate`, by flag
_HANDED_OVER = {"raise", "call", "log"}
_LOG_PREFIX = "Warning: "


class _Event(NamedTuple):
    text: str
    module: str
    file: str
    line: int

    @property
    def operation(self) -> str:
        return self.text.partition(" encountered in ")[2]

    @property
    def mode(self) -> str:
        modes: Any = np.geterr()
        return str(modes[_KEYS[filters.flag_of(self.text)]])

    def is_urgent(self) -> bool:
        return (
            self.mode in _HANDED_OVER
            or filters.action_for(self.text, self.module, self.line) in filters.urgent_actions()
        )

    def report(self, flags: int) -> None:
        """As NumPy would have, when its call raised all of `flags`."""
        handler: Any = np.geterrcall()
        if self.mode == "raise":
            raise FloatingPointError(self.text)
        if self.mode == "warn":
            names: dict[str, Any] = getattr(sys.modules.get(self.module), "__dict__", {})
            registry = names.setdefault("__warningregistry__", {})
            place = self.file, self.line, self.module
            warnings.warn_explicit(self.text, RuntimeWarning, *place, registry)
        elif handler is None:
            raise NameError(f"{self.text}, but np.seterrcall has been given nothing to {self.mode}")
        elif self.mode == "call":
            handler(self.text.partition(" encountered in ")[0], flags)
        else:
            handler.write(f"{_LOG_PREFIX}{self.text}\n")


class _Log(dict[str, _Event]):
    """Takes what NumPy logs, once for each text."""

    def __init__(self) -> None:
        self.users_frame = sys._getframe(filters.users_level() - 1)

    def write(self, entry: str) -> None:
        text = entry.removeprefix(_LOG_PREFIX).rstrip()
        frame = self.users_frame if filters.only_users_line else sys._getframe(1)
        module = str(frame.f_globals.get("__name__"))
        self.setdefault(text, _Event(text, module, frame.f_code.co_filename, frame.f_lineno))


def _may_be_urgent(anywhere: bool) -> bool:
    modes = set(np.geterr().values())
    return bool(modes & _HANDED_OVER) or (modes != {"ignore"} and filters.may_be_urgent(anywhere))


def _from_all_ranks(ctx: Context, events: list[_Event]) -> list[_Event]:
    """It takes one global call if there are none."""
    if not on_any_rank(ctx, bool(events)):
        return []
    pickles = _core.from_local(ctx, np.frombuffer(pickle.dumps(events), np.uint8), 0, True)
    parts = np.split(pickles.gather(), pickles.offsets[1:])
    return [event for part in parts for event in pickle.loads(part.tobytes())]


@contextmanager
def running_numpy(
    ctx: Context, step: str, *arguments: object, can_fail: bool = False
) -> Iterator[None]:
    """For NumPy's work on this rank's block. The ranks compare `step` and `arguments`.

    No rank waits for another, unless the values in a block `can_fail`, or a floating-point error
    would have to reach all ranks.
    """
    number_step(ctx, step, *arguments)
    if ctx.size == 1 or not _may_be_urgent(anywhere=True):
        with agreeing(ctx, step) if can_fail else sharing_errors(ctx):
            yield
        return
    log, modes = _Log(), np.geterr().items()
    logged: Any = {key: "log" for key, mode in modes if mode not in ("ignore", "print")}
    with sharing_errors(ctx), np.errstate(**logged, call=log):
        yield
    events = list(log.values())
    if can_fail or _may_be_urgent(anywhere=not filters.only_users_line):
        urgent = _from_all_ranks(ctx, [event for event in events if event.is_urgent()])
        events = [event for event in events if not event.is_urgent()] + urgent
    distinct = {event.text: event for event in events}.values()
    for event in distinct:
        together = (other for other in distinct if other.operation == event.operation)
        event.report(sum(filters.flag_of(other.text) for other in together))
