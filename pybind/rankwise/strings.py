"""Columns of variable-length strings. NumPy's `str_len`, `startswith` and so on work on them."""

import operator
from typing import SupportsIndex, final

from rankwise._array.columns import StringArray
from rankwise._core import Array

__all__ = ["Fields", "StringArray", "split"]


@final
class Fields:
    """The strings of a column, cut at a separator. No character is copied."""

    __slots__ = ("_separator", "_strings")

    def __init__(self, strings: StringArray, separator: str) -> None:
        if not isinstance(strings, StringArray) or not isinstance(separator, str):
            raise TypeError(
                "split takes a column of strings, as rankwise.asarray makes from StringDType, and "
                f"a str; not {type(strings).__name__} and {type(separator).__name__}"
            )
        if not separator:
            raise ValueError("split: empty separator")
        self._strings, self._separator = strings, separator

    def get(self, k: SupportsIndex) -> StringArray:
        """Field `k` of every string, or "" where it has none. `k` may count from the end."""
        return StringArray(self._strings._column.field(self._separator, operator.index(k)))

    def count(self) -> Array:
        """Each string's number of fields, which is one more than its separators."""
        return self._strings._column.count_fields(self._separator)

    def __repr__(self) -> str:
        return f"<rankwise.strings.Fields of {self._strings.size} strings at {self._separator!r}>"


def split(x: StringArray, sep: str) -> Fields:
    """A view of the fields that Python's `str.split(sep)` gives for each string."""
    return Fields(x, sep)
