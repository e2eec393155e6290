"""What a call may depend on beside its arguments and `rules.py`, such as the working directory.

Only a call that is pickled can, since paths and code are sent in no other way.
"""

import contextlib
import os
import sys
from typing import NamedTuple

from rankwise import _core
from rankwise._runtime.replay import replayed_without_arrays


class _Surroundings(NamedTuple):
    folder: str | None
    path: list[str]


_sent: _Surroundings | None = None


def _current() -> _Surroundings:
    folder = None
    with contextlib.suppress(FileNotFoundError):
        folder = os.getcwd()
    return _Surroundings(folder, list(map(str, sys.path or ())))  # None as Python ends


@replayed_without_arrays
def follow(new: _Surroundings) -> None:
    global _sent
    _sent = new
    if _core.world.rank == 0:
        return
    # Where another node lacks the folder, a relative path must not name some other file.
    try:
        os.chdir(new.folder or "/proc/self")
    except OSError:
        os.chdir("/proc/self")
    sys.path[:] = new.path or sys.path


def share() -> None:
    if (current := _current()) != _sent:
        follow(current)
