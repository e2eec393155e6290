"""Gathers that the user did not ask for by name, and their limit."""

from rankwise import _core
from rankwise._array.order import gather_in_order
from rankwise._core import Array, CollectiveError, Context
from rankwise._types import NumpyArray, Shape

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def count_fallback(ctx: Context, name: str) -> None:
    """Notes that NumPy's function `name` ran on gathered arguments. Local."""
    _core.note_gathered(ctx, name, 1, 0)


def gather_limit(ctx: Context) -> int:
    """The bytes that one call may gather unasked. It is the same on all ranks."""
    return _core.gather_limit(ctx)


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.4g} {_UNITS[power]}"


def check_size(
    ctx: Context, shapes: list[Shape], size: int, caller: str, way_out: str | None = None
) -> None:
    """Counts `size` bytes as gathered for `caller`, or raises if they are over the limit."""
    if size > (limit := gather_limit(ctx)):
        where = "one rank" if _core.controls() else "each rank"
        raise TypeError(
            f"{caller} needs all of shape {' and '.join(map(str, shapes))} on {where}: "
            f"{size_text(size)}, over the RW_GATHER_LIMIT of {size_text(limit)}\n"
            + (way_out or "Pass it a slice or rw.gather(x), or raise the limit.")
        )
    _core.note_gathered(ctx, caller, 0, size)


def check_limit(arrays: list[Array], caller: str, way_out: str | None = None) -> None:
    """Comes once before `caller` gathers `arrays`. Raises on every rank, and sends nothing."""
    size = sum(array.nbytes for array in arrays)
    check_size(arrays[0].ctx, [array.shape for array in arrays], size, caller, way_out)


def gathered(array: Array, caller: str, way_out: str | None = None) -> NumpyArray:
    """A writable copy of the whole array on every rank, in NumPy's memory order. Collective."""
    check_limit([array], caller, way_out)
    try:
        return gather_in_order(array)
    except CollectiveError as error:
        error.add_note(
            f"{caller} gathers a split array, so every rank must make the call. To use the values "
            "on one rank, call whole = rw.gather(x, root=0) on all ranks first."
        )
        raise
