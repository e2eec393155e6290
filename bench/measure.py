"""Timing by turns, so that a machine that drifts slows every contender alike."""

import math
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from bench.contender import Contender, WorkerError
from bench.workloads import Workload

TURN_SECONDS = 0.05  # a turn repeats a quick call for about this long
SETTLE_SECONDS = 0.03  # the last contender's threads spin for a while before they sleep


@dataclass
class Row:
    workload: Workload
    seconds: dict[str, float] = field(default_factory=dict)  # the median turn, by contender
    failures: dict[str, str] = field(default_factory=dict)


@contextmanager
def noting_failure(row: Row, contender: Contender) -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        row.failures[contender.name] = str(error)


def calls_in_a_turn(contender: Contender) -> int:
    """Also warms the contender up."""
    calls = 1
    while (seconds := contender.time(calls)) * calls < TURN_SECONDS / 4:
        calls *= 4
    return math.ceil(TURN_SECONDS / seconds)


def measure(workload: Workload, size: int, contenders: list[Contender], repeats: int) -> Row:
    row = Row(workload)
    ready: list[tuple[Contender, int, list[float]]] = []
    for contender in contenders:
        with noting_failure(row, contender):
            if all(contender.ask("prepare", workload.name, size)):
                ready.append((contender, calls_in_a_turn(contender), []))
    for _ in range(repeats):
        for contender, calls, turns in ready:
            if contender.name not in row.failures:
                time.sleep(SETTLE_SECONDS)
                with noting_failure(row, contender):
                    turns.append(contender.time(calls))
        ready = ready[1:] + ready[:1]
    for contender, _, turns in ready:
        if contender.name not in row.failures:
            row.seconds[contender.name] = statistics.median(turns)
            contender.ask("forget")
    return row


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
