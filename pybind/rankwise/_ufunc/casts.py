"""NumPy's warning for a cast that discards imaginary parts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.exceptions import ComplexWarning

from rankwise._runtime.filters import warn
from rankwise._types import DType


def warn_of_complex(casts: Iterable[tuple[Any, Any]]) -> None:
    """Each cast is from one dtype to another, or to None. Warns at the caller's caller."""
    if any(a.kind == "c" and b is not None and b.kind in "iuf" for a, b in casts):
        message = "Casting complex values to real discards the imaginary part"
        warn(message, ComplexWarning)


def check(
    ufunc: np.ufunc, given: tuple[Any, ...], fixed: tuple[DType | None, ...], fold: int
) -> None:
    """`given` and `fixed` are the operands' dtypes and the signature, as for `resolve_dtypes`."""
    try:
        loop = ufunc.resolve_dtypes(given, signature=fixed, casting="unsafe", reduction=bool(fold))
    except (TypeError, ValueError):
        return  # the call itself says what is wrong
    inputs, outputs = ([1], [0]) if fold else (range(ufunc.nin), range(ufunc.nin, ufunc.nargs))
    warn_of_complex([(given[k], loop[k]) for k in inputs] + [(loop[k], given[k]) for k in outputs])
