"""Times Fourier transforms beside their peers: `mpiexec -n 2 python -m bench.fourier [CASE ...]`.

NumPy runs on rank 0 alone. mpi4py-fft, if it is installed, runs on the same ranks with FFTW's
measured plans, from its own input buffer to its own output buffer. Each figure is the best of a few
turns, in milliseconds. The last column is the peak of a rank's extra memory, result included, in
shares of the input.
"""

import importlib.util
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import rankwise as rw

TURNS = 5

CASES: dict[str, tuple[Callable[..., Any], tuple[int, ...], type]] = {
    "fft2": (np.fft.fft2, (2048, 2048), complex),
    "rfft2": (np.fft.rfft2, (2048, 2048), float),
    "fftn": (np.fft.fftn, (192, 192, 192), complex),
    "rfftn": (np.fft.rfftn, (256, 256, 256), float),
    "fft": (np.fft.fft, (2**24,), complex),
    "rfft": (np.fft.rfft, (2**24,), float),
    "irfft": (np.fft.irfft, (2**23 + 1,), complex),
    "prime": (np.fft.fft, (2**21 - 9,), complex),
}


def seconds(call: Callable[[], Any]) -> float:
    """Until the slowest rank has its result in memory."""
    rw.zeros(1).sum()
    start = time.perf_counter()
    result = call()
    if isinstance(result, rw.Array):
        _ = result.local
    return float(rw.from_local([time.perf_counter() - start]).max())


def mpi4py_fft(x: rw.Array) -> Callable[[], Any] | None:
    if x.ndim == 1 or not importlib.util.find_spec("mpi4py_fft"):
        return None
    from mpi4py import MPI
    from mpi4py_fft import PFFT

    slabs = (-1,) + (1,) * (x.ndim - 1)
    plan = PFFT(MPI.COMM_WORLD, x.shape, dtype=x.dtype, grid=slabs, collapse=True)
    block = x.local.copy()
    return lambda: plan.forward(block, normalize=False)


def peak_shares(function: Callable[..., Any], shape: tuple[int, ...], dtype: type) -> float:
    with rw.Context() as ctx:
        x = rw.ones(shape, dtype, ctx=ctx)
        held = x.local.nbytes
        _ = function(x).local
        return ctx.stats()["bytes_peak"] / held - 1


def measure(function: Callable[..., Any], shape: tuple[int, ...], dtype: type) -> str:
    x = rw.random.default_rng(0).random(shape).astype(dtype)
    whole = x.gather(0)
    calls = {
        "rankwise": lambda: function(x),
        "NumPy": lambda: None if whole is None else function(whole),
        "mpi4py-fft": mpi4py_fft(x),
    }
    turns = [{name: seconds(call) for name, call in calls.items() if call} for _ in range(TURNS)]
    cells = [f"{name} {1000 * min(turn[name] for turn in turns):5.0f}" for name in turns[0]]
    return "   ".join([*cells, f"memory {peak_shares(function, shape, dtype):.1f}"])


def main() -> None:
    world = rw.world
    if world.rank == 0:
        print(f"{world.size} ranks, {world.threads} threads each")
    for name in sys.argv[1:] or CASES:
        line = f"{name:6}{CASES[name][1]!s:18}{measure(*CASES[name])}"
        if world.rank == 0:
            print(line, flush=True)


if __name__ == "__main__":
    main()
