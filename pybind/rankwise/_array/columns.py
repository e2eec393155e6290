"""The split column of variable-length strings, and the ufuncs that it answers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, final, overload

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import Distributed, adapt
from rankwise._array.callers import converting_caller
from rankwise._array.gathering import check_size
from rankwise._core import Array, Context
from rankwise._runtime.collective import (
    agreeing,
    checked_root,
    counts_array,
    is_alone,
    sharing_errors,
)
from rankwise._runtime.replay import OnRankZero, replayed_without_arrays
from rankwise._types import ArrayLike, NumpyArray

if TYPE_CHECKING:
    from rankwise._core import _Column

# In the order of rw_strings_test.
TESTS = [
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("startswith", "endswith"),
]
_UNLIKE = (type(None), int, float, complex, np.number, np.bool_)
_MIRRORS = {"less": "greater", "less_equal": "greater_equal"}
_MIRRORS |= {"equal": "equal", "not_equal": "not_equal"} | {b: a for a, b in _MIRRORS.items()}


def is_text(array: NumpyArray) -> bool:
    return array.dtype.kind == "T"


def local_column(array: NumpyArray, ctx: Context | None) -> _Column:
    """A copy of a vector of StringDType that is not split."""
    if array.ndim != 1:
        raise ValueError(
            f"a column of strings is one-dimensional, but the array has shape {array.shape}"
        )
    if hasattr(array.dtype, "na_object") or np.ma.isMaskedArray(array):
        raise TypeError(
            f"a column of strings has no missing values, which a masked array or {array.dtype} "
            "may hold; fill them in, and convert to a plain StringDType()"
        )
    return _core.column(ctx, array)


def check_split(split: SupportsIndex | None) -> None:
    if split is not None:
        np.lib.array_utils.normalize_axis_index(operator.index(split), 1, "split")


def from_block(block: NumpyArray, split: SupportsIndex | None, ctx: Context | None) -> StringArray:
    """`from_local` for strings."""
    with sharing_errors(ctx):
        check_split(split)
        column = local_column(block, ctx)
    return StringArray(column.join())


@replayed_without_arrays
def _scattered(whole: OnRankZero[NumpyArray], ctx: Context) -> _Column:
    with sharing_errors(ctx):
        column = None if whole.value is None else local_column(whole.value, ctx)
    return _core.column_scatter(ctx, column, 0, None)


def wants_column(a: object, dtype: DTypeLike | None) -> bool:
    """Whether `asarray` is to give a column for these arguments."""
    if dtype is not None and not isinstance(a, StringArray):
        return np.dtype(dtype).kind == "T"
    return isinstance(a, StringArray) or (isinstance(a, np.ndarray) and is_text(a))


def as_column(
    a: object, dtype: DTypeLike | None, split: SupportsIndex | None, ctx: Context | None
) -> StringArray:
    """`asarray` for strings."""
    if isinstance(a, StringArray):
        check_split(split)
        if ctx not in (None, a.ctx):
            raise ValueError("asarray: the array belongs to another context; gather() it first")
        if dtype is not None and np.dtype(dtype) != a.dtype:
            raise TypeError(
                f"asarray: a column of strings is not cast; use np.astype(x, {dtype!r})"
            )
        return a
    whole = np.asanyarray(a, dtype)
    ctx = ctx or _core.world
    if _core.controls():
        check_split(split)
        return StringArray(_scattered(OnRankZero(whole), ctx))
    _core.agree(ctx, f"asarray of strings of shape {whole.shape}")
    block = np.array_split(whole, ctx.size)[ctx.rank] if whole.ndim == 1 else whole
    return from_block(block, split, ctx)


@final
class StringArray(Distributed):
    """A one-dimensional column of strings, split over the ranks. It never changes.

    `asarray`, `from_local` and `scatter` make one from a NumPy array of `StringDType`.
    """

    __module__ = "rankwise.strings"
    __slots__ = ("_column", "_counts", "_ctx", "_offsets")
    dtype = np.dtypes.StringDType()
    ndim = 1
    split = 0

    def __init__(self, column: _Column) -> None:
        self._column = column
        self._ctx, self._counts, self._offsets = column.layout()

    @property
    def ctx(self) -> Context:
        """The Context that the column belongs to."""
        return self._ctx

    @property
    def counts(self) -> tuple[int, ...]:
        """Each rank's number of strings."""
        return self._counts

    @property
    def offsets(self) -> tuple[int, ...]:
        """The global index of each rank's first string."""
        return self._offsets

    @property
    def size(self) -> int:
        """The number of strings on all ranks together."""
        return sum(self._counts)

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    @property
    def local(self) -> NumpyArray:
        """A read-only NumPy copy of this rank's strings."""
        _core.refuse_on_controller("x.local")
        block = self._column.block()
        block.flags.writeable = False
        return block

    @overload
    def gather(self, root: None = None) -> NumpyArray: ...
    @overload
    def gather(self, root: SupportsIndex) -> NumpyArray | None: ...
    def gather(self, root: SupportsIndex | None = None) -> NumpyArray | None:
        """The whole column in NumPy: on every rank, or on `root` alone and None elsewhere."""
        with sharing_errors(self.ctx):
            to = () if root is None else (checked_root("gather", root, self.ctx),)
        whole = self._column.gather(*to)
        with agreeing(self.ctx, "gather of strings"):
            return None if whole is None else whole.block()

    def redistribute(
        self, split: SupportsIndex | None = None, counts: Sequence[int] | None = None
    ) -> StringArray:
        """A copy in even blocks, or with `counts[r]` strings on rank r."""
        with sharing_errors(self.ctx):
            check_split(split)
            rows = counts_array(counts)
        return StringArray(self._column.redistribute(rows))

    def store(self, obj: object, root: SupportsIndex = 0) -> None:
        """Writes the column into a dataset of strings, as `Array.store` does."""
        Array.store(self, obj, root)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return self.size

    @overload
    def __getitem__(self, key: int | np.integer) -> str: ...
    @overload
    def __getitem__(self, key: slice | EllipsisType | Array) -> StringArray: ...
    @overload
    def __getitem__(self, key: object) -> Any: ...
    def __getitem__(self, key: object) -> Any:
        if isinstance(key, tuple) and len(key) == 1:
            (key,) = key
        if isinstance(key, slice) or key is ...:
            return StringArray(self._column.slice(slice(None) if key is ... else key))
        index = key if isinstance(key, Array) else np.asanyarray(adapt(key))
        if index.dtype == bool and index.ndim:
            return StringArray(self._column.compress(index))
        if index.dtype.kind not in "iu" or index.ndim:
            raise IndexError(
                "a column of strings takes an integer, a slice or a boolean mask as its index, "
                f"not {index.dtype} of shape {index.shape}"
            )
        row = int(index)
        if not -self.size <= row < self.size:
            raise IndexError(f"index {row} is out of bounds for axis 0 with size {self.size}")
        return self[row : row + 1 or None].gather()[0]

    def __iter__(self) -> Iterator[str]:
        return (self[row] for row in range(self.size))

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"The truth value of a column of {self.size} strings is ambiguous")
        return bool(self[0])

    def __eq__(self, other: object) -> Any:
        # As in NumPy, no string equals a number or None; nor is any less than "".
        return self < "" if isinstance(other, _UNLIKE) else match("equal", self, other)

    def __ne__(self, other: object) -> Any:
        return self >= "" if isinstance(other, _UNLIKE) else match("not_equal", self, other)

    def __lt__(self, other: ArrayLike) -> Array:
        return match("less", self, other)

    def __le__(self, other: ArrayLike) -> Array:
        return match("less_equal", self, other)

    def __gt__(self, other: ArrayLike) -> Array:
        return match("greater", self, other)

    def __ge__(self, other: ArrayLike) -> Array:
        return match("greater_equal", self, other)

    # _functions/text.py adds `__array_ufunc__` and `__array_function__`.

    def _gathered(self, caller: str, way_out: str | None = None) -> NumpyArray:
        size = self.size * self.dtype.itemsize + int(self._column.length().sum())
        check_size(self.ctx, [self.shape], size, caller, way_out)
        return self.gather()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NumpyArray:
        if copy is False:
            raise ValueError("a column of strings becomes a NumPy array only by a copy")
        whole = np.asarray(self._gathered(*converting_caller()), dtype)
        whole.flags.writeable = bool(copy) or not is_text(whole)
        return whole

    def tolist(self) -> list[str]:
        """All the strings, on every rank."""
        strings: list[str] = self._gathered("tolist").tolist()
        return strings

    def __copy__(self) -> StringArray:
        return self

    def __deepcopy__(self, memo: object) -> StringArray:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self._gathered("pickle").__reduce_ex__(protocol)

    def _text(self, show: Callable[[NumpyArray], str]) -> str:
        """NumPy's text, for which only the strings that it shows are fetched."""
        options = np.get_printoptions()
        edge = options["edgeitems"]
        if self.size <= max(options["threshold"], 2 * edge) or not edge:
            return show(self.gather())
        # In an array that is only ever touched at its ends, the rest takes no memory.
        shown = np.empty(self.size, self.dtype)
        shown[:edge], shown[-edge:] = self[:edge].gather(), self[-edge:].gather()
        return show(shown)

    def __repr__(self) -> str:
        ctx = self.ctx
        if is_alone(ctx):
            return self._text(repr)
        first, rows = self.offsets[ctx.rank], self.counts[ctx.rank]
        return (
            f"<rankwise.strings.StringArray shape={self.shape}, rows {first}:{first + rows} on "
            f"rank {ctx.rank} of {ctx.size}:\n{np.array2string(self.local)}>"
        )

    def __str__(self) -> str:
        return self._text(str) if is_alone(self.ctx) else repr(self)


