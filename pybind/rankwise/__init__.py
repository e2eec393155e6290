"""NumPy-style ufuncs on arrays that are split over MPI ranks. Every rank runs the same program."""

# Importing the private modules registers Array's methods, NumPy's functions and the exit hooks.
from rankwise import _array, _children, _core, _functions, _job, _ufuncs, random, strings  # noqa: F401
from rankwise._blockcyclic import from_blockcyclic, to_blockcyclic
from rankwise._core import Array, CollectiveError, Context, Ufunc, world
from rankwise._creation import asarray, empty, from_local, full, ones, zeros
from rankwise._datasets import from_sliceable
from rankwise._datatypes import mpi_datatype
from rankwise._files import load, save
from rankwise._indexing import take
from rankwise._kernels import guvectorize, vectorize
from rankwise._ranges import arange, fromfunction, linspace
from rankwise._transfer import bcast, route, scatter
from rankwise._ufuncs import *  # noqa: F403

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
    "guvectorize",
    "linspace",
    "load",
    "mpi_datatype",
    "ones",
    "random",
    "route",
    "save",
    "scatter",
    "strings",
    "take",
    "to_blockcyclic",
    "vectorize",
    "world",
    "zeros",
]
__all__ += _ufuncs.__all__
