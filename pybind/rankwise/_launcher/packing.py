"""Pickling the calls whose arguments `src/replay/values.c` cannot send."""

import ctypes
import importlib
import io
import operator
import pickle
import pkgutil
import sys
import types
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.creation import asarray, long_axis
from rankwise._array.dispatch import ABSENT
from rankwise._array.elements import ElementView
from rankwise._array.masks import is_masked
from rankwise._array.small import is_users
from rankwise._core import Array, Context, SmallArray, Ufunc
from rankwise._launcher import surroundings
from rankwise._runtime.replay import (
    BROADCASTS,
    DISPATCHES,
    ON_COPIES,
    CannotSend,
    replayed_without_arrays,
)
from rankwise._types import DType, NumpyArray, Shape
from rankwise._ufunc.compiled import Compiled
from rankwise._ufunc.operands import holds_split
from rankwise._ufunc.override import flatten, overriders

LARGE_BYTES = 1 << 19  # as in values.c

Arguments = tuple[Any, ...]

_NUMBERS = {bool, int, float, complex}
_KNOWN_TO_C = (
    *(Array, Ufunc, np.generic, np.dtype, type, int, float, complex, str, bytes, range),
    *(types.NoneType, types.EllipsisType, type(ABSENT)),
)
_BASIC_INDICES = (slice, int, np.integer, types.NoneType, types.EllipsisType)
_CONSTANT_KINDS = (_core.Replayed, Context, np.ufunc, type(np.sum), type(ABSENT))
_CONSTANTS = (operator.getitem, operator.setitem, *_NUMBERS, *set(np.sctypeDict.values()))
_CONSTANT_IDS = set(map(id, _CONSTANTS))

_remembered: list[object] = []  # so that no other object gets the address of one
_modules_at_exit: dict[str, types.ModuleType] = {}


def _is_flat(sequence: list[Any] | tuple[Any, ...]) -> bool:
    """The set of types is quick to make, even of a long list of numbers."""
    return set(map(type, sequence)) <= _NUMBERS


def _adapted(value: Any) -> Any:
    """With NumPy's arrays for those that only this process can read."""
    if type(value) in (list, tuple):
        return value if _is_flat(value) else type(value)(map(_adapted, value))
    return value.copy() if isinstance(value, ElementView) else adapt(value)


def _needs_numpy(value: object) -> bool:
    if isinstance(value, list | tuple):
        return not _is_flat(value) and any(map(_needs_numpy, value))
    if isinstance(value, np.ndarray):
        return value.dtype.hasobject or is_masked(value)
    return not isinstance(value, _KNOWN_TO_C) and not hasattr(value, "__index__")


def _is_large(value: Any) -> bool:
    numbers = isinstance(value, np.ndarray) and not _needs_numpy(value)
    return numbers and value.nbytes >= LARGE_BYTES and 0 not in value.strides


def _scattered(value: Any, model: object) -> Any:
    """`value`, split as `model` is if it is large and reaches along that axis."""
    if not isinstance(model, Array) or not _is_large(value):
        return value
    axis = model.split - model.ndim
    if value.ndim < -axis or value.shape[axis] != model.shape[axis] or model.shape[axis] == 1:
        return value
    return asarray(value, split=axis)


def _split_if_large(value: Any, axis: int) -> Any:
    return asarray(value, split=axis) if _is_large(value) and axis < value.ndim else value


def _with_operands_scattered(function: object, args: Arguments, traits: int) -> Arguments:
    if function is _core.concatenate:
        split = next(part for part in args[0] if isinstance(part, Array)).split
        return tuple(_split_if_large(part, split) for part in args[0]), *args[1:]
    if not any(map(_is_large, args)):
        return args
    if function is operator.setitem:
        array, key, value = args
        if holds_split(key) and _is_large(value):
            return array, key, asarray(value, split=long_axis(value.shape))
        is_basic = all(isinstance(entry, _BASIC_INDICES) for entry in flatten([key]))
        return array, key, _scattered(value, array[key] if is_basic else None)
    if function is _core.assign and not isinstance(args[0], Array):
        return args
    count = len(args) if traits & BROADCASTS else 0
    if isinstance(function, Ufunc) and function.signature is None:
        count = function.nin
    model = next((value for value in flatten(args) if isinstance(value, Array)), None)
    return (*(_scattered(value, model) for value in args[:count]), *args[count:])


def _array_on(
    memory: bytearray, shape: Shape, dtype: DType, offset: int, strides: Shape, flags: str
) -> NumpyArray:
    array = np.ndarray(shape, dtype, memory, offset, strides)
    array.flags.writeable = "writable" in flags
    return array.view(SmallArray) if "small" in flags else array


def _is_users(module: types.ModuleType | None) -> bool:
    return hasattr(module, "__file__") and is_users(vars(module))


def _home_of(ufunc: np.ufunc) -> str:
    """Pickle's own search would run the `__getattr__` of every module."""
    for name, module in list(sys.modules.items()):
        found = getattr(module, "__dict__", {}).get(ufunc.__name__) is ufunc
        if found and name != "__main__" and not _is_users(module):
            return f"{name}:{ufunc.__name__}"
    raise pickle.PicklingError(f"no installed module has the ufunc {ufunc.__name__}")


def _built_in(name: str) -> Ufunc:
    return _core.ufuncs[name]


def _is_built_in(value: object) -> bool:
    return type(value) is Ufunc and _core.ufuncs.get(value.__name__) is value


