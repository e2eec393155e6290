"""Slices, integers, None and the ellipsis, to read and to assign."""

import numpy as np
import pytest

import rankwise as rw
from support import assert_same, distribute, layouts

CUBE = np.arange(7 * 4 * 5).reshape(7, 4, 5)


def random_key(rng, shape):
    def bound(length):
        return None if rng.random() < 0.4 else int(rng.integers(-length - 2, length + 3))

    def entry(length):
        if length and rng.random() < 0.35:
            return int(rng.integers(-length, length))
        return slice(bound(length), bound(length), [None, 1, 2, 3, -1, -2][rng.integers(6)])

    key = [entry(length) for length in shape]
    if rng.random() < 0.3:
        first = rng.integers(len(key) + 1)
        key[first : first + rng.integers(2)] = [...]
    if rng.random() < 0.3:
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def test_random_keys_read_what_numpy_reads():
    rng = np.random.default_rng(0)
    for _ in range(150):
        a, x = CUBE, distribute(CUBE, rng)
        while isinstance(x, rw.Array) and rng.random() < 0.7:
            key = random_key(rng, a.shape)
            a, x = a[key], x[key]
            assert_same(x, a, key)


def test_random_assignments_write_what_numpy_writes():
    rng = np.random.default_rng(1)
    for _ in range(100):
        a, x = CUBE.copy(), distribute(CUBE, rng)
        key = random_key(rng, a.shape)
        shape = np.shape(a[key])
        value = -rng.integers(1, 99, shape[rng.integers(len(shape) + 1) :])
        a[key] = value
        x[key] = distribute(value, rng) if rng.random() < 0.6 else value
        assert_same(x, a, key)


def test_slices_are_views_and_send_nothing():
    x = rw.asarray(CUBE)
    before = rw.world.stats()
    views = x[::-2], x[3], x[None, 1:, ..., 0]
    assert rw.world.stats() == before
    a = CUBE.copy()
    for view, expected in zip(views, (a[::-2], a[3], a[None, 1:, ..., 0])):
        view += 1000
        expected += 1000
    assert_same(x, a)


def test_one_element_is_a_scalar_and_can_be_assigned():
    for x in layouts(CUBE):
        a = CUBE.copy()
        for target in (a, x):
            target[6, -1, np.int8(2)] = -1.9
            target[-7, 0, ..., 0] = True
            target[3, 1, 1] += 5
        assert_same(x, a)
        assert_same(x[6, 3, 2], a[6, 3, 2])
        assert_same(x[6, 3, 2, ...], a[6, 3, 2, ...])


def test_slice_bounds_of_any_size_are_clipped():
    a = np.arange(5)
    for bound in (2**63 - 1, -(2**63), 10**30, -(10**30)):
        for key in (
            slice(bound, None),
            slice(bound),
            slice(bound, None, -1),
            slice(1, None, bound),
        ):
            assert_same(rw.asarray(a)[key], a[key], key)


def test_overlapping_assignment_reads_before_it_writes():
    for x in layouts(np.arange(11) ** 2):
        a = np.arange(11) ** 2
        for target in (a, x):
            target[1:] = target[:-1]
            target[::-1] = target
            target[2:] += target[:-2]
        assert_same(x, a)


def test_an_update_in_place_makes_one_pass():
    x, y = rw.zeros(5000 * rw.world.size), rw.ones(5000 * rw.world.size)

    def passes():
        x.local.sum()  # runs pending work
        return rw.world.stats()["passes"]

    y.local.sum()
    start = passes()
    np.add(x[1:-1], y[1:-1], out=x[1:-1])
    middle = passes()
    x[1:-1] += y[1:-1]
    assert passes() - middle == middle - start > 0
    assert x.sum() == 2 * (x.size - 2)


def test_the_same_key_on_another_array_is_still_copied():
    x, y = rw.zeros(6), rw.arange(6.0)
    x[1:4] = y[1:4]
    x[0:3] = x[1:4]
    assert_same(x, np.array([1.0, 2, 3, 3, 0, 0]))


def test_assigned_values_are_converted_as_numpy_converts_them():
    x = rw.zeros(3, "i1")
    cases = [(300, OverflowError), (np.nan, ValueError), (1j, TypeError), ("a", ValueError)]
    for value, error in [*cases, ([1, 2], ValueError), ([1, 2, 300], OverflowError)]:
        for target in (x, np.zeros(3, "i1")):
            with pytest.raises(error):
                target[:] = value
    assert not x.any()
    x[:] = np.array([[1.5, 258, 3]]).astype("i8")
    assert_same(x, np.array([1, 2, 3], "i1"))


def test_bad_keys_raise_numpys_exceptions():
    x = rw.asarray(CUBE)
    keys = [7, -8, (0, 0, 5), (0, 0, 0, 0), (..., ...), 1.0, "name", 10**30]
    cases = [(key, IndexError) for key in keys]
    for key, error in [*cases, (slice(None, None, 0), ValueError), (slice(1.5), TypeError)]:
        for target in (x, CUBE.copy()):
            with pytest.raises(error):
                target[key]
            with pytest.raises(error):
                target[key] = 0
    with pytest.raises(ValueError, match="delete"):
        del x[0]
    assert_same(x, CUBE)


def test_iteration_gives_the_rows():
    rows = list(rw.asarray(CUBE[:3, :2, 0]))
    assert [[int(value) for value in row] for row in rows] == CUBE[:3, :2, 0].tolist()
