"""NumPy's functions on Arrays. Importing a module here registers what it implements."""

from rankwise._functions import (  # noqa: F401
    counting,
    linalg,
    reductions,
    shapes,
    sorting,
    statistics,
)
