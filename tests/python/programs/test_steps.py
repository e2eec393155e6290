"""The whole time steps of `./dev bench steps`."""

import os
from pathlib import Path

import pytest

import rankwise as rw
from pages import run_benchmark
from support import ROOT


@pytest.mark.parametrize("least_split", [1, 1000])
def test_every_step_gives_numpys_result(least_split, split_from, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.steps import STEPS, with_numpy, with_rankwise
    from bench.worker import compare

    split_from(least_split)
    for step in STEPS.values():
        runs = with_rankwise.Run(step), with_numpy.Run(step)
        for run in runs:
            run.load(step.inputs(4500))
            run.advance(2)
        assert any(isinstance(x, rw.Array) for x in runs[0].arrays) or least_split > 1, step.name
        for got, want in zip(*(run.results() for run in runs), strict=True):
            compare(got, want)


def test_a_step_without_a_reduction_over_the_ranks_makes_no_global_call(split_from, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.steps import STEPS, with_rankwise

    split_from(1000)
    for step in STEPS.values():
        # These sum over the ranks, need every point, or check an array of indices.
        if step.name in ("conjugate_gradients", "k_means", "all_pairs", "particles"):
            continue
        run = with_rankwise.Run(step)
        run.load(step.inputs(2**17))
        before = run.counters()
        run.advance(2)
        for name in ("agreements", "collectives"):
            assert run.counters()[name] == before[name], (step.name, name)


@pytest.mark.launches
def test_the_benchmark_checks_the_steps_in_c_and_times_another_build():
    other = os.path.relpath(Path(rw.__file__).parents[1], ROOT)
    job = run_benchmark("bench.steps -s 4500 --repeats 1 -l -p c")
    assert job.returncode == 0, job.stdout + job.stderr
    job = run_benchmark(f"bench.steps wave -s 2^17 --repeats 1 -l 2x1 -p numpy --against {other}")
    assert job.returncode == 0, job.stdout + job.stderr
    times, ratios, counters = (
        line.split("|")[2:-1] for line in job.stdout.splitlines() if line.startswith("| wave")
    )
    ours, *peers = map(float, times)
    assert list(map(float, ratios)) == pytest.approx([t / ours for t in peers], rel=0.02, abs=0.01)
    (passes, *sent), (other_passes, *other_sent) = (map(float, c.split("/")) for c in counters)
    assert sent == other_sent
    assert sent[1] > 0  # the halo's messages
    assert passes == pytest.approx(other_passes, abs=1)  # turns of other lengths cut other windows
