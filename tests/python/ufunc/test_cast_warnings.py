"""ComplexWarning from the casts that a ufunc's keywords ask for."""

import warnings

import numpy as np
import pytest
from numpy.exceptions import ComplexWarning

import rankwise as rw
from support import assert_same

Z = np.arange(6).reshape(2, 3) + 1j

DISCARDING = [
    lambda z: np.add(z, z, dtype="f8", casting="unsafe"),
    lambda z: np.add(z, z, signature="dd->d", casting="unsafe"),
    lambda z: np.add(z.real, 1j, out=z.real.copy(), casting="unsafe"),
    lambda z: np.add.outer(z, z, dtype="i4", casting="unsafe"),
    lambda z: np.matmul(z, z.T, dtype="f8", casting="unsafe"),
    lambda z: z.sum(dtype="f8"),
    lambda z: z.sum(0, out=np.zeros(3)),
    lambda z: z.real.sum(0, "c16", np.zeros(3)),
    lambda z: z.cumsum(1, "f4"),
    lambda z: np.add.reduceat(z, [0], dtype="f8"),
]

KEEPING = [
    lambda z: np.absolute(z * 1j + 1, out=np.zeros((2, 3), "f4"), casting="unsafe"),
    lambda z: np.add(z, z, dtype="c8", casting="unsafe"),
    lambda z: z.any(0, out=np.zeros(3)),
    lambda z: z.sum(0, "c8"),
]


@pytest.mark.parametrize("call", DISCARDING)
def test_discarding_imaginary_parts_warns_once(call):
    with pytest.warns(ComplexWarning):
        expected = call(Z)
    with pytest.warns(ComplexWarning) as seen:
        assert_same(call(rw.asarray(Z)), expected)
    assert len(seen) == 1


@pytest.mark.parametrize("call", KEEPING)
def test_other_casts_of_complex_numbers_are_silent(call):
    with warnings.catch_warnings(action="error"):
        assert_same(call(rw.asarray(Z)), call(Z))


def test_the_warning_as_an_error_leaves_out_unchanged():
    z, out = rw.asarray(Z), rw.zeros(Z.shape)
    with warnings.catch_warnings(action="error"), pytest.raises(ComplexWarning):
        np.add(z, z, out=out, casting="unsafe")
    assert_same(out, np.zeros(Z.shape))
