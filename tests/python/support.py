"""What the tests share. Random choices are seeded, so every rank makes the same ones."""

import os
import shlex
import signal
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw

ROOT = Path(__file__).parents[2]
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
NUMPY = np.lib.NumpyVersion(np.__version__)

INTEGERS = [np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")]
FLOATS = [np.dtype(code) for code in ("f2", "f4", "f8")]
COMPLEXES = [np.dtype(code) for code in ("c8", "c16")]
NUMBERS = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]

fuses = pytest.mark.skipif(os.environ.get("RW_FUSE") == "0", reason="fusion is off")
# As text, so that an import does not start MPI.
several_ranks = pytest.mark.skipif("rw.world.size == 1", reason="one rank cannot disagree")


def context(fusion, threads=0):
    """A new context with that value of RW_FUSE."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RW_FUSE", fusion)
        return rw.Context(threads=threads)


def outcome(action, *args):
    """The result, or the type of what was raised, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = action(*args)
        except Exception as error:
            result = type(error)
    return result, sorted(f"{each.category.__name__}: {each.message}" for each in caught)


def barrier():
    rw.zeros(1).sum()


def counted(name, action):
    """What `action` adds to one of this rank's counters."""
    before = rw.world.stats()[name]
    action()
    return rw.world.stats()[name] - before


def random_array(rng, shape, dtype=np.float64):
    """Integers over their whole range, or floats from a normal distribution."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def random_counts(rng, rows, ctx=rw.world):
    """Uneven block sizes, often with empty ones. Takes one number from `rng` at any rank count."""
    own = np.random.default_rng(rng.integers(2**32))
    weights = own.random(ctx.size) * (own.random(ctx.size) < 0.7)
    weights[own.integers(ctx.size)] += 0.1
    return own.multinomial(rows, weights / weights.sum()).tolist()


def distribute(a, rng=None, *, split=None, counts=None, descending=None, ctx=rw.world):
    """`a` as an rw.Array. With `rng`, whatever is not given is random; without, it is plain.

    `descending` puts the last rows on rank 0, as in a reversed view. A 0-d array stays as it is.
    """
    a = np.asarray(a)
    if a.ndim == 0:
        return a
    if split is None:
        split = int(rng.integers(a.ndim)) if rng else 0
    if counts is None and rng:
        counts = random_counts(rng, a.shape[split], ctx)
    if descending is None:
        descending = bool(rng) and rng.random() < 0.25
    flip = (slice(None),) * (split % a.ndim) + (slice(None, None, -1),)
    x = rw.asarray(a[flip] if descending else a, split=split, ctx=ctx)
    if counts is not None:
        x = x.redistribute(counts=counts)
    return x[flip] if descending else x


def layouts(a, seed=0):
    """`a` split on each axis in turn: in even blocks, in uneven ones, and in descending ones."""
    rng = np.random.default_rng(seed)
    for split in range(np.ndim(a)):
        yield distribute(a, split=split)
        yield distribute(a, rng, split=split, descending=False)
        yield distribute(a, rng, split=split, descending=True)


def whole(x):
    """The NumPy value of any result."""
    return x.gather() if isinstance(x, rw.Array) else x


def _comparable(actual, expected, note):
    if not isinstance(actual, rw.Array):
        scalars = isinstance(actual, np.generic), isinstance(expected, np.generic)
        assert scalars[0] == scalars[1], f"{type(actual)} for {type(expected)} {note}"
    actual, expected = np.asarray(whole(actual)), np.asarray(whole(expected))
    assert actual.dtype == expected.dtype, note
    assert actual.shape == expected.shape, note
    return actual, expected


def assert_same(actual, expected, note=""):
    """The same dtype, shape and bits, except for the sign and payload of a NaN.

    A result that is not split must also be a scalar exactly where NumPy's is.
    """
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple), note
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, note)
        return
    actual, expected = _comparable(actual, expected, note)
    if actual.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected, str(note))
        return
    for one, other in ((actual.real, expected.real), (actual.imag, expected.imag)):
        np.testing.assert_array_equal(one, other, str(note))
        assert np.all((np.signbit(one) == np.signbit(other)) | np.isnan(other)), f"-0.0 {note}"


def assert_close(actual, expected, note="", *, ulps=8, atol=0):
    """As assert_same, but floats may differ by `ulps` epsilons relatively, plus `atol`."""
    if np.asarray(whole(expected)).dtype.kind not in "fc":
        assert_same(actual, expected, note)
        return
    actual, expected = _comparable(actual, expected, note)
    rtol = ulps * float(np.finfo(expected.dtype).eps)
    np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=str(note))


def launch(script, ranks=None, *, args=(), options=(), env=None, timeout=60):
    """Runs Python source, or the file at a Path, under mpiexec; without `ranks`, on its own.

    `options` are the interpreter's, and `args` the program's.

    Gives a CompletedProcess with text output. A job that runs past `timeout` fails the test.
    """
    launcher = [*MPIEXEC, "-n", str(ranks)]
    program = ["-c", textwrap.dedent(script)] if isinstance(script, str) else [str(script)]
    command = [*(launcher if ranks else []), sys.executable, *options, *program, *map(str, args)]
    # A child that inherits a rank's variables takes itself for that rank.
    ours = ("PMI_", "PMIX_", "HYDRA_", "OMPI_COMM_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    with subprocess.Popen(
        command,
        env=inherited | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as job:
        try:
            stdout, stderr = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(job.pid, signal.SIGTERM)
            stdout, stderr = job.communicate()
            raise AssertionError(f"still running after {timeout} s:\n{stdout}\n{stderr}") from None
    return subprocess.CompletedProcess(command, job.returncode, stdout, stderr)
