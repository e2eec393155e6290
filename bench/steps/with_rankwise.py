"""The steps as they stand, under `rankwise.numpy`. It keeps to names that every release has."""

from functools import partial

import numpy as np

import rankwise as rw
import rankwise.numpy
from bench.steps import with_numpy
from bench.steps.step import Step


class Run(with_numpy.Run):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self.function = partial(step.function, rankwise.numpy)

    def load(self, inputs: list[np.ndarray]) -> None:
        self.arrays = [rankwise.numpy.array(a) for a in inputs]

    def advance(self, steps: int) -> None:
        super().advance(steps)
        for x in self.arrays:
            if isinstance(x, rw.Array):
                x.local  # noqa: B018

    def results(self) -> list[np.ndarray]:
        return [x.gather() if isinstance(x, rw.Array) else np.asarray(x) for x in self.arrays]

    def barrier(self) -> None:
        rw.zeros(1).sum()

    def counters(self) -> dict[str, int]:
        return rw.world.stats()
