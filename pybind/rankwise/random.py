"""Random Arrays, made block by block. The numbers do not depend on how they are split."""

import operator
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from rankwise import _core
from rankwise._array.creation import asarray, empty
from rankwise._array.indexing import take
from rankwise._core import Array, Context
from rankwise._functions.common import raise_if_any
from rankwise._functions.pieces import permuted
from rankwise._runtime.collective import sharing_errors
from rankwise._types import AnyArray, ArrayLike, DType, ShapeLike
from rankwise._ufunc.numpy_fallback import operand

__all__ = ["Generator", "default_rng"]

Seed = SupportsIndex | Sequence[int] | np.random.SeedSequence | None

# As `rw_distribution`.
_EXPONENTIAL, _GAMMA, _BETA, _LOGNORMAL, _POISSON, _BINOMIAL = range(6)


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


def _trials(value: ArrayLike) -> AnyArray:
    """NumPy truncates floats that come as numbers or in lists, and refuses arrays of them."""
    if isinstance(value, Array | np.ndarray):
        return value.astype(np.int64, casting="safe", copy=False)
    return np.array(value, np.int64)


def _probabilities(p: ArrayLike, count: int) -> Any:
    given = operand(p)
    exactness = max(
        np.finfo(float).eps, np.finfo(given.dtype if given.dtype.kind == "f" else float).eps
    )
    weights = given.astype(np.float64, casting="same_kind", copy=False)
    if weights.shape != (count,):
        raise ValueError(f"choice: p has shape {weights.shape}, but a has {count} entries")
    if not (weights >= 0).all():
        raise ValueError("choice: probabilities must not be negative or NaN")
    if abs(weights.sum() - 1) > np.sqrt(exactness):
        raise ValueError("choice: probabilities do not sum to 1")
    return weights


