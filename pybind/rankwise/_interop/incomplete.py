"""The mark on a dataset while `store` writes it, which stays if that fails or is killed.

It reaches the file before the first new value, and leaves after the last.
"""

import mmap
import os
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np

ATTRIBUTE = "rankwise_incomplete"
_NOTE = "a store into this dataset has not finished: it holds both old and new values"

# A .npy file has no attributes. It gets a minor version that every reader refuses.
_MAGIC, _MINOR_AT, _NO_VERSION = b"\x93NUMPY", 7, 255


def _npy_mapping(obj: object) -> mmap.mmap | None:
    """The mapping behind a memory map, if it starts with the header of a .npy file."""
    if not isinstance(obj, np.memmap) or not 0 < (obj.offset or 0) < mmap.ALLOCATIONGRANULARITY:
        return None
    base: object = obj
    while isinstance(base, np.ndarray):
        base = base.base
    return base if isinstance(base, mmap.mmap) and base[: len(_MAGIC)] == _MAGIC else None


def _attributes(obj: object) -> MutableMapping[str, object] | None:
    """h5py's `asstr()` keeps its dataset in `_dset`."""
    found = getattr(getattr(obj, "_dset", obj), "attrs", None)
    return found if isinstance(found, MutableMapping) else None


def check_complete(obj: object) -> None:
    """Refuses a dataset that has the mark."""
    names = obj.ncattrs() if hasattr(obj, "ncattrs") else _attributes(obj) or ()
    mapping = _npy_mapping(obj)
    if ATTRIBUTE in names or (mapping and mapping[_MINOR_AT] == _NO_VERSION):
        raise ValueError(
            f"from_sliceable: {_NOTE}; store it again, or delete its attribute {ATTRIBUTE!r} to "
            "read it as it is"
        )


def _mark_map(obj: np.memmap[Any, Any]) -> Callable[[], None]:
    mapping = _npy_mapping(obj) if obj.flags.writeable else None
    if not mapping:
        return obj.flush
    # A store into a part does not make up for an earlier one that failed.
    minor = 0 if obj.offset + obj.nbytes == len(mapping) else mapping[_MINOR_AT]

    def set_minor(value: int) -> None:
        obj.flush()
        mapping[_MINOR_AT] = value
        obj.flush()

    set_minor(_NO_VERSION)
    if obj.mode != "c" and obj.filename and os.path.exists(obj.filename):
        with open(obj.filename, "rb") as file:
            if file.read(_MINOR_AT + 1) != mapping[: _MINOR_AT + 1]:
                raise ValueError(
                    f"store: '{obj.filename}' was replaced after it was mapped; if every rank "
                    "saves it, call rw.bcast(0) before mapping it"
                )
    return lambda: set_minor(minor)


def _mark(
    put: Callable[[str, str], None], remove: Callable[[str], None], flush: Callable[[], None]
) -> Callable[[], None]:
    def unmark() -> None:
        flush()
        remove(ATTRIBUTE)
        flush()

    put(ATTRIBUTE, _NOTE)
    flush()
    return unmark


def mark_incomplete(obj: Any) -> Callable[[], None]:
    """Marks a dataset, if its format has a place for that, and gives what removes the mark."""
    if isinstance(obj, np.memmap):
        return _mark_map(obj)
    if hasattr(obj, "ncattrs"):
        return _mark(obj.setncattr, obj.delncattr, obj.group().sync)
    attributes, file = _attributes(obj), getattr(obj, "file", None)
    # HDF5 takes no new attribute in SWMR mode, and under MPI-IO only from all ranks at once.
    fixed = getattr(file, "swmr_mode", False) or getattr(file, "driver", None) == "mpio"
    if attributes is None or fixed:
        return lambda: None
    return _mark(
        attributes.__setitem__, attributes.__delitem__, getattr(file, "flush", lambda: None)
    )
