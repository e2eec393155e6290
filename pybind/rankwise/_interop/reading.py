"""Splitting the data of a .npy file that is open, through rank 0 and in bounded pieces."""

import math
import zlib
from typing import IO

import numpy as np

from rankwise import _core
from rankwise._array.creation import empty
from rankwise._core import Array, Context
from rankwise._interop.npy import Header, boxes
from rankwise._interop.streams import OWN, from_each_rank, identity, is_plain
from rankwise._runtime.collective import agreeing, is_alone, sharing_errors
from rankwise._runtime.replay import OnRankZero, replayed
from rankwise._types import NumpyArray


def truncated(name: object, header: Header, present: int) -> ValueError:
    return ValueError(
        f"load: cannot read {name!r}: it is truncated: shape {header.shape} of {header.dtype} "
        f"takes {header.nbytes} bytes, but {present} are there"
    )


def _read_up_to(file: IO[bytes], size: int) -> bytes:
    data = file.read(size)
    while len(data) < size and (more := file.read(size - len(data))):
        data += more
    return data


@replayed
def scatter_into(array: Array, box: tuple[slice, ...], piece: OnRankZero[NumpyArray]) -> None:
    """Sets the bytes of `array[box]`. The blocks must be in rank order."""
    ctx, axis, edges = array.ctx, array.split, np.cumsum([0, *array.counts])
    cuts = edges.clip(box[axis].start, box[axis].stop)
    part = _core.scatter(ctx, piece.value, 0, axis, np.diff(cuts)).local
    if part.size:
        own = slice(*(cuts[ctx.rank : ctx.rank + 2] - edges[ctx.rank]))
        array.local.view(part.dtype)[(*box[:axis], own, *box[axis + 1 :])] = part


def scatter_data(
    ctx: Context, file: IO[bytes], header: Header, split: int, *, all_read: bool = False
) -> Array:
    """Rank 0 reads on from the header. With `all_read` the others do too, and must agree."""
    axis = np.lib.array_utils.normalize_axis_index(split, len(header.shape))
    shape = header.shape
    if header.fortran_order:
        shape, axis = shape[::-1], len(shape) - 1 - axis
    result = empty(shape, header.dtype, split=axis, ctx=ctx)
    # As raw bytes, so that the padding of a record arrives too.
    raw = np.dtype((np.void, header.dtype.itemsize))
    checksum = present = 0
    for box in boxes(shape, raw.itemsize):
        piece = None
        with agreeing(ctx, "load"):
            if all_read or ctx.rank == 0:
                extents = [part.stop - part.start for part in box]
                data = _read_up_to(file, size := math.prod(extents) * raw.itemsize)
                present += len(data)
                if len(data) < size:
                    raise truncated(getattr(file, "name", file), header, present)
                checksum = zlib.crc32(data, checksum) if all_read else 0
                values = np.frombuffer(data, np.uint8)
                piece = (values != 0 if header.dtype == bool else values).view(raw).reshape(extents)
        scatter_into(result, box, OnRankZero(None if ctx.rank else piece))
    _core.agree(ctx, f"load of data with checksum {checksum:08x}")
    return result.T if header.fortran_order else result


def read_data(ctx: Context, file: IO[bytes], header: Header, split: int) -> Array:
    """Every rank's file stands after its header, and is left after the data."""
    with sharing_errors(ctx):
        place = [identity(file), file.tell()] if is_plain(file) and file.seekable() else [OWN, 0]
    places = from_each_rank(ctx, f"load of shape {header.shape}", *place)
    is_shared = is_alone(ctx) or (place[0] != OWN and all(other == place for other in places))
    result = scatter_data(ctx, file, header, split, all_read=not is_shared)
    if is_shared and ctx.rank:
        file.seek(header.nbytes, 1)
    return result
