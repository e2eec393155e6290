"""Times tall factorisations and windows against their peers: `python -m bench.factorisations`.

The candidates take turns, and each figure is the best turn, in milliseconds. Under mpiexec, rank 0
runs the peers on as many threads as all the ranks have.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

import rankwise as rw

CASES: dict[str, Callable[[Any, Any], object]] = {
    "qr": lambda xp, a: xp.linalg.qr(a),
    "svd": lambda xp, a: xp.linalg.svd(a, full_matrices=False),
    "rolling mean of 32": lambda xp, a: sliding_window_view(a[:, 0], 32).mean(axis=-1),
}


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--rows", type=int, default=2**20)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", nargs="*", default=["dask", "numpy"])
    options = parser.parse_args()
    world, cores = rw.world, rw.world.size * rw.world.threads
    x = rw.random.default_rng(0).random((options.rows, 64))
    a: Any = x.gather(0)

    def ours(case: Callable[[Any, Any], object]) -> None:
        kept = case(np, x)
        rw.sync()
        del kept

    def by_dask(case: Callable[[Any, Any], object]) -> None:
        with threadpool_limits(1):
            chunks = da.from_array(a, (2**15, -1), name=False)  # type: ignore[no-untyped-call]
            dask.compute(case(da, chunks), num_workers=cores)  # type: ignore[attr-defined, no-untyped-call]

    def by_numpy(case: Callable[[Any, Any], object]) -> None:
        with threadpool_limits(cores):
            case(np, a)

    peers = {"dask": by_dask, "numpy": by_numpy}
    for name in options.cases:
        best: dict[str, float] = {}
        for _ in range(options.repeats):
            for who in ("rankwise", *options.peers):
                rw.sync()
                if (run := peers.get(who, ours)) is ours or world.rank == 0:
                    took = seconds(lambda: run(CASES[name]))  # noqa: B023
                    best[who] = min(best.get(who, took), took)
        if world.rank == 0:
            print(
                f"{name:20}", *(f"{who} {1000 * took:.0f}" for who, took in best.items()), sep="  "
            )


if __name__ == "__main__":
    main()
