"""NumPy's file functions. Whoever calls writes data that is not split, by rename."""

import codecs
import contextlib
import functools
import inspect
import io
import locale
import operator
import os
import warnings
from collections.abc import Callable
from typing import IO, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.columns import StringArray
from rankwise._array.creation import long_axis
from rankwise._functions.common import holds_split
from rankwise._interop import files, writers
from rankwise._interop.npy import Header, read_header
from rankwise._interop.reading import read_data, scatter_data
from rankwise._interop.streams import from_each_rank, identity, is_plain
from rankwise._interop.versions import before_reading
from rankwise._interop.writing import Path, checked_writes, is_path, replacing
from rankwise.numpy._maps import check_mode
from rankwise.numpy._small import SmallArray, is_large, plain, wrap_result


def _by_rename(function: Callable[..., None], key: str, suffix: str = "") -> Callable[..., None]:
    """`key` is the name of the function's first parameter, the file."""

    @functools.wraps(function)
    def write(*args: object, **keywords: object) -> None:
        if not args and key in keywords:
            args = (keywords.pop(key),)
        if not args or not is_path(args[0]):
            return function(*args, **keywords)
        with replacing(args[0], suffix) as staged:
            return function(staged, *args[1:], **keywords)

    return write


def _writer(
    whole: Callable[..., None], split: Callable[..., None], key: str, suffix: str = ""
) -> Callable[..., None]:
    """NumPy does not look for split arrays inside a list."""
    by_rename = _by_rename(whole, key, suffix)

    @functools.wraps(whole)
    def write(*args: object, **keywords: object) -> None:
        values = (*args, *keywords.values())
        is_split = holds_split(values) or StringArray in map(type, values)
        (split if is_split else by_rename)(*args, **keywords)

    return write


@functools.wraps(np.save)
def _save_whole(file: Any, *args: Any, **keywords: Any) -> None:
    with checked_writes(file) if isinstance(file, str) else contextlib.nullcontext(file) as opened:
        np.save(opened, *args, **keywords)


save = _writer(_save_whole, writers.save, "file", ".npy")
savetxt = _writer(np.savetxt, writers.savetxt, "fname")
savez = _writer(np.savez, writers.savez, "file", ".npz")
savez_compressed = _writer(np.savez_compressed, writers.savez_compressed, "file", ".npz")


def _text_options(function: Callable[..., Any], args: Any, keywords: Any) -> dict[str, Any]:
    """Spreadsheets start UTF-8 with a byte-order mark, which NumPy puts in the first value."""
    options = inspect.signature(function).bind(*args, **keywords).arguments
    if is_path(options["fname"]):
        before_reading(options["fname"])
        encoding = options.get("encoding") or locale.getpreferredencoding(False)
        if encoding != "bytes" and codecs.lookup(encoding).name == "utf-8":
            options["encoding"] = "utf-8-sig"
    return options


@functools.wraps(np.loadtxt)
def loadtxt(*args: object, **keywords: object) -> Any:
    return wrap_result(np.loadtxt(**_text_options(np.loadtxt, args, keywords)))


@functools.wraps(np.genfromtxt)
def genfromtxt(*args: object, **keywords: object) -> Any:
    options = _text_options(np.genfromtxt, args, keywords)
    can_read_twice = is_path(options["fname"]) and os.path.isfile(options["fname"])
    if not can_read_twice or options.keys() & {"loose", "converters", "filling_values"}:
        return wrap_result(np.genfromtxt(**options))
    try:
        return wrap_result(np.genfromtxt(**options, loose=False))
    except ValueError as error:
        cause = str(error)
    table = np.genfromtxt(**options)
    warnings.warn(
        f"genfromtxt: {cause}, so such fields are filled in as missing. Check delimiter= and "
        "skip_header=, or pass loose=True if that is meant",
        stacklevel=2,
    )
    return wrap_result(table)


def _raw_if_large(file: Any, dtype: DTypeLike, count: int, offset: int) -> _core.Array | None:
    """None for all that is left to NumPy, with an open file where it was."""
    with contextlib.ExitStack() as stack:
        if is_path(file) and os.path.isfile(file):
            file = stack.enter_context(open(file, "rb"))
        if not is_plain(file) or isinstance(file, io.TextIOBase) or not file.seekable():
            return None
        start, dtype = file.tell(), np.dtype(dtype)
        present = (file.seek(0, os.SEEK_END) - start - offset) // max(1, dtype.itemsize)
        header = Header((present if count < 0 else min(count, present),), False, dtype)
        is_split = offset >= 0 and header.fits_array and is_large(header.shape, dtype)
        file.seek(start + offset if is_split else start)
        return read_data(_core.world, file, header, 0) if is_split else None


