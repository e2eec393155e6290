"""NumPy's Generator and RandomState, with the same numbers, and with large draws split."""

import builtins
import contextvars
import copy
import functools
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from rankwise import _core
from rankwise._array.creation import from_local, shape_tuple
from rankwise._array.fallback import call_numpy
from rankwise._array.gathering import gathered
from rankwise._array.order import axes_in_order
from rankwise._array.small import called_by_user
from rankwise._core import Array
from rankwise._functions.common import stacked
from rankwise._types import ArrayLike, NumpyArray, ShapeLike
from rankwise.numpy._converting import take
from rankwise.numpy._draws import Stream, draw
from rankwise.numpy._likeness import LikeItsBase
from rankwise.numpy._shuffling import permutation_of_array, permutation_of_range, sample_of_range
from rankwise.numpy._small import is_large, plain, wrap_result

Value = TypeVar("Value")
Entropy: TypeAlias = int | np.integer | Sequence[int] | NumpyArray

# The parameters that come before `size` and broadcast to it, with their defaults.
_NEEDED = object()
_LOCATED: dict[str, object] = {"loc": 0.0, "scale": 1.0}
_BOUNDED: dict[str, object] = {"low": _NEEDED, "high": None}


def _needed(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), _NEEDED)


DISTRIBUTIONS: dict[str, dict[str, object]] = {
    **dict.fromkeys(("gumbel", "laplace", "logistic", "normal"), _LOCATED),
    **dict.fromkeys(("integers", "randint"), _BOUNDED),
    **{name: {} for name in ("random", "random_sample", "standard_cauchy")},
    **{name: {} for name in ("standard_exponential", "standard_normal")},
    **{name: _needed("a") for name in ("pareto", "power", "weibull", "zipf")},
    **{name: _needed("df") for name in ("chisquare", "standard_t")},
    **{name: _needed("n p") for name in ("binomial", "negative_binomial")},
    **{name: _needed("p") for name in ("geometric", "logseries")},
    **{name: {"scale": 1.0} for name in ("exponential", "rayleigh")},
    "beta": _needed("a b"),
    "f": _needed("dfnum dfden"),
    "gamma": {"shape": _NEEDED, "scale": 1.0},
    "hypergeometric": _needed("ngood nbad nsample"),
    "lognormal": {"mean": 0.0, "sigma": 1.0},
    "noncentral_chisquare": _needed("df nonc"),
    "noncentral_f": _needed("dfnum dfden nonc"),
    "poisson": {"lam": 1.0},
    "standard_gamma": _needed("shape"),
    "triangular": _needed("left mode right"),
    "uniform": {"low": 0.0, "high": 1.0},
    "vonmises": _needed("mu kappa"),
    "wald": _needed("mean scale"),
}

# Each sample is a vector, and every sample has the same parameters.
VECTOR_DISTRIBUTIONS = {
    "dirichlet": _needed("alpha"),
    "multinomial": _needed("n pvals"),
    "multivariate_hypergeometric": _needed("colors nsample"),
    "multivariate_normal": _needed("mean cov"),
}
_OF_SHAPE = ("rand", "randn")
_OTHER_DRAWS = (
    *_OF_SHAPE,
    "choice",
    "permutation",
    "permuted",
    "random_integers",
    "shuffle",
    "tomaxint",
)

# Some of NumPy's methods call others, and expect NumPy's arrays of them.
_within_numpy = contextvars.ContextVar("within_numpy", default=False)


def _as_numpy(method: Callable[..., Value], /, *args: object, **keywords: object) -> Value:
    token = _within_numpy.set(True)
    try:
        return method(*args, **keywords)
    finally:
        _within_numpy.reset(token)


def with_small_draws(
    name: str, theirs: Callable[..., Any], ours: Callable[..., Any], *, is_method: bool
) -> Callable[..., Any]:
    """`ours`, but C hands the user's small draws straight to `theirs`."""
    if name not in DISTRIBUTIONS and name not in _OF_SHAPE:
        return ours
    parameters = len(DISTRIBUTIONS[name]) if name in DISTRIBUTIONS else -1
    return _core.drawing(theirs, ours, parameters, is_method)


