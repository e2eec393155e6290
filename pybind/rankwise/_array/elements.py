"""Single elements that are views in NumPy, such as `records[5]` and `x[2, ...]`.

Every rank has a read-only copy, which is fetched again if it is used after a write to its array.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._core import Array
from rankwise._types import NumpyArray


class _Source:
    """Where a copy came from. `memory` is the copy, writable and 0-d."""

    __slots__ = ("array", "index", "memory", "version")

    def __init__(self, array: Array, index: tuple[int, ...], memory: NumpyArray) -> None:
        self.array, self.index, self.memory = array, index, memory
        self.version = _core.version_of(array)

    def refresh(self) -> None:
        if (version := _core.version_of(self.array)) != self.version:
            cell = self.array[tuple(slice(i, i + 1 or None) for i in self.index)]
            _bytes_of(self.memory)[...] = _bytes_of(cell.gather().reshape(()))
            self.version = version
        elif _core.element_differs(self.array, self.index, self.memory):
            raise ValueError(
                f"element {list(self.index)} has been written through .local since it was read, "
                "and NumPy would give a view of it; index the array again, or keep a copy()"
            )


def _bytes_of(element: NumpyArray) -> NumpyArray:
    """A record is copied field by field, which would leave out its padding."""
    return element.view(f"V{element.itemsize}")


_DESCRIPTIONS = frozenset(["dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size"])


class ElementView:
    """Hands every use to `_plain`, NumPy's own object on the same memory, once that is current."""

    __slots__ = ()
    _source: _Source | None = None  # NumPy's copies of a subclass have none
    _plain: Any

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in _DESCRIPTIONS or self._source is None:
            return super().__getattribute__(name)
        if callable(getattr(type(self), name, None)):
            return lambda *args, **keywords: _call_method(self, name, *args, **keywords)
        return _viewing(getattr(_current(self), name), self._source)


def refresh(view: ElementView) -> None:
    if view._source is not None:
        view._source.refresh()


def refresh_all(value: object) -> None:
    """For a value, or nested lists of them, that NumPy is about to read without asking."""
    if isinstance(value, ElementView):
        refresh(value)
    if not isinstance(value, list | tuple):
        return
    # The set of types is quick to make, even of a long list of numbers.
    if any(issubclass(kind, list | tuple | ElementView) for kind in set(map(type, value))):
        for part in value:
            refresh_all(part)


def _current(value: Any) -> Any:
    """`value` with NumPy's own objects for the views in it."""
    if type(value) in (tuple, list):
        return type(value)(map(_current, value))
    if not isinstance(value, ElementView):
        return value
    if value._source is None:
        return np.asarray(value)
    value._source.refresh()
    return value._plain


def _call(function: Callable[..., object], /, *args: object, **keywords: object) -> object:
    return function(*_current(args), **{key: _current(value) for key, value in keywords.items()})


def _call_method(view: ElementView, name: str, /, *args: object, **keywords: object) -> object:
    return _viewing(_call(getattr(_current(view), name), *args, **keywords), view._source)


class RecordView(ElementView, np.void):  # type: ignore[misc]
    __hash__ = None  # type: ignore[assignment]


class ArrayView(ElementView, np.ndarray[Any, Any]):
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **keywords: object
    ) -> Any:
        return _call(getattr(ufunc, method), *inputs, **keywords)

    def __array_function__(  # type: ignore[override]
        self,
        function: Callable[..., object],
        types: Collection[type],
        args: tuple[object, ...],
        kwargs: Mapping[str, object],
    ) -> Any:
        if any(value is self for value in _leaves([*args, *kwargs.values()])):
            return _viewing(_call(function, *args, **kwargs), self._source)
        # It hides in some other container, so calling again would come back here.
        refresh(self)
        return super().__array_function__(function, types, args, kwargs)


def _leaves(value: Any) -> list[object]:
    if type(value) in (tuple, list):
        return [leaf for part in value for leaf in _leaves(part)]
    return [value]


def _forward(kind: type, names: str) -> None:
    def forwarding(name: str) -> Callable[..., object]:
        return lambda self, *args, **keywords: _call_method(self, name, *args, **keywords)

    for name in names.split():
        setattr(kind, f"__{name}__", forwarding(f"__{name}__"))


_READERS = "getitem repr str format bool int float eq ne copy deepcopy reduce_ex"
_forward(RecordView, _READERS)
_forward(ArrayView, f"{_READERS} complex index")
_core.register_element_view(ElementView)


def _viewing(value: Any, source: _Source | None) -> Any:
    """`value`, tied to `source` if it lies in that one's memory."""
    view: Any
    if source is None or type(value) not in (np.void, np.ndarray):
        return value
    if not np.may_share_memory(value if type(value) is np.ndarray else value.base, source.memory):
        return value
    view = _core.record_as(RecordView, value) if type(value) is np.void else value.view(ArrayView)
    view._source, view._plain = source, value
    return view


def element_view(array: Array, key: object, memory: NumpyArray) -> Any:
    """`array[key]`, a single element, of which `memory` is a writable 0-d copy."""
    entries = key if isinstance(key, tuple) else (key,)
    index = tuple(entry.__index__() for entry in entries if entry is not ...)
    frozen = memory.view()
    frozen.flags.writeable = False
    source = _Source(array, index, memory)
    if len(index) < len(entries):
        return _viewing(frozen, source)
    plain: Any = frozen[()]
    view = _core.record_as(RecordView, plain)
    view._source, view._plain = source, plain
    return view


def view_of_copy(array: Array, key: object, element: np.void | NumpyArray) -> Any:
    """The same, from the read-only record or 0-d array that the library gave."""
    given = np.asarray(element)
    return element_view(array, key, _bytes_of(given).copy().view(given.dtype))
