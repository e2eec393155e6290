"""Masked arrays, which a split array cannot stand for."""

from typing import Any

import numpy as np


def is_masked(value: object) -> bool:
    """Whether it is an array of `numpy.ma`. This does not import that module."""
    return isinstance(value, np.ndarray) and hasattr(value, "_mask")


def unmasked(value: Any) -> Any:
    """The data under the mask, for where NumPy drops it. Anything else as it is."""
    return np.asarray(value) if is_masked(value) else value