def _as_text(name: str, value: object) -> NumpyArray:
    """A NumPy operand as a vector of StringDType."""
    if isinstance(value, Array):
        raise TypeError(f"{name}: a column of strings does not mix with an Array of {value.dtype}")
    # A fixed-width array in between would drop the NULs at a string's end.
    is_str = isinstance(value, str) or (
        isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    )
    array = np.asanyarray(adapt(value), StringArray.dtype if is_str else None)
    if array.dtype.kind not in "TU":
        raise TypeError(f"{name}: a column of strings does not mix with dtype {array.dtype}")
    return np.atleast_1d(array if is_text(array) else array.astype(StringArray.dtype))


def match(name: str, strings: object, other: Any, *bounds: int) -> Array:
    """One of `TESTS`, where either side is a column."""
    leads = isinstance(strings, StringArray) and strings.size != 1
    if name in _MIRRORS and isinstance(other, StringArray) and not leads:
        name, strings, other = _MIRRORS[name], other, strings
    if not isinstance(strings, StringArray):
        whole = np.broadcast_to(_as_text(name, strings), other.shape)
        strings = as_column(whole, None, 0, other.ctx)
    if isinstance(other, StringArray):
        column = other._column
    else:
        column = local_column(_as_text(name, other), strings.ctx)
    return strings._column.match(TESTS.index(name), column, *bounds)