def _for_programs(method: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
    """A library that is handed a generator expects NumPy's arrays of it, and so gets `theirs`."""

    def call(self: Stream, /, *args: object, **keywords: object) -> Any:
        if _within_numpy.get():
            return theirs(self, *args, **keywords)
        if not called_by_user():
            return _as_numpy(theirs, self, *args, **keywords)
        return method(self, *args, **keywords)

    call.__name__, call.__doc__ = theirs.__name__, theirs.__doc__
    return with_small_draws(theirs.__name__, theirs, call, is_method=True)


def _whole(value: Any, caller: str) -> Any:
    return gathered(value, caller) if isinstance(value := stacked(value), Array) else plain(value)


def from_first_rank(value: Value) -> Value:
    """Rank 0's value, on every rank."""
    if _core.controls():
        return value
    own = pickle.dumps(value) if _core.world.rank == 0 else b""
    first: Value = pickle.loads(from_local(np.frombuffer(own, np.uint8)).gather().tobytes())
    return first


def shared_seed(seed: object) -> Any:
    """`seed`, or fresh entropy that is the same on every rank."""
    return from_first_rank(np.random.SeedSequence().entropy) if seed is None else seed


def _take_arguments(
    name: str, defaults: dict[str, object], args: tuple[object, ...], keywords: dict[str, object]
) -> list[Any]:
    """The values of the parameters in `defaults`, which are removed from `keywords`."""
    values = list(args[: len(defaults)])
    for key in list(defaults)[len(values) :]:
        values.append(keywords.pop(key, defaults[key]))
        if values[-1] is _NEEDED:
            raise TypeError(f"{name}() is missing the argument {key!r}")
    return values


def _distribution(base: type, name: str) -> Callable[..., Any]:
    theirs, vectors = getattr(base, name), name in VECTOR_DISTRIBUTIONS
    defaults = (VECTOR_DISTRIBUTIONS if vectors else DISTRIBUTIONS)[name] | {"size": None}

    def method(self: Stream, /, *args: object, **keywords: Any) -> Any:
        *parameters, size = _take_arguments(name, defaults, args, keywords)
        rest = list(args[len(defaults) :])
        if rest and isinstance(rest[-1], Array | np.ndarray):
            keywords["out"] = rest.pop()
        fixed = [_whole(value, name) for value in parameters] if vectors else []

        def sample(*values: object, **out: object) -> Any:
            return _as_numpy(theirs, self, *fixed, *values, *rest, **keywords, **out)

        if name == "multinomial" and (np.ndim(fixed[0]) or np.ndim(fixed[1]) > 1):
            return wrap_result(sample(size))
        # That method keeps shuffling one urn, so drawing in pieces would give other numbers.
        if name == "multivariate_hypergeometric" and "count" in (*rest, keywords.get("method")):
            return wrap_result(sample(size))
        if keywords.get("out") is None:
            return draw(
                self, sample, [] if vectors else parameters, size, name, fixed, rest, keywords
            )
        out = keywords.pop("out")
        if not isinstance(out, Array):
            return sample(*parameters, size, out=out)
        if axes_in_order(out, "K") != list(range(out.ndim)):  # NumPy fills it in memory order
            return call_numpy(sample, [*parameters, size], {"out": out}, name)
        if size is not None and shape_tuple(size) != out.shape:
            raise ValueError("size must match out.shape when used together")
        drawn = draw(self, sample, parameters, out.shape, name, rest, keywords)
        np.copyto(out, drawn, casting="no")  # type: ignore[arg-type]
        return out

    return method


def _complete(kind: type) -> None:
    """Adds the distributions, and keeps libraries from all the methods that draw."""
    base = kind.__bases__[0]
    for name in (*DISTRIBUTIONS, *VECTOR_DISTRIBUTIONS, *_OTHER_DRAWS):
        if theirs := getattr(base, name, None):
            method = vars(kind).get(name) or _distribution(base, name)
            setattr(kind, name, _for_programs(method, theirs))


def _choose_indices(
    stream: Stream, count: int, size: ShapeLike | None, replace: bool, p: Any, **options: bool
) -> Any:
    """`stream` is of NumPy's own class, since its `choice` calls the other methods."""
    choice = stream.choice
    if not replace:
        if p is None and (chosen := sample_of_range(stream, count, size, **options)) is not None:
            return chosen
        return wrap_result(choice(count, size, False, _whole(p, "choice"), **options))
    if not isinstance(p, Array):
        if p is None or size is None:
            sample = functools.partial(choice, count, replace=True, p=plain(p))
            return draw(stream, sample, [], size, "choice", count)
        choice(count, 0, True, plain(p))  # checks the probabilities
        p = np.asarray(p, float)
    elif p.shape != (count,) or not (p >= 0).all():
        raise ValueError(f"p must hold {count} probabilities, none of them negative or NaN")
    elif abs(p.sum(dtype=float) - 1) > np.sqrt(np.finfo(np.result_type(p, 1.0)).eps):
        raise ValueError("probabilities do not sum to 1")
    running = p.cumsum(dtype=float)
    running /= running[-1]
    return np.searchsorted(running, draw(stream, stream.random, [], size, "random"), side="right")


def _choice(
    stream: Stream,
    a: Any,
    size: ShapeLike | None,
    replace: bool,
    p: Any,
    axis: int,
    **options: bool,
) -> Any:
    population = a if isinstance(a := stacked(a), Array) else np.asarray(a)
    if population.ndim == 0:
        return _choose_indices(stream, a, size, replace, p, **options)
    chosen = _choose_indices(stream, population.shape[axis], size, replace, p, **options)
    return wrap_result(take(population, chosen, axis, mode="clip"))  # which needs no check


class Generator(np.random.Generator, metaclass=LikeItsBase):
    """Like `numpy.random.Generator`."""

    def __copy__(self) -> "Generator":
        return Generator(self.bit_generator)

    def __deepcopy__(self, memo: dict[int, object]) -> "Generator":
        return Generator(copy.deepcopy(self.bit_generator, memo))

    def bytes(self, length: int) -> builtins.bytes:
        return _as_numpy(super().bytes, length)

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        theirs = np.random.Generator(self.bit_generator)
        return _choice(theirs, a, size, replace, p, axis, shuffle=shuffle)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Any:
        if isinstance(x := stacked(x), Array):
            return permutation_of_array(self, x, axis)
        if isinstance(x, int | np.signedinteger) and is_large([int(x)]):
            return permutation_of_range(self, int(x))
        return wrap_result(super().permutation(plain(x), axis))

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Any:
        theirs = np.random.Generator(self.bit_generator).permuted
        if isinstance(x := stacked(x), Array) or isinstance(out, Array):
            result = call_numpy(theirs, [x], {"axis": axis, "out": out}, "Generator.permuted")
        else:
            result = theirs(plain(x), axis=axis, out=out)
        return wrap_result(result) if out is None else out

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, Array):
            x[...] = permutation_of_array(self, x, axis)
        else:
            super().shuffle(plain(x) if isinstance(x, np.ndarray) else x, axis)


