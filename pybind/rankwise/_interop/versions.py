"""Keeping the versions of a file in the script's order, while the ranks run at their own pace.

Between two agreements each writer counts its writes of a file by the line that makes them, and
stamps the file with those counts. A slower rank so sees that its write has been made already, and
leaves it out, or that it has read a version from its own future, and raises.

The stamp is an extended attribute. Where the file takes none, it is a hidden file in the same
folder, which only a rank's second use of the file needs.
"""

import contextlib
import dataclasses
import errno
import fcntl
import hashlib
import os
import struct
import sys
import threading
import time
import types
from collections.abc import Callable, Iterator

from rankwise import _core

CATCH_UP_SECONDS = 5.0

_LOCK_SECONDS = 30.0
_ATTRIBUTE = "user.rankwise.writes"
# The job, its count of agreements, and the file's path, since a stamp outlives all three.
_HEADER = struct.Struct("<Qq8s")
_ENTRY = struct.Struct("<8s8sq8s")

# By the line and the first data written from it: the count of writes, and the latest data. Ranks
# that write different data from one line are not making the same write, and so count apart.
Stamp = dict[tuple[bytes, bytes], tuple[int, bytes]]


@dataclasses.dataclass
class _Use:
    """What this rank has done with a file since the latest agreement."""

    # By the line: the first data written from it, the count of writes, and the latest data.
    writes: dict[bytes, tuple[bytes, int, bytes]] = dataclasses.field(default_factory=dict)
    stamp_at_read: Stamp | None = None  # None unless it has read the file since it wrote it
    placed: object = None  # the entry of the latest write that it did not leave out


_period: tuple[int, int] | None = None
_uses: dict[bytes, _Use] = {}


def _digest(text: str) -> bytes:
    return hashlib.sha256(os.fsencode(text)).digest()[:8]


def _digest_file(name: str) -> bytes:
    with open(name, "rb") as file:
        # A gzip header has the time of writing.
        start = file.read(8)
        digest = hashlib.sha256(start[:4] if start.startswith(b"\x1f\x8b\x08") else start)
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.digest()[:8]


