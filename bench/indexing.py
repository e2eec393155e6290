"""Times indexing and shape functions against NumPy: `python bench/indexing.py [size]`."""

import sys
import time
from typing import Any

import numpy as np

import rankwise as rw

CASES = [
    "x[half]",
    "x[rare]",
    "x[most]",
    "x[half] = 0",
    "x[half] = x[half] ** 2",
    "x[places]",
    "x[places] = x",
    "rows[picked]",
    "rows[:, [0, 2]]",
    "square[i, j]",
    "square[:, columns]",
    "square[1:-1, 1:-1][inner]",
    "rw.take(table, labels)",
    "np.nonzero(half)",
    "np.nonzero(inner)",
    "np.concatenate([x, x])",
    "np.column_stack([x, x])",
    "np.repeat(x, 2)",
    "np.repeat(x, few)",
    "np.roll(x, 5)",
    "square.T.ravel()",
]


def operands(size: int) -> tuple[dict[str, Any], dict[str, Any]]:
    rng = np.random.default_rng(0)
    side = int(size**0.5)
    x = rng.random(size)
    split = {
        "x": x,
        "half": x < 0.5,
        "rare": x < 0.01,
        "most": x < 0.99,
        "places": rng.integers(0, size, size),
        "rows": rng.random((size // 3, 3)),
        "picked": rng.integers(0, size // 3, size // 3),
        "square": rng.random((side, side)),
        "inner": rng.random((side - 2, side - 2)) < 0.5,
        "i": rng.integers(0, side, size),
        "j": rng.integers(0, side, size),
        "labels": rng.integers(0, 256, size),
        "few": rng.integers(0, 3, size),
    }
    whole = {"np": np, "table": rng.random(256), "columns": rng.permutation(side)}
    ours = {name: rw.asarray(value) for name, value in split.items()}
    return split | whole | {"rw": np}, ours | whole | {"rw": rw}


def best_ms(statement: str, names: dict[str, Any], repeats: int) -> float:
    # A result that nothing holds would never be computed.
    kept = statement if " = " in statement or not statement else f"result = {statement}"
    code, times = compile(kept, statement, "exec"), []
    for _ in range(repeats):
        rw.sync()  # starts the ranks together
        start = time.perf_counter()
        exec(code, names)
        if names["rw"] is rw:
            rw.sync()
        names.pop("result", None)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def main() -> None:
    size = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10**7
    theirs, ours = operands(size)
    repeats = min(30, max(2, 10**7 // size))
    first = rw.world.rank == 0
    if first:
        print(f"{size} elements, {rw.world.size} ranks of {rw.world.threads} threads; ms")
        print(f"{'':28}{'NumPy':>9}{'rankwise':>9}")
    for case in CASES:
        numpy_ms = best_ms(case if first else "", theirs, repeats)
        our_ms = best_ms(case, ours, repeats)
        if first:
            print(f"{case:28}{numpy_ms:9.3f}{our_ms:9.3f}")


if __name__ == "__main__":
    main()
