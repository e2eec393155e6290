"""Datasets that are read and written by slices: h5py, netCDF4, Zarr, memory maps and the like."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.columns import StringArray, from_block, is_text
from rankwise._array.creation import asarray, empty
from rankwise._array.dispatch import method
from rankwise._array.dtypes import native
from rankwise._core import Array, Context
from rankwise._interop.incomplete import check_complete, mark_incomplete
from rankwise._interop.layouts import EncodedStrings, Subarrays, as_it_reads
from rankwise._interop.reading import scatter_into
from rankwise._runtime.collective import agreeing, checked_root, on_any_rank, sharing_errors
from rankwise._runtime.replay import OnRankZero
from rankwise._types import DType, NumpyArray, Shape

PIECE_BYTES = 16 << 20


class Sliceable(Protocol):
    @property
    def shape(self) -> Sequence[SupportsIndex]: ...
    def __getitem__(self, key: Any, /) -> object: ...


def _shape_of(function: str, obj: Sliceable) -> Shape:
    if isinstance(obj, Array | StringArray) or getattr(obj, "shape", None) is None:
        raise TypeError(
            f"{function} needs a dataset that has a shape and takes slices, such as h5py's, "
            f"netCDF4's or Zarr's, not {type(obj).__name__}"
        )
    return tuple(map(operator.index, obj.shape))


def _boxes(shape: Shape, piece: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    for corner in itertools.product(*map(range, [0] * len(shape), shape, piece)):
        yield tuple(slice(at, min(at + n, end)) for at, n, end in zip(corner, piece, shape))


def _read(obj: Sliceable, box: tuple[slice, ...]) -> NumpyArray:
    block = np.asanyarray(adapt(obj[box or ...]))
    if np.ma.is_masked(block):
        raise ValueError(
            "from_sliceable: the dataset has masked values, and an Array has no mask; with "
            "netCDF4, call set_auto_mask(False) to read the fill values instead"
        )
    # This is how netCDF4, and h5py after asstr(), give strings of any length.
    if block.dtype == object and all(isinstance(item, str) for item in block.flat):
        block = block.astype(StringArray.dtype)
    extents = tuple(part.stop - part.start for part in box)
    if block.shape != extents and (block.size or math.prod(extents)):
        raise ValueError(f"from_sliceable: a slice of shape {extents} came back as {block.shape}")
    return np.asarray(block).reshape(extents)


def _read_in_pieces(obj: Sliceable, shape: Shape, axis: int, wanted: int) -> Any:
    """For the launcher, where rank 0 alone has the dataset."""
    everything = tuple(slice(0, extent) for extent in shape)
    sample = _read(obj, (slice(0, 1),) * len(shape)) if math.prod(shape) else None
    if sample is None or is_text(sample) or not shape:
        return asarray(_read(obj, everything), split=wanted)
    result = empty(shape, sample.dtype, split=axis)
    piece = _piece_shape(result, obj)
    if isinstance(obj, Subarrays):
        piece[obj.outer :] = shape[obj.outer :]
    for box in _boxes(shape, piece):
        scatter_into(result, box, OnRankZero(_read(obj, box).astype(result.dtype, copy=False)))
    return result if axis == wanted else result.redistribute(wanted)


def from_sliceable(obj: Sliceable, *, split: SupportsIndex = 0, ctx: Context | None = None) -> Any:
    """Reads a dataset that every rank has open, each rank its own block.

    `obj` has a `shape` and takes a tuple of slices, as h5py's, netCDF4's and Zarr's datasets and
    NumPy's memory maps do. A 0-d dataset comes back as a NumPy array.
    """
    ctx = ctx or _core.world
    with sharing_errors(ctx):
        _shape_of("from_sliceable", obj)
        check_complete(obj)
        obj = as_it_reads(obj)
        shape = _shape_of("from_sliceable", obj)
        wanted = np.lib.array_utils.normalize_axis_index(operator.index(split), len(shape) or 1)
        # No part of an element can be read alone.
        axis = 0 if isinstance(obj, Subarrays) and wanted >= obj.outer else wanted
        if _core.controls():
            return _read_in_pieces(obj, shape, axis, wanted)
        box = [slice(0, extent) for extent in shape]
        if shape:
            share, extra = divmod(shape[axis], ctx.size)
            first = share * ctx.rank + min(ctx.rank, extra)
            box[axis] = slice(first, first + share + (ctx.rank < extra))
        if math.prod(shape) and not math.prod(part.stop - part.start for part in box):
            # What a reader gives may differ from `obj.dtype`, as when netCDF4 unpacks integers.
            sample = _read(obj, (slice(0, 1),) * len(shape))
            block = np.empty([part.stop - part.start for part in box], sample.dtype)
        else:
            block = _read(obj, tuple(box))
    _core.agree(ctx, f"from_sliceable of shape {shape}")
    if not shape:
        return block
    if is_text(block):
        return from_block(block, axis, ctx)
    result = _core.from_local(ctx, block, axis, True)
    return result if axis == wanted else result.redistribute(wanted)


def _holds(target: DType, source: DType) -> bool:
    """Whether every value survives, which NumPy's safe cast from int64 to float64 does not do."""
    if source.names and target.names:
        return source.names == target.names and all(
            source[name].shape == target[name].shape
            and _holds(target[name].base, source[name].base)
            for name in source.names
        )
    if source.kind in "iu" and target.kind in "fc":
        return bool(np.iinfo(source).bits <= np.finfo(target).nmant + 1)
    if target.kind in "TO":
        return source.kind in "TU"
    # A finer unit has a shorter range, and text is not a number.
    same_sort = target.kind in "biufc" or (target.kind == source.kind and source.kind in "SU")
    return native(target) == native(source) or (same_sort and np.can_cast(source, target))


