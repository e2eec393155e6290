"""The scripts in scripts/ were written for NumPy, and give its results with the import changed.

Never alter one to avoid a fault of rankwise.
"""

import contextlib
import gc
import io
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import commands
import rankwise as rw
from support import barrier, whole

pytestmark = pytest.mark.skipif(
    "rw.world.size not in (1, 3)", reason="the scripts are slow, so only 1 and 3 ranks run them"
)

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("*.py"))
# Several ranks would all write the one file.
OPEN_THEIR_OWN_FILES = {"md_lennard_jones", "ocean_sections"}
NUMBER = re.compile(r"(\d+\.\d*(?:[eE][-+]\d+)?)")
# Sums are regrouped, and transcendental functions differ in the last bit.
TOLERANCE = {"float32": 1e-6, "float64": 1e-9}


@pytest.fixture(scope="module", autouse=True)
def collected():
    """The scripts leave arrays in cycles, and later tests count the live bytes."""
    yield
    gc.collect()


def run(script, module, folder):
    """What `script` prints when `module` is its `np`, and its variables at the end."""
    source = script.read_text()
    assert source.count("import numpy as np\n") == 1
    source = source.replace("import numpy as np\n", f"import {module} as np\n")
    variables = {"__name__": "__main__"}
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(source, script, "exec"), variables)
    del variables["__builtins__"]
    variables.pop("_", None)  # what the script discards, such as the residual of an exact fit
    return printed.getvalue(), dict(leaves("", variables))


def leaves(name, value):
    """The numbers and arrays in `value`, each with the path that leads to it."""
    package = type(value).__module__.partition(".")[0]
    if isinstance(value, np.ma.MaskedArray):
        yield f"{name}.mask", np.ma.getmaskarray(value)
        yield name, value.filled(0)
    elif isinstance(value, rw.Array | np.ndarray | np.generic | int | float | complex):
        yield name, value
    elif type(value) is dict:  # not SciPy's results, whose finite differences magnify rounding
        for key, item in value.items():
            yield from leaves(f"{name}/{key}", item)
    elif isinstance(value, list | tuple):
        yield from leaves(name, dict(enumerate(value[:100])))
    elif package == "__main__":
        yield from leaves(name, vars(value))
    elif package in ("pandas", "xarray") and hasattr(value, "to_numpy"):
        yield name, value.to_numpy()


def as_numpy(variables):
    return {name: np.asarray(whole(value)) for name, value in variables.items()}


def assert_arrays_agree(actual, expected, name):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.names:
        for field in expected.dtype.names:
            assert_arrays_agree(actual[field], expected[field], f"{name}/{field}")
    elif expected.dtype.kind in "fc":
        tolerance = TOLERANCE[expected.real.dtype.name]
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, 0, tolerance * scale, err_msg=name)
    elif expected.dtype == object:
        assert_texts_agree(str(actual.tolist()), str(expected.tolist()), name)
    else:
        np.testing.assert_array_equal(actual, expected, name)


def assert_all_agree(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_arrays_agree(actual[name], expected[name], name)


def assert_texts_agree(actual, expected, name):
    """The same characters, except for the far digits of floats."""
    for ours, theirs in zip(actual.splitlines(), expected.splitlines(), strict=True):
        if ours != theirs:
            note = f"{name}: {ours!r} for {theirs!r}"
            ours, theirs = NUMBER.split(ours), NUMBER.split(theirs)
            assert ours[::2] == theirs[::2], note
            numbers = np.array([ours[1::2], theirs[1::2]], float)
            np.testing.assert_allclose(*numbers, TOLERANCE["float64"], err_msg=note)


def contents(path):
    """The arrays in a binary file."""
    match path.suffix:
        case ".npy":
            data = np.load(path)
        case ".npz":
            with np.load(path) as archive:
                data = dict(archive)
        case ".bin":
            data = np.fromfile(path, "<f4")
        case ".pkl":
            data = pickle.loads(path.read_bytes())
        case ".wav":
            data = np.fromfile(path, np.uint8)
        case ".png":
            from matplotlib.image import imread

            data = imread(path)
        case ".mat":
            from scipy.io import loadmat

            data = loadmat(path)
        case ".h5":
            import h5py

            with h5py.File(path) as file:
                data = {name: file[name][...] for name in file} | dict(file.attrs)
    return as_numpy(dict(leaves(path.name, data)))


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def assert_files_agree(actual, expected):
    assert files_in(actual) == files_in(expected)
    for name in files_in(expected):
        if name.suffix in (".asc", ".csv", ".cube", ".tsv", ".txt", ".xyz"):
            assert_texts_agree((actual / name).read_text(), (expected / name).read_text(), name)
        else:
            assert_all_agree(contents(actual / name), contents(expected / name))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_gives_numpys_results(script, shared_tmp, time_limit, monkeypatch):
    on_every_rank = rw.world.size > 1 and not rw._core.controls()
    if on_every_rank and script.stem in OPEN_THEIR_OWN_FILES:
        pytest.skip("it opens a file for writing")
    if on_every_rank:
        # There `print(x)` shows one block, so that a rank may call it alone. These show the array.
        monkeypatch.setattr(rw.Array, "__str__", lambda x: np.array_str(x))
        monkeypatch.setattr(rw.Array, "__repr__", lambda x: np.array_repr(x))
    passes = rw.world.stats()["passes"]
    printed, variables = run(script, "rankwise.numpy", shared_tmp / "rankwise")
    assert rw.world.stats()["passes"] > passes, "nothing was computed on split arrays"

    reference = shared_tmp / "reference.pkl"
    if rw.world.rank == 0:
        text, values = run(script, "numpy", shared_tmp / "numpy")
        reference.write_bytes(pickle.dumps((text, as_numpy(values))))
    barrier()
    text, values = pickle.loads(reference.read_bytes())

    assert_texts_agree(printed, text, "standard output")
    assert_all_agree(as_numpy(variables), values)
    if rw.world.rank == 0:
        assert_files_agree(shared_tmp / "rankwise", shared_tmp / "numpy")


@pytest.mark.launches
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_runs_unedited_under_the_command(script, tmp_path):
    if script.stem != "md_lennard_jones" and not os.environ.get("RW_TEST_ALL_SCRIPTS"):
        pytest.skip("./dev test --matrix runs them all")
    (tmp_path / "rankwise").mkdir()
    with contextlib.chdir(tmp_path / "rankwise"):
        status, printed, errors = commands.run(*commands.RANKWISE, "-n", 3, script)
    assert status == 0, errors
    assert_texts_agree(printed, run(script, "numpy", tmp_path / "numpy")[0], "standard output")
    assert_files_agree(tmp_path / "rankwise", tmp_path / "numpy")
