"""Single elements that are views in NumPy, such as `records[5]` and `x[2, ...]`.

On several ranks each has a copy, which `followers.py` keeps current. It is read-only to NumPy, so
that a write either comes through here and reaches the array, or fails.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import methodcaller
from typing import Any

import numpy as np

from rankwise import _core
from rankwise._array.followers import Follower, Shared, bytes_of
from rankwise._core import Array
from rankwise._types import NumpyArray

_DESCRIPTIONS = frozenset(["dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size"])
_WRITERS = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)


class ElementView:
    """Hands every use to `_plain`, NumPy's own object on the same memory, once that is current."""

    __slots__ = ()
    _source: Follower | None = None  # NumPy's copies of a subclass have none
    _plain: Any

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in _DESCRIPTIONS or self._source is None:
            return super().__getattribute__(name)
        if name in ("fill", "partition", "put", "setfield", "sort"):
            return lambda *args, **keywords: _write(self, methodcaller(name, *args, **keywords))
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


def _write(view: ElementView, action: Callable[[Any], object]) -> None:
    """Runs `action` on a writable twin of `view`, and assigns the element that results."""
    source, plain = view._source, _current(view)
    if source is None:
        action(plain)
        return
    element = bytes_of(source.memory).copy()
    is_record = type(plain) is np.void
    start = (np.frombuffer(plain, np.uint8) if is_record else plain).ctypes.data
    offset = start - source.memory.ctypes.data
    twin = np.ndarray(plain.shape, plain.dtype, element, offset, plain.strides)
    action(twin[()] if is_record else twin)
    _core.field(source.array, element.dtype, 0)[source.index] = element


def _set_item(view: ElementView, key: Any, value: object) -> None:
    _write(view, methodcaller("__setitem__", key, _current(value)))


class RecordView(ElementView, np.void):  # type: ignore[misc]
    __hash__ = None  # type: ignore[assignment]
    __setitem__ = _set_item


class ArrayView(ElementView, np.ndarray[Any, Any]):
    __setitem__ = _set_item

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        call, outs = getattr(ufunc, method), keywords.get("out", ())
        if method == "at" and isinstance(inputs[0], ElementView):
            return _write(inputs[0], lambda twin: _call(call, twin, *inputs[1:]))
        if len(outs) != 1 or not isinstance(outs[0], ElementView):
            return _call(call, *inputs, **keywords)
        _write(outs[0], lambda twin: _call(call, *inputs, **keywords | {"out": twin}))
        return outs[0]

    def __array_function__(  # type: ignore[override]
        self,
        function: Callable[..., object],
        types: Collection[type],
        args: tuple[object, ...],
        kwargs: Mapping[str, object],
    ) -> Any:
        if function in _WRITERS and args and isinstance(args[0], ElementView):
            return _write(args[0], lambda twin: _call(function, twin, *args[1:], **kwargs))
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


def _viewing(value: Any, source: Follower | None) -> Any:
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
    source = (Shared if array.ctx.size == 1 else Follower)(array, index, memory)
    frozen = np.asarray(source).view(memory.dtype)
    if len(index) < len(entries):
        return _viewing(frozen, source)
    plain: Any = frozen[()]
    view = _core.record_as(RecordView, plain)
    view._source, view._plain = source, plain
    return view


def view_of_copy(array: Array, key: object, element: np.void | NumpyArray) -> Any:
    """The same, from the read-only record or 0-d array that the library gave."""
    given = np.asarray(element)
    return element_view(array, key, bytes_of(given).copy().view(given.dtype))


def _lies_in(value: object, target: Array) -> bool:
    """Whether it is a view of the data of `target`, or nested lists with one in them."""
    if isinstance(value, ElementView):
        value = value._source and value._source.array
    if not isinstance(value, list | tuple):
        return type(value) is Array and _core.data_id(value) == _core.data_id(target)
    nested = any(issubclass(t, list | tuple | Array | ElementView) for t in set(map(type, value)))
    return nested and any(_lies_in(part, target) for part in value)


def _has_shape(value: Any, shape: tuple[int, ...], records: bool) -> bool:
    if not isinstance(value, list if records else list | tuple):
        return getattr(value, "shape", ()) == shape
    return shape[:1] == (len(value),) and all(_has_shape(x, shape[1:], records) for x in value)


def assign_items(target: Array, items: Sequence[object]) -> None:
    """`target[...] = items`. Unless it must broadcast them, NumPy writes the items one by one."""
    if _lies_in(items, target) and _has_shape(items, target.shape, bool(target.dtype.names)):
        for place, item in enumerate(items):
            target[place] = item
    else:
        _core.assign(target, items)
