"""The code on the pages about files, strings and other libraries, and their benchmark."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import launch

pytestmark = pytest.mark.launches
ROOT = Path(__file__).parents[2]


def test_the_examples_run_as_they_stand(tmp_path):
    text = "".join(
        (ROOT / f"docs/{page}.md").read_text() for page in ("files", "interop", "strings")
    )
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert len(blocks) >= 9
    script = "import os, sys\nos.chdir(sys.argv[1])\nfor block in sys.argv[2:]: exec(block, {})"
    job = launch(script, 3, args=[tmp_path, *blocks])
    assert job.returncode == 0, job.stderr


def test_every_way_in_the_benchmark_gives_numpys_result():
    """The exit code is not looked at, since it also depends on the times."""
    options = ["--size", "5000", "--repeats", "1", "--ranks", "3"]
    job = subprocess.run(
        [sys.executable, "-m", "bench.transfer", *options],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "Error" not in job.stderr
    assert len(re.findall(r"x \|$", job.stdout, re.MULTILINE)) == 6
