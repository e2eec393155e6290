"""How a job is laid out: its MPI, ranks, threads, binding and instruction set."""

import ctypes
import itertools
import json
import os
import platform
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rankwise as rw
from rankwise import _core

# A symbol is looked up in the extension and in the libraries that it was linked with.
_linked = ctypes.CDLL(_core.__file__)


class _Rank(NamedTuple):
    host: str
    threads: int
    isa: str
    cpus: list[int]  # those that it may run on
    host_cpus: int


def _mpi_version() -> str:
    text = ctypes.create_string_buffer(1 << 16)
    _linked.MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    return " ".join(text.value.decode(errors="replace").splitlines()[0].split(",")[0].split())


def _mpi_file() -> str:
    address = ctypes.cast(_linked.PMPI_Init, ctypes.c_void_p).value or 0
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        span, *_, path = line.split(maxsplit=5)
        start, end = (int(edge, 16) for edge in span.split("-"))
        if start <= address < end:
            return path
    return "an unknown file"


def _own_cpus() -> list[int]:
    """With OMP_PROC_BIND this thread is held to one place, and the others take the rest."""
    cpus = os.sched_getaffinity(0)
    for place in range(_linked.omp_get_num_places()):
        members = (ctypes.c_int * _linked.omp_get_place_num_procs(place))()
        _linked.omp_get_place_proc_ids(place, members)
        cpus.update(members)
    return sorted(cpus)


def _all_ranks() -> list[_Rank]:
    mine = _Rank(platform.node(), rw.world.threads, rw.world.isa, _own_cpus(), os.cpu_count() or 1)
    line = np.frombuffer(f"{json.dumps(mine)}\n".encode(), np.uint8)
    lines = rw.from_local(line).gather().tobytes().splitlines()
    return [_Rank(*json.loads(line)) for line in lines]


def _ranges(numbers: Sequence[int]) -> str:
    """[0, 1, 2, 5] as "0-2,5"."""
    parts = []
    for _, pairs in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    return ",".join(parts)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _table(ranks: Sequence[_Rank]) -> Iterator[str]:
    rows = [("rank", "host", "threads", "isa", "binding")]
    for number, rank in enumerate(ranks):
        if len(rank.cpus) < rank.host_cpus:
            binding = f"CPU {_ranges(rank.cpus)}"
        else:
            binding = f"none ({_count(len(rank.cpus), 'CPU')})"
        rows.append((str(number), rank.host, str(rank.threads), rank.isa, binding))
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _crowding(neighbours: Sequence[_Rank]) -> str | None:
    """Looks at all of one host's CPUs, and then at each set that some rank is bound to."""
    sets = dict.fromkeys(frozenset(rank.cpus) for rank in neighbours)
    for cpus in (frozenset[int]().union(*sets), *sets):
        confined = [rank for rank in neighbours if cpus.issuperset(rank.cpus)]
        threads = sum(rank.threads for rank in confined)
        if threads > len(cpus):
            return (
                f"{threads} threads of {_count(len(confined), 'rank')} share "
                f"{_count(len(cpus), 'CPU')} ({_ranges(sorted(cpus))})"
            )
    return None


def _warnings(ranks: Sequence[_Rank]) -> Iterator[str]:
    hosts: dict[str, list[_Rank]] = {}
    for rank in ranks:
        hosts.setdefault(rank.host, []).append(rank)
    for host, neighbours in hosts.items():
        if crowding := _crowding(neighbours):
            yield (
                f"{host} is oversubscribed: {crowding}. "
                "Start fewer ranks, lower OMP_NUM_THREADS, or bind each rank to more CPUs."
            )


def print_report() -> None:
    """Collective."""
    ranks = _all_ranks()
    if rw.world.rank > 0:
        return
    print(f"rankwise {rw.__version__}, NumPy {np.__version__}, Python {platform.python_version()}")
    print(f"{_mpi_version()}, from {_mpi_file()}")
    print(f"{_count(len(ranks), 'rank')} on {_count(len({rank.host for rank in ranks}), 'host')}\n")
    print(*_table(ranks), sep="\n", flush=True)
    works, detail = _core.check_compiler()
    print(
        f"\nKernels are compiled by {detail}" if works else f"\nKernels are interpreted: {detail}"
    )
    for warning in _warnings(ranks):
        print(f"warning: {warning}", file=sys.stderr)
