"""MPI datatypes for mpi4py, which is imported only when one is asked for."""

import functools
import importlib
import weakref
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import shared_view
from rankwise._array.dtypes import native
from rankwise._core import Array
from rankwise._types import ArrayLike

_lent: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _free_all(*_: object) -> None:
    for datatype in list(_lent.values()):
        if datatype:
            datatype.Free()


@functools.cache
def _owning_type() -> Any:
    mpi: Any = importlib.import_module("mpi4py.MPI")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise RuntimeError("mpi_datatype: MPI is not running")
    # MPI_Finalize deletes this attribute first, and MPICH warns of any handle that is left.
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=_free_all), None)

    class Datatype(mpi.Datatype):  # type: ignore[misc]
        """Frees its handle with itself, unless `Free` or the end of MPI came first."""

        owns = False

        def __del__(self, is_finalized: Callable[[], bool] = mpi.Is_finalized) -> None:
            if self.owns and self and not is_finalized():
                self.Free()

    return Datatype


def _describe_memory(value: Any) -> int:
    is_dtype = isinstance(value, np.dtype | type | str | list | tuple | dict)
    view = np.empty((), value) if is_dtype else shared_view(value)
    if view is None:
        raise TypeError(
            f"mpi_datatype takes a dtype or an array in host memory, not {type(value).__name__}"
        )
    if view.dtype != native(view.dtype):
        raise ValueError(f"mpi_datatype: MPI's types are in native byte order, unlike {view.dtype}")
    return _core.mpi_view(view.dtype, view.shape, view.strides)


def mpi_datatype(
    dtype_or_array: DTypeLike | ArrayLike, *, within: Literal["C", "F"] | None = None
) -> Any:
    """A committed `mpi4py.MPI.Datatype`, which is freed when it is no longer referred to.

    For a dtype it is one element. For an array it is all elements of the view in C order, from the
    address of the first; of an Array, those of `x.local`. With `within`, it is instead the place of
    this rank's block in the whole array, packed in that order, as a file view needs.
    """
    owning = _owning_type()
    x = dtype_or_array
    if within is None:
        handle = _describe_memory(x.local if isinstance(x, Array) else x)
    elif within not in ("C", "F"):
        raise ValueError(f"mpi_datatype: within is 'C', 'F' or None, not {within!r}")
    elif not isinstance(x, Array):
        raise TypeError(f"mpi_datatype: within= needs a rankwise.Array, not {type(x).__name__}")
    else:
        handle = _core.mpi_block(x, within == "F")
    datatype = owning(owning.fromhandle(handle))
    datatype.owns = True
    _lent[id(datatype)] = datatype
    return datatype
