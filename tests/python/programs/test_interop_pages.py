"""The code on the pages about files, strings and other libraries, and their benchmark."""

import re

import pytest

from pages import assert_programs_run, blocks, run_benchmark
from support import ROOT

pytestmark = pytest.mark.launches


def test_the_examples_run_as_they_stand(tmp_path):
    pages = [ROOT / f"docs/{name}.md" for name in ("files", "interop", "strings")]
    programs = [block for page in pages for block in blocks(page, "python")]
    assert len(programs) >= 8
    assert_programs_run(programs, 3, tmp_path)


def test_every_way_in_the_benchmark_gives_numpys_result():
    """The exit code is not looked at, since it also depends on the times."""
    job = run_benchmark("bench.transfer --size 5000 --repeats 1 --ranks 3")
    assert "Error" not in job.stderr
    assert len(re.findall(r"x \|$", job.stdout, re.MULTILINE)) == 6
