"""Python's warning filters, as they bear on floating-point warnings from work that may run later.

`errstate.c` asks for a `Policy` whenever the filters change. The `warnings` module has no public
way to ask what it would do with a warning, so this file reads its filters and its recorder.
"""

import functools
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Pattern = re.Pattern[str] | str | None  # the interpreter's own filters hold plain text
Show = Callable[[warnings.WarningMessage], object]

# In the order of their bits in NumPy's and the library's flags.
_KINDS = ("divide by zero", "overflow", "underflow", "invalid value")
_OPERATIONS = (
    *(name for name, value in vars(np).items() if isinstance(value, np.ufunc)),
    *("accumulate", "at", "cast", "dot", "reduce", "reduceat"),
)
_ANYWHERE, _BY_MODULE, _BY_LINE = range(3)


class Policy(NamedTuple):
    """What becomes of the warnings of calls from one place."""

    ignored: int  # flags that need not be looked for
    urgent: int  # flags that every rank must hear of before the call returns
    scope: int  # how much of the calling place this depends on
    filters: tuple[tuple[str, Pattern], ...]  # the action and the message of those that apply
    showwarning: Callable[..., object] | None  # the user's replacement
    recorder: Show  # prints, or else appends to the list of `catch_warnings(record=True)`

    def warn_late(self, text: str) -> None:
        """For work that was left pending under this policy, when another is in force."""
        if next(action for action, message in self.filters if _matches(message, text)) == "ignore":
            return
        frame = sys._getframe(users_level() - 1)
        details = (RuntimeWarning(text), RuntimeWarning, frame.f_code.co_filename, frame.f_lineno)
        if self.showwarning:
            self.showwarning(*details)
        else:
            self.recorder(warnings.WarningMessage(*details))


def _matches(pattern: Pattern, text: str) -> bool:
    if pattern is None or isinstance(pattern, str):
        return pattern in (None, text)
    return pattern.match(text) is not None


@functools.lru_cache(maxsize=256)
def _kinds_matched(message: Pattern) -> tuple[int, int]:
    """The flags whose warnings a filter takes from every operation, and from some."""
    every = some = 0
    for bit, kind in enumerate(_KINDS):
        start = f"{kind} encountered in "
        named = isinstance(message, re.Pattern) and message.pattern.lower().startswith(start)
        every |= (_matches(message, start) and _matches(message, start + "?")) << bit
        some |= (named or any(_matches(message, start + name) for name in _OPERATIONS)) << bit
    return every, some


def flag_of(text: str) -> int:
    """The flag that a warning is about, or 0."""
    return sum(text.startswith(f"{kind} encountered in ") << k for k, kind in enumerate(_KINDS))


def _is_replaced() -> bool:
    return warnings.showwarning is not vars(warnings)["_showwarning_orig"]


def urgent_actions() -> set[str]:
    """Those of the filters under which a warning must be given before its call returns."""
    recorder = vars(warnings)["_showwarnmsg_impl"]
    if _is_replaced() or not isinstance(getattr(recorder, "__self__", None), list):
        return {"error"}
    # pytest records throughout each test, for its summary. Its `warns` also asks for "always".
    others = () if "pytest" in sys.modules else ("default", "module", "once")
    return {"error", "always", "all", *others}


def _filters() -> list[Any]:
    return [*warnings.filters, (vars(warnings)["defaultaction"], None, Warning, None, 0)]


def applying(module: str, line: int) -> list[tuple[str, Pattern, type[Warning]]]:
    """The action, message and category of the filters for warnings from this place."""
    return [each[:3] for each in _filters() if _matches(each[3], module) and each[4] in (0, line)]


def policy(module: str, line: int) -> Policy:
    """What the filters in force do with a floating-point warning from this place."""
    recorder: Show = vars(warnings)["_showwarnmsg_impl"]
    at_once = urgent_actions()
    undecided, shown, urgent, scope, filters = 0b1111, 0, 0, _ANYWHERE, []
    for action, message, category, in_module, at_line in _filters():
        if not issubclass(RuntimeWarning, category):
            continue
        every, some = (flags & undecided for flags in _kinds_matched(message))
        if not some:
            continue
        scope = max(scope, _BY_LINE if at_line else _BY_MODULE if in_module else _ANYWHERE)
        if _matches(in_module, module) and at_line in (0, line):
            filters.append((action, message))
            shown |= some if action != "ignore" else 0
            urgent |= some if action in at_once else 0
            undecided &= ~every
    showwarning = warnings.showwarning if _is_replaced() else None
    return Policy(0b1111 & ~shown, urgent, scope, tuple(filters), showwarning, recorder)


def action_for(text: str, module: str, line: int) -> str:
    """What the filters in force do with a RuntimeWarning from this place."""
    return next(
        action
        for action, message, category in applying(module, line)
        if issubclass(RuntimeWarning, category) and _matches(message, text)
    )


def may_be_urgent(anywhere: bool) -> bool:
    """Whether some RuntimeWarning could be raised or recorded, whatever its text.

    Unless it may come from `anywhere`, it is taken to come from the user's line.
    """
    found: list[Any] = _filters() if anywhere else applying(*users_place())
    urgent = urgent_actions()
    for action, message, category, *place in found:
        if issubclass(RuntimeWarning, category) and (
            action in urgent or not any([message, *place])
        ):
            return action in urgent
    return False


def users_place() -> tuple[str, int]:
    """The module and the line of the nearest frame outside the package."""
    frame = sys._getframe(users_level() - 1)
    return str(frame.f_globals.get("__name__")), frame.f_lineno


def users_level() -> int:
    """The caller's `stacklevel` for the nearest frame outside the package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("rankwise."):
        level, frame = level + 1, frame.f_back
    return level


def warn(message: str, category: type[Warning] = RuntimeWarning) -> None:
    """Warns at the user's own line, which is what filters by module are matched against."""
    warnings.warn(message, category, stacklevel=users_level())


# For a RuntimeWarning that may come from one rank's block alone. A worker passes it to rank 0.
warn_alone: Callable[[str], None] = warn

# Under the launcher, the filters for that line are all that the workers know.
only_users_line = False
