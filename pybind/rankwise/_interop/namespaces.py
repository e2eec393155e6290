"""Letting libraries that follow the array API standard mix split arrays with NumPy's.

A result that has lost the split axis is a NumPy array or scalar. `array_api_compat`, of which SciPy
and scikit-learn each have a copy, goes by an array's class, and would refuse the two together.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from rankwise._array.protocols import namespace
from rankwise._core import Array, SmallArray
from rankwise._runtime.redirecting import redirect

_COPIES = ("", "scipy._lib.", "scipy._external.", "sklearn.externals.")
_OF_NUMPY = (np.ndarray, np.generic, int, float, complex, type(None))


def _common_namespace(theirs: Callable[..., object], *arrays: object, **options: Any) -> object:
    ours = [type(x) in (Array, SmallArray) for x in arrays]
    if any(ours) and all(own or isinstance(x, _OF_NUMPY) for own, x in zip(ours, arrays)):
        return namespace(options.get("api_version"))
    return theirs(*arrays, **options)


def _check_fitted(
    theirs: Callable[..., None], X: object, estimator: object, **options: Any
) -> None:
    """An estimator that was fitted on a split array has NumPy's arrays as its attributes."""
    fitted = getattr(estimator, options.get("attribute", ""), None)
    if not all(type(x) is Array or isinstance(x, np.ndarray) for x in (X, fitted)):
        theirs(X, estimator, **options)


def _redirecting(name: str, instead: Callable[..., object]) -> Callable[[ModuleType], None]:
    def step(module: ModuleType) -> None:
        if hasattr(module, name):
            redirect(getattr(module, name), instead)

    return step


# For each module, what to do once it has been imported.
STEPS = {
    f"{copy}array_api_compat.common._helpers": _redirecting("array_namespace", _common_namespace)
    for copy in _COPIES
} | {"sklearn.utils._array_api": _redirecting("check_same_namespace", _check_fitted)}
