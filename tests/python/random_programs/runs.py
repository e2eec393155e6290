"""Runs a program without fusion, with it, and in NumPy, and compares what the three runs see.

NumPy's run is compared exactly too. A few functions may round otherwise in rankwise, and a later
`<` or `argmin` would magnify that. So NumPy's run checks each such result within a bound, and
then goes on with the one that the unfused run got.
"""

import functools
import itertools
from collections import deque
from types import SimpleNamespace

import numpy as np

import rankwise as rw
import rankwise.numpy
import support
from support import ROOT, distribute, random_array, random_counts, whole

SUMS = ["sum", "mean", "cumsum", "vecdot"]
ROUNDED = ["sin", "tanh", "exp", "hypot", "absolute", "multiply", "prod"]
EXTREMES = ["maximum", "minimum", "max", "min", "clip"]  # may choose the other zero

SCRIPT = '''\
import sys

sys.path.insert(0, "{folder}")
from random_programs.runs import check

PROGRAM = """
{text}
"""
check(PROGRAM.strip().splitlines(), fusion="{fusion}")  # with mpiexec -n {ranks}
'''


class MismatchError(AssertionError):
    pass


@functools.cache
def context(fusion):
    if rw._core.controls():  # the launcher has no other
        return rw.world
    return support.context(fusion, threads=1 if fusion == "0" else 3)


def values(seed, shape, dtype):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(0, 12, shape).astype(dtype)
    return random_array(rng, shape, dtype)


def block_key(x, rank):
    first, count = x.offsets[rank % x.ctx.size], x.counts[rank % x.ctx.size]
    return (slice(None),) * x.split + (slice(first, first + count),)


def take(*args, **keywords):
    """A small array would split its large results in `rw.world`, not in the run's context."""
    result = rankwise.numpy.take(*args, **keywords)
    return np.asarray(result) if isinstance(result, np.ndarray) else result


def with_functions(**functions):
    return SimpleNamespace(**vars(np) | functions)


class Elsewhere(np.ndarray):
    """Stands for the block of another rank."""


class Run:
    """What a program calls as `run`. By itself, it runs the program in NumPy."""

    np = np

    def __init__(self):
        self.seen = []

    def execute(self, code):
        names = {"np": self.np, "run": self}
        try:
            with np.errstate(all="ignore"):
                exec(code, names)
        finally:
            names.clear()
        return self

    def input(self, seed, shape, dtype, axis, blocks):
        a = values(seed, shape, dtype)
        # The strides decide whether a reshape is a view.
        return np.flip(np.flip(a, axis).copy(), axis) if blocks == "descending" else a

    def see(self, x):
        self.seen.append(None if isinstance(x, Elsewhere) else np.array(whole(x)))

    def replicated(self, x):
        return np.array(whole(x))

    def strictly(self, function, x):
        try:
            with np.errstate(invalid="raise"):
                return function(x)
        except FloatingPointError as error:
            return str(error)

    def local(self, x, rank):
        return x

    def change(self, block):
        block[...] = ~block if block.dtype == bool else block + 1

    def sync(self):
        pass


class SplitRun(Run):
    np = with_functions(take=take)

    def __init__(self, ctx):
        super().__init__()
        self.ctx = ctx

    def input(self, seed, shape, dtype, axis, blocks):
        a, rng = super().input(seed, shape, dtype, axis, blocks), np.random.default_rng(seed)
        if axis is None:
            return a
        counts = None if blocks == "even" else random_counts(rng, shape[axis], self.ctx)
        descending = blocks == "descending"
        return distribute(a.copy(), split=axis, counts=counts, descending=descending, ctx=self.ctx)

    def local(self, x, rank):
        """Only one rank asks for its block."""
        if not isinstance(x, rw.Array):
            return x
        if rw._core.controls():
            return x[block_key(x, rank)]
        return x.local if rank % self.ctx.size == self.ctx.rank else np.empty(0).view(Elsewhere)

    def sync(self):
        rw.sync(self.ctx)


class UnfusedRun(SplitRun):
    """Keeps a log of what NumPy's run cannot know: rounded results, and where blocks lie."""

    def __init__(self):
        super().__init__(context("0"))
        self.log = deque()
        logged = {name: functools.partial(self.call, name) for name in SUMS + ROUNDED + EXTREMES}
        self.np = with_functions(take=take, **logged)

    def call(self, name, *args, **keywords):
        result = getattr(np, name)(*args, **keywords)
        self.log.append(np.array(whole(result)))
        return result

    def local(self, x, rank):
        self.log.append(block_key(x, rank) if isinstance(x, rw.Array) else ...)
        return super().local(x, rank)


