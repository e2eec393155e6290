"""The driver's handle on one library's long-lived worker processes."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

PATIENCE = 300  # seconds for one answer
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "DASK_NUM_WORKERS",
)


class WorkerError(Exception):
    """The workload raised, gave a wrong result, or took its worker down."""


@dataclass
class Candidate:
    name: str
    module: str
    ranks: int
    threads: int
    worker: str = "bench.worker"
    environment: dict[str, str] = field(default_factory=dict)
    connections: list[Connection] = field(default_factory=list)
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def ours(self) -> bool:
        return self.module in ("rankwise", "launcher")

    def start(self) -> None:
        address = os.path.join(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "socket")
        launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(self.ranks)]
        command = [sys.executable, "-m", self.worker, self.module, address]
        threads = dict.fromkeys(THREAD_VARIABLES, str(self.threads))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            listener.settimeout(60)
            process = subprocess.Popen(
                launcher + command if self.ranks > 1 else command,
                env=os.environ | threads | {"OPENBLAS_NUM_THREADS": "1"} | self.environment,
                stdin=subprocess.DEVNULL,
            )
            self.cleanup.callback(end_process, process)
            for _ in range(1 if self.module == "launcher" else self.ranks):
                self.connections.append(Connection(listener.accept()[0].detach()))

    def ask(self, *request: Any) -> list[Any]:
        """Each rank's answer. Starts the workers if they are not running."""
        try:
            if not self.connections:
                self.start()
            for connection in self.connections:
                connection.send(request)
            replies = [receive(connection) for connection in self.connections]
        except (OSError, EOFError) as error:
            self.stop()
            raise WorkerError(f"the worker ended or hung ({error!r})") from error
        for _, message in replies:
            if message:
                raise WorkerError(message)
        return [answer for answer, _ in replies]

    def time(self, calls: int) -> float:
        return max(self.ask("time", calls))

    def stop(self) -> None:
        for connection in self.connections:
            with suppress(OSError), connection:
                connection.send(None)
        self.connections.clear()
        self.cleanup.close()


def receive(connection: Connection) -> tuple[Any, str | None]:
    if not connection.poll(PATIENCE):
        raise TimeoutError(f"no answer in {PATIENCE} s")
    return connection.recv()


def end_process(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.terminate()
        process.wait()
