"""Work that the library has no loop for: other dtypes, and other libraries' ufuncs.

NumPy resolves the types. The call then goes through a Ufunc of one loop, so layouts, grouping and
agreement are the library's as usual. That loop is the ufunc's own where it can be wrapped, and
otherwise one that hands each piece to NumPy.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.exceptions import ComplexWarning
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.adapter import adapt
from rankwise._array.byte_order import is_swapped, to_native, with_byte_order
from rankwise._array.dispatch import ABSENT, check_out, implementations
from rankwise._array.dtypes import is_opaque, native
from rankwise._array.fallback import call_numpy
from rankwise._core import Array, Ufunc
from rankwise._runtime.filters import warn
from rankwise._runtime.replay import CannotSend, replayed
from rankwise._types import AnyArray, ArrayLike, Axes, DType, NumpyArray
from rankwise._ufunc import operands, times
from rankwise._ufunc.external_loops import (
    algebra,
    casts_natively,
    check_core_sizes,
    checking_draws,
    is_numbas,
    special_errstate,
    special_modes,
    wrap_external_loop,
)
from rankwise._ufunc.trials import cast_can_fail, copy_values, is_numpys, loop_can_fail

Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

_WEAK = (int, float, complex)
_CHOICES: tuple[str, ...] = ("dtype", "signature")


def operand(value: object) -> AnyArray:
    return value if isinstance(value, Array) else np.asanyarray(adapt(value))


def temporary_ufunc(
    name: str,
    compute: Callable[..., object],
    nin: int,
    dtypes: tuple[DType, ...],
    *algebra: Any,
    can_fail: bool = True,
) -> Ufunc:
    """A ufunc that runs `compute(*inputs, *outputs)` on pieces; see `_core.callback_ufunc`."""

    def run(*pieces: NumpyArray) -> int:
        # The library reports these once for the call, and on every rank if errstate asks for that.
        met = [0]

        def note(_kind: str, flags: int) -> None:
            met[0] |= flags

        with np.errstate(all="call", call=note):
            compute(*pieces)
        return met[0]

    return _core.callback_ufunc(name, run, nin, dtypes, can_fail, *algebra)


@replayed
def _cast_by_numpy(array: AnyArray, dtypes: tuple[DType, DType]) -> Any:
    ours = temporary_ufunc("cast", copy_values, 1, dtypes, can_fail=cast_can_fail(*dtypes))
    return ours(array, out=...)


@overload
def cast(array: Array, dtype: DTypeLike) -> Array: ...
@overload
def cast(array: NumpyArray, dtype: DTypeLike) -> NumpyArray: ...
def cast(array: AnyArray, dtype: DTypeLike) -> AnyArray:
    """`array.astype(dtype)` between any two dtypes."""
    target = np.dtype(dtype)
    if array.dtype == target:
        return _core.astype(array)
    if isinstance(array, Array) and native(array.dtype) == native(target):
        return with_byte_order(array, target)
    if array.dtype.kind == "c" and target.kind in "iuf":
        message = "Casting complex values to real discards the imaginary part"
        warn(message, ComplexWarning)
    elif is_opaque(target):
        # NumPy fills in a missing length or unit.
        target = np.empty(0, array.dtype).astype(target).dtype
    if array.dtype.kind in "SU" and native(target) == np.dtype("M8"):
        raise TypeError("astype: give datetime64 a unit, as in 'datetime64[s]', to parse strings")
    dtypes = native(array.dtype), native(target)
    if dtypes[0] == dtypes[1] or not any(map(is_opaque, dtypes)):
        result = _core.astype(array, target)
    else:
        result = _cast_by_numpy(array, dtypes)
    if isinstance(result, Array):
        return with_byte_order(result, target)
    return result.astype(target, copy=False)


def _into_outputs(ufunc: np.ufunc, *pieces: NumpyArray, **choice: Any) -> None:
    """By keyword, since `np.maximum` warns of an output given by position."""
    ufunc(*pieces[: ufunc.nin], out=pieces[ufunc.nin :], casting="unsafe", **choice)


def _outputs(ufunc: np.ufunc, positional: tuple[object, ...], out: object) -> tuple[Any, ...]:
    given = positional or (out if isinstance(out, tuple) else () if out is ... else (out,))
    return given + (None,) * (ufunc.nout - len(given))


def _resolve(
    ufunc: np.ufunc,
    inputs: Sequence[object],
    outputs: tuple[object, ...],
    casting: Casting,
    choice: dict[str, Any],
) -> tuple[DType, ...]:
    signature = choice.get("signature")
    if choice.get("dtype") is not None:
        signature = (None,) * ufunc.nin + (choice["dtype"],) * ufunc.nout
    resolved = ufunc.resolve_dtypes(
        tuple(type(x) if type(x) in _WEAK else getattr(x, "dtype", None) for x in inputs)
        + tuple(getattr(x, "dtype", None) for x in outputs),
        casting=casting,
        **({"signature": signature} if signature else {}),
    )
    return tuple(map(native, resolved))


def _as_input(value: Any, dtype: DType) -> AnyArray:
    """A scalar is cast now, which spares many calls the route through NumPy."""
    if type(value) in _WEAK:
        return np.array(value, dtype)
    is_scalar = not isinstance(value, Array) and value.ndim == 0
    return value.astype(dtype) if is_scalar and dtype.kind in "fcmM" else value  # type: ignore[no-any-return]


def _wrapped(ufunc: np.ufunc, given: Sequence[DType], resolved: tuple[DType, ...]) -> Ufunc | None:
    return (
        wrap_external_loop(ufunc, resolved) if all(map(casts_natively, given, resolved)) else None
    )


def _can_fail(ufunc: np.ufunc, given: tuple[DType, ...], resolved: tuple[DType, ...]) -> bool:
    """For the loop of the `resolved` dtypes, with its casts."""
    pairs = list(zip(given, resolved))
    casts = pairs[: ufunc.nin] + [pair[::-1] for pair in pairs[ufunc.nin :]]
    return loop_can_fail(ufunc, resolved) or any(cast_can_fail(*pair) for pair in casts)


def _is_time_with_zero(arrays: list[AnyArray], resolved: tuple[DType, ...]) -> bool:
    """NumPy reports a time over the integer 0 only if its loop sees that the 0 is a scalar."""
    if [dtype.kind for dtype in resolved] != ["m", "i", "m"]:
        return False
    return arrays[1].ndim == 0 and not arrays[1]


def _elementwise(
    ufunc: np.ufunc,
    outer: bool,
    *args: object,
    out: object = None,
    casting: Casting = "same_kind",
    order: str = "K",
    subok: bool = True,
    **keywords: Any,
) -> Any:
    """Also serves generalised ufuncs, but only those whose loop can be wrapped."""
    choice = {key: keywords.pop(key) for key in _CHOICES if key in keywords}
    outputs = _outputs(ufunc, args[ufunc.nin :], out)
    inputs = [x if type(x) in _WEAK and not outer else operand(x) for x in args[: ufunc.nin]]
    resolved = _resolve(ufunc, inputs, outputs, casting, choice)
    arrays = [_as_input(x, t) for x, t in zip(inputs, resolved)]
    if ufunc.signature:
        arrays = [x if casts_natively(x.dtype, t) else cast(x, t) for x, t in zip(arrays, resolved)]
    dtypes = tuple(native(getattr(x, "dtype", t)) for x, t in zip((*arrays, *outputs), resolved))
    ours: Ufunc | None
    if _is_time_with_zero(arrays, resolved):

        def with_zero(times: NumpyArray, _zeros: NumpyArray, result: NumpyArray) -> None:
            _into_outputs(ufunc, times, np.zeros((), dtypes[1]), result, **choice)

        ours = temporary_ufunc(ufunc.__name__, with_zero, 2, dtypes)
    elif ours := _wrapped(ufunc, dtypes, resolved):
        if ufunc.signature:
            check_core_sizes(ufunc, (*arrays, *outputs), resolved, keywords)
        keywords |= {"signature": resolved, "casting": "unsafe"}
    elif ufunc.signature:
        given = {} if out is None else {"out": out}
        options = {"casting": casting, "order": order, **given, **choice, **keywords}
        return operands.on_whole(ufunc, "__call__", *args, **options)
    else:  # The loop takes the operands' own dtypes, so that NumPy makes every cast.
        compute = functools.partial(_into_outputs, ufunc, **choice)
        can_fail = _can_fail(ufunc, dtypes, resolved)
        ours = temporary_ufunc(ufunc.__name__, compute, ufunc.nin, dtypes, can_fail=can_fail)
    call = ours.outer if outer else ours
    if not any(map(is_swapped, outputs)):
        return call(*arrays, out=out if out is ... else outputs, order=order, **keywords)
    staged = tuple(to_native(x) if is_swapped(x) else x for x in outputs)
    results = call(*arrays, out=staged, order=order, **keywords)
    for target, values in zip(outputs, staged):
        if target is not values:
            target[...] = values
    if ufunc.nout == 1:
        return outputs[0]
    return tuple(new if given is None else given for given, new in zip(outputs, results))


def _through_numpy(
    ufunc: np.ufunc, dtypes: tuple[DType, ...], compute: Callable[..., None] | None = None
) -> Ufunc:
    """The route for a loop that cannot be wrapped, with NumPy's identity and algebra."""
    identity, kind = algebra(ufunc, dtypes[0]) if ufunc.nin == 2 else (None, "sequential")
    extra = (kind == "commutative",) + (() if identity is None else (identity,))
    compute = compute or functools.partial(_into_outputs, ufunc)
    return temporary_ufunc(ufunc.__name__, compute, ufunc.nin, dtypes, *extra)


