"""Programs and files from the latest release still work."""

import pickle

import numpy as np
import pytest

import rankwise as rw
from pages import assert_programs_run, blocks, compile_c, launch_binary
from support import ROOT, assert_same

RELEASED = ROOT / "tests/released"
SEPARATE_BLOCKS = {"files", "interop", "strings"}


@pytest.mark.parametrize("name", ["rw_random", "numpy_generator", "numpy_random_state"])
def test_a_stored_generator_goes_on_with_its_stream(name):
    stored = RELEASED / "generators" / name
    generator = pickle.loads(stored.with_suffix(".pickle").read_bytes())
    draws = np.concatenate([generator.normal(size=7), generator.random(5)])
    expected = stored.with_suffix(".npy")
    assert_same(rw.asarray(draws), np.load(expected))
    assert_same(rw.load(expected), np.load(expected))


@pytest.mark.launches
def test_the_python_of_its_manual_runs(tmp_path):
    programs = []
    for page in sorted(RELEASED.glob("manual/*.md")):
        found = blocks(page, "python")
        programs += found if page.stem in SEPARATE_BLOCKS else ["\n".join(found)]
    assert len(programs) == 21
    assert_programs_run(programs, 2, tmp_path)


@pytest.mark.launches
def test_the_c_of_its_manual_runs(tmp_path):
    printed = {}
    for page in ("c-api", "kernels"):
        (source,) = blocks(RELEASED / f"manual/{page}.md", "c")
        job = launch_binary(compile_c(source, tmp_path / page), 3)
        assert job.returncode == 0, job.stderr
        printed[page] = job.stdout
    assert int(printed["c-api"]) == sum(i * i for i in range(100000))
    assert float(printed["kernels"]) == pytest.approx(4 - 12 / 99999, rel=1e-14)
