"""What is timed, as plain NumPy code. NumPy and rankwise run these very functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

BINS = 65536
EARTH_RADIUS = 6371.0


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: str = "f8"
    split: bool = True  # otherwise every rank has all of it

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    function: Callable[..., Any]
    operands: tuple[Operand, ...]
    traffic: int = 0  # the fewest bytes that must be read and written; 0 if they fit in cache
    target: float | None = None  # the aim for the fastest peer's time over ours
    in_mean: bool = False

    def make_inputs(self) -> list[np.ndarray]:
        """Floats in [0, 1), indices of bins, bytes and bools, the same in every process."""
        rng = np.random.default_rng(0)
        limits = {"i8": BINS, "u1": 256, "?": 2}
        return [
            rng.integers(limits[operand.dtype], size=operand.shape, dtype=operand.dtype)
            if operand.dtype in limits
            else rng.random(operand.shape, dtype=operand.dtype)
            for operand in self.operands
        ]


def add(a: Any, b: Any) -> Any:
    return a + b


def polynomial(a: Any, b: Any, c: Any) -> Any:
    return 2 * a + 3 * b * c - a * a


def haversine(lat1: Any, lon1: Any, lat2: Any, lon2: Any, xp: Any = np) -> Any:
    h = (
        xp.sin((lat2 - lat1) / 2) ** 2
        + xp.cos(lat1) * xp.cos(lat2) * xp.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * EARTH_RADIUS * xp.arctan2(xp.sqrt(h), xp.sqrt(1 - h))


def total(a: Any) -> Any:
    return a.sum()


def distance(a: Any, b: Any) -> Any:
    return ((a - b) ** 2).sum()


def column_sums(m: Any) -> Any:
    return m.sum(axis=0)


def outer_sums(a: Any) -> Any:
    return a.sum(axis=(0, 2))


def stencil(u: Any, v: Any) -> Any:
    v[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return v


def add_at(table: Any, index: Any, a: Any) -> Any:
    table[...] = 0
    np.add.at(table, index, a)
    return table


def against_peers(size: int) -> list[Workload]:
    side = max(math.isqrt(size // 2), 8)
    a, s = Operand((size,)), Operand((1000,))
    tall, grid = Operand((max(size // 1024, 8), 1024)), Operand((side, side))
    scatter = (Operand((BINS,)), Operand((size,), "i8"), a)
    n, shape = a.nbytes, " x ".join(map(str, tall.shape))
    return [
        Workload("add", "a + b", add, (a, a), 3 * n, 1.3, True),
        Workload("exp", "exp(a)", np.exp, (a,), 2 * n, 1.3, True),
        Workload("polynomial", "2*a + 3*b*c - a*a", polynomial, (a, a, a), 4 * n, 1.3, True),
        Workload("haversine", "haversine", haversine, (a, a, a, a), 5 * n, 4, True),
        Workload("sum", "a.sum()", total, (a,), n, 0.9, True),
        Workload("distance", "((a - b)**2).sum()", distance, (a, a), 2 * n, 1.0, True),
        Workload("columns", f"sum(axis=0), {shape}", column_sums, (tall,), tall.nbytes, 0.9, True),
        Workload("cumsum", "cumsum(a)", np.cumsum, (a,), 2 * n, 1.0, True),
        Workload(
            "stencil",
            f"stencil, {side} x {side}",
            stencil,
            (grid, grid),
            2 * grid.nbytes,
            0.9,
            True,
        ),
        Workload("at", f"add.at, {BINS} bins", add_at, scatter, 2 * n, 0.7, True),
        Workload("sin", "sin(a)", np.sin, (a,), 2 * n),
        Workload("small-add", "s + s, 1000", lambda s: s + s, (s,), target=0.5),
        Workload("small-sum", "s.sum(), 1000", total, (s,), target=0.5),
    ]


def moving_mean(a: Any) -> Any:
    return np.lib.stride_tricks.sliding_window_view(a, 32).mean(axis=-1)


def other_layouts(size: int) -> list[Workload]:
    side = math.isqrt(size)
    f, points, m = Operand((size,), "f4"), Operand((size // 3, 3)), Operand((side, side))
    row, column = Operand((side,), split=False), Operand((side, 1))
    centre, edge = Operand((3,), split=False), round(size ** (1 / 3))
    mask, image = Operand((size,), "?"), Operand((side, side), "u1")
    cube, cells = Operand((edge, edge, edge)), Operand((max(size // 300, 1), 100, 3))
    rows, half = Operand((max(size // 100, 1), 100)), Operand((size // 2,))
    return [
        Workload("float32-add", "a + b, float32", add, (f, f)),
        Workload("float32-exp", "exp(a), float32", np.exp, (f,)),
        Workload("float32-sin", "sin(a), float32", np.sin, (f,)),
        Workload("float32-polynomial", "2*a + 3*b*c - a*a, float32", polynomial, (f, f, f)),
        Workload("float32-sum", "a.sum(), float32", total, (f,)),
        Workload("points-shift", "p - centre, N x 3", lambda p, c: p - c, (points, centre)),
        Workload("points-norm", "(p * p).sum(1), N x 3", lambda p: (p * p).sum(axis=1), (points,)),
        Workload("points-sum", "p.sum(0), N x 3", column_sums, (points,)),
        Workload("broadcast-row", "m + row", add, (m, row)),
        Workload("broadcast-column", "m + column", add, (m, column)),
        Workload("broadcast-outer", "column + row", add, (column, row)),
        Workload("transposed-both", "m.T + n.T", lambda m, n: m.T + n.T, (m, m)),
        Workload("transposed-one", "m + n.T", lambda m, n: m + n.T, (m, m)),
        Workload("transposed-sum", "m.T.sum(0)", lambda m: m.T.sum(axis=0), (m,)),
        Workload("any", "mask.any(), half true", lambda mask: mask.any(), (mask,)),
        Workload("all", "(a < 2).all(), float32", lambda a: (a < 2).all(), (f,)),
        Workload("argmax-rows", "argmax(axis=1), N x 100", lambda m: m.argmax(axis=1), (rows,)),
        Workload("bytes-sum", "sum(axis=0), uint8", column_sums, (image,)),
        Workload("cube-sum", "sum(axis=(0, 2)), cube", outer_sums, (cube,)),
        Workload("cells-sum", "sum(axis=(0, 2)), N x 100 x 3", outer_sums, (cells,)),
        Workload("matrix-vector", "m @ row", lambda m, v: m @ v, (m, row)),
        Workload("repeat", "a.repeat(2)", lambda a: a.repeat(2), (half,)),
        Workload("moving-mean", "mean of sliding windows of 32", moving_mean, (half,)),
    ]


def other_sizes(size: int) -> list[Workload]:
    """Powers of ten up to three times `size`, so 10^8 for the usual 2^25."""
    return [
        Workload(
            f"{base.name}-1e{power}", f"{base.title}, 10^{power}", base.function, base.operands
        )
        for name in ("add", "polynomial", "sin", "sum", "cumsum")
        for power in range(3, int(math.log10(3 * size)) + 1)
        for base in against_peers(10**power)
        if base.name == name
    ]


SETS = {"peers": against_peers, "layouts": other_layouts, "sizes": other_sizes}


def find(name: str, size: int) -> Workload:
    return next(each for make in SETS.values() for each in make(size) if each.name == name)
