"""The mark on a dataset while `store` writes it, which stays if that fails or is killed.

It reaches the disk before the first new value, and leaves after the last. Where the format has no
place for it, it is a file beside the dataset's.
"""

import glob
import hashlib
import mmap
import os
from collections.abc import Callable, MutableMapping
from typing import Any

import numpy as np

ATTRIBUTE = "rankwise_incomplete"
_NOTE = "a store into this dataset has not finished: it holds both old and new values"
_SUFFIX = ".rankwise-incomplete"

# A .npy file has no attributes. It gets a minor version that every reader refuses.
_MAGIC, _MINOR_AT, _NO_VERSION = b"\x93NUMPY", 7, 255


def _mapping(obj: object) -> mmap.mmap | None:
    while isinstance(obj, np.ndarray):
        obj = obj.base
    return obj if isinstance(obj, mmap.mmap) else None


def _is_all_of_its_map(obj: np.memmap[Any, Any]) -> bool:
    return obj.offset % mmap.ALLOCATIONGRANULARITY + obj.nbytes == len(_mapping(obj) or b"")


def _npy_mapping(obj: object) -> mmap.mmap | None:
    """The mapping behind a memory map, if it starts with the header of a .npy file."""
    if not isinstance(obj, np.memmap) or not 0 < (obj.offset or 0) < mmap.ALLOCATIONGRANULARITY:
        return None
    mapping = _mapping(obj)
    return mapping if mapping and mapping[: len(_MAGIC)] == _MAGIC else None


def _attributes(obj: object) -> MutableMapping[str, object] | None:
    """h5py's `asstr()` keeps its dataset in `_dset`."""
    found = getattr(getattr(obj, "_dset", obj), "attrs", None)
    return found if isinstance(found, MutableMapping) else None


def _hdf5_dataset(obj: object) -> Any:
    """h5py's, also from behind its `asstr()` or a variable of h5netcdf's, or else None."""
    dataset = getattr(obj, "_h5ds", getattr(obj, "_dset", obj))
    return dataset if hasattr(getattr(dataset, "file", None), "swmr_mode") else None


def _sidecar(obj: object) -> str | None:
    """The name of the file that marks a map, by its offset, or an HDF5 dataset, by its name."""
    if isinstance(obj, np.memmap):
        return f"{os.path.realpath(obj.filename)}.{obj.offset}{_SUFFIX}" if obj.filename else None
    if (dataset := _hdf5_dataset(obj)) is None or not dataset.name:
        return None
    label = hashlib.sha256(os.fsencode(dataset.name)).hexdigest()[:8]
    return f"{os.path.realpath(dataset.file.filename)}.{label}{_SUFFIX}"


def _sidecars_found(obj: object) -> list[str]:
    """Maps at different offsets may overlap, so the mark of one counts for all."""
    if not (name := _sidecar(obj)):
        return []
    if isinstance(obj, np.memmap):
        return glob.glob(f"{glob.escape(name.rsplit('.', 2)[0])}.[0-9]*{_SUFFIX}")
    return [name] if os.path.exists(name) else []


def check_complete(obj: object) -> None:
    """Refuses a dataset that has the mark."""
    names = obj.ncattrs() if hasattr(obj, "ncattrs") else _attributes(obj) or ()
    mapping = _npy_mapping(obj)
    if ATTRIBUTE in names:
        way_out = f", or delete its attribute {ATTRIBUTE!r} to read it as it is"
    elif found := _sidecars_found(obj):
        way_out = f", or delete {found[0]!r} to read it as it is"
    elif mapping and mapping[_MINOR_AT] == _NO_VERSION:
        way_out = ""
    else:
        return
    raise ValueError(f"from_sliceable: {_NOTE}; store it again{way_out}")


