"""The steps on rank 0 alone, as under the `rankwise` command."""

import rankwise as rw
from bench.steps import with_numpy, with_rankwise


class Run(with_rankwise.Run):
    def advance(self, steps: int) -> None:
        with_numpy.Run.advance(self, steps)
        rw.sync()
