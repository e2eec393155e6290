"""Random programs give NumPy's results, and the same bits fused or not.

RW_TEST_SEEDS=1000:5000 runs that range of seeds in place of the usual few.
"""

import os

import numpy as np
import pytest

import rankwise as rw
from random_programs import runs
from random_programs.statements import generate


def seeds(usual):
    """Each rank count has seeds of its own."""
    start = (rw.world.size - 1) * 1000
    first, _, end = os.environ.get("RW_TEST_SEEDS", f"{start}:{start + usual}").partition(":")
    return range(int(first), int(end))


def check_all(chosen, fusion, large):
    for seed in chosen:
        runs.check(generate(seed, large), fusion, f"generate({seed}, {large})")


def test_programs_on_small_arrays_with_every_call_deferred():
    check_all(seeds(300 if rw.world.size == 1 else 50), "all", large=False)


def test_programs_on_arrays_of_many_tiles():
    check_all(seeds(25 if rw.world.size == 1 else 5), "1", large=True)


@pytest.mark.skipif("rw._core.controls()", reason="the launcher has one context")
def test_the_two_runs_differ_in_whether_they_fuse():
    lines = ["a = run.input(1, (90_000,), 'f8', 0, 'even')", "run.see((a + 1) * (a - 1))"]
    contexts = runs.context("0"), runs.context("1")
    before = [ctx.stats()["passes"] for ctx in contexts]
    runs.check(lines, "1")
    unfused, fused = (ctx.stats()["passes"] - count for ctx, count in zip(contexts, before))
    assert fused < unfused


def test_a_wrong_result_is_reported_with_a_short_script_that_repeats_it(monkeypatch):
    monkeypatch.setattr(runs.SplitRun.np, "roll", lambda x, shift: np.roll(x, -shift))
    needed = ["a = run.input(1, (9,), 'f8', 0, 'uneven')", "run.see(np.roll(a, 1))"]
    with pytest.raises(runs.MismatchError, match="fused against unfused") as caught:
        runs.check([needed[0], "for turn in range(2):", "    a += 1", needed[1]], "all")
    script = caught.value.__notes__[0].partition(":\n")[2]
    assert '"""\n{}\n{}\n"""'.format(*needed) in script
    monkeypatch.syspath_prepend(runs.ROOT)  # restores the path that the script changes
    with pytest.raises(runs.MismatchError):
        exec(script, {})
