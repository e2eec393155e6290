"""numexpr. Its own sums run on one thread, so NumPy adds up what it has computed."""

import numpy as np
from numexpr import evaluate

from bench.peers import Job
from bench.workloads import EARTH_RADIUS, Workload

EXPRESSIONS = {
    "add": "a + b",
    "exp": "exp(a)",
    "sin": "sin(a)",
    "polynomial": "2*a + 3*b*c - a*a",
    "small-add": "a + a",
}


def haversine(names: dict[str, np.ndarray]) -> np.ndarray:
    h = evaluate("sin((c - a) / 2)**2 + cos(a) * cos(c) * sin((d - b) / 2)**2", names)
    return evaluate(f"{2 * EARTH_RADIUS} * arctan2(sqrt(h), sqrt(1 - h))", {"h": h}, out=h)


def stencil(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    views = u[1:-1, 1:-1], u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]
    evaluate("0.2 * (c + n + s + w + e)", dict(zip("cnswe", views)), out=v[1:-1, 1:-1])
    return v


def prepare(workload: Workload, inputs: list[np.ndarray]) -> Job | None:
    names = dict(zip("abcd", inputs))
    if expression := EXPRESSIONS.get(workload.name):
        return Job(lambda: evaluate(expression, names))
    return {
        "haversine": Job(lambda: haversine(names)),
        "distance": Job(lambda: evaluate("(a - b)**2", names).sum()),
        "stencil": Job(lambda: stencil(*inputs)),
    }.get(workload.name)
