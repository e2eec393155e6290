"""Indices, shapes and values that differ between ranks raise on all, at the next agreement."""

import numpy as np
import pytest

import rankwise as rw
from support import several_ranks


def assign(x, key, value):
    x[key] = value


def one_true(length, place):
    return np.arange(length) == place


# `k` is 1 on the last rank and 0 on the others.
CALLS = {
    "an element": lambda x, k: x[k, 2],
    "a column of an element": lambda x, k: x[2, k],
    "a row": lambda x, k: x[k].sum(),
    "a column": lambda x, k: (x[:, k] + 1).sum(),
    "a slice's start": lambda x, k: x[:, k : k + 2].gather(),
    "a slice's step": lambda x, k: x[:, :: 1 - 2 * k].gather(),
    "index arrays": lambda x, k: x[[k, 3]],
    "index arrays on another axis": lambda x, k: x[:, np.array([k, 3])],
    "a large index array": lambda x, k: x[:, np.full(5000, k)],
    "a 0-d index array": lambda x, k: x[np.array(k)],
    "a mask": lambda x, k: x[one_true(6, k)],
    "a mask on another axis": lambda x, k: x[:, one_true(6, k)],
    "take": lambda x, k: rw.take(x, [k], 1),
    "a table": lambda x, k: rw.take(np.arange(36.0) + k, x.astype(int)),
    "flat": lambda x, k: x.flat[[k, 9]],
    "a field": lambda x, k: x.view([("a", "i4"), ("b", "i4")])["ab"[k]].sum(),
    "a written element": lambda x, k: assign(x, (5, k), 1),
    "a written slice": lambda x, k: assign(x, np.s_[:, k : k + 2], 1),
    "a written index array": lambda x, k: assign(x, np.s_[:, [k]], 1),
    "a written mask": lambda x, k: assign(x, one_true(6, k), 1),
    "an assigned number": lambda x, k: assign(x, 0, k),
    "an assigned list": lambda x, k: assign(x, ..., [k] * 6),
    "a number assigned through a mask": lambda x, k: assign(x, x > 3, k),
    "an update": lambda x, k: x[:, k].__iadd__(1),
    "fill": lambda x, k: x.fill(k),
    "full": lambda x, k: rw.full(6, k, ctx=x.ctx),
    "asarray": lambda x, k: rw.asarray(np.full(6, k), ctx=x.ctx),
    "a shape": lambda x, k: x.reshape(6, 2 + k, -1).sum(),
    "a transposition": lambda x, k: x.reshape(6, 2, 3)[..., :2].transpose(0, 1 + k, 2 - k).gather(),
    "a diagonal": lambda x, k: x.diagonal(1 - 2 * k).sum(),
    "a shift": lambda x, k: np.roll(x, 1 + k, 1),
    "a padding value": lambda x, k: np.pad(x, 1, constant_values=k),
    "a joined part": lambda x, k: np.vstack([x, [k] * 6]),
    "a byte order": lambda x, k: x.view("<>"[k] + "f8").gather(),
}


@several_ranks
@pytest.mark.parametrize("name", CALLS)
def test_a_difference_between_ranks_raises_on_all(name):
    mpi = pytest.importorskip("mpi4py.MPI")

    def run(k):
        ctx = rw.Context(mpi.COMM_WORLD)
        CALLS[name](rw.asarray(np.arange(36.0).reshape(6, 6), ctx=ctx), k)
        rw.sync(ctx)

    run(0)
    run(1)
    with pytest.raises(rw.CollectiveError):
        run(int(rw.world.rank == rw.world.size - 1))
