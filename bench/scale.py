"""Counts each rank's messages and bytes at 2 to 64 ranks: `python -m bench.scale [RANKS ...]`.

Every rank has the same amount of data at any rank count. Each figure is the most on any rank, from
the context's counters, and so does not depend on the machine.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import rankwise as rw

BLOCK = 8192
RANKS = (2, 4, 8, 16, 32, 64)
COUNTERS = ("agreements", "collectives", "messages", "bytes_sent")

Counts = dict[str, dict[str, int]]


def workloads(ctx: rw.Context) -> dict[str, Callable[[], Any]]:
    size = BLOCK * ctx.size
    rng = rw.random.default_rng(0, ctx=ctx)
    x: Any = rng.random(size)
    anywhere: Any = rng.integers(0, size, size)
    bins, table, target = anywhere % 100, np.zeros(100), x.copy()
    u: Any = rng.random((16 * ctx.size, 512))
    v = u.copy()

    def stencil() -> None:
        v[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])

    def wide_stencil() -> None:
        v[4:-4] = sum(u[4 + k : len(u) - 4 + k] - u[4 - k : len(u) - 4 - k] for k in range(1, 5))

    return {
        "reduce": x.sum,
        "accumulate": x.cumsum,
        "stencil step": stencil,
        "eighth-order stencil": wide_stencil,
        "at, 100 bins": lambda: np.add.at(table, bins, x),
        "at, split target": lambda: np.add.at(target, anywhere, x),
        "sort": lambda: np.sort(x),
    }


def count(ctx: rw.Context) -> Counts:
    """Collective."""
    counts = {}
    for name, work in workloads(ctx).items():
        before = ctx.stats()
        work()
        after = ctx.stats()
        mine = [[after[key] - before[key] for key in COUNTERS]]
        most = rw.from_local(mine, ctx=ctx).gather().max(axis=0)
        counts[name] = dict(zip(COUNTERS, most.tolist(), strict=True))
    return counts


def launch(ranks: int) -> Counts:
    launcher = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
    command = [*launcher, "-n", str(ranks), sys.executable, "-m", "bench.scale", "--rank"]
    counts: Counts = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return counts


def report(results: dict[int, Counts]) -> None:
    print("| Operation | Count |", " | ".join(f"{ranks} ranks" for ranks in results), "|")
    print("|---|---|" + "---:|" * len(results))
    for name in next(iter(results.values())):
        for key in COUNTERS:
            figures = " | ".join(f"{counts[name][key]:,}" for counts in results.values())
            print(f"| {name if key == COUNTERS[0] else ''} | `{key}` | {figures} |")


def main(arguments: list[str]) -> None:
    if arguments != ["--rank"]:
        report({ranks: launch(ranks) for ranks in [*map(int, arguments)] or RANKS})
        return
    counts = count(rw.world)
    if rw.world.rank == 0:
        print(json.dumps(counts))


if __name__ == "__main__":
    main(sys.argv[1:])