def folding_ufunc(ufunc: np.ufunc, dtype: DType) -> Ufunc:
    """A ufunc for folds in `dtype`, with NumPy's identity and algebra."""
    if not is_opaque(dtype) and is_numpys(ufunc):
        return _core.ufuncs[ufunc.__name__]
    return wrap_external_loop(ufunc, (dtype,) * 3) or _through_numpy(ufunc, (dtype,) * 3)


def updating_ufunc(ufunc: np.ufunc, *dtypes: DType) -> Ufunc:
    """A ufunc for `at` on a target, and values, of these dtypes."""
    given = (*dtypes, dtypes[0])
    resolved = tuple(map(native, ufunc.resolve_dtypes(given, casting="unsafe")))
    if ours := _wrapped(ufunc, given, resolved):
        return ours
    if all(dtype == dtypes[0] for dtype in (*given, *resolved)):
        return _through_numpy(ufunc, given)
    compute = functools.partial(_into_outputs, ufunc)
    return temporary_ufunc(ufunc.__name__, compute, ufunc.nin, given)


def _fold_dtype(
    ufunc: np.ufunc, name: str, given: DType, dtype: Any, target: AnyArray | None
) -> DType:
    """The dtype that NumPy folds in. A trial gives the refusals that resolve_dtypes does not."""
    trials: dict[str, dict[str, object]] = {
        "reduce": {"keepdims": True, "initial": None},  # so that the loop does not run
        "accumulate": {},
        "reduceat": {"indices": [0]},
    }
    sample = np.ones(1, given)  # a string must read as a number
    out = None if target is None else np.zeros(1, target.dtype)
    result: NumpyArray = getattr(ufunc, name)(sample, dtype=dtype, out=out, **trials[name])
    if target is None:
        return result.dtype
    return ufunc.resolve_dtypes(
        (target.dtype, given, None),
        signature=(dtype, None, None),
        casting="unsafe",
        reduction=True,
    )[0]


