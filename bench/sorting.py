"""Times sorting, searching and random numbers against NumPy: `python -m bench.sorting`.

Under mpiexec it times rankwise alone. Each figure is the best of a few runs, in milliseconds.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import rankwise as rw

SIZE = 2**23
EDGES = np.linspace(-3, 3, 100)

# Each takes a generator and gives the call to time.
CASES: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    "random": lambda rng: (rng.random, SIZE),
    "standard_normal": lambda rng: (rng.standard_normal, SIZE),
    "integers": lambda rng: (rng.integers, 0, 1000, SIZE),
    "exponential": lambda rng: (rng.exponential, 2, SIZE),
    "lognormal": lambda rng: (rng.lognormal, 0, 1, SIZE),
    "gamma": lambda rng: (rng.gamma, 2.5, 1, SIZE),
    "beta": lambda rng: (rng.beta, 2, 3, SIZE),
    "poisson": lambda rng: (rng.poisson, 30, SIZE),
    "binomial": lambda rng: (rng.binomial, 100, 0.3, SIZE),
    "permutation": lambda rng: (rng.permutation, SIZE),
    "shuffle": lambda rng: (rng.shuffle, rng.random(SIZE)),
    "sort float64": lambda rng: (np.sort, rng.normal(size=SIZE)),
    "sort float32": lambda rng: (np.sort, rng.random(SIZE, np.float32)),
    "sort rows of 1024": lambda rng: (np.sort, rng.normal(size=(SIZE // 1024, 1024))),
    "sort rows of 16": lambda rng: (np.sort, rng.normal(size=(SIZE // 16, 16))),
    "argsort float64": lambda rng: (np.argsort, rng.normal(size=SIZE)),
    "median": lambda rng: (np.median, rng.normal(size=SIZE)),
    "searchsorted in 100": lambda rng: (np.searchsorted, EDGES, rng.normal(size=SIZE)),
    "interp in 100": lambda rng: (np.interp, rng.normal(size=SIZE), EDGES, EDGES**2),
}


def best_time(function: Callable[..., Any], *args: Any) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    world = rw.world
    if world.rank == 0:
        print(f"{world.size} ranks, {world.threads} threads each, {world.isa}")
    for name, case in CASES.items():
        ours = rw.from_local([best_time(*case(rw.random.default_rng(0)))]).max()
        line = f"{name:22}{ours:8.0f}"
        if world.size == 1:
            line += f"   NumPy {best_time(*case(np.random.default_rng(0))):6.0f}"
        if world.rank == 0:
            print(line, flush=True)


if __name__ == "__main__":
    main()
