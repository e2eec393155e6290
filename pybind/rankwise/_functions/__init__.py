"""NumPy's functions on Arrays. Importing a module here registers what it implements."""

from rankwise._functions import (  # noqa: F401
    blockwise,
    building,
    counting,
    covariance,
    differences,
    einsum,
    elementwise,
    fitting,
    fourier,
    linalg,
    nans,
    padding,
    predicates,
    quantiles,
    reductions,
    searching,
    shapes,
    sorting,
    statistics,
    unique,
)
