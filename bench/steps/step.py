"""What a step is, and how it is run and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

CHECKED_STEPS = 2  # the second reads what the first left


@dataclass(frozen=True)
class Step:
    """`function(np, *arrays)` returns the next values of its first arrays; the rest are constant.

    The next step reads all that a step returns, so that no library can skip one.
    """

    function: Callable[..., tuple[Any, ...]]
    start: Callable[[np.random.Generator, int], Sequence[np.ndarray]]

    @property
    def name(self) -> str:
        return self.function.__name__

    def inputs(self, size: int) -> list[np.ndarray]:
        return [np.asarray(a) for a in self.start(np.random.default_rng(0), size)]


def advance(function: Callable[..., tuple[Any, ...]], arrays: list[Any], steps: int) -> None:
    """Works in place, so that old values are freed as they are in a script's loop."""
    for _ in range(steps):
        changed = function(*arrays)
        arrays[: len(changed)] = changed
