"""Operands whose order cannot matter, such as `list(a_set)`, which each rank orders its own way.

They are sorted before the ranks compare them, and before each rank takes its block of them.
"""

import numpy as np

from rankwise._array.dispatch import canonical_forms
from rankwise._functions.common import holds_split

Arguments = tuple[tuple[object, ...], dict[str, object]]


def _sorted(values: object) -> object:
    if not isinstance(values, list | tuple | np.ndarray) or holds_split(values):
        return values
    array = np.asanyarray(values)
    if type(array) is not np.ndarray or array.dtype.kind not in "biufcmMSUV":
        return values
    # A stable sort leaves 0.0 and -0.0 in the same order on every processor.
    return np.sort(array, axis=None, stable=array.dtype.kind in "fc")


def _isin(element: object, test_elements: object, *args: object, **keywords: object) -> Arguments:
    return (element, _sorted(test_elements), *args), keywords


def _symmetric(ar1: object, ar2: object, *args: object, **keywords: object) -> Arguments:
    return (_sorted(ar1), _sorted(ar2), *args), keywords


def _setdiff1d(ar1: object, ar2: object, assume_unique: bool = False) -> Arguments:
    return (ar1 if assume_unique else _sorted(ar1), _sorted(ar2), assume_unique), {}


def _intersect1d(
    ar1: object, ar2: object, assume_unique: bool = False, return_indices: bool = False
) -> Arguments:
    operands = (ar1, ar2) if return_indices else (_sorted(ar1), _sorted(ar2))
    return (*operands, assume_unique, return_indices), {}


canonical_forms[np.isin] = _isin
canonical_forms[np.union1d] = canonical_forms[np.setxor1d] = _symmetric
canonical_forms[np.setdiff1d] = _setdiff1d
canonical_forms[np.intersect1d] = _intersect1d
