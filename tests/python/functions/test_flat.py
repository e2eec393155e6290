"""`Array.flat`."""

import numpy as np
import pytest

from parity import check

A = np.arange(24.0).reshape(4, 6)
KEYS = [5, -1, slice(None, None, 7), slice(20, 2, -3), slice(0), ..., [[1, -2], [3, 3]], []]


@pytest.mark.parametrize("key", [*KEYS, A.ravel() % 5 == 0, 24, [-25], (1, 2)], ids=str)
def test_flat_reads_and_writes_through_any_strides(key):
    fails = not any(key is each for each in KEYS) and not isinstance(key, np.ndarray)

    def write(a):
        a.T.flat[key] = -1 if isinstance(key, int) else [-1, -2, -3]

    check(lambda a: a.T.flat[key], A, fails=fails)
    check(write, A, fails=fails)


def test_flat_takes_split_indices_and_values():
    def update(a, places, values):
        a.flat[places] += values

    check(update, A, [3, 23, -7], [1.0, 2, 3])


def test_flat_can_be_looped_over_compared_and_assigned():
    check(lambda a: (list(a[:2, :3].T.flat), len(a.flat), a.flat == 3), A)
    check(lambda a: setattr(a, "flat", [1, 2]), A)
    check(lambda a: np.sqrt(a.T.flat), A)