def _dtype_of(obj: Any) -> DType:
    """netCDF4 gives `str` for strings of any length, and h5py an object dtype with a note."""
    dtype = StringArray.dtype if obj.dtype is str else np.dtype(obj.dtype)
    if (items := (dtype.metadata or {}).get("vlen", str)) not in (str, bytes):
        raise TypeError(f"store: a dataset of ragged rows of {items} cannot hold an array")
    return dtype


def _check_unpacked(obj: Any) -> None:
    """netCDF4 would scale the values, round them and let them wrap, all in silence."""
    attributes = obj.ncattrs() if hasattr(obj, "set_auto_scale") and obj.scale else ()
    if packing := sorted({"scale_factor", "add_offset", "_Unsigned"}.intersection(attributes)):
        raise TypeError(
            f"store: a variable with {packing[0]} cannot hold every value; pack the array "
            "yourself, and call set_auto_scale(False)"
        )


def _converted(obj: Any, values: NumpyArray) -> NumpyArray:
    """NumPy makes the cast: HDF5's cuts a string at a NUL, and has none from real to complex."""
    dtype = _dtype_of(obj)
    values = values.astype(object if obj.dtype is str else dtype, copy=False)
    if obj.dtype is str and any("\0" in text for text in values.flat):
        raise ValueError("store: a netCDF string cannot hold a NUL character")
    return values


def _growing_axes(obj: Any) -> list[bool]:
    """netCDF's unlimited dimensions grow as they are written, in h5netcdf's legacy API too."""
    if hasattr(obj, "get_dims"):
        return [dim.isunlimited() for dim in obj.get_dims()]
    return [most is None for most in obj._h5ds.maxshape] if hasattr(obj, "ncattrs") else []


def _check_target(x: Array | StringArray, obj: Sliceable) -> None:
    shape, growing = _shape_of("store", obj), _growing_axes(obj)
    fits = len(shape) == x.ndim and all(
        have == need or (grows and have < need)
        for have, need, grows in itertools.zip_longest(shape, x.shape, growing)
    )
    if not fits:
        raise ValueError(f"store: the dataset has shape {shape}, but the array has {x.shape}")
    _check_unpacked(obj)
    dtype = _dtype_of(obj)
    if not _holds(dtype, x.dtype):
        raise TypeError(
            f"store: a dataset of {dtype} cannot hold every value of {x.dtype}; "
            "convert with astype first"
        )


def _piece_shape(x: Array | StringArray, obj: object) -> list[int]:
    """Whole chunks, so that none is compressed twice, and as many of them as fit the bound."""
    chunks: Any = obj.chunking() if hasattr(obj, "chunking") else getattr(obj, "chunks", None)
    chunks = getattr(obj, "shards", None) or chunks
    regular = isinstance(chunks, list | tuple) and all(isinstance(n, int) for n in chunks)
    piece = [max(1, min(pair)) for pair in zip(chunks, x.shape)] if regular else [1] * x.ndim
    for axis in reversed(range(x.ndim)):
        repeats = max(1, PIECE_BYTES // (math.prod(piece) * x.dtype.itemsize))
        piece[axis] = max(1, min(piece[axis] * repeats, x.shape[axis]))
    return piece


@method
def store(self: Any, obj: Any, root: SupportsIndex = 0) -> None:
    """Writes the array into a dataset of the same shape, through `root`, in bounded pieces.

    Only `root` needs the dataset, and the others may pass None. So ranks never race on a Zarr chunk
    or an HDF5 file. A plain NumPy array is filled on every rank that passes one. Until the last
    piece is written, the dataset is marked as incomplete.
    """
    ctx = self.ctx
    private = type(obj) is np.ndarray
    with sharing_errors(ctx):
        root = checked_root("store", root, ctx)
        if root:
            _core.refuse_on_controller("store with another root than 0")
        writes = ctx.rank == root or private
        if writes:
            target = as_it_reads(obj)
            if isinstance(target, EncodedStrings) and self.ndim == obj.ndim:
                target = obj  # the array has the characters themselves
            _check_target(self, target)
        plan = np.array(_piece_shape(self, target)) if ctx.rank == root else None
    _core.agree(ctx, "store")
    piece = np.asarray(plan if _core.controls() else _core.bcast(ctx, plan, root)).tolist()
    to_all = on_any_rank(ctx, private and ctx.rank != root)
    mark_complete = None
    for box in _boxes(self.shape, piece):
        values = self[box].gather(None if to_all else root)
        with agreeing(ctx, "store"):
            if writes:
                values = _converted(target, values)
                mark_complete = mark_complete or mark_incomplete(obj)
                target[box] = values
    with agreeing(ctx, "store"):
        if mark_complete:
            mark_complete()
