"""dask.array on its threaded scheduler. Results stay as chunks in memory, and are not joined."""

import dask.array as da
import numpy as np

from bench import workloads
from bench.peers import Job

CHUNK_ELEMENTS = 2**20


def chunked(a: np.ndarray) -> da.Array:
    rows = max(CHUNK_ELEMENTS // a[0].size, 1)
    return da.from_array(a, chunks=(rows, *a.shape[1:]), name=False).persist()


def prepare_stencil(u: np.ndarray, v: np.ndarray) -> Job:
    # A task reads its rows and their neighbours in place, which map_overlap would copy.
    rows = max(CHUNK_ELEMENTS // u.shape[1], 1)

    def step(starts: np.ndarray) -> np.ndarray:
        band = slice(starts[0], starts[0] + rows + 2)
        workloads.stencil(u[band], v[band])
        return starts

    def run() -> np.ndarray:
        da.arange(0, len(u) - 2, rows, chunks=1).map_blocks(step, meta=np.empty(0, int)).compute()
        return v

    return Job(run)


def add_at(table: da.Array, index: da.Array, a: da.Array) -> da.Array:
    return da.bincount(index, a, minlength=table.size)


def prepare(workload: workloads.Workload, inputs: list[np.ndarray]) -> Job:
    if workload.name == "stencil":
        return prepare_stencil(*inputs)
    arrays = [chunked(a) for a in inputs]
    function = {"at": add_at, "cumsum": lambda a: da.cumsum(a, axis=0, method="blelloch")}.get(
        workload.name, workload.function
    )
    return Job(lambda: function(*arrays).persist(), lambda: function(*arrays).compute())
