"""The dtypes that the library carries as bytes, and the names by which it knows them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

DType = np.dtype[Any]

_records: dict[str, DType] = {}


def is_opaque(dtype: DType) -> bool:
    """Whether NumPy, and not the library, computes on this dtype."""
    return dtype.char not in "?bBhHiIlLqQefdFD"


def native(dtype: DTypeLike | None) -> DType:
    """The dtype that an Array would have."""
    result: DType = np.dtype(dtype)
    return result if result.isnative else result.newbyteorder("=")


def describe(dtype: DType) -> tuple[str, int, int]:
    """The name, size and alignment for `rw_dtype_opaque`. They equal those that `rw_load` gives."""
    if dtype.hasobject or dtype.kind not in "fcmMSUV":
        raise TypeError(
            f"rankwise cannot hold dtype {dtype}: its elements refer to one process's memory; "
            "convert to numbers, dates or fixed-width strings first"
        )
    if dtype.itemsize == 0 or dtype.subdtype:
        raise TypeError(f"rankwise cannot hold dtype {dtype}: give one with a length and no shape")
    dtype = native(dtype)
    if dtype.names is None:
        return dtype.str, dtype.itemsize, dtype.alignment
    # `dtype.str` would give one name to all records of a size.
    name = str(dtype)
    _records[name] = dtype
    return name, dtype.itemsize, 1


def from_name(name: str) -> DType:
    return _records[name] if name in _records else np.dtype(name)


def read_signature(signature: object, nin: int, nout: int) -> tuple[Any, ...]:
    """A ufunc's `signature=` as one dtype or None per argument."""
    if isinstance(signature, bytes):
        signature = signature.decode()
    if not isinstance(signature, str | tuple):
        raise TypeError(f"a ufunc's signature must be a string or a tuple, not {signature!r}")
    if len(signature) == 1:
        raise TypeError("a signature names every argument; use dtype= to name the output alone")
    if isinstance(signature, tuple):
        if len(signature) != nin + nout:
            raise ValueError(f"the signature must have {nin + nout} entries, not {signature!r}")
        return signature
    inputs, _, outputs = signature.partition("->")
    if (len(inputs), len(outputs)) != (nin, nout):
        raise ValueError(
            f"the signature must have {nin} type codes before '->' and {nout} after, "
            f"not {signature!r}"
        )
    if unknown := set(inputs + outputs) - set(np.typecodes["All"]):
        raise ValueError(f"the signature {signature!r} has unknown type codes {sorted(unknown)}")
    return tuple(inputs + outputs)
