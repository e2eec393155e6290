"""NumPy's functions on Arrays. Importing a module here registers what it implements."""

from rankwise._functions import (  # noqa: F401
    blockwise,
    building,
    callbacks,
    convolution,
    counting,
    covariance,
    differences,
    editing,
    einsum,
    elementwise,
    fitting,
    flat,
    fourier,
    indices,
    iteration,
    joining,
    linalg,
    nans,
    padding,
    predicates,
    putting,
    quantiles,
    reductions,
    repeating,
    searching,
    selecting,
    sets,
    shapes,
    sorting,
    statistics,
    unique,
    unordered,
)

# isort: split
from rankwise._functions import arrangement  # noqa: F401  (wraps the others)
