"""The spectral solver, as a user would run it."""

import re
import sys

import numpy as np
import pytest

from commands import RANKWISE, run
from support import ROOT

pytestmark = pytest.mark.launches


def figures(*command):
    script = ROOT / "examples/turbulence.py"
    status, out, errors = run(*command, script, 384, 2, env={"RW_GATHER_LIMIT": "0"})
    assert status == 0, errors
    return np.array(re.findall(r"\d+\.\d+", out), float).reshape(2, 2), errors


def test_turbulence_decays_as_in_numpy_without_gathering():
    expected, _ = figures(sys.executable)
    actual, profile = figures(*RANKWISE, "-n", 3, "--profile")
    assert "irfft2" in profile  # its arrays were split
    np.testing.assert_allclose(actual, expected, rtol=1e-9)
    # The energy falls by twice the viscosity times the enstrophy.
    loss = 2e-3 * actual[:, 1].mean() * 2 / 384
    assert actual[0, 0] - actual[1, 0] == pytest.approx(loss, rel=1e-3)