def _element_dtype(ufunc: np.ufunc, work: DType, given: DType) -> DType:
    """`work`, unless the loop takes whole numbers beside its total, as that of `ldexp` does."""
    try:
        ufunc.resolve_dtypes((work, work, None))
    except TypeError:
        element: DType = ufunc.resolve_dtypes((work, given, None), casting="unsafe")[1]
        return element if element.kind in "im" else work
    return work


def _mixed_folding_ufunc(ufunc: np.ufunc, work: DType, element: DType) -> Ufunc:
    """The elements travel as `work`, which holds them exactly, since the first starts the total."""

    def compute(total: NumpyArray, values: NumpyArray, result: NumpyArray) -> None:
        ufunc(total, values.astype(element), out=result)

    return _through_numpy(ufunc, (work,) * 3, compute)


def _as_dtype(array: AnyArray, dtype: DType) -> AnyArray:
    return array if array.dtype == dtype else cast(array, dtype)


def fold(
    ufunc: np.ufunc,
    name: str,
    array: ArrayLike,
    dtype: DTypeLike | None,
    out: object,
    **keywords: Any,
) -> Any:
    """The method `name` of a fold, with the array first cast to the dtype that NumPy folds in."""
    array = operand(array)
    (target,) = _outputs(ufunc, (), out)
    work = native(_fold_dtype(ufunc, name, array.dtype, dtype, target))
    element = _element_dtype(ufunc, work, array.dtype) if is_opaque(work) else work
    array = _as_dtype(_as_dtype(array, element), work)
    result = None
    if keywords.get("initial") is not None:
        keywords["initial"] = np.array(keywords["initial"], work)
    elif work.kind in "mM" and element == work:
        result = times.fold(ufunc, name, array, **keywords)
    if result is None:
        mixed = element != work
        ours = _mixed_folding_ufunc(ufunc, work, element) if mixed else folding_ufunc(ufunc, work)
        if target is not None and target.dtype == work:
            return getattr(ours, name)(array, dtype=work, out=out, **keywords)
        result = getattr(ours, name)(array, dtype=work, out=..., **keywords)
    if target is None:
        return result if result.ndim or out is ... else result[()]
    check_out(f"{ufunc.__name__}.{name}", target, result.shape)
    _core.assign(target, result)
    return target


