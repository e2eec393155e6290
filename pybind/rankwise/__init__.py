"""NumPy-style ufuncs on arrays that are split over MPI ranks. Every rank runs the same program."""

try:
    from rankwise import _core
except Exception:
    from rankwise._launcher import unloaded

    unloaded.end_job_if_uncaught()
    raise

# Importing the private modules registers Array's methods, NumPy's functions, the functions that C
# calls and the exit handlers.
from rankwise import _functions, _hooks, random, strings  # noqa: F401
from rankwise._array import memory, methods, protocols  # noqa: F401
from rankwise._array.conversion import gather, sync
from rankwise._array.creation import asarray, empty, from_local, full, ones, zeros
from rankwise._array.indexing import take
from rankwise._array.ranges import arange, fromfunction, linspace
from rankwise._core import Array, CollectiveError, Context, Ufunc, world
from rankwise._functions.windows import map_overlap
from rankwise._interop import libraries as _libraries  # noqa: F401
from rankwise._interop import writers as _writers  # noqa: F401
from rankwise._interop.blockcyclic import from_blockcyclic, to_blockcyclic
from rankwise._interop.datasets import from_sliceable
from rankwise._interop.datatypes import mpi_datatype
from rankwise._interop.files import load, save
from rankwise._interop.transfer import bcast, route, scatter
from rankwise._launcher import (
    children,  # noqa: F401
    job,  # noqa: F401
)
from rankwise._ufunc import builtin
from rankwise._ufunc.builtin import *  # noqa: F403
from rankwise._ufunc.decorators import guvectorize, vectorize

__version__ = _core.version

__all__ = [
    "Array",
    "CollectiveError",
    "Context",
    "Ufunc",
    "arange",
    "asarray",
    "bcast",
    "empty",
    "from_blockcyclic",
    "from_local",
    "from_sliceable",
    "fromfunction",
    "full",
    "gather",
    "guvectorize",
    "linspace",
    "load",
    "map_overlap",
    "mpi_datatype",
    "ones",
    "random",
    "route",
    "save",
    "scatter",
    "strings",
    "sync",
    "take",
    "to_blockcyclic",
    "vectorize",
    "world",
    "zeros",
]
__all__ += builtin.__all__
