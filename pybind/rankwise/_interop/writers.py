"""NumPy's writers for split arrays, which stream them in bounded pieces."""

import contextlib
import io
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import numpy as np

from rankwise import _core
from rankwise._array.columns import StringArray
from rankwise._array.dispatch import implements, method
from rankwise._array.gathering import gathered
from rankwise._array.order import axes_in_order
from rankwise._core import Array, Context
from rankwise._interop import files
from rankwise._interop.npy import Header
from rankwise._interop.streams import OWN, File, Pieces, Source, from_each_rank, identity, stream
from rankwise._interop.writing import can_rename_to, is_path, with_suffix
from rankwise._runtime.collective import sharing_errors
from rankwise._types import ArrayLike, NumpyArray


def _opened(file: Any) -> contextlib.AbstractContextManager[IO[bytes]]:
    return open(file, "wb") if is_path(file) else contextlib.nullcontext(file)


def _as_npy(array: Array) -> tuple[bytes, Source]:
    fortran_order = axes_in_order(array, "A")[0] != 0
    header = Header(array.shape, fortran_order, array.dtype)
    return header.encode(), Source(array.T if fortran_order else array)


def _write_all(file: IO[bytes], data: bytes) -> None:
    """A file without a buffer may take a part."""
    while data:
        taken = file.write(data)
        data = data[taken:] if isinstance(file, io.RawIOBase) else b""


def _write_npy(file: IO[bytes], header: bytes, pieces: Pieces) -> None:
    _write_all(file, header)
    for _, piece in pieces:
        _write_all(file, piece.tobytes())


def items_as_bytes(array: NumpyArray, sep: str, format: str) -> bytes:
    """What `tofile` writes. NumPy's own does not report a full disk for its last bytes."""
    if sep == "" and not array.dtype.hasobject:
        return array.tobytes()
    with open(os.memfd_create("tofile"), "w+b") as scratch:
        array.tofile(scratch, sep, format)
        scratch.seek(0)
        return scratch.read()


def write_whole(
    ctx: Context, function: Callable[..., object], file: File | None, suffix: str, data: Any
) -> None:
    """For the bytes of a pickle, which cannot be made in pieces. Each file gets them once."""

    def write(target: File, feeds: list[Pieces]) -> None:
        with _opened(target) as opened:
            _write_all(opened, data)

    stream(ctx, function, file, suffix, [], (), write)


@implements(np.save)
def save(
    file: File | None, arr: ArrayLike, allow_pickle: bool = True, fix_imports: bool | None = None
) -> None:
    array = files.joined(arr)
    if isinstance(array, StringArray):
        return write_whole(array.ctx, np.save, file, ".npy", _whole_member(array, allow_pickle))
    with sharing_errors(array.ctx):
        path = with_suffix(file, ".npy") if is_path(file) else None
        key = identity(path) if path and can_rename_to(path) else OWN
    names = from_each_rank(array.ctx, "save", key)
    if is_path(file) and key != OWN and all(name == [key] for name in names):
        # Under the launcher the file is rank 0's, even in a folder that other nodes cannot see.
        with contextlib.suppress(*[FileNotFoundError] * _core.controls()):
            return files.save(file, array)
    header, source = _as_npy(array)

    def write(target: File, feeds: list[Pieces]) -> None:
        with _opened(target) as opened:
            _write_npy(opened, header, feeds[0])

    return stream(array.ctx, np.save, file, ".npy", [source], (), write)


def _whole_member(value: object, allow_pickle: bool) -> NumpyArray | bytes:
    """Every rank converts and pickles it, since it may hide a split array."""
    array = np.asanyarray(value)
    if not array.dtype.hasobject:
        return array
    np.lib.format.write_array(pickled := io.BytesIO(), array, allow_pickle=allow_pickle)
    return pickled.getvalue()


