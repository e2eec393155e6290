"""Runs what the manual shows: the code on its pages, and the benchmarks behind its figures."""

import re
import subprocess
import sys
from pathlib import Path

import rankwise as rw
from support import ROOT, launch

BUILD = Path(rw._core.__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def assert_programs_run(programs, ranks, folder):
    """In one job, each with its own variables."""
    script = "import os, sys\nos.chdir(sys.argv[1])\nfor program in sys.argv[2:]: exec(program, {})"
    job = launch(script, ranks, args=[folder, *programs])
    assert job.returncode == 0, job.stderr


def compile_c(source, target, *flags):
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = re.search(r"^MPI_C_COMPILER:\w+=(.+)$", cache, re.MULTILINE)[1]
    target.with_suffix(".c").write_text(source)
    options = ["-std=c11", "-O3", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror", *flags]
    library = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lrankwise"]
    subprocess.run(
        [compiler, *options, target.with_suffix(".c"), *library, "-o", target], check=True
    )
    return target


def launch_binary(program, ranks):
    return launch(f"import os; os.execv('{program}', ['{program}'])", ranks)


def run_benchmark(arguments):
    command = [sys.executable, "-m", *arguments.split()]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
