"""NumPy on one core."""

import numpy as np

from bench.peers import Job
from bench.workloads import Workload


def prepare(workload: Workload, inputs: list[np.ndarray]) -> Job:
    function = workload.function
    return Job(lambda: function(*inputs))
