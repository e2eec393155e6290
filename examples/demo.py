"""Loads a .npy file, transforms it, prints statistics and saves a running total.

Run it as `mpiexec -n 3 python demo.py [FILE.npy]`. Without a file it takes the terrain model that
matplotlib ships: heights in metres around the Jacksboro fault in Tennessee.
"""

import argparse
import importlib.util
import sys
from pathlib import Path

import numpy as np

import rankwise as rw


def say(text: str) -> None:
    if rw.world.rank == 0:
        print(text, flush=True)


def write_terrain(path: Path) -> Path:
    package = importlib.util.find_spec("matplotlib")
    if package is None or package.origin is None:
        sys.exit("Give a .npy file, or install matplotlib for its terrain model.")
    archive = Path(package.origin).parent / "mpl-data/sample_data/jacksboro_fault_dem.npz"
    with np.load(archive) as arrays:
        rw.save(path, rw.asarray(arrays["elevation"]))
    return path


def describe(name: str, x: rw.Array) -> None:
    # Every rank takes part in a reduction, and every rank gets the result.
    say(f"  {name:<9} min {x.min()}  max {x.max()}  mean {x.mean()}  std {x.std()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--output", type=Path, default=Path("running.npy"))
    options = parser.parse_args()

    path = options.file or write_terrain(options.output.with_name("terrain.npy"))
    try:
        x = rw.load(path)  # each rank reads its own rows
    except (OSError, ValueError, TypeError, NotImplementedError) as error:
        sys.exit(str(error))
    if x.ndim == 0 or x.size == 0 or x.dtype.kind not in "biuf":
        sys.exit(f"The demo needs an array of real numbers, not {x.dtype} of shape {x.shape}.")
    say(f"{path.name}: {x.dtype} {x.shape}, rows on each rank: {list(x.counts)}")
    describe("input", x)

    # Plain NumPy code, which runs as one pass over each rank's rows.
    squashed = 1 / (1 + np.exp((x.mean() - x) / (x.std() or 1.0)))
    describe("logistic", squashed)

    running = np.cumsum(squashed, axis=0)
    say(f"  the running total down the rows reaches {running.max()}")
    rw.save(options.output, running)
    say(f"  saved {options.output}")


if __name__ == "__main__":
    main()
