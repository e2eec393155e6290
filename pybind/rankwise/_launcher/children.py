"""A rank's child processes, each of which is a job of one rank.

A child inherits the launcher's variables, and MPI would take it for its parent. So the first
process to import rankwise under a launcher signs the environment, and others know by that.
"""

import os
import sys

from rankwise import _core

_SIGNATURE = "RW_RANK_PROCESS"


def _forget_launcher() -> None:
    """For MPI alone: `os.environ` keeps the variables."""
    for name in filter(_core.is_launcher_variable, os.environ):
        os.unsetenv(name)


def _sign_or_leave() -> None:
    launch, connection, disconnected = _core.launch_identity()
    process = str(os.getpid())
    match os.environ.get(_SIGNATURE, "").split(":"):
        case [its_process, its_launch, its_connection] if (
            its_process != process
            and its_launch == str(launch)
            and (disconnected or its_connection == str(connection))
        ):
            _forget_launcher()
        case _ if launch or connection:
            os.environ[_SIGNATURE] = f"{process}:{launch}:{connection}"


def _after_fork() -> None:
    _forget_launcher()
    # The arrays that the child inherits stay in the parent's world.
    world = _core.renew_world()
    for module in ("rankwise._core", "rankwise"):
        vars(sys.modules[module])["world"] = world


_sign_or_leave()
os.register_at_fork(before=_core.prepare_to_fork, after_in_child=_after_fork)
