"""Times whole steps on two ranks that talk over TCP with a delay: `python -m bench.delay`.

It needs an MPICH that is built on UCX. The ranks use the loopback device, and delay.c holds back
what they receive.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from bench.__main__ import element_count
from bench.candidate import Candidate
from bench.measure import take_turns
from bench.steps import STEPS
from bench.steps.__main__ import package_folder, save_reference

OVER_TCP = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo", "MPIR_CVAR_NOLOCAL": "1"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.delay", description=__doc__)
    add = parser.add_argument
    add("steps", nargs="+", choices=STEPS, metavar="STEP", help="see `bench.steps --list`")
    add("-s", "--size", type=element_count, default=2**17, help="default: 2^17")
    add("-d", "--delays", nargs="+", type=int, default=[0, 100, 1000], help="microseconds, one way")
    add("--against", type=package_folder, metavar="FOLDER", help="also time another build")
    add("--repeats", type=int, default=5, help="turns for each candidate (default: 5)")
    return parser.parse_args()


def build_library(microseconds: int, folder: str) -> str:
    library, source = (
        os.path.join(folder, f"delay{microseconds}.so"),
        Path(__file__).with_suffix(".c"),
    )
    flags = ["-O2", "-shared", "-fPIC", f"-DDELAY_NANOSECONDS={1000 * microseconds}"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
    return library


def measure(options: argparse.Namespace, microseconds: int, folder: str) -> None:
    network = OVER_TCP | {"LD_PRELOAD": build_library(microseconds, folder)}
    builds = {"this": network}
    if options.against:
        builds["other"] = network | {"PYTHONPATH": str(options.against)}
    candidates = [
        Candidate(name, "rankwise", 2, 1, "bench.steps.worker", environment)
        for name, environment in builds.items()
    ]
    try:
        for name in options.steps:
            files = save_reference(STEPS[name], options.size, folder)
            timings = take_turns(candidates, options.repeats, name, *files)
            if timings.failures:
                raise SystemExit(f"{name}: {timings.failures}")
            times = (f"{1000 * timings.seconds[each]:.3g}" for each in builds)
            print(f"| {name} | {microseconds} |", " | ".join(times), "|", flush=True)
    finally:
        for candidate in candidates:
            candidate.stop()


def main() -> None:
    options = parse_options()
    columns = ["Step", "Delay: µs", "ms", *(["Other build: ms"] if options.against else [])]
    print("|", " | ".join(columns), "|\n|---|" + "--:|" * (len(columns) - 1))
    with tempfile.TemporaryDirectory() as folder:
        for microseconds in options.delays:
            measure(options, microseconds, folder)


if __name__ == "__main__":
    main()
