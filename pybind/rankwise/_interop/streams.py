"""Which rank writes a split array to a name or an open file, and how its pieces get there.

Each distinct file is written once, by the first rank that has it. A file that is a rank's own,
such as a BytesIO, is written by that rank.
"""

import collections
import contextlib
import fcntl
import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from rankwise import _core
from rankwise._array.arguments import compare_arguments
from rankwise._array.columns import StringArray
from rankwise._core import Array, Context
from rankwise._interop.npy import boxes
from rankwise._interop.writing import Path, is_path, replacing, with_suffix
from rankwise._runtime.collective import agreeing, is_alone, sharing_errors
from rankwise._types import NumpyArray

File = Path | IO[Any]
Pieces = Iterator[tuple[tuple[slice, ...], NumpyArray]]

OWN = 0  # the identity of a file that no other rank can have
_NO_FILE = -1


class Source(NamedTuple):
    """An array to send in C order, of whose last `whole_axes` each piece has all."""

    array: Array | StringArray
    whole_axes: int = 0


def _descriptor(file: Any) -> int | None:
    try:
        return int(file.fileno())
    except (AttributeError, io.UnsupportedOperation):
        return None


def _name_of(file: File) -> str | None:
    if is_path(file):
        return os.fsdecode(file)
    return None if (descriptor := _descriptor(file)) is None else f"/proc/self/fd/{descriptor}"


def identity(file: File) -> int:
    """A number that is equal on the ranks that have the same file, or OWN."""
    if (name := _name_of(file)) is None:
        return OWN
    place = os.path.realpath(name)
    with contextlib.suppress(OSError):
        status = os.stat(name)
        if not stat.S_ISREG(status.st_mode):
            # The launcher gives each rank a pipe of its own, and joins them.
            if any(os.path.samestat(status, os.fstat(console)) for console in (1, 2)):
                place = "console"
        elif not status.st_nlink:
            return OWN
    if place.startswith("/proc/"):
        return OWN
    return int.from_bytes(hashlib.sha256(os.fsencode(place)).digest()[:7], "little") + 1


def is_plain(file: object) -> bool:
    """Whether it is an open file with no state of its own, such as a compressor's, below it."""
    layer = file.buffer if isinstance(file, io.TextIOWrapper) else file
    if isinstance(layer, io.BufferedReader | io.BufferedWriter | io.BufferedRandom):
        return isinstance(layer.raw, io.FileIO)
    return isinstance(layer, io.FileIO)


def from_each_rank(ctx: Context, caller: str, *numbers: int) -> list[list[int]]:
    """Every rank's numbers."""
    if is_alone(ctx):
        return [list(numbers)]
    _core.agree(ctx, caller)
    table = _core.from_local(ctx, np.array([numbers], np.int64), 0, True)
    rows: list[list[int]] = table.gather().tolist()
    return rows


def _is_regular(file: Any) -> bool:
    descriptor = _descriptor(file)
    return descriptor is not None and stat.S_ISREG(os.fstat(descriptor).st_mode)


class _Plan:
    """Who writes. Making it is collective, and flushes what the ranks have written so far."""

    def __init__(self, ctx: Context, caller: str, file: Any) -> None:
        with sharing_errors(ctx):
            is_open = hasattr(file, "write")
            if not (is_open or is_path(file) or (file is None and ctx.rank)):
                raise TypeError(f"{caller} needs a path or an open file, not {type(file).__name__}")
            own = _NO_FILE if file is None else identity(file)
            if is_open and own != OWN and is_plain(file):
                file.flush()
            regular = is_open and own != OWN and _is_regular(file)
            # Closing a compressor writes to the file, so each rank's must have seen all the data.
            wrapped = regular and not is_plain(file)
            appends = wrapped and bool(fcntl.fcntl(file.fileno(), fcntl.F_GETFL) & os.O_APPEND)
        table = from_each_rank(ctx, caller, own, wrapped, appends, regular and not wrapped)
        holders = collections.defaultdict(list)
        for rank, (key, *_) in enumerate(table):
            holders[key].append(rank)
        self.writers: list[int] = holders.pop(OWN, [])
        holders.pop(_NO_FILE, None)
        self.leader = holders[own][0] if own in holders else ctx.rank
        self.repeats = self.shares_position = False
        for ranks in holders.values():
            _, wraps, appending, has_position = map(any, zip(*(table[rank] for rank in ranks)))
            if len(ranks) > 1 and appending:
                raise ValueError(
                    f"{caller}: {len(ranks)} ranks would append their own compressed streams to "
                    "one file; open it on rank 0 alone, and pass None on the others"
                )
            self.writers += ranks if wraps else ranks[:1]
            self.repeats |= len(ranks) > 1 and wraps
            self.shares_position |= len(ranks) > 1 and has_position


def _follow(ctx: Context, caller: str, file: Any, leader: int) -> None:
    """Moves the ranks that did not write to where the one that did has stopped."""
    with sharing_errors(ctx):
        seeks = is_plain(file) and _is_regular(file)
        if seeks and ctx.rank == leader:
            os.fsync(file.fileno())
        position = os.lseek(file.fileno(), 0, os.SEEK_CUR) if seeks else -1
    (end,) = from_each_rank(ctx, caller, position)[leader]
    with agreeing(ctx, caller):
        if seeks and ctx.rank != leader:
            # Opening it anew has an NFS client ask for the size.
            name = os.path.realpath(f"/proc/self/fd/{file.fileno()}")
            with open(os.open(name, os.O_WRONLY), "wb") as again:
                size = os.fstat(again.fileno()).st_size
            if size < end:
                raise OSError(f"{caller}: {name!r} is not one file on all ranks that opened it")
            file.seek(size if end < 0 else end)


def stream(
    ctx: Context,
    function: Callable[..., object],
    file: File | None,
    suffix: str,
    sources: Sequence[Source],
    others: Sequence[object],
    write: Callable[[Any, list[Pieces]], None],
) -> None:
    """Calls `write` on the ranks that write, with a name or the open file. Collective.

    It must use up the pieces of each source in turn. `others` is what else decides the bytes.
    """
    caller = function.__name__
    if is_path(file):
        file = with_suffix(file, suffix)
    plan = _Plan(ctx, caller, file)
    if plan.repeats:
        compare_arguments(ctx, function, tuple(others), {})
        _core.agree(ctx, caller)
    root = plan.writers[0] if len(plan.writers) == 1 else None
    all_have_raised = False

    def pieces(array: Array | StringArray, whole_axes: int) -> Pieces:
        nonlocal all_have_raised
        for box in boxes(array.shape, array.dtype.itemsize, whole_axes):
            all_have_raised = True  # if either of these does
            _core.agree(ctx, caller)
            piece: Any = array[box].gather(root)
            all_have_raised = False
            yield box, piece

    feeds = [pieces(*source) for source in sources]
    try:
        if ctx.rank not in plan.writers:
            for feed in feeds:
                collections.deque(feed, maxlen=0)
        elif is_path(file):
            with replacing(file, alone=True) as staged:
                write(staged, feeds)
        else:
            write(file, feeds)
            if is_plain(file):
                file.flush()  # type: ignore[union-attr]
    except Exception as error:
        if not all_have_raised:
            _core.agree(ctx, "", error)
        raise
    _core.agree(ctx, f"the end of {caller}")
    if plan.shares_position:
        _follow(ctx, caller, file, plan.leader)
