"""python -m rankwise."""

import os
import platform
import re

import numpy as np
import pytest

import rankwise as rw
from rankwise._launcher.report import _Rank, _table, _warnings
from support import launch

pytestmark = pytest.mark.launches
CPU = min(os.sched_getaffinity(0))


def report(ranks, threads, **env):
    """Every rank is bound to the same CPU."""
    script = f"""
        import os, runpy
        os.sched_setaffinity(0, [{CPU}])
        runpy.run_module("rankwise", run_name="__main__")
    """
    job = launch(script, ranks, env={"OMP_NUM_THREADS": str(threads), **env})
    assert job.returncode == 0, job.stderr
    return job.stdout.splitlines(), job.stderr


def test_one_process_reports_its_libraries_and_has_no_warning():
    (versions, mpi, layout, *_), warnings = report(None, 1)
    assert versions.startswith(f"rankwise {rw.__version__}, NumPy {np.__version__}, Python 3.")
    assert os.path.exists(re.fullmatch(r".*MPI.*\d\.\d.*, from (.*/libmpi.*)", mpi)[1])
    assert layout == "1 rank on 1 host"
    assert "warning" not in warnings


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, r"compiled by /.*cc$"),
        ({"RW_COMPILE": "0"}, "interpreted: RW_COMPILE is 0"),
        ({"RW_CC": "no-such-cc"}, "interpreted: the C compiler 'no-such-cc' is not on PATH"),
    ],
)
def test_it_says_whether_kernels_are_compiled_and_why_not(settings, expected):
    lines, _ = report(None, 1, **{"RW_COMPILE": "1", "RW_CC": "cc", **settings})
    assert re.match(f"Kernels are {expected}", lines[-1])


def test_ranks_on_one_cpu_are_listed_and_get_one_warning():
    lines, warnings = report(2, 3, RW_ISA="baseline")
    assert lines[2] == "2 ranks on 1 host"
    isa = "neon" if platform.machine() == "aarch64" else "baseline"
    binding = f"CPU {CPU}" if os.cpu_count() > 1 else "none (1 CPU)"
    rows = [line.split(maxsplit=4) for line in lines[5:7]]
    assert rows == [[rank, platform.node(), "3", isa, binding] for rank in "01"]
    assert warnings.count(f"oversubscribed: 6 threads of 2 ranks share 1 CPU ({CPU})") == 1


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ([("a", 2, [0, 1]), ("a", 2, [2, 3]), ("b", 4, [0, 1, 2, 3])], None),
        ([("a", 2, [0, 1, 2, 3]), ("a", 2, [0, 1, 2, 3])], None),
        ([("a", 1, [0]), ("b", 3, [0, 1]), ("b", 1, [2])], "b is oversubscribed: 4 threads of 2"),
        ([("a", 2, [0]), ("a", 1, [1, 2, 3])], "2 threads of 1 rank share 1 CPU (0)"),
        ([("a", 2, [0, 1]), ("a", 2, [1, 3])], "4 threads of 2 ranks share 3 CPUs (0-1,3)"),
    ],
)
def test_oversubscription_is_judged_by_host_and_by_binding(layout, expected):
    found = list(_warnings([_Rank(host, n, "avx2", cpus, 4) for host, n, cpus in layout]))
    assert [expected in text for text in found] == ([True] if expected else [])


def test_a_rank_that_may_run_anywhere_is_not_called_bound():
    assert list(_table([_Rank("a", 2, "avx2", [0, 1], 2)]))[1].endswith("none (2 CPUs)")
