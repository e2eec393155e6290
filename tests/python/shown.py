"""Watching warnings without recording them, which would make every call run at once."""

import warnings
from contextlib import contextmanager


@contextmanager
def shown_warnings():
    """The text of each warning that would have been printed."""
    shown = []
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, *_: shown.append(str(message))
        yield shown
