"""NumPy's functions that add, drop or overwrite chosen elements, and that convert indices."""

import numpy as np

from parity import check

A = np.arange(35.0).reshape(7, 5)
V = np.array([0, 0, 3, 0, 4, 0])


def test_delete():
    check(lambda a: (np.delete(a, 3), np.delete(a, [-1, 0, 0], 0)), A, every_layout=True)
    for index in (2, slice(None, None, 2), [], A[0] % 2 == 0):
        check(lambda a, i=index: np.delete(a, i, -1), A)
    check(lambda i: np.delete(A, i, 0), [1, 5])
    for index in (5, [0.5], [True]):
        check(lambda a, i=index: np.delete(a, i, 1), A, fails=True)


def test_insert():
    check(lambda a: (np.insert(a, 3, -1), np.insert(a, 1, a[:, 0], 1)), A, every_layout=True)
    for index, values in (([1], A[:2]), ([7, 0, -7], [[1], [2], [3]]), (slice(2, 4), 9), ([], 0)):
        check(lambda a, i=index, v=values: np.insert(a, i, v, 0), A)
    check(lambda v, i: np.insert(v, i, i + 0.5), V, [4, 1, 4])
    check(lambda v: np.insert(v, 2, [7, 8]), V)
    for index, values in ((7, 0), ([[1]], 0), (0.5, 0), ([1, 2], [1, 2, 3])):
        check(lambda v, i=index, new=values: np.insert(v, i, new), V, fails=True)


def test_trim_zeros_and_resize():
    for v in (V, V[:2], V[2:5]):
        check(lambda x: (np.trim_zeros(x), np.trim_zeros(x, "f"), np.trim_zeros(x, "B")), v)
    for a in (A, A[:1, :1], A[:0]):
        check(lambda x: (np.resize(x, (9, 9)), np.resize(x, 4), np.resize(x, (0, 2))), a)
    check(lambda x: np.resize(x, (-1, -1)), A, fails=True)


def test_putmask_and_place_repeat_their_values():
    for function in (np.putmask, np.place):
        for values in (-1, [1, 2, 3], -A, np.arange(99), []):
            check(lambda a, m, f=function, v=values: f(a, m, v), A, A.T % 3, fails=None)
        check(function, A, A > 9, V)
        check(function, A, V, V, fails=True)
        check(function, V, V, V / 2, fails=True)
    check(lambda m: (np.place(whole := A.copy(), m, [1, 2]), whole), A > 9)


def test_fill_diagonal():
    check(lambda a: np.fill_diagonal(a, -1), A, every_layout=True)
    for a in (A, A.T, A[:, :2], np.zeros((3, 3, 3))):
        check(lambda x: np.fill_diagonal(x, [-1, -2], wrap=True), a)
    check(lambda v: np.fill_diagonal(v, 0), V, fails=True)


def test_block_and_kron():
    check(lambda a: (np.block([[a, A[:, :1]], [a[0], 7]]), np.block([[[a]]]), np.block(a)), A)
    for arrange in (lambda a: [a, [a]], lambda a: [[a], []], lambda a: [(a, a)]):
        check(lambda a, f=arrange: np.block([f(a), a]), A, fails=True)
    check(np.kron, A, A[:2, :3], every_layout=True)
    check(lambda v: (np.kron(A, v), np.kron(v, 2)), V)


def test_indices_convert_between_flat_and_by_axis():
    for order in "CF":
        check(lambda i, o=order: np.unravel_index(i, (3, 4, 5), o), A.astype("u1"))
        check(lambda i, o=order: np.ravel_multi_index((i, 2, i[::-1]), (5, 3, 6), order=o), V)
    check(lambda i: np.ravel_multi_index(i, (3, 2), ("wrap", "clip")), [V - 1, V - 1])
    for bad in (V - 1, V / 1):
        check(lambda i: np.unravel_index(i, (3, 4)), bad, fails=True)
        check(lambda i: np.ravel_multi_index((i, i), (9, 9)), bad, fails=True)
