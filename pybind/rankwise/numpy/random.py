"""`numpy.random` with the same streams. Large draws are split, and ranks share any fresh seed."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from rankwise.numpy._likeness import LikeItsBase
from rankwise.numpy._modules import attribute
from rankwise.numpy._standins import replace
from rankwise.numpy._streams import (
    Entropy,
    Generator,
    RandomState,
    from_first_rank,
    shared_seed,
    with_small_draws,
)

__all__ = list(np.random.__all__)


def default_rng(
    seed: Entropy
    | np.random.SeedSequence
    | np.random.BitGenerator
    | np.random.Generator
    | np.random.RandomState
    | None = None,
) -> Generator:
    """Like `numpy.random.default_rng`."""
    if Generator in type(seed).__mro__:
        return seed  # type: ignore[return-value]
    return Generator(np.random.default_rng(shared_seed(seed)).bit_generator)


class SeedSequence(np.random.SeedSequence, metaclass=LikeItsBase):
    """Like `numpy.random.SeedSequence`."""

    def __init__(self, entropy: Entropy | None = None, **options: Any) -> None:
        super().__init__(shared_seed(entropy), **options)


def _sharing_seed(kind: Any) -> type:
    def start(
        self: np.random.BitGenerator, seed: object = None, *args: object, **options: object
    ) -> None:
        keyed = options.get("key") is not None or (len(args) > 1 and args[1] is not None)
        kind.__init__(self, seed if keyed else shared_seed(seed), *args, **options)

    def reduce(self: np.random.BitGenerator) -> tuple[object, ...]:
        """As NumPy's own class, whose loading involves no other rank."""
        rebuild, _, state = kind.__reduce__(self)
        return rebuild, (kind,), state

    members = {"__init__": start, "__reduce__": reduce, "__module__": __name__}
    return LikeItsBase(kind.__name__, (kind,), members)


MT19937, PCG64, PCG64DXSM, Philox, SFC64 = (
    _sharing_seed(getattr(np.random, name))
    for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
)


@functools.cache
def _share_global_state() -> None:
    np.random.set_state(from_first_rank(np.random.get_state(legacy=False)))


def _legacy(name: str) -> Callable[..., Any]:
    """A function on NumPy's own global stream, which other libraries draw from too."""
    method = getattr(RandomState, _ALIASES.get(name, name))

    def function(*args: object, **keywords: object) -> object:
        _share_global_state()
        return method(_GLOBAL, *args, **keywords)

    theirs = getattr(np.random, name)
    ours = with_small_draws(name, theirs, function, is_method=False)
    return replace(theirs, ours, __name__, name)


_GLOBAL = np.random.random.__self__  # type: ignore[attr-defined]
_ALIASES = {"ranf": "random_sample", "sample": "random_sample"}
globals().update(
    (name, _legacy(name)) for name in __all__ if name in _ALIASES or hasattr(RandomState, name)
)


def __getattr__(name: str) -> Any:
    return attribute(np.random, name)


class _Module(ModuleType):
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """As `random_state`, SciPy and scikit-learn take NumPy's very module, or a RandomState."""
        asked_for_state = sys._getframe(1).f_code.co_name == "check_random_state"
        return np.random.RandomState if asked_for_state else ModuleType


sys.modules[__name__].__class__ = _Module
