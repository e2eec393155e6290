"""The code of docs/kernels.md as it stands, loops compiled from C, and the benchmark."""

import ctypes

import numpy as np
import pytest

import rankwise as rw
from pages import blocks, compile_c, launch_binary, run_benchmark
from support import ROOT, assert_same, launch

pytestmark = pytest.mark.launches
PAGE = ROOT / "docs/kernels.md"


def test_both_programs_print_the_same_state_at_any_rank_count(tmp_path):
    job = launch("\n".join(blocks(PAGE, "python")), 2)
    assert job.returncode == 0, job.stderr
    assert float(job.stdout) == pytest.approx(4 - 12 / 99999, rel=1e-14)
    program = compile_c((ROOT / "examples/c/scan.c").read_text(), tmp_path / "scan")
    for ranks in (1, 3, 7):
        run = launch_binary(program, ranks)
        assert (run.returncode, run.stdout) == (0, job.stdout), run.stderr


def test_a_c_loop_in_python_reports_its_failure(tmp_path):
    source = """
        #include <rankwise/scalar_loop.h>
        static int64_t half(int64_t n) {
            if (n % 2)
                rw_loop_fail(RW_ERR_OVERFLOW, "an odd number");
            return n / 2;
        }
        RW_UNARY_LOOP(half_loop, half, int64_t, int64_t)
        const rw_loop_fn exported = half_loop;
    """
    library = ctypes.CDLL(compile_c(source, tmp_path / "half.so", "-shared", "-fPIC"))
    half = rw.Ufunc("half", 1, 1)
    half.add_loop("l->l", ctypes.c_void_p.in_dll(library, "exported"), can_fail=True)
    x = rw.arange(0, 100000, 2)
    x[-1] = 1
    with pytest.raises(OverflowError, match="an odd number"):
        half(x)
    assert_same(half(x[:-1]), np.arange(49999))


def test_the_benchmark_times_every_pair():
    job = run_benchmark("bench.kernels --size 1e4 --repeats 1")
    assert job.returncode == 0, job.stdout + job.stderr
    ratios = [float(line.split("|")[-3]) for line in job.stdout.splitlines() if "`" in line]
    assert len(ratios) == 10 and min(ratios) > 0
