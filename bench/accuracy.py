"""Measures the error of rankwise's transcendental functions, in ULP, against mpmath.

    python bench/accuracy.py            prints the tables
    python bench/accuracy.py --write    puts them into docs/accuracy.md

mpmath is too slow for millions of points, so NumPy in a wider type ranks them first. mpmath then
measures the worst of them, and a random few in case that ranking is blind somewhere.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

import rankwise as rw

PAGE = Path(__file__).resolve().parents[1] / "docs" / "accuracy.md"
REAL_DTYPES = ("float16", "float32", "float64")
COMPLEX_DTYPES = ("complex64", "complex128")
WIDER = {"e": "d", "f": "d", "d": "g", "F": "D", "D": "G"}
PRECISION = 200

Operands = tuple[NDArray[Any], ...]


def log_of_sum(base: Any, x: Any, y: Any) -> Any:
    return max(x, y) + mp.log1p(base ** -abs(x - y)) / mp.log(base)


TRUTH: dict[str, Callable[..., Any]] = {
    "exp": mp.exp,
    "exp2": lambda x: mp.power(2, x),
    "expm1": mp.expm1,
    "log": mp.log,
    "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10,
    "log1p": mp.log1p,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "arcsin": mp.asin,
    "arccos": mp.acos,
    "arctan": mp.atan,
    "sinh": mp.sinh,
    "cosh": mp.cosh,
    "tanh": mp.tanh,
    "arcsinh": mp.asinh,
    "arccosh": mp.acosh,
    "arctanh": mp.atanh,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "arctan2": mp.atan2,
    "hypot": mp.hypot,
    "power": mp.power,
    "logaddexp": lambda x, y: log_of_sum(mp.e, x, y),
    "logaddexp2": lambda x, y: log_of_sum(mp.mpf(2), x, y),
    "sqrt": mp.sqrt,
    "absolute": abs,
    "sign": mp.sign,
}
REAL = [name for name in TRUTH if name not in ("sqrt", "absolute", "sign")]
COMPLEX = [name for name in TRUTH if "D" in "".join(getattr(np, name).types)]


def real_samples(dtype: np.dtype[Any], count: int, rng: np.random.Generator) -> Operands:
    """Families of points: the whole domain, the common ranges, and where functions are hard."""
    info = np.finfo(dtype)
    overflow, underflow = np.log(float(info.max)), np.log(float(info.smallest_subnormal))

    def signs() -> NDArray[Any]:
        return rng.choice([-1.0, 1.0], count)

    def small(octaves: int) -> NDArray[Any]:
        return signs() * 2 ** rng.uniform(-octaves, 0, count)

    any_bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    quadrants = np.round(2 ** rng.uniform(0, info.nmant, count))
    limits = rng.choice([overflow, overflow + np.log(2), underflow, np.log(info.tiny)], count)
    families = [
        np.where(np.isfinite(any_bits), any_bits, 1),
        *(rng.uniform(-reach, reach, count) for reach in (1, 4, 40, -1.5 * underflow)),
        small(info.nmant + 10),
        small(60) * 2.0**45,
        signs() * (rng.choice([0.5, 0.5**0.5, 1, 1, 2**0.5], count) + small(info.nmant)),
        signs() * quadrants * np.pi / 2 + small(info.nmant + 10),
        signs() * limits * (1 + small(info.nmant) / 100),
    ]
    return tuple(family.astype(dtype) for family in families)


def real_cases(name: str, dtype: np.dtype[Any], count: int) -> Iterator[Operands]:
    rng = np.random.default_rng(1)
    xs, ys = real_samples(dtype, count, rng), real_samples(dtype, count, rng)
    if getattr(np, name).nin == 1:
        every_half = np.arange(2**16, dtype="u2").view("f2")
        yield from ((x,) for x in ([every_half] if dtype == "f2" else xs))
        return
    yield from zip(xs, ys)
    yield from zip(xs, ys[1:] + ys[:1])
    yield xs[0], xs[0] * ys[2]
    if name == "power":
        yield from ((x, np.round(ys[2])) for x in xs[:3])
        # Exponents that spread the results over the whole range.
        yield from ((abs(x), ys[4] / np.log(abs(x))) for x in xs)


def complex_cases(name: str, dtype: np.dtype[Any], count: int) -> Iterator[Operands]:
    """Parts up to 4 in size: spread evenly, small, and near the unit circle and branch points."""
    rng = np.random.default_rng(1)

    def square() -> NDArray[Any]:
        return rng.uniform(-4, 4, count) + 1j * rng.uniform(-4, 4, count)

    def small() -> NDArray[Any]:
        return square() * 2 ** rng.uniform(-20, -2, count)

    circle = np.exp(1j * rng.uniform(-np.pi, np.pi, count))
    for z in (square(), small(), circle + small(), rng.choice([1, -1, 1j, -1j], count) + small()):
        yield (z.astype(dtype), square().astype(dtype))[: getattr(np, name).nin]


def error_scale(name: str, operands: Operands, wide: NDArray[Any]) -> NDArray[Any]:
    """The size whose ULP is the unit: the result's, except where docs/accuracy.md says."""
    size: NDArray[Any] = abs(wide)
    if name.startswith("logaddexp"):
        return np.maximum(size, abs(np.maximum(*operands)))  # type: ignore[no-any-return]
    if name == "log1p" and wide.dtype.kind == "c":
        return np.maximum(size, 1)
    if name == "power" and wide.dtype.kind == "c":
        return size * np.maximum(abs(operands[1] * np.log(operands[0])), 1)  # type: ignore[no-any-return]
    return size


