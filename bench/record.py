"""Times calls that stay pending, from C and from Python: `python -m bench.record`.

A figure is the least microseconds for a whole call: choosing the loop, checking, putting it on the
tape, and freeing the result. "Kept" leaves out the
freeing. NumPy's is for arrays of four elements.
"""

import os
import subprocess
import tempfile
import timeit
from pathlib import Path
from types import ModuleType

import numpy as np

import rankwise as rw
import rankwise.numpy

# As in record.c.
SIDE, CALLS, TURNS = 362, 20, 500
STATEMENTS = [
    *("u + v", "u + 2.0", "left + right", "u + column", "u += v", "left += right"),
    *("left[...] = right", "np.add(u, v)", "np.where(mask, u, v)", "u + row"),
]
SETUP = """
u, v = arrays
left, right, column, mask, row = u[:, :-1], v[:, 1:], v[:, :1], u > 0, np.ones(len(u))
kept.clear()
rw.sync()
"""


def from_c() -> list[float]:
    source, build = Path(__file__).with_suffix(".c"), Path(rw.__file__).parents[2]
    with tempfile.TemporaryDirectory() as folder:
        program = os.path.join(folder, "record")
        library = [f"-I{source.parents[1] / 'include'}", f"-L{build}", f"-Wl,-rpath,{build}"]
        subprocess.run(["mpicc", "-O2", source, *library, "-lrankwise", "-o", program], check=True)
        return [float(line) for line in subprocess.check_output([program]).split()]


def from_python(statement: str, module: ModuleType, side: int, keep: bool = False) -> float:
    arrays = module.zeros((side, side)), module.zeros((side, side))
    calls = "; ".join([statement] * CALLS)
    if keep and "=" not in statement:
        calls = f"kept.append(({', '.join([statement] * CALLS)}))"
    names = {"arrays": arrays, "np": module, "rw": rw, "kept": []}
    return min(timeit.Timer(calls, SETUP, globals=names).repeat(TURNS, 1)) / CALLS * 1e6


def main() -> None:
    print("| Call | C | Python | Python, kept | NumPy |\n|---|--:|--:|--:|--:|")
    for statement, in_c in zip(STATEMENTS, from_c(), strict=True):
        ours, theirs = from_python(statement, rankwise.numpy, SIDE), from_python(statement, np, 2)
        kept = from_python(statement, rankwise.numpy, SIDE, keep=True)
        print(f"| `{statement}` | {in_c:.2f} | {ours:.2f} | {kept:.2f} | {theirs:.2f} |")


if __name__ == "__main__":
    main()
