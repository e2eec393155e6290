"""An Array as text. NumPy's functions show the whole array.

So do `repr` and `str` under the launcher. Elsewhere one rank may call them alone, so they show
its block.
"""

import inspect
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import implements, method
from rankwise._array.gathering import gathered
from rankwise._core import Array

_ALWAYS_SHOWN = 1000  # NumPy's threshold. `print` works under any limit on gathers.


def _block_text(array: Array) -> str:
    ctx = array.ctx
    first = array.offsets[ctx.rank]
    rows = f"{first}:{first + array.counts[ctx.rank]}"
    return (
        f"<rankwise.Array shape={array.shape} dtype={array.dtype} split={array.split}, "
        f"rows {rows} on rank {ctx.rank} of {ctx.size}:\n{np.array2string(array.local)}>"
    )


@method
def __repr__(self: Array) -> str:
    if _core.controls():
        return repr(self.gather()) if self.size <= _ALWAYS_SHOWN else array_repr(self)
    return repr(self.local) if self.ctx.size == 1 else _block_text(self)


@method
def __str__(self: Array) -> str:
    if _core.controls():
        return np.array_str(self.gather() if self.size <= _ALWAYS_SHOWN else self)  # type: ignore[arg-type]
    return str(self.local) if self.ctx.size == 1 else _block_text(self)


def _corners(array: Array, edge: int) -> Array:
    """What a summary shows, and one element in between along each axis for it to leave out."""
    for axis in sorted(range(array.ndim), key=lambda axis: -array.shape[axis]):
        if (length := array.shape[axis]) > 2 * edge + 1:
            array = array.take(np.r_[: edge + 1, length - edge : length], axis)
    return array


@implements(np.array2string)
def array2string(*args: Any, **kwargs: Any) -> str:
    options = inspect.signature(np.array2string).bind(*args, **kwargs).arguments
    array = options.pop("a")
    defaults: dict[str, Any] = dict(np.get_printoptions())
    threshold, edge = (
        defaults[name] if options.get(name) is None else options[name]
        for name in ("threshold", "edgeitems")
    )
    # Without edge items, NumPy chooses the format from all elements.
    if array.size > threshold and edge > 0:
        options["threshold"] = 0
        return np.array2string(_corners(array, edge).gather(), **options)
    way_out = "Print a slice, or lower the threshold of np.set_printoptions."
    return np.array2string(gathered(array, "numpy.array2string", way_out), **options)


# NumPy's own code needs only the shape, the dtype and array2string.
implements(np.array_str)(inspect.unwrap(np.array_str))


@implements(np.array_repr)
def array_repr(*args: Any, **kwargs: Any) -> str:
    text: str = inspect.unwrap(np.array_repr)(*args, **kwargs)
    return "a" + text[1:] if text.startswith("Array(") else text
