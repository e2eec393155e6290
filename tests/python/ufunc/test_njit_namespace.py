"""Plain `@njit` functions that use `rankwise.numpy`, or are given split arrays."""

import numpy
import pytest

import rankwise as rw
import rankwise.numpy as np
from rankwise.numpy import sqrt, zeros
from support import assert_same

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.kernels


def test_compiled_code_takes_the_namespace_and_split_arrays():
    @numba.njit
    def step(u, by=1.0):
        for i in range(len(u)):
            u[i] += sqrt(by) * np.sum(zeros(2, np.float64) + 1)
        return u

    for x in (np.arange(3.0), rw.arange(7.0)):
        assert step(x, by=4.0) is x
        assert_same(x, numpy.arange(len(x)) + 4.0)


def test_an_overload_of_a_stand_in_is_found():
    numba.extending.overload(np.fft.ifftshift)(lambda x: lambda x: -x)
    assert numba.njit(lambda x: np.fft.ifftshift(x))(2) == -2


def test_a_declared_signature_says_what_to_do_with_a_split_array():
    with pytest.raises(TypeError, match=r"rw\.gather"):
        numba.njit("f8(f8[:])")(lambda u: u[0])(rw.ones(7))


def test_numbas_parallel_passes_know_the_functions_as_numpys():
    from numba.core import compiler, ir_utils

    def calls(a):
        return np.ravel(a), np.linalg.norm(a), zeros(1)

    code = compiler.run_frontend(calls)
    found = [x for block in code.blocks.values() for x in block.find_exprs("call")]
    names = [ir_utils.find_callname(code, call) for call in found]
    assert names == [("ravel", "numpy"), ("norm", "numpy.linalg"), ("zeros", "numpy")]
