"""The dtypes that the library carries as bytes, and the names by which it knows them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankwise._runtime.errors import Unsupported
from rankwise._types import DType

# A record's field: its name, title, dtype, subarray shape and offset.
Member = tuple[str, str | None, DType, tuple[int, ...], int]


def is_opaque(dtype: DType) -> bool:
    """Whether NumPy, and not the library, computes on this dtype."""
    return dtype.char not in "?bBhHiIlLqQefdFD"


def native(dtype: DTypeLike | None) -> DType:
    """In the byte order in which the library computes."""
    result: DType = np.dtype(dtype)
    # `isnative` does not look inside a record's subarrays.
    return result if result.isnative and not result.names else result.newbyteorder("=")


def members(dtype: DType) -> tuple[Member, ...] | None:
    """The fields of a record; None for any other dtype."""
    if dtype.names is None or dtype.fields is None:
        return None
    found = []
    for name in dtype.names:
        field, offset, *titles = dtype.fields[name]
        title = titles[0] if titles else None
        if not isinstance(title, str | None):
            raise TypeError(f"rankwise cannot hold dtype {dtype}: a title must be a string")
        found.append((name, title, field.base, field.shape, offset))
    return tuple(found)


def describe(dtype: DType) -> tuple[str, int, int, tuple[Member, ...] | None]:
    """The name, size, alignment and fields for the library. They equal those of `rw_load`."""
    if dtype.kind == "T":
        raise Unsupported(
            f"a rankwise.Array cannot hold dtype {dtype}; rankwise.asarray makes a column of "
            "such strings, on which rankwise.strings works"
        )
    if dtype.hasobject or dtype.kind not in "iufcmMSUV":
        raise Unsupported(
            f"rankwise cannot hold dtype {dtype}: its elements refer to one process's memory; "
            "convert to numbers, dates or strings first"
        )
    if dtype.itemsize == 0 or dtype.subdtype:
        raise Unsupported(
            f"rankwise cannot hold dtype {dtype}: give one with a length and no shape"
        )
    return dtype.str, dtype.itemsize, dtype.alignment, members(dtype)


def _as_c_struct(dtype: DType) -> DType:
    """With the layout and the flag that `align=True` gives."""
    if (fields := members(dtype)) is None:
        return dtype
    keys = [name if title is None else (title, name) for name, title, *_ in fields]
    described = [(key, _as_c_struct(field[2]), field[3]) for key, field in zip(keys, fields)]
    return np.dtype(described, align=True)


def rebuild(name: str, itemsize: int, fields: list[Member]) -> DType:
    """NumPy's dtype for one of the library's that is not a number."""
    if not name.startswith(("[", "{")):
        return np.dtype(name)
    description: Any = {
        "names": [field[0] for field in fields],
        "titles": [field[1] for field in fields],
        "formats": [(base, shape) if shape else base for _, _, base, shape, _ in fields],
        "offsets": [field[4] for field in fields],
        "itemsize": itemsize,
    }
    result: DType = np.dtype(description)
    # The library knows only the layout. Without the flag, a join would take the padding out.
    is_padded = sum(result[name].itemsize for name in description["names"]) < itemsize
    return aligned if is_padded and (aligned := _as_c_struct(result)) == result else result


def read_signature(signature: object, nin: int, nout: int) -> tuple[DTypeLike | None, ...]:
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
