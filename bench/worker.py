"""One process, or one rank, of one candidate. Between requests it sleeps on the driver's socket."""

import importlib
import sys
import time
from multiprocessing.connection import Client
from types import ModuleType

import numpy as np

from bench import workloads
from bench.peers import Job


def compare(got: np.ndarray, want: np.ndarray) -> None:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        raise AssertionError(f"{got.dtype} {got.shape}, but NumPy has {want.dtype} {want.shape}")
    # Sums are regrouped, and NumPy's own running total drifts by more than its last bit.
    tolerance = 1e-5 if want.dtype == np.float32 else 1e-10
    if not np.allclose(got, want, rtol=tolerance, atol=tolerance):
        raise AssertionError(f"differs from NumPy by up to {np.abs(got - want).max()}")


class Worker:
    def __init__(self, peer: ModuleType) -> None:
        self.peer = peer
        self.job: Job | None = None

    def prepare(self, name: str, size: int) -> bool:
        """Makes the job and checks its result. False if the peer has no such job."""
        workload = workloads.find(name, size)
        self.job = self.peer.prepare(workload, workload.make_inputs())
        if self.job:
            # From inputs of its own, since some workloads write to theirs.
            want = np.asarray(workload.function(*workload.make_inputs()))
            compare(self.job.whole_result(), want)
        return self.job is not None

    def time(self, calls: int) -> float:
        """Seconds for one call, which include freeing its result."""
        assert self.job
        run = self.job.run
        if hasattr(self.peer, "barrier"):
            self.peer.barrier()
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return (time.perf_counter() - start) / calls

    def forget(self) -> None:
        self.job = None


def serve(worker: object, address: str) -> None:
    """Calls the methods that the driver asks for."""
    with Client(address) as driver:
        for request, *arguments in iter(driver.recv, None):
            try:
                driver.send((getattr(worker, request)(*arguments), None))
            except Exception as error:
                driver.send((None, f"{type(error).__name__}: {error}"))


if __name__ == "__main__":
    serve(Worker(importlib.import_module(f"bench.peers.with_{sys.argv[1]}")), sys.argv[2])
