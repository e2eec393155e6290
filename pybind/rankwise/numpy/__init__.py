"""NumPy's namespace, in which a new large array is split over the ranks.

`import rankwise.numpy as np` is the only change that a script needs. A function that is not
imported here is NumPy's own, behind a stand-in that gives small or split arrays.
"""

import sys
from typing import Any

import numpy

# ruff: noqa: F401
from rankwise import _core
from rankwise._core import SmallArray
from rankwise.numpy import _converting, _making, _maps, _modules, _standins, random
from rankwise.numpy._converting import (
    array,
    asanyarray,
    asarray,
    ascontiguousarray,
    asfortranarray,
    fromiter,
)
from rankwise.numpy._files import (
    fromfile,
    genfromtxt,
    load,
    loadtxt,
    save,
    savetxt,
    savez,
    savez_compressed,
)
from rankwise.numpy._making import (
    arange,
    empty,
    empty_like,
    eye,
    fromfunction,
    full,
    geomspace,
    identity,
    indices,
    linspace,
    logspace,
    meshgrid,
    mgrid,
    ogrid,
    ones,
    outer,
    tri,
    tril_indices,
    triu_indices,
    zeros,
)
from rankwise.numpy._maps import memmap
from rankwise.numpy._ndarray import ndarray
from rankwise.numpy._objects import c_, r_
from rankwise.numpy._vectorize import vectorize

__all__ = list(numpy.__all__)

globals().update(
    (name, _standins.replace(getattr(numpy, name), globals()[name], __name__, name))
    for name in globals().keys() & set(__all__)
    if type(getattr(numpy, name)) in _standins.FUNCTIONS
)

# NumPy does not dispatch on their counts and indices.
repeat = _standins.stand_in(numpy.repeat, __name__, "repeat", _converting.repeat)
take = _standins.stand_in(numpy.take, __name__, "take", _converting.take)
# Nor on these at all, which would give a copy in place of the array itself.
require = _standins.stand_in(numpy.require, __name__, "require", _converting.require)
asarray_chkfinite = _standins.stand_in(
    numpy.asarray_chkfinite, __name__, "asarray_chkfinite", _converting.asarray_chkfinite
)

# A small array's methods, too, make a large result block by block.
SmallArray.repeat = _core.small_method(repeat)  # type: ignore[method-assign]
SmallArray.dot = _core.small_method(_standins.stand_in(numpy.dot, __name__, "dot"), None, "dot")  # type: ignore[method-assign]

for _module, _ours in (
    (numpy.fft, _making.fftfreq),
    (numpy.fft, _making.rfftfreq),
    (numpy.lib.format, _maps.open_memmap),
):
    _home = f"rankwise.{_module.__name__}"
    _standins.replace(getattr(_module, _ours.__name__), _ours, _home, _ours.__name__)

sys.meta_path.insert(0, _modules.Importer())


def __getattr__(name: str) -> Any:
    return _modules.attribute(numpy, name)


def __dir__() -> list[str]:
    return dir(numpy)
