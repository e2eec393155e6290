"""Random programs of views, selections, assignments and ufuncs, run beside NumPy."""

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, distribute

UFUNCS = [np.add, np.subtract, np.multiply, np.maximum, np.bitwise_xor]


class Program:
    """Holds pairs of a NumPy array and an Array that must stay equal, many of them aliases."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        starts = [self.rng.integers(-99, 99, shape) for shape in ((9, 9), (9, 9), (4, 9, 3))]
        self.pairs = [(a, distribute(a, self.rng)) for a in starts]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def view(self):
        """A view of anything that is held, with at least one axis and one element."""
        a, x = self.pick(self.pairs)
        key = [self.window(n, int(self.rng.integers((n + 1) // 2, n + 1))) for n in a.shape]
        if a.ndim > 1 and self.rng.random() < 0.2:
            axis = self.rng.integers(a.ndim)
            key[axis] = int(self.rng.integers(a.shape[axis]))
        a, x = a[tuple(key)], x[tuple(key)]
        order = self.rng.permutation(a.ndim)
        return a.transpose(order), x.transpose(order)

    def window(self, length, count):
        step = 2 if 2 * count - 1 <= length and self.rng.random() < 0.5 else 1
        first = int(self.rng.integers(length - step * (count - 1)))
        last = first + step * (count - 1)
        if self.rng.random() < 0.7:
            return slice(first, last + 1, step)
        return slice(last, first - 1 if first else None, -step)

    def operand(self, shape):
        """Something that broadcasts to `shape`: if possible, a view of an array that is held."""
        shape = shape[self.rng.random() < 0.2 :]
        fitting = [
            (a, x)
            for a, x in self.pairs
            if a.ndim == len(shape) and all(np.greater_equal(a.shape, shape))
        ]
        if not fitting or self.rng.random() < 0.15:
            a = self.rng.integers(-99, 99, shape)
            return a, distribute(a, self.rng) if self.rng.random() < 0.5 else a.copy()
        a, x = self.pick(fitting)
        key = tuple(map(self.window, a.shape, shape))
        return a[key], x[key]

    def selection(self, a, x):
        if self.rng.random() < 0.5:
            b, y = self.operand(a.shape)
            return (..., b % 3 == 0), (..., y % 3 == 0)
        axis = self.rng.integers(a.ndim)
        places = self.rng.integers(-a.shape[axis], a.shape[axis], 5)
        before = (slice(None),) * axis
        return (*before, places), (*before, distribute(places, self.rng))

    def keep_view(self):
        self.pairs.append(self.view())

    def compute(self):
        (a, x), ufunc = self.view(), self.pick(UFUNCS)
        b, y = self.operand(a.shape)
        self.pairs.append((ufunc(a, b) + 1, ufunc(x, y) + 1))

    def assign(self):
        a, x = self.view()
        b, y = self.operand(a.shape)
        a[...], x[...] = b.copy(), y

    def update(self):
        (a, x), ufunc = self.view(), self.pick(UFUNCS)
        (b, y), (c, z) = self.operand(a.shape), self.operand(a.shape)
        ufunc(-b, c, out=a)
        ufunc(-y, z, out=x)

    def select(self):
        a, x = self.view()
        theirs, ours = self.selection(a, x)
        if a[theirs].size:
            self.pairs.append((a[theirs], x[ours]))

    def assign_selected(self):
        a, x = self.view()
        theirs, ours = self.selection(a, x)
        b, y = self.operand(a[theirs].shape) if a[theirs].size else (1, 1)
        a[theirs], x[ours] = np.copy(b), y

    def rearrange(self):
        a, x = self.view()
        change = self.pick(
            [lambda v: v.flatten(), lambda v: np.roll(v, 2, -1), lambda v: np.append(v, v[:2], 0)]
        )
        self.pairs.append((change(a), change(x)))

    def drop(self):
        if len(self.pairs) > 3:
            assert_same(*reversed(self.pairs.pop(self.rng.integers(len(self.pairs)))))


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_agree_with_numpy(seed):
    p = Program(seed)
    reads = [p.keep_view, p.compute, p.select, p.rearrange, p.drop]
    for _ in range(40 if rw.world.size <= 4 else 15):
        p.pick([*reads, p.assign, p.update, p.assign_selected])()
    for a, x in p.pairs:
        assert_same(x, a)


@pytest.mark.parametrize("split", [0, 1])
def test_a_stencil_step_sends_only_boundary_rows(split):
    ranks, width = rw.world.size, 300
    shape = (40 * ranks, width)[:: 1 - 2 * split]
    a = np.random.default_rng(0).random(shape)
    x = rw.asarray(a, split=split)
    before = rw.world.stats()
    for u in (a, x):
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    after = rw.world.stats()
    sent = after["bytes_sent"] - before["bytes_sent"]
    # The sum lies as its first term does. Others fetch a row or two, and so does the assignment.
    assert (0 < sent <= 5 * (width - 2) * 8) if ranks > 1 else sent == 0
    assert after["collectives"] == before["collectives"]
    assert_same(x, a)
