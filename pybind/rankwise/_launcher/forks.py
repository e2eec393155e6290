"""A forked child of the controller has no workers, so it inherits whole copies of the arrays.

Nobody can tell beforehand which of them it will read. The smallest go first, up to the limit on
gathers, and a child that uses one of the others gets an error.
"""

import contextlib
import os
import weakref

from rankwise import _core
from rankwise._array.creation import from_local
from rankwise._array.gathering import gather_limit
from rankwise._array.order import gather_in_order
from rankwise._core import Array
from rankwise._types import NumpyArray

# They serve the next fork too, as of a pool, unless there is a call on split arrays first.
_copies: list[tuple[weakref.ref[Array], NumpyArray, bool]] = []


def _gather() -> None:
    # Until after the fork, since another thread's call would put the copies out of date.
    _core.keep_turn(True)
    if not _core.controls() or _copies:
        return
    room, copies = gather_limit(_core.world), []
    for array in sorted(filter(_core.name_of, _core.live_arrays()), key=lambda x: x.nbytes):
        if array.nbytes > room:
            break
        # A write through one copy would not reach the copies of the other views.
        writable = array.flags.writeable and len(_core.sharers(array)) == 1
        with contextlib.suppress(ValueError):  # a copy that is out of date
            copies.append((weakref.ref(array), gather_in_order(array), writable))
            _core.note_gathered(_core.world, "os.fork", 0, array.nbytes)
            room -= array.nbytes
    _copies[:] = copies
    _core.after_next_call(_copies.clear)


def _adopt() -> None:
    _core.leave_replay()
    for reference, whole, writable in _copies:
        if (array := reference()) is not None:
            _core.exchange(array, from_local(whole, False, split=array.split))
            _core.protect(array, not writable)
    _copies.clear()


def follow() -> None:
    os.register_at_fork(
        before=_gather, after_in_parent=lambda: _core.keep_turn(False), after_in_child=_adopt
    )