def _put_sidecar(name: str) -> None:
    with open(name, "w") as file:
        print(_NOTE, file=file)
    folder = os.open(os.path.dirname(name), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _replaced(filename: object) -> ValueError:
    return ValueError(
        f"store: '{filename}' was replaced after it was mapped; if every rank saves it, call "
        "rw.bcast(0) before mapping it"
    )


def _maps_deleted_file(obj: np.memmap[Any, Any]) -> bool:
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            start, end = (int(edge, 16) for edge in line.split()[0].split(b"-"))
            if start <= obj.ctypes.data < end:
                return line.endswith(b" (deleted)\n")
    return False


def _mark_headless_map(obj: np.memmap[Any, Any], name: str, sidecar: str) -> Callable[[], None]:
    """Raw data, or that of a .npy file whose header is too long to be in the mapping."""
    if _maps_deleted_file(obj):
        raise _replaced(name)
    with open(name, "rb") as file:
        start = file.read(_MINOR_AT + 5)
    text_at = _MINOR_AT + (3 if start[len(_MAGIC) :].startswith(b"\1") else 5)
    header_bytes = text_at + int.from_bytes(start[_MINOR_AT + 1 : text_at], "little")
    is_npy = start.startswith(_MAGIC) and header_bytes == obj.offset

    def set_minor(value: int) -> None:
        if is_npy:
            with open(name, "r+b", buffering=0) as file:
                os.pwrite(file.fileno(), bytes([value]), _MINOR_AT)
                os.fsync(file.fileno())

    def unmark() -> None:
        obj.flush()
        set_minor(0)
        os.remove(sidecar)

    # A store into a part does not make up for an earlier one that failed.
    if os.path.exists(sidecar) and not _is_all_of_its_map(obj):
        return obj.flush
    _put_sidecar(sidecar)
    set_minor(_NO_VERSION)
    return unmark


def _mark_map(obj: np.memmap[Any, Any]) -> Callable[[], None]:
    if not obj.flags.writeable:
        return obj.flush
    if not (mapping := _npy_mapping(obj)):
        name, sidecar = str(obj.filename), _sidecar(obj)
        has_file = sidecar and obj.mode != "c" and os.path.isfile(name)
        return _mark_headless_map(obj, name, str(sidecar)) if has_file else obj.flush
    # A store into a part does not make up for an earlier one that failed.
    minor = 0 if _is_all_of_its_map(obj) else mapping[_MINOR_AT]

    def set_minor(value: int) -> None:
        obj.flush()
        mapping[_MINOR_AT] = value
        obj.flush()

    set_minor(_NO_VERSION)
    if obj.mode != "c" and obj.filename and os.path.exists(obj.filename):
        with open(obj.filename, "rb") as file:
            if file.read(_MINOR_AT + 1) != mapping[: _MINOR_AT + 1]:
                raise _replaced(obj.filename)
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


def _mark_hdf5(obj: Any, file: Any) -> Callable[[], None]:
    sidecar = _sidecar(obj)
    # Under MPI-IO a flush needs all ranks, and a rank's own write is made when it returns.
    flush = file.flush if file.driver != "mpio" else lambda: None
    # HDF5 takes no new attribute in SWMR mode, and under MPI-IO only from all ranks at once.
    if file.swmr_mode or file.driver == "mpio":
        remove_mark = flush
        if sidecar and file.mode != "r":
            _put_sidecar(sidecar)
    else:
        remove_mark = _mark(obj.attrs.__setitem__, obj.attrs.__delitem__, flush)

    def unmark() -> None:
        remove_mark()
        for name in _sidecars_found(obj):
            os.remove(name)

    return unmark


def mark_incomplete(obj: Any) -> Callable[[], None]:
    """Marks a dataset, if it is in a file, and gives what removes the mark."""
    if isinstance(obj, np.memmap):
        return _mark_map(obj)
    if (dataset := _hdf5_dataset(obj)) is not None:
        return _mark_hdf5(dataset, dataset.file)
    if hasattr(obj, "ncattrs"):
        return _mark(obj.setncattr, obj.delncattr, obj.group().sync)
    if (attributes := _attributes(obj)) is None:
        return lambda: None
    return _mark(attributes.__setitem__, attributes.__delitem__, lambda: None)
