"""Keeping the versions of a file in the script's order, while the ranks run at their own pace.

Between two agreements each writer counts its writes of a file by the line that makes them, and
stamps the file with those counts. A slower rank so sees that its write has been made already, and
leaves it out, or that it has read a version from its own future, and raises.
"""

import contextlib
import dataclasses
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
_MOST_ENTRIES = 64  # ext4 has one block for all of a file's attributes

# By the line and the first data written from it: the count of writes, and the latest data. Ranks
# that write different data from one line are not making the same write, and so count apart.
Stamp = dict[tuple[bytes, bytes], tuple[int, bytes]]


@dataclasses.dataclass
class _Use:
    """What this rank has done with a file since the latest agreement."""

    writes: dict[bytes, tuple[bytes, int]] = dataclasses.field(default_factory=dict)
    stamp_at_read: Stamp | None = None  # None unless it has read the file since it wrote it
    unstamped: bool = False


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


def _read_stamp(name: str, header: bytes) -> Stamp:
    with contextlib.suppress(OSError, struct.error):
        if (value := os.getxattr(name, _ATTRIBUTE)).startswith(header):
            entries = _ENTRY.iter_unpack(value[len(header) :])
            return {(line, first): (count, latest) for line, first, count, latest in entries}
    return {}


def _write_stamp(name: str, header: bytes, stamp: Stamp) -> bool:
    entries = [_ENTRY.pack(*series, *state) for series, state in stamp.items()]
    try:
        os.setxattr(name, _ATTRIBUTE, header + b"".join(entries[-_MOST_ENTRIES:]))
    except OSError:
        return False
    return len(entries) < _MOST_ENTRIES


@contextlib.contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Bounded, since another program may hold the lock for good."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            end = time.monotonic() + _LOCK_SECONDS
            while time.monotonic() < end:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    # Closing alone would leave the lock with a child forked meanwhile.
                    stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                    break
                time.sleep(0.001)
        yield


def before_reading(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> None:
    """Notes which version of the file this rank is about to read."""
    name = os.fsdecode(path)
    use, header = _use_of(name)
    use.stamp_at_read = _read_stamp(name, header) if header else {}


def publish(staged: str, target: str, put_in_place: Callable[[], None]) -> None:
    """Calls `put_in_place`, unless a faster rank has made this same write."""
    use, header = _use_of(target)
    # A slower rank may have yet to read this version, or have no stamp to hold its write back.
    # The wait is bounded, since it may be waiting for this rank where rankwise cannot see it.
    if use.stamp_at_read is not None or use.unstamped:
        _core.catch_up(CATCH_UP_SECONDS)
        use, header = _use_of(target)  # that may have opened the world, which is an agreement
    at_read, use.stamp_at_read = use.stamp_at_read, None
    if not header:
        return put_in_place()
    line, data = _calling_line(), _digest_file(staged)
    first, earlier = use.writes.get(line, (data, 0))
    with _locked(os.path.dirname(target) or "."):
        stamp = _read_stamp(target, header)
        count, latest = stamp.get((line, first), (0, b""))
        is_made = count > earlier + 1 or (count == earlier + 1 and latest == data)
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
        if not is_made:
            put_in_place()
            stamp.pop((line, first), None)
            stamp[line, first] = (earlier + 1, data)
        use.unstamped = not _write_stamp(target, header, stamp)
    use.writes[line] = (first, earlier + 1)
    return None
