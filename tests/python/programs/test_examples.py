"""The demo and the benchmark, at small sizes."""

import numpy as np
import pytest

from pages import run_benchmark
from support import ROOT, launch

pytestmark = pytest.mark.launches


def test_the_demo_saves_what_numpy_computes(tmp_path):
    a = np.random.default_rng(0).integers(0, 1000, (50, 4), "i2")
    np.save(tmp_path / "in.npy", a)
    arguments = [tmp_path / "in.npy", "--output", tmp_path / "out.npy"]
    job = launch(ROOT / "examples/demo.py", 3, args=arguments)
    assert job.returncode == 0, job.stderr
    expected = np.cumsum(1 / (1 + np.exp((a.mean() - a) / a.std())), axis=0)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=1e-12)


def test_the_benchmark_times_rankwise_in_both_layouts():
    options = "--size 1e4 --repeats 1 -w polynomial stencil -p threads ranks numpy"
    job = run_benchmark(f"bench {options}")
    assert job.returncode == 0, job.stdout + job.stderr
    row = next(line for line in job.stdout.splitlines() if "stencil" in line)
    *times, threads_ratio, ranks_ratio = row.split("|")[2:-1]
    assert [cell.endswith("s ") for cell in times] == [True] * 3
    assert float(threads_ratio) > 0 and float(ranks_ratio) > 0


def test_the_benchmark_refuses_a_wrong_result(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.worker import compare

    right = np.arange(4.0)
    for wrong in (right + 1e-8, right.astype("f4"), right[:3], right * np.nan):
        with pytest.raises(AssertionError, match="NumPy"):
            compare(wrong, right)
