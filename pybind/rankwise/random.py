"""Random Arrays, made block by block. The numbers do not depend on how they are split."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.creation import empty
from rankwise._core import Array, Context
from rankwise._runtime.collective import sharing_errors
from rankwise._types import AnyArray, ArrayLike, DType, ShapeLike
from rankwise._ufunc.numpy_fallback import operand

__all__ = ["Generator", "default_rng"]

Seed = SupportsIndex | Sequence[int] | np.random.SeedSequence | None


def _real(name: str, value: ArrayLike) -> Any:
    """A parameter as a Python float, or as an array of float64 that has axes."""
    array = operand(value)
    if array.ndim == 0 and array.dtype.kind in "biufO":
        return float(array)
    if not np.can_cast(array.dtype, np.float64):
        raise TypeError(f"{name} must be real, and cast safely to float64, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def _bound(name: str, value: ArrayLike, excess: int, dtype: DType) -> AnyArray:
    """`value - excess` as `dtype`, or ValueError if that does not hold it."""
    array = operand(value)
    # NumPy would make floats of a list that mixes small integers with those past 2**63.
    if array.dtype.kind not in "biu" and not isinstance(array, Array):
        array = np.vectorize(int, [object])(np.array(value, object))
    elif array.dtype.kind not in "iu":
        array = array.astype(np.int64)
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if excess and int(array.min()) <= least:
        raise ValueError("integers: low >= high")
    if int(array.min()) < least or int(array.max()) - excess > most:
        raise ValueError(f"integers: {name} is out of bounds for {dtype}")
    if array.dtype.kind == "i":
        array = array.astype(np.int64, copy=False)
    exact = int(array) - excess if array.ndim == 0 else array - excess
    return exact.astype(dtype) if isinstance(exact, Array) else np.array(exact, dtype)


def _given(out: object, size: ShapeLike | None, dtype: DTypeLike) -> AnyArray:
    if not isinstance(out, Array | np.ndarray) or out.dtype != np.dtype(dtype):
        raise TypeError(f"out must be a rankwise or NumPy array of {np.dtype(dtype)}")
    if size is not None and np.broadcast_shapes(size) != out.shape:
        raise ValueError(f"size {size} must match out.shape {out.shape} when used together")
    return out


def _result(out: AnyArray, size: ShapeLike | None) -> Any:
    return out.item() if size is None and out.ndim == 0 else out


class Generator:
    """A stream of random numbers, with the methods of NumPy's `Generator` that it has.

    Every rank makes the same draws. A result with axes is an Array, split on the axis `split` of
    the context `ctx`. By default it lies as a parameter that is an Array does, or else on axis 0.
    """

    def __init__(self, seed: Seed = None, *, ctx: Context | None = None) -> None:
        self._ctx = ctx
        self._stream = np.zeros(3, np.uint64)
        with sharing_errors(ctx):
            if seed is not None:
                self._stream[:2] = np.random.Philox(seed).state["state"]["key"]  # type: ignore[arg-type]
        _core.random_start(ctx, self._stream, seed is not None)

    def __repr__(self) -> str:
        return f"<rankwise.random.Generator, {self._stream[2]} numbers drawn>"

    def __deepcopy__(self, memo: object) -> "Generator":
        copy = object.__new__(type(self))
        copy._ctx, copy._stream = self._ctx, self._stream.copy()
        return copy

    def _allocate(
        self,
        size: ShapeLike | None,
        dtype: DTypeLike,
        split: SupportsIndex | None,
        ctx: Context | None,
        *parameters: float | AnyArray,
    ) -> AnyArray:
        shape = np.broadcast_shapes(*(getattr(p, "shape", ()) for p in parameters))
        if size is not None:
            wanted = np.broadcast_shapes(size)
            if np.broadcast_shapes(wanted, shape) != wanted:
                raise ValueError(f"parameters of shape {shape} do not broadcast to size {wanted}")
            shape = wanted
        if not shape:
            return np.empty((), dtype)
        arrays = [p for p in parameters if isinstance(p, Array)]
        if any(p.ctx is not (ctx or arrays[0].ctx) for p in arrays):
            raise ValueError("the parameters and the result must belong to one context")
        for model in arrays:
            if split is None and model.shape == shape:
                return _core.empty_like(model, dtype)
        ctx = arrays[0].ctx if arrays else ctx or self._ctx
        return empty(shape, dtype, split=0 if split is None else split, ctx=ctx)

    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: AnyArray | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Floats that are uniform in [0, 1), of float64 or float32."""
        array = self._allocate(size, dtype, split, ctx) if out is None else _given(out, size, dtype)
        _core.random_uniform(self._stream, 0.0, 1.0, array)
        return _result(array, size) if out is None else out

    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: AnyArray | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Normal floats with mean 0 and standard deviation 1, of float64 or float32."""
        array = self._allocate(size, dtype, split, ctx) if out is None else _given(out, size, dtype)
        _core.random_normal(self._stream, 0.0, 1.0, array)
        return _result(array, size) if out is None else out

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`low + (high - low) * random()`. The bounds may be arrays, which broadcast."""
        start, stop = _real("low", low), _real("high", high)
        out = self._allocate(size, np.float64, split, ctx, start, stop)
        if isinstance(start, float) and isinstance(stop, float):
            _core.random_uniform(self._stream, start, stop, out)
            return _result(out, size)
        with np.errstate(all="ignore"):
            width = stop - start
        if not np.isfinite(width).all():
            raise OverflowError("uniform: high - low range exceeds valid bounds")
        if (width < 0).any():
            raise ValueError("uniform: high - low < 0")
        _core.random_uniform(self._stream, 0.0, 1.0, out)
        return np.add(start, out * width, out=out)  # type: ignore[arg-type]

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`loc + scale * standard_normal()`. The parameters may be arrays, which broadcast."""
        mean, deviation = _real("loc", loc), _real("scale", scale)
        out = self._allocate(size, np.float64, split, ctx, mean, deviation)
        if isinstance(mean, float) and isinstance(deviation, float):
            _core.random_normal(self._stream, mean, deviation, out)
            return _result(out, size)
        if np.less(deviation, 0).any():
            raise ValueError("normal: scale < 0")
        _core.random_normal(self._stream, 0.0, 1.0, out)
        return np.add(mean, out * deviation, out=out)  # type: ignore[arg-type]

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Integers from `low` up to `high`, or from 0 up to `low`. The bounds may be arrays."""
        low, high = (0, low) if high is None else (low, high)
        kind = np.dtype(dtype)
        if kind.kind not in "biu":
            raise TypeError(f"integers: the dtype must be an integer or bool, not {kind}")
        out = self._allocate(size, kind, split, ctx, operand(low), operand(high))
        if out.size:
            low = _bound("low", low, 0, out.dtype)
            high = _bound("high", high, 0 if endpoint else 1, out.dtype)
            if not endpoint and (low > high).any():
                raise ValueError("integers: low >= high")
            _core.random_integers(self._stream, low, high, out)
        if size is not None or out.ndim:
            return out
        return out.item() if dtype is int or dtype is bool else out[()]


def default_rng(seed: Seed | Generator = None, *, ctx: Context | None = None) -> Generator:
    """A Generator for a seed that every rank passes. None takes one fresh seed for all of them."""
    return seed if isinstance(seed, Generator) else Generator(seed, ctx=ctx)
