"""The steps written by hand in C with OpenMP, and compiled for this processor."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.steps import with_numpy
from bench.steps.step import Step

# Without the last two, GCC vectorises neither `sqrt` nor a choice between floats.
FLAGS = ["-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-fno-trapping-math"]


class Field(ctypes.Structure):
    """As in by_hand.h."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("spare", ctypes.c_void_p),
        ("shape", ctypes.c_int64 * 3),
    )


@functools.cache
def library(source: Path) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = os.path.join(folder, "steps.so")
        compiler = os.environ.get("CC", "cc")
        command = [compiler, *FLAGS, "-shared", "-fPIC", str(source), "-o", built, "-lm"]
        subprocess.run(command, check=True)
        return ctypes.CDLL(built)


class Run(with_numpy.Run):
    def __init__(self, step: Step) -> None:
        source = Path(step.function.__code__.co_filename).with_suffix(".c")
        self.function = library(source)[step.name]

    def load(self, inputs: list[np.ndarray]) -> None:
        pairs = [(np.array(a), np.array(a)) for a in inputs]
        self.scratch = np.zeros(2 * inputs[0].size)
        self.by_address = {a.ctypes.data: a for pair in pairs for a in pair}
        fields = [Field(a.ctypes.data, spare.ctypes.data, a.shape) for a, spare in pairs]
        self.fields = (Field * (len(fields) + 1))(*fields, Field(self.scratch.ctypes.data))

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            self.function(self.fields)

    def results(self) -> list[np.ndarray]:
        return [self.by_address[field.data] for field in self.fields[:-1]]
