"""Compiled kernels give the interpreter's bits and warnings.

RW_TEST_COMPILED=all takes every case to each compiler and instruction set.
"""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from support import NUMBERS, ROOT, launch

pytestmark = pytest.mark.launches

FLAGS = Path("/proc/cpuinfo").read_text().split()
ISAS = ["", *(isa for isa, flag in [("avx2", "avx512vl"), ("baseline", "avx2")] if flag in FLAGS)]
CLANG = shutil.which("clang") or shutil.which("clang-14")
INEXACT = ["f2", "f4", "f8", "c8", "c16"]
ALL_CASES = [
    *(f"loops:{dtype.str[1:]}" for dtype in NUMBERS),
    *(f"usual_loops:{name}" for name in INEXACT),
    *(f"short_rows:{width}" for width in (2, 3, 5, 9, 16, 17, 70)),
    *("lone_values:f4", "lone_values:f8", "layouts", "in_place", "uncached", "long_chains"),
]

if os.environ.get("RW_TEST_COMPILED") == "all":
    TARGETS = list(itertools.product(["cc", CLANG or "clang"], ISAS))
    SWEEPS = [(*target, ALL_CASES) for target in TARGETS]
    PROGRAMS = [(*target, f"{25 * k}:{25 * k + 25}") for k, target in enumerate(TARGETS)]
else:
    SWEEPS = [
        ("cc", "", ["usual_loops:f8", "lone_values:f4", "layouts", "in_place", "uncached"]),
        ("cc", "", ["long_chains"]),
        (CLANG or "cc", ISAS[min(1, len(ISAS) - 1)], ["loops:i2", "usual_loops:c8"]),
        ("cc", ISAS[-1], ["usual_loops:f4", "short_rows:3", "long_chains"]),
    ]
    PROGRAMS = [("cc", "", "6:7")]


@pytest.fixture
def settings(tmp_path):
    """An empty cache, and failures of the compiler on standard error."""
    env = {"XDG_CACHE_HOME": str(tmp_path), "RW_FUSE": "1", "OMP_NUM_THREADS": "2"}
    return env | {"RW_SHOW_KERNELS": "1"}


def succeed(script, env, ranks=None, args=()):
    job = launch(script, ranks, args=args, env=env, timeout=900)
    assert job.returncode == 0, job.stdout[-3000:] + job.stderr[-3000:]
    assert not job.stderr.partition("stays interpreted")[2][:3000]
    return job


def eager(compiler, isa):
    return {"RW_COMPILE": "all", "RW_CC": compiler} | ({"RW_ISA": isa} if isa else {})


@pytest.mark.parametrize(("compiler", "isa", "cases"), SWEEPS)
def test_compiled_code_gives_the_interpreters_bits_and_warnings(settings, compiler, isa, cases):
    script, env = Path(__file__).with_name("cases.py"), settings | eager(compiler, isa)
    compiled, interpreted = (
        map(json.loads, succeed(script, env | mode, args=cases).stdout.splitlines())
        for mode in ({}, {"RW_COMPILE": "0"})
    )
    for ours, reference in zip(compiled, interpreted, strict=True):
        label, _, warned, passes, elements = ours
        assert ours[:4] == reference[:4]
        assert reference[4] == 0
        if label.startswith("usual"):
            assert elements == passes * 4099, label
        elif not warned and not label.startswith("lone"):
            assert elements > 0, label


@pytest.mark.parametrize(("compiler", "isa", "seeds"), PROGRAMS)
def test_random_programs_with_every_plan_compiled(settings, compiler, isa, seeds):
    script = f"""
        import sys
        sys.path.insert(0, {str(ROOT / "tests" / "python")!r})
        from random_programs import runs
        from random_programs.statements import generate

        for seed in range({seeds.replace(":", ", ")}):
            large = seed % 5 == 0
            runs.check(generate(seed, large), "all", f"generate({{seed}}, {{large}})")
        assert runs.context("all").stats()["compiled"]
    """
    succeed(script, settings | eager(compiler, isa), ranks=2)


HOT_LOOP = """
    import hashlib, sys, time
    import numpy as np, rankwise as rw

    u = rw.asarray(np.random.default_rng(0).random((300, 300)))
    steps, deadline = 0, time.monotonic() + 200
    def go_on():
        if sys.argv[1] == "until compiled":
            return rw.world.stats()["compiled"] < 3 * u.size and time.monotonic() < deadline
        return steps < int(sys.argv[1])
    while go_on():
        u[1:-1] += 0.1 * np.sin(u[2:] + u[:-2] - 2 * u[1:-1])
        rw.sync()
        steps += 1
    print(steps, rw.world.stats()["compiled"], hashlib.sha1(u.gather()).hexdigest())
"""


def test_a_hot_loop_switches_to_compiled_code_and_a_later_run_does_so_sooner(settings):
    def run(steps, mode):
        return succeed(HOT_LOOP, settings | {"RW_COMPILE": mode}, args=[steps]).stdout.split()

    steps, compiled, digest = run("until compiled", "1")
    assert int(compiled) > 0
    assert run(steps, "0") == [steps, "0", digest]
    assert int(run("until compiled", "1")[0]) < int(steps)


def test_a_short_script_prints_and_compiles_nothing(settings, tmp_path):
    assert not succeed(HOT_LOOP, settings | {"RW_COMPILE": "1"}, args=[1]).stderr
    assert not list(tmp_path.rglob("kernel-*"))


def test_another_librarys_loop_is_called_and_its_name_stays_out_of_the_source(settings):
    script = """
        import numpy as np, rankwise as rw, scipy.special

        a = np.linspace(0, 1, 9000)
        step = lambda x: scipy.special.dawsn(2 * x + 1) * x - 1
        assert np.array_equal(step(rw.asarray(a)).gather(), step(a))
        assert rw.world.stats()["compiled"]
    """
    shown = succeed(script, settings | eager("cc", "")).stderr
    assert "segment_0" in shown
    assert "dawsn" not in shown


def test_only_a_long_chain_takes_several_vectors_at_a_time(settings):
    script = """
        import sys, numpy as np, rankwise as rw

        x = total = rw.asarray(np.ones(9000))
        for k in range(int(sys.argv[1])):
            total = total * x + k
        total.gather()
    """
    for length, vectors in [(3, 1), (7, 2), (12, 4)]:
        shown = succeed(script, settings | eager("cc", ""), args=[length]).stderr
        assert f"BEGIN({vectors})" in shown


def test_a_kernel_serves_other_sizes_and_constants(settings, tmp_path):
    script = """
        import numpy as np, rankwise as rw

        for rows, width in [(100, 100), (170, 333)]:
            a = np.arange(rows * width, dtype=float).reshape(rows, width)
            step = lambda u: (u[2:, 1:] + u[:-2, 1:] - u[1:-1, :-1]) * rows
            assert np.array_equal(step(rw.asarray(a)).gather(), step(a))
    """
    succeed(script, settings | eager("cc", ""))
    assert len(list(tmp_path.rglob("kernel-*.so"))) == 1