def _archive(
    function: Callable[..., None],
    file: File | None,
    args: Sequence[ArrayLike],
    named: Mapping[str, ArrayLike],
    allow_pickle: bool,
) -> None:
    numbered = {f"arr_{i}": value for i, value in enumerate(args)}
    if twice := [key for key in numbered if key in named]:
        raise ValueError(f"Cannot use un-named variables and keyword {twice[0]}")
    members = {key: files.joined(value) for key, value in {**named, **numbered}.items()}
    split = {key: _as_npy(value) for key, value in members.items() if isinstance(value, Array)}
    whole = {key: _whole_member(members[key], allow_pickle) for key in members if key not in split}
    compression = zipfile.ZIP_STORED if function is np.savez else zipfile.ZIP_DEFLATED

    def write(target: Any, feeds: list[Pieces]) -> None:
        pieces = dict(zip(split, feeds))
        with zipfile.ZipFile(target, "w", compression) as archive:
            for key in members:
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    if key in split:
                        _write_npy(member, split[key][0], pieces[key])
                    elif isinstance(value := whole[key], bytes):
                        member.write(value)
                    else:
                        np.lib.format.write_array(member, value, allow_pickle=allow_pickle)

    sources = [source for _, source in split.values()]
    ctx = next(value.ctx for value in members.values() if isinstance(value, Array | StringArray))
    stream(ctx, function, file, ".npz", sources, [*members, *whole.values()], write)


@implements(np.savez)
def savez(
    file: File | None, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    _archive(np.savez, file, args, kwds, allow_pickle)


@implements(np.savez_compressed)
def savez_compressed(
    file: File | None, *args: ArrayLike, allow_pickle: bool = True, **kwds: ArrayLike
) -> None:
    _archive(np.savez_compressed, file, args, kwds, allow_pickle)


@implements(np.savetxt)
def savetxt(
    fname: File | None,
    X: ArrayLike,
    fmt: str | Sequence[str] = "%.18e",
    delimiter: str = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: str = "# ",
    encoding: str | None = None,
) -> None:
    table = files.joined(X)
    # A format for each column is as long as a row, so only under one for all need a row be cut.
    cuts_rows = table.ndim == 2 and isinstance(fmt, str) and fmt.count("%") == 1
    no_rows = np.empty((0, 1) if cuts_rows else (0, *table.shape[1:]), table.dtype)

    def write(target: Any, feeds: list[Pieces]) -> None:
        def put(rows: NumpyArray, end: str = newline, above: str = "", below: str = "") -> None:
            np.savetxt(target, rows, fmt, delimiter, end, above, below, comments, encoding)

        with contextlib.ExitStack() as stack:
            if is_path(target):
                # NumPy's opener, which compresses by the suffix, takes only a file that exists.
                open(target, "w").close()
                opened = np.lib.npyio.DataSource().open(str(target), "wt", encoding)
                target = stack.enter_context(opened)
            put(no_rows, above=header)
            for box, piece in feeds[0]:
                put(
                    piece, delimiter % () if cuts_rows and box[1].stop < table.shape[1] else newline
                )
            if not table.size:
                put(np.empty(table.shape, table.dtype))
            put(no_rows, below=footer)

    source = Source(table, 0 if cuts_rows else table.ndim - 1)
    options = (fmt, delimiter, newline, header, footer)
    stream(table.ctx, np.savetxt, fname, "", [source], options, write)


@method
def dump(self: Array, file: File | None) -> None:
    """Pickles the whole array."""
    whole = gathered(self, "dump", "Use numpy.save, which takes any size.")
    write_whole(self.ctx, dump, file, "", whole.dumps())


@method
def tofile(self: Array, /, file: File | None, sep: str = "", format: str = "") -> None:
    """Writes the elements in C order, as raw bytes, or as text if there is a separator."""

    def write(target: File, feeds: list[Pieces]) -> None:
        with _opened(target) as opened:
            if isinstance(opened, io.TextIOWrapper):
                opened.flush()
                opened = opened.buffer
            for number, (_, piece) in enumerate(feeds[0]):
                data = items_as_bytes(piece, sep, format)
                _write_all(opened, sep.encode() + data if number else data)

    stream(self.ctx, tofile, file, "", [Source(self)], (sep, format), write)
