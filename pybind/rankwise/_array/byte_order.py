"""Arrays in the other byte order. They are stored as their dtype says, and swapped to compute."""

from rankwise import _core
from rankwise._array.dtypes import native
from rankwise._core import Array
from rankwise._types import DType


def _swapped(array: Array, dtype: DType, every_field: bool) -> Array:
    if dtype.names is None:
        unchanged = array.dtype == dtype and not every_field
        return array if unchanged else _core.byteswap(array, dtype)
    # Starting from a copy keeps the padding, and needs no agreement.
    result = _core.field(_core.astype(array), dtype, 0)
    for name in dtype.names:
        field = array[name]
        if (swapped := _swapped(field, dtype[name].base, every_field)) is not field:
            result[name] = swapped
    return result


def byteswapped(array: Array) -> Array:
    """A copy of the same dtype, with the bytes of every number reversed."""
    return _swapped(array, array.dtype, every_field=True)


def with_byte_order(array: Array, dtype: DType) -> Array:
    """The same values in `dtype`, which differs at most in byte order. A copy only if it does."""
    return array if array.dtype == dtype else _swapped(array, dtype, every_field=False)


def to_native(array: Array) -> Array:
    return with_byte_order(array, native(array.dtype))


def is_swapped(value: object) -> bool:
    """Whether it is an Array that the library's loops cannot write."""
    return isinstance(value, Array) and value.dtype != native(value.dtype)
