"""Holding the threads of NumPy's BLAS and LAPACK, which would take every core on every rank."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries() -> ThreadpoolController:
    """The search takes milliseconds. NumPy is imported, so one search finds its libraries."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_threads(most: int) -> Iterator[None]:
    """Within the block they use at most so many threads. A lower limit of the user's stays."""
    libraries = _libraries()
    over = [each.filepath for each in libraries.lib_controllers if each.num_threads > most]
    if not over:
        yield
        return
    with libraries.select(filepath=over).limit(limits=most):
        yield
