"""Heat, with one rank on each core."""

from functools import partial

import heat as ht
import numpy as np

from bench import workloads
from bench.peers import Job


def stencil(u: ht.DNDarray, v: ht.DNDarray) -> ht.DNDarray:
    # Heat would round a factor of 0.2 to float32.
    v[1:-1, 1:-1] = (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 5
    return v


FUNCTIONS = {
    "stencil": stencil,
    "exp": ht.exp,
    "sin": ht.sin,
    "haversine": partial(workloads.haversine, xp=ht),
    "cumsum": partial(ht.cumsum, axis=0),
    "at": lambda table, index, a: ht.bincount(index, a, minlength=table.size),
}


def barrier() -> None:
    ht.MPI_WORLD.Barrier()


def prepare(workload: workloads.Workload, inputs: list[np.ndarray]) -> Job:
    arrays = [ht.array(a, split=0) for a in inputs]
    function = FUNCTIONS.get(workload.name, workload.function)
    return Job(lambda: function(*arrays), lambda: function(*arrays).numpy())
