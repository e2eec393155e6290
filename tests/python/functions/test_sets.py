"""Arrays as sets."""

import numpy as np
import pytest

from parity import check

A, B = np.array([[3, 1, np.nan], [3, 7, 9]]), np.array([9, 2, 2, np.nan, 1, 4], "f4")


@pytest.mark.parametrize("function", [np.union1d, np.intersect1d, np.setdiff1d, np.setxor1d])
def test_set_operations(function):
    check(function, A, B)
    check(function, A, B[:0])
    check(lambda a: function(a, [1, 8]), A)
    check(lambda b: function([1, 8], b), B)
    if function is not np.union1d:
        check(lambda a, b: function(a, b, True), [5, 1, 3], [3, 0])


def test_an_intersection_gives_the_first_indices():
    check(lambda a, b: np.intersect1d(a, b, return_indices=True), A, B)
    check(lambda b: np.intersect1d([4, 1, 1], b, return_indices=True), B)
