"""Times gather, redistribute and load against the same jobs written by hand with mpi4py and NumPy.

Run as `python -m bench.transfer`. It starts its own ranks.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bench.__main__ import element_count

TARGET = 0.9


@dataclass
class Job:
    name: str
    ours: Callable[[], Any]  # gives an Array, or what `expected` is
    peers: dict[str, Callable[[], Any]]
    expected: np.ndarray | None  # on this rank


def edges(rows: int, ranks: int) -> np.ndarray:
    return np.cumsum([0, *(rows // ranks + (rank < rows % ranks) for rank in range(ranks))])


def gather_by_hand(comm: Any, block: np.ndarray, cuts: np.ndarray, root: int | None) -> Any:
    whole = np.empty(cuts[-1]) if root in (None, comm.rank) else None
    if root is None:
        comm.Allgatherv(block, [whole, np.diff(cuts)])
    else:
        comm.Gatherv(block, None if whole is None else [whole, np.diff(cuts)], root)
    return whole


def recut_by_hand(comm: Any, block: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    mine = slice(comm.rank, comm.rank + 2)
    result = np.empty(np.diff(new[mine]))
    sent, received = np.diff(new.clip(*old[mine])), np.diff(old.clip(*new[mine]))
    comm.Alltoallv([block, sent], [result, received])
    return result


def columns_by_packing(comm: Any, block: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The matrix is square, so `cuts` serves both axes."""
    packed, rows = np.empty(block.size), len(block)
    for first, end in pairwise(cuts):
        packed[first * rows : end * rows].reshape(rows, -1)[...] = block[:, first:end]
    result = np.empty((cuts[-1], rows))
    comm.Alltoallv([packed, np.diff(cuts) * rows], [result, np.diff(cuts) * rows])
    return result


def columns_by_datatypes(comm: Any, block: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    from mpi4py import MPI

    rows, widths = len(block), np.diff(cuts)
    result = np.empty((cuts[-1], rows))
    types = [MPI.DOUBLE.Create_vector(rows, width, cuts[-1]).Commit() for width in widths]
    comm.Alltoallw(
        [block, [1] * comm.size, 8 * cuts[:-1], types],
        [result, widths * rows, 8 * rows * cuts[:-1], [MPI.DOUBLE] * comm.size],
    )
    for each in types:
        each.Free()
    return result


def load_by_mapping(path: Path, box: Any) -> np.ndarray:
    return np.array(np.load(path, mmap_mode="r")[box])


def load_by_reading(path: Path, rows: slice) -> np.ndarray:
    mapped = np.load(path, mmap_mode="r")
    width = mapped.shape[1]
    offset, count = mapped.offset + 8 * width * rows.start, width * (rows.stop - rows.start)
    return np.fromfile(path, count=count, offset=offset).reshape(-1, width)


def make_jobs(comm: Any, side: int, path: Path) -> list[Job]:
    import rankwise as rw

    matrix = np.random.default_rng(0).random((side, side))
    vector, rank = matrix.ravel(), comm.rank
    rw.save(path, matrix)
    v, m = rw.asarray(vector), rw.asarray(matrix)
    cuts, even = edges(side, comm.size), edges(vector.size, comm.size)
    growing = (vector.size * np.linspace(0, 1, comm.size + 1) ** 2).astype(int)
    rows = slice(*cuts[rank : rank + 2])
    part, block = v.local.copy(), m.local.copy()
    readers = {
        "np.load, mapped": partial(load_by_mapping, path, rows),
        "np.fromfile": partial(load_by_reading, path, rows),
    }
    loading = Job("load", partial(rw.load, path), readers, matrix[rows])
    if comm.size == 1:
        readers["np.load"] = partial(np.load, path)
        return [loading]
    return [
        Job(
            "gather to all",
            v.gather,
            {"Allgatherv": partial(gather_by_hand, comm, part, even, None)},
            vector,
        ),
        Job(
            "gather to one",
            partial(v.gather, 0),
            {"Gatherv": partial(gather_by_hand, comm, part, even, 0)},
            None if rank else vector,
        ),
        Job(
            "redistribute, other counts",
            partial(v.redistribute, counts=np.diff(growing)),
            {"Alltoallv": partial(recut_by_hand, comm, part, even, growing)},
            vector[slice(*growing[rank : rank + 2])],
        ),
        Job(
            "redistribute, rows to columns",
            partial(m.redistribute, 1),
            {
                "Alltoallv": partial(columns_by_packing, comm, block, cuts),
                "Alltoallw": partial(columns_by_datatypes, comm, block, cuts),
            },
            matrix[:, rows],
        ),
        loading,
        Job(
            "load, by columns",
            partial(rw.load, path, split=1),
            {"np.load, mapped": partial(load_by_mapping, path, np.s_[:, rows])},
            matrix[:, rows],
        ),
    ]


def time_by_turns(comm: Any, job: Job, repeats: int, fresh: bool) -> dict[str, float]:
    """The median seconds of the slowest rank, which include freeing the result unless `fresh`."""
    candidates = [("rankwise", job.ours), *job.peers.items()]
    for name, run in candidates:
        result = run()
        if not np.array_equal(getattr(result, "local", result), job.expected):
            raise AssertionError(f"{job.name}: {name} differs from NumPy")
        del result
    turns: dict[str, list[float]] = {name: [] for name, _ in candidates}
    kept: deque[Any] = deque(maxlen=None if fresh else 0)
    for _ in range(repeats):
        for name, run in candidates:
            comm.Barrier()
            start = time.perf_counter()
            kept.append(run())
            turns[name].append(max(comm.allgather(time.perf_counter() - start)))
        candidates = candidates[1:] + candidates[:1]
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def run_ranks(options: argparse.Namespace) -> int:
    from mpi4py import MPI

    comm, missed = MPI.COMM_WORLD, False
    for job in make_jobs(comm, math.isqrt(options.size), Path(options.inside) / "matrix.npy"):
        seconds = time_by_turns(comm, job, options.repeats, options.fresh)
        ours, peer = seconds["rankwise"], min(job.peers, key=seconds.__getitem__)
        missed |= seconds[peer] / ours < TARGET
        if comm.rank == 0:
            cells = [job.name, comm.size, f"{1e3 * ours:.1f}", f"{1e3 * seconds[peer]:.1f}", peer]
            print(*(f"| {cell}" for cell in cells), f"| {seconds[peer] / ours:.2f}x |", flush=True)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.transfer", description=__doc__)
    add = parser.add_argument
    add("--size", type=element_count, default=2**25, help="float64 elements (default: 2^25)")
    add("--repeats", type=int, default=9, help="turns for each candidate (default: 9)")
    add("--ranks", type=int, nargs="+", default=[2, 1], help="default: 2 1; one rank only loads")
    add("--fresh", action="store_true", help="keep all results, so that no memory is reused")
    add("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return run_ranks(options)
    if options.size < 1000 or options.repeats < 1 or min(options.ranks) < 1:
        parser.error("the least --size is 1000, and the least --repeats and --ranks 1")
    print("| Job | Ranks | rankwise, ms | By hand, ms | The fastest way by hand | Speed |")
    print("|---|---|---|---|---|---|", flush=True)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for ranks in options.ranks:
            launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)]
            command = [sys.executable, "-m", "bench.transfer", *sys.argv[1:], "--inside", folder]
            threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            failures += subprocess.call(launcher + command, env=os.environ | threads) != 0
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