def _calling_line() -> bytes:
    """With all of its callers, so that two calls of one helper are two lines."""
    lines = []
    frame: types.FrameType | None = sys._getframe()
    while frame:
        lines.append((frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return _digest(repr(lines))


def _use_of(name: str) -> tuple[_Use, bytes | None]:
    """With the header of a stamp that is current, or None if there is no rank to keep up with."""
    global _period
    if threading.current_thread() is not threading.main_thread():
        return _Use(), None
    if (period := _core.world_period()) != _period:
        _period = period
        _uses.clear()
    key = _digest(os.path.realpath(name))
    return _uses.setdefault(key, _Use()), _HEADER.pack(*period, key) if period else None


def _sidecar(name: str) -> str:
    path = os.path.realpath(name)
    return os.path.join(os.path.dirname(path), f".rankwise-{_digest(path).hex()}.tmp")


def _parse_stamp(value: bytes, header: bytes) -> Stamp:
    entries = _ENTRY.iter_unpack(value[len(header) :]) if value.startswith(header) else ()
    return {(line, first): (count, latest) for line, first, count, latest in entries}


def _read_sidecar(name: str, header: bytes) -> Stamp:
    sidecar = _sidecar(name)
    with contextlib.suppress(OSError):
        # An NFS client forgets what it knew of a folder or a file when that is opened.
        os.close(os.open(os.path.dirname(sidecar), os.O_RDONLY))
    with contextlib.suppress(OSError), open(sidecar, "rb") as file:
        return _parse_stamp(file.read(), header)
    return {}


def _read_attribute(name: str, header: bytes) -> Stamp:
    if os.path.isfile(name):
        with contextlib.suppress(OSError):
            os.close(os.open(name, os.O_RDONLY))
        with contextlib.suppress(OSError):
            return _parse_stamp(os.getxattr(name, _ATTRIBUTE), header)
    return {}


def _write_sidecar(name: str, value: bytes, scratch: str) -> None:
    try:
        with open(scratch, "wb") as file:
            file.write(value)
        os.replace(scratch, _sidecar(name))
    except OSError as error:
        raise RuntimeError(
            f"the writes of {name!r} cannot be kept in order, since it takes no extended attribute "
            "and its folder no new file. Call rankwise.bcast(0) between two uses of it"
        ) from error


@contextlib.contextmanager
def _locked(name: str, header: bytes) -> Iterator[None]:
    """Making a folder is atomic between nodes, which flock is not. A killed job's lock is void."""
    lock = os.path.join(os.path.dirname(name), f".rankwise-{_digest(header.hex()).hex()}.tmp")
    with contextlib.ExitStack() as stack:
        while True:
            try:
                os.mkdir(lock)
                stack.callback(os.rmdir, lock)
                break
            except FileExistsError:  # another rank of this job has it
                time.sleep(0.001)
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                    raise
                _lock_in_place(stack, name)
                break
        yield


def _lock_in_place(stack: contextlib.ExitStack, name: str) -> None:
    """In a folder that takes no new file, the file is never replaced and can hold the lock."""
    descriptor = os.open(name, os.O_WRONLY)
    stack.callback(os.close, descriptor)
    end = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < end:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Closing alone would leave the lock with a child forked meanwhile.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            return
        time.sleep(0.001)
    raise TimeoutError(f"{name!r} has been locked for {_LOCK_SECONDS:g} seconds")


def before_reading(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> None:
    """Notes which version of the file this rank is about to read."""
    name = os.fsdecode(path)
    use, header = _use_of(name)
    use.stamp_at_read = (
        (_read_sidecar(name, header) or _read_attribute(name, header)) if header else {}
    )


def publish(staged: str, target: str, put_in_place: Callable[[], None]) -> None:
    """Calls `put_in_place`, unless a faster rank has made this same write."""
    use, header = _use_of(target)
    # A slower rank may have yet to read this version.
    # The wait is bounded, since it may be waiting for this rank where rankwise cannot see it.
    if use.stamp_at_read is not None:
        _core.catch_up(CATCH_UP_SECONDS)
        use, header = _use_of(target)  # that may have opened the world, which is an agreement
    at_read, use.stamp_at_read = use.stamp_at_read, None
    if not header:
        return put_in_place()
    line, data = _calling_line(), _digest_file(staged)
    first, earlier, _ = use.writes.get(line, (data, 0, data))
    with _locked(target, header):
        beside = _read_sidecar(target, header)
        stamp = beside or _read_attribute(target, header)
        count, latest = stamp.get((line, first), (0, b""))
        is_made = count > earlier + 1 or (count == earlier + 1 and latest == data)
        # If the file has this rank's earlier write, that came after the faster rank's.
        is_made = is_made and next(reversed(stamp.items())) != use.placed
        # The second stamp is for a write that came between the look at the first and the read.
        if at_read is not None and any(
            their_line == line and their_count > earlier
            for seen in (at_read, {} if is_made else stamp)
            for (their_line, _), (their_count, _) in seen.items()
        ):
            raise RuntimeError(
                f"this rank read {target!r} and now writes it, but another rank has already made "
                "this write, so the ranks may have read different versions. Call rankwise.bcast(0) "
                "between the read and the write, or between the turns if the ranks take turns"
            )
        is_again = at_read is not None or bool(use.writes)
        use.writes[line] = (first, earlier + 1, data)
        if is_made:
            return None
        put_in_place()
        # This rank's first write may have had no stamp.
        own = {(at, start): (n, last) for at, (start, n, last) in use.writes.items()}
        stamp = own | stamp
        del stamp[line, first]
        stamp[line, first] = (earlier + 1, data)
        use.placed = ((line, first), stamp[line, first])
        value = header + b"".join(_ENTRY.pack(*key, *state) for key, state in stamp.items())
        if not beside:
            with contextlib.suppress(OSError):
                return os.setxattr(target, _ATTRIBUTE, value)
        if beside or is_again:
            _write_sidecar(target, value, os.path.join(os.path.dirname(staged), ".stamp"))
    return None
