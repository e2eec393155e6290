"""Exceptions in Python functions that a loop calls through ctypes or cffi.

Both libraries hand such an exception to `sys.unraisablehook`, and return as if all were well.
"""

import ctypes
import functools
import re
import sys
from collections.abc import Callable

from rankwise import _core

_LOOP = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)


def _fail_loop(previous: Callable[..., object], event: "sys.UnraisableHookArgs") -> None:
    from_callback = re.search("(ctypes|cffi) callback", event.err_msg or "")
    if not (from_callback and event.exc_value is not None and _core.fail_loop(event.exc_value)):
        previous(event)


def catch_exceptions() -> None:
    """Makes them fail the loop that is running. Others go to the hook that was set before."""
    if getattr(sys.unraisablehook, "func", None) is not _fail_loop:
        sys.unraisablehook = functools.partial(_fail_loop, sys.unraisablehook)


def is_callback(pointer: object) -> bool:
    if type(pointer).__module__ == "_cffi_backend":
        return " calling " in repr(pointer)
    kept = getattr(pointer, "_objects", None)
    return isinstance(kept, dict) and any(type(x).__name__ == "CThunkObject" for x in kept.values())


def catching(address: int) -> object:
    """The same loop as a ctypes function, which outlasts a later change of the hook."""
    loop = _LOOP(address)

    def run(*arguments: int | None) -> None:
        catch_exceptions()
        loop(*arguments)

    return _LOOP(run)
