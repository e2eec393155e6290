"""Cases for compiled kernels. As a program, this prints a digest of the results of those named.

A line also has the warnings, the passes, and the elements that compiled code has computed.
"""

import contextlib
import hashlib
import io
import itertools
import json
import re
import sys
import warnings
from functools import partial

import numpy as np

import rankwise as rw
import rankwise.numpy

UFUNCS = sorted(
    {f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature and f.nout == 1},
    key=str,
)
DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()  # noqa: SIM905
USUAL = """add subtract multiply divide square reciprocal sqrt radians degrees rint floor ceil trunc
    less less_equal greater greater_equal equal not_equal negative absolute copysign signbit isnan
    isinf isfinite logical_not sign minimum maximum fmin fmax conjugate"""
LENGTH = 4099
rng = np.random.default_rng(0)


def show(label, compute):
    """`compute` gives arrays, which are flushed together."""
    before, errors = rw.world.stats(), io.StringIO()
    with contextlib.redirect_stderr(errors):
        results = compute()
        rw.sync()
    after = rw.world.stats()
    digests = [hashlib.sha1(rw.gather(x).tobytes()).hexdigest()[:12] for x in results]
    warned = sorted(set(re.findall(r"Warning: (.*)", errors.getvalue())))
    if rw.world.rank == 0:
        counts = [after[name] - before[name] for name in ("passes", "compiled")]
        print(json.dumps([label, digests, warned, *counts]))


def corner_values(dtype):
    if dtype.kind == "b":
        return np.array([0, 1, 2, 128, 255], "u1").view(dtype)
    if dtype.kind in "iu":
        limits, bits = np.iinfo(dtype), 8 * dtype.itemsize
        small = [0, 1, 2, 3, bits - 1, bits, bits + 1, -1, -2, -bits]
        ends = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1]
        return np.r_[np.array(small).astype(dtype), np.array(ends, dtype)]
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2.5, 3, 255.5, np.inf, np.nan, info.max, info.smallest_subnormal]
    whole = [info.tiny, 1 / info.eps - 0.5, 2.0**31, 2.0**32, 2.0**51, 2.0**63, 2.0**64]
    with np.errstate(all="ignore"):
        values = np.array(sizes + whole).astype(info.dtype)
    nans = values[7:9].view(f"u{values.itemsize}") + np.uint8(5)  # signalling and quiet
    values = np.r_[values, nans.view(info.dtype)]
    return np.r_[values, -values]


def ordinary_values(dtype):
    if dtype.kind in "biu":
        return rng.integers(0, 2 if dtype.kind == "b" else 100, LENGTH).astype(dtype)
    parts = rng.uniform(1.001, 9, (LENGTH, 2)) * rng.choice([-1, 1], (LENGTH, 2))
    return (parts @ [1, 1j] if dtype.kind == "c" else parts[:, 0]).astype(dtype)


def pairs_of_corners(dtype):
    pool = corner_values(dtype)
    if dtype.kind == "c":
        return [rng.choice(pool, 8 * LENGTH).view(dtype) for _ in range(2)]
    return [np.resize(side, LENGTH) for side in np.array(list(itertools.product(pool, pool))).T]


def has_loop(ufunc, dtype):
    return any(types.startswith(dtype.char * ufunc.nin) for types in ufunc.types)


def every_loop(x, y):
    results = [np.where(x != y, x, y), np.clip(x, y, y[::-1]), *map(x.astype, DTYPES)]
    for ufunc in UFUNCS:
        if has_loop(ufunc, x.dtype):
            with contextlib.suppress(TypeError, ValueError):
                results.append(ufunc(*(x, y)[: ufunc.nin]))
    return results


def loops(name):
    """With exceptions ignored, compiled code keeps its results for the corner values."""
    dtype = np.dtype(name)
    corners = [rw.asarray(a) for a in pairs_of_corners(dtype)]
    if dtype.kind == "b":
        corners = [rw.asarray(rng.choice(corner_values(dtype), LENGTH)) for _ in range(2)]
    ordinary = [rw.asarray(ordinary_values(dtype)) for _ in range(2)]
    for kind, arrays in (("ordinary", ordinary), ("corner", corners)):
        for how in ("ignore", "warn"):
            with np.errstate(all=how):
                show(f"{name} {kind} {how}", partial(every_loop, *arrays))


def usual_loops(name):
    """The loops for which no value is unusual, so that nothing is left to the interpreter."""
    x, y = (rw.asarray(a[:LENGTH].copy()) for a in pairs_of_corners(np.dtype(name)))
    ufuncs = [f for f in UFUNCS if f.__name__ in USUAL.split() and has_loop(f, x.dtype)]
    others = [dtype for dtype in ("?", "f4", "f8", "c8", "c16") if dtype != name]
    with np.errstate(all="ignore"):
        show(f"usual {name}", lambda: [f(*(x, y)[: f.nin]) for f in ufuncs])
        show(f"usual casts of {name}", lambda: list(map(x.astype, others)))