class NumpyRun(Run):
    def __init__(self, unfused):
        super().__init__()
        self.log = unfused.log
        led = {name: functools.partial(self.call, name) for name in SUMS + ROUNDED + EXTREMES}
        self.np = with_functions(**led)

    def call(self, name, *args, **keywords):
        ours, function = self.log.popleft(), getattr(np, name)
        result = function(*args, **keywords)
        if (ours.dtype, ours.shape) != (result.dtype, result.shape):
            raise MismatchError(f"{name} gives {summary(ours)}, and NumPy's {summary(result)}")
        right = equal(ours, result)
        if result.dtype.kind in "fc" and name not in EXTREMES:
            right |= is_near(name, ours, result, args, keywords)
        if not right.all():
            raise MismatchError(f"{name} differs from NumPy's {first_wrong(right, ours, result)}")
        if not isinstance(result, np.ndarray):
            return ours[()]
        result[...] = ours
        return result

    def local(self, x, rank):
        return x[self.log.popleft()]


def is_near(name, ours, result, args, keywords):
    info, size, ulps, overflows = np.finfo(result.dtype), abs(result), 8, False
    if name == "prod":
        ulps += np.size(args[0]) // max(result.size, 1)
    if name in SUMS:
        factors = 2 if name == "vecdot" else 1
        sizes = [abs(np.asarray(factor)).astype("f8") for factor in args[:factors]]
        size = abs(getattr(np, name)(*sizes, *args[factors:], **keywords))
        terms = np.broadcast(*sizes)
        count = terms.shape[args[1]] if name == "cumsum" else terms.size // max(result.size, 1)
        ulps += count  # the worst case of NumPy's running total
        # Whether a partial sum overflows depends on the grouping.
        overflows = np.isfinite(size) & (size * (count if name == "mean" else 1) > float(info.max))
    if result.dtype.kind == "c":
        overflows |= ~np.isfinite(ours) & ~np.isfinite(result)
    return (abs(ours - result) <= ulps * float(info.eps) * size + info.tiny) | overflows


def equal(a, b):
    return np.asarray((a == b) | ((a != a) & (b != b)))


def same_bits(a, b):
    a, b = (
        np.ascontiguousarray(x).reshape(-1).view("u1").reshape(x.size, x.itemsize) for x in (a, b)
    )
    return (a == b).all(axis=1)


def summary(a):
    return f"{a.dtype}{list(a.shape)}"


def first_wrong(right, got, expected):
    at = tuple(np.argwhere(~right.reshape(got.shape))[0].tolist())
    return f"at {np.sum(~right)} of {got.size} elements; {at} is {got[at]}, not {expected[at]}"


def compare(title, got, expected, test):
    for k, (a, b) in enumerate(zip(got, expected, strict=True)):
        if a is None:
            continue
        if summary(a) != summary(b):
            raise MismatchError(f"{title}: result {k} is {summary(a)}, not {summary(b)}")
        if not (right := test(a, b)).all():
            raise MismatchError(f"{title}: result {k} differs {first_wrong(right, a, b)}")


def mismatch(code, fusion):
    """The first rank's complaint, on every rank; empty if there is none."""
    unfused, fused = UnfusedRun().execute(code), SplitRun(context(fusion)).execute(code)
    complaint = ""
    try:
        expected = NumpyRun(unfused).execute(code).seen
        compare("unfused against NumPy", unfused.seen, expected, equal)
        compare("fused against unfused", fused.seen, unfused.seen, same_bits)
    except MismatchError as error:
        complaint = str(error)
    if rw._core.controls():
        return complaint
    complaints = rw.from_local(np.array([complaint], "S300")).gather()
    return next((each.decode() for each in complaints if each), "")


def shortened(lines, fusion):
    """Without every line that the mismatch does not need."""
    for k in reversed(range(len(lines))):
        body = itertools.takewhile(lambda line: line.startswith(" "), lines[k + 1 :])
        fewer = lines[:k] + lines[k + 1 + (len(list(body)) if lines[k].endswith(":") else 0) :]
        try:
            code = compile("\n".join(fewer), "<shortened>", "exec")
            Run().execute(code)
        except (SyntaxError, NameError, TypeError, ValueError, IndexError):
            continue
        if mismatch(code, fusion):
            lines = fewer
    return lines


def script(lines, fusion):
    folder, text = ROOT / "tests" / "python", "\n".join(lines)
    return SCRIPT.format(folder=folder, text=text, fusion=fusion, ranks=rw.world.size)


def check(lines, fusion, name="program"):
    """Collective. After a crash or a hang, Python's traceback shows `name` and the line."""
    try:
        if not mismatch(compile("\n".join(lines), f"<{name}>", "exec"), fusion):
            return
        lines = shortened(lines, fusion)
        raise MismatchError(mismatch(compile("\n".join(lines), f"<{name}>", "exec"), fusion))
    except Exception as error:
        error.add_note(f"\nThis script repeats it ({name}):\n\n{script(lines, fusion)}")
        raise
