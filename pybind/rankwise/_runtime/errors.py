"""Exceptions that need more than a type and the library's message."""

import re
import sys

from numpy.exceptions import AxisError


class Unsupported(TypeError):
    """A case that has no distributed form. NumPy's functions and Array's methods then fall back.

    Raise it on every rank, and before anything is written.
    """

    case: str | None = None  # names it in the profile, and in the error past the limit


def axis_error(message: str) -> AxisError:
    """NumPy's AxisError, with its `axis` and `ndim` where the message has them."""
    pattern = r"(?:(.*): )?axis (-?\d+) is out of bounds for array of dimension (\d+)"
    if found := re.fullmatch(pattern, message):
        return AxisError(int(found[2]), int(found[3]), found[1])
    return AxisError(message)


def describe(error: BaseException) -> str:
    """Text from which any rank can rebuild the exception, or the nearest that it can make."""
    kind = type(error)
    builtin = next(base for base in kind.__mro__ if _takes_a_message(base))
    return f"{{{kind.__module__}:{kind.__qualname__}:{builtin.__name__}}}{error}"


def _takes_a_message(kind: type) -> bool:
    return kind.__module__ == "builtins" and _try_to_make(kind, "") is not None


def _try_to_make(kind: object, message: str) -> BaseException | None:
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        return None
    try:
        error = kind(message)
        return error if message in (*error.args, str(error)) else None
    except Exception:  # its constructor wants other arguments
        return None


def _try_without_init(kind: object, message: str) -> BaseException | None:
    """So that `except` still matches a class whose constructor wants other arguments."""
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        return None
    try:
        error = kind.__new__(kind, message)
        return error if str(error) == message else None
    except Exception:  # its text needs what the constructor sets
        return None


def rebuild(message: str) -> BaseException:
    """The exception for a failed loop or step, whose message may hold a description."""
    found = re.search(r"\{([\w.]+):([\w.<>]+):(\w+)\}", message)
    if not found:
        return RuntimeError(message)
    message = message.replace(found[0], "", 1)
    kind: object = sys.modules.get(found[1])
    for name in found[2].split("."):
        kind = getattr(kind, name, None)
    builtin = getattr(sys.modules["builtins"], found[3], None)
    for make, what in ((_try_to_make, kind), (_try_without_init, kind), (_try_to_make, builtin)):
        if (error := make(what, message)) is not None:
            return error
    return RuntimeError(message)
