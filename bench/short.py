"""Times short calls and loop-heavy programs under `rankwise.numpy` against NumPy, on one thread."""

import argparse
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from fnmatch import fnmatch
from typing import Any

import numpy

import rankwise as rw
import rankwise.numpy
from bench import loops, report

MEAN_TARGET, WORST_TARGET = 1.4, 2.5
TURN_SECONDS = 0.001

# `a` and `b` are vectors of n elements, and `m` is a square matrix of about as many.
SMALL = [
    "a + b",
    "a * 2.0",
    "1 - a",
    "c * a",
    "a ** 2",
    "-a",
    "a > b",
    "a * k",
    "a *= 1.0",
    "m + m",
    "m - v",
    "m.T * m",
    "m[1:, 1:] - m[:-1, :-1]",
    "np.sqrt(a)",
    "np.exp(a)",
    "np.maximum(a, b)",
    "np.add(a, b, out=o)",
    "a[1]",
    "a[1] = 1.0",
    "k[1]",
    "m[1, 0] -= c",
    "a[1:]",
    "m[1]",
    "m[:, 1]",
    "o[1:] = a[:-1]",
    "a[k]",
    "a[mask]",
    "m.T",
    "a.copy()",
    "np.zeros(n)",
    "np.ones(n)",
    "np.empty(n)",
    "np.arange(n)",
    "np.linspace(0, 1, n)",
    "np.array([1.0, 2.0, 3.0])",
    "np.asarray(a)",
    "np.zeros_like(a)",
    "np.empty_like(a)",
    "np.dot(a, b)",
    "a @ b",
    "m @ v",
    "a.sum()",
    "np.sum(a)",
    "a.max()",
    "a.mean()",
    "m.sum(axis=0)",
    "np.argmax(a)",
    "np.linalg.norm(a)",
    "np.where(mask, a, b)",
    "np.concatenate([a, b])",
    "np.outer(v, v)",
    "rng.random()",
    "rng.normal(size=n)",
]
# Here `m` is 300 x 300, and so is split.
SPLIT = [
    "m[5, 7]",
    "m[5, 7] = 1.0",
    "m[5, 7] -= c",
    "m[5, 200:]",
    "m[5, 200:] = v[200:]",
    "m[5, 200:] -= c * m[4, 200:]",
    "m[5, :100] @ v[:100]",
    "np.dot(m[5, :100], m[:100, 7])",
    "m[5, :100].sum()",
    "np.sqrt(m[5, :100])",
    "m[5, :100].copy()",
    "v[:100] = m[5, :100]",
    "a[rows]",
    "m[5, :100].argmax()",
    "m[1:4, 1:4] = 1.0",
    "m @ v",
]


def operands(np: Any, n: int) -> dict[str, Any]:
    side = max(2, round(n**0.5))
    a = np.array(numpy.linspace(1, 2, n))
    m = np.array(numpy.linspace(1, 2, side * side).reshape(side, side))
    scalars = {"np": np, "n": n, "c": numpy.float64(1e-9)}
    vectors = {"a": a, "b": a[::-1].copy(), "o": a.copy(), "k": np.arange(n), "mask": a > 1.5}
    others = {"m": m, "v": np.ones(side), "rows": np.arange(side), "rng": np.random.default_rng(0)}
    return scalars | vectors | others


def by_turns(runs: list[Callable[[], float]], turns: int) -> list[float]:
    """The least time of each."""
    return list(map(min, zip(*([run() for run in runs] for _ in range(turns)))))


def time_call(statement: str, n: int, turns: int) -> list[float]:
    """Seconds for NumPy and for rankwise, after a check that they agree."""
    spaces = [operands(np, n) for np in (numpy, rankwise.numpy)]
    check(statement, spaces)
    timers = [
        timeit.Timer(statement, f"{', '.join(names)} = given", time.thread_time, {"given": values})
        for names, values in ((space, list(space.values())) for space in spaces)
    ]
    calls = 50 if rw.world.size > 1 else max(5, int(TURN_SECONDS * 20 / timers[0].timeit(20)))
    runs: list[Any] = [lambda timer=timer: timer.timeit(calls) / calls for timer in timers]
    return by_turns(runs, turns)


def check(statement: str, spaces: list[dict[str, Any]]) -> None:
    try:
        results = [[eval(statement, dict(space))] for space in spaces]
    except SyntaxError:
        for space in spaces:
            exec(statement, dict(space))
        results = [[space[name] for name in "aomv"] for space in spaces]
    for theirs, ours in zip(*results) if "empty" not in statement else ():
        numpy.testing.assert_allclose(numpy.asarray(ours), theirs, rtol=1e-12, err_msg=statement)


def time_program(program: Callable[[Any, int], Any], n: int, turns: int) -> list[float]:
    theirs, ours = (numpy.asarray(program(np, n)) for np in (numpy, rankwise.numpy))
    numpy.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
    # All threads count, since a large array's work is shared among them.
    timers = [
        timeit.Timer(lambda np=np: program(np, n).sum(), timer=time.process_time)  # type: ignore[misc]
        for np in (numpy, rankwise.numpy)
    ]
    runs: list[Any] = [lambda timer=timer: timer.timeit(1) for timer in timers]
    return by_turns(runs, turns)


def row(name: str, times: list[list[float]]) -> list[str]:
    return [name, *(f"{ours / theirs:.2f} ({report.duration(theirs)})" for theirs, ours in times)]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench short", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=["small", "split", "programs"], help="default: all")
    add("-w", "--workloads", nargs="+", default=["*"], metavar="PATTERN")
    add("--sizes", nargs="+", type=int, default=[3, 100, 10_000], help="of the small arrays")
    add("--repeats", type=int, default=15, help="turns for each call (default: 15)")
    add("--write", action="store_true", help="rewrite the summary in docs/performance.md")
    options = parser.parse_args(arguments)

    def chosen(part: str, names: Any) -> list[str]:
        wanted = part in (options.parts or [part])
        return [x for x in names if wanted and any(fnmatch(x, p) for p in options.workloads)]

    parts = [f"{report.processor()}, numpy {numpy.__version__}, {rw.world.size} rank(s)."]
    summary = parts.copy()
    if names := chosen("small", SMALL):
        times = [[time_call(x, n, options.repeats) for n in options.sizes] for x in names]
        ratios = [ours / theirs for line in times for theirs, ours in line]
        rows = [row(f"`{name}`", line) for name, line in zip(names, times)]
        parts.append(report.table(["Small arrays", *(f"n = {n:,}" for n in options.sizes)], rows))
        parts.append(
            f"On small arrays the geometric mean is {statistics.geometric_mean(ratios):.2f} "
            f"(aim: {MEAN_TARGET}), and the worst is {max(ratios):.2f} (aim: {WORST_TARGET})."
        )
        summary.append(parts[-1])
    if names := chosen("split", SPLIT):
        rows = [row(f"`{x}`", [time_call(x, 300 * 300, options.repeats)]) for x in names]
        parts.append(report.table(["A split matrix", "300 x 300"], rows))
    if names := chosen("programs", loops.PROGRAMS):
        turns = max(2, options.repeats // 5)
        rows = [
            row(x, [time_program(loops.PROGRAMS[x], n, turns) for n in (64, 300)]) for x in names
        ]
        parts.append(report.table(["Program", "64 x 64, small", "300 x 300, split"], rows))
        summary.append(parts[-1])
    if rw.world.rank == 0:
        print("\n\n".join(parts))
        if options.write:
            report.write_section("short", "\n\n".join(summary))


if __name__ == "__main__":
    main(sys.argv[1:])
