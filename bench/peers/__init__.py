"""One module for each way to run the workloads.

A module has `prepare(workload, inputs)`, which puts the inputs where its library wants them and
returns a Job, or None if the library cannot express the workload. One that runs on several ranks
also has `barrier()`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]  # timed; returns once the result is in memory
    check: Callable[[], Any] | None = None  # gives the whole result, if `run` does not

    def whole_result(self) -> np.ndarray:
        return np.asarray((self.check or self.run)())
