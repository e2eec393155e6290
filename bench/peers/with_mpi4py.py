"""NumPy on each rank's block, with the messages written by hand."""

import numpy as np
from mpi4py import MPI

from bench import workloads
from bench.peers import Job

comm = MPI.COMM_WORLD
barrier = comm.Barrier


def own_rows(a: np.ndarray) -> slice:
    return slice(len(a) * comm.rank // comm.size, len(a) * (comm.rank + 1) // comm.size)


def join(block: np.ndarray) -> np.ndarray:
    return np.concatenate(comm.allgather(block))


def summed(part: np.ndarray) -> np.ndarray:
    part = np.asarray(part)
    comm.Allreduce(MPI.IN_PLACE, part)
    return part


def cumsum(a: np.ndarray) -> np.ndarray:
    # Starting from the carry saves a second pass over the result.
    carry, first = np.zeros(()), a[0]
    comm.Exscan(np.asarray(a.sum()), carry)
    if comm.rank:
        a[0] += carry
    result = np.cumsum(a)
    a[0] = first
    return result


def prepare_stencil(whole_u: np.ndarray, whole_v: np.ndarray) -> Job:
    rows = own_rows(whole_u)
    above, below = int(comm.rank > 0), int(comm.rank < comm.size - 1)
    u, v = (a[rows.start - above : rows.stop + below].copy() for a in (whole_u, whole_v))
    up = comm.rank - 1 if above else MPI.PROC_NULL
    down = comm.rank + 1 if below else MPI.PROC_NULL

    def run() -> np.ndarray:
        comm.Sendrecv(u[1], up, recvbuf=u[-1], source=down)
        comm.Sendrecv(u[-2], down, recvbuf=u[0], source=up)
        return workloads.stencil(u, v)

    return Job(run, lambda: join(run()[above : len(v) - below]))


def prepare(workload: workloads.Workload, inputs: list[np.ndarray]) -> Job:
    if workload.name == "stencil":
        return prepare_stencil(*inputs)
    blocks = [a[own_rows(a)].copy() for a in inputs]
    if workload.name == "at":
        blocks[0] = inputs[0]
    function = cumsum if workload.name == "cumsum" else workload.function
    if workload.name in ("sum", "distance", "columns", "at", "small-sum"):
        return Job(lambda: summed(function(*blocks)))
    return Job(lambda: function(*blocks), lambda: join(function(*blocks)))
