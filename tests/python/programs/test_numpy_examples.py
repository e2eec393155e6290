"""The examples in plain NumPy style give NumPy's results with only their import changed."""

import sys

import numpy as np
import pytest

import rankwise as rw
from support import ROOT, assert_close, launch

EXAMPLES = ROOT / "examples"
IMPORT = "import rankwise.numpy as np\n"

# Small sizes, the variables that must be split, and those that must be whole.
CASES = {
    "option_pricing": ("5000", "spot prices payoffs", "estimate error"),
    "heat": ("31 16", "x u", ""),
    "kmeans": ("900", "points distances labels", "centres"),
    "deposit": ("2000 25", "x mass density slope_y", ""),
    "anomalies": ("4", "daily counts monthly anomalies series", "trend"),
    "conjugate_gradient": ("23", "b u", ""),
    "principal_components": ("900", "spectra scores residual", "s explained"),
}


def run(source, capsys):
    variables = {"__name__": "__main__"}
    exec(source, variables)
    return variables, capsys.readouterr().out


def test_every_example_has_a_case():
    assert {path.stem for path in EXAMPLES.glob("*.py") if IMPORT in path.read_text()} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_an_example_agrees_with_numpy(name, capsys, monkeypatch, split_from):
    arguments, split, whole = map(str.split, CASES[name])
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    split_from(500)
    source = (EXAMPLES / f"{name}.py").read_text()
    plain_source = source.replace(IMPORT, "import numpy as np\n")
    assert "rankwise" not in plain_source

    expected, expected_text = run(plain_source, capsys)
    actual, actual_text = run(source, capsys)
    assert actual_text == expected_text != ""
    for variable in split + whole:
        assert isinstance(actual[variable], rw.Array) == (variable in split), variable
        scale = np.nanmax(np.abs(expected[variable]))
        assert_close(actual[variable], expected[variable], variable, atol=1e-10 * scale)


@pytest.mark.launches
def test_the_heat_example_draws_its_picture(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    arguments = [300, 16, tmp_path / "heat.png"]
    job = launch(EXAMPLES / "heat.py", 2, args=arguments, env={"MPLBACKEND": "agg"})
    assert job.returncode == 0, job.stderr
    red, green, blue, _ = image.imread(tmp_path / "heat.png").T
    cold, hot = red + green + blue < 0.1, (green > 0.95) & (blue < 0.7)
    assert cold.mean() > 0.4 and hot.mean() > 0.03
