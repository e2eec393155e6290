"""Times users' kernels and SciPy's functions on rankwise arrays against their own libraries.

One process runs every candidate, by turns, on all its cores. Results are checked against NumPy's.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from scipy import special

import rankwise as rw
from bench import report
from bench.__main__ import element_count
from bench.measure import measure
from bench.worker import compare
from bench.workloads import Operand, Workload, polynomial

OURS = "rankwise"


def damped(a: Any, b: Any) -> Any:
    return np.exp(-a) * np.cos(math.tau * b)


def erf_of_line(a: Any) -> Any:
    return 0.5 + 0.5 * special.erf(a * 1.5)


@dataclass
class InProcess:
    """Stands in for a Candidate."""

    name: str
    function: Callable[..., Any]
    workload: Workload
    with_out: bool
    arguments: list[Any] = field(default_factory=list)
    ours = False  # a single loop has no kernels to wait for

    def run(self) -> Any:
        result = self.function(*self.arguments)
        return result.local if self.name == OURS else result

    def ask(self, request: str, *_: Any) -> list[bool]:
        self.arguments = []
        if request == "prepare":
            inputs = self.workload.make_inputs()
            arrays = inputs + [np.zeros_like(inputs[0])] * self.with_out
            self.arguments = [rw.asarray(a) for a in arrays] if self.name == OURS else arrays
            compare(self.run(), self.workload.function(*inputs))
        return [True]

    def time(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.run()
        return (time.perf_counter() - start) / calls


def cases(size: int) -> list[list[InProcess]]:
    """The peers and then rankwise, for each workload."""
    a, found = Operand((size,)), []
    for function, title in ((polynomial, "2*a + 3*b*c - a*a"), (damped, "exp(-a) * cos(tau*b)")):
        nin = function.__code__.co_argcount
        signatures = [f"f8({', '.join(['f8'] * nin)})"]
        theirs = numba.vectorize(signatures, target="parallel")(function)
        serial = numba.vectorize(signatures)(function)
        ours = rw.vectorize(signatures)(function)
        for with_out in (False, True):
            name = title + ", out=" * with_out
            workload = Workload(name, name, function, (a,) * nin, target=0.9)
            group = (("Numba, parallel", theirs), ("Numba, one thread", serial), (OURS, ours))
            found.append([InProcess(*each, workload, with_out) for each in group])
    for function, name in ((special.erf, "erf(a)"), (erf_of_line, "0.5 + 0.5*erf(a*1.5)")):
        workload = Workload(name, name, function, (a,), target=1.7)
        found.append([InProcess(who, function, workload, False) for who in ("SciPy", OURS)])
    return found


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.kernels", description=__doc__)
    parser.add_argument("--size", type=element_count, default=2**23, help="default: 2^23")
    parser.add_argument("--repeats", type=int, default=9, help="turns for each (default: 9)")
    options = parser.parse_args()
    if options.size < 1000 or options.repeats < 1 or rw.world.size > 1:
        parser.error("the least --size is 1000, the least --repeats 1, and it runs without mpiexec")
    numba.set_num_threads(min(rw.world.threads, numba.get_num_threads()))
    lines = []
    for group in cases(options.size):
        workload = group[0].workload
        row = measure(workload, options.size, group, options.repeats)
        for peer in group[:-1]:
            times = [report.time_cell(row, name) for name in (peer.name, OURS)]
            ratio = report.number(report.ratio(row, peer.name, OURS))
            aim = report.number(workload.target if peer is group[0] else None)
            lines.append([f"`{workload.title}`", peer.name, *times, ratio, aim])
    print(f"{options.size} float64 on {rw.world.threads} threads, median of {options.repeats}\n")
    print(report.table(["Workload", "Peer", "Its time", OURS, "Peer ÷ rankwise", "Aim"], lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
