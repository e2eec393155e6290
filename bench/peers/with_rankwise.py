"""The NumPy code, unchanged, on rankwise arrays."""

import numpy as np

import rankwise as rw
from bench.peers import Job
from bench.workloads import Workload


def barrier() -> None:
    rw.empty(1)  # making an array is an agreement between the ranks


def prepare(workload: Workload, inputs: list[np.ndarray]) -> Job:
    function = workload.function
    arrays = [rw.asarray(a) if each.split else a for a, each in zip(inputs, workload.operands)]
    if isinstance(function(*arrays), rw.Array):
        return Job(lambda: function(*arrays).local, lambda: function(*arrays).gather())
    return Job(lambda: function(*arrays))
