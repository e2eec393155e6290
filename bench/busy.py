"""A small stencil under default settings, on an idle machine and beside busy processes.

    python -m bench.busy [--size 300] [--busy 0 1 4] [--seconds 0.5] [--repeats 5]

`--busy` counts spinning processes for each CPU. A time is the mean over a whole stretch of steps,
because the harm is in rare long waits, which a median or a minimum of single steps would hide.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

import rankwise as rw

# It ends by itself if the benchmark is killed.
SPIN = "import os\nparent = os.getppid()\nprint(flush=True)\nwhile os.getppid() == parent: pass"


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            process = subprocess.Popen([sys.executable, "-S", "-c", SPIN], stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout
            process.stdout.readline()
        yield


def microseconds_a_step(u: NDArray[np.float64] | rw.Array, seconds: float) -> float:
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        steps += 1
    u[0, 0]  # runs the steps that are pending
    return 1e6 * (time.perf_counter() - start) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--busy", type=int, nargs="+", default=[0, 1, 4])
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if rw.world.size > 1:
        parser.error("this measures the threads of one rank; run it without mpiexec")
    grid = np.random.default_rng(0).random((options.size, options.size))
    grids = {
        "NumPy": grid.copy(),
        "rankwise 1x1": rw.asarray(grid.copy(), ctx=rw.Context(threads=1)),
        f"rankwise 1x{rw.world.threads}, the default": rw.asarray(grid.copy()),
    }
    print(f"{options.size} x {options.size}; microseconds a step, median (worst) of the repeats\n")
    print("| Busy processes a CPU |", " | ".join(grids), "|")
    print("|---" * (len(grids) + 1) + "|")
    for busy in options.busy:
        with busy_processes(busy * len(os.sched_getaffinity(0))):
            rounds = [
                [microseconds_a_step(u, options.seconds) for u in grids.values()]
                for _ in range(options.repeats)
            ]
        cells = (f"{statistics.median(times):.0f} ({max(times):.0f})" for times in zip(*rounds))
        print(f"| {busy} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
