"""NumPy's namespace, in which a new large array is split over the ranks.

`import rankwise.numpy as np` is the only change that a script needs. A name that is not replaced
here is NumPy's own.
"""

import importlib
import sys
import types
from typing import Any

import numpy

# ruff: noqa: F401
from rankwise.numpy import _converting, random
from rankwise.numpy._converting import (
    array,
    array_equal,
    array_equiv,
    asanyarray,
    asarray,
    ascontiguousarray,
    asfortranarray,
    bincount,
    bmat,
    fromiter,
    histogram,
    histogram2d,
    histogramdd,
    repeat,
    take,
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
    zeros,
)
from rankwise.numpy._maps import lib, memmap
from rankwise.numpy._objects import c_, r_
from rankwise.numpy._vectorize import vectorize

__all__ = list(numpy.__all__)

_OF_LISTS = """
    all amax amin any argmax argmin argsort average corrcoef cov cumsum max mean median min nanmax
    nanmean nanmedian nanmin nanstd nansum percentile prod ptp quantile sort std sum transpose var
"""
globals().update(
    (name, _converting.taking_lists(getattr(numpy, name))) for name in _OF_LISTS.split()
)

# A wrapper copies the module name of NumPy's function, where pickle would then look for it.
for _name in globals().keys() & set(__all__):
    if isinstance(globals()[_name], types.FunctionType):
        globals()[_name].__module__ = __name__

# So that `from rankwise.numpy.linalg import norm` works.
for _name in ("exceptions", "fft", "linalg", "polynomial", "typing"):
    sys.modules[f"{__name__}.{_name}"] = importlib.import_module(f"numpy.{_name}")


def __getattr__(name: str) -> Any:
    # Importing numpy.testing is slow, so it waits for its first use.
    value = (
        importlib.import_module(f"{__name__}.{name}") if name == "testing" else getattr(numpy, name)
    )
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return dir(numpy)
