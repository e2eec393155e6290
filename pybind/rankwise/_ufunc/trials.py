"""Which of NumPy's loops and casts raise for some values, so that a call must wait for all ranks.

That depends on the version: sums of times wrap around in NumPy 2.4, and raise in 2.5. So each is
tried on the extremes of its dtypes, which is where a value is refused if any is.
"""

import functools
from collections.abc import Callable

import numpy as np

from rankwise._types import DType, NumpyArray

_KINDS = frozenset("biufcmMSU")


def _extremes(dtype: DType) -> NumpyArray:
    if dtype.kind in "SU":
        return np.array([b"", b"\xff"] if dtype.kind == "S" else ["", "\xff"], dtype)
    if dtype.kind in "fc":
        limits = np.finfo(dtype)
        sizes = np.array([0, limits.smallest_subnormal, 1, limits.max, np.inf, np.nan], dtype)
        return np.concatenate([sizes, -sizes])
    # The limits of every width, whose least is NaT.
    powers = 1 << np.arange(7, 64, 8, dtype=np.int64)
    ticks = np.concatenate([[-1, 0, 1], powers, powers - 1, 1 - powers])
    return ticks.view(dtype) if dtype.kind in "mM" else ticks.astype(dtype)


def _raises(compute: Callable[..., object], nin: int, dtypes: tuple[DType, ...]) -> bool:
    if not all(dtype.kind in _KINDS for dtype in dtypes):
        return True
    inputs = np.meshgrid(*map(_extremes, dtypes[:nin]))
    outputs = tuple(np.empty(inputs[0].shape, dtype) for dtype in dtypes[nin:])
    try:
        with np.errstate(all="ignore"):
            compute(*inputs, out=outputs)
    except (ArithmeticError, RuntimeError, TypeError, ValueError):
        return True
    return False


def is_numpys(ufunc: np.ufunc) -> bool:
    return getattr(np, ufunc.__name__, None) is ufunc


@functools.lru_cache(1024)
def loop_can_fail(ufunc: np.ufunc, dtypes: tuple[DType, ...]) -> bool:
    """Only NumPy's own elementwise loops are tried, and none that repeats a text."""
    texts = {dtype.kind in "SU" for dtype in dtypes[: ufunc.nin]}
    if not is_numpys(ufunc) or ufunc.signature or len(texts) > 1:
        return True
    return _raises(functools.partial(ufunc, casting="unsafe"), ufunc.nin, dtypes)


def copy_values(source: NumpyArray, target: NumpyArray) -> None:
    """Casts them, with no warning for imaginary parts."""
    if source.dtype.kind == "c" and target.dtype.kind in "iuf":
        source = source.real
    np.copyto(target, source, casting="unsafe")


@functools.lru_cache(1024)
def cast_can_fail(source: DType, target: DType) -> bool:
    return _raises(lambda values, out: copy_values(values, *out), 1, (source, target))
