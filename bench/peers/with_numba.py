"""Fused parallel loops written by hand.

Results are allocated by NumPy, which asks for huge pages where Numba does not. Sums may be
regrouped, so that they use vector instructions.
"""

import numpy as np
from numba import get_num_threads, njit, prange

from bench.peers import Job
from bench.workloads import EARTH_RADIUS, Workload

parallel = njit(parallel=True)
regrouped = njit(parallel=True, fastmath=True)
THREADS = get_num_threads()


@parallel
def add(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for i in prange(a.size):
        out[i] = a[i] + b[i]


@parallel
def exp(out: np.ndarray, a: np.ndarray) -> None:
    for i in prange(a.size):
        out[i] = np.exp(a[i])


@parallel
def sin(out: np.ndarray, a: np.ndarray) -> None:
    for i in prange(a.size):
        out[i] = np.sin(a[i])


@parallel
def polynomial(out: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for i in prange(a.size):
        out[i] = 2 * a[i] + 3 * b[i] * c[i] - a[i] * a[i]


@parallel
def haversine(
    out: np.ndarray, lat1: np.ndarray, lon1: np.ndarray, lat2: np.ndarray, lon2: np.ndarray
) -> None:
    for i in prange(out.size):
        north, east = np.sin((lat2[i] - lat1[i]) / 2), np.sin((lon2[i] - lon1[i]) / 2)
        h = north * north + np.cos(lat1[i]) * np.cos(lat2[i]) * east * east
        out[i] = 2 * EARTH_RADIUS * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


@njit
def part(a: np.ndarray, thread: int) -> np.ndarray:
    return a[len(a) * thread // THREADS : len(a) * (thread + 1) // THREADS]


@njit(fastmath=True)
def serial_sum(a: np.ndarray) -> float:
    result = 0.0
    for i in range(a.size):
        result += a[i]
    return result


@parallel
def cumsum(out: np.ndarray, a: np.ndarray) -> None:
    totals = np.empty(THREADS)
    for thread in prange(THREADS):
        totals[thread] = serial_sum(part(a, thread))
    for thread in prange(THREADS):
        running, values, results = serial_sum(totals[:thread]), part(a, thread), part(out, thread)
        for i in range(values.size):
            running += values[i]
            results[i] = running


@regrouped
def total(a: np.ndarray) -> float:
    result = 0.0
    for i in prange(a.size):
        result += a[i]
    return result


@regrouped
def distance(a: np.ndarray, b: np.ndarray) -> float:
    result = 0.0
    for i in prange(a.size):
        result += (a[i] - b[i]) ** 2
    return result


@parallel
def column_sums(m: np.ndarray) -> np.ndarray:
    sums = np.zeros((THREADS, m.shape[1]))
    for thread in prange(THREADS):
        rows, mine = part(m, thread), sums[thread]
        for i in range(rows.shape[0]):
            for j in range(rows.shape[1]):
                mine[j] += rows[i, j]
    return sums.sum(axis=0)


@parallel
def stencil(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    # Indices from 0 spare Numba its test for negative ones, which would stop vectorising.
    for i in prange(u.shape[0] - 2):
        north, row, south, out = u[i], u[i + 1], u[i + 2], v[i + 1]
        for j in range(u.shape[1] - 2):
            out[j + 1] = 0.2 * (row[j + 1] + north[j + 1] + south[j + 1] + row[j] + row[j + 2])
    return v


@parallel
def add_at(table: np.ndarray, index: np.ndarray, a: np.ndarray) -> np.ndarray:
    tables = np.zeros((THREADS, table.size))
    for thread in prange(THREADS):
        bins, values, mine = part(index, thread), part(a, thread), tables[thread]
        for i in range(values.size):
            mine[bins[i]] += values[i]
    return tables.sum(axis=0)


@njit
def small_add(s: np.ndarray) -> np.ndarray:
    return s + s


FILLS = {
    "add": add,
    "exp": exp,
    "sin": sin,
    "polynomial": polynomial,
    "haversine": haversine,
    "cumsum": cumsum,
}
RETURNS = {
    "sum": total,
    "distance": distance,
    "columns": column_sums,
    "stencil": stencil,
    "at": add_at,
    "small-add": small_add,
    "small-sum": serial_sum,
}


def prepare(workload: Workload, inputs: list[np.ndarray]) -> Job:
    if workload.name in RETURNS:
        function = RETURNS[workload.name]
        return Job(lambda: function(*inputs))

    def run() -> np.ndarray:
        out = np.empty_like(inputs[0])
        FILLS[workload.name](out, *inputs)
        return out

    return Job(run)
