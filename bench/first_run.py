"""Times whole runs of a script with an empty cache of kernels, with a warm one, and interpreted."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch

from bench import report
from bench.__main__ import element_count
from bench.compiled import await_compilers
from bench.steps import STEPS
from bench.steps.__main__ import layout

# Prints the seconds of a step. Iterations that converge start again before they reach subnormals.
SCRIPT = """
import sys, time
from bench.steps import STEPS, with_rankwise, worker
step, size, steps = STEPS[sys.argv[1]], int(sys.argv[2]), int(sys.argv[3])
run, inputs, start = with_rankwise.Run(step), step.inputs(size), time.perf_counter()
for done in range(0, steps, worker.LIFETIME):
    run.load(inputs)
    run.advance(min(worker.LIFETIME, steps - done))
sys.stdout.write(f"{(time.perf_counter() - start) / steps}\\n")
"""


def launch(
    name: str, steps: int, options: argparse.Namespace, **settings: str
) -> tuple[float, float]:
    """The seconds until the job has ended, and those of one step."""
    ranks, threads = options.layout
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, sys.executable, "-c", SCRIPT, name, str(options.size), str(steps)]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), **settings}
    start = time.perf_counter()
    printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, max(map(float, printed.split()))


def measure(name: str, options: argparse.Namespace) -> list[str]:
    steps = 5
    for _ in range(2):  # the first steps are slow
        steps = max(1, round(options.seconds / launch(name, steps, options, RW_COMPILE="0")[1]))
    turns = []
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory() as cache:
            turn = [launch(name, steps, options, RW_COMPILE="0")[0]]
            for _ in ("empty", "warm"):
                turn.append(launch(name, steps, options, XDG_CACHE_HOME=cache)[0])
                await_compilers(cache)
        turns.append(turn)
    interpreted, *compiled = map(statistics.median, zip(*turns))
    ratios = (report.number(seconds / interpreted) for seconds in compiled)
    return [name, str(steps), report.duration(interpreted), *ratios]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.first_run", description=__doc__)
    add = parser.add_argument
    add("steps", nargs="*", default=["*"], metavar="STEP", help="names or patterns; default: all")
    add("-s", "--size", type=element_count, default=2**17, help="default: 2^17")
    add("-l", "--layout", type=layout, default=(1, 2), help="ranks x threads; default: 1x2")
    add("--seconds", type=float, default=1, help="of steps in a run, about (default: 1)")
    add("--repeats", type=int, default=3, help="default: 3")
    options = parser.parse_args()
    names = [name for name in STEPS if any(fnmatch(name, each) for each in options.steps)]
    header = ["Step", "Steps", "RW_COMPILE=0", "First run ÷ that", "Second run ÷ that"]
    print(report.table(header, [measure(name, options) for name in names]))


if __name__ == "__main__":
    main()
