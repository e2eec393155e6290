"""The NumPy code, unchanged, on rankwise arrays."""

import numpy as np

import rankwise as rw
from bench.peers import Job
from bench.workloads import Workload


def barrier() -> None:
    rw.zeros(1).sum()  # as `rw.sync()`, which not every build for --against has


def is_pending(x: rw.Array) -> bool:
    """Whether asking for the values still has work to do."""
    passes = rw.world.stats()["passes"]
    x.local  # noqa: B018
    return rw.world.stats()["passes"] > passes


def prepare(workload: Workload, inputs: list[np.ndarray]) -> Job:
    function = workload.function
    arrays = [rw.asarray(a) if each.split else a for a, each in zip(inputs, workload.operands)]
    result = function(*arrays)
    if not isinstance(result, rw.Array):
        return Job(lambda: function(*arrays))
    if is_pending(result):
        return Job(lambda: function(*arrays).local, lambda: function(*arrays).gather())
    return Job(lambda: function(*arrays), lambda: function(*arrays).gather())