class RandomState(np.random.RandomState, metaclass=LikeItsBase):
    """Like `numpy.random.RandomState`. Without a seed, all ranks share one."""

    # The legacy functions call these methods on NumPy's global stream, so none may use super().

    def __init__(self, seed: Entropy | np.random.BitGenerator | None = None) -> None:
        super().__init__(np.random.MT19937(shared_seed(None)) if seed is None else seed)

    def __copy__(self) -> "RandomState":
        return self._with_state(self._bit_generator)

    def __deepcopy__(self, memo: dict[int, object]) -> "RandomState":
        return self._with_state(copy.deepcopy(self._bit_generator, memo))

    def _with_state(self, bits: np.random.BitGenerator) -> "RandomState":
        """The state also holds a spare normal number."""
        result = RandomState(bits)
        result.set_state(self.get_state(legacy=False))
        return result

    def seed(self, seed: Any = None) -> None:
        np.random.RandomState.seed(self, seed)
        if seed is None:
            self.set_state(from_first_rank(self.get_state(legacy=False)))

    def bytes(self, length: int) -> builtins.bytes:
        return _as_numpy(np.random.RandomState.bytes, self, length)

    def rand(self, *shape: int) -> Any:
        return RandomState.random_sample(self, shape or None)

    def randn(self, *shape: int) -> Any:
        return RandomState.standard_normal(self, shape or None)

    def random_integers(self, low: Any, high: Any = None, size: ShapeLike | None = None) -> Any:
        return wrap_result(_as_numpy(np.random.RandomState.random_integers, self, low, high, size))

    def tomaxint(self, size: ShapeLike | None = None) -> Any:
        return draw(
            self, functools.partial(np.random.RandomState.tomaxint, self), [], size, "tomaxint"
        )

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
    ) -> Any:
        if np.ndim(a) > 1:
            raise ValueError("a must be 1-dimensional")
        theirs = np.random.RandomState(self._bit_generator)
        return _choice(theirs, a, size, replace, p, 0)

    def permutation(self, x: ArrayLike) -> Any:
        if isinstance(x := stacked(x), Array):
            return permutation_of_array(self, x, 0)
        if isinstance(x, int | np.signedinteger) and is_large([int(x)]):
            return permutation_of_range(self, int(x))
        return wrap_result(np.random.RandomState.permutation(self, plain(x)))

    def shuffle(self, x: Any) -> None:
        if isinstance(x, Array):
            x[...] = permutation_of_array(self, x, 0)
        else:
            np.random.RandomState.shuffle(self, plain(x) if isinstance(x, np.ndarray) else x)


_complete(Generator)
_complete(RandomState)
