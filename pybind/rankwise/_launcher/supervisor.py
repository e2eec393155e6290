"""The two small processes behind `rankwise -n 4`. They run this file, without the package.

The *supervisor* runs mpiexec, and is linked to the user's process by a socket. The *placeholder* is
what mpiexec starts as rank 0. It hands over its place in the job: the variables by which MPI finds
its launcher, and MPICH's open connection. Then it waits, and one of three things happens.

1. The user's process finalises MPI, and sends a byte. The placeholder exits with status 0.
2. The user's process dies. The placeholder kills itself, and so mpiexec ends the other ranks. Its
   complaint about that is not shown.
3. Another rank dies, and mpiexec ends. The supervisor says so, and kills the user's process, which
   may be waiting for that rank.
"""

import contextlib
import json
import os
import select
import signal
import socket
import struct
import sys

COMMAND = [sys.executable, "-I", "-S", __file__]
_SECONDS_TO_END = 10

Place = tuple[dict[str, str], int | None]


def _send_place(link: socket.socket, place: Place) -> None:
    variables, connection = place
    socket.send_fds(link, [b"\n"], [] if connection is None else [connection])
    link.sendall(json.dumps(variables).encode() + b"\n")


def receive_place(link: socket.socket) -> Place | None:
    """None if the other end has gone."""
    _, files, _, _ = socket.recv_fds(link, 1, 1)
    with link.makefile("rb") as stream:
        line = stream.readline()
    for file in files:
        os.set_inheritable(file, False)
    return (json.loads(line), next(iter(files), None)) if line else None


def _is_same_user(link: socket.socket) -> bool:
    """Anyone on the host can use an abstract address."""
    credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def _readable(*files: int, seconds: float | None = None) -> list[int]:
    return select.select(files, [], [], seconds)[0]


def _say(text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"rankwise: {text}\n"))


def _hold_place(address: str) -> None:
    link = socket.socket(socket.AF_UNIX)
    if link.connect_ex(f"\0{address}") or not _is_same_user(link):
        _say(
            f"-n needs rank 0 on the host where it was given, but mpiexec put it on "
            f"{socket.gethostname()}; use `mpiexec -n 4 rankwise job.py`, or srun"
        )
    else:
        connection = int(os.environ["PMI_FD"]) if "PMI_FD" in os.environ else None
        with contextlib.suppress(OSError):
            _send_place(link, (dict(os.environ), connection))
            if link.recv(1):
                return
    # By a signal, since MPICH's launcher takes no notice of a rank that exits before MPI_Init ends.
    os.kill(os.getpid(), signal.SIGKILL)


class _Job:
    """mpiexec. What it and the other ranks print goes to standard error."""

    def __init__(self, command: list[str], defaults: dict[str, str]) -> None:
        import subprocess  # the placeholder starts sooner without these
        import threading

        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=defaults | dict(os.environ),
        )
        self.quiet = False
        self.ended, ending = os.pipe()  # readable once mpiexec has ended
        self._relay = threading.Thread(target=self._relay_output, daemon=True)
        self._relay.start()
        threading.Thread(target=self._wait, args=[ending], daemon=True).start()

    def _relay_output(self) -> None:
        while self.process.stdout and (text := os.read(self.process.stdout.fileno(), 1 << 16)):
            with contextlib.suppress(OSError):
                while text and not self.quiet:
                    text = text[os.write(2, text) :]

    def _wait(self, ending: int) -> None:
        self.process.wait()
        os.close(ending)

    def finish(self) -> None:
        if not _readable(self.ended, seconds=_SECONDS_TO_END):
            self.process.kill()
        self._relay.join(1)


def _await_placeholder(
    listener: socket.socket, user: socket.socket, job: _Job
) -> socket.socket | None:
    while _readable(listener.fileno(), user.fileno(), job.ended) == [listener.fileno()]:
        placeholder, _ = listener.accept()
        if _is_same_user(placeholder) and (place := receive_place(placeholder)):
            variables, connection = place
            added = dict(variables.items() - os.environ.items())
            with contextlib.suppress(OSError):
                _send_place(user, (added, connection))
            if connection is not None:
                os.close(connection)
            return placeholder
        placeholder.close()
    return None


def _supervise(
    mpiexec: list[str], ranks: int, command: list[str], defaults: dict[str, str]
) -> None:
    # Descriptor 0 closes only with this process, which is what the user's waits for.
    script, user = os.getppid(), socket.socket(fileno=os.dup(0))
    if os.fork():  # a script may wait for all of its children
        os._exit(0)
    address = f"rankwise-{os.urandom(16).hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{address}")
        listener.listen()
        first, rest = [*COMMAND, "hold", address], ["-n", str(ranks - 1), *command]
        try:
            job = _Job([*mpiexec, "-n", "1", *first, ":", *rest], defaults)
        except OSError as error:
            _say(f"cannot run {mpiexec[0]!r}: {error.strerror}. Set RW_MPIEXEC to MPI's mpiexec.")
            return
        placeholder = _await_placeholder(listener, user, job)
    if user.fileno() in _readable(user.fileno(), job.ended):
        job.quiet = True
        with contextlib.suppress(OSError):
            if user.recv(1) and placeholder:
                job.quiet = False
                placeholder.send(b"\n")
        if placeholder:
            placeholder.close()
        job.finish()
        return
    job.finish()
    if not placeholder:
        _say(f"{mpiexec[0]} did not start the job; its status is {job.process.returncode}")
    elif not _readable(user.fileno(), seconds=0):
        _say("a rank has died, and the script is killed with it; signal 9 often means no memory")
        os.kill(script, signal.SIGKILL)


if __name__ == "__main__":
    # A batch system signals every process. mpiexec would inherit SIG_IGN, but not a handler.
    for _number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(_number, lambda number, frame: None)
    if sys.argv[1] == "hold":
        _hold_place(sys.argv[2])
    else:
        _supervise(**json.loads(sys.argv[2]))
