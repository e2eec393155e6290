"""Kernels that draw from Numba's generators, of which each rank has its own."""

import functools
from collections.abc import Callable, Collection

from numba import _helperlib

from rankwise._core import Context
from rankwise._ufunc.loops import DrawingLoop, Loop, refuse_repeated_draws

# By the symbol through which compiled code reaches each. Numba has no public way to read a state.
_STATES = {
    "numba_get_np_random_state": _helperlib.rnd_get_np_state_ptr,
    "numba_get_py_random_state": _helperlib.rnd_get_py_state_ptr,
}


def generators_in(symbols: Collection[str]) -> frozenset[str]:
    """Those whose state a kernel takes as it finds it. One that seeds itself decides its draws."""
    return frozenset() if "numba_rnd_init" in symbols else frozenset(_STATES.keys() & symbols)


def _fingerprints(generators: frozenset[str]) -> list[int]:
    states = {name: _helperlib.rnd_get_state(_STATES[name]()) for name in generators}
    return [hash(tuple(states[name][1])) if name in states else 0 for name in _STATES]


def run_checking_draws(name: str, ctx: Context, call: Callable[[], object]) -> object:
    """For a kernel whose code cannot be read: the states show afterwards whether it drew."""

    def states() -> list[object]:
        return [_helperlib.rnd_get_state(pointer()) for pointer in _STATES.values()]

    before, seeds = states(), _fingerprints(frozenset(_STATES))
    result = call()
    used = [seed if old != new else 0 for seed, old, new in zip(seeds, before, states())]
    refuse_repeated_draws(name, ctx, [used])
    return result


def with_draws(loop: Loop, generators: frozenset[str]) -> Loop:
    if not generators:
        return loop
    return DrawingLoop(**vars(loop), fingerprints=functools.partial(_fingerprints, generators))
