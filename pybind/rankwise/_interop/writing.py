"""Writing a named file from one process, so that readers see the old file or the new one, whole.

Any number of ranks may do so at once, to one name or to several.
"""

import contextlib
import errno
import fcntl
import filecmp
import os
import shutil
import stat
import tempfile
import types
from collections.abc import Iterator
from typing import IO, Any, TypeGuard

from rankwise._interop.versions import publish

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# EBUSY and EROFS are for a file that is mounted, and EINVAL for an owner unknown to a container.
_NO_RENAME = (errno.EACCES, errno.EPERM, errno.EXDEV, errno.EBUSY, errno.EROFS, errno.EINVAL)


def is_path(file: object) -> TypeGuard[Path]:
    """Whether it names a file, and is not an open one."""
    return isinstance(file, str | bytes | os.PathLike) and not hasattr(file, "write")


@contextlib.contextmanager
def checked_writes(name: str) -> Iterator[Any]:
    """A new file that hides its descriptor, with which NumPy misses a full disk at the end."""
    with open(name, "wb") as file:
        yield types.SimpleNamespace(write=file.write)


def with_suffix(path: Path, suffix: str) -> str:
    name = os.fsdecode(path)
    return name if name.endswith(suffix) else name + suffix


def _follow_links(name: str) -> str | None:
    """None for a descriptor, such as /dev/stdout, which a rename would cut off from its file."""
    # An absolute path would need rights to the folders above the working one.
    while os.path.islink(name):
        if os.path.realpath(os.path.dirname(name)).startswith("/proc/"):
            return None
        name = os.path.join(os.path.dirname(name), os.readlink(name))
    return name


def _is_only_known_by_name(old: os.stat_result) -> bool:
    """False if it has other links, or this process has it open to write, as a temporary file is.

    A reader does not count: a checkpoint is often still open when the next one is saved.
    """
    with contextlib.suppress(FileNotFoundError):
        for number in map(int, os.listdir("/proc/self/fd")):
            with contextlib.suppress(OSError):
                writes = fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
                if writes and os.path.samestat(os.fstat(number), old):
                    return False
    return old.st_nlink <= 1


def can_rename_to(name: str) -> bool:
    """Whether a new file may take its place: a regular file to which nothing else leads."""
    try:
        old = os.stat(name)
    except OSError:
        return True
    target = _follow_links(name)
    if not target or not stat.S_ISREG(old.st_mode) or not _is_only_known_by_name(old):
        return False
    return os.access(os.path.dirname(target) or ".", os.W_OK, effective_ids=True)


def _make_staging_folder(name: str, target: str, exists: bool) -> str:
    folder = os.path.join(os.path.dirname(target), f".rankwise-{os.urandom(8).hex()}.tmp")
    try:
        os.mkdir(folder, 0o700)
    except OSError as error:
        if exists and error.errno in _NO_RENAME:
            return tempfile.mkdtemp(".tmp", ".rankwise-")
        raise OSError(error.errno, error.strerror, name) from None
    return folder


def _take_over(staged: str, target: str, old: os.stat_result) -> None:
    """Renames a file over another, with that one's owner, mode and extended attributes."""
    with open(staged, "rb") as file:
        new = os.fstat(file.fileno())
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(staged, old.st_uid, old.st_gid)
        # The folder's default list may give rights that the old file did not.
        with contextlib.suppress(OSError):
            os.removexattr(staged, "system.posix_acl_access")
        shutil.copystat(target, staged)
        os.utime(staged)
        os.fsync(file.fileno())
    os.replace(staged, target)


def _put(file: IO[bytes], offset: int, data: bytes) -> None:
    """Has it on the disk, with all that was written before."""
    file.seek(offset)
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _overwrite(staged: str, target: str) -> None:
    """Until the copy ends, the file starts and ends with a note of where the new data is kept."""
    # A rank that writes the same bytes must disturb no reader.
    with contextlib.suppress(PermissionError):
        if filecmp.cmp(staged, target, shallow=False):
            return
    kept = os.path.dirname(staged).removesuffix(".tmp") + ".new"
    # No reader of text takes its first two bytes.
    note = b"\xff\0 incomplete: the new data is in %b\n" % os.fsencode(os.path.abspath(kept))
    with open(staged, "rb") as source, open(os.open(target, os.O_WRONLY), "wb") as file:
        have, need = (os.fstat(each.fileno()).st_size for each in (file, source))
        end = max(have, need, len(note))
        os.fchmod(source.fileno(), 0o600)
        os.fsync(source.fileno())
        # A full disk shows before any old byte changes.
        try:
            os.posix_fallocate(file.fileno(), have, end + len(note) - have)
        except OSError:
            file.truncate(have)
            raise
        os.rename(staged, kept)
        _put(file, end, note)
        _put(file, 0, note)
        start = source.read(len(note))
        shutil.copyfileobj(source, file)
        _put(file, end, note)
        _put(file, 0, start)
        file.truncate(need)
        os.fsync(file.fileno())
    os.remove(kept)


def _replace(staged: str, target: str, old: os.stat_result | None) -> None:
    """In place where a rename would lose links, an open file or the owner, or is not allowed."""
    if not old:
        return os.replace(staged, target)
    if _is_only_known_by_name(old):
        try:
            return _take_over(staged, target, old)
        except OSError as error:
            if error.errno not in _NO_RENAME:
                raise
    return _overwrite(staged, target)


@contextlib.contextmanager
def replacing(path: Path, suffix: str = "", *, alone: bool = False) -> Iterator[str]:
    """Gives a name to write to. That file becomes `path`, plus a missing `suffix`, on success.

    `alone` is for a collective call, in which no other rank writes it.
    """
    name = with_suffix(path, suffix)
    try:
        old = os.stat(name)
    except FileNotFoundError:
        old = None
    target = _follow_links(name)
    if not target or not os.path.basename(name) or (old and not stat.S_ISREG(old.st_mode)):
        yield name
        return
    # Renaming needs no right to the old file, but a user who protected it expects a refusal.
    if old and not os.access(name, os.W_OK, effective_ids=True):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    # In a folder of its own the file can have its final name, which gzip reads and records.
    folder = _make_staging_folder(name, target, old is not None)
    try:
        staged = os.path.join(folder, os.path.basename(name))
        yield staged
        if alone:
            _replace(staged, target, old)
        else:
            publish(staged, target, lambda: _replace(staged, target, old))
    finally:
        shutil.rmtree(folder)
