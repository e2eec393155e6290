"""Plain NumPy's functions that would destroy data before a split array got a word in."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rankwise._core import Array
from rankwise._functions.common import holds_split
from rankwise._runtime.redirecting import redirect


class _Shuffled(type):
    def __instancecheck__(cls, x: object) -> bool:
        if not isinstance(x, Array):
            return isinstance(x, Sequence)
        if x.ndim > 1 or x.dtype.names:
            raise TypeError(
                "numpy.random's shuffle would duplicate the rows or records of a split array\n"
                "Write x[...] = rng.permutation(x), or use the shuffle of rankwise.numpy.random."
            )
        return True


def guard_shuffles(random: Any) -> None:
    """They swap the items of whatever is no ndarray, even views. First they ask if it is a
    `Sequence`, which is the one place to stop them, under whatever name they were imported."""
    for module in (random.mtrand, random._generator):
        module.Sequence = _Shuffled("Sequence", (), {})


def _split_within(value: Any) -> Iterator[object]:
    if not isinstance(value, list | tuple):
        yield value
    elif holds_split(value):
        for part in value:
            yield from _split_within(part)


def _looking_into_lists(dispatcher: Any, *args: object, **keywords: object) -> list[object]:
    """NumPy's C code holds the function that names the arrays of a call, so it changes in place."""
    return [each for value in dispatcher(*args, **keywords) for each in _split_within(value)]


# The writers empty the file and then convert a list, which fails past the limit on gathers.
for _writer in (np.save, np.savetxt, np.savez, np.savez_compressed):
    _names = _writer.__wrapped__.__globals__  # type: ignore[union-attr]
    redirect(_names[f"_{_writer.__name__}_dispatcher"], _looking_into_lists)