@functools.wraps(np.fromfile)
def fromfile(
    file: Any,
    dtype: DTypeLike = float,
    count: SupportsIndex = -1,
    sep: str = "",
    offset: SupportsIndex = 0,
    **keywords: Any,
) -> Any:
    if is_path(file):
        before_reading(file)
    if not sep and not keywords:
        array = _raw_if_large(file, dtype, operator.index(count), operator.index(offset))
        if array is not None:
            return array
    return wrap_result(np.fromfile(file, dtype, count, sep, offset, **keywords))


@functools.wraps(np.ndarray.dump)
def _dump(self: SmallArray, file: Any) -> None:
    _by_rename(plain(self).dump, "file")(file)


@functools.wraps(np.ndarray.tofile)
def _tofile(self: SmallArray, file: Any, sep: str = "", format: str = "") -> None:
    if not is_path(file):
        return np.ndarray.tofile(plain(self), file, sep, format)
    with replacing(file) as staged, open(staged, "wb") as opened:
        opened.write(writers.items_as_bytes(plain(self), sep, format))
    return None


for _name, _method in (("dump", _dump), ("tofile", _tofile)):
    setattr(SmallArray, _name, _method)


def _header_if_large(file: IO[bytes], max_header_size: int) -> Header | None:
    """Reads the header of an array that is to be split. Anything else is left for NumPy."""
    header, consumed = read_header(file, max_header_size)
    if header and header.fits_array and is_large(header.shape, header.dtype):
        return header
    if consumed:
        file.seek(-consumed, os.SEEK_CUR)
    return None


class NpzFile(np.lib.npyio.NpzFile):
    """An archive whose large members are split. Reading one of those is collective."""

    max_header_size: int

    def __getitem__(self, key: str) -> Any:
        archive: Any = self.zip
        if key not in self or archive is None:
            return super().__getitem__(key)
        entry = archive.NameToInfo.get(key) or archive.getinfo(f"{key}.npy")
        if entry.file_size >= _core.split_from():
            with archive.open(entry) as member:
                limit = _header_limit(self.allow_pickle, self.max_header_size)
                if header := _header_if_large(member, limit):
                    _core.agree(None, f"load of a member with checksum {entry.CRC:08x}")
                    return scatter_data(_core.world, member, header, long_axis(header.shape))
        return wrap_result(super().__getitem__(key))


def _header_limit(allow_pickle: bool, max_header_size: int) -> int:
    return 2**32 if allow_pickle else max_header_size


def _load_if_large(file: Path | IO[bytes], max_header_size: int) -> _core.Array | None:
    with contextlib.ExitStack() as stack:
        if not is_path(file):
            opened: Any = file
        elif os.path.isfile(file) and os.path.getsize(file) >= _core.split_from():
            opened = stack.enter_context(open(file, "rb"))
        else:
            return None
        if not hasattr(opened, "read") or not (header := _header_if_large(opened, max_header_size)):
            return None
        ctx, split = _core.world, long_axis(header.shape)
        if is_path(file):
            key = identity(file)
            if all(other == [key] for other in from_each_rank(ctx, "load", key)):
                return files.load(file, split=split)
        return read_data(ctx, opened, header, split)


def load(
    file: str | os.PathLike[str] | IO[bytes],
    mmap_mode: Literal["r", "r+", "w+", "c"] | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: Literal["ASCII", "latin1", "bytes"] = "ASCII",
    *,
    max_header_size: int = 10000,
) -> Any:
    """Like `numpy.load`. A large array is split, also from an open file or an archive."""
    check_mode("load", mmap_mode)
    if is_path(file):
        before_reading(file)
    if mmap_mode is None and encoding in ("ASCII", "latin1", "bytes"):
        array = _load_if_large(file, _header_limit(allow_pickle, max_header_size))
        if array is not None:
            return array
    try:
        result = np.load(
            file, mmap_mode, allow_pickle, fix_imports, encoding, max_header_size=max_header_size
        )
    except ValueError as error:
        if "pickled" in str(error):  # NumPy's guess for any file that it does not know
            error.add_note(
                "The file is neither .npy nor .npz. If it is no pickle either, read text with "
                "loadtxt, raw data with fromfile, and a .gz file through gzip.open."
            )
        raise
    if type(result) is np.lib.npyio.NpzFile:
        result.__class__ = NpzFile
    return wrap_result(result)
