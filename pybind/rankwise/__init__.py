"""NumPy-style ufuncs on arrays that are split over MPI ranks. Every rank runs the same program."""

from rankwise import (  # noqa: F401
    _array,
    _core,
    _functions,
    _indexing,
    _interop,
    _job,
    _kernels,
    _ufuncs,
    random,
)
from rankwise._core import Array, CollectiveError, Context, Ufunc, world
from rankwise._creation import asarray, empty, from_local, full, ones, zeros
from rankwise._files import load, save
from rankwise._indexing import *  # noqa: F403
from rankwise._interop import *  # noqa: F403
from rankwise._kernels import *  # noqa: F403
from rankwise._ranges import arange, fromfunction, linspace
from rankwise._ufuncs import *  # noqa: F403

__version__ = _core.version

__all__ = [
    "Array",
    "CollectiveError",
    "Context",
    "Ufunc",
    "arange",
    "asarray",
    "empty",
    "from_local",
    "fromfunction",
    "full",
    "linspace",
    "load",
    "ones",
    "save",
    "world",
    "zeros",
]
__all__ += _ufuncs.__all__
__all__ += _indexing.__all__
__all__ += _interop.__all__
__all__ += _kernels.__all__