def ulp_exponent(size: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    info = np.finfo(dtype)
    return np.frexp(np.maximum(size, info.tiny))[1] - 1 - info.nmant


def case_error(name: str, operands: Operands, checks: int) -> float:
    """The worst error over these points. A wrong infinity or NaN counts as infinite."""
    result = getattr(rw, name)(*operands)
    wide = getattr(np, name)(*(x.astype(WIDER[x.dtype.char]) for x in operands))
    nearest = wide.astype(result.dtype)
    finite = np.isfinite(nearest)
    if not np.array_equal(
        np.where(finite, np.isfinite(result), result),
        np.where(finite, True, nearest),
        equal_nan=True,
    ):
        return np.inf

    # mpmath has no infinities or signed zeros to speak of, so NumPy's word stands for those.
    exponents = ulp_exponent(error_scale(name, operands, wide), result.dtype)
    estimates = np.where(finite, np.ldexp(abs(result - wide), -exponents), 0)
    plain = finite & (wide != 0) & np.all([np.isfinite(x) & (x != 0) for x in operands], axis=0)
    worst = float(estimates[~plain].max(initial=0))
    candidates = np.flatnonzero(plain)
    ranked = candidates[np.argsort(estimates[candidates])]
    with mp.workprec(PRECISION):
        for i in (*ranked[-checks:], *candidates[:: len(candidates) // checks + 1]):
            truth = TRUTH[name](*(mp.mpmathify(x[i].item()) for x in operands))
            worst = max(worst, float(mp.ldexp(abs(result[i].item() - truth), -int(exponents[i]))))
    return worst


def worst_error(name: str, dtype_name: str, count: int, checks: int) -> float:
    """Over `count` points of each family, of which mpmath measures `2 * checks`."""
    dtype = np.dtype(dtype_name)
    cases = complex_cases if dtype.kind == "c" else real_cases
    with np.errstate(all="ignore"):
        return max(case_error(name, case, checks) for case in cases(name, dtype, count))


def table_pattern(dtypes: tuple[str, ...]) -> str:
    return rf"\| Function \| Bound \| {dtypes[0]} .*\n(\|.*\n)+"


def documented_bounds(dtypes: tuple[str, ...]) -> dict[str, float]:
    """The page's second column, which is a promise and so is never written from measurements."""
    table = re.search(table_pattern(dtypes), PAGE.read_text())
    rows = re.findall(r"\| `(\w+)` \| (\d+) \|", table[0] if table else "")
    return {name: float(bound) for name, bound in rows}


def make_table(names: list[str], dtypes: tuple[str, ...], count: int) -> str:
    bounds = documented_bounds(dtypes)
    lines = [f"| Function | Bound | {' | '.join(dtypes)} |", "|---" * (len(dtypes) + 2) + "|"]
    for name in names:
        errors = " | ".join(f"{worst_error(name, dtype, count, 20):.2f}" for dtype in dtypes)
        lines.append(f"| `{name}` | {bounds[name]:.0f} | {errors} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures errors in ULP against mpmath.")
    parser.add_argument("--count", type=int, default=100_000, help="points in each family")
    parser.add_argument("--write", action="store_true", help="update docs/accuracy.md")
    arguments = parser.parse_args()
    for names, dtypes in ((REAL, REAL_DTYPES), (COMPLEX, COMPLEX_DTYPES)):
        table = make_table(names, dtypes, arguments.count)
        print(table)
        if arguments.write:
            PAGE.write_text(re.sub(table_pattern(dtypes), table, PAGE.read_text()))


if __name__ == "__main__":
    main()