def _is_constant(value: object) -> bool:
    """Whether it is worth a name, by which C can send it from then on."""
    return type(value) in _CONSTANT_KINDS or id(value) in _CONSTANT_IDS or _is_built_in(value)


@replayed_without_arrays
def _remember(constant: object) -> None:
    _core.remember(constant)
    _remembered.append(constant)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The program's own code goes by value, since to import it would run it again."""

    def __init__(self, file: io.BytesIO, names_constants: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.names_constants = names_constants
        self.named: dict[int, object] = {}
        self.copies: list[NumpyArray] = []
        self.by_value: list[types.ModuleType] = []

    def persistent_id(self, value: Any) -> object:
        name = _core.name_of(value)
        if not name and type(value) is Array:
            raise pickle.PicklingError("a replayed function made an Array, and did not return it")
        if not name and self.names_constants and _is_constant(value):
            _remember(value)
            name = _core.name_of(value)
        if not name:
            return None
        self.named[name] = value
        return (name, value.dtype) if type(value) is Array and value.dtype.names else name

    def _reduce_array(self, array: NumpyArray) -> tuple[object, ...]:
        """The order of its axes in memory decides that of a result, so the strides go along."""
        flags = " writable" * array.flags.writeable + " small" * (type(array) is SmallArray)
        low, high = np.lib.array_utils.byte_bounds(array)
        if high - low > array.nbytes:
            self.copies.append(array := np.array(array))
            low, high = np.lib.array_utils.byte_bounds(array)
        memory = pickle.PickleBuffer((ctypes.c_char * (high - low)).from_address(low))
        offset = array.__array_interface__["data"][0] - low
        return _array_on, (memory, array.shape, array.dtype, offset, array.strides, flags)

    def _send_by_value(self, module: types.ModuleType | None) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        if module and _is_users(module) and module.__name__ not in registered:
            cloudpickle.register_pickle_by_value(module)
            self.by_value.append(module)

    def reducer_override(self, value: Any) -> object:
        if isinstance(value, np.ndarray) and value.nbytes and not _needs_numpy(value):
            return self._reduce_array(value)
        if isinstance(value, np.dtype) and value.isbuiltin == 1:
            return np.dtype, (value.char,)
        if type(value) is _core.Replayed:
            return pkgutil.resolve_name, (value.path,)
        if type(value) is np.ufunc:
            return pkgutil.resolve_name, (_home_of(value),)
        if value is _core.world:
            return pkgutil.resolve_name, ("rankwise:world",)
        if _is_built_in(value):
            return _built_in, (value.__name__,)
        if isinstance(value, Compiled):
            return value.reduce_by_value()
        if type(value) is Ufunc:
            raise pickle.PicklingError(f"the loops of {value!r} are addresses in this process")
        if isinstance(value, types.ModuleType):
            if not _is_users(value) and sys.modules.get(value.__name__) is value:
                return importlib.import_module, (value.__name__,)
            self._send_by_value(value)
        elif isinstance(value, types.FunctionType | type):
            self._send_by_value(sys.modules.get(value.__module__))
        return super().reducer_override(value)


def _rename_fields(dtype: DType, model: DType) -> None:
    """`x.dtype.names = ...` is no call, and so is not replayed."""
    if dtype.names != model.names:
        dtype.names = model.names
    for name in model.names or ():
        _rename_fields(dtype[name].base, model[name].base)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes | memoryview, named: Callable[[int], Any]) -> None:
        super().__init__(io.BytesIO(data))
        self.named = named

    def persistent_load(self, key: int | tuple[int, DType]) -> object:
        if isinstance(key, int):
            return self.named(key)
        array = self.named(key[0])
        if array.dtype != key[1]:
            _rename_fields(array.dtype, key[1])
        return array


def unpack(data: memoryview) -> object:
    """On a worker: the function, the names of the keywords or None, and the arguments."""
    return _Unpickler(data, _core.named).load()


def prepare_for_exit() -> None:
    """Python empties `sys.modules` before the last destructors run, and pickle needs these."""
    needed = {"cloudpickle", "numpy", "rankwise", *sys.stdlib_module_names}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in needed:
            _modules_at_exit[name] = module


def pack(
    function: Callable[..., object], args: Arguments, keywords: tuple[str, ...] | None, traits: int
) -> tuple[Arguments, bytes, object] | None:
    """The arguments for rank 0, the pickle for the others, and what must outlive the call.

    None if the call will only lead to a hook.
    """
    if sys.is_finalizing():
        sys.modules.update(_modules_at_exit)
    if traits & DISPATCHES and overriders(flatten(args)):
        return None
    args = tuple(map(_adapted, args))
    if traits & DISPATCHES and _needs_numpy(args):
        return None
    args = _with_operands_scattered(function, args, traits)
    if function is not surroundings.follow and function is not _remember:
        surroundings.share()
    pickler = _Pickler(file := io.BytesIO(), names_constants=function is not _remember)
    try:
        pickler.dump((function, keywords, args))
    except CannotSend:
        raise
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise CannotSend(
            f"the other ranks need a copy of an argument, which cannot be pickled: {error}\n"
            "Pass rw.gather(x), or start the program with `mpiexec -n 4 python job.py`."
        ) from error
    finally:
        for module in pickler.by_value:
            cloudpickle.unregister_pickle_by_value(module)
    if traits & ON_COPIES:
        args = _Unpickler(file.getvalue(), pickler.named.__getitem__).load()[2]
    return args, file.getvalue(), pickler.named
