"""Block-cyclic layouts on a process grid, as ScaLAPACK and `MPI_Type_create_darray` have them."""

import operator
from collections.abc import Sequence
from typing import Literal, SupportsIndex

import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._core import Array, Context
from rankwise._runtime.collective import sharing_errors
from rankwise._types import ArrayLike, NumpyArray, Shape

Block = SupportsIndex | Literal["block", "cyclic"] | None
Order = Literal["C", "F"]


def _block_size(block: Block, processes: int) -> int:
    if block is None:
        if processes != 1:
            raise ValueError(f"an undistributed axis has one process in the grid, not {processes}")
        return 0
    if isinstance(block, str):
        if block in ("block", "cyclic"):
            return int(block == "cyclic")
    elif (size := operator.index(block)) > 0:
        return size
    raise ValueError(f"a block is a size from 1, 'block', 'cyclic' or None, not {block!r}")


def _layout(
    ndim: int,
    grid: Sequence[SupportsIndex],
    blocks: Sequence[Block],
    origin: Sequence[SupportsIndex] | None,
    grid_order: Order,
    order: Order,
) -> tuple[Shape, Shape, Shape, bool, bool]:
    origin = (0,) * ndim if origin is None else origin
    for name, entries in (("grid", grid), ("blocks", blocks), ("origin", origin)):
        if isinstance(entries, str) or not np.iterable(entries) or len(entries) != ndim:
            raise ValueError(f"{name} needs one entry for each of {ndim} axes, not {entries!r}")
    for name in (grid_order, order):
        if name not in ("C", "F"):
            raise ValueError(f"an order is 'C' or 'F', not {name!r}")
    processes = tuple(map(operator.index, grid))
    sizes = tuple(map(_block_size, blocks, processes))
    return processes, sizes, tuple(map(operator.index, origin)), grid_order == "F", order == "F"


def to_blockcyclic(
    x: Array,
    grid: Sequence[SupportsIndex],
    blocks: Sequence[Block],
    *,
    origin: Sequence[SupportsIndex] | None = None,
    grid_order: Order = "C",
    order: Order = "F",
) -> NumpyArray:
    """This rank's part of `x` in a block-cyclic layout, as a NumPy array in `order`.

    Along each axis, blocks of `blocks[axis]` indices are dealt in turn to `grid[axis]` processes,
    from the process `origin[axis]` on. A block may also be "block", "cyclic", or None for an
    undistributed axis. Ranks fill the grid in `grid_order`; any left over get an empty part.
    """
    if not isinstance(x, Array):
        raise TypeError(f"to_blockcyclic: x must be a rankwise.Array, not {type(x).__name__}")
    with sharing_errors(x.ctx):
        layout = _layout(x.ndim, grid, blocks, origin, grid_order, order)
    return _core.to_blockcyclic(x, layout)


def from_blockcyclic(
    part: ArrayLike,
    shape: Sequence[SupportsIndex],
    grid: Sequence[SupportsIndex],
    blocks: Sequence[Block],
    *,
    origin: Sequence[SupportsIndex] | None = None,
    grid_order: Order = "C",
    split: SupportsIndex = 0,
    ctx: Context | None = None,
) -> Array:
    """Joins the ranks' parts of a block-cyclic array of `shape`: `to_blockcyclic` undone."""
    with sharing_errors(ctx):
        array = np.asanyarray(adapt(part))
        extents = tuple(map(operator.index, shape))
        if array.ndim != len(extents):
            raise ValueError(
                f"from_blockcyclic: the part has shape {array.shape}, but must have as many axes "
                f"as the whole, {extents}"
            )
        layout = _layout(array.ndim, grid, blocks, origin, grid_order, "C")
    return _core.from_blockcyclic(ctx, array, extents, layout, split)
