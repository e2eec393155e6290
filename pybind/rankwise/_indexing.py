"""The keys that are not basic indices, and iteration."""

from collections.abc import Iterator
from typing import Any

from rankwise import _core
from rankwise._core import Array
from rankwise._dispatch import method


def get_item(array: Array, key: Any) -> Any:
    fields = array.dtype.fields
    if fields and isinstance(key, str):
        if key not in fields:
            raise ValueError(f"no field of name {key}")
        return _core.field(array, *fields[key][:2])
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`) and None are valid indices of a "
        f"rankwise.Array, not {key!r}"
    )


def set_item(array: Array, key: Any, value: Any) -> None:
    _core.assign(get_item(array, key), value)


@method
def __iter__(self: Array) -> Iterator[Any]:
    return (self[row] for row in range(len(self)))


@method
def __contains__(self: Array, value: Any) -> bool:
    matches = self == value
    return isinstance(matches, Array) and bool(matches.any())


__all__: list[str] = []
