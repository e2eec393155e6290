"""Building against other versions of SLEEF, whose headers are made from the installed one."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

from support import ROOT

pytestmark = pytest.mark.launches


def header_of(version, folder):
    """From version 4 on, without the variants that it lacks."""
    uses = subprocess.run(
        ["cc", "-M", "-xc", "-"], input="#include <sleef.h>", capture_output=True, text=True
    )
    if uses.returncode:
        pytest.skip("the compiler does not find SLEEF by itself")
    text = Path(re.search(r"\S*/sleef\.h", uses.stdout)[0]).read_text()
    for part, number in zip(("MAJOR", "MINOR"), version):
        text = re.sub(rf"(?<=#define SLEEF_VERSION_{part} )\d+", str(number), text)
    if version >= (4, 0):
        text = re.sub(r".*Sleef_[cf]inz_.*", "", text)
    (folder / "sleef.h").write_text(text)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="gives x86's flags")
@pytest.mark.parametrize("flags", ["", "-mavx2 -mfma", "-march=skylake-avx512"])
def test_the_kernels_use_only_names_that_sleef_4_has(tmp_path, flags):
    header_of((4, 0), tmp_path)
    command = ["mpicc", "-fsyntax-only", "-Werror=implicit-function-declaration", *flags.split()]
    command += [f"-I{folder}" for folder in (tmp_path, ROOT, ROOT / "include")]
    command += ["-D_GNU_SOURCE", "-DRW_ISA_SUFFIX=baseline"]
    sources = (ROOT / "ufunc/kernels/math").glob("float*.c")
    done = subprocess.run([*command, *sources], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_cmake_refuses_an_old_sleef(tmp_path):
    header_of((3, 4), tmp_path)
    options = ["-DRANKWISE_PYTHON=OFF", f"-DSLEEF_INCLUDE_DIR={tmp_path}"]
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "needs SLEEF 3.5 or later" in done.stderr