def _can_be_split(a: AnyArray) -> bool:
    return not a.dtype.hasobject and a.dtype.kind != "T"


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

    _has_split = False  # whether it has drawn an Array yet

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

    def _draw(self, fill: Callable[..., None], *arguments: object) -> None:
        """The first Array is a global call, which shows at once if a rank has drawn alone."""
        fill(self._stream, *arguments)
        split = None if self._has_split else [x for x in arguments if isinstance(x, Array)]
        if split:
            _core.agree(split[0].ctx, "a generator's first draw")
            self._has_split = True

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
        self._draw(_core.random_uniform, 0.0, 1.0, array)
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
        self._draw(_core.random_normal, 0.0, 1.0, array)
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
            self._draw(_core.random_uniform, start, stop, out)
            return _result(out, size)
        with np.errstate(all="ignore"):
            width = stop - start
        unbounded = ~np.isfinite(width)
        try:
            raise_if_any(unbounded | (width < 0), ValueError, "uniform: high - low < 0")
        except ValueError:
            if unbounded.any():
                raise OverflowError("uniform: high - low range exceeds valid bounds") from None
            raise
        self._draw(_core.random_uniform, 0.0, 1.0, out)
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
            self._draw(_core.random_normal, mean, deviation, out)
            return _result(out, size)
        raise_if_any(np.less(deviation, 0), ValueError, "normal: scale < 0")
        self._draw(_core.random_normal, 0.0, 1.0, out)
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
            self._draw(_core.random_integers, low, high, out)
        if size is not None or out.ndim:
            return out
        return out.item() if dtype is int or dtype is bool else out[()]

    def _sample(
        self,
        distribution: int,
        parameters: Sequence[float | AnyArray],
        size: ShapeLike | None,
        split: SupportsIndex | None,
        ctx: Context | None,
        dtype: DTypeLike = np.float64,
        out: AnyArray | None = None,
    ) -> Any:
        if out is None:
            array = self._allocate(size, dtype, split, ctx, *parameters)
        else:
            array = _given(out, size, dtype)
        self._draw(_core.random_sample, distribution, array, *parameters)
        return _result(array, size) if out is None else out

    def standard_exponential(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        method: Literal["zig", "inv"] = "zig",
        out: AnyArray | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Exponential floats with mean 1, of float64 or float32. Either `method` is inversion."""
        return self._sample(_EXPONENTIAL, [1.0], size, split, ctx, dtype, out)

    def exponential(
        self,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`scale * standard_exponential()`. The scale may be an array, which broadcasts."""
        return self._sample(_EXPONENTIAL, [_real("scale", scale)], size, split, ctx)

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: ShapeLike | None = None,
        dtype: DTypeLike = np.float64,
        out: AnyArray | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Gamma floats with scale 1, of float64 or float32."""
        return self._sample(_GAMMA, [_real("shape", shape), 1.0], size, split, ctx, dtype, out)

    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`scale * standard_gamma(shape)`. The parameters may be arrays, which broadcast."""
        parameters = _real("shape", shape), _real("scale", scale)
        return self._sample(_GAMMA, parameters, size, split, ctx)

    def beta(
        self,
        a: ArrayLike,
        b: ArrayLike,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Floats in [0, 1] with mean `a / (a + b)`. The parameters may be arrays."""
        return self._sample(_BETA, [_real("a", a), _real("b", b)], size, split, ctx)

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`exp(normal(mean, sigma))`. The parameters may be arrays, which broadcast."""
        parameters = _real("mean", mean), _real("sigma", sigma)
        return self._sample(_LOGNORMAL, parameters, size, split, ctx)

    def poisson(
        self,
        lam: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Counts of events that come at the rate `lam`, which may be an array."""
        return self._sample(_POISSON, [_real("lam", lam)], size, split, ctx, np.int64)

    def binomial(
        self,
        n: ArrayLike,
        p: ArrayLike,
        size: ShapeLike | None = None,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """Successes in `n` trials with the chance `p`. The parameters may be arrays."""
        return self._sample(_BINOMIAL, [_trials(n), _real("p", p)], size, split, ctx, np.int64)

    def _distinct(self, count: int, out: AnyArray) -> Any:
        self._draw(_core.random_permutation, count, out)
        return out

    def _weighted(self, weights: Any, replace: bool, out: AnyArray) -> Any:
        """Indices with the shape and the split of `out`."""
        if replace:
            running = weights.cumsum()
            running /= running[-1]
            uniform = self.random(out=out.view(np.float64))
            return operand(np.searchsorted(running, uniform, "right"))
        if np.count_nonzero(weights) < out.size:
            raise ValueError("choice: fewer non-zero entries in p than size")
        # The first of some exponential clocks to ring (Efraimidis and Spirakis, 2006).
        ctx = next((x.ctx for x in (weights, out) if isinstance(x, Array)), self._ctx)
        waits = self.standard_exponential(len(weights), ctx=ctx)
        with np.errstate(under="ignore"):
            keys = weights * -(2.0**500) / waits  # scaled, so that no positive weight gives 0
        del waits
        first = _core.sort(keys, 0, False, True)[1][: out.size]
        out[...] = first.reshape(out.shape) if out.ndim else first[0]
        return out

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: SupportsIndex = 0,
        shuffle: bool = True,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """A sample of `range(a)`, or of the slices of an array. Its order is always random.

        `a` and `p` may be split. `split` is an axis of `size`.
        """
        population = operand(a)
        if population.ndim:
            axis = normalize_axis_index(operator.index(axis), population.ndim)
            count = population.shape[axis]
        elif not isinstance(count := population.item(), int):
            raise ValueError(f"choice: a must be a sequence or an integer, not {type(a)}")
        weights = None if p is None else _probabilities(p, count)
        ctx = next((x.ctx for x in (population, weights) if isinstance(x, Array)), ctx)
        indices: Any = self._allocate(size, np.int64, split, ctx)
        if count <= 0 and indices.size:
            raise ValueError("choice: a must be positive or not empty, unless no samples are taken")
        if not replace and indices.size > max(count, 0):
            raise ValueError("choice: cannot take a larger sample than a when replace is False")
        if weights is not None:
            indices = self._weighted(weights, replace, indices)
        elif not replace:
            self._distinct(max(count, 0), indices)
        elif indices.size:
            self._draw(_core.random_integers, np.array(0), np.array(count - 1, np.int64), indices)
        if not population.ndim:
            return _result(indices, size)
        if isinstance(population, Array) or (indices.ndim and _can_be_split(population)):
            return take(population, indices, operator.index(axis), mode="clip")  # needs no check
        return population.take(indices.gather() if indices.ndim else indices, axis)

    def _reordered(self, x: Array, axis: SupportsIndex) -> Array:
        along = normalize_axis_index(operator.index(axis), x.ndim)
        count = x.shape[along]
        order = empty(count, np.int64, ctx=x.ctx) if along == x.split else np.empty(count, np.int64)
        return permuted(x, self._distinct(count, order), along)

    def permutation(
        self,
        x: ArrayLike,
        axis: SupportsIndex = 0,
        *,
        split: SupportsIndex | None = None,
        ctx: Context | None = None,
    ) -> Any:
        """`arange(x)`, or a copy of an array, in random order along an axis."""
        if isinstance(x, int | np.integer):
            count = max(int(x), 0)
            return self._distinct(count, self._allocate(count, np.int64, split, ctx))
        array = operand(x)
        normalize_axis_index(operator.index(axis), array.ndim)
        if not _can_be_split(array):
            self.shuffle(copy := array.copy(), axis)
            return copy
        if not isinstance(array, Array):
            array = asarray(array, split=0 if split is None else split, ctx=ctx or self._ctx)
        elif split is not None:
            array = array.redistribute(split)
        return self._reordered(array, axis)

    def shuffle(self, x: AnyArray | MutableSequence[Any], axis: SupportsIndex = 0) -> None:
        """Gives an array or a list the order of `permutation`, in place."""
        if isinstance(x, Array | np.ndarray) and not x.flags.writeable:
            raise ValueError("shuffle: the array is read-only")
        if isinstance(x, Array):
            x[...] = self._reordered(x, axis)
        elif isinstance(x, np.ndarray):
            len(x)  # NumPy's TypeError for no axes
            count = x.shape[normalize_axis_index(operator.index(axis), x.ndim)]
            order = self._distinct(count, np.empty(count, np.int64))
            x[...] = x.take(order, operator.index(axis))
        elif not (hasattr(x, "__len__") and hasattr(x, "__setitem__")):
            raise TypeError(f"shuffle takes an array or a mutable sequence, not {type(x).__name__}")
        elif axis != 0:
            raise NotImplementedError("shuffle: only an array has an axis other than 0")
        else:
            order = self._distinct(len(x), np.empty(len(x), np.int64))
            for place, item in enumerate([x[k] for k in order.tolist()]):
                x[place] = item


def default_rng(seed: Seed | Generator = None, *, ctx: Context | None = None) -> Generator:
    """A Generator for a seed that every rank passes. None takes one fresh seed for all of them."""
    return seed if isinstance(seed, Generator) else Generator(seed, ctx=ctx)
