"""Waiting for the compilers that rankwise has started in the background."""

import fcntl
import os
from pathlib import Path


def await_compilers(cache_home: str | None = None) -> set[Path]:
    """Gives the kernels that the cache then has."""
    home = cache_home or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(home, "rankwise")
    for slot in folder.glob("queue-*.*"):
        with slot.open() as held_by_a_job:
            fcntl.flock(held_by_a_job, fcntl.LOCK_EX)
    return set(folder.glob("kernel-*.so"))
