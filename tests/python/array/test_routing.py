"""Calls that send items to their owners, when one owner gets more than fits in a round."""

import numpy as np
import pytest

import rankwise as rw

LENGTH, PICKS = 1000, 40_000
DIRECTIONS = pytest.mark.parametrize(("owners", "senders"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])


def split(values, step):
    """The same values, in blocks that rise with the rank or fall."""
    return rw.asarray(values[::step].copy(), split=0)[::step]


def crowded_indices(generator):
    """Most fall on a few elements in the middle."""
    few = generator.integers(LENGTH // 2, LENGTH // 2 + 20, PICKS)
    return np.where(generator.random(PICKS) < 0.95, few, generator.integers(0, LENGTH, PICKS))


@DIRECTIONS
def test_the_last_write_wins_across_rounds(owners, senders):
    indices, values = crowded_indices(np.random.default_rng(1)), np.arange(PICKS)
    expected = np.zeros(LENGTH, int)
    target = split(expected, owners)
    expected[indices] = values
    target[split(indices, senders)] = split(values, senders)
    np.testing.assert_array_equal(target.gather(), expected)


@DIRECTIONS
def test_updates_keep_their_order_across_rounds(owners, senders):
    generator = np.random.default_rng(2)
    indices, values = crowded_indices(generator), generator.random(PICKS)
    expected = np.zeros(LENGTH * 100)
    target = split(expected, owners)
    np.subtract.at(expected, indices * 100, values)
    np.subtract.at(target, split(indices * 100, senders), split(values, senders))
    np.testing.assert_array_equal(target.gather(), expected)


@DIRECTIONS
def test_answers_find_their_questions_across_rounds(owners, senders):
    indices = crowded_indices(np.random.default_rng(3)) * 100
    table = np.arange(LENGTH * 100) * 2.0
    found = split(table, owners)[split(indices, senders)]
    np.testing.assert_array_equal(found.gather(), table[indices])
    for dtype in (float, complex):
        places = np.searchsorted(split(table.astype(dtype), owners), found)
        np.testing.assert_array_equal(places.gather(), indices)
