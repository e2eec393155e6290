"""`rankwise -n 4` starts a job whose rank 0 is the process that the user started.

So the script has that process's terminal, open files, signals and exit status, where mpiexec would
pass on some of them through pipes. `supervisor.py` has the other side of this.
"""

import json
import os
import shlex
import socket
import subprocess
import sys

from rankwise import _core
from rankwise._launcher import supervisor

# Open MPI's defaults are one core for each rank, and no more ranks than cores. MPICH's are ours.
_DEFAULTS = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def _start_supervisor(ranks: int, command: list[str]) -> socket.socket:
    try:
        mpiexec = shlex.split(os.environ.get("RW_MPIEXEC", "")) or [_core.mpiexec()]
    except ValueError as error:
        sys.exit(f"rankwise: RW_MPIEXEC is not a command: {error}")
    order = {"mpiexec": mpiexec, "ranks": ranks, "command": command, "defaults": _DEFAULTS}
    ours, theirs = socket.socketpair()
    with theirs:
        # In a session of its own, the terminal's signals reach neither it nor mpiexec.
        subprocess.run(
            [*supervisor.COMMAND, "supervise", json.dumps(order)],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            start_new_session=True,
            check=False,
        )
    return ours


def open_world(rank: int | None) -> int:
    """Gives its size, or exits with the reason."""
    try:
        return _core.world.size
    except ValueError as error:  # a wrong setting, of which rank 0 has heard
        sys.exit(1 if rank else f"rankwise: {error}")
    except RuntimeError as error:
        sys.exit(f"rankwise: {error}")


def _join(variables: dict[str, str]) -> None:
    """The launcher's variables are for MPI alone. The script's children must not inherit them."""
    for name, value in variables.items():
        os.putenv(name, value)
    try:
        open_world(rank=0)
    finally:
        for name in variables:
            if name in os.environ and not _core.is_launcher_variable(name):
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


def start_job(ranks: int, command: list[str]) -> None:
    """Has ranks 1 and up run `command`, and opens `world` as their rank 0."""
    link = _start_supervisor(ranks, command)
    if not (place := supervisor.receive_place(link)):
        sys.exit(1)
    variables, connection = place
    if connection is not None:
        variables["PMI_FD"] = str(connection)
    # While a child held the link open, the supervisor would not see this process die.
    os.register_at_fork(after_in_child=link.close)
    _core.release_at_exit(link)
    _join(variables)
