"""The steps as they stand. Each `with_` module has a `Run` with these methods."""

from functools import partial
from typing import Any

import numpy as np

from bench.steps.step import Step, advance


class Run:
    def __init__(self, step: Step) -> None:
        self.function = partial(step.function, np)
        self.arrays: list[Any] = []

    def load(self, inputs: list[np.ndarray]) -> None:
        self.arrays = [np.array(a) for a in inputs]

    def advance(self, steps: int) -> None:
        """Returns once the results are in memory."""
        advance(self.function, self.arrays, steps)

    def results(self) -> list[np.ndarray]:
        return [np.asarray(a) for a in self.arrays]

    def barrier(self) -> None:
        pass

    def counters(self) -> dict[str, int]:
        return {}
