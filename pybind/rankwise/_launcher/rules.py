"""Floating-point errors and warnings under the launcher.

The workers follow rank 0's `np.errstate` and warning filters, so that a call raises on all ranks or
on none. A warning that comes from a worker's block alone is passed to rank 0, which shows it.
"""

import functools
import pickle
import sys
import warnings
from collections import deque
from typing import Any

import numpy as np
from numpy._core import umath

from rankwise import _core
from rankwise._runtime import filters

ERRSTATE = vars(umath)["_extobj_contextvar"]

# The actions of a worker's filters for what rank 0 shows: at the call, or when the work has run.
_AT_ONCE, _LATER = "default", "always"

_shown: deque[tuple[int, str]] = deque(maxlen=64)


def describe() -> bytes:
    """On the controller: the rules for a call from the program's current line."""
    urgent, applying = filters.urgent_actions(), []
    for action, message, category in filters.applying(*filters.users_place()):
        if category.__module__.partition(".")[0] in ("builtins", "numpy"):
            if action not in ("error", "ignore"):
                action = _AT_ONCE if action in urgent else _LATER
            applying.append((action, message, category, None, 0))
    return pickle.dumps((np.geterr(), applying))


class _Ignored:
    """In place of the program's `np.seterrcall`, which rank 0 calls for all ranks."""

    def __call__(self, kind: str, flags: int) -> None: ...

    def write(self, text: str) -> None: ...


def follow(rules: memoryview) -> None:
    """On a worker."""
    modes, applying = pickle.loads(rules)
    np.seterr(**{kind: "warn" if mode == "print" else mode for kind, mode in modes.items()})
    if warnings.filters != applying:
        warnings.resetwarnings()
        vars(warnings)["filters"][:] = applying


def _forward(message: Warning | str, category: type[Warning], *_: object) -> None:
    """Rank 0 has any other warning too, and so it has one that is given at the call."""
    flag = filters.flag_of(str(message))
    if category is RuntimeWarning and flag and not flag & filters.policy("", 0).urgent:
        _core.forward_warning(str(message))


def forward_warnings() -> None:
    """Starts a worker's part."""
    filters.urgent_actions = functools.partial(set, ("error", _AT_ONCE))
    filters.warn_alone = _core.forward_warning
    vars(warnings)["showwarning"] = _forward
    np.seterrcall(_Ignored())


def _would_not_be_printed(text: str, module: str, line: int) -> bool:
    if not (flag := filters.flag_of(text)):
        return filters.action_for(text, module, line) in ("ignore", *filters.urgent_actions())
    policy = filters.policy(module, line)
    return bool(flag & (policy.ignored | policy.urgent))


def show_warnings(forwarded: list[tuple[int, str, str | None, int, str | None]]) -> None:
    """On the controller, at the lines whose calls they came from."""
    for call, text, file, line, module in forwarded:
        if (call, text) in _shown:
            continue
        _shown.append((call, text))
        file, module = file or "<rankwise>", module or ""
        if _would_not_be_printed(text, module, line):
            # The filters have changed since, and these must neither hide, raise nor record it.
            sys.stderr.write(warnings.formatwarning(text, RuntimeWarning, file, line))
        else:
            names: dict[str, Any] = getattr(sys.modules.get(module), "__dict__", {})
            registry = names.setdefault("__warningregistry__", {})
            warnings.warn_explicit(text, RuntimeWarning, file, line, module, registry)