def _reduce(
    ufunc: np.ufunc,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: object = None,
    keepdims: bool = False,
    initial: object = ABSENT,
    where: ArrayLike = True,
) -> Any:
    start = {} if initial is ABSENT else {"initial": initial}
    return fold(
        ufunc, "reduce", array, dtype, out, axis=axis, keepdims=keepdims, where=where, **start
    )


def _accumulate(
    ufunc: np.ufunc,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: object = None,
) -> Any:
    return fold(ufunc, "accumulate", array, dtype, out, axis=axis)


def _call(ufunc: np.ufunc, *args: object, **keywords: Any) -> Any:
    try:
        return _elementwise(ufunc, False, *args, **keywords)
    except NotImplementedError as error:
        # The library gathers only small operands by itself, and refuses before any work.
        if not ufunc.signature or "is split on a core dimension" not in str(error):
            raise
    return operands.on_whole(ufunc, "__call__", *args, **keywords)


def _outer(ufunc: np.ufunc, *args: object, **keywords: Any) -> Any:
    return _elementwise(ufunc, True, *args, **keywords)


METHODS: dict[str, Callable[..., Any]] = {
    "__call__": _call,
    "accumulate": _accumulate,
    "outer": _outer,
    "reduce": _reduce,
}


def _unwrapped(ufunc: Any, name: str) -> Any:
    """For one of Numba's: a Ufunc with its loops, or else the ufunc of NumPy's in it."""
    if not type(ufunc).__module__.startswith("numba.np.ufunc."):
        return ufunc
    from rankwise._jit.numba_ufuncs import wrapper_of

    is_dynamic = type(ufunc).__name__ == "DUFunc" and name == "__call__"
    return (is_dynamic and wrapper_of(ufunc)) or ufunc.ufunc


