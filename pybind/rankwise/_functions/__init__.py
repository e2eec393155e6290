"""NumPy's functions on Arrays. Importing a module here registers what it implements."""

from rankwise._functions import (  # noqa: F401
    building,
    counting,
    covariance,
    differences,
    elementwise,
    linalg,
    nans,
    padding,
    predicates,
    reductions,
    shapes,
    sorting,
    statistics,
)
