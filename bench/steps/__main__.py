"""Times whole time steps in rankwise, NumPy, JAX and C, and checks each result against NumPy's."""

import argparse
import re
import sys
import tempfile
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path

import numpy as np

from bench import report
from bench.__main__ import element_count, in_other_build, package_folder
from bench.candidate import Candidate
from bench.measure import take_turns
from bench.steps import STEPS, page, tables, with_numpy
from bench.steps.step import CHECKED_STEPS, Step

PEERS = {"numpy": report.NUMPY, "jax": "JAX", "c": "C"}
LEAST_SIZE = 2**12


def layout(text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not RANKSxTHREADS, as in 2x1")
    return int(parts[1]), int(parts[2])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench steps", description=__doc__)
    add = parser.add_argument
    add("steps", nargs="*", default=["*"], metavar="STEP", help="names or patterns; default: all")
    add("-s", "--sizes", nargs="+", type=element_count, help="default: 2^17 2^23")
    add("-l", "--layouts", nargs="*", type=layout, help="ranks x threads; default: 1x2 2x1")
    add("-p", "--peers", nargs="*", choices=PEERS, help="default: all; none if given alone")
    add("--against", type=package_folder, metavar="FOLDER", help="also time another build")
    add("--launcher", action="store_true", help="also run the script on rank 0 alone")
    add("--repeats", type=int, default=5, help="turns for each candidate (default: 5)")
    add("--list", action="store_true", help="describe the steps")
    add("--write", action="store_true", help="rewrite the tables and the chart in docs/")
    parser.set_defaults(sizes=[2**17, 2**23], layouts=[(1, 2), (2, 1)], peers=list(PEERS))
    options = parser.parse_args()
    if min(options.sizes) < LEAST_SIZE or options.repeats < 1:
        parser.error(f"the least size is {LEAST_SIZE}, and the least --repeats 1")
    chosen = ("steps", "sizes", "layouts", "peers")
    if options.write and any(getattr(options, name) != parser.get_default(name) for name in chosen):
        parser.error(
            "--write replaces whole tables, so it takes all steps, sizes, layouts and peers"
        )
    if not options.layouts and not options.peers:
        parser.error("there is nothing to time without a layout or a peer")
    for pattern in options.steps:
        if not any(fnmatch(name, pattern) for name in STEPS):
            parser.error(f"no step matches '{pattern}'; see --list")
    options.steps = [STEPS[name] for name in STEPS if any(fnmatch(name, p) for p in options.steps)]
    return options


def choose_candidates(options: argparse.Namespace) -> list[Candidate]:
    worker = "bench.steps.worker"
    candidates = [
        Candidate(f"rankwise {ranks}x{threads}", "rankwise", ranks, threads, worker)
        for ranks, threads in dict.fromkeys(options.layouts)
    ]
    if options.against:
        candidates += [in_other_build(each, options.against) for each in candidates]
    candidates += [
        Candidate(f"launcher {ranks}x{threads}", "launcher", ranks, threads, worker)
        for ranks, threads in dict.fromkeys(options.layouts)
        if options.launcher and ranks > 1
    ]
    cores = max((ranks * threads for ranks, threads in options.layouts), default=2)
    peers = [peer for peer in PEERS if peer in options.peers]
    return candidates + [Candidate(PEERS[peer], peer, 1, cores, worker) for peer in peers]


def save(arrays: list[np.ndarray], folder: str, prefix: str) -> list[Path]:
    paths = [Path(folder, f"{prefix}{k}.npy") for k in range(len(arrays))]
    for path, array in zip(paths, arrays):
        np.save(path, array)
    return paths


def save_reference(step: Step, size: int, folder: str) -> tuple[list[Path], list[Path]]:
    """The inputs and NumPy's results, which all the workers then share."""
    inputs, run = step.inputs(size), with_numpy.Run(step)
    run.load(inputs)
    run.advance(CHECKED_STEPS)
    return save(inputs, folder, "input"), save(run.results(), folder, "result")


def measure(step: Step, size: int, candidates: list[Candidate], repeats: int) -> tables.Row:
    print(f"timing {step.name} at {size:,}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        timings = take_turns(candidates, repeats, step.name, *save_reference(step, size, folder))
    timed = [each for each in candidates if each.ours and each.name in timings.seconds]
    return tables.Row(step.name, timings, {each.name: each.ask("counters") for each in timed})


def main() -> int:
    options = parse_options()
    if options.list:
        for step in options.steps:
            print(f"{step.name:20} {step.function.__doc__}")
        return 0
    candidates = choose_candidates(options)
    libraries = ["numpy", *(["jax"] if "jax" in options.peers else [])]
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in libraries)
    conditions = (
        f"{report.processor()}, {versions}. Each time is the median of {options.repeats} turns."
    )
    measured = {}
    try:
        for size in options.sizes:
            rows = [measure(step, size, candidates, options.repeats) for step in options.steps]
            measured[size] = rows
            print(f"\n{size:,} elements on {conditions}\n")
            print(tables.tables(rows, candidates), end="\n\n", flush=True)
    finally:
        for candidate in candidates:
            candidate.stop()
    failed = any(row.timings.failures for rows in measured.values() for row in rows)
    if options.write and not failed:
        page.write(measured, conditions)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