@replayed
def _distribute(
    owner: Any, name: str, modes: dict[str, str] | None, /, *args: object, **keywords: object
) -> Any:
    ufunc = getattr(owner, "ufunc", owner)
    with special_errstate(modes):
        return checking_draws(ufunc, functools.partial(METHODS[name], ufunc))(*args, **keywords)


def _sendable(ufunc: np.ufunc) -> object:
    """One that Numba has made cannot be pickled, but the object that holds it can."""
    if not _core.controls() or not is_numbas(ufunc):
        return ufunc
    from rankwise._jit.numba_ufuncs import replica_of

    return replica_of(ufunc, ufunc.ntypes)


def _distribute_or_gather(ufunc: np.ufunc, name: str, /, *args: object, **keywords: object) -> Any:
    try:
        return _distribute(_sendable(ufunc), name, special_modes(ufunc), *args, **keywords)
    except CannotSend:
        return operands.on_whole(ufunc, name, *args, **keywords)


def method(ufunc: Any, name: str) -> Callable[..., Any]:
    """What to call, with the user's arguments, for a method of one of NumPy's ufuncs."""
    if name == "__call__" and ufunc in implementations:
        return functools.partial(operands.apply, ufunc, name, implementations[ufunc])
    if isinstance(ufunc, Ufunc):  # handed back by a library that had overridden it
        return getattr(ufunc, name)  # type: ignore[no-any-return]
    if isinstance(ufunc := _unwrapped(ufunc, name), Ufunc):
        return ufunc
    if name not in METHODS or not isinstance(ufunc, np.ufunc):
        return functools.partial(operands.on_whole, ufunc, name)
    call = functools.partial(_distribute_or_gather, ufunc, name)
    return functools.partial(operands.apply, ufunc, name, call)


def compare(array: Array, other: Any, equal: bool) -> Any:
    """`==` or `!=`, which unlike their ufuncs also answer for records and for unlike kinds."""
    if other is None:
        result = _core.empty_like(array, bool)
        result[...] = not equal
        return result
    ufunc = np.equal if equal else np.not_equal
    weak = type(other) in _WEAK
    if operands.holds_split(other) and not isinstance(other, Array):
        return compare(array, operands.stack_lists(other), equal)
    value = operand(other)
    if value.dtype.hasobject and value.ndim:
        return call_numpy(operator.eq if equal else operator.ne, (array, value), {}, ufunc.__name__)
    if value.dtype == object and not weak and value.ndim == 0:
        try:
            return _compare_with_object(ufunc, array, value)
        except CannotSend:
            return call_numpy(ufunc, (array, value), {}, ufunc.__name__)
    try:
        ufunc.resolve_dtypes((array.dtype, type(other) if weak else value.dtype, None))
    except TypeError:
        pass
    else:
        return ufunc(array, other)
    return _compare_unlike(array, value, equal)


@replayed
def _compare_unlike(array: Array, value: AnyArray, equal: bool) -> Any:
    def compute(a: NumpyArray, b: NumpyArray, result: NumpyArray) -> None:
        result[...] = a == b if equal else a != b

    dtypes = (array.dtype, value.dtype, np.dtype(bool))
    return temporary_ufunc("equal" if equal else "not_equal", compute, 2, dtypes)(array, value)


@replayed
def _compare_with_object(ufunc: np.ufunc, array: Array, value: AnyArray) -> Any:
    def compute(a: NumpyArray, result: NumpyArray) -> None:
        ufunc(a, value, out=result)

    return temporary_ufunc(ufunc.__name__, compute, 1, (array.dtype, np.dtype(bool)))(array)
