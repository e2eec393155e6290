"""Timing by turns, so that a machine that drifts slows every candidate alike."""

import math
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from bench.candidate import Candidate, WorkerError
from bench.compiled import await_compilers
from bench.workloads import Workload

TURN_SECONDS = 0.05  # a turn repeats a quick call for about this long
WARMING_TURNS, MOST_WARMINGS = 4, 8
SETTLE_SECONDS = 0.03  # the last candidate's threads spin for a while before they sleep


@dataclass
class Timings:
    seconds: dict[str, float] = field(default_factory=dict)  # the median turn, by candidate
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Row(Timings):
    workload: Workload


@contextmanager
def noting_failure(timings: Timings, candidate: Candidate) -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        timings.failures[candidate.name] = str(error)


def calls_in_a_turn(candidate: Candidate) -> int:
    """Also warms the candidate up."""
    calls = 1
    while (seconds := candidate.time(calls)) * calls < TURN_SECONDS / 4:
        calls *= 4
    return math.ceil(TURN_SECONDS / seconds)


def warm_up_kernels(candidate: Candidate, job: tuple[object, ...]) -> None:
    """Runs until nothing more gets compiled, and then checks the result again."""
    kernels = await_compilers()
    for _ in range(MOST_WARMINGS):
        candidate.time(WARMING_TURNS * calls_in_a_turn(candidate))
        before, kernels = kernels, await_compilers()
        if kernels == before:
            break
    candidate.ask("prepare", *job)


def take_turns(candidates: list[Candidate], repeats: int, *job: object) -> Timings:
    """`job` is what the workers need to prepare."""
    timings = Timings()
    ready: list[tuple[Candidate, int, list[float]]] = []
    for candidate in candidates:
        with noting_failure(timings, candidate):
            if all(candidate.ask("prepare", *job)):
                if candidate.ours:
                    warm_up_kernels(candidate, job)
                ready.append((candidate, calls_in_a_turn(candidate), []))
    for _ in range(repeats):
        for candidate, calls, turns in ready:
            if candidate.name not in timings.failures:
                time.sleep(SETTLE_SECONDS)
                with noting_failure(timings, candidate):
                    turns.append(candidate.time(calls))
        ready = ready[1:] + ready[:1]
    for candidate, _, turns in ready:
        if candidate.name not in timings.failures:
            timings.seconds[candidate.name] = statistics.median(turns)
            candidate.ask("forget")
    return timings


def measure(workload: Workload, size: int, candidates: list[Candidate], repeats: int) -> Row:
    timings = take_turns(candidates, repeats, workload.name, size)
    return Row(timings.seconds, timings.failures, workload=workload)


def memory_bandwidth(size: int, cores: int) -> float:
    """Bytes a second on all cores: the best of reading, copying and adding into mapped memory."""
    parts = [np.ones((3, size // cores)) for _ in range(cores)]
    kernels = [
        (3, lambda part: part.max()),
        (2, lambda part: np.copyto(part[0], part[1])),
        (3, lambda part: np.add(part[1], part[2], out=part[0])),
    ]
    best = 0.0
    with ThreadPoolExecutor(cores) as pool:
        for streams, kernel in kernels * 7:
            start = time.perf_counter()
            list(pool.map(kernel, parts))
            best = max(best, streams * cores * parts[0][0].nbytes / (time.perf_counter() - start))
    return best
