"""The library's loops for small arrays, where NumPy's give other bits on other processors.

So the ranks' copies of a small array stay equal, and equal to the same values in a split array.
NumPy still makes the call, which therefore needs neither MPI nor a context.
"""

import contextlib
import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from rankwise import _core

_TRANSCENDENTAL = """
    arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh exp exp2 expm1 float_power
    hypot log log10 log1p log2 logaddexp logaddexp2 power sin sinh tan tanh
"""
_EXACT_IF_REAL = "absolute divide multiply reciprocal sign sqrt square"

_ALWAYS = frozenset(getattr(np, name) for name in _TRANSCENDENTAL.split())
_IF_COMPLEX = frozenset(getattr(np, name) for name in _EXACT_IF_REAL.split())
_PLAIN = {bool, int, float, complex, list, tuple} | {np.dtype(c).type for c in "?bhilqBHILQefdFD"}
_COMPLEX = {complex, np.complex64, np.complex128}


@functools.cache
def _with_library_loops(ufunc: np.ufunc) -> np.ufunc:
    rows = [(address, data) for address, data, _ in _core.numpy_table(ufunc)[0]]
    for k, text in enumerate(ufunc.types):
        dtypes = tuple(np.dtype(code) for code in text.replace("->", ""))
        if all(dtype.char in "efdFD" for dtype in dtypes):
            loop = _core.describe_loop(_core.ufuncs[ufunc.__name__], dtypes[: ufunc.nin])
            if loop and loop[0] == dtypes:
                rows[k] = loop[1:3]
    return _core.replace_loops(ufunc, tuple(rows))


def for_operands(ufunc: np.ufunc, operands: Iterable[object]) -> np.ufunc:
    """`ufunc`, or its like with the library's loops if the operands are plain numbers."""
    always = ufunc in _ALWAYS
    if not always and ufunc not in _IF_COMPLEX:
        return ufunc
    kinds = {x.dtype.type if type(x) is np.ndarray else type(x) for x in operands if x is not None}
    if (always or not kinds.isdisjoint(_COMPLEX)) and kinds <= _PLAIN:
        return _with_library_loops(ufunc)
    return ufunc


Loop: TypeAlias = tuple[np.dtype[Any], np.dtype[Any], np.ufunc, int]


def plan(ufunc: np.ufunc) -> tuple[np.ufunc, np.ufunc, list[Loop]] | None:
    """For `src/small`: the ufunc for real operands, that for complex ones, and the loops.

    A loop is listed if NumPy picks it for inputs that all have one dtype. It comes as that dtype,
    the result's, the ufunc that has the loop, and its number there.
    """
    if vars(np).get(ufunc.__name__) is not ufunc or ufunc.signature or ufunc.nout != 1:
        return None
    loops = []
    for index, text in enumerate(ufunc.types):
        dtypes = tuple(np.dtype(code) for code in text.replace("->", ""))
        if text[0] in "?bhilBHILfdFD" and text.startswith(text[0] * ufunc.nin):
            with contextlib.suppress(TypeError):  # as for the difference of booleans
                if ufunc.resolve_dtypes((*dtypes[:-1], None)) == dtypes:
                    owner = for_operands(ufunc, [dtypes[0].type()])
                    loops.append((dtypes[0], dtypes[-1], owner, index))
    return for_operands(ufunc, [0.0]), for_operands(ufunc, [0j]), loops[::-1]
