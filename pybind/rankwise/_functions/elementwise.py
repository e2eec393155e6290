"""NumPy's elementwise functions that are not ufuncs. Each is a chain of calls that fuses."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from rankwise import _core
from rankwise._array.dispatch import ABSENT, implements, method, unsupported
from rankwise._array.dtypes import is_opaque
from rankwise._array.indexing import read_mode
from rankwise._array.order import packed_like
from rankwise._core import Array
from rankwise._functions.common import deliver, raise_if_any, weak_or_array
from rankwise._types import AnyArray, ArrayLike, ArrayOrScalar, Casting, Number
from rankwise._ufunc.numpy_fallback import operand


@overload
def where(condition: AnyArray, /) -> tuple[AnyArray, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> AnyArray: ...
@implements(np.where)
def where(
    condition: Any, x: ArrayLike = ABSENT, y: ArrayLike = ABSENT, /
) -> AnyArray | tuple[AnyArray, ...]:
    if x is ABSENT:
        return np.nonzero(condition)
    if y is ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    condition, choices = operand(condition), [weak_or_array(x), weak_or_array(y)]
    if is_opaque(condition.dtype):
        condition = condition.astype(bool)
    if any(hasattr(each, "dtype") and is_opaque(each.dtype) for each in choices):
        dtype = np.result_type(*choices)
        choices = [operand(each).astype(dtype, copy=False) for each in choices]
    chosen: AnyArray = _core.where(condition, *choices)
    return chosen


@implements(np.select)
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> AnyArray:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if len(condlist) == 0:
        raise ValueError("select with an empty condition list is not possible")
    given = [weak_or_array(choice) for choice in (*choicelist, default)]
    dtype = np.result_type(*given)
    *choices, result = (operand(choice).astype(dtype, copy=False) for choice in given)
    for index, condition in reversed(list(enumerate(map(operand, condlist)))):
        if condition.dtype != bool:
            raise TypeError(f"invalid entry {index} in condlist: should be boolean ndarray")
        result = where(condition, choices[index], result)
    return result


@method
def choose(
    self: Array, *choices: ArrayLike, out: AnyArray | None = None, mode: str = "raise"
) -> AnyArray:
    """Picks each element from one of the choices, like `ndarray.choose`."""
    return _choose(self, choices[0] if len(choices) == 1 else choices, out, mode)


@implements(np.choose)
def _choose(
    a: ArrayLike,
    choices: Any,
    out: AnyArray | None = None,
    mode: str = "raise",
) -> AnyArray:
    a = operand(a)
    index = a.astype(np.intp, casting="safe", copy=False)
    choices = [weak_or_array(choice) for choice in choices]
    np.choose(0, [0] * len(choices))  # checks their number
    mode = read_mode(mode)
    if mode == "raise" and (a.dtype != bool or len(choices) < 2):
        invalid = (index < 0) | (index >= len(choices))
        raise_if_any(invalid, ValueError, "invalid entry in choice array")
    if mode == "wrap":
        index = index % len(choices)
    conditions = [index <= k for k in range(len(choices))]
    return deliver("choose", select(conditions, choices, choices[-1]), out, "unsafe")


@implements(np.piecewise)
def piecewise(
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Callable[..., ArrayLike] | ArrayLike],
    *args: object,
    **kw: object,
) -> AnyArray:
    x = operand(x)
    single = np.isscalar(condlist) or (x.ndim > 0 and np.ndim(condlist[0]) == 0)
    masks = [
        operand(each).astype(bool, copy=False) for each in ([condlist] if single else condlist)
    ]
    if len(funclist) == len(masks) + 1:
        masks.append(~select(masks, [True] * len(masks), False))
    elif len(funclist) != len(masks):
        count = len(masks)
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    result = np.zeros_like(x)
    for mask, piece in zip(masks, funclist):
        if not callable(piece):
            result[mask] = piece
        elif (values := x[mask]).size:
            result[mask] = piece(values, *args, **kw)
    return result


@implements(np.copyto)
def copyto(
    dst: AnyArray, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    if not isinstance(dst, Array | np.ndarray):
        raise TypeError(f"copyto: the destination must be an array, not {type(dst).__name__}")
    src = weak_or_array(src)
    if not hasattr(src, "dtype"):
        number, src = src, np.empty((), dst.dtype)
        np.copyto(src, number, casting)
    elif not np.can_cast(src.dtype, dst.dtype, casting):
        raise TypeError(
            f"Cannot cast array data from {src.dtype!r} to {dst.dtype!r} "
            f"according to the rule {casting!r}"
        )
    if where is not True:
        if isinstance(where, Array | np.ndarray):
            where = where.astype(bool, casting="safe", copy=False)
        mask = operand(where).astype(bool, copy=False)
        src = _core.where(mask, src.astype(dst.dtype, copy=False), dst)  # type: ignore[union-attr]
    _core.assign(dst, src)


@method
def clip(
    self: Any,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Any = None,
    **kwargs: Any,
) -> Any:
    """Limits the values to an interval, like `ndarray.clip`."""
    if self.dtype.kind in "iu":
        # A Python integer that the dtype cannot hold is no limit, and must not overflow.
        limits = np.iinfo(self.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    if min is None and max is None:
        return np.positive(self, out=out, **kwargs)
    if min is None:
        return np.minimum(self, max, out=out, **kwargs)  # type: ignore[arg-type]
    if max is None:
        return np.maximum(self, min, out=out, **kwargs)
    return _core.ufuncs["clip"](self, min, max, out=out, **kwargs)


@implements(np.clip)
def _clip(
    a: ArrayLike,
    a_min: ArrayLike | None = ABSENT,
    a_max: ArrayLike | None = ABSENT,
    out: AnyArray | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    **kwargs: Any,
) -> Any:
    if (a_min is ABSENT) != (a_max is ABSENT):
        missing = "a_min" if a_min is ABSENT else "a_max"
        raise TypeError(f"clip() missing 1 required positional argument: {missing!r}")
    if a_min is not ABSENT:
        if min is not None or max is not None:
            raise ValueError("clip: give either a_min and a_max, or min and max")
        min, max = a_min, a_max
    return clip(operand(a), min, max, out, **kwargs)


def _power_of_ten(exponent: int) -> float:
    """By repeated multiplication, which rounds as NumPy's does."""
    result = 1.0
    for _ in range(min(exponent, 309)):
        result *= 10
    return result