def lone_values(name):
    """One corner value among ordinary ones must be noticed, or else be computed rightly."""
    dtype = np.dtype(name)
    pool, a, b = corner_values(dtype), abs(ordinary_values(dtype)), ordinary_values(dtype)
    with np.errstate(all="ignore"):
        pool = np.r_[pool, np.nextafter(pool, dtype.type(0)), np.array([0.3, -0.3, 1e6], dtype)]
    for function in (
        lambda x, y: [x % y, np.fmod(x, y)],
        lambda x, y: [x.astype("i4"), x.astype("u1"), y.astype("u4")],
        lambda x, y: [x.astype("i8"), y.astype("u8")],
        lambda x, y: [np.where(y != y, x * y - np.sqrt(x), np.floor(x).astype("f4") / y)],
    ):
        for k, pair in enumerate(zip(np.tile(pool, 2), rng.choice(pool, 2 * len(pool)))):
            a[77], b[77] = pair if k < len(pool) else (pair[0], 0.1)
            with np.errstate(all="warn"):
                show(f"lone {pair}", partial(function, rw.asarray(a), rw.asarray(b)))


def field(*shape, dtype="f8"):
    return rw.asarray(rng.uniform(1, 2, shape).astype(dtype))


def short_rows(text):
    width = int(text)
    a, row = field(2100, width), rng.uniform(1, 2, width)

    def sweep():
        b = a + 0
        for k in range(1, min(width, 17)):
            b[:, k] -= b[:, k - 1] * a[:, k]
        return [b]

    show(f"columns of {width}", sweep)
    show(f"rows of {width}", lambda: [(a - row) * a[:, :1] + np.sin(row * a)])


def layouts():
    xp = rankwise.numpy
    u, v = field(130, 131), field(131, 130, dtype="f4")
    show("borders", lambda: [np.roll(u, 1, 0) * np.roll(u, -2, 1) + np.pad(u[1:-1, 1:-1], 1)])
    show("strides", lambda: [u[::2, ::2] * u[1::2, ::-2] + u[::2, :66] / 3, (u + v.T) * 2])
    show("counters", lambda: [rw.arange(40_000)[::3] * 0.5 + rw.arange(13_334, 0, -1) // 7])
    tables = [
        xp.asarray(rng.uniform(1, 2, 50).astype(dtype)) for dtype in ("f8", "f4", "c16", "i2")
    ]
    cells = rw.asarray(rng.integers(-50, 50, 9001))
    show("lookups", lambda: [xp.take(table, cells) * 3 for table in tables])
    show("row reductions", lambda: [np.exp(u - u.max(axis=1, keepdims=True)) * 2 + 1])
    show("sums", lambda: [(u * u - 1).sum(), (u[:, 1:] * u[:, :-1] + 2).sum(axis=0)])
    z = field(130, 131) + 1j * u
    show("complex", lambda: [np.where(abs(z) < 2, z * z + 1j, z.conj()), z.real * z.imag + 1])
    w = field(40_000)

    def long_program():
        x, y = w, w[::-1]
        for _ in range(120):
            x, y = 0.5 * (x + y), np.sqrt(x * y)
        return [x, y]

    show("long", long_program)


def in_place():
    """One value far into each array raises an exception, after stores in place around it."""
    for shape, key in [
        ((70_001,), np.s_[3:-2]),
        ((300, 211), np.s_[1:-1, 1:-1]),
        ((9000, 3), np.s_[:]),
        ((300, 211), np.s_[:, ::2]),
        ((9000, 40), np.s_[:, 2:5]),
    ]:
        for special in (1.5, 0.0):
            a = rng.uniform(1, 2, shape)
            a[key][(len(a) // 2, 1)[: a.ndim]] = special
            x = rw.asarray(a)

            def update(x=x, key=key):
                x[key] = 2 * x[key] + 1 / x[key]
                return [x]

            show(f"in place {shape} {key} {special}", update)
    big = np.ones((9000, 3))
    big[4000] = 1.7e308, 1.7e308, -1.7e308
    x = rw.asarray(big)
    with np.errstate(all="ignore"):
        show("a short sum that overflows on the way", lambda: [(x * 1).sum(axis=1) * 0.5])
    show("an unused quotient", lambda: [np.where(x < 2, 1 / (x - 1.7e308), 0)])

    def swap(a, b, mix):
        mixed = mix(a, b)
        b[:] = a
        a[:] = mixed
        return [a, b]

    a, b, u, z = (field(40_000, dtype=dtype) for dtype in ("i8", "u8", "f8", "c16"))
    a += 1
    rw.sync()
    show(
        "a swap through a cast that changes no bits",
        lambda: swap(a, b, lambda _, b: b.astype("i8")),
    )
    show("the same for a real part", lambda: swap(u, z, lambda u, z: np.tanh(u * 2) + abs(z)))


def long_chains():
    """They take two or four vectors at a time, which overlap at both ends of a row."""

    def chain(x):
        total = 1 / x
        for k in range(6 if x.dtype == "f4" else 12):
            total = total * 0.5 + k
        return total

    def update(x, key):
        x[key] = chain(x[key])
        return [x]

    for shape, key in [((40_003,), np.s_[3:-1]), ((40, 1031), np.s_[1:-1, 2:-2])]:
        for dtype, special in [("f8", 1.5), ("f8", 0.0), ("f4", 1.5)]:
            a = rng.uniform(1, 2, shape).astype(dtype)
            a.flat[20_000] = special
            label, x = f"{shape} {dtype} {special}", rw.asarray(a)
            show(f"long chain {label}", lambda x=x, key=key: [chain(x[key]).astype("f4")])
            show(f"long chain in place {label}", partial(update, x, key))


def uncached():
    a = field(1100, 1001)
    show("uncached", lambda: [a[:, 1:] * 2 + a[:, :-1], np.exp(a * a) + 1j])


if __name__ == "__main__":
    warnings.simplefilter("always")
    for argument in sys.argv[1:]:
        function, *values = argument.split(":")
        globals()[function](*values)
