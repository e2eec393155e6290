"""One process, or one rank, that runs steps for the driver."""

import functools
import importlib
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from bench.steps import STEPS
from bench.steps.step import CHECKED_STEPS
from bench.worker import compare, serve

# After this many steps a run starts again: iterations that converge would reach subnormal numbers.
LIFETIME = 500


def mapped(paths: list[Path]) -> list[np.ndarray]:
    return [np.asarray(np.load(path, mmap_mode="r")) for path in paths]


class Worker:
    def __init__(self, peer: str) -> None:
        self.peer = importlib.import_module(f"bench.steps.with_{peer}")
        self.counts: dict[str, float] = {}

    def prepare(self, name: str, inputs: list[Path], expected: list[Path]) -> bool:
        self.run, self.inputs = self.peer.Run(STEPS[name]), mapped(inputs)
        self.restart()
        for got, want in zip(self.run.results(), mapped(expected), strict=True):
            compare(got, want)
        return True

    def restart(self) -> None:
        self.run.load(self.inputs)
        self.run.advance(CHECKED_STEPS)
        self.steps_left = LIFETIME

    def time(self, steps: int) -> float:
        """Seconds for one step."""
        seconds, done, counts = 0.0, 0, Counter[str]()
        while done < steps:
            if not self.steps_left:
                self.restart()
            stretch = min(steps - done, self.steps_left)
            self.run.barrier()
            counts.subtract(self.run.counters())
            start = time.perf_counter()
            self.run.advance(stretch)
            seconds += time.perf_counter() - start
            counts.update(self.run.counters())
            done += stretch
            self.steps_left -= stretch
        self.counts = {name: count / steps for name, count in counts.items()}
        return seconds / steps

    def forget(self) -> None:
        del self.run, self.inputs

    def counters(self) -> dict[str, float]:
        """For one step of the last turn."""
        return self.counts


if __name__ == "__main__":
    main = functools.partial(serve, Worker(sys.argv[1]), sys.argv[2])
    if sys.argv[1] == "launcher":
        importlib.import_module("rankwise._launcher.control").run(main)
    else:
        main()