@method
@implements(np.round, np.around)
def round(a: ArrayLike, decimals: int = 0, out: Any = None) -> Any:
    """Rounds to a number of decimals, halves to even, like `ndarray.round`."""
    a, decimals = operand(a), operator.index(decimals)
    if a.dtype.kind == "c":
        result = np.empty_like(a)
        result.real, result.imag = round(a.real, decimals), round(a.imag, decimals)
        return deliver("round", result, out)
    if a.dtype.kind in "iu" and decimals >= 0:
        return a.copy("K") if out is None else deliver("round", a, out)
    if decimals == 0:
        return np.rint(a, out=out)
    if a.dtype.kind == "b" and out is None:
        raise TypeError("round: booleans cannot be rounded to decimals")
    scale, unscale = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    factor = _power_of_ten(abs(decimals))
    result = unscale(np.rint(scale(a, factor, out=out), out=out), factor, out=out)
    return result.astype(a.dtype, copy=False) if out is None else out


@implements(np.fix)
def fix(x: ArrayLike, out: AnyArray | None = None) -> ArrayOrScalar:
    whole: ArrayOrScalar = np.trunc(x, out=out)  # type: ignore[arg-type]
    return whole


@implements(np.nan_to_num)
def nan_to_num(
    x: Array,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> AnyArray:
    if x.dtype.kind not in "fc":
        return x.copy("K") if copy else x
    if x.dtype.kind == "c":
        x = x.copy("K") if copy else x
        for part in (x.real, x.imag):
            nan_to_num(part, False, nan, posinf, neginf)
        return x
    limits = np.finfo(x.dtype)
    result: AnyArray = x
    for mask, value in (
        (np.isnan(x), nan),
        (x == np.inf, limits.max if posinf is None else posinf),
        (x == -np.inf, limits.min if neginf is None else neginf),
    ):
        result = where(mask, operand(value).astype(x.dtype, casting="same_kind"), result)
    return packed_like(result, x) if copy else deliver("nan_to_num", result, x)  # type: ignore[arg-type]


@implements(np.real)
def real(val: Array) -> Array:
    return val.real


@implements(np.imag)
def imag(val: Array) -> Array:
    return val.imag


@method
def conjugate(self: Array, out: AnyArray | None = None, /) -> AnyArray:
    """The complex conjugate. Like `ndarray.conjugate`, it gives a real array back as it is."""
    if self.dtype.kind in "biuf":
        return deliver("conjugate", self, out)
    result: AnyArray = np.conjugate(self, out=out)  # type: ignore[arg-type]
    return result


@method
def conj(self: Array, out: AnyArray | None = None, /) -> AnyArray:
    """The same as `conjugate`."""
    return conjugate(self, out)


@implements(np.angle)
def angle(z: Array, deg: bool = False) -> AnyArray:
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@implements(np.real_if_close)
def real_if_close(a: Array, tol: float = 100) -> Array:
    if a.dtype.kind != "c":
        return a
    limit = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < limit).all() else a


@implements(np.sinc)
def sinc(x: Array) -> Any:
    turns: AnyArray = np.pi * x
    # At so small an angle the quotient is exactly 1.
    turns = where(turns, turns, np.finfo(turns.dtype).eps)
    return np.sin(turns) / turns


@implements(np.polyval)
def polyval(p: AnyArray | Sequence[Number] | np.poly1d, x: ArrayLike) -> ArrayOrScalar:
    if isinstance(x, np.poly1d):
        raise unsupported("numpy.polyval at a poly1d")
    x = operand(x)
    result = np.zeros((), x.dtype)
    for coefficient in operand(p):
        result = result * x + coefficient
    return result if len(p) else np.zeros_like(x)
